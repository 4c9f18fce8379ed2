"""The columns that an additive node regresses on: its parents' features, and products of pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, combinations, pairwise, product
from typing import Any, Self

import numpy as np

from skbn._data.basis import Basis, find_basis, publish_basis
from skbn._data.table import Table
from skbn._kernels.additive.columns import multiply_pairs
from skbn._kernels.jit import Array
from skbn._kernels.vectors import WIDTH
from skbn._nodes.additive.solver import Prior
from skbn._nodes.base import Definition
from skbn._nodes.fields import Fields

_MOST_PAIR_COLUMNS, _MOST_PRODUCTS = 64, 100  # of one pair, and of all
# More products would fit chance on few rows, and the solver takes the cube of the coefficients.
_ROWS_PER_PRODUCT, _MOST_FACTORS, _MOST_COEFFICIENTS = 5, 8, 600
_SMOOTHNESS = 3.0  # the power of a feature's number by which its ridge grows
_USUAL_PEAK = 2.0  # a feature that goes further rests on few rows, and is trusted less


class Role(IntEnum):
    """What a column is for, which says how large its coefficient usually is."""

    INTERCEPT = 0
    MAIN = 1
    BEND = 2
    PRODUCT = 3


@dataclass(frozen=True, eq=False)
class Design:
    """The columns are a constant 1, the features of each parent in turn, and then the products."""

    parents: tuple[Hashable, ...]
    bases: tuple[Basis, ...]
    products: Array  # int64 (products, 2): the columns that each multiplies

    @classmethod
    def fit(cls, table: Table, parents: Sequence[int], n_contrasts: int = 1) -> Self:
        """Each product has a coefficient for each of the contrasts."""
        bases = tuple(find_basis(table, parent) for parent in parents)
        design = cls(tuple(parents), bases, np.empty((0, 2), np.int64))
        affordable = max(table.total_weight / _ROWS_PER_PRODUCT, 16)
        room = min(_MOST_PRODUCTS, _MOST_COEFFICIENTS / max(n_contrasts, 1), affordable)
        return replace(design, products=design._choose_products(room))

    def _choose_products(self, room: float) -> Array:
        """Take those of the smoothest features first, and of the pairs that have the fewest."""
        products: list[tuple[int, int]] = []
        for depth in range(1, _MOST_FACTORS + 1):
            factors = [
                span[:depth] if basis.n_trends else span
                for span, basis in zip(self._spans, self.bases, strict=True)
            ]
            crossed = [set(product(*pair)) for pair in combinations(factors, 2)]
            for pairs in sorted(crossed, key=len):
                further = sorted(pairs.difference(products))
                if len(pairs) <= _MOST_PAIR_COLUMNS and len(products) + len(further) <= room:
                    products += further
        return np.array(products, np.int64).reshape(-1, 2)

    @cached_property
    def _spans(self) -> list[range]:
        """The columns of each parent's features."""
        starts = accumulate((basis.width for basis in self.bases), initial=1)
        return [range(start, stop) for start, stop in pairwise(starts)]

    @cached_property
    def n_features(self) -> int:
        """The number of columns that come before the products."""
        return 1 + sum(basis.width for basis in self.bases)

    @property
    def width(self) -> int:
        return self.n_features + len(self.products)

    def find_prior(self, ridges: Sequence[float]) -> Prior:
        """`ridges` are by `Role`. A group is of one parent or pair, and of one level."""
        owners, levels = np.full(self.n_features, -1), np.full(self.width, Role.PRODUCT)
        levels[0], roughness = Role.INTERCEPT, np.ones(self.n_features)
        for place, (span, basis) in enumerate(zip(self._spans, self.bases, strict=True)):
            owners[span], levels[span] = place, Role.MAIN
            if basis.n_trends:
                levels[span[1:]] = Role.BEND
                roughness[span[1:]] = 2 if basis.knots is None else np.arange(2, len(span) + 1)
        peaks = [np.abs(basis.features).max(axis=0) / _USUAL_PEAK for basis in self.bases]
        factors = roughness**_SMOOTHNESS * np.concatenate([[1], *peaks]).clip(1) ** 2
        factors = np.append(factors, factors[self.products].prod(axis=1))
        pairs = np.vstack([np.column_stack([owners, owners]), owners[self.products]])
        groups = np.unique(np.column_stack([pairs, levels]), axis=0, return_inverse=True)[1]
        return Prior(groups.ravel() - 1, levels, np.take(ridges, levels) * factors)

    def expand(self, cells: Sequence[Array | None], n_rows: int) -> Array:
        """Return (width, rows), padded to whole vectors. A parent without cells has zeros."""
        columns = np.empty((self.width, n_rows + -n_rows % WIDTH))
        columns[0], columns[1 : self.n_features, n_rows:] = 1, 0
        for span, basis, column in zip(self._spans, self.bases, cells, strict=True):
            if column is None:
                columns[span.start : span.stop] = 0
            else:
                basis.write(column, columns[span.start : span.stop])
        multiply_pairs(self.products, columns, columns[self.n_features :])
        return columns

    def gather_slopes(self, parent: Hashable, coefficients: Array) -> Array:
        """Return (scores, its features, all features): what multiplies each pair of the two."""
        slopes = np.zeros((self.n_features, self.n_features, coefficients.shape[1]))
        slopes[:, 0] = coefficients[: self.n_features]
        for first, second in self.products.T, self.products.T[::-1]:
            np.add.at(slopes, (first, second), coefficients[self.n_features :])
        return np.moveaxis(slopes[self._spans[self.parents.index(parent)]], 2, 0).copy()

    def publish(self, table: Table) -> Self:
        parents: Any = self.parents
        pairs = zip(self.bases, parents, strict=True)
        bases = tuple(publish_basis(basis, table, parent) for basis, parent in pairs)
        return replace(self, parents=tuple(table.names[parent] for parent in parents), bases=bases)

    def to_fields(self) -> dict[str, Any]:
        return {
            "parents": self.parents,
            "bases": [
                {"features": features, "trend": has_trend}
                | ({} if knots is None else {"knots": knots[None]})
                for knots, features, has_trend, _ in self.bases
            ],
            "products": self.products,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        bases = []
        for part in fields.parts("bases"):
            knots, has_trend = part.optional_vector("knots"), part.content.get("trend") is True
            bases.append(Basis(knots, part.numbers("features"), has_trend))
        return cls(fields.values("parents"), tuple(bases), fields.indices("products", 2))

    def check(self, name: Hashable, definition: Definition) -> None:
        is_sound = len(self.bases) == len(self.parents)
        for parent, (knots, features, *_) in zip(self.parents, self.bases, strict=False):
            variable = definition[parent].as_variable(parent)
            if knots is None:
                n_points = len(variable.states) if variable else -1
            else:
                are_rising = np.isfinite(knots).all() and (np.diff(knots) >= 0).all()
                n_points = len(knots) if are_rising and len(knots) > 1 and not variable else -1
            is_sound &= features.ndim == 2 and len(features) == n_points
            is_sound &= bool(np.isfinite(features).all())
        if not is_sound:
            raise ValueError(
                f"{name!r} needs a basis for each parent: finite features for each of its states, "
                "or for each of some rising knots."
            )
        owners = np.searchsorted([span.start for span in self._spans], self.products, "right")
        if (
            self.products.shape[1:] != (2,)
            or not np.isin(self.products, range(1, self.n_features)).all()
            or (owners[:, 0] == owners[:, 1]).any()
        ):
            raise ValueError(f"The products of {name!r} must pair the features of two parents.")
