"""The additive node of a number that is its parents' sum plus a residual of learned shape.

Unlike an ordered node it has no bins to stay in, so it can add exactly, shift a skewed number by a
constant, and follow a trend beyond the training rows.
"""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.base import find_stray_share
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.effort import choose_effort
from skbn._nodes.additive.growth import Regression
from skbn._nodes.additive.number import SHARP, NumberNode, find_optimism, fit_bins
from skbn._nodes.additive.residuals import Residuals
from skbn._nodes.additive.scatter import FURTHEST_SPREAD, LEAST_SPREAD, WILD, Part, fit_mean, trust
from skbn._nodes.additive.reach import find_bounds, find_end_slopes, find_step, go_beyond
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields, write_bins

_SLICES, _FURTHEST_SLICE = 20, 4.0  # at a fineness of 1; in normal scores, over which they are even
_LEFT_OUT = 1e-9  # of each tail, so that the slices have ends
# A slice is as good as its middle below this width in residuals, or with less than this share.
_NARROW, _LEAST_SHARE = 0.05, 1e-9
_SQUARE_PER_SIZE = np.pi / 2  # of normal residuals: their mean square, over their mean size's
_OF_ROUNDING = 0.15  # a spread at which nearly all draws round to the nearest step
_FEWEST_FOR_A_SHAPE = 30  # new rows
_BOUNDS = {"least": -np.inf, "greatest": np.inf}
_ALLOWED = np.array([0.04, 0.96])  # an even distribution between these has about their variance


@dataclass(frozen=True, eq=False, kw_only=True)
class ShiftedNode(NumberNode):
    """The number is `centre + unit * (first score + exp(second score) * residual)`."""

    residuals: Residuals
    bounds: Array  # float64 (2,), which may be infinite
    centre: float = 0.0
    unit: float = 1.0
    step: float = 0.0  # a power of ten that all its values are multiples of, if there is one

    @classmethod
    def from_regression(cls, family: Family, fit: Regression, spread: Part) -> Self:
        table, design = family.table, fit.blocks.design
        cells, scale = table.cells(family.child), table.scales[family.child - len(table.coded)]
        values = cells * scale.deviation + scale.mean
        step = find_step(values, scale.deviation)
        mean = fit_mean(fit, pad_to_vectors(cells), spread.fitted, choose_effort(family))
        coefficients = np.zeros((design.width, 2))
        coefficients[:, 0], coefficients[design.spread_columns, 1] = (
            mean.coefficients,
            spread.coefficients,
        )
        optimism = find_optimism(mean.curvature.count_settled().sum(), table.total_weight)
        scaled = (
            (cells - mean.fitted[: len(cells)]) * np.exp(-spread.fitted[: len(cells)]) / optimism
        )
        curvatures = mean.curvature, spread.curvature
        return cls(
            design=design,
            coefficients=coefficients,
            stray_share=find_stray_share(table),
            curvature=Curvature(
                block_diag(*(part.of_rows for part in curvatures)),
                np.ones((1, 1)),
                np.concatenate([part.ridges for part in curvatures]),
            ),
            bins=fit_bins(table, family.child),
            step=step / scale.deviation,
            residuals=Residuals.fit(
                scaled, table.row_weights, _find_least_spread(step / scale.deviation)
            ),
            bounds=(find_bounds(values, scale.deviation) - scale.mean)
            / scale.deviation,
        )

    def _shift(self, deviation: Array) -> Self:
        coefficients, width = self.coefficients.copy(), self.design.width
        coefficients[:, 0] += deviation[:width]
        coefficients[self.design.spread_columns, 1] += deviation[width:]
        return replace(self, coefficients=coefficients)

    def publish(self, family: Family) -> Node:
        _, mean, deviation, *_ = family.table.scales[family.child - len(family.table.coded)]
        bounds = (mean + deviation * self.bounds).round(6)
        return amend(super().publish(family), centre=mean, unit=deviation, bounds=bounds, step=float(f"{self.step * deviation:.1g}"))

    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        """Take one step of Newton's for the mean and the spread, which are nearly quadratic."""
        blocks, chosen, size = (
            self._make_blocks(rows),
            self.design.spread_columns,
            self.residuals.size,
        )
        centres, spreads = self._locate(self._predict(rows))
        scaled = (pad_to_vectors(cells) - centres) / spreads
        precisions = trust(scaled / size) * (self.unit / spreads / size) ** 2 / _SQUARE_PER_SIZE
        errors = np.minimum(np.abs(scaled) / size, WILD) - 1
        grams = (
            blocks.sum_squares(precisions),
            blocks.sum_squares(None, chosen) / (_SQUARE_PER_SIZE - 1),
        )
        of_mean = blocks.correlate(precisions * scaled * spreads / self.unit)
        of_spread = blocks.correlate(errors, chosen) / (_SQUARE_PER_SIZE - 1)
        curvature = replace(
            known,
            of_rows=known.of_columns * known.of_rows + block_diag(*grams),
            of_columns=np.ones((1, 1)),
        )
        node = self._shift(curvature.solve(np.append(of_mean, of_spread)))
        is_kept = (cells.min() >= self.bounds[0], cells.max() <= self.bounds[1])
        bounds, step = np.where(is_kept, self.bounds, [-np.inf, np.inf]), find_step(cells, self.unit)
        node = replace(node, bounds=bounds, step=min(step, self.step))
        if rows.total_weight >= _FEWEST_FOR_A_SHAPE:
            centres, spreads = node._locate(node._predict(rows)[:, : rows.n_rows])
            shape = Residuals.fit(
                (cells - centres) / spreads,
                rows.row_weights,
                _find_least_spread(self.step / self.unit),
            )
            node = replace(
                node,
                residuals=self.residuals.blend(
                    shape, rows.total_weight / (rows.total_weight + self.n_rows)
                ),
            )
        return node, curvature

    @cached_property
    def _end_slopes(self) -> Array:
        return find_end_slopes(self.design, self.coefficients[:, 0])

    def _go_beyond(self, parent: Hashable, values: Array) -> Array | float:
        place = self.parents.index(parent)
        return go_beyond(self.design.bases[place], self._end_slopes[place], values)

    def _locate(self, scores: Array) -> tuple[Array, Array]:
        """Return where the number lies, and what its residual is multiplied by."""
        centres = (self.centre + self.unit * scores[0]).clip(*self.bounds)
        return centres, self.unit * np.exp(scores[1].clip(-FURTHEST_SPREAD, 2 * FURTHEST_SPREAD))

    def _find_room(self, centres: Array, spreads: Array) -> tuple[Any, Any]:
        """Return the share of the residuals that would pass the lower bound, and of those within."""
        low, high = (
            float(bound > 0)
            if np.isinf(bound)
            else self.residuals.levels_at((bound - centres) / spreads)
            for bound in self.bounds
        )
        return low, high - low

    def _weigh(self, cells: Array, scores: Array) -> Array:
        centres, spreads = self._locate(scores[..., : len(cells)])
        room = self._find_room(centres, spreads)[1]
        return self.residuals.log_densities((cells - centres) / spreads) - np.log(spreads * room)

    @cached_property
    def is_sharp(self) -> bool:
        return bool(np.exp(self.coefficients[0, 1]) * self.residuals.size < SHARP)

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        """A sharp node takes the mean density over each slice, whose middle may well miss it."""
        if not self.is_sharp or outcomes.ends is None:
            return super().weigh_parent(parent, outcomes, cells, rows)
        centres, spreads = self._locate_at_ends(parent, outcomes.ends, rows)
        middles = (cells - centres.mean(axis=0)) / spreads
        halves = np.abs(centres[1] - centres[0]) / (2 * spreads)
        shares = self.residuals.levels_at(middles + halves) - self.residuals.levels_at(
            middles - halves
        )
        found, is_wide = (
            self.residuals.log_densities(middles),
            (shares > _LEAST_SHARE) & (halves > _NARROW * self.residuals.size),
        )
        found[is_wide] = np.log(shares[is_wide] / (2 * halves[is_wide]))
        return found - np.log(spreads * self._find_room(centres.mean(axis=0), spreads)[1])

    def narrow_parent(self, parent: Hashable, ends: Array, cells: Array, rows: Table) -> Array:
        centres, spreads = self._locate_at_ends(parent, ends[:, None], rows)
        allowed = cells - spreads * self.residuals.values_at(_ALLOWED)[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            ways = np.sort((allowed - centres[0]) / (centres[1] - centres[0]), axis=0)
            narrowed = ends[0] + ways.clip(0, 1) * (ends[1] - ends[0])
            return np.where(ways[1] - ways[0] < 0.5, narrowed, ends)

    def _locate_at_ends(self, parent: Hashable, ends: Array, rows: Table) -> tuple[Array, Array]:
        """Return the centres (2, slices, rows) at the ends of a parent's slices, and the spreads."""
        scores = self._vary_parent(parent, ends.reshape(-1, ends.shape[2]), rows)[
            ..., : rows.n_rows
        ]
        centres, spreads = self._locate(scores.reshape(2, 2, ends.shape[1], rows.n_rows))
        return centres, spreads.mean(axis=0)

    def _find_values(self, centres: Array, spreads: Array, levels: Array) -> Array:
        low, room = self._find_room(centres, spreads)
        values = centres + spreads * self.residuals.values_at(low + room * levels)
        if self.step:  # dividing by a whole number gives the double that the user's text would
            values = np.rint(values / self.step) / (1 / self.step if self.step >= 1 else round(1 / self.step))
        return values.clip(*self.bounds)

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        centres, spreads = self._locate(self._predict(rows)[:, : rows.n_rows])
        levels = ndtr(np.linspace(-_FURTHEST_SLICE, _FURTHEST_SLICE, _SLICES * fineness + 1))
        levels[[0, -1]] = _LEFT_OUT, 1 - _LEFT_OUT
        (low, room), masses = self._find_room(centres, spreads), np.diff(levels)
        cuts, cells = (
            centres + spreads * part
            for part in self.residuals.slice_at(low + room * levels[:, None])
        )

        def draw_within(slices: Array, places: Array) -> Array:
            return self._find_values(centres, spreads, levels[slices] + places * masses[slices])

        log_masses = np.log(masses / masses.sum())[:, None].repeat(rows.n_rows, axis=1)
        return Outcomes(cells, log_masses, np.array([cuts[:-1], cuts[1:]]), draw_within)

    def list_far_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        centres, spreads = self._locate(self._predict(rows)[:, : rows.n_rows])
        cuts = self.bins.bound_slices(fineness)[0, 1:, None]
        masses = np.diff(
            self.residuals.levels_at((cuts - centres) / spreads), axis=0, prepend=0, append=1
        )
        return self._list_slices(np.log(masses.clip(1e-300)), fineness)

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        centres, spreads = self._locate(self._predict(rows)[:, : rows.n_rows])
        return self._find_values(centres, spreads, rng.random(rows.n_rows))

    def to_fields(self) -> dict[str, Any]:
        fields = {
            "slopes": self.coefficients,
            "centre": self.centre,
            "unit": self.unit,
            "step": self.step,
            "residuals": {
                key: np.asarray(value)[None] for key, value in asdict(self.residuals).items()
            },
        }
        bounds = {
            key: float(end)
            for key, end in zip(_BOUNDS, self.bounds, strict=True)
            if np.isfinite(end)
        }
        return fields | bounds | write_bins(self.bins) | super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if (part := fields.optional_part("residuals")) is None or (bins := fields.bins()) is None:
            return None
        bounds = [
            fields.number(key) if key in fields.content else end for key, end in _BOUNDS.items()
        ]
        return cls(
            bins=bins,
            coefficients=fields.numbers("slopes"),
            residuals=Residuals(
                *(part.numbers(key).ravel() for key in ("levels", "quantiles", "reaches"))
            ),
            bounds=np.array(bounds),
            centre=fields.number("centre"),
            unit=fields.number("unit"),
            step=fields.number("step"),
            **cls._read_shared(fields),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        if not self.residuals.is_sound():
            raise ValueError(
                f"The residuals of {name!r} need rising levels between 0 and 1, a rising quantile "
                "for each, and two positive reaches."
            )
        if not (
            np.isfinite(self.centre) and 0 < self.unit < np.inf and (self.step == 0 or 1e-300 < self.step < np.inf) and self.bounds[0] < self.bounds[1]
        ):
            raise ValueError(f"{name!r} needs a finite centre, a positive unit, a step of 0 or more and rising bounds.")
        self.design.check(name, definition)
        self._check(name, definition, 2, self.design.width + len(self.design.spread_columns))
        return self


def _find_least_spread(step: float) -> float:
    """Values are never known more closely than rounding leaves them."""
    return max(_OF_ROUNDING * step, LEAST_SPREAD)
