"""All that a fit will do, settled and checked before it reads a single cell."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from skbn._graphs.constraints import Constraints
from skbn._learning.models import AdditiveModel, Criteria, Model
from skbn._schema.options import ColumnOptions
from skbn._scores.smoothing import Smoothing
from skbn._search.problem import Search
from skbn._search.trees import TreeSearch
from skbn._validation import check_integer


class Resampling(NamedTuple):
    n_resamples: int
    threshold: float
    n_jobs: int | None
    verbose: bool


@dataclass(frozen=True)
class Plan:
    options: ColumnOptions
    model: Model
    criterion: str
    constraints: Constraints
    search: Search | None  # None if the constraints are the graph
    smoothing: Smoothing
    arc_penalty: float | None = 0.0  # None to have it chosen
    augments: bool | None = None  # whether a class is a parent of all; None if the caller may say
    adds_predictors: bool = False  # whether the sink gets further parents after the search
    keeps_weak_edges: bool = False  # whether all the variables do, and not only the sink
    chooses_form: bool = False  # whether the hub may become such a sink, if that predicts better
    resampling: Resampling | None = None
    n_starts: int = 1  # of EM, if there are hidden variables
    max_time: float = math.inf
    n_jobs: int | None = None
    title: str | None = None  # of the progress bar, if there is one

    @cached_property
    def criteria(self) -> Criteria:
        """Those that the search maximises."""
        name = "adaptive" if self.criterion == "auto" else self.criterion
        return self.model.make_criteria(name, self.smoothing.sample_size)

    @cached_property
    def reported(self) -> Criteria:
        """Those that the graph is scored by in the end."""
        return self.model.make_criteria(self.criterion, self.smoothing.sample_size)

    @property
    def is_free_to_regress(self) -> bool:
        """Whether nothing that the user has asked for keeps a target from taking every feature."""
        is_searched = self.search is not None and not isinstance(self.search, TreeSearch)
        is_unbound = self.constraints.is_usual and not self.arc_penalty
        return isinstance(self.model, AdditiveModel) and is_searched and is_unbound

    def with_model(self, model: Model) -> "Plan":
        return replace(self, model=model, options=model.adapt(self.options))

    def with_target(self, name: Hashable, augmented: bool) -> "Plan":
        """Return the plan for predicting `name`: if `augmented`, as a parent of all it may be."""
        plan = replace(self, options=replace(self.options, target=name))
        if not (augmented if self.augments is None else self.augments):
            return plan
        check_integer("max_parents", self.constraints.max_parents, 1)
        return replace(plan, constraints=replace(self.constraints, hub=name))
