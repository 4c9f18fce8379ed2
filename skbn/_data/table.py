"""A table as the searches and the fitting of probabilities see it: small integers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skbn._data.bins import Bins
from skbn._kernels.columns import N_COUNTERS, add_tokens, count_cells
from skbn._kernels.jit import Array

MISSING = -1
_BLOCK = 2048  # rows whose cells stay in the cache while a family's columns are visited
_NO_WEIGHTS = np.empty(0)
# Rows are repeated in place of whole weights if that keeps the table within either bound. Larger
# bounds would bring the speed of bitsets to more fits, at a cost in memory.
_MOST_REPEATS, _CELLS_ALWAYS_AFFORDABLE = 4, 2**21

States = tuple[Any, ...]


class Variable(NamedTuple):
    name: Hashable
    states: States  # None, as the last, stands for a blank that counts as a state
    bins: Bins | None = None  # of a measurement, whose first states are then their intervals


def are_repeats(weights: Array, n_variables: int) -> bool:
    """Say whether to repeat each row as often as its weight says, in place of weighing it."""
    affordable = max(_MOST_REPEATS * len(weights), _CELLS_ALWAYS_AFFORDABLE / n_variables)
    return bool(weights.sum() <= affordable and not (weights % 1).any())


@dataclass(frozen=True, eq=False)
class Table:
    variables: tuple[Variable, ...]
    codes: Array  # int16 (variables, rows), read-only: indices of the states, or MISSING
    weights: Array | None = None  # float64 (rows,), all positive; None if each row counts once

    def __post_init__(self) -> None:
        # One layout for all tables: the kernels would be compiled again for each other one.
        codes = np.require(self.codes, np.int16, ["C", "A", "E"]).view()
        codes.flags.writeable = False
        object.__setattr__(self, "codes", codes)
        if self.weights is not None:
            object.__setattr__(self, "weights", np.require(self.weights, float, ["C", "W", "E"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.variables, self.codes, self.weights)

    @cached_property
    def names(self) -> list[Hashable]:
        return [variable.name for variable in self.variables]

    @cached_property
    def n_states(self) -> Array:
        return np.array([len(variable.states) for variable in self.variables], np.int64)

    @property
    def n_rows(self) -> int:
        """What counting costs."""
        return self.codes.shape[1]

    @cached_property
    def total_weight(self) -> float:
        """How much evidence there is."""
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @cached_property
    def has_blanks(self) -> Array:
        """Whether each variable has any missing cell."""
        return self.codes.min(axis=1) == MISSING

    @cached_property
    def blank_shares(self) -> Array:
        """The share of the weight in which each variable is missing."""
        return np.array([counts[-1] for counts in self.count_states()]) / self.total_weight

    def weights_of(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def count(self, family: Sequence[int], n_cells: int) -> Array:
        """Count the joint states of `family`, and then the rows that lack any member."""
        counts = np.zeros((N_COUNTERS, n_cells + 1))
        weights = _NO_WEIGHTS if self.weights is None else self.weights
        block = np.empty(_BLOCK, np.int32)
        count_cells(self.codes, weights, np.array(family, np.int64), self.n_states, block, counts)
        return counts.sum(axis=0)

    def count_states(self) -> list[Array]:
        """Return, for each variable, how often each state occurs and then how often none does."""
        return [self.count([index], size) for index, size in enumerate(self.n_states.tolist())]

    def take_variables(self, part: slice) -> "Table":
        return Table(self.variables[part], self.codes[part], self.weights)

    def take_rows(self, rows: Array) -> "Table":
        weights = None if self.weights is None else self.weights[rows]
        return Table(self.variables, self.codes.take(rows, axis=1), weights)

    def reweighted(self, weights: Array) -> "Table":
        """Return the rows with these weights in place of their own, without those of none."""
        if are_repeats(weights, len(self.codes)):
            return Table(self.variables, self.codes.repeat(weights.astype(np.int64), axis=1))
        weighted = replace(self, weights=weights)
        return weighted if weights.all() else weighted.take_rows(np.flatnonzero(weights))

    def hash_rows(self) -> Array:
        """Return a random-looking number for each row, which depends on its cells alone."""
        rng, signatures = np.random.default_rng(0), np.zeros(self.n_rows, np.uint64)
        for column, size in zip(self.codes, self.n_states, strict=True):
            add_tokens(column, rng.integers(2**64, size=size + 1, dtype=np.uint64), signatures)
        return signatures
