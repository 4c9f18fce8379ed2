"""Encoding new values with a network's states, and noticing those that only seem to be new."""

import datetime
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.bins import Bins
from skbn._data.table import MISSING, OrderedStates, States, Variable, has_fractions
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES
from skbn._schema.cells import NUMBER_TEXT, Cells, factorize, to_number
from skbn._schema.columns import plain
from skbn._schema.measurements import reject_fractions, reject_infinite
from skbn._validation import is_number, quote_some, warn
from skbn.exceptions import ModelWarning, UnseenValueWarning

_BY_CHANCE = 1e-3  # that an ordinary column gets a warning for a common new value


def _meaning(value: Any) -> Hashable:
    """Return what is left of a value without its type, case and spacing."""
    if isinstance(value, datetime.date):
        return pd.Timestamp(value)
    text = " ".join(unicodedata.normalize("NFKC", str(value)).replace("\ufeff", "").split())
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


def _differ_only_in_type(value: Any, state: Any) -> bool:
    return not (isinstance(value, str) and isinstance(state, str))


def encode_value(variable: Variable, value: Any) -> int:
    """Return the code of one piece of evidence, which must be a state, a number to bin or None."""
    name, states, bins = variable
    number = to_number(value, read_text=True)
    value = None if pd.isna(value) is True else plain(value)
    if value in states:
        return states.index(value)
    if value is None:
        return MISSING
    if bins is not None:
        if not np.isfinite(number):
            raise ValueError(f"{name!r} is continuous, but {value!r} is not a finite number.")
        return int(bins.locate(np.array(number)))
    (codes,) = find_lookalikes([value], states)
    if len(codes) == 1 and _differ_only_in_type(value, states[codes[0]]):
        return codes[0]
    raise ValueError(f"{value!r} is not a state of {name!r}, which has {states[:20]}.")


def encode_values(variable: Variable, values: Any, n_trained: float) -> Array:
    """Return the codes of a column of new rows. What matches no state becomes MISSING.

    `n_trained` is the number of training rows, or 0 if that is not known.
    """
    cells, states = factorize(variable.name, values), variable.states
    if variable.bins is not None:
        numbers = cells.to_numbers(read_text=True)
        reject_infinite(variable.name, numbers)
        codes = variable.bins.locate(numbers)
    else:
        codes = np.full(len(cells.distinct), MISSING)
    index = {state: code for code, state in enumerate(states)}
    for place in np.flatnonzero(codes == MISSING).tolist():
        codes[place] = index.get(cells.distinct[place], MISSING)
    if (codes == MISSING).any() and states != (None,):
        codes = _match_unseen(variable, cells, codes, n_trained)
    return cells.translate(codes, index.get(None, MISSING))


def _match_unseen(variable: Variable, cells: Cells, exact_codes: Array, n_trained: float) -> Array:
    """Return the codes with lookalikes matched too, and warn of whatever seems a mistake."""
    name, states, bins = variable
    codes, counts = exact_codes.copy(), cells.tally()
    places = np.flatnonzero((codes == MISSING) & (counts > 0)).tolist()
    values = [cells.distinct[place] for place in places]
    respelt, ambiguous, unseen = {}, list[Any](), list[Any]()
    for place, value, alike in zip(places, values, find_lookalikes(values, states), strict=True):
        if len(alike) == 1:
            codes[place] = alike[0]
            if not _differ_only_in_type(value, states[alike[0]]):
                respelt[value] = states[alike[0]]
        else:
            (ambiguous if alike else unseen).append(value)
    if respelt:
        warn(
            f"Column {name!r} holds {quote_some(respelt)}, which fit never saw. They are taken for "
            f"{quote_some(respelt.values())}; spell them as in the training data.",
            UnseenValueWarning,
        )
    if complexes := [value for value in unseen if isinstance(value, complex)]:
        reject_fractions(name, complexes)
    numbers = np.array([to_number(value) for value in unseen])
    reject_infinite(name, numbers)
    kinds = {is_number(state) for state in states if state is not None}
    of_other_kind = [value for value in unseen if is_number(value) not in kinds]
    if bins is not None and unseen:
        problem = f"holds {quote_some(unseen)}, but is continuous"
    elif ambiguous:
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


def find_new_states(variable: Variable, values: Any) -> States:
    """Return the values of a column that resemble no state, or raise if they cannot become one."""
    name, states, bins = variable
    if bins is not None:
        return ()
    cells, known = factorize(name, values), set(states)
    pairs = zip(cells.distinct, cells.tally(), strict=True)
    unknown = [value for value, count in pairs if count and value not in known]
    pairs = zip(unknown, find_lookalikes(unknown, states) if unknown else (), strict=True)
    if not (new := [value for value, alike in pairs if not alike]):
        return ()
    kinds = {is_number(state) for state in states if state is not None}
    if isinstance(states, OrderedStates):
        obstacle = "its states have an order"
    elif has_fractions(np.array(list(map(to_number, new)))):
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


def read_numbers_of_bins(name: Hashable, column: Any) -> Array:
    """Return a binned column of new rows as numbers, with NaN for whatever is none."""
    cells = factorize(name, column)
    return cells.spread(cells.to_numbers(read_text=True))


def warn_of_far_values(name: Hashable, bins: Bins, numbers: Array, n_ranges: float) -> None:
    """Warn of numbers that lie more than so many times the training range beyond it."""
    lowest, highest = bins.quantiles[0, 0], bins.quantiles[-1, -1]
    margin = n_ranges * (bins.edges[-1] - bins.edges[0])
    far = numbers[(numbers < bins.edges[0] - margin) | (numbers > bins.edges[-1] + margin)]
    if len(far) and len(bins.edges) > 2:
        warn(
            f"{name!r} is {quote_some(np.unique(far).tolist())}, but its training values run from "
            f"{lowest:g} to {highest:g}. The answer is that for the nearest of those. Check the "
            "units, or whether this stands for a missing value.",
            ModelWarning,
        )


def encode_numbers(name: Hashable, column: Any) -> Array:
    """Return a column of new rows of a continuous variable. What is no number becomes NaN."""
    if isinstance(column, np.ndarray) and column.dtype == float:
        reject_infinite(name, column)
        return column
    cells = factorize(name, column)
    numbers = cells.to_numbers(read_text=True)
    reject_infinite(name, numbers)
    if (odd := np.flatnonzero(np.isnan(numbers) & (cells.tally() > 0))).size:
        warn(
            f"Column {name!r} holds {quote_some(cells.distinct[place] for place in odd)}, but is "
            "continuous. Such values count as unobserved.",
            UnseenValueWarning,
        )
    return cells.spread(numbers)
