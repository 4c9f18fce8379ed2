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
_MOST_STATES = 40  # that get a feature each; a node learns one feature for all the rarer ones
_WAVES = 4, 5, 6, 7  # half-periods over the ranks
_DEPENDENT = 1e-4  # a feature that adds less spread to those before it is left out
# A normal score is left out if it adds less variance to the value than this, and chance's rows.
_LEAST_OF_SCORE, _CHANCE_ROWS = 0.002, 12.0
_DIGITS = 9  # of a standardised value: rounding errors beyond them must not part equal values


class Basis(NamedTuple):
    """The features of a category by its state, or of a number by interpolation between knots.

    The trends come first: a category's rank, or a number's normal score and its value. Beyond the
    outer knots all features are constant.
    """

    knots: Array | None  # float64 (points,), rising; None for a category
    features: Array  # float64 (points or states, features): centred on the training rows
    n_trends: int = 0  # the features that rise, which the others only bend
    n_details: int = 0  # the last features, which one node has learned for itself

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

    def with_features(self, features: Array) -> "Basis":
        return self._replace(features=np.ascontiguousarray(features))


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
        knots = scale.mean + scale.deviation * knots
        known[variable] = basis, basis._replace(knots=knots, features=features)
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
    return Basis(None, np.column_stack([trend.clip(-4, 4), np.sqrt(2) * indicators]), 1)


def _of_numbers(table: Table, variable: int) -> Basis:
    """Return the normal score and the value, and then two bends and some waves that they lack."""
    values, weights, _ = tally_values(table, variable)
    shares = weights / weights.sum()
    ends = shares.cumsum()
    places = np.unique(ends.searchsorted(_KNOT_LEVELS))
    inner, scores = values[places], ndtri((ends - shares / 2)[places])
    if len(inner) == 1:
        return Basis(inner.repeat(2), np.empty((2, 0)))
    # Ranks wiggle by chance, and a smooth effect would have to follow them.
    anchors = places.searchsorted(np.unique(ends.searchsorted(_KNOT_LEVELS[::_KNOTS_PER_ANCHOR])))
    knots = np.union1d(inner, values[[0, -1]])  # only the value goes on to the ends of the range
    scores = PchipInterpolator(inner[anchors], scores[anchors])(knots.clip(inner[0], inner[-1]))
    moments = measure_hats(knots, values, shares)
    waves = np.cos(np.pi * np.outer(ndtr(scores), _WAVES))
    raw = np.column_stack([knots, scores, np.abs(scores) ** 1.5, np.tanh(2 * scores), waves])
    least = np.full(raw.shape[1], _DEPENDENT**2)
    least[:2] = 0, (_LEAST_OF_SCORE + _CHANCE_ROWS / weights.sum()) * moments.sum(axis=0) @ scores**2
    features, kept = whiten(raw, moments, least)
    if 1 not in kept:
        return Basis(knots, features, 1)
    # Each of the two is the simpler account of some effects, so neither is made to suit the other.
    return Basis(knots, np.column_stack([whiten(raw[:, 1:2], moments, 0)[0], features[:, 0], features[:, 2:]]), 2)


def measure_hats(knots: Array, values: Array, shares: Array) -> Array:
    """Return the mean products of the functions that are 1 at one knot and 0 at the others."""
    on_diagonal, beside = sum_hats(knots, values, shares)
    return np.diag(on_diagonal) + np.diag(beside, 1) + np.diag(beside, -1)


def place_among(knots: Array, values: Array) -> tuple[Array, Array]:
    """Return the knot below each value, and the share of the way from there to the next."""
    places = np.interp(values, knots, np.arange(len(knots)))
    below = np.minimum(places.astype(np.int64), len(knots) - 2)
    return below, places - below


def sum_hats(knots: Array, values: Array, weights: Array) -> tuple[Array, Array]:
    """Return the two diagonals of `measure_hats`, as sums."""
    (below, ways), size = place_among(knots, values), len(knots)
    on_diagonal = np.bincount(below, weights * (1 - ways) ** 2, size)
    on_diagonal += np.bincount(below + 1, weights * ways**2, size)
    return on_diagonal, np.bincount(below, weights * ways * (1 - ways), size - 1)


def whiten(features: Array, moments: Array, least: Array | float) -> tuple[Array, list[int]]:
    """Make each feature orthonormal to a constant and to those before it, and say which are kept.

    `moments` are the mean products of the indicators of the points. A feature is left out if no
    more than the `least` variance remains of it.
    """
    rests, kept = (features - moments.sum(axis=0) @ features).T.copy(), []
    for place, floor in enumerate(np.broadcast_to(least, len(rests)).tolist()):
        weighted = moments @ rests[place]
        if (variance := weighted @ rests[place]) > floor:
            rests[place + 1 :] -= np.outer(rests[place + 1 :] @ weighted, rests[place] / variance)
            rests[place] /= np.sqrt(variance)
            kept.append(place)
    return rests[kept].T.copy(), kept
