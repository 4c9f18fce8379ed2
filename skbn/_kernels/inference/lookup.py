"""Reading probabilities from a network packed into flat arrays.

The *values* of a row hold one state per variable, or -1 where it is unobserved.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, Work, helper, inlined, kernel, lean_kernel
from skbn._kernels.random import mix


class PackedNetwork(NamedTuple):
    """Each `starts` array, int64 (variables + 1,), cuts the array after it into one part each.

    A dense distribution has one row per parent configuration, the last parent changing fastest.
    A sparse one has one row per stored key, in the keys' order, then one for all the rest.
    """

    n_states: Array  # int64 (variables,)
    order: Array  # int64 (variables,): parents first
    sparse: Array  # bool (variables,)
    parent_starts: Array
    parents: Array  # int64 (edges,)
    child_starts: Array
    children: Array  # int64 (edges,)
    key_starts: Array
    keys: Array  # uint64 (stored configs,): hashes of configurations, rising
    entry_starts: Array
    probabilities: Array  # float64 (entries,): row after row
    logarithms: Array  # float64 (entries,): of those
    floors: Array  # float64 (variables,): each one's least positive probability
    state_starts: Array  # of the marginals, which have an entry for each state


@lean_kernel
def hash_configurations(
    configurations: Array,  # int16 (configs, parents): the parents' states
    keys: Out,  # uint64 (configs,)
) -> None:
    for config in range(len(keys)):
        keys[config] = 0
        for state in configurations[config]:
            keys[config] = mix(keys[config] ^ np.uint64(state))


@inlined
def find_row(
    network: PackedNetwork,
    variable: int,
    values: Array,  # integers (variables,): must hold the parents' states
) -> int:
    """Return the entry at which the distribution of `variable`, given its parents, starts."""
    config, key = 0, np.uint64(0)
    first, last = network.parent_starts[variable], network.parent_starts[variable + 1]
    if network.sparse[variable]:
        for link in range(first, last):
            key = mix(key ^ np.uint64(values[network.parents[link]]))
        keys = network.keys[network.key_starts[variable] : network.key_starts[variable + 1]]
        stop = len(keys)
        while config < stop:
            middle = (config + stop) // 2
            if keys[middle] < key:
                config = middle + 1
            else:
                stop = middle
        if config < len(keys) and keys[config] != key:
            config = len(keys)
    else:
        for link in range(first, last):
            config = (
                config * network.n_states[network.parents[link]] + values[network.parents[link]]
            )
    return network.entry_starts[variable] + config * network.n_states[variable]


@helper
def log_probability(
    network: PackedNetwork,
    variable: int,
    values: Array,  # integers (variables,): must hold the family's states
) -> float:
    return network.logarithms[find_row(network, variable, values) + values[variable]]


@lean_kernel
def weigh_observed(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): -1 where unobserved
) -> float:
    """Return the log probability of the families that are observed whole."""
    log_weight = 0.0
    for variable in range(len(row)):
        is_whole = row[variable] >= 0
        for link in range(network.parent_starts[variable], network.parent_starts[variable + 1]):
            is_whole &= row[network.parents[link]] >= 0
        if is_whole:
            log_weight += log_probability(network, variable, row)
    return log_weight


@helper
def advance(
    values: InOut,  # int64 (variables,)
    scope: Array,  # int64 (members,)
    n_states: Array,  # int64 (variables,)
) -> None:
    """Step to the next joint state of `scope`, the last member changing fastest, and wrap round."""
    for index in range(len(scope) - 1, -1, -1):
        values[scope[index]] += 1
        if values[scope[index]] < n_states[scope[index]]:
            return
        values[scope[index]] = 0


@helper
def _add_dense_family(
    network: PackedNetwork,
    codes: Array,  # int16 (variables, rows)
    variable: int,
    target: int,
    entries: Work,  # int64 (rows,)
    sums: InOut,  # float64 (rows, the target's states): added to
) -> None:
    """Locate each row's entry a column at a time; the target's states then lie a stride apart."""
    for row in range(len(entries)):
        entries[row] = network.entry_starts[variable]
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
        for state in range(sums.shape[1]):
            sums[row, state] += network.logarithms[np.uint64(entries[row] + state * target_stride)]


@kernel
def sum_families(
    network: PackedNetwork,
    codes: Array,  # int16 (variables, rows): all members of `families` but the target observed
    families: Array,  # int64 (any,): their children
    target: int,  # or -1 for none
    sums: InOut,  # float64 (rows, the target's states or 1): added to
) -> None:
    """Add the log probabilities of `families` in each row, for each state of `target`."""
    values, entries = np.zeros(len(codes), np.int64), np.zeros(codes.shape[1], np.int64)
    for variable in families:
        if not network.sparse[variable]:
            _add_dense_family(network, codes, variable, target, entries, sums)
            continue
        for row in range(codes.shape[1]):
            values[variable] = codes[variable, row]
            for link in range(network.parent_starts[variable], network.parent_starts[variable + 1]):
                values[network.parents[link]] = codes[network.parents[link], row]
            for state in range(sums.shape[1]):
                if target >= 0:
                    values[target] = state
                sums[row, state] += log_probability(network, variable, values)
