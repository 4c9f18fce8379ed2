"""Standardising that a few wild cells, or a column that is seldom set, cannot upset."""

import numpy as np

from skbn._kernels.jit import Array

# A cell is wild if it lies further beyond the bulk of its column than that bulk is wide: about five
# standard deviations out, for a normal column. A larger tail would withstand more wild cells, and
# take more of a skewed column for wild.
_TAIL = 0.05
# A column that is set in under this share of the rows is damped further, down to that factor.
# Damping keeps many such columns from drowning the rest, and mutes one that does matter.
_RARE, _LEAST_FACTOR = 0.05, 0.25


def describe_column(values: Array) -> tuple[float, float, float, float]:
    """Return its centre and its scale, and the bounds beyond which a cell is wild.

    These are the mean and the standard deviation, unless some cells are wild or most are equal.
    A constant column has an infinite scale, and so counts for nothing.
    """
    column = values.astype(float)
    median = float(np.quantile(column, 0.5, method="lower"))
    others = column[np.abs(column - median) > 4 * np.finfo(values.dtype).eps * abs(median)]
    if not others.size:
        return median, np.inf, median, median
    share = len(others) / len(column)
    bulk = others if share < 0.5 else column
    low = min(np.quantile(bulk, _TAIL, method="higher"), median)
    high = max(np.quantile(bulk, 1 - _TAIL, method="lower"), median)
    if low == high:  # too few cells differ to tell which are wild
        low, high = column.min(), column.max()
    width = high - low
    # Dividing by the width first keeps the squares from overflowing or vanishing.
    tamed = (np.clip(column, low - width, high + width) - median) / width
    # At unit variance, a column that is seldom set would put its few rows far from all others.
    variance_wanted = min(2 * share, 1.0) * np.clip(share / _RARE, _LEAST_FACTOR, 1.0)
    scale = width * tamed.std() / np.sqrt(variance_wanted)
    return median + width * tamed.mean(), scale, low - width, high + width
