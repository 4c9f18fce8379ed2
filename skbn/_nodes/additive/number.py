"""What the additive nodes of a number share."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from skbn._data.basis import tally_values
from skbn._data.bins import Bins
from skbn._data.pieces import cut_finely
from skbn._data.rounding import find_step
from skbn._data.table import Table
from skbn._data.tally import FEWEST_SHARING, Tally
from skbn._kernels.jit import Array
from skbn._nodes.additive.base import AdditiveNode
from skbn._nodes.additive.texture import Texture
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields, write_bins

_ROWS_OF_A_TEXTURE = 10_000  # more would cost time and room, for detail that few samples show
_LEAST_MARGIN = 1e-12  # standardised: less would be lost in rounding
SHARP = 0.3  # of a number's own spread: a parent's slices cannot resolve smaller residuals


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberNode(AdditiveNode):
    """It has two scores: for where the number lies, and for how much it varies."""

    bins: Bins = field()  # about fifty, over all the rows
    step: float = 0.0
    texture: Texture | None = None  # over its parents, and then its first score

    @abstractmethod
    def _find_levels(self, cells: Array, scores: Array, rng: np.random.Generator) -> Array:
        """Return the share of each row's distribution below its cell, at random within a bin."""

    @abstractmethod
    def _find_cells(self, scores: Array, levels: Array, rng: np.random.Generator) -> Array:
        """Return the cells at these levels. The `scores` are padded, and may be overwritten."""

    def _list_features(self, rows: Table, scores: Array) -> Array:
        return np.array([*(rows[parent] for parent in self.parents), scores[0, : rows.n_rows]])

    def imitate(self, rows: Table, rng: np.random.Generator) -> Array:
        scores, levels = self._predict(rows), rng.random(rows.n_rows)
        if self.texture is not None:
            self.texture.bend(self._list_features(rows, scores), levels)
        return self._find_cells(scores, levels, rng)

    def _fit_texture(self, family: Family) -> Texture | None:
        """A network that is for predicting one variable spares that time."""
        table, rng = family.table, np.random.default_rng(0)
        chosen = table.find_complete_rows([*family.parents, family.child])
        if not (family.parents and len(chosen)) or table.target is not None:
            return None
        if len(chosen) > _ROWS_OF_A_TEXTURE:
            chosen = rng.choice(chosen, _ROWS_OF_A_TEXTURE, replace=False)
        rows = table.numbered().take_cells(chosen, family.parents)
        scores = self._predict(rows)
        features = self._list_features(rows, scores)
        levels = self._find_levels(table.cells(family.child)[chosen], scores, rng)
        for place, parent in enumerate(family.parents):
            if parent >= len(table.coded):
                scale = table.scales[parent - len(table.coded)]
                features[place] = scale.mean + scale.deviation * features[place]
        return Texture.fit(features, levels, table.weights_of(chosen).clip(max=1))

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        step = min(self.step, find_step(rows[name], float(np.ptp(self.bins.edges))))
        texture = self.texture if rows.total_weight < self.n_rows else None  # it cannot be revised
        return replace(super().absorb(name, rows, counted), step=step, texture=texture)

    def to_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"slopes": self.coefficients}
        fields |= {"step": self.step} if self.step else {}
        fields |= {"texture": self.texture.to_fields()} if self.texture else {}
        return fields | write_bins(self.bins) | super().to_fields()

    @classmethod
    def _read_number(cls, fields: Fields) -> dict[str, Any]:
        step = fields.number("step") if "step" in fields.content else 0.0
        if (bins := fields.bins()) is None or not (step == 0 or 1e-100 < step <= 1):
            raise ValueError(f"{fields.name!r} needs bins, and any step of it must be in (0, 1].")
        step = step or float(bins.whole)  # version 3 has no step
        own: dict[str, Any] = {"bins": bins, "step": step, "coefficients": fields.numbers("slopes")}
        part, n_features = fields.optional_part("texture"), len(fields.values("parents")) + 1
        own["texture"] = part and Texture.from_fields(part, n_features)
        return own | cls._read_shared(fields)

    def _list_slices(self, log_masses: Array, fineness: int) -> Outcomes:
        """Return the slices of its bins, which are the same for all rows."""

        def draw_within(slices: Array, levels: Array) -> Array:
            codes, places = np.divmod(slices, fineness)
            return self.round(self.bins.values_at(codes, (places + levels) / fineness))

        cells, ends = self.bins.average_slices(fineness), self.bins.bound_slices(fineness)
        return Outcomes(cells[:, None], log_masses, ends[..., None], draw_within)

    def _check(self, name: Hashable, definition: Definition, n_scores: int, size: int) -> None:
        if fault := self.bins.find_fault():
            raise ValueError(f"The bins of {name!r} must have {fault}.")
        super()._check(name, definition, n_scores, size)

    def publish(self, family: Family) -> Node:
        table = family.table
        _, mean, deviation, _, whole, _ = table.scales[family.child - len(table.coded)]
        edges = mean + deviation * self.bins.edges
        if (np.diff(edges) <= 0).any():  # a large mean can round two of them together
            for place in range(1, len(edges)):
                edges[place] = max(edges[place], np.nextafter(edges[place - 1], np.inf))
        # With this rounding, a value such as 0.1 is itself again.
        digits = (
            0
            if whole
            else max(
                7 - int(np.log10(deviation) // 1),
                13 - int(np.log10(np.abs(edges).max() + deviation) // 1),
            )
        )
        values = (mean + deviation * table.cells(family.child)).round(digits)
        tally = Tally.of(values, table.weights)
        edges[0] = min(edges[0], tally.values[0])
        edges[-1] = max(edges[-1], np.nextafter(tally.values[-1], np.inf))
        bins, step = Bins.between(edges, tally), find_step(tally.values, deviation)
        return amend(
            super().publish(family), bins=bins, step=step, texture=self._fit_texture(family)
        )


def find_optimism(n_settled: float, n_rows: float) -> float:
    """Return the size of the training rows' residuals, as a share of that of new rows'."""
    return max(1 - n_settled / n_rows, 0.5)


def fit_bins(table: Table, variable: int) -> Bins:
    # These bins only serve the fit, and `publish` hides their values. None needs five rows.
    tally = tally_values(table, variable)
    tally = tally._replace(n_rows=tally.n_rows.clip(FEWEST_SHARING))
    values, starts = tally.values, cut_finely(tally, np.empty(0, np.int64))[1:]
    # Bins meet half way, but a spike is no wider than the usual gap between values.
    gaps = np.diff(values) if len(values) > 1 else np.ones(1)
    lasts, margin = np.append(starts, len(values)) - 1, np.median(gaps) / 2
    if (scale := table.scales[variable - len(table.coded)]).whole:
        margin = max(0.5 / scale.deviation, _LEAST_MARGIN)  # so that its density is its probability
    is_single = np.append(0, starts) == lasts
    lows, highs = values[starts - 1], values[starts]
    cuts = (lows + highs) / 2
    cuts = np.where(is_single[:-1] & ~is_single[1:], np.minimum(cuts, lows + margin), cuts)
    cuts = np.where(is_single[1:] & ~is_single[:-1], np.maximum(cuts, highs - margin), cuts)
    reaches = np.where(is_single[[0, -1]], np.minimum(gaps[[0, -1]] / 2, margin), gaps[[0, -1]] / 2)
    edges = np.concatenate([[values[0] - reaches[0]], cuts, [values[-1] + reaches[1]]])
    return replace(Bins.between(edges, tally), whole=False)
