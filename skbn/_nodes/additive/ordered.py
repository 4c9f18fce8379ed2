"""The additive node of a number: a cumulative-link regression on fine bins.

P(value < cut k) is the logistic function of (threshold k - location) * sharpness, where the parents
set the location and the sharpness. The free thresholds learn the shape, so one node covers skew,
bounds, a spike at zero and counts.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, ndtri

from skbn._data.table import Table
from skbn._kernels.additive.links import bound_sharpness, weigh_all_bins, weigh_bins
from skbn._kernels.jit import Array
from skbn._kernels.vectors import as_vectors, pad_to_vectors
from skbn._nodes.additive.base import find_stray_share
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.effort import choose_effort
from skbn._nodes.additive.growth import Growth, Regression
from skbn._nodes.additive.losses import DISTANT, TRACE, OrderedLoss
from skbn._nodes.additive.number import SHARP, NumberNode, find_optimism, fit_bins
from skbn._nodes.additive.solver import minimise, minimise_further
from skbn._nodes.base import Definition, Family, Outcomes
from skbn._nodes.fields import Fields

_LOGISTIC_PER_NORMAL = 1.75  # the scale at which the two distributions are most alike
_LOGISTIC_SPAN = 12.0  # from the quantile of the first threshold to that of the last
_LEAST_VARIANCE = 0.01  # of a start's residuals, since an overconfident one takes long to mend


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedNode(NumberNode):
    """Its two scores are the location, and about the logarithm of the sharpness."""

    thresholds: Array  # float64 (bins - 1,), rising

    @classmethod
    def without_effects(cls, family: Family) -> Self:
        blocks = Growth(family).make_blocks()
        return cls._fit(family, blocks, np.zeros(blocks.design.width), None)

    @classmethod
    def from_regression(cls, family: Family, fit: Regression) -> Self:
        """Start from that of the normal score."""
        return cls._fit(family, fit.blocks, fit.coefficients[:, 0], fit.variance)

    @classmethod
    def _fit(
        cls, family: Family, blocks: TrainingBlocks, slopes: Array, variance: float | None
    ) -> Self:
        table, bins = family.table, fit_bins(family.table, family.child)
        codes = bins.locate(table.cells(family.child))
        counts = np.bincount(codes, table.weights) + TRACE
        levels, coefficients = counts.cumsum()[:-1] / counts.sum(), np.zeros((len(slopes), 2))
        thresholds = logit(levels)
        if variance is not None:
            scale = _LOGISTIC_PER_NORMAL / math.sqrt(max(variance, _LEAST_VARIANCE))
            thresholds, coefficients[1:, 0] = scale * ndtri(levels), scale * slopes[1:]
        node = cls(
            design=blocks.design,
            coefficients=coefficients,
            stray_share=find_stray_share(table),
            bins=bins,
            thresholds=thresholds,
        )
        if not len(thresholds):
            return node
        point, curvature = minimise(
            OrderedLoss(blocks, codes, len(thresholds)), node._point, choose_effort(family)
        )
        return node._settle(point, curvature, table.total_weight)

    def _settle(self, point: Array, curvature: Curvature, n_rows: float) -> Self:
        """Return the fitted node, made as much less sharp as new rows will lie further from it."""
        node = replace(self._at(point), curvature=curvature)
        n_settled = curvature.count_settled()[len(self.thresholds) :].sum()
        node.coefficients[0, 1] = math.log(find_optimism(n_settled, n_rows))
        return node

    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        codes, n_cuts = self.bins.locate(cells), len(self.thresholds)
        loss = OrderedLoss(self._make_blocks(rows), codes, n_cuts, is_first=False)
        point, curvature = minimise_further(loss, self._point, known)
        return self._settle(point, curvature, self.n_rows + rows.total_weight), curvature

    @property
    def _point(self) -> Array:
        """The thresholds stand in for the intercepts."""
        location, sharpness = self.coefficients.T
        return np.concatenate(
            [self.thresholds, location[1:], sharpness[self.design.spread_columns[1:]]]
        )

    def _at(self, point: Array) -> Self:
        n_cuts, design = len(self.thresholds), self.design
        thresholds, location, sharpness = np.split(point, [n_cuts, n_cuts + design.width - 1])
        coefficients = self.coefficients.copy()
        coefficients[1:, 0], coefficients[design.spread_columns[1:], 1] = location, sharpness
        return replace(self, thresholds=np.sort(thresholds), coefficients=coefficients)

    def _shift(self, deviation: Array) -> Self:
        return self._at(self._point + deviation)

    @cached_property
    def _ends(self) -> Array:
        return np.concatenate([[-DISTANT], self.thresholds, [DISTANT]])

    def _weigh(self, cells: Array, scores: Array) -> Array:
        codes = pad_to_vectors(self.bins.locate(cells))
        lows, highs = as_vectors(self._ends[codes]), as_vectors(self._ends[codes + 1])
        locations, sharpness = map(as_vectors, scores)
        if len(cells):
            weigh_bins(lows, highs, locations, sharpness, *self._mix(len(self.thresholds) + 1))
        return scores[0, :, : len(cells)] + self.bins.log_densities(cells)

    def _weigh_bins(self, scores: Array) -> Array:
        """Return the log probabilities (bins, padded rows)."""
        n_bins = len(self.thresholds) + 1
        log_masses = np.empty((n_bins, scores.shape[1]))
        locations, sharpness = map(as_vectors, scores)
        weigh_all_bins(self._ends, locations, sharpness, *self._mix(n_bins), as_vectors(log_masses))
        return log_masses

    def find_means(self, blocks: TrainingBlocks) -> Array:
        cells = self.bins.average_slices(1)
        parts = (
            self._weigh_bins(self.coefficients.T @ columns) for columns, _, _ in blocks.visit()
        )
        return np.concatenate([cells @ np.exp(log_masses) for log_masses in parts])

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        log_masses = self._weigh_bins(self._predict(rows))[:, : rows.n_rows] - math.log(fineness)
        return self._list_slices(log_masses.repeat(fineness, axis=0), fineness)

    @cached_property
    def is_sharp(self) -> bool:
        """Without parents, the thresholds would span about so much as a logistic distribution."""
        return bool(len(self.thresholds) and SHARP * np.ptp(self.thresholds) > _LOGISTIC_SPAN)

    def _split_scores(self, scores: Array, n_rows: int) -> Array:
        """Return the location and the sharpness of each row."""
        bound_sharpness(as_vectors(scores[1]), as_vectors(np.empty(scores.shape[1])))
        return scores[:, :n_rows]

    def _find_levels(self, cells: Array, scores: Array, rng: np.random.Generator) -> Array:
        location, sharpness = self._split_scores(scores, len(cells))
        codes = self.bins.locate(cells)
        return rng.uniform(
            *expit((self._ends[np.array([codes, codes + 1])] - location) * sharpness)
        )

    def _find_cells(self, scores: Array, levels: Array, rng: np.random.Generator) -> Array:
        location, sharpness = self._split_scores(scores, len(levels))
        codes = self.thresholds.searchsorted(location + logit(levels) / sharpness)
        return self._draw_within(codes, rng)

    def _draw_within(self, codes: Array, rng: np.random.Generator) -> Array:
        return self.round(self.bins.values_at(codes, rng.random(len(codes))))

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        cells = self._find_cells(self._predict(rows), rng.random(rows.n_rows), rng)
        strays = np.flatnonzero(rng.random(rows.n_rows) < self.stray_share)
        cells[strays] = self._draw_within(rng.integers(self.bins.n_bins, size=len(strays)), rng)
        return cells

    def to_fields(self) -> dict[str, Any]:
        return {"thresholds": self.thresholds[None]} | super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "thresholds" not in fields.content:
            return None
        return cls(thresholds=fields.numbers("thresholds").ravel(), **cls._read_number(fields))

    def checked(self, name: Hashable, definition: Definition) -> Self:
        n_cuts = len(self.bins.edges) - 2
        if len(self.thresholds) != n_cuts or not (np.diff(self._ends) >= 0).all():
            raise ValueError(f"The thresholds of {name!r} must be {n_cuts} rising numbers.")
        self.design.check(name, definition)
        n_slopes = self.design.width + len(self.design.spread_columns) - 2
        self._check(name, definition, 2, n_cuts + n_slopes if n_cuts else 0)
        return self
