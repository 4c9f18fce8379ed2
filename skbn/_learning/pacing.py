"""Keeping to a time limit in work that cannot stop half way, by doing it on fewer rows."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.table import Table
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_Result = TypeVar("_Result")
_FIRST_ROWS = 1000  # enough to time the work by, and quick for any model
_LEAST_GROWTH = 2  # of the sample, that is worth starting again for


def run_paced(
    work: Callable[[Table], _Result], table: Table, deadline: float, task: str
) -> tuple[_Result, float]:
    """Run it on ever larger samples, as far as their times allow. Also return the last one's share.

    With time enough, the second run is on the whole table.
    """
    if deadline == math.inf or table.n_rows <= _LEAST_GROWTH * _FIRST_ROWS:
        return work(table), 1.0
    shuffled, n_rows = np.random.default_rng(0).permutation(order_rows(table)), _FIRST_ROWS
    while n_rows < table.n_rows:
        began, sample = time.perf_counter(), table.take(_cover(table, shuffled, n_rows))
        result, now = work(sample), time.perf_counter()
        growth = (deadline - now) / max(now - began, 1e-9)
        if growth < _LEAST_GROWTH:
            warn(
                f"max_time left time to {task} only {sample.n_rows:,} of the {table.n_rows:,} "
                "rows. Allow more time for a better result.",
                ApproximationWarning,
            )
            return result, sample.total_weight / table.total_weight
        n_rows = int(min(n_rows * growth, table.n_rows))
    return work(table), 1.0


def _cover(table: Table, shuffled: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the first rows, and one more for each variable that none of them has."""
    rows = shuffled[:n_rows]
    for variable in np.flatnonzero(table.has_missing).tolist():
        if not (is_observed := table.is_observed(variable))[rows].any():
            rows = np.append(rows, shuffled[is_observed[shuffled].argmax()])
    return np.sort(rows)
