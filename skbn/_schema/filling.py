"""Putting sampled and imputed values into the types of the user's columns."""

from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import MISSING, OrderedStates, States
from skbn._kernels.jit import Array
from skbn._schema.times import Clock, as_times


def decode_numbers(numbers: Array, dtype: Any, is_given: bool) -> Any:
    """They stay floats if the `dtype` cannot hold a missing value, or one that the user gave."""
    if dtype is None or dtype.kind not in "iuf":
        return numbers
    if dtype.kind in "iu":
        limits = np.iinfo(f"{dtype.kind}{dtype.itemsize}")
        whole = np.rint(numbers).clip(limits.min, np.nextafter(limits.max + 1, 0) // 1)
        is_lost = isinstance(dtype, np.dtype) and np.isnan(numbers).any()
        if is_lost or (is_given and not np.array_equal(whole, numbers, equal_nan=True)):
            return numbers
        numbers = whole
    return pd.Series(numbers, copy=False).astype(dtype).array


def decode_states(codes: Array, states: States, dtype: Any) -> Any:
    """Without a `dtype`, as in a network that was not learned, they are categorical."""
    if dtype is None:
        if None in states:
            of_missing = states.index(None)
            codes = np.where(codes == of_missing, MISSING, codes - (codes > of_missing))
        index = pd.Index([state for state in states if state is not None], tupleize_cols=False)
        is_ordered = isinstance(states, OrderedStates)
        return pd.Categorical.from_codes(codes, index, is_ordered, validate=False)
    labels = _as_type(pd.Series(states, dtype=object), object if dtype.kind in "US" else dtype)
    return pd.Series(labels.array.take(codes), dtype=labels.dtype, copy=False)


def _as_type(cells: pd.Series, dtype: Any) -> pd.Series:
    """Return objects in the `dtype` if that holds them, or else in one that does."""
    try:
        typed = cells.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return cells.infer_objects()
    is_known = cells.notna()
    is_same = (
        typed.notna().equals(is_known) and typed[is_known].tolist() == cells[is_known].tolist()
    )
    return typed if is_same else cells.infer_objects()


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
