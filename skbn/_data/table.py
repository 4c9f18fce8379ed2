"""The one type of rows below the schema: codes, values and weights, under a header."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skbn._data.bins import Bins
from skbn._kernels.columns import N_COUNTERS, add_tokens, count_cells
from skbn._kernels.jit import Array

MISSING = -1
_FEW_ROWS = 1000  # up to here, a call for each column costs more than the counting
_BLOCK = 2048  # rows whose cells stay in the cache while a family's columns are visited
_ROWS_PER_PRODUCT = 2**14  # bounds the copy that weights need
_KEPT_CELLS, _CELLS_PER_COPY = 2**25, 2**16  # of the copies for children that were set
_LEAST_SETTLING_ROWS = 10  # with fewer, a search may orient the edge by chance
_NO_WEIGHTS = np.empty(0)
# Rows are repeated in place of whole weights if that keeps the table within either bound. Larger
# bounds would bring the speed of bitsets to more fits, at a cost in memory.
_MOST_REPEATS, _CELLS_ALWAYS_AFFORDABLE = 4, 2**21

ABSENT = -np.inf  # the cell of a number that does not exist, where NaN is one that is not known

States = tuple[Any, ...]


class OrderedStates(States):
    """Those of an ordered categorical column, from the lowest on."""


class Variable(NamedTuple):
    name: Hashable
    states: States  # None, as the last, stands for a missing value that counts as a state
    bins: Bins | None = None  # of a continuous variable, whose first states are their intervals


class Scale(NamedTuple):
    """How one continuous variable was standardised."""

    name: Hashable
    mean: float = 0.0  # with these defaults, its values are in the user's units
    deviation: float = 1.0
    least_variance: float = 0.0  # standardised: that of rounding to its values' least gap
    whole: bool = False  # whether all its values were whole numbers
    can_be_absent: bool = False  # whether a missing value is a state of it, which is `ABSENT`


def are_repeats(weights: Array, n_variables: int) -> bool:
    """Say whether to repeat each row as often as its weight says, in place of weighing it."""
    affordable = max(_MOST_REPEATS * len(weights), _CELLS_ALWAYS_AFFORDABLE / n_variables)
    return bool(weights.sum() <= affordable and not (weights % 1).any())


def find_missing(cells: Array) -> Array:
    """Mark the missing values among codes, or among numbers."""
    return np.isnan(cells) if cells.dtype.kind == "f" else cells == MISSING


def has_fractions(numbers: Array) -> bool:
    """The first few nearly always tell."""
    return any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


class Header:
    """The variables of a table. The coded ones are numbered first, and then the continuous."""

    def __init__(self, coded: Iterable[Variable], scales: Iterable[Scale] = ()) -> None:
        self.coded, self.scales = tuple(coded), tuple(scales)
        # The row of each variable in a table's codes, or in its values.
        self.coded_index = {variable.name: row for row, variable in enumerate(self.coded)}
        self.continuous_index = {scale.name: row for row, scale in enumerate(self.scales)}
        self.names = [*self.coded_index, *self.continuous_index]
        self._parts: dict[tuple[Hashable, ...], Header] = {}

    @cached_property
    def n_states(self) -> Array:
        """A continuous parent adds no configurations, and so counts as one state."""
        sizes = [len(variable.states) for variable in self.coded]
        return np.array(sizes + [1] * len(self.scales), np.int64)

    def get_coded(self, name: Hashable) -> Variable:
        return self.coded[self.coded_index[name]]

    def count_states(self, name: Hashable) -> int:
        """Return 0 for a continuous variable."""
        return len(self.get_coded(name).states) if name in self.coded_index else 0

    def is_numeric(self, name: Hashable) -> bool:
        """Say whether it is continuous, be it binned or not."""
        return name in self.continuous_index or self.get_coded(name).bins is not None

    def can_be_absent(self, name: Hashable) -> bool:
        return (
            name in self.continuous_index and self.scales[self.continuous_index[name]].can_be_absent
        )

    def select(self, names: Iterable[Hashable]) -> "Header":
        if (key := tuple(names)) not in self._parts:
            coded = [self.get_coded(name) for name in key if name in self.coded_index]
            rows = [self.continuous_index[name] for name in key if name in self.continuous_index]
            self._parts[key] = Header(coded, [self.scales[row] for row in rows])
        return self._parts[key]


def _gather(matrix: Array, variables: list[int], rows: Array) -> Array:
    """This is several times as fast as indexing both axes at once."""
    gathered = np.empty((len(variables), len(rows)), matrix.dtype)
    for place, variable in enumerate(variables):
        matrix[variable].take(rows, out=gathered[place], mode="wrap")
    return gathered


@dataclass(frozen=True, eq=False)
class Table:
    """It remembers what it has counted, so only whoever has just made one may write to it."""

    header: Header
    codes: Array  # int16 (coded, rows): indices of the states, or MISSING
    # float64 (scales, rows): NaN where missing
    values: Array = field(default_factory=lambda: np.empty(0))
    weights: Array | None = None  # float64 (rows,), all positive; None if each row counts once
    is_set: Array | None = None  # bool (variables, rows): by an experiment; None if none ever was
    target: int | None = None  # the variable that a network of it is to predict
    groups: Array | None = None  # int64 (rows,): of those that are not independent

    def __post_init__(self) -> None:
        # One layout for all tables: the kernels would be compiled again for each other one.
        if self.codes.dtype != np.int16 or not self.codes.flags.carray:
            object.__setattr__(self, "codes", np.array(self.codes, np.int16, order="C"))
        if self.weights is not None:
            object.__setattr__(self, "weights", np.require(self.weights, float, ["C", "W", "E"]))
        if not self.scales:
            object.__setattr__(self, "values", np.empty((0, self.n_rows)))
        if self.is_set is not None and not self.is_set.any():
            object.__setattr__(self, "is_set", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @classmethod
    def unobserved(cls, header: Header, n_rows: int) -> "Table":
        codes = np.full((len(header.coded), n_rows), MISSING, np.int16)
        return cls(header, codes, np.full((len(header.scales), n_rows), np.nan))

    @property
    def coded(self) -> tuple[Variable, ...]:
        return self.header.coded

    @property
    def scales(self) -> tuple[Scale, ...]:
        return self.header.scales

    @property
    def names(self) -> list[Hashable]:
        return self.header.names

    @property
    def n_states(self) -> Array:
        return self.header.n_states

    def __getitem__(self, name: Hashable) -> Array:
        """Return a view of a variable's codes, or of its values."""
        if name in self.header.coded_index:
            return self.codes[self.header.coded_index[name]]
        return self.values[self.header.continuous_index[name]]

    def stack_codes(self, names: Iterable[Hashable]) -> Array:
        return self.codes[[self.header.coded_index[name] for name in names]]

    def copy(self) -> "Table":
        return replace(self, codes=self.codes.copy(), values=self.values.copy())

    def with_experiments(self, is_set: Mapping[Hashable, Array]) -> "Table":
        """`is_set` marks, for some variables, the rows in which they were set."""
        if is_set.keys().isdisjoint(self.names):
            return self
        never = np.zeros(self.n_rows, bool)
        return replace(self, is_set=np.array([is_set.get(name, never) for name in self.names]))

    @property
    def discrete(self) -> "Table":
        """The coded variables alone."""
        return self._coded_alone if self.scales else self

    @cached_property
    def _coded_alone(self) -> "Table":
        is_set = None if self.is_set is None else self.is_set[: len(self.coded)]
        return Table(Header(self.coded), self.codes, weights=self.weights, is_set=is_set)

    @cached_property
    def was_set(self) -> Array:
        """Whether an experiment set each variable in any row."""
        if self.is_set is None:
            return np.zeros(len(self.names), bool)
        return self.is_set.max(axis=1)

    def is_free(self, variable: int) -> Array:
        """Mark the rows in which it was not set. If there are none, all must do."""
        if self.is_set is None or self.is_set[variable].all():
            return np.ones(self.n_rows, bool)
        return ~self.is_set[variable]

    def for_child(self, child: int) -> "Table":
        """Return the rows that speak of its family: those in which it is free."""
        if self.is_set is None or not self.was_set[child]:
            return self
        if (table := self._of_children.get(child)) is None:
            if len(self._of_children) >= self.n_affordable_copies:
                self._of_children.clear()
            rows = np.flatnonzero(self.is_free(child))
            table = self._of_children[child] = replace(self, is_set=None).take(rows)
        return table

    @cached_property
    def _of_children(self) -> dict[int, "Table"]:
        return {}

    @property
    def n_affordable_copies(self) -> int:
        return max(_KEPT_CELLS // (self.codes.size + self.values.size + _CELLS_PER_COPY), 2)

    def settles_direction(self, first: int, second: int) -> bool:
        """Say whether experiments set one of the two without the other, and often enough."""
        if self.is_set is None:
            return False
        rows = np.flatnonzero(self.is_set[first] != self.is_set[second])
        return bool(self.weights_of(rows).sum() >= _LEAST_SETTLING_ROWS)

    def cells(self, variable: int) -> Array:
        """Return its codes, or its values."""
        n_coded = len(self.coded)
        return self.codes[variable] if variable < n_coded else self.values[variable - n_coded]

    def is_observed(self, variable: int) -> Array:
        return ~find_missing(self.cells(variable))

    def find_complete_rows(self, variables: Sequence[int]) -> Array:
        """Return the numbers of the rows that have all these variables."""
        return np.flatnonzero(np.all(list(map(self.is_observed, variables)), axis=0))

    @property
    def n_rows(self) -> int:
        """What counting costs."""
        return self.codes.shape[1]

    @cached_property
    def total_weight(self) -> float:
        """How much evidence there is."""
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @cached_property
    def has_missing(self) -> Array:
        """Whether each variable has any missing cell."""
        return np.append(self.codes.min(axis=1) == MISSING, np.isnan(self.values.sum(axis=1)))

    @cached_property
    def missing_shares(self) -> Array:
        """The share of the weight in which each variable is missing."""
        of_codes = [counts[-1] / self.total_weight for counts in self.state_counts]
        of_values = [np.average(np.isnan(column), weights=self.weights) for column in self.values]
        return np.array(of_codes + of_values)

    @cached_property
    def moments(self) -> Array:
        """The mean products of a constant 1 and the values, none of which may be missing."""
        sums = np.zeros((len(self.scales) + 1,) * 2)
        for start in range(0, self.n_rows, _ROWS_PER_PRODUCT):
            points = self.list_points(slice(start, start + _ROWS_PER_PRODUCT))
            sums += points @ points.T
        return sums / self.total_weight

    def list_points(self, rows: Array | slice) -> Array:
        """Return (1 + scales, rows): a 1 and the values, times the root of each row's weight."""
        values = self.values[:, rows]
        points = np.concatenate([np.ones((1, values.shape[1])), values])
        if self.weights is not None:
            points *= np.sqrt(self.weights[rows])
        return points

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @cached_property
    def own_weights(self) -> Array | float:
        """What stands or falls with each row: all its weight, unless that counts several rows.

        One below 1 may be among the completions of one row, which go together.
        """
        return 1.0 if self.weights is None or not (self.weights % 1).any() else self.weights.clip(1)

    def weights_of(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def count(self, family: Sequence[int], n_cells: int) -> Array:
        """Count the joint states of `family`, and then the rows that lack any member."""
        counts = np.zeros((N_COUNTERS, n_cells + 1))
        weights = _NO_WEIGHTS if self.weights is None else self.weights
        block = np.empty(_BLOCK, np.int32)
        count_cells(self.codes, weights, np.array(family, np.int64), self.n_states, block, counts)
        return np.add.reduce(counts)

    @cached_property
    def state_counts(self) -> list[Array]:
        """For each coded variable, how often each state occurs and then how often none does."""
        n_states = self.n_states[: len(self.coded)]
        if self.n_rows > _FEW_ROWS or self.weights is not None:
            return [self.count([index], size) for index, size in enumerate(n_states.tolist())]
        # One pass over all the columns saves a call for each.
        sizes = n_states + 1
        ends = sizes.cumsum()
        places = (ends - sizes)[:, None] + self.codes + sizes[:, None] * (self.codes == MISSING)
        counts = np.bincount(places.ravel(), minlength=sizes.sum()).astype(float)
        return [counts[start:end] for start, end in pairwise([0, *ends.tolist()])]

    def take_variables(self, variables: Sequence[int]) -> "Table":
        """Return a copy of these variables, whose numbers must rise."""
        coded = [variable for variable in variables if variable < len(self.coded)]
        valued = [variable - len(self.coded) for variable in variables[len(coded) :]]
        header = Header([self.coded[v] for v in coded], [self.scales[v] for v in valued])
        is_set = None if self.is_set is None else self.is_set[list(variables)]
        return Table(header, self.codes[coded], self.values[valued], self.weights, is_set)

    def take(self, rows: Array) -> "Table":
        weights = None if self.weights is None else self.weights[rows]
        codes, values = self.codes.take(rows, axis=1), self.values.take(rows, axis=1)
        is_set = None if self.is_set is None else self.is_set.take(rows, axis=1)
        groups = None if self.groups is None else self.groups[rows]
        return Table(self.header, codes, values, weights, is_set, self.target, groups)

    def take_cells(self, rows: Array, names: Iterable[Hashable]) -> "Table":
        """Return just the cells of some rows and variables, without weights or experiments."""
        whole, part = self.header, self.header.select(names)
        coded = [whole.coded_index[name] for name in part.coded_index]
        valued = [whole.continuous_index[name] for name in part.continuous_index]
        return Table(part, _gather(self.codes, coded, rows), _gather(self.values, valued, rows))

    def numbered(self) -> "Table":
        """Return its cells under their variables' numbers, by which unpublished nodes know them."""
        coded = [variable._replace(name=number) for number, variable in enumerate(self.coded)]
        scales = map(Scale, range(len(coded), len(self.names)))
        return Table(Header(coded, scales), self.codes, self.values)

    def reweighted(self, weights: Array) -> "Table":
        """Return the rows with these weights in place of their own, without those of none."""
        if are_repeats(weights, len(self.names)):
            rows = np.arange(self.n_rows).repeat(weights.astype(np.int64))
            return replace(self, weights=None).take(rows)
        weighted = replace(self, weights=weights)
        return weighted if weights.all() else weighted.take(np.flatnonzero(weights))

    def hash_rows(self) -> Array:
        """Return a random-looking number for each row, which depends on neither units nor order."""
        rng, signatures = np.random.default_rng(0), np.zeros(self.n_rows, np.uint64)
        for column, size in zip(self.codes, self.discrete.n_states, strict=True):
            add_tokens(column, rng.integers(2**64, size=size + 1, dtype=np.uint64), signatures)
        rng = np.random.default_rng(1)
        for column in self.values:
            coarse = np.rint(np.nan_to_num(np.abs(column), nan=-1, posinf=-2) * 1000).astype(
                np.int64
            )
            signatures += coarse.view(np.uint64) * rng.integers(2**64, dtype=np.uint64)
        for mask in () if self.is_set is None else self.is_set:
            signatures += mask * rng.integers(2**64, dtype=np.uint64)
        return signatures
