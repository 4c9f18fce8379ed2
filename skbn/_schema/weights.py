"""Checking the weights of rows. A weight of 2 is two rows."""

from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._limits import MAX_TOTAL_WEIGHT
from skbn._schema.frames import read_vector
from skbn._validation import warn
from skbn.exceptions import WeightWarning

_SUSPICIOUS_FACTOR = 5  # between the total weight and the evidence that the rows can hold
# A table of counts has rows that occurred once, or else lists a fair part of all possible rows.
_FEWEST_ONES, _LEAST_COVERAGE = 0.05, 0.1


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if isinstance(sample_weight, str):
        raise TypeError(
            f"sample_weight must hold the weights, and not a name. Pass X.pop({sample_weight!r}), "
            "which also keeps that column out of the network."
        )
    given = read_vector(sample_weight)
    try:
        if given.dtype.kind in "cmM":
            raise TypeError(f"their dtype is {given.dtype}")
        if given.dtype.kind in "SU":
            raise TypeError("they are text")
        weights = np.where(pd.isna(given), np.nan, given).astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"sample_weight must hold a number for each row: {error}.") from None
    if weights.shape not in ((), (n_rows,), (n_rows, 1)):
        raise ValueError(
            f"sample_weight must have one value for each of the {n_rows} rows of X; "
            f"its shape is {weights.shape}."
        )
    weights = np.full(n_rows, weights.ravel())
    if (faulty := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[faulty[0]]} in row "
            f"{faulty[0]}. Give a row the weight 0 to leave it out."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. At least one must be above zero.")
    if weights.max() > MAX_TOTAL_WEIGHT or weights.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError(f"sample_weight sums to over {MAX_TOTAL_WEIGHT:.0e}. Scale it down.")
    return weights


def _are_counts(table: Table, weights: Array) -> bool:
    if (weights % 1).any():
        return False
    if np.mean(weights == 1) >= _FEWEST_ONES:
        return True
    coverage = np.exp(np.log(table.n_rows) - np.log(table.n_states).sum())
    return coverage >= _LEAST_COVERAGE and len(np.unique(table.hash_rows())) == table.n_rows


def warn_of_scale(table: Table, weights: Array) -> None:
    """Warn if the weights claim far more evidence than the rows of `table` hold, or far less."""
    total, shares = weights.sum(), weights / weights.sum()
    effective_rows = 1 / (shares @ shares)  # Kish's effective sample size
    if total > _SUSPICIOUS_FACTOR * len(weights) and not _are_counts(table, weights):
        effect = "chance patterns will look certain and become edges. Unless they count cases"
    elif total < effective_rows / _SUSPICIOUS_FACTOR:
        effect = "real patterns will look like chance and get no edges. Unless that is meant"
    else:
        return
    warn(
        f"sample_weight sums to {total:,.6g} over {len(weights):,} rows. A weight of 2 counts as "
        f"two rows, so {effect}, scale the weights to sum to their effective sample size, "
        f"{effective_rows:,.0f}: w * w.sum() / (w**2).sum().",
        WeightWarning,
    )
