"""Which edges a picture has, and what each of them says."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from skbn._graphs.dag import (
    Edge,
    Parents,
    from_edges,
    is_ancestor,
    list_edges,
    sort_topologically,
)
from skbn._graphs.reading import read_graph, split_partly_directed
from skbn._network.summary import EdgeSummary


class Link(NamedTuple):
    kind: str  # "right", "reversed", "extra" or "missing"; the first where nothing is compared
    is_directed: bool
    share: float | None = None  # from 0 to 1, as of the resamples that had it
    nats: float | None = None  # its strength in the network, which is shown if it has no share
    trend: str | None = None


def read_drawable(graph: Any, parameter: str) -> tuple[dict[Any, list[Any]], set[Edge]]:
    """Return a DAG to lay any graph out by, and those of its edges that had no direction."""
    if not (split := split_partly_directed(graph)):
        return read_graph(graph, parameter), set()
    directed, pairs = split
    pairs = sorted((sorted(pair, key=str) for pair in pairs), key=str)  # sets have no firm order
    parents = from_edges(sorted(directed, key=str), [*getattr(graph, "nodes", ()), *chain(*pairs)])
    order = sort_topologically(parents, parameter)
    edges = [tuple(sorted(pair, key=order.index)) for pair in pairs]
    return from_edges([*list_edges(parents), *edges], parents), set(edges)


def list_links(
    parents: Parents,
    undirected: Collection[Edge],
    strengths: Mapping[Edge, float],
    summary: Iterable[EdgeSummary] = (),
) -> dict[Edge, Link]:
    links = {}
    for edge in list_edges(parents):
        backwards = strengths.get(edge[::-1]) if edge in undirected else None
        links[edge] = Link("right", edge not in undirected, strengths.get(edge, backwards))
    for parent, child, nats, trend in summary:
        if link := links.get((parent, child)):
            links[parent, child] = link._replace(nats=None if strengths else nats, trend=trend)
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
