"""What users ask of a network: posteriors, interventions, sets of states, counts and intervals."""

import os
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from builders import learner, with_holes

from skbn import BayesianNetwork, FixedStructureEstimator, datasets
from skbn._inference.discrete import propagation
from skbn._inference.discrete.planner import TreePlanner
from skbn.exceptions import MeasurementWarning

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.ApproximationWarning")


@pytest.fixture(scope="module")
def network():
    return datasets.load_network("asia")


@pytest.fixture(scope="module")
def survey():
    from statsmodels.datasets import anes96

    frame = anes96.load_pandas().data[["age", "educ", "PID", "vote"]]
    arcs = [("age", "educ"), ("age", "vote"), ("PID", "vote")]
    fixed = FixedStructureEstimator(arcs, continuous=["age"], n_bins={"age": [30, 45, 65]})
    return fixed.fit(frame).network_


def leaves_of(network, row, n_leaves=20):
    has_child = {parent for parent, _ in network.edges}
    return {node: row[node] for node in [n for n in network.nodes if n not in has_child][:n_leaves]}


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "andes", "pigs", "barley"])
def test_posteriors_equal_pyagrums(name, monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "examples" / "benchmarks")
    from inference import ask_pyagrum, load, to_pyagrum

    if name == "barley":
        datasets.load_network(name)  # or skip
    network = load(name)
    states, evidence = network.states, leaves_of(network, network.sample(1, 0).iloc[0])
    codes = {node: states[node].index(state) for node, state in evidence.items()}
    expected, found = ask_pyagrum(to_pyagrum(network), codes), network.posteriors(evidence)
    assert set(found) == set(expected)
    for node, posterior in found.items():
        np.testing.assert_allclose(posterior, expected[node], atol=1e-9)
    pd.testing.assert_series_equal(network.query(node, evidence), posterior)


def test_link_is_exact_given_twenty_leaves():
    link = datasets.load_network("link")
    row = link.sample(1, 0).iloc[0]
    evidence, asked = leaves_of(link, row), link.nodes[1]
    scores = link.score_samples(pd.DataFrame([evidence, evidence | {asked: row[asked]}]))
    assert link.query(asked, evidence)[row[asked]] == pytest.approx(np.exp(scores[1] - scores[0]))


@pytest.mark.parametrize("name", ["diabetes", "munin"])
def test_mostly_blank_rows_of_large_networks_obey_the_chain_rule(name):
    network = datasets.load_network(name)
    full = network.sample(2, 0)
    is_kept = full.columns.isin(leaves_of(network, full.iloc[0], 1000))
    rows = full.loc[:, is_kept] if name == "munin" else with_holes(full, 0.7)
    scores, first = network.score_samples(rows), rows.iloc[0].dropna()
    assert (scores >= network.score_samples(full)).all()
    without = network.score_samples(rows.head(1).drop(columns=first.index[-1]))[0]
    given_the_rest = network.query(first.index[-1], first[:-1])[first.iloc[-1]]
    assert scores[0] - without == pytest.approx(np.log(given_the_rest), abs=1e-4)
    if name == "diabetes":
        assert np.isfinite(network.score_samples(network.impute(rows))).all()


def test_a_tree_for_each_leaf_gives_the_same_posteriors(alarm_network, monkeypatch):
    evidence, planner = {"HR": "HIGH"}, alarm_network._core.engine.planner
    whole, plan = alarm_network.posteriors(evidence), TreePlanner.plan
    monkeypatch.setattr(
        TreePlanner,
        "plan",
        lambda s, q, w: None if q.wanted.sum() > 1 else plan(planner, q, w),
    )
    for node, found in alarm_network.posteriors(evidence).items():
        np.testing.assert_allclose(found, whole[node], atol=1e-6)


@pytest.mark.skipif(sys.platform == "win32", reason="Signals differ there.")
def test_ctrl_c_stops_a_long_query_between_calls(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job may ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    barley, calls, collect = datasets.load_network("barley"), [], propagation.collect

    def interrupted(*arguments):
        calls.append(arguments[-1] / arguments[2].totals["n_blocks"][0])
        os.kill(os.getpid(), signal.SIGINT)
        return collect(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(propagation, "collect", interrupted)
        with pytest.raises(KeyboardInterrupt):
            barley.posteriors()
    assert len(calls) == 1
    assert calls[0] < 0.5
    assert barley.posteriors()["protein"].sum() == pytest.approx(1, abs=1e-5)


def test_doing_differs_from_seeing(network):
    assert network.query("smoke", {"bronc": "yes"})["yes"] == pytest.approx(2 / 3)
    assert network.query("smoke", do={"bronc": "yes"})["yes"] == pytest.approx(0.5)
    changed = network.do({"bronc": "yes"})
    assert set(network.edges) - set(changed.edges) == {("smoke", "bronc")}
    assert changed.query("bronc").tolist() == [1, 0]
    pd.testing.assert_series_equal(
        changed.query("dysp"), network.query("dysp", do={"bronc": "yes"})
    )


def test_continuous_columns_are_observed_and_set_by_their_values(survey, tmp_path):
    for age in 63, 150:
        assert set(survey.sample(20, 0, evidence={"age": age})["age"]) == {age}
        survey.do({"age": age}).save(tmp_path / "set.json")
        assert set(BayesianNetwork.load(tmp_path / "set.json").sample(20, 0)["age"]) == {age}
    old = survey.states["age"][2:]
    assert survey.sample(50, 0, evidence={"age": old})["age"].min() >= 45
    pd.testing.assert_series_equal(
        survey.query("vote", {"age": old}), survey.query("vote", {"age": range(45, 100)})
    )
    posteriors = survey.posteriors({"vote": 1, "age": set(old)})
    assert posteriors["age"][20] == 0
    assert posteriors["age"][50] > 0.5
    assert survey.most_probable({"vote": 1})["age"] in survey.states["age"]
    with pytest.warns(MeasurementWarning, match="not the range"):
        survey.query("vote", {"age": [20, 70]})


def test_a_tuple_that_is_a_state_is_not_a_set():
    tables = {"a": [0.2, 0.3, 0.5], "b": np.eye(3)}
    network = BayesianNetwork({"b": ["a"]}, states={"a": [1, 2, (1, 2)], "b": "xyz"}, tables=tables)
    assert network.query("b", {"a": (1, 2)}).tolist() == [0, 0, 1]
    assert network.query("b", {"a": [1, 2]}).tolist() == pytest.approx([0.4, 0.6, 0])
    assert network.posteriors()["a"].index.tolist() == [1, 2, (1, 2)]


def test_answers_share_nothing(network):
    first = network.query("lung")
    first.index.name, first.iloc[0] = "changed", 7.0
    second = network.query("lung")
    assert (second.index.name, second["yes"]) == ("lung", pytest.approx(0.055))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evidence": {"smoke": set()}}, "one or more of its states"),
        ({"evidence": {"smoke": ["yes", None]}}, "no missing value"),
        ({"evidence": {"smoke": {"yes", "often"}}}, "'often' is not a state"),
        ({"do": {"smoke": {"yes", "no"}}}, "do must set 'smoke' to one state"),
        ({"do": {"smoke": None}}, "one state"),
        ({"do": {"smok": "yes"}}, "do names 'smok'.*'smoke'"),
        ({"do": ["smoke"]}, "do must be a dict"),
        ({"do": {"dysp": "yes"}}, "not in evidence or do"),
        ({"do": {"smoke": "no"}, "evidence": {"smoke": "no"}}, "both"),
        ({"do": {"lung": "yes"}, "evidence": {"either": "no"}}, "impossible"),
        ({"interval": 95}, "between 0 and 1"),
        ({"interval": 0.95}, "needs the network's counts"),
    ],
)
def test_a_bad_question_names_its_fault(network, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        network.query("dysp", **options)


def test_counts_are_the_weighted_rows_that_have_the_family(network, asia, tmp_path):
    frame, weights = with_holes(asia), np.random.default_rng(0).uniform(0.5, 1.5, len(asia))
    fitted = (
        FixedStructureEstimator(network, weighting="counts")
        .fit(frame, sample_weight=weights)
        .network_
    )
    expected = pd.Series(weights).groupby([frame["smoke"], frame["lung"]]).sum().unstack()
    np.testing.assert_allclose(fitted.counts("lung"), expected)
    pd.testing.assert_index_equal(fitted.counts("dysp").index, fitted.table("dysp").index)
    fitted.save(tmp_path / "asia.json")
    loaded, question = BayesianNetwork.load(tmp_path / "asia.json"), ("lung", {"xray": "yes"})
    pd.testing.assert_frame_equal(
        loaded.query(*question, interval=0.9), fitted.query(*question, interval=0.9)
    )
    with pytest.raises(ValueError, match="'lung' has no counts"):
        network.counts("lung")


def test_an_interval_on_one_table_is_that_of_the_beta_distribution():
    from scipy.stats import beta

    frame = pd.DataFrame({"a": [0] * 200 + [1] * 20, "b": [0] * 50 + [1] * 160 + [0] * 10})
    fitted = learner("k2", required_edges=[("a", "b")], smoothing="bdeu").fit(frame).network_
    for state, (zeros, ones) in enumerate([(50, 150), (10, 10)]):
        for found in (
            fitted.query("b", {"a": state}, interval=0.9),
            fitted.query("b", do={"a": state}, interval=0.9),
        ):
            assert found["probability"].tolist() == fitted.query("b", {"a": state}).tolist()
            law = beta(zeros + 0.5, ones + 0.5)
            np.testing.assert_allclose(law.cdf(found.loc[0, "lower":]), [0.05, 0.95], atol=0.02)


@pytest.mark.parametrize("blank_share", [0, 0.2])
def test_intervals_cover_the_truth(blank_share, monkeypatch):
    monkeypatch.setattr("skbn._inference.discrete.intervals._MOST_DRAWS", 0)
    truth, question, hits = datasets.load_network("survey"), ("E", {"T": {"car", "other"}}), 0
    for seed in range(60):
        frame = with_holes(truth.sample(2000, seed), blank_share, seed)
        found = FixedStructureEstimator(truth).fit(frame).network_.query(*question, interval=0.8)
        hits += found["lower"]["uni"] <= truth.query(*question)["uni"] <= found["upper"]["uni"]
    assert 42 <= hits <= 55
