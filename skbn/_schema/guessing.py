"""Telling what kind of variable one training column is."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import has_fractions
from skbn._kernels.jit import Array
from skbn._schema import quantities, states
from skbn._schema.cells import Cells, factorize
from skbn._schema.columns import Columns
from skbn._schema.continuous import ContinuousReader
from skbn._schema.identifiers import are_row_numbers
from skbn._schema.layout import MADE_UP_NAME
from skbn._schema.options import ColumnOptions
from skbn._schema.quantities import MOST_CATEGORIES, Parsed
from skbn._schema.reading import Reading, TrainingColumn
from skbn._schema.text import drop_placeholders
from skbn._schema.times import Clock, as_times
from skbn._validation import is_number
from skbn.exceptions import MeasurementWarning

# Integer codes start near 0, where ages do not. A hundred rows of Munin or Pathfinder can lack the
# first nine and half of all, and the largest variable of those has 63 states.
_LAST_START, _LEAST_SEEN, _MOST_CODES = 10, 0.45, 64


class ColumnReader:
    def __init__(self, columns: Columns, options: ColumnOptions) -> None:
        self._weights, self._options = columns.weights, options
        self._continuous = ContinuousReader(columns, options)

    def read(self, name: Hashable, values: Any, is_quantity: bool) -> TrainingColumn:
        """`is_quantity` says that it is known to be continuous."""
        options = self._options
        if name in options.hidden and not self._has_hidden_states(name, values):
            return TrainingColumn(
                Reading(n_missing=len(values)), numbers=np.full(len(values), np.nan)
            )
        if isinstance(name, str) and MADE_UP_NAME.fullmatch(name) and pd.isna(values).all():
            return TrainingColumn(
                Reading(True, n_missing=len(values), note="no name and no values")
            )
        is_literal = isinstance(values.dtype, pd.CategoricalDtype) or name in options.declared
        if (is_literal or name == options.target) and not is_quantity:
            return states.read_literally(name, factorize(name, values), options.declared.get(name))
        may_guess = options.guess is not None

        # These two spare factorizing, which is slow where nearly every value is distinct.
        is_float = isinstance(values, np.ndarray) and values.dtype == float
        if is_float and (is_quantity or (may_guess and has_fractions(values))):
            quantities.reject_infinite(name, values)
            return self._continuous.read(name, values)
        times = as_times(values)
        if times is not None and (is_quantity or (may_guess and times.nunique() > MOST_CATEGORIES)):
            clock = Clock.of(times)
            return self._continuous.read(name, clock.count_days(times), clock)

        given = factorize(name, values)
        cells, parsed = drop_placeholders(given), None
        if is_quantity:
            parsed = quantities.parse(cells, quantities.find_clock(cells))
        elif may_guess:
            parsed = quantities.guess_quantities(cells, had_placeholders=cells is not given)
        if parsed is None:
            column = states.read_labels(name, cells, self._weights, name not in options.linked)
        else:
            is_text = cells.dtype.kind in "OU" and any(isinstance(v, str) for v in cells.distinct)
            column = self._read_parsed(name, cells, parsed, is_quantity)
            column = column.noting("read from text", is_text)
        return column.noting("placeholders are missing values", cells is not given)

    def _read_parsed(
        self, name: Hashable, cells: Cells, parsed: Parsed, is_quantity: bool
    ) -> TrainingColumn:
        """Whole numbers may be categories, codes or row numbers. All else is continuous."""
        options, known = self._options, np.unique(parsed.numbers[~np.isnan(parsed.numbers)])
        quantities.reject_infinite(name, known)
        is_whole = not (is_quantity or parsed.clock or parsed.odd or has_fractions(known))
        is_few = len(known) <= MOST_CATEGORIES
        if is_whole and (is_few or (options.takes_codes and _are_codes(known))):
            if cells.dtype.kind not in "iuf":
                cells = cells.relabel(list(map(_as_whole, cells.distinct, parsed.numbers.tolist())))
            column = states.encode_states(name, tuple(sorted(map(int, cells.distinct))), cells)
            return column._replace(may_be_quantity=not is_few)
        numbers = quantities.spread_checked(name, cells, parsed, MeasurementWarning)
        n_missing = int(np.isnan(numbers).sum())
        may_ignore = is_whole and options.guess == "auto" and name not in options.linked
        if may_ignore and are_row_numbers(known, len(numbers) - n_missing):
            reading = Reading(is_ignored=True, n_missing=n_missing, note="row numbers")
            return TrainingColumn(reading, numbers=numbers, may_be_quantity=True)
        column = self._continuous.read(name, numbers, parsed.clock)
        return column.noting("stray words are missing values", bool(parsed.odd))

    def _has_hidden_states(self, name: Hashable, values: Any) -> bool:
        """Say whether a hidden variable is coded, and raise if nothing tells what it is."""
        listed = self._options.declared.get(name, getattr(values.dtype, "categories", None))
        if listed is not None and len(listed) > 1:
            return True
        is_numeric = values.dtype.kind == "f" or name in self._options.measurements
        if listed is None and is_numeric and self._options.keeps(name):
            return False
        raise ValueError(
            f"{name!r} has no values, so it is a hidden variable. Give it two or more states, as "
            f"in categories={{{name!r}: [0, 1]}}. For a continuous one, fill its column with NaN "
            "and pass continuous_model='gaussian'."
        )


def _are_codes(numbers: Array) -> bool:
    """They are distinct, whole and rising."""
    is_run = len(numbers) >= _LEAST_SEEN * numbers[-1]
    return bool(-1 <= numbers[0] <= _LAST_START and numbers[-1] <= _MOST_CODES and is_run)


def _as_whole(value: Any, number: float) -> int | None:
    """A float could not hold every digit of a large integer."""
    return None if np.isnan(number) else int(value if is_number(value) else number)
