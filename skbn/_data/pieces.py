"""The shape of a continuous variable, as narrow pieces that each keep their mean.

A matrix of pieces has a row for each: its weight, and its least, mean and greatest value. An end
that would be a private value is moved by a third of the way to a neighbour, where no row lies.
"""

from bisect import bisect
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from skbn._data.cuts import find_roundest
from skbn._data.tally import FEWEST_SHARING, Tally
from skbn._kernels.jit import Array

_MOST_CUTS, _ROWS_PER_CUT = 48, 12  # finer pieces would follow chance, and slow each sum
_TIED_SHARE = 0.02  # a value that this many rows have gets a piece to itself
_LEEWAY = 0.05  # of a lone value, by which it may move to a rounder figure
_N_STAND_INS, _TRACE = 8, 1e-9  # for the values in half a piece; the share of each of its ends


def cut_finely(tally: Tally, fixed: Array) -> Array:
    """Return the places among the values at which a piece starts: 0, the `fixed` ones and more.

    The pieces are narrower in the tails. Each has enough rows to hide one, unless a tie or a fixed
    place hems it in.
    """
    values, weights, n_rows = tally
    n_cuts = int(np.clip(weights.sum() / _ROWS_PER_CUT, 3, _MOST_CUTS))
    even, normal = np.linspace(0, 1, n_cuts + 2)[1:-1], ndtr(np.linspace(-2.7, 2.7, n_cuts))
    levels = (even + 2 * normal) / 3 if n_cuts == _MOST_CUTS else even
    levels[[0, -1]] = levels[0] / 3, 1 - levels[0] / 3
    is_tied = (weights >= _TIED_SHARE * weights.sum()) & (weights >= 3 * np.median(weights))
    tied = np.flatnonzero((is_tied | (len(values) <= n_cuts)) & (n_rows >= FEWEST_SHARING))
    starts = np.unique(np.concatenate([[0, len(values)], fixed, tied, tied + 1])).tolist()
    below = np.append(0, n_rows.cumsum())
    at_levels = weights.cumsum().searchsorted(levels * weights.sum()) + 1
    for start in at_levels[at_levels < len(values)].tolist():
        place = bisect(starts, start)
        before, after = below[starts[place - 1]], below[starts[place]]
        if before + FEWEST_SHARING <= below[start] <= after - FEWEST_SHARING:
            starts.insert(place, start)
    return np.array(starts[:-1], np.int64)


def describe_pieces(tally: Tally, starts: Array) -> Array:
    """`starts` are the places of each piece's least value, from 0 on."""
    values, weights, _ = tally
    lasts = np.append(starts[1:], len(values)) - 1
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weights / totals.repeat(lasts + 1 - starts) * values, starts)
    thirds = np.diff(values, prepend=-np.inf, append=np.inf) / 3  # of the gap below each value
    ends = []
    for places, outer, inner, sign in (starts, 0, 1, -1), (lasts, 1, 0, 1):
        moves = np.minimum(thirds[places + outer], thirds[places + inner])
        # The ends of the whole range move inwards, so that samples stay within it.
        moves[thirds[places + outer] == np.inf] *= -1
        ends.append(values[places] + np.where(tally.is_private(places), sign * moves, 0))
    least, greatest = ends
    for piece in np.flatnonzero((starts == lasts) & (least != values[starts])).tolist():
        value, place = values[starts[piece]], starts[piece]
        reach = min(*thirds[place : place + 2], _LEEWAY * abs(value))
        rounded = find_roundest(value - reach, value + reach, value)
        least[piece] = greatest[piece] = value + reach if rounded == value else rounded
    return np.column_stack([totals, least, means.clip(least, greatest), greatest])


class Ramps(NamedTuple):
    """For each piece, a distribution that is uniform on either side of a pivot."""

    lows: Array
    pivots: Array
    highs: Array
    shares: Array  # below the pivot

    @classmethod
    def with_means(cls, lows: Array, pivots: Array, highs: Array, means: Array) -> Self:
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = ((pivots - means) + (highs - means)) / (highs - lows)
        return cls(lows, pivots, highs, np.nan_to_num(shares, nan=0.5).clip(1e-12, 1 - 1e-12))

    def values_at(self, pieces: Array, levels: Array) -> Array:
        lows, pivots, highs, shares = (field[pieces] for field in self)
        below = (pivots - lows) * (levels / shares - 1)
        above = (highs - pivots) * (levels - shares) / (1 - shares)
        return pivots + np.where(levels < shares, below, above)

    def levels_at(self, value: float) -> Array:
        """Return the share of each piece that lies below the value."""
        lows, pivots, highs, shares = self
        with np.errstate(invalid="ignore", divide="ignore"):
            below, above = (value - lows) / (pivots - lows), (value - pivots) / (highs - pivots)
        below, above = np.nan_to_num([below, above]).clip(0, 1)
        return shares * below + (1 - shares) * above

    def find_densities(self, pieces: Array, values: Array) -> Array:
        lows, pivots, highs, shares = (field[pieces] for field in self)
        is_below = values < pivots
        widths = np.where(is_below, pivots - lows, highs - pivots)
        return np.where(is_below, shares, 1 - shares) / np.where(widths > 0, widths, highs - lows)


def spread_pieces(pieces: Array, whole: bool) -> tuple[Array, Array]:
    """Return values, with weights, that have each piece's ends and mean."""
    is_single = pieces[:, 1] == pieces[:, 3]
    weights, least, means, greatest = pieces[~is_single].T[:, :, None]
    steps = (np.arange(_N_STAND_INS) + 0.5) / _N_STAND_INS
    below = ((greatest - means) / (greatest - least)).clip(_TRACE, 1 - _TRACE)
    values = np.hstack([least + (means - least) * steps, means + (greatest - means) * steps])
    shares = np.hstack([below, 1 - below]).repeat(_N_STAND_INS, axis=1) / _N_STAND_INS
    values = np.hstack([np.rint(values) if whole else values, least, greatest])
    masses = weights * np.pad(shares, ((0, 0), (0, 2)), constant_values=_TRACE)
    return np.append(pieces[is_single, 1], values), np.append(pieces[is_single, 0], masses)
