"""Writing imputed values into the user's columns."""

from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import States
from skbn._kernels.jit import Array
from skbn._schema.times import Clock, as_times


def fill_numbers(
    column: pd.Series, numbers: Array, is_gap: Array, found: Array, clock: Clock | None
) -> pd.Series:
    """A column of text or other objects becomes one of the `numbers` that it was read as."""
    rows, has_bins = np.flatnonzero(is_gap), (np.isnan(numbers) & ~is_gap).any()
    is_typed = column.dtype.kind in "iuf" if clock is None else as_times(column.array) is not None
    if not (is_typed or has_bins or isinstance(column.dtype, pd.CategoricalDtype)):
        column = pd.Series(numbers if clock is None else clock.to_cells(numbers, is_exact=True))
    if not len(rows):
        return column
    if column.dtype.kind == "f":  # a narrower float keeps its dtype, although that rounds
        found = found.astype(f"f{column.dtype.itemsize}")
    elif column.dtype.kind in "iu":
        found = np.rint(found)
    filled = _with_values(
        column, rows, (found if clock is None else clock.to_cells(found)).tolist()
    )
    return filled.infer_objects() if filled.dtype == object else filled


def fill_states(column: pd.Series, codes: Array, is_gap: Array, states: States) -> pd.Series:
    """`codes` are of all the rows. A state is spelled as the column spells it, if it has it."""
    spellings, rows = list(states), np.flatnonzero(is_gap)
    if column.dtype.kind == "O":
        given = pd.Series(codes).mask(is_gap | (codes < 0)).dropna().drop_duplicates()
        for code, cell in zip(given, column.iloc[given.index], strict=True):
            spellings[int(code)] = cell
    return _with_values(column, rows, [spellings[code] for code in codes[rows]])


def _with_values(column: pd.Series, rows: Array, values: list[Any]) -> pd.Series:
    """Return a copy with `values` at `rows`, in the column's own dtype where that holds them."""
    cells = column.to_numpy(dtype=object, copy=True)
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    filled, dtype = pd.Series(cells, dtype=object), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        new = [v for v in dict.fromkeys(values) if v is not None and v not in dtype.categories]
        dtype = column.cat.add_categories(new).dtype
    try:
        typed = filled.astype(dtype)
    except (TypeError, ValueError):
        return filled
    return typed if typed.iloc[rows].tolist() == values else filled
