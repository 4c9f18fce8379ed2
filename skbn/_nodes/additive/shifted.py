"""The additive node of a number that is its parents' sum plus a residual of learned shape.

Unlike an ordered node it has no bins to stay in, so it can add exactly, shift a skewed number by a
constant, and follow a trend beyond the training rows.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from skbn._data.rounding import find_bounds, find_step
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.base import find_stray_share
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.growth import Regression
from skbn._nodes.additive.number import SHARP, NumberNode, find_optimism, fit_bins
from skbn._nodes.additive.reach import find_end_slopes, go_beyond
from skbn._nodes.additive.residuals import Residuals
from skbn._nodes.additive.scatter import (
    FURTHEST_SPREAD,
    LEAST_SPREAD,
    Part,
    fit_mean,
    join_curvatures,
    step_further,
)
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields

_SLICES, _FURTHEST_SLICE = 20, 4.0  # at a fineness of 1; in normal scores, over which they are even
_LEFT_OUT = 1e-9  # of each tail, so that the slices have ends
# A slice is as good as its middle below this width in residuals, or with less than this share.
_NARROW, _LEAST_SHARE = 0.05, 1e-9
_OF_ROUNDING = 0.15  # a spread at which nearly all draws round to the nearest step
_FEWEST_FOR_A_SHAPE = 30  # new rows
_NORMAL_SCORES = np.linspace(-3, 3, 13)
_BOUNDS = {"least": -np.inf, "greatest": np.inf}
_ALLOWED = np.array([0.04, 0.96])  # an even distribution between these has about their variance


@dataclass(frozen=True, eq=False, kw_only=True)
class ShiftedNode(NumberNode):
    """The number is `centre + unit * (first score + exp(second score) * residual)`."""

    residuals: Residuals
    bounds: Array  # float64 (2,), which may be infinite
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def from_regression(cls, family: Family, fit: Regression, spread: Part) -> Self:
        table, design = family.table, fit.blocks.design
        cells, scale = table.cells(family.child), table.scales[family.child - len(table.coded)]
        mean = fit_mean(fit, pad_to_vectors(cells), spread.fitted)
        coefficients = np.zeros((design.width, 2))
        coefficients[:, 0] = mean.coefficients
        coefficients[design.spread_columns, 1] = spread.coefficients
        scaled = (cells - mean.fitted[: len(cells)]) * np.exp(-spread.fitted[: len(cells)])
        scaled /= find_optimism(mean.curvature.count_settled().sum(), table.total_weight)
        values = scale.mean + scale.deviation * cells
        least_spread = _find_least_spread(find_step(values, scale.deviation) / scale.deviation)
        return cls(
            design=design,
            coefficients=coefficients,
            stray_share=find_stray_share(table),
            curvature=join_curvatures(mean.curvature, spread.curvature),
            bins=fit_bins(table, family.child),
            residuals=Residuals.fit(scaled, table.row_weights, least_spread),
            bounds=(find_bounds(values, scale.deviation) - scale.mean) / scale.deviation,
        )

    def _shift(self, deviation: Array) -> Self:
        coefficients, width = self.coefficients.copy(), self.design.width
        coefficients[:, 0] += deviation[:width]
        coefficients[self.design.spread_columns, 1] += deviation[width:]
        return replace(self, coefficients=coefficients)

    def publish(self, family: Family) -> Node:
        _, mean, deviation, *_ = family.table.scales[family.child - len(family.table.coded)]
        bounds = np.rint(mean + deviation * self.bounds)  # they are whole, but for rounding
        return amend(super().publish(family), centre=mean, unit=deviation, bounds=bounds)

    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        centres, spreads = self._locate(self._predict(rows))
        residuals = (pad_to_vectors(cells) - centres) / self.unit
        sizes = self.residuals.size * spreads / self.unit
        step, curvature = step_further(self._make_blocks(rows), residuals, sizes, known)
        is_kept = cells.min() >= self.bounds[0], cells.max() <= self.bounds[1]
        node = replace(self._shift(step), bounds=np.where(is_kept, self.bounds, [-np.inf, np.inf]))
        if rows.total_weight < _FEWEST_FOR_A_SHAPE:
            return node, curvature
        centres, spreads = node._locate_rows(rows)
        least_spread = _find_least_spread(self.step / self.unit)
        shape = Residuals.fit((cells - centres) / spreads, rows.row_weights, least_spread)
        share = rows.total_weight / (rows.total_weight + self.n_rows)
        return replace(node, residuals=self.residuals.blend(shape, share)), curvature

    @cached_property
    def _end_slopes(self) -> Array:
        return find_end_slopes(self.design, self.coefficients[:, 0])

    def _go_beyond(self, parent: Hashable, values: Array) -> Array | float:
        place = self.parents.index(parent)
        return go_beyond(self.design.bases[place], self._end_slopes[place], values)

    def _locate(self, scores: Array) -> tuple[Array, Array]:
        """Return where the number lies, and what its residual is multiplied by."""
        centres = (self.centre + self.unit * scores[0]).clip(*self.bounds)
        return centres, self.unit * np.exp(scores[1].clip(-FURTHEST_SPREAD, FURTHEST_SPREAD))

    def _locate_rows(self, rows: Table) -> tuple[Array, Array]:
        return self._locate(self._predict(rows)[:, : rows.n_rows])

    def _find_room(self, centres: Array, spreads: Array) -> tuple[Any, Any]:
        """Return the share of the residuals that would fall below the bounds, and within them."""
        shares: list[Any] = [0.0, 1.0]
        for side, bound in enumerate(self.bounds):
            if np.isfinite(bound):
                shares[side] = self.residuals.levels_at((bound - centres) / spreads)
        return shares[0], shares[1] - shares[0]

    def _rescale(self, found: Array, cells: Array, centres: Array, spreads: Array) -> Array:
        """Turn log densities of residuals into those of `cells`. Only strays pass a bound."""
        found -= np.log(spreads * self._find_room(centres, spreads)[1])
        return found + np.log(self.stray_share) * (cells != cells.clip(*self.bounds))

    def _weigh(self, cells: Array, scores: Array) -> Array:
        centres, spreads = self._locate(scores[..., : len(cells)])
        found = self.residuals.log_densities((cells - centres) / spreads)
        return self._rescale(found, cells, centres, spreads)

    @cached_property
    def is_sharp(self) -> bool:
        return bool(np.exp(self.coefficients[0, 1]) * self.residuals.size < SHARP)

    def blur(self, share: float) -> Node:
        if np.exp(self.coefficients[0, 1]) * self.residuals.size >= share:
            return self
        coefficients, levels = self.coefficients * [1, 0], ndtr(_NORMAL_SCORES)
        normal = Residuals(levels, share * _NORMAL_SCORES, np.full(2, share / _NORMAL_SCORES[-1]))
        return replace(self, coefficients=coefficients, residuals=normal)

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        """A sharp node takes the mean density over each slice, whose middle may well miss it."""
        if not self.is_sharp or outcomes.ends is None:
            return super().weigh_parent(parent, outcomes, cells, rows)
        (first, last), spreads = self._locate_at_ends(parent, outcomes.ends, rows)
        centres, shape = (first + last) / 2, self.residuals
        middles, halves = (cells - centres) / spreads, np.abs(last - first) / (2 * spreads)
        shares = shape.levels_at(middles + halves) - shape.levels_at(middles - halves)
        is_wide = (shares > _LEAST_SHARE) & (halves > _NARROW * shape.size)
        found = shape.log_densities(middles)
        found[is_wide] = np.log(shares[is_wide] / (2 * halves[is_wide]))
        return self._rescale(found, cells, centres, spreads)

    def narrow_parent(self, parent: Hashable, ends: Array, cells: Array, rows: Table) -> Array:
        centres, spreads = self._locate_at_ends(parent, ends[:, None], rows)
        allowed = cells - spreads * self.residuals.values_at(_ALLOWED)[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            ways = np.sort((allowed - centres[0]) / (centres[1] - centres[0]), axis=0)
            narrowed = ends[0] + ways.clip(0, 1) * (ends[1] - ends[0])
            return np.where(ways[1] - ways[0] < 0.5, narrowed, ends)

    def _locate_at_ends(self, parent: Hashable, ends: Array, rows: Table) -> tuple[Array, Array]:
        """Return the centres at the ends (2, slices, rows) of a parent's slices, and spreads."""
        scores = self._vary_parent(parent, ends.reshape(-1, ends.shape[2]), rows)
        centres, spreads = self._locate(scores[..., : rows.n_rows].reshape(2, 2, -1, rows.n_rows))
        return centres, spreads.mean(axis=0)

    def _find_values(self, centres: Array, spreads: Array, levels: Array) -> Array:
        low, room = self._find_room(centres, spreads)
        values = centres + spreads * self.residuals.values_at(low + room * levels)
        return self.round(values).clip(*self.bounds)

    def find_means(self, blocks: TrainingBlocks) -> Array:
        means = []
        for columns, _, _ in blocks.visit():
            centres, spreads = self._locate(self.coefficients.T @ columns)
            low, room = self._find_room(centres, spreads)
            _, (within,) = self.residuals.slice_at(low + room * np.array([[0.0], [1.0]]))
            means.append(centres + spreads * within)
        return np.concatenate(means)

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        centres, spreads = self._locate_rows(rows)
        levels = ndtr(np.linspace(-_FURTHEST_SLICE, _FURTHEST_SLICE, _SLICES * fineness + 1))
        levels[[0, -1]] = _LEFT_OUT, 1 - _LEFT_OUT
        (low, room), masses = self._find_room(centres, spreads), np.diff(levels)
        cuts, cells = self.residuals.slice_at(low + room * levels[:, None])
        cuts, cells = centres + spreads * cuts, centres + spreads * cells

        def draw_within(slices: Array, places: Array) -> Array:
            return self._find_values(centres, spreads, levels[slices] + places * masses[slices])

        log_masses = np.log(masses / masses.sum())[:, None].repeat(rows.n_rows, axis=1)
        return Outcomes(cells, log_masses, np.array([cuts[:-1], cuts[1:]]), draw_within)

    def list_far_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        centres, spreads = self._locate_rows(rows)
        cuts = self.bins.bound_slices(fineness)[0, 1:, None]
        below = self.residuals.levels_at((cuts - centres) / spreads)
        masses = np.diff(below, axis=0, prepend=0, append=1)
        return self._list_slices(np.log(masses.clip(1e-300)), fineness)

    def _find_levels(self, cells: Array, scores: Array, rng: np.random.Generator) -> Array:
        centres, spreads = self._locate(scores[:, : len(cells)])
        low, room = self._find_room(centres, spreads)
        return (self.residuals.levels_at((cells - centres) / spreads) - low) / room

    def _find_cells(self, scores: Array, levels: Array, rng: np.random.Generator) -> Array:
        centres, spreads = self._locate(scores[:, : len(levels)])
        return self._find_values(centres, spreads, levels)

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return self._find_cells(self._predict(rows), rng.random(rows.n_rows), rng)

    def to_fields(self) -> dict[str, Any]:
        fields = {"residuals": self.residuals.to_fields(), "centre": self.centre, "unit": self.unit}
        bounds = zip(_BOUNDS, self.bounds.tolist(), strict=True)
        return fields | {key: end for key, end in bounds if np.isfinite(end)} | super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if (part := fields.optional_part("residuals")) is None:
            return None
        bounds = [fields.number(k) if k in fields.content else end for k, end in _BOUNDS.items()]
        return cls(
            residuals=Residuals.from_fields(part),
            bounds=np.array(bounds),
            centre=fields.number("centre"),
            unit=fields.number("unit"),
            **cls._read_number(fields),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        if not (np.isfinite(self.centre) and 0 < self.unit < np.inf and np.less(*self.bounds)):
            raise ValueError(f"{name!r} needs a finite centre, a positive unit and rising bounds.")
        self.design.check(name, definition)
        self._check(name, definition, 2, self.design.width + len(self.design.spread_columns))
        return self


def _find_least_spread(step: float) -> float:
    """Values are never known more closely than rounding leaves them."""
    return max(_OF_ROUNDING * step, LEAST_SPREAD)
