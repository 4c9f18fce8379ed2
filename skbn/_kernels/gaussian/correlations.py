"""Scores of families in a table that is all Gaussian, from its correlations alone.

A family's score is the *term* of all its members less that of its parents. A set's term is
`offsets[size] - slopes[size] × its log determinant`, which covers BIC, AIC and BGe. Terms are
rounded to a grid, so that equivalent graphs tie exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.gaussian.elimination import LEAST_PIVOT, factor_in_place, partial_out, undo_one
from skbn._kernels.jit import Array, Out, as_int, inlined


class Correlations(NamedTuple):
    matrix: Array  # float64 (variables, variables): with the prior on its diagonal
    diagonal: Array  # float64 (variables,)
    offsets: Array  # float64 (sizes,)
    slopes: Array  # float64 (sizes,)
    grid: float
    members: Array  # int64 (sizes,): scratch, as are the rest
    moments: Array  # float64 (sizes, variables)
    variances: Array  # float64 (variables,)
    small: Array  # float64 (sizes, sizes)


def new_correlations(matrix: Array, offsets: Array, slopes: Array, grid: float) -> Correlations:
    size, n_variables = len(offsets), len(matrix)
    scratch = np.empty((size, n_variables)), np.empty(n_variables), np.empty((size, size))
    diagonal, members = matrix.diagonal().copy(), np.empty(size, np.int64)
    return Correlations(matrix, diagonal, offsets, slopes, grid, members, *scratch)


@inlined
def _score(data: Correlations, n_parents: int, log_determinant: float, variance: float) -> float:
    """The determinant is the parents', and the variance the child's given them."""
    whole = log_determinant + math.log(max(variance, LEAST_PIVOT))
    of_family = data.offsets[n_parents + 1] - data.slopes[n_parents + 1] * whole
    of_parents = data.offsets[n_parents] - data.slopes[n_parents] * log_determinant
    return (np.rint(of_family / data.grid) - np.rint(of_parents / data.grid)) * data.grid


def score_family(
    data: Correlations,
    child: int,
    parents: Array,  # int32 (parents,)
) -> float:
    size, small, log_determinant = len(parents), data.small, 0.0
    for row in range(size + 1):
        moment_row = data.matrix[child if row == size else parents[row]]
        for column in range(row + 1):
            small[row, column] = moment_row[child if column == size else parents[column]]
    factor_in_place(small, size + 1, LEAST_PIVOT)
    for row in range(size):
        log_determinant += 2 * math.log(small[row, row])
    return _score(data, size, log_determinant, small[size, size] ** 2)


def score_changes(
    data: Correlations,
    child: int,
    parents: Array,  # int32 (parents,)
    wanted: Array,  # bool (variables,): as a further parent
    least_gain: float,
    scores: Out,  # float64 (variables,)
) -> float:
    size, moments, variances, log_determinant = len(parents), data.moments, data.variances, 0.0
    for place in range(size + 1):
        data.members[place] = child if place == size else as_int(parents[place])
        moment_row, source = moments[place], data.matrix[data.members[place]]
        for column in range(len(moment_row)):
            moment_row[column] = source[column]
    for column in range(len(variances)):
        variances[column] = data.diagonal[column]
    partial_out(moments, data.members[: size + 1], variances, LEAST_PIVOT)
    for place in range(size):
        log_determinant += 2 * math.log(moments[place, parents[place]])

    # Where the gain depends on the partial correlation alone, most need no logarithm.
    covariances, least_share = moments[size], -1.0
    variance, slope = covariances[child], data.slopes[size + 1]
    if slope == data.slopes[size + 2]:
        cost = 2 * data.offsets[size + 1] - data.offsets[size] - data.offsets[size + 2]
        least_share = max(1 - math.exp(-(least_gain + cost) / slope), -1.0)
    for other in range(len(scores)):
        scores[other], residual = -np.inf, max(variances[other], LEAST_PIVOT)
        if covariances[other] ** 2 >= least_share * variance * residual and wanted[other]:
            left = variance - covariances[other] ** 2 / residual
            scores[other] = _score(data, size + 1, log_determinant + math.log(residual), left)
    for place in range(size):
        precision, left = undo_one(moments, data.members[: size + 1], place, data.small[0])
        scores[parents[place]] = _score(data, size - 1, log_determinant + math.log(precision), left)
    return _score(data, size, log_determinant, variance)
