"""All that a fit will do, settled and checked before it reads a single cell."""

import math
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skbn._kernels.search.rules import Rules
from skbn._model.graphs.constraints import Constraints
from skbn._model.scores.criteria import Criterion
from skbn._model.scores.independence import GSquared
from skbn._model.scores.smoothing import Smoothing
from skbn._model.tables.encoding import Encoding
from skbn._model.tables.table import Table
from skbn._search.monitor import Monitor
from skbn._search.parallel import Threads
from skbn._search.problem import Problem, Search
from skbn._validation import check_integer

_LARGEST_GAIN = 1024  # nats per row that no arc can gain, even under the smallest prior


class Resampling(NamedTuple):
    n_resamples: int
    threshold: float
    n_jobs: int | None
    verbose: bool


@dataclass(frozen=True)
class Plan:
    encoding: Encoding
    criterion: Criterion  # that the search maximises
    reported: Criterion  # that the graph is scored by in the end
    constraints: Constraints
    search: Search | None  # None if the constraints are the graph
    smoothing: Smoothing
    arc_penalty: float | None = 0.0  # None to have it chosen
    augments: bool | None = None  # whether a class is a parent of all; None if the caller may say
    resampling: Resampling | None = None
    max_time: float = math.inf
    n_jobs: int | None = None
    title: str | None = None  # of the progress bar, if there is one

    def with_target(self, name: Hashable, augmented: bool) -> "Plan":
        """Return the plan for predicting `name`: if `augmented`, as a parent of all it may be."""
        plan = replace(self, encoding=replace(self.encoding, target=name))
        if not (augmented if self.augments is None else self.augments):
            return plan
        check_integer("max_parents", self.constraints.max_parents, 1)
        return replace(plan, constraints=replace(self.constraints, hub=name))

    def penalty_for(self, table: Table) -> float:
        if self.arc_penalty is not None:
            return self.arc_penalty
        # More variables offer more chance dependencies. docs/benchmarks.md has the evidence.
        return max(2.0, math.log(len(table.variables) / 6))

    def prices_out_arcs(self, table: Table) -> bool:
        """Say whether the penalty is beyond any gain. It would then only swamp a search's sums."""
        return self.penalty_for(table) > _LARGEST_GAIN * max(table.total_weight, table.n_rows)

    def make_rules(self, table: Table, grid: float) -> Rules:
        allowed, required = self.constraints.as_matrices(table.names)
        max_parents = int(min(self.constraints.max_parents, len(table.variables) - 1))
        max_configurations = table.total_weight if self.arc_penalty is None else math.inf
        penalty = self.penalty_for(table)
        if self.prices_out_arcs(table):
            allowed, penalty = required, 0.0
        elif grid > 0:
            penalty = round(penalty / grid) * grid
        return Rules(allowed, required, table.n_states, max_parents, max_configurations, penalty)

    @contextmanager
    def pose(
        self, table: Table, rng: np.random.Generator, began: float, deadline: float
    ) -> Iterator[Problem]:
        """Set up the search of a table without blanks, and clear up after it."""
        scorer, monitor = self.criterion.make_scorer(table), Monitor(self.title, began, deadline)
        rules, tester = self.make_rules(table, scorer.grid), GSquared(table)
        with closing(monitor), closing(Threads(self.n_jobs)) as threads:
            yield Problem(
                table.names, self.constraints, scorer, tester, rules, rng, monitor, threads
            )
