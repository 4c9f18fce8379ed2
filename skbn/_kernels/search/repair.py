"""From genes to a legal acyclic graph, and back."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, as_index, as_int, helper, lean_kernel
from skbn._kernels.random import below, uniform
from skbn._kernels.scoring.counting import count_configurations
from skbn._kernels.scoring.family import count_parents
from skbn._kernels.search.rules import Rules

ABSENT, FORWARD, BACKWARD = 0, 1, 2


class Genome(NamedTuple):
    """One gene per pair of variables; FORWARD is an arc from the lower to the higher index."""

    pairs: Array  # (genes, 2)
    gene_of: Array  # (variables, variables), -1 for a pair without a gene


@helper
def _find_lowest(priorities: Array) -> int:
    lowest = 0
    for column in range(len(priorities)):
        lowest = column if priorities[column] < priorities[lowest] else lowest
    return lowest


@helper
def _draw_parents(
    genes: Array,
    pairs: Array,
    rules: Rules,
    n_states: Array,
    caps: Array,
    weights: Array,
    stream: Array,
    priority: Array,
    work: Array,
    present: Array,
    graph: Array,
) -> None:
    """Give each variable its required parents and the best-weighted others that it has room for.

    Without `weights`, the others are picked at random. `graph` must be all padding; `priority`,
    `work` and `present` are working memory; `work[1]` is left with each one's parents as bits.
    """
    sizes, masks = work[0], work[1]
    for child in range(len(graph)):
        sizes[child] = masks[child] = 0
    n_present = 0
    for gene in range(len(genes)):  # listed first, since a branch per gene would be mispredicted
        present[n_present] = gene
        n_present += genes[gene] != ABSENT
    for gene in present[:n_present]:
        state = genes[gene]
        parent = as_index(pairs[gene, as_index(state - 1)])
        child = as_index(pairs[gene, as_index(2 - state)])
        if not (rules.allowed[child, parent] and caps[child]):
            continue
        rank = weights[gene, state] + 1e-9 * uniform(stream) if len(weights) else uniform(stream)
        if rules.required[child, parent]:
            rank = np.inf
        masks[child] |= 1 << (parent & 63)
        place = as_index(sizes[child])
        if place < caps[child]:
            sizes[child] += 1
        else:
            place = as_index(_find_lowest(priority[child][:place]))
            if rank < priority[child, place]:
                continue
        graph[child, place], priority[child, place] = parent, rank
    for child in range(len(graph) if rules.max_configurations < np.inf else 0):
        for last in range(sizes[child] - 1, 0, -1):
            place = as_index(_find_lowest(priority[child][: last + 1]))
            too_many = (
                count_configurations(n_states, graph[child][: last + 1]) > rules.max_configurations
            )
            if not too_many or priority[child, place] == np.inf:
                break
            graph[child, place], priority[child, place] = graph[child, last], priority[child, last]
            graph[child, last] = -1


@helper
def _is_plainly_acyclic(masks: Array) -> bool:
    """A quick test for graphs that fit a word: drop variables without parents until none is left.

    `masks` has a bit for each of a variable's parents, or more. False proves nothing.
    """
    if len(masks) > 64:
        return False
    remaining = before = 0
    for child in range(len(masks)):
        remaining |= as_int(masks[child] != 0) << child
    while remaining and remaining != before:
        before = unvisited = remaining
        while unvisited:
            lowest = unvisited & -unvisited
            unvisited ^= lowest
            remaining ^= lowest * (masks[popcount(np.uint64(lowest - 1))] & remaining == 0)
    return remaining == 0


@helper
def list_children(graph: Array, starts: Array, children: Array) -> None:
    """List v's children in `children[starts[v] : starts[v + 1]]`; `starts` has two spare places."""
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


@lean_kernel
def order_by_gr(
    graph: Array, required: Array, stream: Array, shuffle: bool, work: Array, order: Array
) -> None:
    """Order the variables so that few arcs, and no required one, point backwards.

    This is the GR heuristic of Eades, Lin and Smyth: peel off sinks and sources, and when there
    is none, the variable with the largest out-degree minus in-degree. Ties fall at random.
    The order of peeling cuts no other arcs, and is random only with `shuffle`. `work` has seven
    rows of graph.size + 2 places.
    """
    n_variables = len(graph)
    starts, children = work[0][: n_variables + 2], work[1]
    list_children(graph, starts, children)
    incoming, outgoing, blockers, ready = work[2], work[3], work[4], work[5]
    taken, n_ready = work[6][:n_variables], 0
    for variable in range(n_variables):
        blockers[variable] = taken[variable] = 0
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
            pick = below(stream, n_ready) if shuffle else n_ready - 1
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


@helper
def _cut_backward_arcs(graph: Array, order: Array, position: Array) -> None:
    for place in range(len(order)):
        position[order[place]] = place
    for child in range(len(graph)):
        n_kept = 0
        for column in range(graph.shape[1]):
            parent, graph[child, column] = graph[child, column], -1
            if parent >= 0 and position[parent] < position[child]:
                graph[child, n_kept] = parent
                n_kept += 1


def new_workspace(n_genes: int, n_variables: int, width: int) -> tuple[Array, Array, Array]:
    return (
        np.empty((8, n_variables * width + 2), np.int64),
        np.empty((n_variables, width)),
        np.empty(n_genes, np.uint32),
    )


@lean_kernel
def repair(
    genes: Array,
    pairs: Array,
    rules: Rules,
    n_states: Array,
    caps: Array,
    weights: Array,
    streams: Array,
    workspace: tuple[Array, Array, Array],
    graphs: Array,
    orders: Array,
) -> None:
    """Write each individual's graph, without surplus parents or cycles.

    If there is room in `orders`, also write a random order that each graph fits.
    """
    work, priority, present = workspace
    for individual in range(len(genes)):
        own, graph, stream = genes[individual], graphs[individual], streams[individual]
        _draw_parents(
            own, pairs, rules, n_states, caps, weights, stream, priority, work, present, graph
        )
        if len(orders) or not _is_plainly_acyclic(work[1][: len(graph)]):
            order = orders[individual] if len(orders) else work[7][: len(graph)]
            order_by_gr(graph, rules.required, stream, len(orders) > 0, work, order)
            _cut_backward_arcs(graph, order, work[0])


@lean_kernel
def write_genes(graphs: Array, gene_of: Array, genes: Array) -> None:
    """Set the genes, which must be all ABSENT, of the arcs of each graph."""
    for individual in range(len(graphs)):
        for child in range(graphs.shape[1]):
            for column in range(graphs.shape[2]):
                parent = graphs[individual, child, column]
                if parent < 0:
                    break
                gene = as_index(gene_of[child, as_index(parent)])
                genes[individual, gene] = FORWARD if parent < child else BACKWARD
