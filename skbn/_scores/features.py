"""What variables tell of each other, if all their features were jointly normal."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from skbn._data.outline import outline_together
from skbn._data.table import Table
from skbn._kernels.additive.regressions import Choices, score_regressions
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


class Costs(NamedTuple):
    """In nats: of an edge, and of each further coefficient for a state or for a bend."""

    edge: float = 0.0
    state: float = 0.0
    bend: float = 0.0


class FeatureCovariance:
    """That of some variables of a table, which here are numbered by their places."""

    def __init__(self, table: Table, variables: Sequence[int]) -> None:
        outlines = outline_together(table, variables)
        self.total_weight = table.total_weight
        self.negentropies = np.array([outline.negentropy or 0.0 for outline in outlines])
        self.is_skewed = np.array([outline.negentropy is not None for outline in outlines])
        # int64 (views, variables, 2): the first column of each, and the end of its columns
        self.spans = np.empty((len(View), len(outlines), 2), np.int64)
        sources, noises = [], list[float]()
        for place, (curved, straight, negentropy, _) in enumerate(outlines):
            first = len(noises) + (straight is not None)
            self.spans[:, place] = first, first + curved.width
            features = curved.features
            if straight is not None:
                self.spans[View.VALUE, place] = first - 1, first
                self.spans[View.SCORE, place] = np.add((first - 1, first), negentropy is not None)
                features = np.column_stack([straight.features, features])
                noises.append(_NOISE_OF_VALUE)
            noises += [_NOISE_OF_CURVE] * curved.width
            sources.append((curved.with_features(features), table.cells(variables[place])))
        sums = np.diag(table.total_weight * np.array(noises))
        step = _CELLS_AT_ONCE // (len(noises) + 1) + 1
        for start in range(0, table.n_rows, step):
            rows = slice(start, start + step)
            columns = np.vstack([basis(cells[rows]).T for basis, cells in sources])
            if table.weights is not None:
                columns *= np.sqrt(table.weights[rows])
            sums += columns @ columns.T
        scales = sums.diagonal() ** -0.5
        self.matrix = sums * np.outer(scales, scales)
        widths = self.spans[..., 1] - self.spans[..., 0]
        self.freedom = widths + [outline.n_unseen for outline in outlines]  # (views, variables)


class Regressions:
    """Scores families by the best of some views of their parents, and of some of their child."""

    def __init__(
        self, covariance: FeatureCovariance, views: list[View], forms: list[View], costs: Costs
    ) -> None:
        spans = covariance.spans
        freedom = covariance.freedom.astype(float)
        matrix = covariance.matrix
        of_child, prices = spans[forms], np.zeros((len(forms), spans.shape[1]))
        if View.VALUE in forms:
            # A root has its own shape for nothing, so a value pays for being taken as normal.
            prices[forms.index(View.VALUE)] = covariance.total_weight * covariance.negentropies
            of_child[forms.index(View.VALUE), ~covariance.is_skewed] = -1
        straight = freedom[View.VALUE]
        self._choices = Choices(
            matrix,
            covariance.total_weight,
            spans[views],
            of_child,
            prices,
            costs.edge - costs.state,
            straight.clip(1),
            costs.state * straight.clip(1) + costs.bend * (freedom[views] - straight),
        )
        self._widths = np.append(
            np.diff(spans[View.CURVE])[:, 0].clip(1), 0
        )  # the last, of padding
        self._bands = np.array(
            [
                np.append(matrix.diagonal(lag), np.zeros(lag))[: len(matrix)]
                for lag in range(self._widths.max())
            ]
        )

    def score(self, children: Array, parent_sets: Array, wanted: Array) -> tuple[Array, Array]:
        """Return the scores of the sets, and of their wanted additions."""
        widest, n_columns = self._bands.shape
        room = self._widths[parent_sets].sum(axis=1).max(initial=0) + widest
        work = (
            np.empty((room, n_columns)),
            np.array([self._bands] * 3),
            np.empty((widest, widest)),
            np.empty((2, wanted.shape[1])),
        )
        scores = np.empty(len(children)), np.empty(wanted.shape)
        score_regressions(self._choices, children, parent_sets, wanted, *work, *scores)
        return scores


class FeatureTest:
    """The likelihood ratio test of two variables' features, given those of some others."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def _covariance(self) -> FeatureCovariance:
        return FeatureCovariance(self._table, range(len(self._table.names)))

    @cached_property
    def _likelihood(self) -> Regressions:
        return Regressions(self._covariance, [View.CURVE], [View.CURVE], Costs())

    def _count_freedom(self, variable: int) -> Array:
        freedom = self._covariance.freedom[View.CURVE]
        return freedom * freedom[variable]

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        wanted = np.ones((1, len(self._table.names)), bool)
        wanted[0, [variable, *given]] = False
        before, after = self._likelihood.score(
            np.array([variable]), pad([given], len(given)), wanted
        )
        return np.maximum(2 * (after[0] - before), 0)

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        freedom = np.maximum(self._count_freedom(variable)[others], 1)
        return chdtrc(freedom, self.measure(variable, given)[others])

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        return rows_per_degree * self._count_freedom(variable) <= self._table.total_weight
