"""Finding what kind of variable each training column is, with its states or bins."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.arranging import BINNING_HINT
from skbn._data.bins import Bins
from skbn._data.cuts import choose_n_bins, cut_by_class, cut_by_weight
from skbn._data.table import (
    MISSING,
    Header,
    OrderedStates,
    Scale,
    States,
    Table,
    Variable,
    has_fractions,
)
from skbn._data.tally import Tally
from skbn._kernels.jit import Array
from skbn._limits import MAX_COLUMNS, MAX_STATES
from skbn._schema import measurements
from skbn._schema.cells import Cells, factorize
from skbn._schema.columns import Columns, reject_missing
from skbn._schema.options import BinRule, ColumnOptions
from skbn._schema.weights import warn_of_scale
from skbn._validation import is_number, warn
from skbn.exceptions import MeasurementWarning, SpellingWarning

# "NA" and "None" are left out: they are often real values.
_PLACEHOLDERS = {"", "?", "n/a", "#n/a", "nan", "<na>", "null"}
_TRACE = 1e-9  # of a row, which keeps its value within the range


def list_intervals(bins: Bins) -> States:
    """Return the states of a binned variable."""
    return tuple(pd.Interval(*ends, "left") for ends in pairwise(bins.open_edges.tolist()))


def read_training_table(columns: Columns, options: ColumnOptions) -> Table:
    if len(columns.names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer; if the variables are in the rows, transpose X."
        )
    reader, coded, numbers = _ColumnReader(columns, options), list[Variable](), {}
    codes = np.empty((len(columns.names), columns.n_rows), np.int16)
    for name, values in columns.items():
        variable, cells = reader.read(name, values)
        if variable is None:
            numbers[name] = cells
        else:
            codes[len(coded)] = cells
            coded.append(variable)
    codes = codes[: len(coded)]
    if reader.whole_numbers:
        measurements.warn_of_whole_numbers(reader.whole_numbers)
    if options.keeps_numbers and not numbers:
        warn(
            "continuous_model is not 'bins', but no column is read as continuous, so all are "
            "categories. List the continuous columns in continuous.",
            MeasurementWarning,
        )
    if columns.weights is not None:
        warn_of_scale(Table(Header(coded), codes), columns.weights)
    header, values = Header(coded, map(Scale, numbers)), np.array(list(numbers.values()))
    return Table(header, codes, values, columns.weights).with_experiments(columns.is_set)


class _ColumnReader:
    def __init__(self, columns: Columns, options: ColumnOptions) -> None:
        self._columns, self._options = columns, options
        self.whole_numbers: list[Hashable] = []  # read as categories, though they have many values
        self._classes = None  # the number of each row's class, if there is one
        if (target := options.target) is not None and target not in options.measurements:
            self._classes = factorize(target, columns.values[columns.names.index(target)]).indices

    def read(self, name: Hashable, values: Any) -> tuple[Variable | None, Array]:
        """Return a coded variable with its codes, or None with the numbers of a continuous one."""
        options = self._options
        keeps_numbers = options.keeps_numbers and name not in options.binned
        if name in options.hidden and not self._has_hidden_states(name, values, keeps_numbers):
            return None, np.full(len(values), np.nan)
        if options.missing[name] == "error":
            reject_missing(name, values)
        is_stated = name in options.declared or name in options.measurements
        has_type = isinstance(values.dtype, pd.CategoricalDtype) or name == options.target
        guess = None if is_stated or has_type else options.guess
        is_continuous = name in options.measurements

        is_plain = keeps_numbers and isinstance(values, np.ndarray) and values.dtype == float
        if is_plain and (is_continuous or (guess and has_fractions(values))):  # spares factorizing
            measurements.reject_infinite(name, values)
            return self._keep(name, values)
        cells = factorize(name, values)
        if guess:
            numbers = cells.to_numbers()
            is_many = measurements.is_many_numbers(numbers)
            is_continuous = has_fractions(numbers) or (is_many and guess == "numeric")
            if is_many and not is_continuous:
                self.whole_numbers.append(name)
        if not is_continuous:
            states = _find_states(name, cells, options)
            index = {state: code for code, state in enumerate(states)}
            codes = cells.translate([index.get(value, MISSING) for value in cells.distinct])
            return self._add_missing_state(Variable(name, states), codes)
        numbers = measurements.read_continuous(name, cells)
        if keeps_numbers:
            return self._keep(name, cells.spread(numbers))
        weights, is_set = self._columns.weights, self._columns.is_set.get(name)
        bins = _fit_bins(
            cells.spread(numbers), options.bin_rules[name], weights, is_set, self._classes
        )
        if bins is None:
            return self._describe_empty(name)
        codes = cells.translate(bins.locate(numbers))
        return self._add_missing_state(Variable(name, list_intervals(bins), bins), codes)

    def _has_hidden_states(self, name: Hashable, values: Any, keeps_numbers: bool) -> bool:
        """Say whether a hidden variable is coded, and raise if nothing tells what it is."""
        states = self._options.declared.get(name, getattr(values.dtype, "categories", None))
        if states is not None and len(states) > 1:
            return True
        is_numeric = values.dtype.kind == "f" or name in self._options.measurements
        if states is None and is_numeric and keeps_numbers:
            return False
        raise ValueError(
            f"{name!r} has no values, so it is a hidden variable. Give it two or more states, as "
            f"in categories={{{name!r}: [0, 1]}}. For a continuous one, fill its column with NaN "
            "and pass continuous_model='gaussian'."
        )

    def _keep(self, name: Hashable, numbers: Array) -> tuple[Variable | None, Array]:
        is_missing = np.isnan(numbers)
        if is_missing.all():
            return self._describe_empty(name)
        if self._options.missing[name] == "category" and is_missing.any():
            raise ValueError(
                f"Column {name!r} is not binned, so a missing value cannot be a state, as "
                "missing='category' asks. Leave it out of a dict for missing, or name it in n_bins "
                "to have it binned."
            )
        return None, numbers

    def _describe_empty(self, name: Hashable) -> tuple[Variable, Array]:
        return Variable(name, (None,)), np.zeros(self._columns.n_rows, np.int16)

    def _add_missing_state(self, variable: Variable, codes: Array) -> tuple[Variable, Array]:
        name, states, _ = variable
        if (states and self._options.missing[name] != "category") or codes.min() != MISSING:
            return variable, codes
        widened = variable._replace(states=type(states)((*states, None)))
        return widened, np.where(codes == MISSING, np.int16(len(states)), codes)


def _fit_bins(
    numbers: Array,
    rule: BinRule,
    weights: Array | None,
    is_set: Array | None,
    classes: Array | None,
) -> Bins | None:
    """Return the bins of a column, or None if it has no numbers."""
    tally, cuts = Tally.of(numbers, weights), np.empty(0)
    values, masses, _ = tally
    if not len(values):
        return None
    if isinstance(rule, tuple):
        cuts = np.array(rule)
    elif rule is None and classes is not None:
        rows = np.flatnonzero(~np.isnan(numbers) & (classes != MISSING))
        row_weights = np.ones(len(rows)) if weights is None else weights[rows]
        if rows.size:
            places = values.searchsorted(numbers[rows])
            cuts = cut_by_class(values, places, classes[rows], row_weights)
    # A continuous variable that tells nothing of the class by itself may still do so beside others.
    if not cuts.size:
        n_bins = rule if isinstance(rule, int) else choose_n_bins(masses.sum())
        cuts = cut_by_weight(values, masses, n_bins)
    if is_set is not None:  # values that were set must not shape a bin that has others
        free = Tally.of(numbers, ~is_set * (1.0 if weights is None else weights)).weights
        codes = cuts.searchsorted(values, "right")
        masses = np.where(np.bincount(codes, free)[codes] > 0, free + _TRACE * masses, masses)
    return Bins.around(cuts, tally._replace(weights=masses))


def _find_states(name: Hashable, cells: Cells, options: ColumnOptions) -> States:
    if name in options.declared:
        states = options.declared[name]
        _check_declared(name, cells, states)
    elif cells.is_categorical:
        states = OrderedStates(cells.distinct) if cells.dtype.ordered else tuple(cells.distinct)
    else:
        measurements.reject_fractions(name, cells.distinct)
        states = _sort([_as_state(value) for value in cells.distinct])
        if name != options.target:
            measurements.warn_of_times(name, states)
            if not measurements.warn_of_numbers_as_text(name, states):
                _warn_of_placeholders(name, states)
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} states, and the limit is {MAX_STATES:,}. "
            f"Drop it if it is an identifier, or merge its rare values. {BINNING_HINT}"
        )
    _warn_of_spellings(name, states)
    return states


def _as_state(value: Any) -> Any:
    return int(value) if is_number(value) and not isinstance(value, int) else value


def _sort(states: list[Any]) -> States:
    try:
        return tuple(sorted(states))
    except TypeError:
        return tuple(sorted(states, key=lambda state: (type(state).__name__, str(state))))


def _warn_of_placeholders(name: Hashable, states: States) -> None:
    if found := [s for s in states if isinstance(s, str) and s.strip().lower() in _PLACEHOLDERS]:
        warn(
            f"Column {name!r} holds {measurements.quote_some(found)}, which counts as a state, and "
            "not as missing. Replace it by NaN, or give the column the 'category' dtype.",
            SpellingWarning,
        )


def _warn_of_spellings(name: Hashable, states: States) -> None:
    spellings = defaultdict(list)
    for state in states:
        spellings[unicodedata.normalize("NFKC", str(state)).strip().casefold()].append(state)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        warn(
            f"Column {name!r} has values that differ only in case, spacing, Unicode form or type: "
            f"{', '.join(map(str, alike[:5]))}. Each counts as a state of its own.",
            SpellingWarning,
        )


def _check_declared(name: Hashable, cells: Cells, states: States) -> None:
    known = set(states)
    for index, value in enumerate(cells.distinct):
        if value not in known and (cells.indices == index).any():
            raise ValueError(f"Column {name!r} holds {value!r}, which categories does not list.")
