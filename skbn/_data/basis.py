"""The few smooth features through which an additive model sees a variable."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr, ndtri

from skbn._data.table import Table
from skbn._kernels.jit import Array

_KNOT_LEVELS = ndtr(np.linspace(-2.9, 2.9, 33))
_MOST_STATES = 40  # that get a feature; the rarer ones are left to the average
_DEPENDENT = 1e-4  # a feature that adds less spread to those before it is left out
_DIGITS = 9  # of a standardised value: rounding errors beyond them must not part equal values


class Basis(NamedTuple):
    """The features of a category by its state, or of a number by interpolation between knots.

    Beyond the outer knots they are constant, so a far value acts as the furthest usual one does.
    """

    knots: Array | None  # float64 (points,), rising; None for a category
    features: Array  # float64 (points or states, features): centred on the training rows

    @property
    def width(self) -> int:
        return self.features.shape[1]

    def __call__(self, cells: Array) -> Array:
        if self.knots is None:
            return self.features[cells]
        columns = [np.interp(cells, self.knots, feature) for feature in self.features.T]
        return np.reshape(columns, (self.width, len(cells))).T


def tally_values(table: Table, variable: int) -> tuple[Array, Array]:
    """Return the distinct values of a continuous variable, and the weight of each."""
    values, places = np.unique(table.cells(variable).round(_DIGITS), return_inverse=True)
    return values, np.bincount(places, table.weights).astype(float)


_BASES: WeakKeyDictionary[Table, dict[int, Basis]] = WeakKeyDictionary()


def find_basis(table: Table, variable: int) -> Basis:
    """The table must have no missing values."""
    known = _BASES.setdefault(table, {})
    if variable not in known:
        is_coded = variable < len(table.coded)
        known[variable] = (_of_states if is_coded else _of_numbers)(table, variable)
    return known[variable]


def _of_states(table: Table, variable: int) -> Basis:
    shares = table.state_counts[variable][:-1] / table.total_weight
    commonest = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_STATES)]
    indicators = (np.arange(len(shares))[:, None] == commonest) - shares[commonest]
    if len(commonest) <= 2:  # the second says nothing more
        return Basis(None, 2 * indicators[:, 1:])
    return Basis(None, np.sqrt(2) * indicators)


def _of_numbers(table: Table, variable: int) -> Basis:
    """Make the normal score, two bends of it and the value itself orthonormal, in that order."""
    values, weights = tally_values(table, variable)
    shares = weights / weights.sum()
    ends = shares.cumsum()
    places = np.unique(ends.searchsorted(_KNOT_LEVELS))
    knots, scores = values[places], ndtri((ends - shares / 2)[places])
    raw = np.column_stack([scores, np.abs(scores) ** 1.5, np.tanh(2 * scores), knots])
    at_values = Basis(knots, raw)(values)
    means = shares @ at_values
    at_values, raw, kept = at_values - means, raw - means, list[int]()
    for column in range(raw.shape[1]):
        overlaps = (shares * at_values[:, column]) @ at_values[:, kept]
        for table_of_features in at_values, raw:
            table_of_features[:, column] -= table_of_features[:, kept] @ overlaps
        if (spread := np.sqrt(shares @ at_values[:, column] ** 2)) > _DEPENDENT:
            at_values[:, column] /= spread
            raw[:, column] /= spread
            kept.append(column)
    return Basis(knots, raw[:, kept])
