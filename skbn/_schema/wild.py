"""Wild cells: a few numbers so far from all the others that they would swamp any mean."""

import numpy as np

from skbn._data.cuts import find_roundest
from skbn._kernels.jit import Array

# Each must be this many times as far from the median as any other value, times their number. So a
# heavy tail, or a real group of large values, is left alone.
_GAP_PER_CELL, _MOST_WILD = 5.0, 0.05  # the second, as a share of the values off the median
_MARGIN = 0.05  # beyond the other values, as a share of their distance from the median


def tame(numbers: Array) -> tuple[Array, int]:
    """Return the numbers with the wild ones just beyond the others, and how many those were."""
    median = np.median(known := numbers[np.isfinite(numbers)])
    distances = np.abs(known / 2 - median / 2)  # halves cannot overflow
    n_suspects = int(_MOST_WILD * np.count_nonzero(distances))
    furthest = -np.sort(np.partition(-distances, n_suspects)[: n_suspects + 1])
    is_gap = furthest[:-1] / np.arange(1, n_suspects + 1) / _GAP_PER_CELL > furthest[1:]
    if not is_gap.any():
        return numbers, 0
    n_wild = int(np.flatnonzero(is_gap)[-1]) + 1
    others, margin = known[distances <= furthest[n_wild]], 2 * _MARGIN * furthest[n_wild]
    low = find_roundest(others.min() - margin, others.min(), others.min() - margin / 2)
    high = find_roundest(others.max(), others.max() + margin, others.max() + margin / 2)
    return numbers.clip(low, high), n_wild
