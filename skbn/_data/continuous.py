"""Reading and standardising the training columns that are to stay numbers."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from skbn._data import measurements
from skbn._data.cells import factorize
from skbn._data.columns import reject_missing
from skbn._data.encoding import Encoding
from skbn._data.table import Scale
from skbn._data.variables import is_continuous
from skbn._kernels.jit import Array

_FIRST_LOOK = 100  # rows, which nearly always tell
_LEAST_DEVIATION, _LARGEST_DEVIATION = 1e-140, 1e140  # beyond them, a variance is no double


def _has_fractions(values: Array) -> bool:
    return measurements.has_fractions(values[:_FIRST_LOOK]) or measurements.has_fractions(values)


def read_numbers(name: Hashable, values: Any, encoding: Encoding) -> Array | None:
    """Return the column as numbers if it is to stay so."""
    if encoding.hidden.get(name):
        return np.full(len(values), np.nan)
    is_named = name in encoding.measurements
    is_class = name == encoding.target and not is_named
    if name in encoding.binned or name in encoding.declared or is_class:
        return None
    is_plain = isinstance(values, np.ndarray) and values.dtype == float
    if is_plain and (is_named or (encoding.guess and _has_fractions(values))):
        measurements.reject_infinite(name, values)
        numbers = values
    elif is_continuous(name, cells := factorize(name, values), encoding):
        numbers = np.append(measurements.read_continuous(name, cells), np.nan)[cells.indices]
    else:
        return None
    if encoding.missing[name] == "error":
        reject_missing(name, values)
    is_missing = np.isnan(numbers)
    if is_missing.all():
        return None
    if encoding.missing[name] == "category" and is_missing.any():
        raise ValueError(
            f"Column {name!r} is not binned, so a missing value cannot be a state, as "
            "missing='category' asks. Leave it out of a dict for missing, or name it in n_bins to "
            "have it binned."
        )
    return numbers


def standardise(
    name: Hashable, numbers: Array, weights: Array | None, has_strata: bool, out: Array
) -> Scale:
    out[:] = numbers
    seen, is_missing = out, np.isnan(out)
    if is_missing.all():  # a hidden variable has no units
        return Scale(name, 0.0, 1.0, 0.0)
    if is_missing.any():
        seen, weights = out[~is_missing], None if weights is None else weights[~is_missing]
    low, high = float(seen.min()), float(seen.max())
    if low == high:
        out -= low
        return Scale(name, low, 1.0, 0.0, low.is_integer())
    whole = not _has_fractions(seen)
    shares = (seen - low) / (high - low)  # in which neither sums nor squares overflow
    centre = float(np.average(shares, weights=weights))
    shares -= centre
    spread = math.sqrt(np.average(shares**2, weights=weights))
    deviation = spread * (high - low)
    if not _LEAST_DEVIATION < deviation < _LARGEST_DEVIATION:
        raise ValueError(
            f"Column {name!r} has a standard deviation of {deviation:.1e}, whose square a double "
            "cannot hold. Give it in other units."
        )
    out[~is_missing] = shares / spread
    gap = np.diff(np.unique(shares)).min() / spread if has_strata else 0.0
    return Scale(name, low + centre * (high - low), deviation, float(gap**2 / 12), whole)
