"""The score of an additive model's graph: a normal likelihood of every variable's features.

Fitting a node for each candidate would be too slow. This needs only one covariance matrix, and
gives equivalent graphs the same score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from skbn._data.basis import find_basis
from skbn._data.table import Table
from skbn._kernels.additive.blocks import measure_information
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._scores.count_scorer import choose_grid, round_to_grid
from skbn._scores.independence import measure_gains

_NOISE = 1e-3  # added to each white feature, so that copies of a column gain a finite amount
_LEAST_ROWS = 10  # a feature that fewer rows make up is left out: its chance gains are not normal
_FURTHEST = 4.0  # deviations: two skewed columns must not be joined by one extreme row
_CELLS_AT_ONCE = 2**20  # bounds the memory of the features


class FeatureCovariance(NamedTuple):
    matrix: Array  # float64 (columns, columns): each variable's block is white, plus the noise
    starts: Array  # int64 (variables + 1,)
    total_weight: float

    @classmethod
    def measure(cls, table: Table, variables: Sequence[int]) -> "FeatureCovariance":
        bases = [find_basis(table, variable).outline() for variable in variables]
        bases = [b._replace(features=b.features.clip(-_FURTHEST, _FURTHEST)) for b in bases]
        starts = np.cumsum([0] + [basis.width for basis in bases])
        sums, step = np.zeros((starts[-1],) * 2), _CELLS_AT_ONCE // (starts[-1] + 1) + 1
        totals, numbers = np.zeros(starts[-1]), np.arange(table.n_rows)
        for first in range(0, table.n_rows, step):
            rows = slice(first, first + step)
            pairs = zip(bases, variables, strict=True)
            features = np.hstack([basis(table.cells(variable)[rows]) for basis, variable in pairs])
            roots = np.sqrt(table.weights_of(numbers[rows]))
            features *= roots[:, None]
            totals += roots @ features
            sums += features.T @ features
        sums -= np.outer(totals, totals) / table.total_weight
        whiteners = []
        for start, stop in pairwise(starts):
            squares, vectors = np.linalg.eigh(sums[start:stop, start:stop])
            is_kept = squares > min(_LEAST_ROWS, table.total_weight / 10)
            whiteners.append(vectors[:, is_kept] / np.sqrt(squares[is_kept]))
        whitener = block_diag(*whiteners)
        matrix = whitener.T @ sums @ whitener + _NOISE * np.eye(whitener.shape[1])
        widths = [0] + [part.shape[1] for part in whiteners]
        return cls(
            np.ascontiguousarray(matrix), np.cumsum(widths, dtype=np.int64), table.total_weight
        )


@dataclass(frozen=True)
class FeatureCriterion:
    """The gain in likelihood, less a cost for each edge and for each pair of its ends' features."""

    edge_cost: float = 2.5  # times what BIC charges for a parameter, beyond what AIC does
    coefficient_cost: float = 1.0

    def make_scorer(self, table: Table) -> "FeatureScorer":
        covariance = FeatureCovariance.measure(table, range(len(table.names)))
        return FeatureScorer(covariance, self, max(choose_grid(table), 2.0**-16))

    def score(self, family: FeatureCovariance) -> float:
        """The child is the last of the family's variables."""
        child = len(family.starts) - 2
        parents = pad([range(child)], child)
        return float(FeatureScorer(family, self, 0.0).score_families(np.array([child]), parents)[0])


class FeatureScorer:
    n_rows, sum_of_weights = 1, None

    def __init__(
        self, covariance: FeatureCovariance, criterion: FeatureCriterion, grid: float
    ) -> None:
        self._covariance, self._criterion, self.grid = covariance, criterion, grid
        self.widths = np.diff(covariance.starts)
        self.sweep_cost = 1000 + 300.0 * self.widths.sum()
        beyond_aic = max(math.log(max(covariance.total_weight, 1)) / 2 - 1, 0)
        self._edge_cost = criterion.edge_cost * beyond_aic

    def _score(self, children: Array, parent_sets: Array, wanted: Array) -> tuple[Array, Array]:
        matrix, starts, weight = self._covariance
        of_parents = np.append(self.widths, 0)[parent_sets].sum(axis=1)
        room = of_parents.max(initial=0) + 2 * self.widths.max()
        work = np.empty(room, np.int64), np.empty((room, room))
        of_sets, of_additions = np.empty(len(children)), np.empty(wanted.shape)
        measure_information(
            matrix, starts, children, parent_sets, wanted, *work, of_sets, of_additions
        )
        per_feature = self._criterion.coefficient_cost * self.widths[children]
        costs = per_feature * of_parents + self._edge_cost * (parent_sets >= 0).sum(axis=1)
        added = np.outer(per_feature, self.widths[: wanted.shape[1]]) + self._edge_cost
        return weight * of_sets - costs, weight * of_additions - costs[:, None] - added

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        nothing = np.empty((len(children), 0), bool)
        return round_to_grid(self._score(children, parent_sets, nothing)[0], self.grid)

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        return round_to_grid(self._score(children, parent_sets, wanted)[1], self.grid)


class FeatureTest:
    """The likelihood ratio test of two variables' features, given those of some others."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @cached_property
    def _likelihood(self) -> FeatureScorer:
        return FeatureCriterion(0.0, 0.0).make_scorer(self._table)

    def _count_freedom(self, variable: int) -> Array:
        return self._likelihood.widths * self._likelihood.widths[variable]

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        return measure_gains(self._likelihood, len(self._table.names), variable, given)

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        freedom = np.maximum(self._count_freedom(variable)[others], 1)
        return chdtrc(freedom, self.measure(variable, given)[others])

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        return rows_per_degree * self._count_freedom(variable) <= self._table.total_weight
