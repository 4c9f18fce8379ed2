"""The junction tree over many rows: their weights, their expected counts, and draws.

Neighbouring rows with the same pattern of unobserved cells share one plan.
"""

import math

import numpy as np

from skbn._kernels.inference.junction_tree import JunctionTree, plan_cliques, starts_new_pattern
from skbn._kernels.inference.lookup import PackedNetwork, weigh_observed
from skbn._kernels.inference.messages import (
    LOGARITHMS,
    PROBABILITIES,
    Beliefs,
    collect,
    distribute,
    read_answer,
    trace_back,
)
from skbn._kernels.jit import Array, InOut, Out, Work, as_int, helper, inlined, lean_kernel
from skbn._kernels.random import uniform

# Irrational steps spread the draws of equal rows evenly over the states.
_LATTICE_STEPS = tuple(math.sqrt(prime) % 1 for prime in (2, 3, 5, 7, 11, 13, 17, 19))


@inlined
def _collect_whole(
    network: PackedNetwork,
    row: Array,  # int16 (variables,)
    tree: JunctionTree,
    beliefs: Beliefs,
) -> int:
    """Return the mode that it took."""
    mode = as_int(PROBABILITIES)
    while not collect(network, row, tree, beliefs, mode, as_int(0), tree.totals[0].n_blocks):
        mode = as_int(LOGARITHMS)
    return mode


@lean_kernel
def weigh_rows(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where unobserved
    tree: JunctionTree,
    beliefs: Beliefs,
    most_work: float,  # that those two have room for
    out: Out,  # float64 (rows, the targets' joint states): log weights; NaN if more work
) -> None:
    work = 0.0
    for row in range(len(rows)):
        if starts_new_pattern(rows, row):
            work = plan_cliques(network, rows[row], tree)
        if work <= most_work:
            read_answer(tree, beliefs, _collect_whole(network, rows[row], tree, beliefs), out[row])
            log_weight = weigh_observed(network, rows[row])
            for state in range(out.shape[1]):
                out[row, state] += log_weight
        else:
            out[row, 0] = np.nan


@lean_kernel
def add_expected_counts(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where missing; possible, and with room in the tree
    weights: Array,  # float64 (rows,)
    tree: JunctionTree,
    beliefs: Beliefs,
    counts: InOut,  # float64 (entries,): added to, for the families with a hidden member
    log_likelihoods: Out,  # float64 (rows,): of those families
) -> None:
    for row in range(len(rows)):
        if starts_new_pattern(rows, row):
            plan_cliques(network, rows[row], tree)
        mode, n_blocks = _collect_whole(network, rows[row], tree, beliefs), tree.totals[0].n_blocks
        read_answer(tree, beliefs, mode, log_likelihoods[row : row + 1])
        distribute(
            network, tree, beliefs, mode, as_int(0), n_blocks, weights[row], counts[:0], counts
        )


@helper
def _is_copy(
    rows: Array,  # int16 (rows, variables)
    row: int,
) -> bool:
    is_copy = row > 0
    for variable in range(rows.shape[1]):
        is_copy = is_copy and rows[row, variable] == rows[row - 1, variable]
    return is_copy


@lean_kernel
def draw_missing(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): as for `add_expected_counts`
    stream: InOut,
    tree: JunctionTree,
    beliefs: Beliefs,
    levels: Work,  # float64 (variables,)
    completed: Out,  # int16 (rows, variables): the rows, with a draw in each missing cell
) -> None:
    """Copies of a row step through a lattice, so that together they are close to its posterior."""
    mode = as_int(PROBABILITIES)
    for row in range(len(rows)):
        is_copy, n_missing = _is_copy(rows, row), 0
        if starts_new_pattern(rows, row):
            plan_cliques(network, rows[row], tree)
        if not is_copy:
            mode = _collect_whole(network, rows[row], tree, beliefs)
        for variable in range(rows.shape[1]):
            n_missing += rows[row, variable] < 0
        for draw in range(n_missing):
            if is_copy and draw < len(_LATTICE_STEPS):
                levels[draw] = (levels[draw] + _LATTICE_STEPS[draw]) % 1
            else:
                levels[draw] = uniform(stream)
        trace_back(network, tree, beliefs, mode, levels, completed[row])


@lean_kernel
def draw_collected(
    network: PackedNetwork,
    tree: JunctionTree,
    beliefs: Beliefs,  # of one possible row
    mode: int,
    levels: Array,  # float64 (draws, variables): uniform numbers
    completed: Out,  # int16 (draws, variables)
) -> None:
    for draw in range(len(completed)):
        trace_back(network, tree, beliefs, mode, levels[draw], completed[draw])
