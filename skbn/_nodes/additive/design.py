"""The columns that an additive node regresses on: its parents' features, and products of pairs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from skbn._data.basis import Basis, publish_basis
from skbn._data.table import Table
from skbn._kernels.additive.columns import multiply_pairs
from skbn._kernels.jit import Array
from skbn._kernels.vectors import WIDTH
from skbn._nodes.additive.solver import Prior
from skbn._nodes.base import Definition
from skbn._nodes.fields import Fields

_SMOOTHNESS = 3.0  # the power of a feature's number by which its ridge grows
_ROUGHEST_OF_SPREAD = 2  # the number of a bend; a spread is harder to learn than a mean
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
    # int64 (products, 2): the columns that each multiplies
    products: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))
    spreads_by_all: bool = False  # whether even the roughest features bear on a number's spread

    @cached_property
    def spans(self) -> list[range]:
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

    @cached_property
    def owners(self) -> Array:
        """The place among the parents of each column before the products; -1 for the constant."""
        return np.arange(-1, len(self.bases)).repeat([1, *map(len, self.spans)])

    @cached_property
    def ranks(self) -> Array:
        """The place of each of those among its parent's features."""
        return np.concatenate([[0], *(np.arange(len(span)) for span in self.spans)]).astype(int)

    @cached_property
    def _roles(self) -> tuple[Array, Array]:
        """For each of those, its `Role`, and its number as a bend: from 2 on, or else 1."""
        roles, numbers = np.full(self.n_features, Role.MAIN), np.ones(self.n_features)
        roles[0] = Role.INTERCEPT
        for span, basis in zip(self.spans, self.bases, strict=True):
            if basis.n_trends:
                bends = slice(span.start + basis.n_trends, span.stop - basis.n_details)
                roles[bends] = Role.BEND
                numbers[bends] = 2 if basis.knots is None else 2 + np.arange(len(numbers[bends]))
        return roles, numbers

    @cached_property
    def roughness(self) -> Array:
        """By how much more each of those is shrunk than a trend of usual values."""
        peaks = [np.abs(basis.features).max(axis=0) / _USUAL_PEAK for basis in self.bases]
        return self._roles[1] ** _SMOOTHNESS * np.concatenate([[1], *peaks]).clip(1) ** 2

    @cached_property
    def spread_columns(self) -> Array:
        """Those that bear on the spread of a number, from the constant on."""
        return np.flatnonzero((self._roles[1] <= _ROUGHEST_OF_SPREAD) | self.spreads_by_all)

    @cached_property
    def _groups(self) -> Array:
        """Each main effect is a group, as are a parent's bends or states, and a pair's products."""
        n_parents, roles = len(self.bases), self._roles[0]
        # A trend or a detail is a column of its own kind, where states are many of one kind.
        are_states = np.array(
            [basis.knots is None and not basis.n_trends for basis in self.bases] + [False]
        )
        n_plain = np.array([basis.width - basis.n_details for basis in self.bases] + [0])
        is_shared = (roles == Role.BEND) | are_states[self.owners] & (
            self.ranks < n_plain[self.owners]
        )
        of_features = np.where(is_shared, self.n_features + self.owners, np.arange(self.n_features))
        first, second = self.owners[self.products].T
        of_products = self.n_features + n_parents * (1 + first) + second
        return np.unique(np.append(of_features, of_products), return_inverse=True)[1] - 1

    def find_prior(self, ridges: Sequence[float]) -> Prior:
        """`ridges` are the usual ones, by `Role`."""
        levels = np.append(self._roles[0], np.full(len(self.products), Role.PRODUCT))
        factors = np.append(self.roughness, self.roughness[self.products].prod(axis=1))
        return Prior(self._groups, levels, np.take(ridges, levels) * factors)

    def expand(self, cells: Sequence[Array | None], n_rows: int) -> Array:
        """Return (width, rows), padded to whole vectors. A parent without cells has zeros."""
        columns = np.empty((self.width, n_rows + -n_rows % WIDTH))
        columns[0], columns[1 : self.n_features, n_rows:] = 1, 0
        for span, basis, column in zip(self.spans, self.bases, cells, strict=True):
            if column is None:
                columns[span.start : span.stop] = 0
            else:
                basis.write(column, columns[span.start : span.stop])
        multiply_pairs(self.products, columns, columns[self.n_features :])
        return columns

    def gather_slopes(self, parent: Hashable, coefficients: Array) -> Array:
        """Return (scores, its features, all features): what multiplies each pair of the two."""
        place = self.parents.index(parent)
        span, of_products = self.spans[place], coefficients[self.n_features :]
        slopes = np.zeros((coefficients.shape[1], len(span), self.n_features))
        slopes[..., 0] = coefficients[span].T
        for own, other in self.products.T, self.products.T[::-1]:
            is_own = self.owners[own] == place
            np.add.at(slopes.T, (other[is_own], own[is_own] - span.start), of_products[is_own])
        return slopes

    def publish(self, table: Table) -> Self:
        parents: Any = self.parents
        pairs = zip(self.bases, parents, strict=True)
        bases = tuple(publish_basis(basis, table, parent) for basis, parent in pairs)
        return replace(self, parents=tuple(table.names[parent] for parent in parents), bases=bases)

    def to_fields(self) -> dict[str, Any]:
        return {
            "parents": self.parents,
            "bases": [
                {"features": basis.features, "trends": basis.n_trends, "details": basis.n_details}
                | ({} if basis.knots is None else {"knots": basis.knots[None]})
                for basis in self.bases
            ],
            "spreads_by_all": self.spreads_by_all,
            "products": self.products,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        bases = []
        for part in fields.parts("bases"):
            # Version 3 says only whether there is a trend.
            counts = (
                part.content.get("trends", part.content.get("trend") is True),
                part.content.get("details", 0),
            )
            if not all(isinstance(count, int) for count in counts):
                raise ValueError(f'The "trends" and "details" of {fields.name!r} must be counts.')
            bases.append(
                Basis(part.optional_vector("knots"), part.numbers("features"), *map(int, counts))
            )
        spreads_by_all = fields.content.get("spreads_by_all") is not False
        return cls(
            fields.values("parents"), tuple(bases), fields.indices("products", 2), spreads_by_all
        )

    def check(self, name: Hashable, definition: Definition) -> None:
        is_sound = len(self.bases) == len(self.parents)
        for parent, (knots, features, *counts) in zip(self.parents, self.bases, strict=False):
            variable = definition[parent].as_variable(parent)
            if knots is None:
                n_points = len(variable.states) if variable else -1
            else:
                are_rising = np.isfinite(knots).all() and (np.diff(knots) >= 0).all()
                n_points = len(knots) if are_rising and len(knots) > 1 and not variable else -1
            is_sound &= features.ndim == 2 and len(features) == n_points
            is_sound &= bool(np.isfinite(features).all())
            is_sound &= min(counts) >= 0 and sum(counts) <= features.shape[-1]
        if not is_sound:
            raise ValueError(
                f"{name!r} needs a basis for each parent: finite features for each of its states, "
                "or for each of some rising knots."
            )
        owners = np.searchsorted([span.start for span in self.spans], self.products, "right")
        if (
            self.products.shape[1:] != (2,)
            or not np.isin(self.products, range(1, self.n_features)).all()
            or (owners[:, 0] == owners[:, 1]).any()
        ):
            raise ValueError(f"The products of {name!r} must pair the features of two parents.")
