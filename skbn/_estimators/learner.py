"""The parameters that learners share, and how they turn into a plan."""

import math
from dataclasses import replace
from typing import Any

from sklearn.utils import Tags

from skbn._estimators.base import BaseStructureEstimator, tag_as_discrete
from skbn._graphs.constraints import Constraints
from skbn._learning.models import get_model
from skbn._learning.plan import Plan
from skbn._parameters import with_parameters
from skbn._schema.columns import Columns
from skbn._schema.options import ColumnOptions
from skbn._scores.smoothing import SMOOTHINGS, Smoothing
from skbn._search.problem import Search
from skbn._validation import RandomState, check_jobs_and_verbose, check_number, check_option


@with_parameters()
class Learner(BaseStructureEstimator):
    """A structure estimator that holds its own parameters, and runs at most one kind of search."""

    criterion: str = "bdeu"
    equivalent_sample_size: float = 1.0
    smoothing: str = "backoff"
    arc_penalty: float | str = 0.0
    max_parents: int | str | None = "auto"
    required_edges: Any = None
    forbidden_edges: Any = None
    temporal_order: Any = None
    categories: Any = "auto"
    continuous: Any = "auto"
    continuous_model: str = "auto"
    n_bins: Any = "auto"
    missing: Any = "marginalize"
    weighting: str = "auto"
    max_time: float | None = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool = False

    def _seed(self) -> RandomState:
        return self.random_state

    def _plan_for(self, columns: Columns, search: Search | None) -> Plan:
        check_number("arc_penalty", self.arc_penalty, 0, also=["auto"])
        check_number("max_time", self.max_time, 0, open_low=True, also=[None])
        check_option("smoothing", self.smoothing, SMOOTHINGS)
        check_jobs_and_verbose(self.n_jobs, self.verbose)
        knowledge = self.required_edges, self.forbidden_edges, self.temporal_order
        model = get_model(self.continuous_model, self.n_bins)
        model.make_criteria(self.criterion, self.equivalent_sample_size)  # which checks them
        options = ColumnOptions.read(
            columns, self.categories, self.missing, self.continuous, self.n_bins
        )
        return Plan(
            model.adapt(replace(options, weighting=self.weighting)),
            model,
            self.criterion,
            Constraints.read(columns.names, *knowledge, self.max_parents),
            search,
            Smoothing(self.smoothing, float(self.equivalent_sample_size)),
            arc_penalty=None if self.arc_penalty == "auto" else float(self.arc_penalty),
            max_time=self.max_time or math.inf,
            n_jobs=self.n_jobs,
            title=type(self).__name__.removesuffix("StructureEstimator") if self.verbose else None,
        )

    def __sklearn_tags__(self) -> Tags:
        return tag_as_discrete(super().__sklearn_tags__(), self.missing)
