"""Reading a column as numbers, dates or durations, and refusing what cannot be read safely."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.table import has_fractions
from skbn._kernels.jit import Array
from skbn._schema.cells import Cells, as_typed, factorize
from skbn._schema.text import drop_placeholders
from skbn._schema.times import Clock, as_times
from skbn._validation import is_number, quote_some, warn

MOST_CATEGORIES = 10  # with more distinct numbers or times, a column is likelier a quantity
_LARGEST = 1e300  # beyond it, the width of a bin could overflow
_MISSING_AMONG_QUANTITIES = {"na", "nat"}
# Numbers with more words among their distinct values than both of these are a mixture, as tickets.
_MOST_WORDS, _MOST_WORDS_SHARE = 3, 0.1
# A word in at least so many rows, and such a share of them, is no slip, and means something.
_COMMON_ROWS, _COMMON_SHARE = 5, 0.01

# Forms that are recognised only to be refused, since pandas cannot read them or could do so in two
# ways: 1,73 or $1,200.50 or 45 % or (12) or 70 kg; 03/04/2024 or 3 Apr 2024 or 12:30; 90+ or <5.
_NUMERAL = re.compile(
    r"[\s$€£¥₹(+−-]*(?:\d{1,3}(?:[,.'\u2019\s]\d{3})+(?:[.,]\d+)?|\d*[.,]?\d+)(?:[eE][-+]?\d+)?"
    r"[\s$€£¥₹%)-]*(?P<unit>(?!th\b)(?:[^\W\d]|[°/]){1,10})?\s*"
)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LOCAL_TIME = re.compile(
    rf"\s*(?:[0-3]?\d(?:[/-][0-3]?\d[/-]\d\d|\.[0-3]?\d\.\d\d\d\d)|\d\d?:\d\d|\d{{4}}\.\d\d\.\d\d"
    rf"|(?:\w+,? )?(?:\d\d?[ .-]+{_MONTH}|{_MONTH}\.?(?: \d\d?)?),?[ -]\d\d)"
    r"[\d\s:.,+-]*(?:[ap]m|utc|gmt)?\s*",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\s*(?:[<>≤≥]=?\s*-?[\d.]+|[\d.]+\s*\+)\s*")
_CODE = re.compile(r"\s*0\d+\s*")
# How any of the forms that are read or refused begins.
_OPENING = re.compile(rf"\W*(?:\d|P[T\d]|(?:\w+,? )?{_MONTH}\W+\d|[a-z]+, \d)", re.IGNORECASE)
_OR_AS_CATEGORIES = "If the values are labels, give the column the 'category' dtype when you fit."


class Parsed(NamedTuple):
    numbers: Array  # float64: of each distinct value, or NaN if it is no quantity
    clock: Clock | None  # None for plain numbers
    odd: list[int]  # the places of the values that are no quantities, and not known to be missing


def parse_values(values: Sequence[Any], clock: Clock | None) -> Array:
    """Return each value as a float, or NaN if it is no number, or with a `clock` no such time."""
    if clock is not None:
        return clock.read(values)
    numbers = np.array(list(map(_to_float, values)), float)
    if places := [place for place, value in enumerate(values) if isinstance(value, str)]:
        texts = np.array([values[place].strip() for place in places], object)
        numbers[places] = pd.to_numeric(texts, errors="coerce")
    return numbers


def _to_float(value: Any) -> float:
    if isinstance(value, np.float32):
        return float(as_typed(np.array(float(value))))
    is_beyond_floats = (
        isinstance(value, int) and abs(value) > _LARGEST
    )  # and so can only be a label
    return float(value) if is_number(value) and not is_beyond_floats else np.nan


def parse(cells: Cells, clock: Clock | None) -> Parsed:
    if clock is None and cells.dtype.kind in "iuf":
        return Parsed(cells.to_numbers(), None, [])
    numbers = parse_values(cells.distinct, clock)
    unread = np.flatnonzero(np.isnan(numbers)).tolist()
    texts = {place: str(cells.distinct[place]).strip().lower() for place in unread}
    return Parsed(numbers, clock, [p for p in unread if texts[p] not in _MISSING_AMONG_QUANTITIES])


def find_clock(cells: Cells) -> Clock | None:
    return None if cells.dtype.kind in "biuf" else Clock.guess(cells.distinct)


def guess_quantities(cells: Cells, had_placeholders: bool) -> Parsed | None:
    """Return the column parsed if it holds quantities, which may be few and whole; else None."""
    if cells.dtype.kind in "iuf":
        return parse(cells, None)
    distinct, is_many = cells.distinct, len(cells.distinct) > MOST_CATEGORIES
    texts = [value for value in distinct if isinstance(value, str)]
    n_wordy = sum(not _OPENING.match(text) for text in texts)
    if cells.dtype.kind == "b" or 2 * n_wordy >= len(distinct):  # spares most text the parsing
        return None
    has_reason = had_placeholders or len(texts) < len(distinct) or n_wordy > 0
    if not (is_many or has_reason) or any(map(_CODE.fullmatch, texts)):
        return None
    parsed = parse(cells, find_clock(cells) if is_many else None)
    n_read, n_odd = int((~np.isnan(parsed.numbers)).sum()), len(parsed.odd)
    n_refused = len(_list_refused([distinct[place] for place in parsed.odd]))
    if n_read + n_refused > MOST_CATEGORIES:
        return None if _is_mixture(n_odd - n_refused, len(distinct)) else parsed
    if not n_odd:
        return parsed
    # A few fractions are still quantities if their column is text only by a slip.
    are_slips = n_odd < n_read and not _list_common(cells, parsed.odd)
    return parsed if are_slips and has_fractions(parsed.numbers) else None


def _is_mixture(n_words: int, n_distinct: int) -> bool:
    return n_words > max(_MOST_WORDS, _MOST_WORDS_SHARE * n_distinct)


def _list_refused(values: list[Any]) -> list[Any]:
    """Return those that are numbers of one unit, or else times, in a form that is not read."""
    texts = [value for value in values if isinstance(value, str)]
    if times := list(filter(_LOCAL_TIME.fullmatch, texts)):
        return times
    units = {text: match["unit"] for text in texts if (match := _NUMERAL.fullmatch(text))}
    usual = [unit for unit, _ in Counter(units.values()).most_common(1)]
    return [text for text, unit in units.items() if unit in usual]


def _list_common(cells: Cells, places: list[int]) -> list[Any]:
    counts, common = cells.tally(), []
    for place in places:
        text = str(cells.distinct[place])
        least = float(_COMMON_ROWS)
        if not _BOUND.fullmatch(text):  # leaving a bound out would take away just the extremes
            least = max(least, _COMMON_SHARE * len(cells.indices))
        if counts[place] >= least and not text.startswith("#"):  # as a spreadsheet's errors do
            common.append(cells.distinct[place])
    return common


def spread_checked(name: Hashable, cells: Cells, parsed: Parsed, doubt: type[Warning]) -> Array:
    """Return each row's number. A few odd cells count as missing, and give the warning `doubt`."""
    reject_infinite(name, parsed.numbers)
    counts = cells.tally() if parsed.odd else np.empty(0)
    if places := [place for place in parsed.odd if counts[place]]:
        odd = [cells.distinct[place] for place in places]
        is_wordy = _is_mixture(len(odd), int(np.count_nonzero(counts)))
        _refuse_odd(name, odd, _list_common(cells, places), is_wordy, parsed.clock)
        warn(
            f"Column {name!r} is continuous, but holds {quote_some(odd)} in "
            f"{counts[places].sum():,} of its cells. These count as missing.",
            doubt,
        )
    return cells.spread(parsed.numbers)


def _refuse_odd(
    name: Hashable, odd: list[Any], common: list[Any], is_wordy: bool, clock: Clock | None
) -> None:
    """Leaving out "1,200" beside 900 would take away just the large values."""
    refused = _list_refused(odd)
    if refused and _LOCAL_TIME.fullmatch(refused[0]):
        problem = (
            f"holds dates or times such as {refused[0]!r}. Only ISO 8601 is read, since other "
            "forms can mean two things. Convert it first, as pd.to_timedelta or "
            "pd.to_datetime(column, format='%d/%m/%Y') does."
        )
    elif refused and clock is None:
        problem = (
            f"holds numbers such as {refused[0]!r}, which are not plain. Read the file with the "
            "right read_csv(decimal=',') or read_csv(thousands=','), or remove the currency sign "
            "or unit and call pd.to_numeric."
        )
    elif mistyped := [value for value in odd if not isinstance(value, str)]:
        problem = f"is continuous, but holds {mistyped[0]!r}, which is not {describe_one(clock)}."
    elif common or is_wordy:
        shown = (common or odd)[:5]
        problem = (
            f"is continuous, but often holds {quote_some(shown)}. Replace that by what it means, "
            f"or by NaN, as read_csv(na_values={shown!r}) does."
        )
    else:
        return
    raise ValueError(f"Column {name!r} {problem} {_OR_AS_CATEGORIES}")


def describe_one(clock: Clock | None) -> str:
    return "a number" if clock is None else "a duration" if clock.is_duration else "a date"


def read_numbers(name: Hashable, values: Any, clock: Clock | None, doubt: type[Warning]) -> Array:
    """Return a column that is known to be continuous as floats, with NaN where it is missing."""
    if clock is None and isinstance(values, np.ndarray) and values.dtype == float:
        reject_infinite(name, values)
        return values
    times = as_times(values)
    if clock is not None and times is not None and (times.dtype.kind == "m") == clock.is_duration:
        return clock.count_days(times)
    cells = drop_placeholders(factorize(name, values))
    return spread_checked(name, cells, parse(cells, clock), doubt)


def reject_infinite(name: Hashable, numbers: Array) -> None:
    if (infinite := numbers[np.abs(numbers) > _LARGEST]).size:
        raise ValueError(
            f"Column {name!r} holds {infinite[0]}. Replace it by a finite number, or by NaN if "
            "the value is not known."
        )


def reject_fractions(name: Hashable, values: Iterable[Any]) -> None:
    """Refuse what can be no category, unless the user has said that it is."""
    for value in values:
        if isinstance(value, complex):
            raise ValueError(f"Complex data not supported: column {name!r} holds {value}.")
        if isinstance(value, float | Decimal):
            reject_infinite(name, np.array([value], float))
        if is_number(value) and value != int(value):
            raise ValueError(
                f"Column {name!r} holds {value}, which is not a whole number, but is read as "
                f"categories. If it holds quantities, list it in continuous. {_OR_AS_CATEGORIES}"
            )
