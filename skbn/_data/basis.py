"""The few smooth features through which an additive model sees a variable."""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri

from skbn._data.table import ABSENT, OrderedStates, Table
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
_DIGITS = 12  # of a standardised value: rounding errors beyond them must not part equal values
_FAR_BELOW = -1e300  # the knot of an absent number: any real one is as far as can be from it
_MOST_REMEMBERED_ROWS = 100_000  # a tally is three times as large as its column

_Found = TypeVar("_Found")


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

    @property
    def ends(self) -> tuple[float, float]:
        """Those of a number's training range."""
        assert self.knots is not None
        return self.knots[int(self.knots[0] == _FAR_BELOW)], self.knots[-1]

    def with_detail(self, detail: "Basis") -> "Basis":
        merged = self
        if self.knots is not None and detail.knots is not None:
            knots = np.union1d(self.knots, detail.knots)
            merged, detail = (
                basis._replace(knots=knots, features=basis(knots)) for basis in (self, detail)
            )
        features = np.hstack([merged.features, detail.features])
        return merged._replace(features=features, n_details=self.n_details + 1)

    def take(self, n_features: int) -> "Basis":
        return self.with_features(self.features[:, :n_features])

    def with_features(self, features: Array) -> "Basis":
        return self._replace(features=np.ascontiguousarray(features))


def once_per_variable(
    function: Callable[[Table, int], _Found], most_rows: float = math.inf
) -> Callable[[Table, int], _Found]:
    """Remember what it finds for as long as the table lives, unless that has more rows."""
    known: WeakKeyDictionary[Table, dict[int, _Found]] = WeakKeyDictionary()

    @wraps(function)
    def recall(table: Table, variable: int) -> _Found:
        found = known.setdefault(table, {}) if table.n_rows <= most_rows else {}
        if variable not in found:
            found[variable] = function(table, variable)
        return found[variable]

    return recall


@partial(once_per_variable, most_rows=_MOST_REMEMBERED_ROWS)
def tally_values(table: Table, variable: int) -> Tally:
    """Tally the standardised values of a continuous variable."""
    return Tally.of(table.cells(variable).round(_DIGITS), table.weights)


@once_per_variable
def find_basis(table: Table, variable: int) -> Basis:
    """The table must have no missing values."""
    if variable < len(table.coded):
        return _of_states(table, variable)
    if not (absent := np.average(table.cells(variable) == ABSENT, weights=table.weights)):
        return _of_numbers(table, variable)
    if absent == 1:
        return Basis(np.zeros(2), np.empty((2, 0)))
    # An absent number lies at a knot of its own, and has an indicator as its first trend.
    knots, features, n_trends, _ = _of_numbers(table, variable)
    assert knots is not None
    knots = np.append(_FAR_BELOW, knots if features.shape[1] else knots[:1])
    features = np.pad(features[: len(knots) - 1], ((1, 0), (1, 0)))
    features[:, 0] = 2 * ((knots == _FAR_BELOW) - absent)
    return Basis(knots, features, n_trends + 1)


def publish_basis(basis: Basis, table: Table, variable: int) -> Basis:
    """Return it in the units of the table, which may have missing values, and with no row's own."""
    if basis.knots is None:
        return basis
    n_absent = int(basis.knots[0] == _FAR_BELOW)
    knots, features = basis.knots[n_absent:], basis.features[n_absent:]
    if knots[0] < knots[-1]:  # or else nearly all rows share its one knot
        moved = _hide_knots(knots, tally_values(table, variable))
        # The outer ones move outwards, and the features must go straight on to them.
        below = knots[1:-1].searchsorted(moved, "right")
        ways = (moved - knots[below]) / np.diff(knots)[below]
        knots, features = moved, features[below] + ways[:, None] * np.diff(features, axis=0)[below]
    scale = table.scales[variable - len(table.coded)]
    return basis._replace(
        knots=np.append(basis.knots[:n_absent], scale.mean + scale.deviation * knots),
        features=np.vstack([basis.features[:n_absent], features]),
    )


def _hide_knots(knots: Array, tally: Tally) -> Array:
    """Move each knot on a value of few rows a third of the way to the next, where none lies."""
    values = tally.values
    places = values.searchsorted(knots).clip(max=len(values) - 1)
    nexts = (places + 1).clip(1, len(values) - 1)
    moves = (values[nexts] - values[nexts - 1]) / 3
    moves[0] *= -1  # outwards, so that the range stays covered
    is_private = (tally.n_rows[places] < FEWEST_SHARING) & (values[places] == knots)
    return np.unique(knots + np.where(is_private, moves, 0))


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
    """Return the normal score and the value, and then three bends and some waves that they lack."""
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
    bends = np.abs(scores) ** 1.5, np.tanh(2 * scores), knots.clip(inner[0], inner[-1]) ** 2
    raw = np.column_stack([knots, scores, *bends, waves])
    least = np.full(raw.shape[1], _DEPENDENT**2)
    least[:2] = (
        0,
        (_LEAST_OF_SCORE + _CHANCE_ROWS / weights.sum()) * moments.sum(axis=0) @ scores**2,
    )
    features, kept = whiten(raw, moments, least)
    if 1 not in kept:
        return Basis(knots, features, 1)
    # Each of the two is the simpler account of some effects, so neither is made to suit the other.
    return Basis(
        knots,
        np.column_stack([whiten(raw[:, 1:2], moments, 0)[0], features[:, 0], features[:, 2:]]),
        2,
    )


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

    `moments` are those of `measure_hats`, or the shares of states. A feature is left out if no
    more than the `least` variance remains of it.
    """
    shares = moments if moments.ndim == 1 else moments.sum(axis=0)
    rests, kept = (features - shares @ features).T.copy(), []
    for place, floor in enumerate(np.broadcast_to(least, len(rests)).tolist()):
        weighted = moments * rests[place] if moments.ndim == 1 else moments @ rests[place]
        if (variance := weighted @ rests[place]) > floor:
            rests[place + 1 :] -= (rests[place + 1 :] @ weighted / variance)[:, None] * rests[place]
            rests[place] /= np.sqrt(variance)
            kept.append(place)
    return rests[kept].T.copy(), kept
