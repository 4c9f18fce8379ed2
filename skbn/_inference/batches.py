"""Cutting rows into batches, which bounds the memory and lets Python see Ctrl-C."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from skbn._kernels.jit import Array


def split_evenly(numbers: Array, size: int) -> Iterator[Array]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))


def split_by_work(work: Array, budget: float) -> Iterator[slice]:
    """Return runs of rows, each with about `budget` of the `work`, and at least one row."""
    if len(work) == 1:
        return iter([slice(1)])
    calls = np.cumsum(work) // budget
    bounds = [*np.flatnonzero(np.diff(calls, prepend=-1)).tolist(), len(work)]
    return (slice(start, stop) for start, stop in pairwise(bounds))
