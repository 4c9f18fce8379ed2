"""Inference past the limits of the junction tree."""

from itertools import product

import naive
import numpy as np
import pandas as pd
import pytest
from builders import learner, make_network, random_frame, random_tables

from skbn import BayesianNetwork, datasets
from skbn import _limits as limits
from skbn._inference.discrete import planner
from skbn.exceptions import ApproximationWarning


def approximately(match="approximated"):
    return pytest.warns(ApproximationWarning, match=match)


@pytest.fixture
def forbid_exact(monkeypatch):
    def forbid():
        for name in "MAX_QUERY_WORK", "MAX_ROW_WORK":
            monkeypatch.setattr(limits, name, 0)
        monkeypatch.setattr(planner, "_RELAXED_ENTRIES", 0)

    return forbid


def make_grid(side):
    """Each cell has those above and to the left as parents. Flipping all states changes nothing."""
    cells = list(product(range(side), repeat=2))
    parents = {(i, j): [c for c in ((i - 1, j), (i, j - 1)) if min(c) >= 0] for i, j in cells}
    lines = [[0.5], [0.8, 0.2], [0.9, 0.5, 0.5, 0.1]]
    tables = {c: [[p, 1 - p] for p in lines[len(parents[c])]] for c in cells}
    return BayesianNetwork(parents, states=dict.fromkeys(cells, (0, 1)), tables=tables)


def test_a_grid_beyond_any_tree_is_answered_with_a_warning():
    grid, corner, beside = make_grid(28), (27, 27), (27, 26)
    forward = grid.sample(40_000, 0)
    expected = forward[beside][forward[corner] == 0].eq(0).mean()
    with approximately():
        assert grid.query(beside, {corner: 0})[0] == pytest.approx(expected, abs=0.08)
    with approximately():
        assert grid.posteriors({corner: 0})[0, 0][0] == pytest.approx(0.5, abs=0.02)
    with approximately("2 rows"):
        scores = grid.score_samples(pd.DataFrame({corner: [0, 1]}))
    np.testing.assert_allclose(scores, np.log(0.5), atol=0.02)
    with approximately("local search"):
        assert grid.most_probable({corner: 1})[beside] == 1
    with approximately("Gibbs"):
        rows = grid.sample(200, 0, evidence={corner: 0})
    assert rows[beside].eq(0).mean() == pytest.approx(expected, abs=0.1)


def test_alarm_is_approximated_closely(alarm_network, forbid_exact):
    rows = alarm_network.sample(5, 0)[["BP", "CVP", "EXPCO2", "HRSAT", "MINVOL", "PAP", "PRESS"]]
    evidence = rows.iloc[0]
    scores, exact = alarm_network.score_samples(rows), alarm_network.posteriors(evidence)
    likeliest = alarm_network.most_probable(evidence)
    forbid_exact()
    with approximately():
        found = alarm_network.posteriors(evidence)
    assert 1e-6 < np.mean([np.abs(found[node] - exact[node]).max() for node in exact]) < 0.03
    with approximately("5 rows"):
        np.testing.assert_allclose(alarm_network.score_samples(rows), scores, atol=0.25)
    with approximately("local search"):
        assert alarm_network.most_probable(evidence) == likeliest
    with approximately("Gibbs"):
        drawn = alarm_network.sample(3000, 0, evidence=evidence)
    for node, posterior in exact.items():
        np.testing.assert_allclose(drawn[node].value_counts(True, False), posterior, atol=0.06)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_what_is_possible_stays_possible(seed, forbid_exact):
    graph, tables = random_tables(seed, 12, (3, 4), zeros=0.7)
    network = make_network(graph, tables)
    evidence = network.sample(1, seed).iloc[0][[v for v in range(12) if len(graph[v]) > 1][:3]]
    joint = naive.joint_table(tables, graph, evidence.to_dict())
    forbid_exact()
    assert np.isfinite(network.score_samples(evidence.to_frame().T)).all()
    for variable, found in network.posteriors(evidence).items():
        assert found[naive.marginal(joint, [variable]) > 0].all()
    assert joint[tuple(network.sample(50, 0, evidence=evidence).to_numpy(int).T)].all()
    likeliest = network.most_probable(evidence) | evidence.to_dict()
    assert joint[tuple(likeliest[v] for v in range(12))] > 0


def test_evidence_that_is_plainly_impossible_is_still_refused(forbid_exact):
    asia, evidence = datasets.load_network("asia"), {"lung": "yes", "either": "no"}
    forbid_exact()
    with pytest.raises(ValueError, match="impossible"):
        asia.most_probable(evidence)
    with pytest.raises(ValueError, match="impossible"), approximately():
        asia.posteriors(evidence)


@pytest.mark.parametrize("evidence", [{"v3": 2}, {"v0": 1}, {"v3": 2, "v1": 0}])
def test_a_detached_sparse_family_is_exact_where_it_closes_no_loop(evidence, forbid_exact):
    arcs = list(product(["v0", "v1", "v2"], ["v3"]))
    estimator = learner("k2", required_edges=arcs, order=["v0", "v1", "v2", "v3"])
    estimator.set_params(forbidden_edges=[("v0", "v1"), ("v0", "v2"), ("v1", "v2")])
    network = estimator.fit(random_frame([14] * 4, 2000).astype("category")).network_
    assert network._core.definition["v3"].configurations is not None
    exact, score = network.posteriors(evidence), network.score_samples(pd.DataFrame([evidence]))
    forbid_exact()
    with approximately():
        found = network.posteriors(evidence)
    for node, posterior in exact.items():
        np.testing.assert_allclose(found[node], posterior, atol=1e-9)
    with approximately("1 rows"):
        np.testing.assert_allclose(network.score_samples(pd.DataFrame([evidence])), score)


def test_a_sparse_family_of_trillions_of_cells_can_be_asked_about():
    frame = random_frame([60] * 7, 3000).astype("category")
    network = learner("k2", required_edges=[(f"v{i}", "v6") for i in range(6)], max_parents=6)
    network = network.fit(frame).network_
    with approximately():
        assert network.query("v6").sum() == pytest.approx(1)
    with approximately("local search"):
        assert len(network.most_probable({"v6": 3})) == 6
