"""Features that a node learns for itself: the effect of each rare state, or a finely drawn curve.

Each is one column of the design, however many states or knots it has. In training, a row gets the
value that the other rows alone would give it, so the node learns how far to trust it on new rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from skbn._data.basis import (
    Basis,
    find_basis,
    once_per_variable,
    place_among,
    sum_hats,
    tally_values,
)
from skbn._data.table import Table
from skbn._kernels.jit import Array

_FEWEST_GROUPS = 12  # the smooth features follow anything coarser
_MOST_GROUPS = 2**15  # which with the knots between them draw ten thousand waves
_ROWS_PER_GROUP, _COARSER = 3, 3  # in the finest groups by rank; each other size than the last
_FINER = 1.5, 4  # knots for each of the groups that showed the detail
# A row that counts for less stays in. If a large group of rows were all held out, what differs
# between them would be their own targets alone, and a regression could read those.
_LEAST_LEVERAGE = 0.02
_LEAST_NOISE = 1e-6  # as a share of the residuals' variance


class Detail(NamedTuple):
    basis: Basis  # of one feature
    held_out: Array  # float64 (rows,)


class _Groups(NamedTuple):
    """The rows by a parent's state, or by its rank in several numbers of groups."""

    order: Array  # (rows,): the rows, by their cells
    ends: Array  # int64 (2, groups): where each group starts in that order, and ends
    weights: Array  # float64 (groups,)
    firsts: Array  # int64 (numbers of groups,): the first group of each
    sizes: Array  # as `firsts`: that number


@once_per_variable
def _find_groups(table: Table, parent: int) -> _Groups | None:
    """Return None if its smooth features or its indicators tell all its cells apart."""
    cells, is_coded = table.cells(parent), parent < len(table.coded)
    if is_coded and np.count_nonzero(table.state_counts[parent]) <= max(
        find_basis(table, parent).width, 2
    ):
        return None
    order = cells.argsort(kind="stable" if is_coded else None).astype(
        np.min_scalar_type(len(cells))
    )
    ordered, below = cells[order], np.append(0, table.row_weights[order].cumsum())
    cuts = [
        changes := np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    ]
    if not is_coded:
        if len(changes) <= find_basis(table, parent).width + 2:
            return None
        size, cuts = min(below[-1] / _ROWS_PER_GROUP, _COARSER * len(changes), _MOST_GROUPS), []
        while size >= _FEWEST_GROUPS:
            places = below[changes].searchsorted(np.linspace(0, below[-1], int(size) + 1))
            cuts.append(changes[np.unique(places)])
            size /= _COARSER
        if not cuts:
            return None
    ends = np.hstack([[each[:-1], each[1:]] for each in cuts])
    sizes = np.array([len(each) - 1 for each in cuts])
    return _Groups(
        order,
        ends.astype(order.dtype),
        np.diff(below[ends], axis=0)[0].astype(np.float32),
        sizes.cumsum() - sizes,
        sizes,
    )


def find_details(
    table: Table, parent: int, residuals: Array, least_evidence: float
) -> dict[int, Detail]:
    """Return, by the target, what the parent explains of its residuals (targets, rows)."""
    if (groups := _find_groups(table, parent)) is None:
        return {}
    evidences, shares = _compare_groups(table, groups, residuals)
    weights, cells, found = table.row_weights, table.cells(parent), {}
    for target in np.flatnonzero(evidences.max(axis=1) > least_evidence).tolist():
        best, own = evidences[target].argmax(), residuals[target]
        ridge = max(1 / shares[target, best] - 1, _LEAST_NOISE)
        if parent < len(table.coded):
            counts = table.state_counts[parent][:-1] + ridge
            effects = np.bincount(cells, weights * own, len(counts)) / counts
            found[target] = _hold_out(
                Basis(None, effects[:, None]), cells, own, table.own_weights / counts[cells]
            )
            continue
        values, masses, _ = tally_values(table, parent)
        ends, curves = masses.cumsum()[:-1] / masses.sum(), []
        for factor in _FINER if len(values) > 1 else ():
            places = ends.searchsorted(np.linspace(0, 1, int(factor * groups.sizes[best]) + 1))
            curves.append(_fit_curve(table, values[np.unique(places)], cells, own, ridge))
        if curves:
            found[target] = curves[
                np.argmin([weights @ (own - curve.held_out) ** 2 for curve in curves])
            ]
    return found


def _compare_groups(table: Table, groups: _Groups, residuals: Array) -> tuple[Array, Array]:
    """Find how far the residuals within a group agree, for each target and each number of groups.

    Returns the evidence in standard errors, and the share of the variance that the groups explain.
    """
    terms = np.array([residuals, table.own_weights * residuals**2])
    if table.weights is not None:
        terms *= table.weights
    below = np.zeros((2, len(residuals), table.n_rows + 1))
    terms.take(groups.order, axis=2).cumsum(axis=2, out=below[..., 1:])
    sums, squares = below.take(groups.ends[1], axis=2) - below.take(groups.ends[0], axis=2)
    # Only products of two rows count, so neither a wild row nor an uneven spread is evidence.
    others = np.maximum(groups.weights - 1.0, 0, dtype=float)
    inverses = (others > 0) / (others + 1)
    agreements = np.add.reduceat((sums**2 - squares) * inverses, groups.firsts, axis=1)
    variances = np.add.reduceat(squares**2 * (2 * others * inverses**3), groups.firsts, axis=1)
    explained = agreements * (
        table.total_weight / np.maximum(np.add.reduceat(others, groups.firsts), 1)
    )
    return agreements / np.sqrt(variances + 1e-300), explained / (below[1, :, -1:] + 1e-300)


def _fit_curve(table: Table, knots: Array, cells: Array, residuals: Array, ridge: float) -> Detail:
    (below, ways), weights = place_among(knots, cells), table.row_weights
    on_diagonal, beside = sum_hats(knots, cells, weights)
    on_diagonal += ridge
    sums = np.bincount(below, weights * residuals * (1 - ways), len(knots))
    sums += np.bincount(below + 1, weights * residuals * ways, len(knots))
    heights = solveh_banded([np.append(0, beside), on_diagonal], sums)
    leverages = (1 - ways) ** 2 / on_diagonal[below] + ways**2 / on_diagonal[below + 1]
    return _hold_out(
        Basis(knots, heights[:, None]), cells, residuals, leverages * table.own_weights
    )


def _hold_out(basis: Basis, cells: Array, residuals: Array, leverages: Array) -> Detail:
    # A row that is alone in its place has nothing from the others.
    leverages = np.where(leverages > _LEAST_LEVERAGE, leverages.clip(max=1), 0)
    held_out = (basis(cells)[:, 0] - leverages * residuals) / (1 - leverages).clip(0.05)
    return Detail(basis, held_out)
