"""Standardising that a few wild cells, or a column that is seldom set, cannot upset."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from skbn._decomposition.blocks import Matrix
from skbn._decomposition.training_rows import Column, TrainingRows
from skbn._kernels.jit import Array

# A cell is wild if it lies further beyond the bulk of its column than that bulk is wide: about five
# standard deviations out, for a normal column. A larger tail would withstand more wild cells, and
# take more of a skewed column for wild.
_TAIL = 0.05
_LEAST_GROUP_ROWS, _LEAST_GROUP_SHARE = 8, 0.005  # so many cells together are not wild
_FURTHEST_GROUP = 1e4  # in widths of the bulk: further out, distances would lose their digits
# A column that is set in under this share of the rows is damped further, down to that factor.
# Damping keeps many such columns from drowning the rest.
_RARE, _LEAST_FACTOR = 0.05, 0.25


@dataclass(frozen=True)
class Scaling:
    """The map x -> (clip(x, *bounds) - shift) / scale. Each array has an entry for each column."""

    shift: Array
    scale: Array  # infinite for a constant column, which so counts for nothing
    bounds: Array  # (2, columns)
    variances: Array  # after scaling
    relevances: Array  # how much of its variation the classes explain, beyond chance

    @classmethod
    def standardize(cls, rows: TrainingRows, clip: bool) -> "Scaling":
        # About one column in all is taken for relevant by chance.
        freedom = 2 * max(rows.n_classes - 1, 1)
        chance = stats.chi2.isf(1 / (rows.n_columns + 1), freedom) / rows.size
        described = [_describe(column, rows, clip, chance) for column in rows.columns()]
        shift, scale, low, high, variances, relevances = np.array(described).T
        return cls(shift, scale, np.array([low, high]), variances, relevances)

    @classmethod
    def centre(cls, rows: TrainingRows) -> "Scaling":
        ones = np.ones(rows.n_columns)
        means, variances = rows.moments()
        return cls(means, ones, np.outer([-np.inf, np.inf], ones), variances, 0 * ones)

    def uncentred(self) -> "Scaling":
        return replace(self, shift=np.zeros_like(self.shift))

    def weighted(self, weights: Array) -> "Scaling":
        """Return the scaling that multiplies each column by its weight afterwards."""
        return replace(self, scale=self.scale / weights, variances=self.variances * weights**2)

    def __call__(self, X: Matrix) -> Matrix:
        """Return the scaled rows. Sparse ones stay sparse, by being measured from `origin`."""
        if isinstance(X, np.ndarray):
            return (np.clip(X, *self.bounds) - self.shift) / self.scale
        low, high = self.bounds[:, X.indices]
        steps = (np.clip(X.data, low, high) - np.clip(0, low, high)) / self.scale[X.indices]
        return sparse.csr_array((steps, X.indices, X.indptr), X.shape)

    @cached_property
    def origin(self) -> Array:
        """Where a row of zeros goes."""
        return self(np.zeros(len(self.scale)))

    def dense(self, scaled: Matrix) -> Array:
        """Return scaled rows as they would be had they been dense."""
        return scaled if isinstance(scaled, np.ndarray) else scaled.toarray() + self.origin

    @property
    def units(self) -> Array:
        """What a step of 1 in each scaled column stands for; 0 for a constant one."""
        return np.where(np.isinf(self.scale), 0, self.scale)

    @property
    def n_effective_columns(self) -> float:
        """The number of columns, if each counts by its variance."""
        shares = self.variances / max(self.variances.sum(), 1e-300)
        return float(1 / (shares @ shares)) if shares.any() else 1.0


class _Description(NamedTuple):
    shift: float
    scale: float
    low: float
    high: float
    variance: float
    relevance: float


def _describe(column: Column, rows: TrainingRows, clip: bool, chance: float) -> _Description:
    """Find the mean and the standard deviation, unless some cells are wild or most are equal."""
    order = np.argsort(column.values)
    values, shares, labels = (cells[order] for cells in column)
    precision, values = np.finfo(values.dtype).eps, values.astype(float)
    median = _quantile_from_below(values, shares * rows.size, 0.5)
    differs = np.abs(values - median) > 4 * precision * abs(median)
    share = shares[differs].sum()
    if not share:
        return _Description(median, np.inf, median, median, 0.0, 0.0)

    bulk = differs if share < 0.5 - 1e-9 else slice(None)
    bulk_values, counts = values[bulk], shares[bulk] * rows.size
    low = min(_quantile_from_below(bulk_values[::-1], counts[::-1], 1 - _TAIL), median)
    high = max(_quantile_from_below(bulk_values, counts, 1 - _TAIL), median)
    if low == high or not clip:  # too few cells differ to tell which are wild, or all must stay
        low, high = values[0], values[-1]
    width = high - low
    low, high = low - width, high + width
    # Dividing by the width first keeps the squares from overflowing or vanishing.
    tamed = (np.clip(values, low, high) - median) / width
    mean = shares @ tamed
    deviation = np.sqrt(shares @ (tamed - mean) ** 2)

    ordered, relevance = Column(values, shares, labels), 0.0
    # At unit variance, a column that is seldom set would put its few rows far from all others.
    variance = min(2 * share, 1.0) * min(max(share / _RARE, _LEAST_FACTOR), 1.0)
    if rows.n_classes > 1:
        explained = _explained_by_classes(Column(tamed - mean, shares, labels), rows.priors)
        # A few rows that are set could share a rare class by luck: this is the most they can prove.
        provable = -2 * share * np.log(rows.priors.min())
        relevance = max(min(explained, provable) - chance, 0.0)
        # As far as those rows are a class, far from the others is where they belong.
        variance = max(variance, min(explained, 1.0) * relevance / (relevance + chance))
    if not clip:
        low, high = -np.inf, np.inf
    elif values[0] < low or values[-1] > high:
        find_groups = _find_far_classes if rows.n_classes > 1 else _find_far_groups
        furthest = low - _FURTHEST_GROUP * width, high + _FURTHEST_GROUP * width
        for centre in np.clip(find_groups(ordered, rows, low, high), *furthest):
            low, high = min(low, centre - width), max(high, centre + width)
    scale = width * deviation / np.sqrt(variance)
    return _Description(median + width * mean, scale, low, high, variance, relevance)


def _quantile_from_below(ordered: Array, counts: Array, level: float) -> float:
    """Return numpy's "lower" quantile of values that each stand for `counts` rows."""
    ends = counts.cumsum()
    place = ends.searchsorted(level * (ends[-1] - 1) + 1e-6, side="right")
    return float(ordered[min(place, len(ordered) - 1)])


def _explained_by_classes(centred: Column, priors: Array) -> float:
    """Return the share of the variance that the classes explain, plus that share of the spread."""
    values, shares, labels = centred
    spreads, explained = np.abs(values), 0.0
    for signal in values, spreads - shares @ spreads:
        if (variance := shares @ signal**2) > 1e-12:
            totals = np.bincount(labels, shares * signal, len(priors))
            explained += (totals**2 / priors).sum() / variance
    return explained


def _find_far_classes(ordered: Column, rows: TrainingRows, low: float, high: float) -> list[float]:
    """Return the median of each class that lies mostly beyond the bounds, and so is not wild."""
    values, shares, labels = ordered
    is_beyond = (values < low) | (values > high)
    beyond = np.bincount(labels[is_beyond], shares[is_beyond], rows.n_classes)
    return [
        _quantile_from_below(values[labels == label], shares[labels == label] * rows.size, 0.5)
        for label in np.flatnonzero(beyond > rows.priors / 2)
    ]


def _find_far_groups(ordered: Column, rows: TrainingRows, low: float, high: float) -> list[float]:
    """Return how far out groups of rows lie that a gap parts from the rest, on either side.

    One value, however often it occurs, is more likely a code for a missing value.
    """
    least_share, found = max(_LEAST_GROUP_ROWS / rows.size, _LEAST_GROUP_SHARE), []
    least_gap = (high - low) / 6  # half the width of the bulk
    for sign, bound in (-1, low), (1, high):
        values, shares = sign * ordered.values[::sign], ordered.shares[::sign]  # outwards
        beyond = values[values > sign * bound]
        crowded = values[shares[::-1].cumsum()[::-1] >= least_share]
        if len(crowded) < 2 or crowded[-1] <= sign * bound or beyond[0] == beyond[-1]:
            continue
        if np.diff(crowded)[crowded[1:] > sign * bound].max() > least_gap:
            found.append(sign * crowded[-1])
    return found
