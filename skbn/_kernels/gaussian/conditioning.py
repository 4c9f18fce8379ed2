"""Conditioning linear Gaussian variables on those of them that a row has.

The row's discrete states have picked a regression for each variable: its intercept, slopes and
variance. A variable without one is left out. A variance of zero marks one that is set.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, helper, lean_kernel

_LOG_TAU = math.log(2 * math.pi)
_LEAST_PIVOT_SHARE = 1e-14  # of its diagonal entry; less is mostly rounding


class PackedRegressions(NamedTuple):
    order: Array  # int64 (variables,): parents first
    parent_starts: Array  # int64 (variables + 1,)
    parents: Array  # int64 (edges,): the Gaussian ones
    parameters: Array  # float64 (any,): all the regressions


class Workspace(NamedTuple):
    slots: Array  # int64 (variables,): each hidden one's place among them, else -1
    factor: Array  # float64 (hidden or more, as many): lower, and L'L is their precision
    covariances: Array  # float64 (the same,)
    vectors: Array  # float64 (2, as many): the log density's gradient; the precision's diagonal
    links: Array  # int64 (as many,): the columns in which one row of the factor is not zero


def new_workspace(n_variables: int, n_hidden: int) -> Workspace:
    factor, covariances = np.empty((n_hidden, n_hidden)), np.empty((n_hidden, n_hidden))
    vectors, links = np.empty((2, n_hidden)), np.empty(n_hidden, np.int64)
    return Workspace(np.empty(n_variables, np.int64), factor, covariances, vectors, links)


@helper
def _eliminate(work: Workspace, n_hidden: int) -> bool:
    """Factor the precision, children first, which leaves a sparse graph's zeros as they are.

    Say whether it is far enough from singular.
    """
    factor, links = work.factor, work.links
    for row in range(n_hidden):
        work.vectors[1, row] = factor[row, row]
    for row in range(n_hidden - 1, -1, -1):
        if not factor[row, row] > _LEAST_PIVOT_SHARE * work.vectors[1, row]:
            return False
        factor[row, row], n_links = math.sqrt(factor[row, row]), 0
        for column in range(row):
            if factor[row, column] != 0:
                factor[row, column] /= factor[row, row]
                links[n_links] = column
                n_links += 1
                for other in links[:n_links]:
                    factor[column, other] -= factor[row, column] * factor[row, other]
    return True


@helper
def _predict(
    network: PackedRegressions,
    variable: int,
    start: int,
    values: Array,  # float64 (variables,)
) -> tuple[float, float]:
    """Return its mean and variance, given its parents' `values` and its regression's `start`."""
    first, last = network.parent_starts[variable], network.parent_starts[variable + 1]
    mean = network.parameters[start]
    for link in range(first, last):
        mean += network.parameters[start + 1 + link - first] * values[network.parents[link]]
    return mean, network.parameters[start + 1 + last - first]


@helper
def _factor_precision(
    network: PackedRegressions,
    starts: Array,  # int64 (variables,): of each one's regression, or -1
    values: InOut,  # float64 (variables,): NaN where hidden; those get what their parents predict
    work: Workspace,
) -> int:
    """Return how many variables are hidden; -1 if their precision is too close to singular."""
    slots, factor, gradient, n_hidden = work.slots, work.factor, work.vectors[0], 0
    for variable in network.order:
        slots[variable], start = -1, starts[variable]
        if start < 0:
            continue
        mean, variance = _predict(network, variable, start, values)
        if math.isnan(values[variable]):
            values[variable] = mean
            if variance > 0:
                slots[variable], gradient[n_hidden] = n_hidden, 0.0
                for column in range(n_hidden + 1):
                    factor[n_hidden, column] = 0.0
                n_hidden += 1
        first, last = network.parent_starts[variable], network.parent_starts[variable + 1]
        for link in range(first, last + 1):
            row = slots[variable if link == last else network.parents[link]]
            if row < 0:
                continue
            slope_of_link = -1.0 if link == last else network.parameters[start + 1 + link - first]
            pull = slope_of_link / variance
            gradient[row] += pull * (values[variable] - mean)
            for other in range(first, last + 1):
                column = slots[variable if other == last else network.parents[other]]
                if 0 <= column <= row:
                    slope = -1.0 if other == last else network.parameters[start + 1 + other - first]
                    factor[row, column] += pull * slope
    return n_hidden if _eliminate(work, n_hidden) else -1


@lean_kernel
def condition_rows(
    network: PackedRegressions,
    starts: Array,  # int64 (rows, variables): of each one's regression, or -1
    noise: Array,  # float64 (rows, variables): standard normal; or no rows
    work: Workspace,
    values: InOut,  # float64 (rows, variables): each modelled NaN gets its mean, or a draw
    log_densities: Out,  # float64 (rows,): of the observed values, if no noise; NaN if it is lost
) -> None:
    factor, shift = work.factor, work.vectors[0]
    for row in range(len(values)):
        n_hidden = _factor_precision(network, starts[row], values[row], work)
        total = n_hidden * _LOG_TAU / 2 if n_hidden >= 0 else np.nan
        for place in range(n_hidden - 1, -1, -1):
            shift[place] /= factor[place, place]
            for earlier in range(place):
                shift[earlier] -= factor[place, earlier] * shift[place]
            total -= math.log(factor[place, place])
        for place in range(n_hidden):
            rest = shift[place] + (noise[row, place] if len(noise) else 0.0)
            for earlier in range(place):
                rest -= factor[place, earlier] * shift[earlier]
            shift[place] = rest / factor[place, place]
        for variable in network.order:
            if starts[row, variable] < 0:
                continue
            if work.slots[variable] >= 0:
                values[row, variable] += shift[work.slots[variable]]
            mean, variance = _predict(network, variable, starts[row, variable], values[row])
            if variance > 0:
                distance = (values[row, variable] - mean) ** 2 / variance
                if math.isinf(distance):
                    distance = np.nan
                total -= (_LOG_TAU + math.log(variance) + distance) / 2
            elif values[row, variable] != mean:
                total = -np.inf
        log_densities[row] = total


@helper
def _find_covariances(work: Workspace, n_hidden: int) -> None:
    """Each row of the factor is a regression on some earlier variables, plus noise."""
    factor, covariances = work.factor, work.covariances
    for row in range(n_hidden):
        found, pivot = covariances[row], factor[row, row]
        for column in range(row):
            found[column] = 0.0
        for linked in range(row):
            if factor[row, linked] != 0:
                slope, known = -factor[row, linked] / pivot, covariances[linked]
                for column in range(row):
                    found[column] += slope * known[column]
        found[row] = 1 / pivot**2
        for column in range(row):
            found[row] -= factor[row, column] / pivot * found[column]
            covariances[column, row] = found[column]


@lean_kernel
def add_covariances(
    network: PackedRegressions,
    starts: Array,  # int64 (rows, variables): of each one's regression, or -1
    values: InOut,  # float64 (rows, variables): NaN where hidden; spoilt
    weights: Array,  # float64 (rows,)
    group_starts: Array,  # int64 (groups + 1,)
    members: Array,  # int64 (any,): of each group
    places: Array,  # int64 (rows, groups): where in `sums` each one's matrix goes, or -1
    work: Workspace,
    sums: InOut,  # float64 (any,): gets the weighted covariances within each group
) -> None:
    for row in range(len(values)):
        _find_covariances(work, _factor_precision(network, starts[row], values[row], work))
        for group in range(places.shape[1]):
            family = members[group_starts[group] : group_starts[group + 1]]
            for first in range(len(family)):
                left = work.slots[family[first]]
                if left < 0 or places[row, group] < 0:
                    continue
                for second in range(len(family)):
                    right = work.slots[family[second]]
                    if right >= 0:
                        place = places[row, group] + first * len(family) + second
                        sums[place] += weights[row] * work.covariances[left, right]
