"""The step from a user's columns to a table, where the measurements are to be Gaussian."""

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from skbn._kernels.jit import Array
from skbn._model.tables import measurements
from skbn._model.tables.canonical import digest_name
from skbn._model.tables.cells import factorize
from skbn._model.tables.columns import Columns, reject_missing
from skbn._model.tables.encode import check_width, encode
from skbn._model.tables.encoding import Encoding
from skbn._model.tables.mixed import MixedTable, Scale
from skbn._model.tables.table import Table
from skbn._model.tables.variables import is_measurement
from skbn._model.tables.weights import warn_of_scale
from skbn._validation import warn
from skbn.exceptions import MeasurementWarning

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
    is_searched = [
        scale.name in linked or np.nanmax(own) > 0
        for scale, own in zip(scales, values, strict=True)
    ]

    def take(discrete: Table, places: Array) -> MixedTable:
        return MixedTable(discrete, tuple(scales[place] for place in places), values[places])

    places = np.flatnonzero(is_searched)
    return _order_gaussians(take(searched, places)), take(
        isolated, np.setdiff1d(range(len(scales)), places).astype(int)
    )


def _read_numbers(name: Hashable, values: Any, encoding: Encoding) -> Array | None:
    """Return the column as numbers if it is to be Gaussian."""
    if name in encoding.binned or name in encoding.declared or name == encoding.target:
        return None
    is_plain = isinstance(values, np.ndarray) and values.dtype == float
    is_named = name in encoding.measurements
    if is_plain and (is_named or (encoding.guess and measurements.has_fractions(values))):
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
    is_seen = ~np.isnan(numbers)
    seen = numbers if is_seen.all() else numbers[is_seen]
    weights = weights if weights is None or is_seen.all() else weights[is_seen]
    low, high = float(seen.min()), float(seen.max())
    if low == high:
        np.subtract(numbers, low, out=out)
        return Scale(name, low, 1.0, 0.0)
    shares = (seen - low) / (high - low)  # in which neither sums nor squares overflow
    centre = float(np.average(shares, weights=weights))
    spread = math.sqrt(np.average((shares - centre) ** 2, weights=weights))
    deviation = spread * (high - low)
    if not _LEAST_DEVIATION < deviation < _LARGEST_DEVIATION:
        raise ValueError(
            f"Column {name!r} has a standard deviation of {deviation:.1e}, whose square a double "
            "cannot hold. Give it in other units."
        )
    out[:] = np.nan
    out[is_seen] = (shares - centre) / spread
    gap = np.diff(np.unique(shares)).min() / spread if has_strata else 0.0
    return Scale(name, low + centre * (high - low), deviation, float(gap**2 / 12))


def _order_gaussians(table: MixedTable) -> MixedTable:
    """Sort them by how much they correlate with the others, in which units and layout play no part."""
    known = (
        MixedTable(table.discrete, table.scales, np.nan_to_num(table.values))
        if table.has_blanks.any()
        else table
    )
    strengths = (known.moments**2).sum(axis=1)[1:].round(6)
    order = np.lexsort(([digest_name(scale.name) for scale in table.scales], strengths))
    ordered = MixedTable(table.discrete, tuple(table.scales[i] for i in order), table.values[order])
    if known is table:  # spares a second pass over the rows
        columns = np.append(0, 1 + order)
        vars(ordered)["moments"] = table.moments[np.ix_(columns, columns)]
    return ordered
