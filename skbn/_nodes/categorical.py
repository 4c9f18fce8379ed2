"""The node of a discrete variable: a table of probabilities."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from skbn._data.bins import Bins
from skbn._data.table import States, Table, Variable
from skbn._kernels.jit import Array
from skbn._limits import MAX_STATES, MAX_TOTAL_WEIGHT, check_size
from skbn._nodes.base import Definition, Family, Listing, Node, Outcomes, draw_codes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields, write_bins, write_states
from skbn._scores.families import (
    FamilyCounts,
    are_distinct_states,
    count_family,
    list_further,
    locate,
)
from skbn._scores.observed_gains import offer_coded_parents
from skbn._scores.smoothing import SMOOTHINGS, Smoothing, normalise
from skbn._validation import check_number, check_option

SUM_TOLERANCE = 0.01001  # as in pgmpy: people round to as few as two digits
_LEAST_ROWS = 1.0  # that a given row of probabilities is worth, so that one new row cannot erase it
_RAKING_STEPS, _TRACE = 30, 1e-4  # a state that is rarer than that is hardly moved
_KEPT_TOLERANCE = 2e-3  # a row this near 1 is shown as it was written


@dataclass(frozen=True, eq=False)
class CategoricalNode(Node):
    """A table of probabilities, for a variable whose parents are discrete too.

    A dense one has a row of probabilities for every parent configuration, the last parent changing
    fastest. A sparse one has a row for each of `configurations`, and a last row for all others.
    """

    states: States
    parents: tuple[Hashable, ...]
    probabilities: Array  # float64 (table rows, states)
    configurations: Array | None = None  # integers (table rows - 1, parents): the parents' states
    bins: Bins | None = None  # of a continuous variable, whose first states are their intervals
    counts: Array | None = None  # float64 (table rows, states): of the training rows, if known
    expected: Array | None = None
    smoothing: Smoothing | None = None  # of the expected counts; None if they include their prior

    label = "discrete"
    is_coded = True
    usual_max_parents = 4
    has_configurations = True

    @classmethod
    def accepts(cls, parent: type[Node]) -> bool:
        return parent.is_coded

    @classmethod
    def measure(cls, table: Table, child: int, parents: Sequence[int]) -> FamilyCounts:
        return count_family(table, child, parents)

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Self:
        counted, (_, states, bins) = family.statistics, family.table.coded[family.child]
        probabilities = smoothing.probabilities(counted)
        listed, counts = counted.configurations, counted.all_counts
        return cls(states, family.parents, probabilities, listed, bins, counts, None, smoothing)

    @classmethod
    def offer_parents(
        cls, table: Table, completed: Table, child: int, parents: Sequence[int]
    ) -> Array:
        return offer_coded_parents(table.discrete, completed.discrete, child, parents)

    def publish(self, family: Family) -> Self:
        table, parents, counts = family.table, list(family.parents), self.counts
        if counts is None:
            rows = table.find_complete_rows([*parents, family.child])
            configs = self._locate(table.codes[parents][:, rows], table.n_states[parents].tolist())
            cells = configs * len(self.states) + table.codes[family.child, rows]
            counts = np.bincount(cells, table.weights_of(rows), self.size).astype(float)
        names = tuple(table.names[parent] for parent in parents)
        return self._with_counts(counts, self.expected, parents=names)

    def _with_counts(self, counts: Array, expected: Array | None, **changes: Any) -> Self:
        counts = counts.reshape(self.probabilities.shape)
        if expected is not None and np.allclose(expected, counts, rtol=1e-12, atol=1e-9):
            expected = None
        return amend(self, counts=counts, expected=expected, **changes)

    def _locate(self, codes: Array, shape: list[int]) -> Array:
        """Return the table's row for each column of `codes`, which are (parents, rows)."""
        if self.configurations is not None:
            return locate(self.configurations, codes)
        return np.ravel_multi_index(tuple(codes), shape) if shape else np.zeros(codes.shape[1], int)

    def _look_up(self, rows: Table) -> Array:
        shape = [rows.header.count_states(parent) for parent in self.parents]
        return self._locate(rows.stack_codes(self.parents), shape)

    def log_density(self, cells: Array, rows: Table) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities[self._look_up(rows), cells])

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return draw_codes(normalise(self.probabilities)[self._look_up(rows)], rng)

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        with np.errstate(divide="ignore"):
            log_masses = np.log(self.probabilities.T[:, self._look_up(rows)])
        return Outcomes(np.arange(len(self.states))[:, None], log_masses)

    def rake(self, rows: Table, shares: Array) -> Self:
        """Return it with its states scaled until they have these shares among the rows."""
        weights = np.bincount(self._look_up(rows), minlength=len(self.probabilities)) / rows.n_rows
        probabilities = self.probabilities
        for _ in range(_RAKING_STEPS):
            factors = (shares + _TRACE) / (weights @ probabilities + _TRACE)
            probabilities = normalise(probabilities * factors)
        return replace(self, probabilities=probabilities)

    def as_variable(self, name: Hashable) -> Variable:
        return Variable(name, self.states, self.bins)

    def count_rows(self, rows: Table) -> Array:
        assert self.backing_counts is not None
        return self.backing_counts.sum(axis=1)[self._look_up(rows)]

    @property
    def can_absorb(self) -> bool:
        return self.counts is not None and (self.smoothing is not None or self.expected is not None)

    def recall(self, name: Hashable, imagined: Table, n_rows: float) -> Self:
        node = self if self.counts is not None else self._list_all(imagined)
        probabilities = normalise(node.probabilities)
        if node.counts is not None:
            expected = probabilities * (node.counts.sum(axis=1, keepdims=True) + _LEAST_ROWS)
            return replace(node, expected=expected)
        shares = np.bincount(node._look_up(imagined), None, len(probabilities)) / imagined.n_rows
        counts = probabilities * (n_rows * shares).clip(min(_LEAST_ROWS, n_rows))[:, None]
        return replace(node, counts=counts, expected=counts)

    def _list_all(self, rows: Table) -> Self:
        """Return it with a row of its own for each configuration in the rows."""
        if self.configurations is None:
            return self
        further = list_further(self.configurations, rows.stack_codes(self.parents))

        def pad(table: Array | None, mode: Any) -> Any:
            return None if table is None else np.pad(table, ((0, len(further)), (0, 0)), mode)

        return replace(
            self,
            configurations=np.vstack([self.configurations, further]),
            probabilities=pad(self.probabilities, "edge"),
            counts=pad(self.counts, "constant"),
            expected=pad(self.expected, "constant"),
        )

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        node = self._list_all(rows)
        assert node.counts is not None
        cells = node._look_up(rows) * len(node.states) + rows[name]
        whole, added = (
            np.bincount(cells, weights, node.size).reshape(node.probabilities.shape)
            for weights in (counted, rows.row_weights)
        )
        counts = node.counts + whole
        expected = node.counts if node.expected is None else node.expected
        if node.smoothing is None:
            is_empty = ~expected.any(axis=1, keepdims=True)
            expected = expected + added + _LEAST_ROWS * is_empty * node.probabilities
            return replace(
                node, probabilities=normalise(expected), counts=counts, expected=expected
            )
        expected, listed = expected + added, node.configurations
        shape = tuple(rows.header.count_states(parent) for parent in node.parents)
        family = FamilyCounts(expected if listed is None else expected[:-1], listed, shape)
        return node._with_counts(
            counts, expected, probabilities=node.smoothing.probabilities(family)
        )

    def widen(self, name: Hashable, added: States, shape: list[int], n_added: list[int]) -> Self:
        is_dense, n_states = self.configurations is None, len(self.states) + len(added)
        if is_dense:
            check_size(name, math.prod(np.add(shape, n_added).tolist()) * n_states)

        def pad(rows: Array | None, mode: Any) -> Any:
            if rows is not None and is_dense:
                margins = [(0, n_further) for n_further in (*n_added, 0)]
                rows = np.pad(rows.reshape(*shape, -1), margins, mode).reshape(-1, len(self.states))
            return None if rows is None else np.pad(rows, ((0, 0), (0, len(added))))

        return replace(
            self,
            states=(*self.states, *added) if added else self.states,
            probabilities=pad(self.probabilities, "mean"),
            counts=pad(self.counts, "constant"),
            expected=pad(self.expected, "constant"),
        )

    def find_concentrations(self) -> Array:
        """Return each configuration's Dirichlet: its counts, and a prior of one row.

        The smoothing's own prior is left out, since it was fitted to the same rows. Half of this
        one is even, so that a state that was never seen is not certain to be impossible.
        """
        counts = self.counts
        assert counts is not None
        if self.effective_share is not None:  # EM has made up for a bias of the complete rows
            counts = self.effective_share * counts.sum(axis=1, keepdims=True) * self.probabilities
        return counts + (self.probabilities + 1 / len(self.states)) / 2

    def draw_parameters(self, rng: np.random.Generator) -> Self:
        masses = rng.standard_gamma(self.find_concentrations())
        return replace(self, probabilities=normalise(np.maximum(masses, 1e-30)))

    def list_parameters(self, name: Hashable, shape: list[int]) -> Listing:
        return Listing(densify(self, shape, name))

    def list_counts(self, name: Hashable, shape: list[int]) -> Listing:
        assert self.counts is not None
        return replace(self, probabilities=self.counts).list_parameters(name, shape)

    def to_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            **write_states(self.states),
            "parents": self.parents,
            "probabilities": self.probabilities,
        }
        if self.configurations is not None:
            fields["configurations"] = self.configurations
        if self.expected is not None:
            fields["expected"] = self.expected
        if self.smoothing is not None:
            fields["smoothing"] = asdict(self.smoothing)
        return fields | write_bins(self.bins)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        match fields.content:
            case {"states": list(), "parents": list(), "probabilities": _}:
                states, parents = fields.states(), fields.values("parents")
                is_sparse = fields.content.get("configurations") is not None
                listed = fields.indices("configurations", len(parents)) if is_sparse else None
                probabilities = fields.numbers("probabilities")
                counts = fields.optional_numbers("counts")
                memory = fields.optional_numbers("expected"), _read_smoothing(fields)
                return cls(states, parents, probabilities, listed, fields.bins(), counts, *memory)
        return None

    def rename(self, names: Mapping[Any, Hashable]) -> Self:
        return replace(self, parents=tuple(names[parent] for parent in self.parents))

    def checked(self, name: Hashable, definition: Definition) -> Self:
        check_states(name, self.states, self.bins)
        _check_probabilities(name, self, parent_shape(definition, name))
        _check_counts(name, self)
        sums = self.probabilities.sum(axis=1, keepdims=True)
        is_coarse = np.abs(sums - 1) > _KEPT_TOLERANCE
        if not is_coarse.any():
            return self
        return replace(self, probabilities=self.probabilities / np.where(is_coarse, sums, 1))

    @property
    def size(self) -> int:
        return self.probabilities.size


DiscreteDefinition = Mapping[Hashable, CategoricalNode]


def _read_smoothing(fields: Fields) -> Smoothing | None:
    if (part := fields.optional_part("smoothing")) is None:
        return None
    kind, sample_size = part.content.get("kind"), part.number("sample_size")
    check_option(f"The kind of smoothing of {fields.name!r}", kind, SMOOTHINGS)
    check_number(f"The sample_size of {fields.name!r}", sample_size, 1e-6, 1e6)
    return Smoothing(str(kind), sample_size)


def parent_shape(definition: Definition, name: Hashable) -> list[int]:
    """Return the number of states of each of its discrete parents."""
    variables = (definition[parent].as_variable(parent) for parent in definition[name].parents)
    return [len(variable.states) for variable in variables if variable]


def densify(distribution: CategoricalNode, shape: list[int], node: Hashable) -> Array:
    """Return a row for every configuration, given the parents' numbers of states."""
    probabilities, configurations = distribution.probabilities, distribution.configurations
    if configurations is None:
        return probabilities
    check_size(node, math.prod(shape) * probabilities.shape[1])
    dense = np.tile(probabilities[-1], (math.prod(shape), 1))
    dense[np.ravel_multi_index(tuple(configurations.T), shape)] = probabilities[:-1]
    return dense


def dense_table(definition: DiscreteDefinition, node: Hashable) -> Array:
    return densify(definition[node], parent_shape(definition, node), node)


def check_states(node: Hashable, states: States, bins: Bins | None) -> None:
    if not 0 < len(states) <= MAX_STATES:
        raise ValueError(f"{node!r} must have from 1 to {MAX_STATES:,} distinct states.")
    ((commonest, n_times),) = Counter(states).most_common(1)
    if n_times > 1:
        raise ValueError(f"{node!r} must have distinct states, but repeats {commonest!r}.")
    if bins and (fault := bins.find_fault()):
        raise ValueError(f"The bins of {node!r} must have {fault}.")


def _check_counts(node: Hashable, distribution: CategoricalNode) -> None:
    given = (each for each in (distribution.counts, distribution.expected) if each is not None)
    shape = distribution.probabilities.shape
    if not all(c.shape == shape and ((c >= 0) & (c <= MAX_TOTAL_WEIGHT)).all() for c in given):
        raise ValueError(
            f"The counts of {node!r} must be one number from 0 to {MAX_TOTAL_WEIGHT:g} for each "
            "probability."
        )


def _check_probabilities(node: Hashable, distribution: CategoricalNode, shape: list[int]) -> None:
    probabilities, configurations = distribution.probabilities, distribution.configurations
    n_configs = math.prod(shape) if configurations is None else len(configurations) + 1
    if probabilities.shape != (n_configs, len(distribution.states)):
        raise ValueError(
            f"The table of {node!r} must have {n_configs} rows of {len(distribution.states)} "
            f"probabilities; its shape is {probabilities.shape}."
        )
    if configurations is not None and not are_distinct_states(configurations, shape):
        raise ValueError(f"The table of {node!r} lists unknown or repeated parent states.")
    in_range = (probabilities >= 0) & (probabilities <= 1 + SUM_TOLERANCE)
    sums = np.where(in_range.all(axis=1, keepdims=True), probabilities, 0).sum(axis=1)
    if (faulty := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise ValueError(
            f"Row {faulty[0]} of the table of {node!r} must be non-negative and sum to 1; "
            f"it is {probabilities[faulty[0]].tolist()}."
        )
