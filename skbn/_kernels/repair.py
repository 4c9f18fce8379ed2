"""From genes to a legal acyclic graph, and back."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.counting import count_configurations
from skbn._kernels.family import count_parents
from skbn._kernels.jit import Array, helper, kernel, lean_kernel
from skbn._kernels.random import below, uniform
from skbn._kernels.rules import Rules

ABSENT, FORWARD, BACKWARD = 0, 1, 2


class Genome(NamedTuple):
    """One gene per pair of variables; FORWARD is an arc from the lower to the higher index."""

    pairs: Array  # (genes, 2)
    gene_of: Array  # (variables, variables), -1 for a pair without a gene


@kernel
def _draw_parents(
    genes: Array,
    pairs: Array,
    rules: Rules,
    n_states: Array,
    caps: Array,
    weights: Array,
    stream: Array,
    graph: Array,
) -> None:
    """Give each variable its required parents and the best-weighted others that it has room for.

    Without `weights`, the others are picked at random. Required pairs must have a gene.
    """
    priority = np.empty(graph.shape, np.float64)
    for child in range(len(graph)):
        for column in range(graph.shape[1]):
            graph[child, column], priority[child, column] = -1, -1.0
    for gene in range(len(genes)):
        parent, child, state = pairs[gene, 0], pairs[gene, 1], genes[gene]
        if state == ABSENT:
            continue
        if state == BACKWARD:
            parent, child = child, parent
        rank = weights[gene, state] + 1e-9 * uniform(stream) if len(weights) else uniform(stream)
        if rules.required[child, parent]:
            rank = np.inf
        place = caps[child] - 1
        if place < 0 or rank <= priority[child, place] or not rules.allowed[child, parent]:
            continue
        while place and priority[child, place - 1] < rank:
            graph[child, place], priority[child, place] = (
                graph[child, place - 1],
                priority[child, place - 1],
            )
            place -= 1
        graph[child, place], priority[child, place] = parent, rank
    for child in range(len(graph)):
        size = count_parents(graph[child])
        while (
            size > 1
            and priority[child, size - 1] < np.inf
            and count_configurations(n_states, graph[child][:size]) > rules.max_configurations
        ):
            size -= 1
            graph[child, size] = -1


@kernel
def list_children(graph: Array) -> tuple[Array, Array]:
    """Return `starts` and `children`: v's children are `children[starts[v] : starts[v + 1]]`."""
    starts = np.zeros(len(graph) + 2, np.int64)
    for child in range(len(graph)):
        for column in range(count_parents(graph[child])):
            starts[graph[child, column] + 2] += 1
    for variable in range(len(graph)):
        starts[variable + 2] += starts[variable + 1]
    children = np.zeros(starts[-1], np.int64)
    for child in range(len(graph)):
        for column in range(count_parents(graph[child])):
            children[starts[graph[child, column] + 1]] = child
            starts[graph[child, column] + 1] += 1
    return starts[:-1], children


@kernel
def order_by_gr(graph: Array, required: Array, stream: Array, order: Array) -> None:
    """Order the variables so that few arcs, and no required one, point backwards.

    This is the GR heuristic of Eades, Lin and Smyth: peel off sinks and sources, and when there
    is none, the variable with the largest out-degree minus in-degree. Ties fall at random.
    """
    n_variables = len(graph)
    starts, children = list_children(graph)
    incoming, outgoing = np.zeros(n_variables, np.int64), np.zeros(n_variables, np.int64)
    blockers, taken = np.zeros(n_variables, np.int64), np.zeros(n_variables, np.int64)
    ready, n_ready = np.zeros(n_variables, np.int64), 0
    for variable in range(n_variables):
        incoming[variable] = count_parents(graph[variable])
        outgoing[variable] = starts[variable + 1] - starts[variable]
        for column in range(incoming[variable]):
            blockers[variable] += required[variable, graph[variable, column]]
        if incoming[variable] == 0 or outgoing[variable] == 0:
            ready[n_ready], taken[variable] = variable, 1
            n_ready += 1

    front, back = 0, n_variables - 1
    while front <= back:
        if n_ready:
            pick = below(stream, n_ready)
            n_ready -= 1
            variable, ready[pick] = ready[pick], ready[n_ready]
        else:
            variable = _most_outgoing(incoming, outgoing, blockers, taken, stream)
            taken[variable] = 1
        if outgoing[variable] == 0:
            order[back] = variable
            back -= 1
        else:
            order[front] = variable
            front += 1
        for column in range(count_parents(graph[variable])):
            parent = graph[variable, column]
            outgoing[parent] -= 1
            if outgoing[parent] == 0 and not taken[parent]:
                ready[n_ready], taken[parent] = parent, 1
                n_ready += 1
        for child in children[starts[variable] : starts[variable + 1]]:
            incoming[child] -= 1
            blockers[child] -= required[child, variable]
            if incoming[child] == 0 and not taken[child]:
                ready[n_ready], taken[child] = child, 1
                n_ready += 1


@helper
def _most_outgoing(
    incoming: Array, outgoing: Array, blockers: Array, taken: Array, stream: Array
) -> int:
    best, best_surplus = -1, -np.inf
    for variable in range(len(taken)):
        surplus = outgoing[variable] - incoming[variable]
        if surplus + 1 > best_surplus and not taken[variable] and not blockers[variable]:
            jittered = surplus + uniform(stream)
            if jittered > best_surplus:
                best, best_surplus = variable, jittered
    return best


@kernel
def repair(
    genes: Array,
    genome: Genome,
    rules: Rules,
    n_states: Array,
    caps: Array,
    weights: Array,
    streams: Array,
    graphs: Array,
    orders: Array,
) -> None:
    """Write each individual's graph, without surplus parents or cycles, and an order that fits."""
    position = np.zeros(len(n_states), np.int64)
    for individual in range(len(genes)):
        graph, order, stream = graphs[individual], orders[individual], streams[individual]
        _draw_parents(
            genes[individual], genome.pairs, rules, n_states, caps, weights, stream, graph
        )
        order_by_gr(graph, rules.required, stream, order)
        for place in range(len(order)):
            position[order[place]] = place
        for child in range(len(graph)):
            n_kept = 0
            for column in range(count_parents(graph[child])):
                parent, graph[child, column] = graph[child, column], -1
                if position[parent] < position[child]:
                    graph[child, n_kept] = parent
                    n_kept += 1


@lean_kernel
def write_genes(graphs: Array, gene_of: Array, genes: Array) -> None:
    """Set the genes, which must be all ABSENT, of the arcs of each graph."""
    for individual in range(len(graphs)):
        for child in range(graphs.shape[1]):
            for parent in graphs[individual, child]:
                if parent >= 0:
                    state = FORWARD if parent < child else BACKWARD
                    genes[individual, gene_of[child, parent]] = state
