"""The exact posterior of each row's missing cells, as expected counts or as a draw.

Neighbouring rows with the same pattern of missing cells share one plan.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.bucket_tree import (
    IRRELEVANT,
    BucketTree,
    plan_cliques,
    plan_maps,
    starts_new_pattern,
)
from skbn._kernels.inference.lookup import PackedNetwork, advance, find_line
from skbn._kernels.inference.sampling import pick_state
from skbn._kernels.jit import Array, InOut, Out, as_index, helper, lean_kernel
from skbn._kernels.random import uniform

_RESCALE_BELOW = 1e-100  # far enough from underflow for any one factor, and seldom reached
_LATTICE_STEPS = tuple(math.sqrt(prime) % 1 for prime in (2, 3, 5, 7, 11, 13, 17, 19))


class Beliefs(NamedTuple):
    """Working memory for one row."""

    values: Array  # int64 (variables,): its states, with 0 for the missing ones
    offsets: Array  # int64 (variables,): the network's entry that each family's map counts from
    potentials: Array  # float64 (cost,): the entries of all cliques
    message: Array  # float64 (cost,): over one clique without its own variable
    levels: Array  # float64 (variables,): the uniform numbers behind its draws, in their order


def new_beliefs(n_variables: int, largest_cost: int) -> Beliefs:
    values, offsets = np.empty((2, n_variables), np.int64)
    potentials, message = np.empty((2, largest_cost))
    return Beliefs(values, offsets, potentials, message, np.empty(n_variables))


@helper
def _multiply(
    factor: Array,  # float64 (any,)
    entries: Array,  # int32 (the potential's entries or more,): of the factor, for each
    potential: InOut,  # float64 (entries,)
) -> float:
    """Return the logarithm of what the product was divided by to keep it from underflowing."""
    total = 0.0
    for entry in range(len(potential)):
        potential[entry] *= factor[as_index(entries[entry])]
        total += potential[entry]
    if total > _RESCALE_BELOW:
        return 0.0
    for entry in range(len(potential)):
        potential[entry] /= total
    return math.log(total)


@helper
def _collect(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where missing
    row: int,
    tree: BucketTree,
    beliefs: Beliefs,
) -> float:
    """Leave in each clique P(its variable | its other members, the observed cells).

    Returns the log-likelihood of the families that have a hidden member.
    """
    if starts_new_pattern(rows, row):
        plan_cliques(network, rows[row], tree)
        plan_maps(network, tree)
    values, offsets, potentials, message, _ = beliefs
    starts, sizes, hidden = tree.starts, tree.sizes, tree.hidden[: tree.lengths[0]]
    for variable in range(len(values)):
        values[variable] = max(rows[row, variable], 0)
    for clique in hidden:
        for entry in range(starts[clique], starts[clique] + sizes[clique]):
            potentials[as_index(entry)] = 1.0

    log_scale = 0.0
    for child in tree.families[: tree.lengths[1]]:
        home, entries = tree.homes[child], tree.maps[tree.family_maps[child] :]
        if network.sparse[child]:  # its lines lie at no fixed strides
            offsets[child] = 0
            for entry in range(sizes[home]):
                entries[entry] = find_line(network, child, values) + values[child]
                advance(values, tree.members[home][: tree.n_members[home]], network.n_states)
        else:
            offsets[child] = find_line(network, child, values) + values[child]
        potential = potentials[starts[home] : starts[home] + sizes[home]]
        log_scale += _multiply(network.probabilities[offsets[child] :], entries, potential)

    for clique in hidden:
        potential = potentials[starts[clique] : starts[clique] + sizes[clique]]
        length, total = sizes[clique] // network.n_states[clique], 0.0
        for rest in range(length):
            mass = 0.0
            for entry in range(rest, len(potential), length):
                mass += potential[as_index(entry)]
            scale = 1 / mass if mass > 0 else 0.0
            for entry in range(rest, len(potential), length):
                potential[as_index(entry)] *= scale
            message[rest] = mass
            total += mass
        log_scale += math.log(total)
        if tree.n_members[clique] > 1:
            for rest in range(length):
                message[rest] /= total
            parent = tree.members[clique, 1]
            potential = potentials[starts[parent] : starts[parent] + sizes[parent]]
            log_scale += _multiply(message, tree.maps[tree.message_maps[clique] :], potential)
    return log_scale


@helper
def _add_through_map(
    potential: Array,  # float64 (entries,)
    weight: float,
    entries: Array,  # int32 (the potential's entries or more,): of `sums`, for each
    sums: InOut,  # float64 (any,)
) -> None:
    for entry in range(len(potential)):
        sums[as_index(entries[entry])] += weight * potential[entry]


@lean_kernel
def add_expected_counts(
    network: PackedNetwork,  # without a probability of zero
    rows: Array,  # int16 (rows, variables): -1 where missing; the tree has room for each
    weights: Array,  # float64 (rows,)
    tree: BucketTree,
    beliefs: Beliefs,
    counts: InOut,  # float64 (entries,): added to, for the families with a hidden member
) -> float:
    """Return the weighted log-likelihood of those families."""
    potentials, marginal = beliefs.potentials, beliefs.message
    starts, sizes, log_likelihood = tree.starts, tree.sizes, 0.0
    for row in range(len(rows)):
        log_likelihood += weights[row] * _collect(network, rows, row, tree, beliefs)
        for place in range(tree.lengths[0] - 1, -1, -1):
            clique = tree.hidden[place]
            if tree.n_members[clique] == 1:
                continue
            parent, length = tree.members[clique, 1], sizes[clique] // network.n_states[clique]
            for rest in range(length):
                marginal[rest] = 0.0
            above = potentials[starts[parent] : starts[parent] + sizes[parent]]
            _add_through_map(above, np.float64(1), tree.maps[tree.message_maps[clique] :], marginal)
            for first in range(starts[clique], starts[clique] + sizes[clique], length):
                for rest in range(length):
                    potentials[as_index(first + rest)] *= marginal[rest]
        for child in tree.families[: tree.lengths[1]]:
            home, entries = tree.homes[child], tree.maps[tree.family_maps[child] :]
            belief = potentials[starts[home] : starts[home] + sizes[home]]
            _add_through_map(belief, weights[row], entries, counts[beliefs.offsets[child] :])
    return log_likelihood


@helper
def _choose_levels(
    rows: Array,  # int16 (rows, variables): -1 where missing
    row: int,
    stream: InOut,
    levels: InOut,  # float64 (variables,): gets one for each missing cell
) -> None:
    """Copies of a row step through a lattice, so that together they are close to its posterior."""
    is_copy, n_missing = row > 0, 0
    for variable in range(rows.shape[1]):
        n_missing += rows[row, variable] < 0
        is_copy = is_copy and rows[row, variable] == rows[row - 1, variable]
    for draw in range(n_missing):
        if is_copy and draw < len(_LATTICE_STEPS):
            levels[draw] = (levels[draw] + _LATTICE_STEPS[draw]) % 1
        else:
            levels[draw] = uniform(stream)


@lean_kernel
def draw_missing(
    network: PackedNetwork,  # without a probability of zero
    rows: Array,  # int16 (rows, variables): as for `add_expected_counts`
    stream: InOut,
    tree: BucketTree,
    beliefs: Beliefs,
    completed: Out,  # int16 (rows, variables): the rows, with a draw in each missing cell
) -> None:
    values, n_states = beliefs.values, network.n_states
    for row in range(len(rows)):
        _collect(network, rows, row, tree, beliefs)
        _choose_levels(rows, row, stream, beliefs.levels)
        n_drawn = tree.lengths[0]
        for place in range(n_drawn - 1, -1, -1):
            clique, rest = tree.hidden[place], 0
            for member in tree.members[clique][1 : tree.n_members[clique]]:
                rest = rest * n_states[member] + values[member]
            line, length = (
                beliefs.message[: n_states[clique]],
                tree.sizes[clique] // n_states[clique],
            )
            for state in range(len(line)):
                line[state] = beliefs.potentials[tree.starts[clique] + state * length + rest]
            values[clique] = pick_state(line, beliefs.levels[place])
        for variable in network.order:
            if tree.kinds[variable] == IRRELEVANT:
                start = find_line(network, variable, values)
                line = network.probabilities[start : start + n_states[variable]]
                values[variable] = pick_state(line, beliefs.levels[n_drawn])
                n_drawn += 1
            completed[row, variable] = values[variable]
