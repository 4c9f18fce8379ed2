"""The additive node of a number: a cumulative-link regression on fine bins.

P(value < cut k) is the logistic function of (threshold k - location) * sharpness, where the parents
set the location and the sharpness. The free thresholds learn the shape, so one node covers skew,
bounds, a spike at zero and counts.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, log_expit, logit, ndtr

from skbn._data.basis import tally_values
from skbn._data.bins import Bins
from skbn._data.table import Scale, Table
from skbn._kernels.jit import Array
from skbn._nodes.additive.base import AdditiveNode, count_complete, expand_family, find_stray_share
from skbn._nodes.additive.design import Design
from skbn._nodes.additive.solver import find_whitener, minimise
from skbn._nodes.base import Batch, Definition, Family
from skbn._nodes.fields import Fields, write_bins
from skbn._scores.smoothing import Smoothing

_MOST_CUTS, _ROWS_PER_CUT = 48, 12
_TIED_SHARE = 0.02  # a value that this many rows have gets a bin of its own
_LOCATION_RIDGE_FACTOR, _SHARPNESS_RIDGE = 0.3, 200.0
_LOG_SHARPNESSES = -4.0, 4.0


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedNode(AdditiveNode):
    bins: Bins
    thresholds: Array  # float64 (bins - 1,), rising
    location: Array  # float64 (columns,)
    sharpness: Array  # float64 (features,): of its logarithm

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing, start: Self | None = None) -> Self:
        table = family.table
        design = start.design if start else Design.fit(table, family.parents)
        bins = start.bins if start else _fit_bins(table, family.child)
        (columns, shares), codes = (
            expand_family(family, design),
            bins.locate(table.cells(family.child)),
        )
        n_cuts, prior = len(bins.edges) - 2, 0.1 / table.total_weight
        of_bins = np.bincount(codes, shares, n_cuts + 1) + prior
        fitted = start or cls(
            design=design,
            bins=bins,
            thresholds=logit(of_bins.cumsum()[:-1] / of_bins.sum()),
            location=np.zeros(design.width),
            sharpness=np.zeros(design.n_features),
            stray_share=find_stray_share(table),
        )
        if not n_cuts:
            return fitted
        features = columns[:, : design.n_features]
        of_location = _LOCATION_RIDGE_FACTOR * design.ridges / table.total_weight
        of_sharpness = np.full(design.n_features, _SHARPNESS_RIDGE / table.total_weight)
        ridges = np.concatenate([np.zeros(n_cuts), of_location, of_sharpness])

        def read(point: Array) -> OrderedNode:
            (first, *log_gaps), location, sharpness = np.split(
                point, [n_cuts, n_cuts + design.width]
            )
            thresholds = first + np.append(0, np.exp(np.minimum(log_gaps, 10)).cumsum())
            return replace(fitted, thresholds=thresholds, location=location, sharpness=sharpness)

        def loss(point: Array) -> tuple[float, Array]:
            node = read(point)
            value, of_thresholds, by_location, by_sharpness = node._differentiate(
                columns, codes, shares
            )
            gaps, beyond = np.diff(node.thresholds), of_thresholds[::-1].cumsum()[::-1]
            # A trace of a row in each bin keeps one that is empty from closing.
            of_gaps = beyond[1:] * gaps - prior * gaps / np.expm1(gaps.clip(1e-300, 100))
            value -= prior * np.log(-np.expm1(-gaps.clip(1e-300))).sum()
            gradient = np.concatenate(
                [beyond[:1], of_gaps, by_location @ columns, by_sharpness @ features]
            )
            return value + ridges @ point**2 / 2, gradient + ridges * point

        # A wider gap moves the thresholds above it. Moving all back by some of that keeps the rest.
        of_cuts = np.diag(np.append(3.0, of_bins[1:-1] ** -0.5))
        below = of_bins.cumsum()[1:-1] - of_bins[1:-1] / 2
        of_cuts[0, 1:] = -np.diff(fitted.thresholds) * (1 - below) * of_cuts.diagonal()[1:]
        whitener = block_diag(
            of_cuts,
            find_whitener(columns, shares, 0.3, of_location),
            find_whitener(features, shares, 1.5, of_sharpness),
        )
        log_gaps = np.log(np.diff(fitted.thresholds).clip(1e-12))
        point = np.concatenate([fitted.thresholds[:1], log_gaps, fitted.location, fitted.sharpness])
        return cast(Self, read(minimise(loss, point, whitener)))

    def _predict(self, columns: Array) -> tuple[Array, Array]:
        """Return each row's location and sharpness."""
        log_sharpness = columns[:, : len(self.sharpness)] @ self.sharpness
        return columns @ self.location, np.exp(log_sharpness.clip(*_LOG_SHARPNESSES))

    def _bracket(self, codes: Array, location: Array, sharpness: Array) -> tuple[Array, Array]:
        """Return the log odds of lying below each bin, and of not lying above it."""
        ends = np.concatenate([[-np.inf], self.thresholds, [np.inf]])
        return (ends[codes] - location) * sharpness, (ends[codes + 1] - location) * sharpness

    def _differentiate(
        self, columns: Array, codes: Array, shares: Array
    ) -> tuple[float, Array, Array, Array]:
        """Return the loss, and its slopes by the thresholds and by each row's two predictions."""
        location, sharpness = self._predict(columns)
        low, high = self._bracket(codes, location, sharpness)
        inverse_width = 1 / np.expm1((high - low).clip(1e-300, 100))
        by_low = shares * (expit(low) + inverse_width) * (codes > 0)
        by_high = -shares * (expit(-high) + inverse_width) * (codes < len(self.thresholds))
        n_bins = len(self.thresholds) + 1
        of_thresholds = np.bincount(codes, by_low * sharpness, n_bins)[1:]
        of_thresholds += np.bincount(codes, by_high * sharpness, n_bins)[:-1]
        by_sharpness = by_low * low.clip(-1e6, 1e6) + by_high * high.clip(-1e6, 1e6)
        by_sharpness *= np.abs(np.log(sharpness)) < _LOG_SHARPNESSES[1] - 1e-9
        value = -float(shares @ _log_between(low, high))
        return value, of_thresholds, -(by_low + by_high) * sharpness, by_sharpness

    def publish(self, family: Family) -> Self:
        table = family.table
        scale = table.scales[family.child - len(table.coded)]
        bins, design = _restore(self.bins, scale), self.design.publish(table)
        return replace(self, design=design, bins=bins, counts=count_complete(family))

    def log_density(self, cells: Array, batch: Batch) -> Array:
        """Beyond the bins it falls off exponentially, by a factor of e over a quarter of them."""
        codes, (lowest, highest) = self.bins.locate(cells), self.bins.edges[[0, -1]]
        of_bins = _log_between(*self._bracket(codes, *self._predict(self._expand(batch))))
        beyond, reach = np.maximum(lowest - cells, cells - highest), (highest - lowest) / 4
        outside = math.log(self.stray_share / reach) - beyond / reach
        is_outer = (codes == 0).astype(int) + (codes == len(self.thresholds))
        inside = np.log1p(-self.stray_share * is_outer) - self.bins.log_widths(codes)
        return self._with_strays(of_bins, len(self.thresholds) + 1) + np.where(
            beyond > 0, outside, inside
        )

    def list_outcomes(self, batch: Batch) -> tuple[Array, Array]:
        """Each bin is stood for by two values, which have its mean."""
        location, sharpness = self._predict(self._expand(batch))
        codes = np.arange(len(self.thresholds) + 1)
        log_masses = _log_between(*self._bracket(codes, location[:, None], sharpness[:, None]))
        log_masses = self._with_strays(log_masses, len(codes))
        points = replace(self.bins, whole=False).values_at(
            codes.repeat(2), np.tile([0.25, 0.75], len(codes))
        )
        return points, log_masses.repeat(2, axis=1) - math.log(2)

    def sample(self, batch: Batch, rng: np.random.Generator) -> Array:
        location, sharpness = self._predict(self._expand(batch))
        codes = self.thresholds.searchsorted(location + rng.logistic(size=batch.n_rows) / sharpness)
        strays = np.flatnonzero(rng.random(batch.n_rows) < self.stray_share)
        codes[strays] = rng.integers(len(self.thresholds) + 1, size=len(strays))
        return self.bins.values_at(codes, rng.random(batch.n_rows))

    def to_fields(self) -> dict[str, Any]:
        vectors = {
            "thresholds": self.thresholds,
            "location": self.location,
            "sharpness": self.sharpness,
        }
        fields = self.design.to_fields() | {key: vector[None] for key, vector in vectors.items()}
        return fields | {"stray_share": self.stray_share} | write_bins(self.bins)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "thresholds" not in fields.content or (bins := fields.bins()) is None:
            return None
        return cls(
            design=Design.from_fields(fields),
            counts=fields.optional_vector("counts"),
            bins=bins,
            thresholds=fields.numbers("thresholds").ravel(),
            location=fields.numbers("location").ravel(),
            sharpness=fields.numbers("sharpness").ravel(),
            stray_share=fields.number("stray_share"),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        self._check(name, definition)
        if fault := self.bins.find_fault():
            raise ValueError(f"The bins of {name!r} must have {fault}.")
        vectors = self.thresholds, self.location, self.sharpness
        sizes = [len(self.bins.edges) - 2, self.design.width, self.design.n_features]
        if list(map(len, vectors)) != sizes or not np.isfinite(np.concatenate(vectors)).all():
            raise ValueError(
                f"The thresholds, location and sharpness of {name!r} must be {sizes} finite "
                "numbers."
            )
        if (np.diff(self.thresholds) < 0).any():
            raise ValueError(f"{name!r} needs rising thresholds.")
        return self


def _log_between(low: Array, high: Array) -> Array:
    """Return the log probability that a logistic variable lies between the two."""
    return log_expit(high) + log_expit(-low) + np.log(-np.expm1(np.minimum(low - high, -1e-300)))


def _fit_bins(table: Table, variable: int) -> Bins:
    """Cut at quantiles that are finer in the tails, and on both sides of a heavily tied value."""
    values, weights = tally_values(table, variable)
    n_cuts = int(np.clip(table.total_weight / _ROWS_PER_CUT, 3, _MOST_CUTS))
    even, normal = np.linspace(0, 1, n_cuts + 2)[1:-1], ndtr(np.linspace(-2.7, 2.7, n_cuts))
    levels = (even + 2 * normal) / 3 if n_cuts == _MOST_CUTS else even
    levels[[0, -1]] = levels[0] / 3, 1 - levels[0] / 3
    is_tied = (weights >= _TIED_SHARE * weights.sum()) & (weights >= 3 * np.median(weights))
    tied = np.flatnonzero(is_tied | (len(values) <= n_cuts))
    lasts = np.unique(np.r_[weights.cumsum().searchsorted(levels * weights.sum()), tied, tied - 1])
    lasts = lasts[(lasts >= 0) & (lasts < len(values) - 1)]
    bins = Bins.around((values[lasts] + values[lasts + 1]) / 2, values, weights)
    # The outer bins reach as far past their ends as the inner ones do.
    edges, half_gaps = bins.edges.copy(), np.diff(values) / 2 if len(values) > 1 else [0.5]
    edges[[0, -1]] = values[0] - half_gaps[0], values[-1] + half_gaps[-1]
    return Bins(edges, bins.quantiles, whole=False)


def _restore(bins: Bins, scale: Scale) -> Bins:
    """Return them in the user's units, rounded so that a value such as 0.1 is itself again."""
    edges = scale.mean + scale.deviation * bins.edges
    for place in range(1, len(edges)):  # a large mean can round two of them together
        edges[place] = max(edges[place], np.nextafter(edges[place - 1], np.inf))
    digits = 0 if scale.whole else 7 - math.floor(math.log10(scale.deviation))
    quantiles = (scale.mean + scale.deviation * bins.quantiles).round(digits)
    inside = quantiles.clip(edges[:-1, None], np.nextafter(edges[1:, None], -np.inf))
    return Bins(edges, inside, scale.whole)
