"""Confidence in each edge, from learning the graph on resamples of the rows."""

from dataclasses import replace
from typing import Any, Self

import pandas as pd

from skbn._estimators.base import BaseStructureEstimator
from skbn._estimators.docs import with_shared_docs
from skbn._estimators.wrapper import StructureWrapper
from skbn._learning.plan import Plan, Resampling
from skbn._schema.columns import Columns
from skbn._search.problem import Outcome
from skbn._validation import RandomState, check_integer, check_jobs_and_verbose, check_number


@with_shared_docs
class BootstrapStructureEstimator(StructureWrapper, BaseStructureEstimator):
    """Measure how stable each edge is, and keep the stable ones.

    A resample holds 63% of the rows, as a bootstrap sample does, but each of them once: repeated
    rows would look like dependence. A row of weight 2 is drawn as two rows are. The criterion,
    constraints, bins and treatment of missing values are those of `structure`.

    In ``history_``, each step is a resample, and its fitness that of its graph on that resample.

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
        point from source to target. An edge that the data cannot orient counts half each way.
    {attributes}

    References
    ----------
    Friedman, Goldszmidt and Wyner (1999). Data analysis with Bayesian networks: a bootstrap
    approach. Uncertainty in Artificial Intelligence.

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

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        interventions: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn a graph on each resample, and fit the network of the stable edges.

        Parameters
        ----------
        X, y, sample_weight, interventions : array-like
            As for every learner.
        groups : array of shape (n_samples,), default=None
            The person or other unit of each row. The rows of a group are resampled together, and
            count for less in the search the more alike they are.

        Returns
        -------
        self : object
            The fitted learner.
        """
        return self._fit(X, y, sample_weight, interventions, groups)

    def _takes_class_from_y(self) -> bool:
        return self._clone_structure()._takes_class_from_y()

    def _seed(self) -> RandomState:
        return self._clone_structure()._seed()

    def _plan(self, columns: Columns) -> Plan:
        check_integer("n_resamples", self.n_resamples, 1)
        check_number("threshold", self.threshold, 0, 1)
        check_jobs_and_verbose(self.n_jobs, self.verbose)
        plan = self._clone_structure()._plan(columns)
        if plan.resampling is not None:
            raise TypeError("structure must be a learner, not another BootstrapStructureEstimator.")
        resampling = Resampling(self.n_resamples, self.threshold, self.n_jobs, bool(self.verbose))
        return replace(plan, resampling=resampling)

    def _keep_details(self, outcome: Outcome) -> None:
        labels = ["source", "target", "strength", "direction"]
        self.edge_strength_ = pd.DataFrame(list(outcome.votes), columns=labels)
