"""All that a fit will do, settled and checked before it reads a single cell."""

import math
from collections.abc import Hashable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skbn._data.columns import Columns
from skbn._data.encode import encode
from skbn._data.encode_mixed import encode_mixed
from skbn._data.encoding import Encoding
from skbn._data.mixed import AnyTable, MixedTable, count_discrete
from skbn._graphs.constraints import Constraints
from skbn._kernels.search.rules import Rules
from skbn._scores.independence import GSquared
from skbn._scores.mixed_criteria import MixedCriterion
from skbn._scores.partial_correlation import PartialCorrelation
from skbn._scores.smoothing import Smoothing
from skbn._search.monitor import Monitor
from skbn._search.parallel import Threads
from skbn._search.problem import Problem, Search
from skbn._validation import check_integer

_ROWS_PER_SLOPE = 3  # that a Gaussian child needs
_LARGEST_GAIN = 1024  # nats per row that no arc can gain, even under the smallest prior


class Resampling(NamedTuple):
    n_resamples: int
    threshold: float
    n_jobs: int | None
    verbose: bool


@dataclass(frozen=True)
class Plan:
    encoding: Encoding
    # Each is a Criterion, or a MixedCriterion if the measurements are Gaussian.
    criterion: Any  # that the search maximises
    reported: Any  # that the graph is scored by in the end
    constraints: Constraints
    search: Search | None  # None if the constraints are the graph
    smoothing: Smoothing
    arc_penalty: float | None = 0.0  # None to have it chosen
    augments: bool | None = None  # whether a class is a parent of all; None if the caller may say
    resampling: Resampling | None = None
    max_time: float = math.inf
    n_jobs: int | None = None
    title: str | None = None  # of the progress bar, if there is one

    @property
    def is_gaussian(self) -> bool:
        return isinstance(self.criterion, MixedCriterion)

    def encode(self, columns: Columns) -> tuple[AnyTable, AnyTable]:
        """Return the variables that may have edges, and the others."""
        if not self.is_gaussian:
            return encode(columns, self.encoding, self.constraints.linked)
        searched, isolated = encode_mixed(columns, self.encoding, self.constraints.linked)
        self.criterion.check(searched)
        self.constraints.check_kinds({scale.name for scale in searched.scales})
        return searched, isolated

    def for_discrete(self, table: MixedTable) -> "Plan":
        """Return the plan for the discrete variables, whose parents are all among themselves."""
        names, constraints = set(table.discrete.names), self.constraints
        constraints = replace(
            constraints,
            required=tuple(edge for edge in constraints.required if edge[1] in names),
            hub=constraints.hub if constraints.hub in names else None,
        )
        criteria = {"criterion": self.criterion.discrete, "reported": self.reported.discrete}
        return replace(self, constraints=constraints, augments=False, **criteria)

    def with_target(self, name: Hashable, augmented: bool) -> "Plan":
        """Return the plan for predicting `name`: if `augmented`, as a parent of all it may be."""
        plan = replace(self, encoding=replace(self.encoding, target=name))
        if not (augmented if self.augments is None else self.augments):
            return plan
        check_integer("max_parents", self.constraints.max_parents, 1)
        return replace(plan, constraints=replace(self.constraints, hub=name))

    def penalty_for(self, table: AnyTable) -> float:
        if self.arc_penalty is not None:
            return self.arc_penalty
        if not count_discrete(table):  # the odds against an arc, if a variable has about four
            return max(0.0, math.log(len(table.variables) / 4))
        # More variables offer more chance dependencies. docs/benchmarks.md has the evidence.
        return max(2.0, math.log(len(table.variables) / 6))

    def prices_out_arcs(self, table: AnyTable) -> bool:
        """Say whether the penalty is beyond any gain. It would then only swamp a search's sums."""
        return self.penalty_for(table) > _LARGEST_GAIN * max(table.total_weight, table.n_rows)

    def make_rules(self, table: AnyTable, grid: float) -> Rules:
        n_variables, n_discrete = len(table.variables), count_discrete(table)
        allowed, required = self.constraints.as_matrices(table.names, n_discrete)
        caps = np.minimum(self.constraints.list_caps(n_variables, n_discrete), n_variables - 1)
        if n_discrete < n_variables:
            # With as many parents as rows, a regression would be perfect.
            affordable = max(int(table.total_weight / _ROWS_PER_SLOPE), 1)
            caps[n_discrete:] = np.minimum(caps[n_discrete:], affordable)
            caps = np.maximum(caps, required.sum(axis=1))
        max_configurations = table.total_weight if self.arc_penalty is None else math.inf
        penalty = self.penalty_for(table)
        if self.prices_out_arcs(table):
            allowed, penalty = required, 0.0
        elif grid > 0:
            penalty = round(penalty / grid) * grid
        limits = caps, int(caps.max()), max_configurations
        return Rules(allowed, required, table.n_states, *limits, penalty)

    @contextmanager
    def pose(
        self, table: AnyTable, rng: np.random.Generator, began: float, deadline: float
    ) -> Iterator[Problem]:
        """Set up the search of a table without blanks, and clear up after it."""
        scorer, monitor = self.criterion.make_scorer(table), Monitor(self.title, began, deadline)
        tester = PartialCorrelation(table) if isinstance(table, MixedTable) else GSquared(table)
        rules = self.make_rules(table, scorer.grid)
        n_gaussian = len(table.variables) - count_discrete(table)
        is_open = not count_discrete(table) and self.arc_penalty is None
        may_choose_penalty = is_open and self.criterion.charges_as_bic
        with closing(monitor), closing(Threads(self.n_jobs)) as threads:
            given = table.names, self.constraints, scorer, tester, rules, rng, monitor, threads
            yield Problem(*given, n_gaussian, may_choose_penalty)
