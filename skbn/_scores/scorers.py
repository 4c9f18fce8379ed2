"""The scorer of a table whose coded variables take no continuous parents."""

from functools import cached_property

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._scores.count_scorer import round_to_grid
from skbn._scores.criteria import Criterion
from skbn._scores.protocol import Scorer


class RoutedScorer:
    """Scores the coded children by their criterion, among themselves, and the others by `last`."""

    def __init__(self, table: Table, of_coded: Criterion, last: Scorer) -> None:
        self._table, self._of_coded, self.last = table, of_coded, last
        self.n_rows, self.sum_of_weights = last.n_rows, last.sum_of_weights
        self.grid, self.sweep_cost = last.grid, last.sweep_cost

    @cached_property
    def _first(self) -> Scorer:
        return self._of_coded.make_scorer(self._table.discrete)

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        scores, is_coded = np.empty(len(children)), children < len(self._table.coded)
        if not is_coded.any():
            return self.last.score_families(children, parent_sets)
        if not is_coded.all():
            scores[~is_coded] = self.score_families(children[~is_coded], parent_sets[~is_coded])
        found = self._first.score_families(children[is_coded], parent_sets[is_coded])
        scores[is_coded] = round_to_grid(found, self.grid)
        return scores

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        n_coded = len(self._table.coded)
        if not (is_coded := children < n_coded).any():
            return self.last.score_additions(children, parent_sets, wanted)
        scores, others = np.full(wanted.shape, -np.inf), ~is_coded
        if others.any():
            scores[others] = self.score_additions(
                children[others], parent_sets[others], wanted[others]
            )
        among = np.ascontiguousarray(wanted[is_coded, :n_coded])
        found = self._first.score_additions(children[is_coded], parent_sets[is_coded], among)
        scores[is_coded, :n_coded] = round_to_grid(found, self.grid)
        return scores
