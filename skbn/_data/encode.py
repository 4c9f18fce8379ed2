"""The one step from a user's training columns to a table."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from skbn._data import measurements
from skbn._data.canonical import order_columns
from skbn._data.cells import factorize
from skbn._data.columns import Columns, reject_missing
from skbn._data.encoding import Encoding
from skbn._data.table import Table, Variable, are_repeats
from skbn._data.variables import encode_column, is_open_to_guess
from skbn._data.weights import warn_of_scale
from skbn._kernels.jit import Array
from skbn._limits import MAX_COLUMNS
from skbn._validation import warn
from skbn.exceptions import IdentifierWarning

# An identifier has this many values that occur once, and these are nearly all of its values.
# Fewer may well be all different by chance; the rest allows for duplicates and placeholders.
_FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE = 18, 0.9


def encode(
    columns: Columns, encoding: Encoding, linked: Collection[Hashable], n_others: int = 0
) -> tuple[Table, Table]:
    """Return the variables that may have edges, in an order by their content, and the others.

    Constant columns and identifiers are among the others, unless they are `linked`. `n_others`
    counts columns beside these, which repeating the rows would copy too.
    """
    variables, codes = _encode_columns(columns, encoding)
    table = Table(tuple(variables), codes)
    counts, searched, isolated = table.count_states(), list[int](), list[int]()
    for index, variable in enumerate(variables):
        is_searched = variable.name in linked or _is_informative(variable, counts[index][:-1])
        (searched if is_searched else isolated).append(index)
    weights = columns.weights
    if weights is not None:
        warn_of_scale(table, weights)
    if weights is not None and are_repeats(weights, len(codes) + n_others):
        codes, weights = codes.repeat(weights.astype(np.int64), axis=1), None
        table = Table(tuple(variables), codes)
        counts = table.count_states()

    order = order_columns(table, counts, searched) + isolated
    permute_in_place(codes, order)  # in place: a copy would double the memory of a large fit
    table = Table(tuple(variables[index] for index in order), codes, weights)
    split = len(searched)
    return table.take_variables(slice(split)), table.take_variables(slice(split, None))


def check_width(columns: Columns) -> None:
    if len(columns.names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer; if the variables are in the rows, transpose X."
        )


def _encode_columns(columns: Columns, encoding: Encoding) -> tuple[list[Variable], Array]:
    check_width(columns)
    variables, whole_numbers, classes = [], [], None
    if (target := encoding.target) is not None and target not in encoding.measurements:
        classes = factorize(target, columns.values[columns.names.index(target)]).indices
    codes = np.empty((len(columns.names), columns.n_rows), np.int16)
    for index, (name, values) in enumerate(zip(columns.names, columns.values, strict=True)):
        if encoding.missing[name] == "error":
            reject_missing(name, values)
        cells = factorize(name, values)
        variable, codes[index] = encode_column(name, cells, encoding, columns.weights, classes)
        variables.append(variable)
        was_guessed = encoding.guess == "auto" and is_open_to_guess(name, cells, encoding)
        if was_guessed and not variable.bins and measurements.is_many_numbers(cells.to_numbers()):
            whole_numbers.append(name)
    if whole_numbers:
        measurements.warn_of_whole_numbers(whole_numbers)
    return variables, codes


def _is_informative(variable: Variable, counts: Array) -> bool:
    n_values, n_unique = np.count_nonzero(counts), np.count_nonzero(counts == 1)
    is_unique = n_unique >= max(_FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE * n_values)
    if is_unique and variable.bins is None:
        warn(
            f"Column {variable.name!r} hardly repeats a value, like an identifier, so no edges are "
            f"learned for it. Drop it if it is one. {measurements.BINNING_HINT}",
            IdentifierWarning,
        )
        return False
    return bool(n_values > 1)


def permute_in_place(lines: Array, order: Sequence[int]) -> None:
    for place, source in enumerate(order):
        while source < place:  # already swapped away
            source = order[source]
        if source != place:
            lines[[place, source]] = lines[[source, place]]
