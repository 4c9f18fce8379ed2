"""A table whose measurements stay numbers, for linear Gaussian nodes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table, Variable, are_repeats
from skbn._kernels.jit import Array

_ROWS_PER_PRODUCT = 2**14  # bounds the copy that weights need


class Scale(NamedTuple):
    """How one Gaussian variable was standardised."""

    name: Hashable
    mean: float
    deviation: float
    least_variance: float  # standardised: that of rounding to the least gap between its values


@dataclass(frozen=True, eq=False)
class MixedTable:
    """Its variables are the discrete ones, and then the Gaussian ones. It mirrors `Table`."""

    discrete: Table  # perhaps of no variables; it has the weights
    scales: tuple[Scale, ...]
    values: Array  # float64 (Gaussian, rows): standardised; NaN where missing

    @cached_property
    def variables(self) -> tuple[Variable | Scale, ...]:
        return (*self.discrete.variables, *self.scales)

    @cached_property
    def names(self) -> list[Hashable]:
        return [variable.name for variable in self.variables]

    @property
    def n_discrete(self) -> int:
        return len(self.discrete.variables)

    @cached_property
    def n_states(self) -> Array:
        """A Gaussian parent adds no configurations, and so counts as one state."""
        return np.pad(self.discrete.n_states, (0, len(self.scales)), constant_values=1)

    @property
    def n_rows(self) -> int:
        return self.discrete.n_rows

    @property
    def weights(self) -> Array | None:
        return self.discrete.weights

    @property
    def total_weight(self) -> float:
        return self.discrete.total_weight

    @cached_property
    def has_blanks(self) -> Array:
        return np.append(self.discrete.has_blanks, np.isnan(self.values.sum(axis=1)))

    @cached_property
    def blank_shares(self) -> Array:
        shares = [np.average(np.isnan(column), weights=self.weights) for column in self.values]
        return np.append(self.discrete.blank_shares, shares)

    @cached_property
    def moments(self) -> Array:
        """The mean products of a constant 1 and the Gaussian variables, which have no blanks."""
        sums = np.zeros((len(self.scales) + 1,) * 2)
        for start in range(0, self.n_rows, _ROWS_PER_PRODUCT):
            points = self.list_points(slice(start, start + _ROWS_PER_PRODUCT))
            sums += points @ points.T
        return sums / self.total_weight

    def list_points(self, rows: Array | slice) -> Array:
        """Return (1 + Gaussian, rows): a 1 and the values, times the root of each row's weight."""
        values = self.values[:, rows]
        points = np.concatenate([np.ones((1, values.shape[1])), values])
        if self.weights is not None:
            points *= np.sqrt(self.weights[rows])
        return points

    def take_rows(self, rows: Array) -> "MixedTable":
        return MixedTable(
            self.discrete.take_rows(rows), self.scales, self.values.take(rows, axis=1)
        )

    def reweighted(self, weights: Array) -> "MixedTable":
        """Return the rows with these weights in place of their own, without those of none."""
        if are_repeats(weights, len(self.variables)):
            unweighted = replace(self, discrete=replace(self.discrete, weights=None))
            return unweighted.take_rows(np.arange(self.n_rows).repeat(weights.astype(np.int64)))
        weighted = replace(self, discrete=replace(self.discrete, weights=weights))
        return weighted.take_rows(np.flatnonzero(weights))

    def hash_rows(self) -> Array:
        """Return a random-looking number for each row, which depends on neither units nor order."""
        rng, signatures = np.random.default_rng(1), self.discrete.hash_rows()
        for column in self.values:
            coarse = np.rint(np.nan_to_num(np.abs(column), nan=-1) * 1000).astype(np.int64)
            signatures += coarse.view(np.uint64) * rng.integers(2**64, dtype=np.uint64)
        return signatures


AnyTable = Table | MixedTable


def count_discrete(table: AnyTable) -> int:
    return table.n_discrete if isinstance(table, MixedTable) else len(table.variables)
