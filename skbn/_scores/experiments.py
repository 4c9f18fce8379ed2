"""Scoring and testing on data from experiments: each child on the rows in which it was not set."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from skbn._data.canonical import sample_evenly
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._scores.count_scorer import round_to_grid
from skbn._scores.protocol import IndependenceTest, Scorer

_Made = TypeVar("_Made")


def _route(table: Table, of_all: _Made, make: Callable[[Table], _Made]) -> Callable[[int], _Made]:
    """Return what gives each child `of_all`, or if it was set, one that is made for its rows."""
    make_for = lru_cache(table.n_affordable_copies)(lambda child: make(table.for_child(child)))
    return lambda child: make_for(child) if table.was_set[child] else of_all


class ExperimentScorer:
    def __init__(
        self, table: Table, make_scorer: Callable[[Table], Scorer], of_all: Scorer | None = None
    ) -> None:
        self._table, self._make_scorer = table, make_scorer
        self._of_all = of_all = of_all or make_scorer(table)
        self._for_child = _route(table, of_all, make_scorer)
        self.n_rows, self.sum_of_weights = of_all.n_rows, of_all.sum_of_weights
        self.grid, self.sweep_cost = of_all.grid, of_all.sweep_cost

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._table, self._make_scorer)

    def _split(self, children: Array) -> Iterator[tuple[Scorer, Array]]:
        """Yield each scorer with the places of its children."""
        was_set = self._table.was_set[children]
        if not was_set.all():
            yield self._of_all, np.flatnonzero(~was_set)
        for child in np.unique(children[was_set]).tolist():
            yield self._for_child(child), np.flatnonzero(children == child)

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        scores = np.empty(len(children))
        for scorer, places in self._split(children):
            scores[places] = scorer.score_families(children[places], parent_sets[places])
        return round_to_grid(scores, self.grid)

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        scores = np.empty(wanted.shape)
        for scorer, places in self._split(children):
            asked = children[places], parent_sets[places], wanted[places]
            scores[places] = scorer.score_additions(*asked)
        return round_to_grid(scores, self.grid)


class ShrinkingExperimentScorer(ExperimentScorer):
    def on_fewer_rows(self, n_rows: int) -> Scorer:
        return ExperimentScorer(sample_evenly(self._table, n_rows), self._make_scorer)


class ExperimentTest:
    def __init__(self, table: Table, make_tester: Callable[[Table], IndependenceTest]) -> None:
        self._for_child = _route(table, make_tester(table), make_tester)

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        return self._for_child(variable).measure(variable, given)

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        return self._for_child(variable).find_p_values(variable, given, others)

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        return self._for_child(variable).has_evidence(variable, given, rows_per_degree)
