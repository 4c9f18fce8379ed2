"""Noticing rows that depend on the rows before them."""

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array
from skbn._schema.columns import Columns
from skbn._schema.quantities import MOST_CATEGORIES
from skbn._validation import quote_some, warn
from skbn.exceptions import ModelWarning

# Fewer rows drift by chance; a sample of rows and columns keeps the check far cheaper than a fit.
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _FAR_LAG = 40, 1000, 50, 8
# Of a column with the row before. A time index makes less of it suspect.
_LEAST_IF_TIMED, _LEAST_OTHERWISE = 0.3, 0.8


def warn_of_series(columns: Columns) -> None:
    """Two columns that each follow their own past look dependent, even if they are unrelated."""
    if columns.n_rows < _FEWEST_ROWS:
        return
    named = zip(columns.names[:_MOST_COLUMNS], columns.values, strict=False)
    heads = {name: values[:_MOST_ROWS] for name, values in named}
    is_timed = columns.is_timed or any(map(_is_clock, heads.values()))
    series = {}
    for name, values in heads.items():
        if values.dtype.kind in "fiu":
            is_plain = isinstance(values, np.ndarray)
            numbers = values.astype(float) if is_plain else values.to_numpy(float, na_value=np.nan)
            if _drifts(numbers, is_timed):
                series[name] = numbers
        elif is_timed and not _is_clock(values) and _persists(pd.factorize(values)[0]):
            series[name] = values
    if len(series) > 1 and not _has_lags(list(series.values())):
        warn(
            f"In the columns {quote_some(series)}, each row depends on the rows before it, as in "
            "a time series. The learners take rows to be independent, and so will find edges "
            "between unrelated series. Add lagged columns, and put them in the first tier of "
            "temporal_order.",
            ModelWarning,
        )


def _is_clock(values: Array) -> bool:
    if values.dtype.kind != "M":
        return False
    times = pd.Index(values)
    return bool(times.is_monotonic_increasing and 2 * times.nunique() > len(times))


def _least_correlation(n_rows: int) -> float:
    return max(_LEAST_IF_TIMED, 4 / np.sqrt(n_rows))


def _drifts(numbers: Array, is_timed: bool) -> bool:
    numbers = numbers[np.abs(numbers) < 1e100]
    if len(numbers) < _FEWEST_ROWS:
        return False
    if not is_timed and (np.diff(numbers) ** 2).mean() >= 1.5 * numbers.var():  # a quick way out
        return False
    ordered = np.sort(numbers)
    ranks = (ordered.searchsorted(numbers) + ordered.searchsorted(numbers, "right")).astype(float)
    steps, spread = np.diff(ranks), 2 * ranks.var()
    if is_timed:
        return bool((steps**2).mean() < (1 - _least_correlation(len(ranks))) * spread)
    # In a table that is merely sorted, a column runs one way, stays put, or scatters round the
    # sorted one. Only a series moves ever further from where it was.
    wanders = min((steps > 0).mean(), (steps < 0).mean()) > 0.1
    near, far = (steps**2).mean(), ((ranks[_FAR_LAG:] - ranks[:-_FAR_LAG]) ** 2).mean()
    is_smooth = near < (1 - _LEAST_OTHERWISE) * spread and far > 2.5 * near
    return bool(is_smooth and wanders and len(np.unique(ordered)) > MOST_CATEGORIES)


def _persists(codes: Array) -> bool:
    by_chance = 1 - ((np.bincount(codes + 1) / len(codes)) ** 2).sum()
    return bool((codes[1:] != codes[:-1]).mean() < (1 - _least_correlation(len(codes))) * by_chance)


def _has_lags(series: list[Array]) -> bool:
    """Say whether one column is another a row later, so that the user has thought of it."""
    hashes = [pd.util.hash_array(np.asarray(values)) for values in series]
    earlier = {each[1:-2].tobytes() for each in hashes}
    return any(each[2:-1].tobytes() in earlier for each in hashes)
