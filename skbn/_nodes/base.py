"""What a kind of node provides. A kind is a subclass of `Node`, and must be a frozen dataclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from skbn._data.bins import Bins
from skbn._data.table import States, Table, Variable
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS
from skbn._nodes.fields import Fields
from skbn._scores.smoothing import Smoothing

_DRAWS_FOR_A_MEAN = 100  # of a kind that cannot list its outcomes


def draw_codes(probabilities: Array, rng: np.random.Generator) -> Array:
    """Draw a state for each row of `probabilities`."""
    return (probabilities.cumsum(axis=1)[:, :-1] <= rng.random((len(probabilities), 1))).sum(axis=1)


class Outcomes(NamedTuple):
    """Cells that a sum over a variable can run over. A number stands for a slice, by its mean."""

    cells: Array  # (outcomes, rows), or one column for all rows; rising
    log_masses: Array  # float64 (outcomes, rows)
    ends: Array | None = None  # float64 (2, *cells.shape): the least and the greatest of each slice
    # From a slice for each row and as many uniform numbers, to values that lie in them.
    draw_within: Callable[[Array, Array], Array] | None = None

    def take(self, rows: Array) -> "Outcomes":
        """Return the slices of some rows, for a child to weigh."""
        if self.ends is None or self.cells.shape[1] == 1:
            return self
        return self._replace(cells=self.cells[:, rows], ends=self.ends[..., rows])


class Listing(NamedTuple):
    """Numbers for a user to read: a row for each configuration of the discrete parents."""

    rows: Array
    columns: list[Hashable] | None = None  # None for the variable's states


@dataclass(frozen=True)
class Family:
    """A child and its parents in a table."""

    kind: type["Node"]
    whole: Table
    child: int
    parents: tuple[int, ...]

    @property
    def is_target(self) -> bool:
        """Whether the network is for predicting the child, which is then worth a longer fit."""
        return self.whole.target == self.child

    @property
    def table(self) -> Table:
        """The rows that count for it, which leaves out those in which the child was set."""
        return self.whole.for_child(self.child)

    @property
    def parent_cells(self) -> list[Array]:
        return [self.table.cells(parent) for parent in self.parents]

    @cached_property
    def statistics(self) -> Any:
        """What the kind is fitted to and scored by. The table must have no missing values."""
        return self.kind.measure(self.table, self.child, self.parents)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Origin:
    """What a node of any kind records of how it came about."""

    stated: tuple[Hashable, ...] = ()  # the parents whose direction was given, and not learned
    settled: tuple[Hashable, ...] = ()  # those whose direction experiments have shown
    # What each of the counted rows is worth, if others lacked part of the family.
    effective_share: float | None = None
    is_hidden: bool = False  # whether no row had a value of it
    is_searched: bool = False  # whether a search had a say in its parents
    tier: int | None = None  # its place in the user's temporal order


class Node(_Origin, ABC):
    """The distribution of one variable, given its parents.

    While it is being fitted, a node knows its parents by their numbers in the table, and works on
    the standardised values. `publish` gives it the user's names and units.
    """

    label: ClassVar[str]  # what messages call such a variable
    is_coded: ClassVar[bool] = False  # whether its cells are the codes of states, and not numbers
    can_be_absent: ClassVar[bool] = False  # whether it is a number that has "missing" for a state
    max_parents: ClassVar[int] = MAX_PARENTS
    usual_max_parents: ClassVar[int] = MAX_PARENTS
    rows_per_parent: ClassVar[float] = 0.0  # that a search must leave it
    has_configurations: ClassVar[bool] = False  # parameters for each one of its discrete parents
    format_version: ClassVar[int] = 2  # the first of the JSON format that holds it
    step: float = 0.0  # as a field, a power of ten that all its numbers are multiples of
    bins: Bins | None = None  # as a field, if it cuts a continuous variable
    expected: Array | None = (
        None  # as a field: its counts with all that EM inferred, if they differ
    )

    if TYPE_CHECKING:  # a kind has these as fields or as properties

        @property
        def parents(self) -> tuple[Hashable, ...]: ...

        @property
        def counts(self) -> Array | None:
            """The training rows that have the whole family, if they are known."""

    @classmethod
    def accepts(cls, parent: type["Node"]) -> bool:
        return True

    @classmethod
    def measure(cls, table: Table, child: int, parents: Sequence[int]) -> Any:
        """Return the family's sufficient statistics or, for a kind that has none, its rows."""
        return Family(cls, table, child, tuple(parents))

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> "Node":
        """Fit to weighted rows."""
        raise NotImplementedError

    @classmethod
    def offer_parents(
        cls, table: Table, completed: Table, child: int, parents: Sequence[int]
    ) -> Array:
        """Return how much each variable would help to draw the child's missing values, or -inf."""
        return np.empty(0)

    def publish(self, family: Family) -> "Node":
        """Return the node with the names and units of the table, which may have missing values."""
        raise NotImplementedError

    @abstractmethod
    def log_density(self, cells: Array, rows: Table) -> Array:
        """Return that of its own `cells`, given the parents' in the `rows`."""

    @abstractmethod
    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        """Return a cell for each row, given the parents' in the `rows`."""

    def imitate(self, rows: Table, rng: np.random.Generator) -> Array:
        """As `sample`, with any detail of the training rows that its density leaves out."""
        return self.sample(rows, rng)

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes | None:
        """Return them if it can. Their number grows with the `fineness`, if they are numbers."""
        return None

    def expect(self, rows: Table) -> Array:
        """Return (states, rows) of probabilities, or (1, rows): the mean of what is not absent."""
        if (outcomes := self.list_outcomes(rows, 1)) is None:
            rng = np.random.default_rng(0)
            draws = np.array([self.sample(rows, rng) for _ in range(_DRAWS_FOR_A_MEAN)])
            if variable := self.as_variable(None):
                return (draws == np.arange(len(variable.states))[:, None, None]).mean(axis=1)
            return draws.mean(axis=0, keepdims=True)
        masses = np.exp(outcomes.log_masses)
        return masses if self.is_coded else (outcomes.cells * masses).sum(axis=0, keepdims=True)

    def list_far_outcomes(self, rows: Table, fineness: int) -> Outcomes | None:
        """Return outcomes that cover its whole range, however little of it the parents allow."""
        return self.list_outcomes(rows, fineness)

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        """Return (outcomes, rows): the log density of `cells`, if one parent has each outcome."""
        values = np.broadcast_to(outcomes.cells, (len(outcomes.cells), rows.n_rows))
        copies = np.tile(np.arange(rows.n_rows), len(values))
        tiled = rows.take_cells(copies, self.parents)
        tiled[parent][:] = values.ravel()
        return self.log_density(cells[copies], tiled).reshape(len(values), -1)

    @property
    def is_sharp(self) -> bool:
        """Whether it follows its parents more closely than their slices resolve."""
        return False

    def blur(self, share: float) -> "Node":
        """Return it with residuals of at least that share of the variable's own spread."""
        return self

    def narrow_parent(self, parent: Hashable, ends: Array, cells: Array, rows: Table) -> Array:
        """Return (2, rows): the part of a parent's slice in each row that `cells` leave likely."""
        return ends

    @property
    def backing_counts(self) -> Array | None:
        """Its counts or, if no row had the whole family, those that EM expected."""
        is_empty = self.counts is not None and not self.counts.any()
        return self.expected if is_empty and self.expected is not None else self.counts

    @property
    def n_rows(self) -> float:
        return 0.0 if self.backing_counts is None else float(self.backing_counts.sum())

    @property
    def can_absorb(self) -> bool:
        """Whether it knows what its parameters are worth, or must `recall` that first."""
        return True

    def recall(self, name: Hashable, imagined: Table, n_rows: float) -> Self:
        """Return it as if it had been fitted to rows like the network's own `imagined` ones.

        Their number is `n_rows`, unless it has counts.
        """
        raise NotImplementedError

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        """Return the published node that has also seen these weighted, completed rows.

        `counted` are their weights, but 0 where a value of the family was filled in.
        """
        raise ValueError(f"This {self.label} node keeps too little of its rows to be updated.")

    def widen(
        self, name: Hashable, added: States, shape: list[int], n_added: list[int]
    ) -> Self | None:
        """Return it with further states, and with `n_added` for each parent; or None if it cannot.

        `shape` holds the earlier numbers of states of the discrete parents.
        """
        return None

    def round(self, values: Array) -> Array:
        """Return numbers on its step."""
        if not self.step:
            return values
        # Dividing by a whole number gives the double that the user's text would.
        return np.rint(values / self.step) / round(1 / self.step)

    def with_bins(self, bins: Bins) -> Self:
        return replace(self, bins=bins)  # type: ignore[call-arg]

    def count_rows(self, rows: Table) -> Array:
        """Return the training rows of each row's configuration, if it has those and its counts."""
        raise NotImplementedError

    def as_variable(self, name: Hashable) -> Variable | None:
        """Return its states and bins, or None if its cells are numbers."""
        return None

    def draw_parameters(self, rng: np.random.Generator) -> Self:
        """Return the node with a draw from what the training rows say of its parameters."""
        raise ValueError(
            f"There is no interval, since this {self.label} node does not record how sure its "
            "parameters are."
        )

    def trust_prior(self) -> Self:
        """Return it with the posterior that it was fitted by, if intervals use a wider one."""
        return self

    def list_parameters(self, name: Hashable, shape: list[int]) -> Listing:
        """`shape` holds the numbers of states of the discrete parents."""
        raise ValueError(
            f"{name!r} is {self.label}, and its parameters make no table. See summary(), or take "
            "the table from discretize()."
        )

    def list_counts(self, name: Hashable, shape: list[int]) -> Listing:
        raise ValueError(f"{name!r} is {self.label}, and its counts make no table.")

    def to_fields(self) -> dict[str, Any]:
        """Return its form for JSON, in which matrices stay arrays. Counts are added for it."""
        raise NotImplementedError

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        """Return the node, with its counts, if the fields are those of this kind."""
        return None

    def rename(self, names: Mapping[Any, Hashable]) -> Self:
        """Return it with other names for its parents, for a format that cannot hold all names."""
        raise NotImplementedError

    def checked(self, name: Hashable, definition: "Definition") -> Self:
        """Return it as it is to be used, or raise a ValueError if a user or a file got it wrong."""
        return self

    @property
    def size(self) -> int:
        """The number of probabilities that it stores, which is limited."""
        return 0


Definition = Mapping[Hashable, Node]
