"""Scores of Gaussian children that may have discrete parents: one regression per configuration.

The discrete variables come first. A *cell* is the rows that agree on all of them. It is held as a
few *points*, whose outer products add up to its moments: a constant, then the Gaussian variables.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.gaussian.elimination import (
    LEAST_PIVOT,
    RIDGE,
    factor_in_place,
    partial_out,
    undo_one,
)
from skbn._kernels.jit import Array, Out, Work, helper, inlined

# A configuration of fewer rows for each parameter is filled up with the average row of the table.
ROWS_PER_PARAMETER = 3
LOG_TAU_E = math.log(2 * math.pi * math.e)


class Strata(NamedTuple):
    codes: Array  # int16 (discrete, cells)
    n_states: Array  # int64 (discrete,)
    starts: Array  # int64 (cells + 1,): of each cell's points
    points: Array  # float64 (points, 1 + Gaussian)
    average: Array  # float64 (1 + Gaussian, 1 + Gaussian): the moments of the average row
    floors: Array  # float64 (1 + Gaussian,): the least variance within a configuration
    parameter_cost: float
    parent_cost: float
    grid: float
    cells: Array  # int64 (3, cells + 1): scratch, as are the rest. Sorted; spare; the runs' starts
    tallies: Array  # int64 (the most states + 1,)
    members: Array  # int64 (sizes,): columns of the points
    changed: Array  # int32 (sizes,): a set of parents
    moments: Array  # float64 (sizes + 1, 1 + Gaussian): last, each column's variance
    small: Array  # float64 (sizes, sizes)


def new_scratch(n_cells: int, most_states: int, n_columns: int, size: int) -> tuple[Array, ...]:
    integers = np.empty((3, n_cells + 1), np.int64), np.empty(most_states + 1, np.int64)
    sets = np.empty(size, np.int64), np.empty(size, np.int32)
    return *integers, *sets, np.empty((size + 1, n_columns)), np.empty((size, size))


@helper
def _sort_cells(
    codes: Array,  # int16 (cells,)
    tallies: Work,  # int64 (states + 1,)
    cells: Array,  # int64 (cells or more,)
    out: Out,  # int64 (as many,): the same, in a stable order by their codes
) -> None:
    for state in range(len(tallies)):
        tallies[state] = 0
    for code in codes:
        tallies[code + 1] += 1
    for state in range(1, len(tallies)):
        tallies[state] += tallies[state - 1]
    for cell in cells[: len(codes)]:
        out[tallies[codes[cell]]] = cell
        tallies[codes[cell]] += 1


@helper
def _arrange(
    data: Strata,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int, float]:
    """List the members, and sort the cells into one run for each configuration that occurs.

    Returns the numbers of members, of runs, and of possible configurations.
    """
    n_discrete, n_cells = data.codes.shape
    cells, spare, run_starts = data.cells[0], data.cells[1], data.cells[2]
    data.members[0], n_members, n_configurations = 0, 1, 1.0
    for cell in range(n_cells):
        cells[cell] = cell
    for parent in parents:
        if parent >= n_discrete:
            data.members[n_members] = 1 + parent - n_discrete
            n_members += 1
            continue
        n_configurations *= data.n_states[parent]
        _sort_cells(data.codes[parent], data.tallies[: data.n_states[parent] + 1], cells, spare)
        for place in range(n_cells):
            cells[place] = spare[place]
    data.members[n_members], run_starts[0], n_runs = 1 + child - n_discrete, 0, 1
    for place in range(1, n_cells):
        differs = False
        for parent in parents:
            if parent < n_discrete:
                differs |= data.codes[parent, cells[place]] != data.codes[parent, cells[place - 1]]
        run_starts[n_runs] = place
        n_runs += differs
    run_starts[n_runs] = n_cells
    return n_members + 1, n_runs, n_configurations


@inlined
def _fit(weight: float, variance: float, floor: float) -> float:
    return -weight / 2 * (LOG_TAU_E + math.log(max(variance, floor, LEAST_PIVOT)))


@inlined
def _charge(data: Strata, fit: float, n_parameters: float, n_parents: int) -> float:
    cost = data.parameter_cost * n_parameters + data.parent_cost * n_parents
    return np.rint((fit - cost) / data.grid) * data.grid


@helper
def _score_family(
    data: Strata,
    child: int,
    parents: Array,  # int32 (parents,)
) -> float:
    size, n_runs, n_configurations = _arrange(data, child, parents)
    members, small, score = data.members, data.small, 0.0
    floor = data.floors[members[size - 1]] if n_configurations > 1 else 0.0
    for run in range(n_runs):
        for row in range(size):
            for column in range(row + 1):
                small[row, column] = 0.0
        for cell in data.cells[0][data.cells[2, run] : data.cells[2, run + 1]]:
            for place in range(data.starts[cell], data.starts[cell + 1]):
                point = data.points[place]
                for row in range(size):
                    value = point[members[row]]
                    for column in range(row + 1):
                        small[row, column] += value * point[members[column]]
        weight = small[0, 0]
        added = max(ROWS_PER_PARAMETER * size - weight, 0.0)
        for row in range(size):
            for column in range(row + 1):
                small[row, column] += added * data.average[members[row], members[column]]
            small[row, row] += RIDGE * (weight + added)
        factor_in_place(small, size, LEAST_PIVOT * (weight + added))
        score += _fit(weight, small[size - 1, size - 1] ** 2 / (weight + added), floor)
    return _charge(data, score, n_configurations * size, len(parents))


def score_family(
    data: Strata,
    child: int,
    parents: Array,  # int32 (parents,)
) -> float:
    return _score_family(data, child, parents)


@helper
def _sum_moments(data: Strata, run: int, size: int, least_weight: float) -> float:
    """Write each member's moments and each column's own, filled up; return the weight before."""
    members, moments, variances = data.members, data.moments, data.moments[len(data.moments) - 1]
    for row in range(size + 1):
        moment_row = variances if row == size else moments[row]
        for column in range(len(moment_row)):
            moment_row[column] = 0.0
    for cell in data.cells[0][data.cells[2, run] : data.cells[2, run + 1]]:
        for place in range(data.starts[cell], data.starts[cell + 1]):
            point = data.points[place]
            for row in range(size):
                moment_row, value = moments[row], point[members[row]]
                for column in range(len(moment_row)):
                    moment_row[column] += value * point[column]
            for column in range(len(point)):
                variances[column] += point[column] * point[column]
    weight = moments[0, 0]
    added = max(least_weight - weight, 0.0)
    for row in range(size):
        moment_row, average = moments[row], data.average[members[row]]
        for column in range(len(moment_row)):
            moment_row[column] += added * average[column]
        moment_row[members[row]] += RIDGE * (weight + added)
    for column in range(len(variances)):
        variances[column] += added * data.average[column, column] + RIDGE * (weight + added)
    return weight


@helper
def _score_gaussian_changes(
    data: Strata,
    child: int,
    parents: Array,  # int32 (parents,)
    wanted: Array,  # bool (variables,)
    scores: Out,  # float64 (variables,): at the Gaussian ones
) -> float:
    """Return the family's own score. Column c of the points is variable (c + shift)."""
    size, n_runs, n_configurations = _arrange(data, child, parents)
    moments, members, shift = data.moments, data.members[:size], len(data.codes) - 1
    variances, covariances, last = moments[len(moments) - 1], moments[size - 1], members[size - 1]
    floor, family_fit = data.floors[last] if n_configurations > 1 else 0.0, 0.0
    for column in range(1, len(variances)):
        scores[column + shift] = 0.0 if wanted[column + shift] else -np.inf
    for column in members[1 : size - 1]:
        scores[column + shift] = 0.0
    for run in range(n_runs):
        weight = filled = 0.0
        # Only a thin configuration is filled up differently for a parent more, or fewer.
        for change in range(1, -2, -1):
            least_weight = ROWS_PER_PARAMETER * float(size + change)
            if change == 1 or filled > weight:
                weight = _sum_moments(data, run, size, least_weight)
                filled = max(weight, least_weight)
                partial_out(moments, members, variances, LEAST_PIVOT * filled)
            if change == 0:
                family_fit += _fit(weight, covariances[last] / filled, floor)
            elif change < 0:
                for place in range(1, size - 1):
                    _, left = undo_one(moments, members, place, data.small[0])
                    scores[members[place] + shift] += _fit(weight, left / filled, floor)
            else:
                for column in range(1, len(variances)):
                    if wanted[column + shift]:
                        variance = max(variances[column], LEAST_PIVOT * filled)
                        left = covariances[last] - covariances[column] ** 2 / variance
                        scores[column + shift] += _fit(weight, left / filled, floor)
    for other in range(1 + shift, len(scores)):
        change = 1 if wanted[other] else -1
        n_parameters = n_configurations * (size + change)
        scores[other] = _charge(data, scores[other], n_parameters, len(parents) + change)
    return _charge(data, family_fit, n_configurations * size, len(parents))


def score_changes(
    data: Strata,
    child: int,
    parents: Array,  # int32 (parents,)
    wanted: Array,  # bool (variables,): as a further parent
    least_gain: float,
    scores: Out,  # float64 (variables,)
) -> float:
    size, changed = len(parents), data.changed
    for place in range(size):
        changed[place] = parents[place]
    for other in range(len(data.codes)):
        changed[size], scores[other] = other, -np.inf
        if wanted[other]:
            scores[other] = _score_family(data, child, changed[: size + 1])
    for place in range(size):
        if parents[place] < len(data.codes):
            changed[place] = parents[size - 1]
            scores[parents[place]] = _score_family(data, child, changed[: size - 1])
            changed[place] = parents[place]
    return _score_gaussian_changes(data, child, parents, wanted, scores)
