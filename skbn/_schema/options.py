"""What the user says about the columns, checked: their states, missing values and bins."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skbn._data.table import States
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES
from skbn._schema.columns import Columns, plain
from skbn._schema.quantities import describe_one, parse_values
from skbn._schema.times import Clock
from skbn._validation import check_names, check_option, check_reusable, is_integer

MISSING_OPTIONS = ("marginalize", "category", "error")
BinRule = int | tuple[Any, ...] | None  # a count, the cuts, or None to have the count chosen


@dataclass(frozen=True)
class ColumnOptions:
    declared: Mapping[Hashable, States]
    missing: Mapping[Hashable, str]  # for every column
    measurements: frozenset[Hashable]  # the columns named as such
    guess: str | None  # which of the others are: "auto", "numeric", or None for none
    bin_rules: Mapping[Hashable, BinRule]  # for every column
    binned: frozenset[Hashable] = frozenset()  # named in n_bins, and so always binned
    target: Hashable | None = None  # the class, which is never guessed to be a continuous variable
    keeps_numbers: bool = False  # whether the continuous columns stay so, and are not binned
    is_additive: bool = False  # and if so, whether their nodes take any shape
    prefers_codes: bool = True  # to numbers, in a table that would then be discrete
    hidden: frozenset[Hashable] = frozenset()  # the variables to be fitted without any values
    linked: frozenset[Hashable] = frozenset()  # by required edges, and so never ignored
    weighting: str = "auto"
    predicts: bool = False  # whether the network is for predictions, and not for its graph

    @classmethod
    def read(
        cls, columns: Columns, categories: Any, missing: Any, continuous: Any, n_bins: Any
    ) -> "ColumnOptions":
        names, declared = columns.names, _read_categories(categories, columns)
        guess, measurements = _read_continuous(continuous, names)
        bin_rules = read_bin_rules(n_bins, names)
        binned = frozenset(n_bins if isinstance(n_bins, Mapping) else ())
        if guess is None and (unlisted := [n for n in names if n in binned - measurements]):
            raise ValueError(f"n_bins names {unlisted[0]!r}, but continuous does not. Add it.")
        measurements |= binned
        if not columns.is_class:
            measurements |= {columns.target}
        for name in measurements:
            if name in declared or (name == columns.target and columns.is_class):
                reason = "categories lists its states" if name in declared else "it is the class"
                raise ValueError(f"continuous or n_bins names {name!r}, but {reason}.")
        return cls(declared, _read_missing(missing, names), measurements, guess, bin_rules, binned)

    def keeps(self, name: Hashable) -> bool:
        """Say whether a continuous column keeps its numbers, and is not binned."""
        return self.keeps_numbers and name not in self.binned

    @property
    def takes_codes(self) -> bool:
        """Whether a table of small whole numbers is discrete. Pixels predict better as numbers."""
        return self.guess == "auto" and self.prefers_codes and not self.predicts

    @property
    def never_missing(self) -> set[Hashable]:
        return {name for name, option in self.missing.items() if option == "error"}


def _read_missing(missing: Any, names: tuple[Hashable, ...]) -> dict[Hashable, str]:
    if not isinstance(missing, Mapping):
        check_option("missing", missing, MISSING_OPTIONS)
        return dict.fromkeys(names, missing)
    check_names("missing", missing, names)
    for name, option in missing.items():
        check_option(f"missing for {name!r}", option, MISSING_OPTIONS)
    return dict.fromkeys(names, "marginalize") | dict(missing)


def _read_continuous(
    continuous: Any, names: tuple[Hashable, ...]
) -> tuple[str | None, frozenset[Hashable]]:
    if continuous is None or (isinstance(continuous, str) and continuous in ("auto", "numeric")):
        return continuous, frozenset()
    check_reusable("continuous", continuous)
    if not is_list_like(continuous) or isinstance(continuous, Mapping):
        raise ValueError(
            f"continuous must be 'auto', 'numeric', a list of columns or None; got {continuous!r}."
        )
    listed = list(map(plain, continuous))
    if any(isinstance(name, bool) for name in listed):  # these would pass for the labels 0 and 1
        raise ValueError("continuous must list columns by name, and not be a mask of booleans.")
    check_names("continuous", listed, names)
    return None, frozenset(listed)


def read_bin_rules(n_bins: Any, names: tuple[Hashable, ...]) -> dict[Hashable, BinRule]:
    if isinstance(n_bins, Mapping):
        check_names("n_bins", n_bins, names)
        given = {name: _read_bin_rule(f"n_bins for {name!r}", n_bins[name]) for name in n_bins}
        return dict.fromkeys(names) | given
    if is_list_like(n_bins):
        raise TypeError(
            "n_bins must be 'auto', a count, or a dict from column to a count or to edges, "
            f"such as {{'age': [18, 65]}}; got {n_bins!r}."
        )
    return dict.fromkeys(names, _read_bin_rule("n_bins", n_bins))


def _read_bin_rule(parameter: str, rule: Any) -> BinRule:
    if isinstance(rule, str) and rule == "auto":
        return None
    if is_integer(rule) and 2 <= rule < MAX_STATES:
        return int(rule)
    check_reusable(parameter, rule)
    if not is_list_like(rule, allow_sets=False):
        raise ValueError(
            f"{parameter} must be 'auto' or a count from 2 to {MAX_STATES - 1:,}; got {rule!r}."
        )
    return tuple(rule)


def read_cuts(name: Hashable, edges: tuple[Any, ...], clock: Clock | None) -> Array:
    numbers = parse_values(list(map(plain, edges)), clock)
    cuts = numbers[np.isfinite(numbers)]
    if np.isnan(numbers).any() or not len(cuts) or not (numbers[1:] > numbers[:-1]).all():
        raise ValueError(
            f"n_bins for {name!r} must be edges that rise, each {describe_one(clock)} and one or "
            f"more finite; got {list(edges)!r}."
        )
    return cuts


def _read_categories(categories: Any, columns: Columns) -> dict[Hashable, States]:
    if categories is None or (isinstance(categories, str) and categories == "auto"):
        return {}
    names = columns.names
    n_features = len(names) - (columns.target is not None)
    if isinstance(categories, list | tuple) and len(categories) in (n_features, len(names)):
        categories = dict(zip(names, categories, strict=False))
    if not isinstance(categories, Mapping):
        raise ValueError(
            "categories must be 'auto', a dict from column to states, or one list of states for "
            f"each of the {n_features} columns; got {categories!r}."
        )
    check_names("categories", categories, names)
    declared = {}
    for name, listed in categories.items():
        states = tuple(map(plain, listed)) if is_list_like(listed) else ()
        if not states or len(set(states)) < len(states) or any(pd.isna(s) is True for s in states):
            raise ValueError(
                f"categories for {name!r} must be a list of distinct states, none of them "
                f"missing; got {listed!r}."
            )
        declared[name] = states
    return declared
