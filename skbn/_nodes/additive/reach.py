"""Which values a regression can reach: straight on from its rows, up to bounds, and in steps."""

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
_MOST_DECIMALS = 6  # beyond them, nobody can tell a rounded value from another
_ROUND_ENDS, _NEAR_END = (1.0, 100.0), 0.25  # of shares; in deviations of the number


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


def find_bounds(values: Array, deviation: float) -> Array:
    """Return zero, or the ends of a share, if all the values keep to them and some come near."""
    least, greatest = np.round([values.min() / deviation, values.max() / deviation], 9)
    if -1 < greatest <= 0:
        return np.array([-np.inf, 0.0])
    is_share = (0 <= round(end / deviation, 9) - greatest < _NEAR_END for end in _ROUND_ENDS)
    high = next(
        (end for end, is_near in zip(_ROUND_ENDS, is_share, strict=True) if is_near), np.inf
    )
    return np.array([0.0 if 0 <= least < 1 else -np.inf, high if least >= 0 else np.inf])


def find_step(values: Array, deviation: float) -> float:
    """Return 1, or the tenth, hundredth and so on that the values were rounded to, or else 0."""
    slack = 1e-14 * (np.abs(values).max() + deviation)  # what standardising has lost
    for step in 10.0 ** -np.arange(_MOST_DECIMALS + 1):
        # The first few nearly always tell.
        errors = (
            np.abs(part - np.rint(part / step) * step).max() for part in (values[:20], values)
        )
        if step > 1000 * slack and all(error <= slack for error in errors):
            return float(step)
    return 0.0
