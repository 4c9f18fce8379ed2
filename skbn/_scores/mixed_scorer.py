"""The scorer for tables with Gaussian variables. Discrete children go to the scorer of counts."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from skbn._data.mixed import MixedTable
from skbn._kernels.gaussian import families
from skbn._kernels.gaussian.correlations import new_correlations
from skbn._kernels.gaussian.families import Moments
from skbn._kernels.gaussian.strata import Strata, new_scratch
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS
from skbn._scores.count_scorer import choose_grid
from skbn._scores.criteria import Criterion
from skbn._scores.gaussian import GaussianCriterion, PenalisedLikelihood
from skbn._scores.moments import centre, group_rows
from skbn._scores.protocol import Scorer

_N_SIZES = MAX_PARENTS + 4  # of the sets whose terms a sweep may need
_FINEST_GRID = 2.0**-18  # far above the rounding of a determinant, so that ties are exact


def _gather_cells(table: MixedTable) -> tuple[Array, Array, Array]:
    """Return the cells' codes, where their points start, and the points."""
    configurations, cells = group_rows(table.discrete.codes)
    rows, sizes = np.argsort(cells, kind="stable"), np.bincount(cells)
    points, n_columns = table.list_points(rows).T, len(table.scales) + 1
    starts, kept = np.cumsum(sizes) - sizes, np.minimum(sizes, n_columns)
    for cell in np.flatnonzero(sizes > n_columns):  # a triangle of points has the same moments
        own = points[starts[cell] : starts[cell] + sizes[cell]]
        own[:n_columns] = np.linalg.qr(own, mode="r")
    is_kept = np.arange(len(rows)) - starts.repeat(sizes) < n_columns
    codes = np.ascontiguousarray(configurations.T)
    return codes, np.append(0, np.cumsum(kept)), np.ascontiguousarray(points[is_kept])


class MixedScorer:
    """Scores a table without blanks. A Gaussian child is scored in standardised units."""

    def __init__(self, table: MixedTable, discrete: Criterion, gaussian: GaussianCriterion) -> None:
        self._table, self._discrete, self._gaussian = table, discrete, gaussian
        self._local = threading.local()
        self.n_discrete, self.total_weight = table.n_discrete, table.total_weight
        self.n_rows, self.sum_of_weights = 1, None  # strata raise the first to their points
        self.grid = max(choose_grid(table), _FINEST_GRID)
        prepare = self._prepare_strata if self.n_discrete else self._prepare_correlations
        self._new_moments = prepare()

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedScorer, (self._table, self._discrete, self._gaussian)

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
        assert isinstance(gaussian, PenalisedLikelihood)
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
        n_points = self.n_rows if self.n_discrete else 0
        return 500 + 25 * n_gaussian + n_points * (3 * n_gaussian + 20 * self.n_discrete)

    @cached_property
    def _of_counts(self) -> Scorer:
        return self._discrete.make_scorer(self._table.discrete)

    def _onto_grid(self, scores: Array) -> Array:
        return np.rint(scores / self.grid) * self.grid

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        scores, is_gaussian = np.empty(len(children)), children >= self.n_discrete
        if is_gaussian.all():
            families.score_families(self.moments, children, parent_sets, scores)
            return scores
        scores[is_gaussian] = self.score_families(children[is_gaussian], parent_sets[is_gaussian])
        counted = self._of_counts.score_families(children[~is_gaussian], parent_sets[~is_gaussian])
        scores[~is_gaussian] = self._onto_grid(counted)
        return scores

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        scores, is_gaussian = np.full(wanted.shape, -np.inf), children >= self.n_discrete
        if is_gaussian.all():
            families.score_additions(self.moments, children, parent_sets, wanted, scores)
            return scores
        gaussian, discrete = np.flatnonzero(is_gaussian), np.flatnonzero(~is_gaussian)
        scores[gaussian] = self.score_additions(
            children[gaussian], parent_sets[gaussian], wanted[gaussian]
        )
        among_discrete = np.ascontiguousarray(wanted[discrete, : self.n_discrete])
        counted = self._of_counts.score_additions(
            children[discrete], parent_sets[discrete], among_discrete
        )
        scores[discrete, : self.n_discrete] = self._onto_grid(counted)
        return scores

    def on_fewer_rows(self, n_rows: int) -> "MixedScorer":
        return self  # it scores from moments, and so gains little from a sample
