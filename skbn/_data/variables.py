"""Finding the states of one training column, and its codes."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from skbn._data import measurements
from skbn._data.bins import Bins
from skbn._data.cells import Cells, is_number
from skbn._data.columns import Columns
from skbn._data.cuts import choose_n_bins, cut_by_class, cut_by_weight
from skbn._data.encoding import BinRule, Encoding
from skbn._data.table import MISSING, OrderedStates, States, Variable
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES
from skbn._validation import warn
from skbn.exceptions import SpellingWarning

# "NA" and "None" are left out: they are often real values.
_PLACEHOLDERS = {"", "?", "n/a", "#n/a", "nan", "<na>", "null"}
_TRACE = 1e-9  # of a row, which keeps its value within the range


def is_open_to_guess(name: Hashable, cells: Cells, encoding: Encoding) -> bool:
    """Say whether nothing but its values tells what kind of column this is."""
    is_stated = name in encoding.declared or name in encoding.measurements
    return not (is_stated or cells.is_categorical or name == encoding.target)


def is_continuous(name: Hashable, cells: Cells, encoding: Encoding) -> bool:
    if encoding.guess is None or not is_open_to_guess(name, cells, encoding):
        return name in encoding.measurements
    numbers = cells.to_numbers()
    is_numeric = encoding.guess == "numeric" and measurements.is_many_numbers(numbers)
    return is_numeric or measurements.has_fractions(numbers)


def encode_column(
    name: Hashable, cells: Cells, encoding: Encoding, columns: Columns, classes: Array | None
) -> tuple[Variable, Array]:
    """`classes` numbers the class of each row, if there is one."""
    bins = None
    if is_continuous(name, cells, encoding):
        numbers = measurements.read_continuous(name, cells)
        rule, is_set = encoding.bin_rules[name], columns.is_set.get(name)
        bins = _fit_bins(cells, numbers, rule, columns.weights, is_set, classes)
        states = () if bins is None else bins.intervals
        codes = cells.translate([MISSING] * len(numbers) if bins is None else bins.locate(numbers))
    else:
        states = _find_states(name, cells, encoding)
        index = {state: code for code, state in enumerate(states)}
        codes = cells.translate([index.get(value, MISSING) for value in cells.distinct])
    if (encoding.missing[name] == "category" or not states) and codes.min() == MISSING:
        codes = np.where(codes == MISSING, np.int16(len(states)), codes)
        states = type(states)((*states, None))
    return Variable(name, states, bins), codes


def _fit_bins(
    cells: Cells,
    numbers: Array,
    rule: BinRule,
    weights: Array | None,
    is_set: Array | None,
    classes: Array | None,
) -> Bins | None:
    """Return the bins of a column with these distinct `numbers`, or None if it has none."""
    masses = cells.tally(weights)
    present = ~np.isnan(numbers) & (masses > 0)
    if not present.any():
        return None
    values, places = np.unique(numbers[present], return_inverse=True)
    masses, cuts = np.bincount(places, masses[present]), np.empty(0)
    if isinstance(rule, tuple):
        cuts = np.array(rule)
    elif rule is None and classes is not None:
        place_of = np.full(len(numbers) + 1, MISSING)
        place_of[np.flatnonzero(present)] = places
        row_places = place_of[cells.indices]
        rows = np.flatnonzero((row_places != MISSING) & (classes != MISSING))
        row_weights = np.ones(len(rows)) if weights is None else weights[rows]
        if rows.size:
            cuts = cut_by_class(values, row_places[rows], classes[rows], row_weights)
    # A continuous variable that tells nothing of the class by itself may still do so beside others.
    if not cuts.size:
        n_bins = rule if isinstance(rule, int) else choose_n_bins(masses.sum())
        cuts = cut_by_weight(values, masses, n_bins)
    if is_set is not None:  # values that were set must not shape a bin that has others
        of_free = cells.tally(~is_set * (1.0 if weights is None else weights))
        free, codes = np.bincount(places, of_free[present]), cuts.searchsorted(values, "right")
        masses = np.where(np.bincount(codes, free)[codes] > 0, free + _TRACE * masses, masses)
    return Bins.around(cuts, values, masses)


def _find_states(name: Hashable, cells: Cells, encoding: Encoding) -> States:
    if name in encoding.declared:
        states = encoding.declared[name]
        _check_declared(name, cells, states)
    elif cells.is_categorical:
        states = OrderedStates(cells.distinct) if cells.dtype.ordered else tuple(cells.distinct)
    else:
        measurements.reject_fractions(name, cells.distinct)
        states = _sort([_as_state(value) for value in cells.distinct])
        if name != encoding.target:
            measurements.warn_of_times(name, states)
            if not measurements.warn_of_numbers_as_text(name, states):
                _warn_of_placeholders(name, states)
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} states, and the limit is {MAX_STATES:,}. "
            f"Drop it if it is an identifier, or merge its rare values. {measurements.BINNING_HINT}"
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
