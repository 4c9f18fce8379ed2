"""Encoding new values with a network's states, and noticing those that only seem to be new."""

import datetime
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.bins import Bins
from skbn._data.table import MISSING, OrderedStates, States, Variable, has_fractions
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES
from skbn._schema import quantities
from skbn._schema.cells import Cells, factorize
from skbn._schema.columns import plain
from skbn._schema.reading import Reading
from skbn._schema.text import (
    NUMBER_TEXT,
    are_one_word,
    drop_placeholders,
    is_placeholder,
    merge_spellings,
    normalise,
)
from skbn._schema.times import Clock
from skbn._validation import is_number, quote_some, warn
from skbn.exceptions import ModelWarning, UnseenValueWarning

_BY_CHANCE = 1e-3  # that an ordinary column gets a warning for a common new value


class Matched(NamedTuple):
    """One column of new rows."""

    cells: Array  # its codes, or its numbers
    numbers: Array | None = None  # if it is continuous, be it binned or not
    is_unseen: Array | None = None  # if some of its categories are none of the states


def _meaning(value: Any) -> Hashable:
    """Return what is left of a value without its type, case and spacing."""
    if isinstance(value, datetime.date):
        return pd.Timestamp(value)
    text = normalise(value)
    if NUMBER_TEXT.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        return pd.Timestamp(datetime.datetime.fromisoformat(text))
    return text.casefold()


def find_lookalikes(values: Sequence[Any], states: States) -> list[list[int]]:
    """Return, for each value, the states that differ from it at most in type, case or spacing."""
    by_meaning = defaultdict(list)
    for code, state in enumerate(states):
        if state is not None:
            by_meaning[_meaning(state)].append(code)
    return [by_meaning.get(_meaning(value), []) for value in values]


def _is_surely(value: Any, state: Any) -> bool:
    """Say whether a value must be its lookalike. "mm" and "07" need not be "MM" and "7"."""
    if not (isinstance(value, str) and isinstance(state, str)):
        return True
    return are_one_word({normalise(value), normalise(state)})


def is_missing(value: Any) -> bool:
    return pd.isna(value) is True or is_placeholder(value)


def encode_number(name: Hashable, value: Any, clock: Clock | None) -> float:
    """Return one piece of evidence on a continuous variable."""
    (number,) = quantities.parse_values([value if is_number(value) else plain(value)], clock)
    if not np.isfinite(number):
        wanted = "one finite number" if clock is None else quantities.describe_one(clock)
        advice = "" if clock is None else " Give a value of pandas, or text in ISO 8601."
        raise ValueError(f"{name!r} is continuous, but {value!r} is not {wanted}.{advice}")
    return float(number)


def encode_value(variable: Variable, reading: Reading, value: Any) -> int:
    """Return the code of one piece of evidence, which must be a state, a value to bin or None."""
    name, states, bins = variable
    given, value = value, plain(value)
    if pd.isna(value) is not True and value in states:
        return states.index(value)
    if is_missing(value):
        return states.index(None) if None in states else MISSING
    if bins is not None:
        return int(bins.locate(np.array(encode_number(name, given, reading.clock))))
    (codes,) = find_lookalikes([value], states)
    if len(codes) == 1 and _is_surely(value, states[codes[0]]):
        return codes[0]
    if reading.is_pooled and not codes:
        return states.index(None)
    raise ValueError(f"{value!r} is not a state of {name!r}, which has {states[:20]}.")


def match_numbers(name: Hashable, reading: Reading, values: Any) -> Matched:
    numbers = quantities.read_numbers(name, values, reading.clock, UnseenValueWarning)
    return Matched(numbers, numbers)


def match_bins(variable: Variable, reading: Reading, values: Any) -> Matched:
    """A value may also be one of the bins itself."""
    name, states, bins = variable
    assert bins is not None
    of_missing = states.index(None) if None in states else MISSING
    if values.dtype.kind != "O":
        numbers, others = match_numbers(name, reading, values).cells, np.array(of_missing)
    else:
        cells = drop_placeholders(factorize(name, values))
        parsed = quantities.parse(cells, reading.clock)
        named = np.full(len(cells.distinct), of_missing)
        odd, index = [], {state: code for code, state in enumerate(states)}
        for place in parsed.odd:
            value = cells.distinct[place]
            if found := [index[value]] if value in index else find_lookalikes([value], states)[0]:
                named[place] = found[0]
            else:
                odd.append(place)
        numbers = quantities.spread_checked(
            name, cells, parsed._replace(odd=odd), UnseenValueWarning
        )
        others = cells.translate(named, of_missing)
    return Matched(np.where(np.isnan(numbers), others, bins.locate(numbers)), numbers)


def match_states(variable: Variable, reading: Reading, values: Any, n_trained: float) -> Matched:
    """`n_trained` is the number of training rows, or 0 if that is not known."""
    cells, states = factorize(variable.name, values), variable.states
    index = {state: code for code, state in enumerate(states)}
    of_missing = index.get(None, MISSING)
    listed = [index.get(value, MISSING) for value in cells.distinct]
    if MISSING not in listed:
        return Matched(cells.translate(listed, of_missing))
    codes = np.array(listed)
    is_empty = (codes == MISSING) & np.array(list(map(is_placeholder, cells.distinct)))
    if states != (None,):
        codes = _match_unseen(variable, reading, cells, np.where(is_empty, 0, codes), n_trained)
    is_unseen = np.append((codes == MISSING) & ~is_empty, False)[cells.indices]
    codes[is_empty] = of_missing
    return Matched(cells.translate(codes, of_missing), None, is_unseen if is_unseen.any() else None)


def _match_unseen(
    variable: Variable, reading: Reading, cells: Cells, exact_codes: Array, n_trained: float
) -> Array:
    """Return the codes with lookalikes matched too, and warn of whatever seems a mistake."""
    name, states, _ = variable
    codes, counts = exact_codes.copy(), cells.tally()
    places = np.flatnonzero((codes == MISSING) & (counts > 0)).tolist()
    values = [cells.distinct[place] for place in places]
    respelt, ambiguous, unseen = {}, list[Any](), list[Any]()
    for place, value, alike in zip(places, values, find_lookalikes(values, states), strict=True):
        if len(alike) == 1:
            codes[place] = alike[0]
            if not _is_surely(value, states[alike[0]]):
                respelt[value] = states[alike[0]]
        elif reading.is_pooled and not alike:
            codes[place] = states.index(None)
        else:
            (ambiguous if alike else unseen).append(value)
    if respelt:
        warn(
            f"Column {name!r} holds {quote_some(respelt)}, which fit never saw. They are taken for "
            f"{quote_some(respelt.values())}; spell them as in the training data.",
            UnseenValueWarning,
        )
    if complexes := [value for value in unseen if isinstance(value, complex)]:
        quantities.reject_fractions(name, complexes)
    numbers = quantities.parse_values(list(filter(is_number, unseen)), None)
    quantities.reject_infinite(name, numbers)
    kinds = {is_number(state) for state in states if state is not None}
    of_other_kind = [value for value in unseen if is_number(value) not in kinds]
    if ambiguous:
        problem = f"holds {quote_some(ambiguous)}, which could each mean several of its states"
    elif of_other_kind:
        problem = f"holds {quote_some(of_other_kind)}, but its states are of another type"
    elif has_fractions(numbers) and not any(isinstance(state, float) for state in states):
        problem = f"holds {quote_some(unseen)}, but was read as categories, and not as continuous"
    elif counts[codes == MISSING].sum() > counts.sum() / 2:
        problem = f"mostly holds values that fit never saw: {quote_some(unseen)}"
    elif common := _list_too_common(cells, counts * (codes == MISSING), n_trained):
        problem = f"often holds {quote_some(common)}, which fit never saw"
    else:
        return codes
    warn(
        f"Column {name!r} {problem}. Such values count as unobserved. Its states are "
        f"{quote_some(states)}.",
        UnseenValueWarning,
    )
    return codes


def find_new_states(variable: Variable, reading: Reading, values: Any) -> States:
    """Return the values of a column that resemble no state, or raise if they cannot become one."""
    name, states, bins = variable
    if bins is not None or reading.is_pooled:
        return ()
    cells, known = factorize(name, values), set(states)
    if not (cells.is_categorical or known.issuperset(cells.distinct)):
        cells = merge_spellings(name, drop_placeholders(cells))
    pairs = zip(cells.distinct, cells.tally(), strict=True)
    unknown = [value for value, count in pairs if count and value not in known]
    pairs = zip(unknown, find_lookalikes(unknown, states) if unknown else (), strict=True)
    if not (new := [value for value, alike in pairs if not alike]):
        return ()
    kinds = {is_number(state) for state in states if state is not None}
    if isinstance(states, OrderedStates):
        obstacle = "its states have an order"
    elif has_fractions(quantities.parse_values(list(filter(is_number, new)), None)):
        obstacle = "it is not continuous"
    elif any(is_number(value) not in kinds for value in new):
        obstacle = "its states are of another type"
    elif len(states) + len(new) > MAX_STATES:
        obstacle = f"the limit is {MAX_STATES:,} states"
    else:
        return tuple(sorted((int(value) if is_number(value) else value for value in new), key=str))
    raise ValueError(
        f"Column {name!r} holds {quote_some(new)}, which cannot join its states "
        f"{quote_some(states)}, since {obstacle}. Correct the values, or fit again."
    )


def _list_too_common(cells: Cells, counts: Array, n_trained: float) -> list[Any]:
    """Return the new values of which chance would hardly have left all rows out of training."""
    log_chances = -counts * np.log1p(n_trained / len(cells.indices))
    is_common = (counts > 2) & (log_chances < np.log(_BY_CHANCE / len(counts)))
    return [cells.distinct[place] for place in np.flatnonzero(is_common)]


def warn_of_far_values(
    name: Hashable, bins: Bins, clock: Clock | None, numbers: Array, n_ranges: float
) -> None:
    """Warn of numbers that lie more than so many times the training range beyond it."""
    margin = n_ranges * (bins.edges[-1] - bins.edges[0])
    far = numbers[(numbers < bins.edges[0] - margin) | (numbers > bins.edges[-1] + margin)]
    if len(far) and len(bins.edges) > 2:
        values = np.concatenate([bins.quantiles.ravel()[[0, -1]], np.unique(far)])
        texts = map("{:g}".format, values) if clock is None else map(str, clock.to_cells(values))
        lowest, highest, *shown = texts
        warn(
            f"{name!r} is {', '.join(shown[:5])}, but its training values run from about {lowest} "
            f"to {highest}, so no row supports the answer. Check the units, or "
            "whether this stands for a missing value.",
            ModelWarning,
        )
