"""The step from a user's columns to a table, where the measurements are to be Gaussian."""

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from skbn._data import measurements
from skbn._data.canonical import digest_name
from skbn._data.cells import factorize
from skbn._data.columns import Columns, reject_missing
from skbn._data.encode import check_width, encode, permute_in_place
from skbn._data.encoding import Encoding
from skbn._data.mixed import MixedTable, Scale
from skbn._data.table import Table
from skbn._data.variables import is_measurement
from skbn._data.weights import warn_of_scale
from skbn._kernels.jit import Array
from skbn._validation import warn
from skbn.exceptions import MeasurementWarning

_FIRST_LOOK = 100  # rows, which nearly always tell
_LEAST_DEVIATION, _LARGEST_DEVIATION = 1e-140, 1e140  # beyond them, a variance is no double


def encode_mixed(
    columns: Columns, encoding: Encoding, linked: Collection[Hashable]
) -> tuple[MixedTable, MixedTable]:
    """Return the variables that may have edges, in an order by their content, and the others."""
    check_width(columns)
    numbers = {}
    for name, values in zip(columns.names, columns.values, strict=True):
        if (found := _read_numbers(name, values, encoding)) is not None:
            numbers[name] = found
    if not numbers:
        warn(
            "continuous_model is 'gaussian', but no column is read as a measurement, so all are "
            "categories. List the measurements in continuous.",
            MeasurementWarning,
        )
    searched, isolated = _encode_discrete(columns, encoding, linked, numbers)
    has_strata, scales = bool(searched.variables), []
    values = np.empty((len(numbers), columns.n_rows))
    for place, (name, own) in enumerate(numbers.items()):
        scales.append(_standardise(name, own, columns.weights, has_strata, values[place]))
    if columns.weights is not None and searched.weights is None:
        values = values.repeat(columns.weights.astype(np.int64), axis=1)
    table = MixedTable(searched, tuple(scales), values)
    is_searched = np.array([scale.name in linked for scale in scales], bool)
    return _split_in_order(table, isolated, is_searched | (np.nanmax(values, axis=1) > 0))


def _has_fractions(values: Array) -> bool:
    return measurements.has_fractions(values[:_FIRST_LOOK]) or measurements.has_fractions(values)


def _read_numbers(name: Hashable, values: Any, encoding: Encoding) -> Array | None:
    """Return the column as numbers if it is to be Gaussian."""
    if name in encoding.binned or name in encoding.declared or name == encoding.target:
        return None
    is_plain = isinstance(values, np.ndarray) and values.dtype == float
    is_named = name in encoding.measurements
    if is_plain and (is_named or (encoding.guess and _has_fractions(values))):
        measurements.reject_infinite(name, values)
        numbers = values
    elif is_measurement(name, cells := factorize(name, values), encoding):
        numbers = np.append(measurements.read_measurement(name, cells), np.nan)[cells.indices]
    else:
        return None
    if encoding.missing[name] == "error":
        reject_missing(name, values)
    is_blank = np.isnan(numbers)
    if is_blank.all():
        return None
    if encoding.missing[name] == "category" and is_blank.any():
        raise ValueError(
            f"Column {name!r} is Gaussian, so its blanks cannot be a state, as missing='category' "
            "asks. Leave it out of a dict for missing, or name it in n_bins to have it binned."
        )
    return numbers


def _encode_discrete(
    columns: Columns,
    encoding: Encoding,
    linked: Collection[Hashable],
    gaussian: Collection[Hashable],
) -> tuple[Table, Table]:
    places = [place for place, name in enumerate(columns.names) if name not in gaussian]
    if places:
        names, values = tuple(columns.names[i] for i in places), [columns.values[i] for i in places]
        return encode(columns._replace(names=names, values=values), encoding, linked, len(gaussian))
    empty = Table((), np.empty((0, columns.n_rows), np.int16), columns.weights)
    if columns.weights is not None:
        warn_of_scale(empty, columns.weights)
    return empty, empty


def _standardise(
    name: Hashable, numbers: Array, weights: Array | None, has_strata: bool, out: Array
) -> Scale:
    out[:] = numbers
    seen, is_blank = out, np.isnan(out)
    if is_blank.any():
        seen, weights = out[~is_blank], None if weights is None else weights[~is_blank]
    low, high = float(seen.min()), float(seen.max())
    if low == high:
        out -= low
        return Scale(name, low, 1.0, 0.0)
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
    out[~is_blank] = shares / spread
    gap = np.diff(np.unique(shares)).min() / spread if has_strata else 0.0
    return Scale(name, low + centre * (high - low), deviation, float(gap**2 / 12))


def _split_in_order(
    table: MixedTable, isolated: Table, is_searched: Array
) -> tuple[MixedTable, MixedTable]:
    """Sort by the correlations with the others, in which units and layout play no part."""
    known = table
    if np.isnan(table.values.sum()):
        known = MixedTable(table.discrete, table.scales, np.nan_to_num(table.values))
    strengths = (known.moments**2).sum(axis=1)[1:].round(6)
    names = np.array([digest_name(scale.name) for scale in table.scales])
    order, split = np.lexsort((names, strengths, ~is_searched)), is_searched.sum()
    permute_in_place(table.values, order.tolist())
    scales = tuple(table.scales[place] for place in order)
    searched = MixedTable(table.discrete, scales[:split], table.values[:split])
    if known is table:  # spares a second pass over the rows
        columns = np.append(0, 1 + order[:split])
        vars(searched)["moments"] = table.moments[np.ix_(columns, columns)]
    return searched, MixedTable(isolated, scales[split:], table.values[split:])
