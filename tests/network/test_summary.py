"""Each edge's strength and trend, and the tables that approximate a network."""

import numpy as np
import pandas as pd
import pytest
from builders import learner
from scipy.special import expit, xlogy
from sklearn.datasets import load_breast_cancer, load_wine

from skbn import BayesianNetwork, FixedStructureEstimator, datasets
from skbn._network import pruning, summary

pytestmark = pytest.mark.filterwarnings("error")


def by_edge(network):
    return network.summary().set_index(["parent", "child"])


def entropy(network, names):
    joint = network.query(list(names)) if names else 1
    return -np.sum(xlogy(joint, joint))


@pytest.mark.parametrize("name", ["asia", "child"])
def test_a_strength_is_the_information_given_the_other_parents(name):
    network = datasets.load_network(name)
    found = network.summary()
    assert found["strength"].is_monotonic_decreasing
    assert sorted(zip(found["parent"], found["child"], strict=True)) == sorted(network.edges)
    for parent, child, strength, trend in found.itertuples(index=False):
        given = network.parents[child]
        others = [other for other in given if other != parent]
        without = entropy(network, [child, *others]) - entropy(network, others)
        with_it = entropy(network, [child, *given]) - entropy(network, given)
        assert strength == pytest.approx(without - with_it, rel=0.1, abs=0.003)
        assert trend is None


def test_gaussian_strengths_allow_for_correlated_parents_and_level_off_as_stated():
    network = BayesianNetwork(
        {"b": ["a"], "c": ["a", "b"], "d": ["c"], "e": ["d"]},
        coefficients={
            "a": [0, 1],
            "b": [0, 2, 1],
            "c": [0, 1, -1, 1],
            "d": [0, 10, 1],
            "e": [0, 1e4, 1],
        },
    )
    found = by_edge(network).loc[[("a", "b"), ("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")]]
    expected = [*np.log1p([4, 0.2, 1, 300]) / 2, np.log(summary.N_SLICES)]
    np.testing.assert_allclose(found["strength"], expected, rtol=0.05)
    assert found["trend"].tolist() == ["rising", "rising", "falling", "rising", "rising"]


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    dose, ward = rng.uniform(-2, 2, 3000), rng.choice(["east", "west", "north"], 3000)
    level = dose**2 + (ward == "east") + rng.normal(0, 0.4, 3000)
    grade = pd.cut(rng.normal(-level), [-9, -2, -1, 9], labels=["low", "middle", "high"])
    is_ill = rng.random(3000) < expit(2 * level - 3)
    cost = np.where(is_ill, rng.lognormal(size=3000), np.nan)
    seen = pd.Timestamp("2024-01-01") + pd.to_timedelta((30 * rng.normal(dose)).round(), "D")
    columns = dose, ward, level, grade, is_ill, cost, seen
    names = ["dose", "ward", "level", "grade", "ill", "cost", "seen"]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


GRAPH = {
    ("dose", "level"): "mixed",
    ("ward", "level"): None,
    ("level", "grade"): "falling",
    ("level", "ill"): "rising",
    ("dose", "seen"): "rising",
}


@pytest.fixture(scope="module", params=["auto", "bins"])
def network(request, clinic):
    options = {"missing": {"cost": "category"}, "continuous_model": request.param}
    return FixedStructureEstimator([*GRAPH, ("ill", "cost")], **options).fit(clinic).network_


def test_trends_follow_the_order_of_numbers_dates_and_states(network, clinic):
    found, share = by_edge(network), clinic["ill"].mean()
    assert found["trend"].drop(("ill", "cost")).to_dict() == GRAPH
    of_a_flag = -xlogy(share, share) - xlogy(1 - share, 1 - share)
    assert found.loc[("ill", "cost"), "strength"] == pytest.approx(of_a_flag, abs=0.03)


def test_a_network_without_edges_has_an_empty_summary():
    found = BayesianNetwork({}, coefficients={"x": [0, 1]}).summary()
    assert (len(found), list(found)) == (0, ["parent", "child", "strength", "trend"])


def test_tables_answer_as_the_network_does(network):
    tables = network.discretize()
    assert tables.parents == network.parents
    assert list(tables.states) == network.nodes
    for evidence in {}, {"dose": 1.9}, {"cost": 2.0, "ward": "east"}:
        expected = network.query("grade", evidence)
        np.testing.assert_allclose(tables.query("grade", evidence), expected, atol=0.06)
    assert tables.query("cost", {"ill": False})[None] > 0.98
    pd.testing.assert_frame_equal(tables.table("ward"), network.table("ward"))
    assert tables.sample(3, 0).dtypes.equals(network.sample(3, 0).dtypes)


def test_the_bins_can_be_chosen(clinic):
    network = FixedStructureEstimator(list(GRAPH)).fit(clinic.drop(columns="cost")).network_
    tables = network.discretize({"dose": [-1, 1], "seen": ["2024-02-01"], "level": 3})
    assert [len(tables.states[name]) for name in ("dose", "seen", "level")] == [3, 2, 3]
    np.testing.assert_allclose(tables.query("dose"), [0.25, 0.5, 0.25], atol=0.02)
    with pytest.raises(ValueError, match="'ward', which is discrete already"):
        network.discretize({"ward": 2})
    with pytest.raises(ValueError, match="n_bins must be"):
        network.discretize(1)
    with pytest.raises(ValueError, match="interval needs the network's counts"):
        tables.query("ill", interval=0.9)
    assert network.do({"dose": 1}).discretize().query("level", quantiles=0.5).item() > 1


@pytest.mark.parametrize("most_tree_entries", [pruning._MOST_TREE_ENTRIES, 2**14])
def test_a_dense_real_network_keeps_its_marginals_and_is_exact(most_tree_entries, monkeypatch):
    monkeypatch.setattr(pruning, "_MOST_TREE_ENTRIES", most_tree_entries)
    monkeypatch.setattr("skbn._limits.MAX_QUERY_WORK", 64 * most_tree_entries)
    network = learner("ekga").fit(load_breast_cancer(as_frame=True).frame).network_
    tables, drawn = network.discretize(), network.sample(20_000, 0)
    assert set(tables.edges) < set(network.edges)
    assert max(tables.table(name).size for name in tables.nodes) <= pruning.MOST_ENTRIES
    posteriors = tables.posteriors()
    for name, edges in tables.bin_edges.items():
        shares = np.histogram(drawn[name], edges)[0] / len(drawn)
        np.testing.assert_allclose(posteriors[name], shares, atol=0.02)


def test_a_category_of_many_parents_keeps_the_most_telling():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("x")
    frame["y"] = frame["x11"] - frame["x7"] + rng.normal(0, 0.3, 2000) > 0
    network = FixedStructureEstimator([(x, "y") for x in frame.columns[:-1]]).fit(frame).network_
    assert network.discretize().query("y", {"x11": 1.5, "x7": -1.5})[True] > 0.95


def test_evidence_on_several_exact_relations_gets_a_sure_answer():
    colours = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=list("rgb"))
    mixes = colours @ pd.DataFrame({"grey": [1, 1, 1], "tint": [2, -1, -1]}, list("rgb"))
    graph = [(colour, mix) for colour in colours for mix in mixes]
    network = FixedStructureEstimator(graph).fit(colours.join(mixes)).network_
    found = network.posteriors({"grey": 1.5, "tint": 1.5})
    np.testing.assert_allclose([found[c]["mean"] for c in "rgb"], [1, 0.25, 0.25], atol=0.1)
    assert found["g"]["std"] == pytest.approx(0.5**0.5, rel=0.15)


def test_the_likeliest_state_is_found_although_no_draw_has_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000)})
    for place in range(40):
        frame[place] = rng.random(2000) < expit(frame["x"] / 4 + (-1) ** place * 0.7)
    network = FixedStructureEstimator([("x", place) for place in range(40)]).fit(frame).network_
    found = network.most_probable()
    assert [found[place] for place in range(40)] == [True, False] * 20
    assert abs(found["x"]) < 0.5


def test_the_default_network_of_a_real_table_is_summarised():
    network = learner("ekga").fit(load_wine(as_frame=True).frame).network_
    found = network.summary()
    assert (found["strength"] > 0).all()
    pair = found[["parent", "child"]].isin(["flavanoids", "total_phenols"]).all(axis=1)
    assert found["trend"][pair].tolist() == ["rising"]
