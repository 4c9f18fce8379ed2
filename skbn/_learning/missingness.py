"""How much the rows that have a variable are worth, if its gaps follow other columns.

Where nearly all the rows of one sort lack it, the few others speak for them all. Weighted by the
inverse of their chance of being observed, the rows are worth Kish's effective sample size.
"""

import numpy as np
from scipy.special import xlogy

from skbn._data.table import Table
from skbn._kernels.jit import Array

_LEVELS = np.arange(1, 10) / 10  # at which a number is cut into groups
_FAR_BELOW = -1e9  # stands for an absent number
# These bound the work. Two columns explain most patterns of missing values that any do.
_MOST_SPLITS, _MOST_GROUPS, _MOST_CANDIDATES, _MOST_CELLS = 2, 1000, 200, 2**27


def find_effective_shares(table: Table) -> dict[int, float]:
    """Return, for each variable that has missing values, what one of its observed rows is worth."""
    shares, incomplete = {}, np.flatnonzero(table.has_missing)
    complete = np.flatnonzero(~table.has_missing)[:_MOST_CANDIDATES].tolist()
    step = table.n_rows * len(incomplete) * len(complete) // _MOST_CELLS + 1
    rows = np.arange(0, table.n_rows, step)
    weights, groupings = table.weights_of(rows), []
    for variable in complete if len(incomplete) else ():
        cells = table.cells(variable)[rows]
        if variable >= len(table.coded):
            cells = np.quantile(np.nan_to_num(cells, neginf=_FAR_BELOW), _LEVELS).searchsorted(
                cells
            )
        groupings.append(cells.astype(np.int64))
    for variable in incomplete.tolist():
        observed = weights * table.is_observed(variable)[rows]
        of_all, of_observed = _split(groupings, weights, observed)
        # A group without any observed row counts as if it had half of one.
        squares = of_all**2 / np.maximum(of_observed, np.minimum(of_all, 0.5)).clip(1e-300)
        shares[variable] = min(
            float(of_all.sum() ** 2 / squares.sum() / max(observed.sum(), 0.5)), 1.0
        )
    return shares


def _split(groupings: list[Array], weights: Array, observed: Array) -> tuple[Array, Array]:
    """Group the rows by the columns that BIC picks. Return the weight of each, and its observed."""

    def tally(groups: Array) -> tuple[Array, Array]:
        return np.bincount(groups, weights), np.bincount(groups, observed)

    def score(groups: Array) -> float:
        of_all, of_observed = tally(groups)
        rest = (of_all - of_observed).clip(0)
        fit = xlogy(of_observed, of_observed) + xlogy(rest, rest) - xlogy(of_all, of_all)
        return fit.sum() - np.count_nonzero(of_all) * max(np.log(weights.sum()) / 2, 1)

    best = np.zeros(len(weights), np.int64)
    for _ in range(_MOST_SPLITS):
        size = int(best.max()) + 1
        finer = (best + size * cells for cells in groupings if size * cells.max() < _MOST_GROUPS)
        chosen = max(finer, key=score, default=best)
        if score(chosen) <= score(best):
            break
        best = chosen
    return tally(best)
