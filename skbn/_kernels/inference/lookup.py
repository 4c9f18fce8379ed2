"""Reading probabilities from a network packed into flat arrays, and sampling from it.

A row of values holds one state per variable, or -1 where it is unobserved.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, helper, kernel, lean_kernel
from skbn._kernels.random import mix, uniform


class PackedNetwork(NamedTuple):
    """A dense table has one line per parent configuration, the last parent changing fastest.

    A sparse table has one line per stored key, in the keys' order, then one for all the rest.
    """

    n_states: Array
    order: Array  # parents first
    parent_starts: Array
    parents: Array
    child_starts: Array
    children: Array
    sparse: Array
    key_starts: Array
    keys: Array
    table_starts: Array
    probabilities: Array
    logarithms: Array


@lean_kernel
def hash_configurations(configurations: Array, keys: Array) -> None:
    for line in range(len(keys)):
        keys[line] = 0
        for state in configurations[line]:
            keys[line] = mix(keys[line] ^ np.uint64(state))


@helper
def find_line(network: PackedNetwork, variable: int, values: Array) -> int:
    """Return where the distribution of `variable`, given its parents' values, starts."""
    line, key = 0, np.uint64(0)
    first, last = network.parent_starts[variable], network.parent_starts[variable + 1]
    if network.sparse[variable]:
        for link in range(first, last):
            key = mix(key ^ np.uint64(values[network.parents[link]]))
        keys = network.keys[network.key_starts[variable] : network.key_starts[variable + 1]]
        stop = len(keys)
        while line < stop:
            middle = (line + stop) // 2
            line, stop = (middle + 1, stop) if keys[middle] < key else (line, middle)
        if line < len(keys) and keys[line] != key:
            line = len(keys)
    else:
        for link in range(first, last):
            line = line * network.n_states[network.parents[link]] + values[network.parents[link]]
    return network.table_starts[variable] + line * network.n_states[variable]


@helper
def log_probability(network: PackedNetwork, variable: int, values: Array) -> float:
    return network.logarithms[find_line(network, variable, values) + values[variable]]


@helper
def _draw(weights: Array, mass: float) -> int:
    drawn = 0
    for state in range(len(weights)):
        if weights[state] > 0:  # so that rounding never yields an impossible state
            drawn = state
            mass -= weights[state]
            if mass < 0:
                break
    return drawn


@helper
def draw_state(network: PackedNetwork, variable: int, values: Array, stream: Array) -> int:
    start = find_line(network, variable, values)
    return _draw(network.probabilities[start : start + network.n_states[variable]], uniform(stream))


@helper
def weigh_states(network: PackedNetwork, variable: int, values: Array, out: Array) -> None:
    """Write the log weight of each state of `variable`, given its whole Markov blanket."""
    for state in range(network.n_states[variable]):
        values[variable] = state
        total = log_probability(network, variable, values)
        for link in range(network.child_starts[variable], network.child_starts[variable + 1]):
            total += log_probability(network, network.children[link], values)
        out[state] = total


@kernel
def sample_forward(network: PackedNetwork, stream: Array, codes: Array) -> None:
    values = np.zeros(len(codes), np.int64)
    for row in range(codes.shape[1]):
        for variable in network.order:
            codes[variable, row] = values[variable] = draw_state(network, variable, values, stream)


@kernel
def redraw_missing(network: PackedNetwork, missing: Array, stream: Array, codes: Array) -> None:
    """One Gibbs sweep: redraw each cell marked `missing` from its Markov blanket."""
    values = np.zeros(len(codes), np.int64)
    weights = np.zeros(network.n_states.max(), np.float64)
    for row in range(codes.shape[1]):
        for variable in range(len(codes)):
            values[variable] = codes[variable, row]
        for variable in network.order:
            if missing[variable, row]:
                own, largest, total = weights[: network.n_states[variable]], -np.inf, 0.0
                weigh_states(network, variable, values, own)
                for weight in own:
                    largest = max(largest, weight)
                for state in range(len(own)):
                    own[state] = math.exp(own[state] - largest)
                    total += own[state]
                codes[variable, row] = values[variable] = _draw(own, total * uniform(stream))


@helper
def _add_dense_family(
    network: PackedNetwork, codes: Array, variable: int, target: int, entries: Array, out: Array
) -> None:
    """Locate each row's entry a column at a time; the target's states then lie a stride apart."""
    for row in range(len(entries)):
        entries[row] = network.table_starts[variable]
    first, last = network.parent_starts[variable], network.parent_starts[variable + 1]
    stride, target_stride = 1, 0
    for link in range(last, first - 1, -1):
        member = variable if link == last else network.parents[link]
        if member == target:
            target_stride = stride
        else:
            for row in range(len(entries)):
                entries[row] += stride * codes[member, row]
        stride *= network.n_states[member]
    for row in range(len(entries)):
        for state in range(out.shape[1]):
            out[row, state] += network.logarithms[np.uint64(entries[row] + state * target_stride)]


@kernel
def sum_families(
    network: PackedNetwork, codes: Array, families: Array, target: int, out: Array
) -> None:
    """Add to `out` the log probabilities of `families` in each row, for each state of `target`.

    All else in those families must be observed. With a target of -1, `out` has one column.
    """
    values, entries = np.zeros(len(codes) + 1, np.int64), np.zeros(codes.shape[1], np.int64)
    for variable in families:
        if not network.sparse[variable]:
            _add_dense_family(network, codes, variable, target, entries, out)
            continue
        for row in range(codes.shape[1]):
            values[variable] = codes[variable, row]
            for link in range(network.parent_starts[variable], network.parent_starts[variable + 1]):
                values[network.parents[link]] = codes[network.parents[link], row]
            for state in range(out.shape[1]):
                values[target] = state  # -1 lands on a spare place
                out[row, state] += log_probability(network, variable, values)
