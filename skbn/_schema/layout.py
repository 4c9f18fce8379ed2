"""Noticing a file that was read with the wrong separator, or from the wrong first row."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

_SEPARATORS = ";", "\t", "|"
_MADE_UP_NAME = re.compile(r"Unnamed: \d+|_duplicated_\d+|")  # by pandas or polars
_FEWEST_ROWS, _MOST_ROWS = 10, 200  # in which a value of the first row should have come again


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
    is_untitled = len(names) > 1 and all(_MADE_UP_NAME.fullmatch(str(name)) for name in names[1:])
    if is_untitled or ((levels or len(names) == 1) and _starts_with_names([*levels, *columns])):
        raise ValueError(
            f"The header of X is {list(names[:3])!r:.120}, and its real one seems to be further "
            "down, below a title. Read the file with read_csv(skiprows=1), or as many lines as "
            "come before the header."
        )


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
