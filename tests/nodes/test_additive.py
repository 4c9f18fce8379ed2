"""Smooth regressions as nodes: their fits, their score, and the network's answers."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from builders import TREES, edges, every_learner, learner, skeleton, with_holes
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score

import skbn
from skbn import BayesianNetwork, FixedStructureEstimator
from skbn._io.json_format import KINDS
from skbn.plot import NetworkDisplay

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
GRAPH = [("dose", "level"), ("level", "ill"), ("ill", "cost"), ("dose", "visits")]


def make_patients(n_rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    dose = rng.uniform(-2, 2, n_rows)
    level = dose**2 + rng.normal(0, 0.4, n_rows)
    ill = rng.random(n_rows) < expit(2 * level - 3)
    cost = np.where(rng.random(n_rows) < 0.4, 0.1, rng.lognormal(2 + 2 * ill, 0.5))
    columns = {"dose": dose, "level": level, "ill": ill, "cost": cost}
    return pd.DataFrame(columns | {"visits": rng.poisson(np.exp(1.5 + dose / 2))})


def fit(frame, graph=GRAPH):
    options = {"continuous": "numeric", "continuous_model": "additive"}
    return FixedStructureEstimator(graph, **options).fit(frame).network_


@pytest.fixture(scope="module")
def network():
    return fit(make_patients())


@every_learner
@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_every_learner_finds_curved_edges(kind, share):
    frame = with_holes(make_patients(600), share)
    fitted = learner(kind, continuous="numeric", continuous_model="additive").fit(frame)
    assert len(skeleton(fitted) & set(map(frozenset, GRAPH))) >= 4 - (kind in (*TREES, "k2"))
    assert np.isfinite(fitted.score(frame))


def test_independent_columns_get_no_edges_and_a_number_may_cause_a_category():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.lognormal(size=(1000, 12))).assign(town=rng.integers(9, size=1000))
    assert not edges(learner("ekga", continuous_model="additive").fit(noise))
    tiers = [["level"], ["ill"]]
    fitted = learner("ekga", continuous_model="additive", temporal_order=tiers)
    assert edges(fitted.fit(make_patients()[["level", "ill"]])) == {("level", "ill")}


def test_weights_equal_repeated_rows(never_repeating):
    frame, weights = make_patients(300), np.random.default_rng(0).integers(1, 20, 300)
    options = {"continuous": "numeric", "continuous_model": "additive"}
    weighted = FixedStructureEstimator(GRAPH, **options).fit(frame, sample_weight=weights)
    repeated = fit(frame.loc[frame.index.repeat(weights)])
    difference = weighted.score_samples(frame) - repeated.score_samples(frame)
    assert np.abs(difference).mean() < 0.05


def test_answers_follow_the_curves(network):
    for dose in -1.5, 0, 1:
        found = network.query("level", {"dose": dose})
        assert found["mean"] == pytest.approx(dose**2, abs=0.15)
        assert found["std"] == pytest.approx(0.4, abs=0.1)
    assert network.query("ill", do={"level": 2})[True] == pytest.approx(expit(1), abs=0.06)
    assert network.query("level", {"dose": 1e9})["mean"] == pytest.approx(4, abs=0.5)


def test_densities_integrate_to_one(network):
    grid = np.linspace(-40, 40, 80_001)
    given = pd.DataFrame({"dose": [1.9]})
    joint = network.score_samples(pd.DataFrame({"dose": 1.9, "level": grid}))
    assert np.trapezoid(np.exp(joint - network.score_samples(given)), grid) == pytest.approx(
        1, abs=2e-3
    )


def test_summed_and_sampled_answers_agree_with_integration(network):
    grid = np.linspace(-2, 6, 2001)
    rows = pd.DataFrame({"dose": 1.0, "level": grid, "cost": 60.0})
    both = [np.exp(network.score_samples(rows.assign(ill=ill))) for ill in (False, True)]
    summed = network.query("level", {"dose": 1.0, "ill": True})["mean"]
    assert summed == pytest.approx(np.average(grid, weights=both[1]), abs=0.02)
    sampled = network.query("level", {"dose": 1.0, "cost": 60.0})["mean"]
    assert sampled == pytest.approx(np.average(grid, weights=sum(both)), abs=0.03)


def test_samples_have_the_columns_types(network):
    frame, drawn = make_patients(), network.sample(20_000, 0)
    assert not (drawn["visits"] % 1).any()
    assert drawn["visits"].min() == 0
    assert (drawn["cost"] == 0.1).mean() == pytest.approx(0.4, abs=0.03)
    assert drawn["dose"].between(-2, 2).all()
    np.testing.assert_allclose(drawn.astype(float).mean(), frame.mean(), rtol=0.05, atol=0.03)


def test_it_is_saved_as_json_and_a_damaged_file_is_refused(network, tmp_path):
    path, frame = tmp_path / "network.json", make_patients(50, seed=1)
    network.save(path)
    document = json.loads(path.read_text())
    assert document["version"] == 4
    loaded = BayesianNetwork.load(path)
    np.testing.assert_array_equal(loaded.score_samples(frame), network.score_samples(frame))
    pd.testing.assert_frame_equal(loaded.sample(5, 0), network.sample(5, 0))
    both = [each.query("level", {"dose": 1}, interval=0.9) for each in (loaded, network)]
    np.testing.assert_allclose(*both, rtol=1e-3)
    shared = "slopes", "curvature", "products", "bases", "stray_share", "step"
    for place, own in (1, ("residuals", "unit", "least")), (3, ("thresholds",)):
        for field in *shared, *own:
            damaged = json.loads(path.read_text())
            damaged["variables"][place][field] = [[1.0]]
            (tmp_path / "damaged.json").write_text(json.dumps(damaged))
            with pytest.raises(ValueError, match=repr(frame.columns[place])):
                BayesianNetwork.load(tmp_path / "damaged.json")
    document["variables"][1]["curvature"]["columns"] = [[-1.0]]
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"curvature of 'level'.*negative"):
        BayesianNetwork.load(path)


def make_clinic(n_rows=1500):
    rng, frame = np.random.default_rng(0), make_patients(n_rows)
    sex = rng.choice(["f", "m"], n_rows)
    stays = rng.random(n_rows) < 0.2 + 0.5 * frame["ill"] + 0.2 * (sex == "m")
    return frame.assign(sex=sex, stays=stays, smokes=rng.random(n_rows) < 0.2 + 0.2 * (sex == "m"))


CLINIC = [*GRAPH, ("ill", "stays"), ("sex", "stays"), ("sex", "smokes")]


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_category_under_categories_is_a_table(share):
    frame = with_holes(make_clinic(), share)
    network = fit(frame, CLINIC)
    shares = frame.groupby(["ill", "sex"])["stays"].agg(lambda stays: stays.astype(float).mean())
    np.testing.assert_allclose(network.table("stays")[True], shares, atol=0.04)
    assert network.counts("stays").to_numpy().sum() == len(frame[["ill", "sex", "stays"]].dropna())
    assert not network.query("sex", {"smokes": True}).attrs  # exact, so it has no error to report
    with pytest.raises(ValueError, match="'ill' is additive"):
        network.table("ill")


def test_a_category_whose_configurations_have_few_rows_stays_a_regression():
    with pytest.raises(ValueError, match="'stays' is additive"):
        fit(make_clinic(35), CLINIC).table("stays")


def test_a_network_of_every_kind_of_node_is_saved_and_loaded(tmp_path):
    frame = make_clinic().assign(fee=lambda f: (f["level"] + 9).where(f["ill"]))
    options = {"continuous_model": "additive", "missing": {"fee": "category"}}
    learned = FixedStructureEstimator([*CLINIC, ("ill", "fee")], **options).fit(frame)
    network = learned.network_.do({"visits": 3})
    network.save(tmp_path / "network.json")
    loaded, rows = BayesianNetwork.load(tmp_path / "network.json"), frame[:50].assign(visits=3)
    assert {type(node) for node in loaded._core.definition.values()} == set(KINDS)
    np.testing.assert_array_equal(loaded.score_samples(rows), network.score_samples(rows))
    pd.testing.assert_frame_equal(loaded.table("stays"), network.table("stays"))
    pd.testing.assert_frame_equal(loaded.sample(5, 0), network.sample(5, 0))


def test_the_classifier_and_the_selector_take_it_on_a_real_table():
    X, y = load_wine(return_X_y=True)
    structure = learner("ekga", continuous="numeric", continuous_model="additive")
    assert cross_val_score(skbn.BayesianNetworkClassifier(structure), X, y, cv=3).mean() > 0.93
    noisy = np.column_stack([X, np.random.default_rng(0).normal(size=(len(y), 5))])
    kept = skbn.MarkovBlanketSelector(structure).fit(noisy, y).get_support()
    assert kept[:13].sum() > 3 > 3 * kept[13:].sum()


def test_quantiles_agree_with_samples_and_only_a_drawn_answer_has_an_error(network):
    levels = [0.1, 0.5, 0.9]
    summed = network.query("level", {"dose": 1.0}, quantiles=levels)
    drawn = network.sample(40_000, 0, evidence={"dose": 1.0})["level"].quantile(levels)
    np.testing.assert_allclose(summed, drawn, atol=0.03)
    assert not summed.attrs
    sampled = network.query("level")
    error = sampled.attrs["standard_error"][0]
    assert error == pytest.approx(sampled["std"] / np.sqrt(20_000), rel=0.6)
    assert len(network.posteriors()["ill"].attrs["standard_error"]) == 2


@pytest.mark.parametrize("offset", [0, 1e15])
def test_wild_or_distant_values_give_a_file_that_opens(offset, tmp_path):
    values = offset + np.random.default_rng(0).standard_cauchy(600) ** 3
    network = fit(pd.DataFrame({"x": values}), [])
    network.save(tmp_path / "network.json")
    drawn = BayesianNetwork.load(tmp_path / "network.json").sample(2000, 0)["x"]
    assert drawn.median() == pytest.approx(np.median(values), abs=0.5, rel=0)


def test_intervals_are_as_wide_as_the_estimates_vary():
    """The three kinds of curvature: of a number, of two states, and of more."""
    found = []
    for seed in range(24):
        frame = make_patients(400, seed)
        frame["ward"] = pd.cut(frame["visits"], [-1, 2, 5, 99], labels=list("abc")).astype(str)
        graph = [("dose", "level"), ("level", "ill"), ("dose", "ward")]
        network = fit(frame[["dose", "level", "ill", "ward"]], graph)
        questions = ("level", {"dose": 1}), ("ill", {"level": 1.5}), ("ward", {"dose": 0})
        found.append([network.query(*q, interval=0.95).iloc[0].to_numpy() for q in questions])
    estimates, lower, upper = np.transpose(found)
    ratios = (upper - lower).mean(axis=1) / (2 * 1.96 * estimates.std(axis=1, ddof=1))
    assert ((ratios > 0.7) & (ratios < 1.6)).all(), ratios
    assert ((lower[1] < 0.5) & (upper[1] > 0.5)).mean() > 0.85


def test_a_sampled_interval_is_about_that_of_a_proportion(network):
    found = network.query("ill", interval=0.95).iloc[1]
    expected = 2 * 1.96 * np.sqrt(found["probability"] * (1 - found["probability"]) / 2000)
    assert found["upper"] - found["lower"] == pytest.approx(expected, rel=0.3)


def test_an_order_among_states_helps_and_is_kept(tmp_path):
    rng = np.random.default_rng(0)
    skills = pd.DataFrame(rng.normal(size=(2150, 3)), columns=list("abc"))
    grades = pd.qcut(skills.sum(axis=1) + rng.logistic(size=2150), 7, labels=list("GFEDCBA"))
    frame, graph = skills.assign(grade=grades), [(name, "grade") for name in "abc"]
    ranked = fit(frame[:150], graph)
    unranked = fit(frame.assign(grade=grades.cat.as_unordered())[:150], graph)
    assert (ranked.score_samples(frame[150:]) - unranked.score_samples(frame[150:])).mean() > 0.02
    ranked.save(tmp_path / "network.json")
    drawn = BayesianNetwork.load(tmp_path / "network.json").sample(5, 0)
    assert drawn["grade"].dtype == grades.dtype


@pytest.fixture(scope="module")
def copies():
    """Each of a, b and c nearly equals the one before."""
    noise = np.random.default_rng(0).normal(size=(3000, 3)) * [1, 0.05, 0.05]
    return fit(pd.DataFrame(noise.cumsum(axis=1), columns=list("abc")), [("a", "b"), ("b", "c")])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [-0.2, 1.3, 2.0])
def test_draws_among_near_copies_agree_with_integration(copies, value):
    grid = value + np.linspace(-0.6, 0.6, 301)
    rows = pd.DataFrame({"a": grid.repeat(301), "b": np.tile(grid, 301), "c": value})
    densities = np.exp(copies.score_samples(rows)) * (grid[1] - grid[0]) ** 2
    median = grid[np.searchsorted(densities.reshape(301, -1).sum(1).cumsum(), densities.sum() / 2)]
    found = copies.query("a", {"c": value}, quantiles=[0.5])
    assert found[0.5] == pytest.approx(median, abs=0.01)
    assert 0 < found.attrs["standard_error"][0] < 0.01
    row = pd.DataFrame({"a": [np.nan], "b": np.nan, "c": value})
    assert copies.impute(row)["a"][0] == pytest.approx(median, abs=0.12)
    assert copies.score_samples(row)[0] == pytest.approx(np.log(densities.sum()), abs=0.3)


@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_the_answer_for_a_row_does_not_depend_on_its_batch(network):
    frame = with_holes(make_patients(40, seed=1), 0.4)
    whole, part = network.impute(frame), network.impute(frame.iloc[::-3])
    pd.testing.assert_frame_equal(whole.loc[part.index], part, check_dtype=False)
    scores = network.score_samples(frame)[::-3]
    np.testing.assert_allclose(network.score_samples(frame.iloc[::-3]), scores)


def test_imputed_values_agree_with_queries(network):
    frame = with_holes(make_patients(30, seed=1).assign(ill=None), 0.3).assign(level=np.nan)
    expected = [network.query("level", row) for _, row in frame.iterrows()]
    means, deviations = np.transpose(expected)
    errors = (network.impute(frame)["level"] - means) / deviations
    assert np.sqrt((errors**2).mean()) < 0.2


def test_values_that_are_missing_at_random_leave_no_bias():
    frame = make_patients(3000)
    is_hidden = frame["ill"] & (np.random.default_rng(1).random(3000) < 0.8)
    hidden = frame.assign(level=frame["level"].mask(is_hidden))
    network = fit(hidden)
    assert hidden["level"].mean() < frame["level"].mean() - 0.4
    assert network.query("level")["mean"] == pytest.approx(frame["level"].mean(), abs=0.06)


def test_a_column_that_is_nearly_empty_is_warned_of():
    frame = make_patients(400)
    with pytest.warns(skbn.exceptions.ApproximationWarning, match=r"Over 78% .* \['level'\]"):
        fit(frame.assign(level=frame["level"][:60]))


def test_it_is_drawn(network):
    display = NetworkDisplay(network, evidence={"dose": 1.0}).plot()
    texts = " ".join(text.get_text() for text in display.ax_.texts)
    assert re.search(r"level\n[01]\.\d+ ± 0\.[34]", texts)
