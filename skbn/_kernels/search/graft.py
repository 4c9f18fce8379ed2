"""Taking over the parts in which one graph beats another."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Work, as_int, helper, lean_kernel
from skbn._kernels.parent_sets import count_parents
from skbn._kernels.search.rules import LEAST_GAIN


class _Parts(NamedTuple):
    """Disjoint sets of variables."""

    leaders: Array  # int64 (variables,): each points towards the root of its part
    gains: Array  # float64 (variables,): at a root, what its part would gain from the donor


class _Walk(NamedTuple):
    """Working memory of a depth-first search from children to parents."""

    path: Array  # int64 (variables,)
    next_columns: Array  # int64 (variables,): the parent to visit next; 0 if not yet reached
    finished: Array  # int64 (variables,): 1 once all its ancestors are known to close no cycle


@helper
def _find_root(parts: _Parts, variable: int) -> int:
    leaders = parts.leaders
    while leaders[variable] != variable:
        leaders[variable] = leaders[leaders[variable]]
        variable = leaders[variable]
    return variable


@helper
def _join(parts: _Parts, keeper: int, other: int) -> None:
    keeper, other = _find_root(parts, keeper), _find_root(parts, other)
    if keeper != other:
        parts.leaders[other] = keeper
        parts.gains[keeper] += parts.gains[other]


@helper
def _find_cycle(
    graph: Array,  # int32 (variables, width)
    donor: Array,  # int32 (variables, width)
    parts: _Parts,
    part: int,
    walk: _Walk,
) -> tuple[int, int]:
    """Search the graph that takes `part` from `donor` for a cycle.

    Returns where on `walk.path` the cycle starts and stops; the two are equal if there is none.
    """
    path, next_columns, finished = walk
    for variable in range(len(graph)):
        next_columns[variable] = finished[variable] = 0
    for start in range(len(graph)):
        if finished[start] or _find_root(parts, start) != part:
            continue
        path[0], depth = start, 1
        while depth:
            variable = path[depth - 1]
            parents = donor[variable] if _find_root(parts, variable) == part else graph[variable]
            column = next_columns[variable]
            next_columns[variable] += 1
            if column == len(parents) or parents[column] < 0:
                finished[variable] = 1
                depth -= 1
            elif next_columns[parents[column]] == 0:
                path[depth] = parents[column]
                depth += 1
            elif not finished[parents[column]]:
                first = 0
                while path[first] != parents[column]:
                    first += 1
                return first, depth
    return 0, 0


def graft(
    graph: InOut,  # int32 (variables, width): with sorted parent sets
    fitness: InOut,  # float64 (variables,): of each of its families
    donor: Array,  # int32 (variables, width): with sorted parent sets
    donor_fitness: Array,  # float64 (variables,)
) -> None:
    """Copy into `graph` each part of `donor` that is fitter and closes no cycle.

    A part starts as the variables tied together by edges that the two graphs point opposite ways,
    and absorbs the parts on any cycle that it would close. In a large graph an offspring is better
    here and worse there; grafting keeps the gains without waiting for one that is better overall.
    """
    gains = donor_fitness - fitness
    if gains.max() > 0:
        differs, *walk = np.zeros((4, len(graph)), np.int64)
        parts = _Parts(np.arange(len(graph)), gains)
        _graft(graph, fitness, donor, donor_fitness, parts, differs, _Walk(*walk))


@lean_kernel
def _graft(
    graph: InOut,  # this and the next three are those of `graft`
    fitness: InOut,
    donor: Array,
    donor_fitness: Array,
    parts: _Parts,  # each variable on its own
    differs: Work,  # int64 (variables,): must be zero
    walk: _Walk,
) -> None:
    n_variables, width = graph.shape
    for variable in range(n_variables):
        for column in range(width):
            differs[variable] |= graph[variable, column] != donor[variable, column]
    for child in range(n_variables):
        for parent in donor[child][: count_parents(donor[child])]:
            for column in range(width):
                if graph[parent, column] == child:
                    _join(parts, child, as_int(parent))

    for variable in range(n_variables):
        part = _find_root(parts, variable)
        while differs[variable] and parts.gains[part] > LEAST_GAIN:
            start, stop = _find_cycle(graph, donor, parts, part, walk)
            for member in walk.path[start:stop]:
                if differs[member]:
                    _join(parts, part, member)
            if start == stop:
                parts.gains[part] = 0.0
                for member in range(n_variables):
                    if _find_root(parts, member) == part:
                        differs[member], fitness[member] = 0, donor_fitness[member]
                        for column in range(width):
                            graph[member, column] = donor[member, column]
