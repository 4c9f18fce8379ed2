"""Taking over the parts in which one graph beats another."""

import numpy as np

from skbn._kernels.jit import Array, as_int, helper, kernel


@helper
def _find_root(leader: Array, variable: int) -> int:
    while leader[variable] != variable:
        leader[variable] = leader[leader[variable]]
        variable = leader[variable]
    return variable


@helper
def _find_cycle(graph: Array, donor: Array, leader: Array, part: int, work: Array) -> int:
    """Search the graph that takes `part` from `donor` for a cycle, and return its length.

    The cycle's variables are left at the start of `work[0]`.
    """
    stack, next_column, finished = work[0], work[1], work[2]
    for variable in range(len(graph)):
        next_column[variable] = finished[variable] = 0
    for start in range(len(graph)):
        if finished[start] or _find_root(leader, start) != part:
            continue
        stack[0], depth = start, 1
        while depth:
            variable = stack[depth - 1]
            parents = donor[variable] if _find_root(leader, variable) == part else graph[variable]
            column = next_column[variable]
            next_column[variable] += 1
            if column == len(parents) or parents[column] < 0:
                finished[variable] = 1
                depth -= 1
            elif next_column[parents[column]] == 0:
                stack[depth] = parents[column]
                depth += 1
            elif not finished[parents[column]]:
                first = 0
                while stack[first] != parents[column]:
                    first += 1
                for index in range(first, depth):
                    stack[index - first] = stack[index]
                return depth - first
    return 0


@kernel
def graft(graph: Array, scores: Array, donor: Array, donor_scores: Array) -> None:
    """Copy into `graph` each part of `donor` that scores better and closes no cycle.

    A part starts as the variables tied together by arcs that the two graphs point opposite ways,
    and absorbs the parts on any cycle that it would close. In a large graph an offspring is better
    here and worse there; grafting keeps the gains without waiting for one that is better overall.
    Both graphs need sorted parent sets.
    """
    n_variables = len(graph)
    leader, differs = np.zeros(n_variables, np.int64), np.zeros(n_variables, np.int64)
    gains, work = np.zeros(n_variables, np.float64), np.zeros((3, n_variables), np.int64)
    for variable in range(n_variables):
        leader[variable], gains[variable] = variable, donor_scores[variable] - scores[variable]
        for column in range(graph.shape[1]):
            differs[variable] |= graph[variable, column] != donor[variable, column]
    for child in range(n_variables):
        for parent in donor[child]:
            for column in range(graph.shape[1] if parent >= 0 else 0):
                if graph[parent, column] == child:
                    _join(leader, gains, child, as_int(parent))

    for variable in range(n_variables):
        part = _find_root(leader, variable)
        while differs[variable] and gains[part] > 1e-7:
            length = _find_cycle(graph, donor, leader, part, work)
            for member in work[0][:length]:
                if differs[member]:
                    _join(leader, gains, part, member)
            if length == 0:
                gains[part] = 0.0
                for member in range(n_variables):
                    if _find_root(leader, member) == part:
                        differs[member], scores[member] = 0, donor_scores[member]
                        for column in range(graph.shape[1]):
                            graph[member, column] = donor[member, column]


@helper
def _join(leader: Array, gains: Array, keeper: int, other: int) -> None:
    keeper, other = _find_root(leader, keeper), _find_root(leader, other)
    if keeper != other:
        leader[other] = keeper
        gains[keeper] += gains[other]
