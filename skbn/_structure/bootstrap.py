"""Confidence in each edge, from learning the graph on resamples of the rows."""

import math
import time
from collections.abc import Hashable
from contextlib import closing
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from skbn._model.graphs.constraints import Constraints
from skbn._model.tables.canonical import order_rows
from skbn._model.tables.columns import Columns
from skbn._model.tables.encoding import Table
from skbn._search.consensus import build_consensus, count_votes
from skbn._search.parallel import run_in_order
from skbn._search.problem import Graph, Monitor
from skbn._search.structural_em import learn_with_missing
from skbn._structure.base import BaseStructureEstimator, Outcome
from skbn._structure.docs import with_shared_docs
from skbn._structure.learner import Learner
from skbn._structure.wrapper import StructureWrapper
from skbn._validation import (
    RandomState,
    check_integer,
    check_jobs_and_verbose,
    check_number,
)


def _learn_resample(learner: Learner, table: Table, constraints: Constraints, seed: int) -> Outcome:
    rng, n_rows = np.random.default_rng(seed), table.codes.shape[1]
    codes = np.array(table.codes.take(rng.integers(n_rows, size=n_rows), axis=1))
    return learner._run(
        Table(table.names, table.states, codes), constraints, rng, time.perf_counter()
    )


@with_shared_docs
class BootstrapStructureEstimator(StructureWrapper, BaseStructureEstimator):
    """Measure how stable each edge is, and keep the stable ones.

    The criterion, constraints and treatment of missing values are those of `structure`. In
    ``history_``, each step is a resample, and its fitness that of its graph on that resample.

    Parameters
    ----------
    structure : structure estimator, default=None
        The learner to run on each resample. None means `EKGABNStructureEstimator`.
    n_resamples : int, default=100
        The number of resamples.
    threshold : float, default=0.5
        The least strength of an edge in the consensus graph.
    {parameters}

    Attributes
    ----------
    edge_strength_ : pandas.DataFrame
        One row per pair that any resample joined, strongest first. ``strength`` is the share of
        resamples that joined ``source`` and ``target``, and ``direction`` the share of those that
        point from source to target. An arc that the data cannot orient counts half each way.
    {attributes}

    Examples
    --------
    >>> from skbn import BootstrapStructureEstimator, datasets
    >>> frame = datasets.load_network("asia").sample(2000, random_state=0)
    >>> bootstrap = BootstrapStructureEstimator(n_resamples=10, random_state=0).fit(frame)
    >>> list(bootstrap.edge_strength_.columns)
    ['source', 'target', 'strength', 'direction']
    """

    def __init__(
        self,
        structure: Any = None,
        n_resamples: int = 100,
        *,
        threshold: float = 0.5,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.structure = structure
        self.n_resamples = n_resamples
        self.threshold = threshold
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _resolve(self, columns: Columns, y: Any) -> tuple[Learner, Columns]:
        check_integer("n_resamples", self.n_resamples, 1)
        check_number("threshold", self.threshold, 0, 1)
        check_jobs_and_verbose(self.n_jobs, self.verbose)
        structure = self._clone_structure()
        if not isinstance(structure, Learner):
            raise TypeError("structure must be a learner, not another BootstrapStructureEstimator.")
        return structure._resolve(columns, y)

    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        structure = self._clone_structure()._around(target, features, augmented)
        return clone(self).set_params(structure=structure)

    def _learn(
        self,
        learner: Learner,
        table: Table,
        constraints: Constraints,
        rng: np.random.Generator,
        started: float,
    ) -> Outcome:
        table.codes[:] = table.codes[:, order_rows(table.codes, table.n_states)]
        monitor = Monitor("Bootstrap", bool(self.verbose), started, math.inf)
        with closing(monitor):
            graphs = self._resample(learner, table, constraints, rng, monitor)

        allowed, required = constraints.as_matrices(table.names)
        votes = count_votes(graphs, allowed)
        strong = [vote for vote in votes if vote.strength >= self.threshold]
        # No more parents than any resample needed, so that the consensus of trees stays a forest.
        max_parents = max((len(own) for graph in graphs for own in graph), default=0)
        consensus = build_consensus(graphs, strong, allowed, required, max_parents)
        if table.names:
            learn_with_missing(table, lambda _: consensus, rng, math.inf)
        rows = [(table.names[vote.source], table.names[vote.target], *vote[2:]) for vote in votes]
        strengths = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"])
        return Outcome(consensus, monitor.history, {"edge_strength_": strengths})

    def _resample(
        self,
        learner: Learner,
        table: Table,
        constraints: Constraints,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> list[Graph]:
        seeds = rng.integers(2**63, size=self.n_resamples).tolist()
        # Under dask a nested n_jobs of None would mean the whole cluster, for every resample.
        quiet = clone(learner).set_params(verbose=False, n_jobs=learner.n_jobs or 1)
        outcomes = run_in_order(_learn_resample, (quiet, table, constraints), seeds, self.n_jobs)
        graphs, fitness = [], []
        monitor.begin("resamples", self.n_resamples)
        for outcome in outcomes:
            graphs.append(outcome.graph)
            fitness.append(outcome.history[-1][0] if outcome.history else 0.0)
            for _ in range(1 if monitor.history else 2):  # the first also stands for the start
                monitor.record(max(fitness), float(np.mean(fitness)))
        return graphs
