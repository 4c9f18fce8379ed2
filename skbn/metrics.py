"""Comparing graphs with each other, scoring them on data, and judging synthetic rows.

A graph may be a fitted structure estimator, a `BayesianNetwork`, a pgmpy or networkx graph, or a
list of (parent, child) pairs. The comparisons also take a `CPDAG`, pgmpy's ``PDAG`` or an
undirected networkx graph, whose edges count as they stand. As in scikit-learn, the truth comes
first.
"""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from skbn._data.arranging import arrange
from skbn._graphs.dag import Edge, list_edges
from skbn._graphs.equivalence import find_reversible, list_directed
from skbn._graphs.reading import read_graph, split_partly_directed
from skbn._learning.models import get_model, score_families
from skbn._network.comparing import compare_samples
from skbn._schema.columns import read_columns
from skbn._schema.options import ColumnOptions
from skbn._schema.training import read_training_table
from skbn._validation import check_flag, check_names, check_option

__all__ = [
    "CPDAG",
    "arc_f1",
    "compare_samples",
    "cpdag",
    "cpdag_f1",
    "sensitivity",
    "shd",
    "specificity",
    "structure_score",
]


class CPDAG(NamedTuple):
    """The equivalence class of a graph: what data alone can tell of its edges.

    Parameters
    ----------
    directed : frozenset of (parent, child)
        The edges that every equivalent graph has.
    undirected : frozenset of frozenset
        The pairs that equivalent graphs join in either direction.

    References
    ----------
    Chickering (1995). A transformational characterization of equivalent Bayesian network
    structures. Uncertainty in Artificial Intelligence.

    Examples
    --------
    >>> from skbn.metrics import cpdag
    >>> sorted(cpdag([("a", "c"), ("b", "c"), ("a", "d")]).directed)
    [('a', 'c'), ('b', 'c')]
    """

    directed: frozenset[tuple[Hashable, Hashable]]
    undirected: frozenset[frozenset[Hashable]]

    def __repr__(self) -> str:
        arrows = sorted(f"{parent} -> {child}" for parent, child in self.directed)
        lines = sorted(" -- ".join(sorted(map(str, pair))) for pair in self.undirected)
        title = f"CPDAG: {len(arrows)} directed, {len(lines)} undirected"
        return "\n  ".join([title, *arrows, *lines])


def cpdag(graph: Any, *, with_knowledge: bool = False) -> CPDAG:
    """Return the equivalence class of `graph`.

    If the graph was learned from experiments, the directions that they settle are kept.

    Parameters
    ----------
    graph : graph
        A fitted learner, a network, a pgmpy or networkx graph, or a list of (parent, child).
    with_knowledge : bool, default=False
        Whether to orient also what follows from a learner's tiers, order, and required or forbidden
        edges.

    Returns
    -------
    CPDAG
        The directed and the undirected edges.

    Examples
    --------
    >>> from skbn.metrics import cpdag
    >>> cpdag([("a", "c"), ("b", "c"), ("a", "d")])
    CPDAG: 2 directed, 1 undirected
      a -> c
      b -> c
      a -- d
    """
    check_flag("with_knowledge", with_knowledge)
    stated = list_directed(graph, with_knowledge)
    return _read_marks(graph, "graph", up_to_equivalence=True, stated=stated)[1]


def _read_marks(
    graph: Any, parameter: str, up_to_equivalence: bool, stated: Collection[Edge] = ()
) -> tuple[list[Hashable], CPDAG]:
    """Return the nodes of any graph, and its directed and undirected edges."""
    if split := split_partly_directed(graph):
        directed_edges, pairs = split
        if loops := [pair for pair in pairs if len(set(pair)) < 2]:
            raise ValueError(f"{parameter} joins {next(iter(loops[0]))!r} to itself.")
        nodes = [
            *read_graph(directed_edges, parameter),
            *chain(*pairs),
            *getattr(graph, "nodes", ()),
        ]
        return list(dict.fromkeys(nodes)), CPDAG(
            frozenset(directed_edges), frozenset(map(frozenset, pairs))
        )
    parents = read_graph(graph, parameter)
    reversible = find_reversible(parents, stated) if up_to_equivalence else set()
    directed = frozenset(list_edges(parents)) - reversible
    return list(parents), CPDAG(directed, frozenset(map(frozenset, reversible)))


class _Comparison(NamedTuple):
    wanted: frozenset[Any]  # an edge is a tuple, and an undirected edge a frozenset
    found: frozenset[Any]
    n_nodes: int


def _compare(true: Any, learned: Any, up_to_equivalence: bool) -> _Comparison:
    true_nodes, wanted = _read_marks(true, "true", up_to_equivalence)
    learned_nodes, found = _read_marks(learned, "learned", up_to_equivalence)
    # A list of edges or a CPDAG does not say which nodes there are, but any other graph does.
    if hasattr(true, "nodes") or hasattr(true, "network_"):
        check_names("learned", learned_nodes, true_nodes)
    if hasattr(learned, "nodes") or hasattr(learned, "network_"):
        check_names("true", true_nodes, learned_nodes)
    n_nodes = len({*true_nodes, *learned_nodes})
    return _Comparison(frozenset(chain(*wanted)), frozenset(chain(*found)), n_nodes)


def _f1(true: Any, learned: Any, up_to_equivalence: bool) -> float:
    wanted, found, _ = _compare(true, learned, up_to_equivalence)
    return 2 * len(wanted & found) / (len(wanted) + len(found)) if wanted or found else 1.0


def arc_f1(true: Any, learned: Any) -> float:
    """Return the F1 of the directed edges.

    It rewards luck on edges that data cannot orient, so `cpdag_f1` is usually the fairer measure.

    Parameters
    ----------
    true : graph
        The true graph: a network, a fitted learner, a `CPDAG`, a pgmpy or networkx graph, or a list
        of (parent, child).
    learned : graph
        The graph to judge, in any of the same forms.

    Returns
    -------
    float
        From 0 to 1, which is for identical graphs.
    """
    return _f1(true, learned, up_to_equivalence=False)


def cpdag_f1(true: Any, learned: Any) -> float:
    """Return the F1 of the CPDAGs' edges. An edge is right only if it is oriented alike.

    Parameters
    ----------
    true : graph
        The true graph: a network, a fitted learner, a `CPDAG`, a pgmpy or networkx graph, or a list
        of (parent, child).
    learned : graph
        The graph to judge, in any of the same forms.

    Returns
    -------
    float
        From 0 to 1, which is for equivalent graphs.

    Examples
    --------
    >>> from skbn.metrics import arc_f1, cpdag_f1
    >>> arc_f1([("a", "b")], [("b", "a")]), cpdag_f1([("a", "b")], [("b", "a")])
    (0.0, 1.0)
    """
    return _f1(true, learned, up_to_equivalence=True)


def sensitivity(true: Any, learned: Any) -> float:
    """Return the share of the true edges that were learned, in the right direction.

    Parameters
    ----------
    true : graph
        The true graph: a network, a fitted learner, a `CPDAG`, a pgmpy or networkx graph, or a list
        of (parent, child).
    learned : graph
        The graph to judge, in any of the same forms.

    Returns
    -------
    float
        From 0 to 1. It is 1 if the true graph has no edges.
    """
    wanted, found, _ = _compare(true, learned, up_to_equivalence=False)
    return len(wanted & found) / len(wanted) if wanted else 1.0


def specificity(true: Any, learned: Any) -> float:
    """Return the share of the pairs with no true edge that have no learned edge either.

    Parameters
    ----------
    true : graph
        The true graph: a network, a fitted learner, a `CPDAG`, a pgmpy or networkx graph, or a list
        of (parent, child).
    learned : graph
        The graph to judge, in any of the same forms.

    Returns
    -------
    float
        From 0 to 1. It is 1 if the true graph joins every pair.
    """
    comparison = _compare(true, learned, up_to_equivalence=False)
    wanted, found = set(map(frozenset, comparison.wanted)), set(map(frozenset, comparison.found))
    n_apart = math.comb(comparison.n_nodes, 2) - len(wanted)
    return 1 - len(found - wanted) / n_apart if n_apart else 1.0


def shd(true: Any, learned: Any, *, up_to_equivalence: bool = True) -> int:
    """Return the structural Hamming distance: the number of pairs that are joined differently.

    Parameters
    ----------
    true : graph
        The true graph: a network, a fitted learner, a `CPDAG`, a pgmpy or networkx graph, or a list
        of (parent, child).
    learned : graph
        The graph to judge, in any of the same forms.
    up_to_equivalence : bool, default=True
        Whether to compare the CPDAGs, or else the graphs themselves.

    Returns
    -------
    int
        The number of edges that are missing, extra or oriented differently.
    """
    wanted, found, _ = _compare(true, learned, up_to_equivalence)
    return len(set(map(frozenset, wanted ^ found)))


def structure_score(
    graph: Any,
    X: Any,
    *,
    criterion: str | None = None,
    equivalent_sample_size: float = 1.0,
    categories: Any = "auto",
    continuous: Any = "auto",
    continuous_model: str = "auto",
    n_bins: Any = "auto",
    missing: Any = "error",
    weighting: str = "auto",
    sample_weight: Any = None,
    interventions: Any = None,
) -> float:
    """Return the score of any graph on `X`, as a learner reports it in ``score_``.

    Columns that `graph` does not name count as isolated nodes.

    Parameters
    ----------
    graph : graph
        A fitted learner, a network, a pgmpy or networkx graph, or a list of (parent, child).
    X : frame or array of shape (n_samples, n_features)
        The rows.
    criterion : str, default=None
        A criterion of the learners. None is "bdeu", or "auto" if `graph` is a learner that has that
        criterion.
    equivalent_sample_size : float, default=1.0
        The weight of the prior in BDeu, BDs and BGe.
    categories : "auto", dict or list of lists, default="auto"
        The states of some or all columns, as for the learners.
    continuous : "auto", "numeric", list of columns or None, default="auto"
        The continuous columns, as for the learners.
    continuous_model : {"auto", "bins", "gaussian", "additive"}, default="auto"
        How the continuous columns are modelled, as for the learners.
    n_bins : "auto", int or dict, default="auto"
        The bins of the continuous columns, as for the learners.
    missing : {"error", "category"} or dict, default="error"
        Whether a missing value is an error or a state. To score with values that are missing at
        random, fit a `FixedStructureEstimator`.
    weighting : {"auto", "counts", "relative"}, default="auto"
        What the weights mean, as for the learners.
    sample_weight : array of shape (n_samples,), default=None
        The weight of each row.
    interventions : array of shape (n_samples,), default=None
        For each row, the variable that an experiment set, a list of several, or None.

    Returns
    -------
    float
        The score in nats. Higher is better.
    """
    if criterion is None:
        parameters = graph.get_params() if isinstance(graph, BaseEstimator) else {}
        fitted_by = parameters.get("criterion", parameters.get("structure__criterion"))
        criterion = "auto" if fitted_by == "auto" else "bdeu"
    model = get_model(continuous_model, n_bins)
    columns = read_columns(X).annotate(sample_weight, interventions)
    parents = read_graph(graph, "graph")
    check_names("graph", parents, columns.names)
    options = missing if isinstance(missing, Mapping) else dict.fromkeys(columns.names, missing)
    for option in options.values():
        check_option("missing", option, ["error", "category"])
    options = dict.fromkeys(columns.names, "error") | dict(options)
    reading = ColumnOptions.read(columns, categories, options, continuous, n_bins)
    edges = list_edges(parents)
    linked = frozenset(chain(*edges))
    reading = model.adapt(replace(reading, linked=linked, weighting=weighting))
    table, _ = arrange(read_training_table(columns, reading)[1], columns.names)
    model = model.settle(table)
    criteria = model.make_criteria(criterion, equivalent_sample_size)
    model.check_required(table, edges)
    model.check(table, criteria)
    if table.has_missing.any():
        name = table.names[table.has_missing.argmax()]
        raise ValueError(f"Column {name!r} has missing values. Fit a FixedStructureEstimator.")
    index = {name: place for place, name in enumerate(table.names)}
    numbered = [tuple(index[parent] for parent in parents.get(name, ())) for name in table.names]
    return score_families(criteria, model.list_families(table, numbered))
