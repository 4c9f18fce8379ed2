"""Equivalence classes: the edges whose direction data can tell, and those that it cannot."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

from skbn._graphs.dag import Edge, Parents, list_edges, sort_topologically
from skbn._graphs.reading import find_learner


@runtime_checkable
class _DirectsEdges(Protocol):
    def _list_directed(self, with_knowledge: bool) -> list[Edge]: ...


def list_directed(graph: Any, with_knowledge: bool) -> list[Edge]:
    """Return the edges of a learner or its network that experiments, or also the user, directed."""
    network = getattr(find_learner(graph, "graph"), "network_", graph)
    return network._list_directed(with_knowledge) if isinstance(network, _DirectsEdges) else []


def find_reversible(parents: Parents, stated: Collection[Edge] = ()) -> set[Edge]:
    """Return the edges that some equivalent graph with all `stated` edges points the other way."""
    reversible = _find_reversible_in_class(parents)
    if reversible.isdisjoint(stated):
        return reversible
    reversible -= set(stated)
    joined: dict[Any, set[Any]] = defaultdict(set)
    for parent, child in list_edges(parents):
        joined[parent].add(child)
        joined[child].add(parent)
    while forced := {edge for edge in reversible if _is_forced(edge, parents, joined, reversible)}:
        reversible -= forced
    return reversible


def _find_reversible_in_class(parents: Parents) -> set[Edge]:
    """Chickering (1995)."""
    order = sort_topologically(parents)
    position = {node: place for place, node in enumerate(order)}
    compelled: dict[Hashable, set[Hashable]] = {node: set() for node in order}
    for child in order:
        if not parents[child]:
            continue
        given = set(parents[child])
        last = max(given, key=position.__getitem__)
        # Either a compelled chain or a v-structure through the last parent settles them all.
        if compelled[last] - given or given - {last, *parents[last]}:
            compelled[child] = given
        else:
            compelled[child] = set(compelled[last])
    return {
        (parent, child) for parent, child in list_edges(parents) if parent not in compelled[child]
    }


def _is_forced(
    edge: Edge, parents: Parents, joined: dict[Any, set[Any]], reversible: set[Edge]
) -> bool:
    """Say whether reversing it must make a cycle or a new v-structure: Meek's four rules (1995)."""

    def find_certain_parents(node: Hashable) -> set[Any]:
        return {parent for parent in parents[node] if (parent, node) not in reversible}

    tail, head = edge
    above_tail, above_head = find_certain_parents(tail), find_certain_parents(head)
    if above_tail - joined[head]:
        return True
    for left, right in combinations(above_head & joined[tail], 2):
        if right not in joined[left] and not {left, right} <= above_tail:
            return True
    for middle in above_head:
        above_middle = find_certain_parents(middle)
        if tail in above_middle or (above_middle & joined[tail]) - joined[head]:
            return True
    return False
