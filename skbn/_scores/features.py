"""What variables tell of each other, if all their features were jointly normal."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from skbn._data.outline import outline_together
from skbn._data.table import Table
from skbn._kernels.additive.blocks import measure_information
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad

# Added to each feature's variance, so that copies of a column gain a finite amount. A value can
# follow others exactly, while a curve only comes near.
_NOISE_OF_VALUE, _NOISE_OF_CURVE = 1e-9, 1e-2
_CELLS_AT_ONCE = 2**20  # bounds the memory of the features


class View(IntEnum):
    """A way to see a number. A category is seen by its indicators in each."""

    VALUE = 0
    SCORE = 1  # the normal one
    CURVE = 2  # all its features


class FeatureCovariance:
    """That of some variables of a table, which here are numbered by their places."""

    def __init__(self, table: Table, variables: Sequence[int]) -> None:
        outlines = outline_together(table, variables)
        self.total_weight = table.total_weight
        self.negentropies = np.array([outline.negentropy or 0.0 for outline in outlines])
        self.is_skewed = np.array([outline.negentropy is not None for outline in outlines])
        # int64 (views, variables, 2): the first column of each, and the end of its columns
        self._spans = np.empty((len(View), len(outlines), 2), np.int64)
        sources, noises = [], list[float]()
        for place, (curved, straight, negentropy, _) in enumerate(outlines):
            first = len(noises) + (straight is not None)
            self._spans[:, place] = first, first + curved.width
            features = curved.features
            if straight is not None:
                self._spans[View.VALUE, place] = first - 1, first
                self._spans[View.SCORE, place] = np.add((first - 1, first), negentropy is not None)
                features = np.column_stack([straight.features, features])
                noises.append(_NOISE_OF_VALUE)
            noises += [_NOISE_OF_CURVE] * curved.width
            sources.append((curved.with_features(features), table.cells(variables[place])))
        sums, step = np.diag(table.total_weight * np.array(noises)), _CELLS_AT_ONCE // (len(noises) + 1) + 1
        for start in range(0, table.n_rows, step):
            rows = slice(start, start + step)
            columns = np.vstack([basis(cells[rows]).T for basis, cells in sources])
            if table.weights is not None:
                columns *= np.sqrt(table.weights[rows])
            sums += columns @ columns.T
        scales = sums.diagonal() ** -0.5
        self._matrix = sums * np.outer(scales, scales)
        widths = self._spans[..., 1] - self._spans[..., 0]
        self._widest = widths.max()
        self.freedom = widths + [outline.n_unseen for outline in outlines]  # (views, variables)

    def measure_gains(
        self, children: Array, own_view: View, parent_sets: Array, view: View, wanted: Array
    ) -> tuple[Array, Array]:
        """Return the nats that each child gains from its set, and with each wanted variable added.

        The children are seen in `own_view`, and the parents in `view`.
        """
        of_parents = np.append(self._spans[view], [[0, 0]], axis=0)[parent_sets]
        spans = np.concatenate([of_parents, self._spans[own_view, children][:, None]], axis=1)
        firsts, widths = spans[..., 0].ravel(), (spans[..., 1] - spans[..., 0]).ravel()
        totals = widths.cumsum()
        members = np.arange(widths.sum()) + (firsts + widths - totals).repeat(widths)
        ends = totals.reshape(spans.shape[:2])[:, -2:].copy()
        factor = np.empty((np.diff(ends[:, 1], prepend=0).max(initial=0), len(self._matrix)))
        block = np.empty((self._widest,) * 2)
        gains = np.empty(len(children)), np.empty(wanted.shape)
        measure_information(self._matrix, self._spans[view], members, ends, wanted, factor, block, *gains)
        return self.total_weight * gains[0], self.total_weight * gains[1]


class FeatureTest:
    """The likelihood ratio test of two variables' features, given those of some others."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def _covariance(self) -> FeatureCovariance:
        return FeatureCovariance(self._table, range(len(self._table.names)))

    def _count_freedom(self, variable: int) -> Array:
        freedom = self._covariance.freedom[View.CURVE]
        return freedom * freedom[variable]

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        wanted = np.ones((1, len(self._table.names)), bool)
        wanted[0, [variable, *given]] = False
        child = np.array([variable]), View.CURVE
        before, after = self._covariance.measure_gains(*child, pad([given], len(given)), View.CURVE, wanted)
        return np.maximum(2 * (after[0] - before), 0)

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        freedom = np.maximum(self._count_freedom(variable)[others], 1)
        return chdtrc(freedom, self.measure(variable, given)[others])

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        return rows_per_degree * self._count_freedom(variable) <= self._table.total_weight
