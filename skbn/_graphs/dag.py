"""Directed acyclic graphs, held as a mapping from each node to its parents."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

Node = TypeVar("Node", bound=Hashable)
Edge = tuple[Any, Any]
Parents = Mapping[Any, Sequence[Any]]
Graph = list[tuple[int, ...]]  # the same for numbered variables


def list_edges(parents: Parents) -> list[Edge]:
    return [(parent, child) for child, given in parents.items() for parent in given]


def from_edges(edges: Iterable[Edge], nodes: Iterable[Hashable] = ()) -> dict[Any, list[Any]]:
    parents: dict[Any, list[Any]] = {node: [] for node in nodes}
    for parent, child in edges:
        parents.setdefault(parent, [])
        if parent not in parents.setdefault(child, []):
            parents[child].append(parent)
    return parents


def sort_topologically(
    parents: Mapping[Node, Sequence[Node]], what: str = "The graph"
) -> list[Node]:
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise ValueError(f"{what} has a cycle: {cycle}. Remove one of these edges.") from None


def find_ancestors(parents: Parents, node: Hashable) -> set[Any]:
    """Return `node` and all that it descends from."""
    seen, frontier = {node}, [node]
    while frontier:
        found = [parent for parent in parents[frontier.pop()] if parent not in seen]
        seen.update(found)
        frontier += found
    return seen


def is_ancestor(parents: Parents, ancestor: Hashable, node: Hashable) -> bool:
    return ancestor in find_ancestors(parents, node)


def markov_blanket(parents: Parents, node: Hashable) -> set[Hashable]:
    """Return the parents, the children and the children's other parents."""
    blanket = set(parents[node])
    for child, given in parents.items():
        if node in given:
            blanket.update(given, [child])
    return blanket - {node}
