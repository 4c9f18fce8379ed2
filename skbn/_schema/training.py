"""From the columns of a training table to their readings and a `Table`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import ABSENT, MISSING, Header, Scale, Table
from skbn._limits import MAX_COLUMNS
from skbn._schema.columns import Columns, refuse_missing
from skbn._schema.guessing import ColumnReader
from skbn._schema.identifiers import warn_if_followed
from skbn._schema.layout import check_total
from skbn._schema.options import ColumnOptions
from skbn._schema.reading import Readings, TrainingColumn
from skbn._schema.rules import add_rules
from skbn._schema.weights import weigh_evidence

_Found = dict[Hashable, TrainingColumn]


def read_training_table(
    columns: Columns, options: ColumnOptions, finds_rules: bool = False
) -> tuple[Readings, Table]:
    if len(columns.names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer; if the variables are in the rows, transpose X."
        )
    columns = columns._replace(weights=weigh_evidence(columns, options.weighting))
    reader, found = ColumnReader(columns, options), _Found()
    codes = np.empty((len(columns.names), columns.n_rows), np.int16)

    def read(place: int, is_quantity: bool) -> None:
        name = columns.names[place]
        column = reader.read(name, columns.values[place], is_quantity)
        column = _treat_missing(name, column, options)
        if column.codes is not None:  # written at once, so that only one copy is kept
            codes[place] = column.codes
        reading = column.reading._replace(dtype=_choose_dtype(column, columns.values[place].dtype))
        found[name] = column._replace(reading=reading, codes=None)

    for place, name in enumerate(columns.names):
        check_total(name, columns.values[place])
        read(place, is_quantity=name in options.measurements)
    for place in _list_quantities(found, options.target):
        read(place, is_quantity=True)
    used = {name: column for name, column in found.items() if not column.reading.is_ignored}
    if not used:
        raise ValueError(
            f"Every column of X hardly repeats a value, as {columns.names[0]!r} does, and so is "
            "taken for an identifier. Give the columns that are categories the 'category' dtype."
        )
    numbers = {name: c.numbers for name, c in used.items() if c.numbers is not None}
    for name, column in found.items():
        if name not in used and column.numbers is not None:
            warn_if_followed(
                name, column.numbers, {k: v for k, v in numbers.items() if ABSENT not in v}
            )

    coded = {place: c.variable for place, c in enumerate(found.values()) if c.variable}
    for row, place in enumerate(coded):
        if row < place:
            codes[row] = codes[place]
    unbinned = [name for name in numbers if used[name].variable is None]
    scales = [Scale(name, can_be_absent=ABSENT in numbers[name]) for name in unbinned]
    header = Header(coded.values(), scales)
    values = np.array([numbers[name] for name in unbinned])
    table = Table(header, codes[: len(coded)], values, columns.weights, groups=columns.groups)
    table = table.with_experiments(columns.is_set)
    readings: Readings = {name: column.reading for name, column in found.items()}
    if finds_rules:
        given = {name: c.given for name, c in used.items() if c.given is not None}
        readings = add_rules(readings, table, given)
    if all(column.reading.n_missing for column in used.values()):
        table = _drop_empty_rows(table)
    return readings, table


def _choose_dtype(column: TrainingColumn, dtype: Any) -> Any:
    """Return that of its samples. Numbers that came as text are given back as numbers."""
    if column.reading.is_ignored or column.reading.clock or isinstance(dtype, pd.CategoricalDtype):
        return None
    is_category = column.numbers is None
    return dtype if is_category or (dtype.kind in "iuf" and dtype != np.float64) else None


def _drop_empty_rows(table: Table) -> Table:
    """They say nothing, but would send a complete table through the search for missing values."""
    is_empty = np.isnan(table.values).all(axis=0)
    for variable, codes in zip(table.coded, table.codes, strict=True):
        if variable.states != (None,):
            is_empty &= codes == MISSING
    return table.take(np.flatnonzero(~is_empty)) if is_empty.any() and not is_empty.all() else table


def _list_quantities(found: _Found, target: Hashable | None) -> list[int]:
    """Return the places of the whole numbers that the rest of the table shows to be quantities.

    Codes belong in a discrete table, and row numbers are better than no feature at all.
    """
    used = {name: column for name, column in found.items() if not column.reading.is_ignored}
    is_discrete = all(column.numbers is None for column in used.values())
    has_features = bool(used.keys() - {target})
    return [
        place
        for place, (name, column) in enumerate(found.items())
        if column.may_be_quantity and not (is_discrete if name in used else has_features)
    ]


def _treat_missing(
    name: Hashable, column: TrainingColumn, options: ColumnOptions
) -> TrainingColumn:
    """Refuse missing values, or make them a state, if the option or an empty column asks for it."""
    (reading, variable, codes, numbers, *_), option = column, options.missing[name]
    if not reading.n_missing or reading.is_ignored:
        return column
    if option == "error":
        raise refuse_missing(name)
    if variable is None or codes is None:
        if option == "category" and not options.is_additive:
            raise ValueError(
                f"Column {name!r} is Gaussian, so a missing value cannot be a state, as "
                "missing='category' asks. Leave it out of a dict for missing, name it in n_bins "
                "to have it binned, or use continuous_model='additive'."
            )
        if option == "category" and numbers is not None:
            return column._replace(numbers=np.where(np.isnan(numbers), ABSENT, numbers))
        return column
    states = variable.states
    if reading.is_pooled or (states and option != "category"):
        return column
    return column._replace(
        variable=variable._replace(states=type(states)((*states, None))),
        codes=np.where(codes == MISSING, np.int16(len(states)), codes),
    )
