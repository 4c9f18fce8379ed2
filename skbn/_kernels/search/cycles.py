"""Finding out whether a graph has cycles, and cutting few edges to be rid of them."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, InOut, Out, Work, as_int, helper, inlined
from skbn._kernels.parent_sets import count_parents
from skbn._kernels.random import below, uniform


class Peeling(NamedTuple):
    """Working memory for cutting cycles. Degrees count only the variables not yet placed."""

    child_starts: Array  # int64 (variables + 2,)
    children: Array  # int64 (variables * width,)
    in_degrees: Array  # int64 (variables,)
    out_degrees: Array  # int64 (variables,)
    blockers: Array  # int64 (variables,): the required parents among the in-degree
    ready: Array  # int64 (variables,): sources and sinks that wait to be placed
    taken: Array  # bool (variables,): placed, or ready
    order: Array  # int64 (variables,): for a caller that has no use for the order itself
    position: Array  # int64 (variables,): for `cut_backward_arcs`


def new_peeling(n_variables: int, width: int) -> Peeling:
    return Peeling(
        child_starts=np.empty(n_variables + 2, np.int64),
        children=np.empty(n_variables * width, np.int64),
        in_degrees=np.empty(n_variables, np.int64),
        out_degrees=np.empty(n_variables, np.int64),
        blockers=np.empty(n_variables, np.int64),
        ready=np.empty(n_variables, np.int64),
        taken=np.empty(n_variables, bool),
        order=np.empty(n_variables, np.int64),
        position=np.empty(n_variables, np.int64),
    )


@helper
def is_plainly_acyclic(
    parent_bits: Array,  # int64 (variables,): a bit for each of a variable's parents, or more
) -> bool:
    """A quick test for graphs that fit a word, whose False proves nothing.

    Variables without parents are dropped until none is left.
    """
    if len(parent_bits) > 64:
        return False
    remaining = before = 0
    for child in range(len(parent_bits)):
        remaining |= as_int(parent_bits[child] != 0) << child
    while remaining and remaining != before:
        before = unvisited = remaining
        while unvisited:
            lowest = unvisited & -unvisited
            unvisited ^= lowest
            is_source = parent_bits[popcount(np.uint64(lowest - 1))] & remaining == 0
            remaining ^= lowest * is_source  # a branch would be mispredicted
    return remaining == 0


@helper
def list_children(
    graph: Array,  # int32 (variables, width)
    starts: Out,  # int64 (variables + 2,): v's children are children[starts[v] : starts[v + 1]]
    children: Out,  # int64 (edges or more,)
) -> None:
    for variable in range(len(starts)):
        starts[variable] = 0
    for child in range(len(graph)):
        for column in range(count_parents(graph[child])):
            starts[graph[child, column] + 2] += 1
    for variable in range(len(graph)):
        starts[variable + 2] += starts[variable + 1]
    for child in range(len(graph)):
        for column in range(count_parents(graph[child])):
            children[starts[graph[child, column] + 1]] = child
            starts[graph[child, column] + 1] += 1


@inlined
def _find_most_outgoing(
    in_degrees: Array,  # int64 (variables,): this and the next three are the peeling's
    out_degrees: Array,  # int64 (variables,)
    blockers: Array,  # int64 (variables,)
    taken: Array,  # bool (variables,)
    stream: InOut,
) -> int:
    best, best_surplus = -1, -np.inf
    for variable in range(len(taken)):
        surplus = out_degrees[variable] - in_degrees[variable]
        could_win = surplus + 1 > best_surplus
        if could_win and not taken[variable] and not blockers[variable]:
            jittered = surplus + uniform(stream)
            if jittered > best_surplus:
                best, best_surplus = variable, jittered
    return best


@helper
def order_by_gr(
    graph: Array,  # int32 (variables, width): may have cycles
    required: Array,  # bool (child, parent)
    stream: InOut,
    shuffle: bool,
    peeling: Peeling,
    order: Out,  # int64 (variables,)
) -> None:
    """Order the variables so that few edges, and no required one, point backwards.

    This is the GR heuristic of Eades, Lin and Smyth: peel off sinks and sources, and when there
    is none, the variable with the largest out-degree minus in-degree. Ties fall at random.
    The order of peeling cuts no other edges, and is random only with `shuffle`.
    """
    starts, children, in_degrees, out_degrees, blockers, ready, taken, _, _ = peeling
    list_children(graph, starts, children)
    n_ready = 0
    for variable in range(len(graph)):
        in_degrees[variable] = count_parents(graph[variable])
        out_degrees[variable] = starts[variable + 1] - starts[variable]
        blockers[variable] = 0
        for column in range(in_degrees[variable]):
            blockers[variable] += required[variable, graph[variable, column]]
        taken[variable] = in_degrees[variable] == 0 or out_degrees[variable] == 0
        if taken[variable]:
            ready[n_ready] = variable
            n_ready += 1

    front, back = 0, len(graph) - 1
    while front <= back:
        if n_ready:
            pick = below(stream, n_ready) if shuffle else n_ready - 1
            n_ready -= 1
            variable, ready[pick] = ready[pick], ready[n_ready]
        else:
            variable = _find_most_outgoing(in_degrees, out_degrees, blockers, taken, stream)
            taken[variable] = True
        if out_degrees[variable] == 0:
            order[back] = variable
            back -= 1
        else:
            order[front] = variable
            front += 1
        for column in range(count_parents(graph[variable])):
            parent = graph[variable, column]
            out_degrees[parent] -= 1
            if out_degrees[parent] == 0 and not taken[parent]:
                ready[n_ready], taken[parent] = parent, True
                n_ready += 1
        for child in children[starts[variable] : starts[variable + 1]]:
            in_degrees[child] -= 1
            blockers[child] -= required[child, variable]
            if in_degrees[child] == 0 and not taken[child]:
                ready[n_ready], taken[child] = child, True
                n_ready += 1


@helper
def cut_backward_edges(
    graph: InOut,  # int32 (variables, width)
    order: Array,  # int64 (variables,)
    position: Work,  # int64 (variables,)
) -> None:
    for place in range(len(order)):
        position[order[place]] = place
    for child in range(len(graph)):
        n_kept = 0
        for column in range(graph.shape[1]):
            parent, graph[child, column] = graph[child, column], -1
            if parent >= 0 and position[parent] < position[child]:
                graph[child, n_kept] = parent
                n_kept += 1
