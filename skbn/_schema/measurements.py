"""Telling continuous variables from categories, and saying so where the guess may be wrong."""

import re
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from skbn._kernels.jit import Array
from skbn._schema.cells import Cells
from skbn._validation import is_number, quote_some, warn
from skbn.exceptions import MeasurementWarning

MOST_CATEGORIES = 10  # a numeric column of more distinct values is likelier a continuous variable
# Numbers as people and spreadsheets write them: 1,73 or $1,200.50 or 45 % or (12).
_NUMERAL = re.compile(r"[\s$€£¥(+−-]*[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[\s$€£¥%)]*")
_LARGEST = 1e300  # beyond it, the width of a bin could overflow
_LEAST_NUMBERS = 0.8  # the share of a column's values for the rest to be odd cells among numbers


def is_many_numbers(numbers: Array) -> bool:
    """Say whether a column's distinct values, NaN if no number, look continuous."""
    n_numbers = int((~np.isnan(numbers)).sum())
    return n_numbers > MOST_CATEGORIES and n_numbers >= _LEAST_NUMBERS * len(numbers)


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
                "categories. If it holds quantities, list it in continuous when fitting. If the "
                "values are labels, give the column the 'category' dtype."
            )


def read_continuous(name: Hashable, cells: Cells) -> Array:
    """Return the distinct values of a continuous column as numbers; NaN for its few odd cells."""
    numbers = cells.to_numbers(read_text=True)
    reject_infinite(name, numbers)
    if not np.isnan(numbers).any():
        return numbers
    counts = cells.tally()
    places = np.flatnonzero(np.isnan(numbers) & (counts > 0))
    odd = [cells.distinct[place] for place in places]
    is_placeholder = len(odd) <= (1 - _LEAST_NUMBERS) * np.count_nonzero(counts)
    # Leaving out "1,200" beside 900 would take away just the large values.
    is_numeral = [isinstance(value, str) and _NUMERAL.fullmatch(value) for value in odd]
    if not is_placeholder or any(is_numeral):
        raise ValueError(
            f"Column {name!r} is read as continuous, but holds values that are not plain "
            f"numbers: {quote_some(odd)}. Turn them into numbers or NaN, or give the column the "
            "'category' dtype and leave it out of continuous."
        )
    if odd:
        warn(
            f"Column {name!r} is continuous, but holds {quote_some(odd)} in "
            f"{counts[places].sum():,} of its cells. These count as missing.",
            MeasurementWarning,
        )
    return numbers


def warn_of_numbers_as_text(name: Hashable, distinct: Sequence[Any]) -> bool:
    """Return whether there was cause to."""
    texts = [value for value in distinct if isinstance(value, str)]
    odd = [text for text in texts if not _NUMERAL.fullmatch(text)]
    n_numerals = len(texts) - len(odd) + sum(map(is_number, distinct))
    has_decimals = any("." in text for text in set(texts).difference(odd))
    looks_measured = n_numerals > MOST_CATEGORIES or (has_decimals and bool(odd))
    if not texts or not looks_measured or n_numerals < _LEAST_NUMBERS * len(distinct):
        return False
    if odd:
        cause = f"holds numbers, but also {quote_some(odd)}"
        remedy = f"replace that by NaN, as read_csv(na_values={odd[:5]!r}) does"
    else:
        cause = f"holds numbers as text, such as {texts[0]!r}"
        remedy = "convert it to numbers, as read_csv does with the right decimal and thousands"
    warn(
        f"Column {name!r} {cause}, so each of its {len(distinct):,} values is a state of its own. "
        f"If it is continuous, {remedy}. If not, give it the 'category' dtype.",
        MeasurementWarning,
    )
    return True


def warn_of_times(name: Hashable, distinct: Sequence[Any]) -> None:
    if len(distinct) > MOST_CATEGORIES and isinstance(distinct[0], date | timedelta):
        warn(
            f"Column {name!r} holds {len(distinct):,} dates or durations, and each is a state of "
            "its own. To have them binned, turn them into numbers, such as days, and pass "
            "continuous=\"numeric\". If they are labels, give the column the 'category' dtype.",
            MeasurementWarning,
        )


def warn_of_whole_numbers(names: Sequence[Hashable]) -> None:
    warn(
        f"These columns hold over {MOST_CATEGORIES} distinct whole numbers, and each number is a "
        f"state of its own: {quote_some(names, 20)}. If they are quantities, pass "
        'continuous="numeric" to the learner to have them binned (structure__continuous in a '
        "classifier, selector or bootstrap). If not, give them the 'category' dtype.",
        MeasurementWarning,
    )
