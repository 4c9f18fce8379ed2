"""Drawing missing values before there is a graph, by chained predictive mean matching.

Each incomplete variable is regressed on the others in turn. A missing value is then copied from a
row whose prediction is nearly the same, which keeps the column's shape, bounds and ties.
"""

import math
import time
from dataclasses import replace

import numpy as np
from scipy.linalg import solve
from scipy.spatial import KDTree

from skbn._data.basis import Basis
from skbn._data.outline import find_outline
from skbn._data.table import Table
from skbn._inference.batches import split_evenly
from skbn._kernels.jit import Array
from skbn._nodes.base import draw_codes

# As in mice, a few passes and a few donors: one donor would copy, and many would blur. The last
# number bounds the search for them.
_N_PASSES, _N_DONORS, _MOST_DONORS = 4, 8, 5000
_MOST_FEATURES, _ROWS_PER_FEATURE = 150, 10  # of one regression
_RIDGE = 10.0  # in rows
_MOST_DIRECTIONS = 5  # of the predictions that are matched
_ROWS_AT_ONCE = 2**13  # bounds the memory of their features


def guess_missing(table: Table, rng: np.random.Generator, deadline: float = math.inf) -> Table:
    """Return the table with a draw for every missing value."""
    codes, values = table.codes.copy(), table.values.copy()
    columns = [*codes, *values]
    is_observed = {v: table.is_observed(v) for v in np.flatnonzero(table.has_missing).tolist()}
    for variable, is_known in is_observed.items():
        donors = np.flatnonzero(is_known)
        weights = table.weights_of(donors)
        taken = rng.choice(donors, table.n_rows - len(donors), p=weights / weights.sum())
        columns[variable][~is_known] = columns[variable][taken]
    unlinked = replace(table, codes=codes, values=values)
    bases = [find_outline(unlinked, variable).curved for variable in range(len(columns))]
    for _ in range(_N_PASSES if len(is_observed) > 1 else 1):
        for variable, is_known in is_observed.items():
            if time.perf_counter() < deadline:
                _redraw(table, columns, bases, variable, is_known, rng)
    return replace(table, codes=codes, values=values)


def _redraw(
    table: Table,
    columns: list[Array],
    bases: list[Basis],
    variable: int,
    is_known: Array,
    rng: np.random.Generator,
) -> None:
    def expand(variables: list[int], rows: Array) -> Array:
        return np.vstack([bases[other](columns[other][rows]).T for other in variables])

    donors, takers = np.flatnonzero(is_known), np.flatnonzero(~is_known)
    if len(donors) > _MOST_DONORS:
        donors = rng.choice(donors, _MOST_DONORS, replace=False)
    weights = table.weights_of(donors)
    weights = weights / weights.mean()
    targets = expand([variable], donors)
    targets = (targets - (targets @ weights / len(donors))[:, None]) * weights
    chosen = _choose_predictors(columns, bases, variable, donors, targets)
    if not chosen:
        return
    features = expand(chosen, donors)
    scaled = (features - (features @ weights / len(donors))[:, None]) * np.sqrt(weights)
    gram = scaled @ scaled.T + _RIDGE * np.eye(len(scaled))
    slopes = solve(gram, features @ targets.T, assume_a="pos")
    slopes = slopes @ np.linalg.eigh(slopes.T @ gram @ slopes)[1][:, -_MOST_DIRECTIONS:]
    # A trace of noise parts equal predictions, so that all their rows get to be donors.
    predicted = features.T @ slopes
    tree, n_near = KDTree(rng.normal(predicted, 1e-3)), min(_N_DONORS, len(donors))
    for rows in split_evenly(takers, _ROWS_AT_ONCE):
        points = rng.normal(expand(chosen, rows).T @ slopes, 1e-3)
        near = tree.query(points, range(1, n_near + 1), eps=0.5)[1]
        picks = draw_codes(weights[near] / weights[near].sum(axis=1, keepdims=True), rng)
        columns[variable][rows] = columns[variable][donors[near[np.arange(len(rows)), picks]]]


def _choose_predictors(
    columns: list[Array], bases: list[Basis], variable: int, donors: Array, targets: Array
) -> list[int]:
    """Return the variables whose features correlate most with the `targets`, as many as fit."""
    others = [other for other, basis in enumerate(bases) if basis.width and other != variable]
    room = min(_MOST_FEATURES, len(donors) // _ROWS_PER_FEATURE + bases[variable].width)
    if sum(bases[other].width for other in others) > room:
        others.sort(key=lambda v: -((targets @ bases[v](columns[v][donors])) ** 2).sum())
    fits = np.cumsum([bases[other].width for other in others]) <= room
    return others[: max(fits.sum(), 1)] if len(targets) else []
