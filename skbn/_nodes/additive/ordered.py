"""The additive node of a number: a cumulative-link regression on fine bins.

P(value < cut k) is the logistic function of (threshold k - location) * sharpness, where the parents
set the location and the sharpness. The free thresholds learn the shape, so one node covers skew,
bounds, a spike at zero and counts.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import logit

from skbn._data.basis import tally_values
from skbn._data.bins import Bins
from skbn._data.pieces import cut_finely
from skbn._data.table import Table
from skbn._data.tally import FEWEST_SHARING, Tally
from skbn._kernels.additive.links import bound_sharpness, weigh_all_bins, weigh_bins
from skbn._kernels.jit import Array
from skbn._kernels.vectors import as_vectors, pad_to_vectors
from skbn._nodes.additive.base import AdditiveNode, find_stray_share
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.design import Design
from skbn._nodes.additive.losses import DISTANT, OrderedLoss
from skbn._nodes.additive.solver import minimise, minimise_further
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields, write_bins
from skbn._scores.smoothing import Smoothing


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedNode(AdditiveNode):
    """Its two scores are the location, and about the logarithm of the sharpness."""

    bins: Bins = field()
    thresholds: Array  # float64 (bins - 1,), rising

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing, start: Self | None = None) -> Self:
        table, node = family.table, start or cls._without_effects(family)
        if not len(node.thresholds):
            return node
        codes = node.bins.locate(table.cells(family.child))
        blocks = TrainingBlocks(node.design, family.parent_cells, codes, table.row_weights)
        loss = OrderedLoss(blocks, node.design, len(node.thresholds))
        point, curvature = minimise(loss, node._point, node.curvature)
        return replace(node._at(point), curvature=curvature)

    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        parents = [rows[parent] for parent in self.parents]
        blocks = TrainingBlocks(self.design, parents, self.bins.locate(cells), rows.row_weights)
        loss = OrderedLoss(blocks, self.design, len(self.thresholds), is_first=False)
        point, curvature = minimise_further(loss, self._point, known)
        return self._at(point), curvature

    @classmethod
    def _without_effects(cls, family: Family) -> Self:
        table = family.table
        design, bins = Design.fit(table, family.parents), _fit_bins(table, family.child)
        counts = np.bincount(bins.locate(table.cells(family.child)), table.weights)
        return cls(
            design=design,
            coefficients=np.zeros((design.width, 2)),
            stray_share=find_stray_share(table),
            bins=bins,
            thresholds=logit((counts + 0.1).cumsum()[:-1] / (counts + 0.1).sum()),
        )

    @property
    def _point(self) -> Array:
        """The thresholds stand in for the intercepts, and the sharpness has no products."""
        location, sharpness = self.coefficients.T
        return np.concatenate(
            [self.thresholds, location[1:], sharpness[1 : self.design.n_features]]
        )

    def _at(self, point: Array) -> Self:
        n_cuts, design = len(self.thresholds), self.design
        thresholds, location, sharpness = np.split(point, [n_cuts, n_cuts + design.width - 1])
        coefficients = np.zeros((design.width, 2))
        coefficients[1:, 0], coefficients[1 : design.n_features, 1] = location, sharpness
        return replace(self, thresholds=np.sort(thresholds), coefficients=coefficients)

    def _shift(self, deviation: Array) -> Self:
        return self._at(self._point + deviation)

    def publish(self, family: Family) -> Node:
        table = family.table
        _, mean, deviation, _, whole = table.scales[family.child - len(table.coded)]
        edges = mean + deviation * self.bins.edges
        for place in range(1, len(edges)):  # a large mean can round two of them together
            edges[place] = max(edges[place], np.nextafter(edges[place - 1], np.inf))
        # With this rounding, a value such as 0.1 is itself again.
        digits = 0 if whole else 7 - int(np.floor(np.log10(deviation)))
        values = (mean + deviation * table.cells(family.child)).round(digits)
        tally = Tally.of(values, table.weights)
        edges[0] = min(edges[0], tally.values[0])
        edges[-1] = max(edges[-1], np.nextafter(tally.values[-1], np.inf))
        bins = Bins.between(edges, tally)
        return amend(super().publish(family), bins=bins)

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

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        scores, n_bins = self._predict(rows), len(self.thresholds) + 1
        log_masses = np.empty((n_bins, scores.shape[1]))
        locations, sharpness = map(as_vectors, scores)
        weigh_all_bins(self._ends, locations, sharpness, *self._mix(n_bins), as_vectors(log_masses))
        log_masses = (log_masses[:, : rows.n_rows] - math.log(fineness)).repeat(fineness, axis=0)

        def draw_within(slices: Array, levels: Array) -> Array:
            codes, places = np.divmod(slices, fineness)
            return self.bins.values_at(codes, (places + levels) / fineness)

        return Outcomes(self.bins.average_slices(fineness), log_masses, draw_within)

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        location, sharpness = self._predict(rows)
        bound_sharpness(as_vectors(sharpness), as_vectors(np.empty(len(sharpness))))
        n_rows = rows.n_rows
        noise = rng.logistic(size=n_rows) / sharpness[:n_rows]
        codes = self.thresholds.searchsorted(location[:n_rows] + noise)
        strays = np.flatnonzero(rng.random(n_rows) < self.stray_share)
        codes[strays] = rng.integers(len(self.thresholds) + 1, size=len(strays))
        return self.bins.values_at(codes, rng.random(n_rows))

    def to_fields(self) -> dict[str, Any]:
        fields = {"thresholds": self.thresholds[None], "slopes": self.coefficients}
        return fields | write_bins(self.bins) | super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "thresholds" not in fields.content or (bins := fields.bins()) is None:
            return None
        return cls(
            bins=bins,
            thresholds=fields.numbers("thresholds").ravel(),
            coefficients=fields.numbers("slopes"),
            **cls._read_shared(fields),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        if fault := self.bins.find_fault():
            raise ValueError(f"The bins of {name!r} must have {fault}.")
        n_cuts = len(self.bins.edges) - 2
        if len(self.thresholds) != n_cuts or not (np.diff(self._ends) >= 0).all():
            raise ValueError(f"The thresholds of {name!r} must be {n_cuts} rising numbers.")
        n_slopes = self.design.width + self.design.n_features - 2
        self._check(name, definition, 2, n_cuts + n_slopes if n_cuts else 0)
        return self


def _fit_bins(table: Table, variable: int) -> Bins:
    # These bins only serve the fit, and `publish` hides their values. None needs five rows.
    tally = tally_values(table, variable)
    tally = tally._replace(n_rows=tally.n_rows.clip(FEWEST_SHARING))
    values, starts = tally.values, cut_finely(tally, np.empty(0, np.int64))[1:]
    # The outer bins reach as far past their ends as the inner ones do.
    half_gaps = np.diff(values) / 2 if len(values) > 1 else [0.5]
    cuts = (values[starts - 1] + values[starts]) / 2
    edges = np.concatenate([[values[0] - half_gaps[0]], cuts, [values[-1] + half_gaps[-1]]])
    return replace(Bins.between(edges, tally), whole=False)
