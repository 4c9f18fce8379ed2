"""Giving the values that many rows share their real shares among drawn numbers.

A smooth density gives such a value too few draws. A rising map, from the quantiles of the draws to
those of the training rows, puts that right and leaves every row its rank.
"""

from typing import NamedTuple, Self

import numpy as np

from skbn._kernels.jit import Array
from skbn._rules.grid import Grid

_SAME = 1e-9  # of the values' size: what a node's standardising may have changed of one
_LEVELS = np.linspace(0, 1, 2001)  # finer quantiles of the draws would be mostly noise
_REACH = 0.02  # of the draws, on each side of a catchment, that close up behind it
_COMMON = 0.02  # a share of the rows from which on a node repeats a value by itself


class Catchments(NamedTuple):
    """Each shared value of a grid takes the draws between its floor and its ceiling."""

    grid: Grid
    ends: Array  # float64, rising: each floor and ceiling
    knots: Array  # float64 (2, points), rising: draws, and where they are moved to

    @classmethod
    def of(cls, grid: Grid, drawn: Array, rng: np.random.Generator) -> Self:
        """`drawn` are many draws of the network."""
        known = np.append(drawn[~np.isnan(drawn)], grid.shared[0])  # they may all be missing
        quantiles = np.quantile(_jitter(grid, known, rng), _LEVELS)
        levels = np.column_stack([grid.below, np.add(grid.below, grid.shares)]).ravel()
        levels = np.maximum.accumulate(levels)
        ends = np.interp(levels, _LEVELS, quantiles)
        cells = np.add.outer(grid.shared, _find_width(grid) * np.array([-0.5, 0.5])).ravel()
        # Far from them all nothing moves, or the columns that follow this one closely would be off.
        stretches = [
            each.searchsorted(_LEVELS + side)
            for each in (levels, np.interp(cells, quantiles, _LEVELS))
            for side in (-_REACH, _REACH)
        ]
        is_far = (np.ptp(stretches, axis=0) == 0) & (stretches[0] % 2 == 0)
        is_far[[0, -1]] = quantiles[0] < cells[0], quantiles[-1] > cells[-1]
        knots = np.sort([np.append(each, quantiles[is_far]) for each in (ends, cells)], axis=1)
        return cls(grid, ends, knots)

    def gather(self, values: Array, rng: np.random.Generator) -> Array:
        """The values must be on the grid's step. Those beyond all the draws stay as they are."""
        grid, (drawn, moved), shared = self.grid, self.knots, np.array(self.grid.shared)
        jittered = _jitter(grid, values, rng)
        is_within = (drawn[0] < jittered) & (jittered < drawn[-1])
        gathered = np.where(is_within, grid.round(np.interp(jittered, drawn, moved)), values)
        places, is_caught = np.divmod(self.ends.searchsorted(jittered), 2)
        gathered = np.where(is_caught, shared.take(places, mode="clip"), gathered)
        # A value that the node repeats by itself, such as a zero, must not become a tiny other one.
        nearest = grid.find_nearest_shared(values)
        stays = (is_caught == 0) & (np.take(grid.shares, nearest) >= _COMMON)
        stays &= np.abs(values - shared[nearest]) < _find_width(grid) / 2
        return np.where(stays, shared[nearest], gathered)


def _find_width(grid: Grid) -> float:
    """Return that of the range of numbers that count as one value."""
    return float(grid.step) or _SAME * np.abs(grid.shared).max()


def _jitter(grid: Grid, values: Array, rng: np.random.Generator) -> Array:
    """Part equal values, so that a catchment can take some of them."""
    return values + _find_width(grid) * (rng.random(len(values)) - 0.5)
