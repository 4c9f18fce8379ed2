"""Which edges a picture has, and what each of them says."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

from skbn._model.graphs.dag import Edge, Parents, is_ancestor, list_edges
from skbn._model.graphs.equivalence import find_reversible


class Link(NamedTuple):
    kind: str  # "right", "reversed", "extra" or "missing"; the first where nothing is compared
    is_directed: bool
    strength: float | None


def list_links(
    parents: Parents, stated: Collection[Edge] | None, strengths: Mapping[Edge, float]
) -> dict[Edge, Link]:
    """With `stated` arcs, even none, this is the equivalence class; with None, the graph."""
    reversible = set() if stated is None else find_reversible(parents, stated)
    links = {}
    for edge in list_edges(parents):
        backwards = strengths.get(edge[::-1]) if edge in reversible else None
        links[edge] = Link("right", edge not in reversible, strengths.get(edge, backwards))
    return links


def compare_links(found: Mapping[Edge, Link], truth: Mapping[Edge, Link]) -> dict[Edge, Link]:
    links = {}
    for edge, link in found.items():
        true_link = truth.get(edge) or truth.get(edge[::-1])
        if true_link is None:
            kind = "extra"
        elif link.is_directed == true_link.is_directed and (edge in truth or not link.is_directed):
            kind = "right"
        else:
            kind = "reversed"
        links[edge] = link._replace(kind=kind)
    for edge, link in truth.items():
        if edge not in found and edge[::-1] not in found:
            links[edge] = link._replace(kind="missing")
    return links


def arrange(nodes: Collection[Hashable], links: Mapping[Edge, Link]) -> dict[Any, list[Any]]:
    """Return a DAG to lay out. Missing edges come last, and point up if they must."""
    parents: dict[Any, list[Any]] = {node: [] for node in nodes}
    for (parent, child), link in links.items():
        if link.kind == "missing" and is_ancestor(parents, child, parent):
            parents[parent].append(child)
        else:
            parents[child].append(parent)
    return parents
