"""The values that one continuous column takes: its bounds, its step, and those that rows share."""

import math
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from skbn._data.rounding import find_bounds, find_step
from skbn._data.tally import FEWEST_SHARING, Tally
from skbn._kernels.jit import Array

FEWEST_ROWS = 20  # fewer keep to almost any rule by chance
LEAST_SURPRISE = 9.0  # in nats: chance would do so once in about ten thousand tables
_NEIGHBOURS, _STANDING_OUT = 5, 4.0  # distinct values on each side; in standard errors
_LARGEST_WHOLE = 2.0**53


class Grid(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    step: Fraction = Fraction(0)  # that all values are multiples of, unless it is 0
    # The values that many rows share, rising; none if a smooth density would give them their due.
    shared: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()  # of the rows, that have each
    below: tuple[float, ...] = ()  # the same, that have less

    @classmethod
    def of(cls, tally: Tally, tick: Fraction | None = None, has_zero: bool = True) -> Self:
        """Times have the `tick` of their clock in place of decimals, and dates have no zero."""
        values, weights, _ = tally
        with np.errstate(over="ignore", invalid="ignore"):
            centred = values - values @ weights / weights.sum()
            deviation = math.sqrt(centred**2 @ weights / weights.sum())
        if not math.isfinite(deviation):
            return cls()
        if tick is None:
            decimal = find_step(values, deviation)
            tick = Fraction(1, round(1 / decimal)) if decimal else Fraction(0)
        grid = cls(step=_widen(tick, values))
        if has_zero and deviation and weights.sum() >= FEWEST_ROWS:
            low, high = find_bounds(values, deviation).tolist()
            if low < values[0] and tick:  # nobody buys no items, or for nothing
                low += float(grid.step)
            grid = grid._replace(low=low, high=high if tick != 1 or high > 1 else math.inf)
        is_shared = tally.n_rows >= FEWEST_SHARING
        if not is_shared.any() or not (
            is_shared.all() or grid._mark_standing_out(tally)[is_shared].any()
        ):
            return grid
        shares = weights / weights.sum()
        return grid._with_shared(np.array([values, shares, shares.cumsum() - shares])[:, is_shared])

    def _with_shared(self, fields: Array) -> Self:
        shared, shares, below = map(tuple, fields.tolist())
        return self._replace(shared=shared, shares=shares, below=below)

    def _mark_standing_out(self, tally: Tally) -> Array:
        """Mark the values with more rows than the steps on one side of them have."""
        values, _, n_rows = tally
        places, below = np.arange(len(values)), np.append(0, n_rows.cumsum())
        first, last = (places - _NEIGHBOURS).clip(0), (places + _NEIGHBOURS).clip(0, places[-1])
        with np.errstate(invalid="ignore"):
            on_left = (below[places] - below[first]) / (values - values[first])
            on_right = (below[last + 1] - below[places + 1]) / (values[last] - values)
        usual = float(self.step) * np.fmin(on_left, on_right)
        return (n_rows > usual + _STANDING_OUT * np.sqrt(usual)) | (self.round(values) != values)

    @property
    def is_closed(self) -> bool:
        """Whether it takes no other values than the shared ones."""
        return math.isclose(math.fsum(self.shares), 1, rel_tol=1e-12)

    def round(self, values: Array) -> Array:
        if not self.step:
            return values
        # Dividing by a whole number gives the double that the user's text would. Adding zero
        # removes the sign of a negative one.
        multiples = np.rint(values / float(self.step))
        return multiples * float(self.step.numerator) / self.step.denominator + 0.0

    def find_nearest_shared(self, values: Array) -> Array:
        """Return its place, for each value."""
        shared = np.array(self.shared)
        return (shared[:-1] / 2 + shared[1:] / 2).searchsorted(values)

    def absorb(self, added: Tally, n_before: float) -> Self:
        """Return what still holds after these further rows."""
        values, weights, _ = added
        step = self.step
        if not np.allclose(self.round(values), values, rtol=1e-12, atol=0):
            other = self.of(added).step
            whole = math.gcd(step.numerator * other.denominator, other.numerator * step.denominator)
            step = Fraction(whole if other else 0, step.denominator * other.denominator)
        low = self.low if values[0] >= self.low else 0.0 if values[0] >= 0 else -math.inf
        high = self.high if values[-1] <= self.high else math.inf
        grid, shared = self._replace(low=low, high=high, step=step), np.array(self.shared)
        # Values that only the new rows share are left out, since the earlier rows' are unknown.
        before = np.append(0, weights.cumsum())
        below, up_to = (before[values.searchsorted(shared, side)] for side in ("left", "right"))
        masses = n_before * np.array([self.shares, self.below]) + [up_to - below, below]
        return grid._with_shared(np.vstack([shared, masses / (n_before + before[-1])]))


def _widen(tick: Fraction, values: Array) -> Fraction:
    """Return the largest step, such as 0.25 or 1,000, that is no chance multiple of the tick."""
    if not tick or max(-values[0], values[-1]) >= _LARGEST_WHOLE * tick:
        return tick
    for part in values[:FEWEST_ROWS], values:  # the first few nearly always tell
        factor = int(np.gcd.reduce(np.rint(part / float(tick)).astype(np.int64)))
        if factor <= 1:
            return tick
    return tick * factor if (len(values) - 1) * math.log(factor) > LEAST_SURPRISE else tick
