"""Drawing states from a packed network: whole rows, or the missing cells by Gibbs sampling."""

import math

import numpy as np

from skbn._kernels.inference.lookup import PackedNetwork, find_row, log_probability
from skbn._kernels.jit import Array, InOut, Out, Work, helper, kernel
from skbn._kernels.random import uniform


@helper
def pick_state(
    weights: Array,  # float64 (states,)
    mass: float,
) -> int:
    """Return the state at which the running sum of the weights passes `mass`."""
    picked = 0
    for state in range(len(weights)):
        if weights[state] > 0:  # so that rounding never yields an impossible state
            picked = state
            mass -= weights[state]
            if mass < 0:
                break
    return picked


@helper
def draw_state(
    network: PackedNetwork,
    variable: int,
    values: Array,  # int64 (variables,): must hold the parents' states
    stream: InOut,
) -> int:
    start = find_row(network, variable, values)
    shares = network.probabilities[start : start + network.n_states[variable]]
    return pick_state(shares, uniform(stream))


@kernel
def sample_forward(
    network: PackedNetwork,
    stream: InOut,
    codes: Out,  # int16 (variables, rows)
) -> None:
    values = np.zeros(len(codes), np.int64)
    for row in range(codes.shape[1]):
        for variable in network.order:
            codes[variable, row] = values[variable] = draw_state(network, variable, values, stream)


@helper
def _redraw_from_blanket(
    network: PackedNetwork,
    variable: int,
    stream: InOut,
    weights: Work,  # float64 (its states,)
    values: InOut,  # int64 (variables,): a complete row
) -> None:
    largest, total = -np.inf, 0.0
    for state in range(len(weights)):
        values[variable] = state
        weights[state] = log_probability(network, variable, values)
        for link in range(network.child_starts[variable], network.child_starts[variable + 1]):
            weights[state] += log_probability(network, network.children[link], values)
        largest = max(largest, weights[state])
    for state in range(len(weights)):
        weights[state] = math.exp(weights[state] - largest)
        total += weights[state]
    values[variable] = pick_state(weights, total * uniform(stream))


@kernel
def redraw_missing(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where missing
    weights: Array,  # float64 (rows,)
    stream: InOut,
    completed: InOut,  # int16 (rows, variables): the last draws, or at first a copy of `rows`
    counts: InOut,  # float64 (entries,): gets the new rows' families that had a missing cell
) -> None:
    """One Gibbs sweep. A cell with no draw so far is first drawn from its parents alone."""
    values = np.zeros(rows.shape[1], np.int64)
    state_weights = np.zeros(network.n_states.max(), np.float64)
    for row in range(len(rows)):
        for variable in network.order:
            values[variable] = completed[row, variable]
            if values[variable] < 0:
                values[variable] = draw_state(network, variable, values, stream)
        for variable in network.order:
            if rows[row, variable] < 0:
                of_variable = state_weights[: network.n_states[variable]]
                _redraw_from_blanket(network, variable, stream, of_variable, values)
                completed[row, variable] = values[variable]
        for variable in network.order:
            was_incomplete = rows[row, variable] < 0
            for link in range(network.parent_starts[variable], network.parent_starts[variable + 1]):
                was_incomplete |= rows[row, network.parents[link]] < 0
            if was_incomplete:
                counts[find_row(network, variable, values) + values[variable]] += weights[row]
