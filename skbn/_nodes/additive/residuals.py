"""The learned distribution of a regression's residuals, be it skewed, peaked or heavy-tailed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from skbn._kernels.jit import Array
from skbn._nodes.fields import Fields

_PIECES_PER_ROOT, _MOST_PIECES = 1.6, 40  # of the cube root of the rows; finer ones follow chance
_TAIL_ROWS, _MOST_TAIL = 3.0, 0.1  # beyond each outer quantile, as in the rule of three
_LEAST_STEP = 0.1  # between quantiles, as a share of the usual one: a tie is no needle
# Each piece of a tail reaches twice as far as the last, and leaves a tenth of its share beyond it.
# So far values are unlikely, and none is impossible.
_DOUBLINGS, _LEFT_BEYOND = np.arange(13), 0.1
_TAIL_ENDS, _TAIL_SHARES = 2.0**_DOUBLINGS - 1, _LEFT_BEYOND**_DOUBLINGS
_TAIL_MEAN = -np.diff(_TAIL_SHARES) @ (_TAIL_ENDS[:-1] + _TAIL_ENDS[1:]) / 2
_TAIL_POWER = 1 - np.log2(_LEFT_BEYOND)  # by which its density falls


@dataclass(frozen=True, eq=False)
class Residuals:
    """It is even between some quantiles, and has tails that fall off as a power."""

    levels: Array  # float64 (quantiles,), rising: the first and the last are the tails' shares
    quantiles: Array  # float64 (quantiles,), rising
    reaches: Array  # float64 (2,): the mean distance of each tail from its quantile

    @classmethod
    def fit(cls, residuals: Array, weights: Array, least_spread: float) -> Self:
        total, order = weights.sum(), np.argsort(residuals)
        n_pieces = int(min(_PIECES_PER_ROOT * total ** (1 / 3), _MOST_PIECES)) + 1
        tail = min(_TAIL_ROWS / total, _MOST_TAIL)
        scores = ndtri(tail) * np.linspace(1, -1, n_pieces + 1)
        levels = ndtr(scores)
        shares = np.append(0, weights[order].cumsum()) / total
        sums = np.append(0, (weights * residuals)[order].cumsum()) / total

        def average(lows: Array, highs: Array) -> Array:
            """Return the means of the rows between these levels."""
            return (np.interp(highs, shares, sums) - np.interp(lows, shares, sums)) / (highs - lows)

        # Means of the rows around each level are steadier than single rows, and show none of them.
        halves = np.minimum(np.gradient(levels) / 4, np.minimum(levels, 1 - levels) / 2)
        quantiles = average(levels - halves, levels + halves)
        steps = np.diff(quantiles)
        steps = steps.clip(max(_LEAST_STEP * np.median(steps), least_spread * np.diff(scores)[0]))
        spaced = np.append(0, steps.cumsum())
        quantiles = spaced + np.median(quantiles - spaced)
        beyond = average(np.array([0, 1 - tail]), np.array([tail, 1])) - quantiles[[0, -1]]
        return cls(levels, quantiles, np.maximum(beyond * [-1, 1], steps[[0, -1]] / 2))

    def blend(self, other: Self, share: float) -> Self:
        """Return it moved by that share of the way to the `other`."""
        quantiles = self.quantiles + share * (other.values_at(self.levels) - self.quantiles)
        reaches = self.reaches + share * (other.reaches - self.reaches)
        return type(self)(self.levels, quantiles, reaches)

    def to_fields(self) -> dict[str, Any]:
        return {key: getattr(self, key)[None] for key in self.__dataclass_fields__}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        levels, quantiles, reaches = (fields.numbers(k).ravel() for k in cls.__dataclass_fields__)
        gaps = np.concatenate([np.diff([0, *levels, 1]), np.diff(quantiles), reaches])
        is_whole = len(levels) == len(quantiles) > 1 and len(reaches) == 2
        if not (is_whole and (gaps > 0).all() and np.isfinite(gaps).all()):
            raise ValueError(
                f"The residuals of {fields.name!r} need rising levels between 0 and 1, a rising "
                "quantile for each, and two positive reaches."
            )
        return cls(levels, quantiles, reaches)

    @cached_property
    def size(self) -> float:
        """The mean size of a residual, without the tails."""
        return float(np.abs(np.interp(np.linspace(0, 1, 101), self.levels, self.quantiles)).mean())

    @cached_property
    def _curve(self) -> tuple[Array, Array]:
        """The values between which it is even, and the share below each."""
        (low, high), levels = np.outer(self.reaches / _TAIL_MEAN, _TAIL_ENDS[1:]), self.levels
        values = self.quantiles[0] - low[::-1], self.quantiles, self.quantiles[-1] + high
        below = levels[0] * _TAIL_SHARES[:0:-1], levels, 1 - (1 - levels[-1]) * _TAIL_SHARES[1:]
        return np.concatenate(values), np.concatenate(below)

    def values_at(self, levels: Array) -> Array:
        return np.interp(levels, self._curve[1], self._curve[0])

    def levels_at(self, values: Array) -> Array:
        return np.interp(values, *self._curve)

    def slice_at(self, levels: Array) -> tuple[Array, Array]:
        """Return the values at levels that rise down the rows, and the means between them."""
        values, below = self._curve
        totals = np.append(0, (np.diff(below) * (values[:-1] + values[1:]) / 2).cumsum())
        pieces, ends = below[1:-1].searchsorted(levels), self.values_at(levels)
        sums = totals[pieces] + (levels - below[pieces]) * (values[pieces] + ends) / 2
        means = np.diff(sums, axis=0) / np.diff(levels, axis=0).clip(1e-300)
        return ends, means.clip(ends[:-1], ends[1:])

    def log_densities(self, values: Array) -> Array:
        levels, quantiles = self.levels, self.quantiles
        found = np.log(np.diff(levels) / np.diff(quantiles))[quantiles[1:-1].searchsorted(values)]
        # In a tail it falls steadily, so that the nearer of two far values is the likelier.
        tails = (quantiles[0] - values, levels[0]), (values - quantiles[-1], 1 - levels[-1])
        for (distances, share), unit in zip(tails, self.reaches / _TAIL_MEAN, strict=True):
            is_beyond, at_start = distances > 0, np.log(share * (_TAIL_POWER - 1) / unit)
            found[is_beyond] = at_start - _TAIL_POWER * np.log1p(distances[is_beyond] / unit)
        return found
