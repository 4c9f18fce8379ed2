"""Passing the messages of a junction tree: up to the answer, and posteriors back down.

Both passes take a range of blocks, so that a long one can return to Python in between.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.junction_tree import (
    IRRELEVANT,
    NO_FACTOR,
    JunctionTree,
    write_maps,
)
from skbn._kernels.inference.lookup import PackedNetwork, advance, find_row
from skbn._kernels.inference.sampling import pick_state
from skbn._kernels.jit import Array, InOut, Out, as_index, helper, inlined, lean_kernel, summing

# What potentials and messages hold. Scaled probabilities are the fastest, but give way to
# logarithms where they could underflow. Maxima are logarithms too, of the likeliest state alone.
PROBABILITIES, LOGARITHMS, MAXIMA = range(3)
_SAFE_FLOOR = 1e-250  # a weight divided by this is still finite


class Beliefs(NamedTuple):
    """Working memory for one row."""

    values: Array  # int64 (variables + 1,): its states, with 0 for the unobserved ones
    offsets: Array  # int64 (2 × variables,): the entry that each factor's map counts from
    scales: Array  # float64 (variables + 1,): what each message was divided by
    floors: Array  # float64 (variables + 1,): its least positive entry after that
    potentials: Array  # float64 (n_potentials or more,): each clique's last block
    messages: Array  # float64 (n_messages or more,)
    masses: Array  # float64 (as many, or none if nothing is distributed): their posteriors


def new_beliefs(n_variables: int, n_potentials: int, n_messages: int, n_masses: int) -> Beliefs:
    integers = np.empty(n_variables + 1, np.int64), np.empty(2 * n_variables, np.int64)
    sizes = n_variables + 1, n_variables + 1, n_potentials, n_messages, n_masses
    return Beliefs(*integers, *map(np.empty, sizes))


@inlined
def _locate(
    network: PackedNetwork,
    tree: JunctionTree,
    factor: int,
    values: Array,  # int64 (variables + 1,): of the beliefs
) -> int:
    """Return the entry of `factor` at `values`: in the network's tables, or in the messages."""
    sender = factor - len(tree.kinds)
    if sender < 0:
        return find_row(network, factor, values) + values[factor]
    entry = 0
    for place in range(1, tree.cliques[sender].n_members):
        member = tree.members[sender, place]
        entry = entry * tree.n_states[member] + values[member]
    return tree.cliques[sender].message_start + entry


@helper
def _map_sparse_family(
    network: PackedNetwork,
    child: int,
    variable: int,
    inner: Array,  # int64 (members,): of the clique of `variable`
    values: InOut,  # int64 (variables + 1,): 0 for those and `variable`, before and after
    entries: Out,  # int32 (the block's entries,)
    length: int,
) -> None:
    for entry in range(len(entries)):
        values[variable] = entry // length
        entries[entry] = find_row(network, child, values) + values[child]
        advance(values, inner, network.n_states)
    values[variable] = 0


@inlined
def _fill_block(
    network: PackedNetwork,
    tree: JunctionTree,
    beliefs: Beliefs,  # gets the block's potential, and its factors' offsets
    mode: int,
    variable: int,
    block: int,
) -> None:
    clique, members, values = tree.cliques[variable], tree.members[variable], beliefs.values
    size = tree.n_states[variable] * clique.length
    potential = beliefs.potentials[clique.block_start : clique.block_start + size]
    for place in range(clique.n_outer, 0, -1):
        values[members[place]] = block % tree.n_states[members[place]]
        block //= tree.n_states[members[place]]
    tables = network.probabilities if mode == PROBABILITIES else network.logarithms
    if clique.n_factors == 0:  # the answer, with nothing hidden
        potential[0] = 1.0 if mode == PROBABILITIES else 0.0

    factor = clique.first_factor
    while factor != NO_FACTOR:
        is_family, entries = factor < len(tree.kinds), tree.maps[tree.factors[factor].map_start :]
        if is_family and network.sparse[factor]:  # its rows lie at no fixed strides
            inner = members[clique.n_outer + 1 : clique.n_members]
            _map_sparse_family(
                network, factor, variable, inner, values, entries[:size], clique.length
            )
            beliefs.offsets[factor] = 0
        else:
            beliefs.offsets[factor] = _locate(network, tree, factor, values)
        source = (tables if is_family else beliefs.messages)[beliefs.offsets[factor] :]
        if factor == clique.first_factor:
            for entry in range(size):
                potential[entry] = source[as_index(entries[entry])]
        elif mode == PROBABILITIES:
            for entry in range(size):
                potential[entry] *= source[as_index(entries[entry])]
        else:
            for entry in range(size):
                potential[entry] += source[as_index(entries[entry])]
        factor = tree.factors[factor].next
    for place in range(1, clique.n_outer + 1):
        values[members[place]] = 0


@helper
def _eliminate(
    potential: Array,  # float64 (states × length,): a block
    mode: int,
    message: Out,  # float64 (length,)
) -> None:
    length = len(message)
    for rest in range(length):
        message[rest] = potential[rest]
    for start in range(length, len(potential), length):
        stretch = potential[start : start + length]
        if mode == PROBABILITIES:
            for rest in range(length):
                message[rest] += stretch[rest]
        else:
            for rest in range(length):
                message[rest] = max(message[rest], stretch[rest])
    if mode != LOGARITHMS:
        return
    for rest in range(length):
        if message[rest] > -np.inf:
            total = 0.0
            for entry in range(rest, len(potential), length):
                total += math.exp(potential[entry] - message[rest])
            message[rest] += math.log(total)


@helper
def _rescale(
    message: InOut,  # float64 (entries,): of probabilities
) -> tuple[float, float]:
    """Make the greatest entry 1. Return what it was, and the least positive one afterwards."""
    greatest, least = 0.0, np.inf
    for entry in range(len(message)):
        greatest = max(greatest, message[entry])
        least = min(least, message[entry] if message[entry] > 0 else np.inf)
    if greatest == 0:
        return 1.0, 1.0
    reciprocal = 1 / greatest
    for entry in range(len(message)):
        message[entry] *= reciprocal
    return greatest, least * reciprocal


@inlined
def _may_underflow(
    network: PackedNetwork, tree: JunctionTree, beliefs: Beliefs, variable: int
) -> bool:
    floor, factor = 1.0, tree.cliques[variable].first_factor
    while factor != NO_FACTOR:
        sender = factor - len(tree.kinds)
        floor *= network.floors[factor] if sender < 0 else beliefs.floors[sender]
        factor = tree.factors[factor].next
    return floor < _SAFE_FLOOR


@lean_kernel
def collect(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): of the pattern that the tree was planned for
    tree: JunctionTree,
    beliefs: Beliefs,
    mode: int,
    start: int,
    stop: int,
) -> bool:
    """Send the messages of the blocks from `start` to `stop`; False if they could underflow."""
    if not tree.totals[0].is_mapped:
        write_maps(network, tree)
    for variable in range(len(row)):
        beliefs.values[variable] = max(row[variable], 0)
    beliefs.values[len(row)] = 0
    for variable in tree.eliminated[: tree.totals[0].n_cliques]:
        clique = tree.cliques[variable]
        first = max(start - clique.first_block, 0)
        last = min(stop - clique.first_block, clique.n_blocks)
        if first >= last:
            continue
        if mode == PROBABILITIES and _may_underflow(network, tree, beliefs, variable):
            return False
        length, messages = clique.length, beliefs.messages[clique.message_start :]
        potential = beliefs.potentials[clique.block_start :][: tree.n_states[variable] * length]
        for block in range(first, last):
            _fill_block(network, tree, beliefs, mode, variable, block)
            _eliminate(potential, mode, messages[block * length : (block + 1) * length])
        beliefs.scales[variable] = 1.0
        if mode == PROBABILITIES and last == clique.n_blocks:
            beliefs.scales[variable], beliefs.floors[variable] = _rescale(messages[: last * length])
    return True


@lean_kernel
def read_answer(
    tree: JunctionTree,
    beliefs: Beliefs,  # all collected
    mode: int,
    out: Out,  # float64 (the targets' joint states,)
) -> None:
    """Write the logarithm of the product of the families with a hidden member, summed over them."""
    log_scale = 0.0
    for variable in tree.eliminated[: tree.totals[0].n_cliques]:
        log_scale += math.log(beliefs.scales[variable])
    message = beliefs.messages[tree.cliques[len(tree.kinds)].message_start :]
    for entry in range(len(out)):
        out[entry] = log_scale + (
            math.log(message[entry]) if mode == PROBABILITIES else message[entry]
        )


@helper
def _condition(
    potential: InOut,  # float64 (states × length,): a block, which becomes its posterior
    message: Array,  # float64 (length,): that it sent
    masses: InOut,  # float64 (length,): the posterior of that message's members; spoilt
    scale: float,
    mode: int,
) -> None:
    length = len(message)
    if mode == PROBABILITIES:
        for rest in range(length):
            masses[rest] = masses[rest] / (scale * message[rest]) if masses[rest] > 0 else 0.0
    for start in range(0, len(potential), length):
        stretch = potential[start : start + length]
        if mode == PROBABILITIES:
            for rest in range(length):
                stretch[rest] *= masses[rest]
        else:
            for rest in range(length):
                share = math.exp(stretch[rest] - message[rest]) if masses[rest] > 0 else 0.0
                stretch[rest] = share * masses[rest]


@helper
def _is_all_zero(
    masses: Array,  # float64 (any,)
) -> bool:
    place = 0
    while place < len(masses) and masses[place] == 0:
        place += 1
    return place == len(masses)


@summing
def _add_stretches(
    potential: Array,  # float64 (states × length,)
    length: int,
    sums: InOut,  # float64 (states,)
) -> None:
    for state in range(len(sums)):
        stretch, total = potential[state * length : (state + 1) * length], 0.0
        for rest in range(length):
            total += stretch[rest]
        sums[state] += total


@lean_kernel
def distribute(
    network: PackedNetwork,
    tree: JunctionTree,  # without targets
    beliefs: Beliefs,  # all collected, for a possible row; they cannot be distributed twice
    mode: int,
    start: int,
    stop: int,  # the ranges must come last first
    weight: float,
    marginals: InOut,  # float64 (all variables' states,), or empty
    counts: InOut,  # float64 (the network's entries,), or empty
) -> None:
    """Add `weight` times the posterior of each hidden variable, and of each family that has one."""
    totals, n_variables = tree.totals[0], len(tree.kinds)
    if stop == totals.n_blocks:
        for entry in range(totals.n_messages):
            beliefs.masses[entry] = 0.0
        beliefs.masses[tree.cliques[n_variables].message_start] = weight
    for place in range(totals.n_cliques - 1, -1, -1):
        variable = tree.eliminated[place]
        clique, n_states = tree.cliques[variable], tree.n_states[variable]
        length, scale = clique.length, beliefs.scales[variable]
        potential = beliefs.potentials[clique.block_start :][: n_states * length]
        first = max(start - clique.first_block, 0)
        for block in range(first, min(stop - clique.first_block, clique.n_blocks)):
            sent = clique.message_start + block * length
            message, masses = beliefs.messages[sent:][:length], beliefs.masses[sent:][:length]
            if clique.n_blocks > 1:  # an only block is still there
                if _is_all_zero(masses):
                    continue
                _fill_block(network, tree, beliefs, mode, variable, block)
            _condition(potential, message, masses, scale, mode)
            if len(marginals) and variable < n_variables:
                _add_stretches(
                    potential, length, marginals[network.state_starts[variable] :][:n_states]
                )
            factor = clique.first_factor
            while factor != NO_FACTOR:
                sums = counts if factor < n_variables else beliefs.masses
                if len(sums):
                    sums = sums[beliefs.offsets[factor] :]
                    entries = tree.maps[tree.factors[factor].map_start :]
                    for entry in range(len(potential)):
                        sums[as_index(entries[entry])] += potential[entry]
                factor = tree.factors[factor].next


@helper
def _choose_state(
    weights: InOut,  # float64 (states,): as `mode` has them; spoilt
    mode: int,
    level: float,
) -> int:
    best, total = 0, 0.0
    for state in range(len(weights)):
        if weights[state] > weights[best]:
            best = state
    if mode == MAXIMA:
        return best
    greatest = weights[best]
    for state in range(len(weights)):
        if mode == LOGARITHMS:
            weights[state] = math.exp(weights[state] - greatest)
        total += weights[state]
    return pick_state(weights, level * total)


@helper
def trace_back(
    network: PackedNetwork,
    tree: JunctionTree,  # without targets
    beliefs: Beliefs,  # all collected, for a possible row; the potentials are spoilt
    mode: int,
    levels: Array,  # float64 (unobserved or more,): one uniform number for each draw
    completed: Out,  # int16 (variables,)
) -> None:
    """Draw the unobserved variables from their posterior; with MAXIMA, the hidden ones' mode."""
    values, n_drawn = beliefs.values, tree.totals[0].n_cliques - 1
    tables = network.probabilities if mode == PROBABILITIES else network.logarithms
    for place in range(n_drawn - 1, -1, -1):
        variable = tree.eliminated[place]
        clique = tree.cliques[variable]
        weights = beliefs.potentials[clique.block_start :][: tree.n_states[variable]]
        for state in range(len(weights)):
            values[variable], factor = state, clique.first_factor
            weights[state] = 1.0 if mode == PROBABILITIES else 0.0
            while factor != NO_FACTOR:
                source = tables if factor < len(completed) else beliefs.messages
                term = source[_locate(network, tree, factor, values)]
                if mode == PROBABILITIES:
                    weights[state] *= term
                else:
                    weights[state] += term
                factor = tree.factors[factor].next
        values[variable] = _choose_state(weights, mode, levels[place])
    for variable in network.order:
        if tree.kinds[variable] == IRRELEVANT:
            start = find_row(network, variable, values)
            shares = network.probabilities[start : start + network.n_states[variable]]
            values[variable] = pick_state(shares, levels[n_drawn])
            n_drawn += 1
        completed[variable] = values[variable]
