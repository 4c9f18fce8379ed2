"""Filling in the missing cells of a user's rows."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from skbn._data.bins import Bins
from skbn._data.columns import Columns
from skbn._data.table import MISSING
from skbn._graphs.dag import sort_topologically
from skbn._inference.discrete.rows import RowModel
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.definition import list_parents


def refuse_impossible(rows: Array) -> None:
    if rows.size:
        raise ValueError(f"Row {rows[0]} has probability zero, so it cannot be imputed.")


def impute_discrete(
    definition: Definition,
    model: RowModel,
    columns: Columns,
    codes: Array,
    weigh: Callable[[Array, int], Array],
    rng: np.random.Generator | None,
) -> dict[Hashable, pd.Series]:
    """Return all columns, with those of `model` filled in, as `codes` is too.

    `weigh` gives the log posterior weights of some rows for the states of one variable. With
    `rng` the values are drawn.
    """
    filled = {
        name: pd.Series(values, dtype=values.dtype if values.dtype.kind == "O" else None)
        for name, values in zip(columns.names, columns.values, strict=True)
    }
    for node in sort_topologically(list_parents(definition)):
        if node not in filled or node not in model.index:
            continue
        target = model.index[node]
        _, states, bins = model.variables[target]
        rows = np.flatnonzero(filled[node].isna().to_numpy() & (codes[target] == MISSING))
        if not rows.size:
            continue
        weights = weigh(rows, target)
        refuse_impossible(rows[weights.max(axis=1) == -np.inf])
        if rng is not None:  # the greatest of these is a draw
            weights = weights + rng.gumbel(size=weights.shape)
        codes[target, rows] = weights.argmax(axis=1)
        if bins is None:
            values = [states[code] for code in codes[target, rows]]
            filled[node] = _with_values(filled[node], rows, values)
        elif rng is not None:
            numbers = bins.values_at(codes[target, rows], rng.random(len(rows)))
            filled[node] = with_numbers(filled[node], rows, numbers)
        else:
            codes[target, rows], medians = _find_medians(bins, softmax(weights, axis=1))
            filled[node] = with_numbers(filled[node], rows, medians)
    return filled


def _find_medians(bins: Bins, posteriors: Array) -> tuple[Array, Array]:
    """Return each row's median and its bin. Among bins of like weight, the likeliest is chance."""
    ends, rows = posteriors.cumsum(axis=1), np.arange(len(posteriors))
    codes = (ends >= 0.5).argmax(axis=1)
    return codes, bins.values_at(codes, 1 - (ends[rows, codes] - 0.5) / posteriors[rows, codes])


def with_numbers(column: pd.Series, rows: Array, numbers: Array) -> pd.Series:
    if column.dtype.kind == "f":  # a narrower float keeps its dtype, although that rounds
        numbers = numbers.astype(f"f{column.dtype.itemsize}")
    filled = _with_values(column, rows, numbers.tolist())
    return filled.infer_objects() if filled.dtype == object else filled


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
