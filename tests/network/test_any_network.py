"""The questions that every network answers, whatever its nodes."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skbn import (
    BayesianNetwork,
    FixedStructureEstimator,
    datasets,
)
from skbn._inference.sampling.sampling_engine import SamplingEngine

DATA = Path(__file__).parents[1] / "data"


def random_network(seed):
    rng = np.random.default_rng(seed)
    return BayesianNetwork(
        {"b": ["a"], "c": ["b"], "x": ["a"], "y": ["b", "x"]},
        states=dict.fromkeys("abc", (0, 1, 2)),
        tables={name: rng.dirichlet([1] * 3, 1 if name == "a" else 3) for name in "abc"},
        coefficients={"x": rng.uniform(0.5, 2, (3, 2)), "y": rng.uniform(0.5, 2, (3, 3))},
    )


def fit(edges, frame):
    return FixedStructureEstimator(edges, continuous_model="gaussian").fit(frame).network_


def test_pgmpys_networks_of_either_kind_go_both_ways():
    for name in "asia", "ecoli70":
        network = datasets.load_network(name)
        back = BayesianNetwork.from_pgmpy(network.to_pgmpy())
        assert (back.states, set(back.edges)) == (network.states, set(network.edges))


@pytest.mark.parametrize("seed", range(12))
def test_the_most_probable_state_equals_brute_force(seed):
    network = random_network(seed)
    rows = pd.DataFrame(product(range(3), repeat=3), columns=list("abc")).assign(y=2.5)
    best = rows.iloc[network.score_samples(rows).argmax()].to_dict()
    found = network.most_probable({"y": 2.5})
    assert found.pop("x") == pytest.approx(network.query("x", best)["mean"])
    assert found | {"y": 2.5} == best


def test_one_query_takes_variables_of_both_types():
    network = random_network(0)
    found = network.query(["a", "x"], {"y": 2})
    assert list(found) == ["a", "x"]
    for name, answer in found.items():
        pd.testing.assert_series_equal(answer, network.query(name, {"y": 2}))


@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
@pytest.mark.parametrize("do", [None, {"x": 1.0}, {"a": 2}])
def test_the_sampling_engine_agrees_with_the_exact_one(do):
    network, evidence = random_network(1), {"y": 3, "c": {0, 2}}
    engine = SamplingEngine(network._core.definition)
    situation = engine.pose(network._core.read_evidence(evidence, None, do))
    found = situation.engine.find_marginals(situation)
    for name, exact in network.posteriors(evidence, do=do).items():
        np.testing.assert_allclose(found[name], exact, atol=0.03)


def test_the_interval_of_a_prediction_is_that_of_least_squares(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(1e6, 3, 40)
    y = 2 * x + rng.normal(0, 5, 40)
    network, at = fit([("x", "y")], pd.DataFrame({"x": x, "y": y})), 1e6 + 8
    found = network.query("y", {"x": at}, interval=0.9)
    residuals = y - np.polyval(np.polyfit(x - 1e6, y, 1), x - 1e6)
    leverage = (1 + (at - x.mean()) ** 2 / x.var()) / 40
    half = stats.t.ppf(0.95, 38) * np.sqrt(residuals @ residuals / 38 * leverage)
    estimate, lower, upper = found.loc["mean"]
    np.testing.assert_allclose([estimate - lower, upper - estimate], half, rtol=0.15)
    network.save(tmp_path / "network.json")
    loaded = BayesianNetwork.load(tmp_path / "network.json")
    pd.testing.assert_frame_equal(loaded.query("y", {"x": at}, interval=0.9), found)


def test_intervals_of_a_mixed_network_narrow_with_the_rows():
    truth, widths = random_network(0), []
    for n_rows in 150, 15_000:
        network = fit(truth.edges, truth.sample(n_rows, 0))
        found = network.query("a", {"y": 2}, interval=0.95)
        widths.append((found["upper"] - found["lower"]).mean())
    assert truth.query("a", {"y": 2}).between(found["lower"] - 0.01, found["upper"] + 0.01).all()
    assert 6 < widths[0] / widths[1] < 15
    both = network.query(["x", "y"], interval=0.95)
    assert both.index.tolist() == list(product("xy", ["mean", "std"]))


def test_an_older_file_says_why_it_has_no_interval_for_a_slope():
    network = BayesianNetwork.load(DATA / "7cd0860-gaussian.json")
    assert network.query("open", interval=0.9).shape == (2, 3)
    with pytest.raises(ValueError, match="how sure its parameters are"):
        network.query("sales", interval=0.9)


def test_quantiles_of_a_mixture_and_of_bins_agree_with_samples():
    network, levels = random_network(2), [0.05, 0.5, 0.9]
    rows = network.sample(200_000, 0, evidence={"c": 1})
    found = network.query(["x", "y"], {"c": 1}, quantiles=levels)
    np.testing.assert_allclose(found, rows[["x", "y"]].quantile(levels).T, atol=0.04)
    binned = FixedStructureEstimator([]).fit(rows.head(2000)).network_
    drawn = binned.sample(100_000, 0)["x"].quantile(levels)
    np.testing.assert_allclose(binned.query("x", quantiles=levels), drawn, atol=0.06)
    with pytest.raises(ValueError, match="'a' is a category"):
        network.query("a", quantiles=levels)
    with pytest.raises(ValueError, match="quantiles must be a level between 0 and 1"):
        network.query("x", quantiles=[5, 95])
