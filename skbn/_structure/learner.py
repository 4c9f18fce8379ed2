"""The parameters that learners share, and how they turn into a search problem."""

import math
import time
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from contextlib import closing
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags

from skbn._kernels.search.rules import Rules
from skbn._model.graphs.constraints import Constraints
from skbn._model.scores.scorer import Scorer, check_criterion
from skbn._model.tables.columns import Columns
from skbn._model.tables.encoding import Table
from skbn._search.parallel import Threads
from skbn._search.problem import Graph, Monitor, Problem
from skbn._search.structural_em import learn_with_missing
from skbn._structure.base import BaseStructureEstimator, Outcome, tag_as_discrete
from skbn._validation import check_integer, check_jobs_and_verbose, check_number, check_option


def choose_arc_penalty(n_variables: int) -> float:
    """More variables offer more chance dependencies. docs/benchmarks.md has the evidence."""
    return max(2.0, math.log(n_variables / 6))


class Learner(BaseStructureEstimator):
    """A structure estimator that runs one search."""

    criterion: str
    equivalent_sample_size: float
    required_edges: Any
    forbidden_edges: Any
    temporal_order: Any
    categories: Any
    missing: str
    n_jobs: int | None
    verbose: bool
    # What a learner that lacks the parameter behaves like.
    arc_penalty: float | str = 0.0
    max_parents: int | None = None
    max_time: float | None = None

    @abstractmethod
    def _search(self, problem: Problem) -> Outcome: ...

    def _attributes_without_search(self) -> dict[str, Any]:
        """Return the learner's own fitted attributes for a table in which nothing varies."""
        return {}

    def _check_parameters(self, names: Sequence[Hashable]) -> None:
        check_criterion(self.criterion, self.equivalent_sample_size)
        check_number("arc_penalty", self.arc_penalty, 0, also=["auto"])
        check_integer("max_parents", self.max_parents, 0, also=[None])
        check_number("max_time", self.max_time, 0, open_low=True, also=[None])
        check_option("missing", self.missing, ["marginalize", "category", "error"])
        check_jobs_and_verbose(self.n_jobs, self.verbose)

    def _resolve(self, columns: Columns, y: Any) -> tuple[Self, Columns]:
        self._check_parameters(columns.names)
        return self, columns

    def _read_constraints(self, names: Sequence[Hashable]) -> Constraints:
        return Constraints.read(
            names, self.required_edges, self.forbidden_edges, self.temporal_order, self.max_parents
        )

    def _around(self, target: Hashable, features: tuple[Hashable, ...], augmented: bool) -> Self:
        learner = clone(self)
        if isinstance(self.categories, list | tuple) and len(self.categories) == len(features):
            learner.categories = dict(zip(features, self.categories, strict=True))
        if augmented:
            check_integer("max_parents", self.max_parents, 1, also=[None])
            given = self._read_constraints((*features, target))
            arcs = [(target, name) for name in features if not given.objection(target, name)]
            learner.required_edges = given.required + arcs
        return learner

    def _learn(
        self,
        learner: "Learner",
        table: Table,
        constraints: Constraints,
        rng: np.random.Generator,
        started: float,
    ) -> Outcome:
        return learner._run(table, constraints, rng, started)

    def _run(
        self, table: Table, constraints: Constraints, rng: np.random.Generator, started: float
    ) -> Outcome:
        """Search once, or once per round of structural EM, which then share `max_time`."""
        deadline = started + (self.max_time or math.inf)
        title = type(self).__name__.removesuffix("StructureEstimator")
        outcome = Outcome([], attributes=self._attributes_without_search())

        def search(rounds_left: int) -> Graph:
            nonlocal outcome
            now = time.perf_counter()
            if now >= deadline and outcome.graph:
                return outcome.graph
            scorer = Scorer(
                table.codes, table.n_states, self.criterion, self.equivalent_sample_size
            )
            rules = self._make_rules(table, scorer, constraints)
            stop = now + (deadline - now) / rounds_left
            monitor = Monitor(title, bool(self.verbose), started, stop)
            with closing(monitor), closing(Threads(self.n_jobs)) as threads:
                problem = Problem(table.names, scorer, rules, rng, monitor, threads, constraints)
                outcome = self._search(problem)
            outcome.history = monitor.history
            return outcome.graph

        if table.names:
            learn_with_missing(table, search, rng, deadline)
        return outcome

    def _make_rules(self, table: Table, scorer: Scorer, constraints: Constraints) -> Rules:
        allowed, required = constraints.as_matrices(table.names)
        max_parents = int(min(constraints.max_parents, scorer.n_variables - 1))
        if isinstance(self.arc_penalty, str):
            penalty, guard = choose_arc_penalty(scorer.n_variables), scorer.n_rows
        else:
            penalty, guard = self.arc_penalty, math.inf
        return Rules(allowed, required, max_parents, float(guard), scorer.round(penalty))

    def __sklearn_tags__(self) -> Tags:
        return tag_as_discrete(super().__sklearn_tags__(), self.missing)
