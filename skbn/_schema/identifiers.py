"""Noticing columns that name the rows, and say nothing about them."""

from collections.abc import Hashable

import numpy as np
from scipy.stats import rankdata

from skbn._data.arranging import FEWEST_UNIQUE_VALUES
from skbn._data.tally import FEWEST_SHARING
from skbn._kernels.jit import Array
from skbn._schema.cells import Cells
from skbn._validation import warn
from skbn.exceptions import IdentifierWarning

_LEAST_DENSITY = 0.45  # of row numbers within their range, which half of a table's rows still reach
_YEARS = 1800, 2100
_CLOSE = 0.5  # a correlation that chance does not give to row numbers
_MOST_ROWS = 1000  # that are enough to see it


def are_row_numbers(numbers: Array, n_known: int) -> bool:
    """Say whether distinct whole numbers, in `n_known` rows, are unique and run on."""
    if len(numbers) < max(n_known, FEWEST_UNIQUE_VALUES):
        return False
    are_years = _YEARS[0] <= numbers.min() and numbers.max() <= _YEARS[1]
    return bool(len(numbers) >= _LEAST_DENSITY * (np.ptp(numbers) + 1) and not are_years)


def pool_rare_values(cells: Cells, n_rows: Array) -> Cells:
    """Make the values of few rows missing if they fill most rows, as names with repeat visits do.

    Otherwise return the same object.
    """
    is_rare = n_rows < FEWEST_SHARING
    if is_rare.sum() < FEWEST_UNIQUE_VALUES or 2 * n_rows[is_rare].sum() <= n_rows.sum():
        return cells
    pairs = zip(cells.distinct, is_rare, strict=True)
    return cells.relabel([None if rare else value for value, rare in pairs])


def warn_if_followed(name: Hashable, numbers: Array, others: dict[Hashable, Array]) -> None:
    """What looks like row numbers may be a time or a dose, if a continuous column follows it."""
    rows = slice(None, None, len(numbers) // _MOST_ROWS + 1)
    for other, values in others.items():
        pairs = np.array([numbers[rows], values[rows]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        if pairs.shape[1] < FEWEST_UNIQUE_VALUES or not np.ptp(pairs[1]):
            continue
        if abs(np.corrcoef(rankdata(pairs, axis=1))[0, 1]) > _CLOSE:
            warn(
                f"Column {name!r} numbers the rows, and so is ignored, although {other!r} follows "
                "it. If it is a quantity, pass continuous='numeric'. Otherwise drop it.",
                IdentifierWarning,
            )
            return
