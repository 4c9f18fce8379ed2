from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from builders import learner

from skbn import metrics
from skbn._graphs.dag import from_edges
from skbn._graphs.equivalence import find_reversible

TRUE = [("a", "c"), ("b", "c"), ("c", "d")]
LEARNED = [("a", "c"), ("c", "b"), ("a", "d")]


def test_metrics_equal_a_count_by_eye():
    assert metrics.arc_f1(TRUE, LEARNED) == pytest.approx(2 / 6)
    assert metrics.sensitivity(TRUE, LEARNED) == pytest.approx(1 / 3)
    assert metrics.specificity(TRUE, LEARNED) == pytest.approx(2 / 3)
    assert metrics.cpdag_f1(TRUE, LEARNED) == 0
    assert metrics.cpdag_f1(TRUE, TRUE[:2]) == pytest.approx(4 / 5)
    assert metrics.shd(TRUE, LEARNED) == 4
    assert metrics.shd(TRUE, LEARNED, up_to_equivalence=False) == 3
    assert metrics.arc_f1([], []) == metrics.sensitivity([], []) == metrics.specificity([], []) == 1


@pytest.mark.parametrize("seed", range(150))
def test_stated_edges_orient_what_enumeration_says(seed):
    rng = np.random.default_rng(seed)
    edges = [pair for pair in combinations(range(5), 2) if rng.random() < 0.7]
    stated = {edge for edge in edges if rng.random() < 0.25}
    graphs = [graph for graph in naive.equivalent_graphs(edges) if graph >= stated]
    assert find_reversible(from_edges(edges), stated) == set(edges) - set.intersection(*graphs)


def test_isolated_nodes_count_towards_specificity():
    true = nx.DiGraph(TRUE)
    true.add_node("e")
    assert metrics.specificity(true, LEARNED) == pytest.approx(6 / 7)


def test_every_kind_of_graph_is_accepted(asia):
    fitted = learner("ekga").fit(asia)
    for graph in fitted, fitted.dag_, fitted.network_, fitted.network_.edges:
        assert metrics.shd(fitted, graph) == 0
        assert metrics.structure_score(graph, asia) == pytest.approx(fitted.score_)


def test_graphs_that_cannot_be_compared_are_refused(asia):
    with pytest.raises(ValueError, match="'x0'"):
        metrics.arc_f1(learner("k2").fit(asia), learner("k2").fit(asia.to_numpy()))
    with pytest.raises(ValueError, match="learned has a cycle"):
        metrics.shd(TRUE, [("a", "b"), ("b", "a")])
    with pytest.raises(ValueError, match="not fitted"):
        metrics.cpdag(learner("k2"))
    with pytest.raises(ValueError, match="missing"):
        metrics.structure_score([], asia.shift())


def test_partly_directed_graphs_are_compared_as_they_stand():
    from pgmpy.base import PDAG

    dag = [("a", "c"), ("b", "c"), ("a", "d")]
    for same in metrics.cpdag(dag), PDAG(dag[:2], [("d", "a")]):
        assert metrics.cpdag(same) == metrics.cpdag(dag)
        assert metrics.shd(dag, same) == metrics.shd(same, dag) == 0
        assert metrics.cpdag_f1(dag, same) == metrics.specificity(dag, same) == 1
        assert metrics.sensitivity(dag, same) == metrics.arc_f1(dag, same) == pytest.approx(2 / 3)
    assert metrics.shd(dag, nx.Graph(dag)) == 2
    assert metrics.cpdag_f1(dag, nx.Graph(dag)) == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="undirected edge 'a' -- 'c'"):
        metrics.structure_score(nx.Graph(dag), pd.DataFrame(dict.fromkeys("abcd", (0, 1))))
