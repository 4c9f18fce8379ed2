"""What an additive node can follow, with no arguments."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import r2_score

from skbn import (
    BayesianNetwork,
    BayesianNetworkImputer,
    BayesianNetworkRegressor,
    EKGABNStructureEstimator,
    FixedStructureEstimator,
)
from skbn.exceptions import ModelWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(X, y):
    return BayesianNetworkRegressor(random_state=0).fit(pd.DataFrame(X), y)


def predict_last_third(X, y):
    X, split = pd.DataFrame(X), 2 * len(y) // 3
    regressor = fit(X[:split], y[:split])
    low, high = regressor.predict_quantiles(X[split:], [0.05, 0.95]).T
    return (
        y[split:],
        regressor.predict(X[split:]),
        np.mean((low <= y[split:]) & (y[split:] <= high)),
    )


def assert_explains(X, y, least):
    truth, predicted, covered = predict_last_third(X, y)
    assert r2_score(truth, predicted) > least
    assert covered == pytest.approx(0.9, abs=0.04)


def fix(frame, graph, **options):
    return (
        FixedStructureEstimator(graph, continuous_model="additive", **options).fit(frame).network_
    )


@pytest.mark.parametrize(("n_states", "n_rows", "noise"), [(120, 9000, 0.1), (2000, 15_000, 0.5)])
def test_each_of_many_states_has_its_own_mean(n_states, n_rows, noise, rng):
    codes = rng.permutation(np.arange(n_rows) % n_states)
    y = rng.normal(size=n_states)[codes] + rng.normal(0, noise, n_rows)
    known = pd.Series(y[: 2 * n_rows // 3]).groupby(codes[: 2 * n_rows // 3]).mean()
    of_means = pd.Series(codes[2 * n_rows // 3 :]).map(known).fillna(0)
    towns = pd.Categorical([f"town {code}" for code in codes])
    assert_explains({"town": towns}, y, r2_score(y[2 * n_rows // 3 :], of_means) - 0.005)


@pytest.mark.parametrize("n_codes", [30, 200])
def test_codes_that_are_taken_for_numbers_lose_nothing(n_codes, rng):
    codes, means = rng.integers(n_codes, size=4500), rng.normal(size=n_codes)
    assert_explains({"code": codes}, means[codes] / means.std() + rng.normal(0, 0.33, 4500), 0.88)


@pytest.mark.parametrize(("n_features", "n_rows", "least"), [(20, 4500, 0.94), (60, 1500, 0.975)])
def test_the_target_takes_many_parents(n_features, n_rows, least, rng):
    X = rng.normal(size=(n_rows, n_features))
    assert_explains(X, X.sum(axis=1) + rng.normal(size=n_rows), least)


def test_a_network_of_more_parents_than_a_search_gives_is_saved(rng, tmp_path):
    X = rng.normal(size=(1200, 40))
    network = fit(X, X.sum(axis=1) + rng.normal(size=1200)).network_
    network.save(tmp_path / "network.json")
    assert len(BayesianNetwork.load(tmp_path / "network.json").parents["target"]) == 40


def test_a_search_gives_a_variable_twenty_parents(rng):
    frame = pd.DataFrame(rng.normal(size=(3000, 20))).add_prefix("x")
    frame["total"] = frame.sum(axis=1) + rng.normal(size=3000)
    learner = EKGABNStructureEstimator(continuous_model="additive", random_state=0)
    assert len(learner.fit(frame).network_.parents["total"]) == 20


@pytest.mark.parametrize(("n_cycles", "least"), [(6, 0.91), (40, 0.89)])
def test_a_curve_has_as_much_detail_as_the_rows_show(n_cycles, least, rng):
    x = rng.uniform(size=4500)
    assert_explains({"x": x}, np.sin(2 * np.pi * n_cycles * x) + rng.normal(0, 0.2, 4500), least)


def test_a_straight_trend_goes_on_with_a_widening_interval(rng):
    x, asked = rng.uniform(0, 10, 1000), pd.DataFrame({"x": [5, 15, 25, -10]})
    regressor = fit({"x": x}, 3 * x + rng.normal(size=1000))
    np.testing.assert_allclose(regressor.predict(asked), [15, 45, 75, -30], atol=1)
    widths = np.diff(regressor.predict_quantiles(asked, [0.05, 0.95]))[:, 0]
    assert widths[0] == pytest.approx(2 * 1.645, rel=0.1)
    assert 1.2 * widths[0] < widths[1] < widths[2] / 1.2
    with pytest.warns(ModelWarning, match="no row supports"):
        assert regressor.predict(pd.DataFrame({"x": [1e12]}))[0] == pytest.approx(30, abs=1)


@pytest.mark.parametrize("curve", [lambda x: 10 * np.tanh(x / 2), lambda x: np.minimum(x, 6)])
def test_a_curve_that_has_levelled_off_stays_level(curve, rng):
    x, far = rng.uniform(0, 10, 1000), np.array([15.0, 25.0])
    regressor = fit({"x": x}, curve(x) + rng.normal(0, 0.3, 1000))
    np.testing.assert_allclose(regressor.predict(pd.DataFrame({"x": far})), curve(far), atol=0.4)


def test_a_trend_stops_at_an_evident_bound(rng):
    x = rng.uniform(0, 10, 1000)
    regressor = fit({"x": x}, 105 - 10 * x + rng.normal(size=1000))
    assert 0 <= regressor.predict_quantiles(pd.DataFrame({"x": [20]}), [0.01])[0, 0] < 1


def test_exact_relations_are_exact(rng):
    parts, kilograms = rng.lognormal(size=(1500, 3)), rng.normal(75, 12, (1500, 1)).round()
    with_slips = parts.sum(axis=1) + 5 * (np.arange(1500) < 2)
    cases = (parts, parts.sum(axis=1)), (kilograms, 2.20462 * kilograms[:, 0]), (parts, with_slips)
    for X, y in cases:
        truth, predicted, _ = predict_last_third(X, y)
        assert np.sqrt(np.mean((truth - predicted) ** 2)) < y.std() / 200


def test_a_part_follows_from_its_total_and_the_others(rng):
    frame = pd.DataFrame(rng.lognormal(size=(1200, 3)), columns=list("abc")).round(2)
    frame["total"] = frame.sum(axis=1).round(2)
    imputer = BayesianNetworkImputer(random_state=0).fit(frame[:1000])
    for name in "a", "total":
        errors = imputer.transform(frame[1000:].assign(**{name: np.nan}))[name] - frame[name][1000:]
        assert errors.abs().quantile(0.98) < 0.011


@pytest.mark.parametrize("wild", [30, 1e12, -1e200])
@pytest.mark.parametrize("name", ["x", "y"])
def test_one_wild_cell_spoils_nothing(name, wild, rng):
    frame = pd.DataFrame({"x": rng.normal(size=3000)})
    frame["y"] = frame["x"] + rng.normal(0, 0.28, 3000)
    frame.loc[5, name] = wild
    regressor = fit(frame[["x"]][:1000], frame["y"][:1000])
    assert regressor.score(frame[["x"]][1000:], frame["y"][1000:]) > 0.92
    assert "wild" in regressor.structure_.columns_.loc[name, "note"]


def test_a_real_group_of_large_values_is_not_wild(rng):
    is_large = np.arange(2000) % 100 == 0
    y = rng.lognormal(0, 0.2, 2000) * np.where(is_large, 100, 1)
    found = fit({"is_large": is_large}, y).predict(pd.DataFrame({"is_large": [True]}), True)
    assert found[0][0] == pytest.approx(y[is_large].mean(), rel=0.05)
    assert found[1][0] == pytest.approx(y[is_large].std(), rel=0.5)


@pytest.mark.parametrize(
    ("noise", "n_rows", "error"), [(0.5, 2000, 0.5), (1, 2000, 2), (1.5, 10_000, 2.5)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_constant_added_to_a_skewed_outcome_is_its_effect(noise, n_rows, error, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n_rows), "treated": rng.random(n_rows) < 0.5})
    frame["y"] = np.exp(2 + frame["x"] / 2 + rng.normal(0, noise, n_rows)) + 5 * frame["treated"]
    effect = fix(frame, [("x", "y"), ("treated", "y")]).effect("y", "treated", (False, True))
    assert effect["effect"].item() == pytest.approx(5, abs=error)


def make_loans(rng, n_rows=1000):
    has_loan, age = rng.random(n_rows) < 0.6, rng.normal(40, 10, n_rows)
    amount = np.where(has_loan, 3 * age + rng.normal(0, 10, n_rows), np.nan)
    worry = np.where(has_loan, amount / 30, 6) + rng.normal(size=n_rows)
    return pd.DataFrame({"has_loan": has_loan, "age": age, "amount": amount, "worry": worry})


@pytest.fixture
def loans(rng):
    options = {"continuous_model": "additive", "missing": {"amount": "category"}}
    return EKGABNStructureEstimator(**options, random_state=0).fit(make_loans(rng)).network_


def test_a_number_is_missing_just_where_it_does_not_exist(loans):
    drawn = loans.sample(10_000, 0)
    assert (drawn["amount"].notna() == drawn["has_loan"].astype(bool)).mean() > 0.995
    without, with_one = (loans.query("amount", {"has_loan": flag}) for flag in (False, True))
    assert np.isnan(without["mean"])
    assert without["missing"] > 0.995 > 0.005 > with_one["missing"]
    assert with_one["mean"] == pytest.approx(120, abs=4)
    assert loans.query("has_loan", {"amount": None})[False] > 0.99
    assert loans.posteriors()["amount"]["missing"] == pytest.approx(0.4, abs=0.04)
    assert loans.most_probable({"has_loan": False})["amount"] is None
    assert (
        loans.sample(200, 0, evidence={"amount": pd.Interval(-np.inf, 100)})["amount"].le(100).all()
    )


def test_rows_with_absent_numbers_are_scored_imputed_and_added(loans, rng):
    rows = make_loans(rng, 300)
    filled = loans.impute(rows.assign(has_loan=None, worry=np.nan))
    pd.testing.assert_series_equal(filled["amount"], rows["amount"])
    assert filled["has_loan"].tolist() == rows["has_loan"].tolist()
    assert filled["worry"][~rows["has_loan"]].mean() == pytest.approx(6, abs=0.2)
    assert (
        loans.score_samples(rows) > loans.score_samples(rows.assign(has_loan=~rows["has_loan"]))
    ).all()
    assert loans.update(rows).score_samples(rows).mean() > loans.score_samples(rows).mean()


def test_absence_stays_a_state_beside_values_that_are_missing_at_random(rng):
    frame = make_loans(rng).assign(age=lambda f: f["age"].mask(rng.random(1000) < 0.2))
    graph = [("has_loan", "amount"), ("age", "amount"), ("amount", "worry")]
    network = fix(frame, graph, missing={"amount": "category"})
    assert network.query("age", {"amount": 180})["mean"] == pytest.approx(58, abs=2.5)


@pytest.mark.parametrize(
    "curve", [lambda x: 2 * x, lambda x: np.sin(x) + x / 2, lambda x: np.exp(x / 2)]
)
def test_an_update_with_shifted_numbers_is_near_one_fit_or_is_refused(curve, rng):
    def make(shift):
        x = rng.normal(shift, 1, 1000)
        return pd.DataFrame({"x": x, "y": curve(x) + rng.normal(0, 0.3, 1000)})

    old, new = make(0), make(0.7)
    network, whole = fix(old, [("x", "y")]), fix(pd.concat([old, new]), [("x", "y")])
    updated = network.update(new)
    for rows in make(0), make(0.7):
        assert np.mean(whole.score_samples(rows) - updated.score_samples(rows)) < 0.1
    with pytest.raises(ValueError, match=r"beyond its earlier range.*Fit the network again"):
        network.update(make(3))
    with_a_slip = network.update(new.assign(y=new["y"].mask(new.index == 0, 1e12)))
    means = [each.query("y", {"x": 1})["mean"] for each in (with_a_slip, updated)]
    assert means[0] == pytest.approx(means[1], abs=0.05)


@pytest.mark.parametrize("noise", [0.05, 1e-4])
@pytest.mark.parametrize("n_missing", [2, 3])
def test_the_likelihood_of_a_row_that_lacks_near_copies(noise, n_missing, rng):
    names = list("abcd")[: n_missing + 1]
    steps = rng.normal(size=(3000, len(names))) * [1, *[noise] * n_missing]
    network = fix(pd.DataFrame(steps.cumsum(axis=1), columns=names), list(pairwise(names)))
    last = np.linspace(-2.7, 2.7, 28)
    errors = network.score_samples(pd.DataFrame({names[-1]: last})) - norm.logpdf(last)
    assert abs(errors.mean()) < 0.15
    assert np.abs(errors).max() < 1  # the rows themselves tell a tail's density no better


@pytest.mark.parametrize("is_count", [True, False])
def test_the_means_of_a_skewed_number_near_zero_match_the_rows(is_count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"plan": rng.choice(list("ab"), 8000), "age": rng.normal(size=8000)})
    rates = np.exp(1 + frame["age"] / 3 - (frame["plan"] == "b") / 2) * rng.gamma(0.8, 1.25, 8000)
    frame["visits"] = rng.poisson(rates) if is_count else rates
    options = {"continuous": ["age", "visits"], "continuous_model": "additive"}
    learner = FixedStructureEstimator([("plan", "visits"), ("age", "visits")], **options)
    network = learner.fit(frame).network_
    for plan, mean in frame.groupby("plan")["visits"].mean().items():
        assert network.query("visits", {"plan": plan})["mean"] == pytest.approx(mean, rel=0.05)
