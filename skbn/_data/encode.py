"""The one step from a user's training columns to a table."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from skbn._data import measurements
from skbn._data.canonical import digest_name, order_columns
from skbn._data.cells import factorize
from skbn._data.columns import Columns, reject_missing
from skbn._data.continuous import read_numbers, standardise
from skbn._data.encoding import Encoding
from skbn._data.table import Table, Variable, are_repeats
from skbn._data.variables import encode_column, is_open_to_guess
from skbn._data.weights import warn_of_scale
from skbn._kernels.jit import Array
from skbn._limits import MAX_COLUMNS
from skbn._validation import warn
from skbn.exceptions import IdentifierWarning, MeasurementWarning

# An identifier has this many values that occur once, and these are nearly all of its values.
# Fewer may well be all different by chance; the rest allows for duplicates and placeholders.
_FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE = 18, 0.9
_PERMUTED_AT_ONCE = 2**18  # values


def encode(
    columns: Columns, encoding: Encoding, linked: Collection[Hashable]
) -> tuple[Table, Table]:
    """Return the variables that may have edges, in an order by their content, and the others.

    Constant columns and identifiers are among the others, unless they are `linked`.
    """
    if len(columns.names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer; if the variables are in the rows, transpose X."
        )
    numbers = _read_continuous(columns, encoding) if encoding.keeps_numbers else {}
    coded, codes = _encode_columns(columns, encoding, numbers)
    table, searched, isolated = Table(tuple(coded), codes), list[int](), list[int]()
    for index, (variable, counts) in enumerate(zip(coded, table.state_counts, strict=True)):
        is_searched = variable.name in linked or _is_informative(variable, counts[:-1])
        (searched if is_searched else isolated).append(index)
    is_set, weights = columns.is_set, columns.weights
    values = np.empty((len(numbers), columns.n_rows))
    scales = [
        standardise(name, column, weights, bool(searched), out)
        for (name, column), out in zip(numbers.items(), values, strict=True)
    ]
    if weights is not None:
        warn_of_scale(table, weights)
    if weights is not None and are_repeats(weights, len(columns.names)):
        repeats, weights = weights.astype(np.int64), None
        codes, values = codes.repeat(repeats, axis=1), values.repeat(repeats, axis=1)
        table = Table(tuple(coded), codes)
        is_set = {name: mask.repeat(repeats) for name, mask in is_set.items()}

    order, split = order_columns(table, table.state_counts, searched) + isolated, len(searched)
    _permute_in_place(codes, order)  # in place: a copy would double the memory of a large fit
    coded = [coded[index] for index in order]
    joined, apart = _split_values(
        Table(tuple(coded[:split]), codes[:split], weights, tuple(scales), values),
        Table(tuple(coded[split:]), codes[split:], weights),
        linked,
    )
    return _mark_experiments(joined, is_set), _mark_experiments(apart, is_set)


def _mark_experiments(table: Table, is_set: Mapping[Hashable, Array]) -> Table:
    if is_set.keys().isdisjoint(table.names):
        return table
    never = np.zeros(table.n_rows, bool)
    return replace(table, is_set=np.array([is_set.get(name, never) for name in table.names]))


def _read_continuous(columns: Columns, encoding: Encoding) -> dict[Hashable, Array]:
    numbers = {}
    for name, values in zip(columns.names, columns.values, strict=True):
        if (found := read_numbers(name, values, encoding)) is not None:
            numbers[name] = found
    if not numbers:
        warn(
            "continuous_model is not 'bins', but no column is read as continuous, so all are "
            "categories. List the continuous columns in continuous.",
            MeasurementWarning,
        )
    return numbers


def _split_values(table: Table, others: Table, linked: Collection[Hashable]) -> tuple[Table, Table]:
    """Move the constant values of `table` to the `others`, and sort the rest.

    The order is by the correlations with each other, in which units and layout play no part.
    """
    if not table.scales:
        return table, others
    is_searched = np.fmax.reduce(table.values, axis=1) > 0
    is_searched |= np.array([scale.name in linked for scale in table.scales])
    known = table
    if np.isnan(table.values.sum()):
        known = replace(table, values=np.nan_to_num(table.values))
    strengths = (known.moments**2).sum(axis=1)[1:].round(6)
    names = np.array([digest_name(scale.name) for scale in table.scales])
    order, split = np.lexsort((names, strengths, ~is_searched)), is_searched.sum()
    _permute_in_place(table.values, order.tolist())
    scales = tuple(table.scales[place] for place in order)
    searched = replace(table, scales=scales[:split], values=table.values[:split])
    if known is table:  # spares a second pass over the rows
        columns = np.append(0, 1 + order[:split])
        vars(searched)["moments"] = table.moments[np.ix_(columns, columns)]
    return searched, replace(others, scales=scales[split:], values=table.values[split:])


def _encode_columns(
    columns: Columns, encoding: Encoding, skipped: Collection[Hashable]
) -> tuple[list[Variable], Array]:
    variables, whole_numbers, classes = [], [], None
    if (target := encoding.target) is not None and target not in encoding.measurements:
        classes = factorize(target, columns.values[columns.names.index(target)]).indices
    codes = np.empty((len(columns.names) - len(skipped), columns.n_rows), np.int16)
    named = zip(columns.names, columns.values, strict=True)
    for index, (name, values) in enumerate(pair for pair in named if pair[0] not in skipped):
        if encoding.missing[name] == "error":
            reject_missing(name, values)
        cells = factorize(name, values)
        variable, codes[index] = encode_column(name, cells, encoding, columns, classes)
        variables.append(variable)
        was_guessed = encoding.guess == "auto" and is_open_to_guess(name, cells, encoding)
        if was_guessed and not variable.bins and measurements.is_many_numbers(cells.to_numbers()):
            whole_numbers.append(name)
    if whole_numbers:
        measurements.warn_of_whole_numbers(whole_numbers)
    return variables, codes


def _is_informative(variable: Variable, counts: Array) -> bool:
    n_values = np.count_nonzero(counts)
    n_unique = np.count_nonzero(counts == 1) if n_values >= _FEWEST_UNIQUE_VALUES else 0
    is_unique = n_unique >= max(_FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE * n_values)
    if is_unique and variable.bins is None:
        warn(
            f"Column {variable.name!r} hardly repeats a value, like an identifier, so no edges are "
            f"learned for it. Drop it if it is one. {measurements.BINNING_HINT}",
            IdentifierWarning,
        )
        return False
    return bool(n_values > 1)


def _permute_in_place(columns: Array, order: Sequence[int]) -> None:
    n_at_once = max(_PERMUTED_AT_ONCE // max(len(columns), 1), 1)
    for start in range(0, columns.shape[1], n_at_once):
        rows = slice(start, start + n_at_once)
        columns[:, rows] = columns[order, rows]
