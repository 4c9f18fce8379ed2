"""Answers that could look right and be wrong: each is mended, or says so."""

import numpy as np
import pandas as pd
import pytest
from builders import learner, skeleton
from scipy.special import expit
from sklearn.datasets import load_diabetes, load_iris, load_wine

import skbn
from skbn import BayesianNetwork, FixedStructureEstimator
from skbn.exceptions import ModelWarning, UnseenValueWarning

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.ModelWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def lives(rng):
    age = rng.normal(60, 10, 1000)
    return pd.DataFrame({"age": age, "death": rng.random(1000) < expit((age - 65) / 5)})


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_an_answer_that_few_rows_inform_is_named(rng, model):
    frame = pd.DataFrame(rng.integers(3, size=(500, 8))).add_prefix("c")
    frame["gain"] = rng.normal(frame["c0"])
    many, few = (
        FixedStructureEstimator([(c, "gain") for c in causes], continuous_model=model)
        .fit(frame)
        .network_
        for causes in (frame.columns[:-1], frame.columns[:2])
    )
    for ask in (
        lambda network: network.query("gain", do={"c0": 1}),
        lambda network: network.query("gain", dict.fromkeys(frame.columns[:-1], 1)),
        lambda network: network.effect("gain", "c0", (0, 2)),
    ):
        with pytest.warns(ModelWarning, match=r"Few training rows.*\['gain'\].*additive"):
            ask(many)
        ask(few)


@pytest.mark.parametrize(
    "knowledge", [{"temporal_order": [["age"], ["death"]]}, {"forbidden_edges": [("death", "age")]}]
)
def test_an_edge_that_the_gaussian_model_cannot_have_is_named(lives, knowledge, rng):
    gaussian = learner("ekga", continuous_model="gaussian", **knowledge)
    with pytest.warns(ModelWarning, match="'age' → 'death'.*additive"):
        gaussian.fit(lives)
    gaussian.fit(lives.assign(age=rng.permutation(lives["age"])))


def test_a_direction_that_only_the_model_forces_gets_half_the_votes(lives):
    def vote(**knowledge):
        structure = learner("ekga", continuous_model="gaussian", **knowledge)
        return skbn.BootstrapStructureEstimator(structure, 5).fit(lives).edge_strength_.iloc[0]

    assert vote()["direction"] == 0.5
    assert vote(temporal_order=[["death"], ["age"]])["direction"] == 1


@pytest.mark.parametrize("share", [0.2, 0.6])
def test_a_gaussian_column_that_one_value_fills_is_named(lives, rng, share):
    X = lives[["age"]].assign(debt=np.where(rng.random(1000) < share, 0, rng.lognormal(size=1000)))
    classifier = skbn.BayesianNetworkClassifier(learner("ekga", continuous_model="gaussian"))
    with pytest.warns(ModelWarning, match="One value fills .*: 'debt'\\."):
        classifier.fit(X, lives["death"])


@pytest.mark.parametrize("n_rare", [3, 10])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_small_group_keeps_its_level_and_borrows_the_slopes(rng, n_rare, share):
    frame = pd.DataFrame(rng.normal(size=(1000 + n_rare, 3)), columns=list("abc"))
    frame["rare"] = frame.index >= 1000
    frame["y"] = rng.normal(50 * frame["rare"] + 2 * frame["a"])
    frame["b"] = frame["b"].mask((rng.random(len(frame)) < share) & (frame.index <= 1000))
    graph = [(parent, "y") for parent in frame.columns[:-1]]
    network = FixedStructureEstimator(graph, continuous_model="gaussian").fit(frame).network_
    found = network.query("y", {"rare": True, "a": 1})
    assert found["mean"] == pytest.approx(52, abs=1.5)
    assert 0.7 < found["std"] < 1.5


def test_small_groups_that_differ_by_chance_share_one_level(rng):
    frame = pd.DataFrame(
        {"group": pd.Categorical(np.arange(200).repeat(2)), "y": rng.normal(size=400)}
    )
    network = FixedStructureEstimator([("group", "y")], continuous_model="gaussian").fit(frame)
    levels = network.network_.coefficients("y")["(intercept)"]
    assert levels.std() < 0.5 * frame.groupby("group")["y"].mean().std()


@every_model
@pytest.mark.parametrize("noise", [0, 0.01])
def test_tests_of_independence_survive_a_copy(rng, model, noise):
    celsius = rng.normal(15, 5, 1000)
    frame = pd.DataFrame(
        {"c": celsius, "f": rng.normal(1.8 * celsius + 32, noise), "y": rng.normal(celsius, 3)}
    )
    options = {"n_bins": {"c": [10, 20], "f": [50, 68]}} if model == "bins" else {}
    found = skeleton(learner("mmhc", continuous_model=model, **options).fit(frame))
    assert frozenset("cf") in found
    assert found & {frozenset("cy"), frozenset("fy")}


def hide_causes(n_rows, share, seed):
    """`b` causes `a`, and is missing in that share of the rows that have `a`."""
    rng = np.random.default_rng(seed)
    b = rng.random(n_rows) < 0.5
    a = rng.random(n_rows) < np.where(b, 0.85, 0.15)
    return pd.DataFrame({"a": a, "b": pd.array(b)}).mask(
        np.outer(a & (rng.random(n_rows) < share), [0, 1]) > 0
    )


def bound_b(frame):
    network = FixedStructureEstimator([("b", "a")]).fit(frame).network_
    return network.query("b", interval=0.95).iloc[1][["lower", "upper"]].to_numpy()


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_an_interval_allows_for_missing_values_whatever_else_the_table_has(rng, gaps):
    frame = hide_causes(5000, 0.8, 0)
    other = pd.Series(rng.integers(3, size=5000)).mask(rng.random(5000) < gaps)
    np.testing.assert_allclose(bound_b(frame), [0.48, 0.52], atol=0.02)
    np.testing.assert_allclose(bound_b(frame.assign(other=other)), bound_b(frame), atol=1e-3)
    complete = hide_causes(300, 0, 0)
    np.testing.assert_allclose(bound_b(complete.assign(other=other)), bound_b(complete), atol=1e-4)


@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_an_interval_covers_when_few_rows_speak_for_many():
    lower, upper = np.transpose([bound_b(hide_causes(1000, 0.95, seed)) for seed in range(60)])
    assert ((lower < 0.5) & (upper > 0.5)).mean() >= 0.9
    assert (upper - lower).mean() < 0.25


@pytest.mark.parametrize("model", ["gaussian", "additive"])
@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_so_does_that_of_a_number_also_from_a_file(rng, model, tmp_path):
    a = rng.random(2000) < 0.5
    values, widths = pd.Series(rng.normal(size=2000)), []
    for is_hidden in rng.random(2000) < 0.48, a & (rng.random(2000) < 0.96):
        frame = pd.DataFrame({"a": a, "x": values.mask(is_hidden)})
        estimator = FixedStructureEstimator([("a", "x")], continuous_model=model)
        estimator.fit(frame).network_.save(tmp_path / "network.json")
        found = BayesianNetwork.load(tmp_path / "network.json").query("x", interval=0.95)
        widths.append(found["upper"]["mean"] - found["lower"]["mean"])
    assert widths[1] > 2 * widths[0]


@every_model
@pytest.mark.filterwarnings("ignore::skbn.exceptions.MeasurementWarning")
def test_on_a_fixed_graph_an_independent_column_changes_no_answer(lives, rng, model):
    def ask(frame):
        estimator = FixedStructureEstimator([("death", "age")], continuous_model=model)
        return estimator.fit(frame).network_.query("death", {"age": 70}, interval=0.9)

    wider = lives.assign(coin=rng.integers(2, size=1000), noise=rng.normal(size=1000))
    pd.testing.assert_frame_equal(ask(wider), ask(lives), atol=1e-3)


@pytest.fixture
def walks(rng):
    days = pd.date_range("2020-01-01", periods=600)
    return pd.DataFrame(rng.normal(size=(600, 3)).cumsum(axis=0), days, list("abc"))


@pytest.mark.parametrize(
    "recast",
    [
        lambda frame: frame,
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_period("D") > frame.median(),
        lambda frame: frame.diff().rolling(3).mean(),
    ],
)
def test_rows_that_depend_on_the_rows_before_are_named(walks, recast):
    with pytest.warns(ModelWarning, match="each row depends on the rows before.*lagged"):
        learner("climb").fit(recast(walks))


def test_lagged_columns_in_a_first_tier_find_no_edges_between_unrelated_series(walks):
    lagged = walks.shift().add_suffix("_before")
    frame, tiers = lagged.join(walks).dropna(), [list(lagged), list(walks)]
    network = learner("ekga", continuous_model="gaussian", temporal_order=tiers).fit(frame).network_
    assert [network.parents[name] for name in walks] == [(name,) for name in lagged]


@pytest.mark.parametrize("load", [load_iris, load_wine, load_diabetes])
def test_a_table_that_is_only_sorted_is_no_series(load):
    frame = load(as_frame=True).frame
    for name in frame:
        assert learner("mwst", continuous="numeric").fit(frame.sort_values(name)).network_.edges


@pytest.mark.filterwarnings("error")
def test_a_new_value_that_is_too_common_for_chance_is_named(lives):
    X = pd.DataFrame({"sex": np.where(lives["age"] > 64, "female", "male")})
    classifier = skbn.BayesianNetworkClassifier().fit(X, lives["death"])
    with pytest.warns(UnseenValueWarning, match="'sex' often holds 'F'"):
        classifier.predict(X[:60].replace("female", "F"))
    X.iloc[:4, 0] = "other"
    assert len(classifier.predict(X)) == 1000
