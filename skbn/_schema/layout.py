"""Noticing a file that was read with the wrong separator, or with rows that are no cases."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

_SEPARATORS = ";", "\t", "|"
MADE_UP_NAME = re.compile(r"Unnamed: \d+|_duplicated_\d+|")  # by pandas or polars
_FEWEST_ROWS, _MOST_ROWS = 10, 200  # in which a value of the first row should have come again
_LEAST_TOTAL = 3  # times the largest of its parts; a mere outlier is no exact sum of the rest


def check_layout(names: Sequence[Hashable], columns: Sequence[Any], index: Any) -> None:
    for separator in _SEPARATORS if isinstance(names[0], str) else ():
        if separator in str(names[0]) and (len(names) == 1 or separator in str(columns[0][0])):
            raise ValueError(
                f"X has the column {names[0]!r:.80}, so its file seems to be separated by "
                f"{separator!r}. Read it with read_csv(sep={separator!r}), and with decimal=',' if "
                "its numbers have commas."
            )
    # Under a short title, pandas makes an index of all the columns that the title does not name.
    has_spilled = isinstance(index, pd.Index) and isinstance(index[0], str | tuple)
    levels = []
    if has_spilled and not any(index.names):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
    is_spilled = (levels or len(names) == 1) and _starts_with_names([*levels, *columns])
    if is_spilled or _has_later_header(names, columns):
        raise ValueError(
            f"The header of X is {list(names[:3])!r:.120}, and its real one seems to be further "
            "down, below a title. Read the file with read_csv(skiprows=1), or as many lines as "
            "come before the header."
        )


def _has_later_header(names: Sequence[Hashable], columns: Sequence[Any]) -> bool:
    """Say whether most names are made up, while an early row has text in every column."""
    n_made_up = sum(isinstance(name, str) and bool(MADE_UP_NAME.fullmatch(name)) for name in names)
    if 2 * n_made_up < len(names):
        return False
    early_rows = zip(*(column[:_FEWEST_ROWS] for column in columns), strict=True)
    return any(all(isinstance(cell, str) for cell in row) for row in early_rows)


def _starts_with_names(columns: list[Any]) -> bool:
    """Say whether the first row is a header that a column of other values follows."""
    if len(columns[0]) < _FEWEST_ROWS or not all(isinstance(c[0], str) for c in columns):
        return False
    heads = [list(column[:_MOST_ROWS]) for column in columns]
    if len(heads) == 1:  # under a title, the separator is in the values alone
        return any(all(mark in str(cell) for cell in heads[0]) for mark in _SEPARATORS[:2])
    texts = [list(map(str, head)) for head in heads]
    has_digits = any(
        not re.search(r"\d", head[0])
        and all(re.search(r"\d", text) for text in head[1:_FEWEST_ROWS])
        for head in texts
    )
    repeats = any(2 * len(set(head)) < len(head) for head in texts)
    return all(head.count(head[0]) == 1 for head in texts) and (has_digits or repeats)


def check_total(name: Hashable, values: Any) -> None:
    """Raise if the last number of a training column is the sum of the others."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        return
    # Looking at a few parts first spares nearly every column a pass over its rows.
    early, total = values[: len(values) - 1][:_FEWEST_ROWS].tolist(), abs(float(values[-1]))
    if len(early) < _FEWEST_ROWS or any(total <= _LEAST_TOTAL * abs(part) for part in early):
        return
    parts = np.nan_to_num(values[:-1].astype(float), posinf=0, neginf=0)
    is_sum = np.isclose(parts.sum(), values[-1], rtol=1e-6, atol=0)
    if is_sum and total > _LEAST_TOTAL * np.abs(parts).max():
        raise ValueError(
            f"The last value of column {name!r}, {values[-1]}, is the sum of the others, so the "
            "last row seems to be a total. Drop it, as X.iloc[:-1] does."
        )
