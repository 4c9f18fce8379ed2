"""The one step from users' values to small integers."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skbn._kernels.columns import count_cells
from skbn._kernels.jit import Array
from skbn._model.limits import MAX_COLUMNS, MAX_STATES
from skbn._model.tables.columns import DISCRETISE_HINT, Columns, plain, reject_missing

MISSING = -1
_FEWEST_IDENTIFIER_ROWS = 20  # fewer rows may well be all different by chance

States = tuple[Any, ...]


@dataclass(eq=False)
class Table:
    """Discrete data: `codes[variable, row]` indexes `states[variable]`, or is MISSING."""

    names: list[Hashable]
    states: list[States]
    codes: Array

    @property
    def n_states(self) -> Array:
        return np.array([len(states) for states in self.states], np.int64)

    def count(self, family: Sequence[int], n_states: Array, n_cells: int) -> Array:
        """Count the joint states of `family`; a lone variable's missing cells come last."""
        counts = np.zeros((4, n_cells), np.int64)
        members = np.array(family, np.int64)
        count_cells(self.codes, members, n_states, np.empty(2048, np.int32), counts)
        return counts.sum(axis=0)

    def count_states(self) -> list[Array]:
        """Return, for each variable, how often each state occurs and then how often none does."""
        n_states = self.n_states
        return [self.count([index], n_states, size + 1) for index, size in enumerate(n_states)]

    def reorder(self, order: Sequence[int]) -> None:
        """Permute the variables in place: a copy would double the memory of a large fit."""
        self.names = [self.names[index] for index in order]
        self.states = [self.states[index] for index in order]
        for place, source in enumerate(order):
            while source < place:  # already swapped away
                source = order[source]
            self.codes[[place, source]] = self.codes[[source, place]]


def is_identifier(counts: Array) -> bool:
    """Say whether a column with these state counts never repeats a value."""
    return bool(counts.max() == 1 and counts.sum() >= _FEWEST_IDENTIFIER_ROWS)


def encode(columns: Columns, categories: Any = "auto", missing: str = "marginalize") -> Table:
    """Find each column's states, and encode it."""
    if len(columns.names) > MAX_COLUMNS:
        raise ValueError(
            f"X has {len(columns.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select fewer; if the variables are in the rows, transpose X."
        )
    if missing == "error":
        reject_missing(columns)
    declared = _declared_states(categories, columns.names)
    table = Table(list(columns.names), [], np.empty((len(columns.names), columns.n_rows), np.int16))
    for name, values, codes in zip(columns.names, columns.values, table.codes, strict=True):
        raw, found = _factorize(name, values)
        if name in declared:
            states = declared[name]
            _check_declared(name, raw, found, states)
        else:
            states = tuple(found) if _is_categorical(values) else _infer_states(name, found)
        _check_states(name, states)
        if (missing == "category" or not states) and None not in states and raw.min() < 0:
            states = (*states, None)
        _translate(raw, found, states, codes)
        table.states.append(states)
    return table


def encode_with(columns: Columns, states: Sequence[States]) -> Array:
    """Encode new rows with known states; a value that is not among them becomes MISSING."""
    codes = np.empty((len(states), columns.n_rows), np.int16)
    for name, values, known, out in zip(columns.names, columns.values, states, codes, strict=True):
        raw, found = _factorize(name, values)
        unseen = set(found).difference(known)
        if unseen and known != (None,):
            _check_unseen(name, unseen, known, _is_categorical(values))
        _translate(raw, found, known, out)
    return codes


def _is_categorical(values: Any) -> bool:
    return isinstance(values, pd.Categorical)


def _factorize(name: Hashable, values: Any) -> tuple[Array, list[Any]]:
    if _is_categorical(values):
        return values.codes, [plain(value) for value in values.categories.tolist()]
    if isinstance(values.dtype, pd.ArrowDtype) and "dictionary" in str(values.dtype):
        values = values.astype(object)
    try:
        raw, found = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"Column {name!r} cannot be encoded ({error}): every argument must be a string, "
            "a number or another hashable value."
        ) from error
    values = list(found) if found.dtype.kind in "mM" else found.tolist()
    # Arrow floats keep NaN apart from null.
    if found.dtype.kind == "f" and any(value != value for value in values):
        return _factorize(name, np.array([*values, np.nan], float)[raw])
    return raw, [plain(value) for value in values]


def _translate(raw: Array, found: list[Any], states: States, out: Array) -> None:
    if tuple(found) == states:
        out[:] = raw
        return
    index = {state: code for code, state in enumerate(states)}
    out[:] = np.array([index.get(value, MISSING) for value in (*found, None)], np.int16)[raw]


def _reject_continuous(name: Hashable, values: Any) -> None:
    for value in values:
        if isinstance(value, complex):
            raise ValueError(f"Complex data not supported: column {name!r} holds {value}.")
        if isinstance(value, float) and not value.is_integer():
            raise ValueError(
                f"Column {name!r} holds {value}, which is not a whole number. {DISCRETISE_HINT} "
                "If the values are labels, give the column the 'category' dtype."
            )


def _infer_states(name: Hashable, found: list[Any]) -> States:
    _reject_continuous(name, found)
    states = [int(value) if isinstance(value, float) else value for value in found]
    try:
        return tuple(sorted(states))
    except TypeError:
        return tuple(sorted(states, key=lambda state: (type(state).__name__, str(state))))


def _check_states(name: Hashable, states: States) -> None:
    if len(states) > MAX_STATES:
        raise ValueError(
            f"Column {name!r} has {len(states):,} states, and the limit is {MAX_STATES:,}. "
            f"Drop it if it is an identifier, or merge its rare values. {DISCRETISE_HINT}"
        )
    spellings = defaultdict(list)
    for state in states:
        spellings[str(state).strip().casefold()].append(state)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        warnings.warn(
            f"Column {name!r} has values that differ only in case, spacing or type: "
            f"{', '.join(map(str, alike[:5]))}. Each counts as a state of its own.",
            stacklevel=2,
        )


def _check_unseen(name: Hashable, unseen: set[Any], known: States, categorical: bool) -> None:
    if not categorical and not any(isinstance(state, float) for state in known):
        _reject_continuous(name, unseen)
    is_number = {isinstance(state, Real) for state in known if state is not None}
    if is_number.isdisjoint(isinstance(value, Real) for value in unseen):
        warnings.warn(
            f"Column {name!r} holds {min(unseen, key=repr)!r}, but its states are of another "
            f"type, such as {known[0]!r}. Such values count as unobserved.",
            stacklevel=2,
        )


def _declared_states(categories: Any, names: tuple[Hashable, ...]) -> dict[Hashable, States]:
    if categories is None or (isinstance(categories, str) and categories == "auto"):
        return {}
    if isinstance(categories, list | tuple) and len(categories) == len(names):
        categories = dict(zip(names, categories, strict=True))
    if not isinstance(categories, Mapping):
        raise ValueError(
            "categories must be 'auto', a dict from column to states, or one list of states for "
            f"each of the {len(names)} columns; got {categories!r}."
        )
    declared = {}
    for name, listed in categories.items():
        if name not in names:
            raise ValueError(f"categories names {name!r}, which is not a column of X.")
        states = tuple(map(plain, listed)) if pd.api.types.is_list_like(listed) else ()
        if not states or len(set(states)) < len(states) or any(pd.isna(s) is True for s in states):
            raise ValueError(
                f"categories for {name!r} must be a list of distinct states, none of them "
                f"missing; got {listed!r}."
            )
        declared[name] = states
    return declared


def _check_declared(name: Hashable, raw: Array, found: list[Any], states: States) -> None:
    known = set(states)
    for code, value in enumerate(found):
        if value not in known and (raw == code).any():
            raise ValueError(f"Column {name!r} holds {value!r}, which categories does not list.")
