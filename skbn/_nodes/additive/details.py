"""Features that a node learns for itself: the effect of each rare state, or a finely drawn curve.

Each is one column of the design, however many states or knots it has. In training, a row gets the
value that the other rows alone would give it, so the node learns how far to trust it on new rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from skbn._data.basis import Basis, find_basis, place_among, rank_finely, sum_hats, tally_values
from skbn._data.table import Table
from skbn._kernels.jit import Array

_LEAST_EVIDENCE = 3.5  # standard errors; several sizes of group are tried for every parent
_FEWEST_GROUPS = 16  # the smooth features follow anything coarser
_FINER = 1, 2, 4  # knots for each of the groups that showed the detail
_LEAST_NOISE = 1e-6  # as a share of the residuals' variance


class Detail(NamedTuple):
    basis: Basis  # of one feature
    held_out: Array  # float64 (rows,)


def find_detail(table: Table, parent: int, residuals: Array) -> Detail | None:
    """Return what the parent explains of the residuals of its smooth features, if anything."""
    weights, cells = table.row_weights, table.cells(parent)
    if parent < len(table.coded):
        if len(counts := table.state_counts[parent][:-1]) <= find_basis(table, parent).width:
            return None
        groups, sizes = cells, [len(counts)]
    else:
        groups, n_groups = rank_finely(table, parent)
        sizes = [n_groups >> halvings for halvings in range((n_groups // _FEWEST_GROUPS).bit_length())]
    if not sizes:
        return None
    evidence, n_groups, share = _compare_groups(table, groups, sizes, residuals)
    if evidence < _LEAST_EVIDENCE:
        return None
    ridge = max(1 / share - 1, _LEAST_NOISE)
    if parent < len(table.coded):
        effects = np.bincount(cells, weights * residuals, n_groups) / (counts + ridge)
        leverages = table.own_weights / (counts + ridge)[cells]
        found = [_hold_out(Basis(None, effects[:, None]), cells, residuals, leverages)]
    else:
        values, masses, _ = tally_values(table, parent)
        if len(values) < _FEWEST_GROUPS // 2:  # the smooth features are as many
            return None
        ends = masses.cumsum() / masses.sum()
        found = []
        for factor in _FINER:
            places = ends[:-1].searchsorted(np.linspace(0, 1, factor * n_groups + 1))
            found.append(_fit_curve(table, values[np.unique(places)], cells, residuals, ridge))
    return min(found, key=lambda detail: weights @ (residuals - detail.held_out) ** 2)


def _compare_groups(
    table: Table, groups: Array, sizes: list[int], residuals: Array
) -> tuple[float, int, float]:
    """Find at which number of groups, merged from neighbours, residuals within one agree most.

    Returns the evidence for that, the number, and the share of the variance that groups explain.
    """
    weights = table.row_weights
    terms = weights, weights * residuals, weights * table.own_weights * residuals**2
    levels = [np.array([np.bincount(groups, term, sizes[0]) for term in terms])]
    for _ in sizes[1:]:
        levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
    (counts, sums, squares), starts = np.hstack(levels), np.cumsum([0, *sizes[:-1]])
    # Only products of two rows count, so neither a wild row nor an uneven spread is evidence.
    inverses, others = 1 / counts.clip(1), (counts - 1).clip(0)
    parts = (sums**2 - squares) * inverses * (others > 0), 2 * squares**2 * others * inverses**3, others
    agreements, variances, n_pairs = np.add.reduceat(parts, starts, axis=1)
    evidences = agreements / np.sqrt(variances + 1e-300)
    best = evidences.argmax()
    explained = agreements[best] / max(n_pairs[best], 1) * weights.sum()
    return evidences[best], sizes[best], explained / (weights @ residuals**2 + 1e-300)


def _fit_curve(table: Table, knots: Array, cells: Array, residuals: Array, ridge: float) -> Detail:
    (below, ways), weights = place_among(knots, cells), table.row_weights
    on_diagonal, beside = sum_hats(knots, cells, weights)
    on_diagonal += ridge
    sums = np.bincount(below, weights * residuals * (1 - ways), len(knots))
    sums += np.bincount(below + 1, weights * residuals * ways, len(knots))
    heights = solveh_banded([np.append(0, beside), on_diagonal], sums)
    leverages = (1 - ways) ** 2 / on_diagonal[below] + ways**2 / on_diagonal[below + 1]
    return _hold_out(Basis(knots, heights[:, None]), cells, residuals, leverages * table.own_weights)


def _hold_out(basis: Basis, cells: Array, residuals: Array, leverages: Array) -> Detail:
    # A row that is alone in its place has nothing from the others.
    leverages = leverages.clip(max=1)
    held_out = (basis(cells)[:, 0] - leverages * residuals) / (1 - leverages).clip(0.05)
    return Detail(basis, held_out)
