"""Giving the values that many rows share their real shares among drawn numbers.

A smooth density gives such a value too few draws. It makes up for them with the draws nearest to
it, so that no number moves far, and whatever follows that number stays about right.
"""

from typing import NamedTuple, Self

import numpy as np
from sklearn.isotonic import isotonic_regression

from skbn._kernels.jit import Array
from skbn._rules.grid import Grid

_SAME = 1e-9  # of the values' size: what a node's standardising may have changed of one


class Catchments(NamedTuple):
    """Each shared value of a grid takes the other draws between its floor and its ceiling."""

    grid: Grid
    floors: Array  # float64 (shared values,), rising
    ceilings: Array

    @classmethod
    def of(cls, grid: Grid, drawn: Array, rng: np.random.Generator) -> Self:
        """`drawn` are many draws of the network."""
        drawn = drawn[~np.isnan(drawn)]
        nearest, is_shared = _match(grid, drawn)
        n_met = np.bincount(nearest[is_shared], minlength=len(grid.shared))
        others = np.sort(_jitter(grid, drawn[~is_shared], rng))
        if not len(others):
            return cls(grid, np.array(grid.shared), np.array(grid.shared))
        n_lacking = (np.multiply(grid.shares, len(drawn)) - n_met).clip(0)
        n_lacking *= len(others) / max(n_lacking.sum(), len(others))
        # Each would like to be in the middle of its draws, and those that overlap give way alike.
        taken = n_lacking.cumsum()
        wished = others.searchsorted(grid.shared) + n_lacking / 2 - taken
        n_spare = max(len(others) - taken[-1], 0)
        ends = taken + isotonic_regression(
            wished, sample_weight=n_lacking + _SAME, y_min=0, y_max=n_spare
        )
        ranks = np.arange(len(others)) + 0.5
        floors, ceilings = (np.interp(at, ranks, others) for at in (ends - n_lacking, ends))
        return cls(grid, floors, ceilings)

    def gather(self, values: Array, rng: np.random.Generator) -> Array:
        """The values must be on the grid's step."""
        nearest, is_shared = _match(self.grid, values)
        jittered = _jitter(self.grid, values, rng)
        places = self.ceilings[:-1].searchsorted(jittered)
        is_caught = (self.floors[places] < jittered) & (jittered <= self.ceilings[places])
        is_caught &= ~is_shared
        shared = np.take(self.grid.shared, np.where(is_caught, places, nearest))
        return np.where(is_shared | is_caught, shared, values)


def _match(grid: Grid, values: Array) -> tuple[Array, Array]:
    """Return the place of the nearest shared value, and whether it is that one."""
    nearest = grid.find_nearest_shared(values)
    shared = np.take(grid.shared, nearest)
    return nearest, np.abs(values - shared) <= min(
        _SAME * np.abs(grid.shared).max(), grid.step / 2 or np.inf
    )


def _jitter(grid: Grid, values: Array, rng: np.random.Generator) -> Array:
    """Part equal values, so that a catchment can take some of them."""
    return values + float(grid.step) * (rng.random(len(values)) - 0.5)
