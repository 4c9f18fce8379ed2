"""What a child's columns gain from its parents' columns, under a joint normal distribution."""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, Work, as_int, helper, lean_kernel

_LEAST_PIVOT = 1e-11  # only rounding could give less


class Choices(NamedTuple):
    """A family gets the best of its regressions: one for each view of its parents and its child."""

    matrix: Array  # float64 (columns, columns): the covariances, with a unit diagonal
    weight: float  # of the rows
    views: Array  # int64 (views, variables, 2): the first column of each as a parent, and their end
    forms: Array  # int64 (forms, variables, 2): the same as a child, or -1 if it lacks that form
    prices: Array  # float64 (forms, variables): of the form
    # An edge costs `edge_cost`, and the child's `freedom` times the parent's cost in that view.
    edge_cost: float
    freedom: Array  # float64 (variables,)
    costs: Array  # float64 (views, variables)


@helper
def _eliminate(
    matrix: Array,
    first: int,  # of the columns to add
    stop: int,
    size: int,  # the rows of the factor so far
    factor: Work,  # float64 (room, columns): the Cholesky factor, continued over all columns
) -> float:
    """Extend the factor. Return what the columns' log densities gain from the earlier ones."""
    gain = 0.0
    for member in range(first, stop):
        row = size + member - first
        entries, covariances = factor[row], matrix[member]
        for column in range(len(entries)):
            entries[column] = covariances[column]
        for earlier in range(row):
            above, share = factor[earlier], factor[earlier, member]
            for column in range(len(entries)):
                entries[column] -= share * above[column]
        scale = 1 / math.sqrt(max(entries[member], _LEAST_PIVOT))
        for column in range(len(entries)):
            entries[column] *= scale
        gain += math.log(scale)
    return gain


@helper
def _find_determinants(
    given: Array,  # float64 (widest, columns): of each column with the one so many further on
    factor: Array,
    first_row: int,  # of the factor, from which on it is to be taken off those covariances
    stop_row: int,
    spans: Array,  # int64 (variables, 2)
    wanted: Array,  # bool (variables,)
    bands: Out,  # as `given`: what is left of them
    block: Work,  # float64 (widest, widest)
    determinants: Out,  # float64 (variables,): of what is left of each wanted one's columns
) -> None:
    for lag in range(len(bands)):
        band, source = bands[lag], given[lag]
        for column in range(len(band)):
            band[column] = source[column]
        for row in range(first_row, stop_row):
            entries, later = factor[row], factor[row, lag:]
            for column in range(len(later)):
                band[column] -= entries[column] * later[column]
    for other in range(len(wanted)):
        first, determinant = spans[other, 0], 1.0
        for row in range((spans[other, 1] - first) * wanted[other]):
            pivot = bands[0, first + row]
            for column in range(row):
                rest = bands[row - column, first + column]
                for place in range(column):
                    rest -= block[place, row] * block[column, place]
                block[column, row], block[row, column] = rest, rest * block[column, column]
                pivot -= rest * block[row, column]
            pivot = max(pivot, _LEAST_PIVOT)
            block[row, row], determinant = 1 / pivot, determinant * pivot
        determinants[other] = determinant


@lean_kernel
def score_regressions(
    choices: Choices,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    wanted: Array,  # bool (sets, variables), or (sets, 0) for no additions
    factor: Work,  # float64 (the columns of a family, columns)
    bands: Work,  # float64 (3, widest, columns): the first has those of the matrix
    block: Work,  # float64 (widest, widest)
    determinants: Work,  # float64 (2, variables)
    of_sets: Out,  # float64 (sets,): the gain in nats, less the costs
    of_additions: Out,  # float64, as `wanted`: the same with that variable added, or -inf
) -> None:
    matrix, before, after = choices.matrix, determinants[0], determinants[1]
    for base in range(len(children)):
        child, is_wanted, added = children[base], wanted[base], of_additions[base]
        of_sets[base] = -np.inf
        for other in range(len(added)):
            added[other] = -np.inf
        for view in range(len(choices.views)):
            spans, costs, size, paid = choices.views[view], choices.costs[view], as_int(0), 0.0
            for parent in parent_sets[base]:
                if parent >= 0:
                    _eliminate(matrix, spans[parent, 0], spans[parent, 1], size, factor)
                    size += spans[parent, 1] - spans[parent, 0]
                    paid += choices.edge_cost + choices.freedom[child] * costs[parent]
            widest = as_int(0)
            for other in range(len(added)):
                widest = max(widest, (spans[other, 1] - spans[other, 0]) * is_wanted[other])
            whole, of_parents, of_family = bands[0, :widest], bands[1, :widest], bands[2, :widest]
            _find_determinants(
                whole, factor, as_int(0), size, spans, is_wanted, of_parents, block, before
            )
            for form in range(len(choices.forms)):
                first, stop = choices.forms[form, child, 0], choices.forms[form, child, 1]
                if first < 0:
                    continue
                score = choices.weight * _eliminate(matrix, first, stop, size, factor)
                score -= paid + choices.prices[form, child]
                of_sets[base] = max(of_sets[base], score)
                end = size + stop - first
                _find_determinants(
                    of_parents, factor, size, end, spans, is_wanted, of_family, block, after
                )
                for other in range(len(added)):
                    if is_wanted[other]:
                        gain = choices.weight / 2 * math.log(before[other] / after[other])
                        cost = choices.edge_cost + choices.freedom[child] * costs[other]
                        added[other] = max(added[other], score + gain - cost)
