"""The shape of a continuous variable, as narrow pieces that each keep their mean.

A matrix of pieces has a row for each: its weight, and its least, mean and greatest value.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from skbn._kernels.jit import Array

_MOST_CUTS, _ROWS_PER_CUT = 48, 12  # finer pieces would follow chance, and slow each sum
_TIED_SHARE = 0.02  # a value that this many rows have gets a piece to itself
_N_DETAILS = 256  # several to a piece, so that an update can move the cuts between pieces
_N_STAND_INS, _TRACE = 8, 1e-9  # for the values in half a piece; the share of each of its ends


def cut_finely(values: Array, weights: Array) -> Array:
    """Return the places among the distinct, rising `values` at which a further piece starts.

    The pieces are narrower in the tails.
    """
    n_cuts = int(np.clip(weights.sum() / _ROWS_PER_CUT, 3, _MOST_CUTS))
    even, normal = np.linspace(0, 1, n_cuts + 2)[1:-1], ndtr(np.linspace(-2.7, 2.7, n_cuts))
    levels = (even + 2 * normal) / 3 if n_cuts == _MOST_CUTS else even
    levels[[0, -1]] = levels[0] / 3, 1 - levels[0] / 3
    is_tied = (weights >= _TIED_SHARE * weights.sum()) & (weights >= 3 * np.median(weights))
    tied = np.flatnonzero(is_tied | (len(values) <= n_cuts))
    at_levels = weights.cumsum().searchsorted(levels * weights.sum()) + 1
    starts = np.unique(np.concatenate([at_levels, tied, tied + 1]))
    return starts[(starts > 0) & (starts < len(values))]


def cut_in_detail(weights: Array) -> Array:
    """Return such places that leave each value a piece to itself, unless they are very many."""
    if len(weights) <= 2 * _N_DETAILS:
        return np.arange(len(weights))
    ends = weights.cumsum()
    tied = np.flatnonzero(weights >= ends[-1] / _N_DETAILS)
    at_levels = ends.searchsorted(np.arange(_N_DETAILS) / _N_DETAILS * ends[-1])
    starts = np.unique(np.concatenate([at_levels, tied, tied + 1]))
    return starts[starts < len(weights)]


def describe_pieces(values: Array, weights: Array, starts: Array) -> Array:
    """`starts` are the places of each piece's least value, from 0 on."""
    stops = np.append(starts[1:], len(values))
    totals, least, greatest = np.add.reduceat(weights, starts), values[starts], values[stops - 1]
    shares = weights / totals.repeat(stops - starts)
    means = np.add.reduceat(shares * values, starts).clip(least, greatest)
    return np.column_stack([totals, least, means, greatest])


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


def add_to_pieces(pieces: Array, borders: Array, numbers: Array, weights: Array) -> Array:
    """Add each number to the piece between whose `borders` it lies. A heavy tie stays apart."""
    is_tied = (pieces[:, 1] == pieces[:, 3]) & (pieces[:, 0] >= _TIED_SHARE * pieces[:, 0].sum())
    tied = pieces[is_tied, 1]
    borders = np.sort(np.concatenate([borders, tied, np.nextafter(tied, np.inf)]))
    rows = np.vstack([pieces, np.column_stack([weights, numbers, numbers, numbers])])
    masses, least, means, greatest = rows[rows[:, 2].argsort()].T
    starts = np.flatnonzero(np.diff(borders.searchsorted(means, "right"), prepend=-1))
    least, greatest = np.minimum.reduceat(least, starts), np.maximum.reduceat(greatest, starts)
    totals = np.add.reduceat(masses, starts)
    means = (np.add.reduceat(masses * means, starts) / totals).clip(least, greatest)
    return np.column_stack([totals, least, means, greatest])
