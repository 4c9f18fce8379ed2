"""Finding the states of a categorical training column."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from skbn._data.arranging import hardly_repeats
from skbn._data.table import MISSING, OrderedStates, States, Variable
from skbn._data.tally import FEWEST_SHARING, as_numbers_of_rows
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES
from skbn._schema.cells import Cells
from skbn._schema.identifiers import pool_rare_values
from skbn._schema.quantities import MOST_CATEGORIES, reject_fractions
from skbn._schema.reading import Reading, TrainingColumn
from skbn._schema.text import drop_placeholders, is_placeholder, merge_spellings
from skbn._validation import is_number, warn
from skbn.exceptions import IdentifierWarning, SpellingWarning


def read_literally(name: Hashable, cells: Cells, declared: States | None) -> TrainingColumn:
    """Read a column whose states the user has given, or the class."""
    if declared is not None:
        known = set(declared)
        for value, count in zip(cells.distinct, cells.tally(), strict=True):
            if count and value not in known and not is_placeholder(value):
                raise ValueError(
                    f"Column {name!r} holds {value!r}, which categories does not list."
                )
        return encode_states(name, declared, cells)
    if cells.is_categorical:
        states = OrderedStates(cells.distinct) if cells.dtype.ordered else tuple(cells.distinct)
        return encode_states(name, states, cells)
    reject_fractions(name, cells.distinct)
    states = sort_states(cells.distinct)
    if len(merge_spellings(name, drop_placeholders(cells)).distinct) < len(states):
        warn(
            f"The class {name!r} has spellings of one word, or placeholders, among its values "
            f"{states[:20]}. Each counts as a class of its own.",
            SpellingWarning,
        )
    return encode_states(name, states, cells)


def read_labels(
    name: Hashable, cells: Cells, weights: Array | None, may_ignore: bool
) -> TrainingColumn:
    """Read a column that holds no quantities, and has lost its placeholders."""
    reject_fractions(name, cells.distinct)
    is_many = len(cells.distinct) > MOST_CATEGORIES
    if is_many and may_ignore and hardly_repeats(cells.tally()):
        return _ignore(name, cells, "an identifier")
    merged = kept = merge_spellings(name, cells)
    if is_many and all(isinstance(value, str) for value in merged.distinct):
        kept = pool_rare_values(merged, merged.tally(as_numbers_of_rows(weights)))
        if not kept.distinct and may_ignore:
            return _ignore(name, cells, f"no value is in {FEWEST_SHARING} rows")
    if "NA" in kept.distinct:
        warn(
            f"Column {name!r} holds 'NA', which counts as a state, and not as missing. Replace it "
            "by NaN, or if it is a real value, give the column the 'category' dtype.",
            SpellingWarning,
        )
    if kept is merged or not kept.distinct:
        column = encode_states(name, sort_states(merged.distinct), merged)
    else:
        column = encode_states(name, (*sort_states(kept.distinct), None), kept)
        note = f"values of under {FEWEST_SHARING} rows share the unnamed state None"
        reading = Reading(is_pooled=True, n_missing=_count_missing(cells.indices), note=note)
        column = column._replace(reading=reading)
    n_spellings, n_words = len(cells.distinct), len(merged.distinct)
    return column.noting(f"{n_spellings:,} spellings are {n_words:,} states", n_words < n_spellings)


def _ignore(name: Hashable, cells: Cells, note: str) -> TrainingColumn:
    if not isinstance(cells.distinct[0], str):
        warn(
            f"Column {name!r} hardly repeats a value, and so is ignored as an identifier. If it is "
            "a quantity, list it in continuous. Otherwise drop it.",
            IdentifierWarning,
        )
    return TrainingColumn(Reading(True, n_missing=_count_missing(cells.indices), note=note))


def encode_states(name: Hashable, states: States, cells: Cells) -> TrainingColumn:
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} states, and the limit is {MAX_STATES:,}. Drop it "
            "if it is an identifier, list it in continuous if it is a quantity, or merge its rare "
            "values."
        )
    index = {state: code for code, state in enumerate(states)}
    listed = [index.get(value, MISSING) for value in cells.distinct]
    codes = cells.translate(listed, index.get(None, MISSING))
    return TrainingColumn(Reading(n_missing=_count_missing(codes)), Variable(name, states), codes)


def _count_missing(codes: Array) -> int:
    return int(np.count_nonzero(codes == MISSING))


def sort_states(values: Iterable[Any]) -> States:
    states = [int(value) if is_number(value) else value for value in values]
    try:
        return tuple(sorted(states))
    except TypeError:
        return tuple(sorted(states, key=lambda state: (type(state).__name__, str(state))))
