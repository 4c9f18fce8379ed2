"""The few smooth features through which an additive model sees a variable."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline
from scipy.special import ndtr, ndtri

from skbn._data.table import OrderedStates, Table
from skbn._data.tally import FEWEST_SHARING, Tally
from skbn._kernels.additive.columns import interpolate
from skbn._kernels.jit import Array
from skbn._validation import is_number

_KNOT_LEVELS = ndtr(np.linspace(-2.9, 2.9, 33))  # even in the normal score, to follow the tails
_KNOTS_PER_ANCHOR = 4  # the score is smoothed between anchors, since ranks wiggle by chance
_MOST_STATES = 40  # that get a feature; the rarer ones are left to the average
_N_OUTLINED, _WAVES = 4, (4, 5, 6, 7)  # a search pays for each feature, so it sees no waves
_DEPENDENT = 1e-4  # a feature that adds less spread to those before it is left out
_DIGITS = 9  # of a standardised value: rounding errors beyond them must not part equal values


class Basis(NamedTuple):
    """The features of a category by its state, or of a number by interpolation between knots.

    Beyond the outer knots they are constant, so a far value acts as the furthest usual one does.
    """

    knots: Array | None  # float64 (points,), rising; None for a category
    features: Array  # float64 (points or states, features): centred on the training rows
    has_trend: bool = False  # whether the first feature rises, and the others only bend it

    @property
    def width(self) -> int:
        return self.features.shape[1]

    def write(self, cells: Array, columns: Array) -> None:
        """Fill the start of `columns`, which has a row for each feature."""
        if self.knots is None:
            columns[:, : len(cells)] = self.features.T.take(cells, axis=1)
        else:
            features = np.ascontiguousarray(self.features)
            interpolate(np.require(cells, float, ["C", "W"]), self.knots, features, columns)

    def __call__(self, cells: Array) -> Array:
        """Return (rows, features)."""
        columns = np.empty((self.width, len(cells)))
        self.write(cells, columns)
        return columns.T

    def outline(self) -> "Basis":
        """Return the few features that tell whether the variable depends on another."""
        if self.knots is None:  # a trend adds nothing to the indicators
            return Basis(None, self.features[:, int(self.has_trend) :])
        return Basis(self.knots, self.features[:, :_N_OUTLINED])


_BASES: WeakKeyDictionary[Table, dict[int, Basis]] = WeakKeyDictionary()
# Each basis with what became of it, since all the children of a variable share one.
_PUBLISHED: WeakKeyDictionary[Table, dict[int, tuple[Basis, Basis]]] = WeakKeyDictionary()


def tally_values(table: Table, variable: int) -> Tally:
    """Tally the standardised values of a continuous variable."""
    return Tally.of(table.cells(variable).round(_DIGITS), table.weights)


def find_basis(table: Table, variable: int) -> Basis:
    """The table must have no missing values."""
    known = _BASES.setdefault(table, {})
    if variable not in known:
        is_coded = variable < len(table.coded)
        known[variable] = (_of_states if is_coded else _of_numbers)(table, variable)
    return known[variable]


def _hide_knots(knots: Array, features: Array, tally: Tally) -> tuple[Array, Array]:
    """Move each knot on a value of few rows a third of the way to the next, where none lies."""
    if not features.shape[1]:  # nearly all rows share its one knot
        return knots, features
    places, gaps = tally.values.searchsorted(knots), np.diff(tally.values)
    moves = gaps[places.clip(max=len(gaps) - 1)] / 3
    moves[0] = -gaps[max(places[0] - 1, 0)] / 3  # outwards, so that the range stays covered
    moved = knots + np.where(tally.n_rows.take(places, mode="clip") < FEWEST_SHARING, moves, 0)
    return moved, make_interp_spline(knots, features, k=1)(moved)


def publish_basis(basis: Basis, table: Table, variable: int) -> Basis:
    """Return it in the units of the table, which may have missing values, and with no row's own."""
    if basis.knots is None:
        return basis
    known = _PUBLISHED.setdefault(table, {})
    if variable not in known or known[variable][0] is not basis:
        knots, features = _hide_knots(basis.knots, basis.features, tally_values(table, variable))
        scale = table.scales[variable - len(table.coded)]
        known[variable] = (
            basis,
            Basis(scale.mean + scale.deviation * knots, features, basis.has_trend),
        )
    return known[variable][1]


def _of_states(table: Table, variable: int) -> Basis:
    shares = table.state_counts[variable][:-1] / table.total_weight
    commonest = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_STATES)]
    indicators = (np.arange(len(shares))[:, None] == commonest) - shares[commonest]
    if len(commonest) <= 2:  # the second says nothing more
        return Basis(None, 2 * indicators[:, 1:])
    _, states, bins = table.coded[variable]
    is_ranked = np.array([state is not None for state in states])
    are_numbers = all(is_number(state) for state in states if state is not None)
    if not (bins or are_numbers or isinstance(states, OrderedStates)):
        return Basis(None, np.sqrt(2) * indicators)
    ranks = np.arange(len(states))
    trend = is_ranked * (ranks - np.average(ranks, weights=shares * is_ranked))
    trend /= np.sqrt(shares @ trend**2)
    return Basis(None, np.column_stack([trend.clip(-4, 4), np.sqrt(2) * indicators]), True)


def _of_numbers(table: Table, variable: int) -> Basis:
    """Make the normal score, two bends of it, the value and some waves orthonormal, in turn."""
    values, weights, _ = tally_values(table, variable)
    shares = weights / weights.sum()
    ends = shares.cumsum()
    places = np.unique(ends.searchsorted(_KNOT_LEVELS))
    knots, scores = values[places], ndtri((ends - shares / 2)[places])
    if len(knots) == 1:
        return Basis(knots.repeat(2), np.empty((2, 0)))
    # Ranks wiggle by chance, and a smooth effect would have to follow them.
    anchors = places.searchsorted(np.unique(ends.searchsorted(_KNOT_LEVELS[::_KNOTS_PER_ANCHOR])))
    scores = PchipInterpolator(knots[anchors], scores[anchors])(knots)
    waves = np.cos(np.pi * np.outer(ndtr(scores), _WAVES))
    raw = np.column_stack([scores, np.abs(scores) ** 1.5, np.tanh(2 * scores), knots, waves])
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
    return Basis(knots, np.ascontiguousarray(raw[:, kept]), True)
