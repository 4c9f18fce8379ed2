"""How a regression goes straight on beyond its rows."""

import numpy as np

from skbn._data.basis import Basis
from skbn._kernels.jit import Array
from skbn._limits import FURTHEST_TREND
from skbn._nodes.additive.design import Design

_GRID = np.linspace(0, 1, 24)  # over a parent's range
# What gives the slope of a curve on that grid: over all of it, and over each outer third.
_SLOPES = np.array(
    [
        np.linalg.pinv(np.column_stack([_GRID, np.ones(24)]) * is_in[:, None])[0]
        for is_in in (_GRID >= 0, _GRID < 1 / 3, _GRID > 2 / 3)
    ]
)
_LEAST_STRAIGHT = 0.5  # the share of a curve's variance that its straight part must have
# An end with less of the whole slope has levelled off, and one with more differs by chance.
_LEVELLED, _UNBENT = 0.2, 0.85


def _has_range(basis: Basis) -> bool:
    return basis.knots is not None and bool(np.less(*basis.ends))


def find_end_slopes(design: Design, coefficients: Array) -> Array:
    """Return (parents, 2): the score's slope below and above each one's range, per range."""
    slopes = np.zeros((len(design.parents), 2))
    for place, (basis, span) in enumerate(zip(design.bases, design.spans, strict=True)):
        if not _has_range(basis):
            continue
        low, high = basis.ends
        curve = basis(low + (high - low) * _GRID) @ coefficients[span]
        whole, *at_ends = _SLOPES @ curve
        if whole**2 * _GRID.var() > _LEAST_STRAIGHT * curve.var():
            shares = np.divide(at_ends, whole)
            slopes[place] = whole * np.where(shares > _UNBENT, 1, shares * (shares > _LEVELLED))
    return slopes


def go_beyond(basis: Basis, slopes: Array, values: Array) -> Array | float:
    """Return what the values beyond a parent's range add to a mean and to the log of a spread."""
    if not _has_range(basis):
        return 0.0
    low, high = basis.ends
    if low <= values.min(initial=low) and values.max(initial=high) <= high:
        return 0.0
    ranges = (values - values.clip(low, high)) / (high - low)
    ranges[np.abs(ranges) > FURTHEST_TREND] = 0  # likelier to be a slip than to be true
    return np.array([ranges * np.where(ranges < 0, *slopes), np.log1p(np.abs(ranges))])
