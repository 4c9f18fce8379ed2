"""Evidence that a continuous variable lies in a range."""

import numpy as np
import pandas as pd
import pytest

from skbn import FixedStructureEstimator

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")


@pytest.fixture(scope="module", params=["bins", "gaussian", "additive"])
def network(request):
    rng = np.random.default_rng(0)
    retired = rng.random(3000) < 0.3
    age = rng.normal(40 + 25 * retired, 10).round()
    frame = pd.DataFrame({"retired": retired, "age": age, "pulse": rng.normal(60 + age / 2, 5)})
    edges = [("retired", "age"), ("age", "pulse")]
    return FixedStructureEstimator(edges, continuous_model=request.param).fit(frame).network_


@pytest.mark.parametrize(
    ("name", "interval"),
    [
        ("age", pd.Interval(20, 89)),
        ("age", pd.Interval(47, 58)),
        ("age", pd.Interval(47, 58, "left")),
        ("age", pd.Interval(60, np.inf)),
        ("pulse", pd.Interval(80.0, 83.5, "both")),
    ],
)
def test_a_range_gives_what_the_samples_within_it_do(network, name, interval):
    everyone, evidence = network.sample(400_000, 0, keep_rules=False), {name: interval}
    within = everyone[pd.IntervalIndex([interval]).get_indexer(everyone[name]) == 0]
    share = within["retired"].astype(float).mean()
    assert network.query("retired", evidence)[True] == pytest.approx(share, abs=0.025)
    assert network.posteriors(evidence)["retired"][True] == pytest.approx(share, abs=0.025)
    median = network.query(name, evidence, quantiles=[0.5])[0.5]
    assert median == pytest.approx(within[name].median(), abs=1)
    drawn = network.sample(2000, 0, evidence=evidence)[name]
    assert all(value in interval for value in drawn)
    assert drawn.mean() == pytest.approx(within[name].mean(), abs=0.08 * within[name].std() + 0.02)
    bounds = network.query("retired", evidence, interval=0.9).loc[True]
    assert 0 < bounds["upper"] - bounds["lower"] < 0.2


def test_a_pair_is_refused_with_the_way_to_a_range(network):
    with pytest.raises(ValueError, match=r"pd.Interval\(20, 89\)"):
        network.query("retired", {"age": (20, 89)})
    with pytest.raises(ValueError, match="has no width"):
        network.query("retired", {"age": pd.Interval(20, 20)})
    with pytest.raises(ValueError, match="'age' is continuous"):
        network.query("pulse", do={"age": pd.Interval(20, 89)})
