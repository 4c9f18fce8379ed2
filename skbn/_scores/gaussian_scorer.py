"""The scorer of Gaussian children, on the compiled kernels."""

import math
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from skbn._data.table import Table
from skbn._kernels.gaussian import families
from skbn._kernels.gaussian.correlations import new_correlations
from skbn._kernels.gaussian.families import Moments
from skbn._kernels.gaussian.strata import Strata, new_scratch
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS
from skbn._scores.count_scorer import choose_grid
from skbn._scores.moments import centre, group_rows

_N_SIZES = MAX_PARENTS + 4  # of the sets whose terms a sweep may need
_FINEST_GRID = 2.0**-18  # far above the rounding of a determinant, so that ties are exact


class MomentScoring(Protocol):
    """What a criterion tells the kernels."""

    def list_terms(self, total_weight: float, n_sizes: int) -> tuple[float, Array, Array]:
        """Return the prior on the correlations' diagonal, and the offsets and slopes of terms."""

    def find_costs(self, total_weight: float) -> tuple[float, float]:
        """Return the cost of a parameter and of a parent, for a table with discrete variables."""


def _gather_cells(table: Table) -> tuple[Array, Array, Array]:
    """Return the cells' codes, where their points start, and the points."""
    configurations, cells = group_rows(table.codes)
    rows, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    points, n_columns = table.list_points(rows).T, len(table.scales) + 1
    starts, kept = np.cumsum(sizes) - sizes, np.minimum(sizes, n_columns)
    for cell in np.flatnonzero(sizes > n_columns):  # a triangle of points has the same moments
        cell_points = points[starts[cell] : starts[cell] + sizes[cell]]
        cell_points[:n_columns] = np.linalg.qr(cell_points, mode="r")
    is_kept = np.arange(len(rows)) - starts.repeat(sizes) < n_columns
    codes = np.ascontiguousarray(configurations.T)
    return codes, np.append(0, np.cumsum(kept)), np.ascontiguousarray(points[is_kept])


class GaussianScorer:
    """Scores in standardised units, on a table without missing values."""

    def __init__(self, table: Table, gaussian: MomentScoring) -> None:
        self._table, self._gaussian, self._local = table, gaussian, threading.local()
        self.first_child, self.total_weight = len(table.coded), table.total_weight
        self.n_rows, self.sum_of_weights = 1, None  # strata raise the first to their points
        self.grid = max(choose_grid(table), _FINEST_GRID)
        prepare = self._prepare_strata if self.first_child else self._prepare_correlations
        self._new_moments = prepare()

    def __reduce__(self) -> tuple[Any, ...]:
        return GaussianScorer, (self._table, self._gaussian)

    @property
    def offset(self) -> float:
        return -math.fsum(
            self._table.for_child(child).total_weight * math.log(scale.deviation)
            for child, scale in enumerate(self._table.scales, self.first_child)
        )

    @cached_property
    def covariances(self) -> Array:
        """Of the Gaussian variables, over all rows."""
        return centre(self._table.moments)

    def _prepare_correlations(self) -> Callable[[], Moments]:
        prior, *terms = self._gaussian.list_terms(self.total_weight, _N_SIZES)
        matrix = self.covariances + prior * np.eye(len(self.covariances))
        return lambda: new_correlations(matrix, terms[0], terms[1], self.grid)

    def _prepare_strata(self) -> Callable[[], Moments]:
        table, gaussian = self._table, self._gaussian
        codes, starts, points = _gather_cells(table)
        floors = np.array([0.0, *(scale.least_variance for scale in table.scales)])
        n_states, costs = table.discrete.n_states, gaussian.find_costs(self.total_weight)
        shared = codes, n_states, starts, points, table.moments, floors, *costs, self.grid
        scratch = partial(new_scratch, codes.shape[1], n_states.max(), len(floors), _N_SIZES)
        self.n_rows = len(points)
        return lambda: Strata(*shared, *scratch())

    @property
    def moments(self) -> Moments:
        """What the kernels score from. Each thread gets working memory of its own."""
        if not hasattr(self._local, "moments"):
            self._local.moments = self._new_moments()
        return self._local.moments

    @property
    def sweep_cost(self) -> float:
        n_gaussian = len(self._table.scales)
        n_points = self.n_rows if self.first_child else 0
        return 500 + 25 * n_gaussian + n_points * (3 * n_gaussian + 20 * self.first_child)

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        scores = np.empty(len(children))
        families.score_families(self.moments, children, parent_sets, scores)
        return scores

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        scores = np.full(wanted.shape, -np.inf)
        families.score_additions(self.moments, children, parent_sets, wanted, scores)
        return scores
