"""All that a fit will do, settled and checked before it reads a single cell."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from skbn._graphs.constraints import Constraints
from skbn._learning.models import Criteria, Model
from skbn._schema.options import ColumnOptions
from skbn._scores.smoothing import Smoothing
from skbn._search.problem import Search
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
    criteria: Criteria  # that the search maximises
    reported: Criteria  # that the graph is scored by in the end
    constraints: Constraints
    search: Search | None  # None if the constraints are the graph
    smoothing: Smoothing
    arc_penalty: float | None = 0.0  # None to have it chosen
    caps_configurations: bool = False  # of several parents, at the number of rows
    augments: bool | None = None  # whether a class is a parent of all; None if the caller may say
    adds_predictors: bool = False  # whether the sink gets further parents after the search
    resampling: Resampling | None = None
    n_starts: int = 1  # of EM, if there are hidden variables
    max_time: float = math.inf
    n_jobs: int | None = None
    title: str | None = None  # of the progress bar, if there is one

    def with_target(self, name: Hashable, augmented: bool) -> "Plan":
        """Return the plan for predicting `name`: if `augmented`, as a parent of all it may be."""
        plan = replace(self, options=replace(self.options, target=name))
        if not (augmented if self.augments is None else self.augments):
            return plan
        check_integer("max_parents", self.constraints.max_parents, 1)
        return replace(plan, constraints=replace(self.constraints, hub=name))
