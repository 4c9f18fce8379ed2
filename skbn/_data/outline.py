"""The few features by which a search tells whether one variable depends on another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.basis import (
    Basis,
    find_basis,
    measure_hats,
    once_per_variable,
    tally_values,
    whiten,
)
from skbn._data.table import Table
from skbn._kernels.jit import Array

_MOST_CONTRASTS = 24  # of a category, since a family's score takes the square of its features
_LEAST_SIZE = 1e-3  # of a contrast that is more than rounding; chance alone gives 1
_MOST_INFLATION = 1.25  # of a chance gain, by weights that are no counts
_N_BENDS = 2  # a search pays for each feature, so it sees no waves
_LEAST_ROWS = 10  # a feature that fewer rows make up is left out: its chance gains are not normal
_FURTHEST = 4.0  # deviations: two skewed columns must not be joined by one extreme row


class Outline(NamedTuple):
    curved: Basis  # orthonormal; the first feature of a number is its normal score
    straight: Basis | None = None  # the standardised value of a number
    # What a normal distribution loses to the number's own, in nats a row; None if it is normal.
    negentropy: float | None = None
    n_unseen: int = 0  # the contrasts among a category's states that its features leave out


def outline_together(table: Table, variables: Sequence[int]) -> list[Outline]:
    """Return outlines in which a category of many states has the contrasts that numbers follow."""
    outlines = [find_outline(table, variable) for variable in variables]
    pairs = list(zip(variables, outlines, strict=True))
    numbers = [(table.cells(v), outline.curved) for v, outline in pairs if v >= len(table.coded)]
    for place, variable in enumerate(variables):
        if table.n_states[variable] > _MOST_CONTRASTS + 1:
            outlines[place] = _condense(table, variable, numbers)
    return outlines


def _rests_on_heavy_rows(table: Table, features: Array) -> Array:
    """Mark those whose slopes a few rows would decide, with both far values and great weights."""
    weights, squares = table.row_weights, features**2
    usual = np.average(table.own_weights, weights=weights)
    return squares @ (weights * table.own_weights) > _MOST_INFLATION * usual * (squares @ weights)


def _condense(table: Table, variable: int, numbers: list[tuple[Array, Basis]]) -> Outline:
    """The states' means of the numbers' features hold all that the two tell of each other."""
    codes, counts = table.codes[variable], table.state_counts[variable][:-1]
    n_contrasts = max(int(np.count_nonzero(counts)) - 1, 0)
    sums = [
        np.bincount(codes, table.row_weights * feature, len(counts))
        for cells, basis in numbers
        for feature in basis(cells).T
    ]
    scales = np.where(counts > 0, counts, np.inf)[:, None] ** -0.5
    directions, sizes, _ = np.linalg.svd(scales * np.reshape(sums, (-1, len(counts))).T, False)
    n_kept = min(int(np.count_nonzero(sizes > _LEAST_SIZE)), _MOST_CONTRASTS, n_contrasts)
    features = np.sqrt(table.total_weight) * scales * directions[:, :n_kept]
    return Outline(Basis(None, features), n_unseen=n_contrasts - n_kept)


@once_per_variable
def find_outline(table: Table, variable: int) -> Outline:
    """The table must have no missing values."""
    basis, least = find_basis(table, variable), min(_LEAST_ROWS / table.total_weight, 0.1)
    knots, features, n_trends = basis.knots, basis.features, basis.n_trends
    if knots is None:  # a trend adds nothing to the indicators
        shares = table.state_counts[variable][:-1] / table.total_weight
        return Outline(Basis(None, whiten(features[:, n_trends:], shares, least)[0]))
    if not basis.width:
        return Outline(basis)
    if table.header.can_be_absent(table.names[variable]):  # it is seen whole, as a category is
        moments = measure_hats(knots, table.cells(variable), table.row_weights / table.total_weight)
        bounded = features[:, : n_trends + _N_BENDS].clip(-_FURTHEST, _FURTHEST)
        return Outline(Basis(knots, whiten(bounded, moments, least)[0]))
    values, weights, _ = tally_values(table, variable)
    moments = measure_hats(knots, values, weights / weights.sum())
    bounded = features[:, : n_trends + _N_BENDS].clip(-_FURTHEST, _FURTHEST)
    curved = Basis(knots, whiten(bounded, moments, least)[0])
    straight = Basis(knots, features[:, [n_trends - 1]])
    if not curved.width:
        return Outline(curved)
    if np.ndim(table.own_weights):
        is_heavy = _rests_on_heavy_rows(table, curved(table.cells(variable)).T)
        curved = curved.with_features(
            curved.features[:, ~is_heavy | (np.arange(curved.width) == 0)]
        )
    if n_trends == 1:
        return Outline(curved, straight)
    if np.ndim(table.own_weights) and _rests_on_heavy_rows(table, table.cells(variable)):
        return Outline(curved, curved.take(1))
    # Both have unit variance, so the likelihoods differ only by the slope of one in the other.
    scores, raw = features[:, :2].T
    is_rising = np.diff(scores) > 0
    slopes = np.log(np.diff(scores)[is_rising] / np.diff(raw)[is_rising])
    middles = (knots[:-1] + knots[1:])[is_rising] / 2
    negentropy = moments.sum(axis=0) @ np.interp(knots, middles, slopes)
    return Outline(curved, straight, max(float(negentropy), 0.0))
