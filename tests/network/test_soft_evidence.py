"""Likelihoods in place of an observed state."""

import numpy as np
import pandas as pd
import pytest
from builders import make_network, random_tables

from skbn import FixedStructureEstimator, datasets
from skbn.plot import EffectDisplay, NetworkDisplay

ASIA = datasets.load_network("asia")
XRAY = {"xray": {"yes": 0.7, "no": 0.2}}


@pytest.mark.parametrize("seed", range(12))
def test_every_answer_equals_brute_force(seed):
    graph, tables = random_tables(seed, size=6, n_states=(2, 4))
    network, rng = make_network(graph, tables), np.random.default_rng(seed)
    likelihoods = {v: rng.exponential(size=tables[v].shape[-1]) for v in (0, 1, 2)}
    operands = [part for v in range(6) for part in (tables[v], [*graph[v], v])]
    operands += [part for v, numbers in likelihoods.items() for part in (numbers, [v])]
    joint = np.einsum(*operands, range(6))[..., 1]
    joint /= joint.sum()
    known = {"evidence": {5: 1}, "likelihoods": likelihoods}
    expected = joint.sum(axis=(1, 2, 4)).ravel()
    np.testing.assert_allclose(network.query([0, 3], **known), expected)
    for v, posterior in network.posteriors(**known).items():
        np.testing.assert_allclose(posterior, np.einsum(joint, range(5), [v]))
    assert joint[tuple(network.most_probable(**known).values())] == pytest.approx(joint.max())
    drawn = network.sample(4000, 0, **known)[0].value_counts(normalize=True, sort=False)
    np.testing.assert_allclose(drawn, joint.sum(axis=(1, 2, 3, 4)), atol=0.04)


@pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
def test_it_reweighs_a_category_in_any_model(model):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ill": rng.random(1000) < 0.3, "old": rng.random(1000) < 0.5})
    frame["fever"] = rng.normal(37 + 2 * frame["ill"] + frame["ill"] * frame["old"], 0.7)
    edges = [("ill", "fever"), ("old", "fever")]
    network = FixedStructureEstimator(edges, continuous_model=model).fit(frame).network_
    soft = {"ill": {True: 0.8, False: 0.1}}
    weighed = network.query("ill", {"fever": 38}) * [0.1, 0.8]
    found = network.query("ill", {"fever": 38}, likelihoods=soft)
    np.testing.assert_allclose(found, weighed / weighed.sum(), atol=0.02)
    shares = network.query("ill", likelihoods=soft)
    effects = [network.effect("fever", "old", (False, True), {"ill": ill}) for ill in shares.index]
    effect = network.effect("fever", "old", (False, True), likelihoods=soft, interval=0.9)
    assert effect.iloc[0, 0] == pytest.approx(shares @ np.ravel(effects), abs=0.05)
    curve = EffectDisplay.from_estimator(network, "fever", "old", likelihoods=soft, interval=None)
    assert np.ptp(curve.curve["estimate"]) == pytest.approx(effect.iloc[0, 0], abs=0.05)
    if model != "bins":
        variance = network.covariance(["fever"], likelihoods=soft).iloc[0, 0]
        assert variance == pytest.approx(network.query("fever", likelihoods=soft)["std"] ** 2)
        with pytest.raises(ValueError, match="'fever' is continuous"):
            network.query("ill", likelihoods={"fever": [0.5, 0.5]})


def test_a_dict_a_series_and_a_list_agree_at_any_scale():
    expected = ASIA.query("lung", likelihoods=XRAY)
    for numbers in pd.Series({"no": 2, "yes": 7}), [7e-300, 2e-300]:
        np.testing.assert_allclose(ASIA.query("lung", likelihoods={"xray": numbers}), expected)
    bars = NetworkDisplay(ASIA, likelihoods=XRAY).plot().bars_["lung"]
    assert bars[0].get_width() / bars[1].get_width() == pytest.approx(np.divide(*expected))


def test_a_posterior_is_refused_as_evidence_and_taken_as_likelihoods():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 300)}).assign(y=lambda f: f["x"] > 0.5)
    network = FixedStructureEstimator([("x", "y")], n_bins=3).fit(frame).network_
    posterior = network.query("x", {"y": True})
    for given in posterior, posterior.to_dict():
        with pytest.raises(ValueError, match="pass likelihoods="):
            network.query("y", {"x": given})
    assert network.query("y", likelihoods={"x": posterior})[True] > 0.8
    assert network.query("x", {"x": [0.9, 0.05, 0.05]}).iloc[1] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"likelihoods": {"xray": {"yes": 1}}}, "lack 'no'"),
        ({"likelihoods": {"xray": {"yes": 1, "Nay": 1}}}, "'Nay' is not a state"),
        ({"likelihoods": {"xray": [1, 1, 1]}}, "2 states, but 3 likelihoods"),
        ({"likelihoods": {"xray": [0, 0]}}, "not all zero"),
        ({"likelihoods": {"xray": [1, -1]}}, "none negative"),
        ({"likelihoods": {"xray": ["1", np.nan]}}, "finite numbers"),
        ({"likelihoods": {"xray": 0.7}}, "map states to numbers"),
        ({"likelihoods": {"x-ray": [1, 1]}}, "Did you mean 'xray'"),
        ({"likelihoods": XRAY, "evidence": {"xray": "no"}}, "both evidence and likelihoods"),
        ({"likelihoods": XRAY, "do": {"xray": "no"}}, "Observe it or set it"),
        ({"likelihoods": {"either": [0, 1]}, "evidence": {"tub": "yes"}}, "impossible"),
    ],
)
def test_bad_likelihoods_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ASIA.query("lung", **arguments)
