import pickle
from itertools import combinations

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, learner, random_frame, random_table, skeleton
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import mutual_info_score

from skbn import datasets
from skbn._scores.independence import GSquared
from skbn._search.trees import span


@every_learner
def test_dag_and_score_agree_with_pgmpy(kind, child):
    from pgmpy.base import DAG
    from pgmpy.structure_score import BDeu

    fitted = learner(kind).fit(child)
    assert isinstance(fitted.dag_, DAG)
    assert list(fitted.dag_.nodes) == list(child)
    assert fitted.score_ == pytest.approx(
        BDeu(child, equivalent_sample_size=1).score(fitted.dag_), abs=1e-6
    )
    assert set(fitted.fit(child.iloc[:, :3]).dag_.nodes) == set(child.columns[:3])


def test_bic_agrees_with_pgmpy(child):
    from pgmpy.structure_score import BIC

    fitted = learner("climb", criterion="bic").fit(child)
    assert fitted.score_ == pytest.approx(BIC(child).score(fitted.dag_), abs=1e-6)


@every_learner
def test_pickling_keeps_the_model(kind, asia):
    fitted = learner(kind).fit(asia)
    restored = pickle.loads(pickle.dumps(fitted))
    assert set(restored.dag_.edges) == edges(fitted)
    np.testing.assert_array_equal(restored.score_samples(asia), fitted.score_samples(asia))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("ekga", "population_size", 1),
        ("ekga", "n_generations", 2.5),
        ("ekga", "selection", "best"),
        ("ekga", "local_search", "yes"),
        ("ekga", "arc_penalty", -1),
        ("ekga", "max_time", 0),
        ("ekga", "n_jobs", 0),
        ("ekga", "random_state", "seed"),
        ("ekga", "categories", 3),
        ("aesl", "elite_threshold", np.nan),
        ("climb", "criterion", "bde"),
        ("climb", "start_dag", [("asia", "tub"), ("tub", "asia")]),
        ("k2", "order", ["asia"]),
        ("k2", "missing", "drop"),
        ("mmhc", "ci_threshold", 2),
        ("mwst", "root", "nobody"),
        ("tan", "class_column", "nobody"),
        ("bootstrap", "max_parents", -1),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value, asia):
    with pytest.raises((ValueError, TypeError), match=name):
        learner(kind, **{name: value}).fit(asia)


@pytest.mark.parametrize(
    "options", [{"tabu_length": 0, "n_restarts": 0}, {"tabu_length": 10, "n_restarts": 3}]
)
@pytest.mark.parametrize("seed", range(3))
def test_hill_climbing_ends_where_no_move_gains(seed, options):
    frame = random_frame([2, 3, 2, 3, 2, 2, 3], 200, seed)
    fitted = learner("climb", max_parents=None, **options).fit(frame)
    best = max(naive.graph_score(frame, other) for other in naive.neighbours(frame, edges(fitted)))
    assert best <= fitted.score_ + 1e-6


def test_tabu_restarts_and_a_start_graph_each_help():
    frame, truth = datasets.sample_network("alarm", 1000, random_state=0)
    plain = {"tabu_length": 0, "n_restarts": 0}
    baseline = learner("climb", **plain).fit(frame).score_
    for change in {"tabu_length": 30}, {"n_restarts": 20}, {"start_dag": truth}:
        assert learner("climb", **plain | change).fit(frame).score_ > baseline + 1
    assert len(edges(learner("climb", max_iter=5).fit(frame))) == 5


def test_k2_equals_its_textbook_form():
    frame = random_frame([2, 3, 2, 3, 2, 2, 3], 300)
    order, rows, expected = list(frame)[::-1], frame.to_dict("records"), set()
    for place, child in enumerate(order):
        parents = []
        while len(parents) < 2:
            options = [parents] + [
                [*parents, other] for other in order[:place] if other not in parents
            ]
            best = max(
                options, key=lambda own: naive.family_score(rows, frame.nunique(), child, own, "k2")
            )
            if best == parents:
                break
            parents = best
        expected |= {(parent, child) for parent in parents}
    assert edges(learner("k2", order=order, max_parents=2, criterion="k2").fit(frame)) == expected
    assert learner("k2").fit(frame).order_ != learner("k2", random_state=1).fit(frame).order_


@pytest.mark.parametrize("given", [(), (2,), (2, 3)])
@pytest.mark.parametrize("n_rows", [30, 3000])
def test_g_squared_equals_scipy(given, n_rows):
    table, everyone = random_table([3, 2, 2, 2, 4, 3] * 5, n_rows), np.arange(30)
    frame, tester = pd.DataFrame(table.codes.T).assign(all=0), GSquared(table)
    statistics, freedom = tester.measure(0, given), tester.count_freedom(0, given, everyone)
    p_values = tester.find_p_values(0, given, everyone)
    for other in 1, 4, 5, 7:
        tests = [
            chi2_contingency(pd.crosstab(part[0], part[other]), False, "log-likelihood")
            for _, part in frame.groupby(["all", *given])
        ]
        statistic, degrees = sum(test.statistic for test in tests), sum(test.dof for test in tests)
        assert statistics[other] == pytest.approx(statistic, abs=1e-6)
        assert freedom[other] == degrees
        assert p_values[other] == pytest.approx(chi2.sf(statistic, degrees), rel=1e-6)


def test_mmpc_finds_the_strong_edges_of_asia_and_separates_the_rest():
    frame, truth = datasets.sample_network("asia", 20_000, random_state=0)
    fitted = learner("mmhc", ci_threshold=0.01).fit(frame)
    strong = "smoke-lung smoke-bronc bronc-dysp lung-either tub-either"
    assert {frozenset(pair.split("-")) for pair in strong.split()} <= skeleton(fitted)
    assert skeleton(fitted) <= fitted.skeleton_ <= set(map(frozenset, truth.edges))


def spanning_tree(frame, strata):
    graph = nx.Graph()
    for a, b in combinations(frame, 2):
        weight = sum(
            len(part) * mutual_info_score(part[a], part[b]) for _, part in frame.groupby(strata)
        )
        graph.add_edge(a, b, weight=weight)
    return set(map(frozenset, nx.maximum_spanning_tree(graph).edges))


def test_mwst_is_the_maximum_spanning_tree():
    frame = random_frame([2, 3, 4] * 4, 300)
    fitted = learner("mwst", root="v5").fit(frame)
    assert (
        skeleton(fitted)
        == spanning_tree(frame, np.zeros(300))
        == skeleton(learner("mwst").fit(frame))
    )
    assert [len(own) for own in fitted.network_.parents.values()] == [int(v != "v5") for v in frame]


def test_tan_spans_the_features_given_its_class():
    frame = random_frame([2, 3, 4] * 3, 300)
    X, y = frame.drop(columns="v1"), frame["v1"]
    from_y, named = learner("tan").fit(X, y), learner("tan", class_column="v1").fit(frame)
    assert skeleton(from_y) == spanning_tree(X, y) | {frozenset(("v1", name)) for name in X}
    assert edges(from_y) == edges(named) >= {("v1", name) for name in X}
    assert from_y.score(X, y) == pytest.approx(named.score(frame))
    assert from_y.score(X) == pytest.approx(named.score(frame.assign(v1=None)))
    assert learner("tan").fit(X, y.to_numpy()).class_column_ == "class"
    information = {
        a: sum(mutual_info_score(frame[a], frame[b]) for b in frame if b != a) for a in frame
    }
    assert learner("tan").fit(frame).class_column_ == max(information, key=information.get)


@pytest.mark.parametrize("seed", range(20))
def test_constrained_trees_are_the_heaviest_branching(seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((9, 9)) * 100
    allowed = (rng.random((9, 9)) < 0.4) & ~np.eye(9, dtype=bool)
    graph = nx.DiGraph([(b, a, {"weight": weights[a, b]}) for a, b in np.argwhere(allowed)])
    parents = span(weights, allowed, np.zeros_like(allowed))
    found = [(parent, child) for child, parent in enumerate(parents) if parent >= 0]
    assert naive.is_acyclic(found)
    expected = nx.maximum_branching(graph).size("weight")
    assert sum(weights[child, parent] for parent, child in found) == pytest.approx(expected)


def test_bootstrap_tells_firm_edges_from_chance():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(600, 4)), columns=["a", "b", "noise", "d"])
    frame["c"] = (frame["a"] | frame["b"]) ^ (rng.random(600) < 0.05)
    frame["e"] = frame["d"] ^ (rng.random(600) < 0.1)
    fitted = (
        learner("bootstrap").set_params(structure=None, n_resamples=20, random_state=0).fit(frame)
    )
    votes = {frozenset(row[1:3]): row for row in fitted.edge_strength_.itertuples()}
    assert skeleton(fitted) == set(map(frozenset, ["ac", "bc", "de"]))
    assert votes[frozenset("ac")][1:4] == ("a", "c", 1.0)
    assert votes[frozenset("ac")].direction > 0.9
    assert votes[frozenset("de")].direction == pytest.approx(0.5, abs=0.1)
    assert fitted.n_iter_ == 20


OWN_ATTRIBUTES = {
    "bootstrap": ["edge_strength_"],
    "k2": ["order_"],
    "mmhc": ["skeleton_"],
    "tan": ["class_column_"],
}


@every_learner
@pytest.mark.parametrize("n_rows", [1, 100])
def test_every_documented_attribute_is_set_even_if_no_column_varies(kind, n_rows, asia):
    fitted = learner(kind).fit(asia.head(n_rows))
    wanted = ["dag_", "network_", "score_", "history_", "n_iter_", *OWN_ATTRIBUTES.get(kind, [])]
    assert [name for name in wanted if not hasattr(fitted, name)] == []
