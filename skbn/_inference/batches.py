"""Cutting rows into calls of bounded work, between which Python can see Ctrl-C."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from skbn._kernels.jit import Array


def split_by_work(work: Array, budget: float) -> Iterator[slice]:
    """Return runs of rows, each with about `budget` of the `work`, and at least one row."""
    if len(work) == 1:
        return iter([slice(1)])
    calls = np.cumsum(work) // budget
    bounds = [*np.flatnonzero(np.diff(calls, prepend=-1)).tolist(), len(work)]
    return (slice(start, stop) for start, stop in pairwise(bounds))
