"""Reading whatever graph a user passes."""

from collections.abc import Iterable, Mapping
from typing import Any

from skbn._graphs.dag import Edge, from_edges, sort_topologically


def split_partly_directed(graph: Any) -> tuple[list[Edge], list[Any]] | None:
    """Return the edges and undirected pairs of a CPDAG, a pgmpy PDAG or an undirected graph."""
    if hasattr(graph, "directed") and hasattr(graph, "undirected"):
        return list(graph.directed), list(graph.undirected)
    if getattr(graph, "undirected_edges", None):
        return list(graph.directed_edges), list(graph.undirected_edges)
    if hasattr(graph, "is_directed") and not graph.is_directed():
        return [], list(graph.edges())
    return None


def find_learner(estimator: Any, parameter: str) -> Any:
    """Look into a search, a pipeline's last step and a wrapper. What is no estimator stays."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        return estimator
    if hasattr(estimator, "steps"):
        return find_learner(estimator.steps[-1][1], f"The last step of {parameter}")
    for attribute in "best_estimator_", "structure_":
        if hasattr(estimator, attribute):
            return find_learner(getattr(estimator, attribute), parameter)
    if not hasattr(estimator, "network_"):
        raise ValueError(
            f"{parameter} is an estimator that is not fitted, or that learns no network, so it has "
            "no graph."
        )
    return estimator


def read_graph(graph: Any, parameter: str) -> dict[Any, list[Any]]:
    """Accept a fitted learner, a network, a pgmpy or networkx graph, or a list of edges."""
    directed, pairs = split_partly_directed(graph) or ([], [])
    if pairs:
        raise ValueError(
            f"{parameter} has the undirected edge {' -- '.join(map(repr, pairs[0]))}, but here "
            "every edge needs a direction. pgmpy's PDAG.to_dag() gives each one."
        )
    if hasattr(graph, "directed"):
        graph = directed
    graph = getattr(find_learner(graph, parameter), "network_", graph)
    if hasattr(graph, "edges") and hasattr(graph, "nodes"):
        edges = graph.edges() if callable(graph.edges) else graph.edges
        parents = from_edges(edges, graph.nodes)
    else:
        parents = from_edges(read_edges(parameter, graph))
    sort_topologically(parents, parameter)
    return parents


def read_edges(what: str, edges: Any) -> list[Edge]:
    if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
        raise TypeError(f"{what} must be a list of (parent, child) pairs; got {edges!r}.")
    pairs = []
    for edge in edges:
        ordered = isinstance(edge, tuple | list) or getattr(edge, "ndim", None) == 1
        if not ordered or len(edge) != 2:
            raise ValueError(f"{what} must be a list of (parent, child) pairs; it holds {edge!r}.")
        pairs.append((edge[0], edge[1]))
    return pairs
