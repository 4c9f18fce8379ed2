"""The distribution of a regression's residuals, learned from them: skewed, peaked or heavy-tailed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from skbn._kernels.jit import Array

_PIECES_PER_ROOT, _MOST_PIECES = 1.6, 40  # of the cube root of the rows; finer ones follow chance
_TAIL_ROWS, _MOST_TAIL = 3.0, 0.1  # beyond each outer quantile, as in the rule of three
# Each piece of a tail reaches twice as far as the last, and leaves a tenth of its share beyond it.
# So far values are unlikely, and none is impossible.
_N_TAIL_PIECES, _LEFT_BEYOND = 12, 0.1
_TAIL_ENDS, _TAIL_SHARES = (
    2.0 ** np.arange(_N_TAIL_PIECES + 1) - 1,
    _LEFT_BEYOND ** np.arange(_N_TAIL_PIECES + 1),
)
_TAIL_MEAN = -np.diff(_TAIL_SHARES) @ (_TAIL_ENDS[:-1] + _TAIL_ENDS[1:]) / 2
_TAIL_POWER = 1 - np.log2(_LEFT_BEYOND)  # of the density, which goes on so beyond the last piece
_LEAST_STEP = 0.1  # between quantiles, as a share of a normal distribution's: a tie is no needle


@dataclass(frozen=True, eq=False)
class Residuals:
    """It is even between some quantiles, and has tails that fall off as a power."""

    levels: Array  # float64 (quantiles,), rising: the first and the last are the tails' shares
    quantiles: Array  # float64 (quantiles,), rising
    reaches: Array  # float64 (2,): the mean distance of each tail from its quantile

    @classmethod
    def fit(cls, residuals: Array, weights: Array, least_spread: float) -> Self:
        total = weights.sum()
        n_pieces = int(min(_PIECES_PER_ROOT * total ** (1 / 3), _MOST_PIECES)) + 1
        scores = ndtri(min(_TAIL_ROWS / total, _MOST_TAIL)) * np.linspace(1, -1, n_pieces + 1)
        levels, order = ndtr(scores), np.argsort(residuals)
        residuals, weights = residuals[order], weights[order]
        # Means of the rows around each level are steadier than single rows, and show none of them.
        below, sums = (
            np.append(0, terms.cumsum()) / total for terms in (weights, weights * residuals)
        )
        halves = (
            np.gradient(levels).clip(
                max=levels[0] * 2 + 4 * np.minimum(levels, 1 - levels) - 4 * levels[0]
            )
            / 4
        )
        quantiles = (
            np.interp(levels + halves, below, sums) - np.interp(levels - halves, below, sums)
        ) / (2 * halves)
        usual = max(
            np.median(np.diff(quantiles)), least_spread * (scores[1] - scores[0]) / _LEAST_STEP
        )
        steps = np.diff(quantiles).clip(_LEAST_STEP * usual)
        spaced = np.append(0, steps.cumsum())
        quantiles = spaced + np.median(quantiles - spaced)
        inner = np.interp(levels[[0, -1]], below, sums)
        means = np.array([inner[0], sums[-1] - inner[1]]) / levels[0]
        reaches = np.maximum((means - quantiles[[0, -1]]) * [-1, 1], steps[[0, -1]] / 2)
        return cls(levels, quantiles, reaches)

    def blend(self, other: Self, share: float) -> Self:
        """Return it moved by that share of the way to the `other`."""
        quantiles = self.quantiles + share * (other.values_at(self.levels) - self.quantiles)
        return type(self)(
            self.levels, quantiles, self.reaches + share * (other.reaches - self.reaches)
        )

    def is_sound(self) -> bool:
        levels, quantiles, reaches = self.levels, self.quantiles, self.reaches
        return bool(
            len(levels) == len(quantiles) > 1
            and len(reaches) == 2
            and np.isfinite(np.concatenate([quantiles, reaches])).all()
            and (np.concatenate([np.diff([0, *levels, 1]), np.diff(quantiles), reaches]) > 0).all()
        )

    @cached_property
    def _curve(self) -> tuple[Array, Array]:
        """The values between which it is even, and the share below each."""
        (low, high), levels = np.outer(self.reaches / _TAIL_MEAN, _TAIL_ENDS[1:]), self.levels
        values = self.quantiles[0] - low[::-1], self.quantiles, self.quantiles[-1] + high
        below = levels[0] * _TAIL_SHARES[:0:-1], levels, 1 - (1 - levels[-1]) * _TAIL_SHARES[1:]
        return np.concatenate(values), np.concatenate(below)

    @cached_property
    def _log_densities(self) -> Array:
        """Of each piece. Shares near 1 have too few digits to be taken from `_curve`."""
        tail, levels = -np.diff(_TAIL_SHARES), self.levels
        shares = np.concatenate([levels[0] * tail[::-1], np.diff(levels), (1 - levels[-1]) * tail])
        return np.log(shares / np.diff(self._curve[0]))

    @cached_property
    def size(self) -> float:
        """The mean size of a residual, without the tails."""
        return float(np.abs(np.interp(np.linspace(0, 1, 101), self.levels, self.quantiles)).mean())

    def values_at(self, levels: Array) -> Array:
        return np.interp(levels, self._curve[1], self._curve[0])

    def levels_at(self, values: Array) -> Array:
        return np.interp(values, *self._curve)

    def slice_at(self, levels: Array) -> tuple[Array, Array]:
        """Return the values at levels that rise along the first axis, and the means between them."""
        values, below = self._curve
        totals = np.append(0, (np.diff(below) * (values[:-1] + values[1:]) / 2).cumsum())
        pieces, ends = below[1:-1].searchsorted(levels), self.values_at(levels)
        sums = totals[pieces] + (levels - below[pieces]) * (values[pieces] + ends) / 2
        means = np.diff(sums, axis=0) / np.diff(levels, axis=0).clip(1e-300)
        return ends, means.clip(ends[:-1], ends[1:])

    def log_densities(self, values: Array) -> Array:
        ends = self._curve[0]
        found = self._log_densities[ends[1:-1].searchsorted(values)]
        # Within the tails it falls steadily, so that the nearer of two far values is the likelier.
        for reach, quantile, share, sign in zip(
            self.reaches,
            self.quantiles[[0, -1]],
            (self.levels[0], 1 - self.levels[-1]),
            (-1, 1),
            strict=True,
        ):
            is_beyond, unit = sign * (values - quantile) > 0, reach / _TAIL_MEAN
            distances = sign * (values[is_beyond] - quantile) / unit
            found[is_beyond] = np.log(share * (_TAIL_POWER - 1) / unit) - _TAIL_POWER * np.log1p(
                distances
            )
        return found
