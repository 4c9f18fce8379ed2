"""Samples and densities keep the shape of a continuous column, with bins and without."""

import numpy as np
import pandas as pd
import pytest
from builders import learner

from skbn import BayesianNetwork, BayesianNetworkClassifier, FixedStructureEstimator
from skbn.exceptions import ModelWarning

shaped = pytest.mark.parametrize("model", ["bins", "additive"])
COLUMNS = {
    "skewed": lambda rng, n: rng.lognormal(0, 1.2, n),
    "skewed to the left": lambda rng, n: -rng.lognormal(0, 1.2, n),
    "counts": lambda rng, n: rng.negative_binomial(1, 0.02, n),
    "a spike": lambda rng, n: np.where(rng.random(n) < 0.3, 12.5, rng.gamma(2, 10, n)),
    "two modes": lambda rng, n: rng.normal(1e6 + 50 * (rng.random(n) < 0.3)),
    "narrow floats": lambda rng, n: rng.exponential(size=n).astype(np.float32),
}
every_column = pytest.mark.parametrize("shape", COLUMNS)


def fit(values, model, **options):
    estimator = FixedStructureEstimator([], continuous=["x"], continuous_model=model)
    return estimator.fit(pd.DataFrame({"x": values}), **options).network_


@shaped
@every_column
@pytest.mark.parametrize("seed", range(2))
def test_samples_reproduce_the_mean_and_the_quantiles(model, shape, seed):
    values = COLUMNS[shape](np.random.default_rng(seed), 5000)
    network = fit(values, model)
    drawn = network.sample(200_000, 0)["x"]
    assert drawn.mean() == pytest.approx(
        values.mean(dtype=float), abs=0.015 * values.std(dtype=float)
    )
    for level in 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99:
        for found in drawn.quantile(level), network.query("x", quantiles=[level]).item():
            found = np.rint(found) if shape == "counts" else found
            assert (
                (values < found - 1e-6).mean() - 0.006
                < level
                < (values <= found + 1e-6).mean() + 0.006
            )
    assert (drawn % 1).any() == (shape != "counts")
    assert (drawn == 12.5).mean() == pytest.approx((values == 12.5).mean(), abs=0.005)


@shaped
@every_column
def test_a_density_integrates_to_one_and_falls_on_both_sides(model, shape):
    values = COLUMNS[shape](np.random.default_rng(0), 300).astype(float)
    network, low, high = fit(values, model), values.min(), values.max()
    beyond = (high - low) * np.geomspace(1e-6, 1e4, 5000)
    inside = np.interp(np.linspace(0, 299, 200_000), range(300), np.sort(values))
    grid = np.concatenate(
        [low - beyond[::-1], np.union1d(inside, np.linspace(low, high, 10**5)), high + beyond]
    )
    scores = network.score_samples(pd.DataFrame({"x": grid}))
    assert np.trapezoid(np.exp(scores), grid) == pytest.approx(1, abs=1e-3)
    assert (np.diff(scores[:1500]) > 0).all()
    assert (np.diff(scores[-1500:]) < 0).all()
    assert max(scores[0], scores[-1]) < scores[5000:-5000].min() - 20


def test_weights_give_the_shape_of_repeated_rows(never_repeating):
    rng = np.random.default_rng(0)
    values, weights = rng.lognormal(size=400), rng.integers(1, 9, 400)
    weighted = fit(values, "bins", sample_weight=weights)
    repeated, rows = fit(values.repeat(weights), "bins"), pd.DataFrame({"x": values})
    np.testing.assert_allclose(
        weighted.score_samples(rows), repeated.score_samples(rows), atol=1e-6
    )


@pytest.mark.parametrize("suffix", ["json", "bif", "xmlbif", "net", "xdsl"])
@pytest.mark.filterwarnings("ignore::skbn.exceptions.PortabilityWarning")
def test_every_format_keeps_the_shape(suffix, tmp_path):
    network = fit(np.random.default_rng(0).lognormal(size=900), "bins")
    network.save(path := tmp_path / f"network.{suffix}")
    pd.testing.assert_frame_equal(BayesianNetwork.load(path).sample(50, 0), network.sample(50, 0))
    if suffix == "json":
        path.write_text(path.read_text().replace('"pieces": [[', '"pieces": [[-'))
        with pytest.raises(ValueError, match="bins of 'x' must have one or more pieces"):
            BayesianNetwork.load(path)


@pytest.fixture
def shares():
    rng = np.random.default_rng(0)
    share = rng.integers(11, size=2000) / 10
    return pd.DataFrame({"share": share, "wins": rng.random(2000) < share})


@shaped
@pytest.mark.parametrize(("far", "near"), [(1000, 1), (-1000, 0)])
@pytest.mark.filterwarnings("error")
def test_a_value_far_beyond_the_rows_is_named(shares, model, far, near):
    estimator = FixedStructureEstimator([("share", "wins")], continuous_model=model)
    network = estimator.fit(shares).network_
    classifier = BayesianNetworkClassifier(estimator).fit(shares[["share"]], shares["wins"])
    for ask in (
        lambda value: network.query("wins", {"share": value}),
        lambda value: network.query("wins", do={"share": value}),
        lambda value: network.posteriors({"share": value})["wins"],
        lambda value: network.do({"share": value}).query("wins"),
        lambda value: network.impute(pd.DataFrame({"share": [value], "wins": None}))["wins"] * 1.0,
        lambda value: classifier.predict_proba(pd.DataFrame({"share": [value]})),
    ):
        with pytest.warns(ModelWarning, match=f"'share' is {far}, but .* from about 0 to 1"):
            found = ask(far)
        np.testing.assert_allclose(
            np.asarray(found, float), np.asarray(ask(near), float), atol=0.01
        )


def test_narrow_floats_as_evidence_fall_into_the_bins_that_fit_gave_them(shares):
    narrow = shares.astype({"share": np.float32})
    network = learner("ekga", n_bins={"share": [0.7]}).fit(narrow).network_
    expected, cell = network.query("wins", {"share": 0.7}), np.float32(0.7)
    assert expected[True] > 0.8
    for evidence in {"share": cell}, {"share": [cell]}, pd.Series({"share": cell}):
        pd.testing.assert_series_equal(network.query("wins", evidence), expected)


@pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
def test_an_ordered_category_is_sampled_as_one(shares, model):
    frame = shares.assign(size=pd.qcut(shares["share"], 3, labels=["small", "medium", "large"]))
    network = learner("ekga", continuous_model=model).fit(frame).network_
    for each in network, network.do({"size": "small"}):
        assert each.sample(3, 0)["size"].dtype == frame["size"].dtype
