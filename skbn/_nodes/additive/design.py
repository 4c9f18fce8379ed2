"""The columns that an additive node regresses on: its parents' features, and products of pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from skbn._data.basis import Basis, find_basis
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.fields import Fields, write_value

_MOST_PAIR_COLUMNS, _MOST_PRODUCTS = 16, 150  # of one pair, and of all
_RIDGE, _PRODUCT_RIDGE = 1.5, 60.0


@dataclass(frozen=True, eq=False)
class Design:
    parents: tuple[Hashable, ...]
    bases: tuple[Basis, ...]
    products: Array  # int64 (products, 2): the features that each multiplies

    @classmethod
    def fit(cls, table: Table, parents: Sequence[int]) -> Self:
        bases = tuple(find_basis(table, parent) for parent in parents)
        starts = np.cumsum([0] + [basis.width for basis in bases])
        # A number takes part in products by its first two features, and a category by all.
        factors = [
            range(start, start + (basis.width if basis.knots is None else min(basis.width, 2)))
            for start, basis in zip(starts, bases, strict=False)
        ]
        products: list[tuple[int, int]] = []
        for left, right in sorted(
            combinations(factors, 2), key=lambda pair: len(pair[0]) * len(pair[1])
        ):
            if len(left) * len(right) <= min(_MOST_PAIR_COLUMNS, _MOST_PRODUCTS - len(products)):
                products += [(first, second) for first in left for second in right]
        return cls(tuple(parents), bases, np.array(products, np.int64).reshape(-1, 2))

    @cached_property
    def n_features(self) -> int:
        """The number of columns that come before the products."""
        return sum(basis.width for basis in self.bases)

    @property
    def width(self) -> int:
        return self.n_features + len(self.products)

    @property
    def ridges(self) -> Array:
        """The precision of each coefficient's prior."""
        return np.repeat([_RIDGE, _PRODUCT_RIDGE], [self.n_features, len(self.products)])

    def expand(self, cells: Sequence[Array], n_rows: int) -> Array:
        """Return (rows, width), from the cells of each parent."""
        columns, start = np.empty((self.width, n_rows)), 0
        for basis, column in zip(self.bases, cells, strict=True):
            columns[start : start + basis.width] = basis(column).T
            start += basis.width
        for place, (first, second) in enumerate(self.products, start):
            np.multiply(columns[first], columns[second], out=columns[place])
        return columns.T

    def publish(self, table: Table) -> Self:
        scales = {scale.name: scale for scale in table.scales}
        parents: Any = self.parents
        names, bases = tuple(table.names[parent] for parent in parents), []
        for name, basis in zip(names, self.bases, strict=True):
            if basis.knots is not None:
                basis = basis._replace(
                    knots=scales[name].mean + scales[name].deviation * basis.knots
                )
            bases.append(basis)
        return replace(self, parents=names, bases=tuple(bases))

    def to_fields(self) -> dict[str, Any]:
        return {
            "parents": list(map(write_value, self.parents)),
            "bases": [
                {"features": features} | ({} if knots is None else {"knots": knots[None]})
                for knots, features in self.bases
            ],
            "products": self.products,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        bases = []
        for part in fields.parts("bases"):
            knots = part.optional_numbers("knots")
            bases.append(Basis(None if knots is None else knots.ravel(), part.numbers("features")))
        return cls(fields.values("parents"), tuple(bases), fields.indices("products", 2))

    def check(self, name: Hashable, definition: Definition) -> None:
        is_sound = len(self.bases) == len(self.parents)
        for parent, (knots, features) in zip(self.parents, self.bases, strict=False):
            variable = definition[parent].as_variable(parent)
            if knots is None:
                n_points = len(variable.states) if variable else -1
            else:
                are_rising = np.isfinite(knots).all() and (np.diff(knots) >= 0).all()
                n_points = len(knots) if are_rising and not variable else -1
            is_sound &= features.ndim == 2 and len(features) == n_points
            is_sound &= bool(np.isfinite(features).all())
        if not is_sound:
            raise ValueError(
                f"{name!r} needs a basis for each parent: finite features for each of its states, "
                "or for each of some rising knots."
            )
        if (
            self.products.shape[1:] != (2,)
            or not np.isin(self.products, range(self.n_features)).all()
        ):
            raise ValueError(f"The products of {name!r} must be pairs of its parents' features.")
