"""The additive node of a number whose absence means something, such as the size of no loan."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skbn._data.bins import Bins
from skbn._data.table import ABSENT, Table, Variable
from skbn._kernels.jit import Array
from skbn._nodes.additive.choice import AnyNumberNode
from skbn._nodes.additive.ordered import OrderedNode
from skbn._nodes.additive.shifted import ShiftedNode
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.definition import amend
from skbn._nodes.fields import Fields
from skbn._scores.smoothing import Smoothing

_IS_ABSENT = Variable("is absent", (False, True))


@dataclass(frozen=True, eq=False)
class OptionalNode(Node):
    """One regression says whether the number is absent, and another what it is otherwise."""

    absence: SoftmaxNode
    number: Node

    label = "additive"
    format_version = 4
    max_parents = SoftmaxNode.max_parents
    can_be_absent = True

    @property
    def parents(self) -> tuple[Hashable, ...]:
        return self.number.parents

    @property
    def counts(self) -> Array | None:
        return self.absence.counts

    @property
    def bins(self) -> Bins | None:  # type: ignore[override]
        return self.number.bins

    @property
    def step(self) -> float:  # type: ignore[override]
        return self.number.step

    def with_bins(self, bins: Bins) -> Self:
        return replace(self, number=self.number.with_bins(bins))

    @property
    def is_sharp(self) -> bool:
        return self.number.is_sharp

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Self:
        codes = (family.table.cells(family.child) == ABSENT).astype(np.int16)
        absence = SoftmaxNode.fit_codes(family, _IS_ABSENT, codes, smoothing)
        return cls(absence, AnyNumberNode.fit(_keep_present(family), smoothing))

    def publish(self, family: Family) -> Self:
        absence, number = (
            amend(part, effective_share=self.effective_share)
            for part in (self.absence, self.number)
        )
        return amend(
            self, absence=absence.publish(family), number=number.publish(_keep_present(family))
        )

    def _split(self, cells: Array) -> tuple[Array, Array]:
        """Return the codes of absence, and the numbers with any stand-in for an absent one."""
        return (cells == ABSENT).astype(np.int16), np.where(cells == ABSENT, 0.0, cells)

    def log_density(self, cells: Array, rows: Table) -> Array:
        codes, numbers = self._split(cells)
        return self.absence.log_density(codes, rows) + np.where(
            codes, 0, self.number.log_density(numbers, rows)
        )

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        codes, numbers = self._split(cells)
        of_numbers = np.where(codes, 0, self.number.weigh_parent(parent, outcomes, numbers, rows))
        return self.absence.weigh_parent(parent, outcomes, codes, rows) + of_numbers

    def narrow_parent(self, parent: Hashable, ends: Array, cells: Array, rows: Table) -> Array:
        codes, numbers = self._split(cells)
        return np.where(codes, ends, self.number.narrow_parent(parent, ends, numbers, rows))

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return np.where(self.absence.sample(rows, rng), ABSENT, self.number.sample(rows, rng))

    def imitate(self, rows: Table, rng: np.random.Generator) -> Array:
        return np.where(self.absence.imitate(rows, rng), ABSENT, self.number.imitate(rows, rng))

    def expect(self, rows: Table) -> Array:
        return self.number.expect(rows)

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        present, absent = self.absence.list_outcomes(rows, fineness).log_masses
        outcomes = self.number.list_outcomes(rows, fineness)
        assert outcomes is not None
        cells, log_masses, ends, draw_number = outcomes
        assert ends is not None
        assert draw_number is not None

        def draw_within(slices: Array, levels: Array) -> Array:
            return np.where(slices == 0, ABSENT, draw_number((slices - 1).clip(0), levels))

        cells, ends = (np.insert(values, 0, ABSENT, axis=-2) for values in (cells, ends))
        return Outcomes(cells, np.vstack([absent, present + log_masses]), ends, draw_within)

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        (codes, _), number = self._split(rows[name]), self.number
        if len(present := np.flatnonzero(codes == 0)):
            number = number.absorb(name, rows.take(present), counted[present])
        return replace(self, absence=self.absence.absorb_cells(codes, rows, counted), number=number)

    def draw_parameters(self, rng: np.random.Generator) -> Self:
        return replace(
            self, absence=self.absence.draw_parameters(rng), number=self.number.draw_parameters(rng)
        )

    def to_fields(self) -> dict[str, Any]:
        parts = {"absence": self.absence, "number": self.number}
        return {"parents": self.parents} | {
            key: node.to_fields() | {"parents": [], "counts": [[node.n_rows]]}
            for key, node in parts.items()
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "absence" not in fields.content:
            return None

        def read(key: str, kinds: Sequence[type[Node]]) -> Any:
            content = part.content if (part := fields.optional_part(key)) else {}
            part = Fields(fields.name, {**content, "parents": list(fields.values("parents"))})
            for kind in kinds:
                if node := kind.from_fields(part):
                    return node
            raise ValueError(f'The "{key}" of {fields.name!r} must be an additive regression.')

        return cls(read("absence", [SoftmaxNode]), read("number", [OrderedNode, ShiftedNode]))

    def checked(self, name: Hashable, definition: Definition) -> Self:
        if self.absence.checked(name, definition).states != _IS_ABSENT.states:
            raise ValueError(f'The "absence" of {name!r} must have the states false and true.')
        self.number.checked(name, definition)
        return self


def _keep_present(family: Family) -> Family:
    table = family.table
    return replace(family, whole=table.take(np.flatnonzero(table.cells(family.child) != ABSENT)))
