"""Choosing the best single-edge move for hill climbing."""

import numpy as np

from skbn._kernels.jit import Array, as_int, helper, kernel
from skbn._kernels.parent_sets import count_parents
from skbn._kernels.search.cycles import list_children

NO_MOVE, ADD, DELETE, REVERSE = range(4)


@kernel
def find_ancestors(
    graph: Array,  # int32 (variables, width): acyclic
) -> Array:
    """Return int64 (variables, words): one bitset of ancestors per variable."""
    n_variables = len(graph)
    starts, children = np.zeros(n_variables + 2, np.int64), np.zeros(graph.size, np.int64)
    list_children(graph, starts, children)
    ancestors = np.zeros((n_variables, n_variables // 64 + 1), np.int64)
    waiting, queue, n_queued = np.zeros(n_variables, np.int64), np.zeros(n_variables, np.int64), 0
    for variable in range(n_variables):
        waiting[variable] = count_parents(graph[variable])
        if not waiting[variable]:
            queue[n_queued] = variable
            n_queued += 1
    for place in range(n_variables):
        parent = queue[place]
        for child in children[starts[parent] : starts[parent + 1]]:
            for word in range(ancestors.shape[1]):
                ancestors[child, word] |= ancestors[parent, word]
            ancestors[child, parent >> 6] |= 1 << (parent & 63)
            waiting[child] -= 1
            if not waiting[child]:
                queue[n_queued] = child
                n_queued += 1
    return ancestors


@helper
def _reaches(
    ancestors: Array,  # int64 (variables, words): bitsets
    source: int,
    target: int,
) -> bool:
    return (ancestors[target, source >> 6] >> (source & 63)) & 1 != 0


@kernel
def find_best_move(
    graph: Array,  # int32 (variables, width): acyclic
    additions: Array,  # float64 (child, parent): the gain of adding the edge; -inf if illegal
    deletions: Array,  # float64 (child, width): that of deleting each of the graph's edges
    best_additions: Array,  # float64 (child,): the largest of each row of `additions`
    tabu: Array,  # bool (child, parent): the edges that must stay as they are
) -> tuple[int, int, int, float]:
    """Return the kind, parent, child and gain of the best move that keeps the graph acyclic."""
    ancestors = find_ancestors(graph)
    kind, best_parent, best_child, best = NO_MOVE, 0, 0, -np.inf
    for child in range(len(graph)):
        if best_additions[child] > best:
            for parent in range(len(graph)):
                gain = additions[child, parent]
                if (
                    gain > best
                    and not tabu[child, parent]
                    and not _reaches(ancestors, child, parent)
                ):
                    kind, best_parent, best_child, best = ADD, parent, child, gain
        n_parents = count_parents(graph[child])
        for column in range(n_parents):
            parent, gain = as_int(graph[child, column]), deletions[child, column]
            if tabu[child, parent]:
                continue
            if gain > best:
                kind, best_parent, best_child, best = DELETE, parent, child, gain
            gain += additions[parent, child]
            if gain > best:
                detour = False
                for other in range(n_parents):
                    detour |= _reaches(ancestors, parent, as_int(graph[child, other]))
                if not detour:
                    kind, best_parent, best_child, best = REVERSE, parent, child, gain
    return kind, best_parent, best_child, best
