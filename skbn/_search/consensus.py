"""One graph from the graphs of many resamples."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skbn._graphs.dag import Graph, is_ancestor, list_edges, sort_topologically
from skbn._graphs.equivalence import find_reversible
from skbn._kernels.jit import Array

_CLEAR_MAJORITY = 0.6  # a smaller share of the resamples is too near chance to orient an edge


class Vote(NamedTuple):
    source: int
    target: int
    strength: float
    direction: float


def count_votes(
    graphs: list[Graph], allowed: Array, is_settled: Callable[[int, int], bool]
) -> list[Vote]:
    """Return each pair that any graph joins, strongest first, in its likelier direction.

    An edge that equivalent graphs reverse votes half each way, if the constraints allow both and
    no experiment has settled it.
    """
    votes: Counter[tuple[int, int]] = Counter()
    for graph in graphs:
        parents = dict(enumerate(graph))
        reversible = find_reversible(parents, [e for e in list_edges(parents) if is_settled(*e)])
        for edge in list_edges(parents):
            goes_either_way = edge in reversible and allowed[edge]
            votes.update([edge, edge[::-1] if goes_either_way else edge])  # two half votes
    pairs = []
    for (source, target), count in votes.items():
        against = votes[target, source]
        if (count, source) > (against, target):
            total = count + against
            pairs.append(Vote(source, target, total / (2 * len(graphs)), count / total))
    return sorted(pairs, key=lambda vote: (-vote.strength, -vote.direction, vote))


def build_consensus(
    graphs: list[Graph], votes: list[Vote], allowed: Array, required: Array, caps: Array
) -> Graph:
    """Add the edges of `votes` in turn, reversed or dropped where the rules or a cycle demand it.

    Edges with no clear direction follow the resample most like the consensus. Orienting each on
    its own would invent v-structures.
    """
    wanted = {frozenset(vote[:2]) for vote in votes}
    typical = min(
        graphs, key=lambda g: len(wanted ^ set(map(frozenset, list_edges(dict(enumerate(g))))))
    )
    position = {
        node: place for place, node in enumerate(sort_topologically(dict(enumerate(typical))))
    }
    parents = {child: np.flatnonzero(row).tolist() for child, row in enumerate(required)}
    for source, target, _, direction in votes:
        if source in parents[target] or target in parents[source]:
            continue
        if direction < _CLEAR_MAJORITY and position[source] > position[target]:
            source, target = target, source
        for parent, child in (source, target), (target, source):
            if (
                allowed[child, parent]
                and len(parents[child]) < caps[child]
                and not is_ancestor(parents, child, parent)
            ):
                parents[child].append(parent)
                break
    return [tuple(family) for family in parents.values()]
