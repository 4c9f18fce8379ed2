"""Every learner with Gaussian variables: on samples, on real tables, and on awkward ones."""

import pickle

import numpy as np
import pandas as pd
import pytest
from builders import TREES, edges, every_learner, learner, random_mixed_frame, skeleton, with_holes
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB

import skbn
from skbn import FixedStructureEstimator, datasets, metrics
from skbn.exceptions import ApproximationWarning

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def gaussian(kind="ekga", **parameters):
    return learner(kind, continuous_model="gaussian", **parameters)


@pytest.fixture
def clinic():
    truth = skbn.BayesianNetwork(
        {
            "smokes": ["sex"],
            "height": ["sex"],
            "weight": ["height"],
            "lungs": ["smokes", "age"],
        },
        coefficients={
            "age": [45, 12],
            "height": [[164, 6], [177, 7]],
            "weight": [-60, 0.8, 8],
            "lungs": [[5, -0.02, 0.3], [5, -0.04, 0.4]],
        },
        states={"sex": ["f", "m"], "smokes": [False, True]},
        tables={"sex": [0.5, 0.5], "smokes": [[0.8, 0.2], [0.5, 0.5]]},
    )
    return truth.sample(1500, 0), truth


@every_learner
@pytest.mark.parametrize("blank_share", [0, 0.1])
def test_every_learner_finds_the_edges_of_a_mixed_table(kind, blank_share, clinic):
    frame, truth = clinic
    known = {"class_column": "sex"} if kind == "tan" else {}
    fitted = gaussian(kind, **known).fit(with_holes(frame, blank_share))
    assert skeleton(fitted) >= set(map(frozenset, truth.edges)) - {frozenset(["age", "lungs"])}
    assert len(edges(fitted)) <= (9 if kind in ("tan", "k2") else 7)
    assert all(child not in truth.states for p, child in edges(fitted) if p not in truth.states)
    fresh = truth.sample(1000, 1)
    assert fitted.score(fresh) > truth.score_samples(fresh).mean() - (0.3 if kind in TREES else 0.1)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).score(fresh), fitted.score(fresh)
    )


@every_learner
@pytest.mark.parametrize("n_discrete", [0, 2])
def test_units_layout_and_repeats_do_not_change_the_graph(kind, n_discrete):
    frame, rng = random_mixed_frame(n_discrete, 7, 300), np.random.default_rng(0)
    weights, numbers = rng.integers(1, 3, 300), list(frame)[n_discrete:]
    fitted = gaussian(kind).fit(frame, sample_weight=weights)
    units = rng.choice([-1e-6, 3.7, 1e8], 7)
    changed = frame.assign(**(frame[numbers] + 1000) * units).iloc[:, ::-1]
    other = gaussian(kind, continuous=numbers).fit(
        changed.iloc[np.arange(300).repeat(weights)[::-1]]
    )
    if kind != "bootstrap":  # which draws a row of weight 2 by other random numbers
        assert edges(other) == edges(fitted)
        shift = weights.sum() * np.log(np.abs(units)).sum()
        assert other.score_ + shift == pytest.approx(fitted.score_)
    assert edges(gaussian(kind, continuous=numbers).fit(changed, sample_weight=weights)) == edges(
        fitted
    )


@every_learner
def test_constraints_hold(kind, clinic):
    knowledge = {
        "required_edges": [("age", "weight")],
        "forbidden_edges": [("sex", "height")],
        "temporal_order": [["lungs"], ["age"]],
    }
    found = edges(gaussian(kind, **knowledge).fit(clinic[0]))
    assert ("age", "weight") in found
    assert not found & {("sex", "height"), ("age", "lungs")}
    with pytest.raises(ValueError, match="cannot have the Gaussian parent"):
        gaussian(kind, required_edges=[("age", "smokes")]).fit(clinic[0])


@pytest.mark.parametrize(
    ("name", "least"), [("random", 0.97), ("ecoli70", 0.85), ("magic-niab", 0.9)]
)
def test_the_default_recovers_large_graphs_with_any_number_of_threads(name, least):
    truth = (
        datasets.make_gaussian_network(60, 6, 0)
        if name == "random"
        else datasets.load_network(name)
    )
    frame = truth.sample(5000, 0)
    fitted = gaussian().fit(frame)
    assert metrics.cpdag_f1(truth, fitted) > least
    assert edges(gaussian(n_jobs=2).fit(frame)) == edges(fitted)
    scored = metrics.structure_score(fitted, frame, criterion="bic", continuous_model="gaussian")
    assert fitted.score_ == pytest.approx(scored)


@pytest.mark.parametrize("kind", ["ekga", "climb"])
def test_only_a_discrete_child_is_held_to_four_parents(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.c_[rng.normal(size=(5000, 8)), rng.integers(2, size=(5000, 6))])
    frame["sum"] = frame.iloc[:, :8].sum(axis=1) + rng.normal(size=5000)
    frame["vote"] = frame.iloc[:, 8:14].sum(axis=1) > 3
    tiers = [list(range(14)), ["sum", "vote"]]
    parents = gaussian(kind, temporal_order=tiers).fit(frame).network_.parents
    assert (len(parents["sum"]), len(parents["vote"])) == (8, 4)
    limited = gaussian(kind, temporal_order=tiers, max_parents=2).fit(frame).network_.parents
    assert max(map(len, limited.values())) == 2


def awkward_tables():
    rng = np.random.default_rng(0)
    base = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc"))
    yield "constant", base.assign(flat=2.5)
    yield "copied", base.assign(twin=base["a"], triplet=base["a"], scaled=-3 * base["a"])
    yield "collinear", base.assign(total=base.sum(axis=1))
    yield "wide", pd.DataFrame(rng.normal(size=(8, 40)))
    yield "large", base + 1e9
    yield "lonely", base.assign(group=["rare"] + ["x", "y"] * 29 + ["other"], c=base["c"] + 9)
    yield "tied", base.assign(g=np.arange(60) % 2, dose=np.arange(60) % 2 * base["a"].round(1))
    yield "one row", base.head(1)
    yield "two rows", base.head(2).assign(g=["x", "y"])
    yield "blank", with_holes(base.assign(empty=np.nan, g=np.arange(60) % 3, twin=base["a"]), 0.5)


@pytest.mark.parametrize("kind", ["ekga", "paper", "climb", "mmhc", "tan"])
@pytest.mark.parametrize(
    ("name", "frame"), [*awkward_tables()], ids=lambda own: own if isinstance(own, str) else ""
)
@pytest.mark.filterwarnings("ignore::skbn.exceptions.SkbnWarning")
def test_awkward_tables_give_finite_scores(kind, name, frame):
    fitted = gaussian(kind).fit(frame)
    assert np.isfinite(
        [fitted.score_, *fitted.score_samples(frame), *fitted.history_["best_fitness"]]
    ).all()
    assert all(np.isfinite(own).all() for own in fitted.network_.posteriors().values())
    if name == "copied" and kind == "ekga":
        assert fitted.network_.query("scaled", {"twin": 1.0})["mean"] == pytest.approx(-3, abs=1e-3)


def test_coefficients_are_weighted_least_squares(clinic):
    (frame, truth), weights = clinic, np.random.default_rng(0).uniform(0.5, 1.5, 1500)
    fixed = FixedStructureEstimator(truth, continuous_model="gaussian", weighting="counts")
    network = fixed.fit(frame, sample_weight=weights).network_
    for smokes, found in network.coefficients("lungs").iterrows():
        rows, own = frame[frame["smokes"] == smokes], weights[frame["smokes"] == smokes]
        line = np.polyfit(rows["age"], rows["lungs"], 1, w=own**0.5)
        spread = (
            np.average((rows["lungs"] - np.polyval(line, rows["age"])) ** 2, weights=own) ** 0.5
        )
        np.testing.assert_allclose(found, [*line[::-1], spread], rtol=1e-6)
        assert network.counts("lungs").loc[smokes, "rows"] == pytest.approx(own.sum())


def test_em_reaches_the_greatest_likelihood_where_missing_values_depend_on_other_cells(clinic):
    from scipy.optimize import minimize

    frame, _ = clinic
    frame = frame[["sex", "height", "weight"]].head(600)
    holed = frame.assign(
        sex=frame["sex"].mask(frame["weight"] > 80),
        height=frame["height"].mask(frame["weight"] < 68),
    )
    fixed = FixedStructureEstimator(
        [("sex", "height"), ("height", "weight")], continuous_model="gaussian"
    )
    network = fixed.fit(holed).network_

    def loss(x):
        coefficients = {"height": x[1:5].reshape(2, 2), "weight": x[5:]}
        other = skbn.BayesianNetwork(
            network.parents,
            coefficients=coefficients,
            states=network.states,
            tables={"sex": [x[0], 1 - x[0]]},
        )
        return -other.score_samples(holed).sum()

    parts = (
        network.table("sex").iloc[:, 0],
        network.coefficients("height"),
        network.coefficients("weight"),
    )
    start = np.concatenate([np.ravel(part) for part in parts])
    scales = np.array([0.01, 0.3, 0.3, 0.3, 0.3, 0.3, 0.002, 0.3])
    assert (
        minimize(lambda z: loss(start + scales * z), np.zeros(8), options={"maxiter": 5}).fun
        > loss(start) - 0.05
    )
    assert holed["sex"].eq("m").sum() / holed["sex"].count() < 0.42 < network.query("sex")["m"]


def test_patterns_of_missing_values_make_no_edges_and_hide_none():
    rng = np.random.default_rng(0)
    chain = pd.DataFrame(rng.normal(size=(4000, 3)).cumsum(axis=1), columns=list("abc"))
    wave = np.arange(4000) % 2 == 0
    halves = chain.assign(a=chain["a"].mask(wave), c=chain["c"].mask(~wave), wave=wave)
    assert skeleton(gaussian().fit(halves)) == {frozenset("ab"), frozenset("bc")}
    with pytest.warns(ApproximationWarning, match="'a' is missing wherever 'wave' is True"):
        FixedStructureEstimator([("wave", "a")], continuous_model="gaussian").fit(halves)
    seldom = chain.assign(c=chain["c"].where(np.arange(4000) < 80))
    assert skeleton(gaussian().fit(seldom)) == {frozenset("ab"), frozenset("bc")}
    truth = datasets.make_gaussian_network(20, 3, 0)
    assert metrics.cpdag_f1(truth, gaussian().fit(with_holes(truth.sample(2000, 0), 0.2))) > 0.85


def test_the_classifier_beats_naive_bayes_on_a_real_table():
    X, y = load_wine(return_X_y=True)
    classifier = skbn.BayesianNetworkClassifier(gaussian(continuous="numeric"))
    ours, naive = (
        cross_val_score(own, X, y, cv=3, scoring="neg_log_loss")
        for own in (classifier, GaussianNB())
    )
    assert ours.mean() > naive.mean()
    assert (
        classifier.fit(with_holes(pd.DataFrame(X[:, :8]), 0.1), y).score(pd.DataFrame(X[:, :8]), y)
        > 0.9
    )


def test_without_further_edges_the_classifier_is_gaussian_naive_bayes():
    X, y = load_wine(return_X_y=True)
    classifier = skbn.BayesianNetworkClassifier(gaussian(continuous="numeric", max_parents=1))
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(classifier.fit(X, y).predict_proba(X), expected, atol=0.005)


def test_the_selector_and_a_grid_search_take_gaussian_variables(clinic):
    frame, _ = clinic
    selector = skbn.MarkovBlanketSelector(gaussian()).fit(
        frame.drop(columns="smokes"), frame["smokes"]
    )
    assert set(selector.get_feature_names_out()) == {"sex", "lungs", "age"}
    search = GridSearchCV(learner("ekga"), {"continuous_model": ["bins", "gaussian"]}, cv=2).fit(
        frame
    )
    assert search.best_params_ == {"continuous_model": "gaussian"}


def test_a_column_in_n_bins_is_binned_and_can_be_a_discrete_parent(clinic):
    frame, _ = clinic
    network = gaussian(n_bins={"age": [45]}, required_edges=[("age", "smokes")]).fit(frame).network_
    assert len(network.states["age"]) == 2
    assert network.query("lungs", {"age": 70})["mean"] < network.query("lungs", {"age": 20})["mean"]
    assert set(network.sample(5, 0, evidence={"age": 70})["age"]) == {70}
    assert network.impute(frame.head(3).assign(age=np.nan))["age"].between(20, 70).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"continuous_model": "normal"}, "continuous_model must be"),
        ({"continuous_model": "bins", "criterion": "bge"}, "'bge' needs"),
        ({"criterion": "bge"}, "all Gaussian"),
        ({"missing": "category"}, "'age' is Gaussian"),
        ({"missing": "error"}, "'age' has missing"),
        ({"max_parents": "many"}, "max_parents"),
    ],
)
def test_a_bad_setting_names_its_fault(parameters, message, clinic):
    frame = clinic[0].assign(age=clinic[0]["age"].shift())
    with pytest.raises(ValueError, match=message):
        gaussian().set_params(**parameters).fit(frame)


def test_a_table_without_continuous_columns_is_discrete(asia):
    fitted = gaussian().fit(asia)
    assert edges(fitted) == edges(learner("ekga").fit(asia))
    assert fitted.network_.query("lung", {"smoke": "yes"})["yes"] > 0.05


def test_other_dtypes_give_the_same_model(clinic):
    import polars

    frame = clinic[0].round({"height": 0, "age": 0}).astype({"sex": str, "smokes": bool})
    expected = gaussian(continuous="numeric").fit(frame).score_
    typed = frame.astype({"height": "Int64", "age": "int16", "weight": "Float64", "lungs": object})
    for other in typed, polars.DataFrame(frame.to_dict("list")):
        fitted = gaussian(continuous="numeric").fit(other)
        assert fitted.score_ == pytest.approx(expected)
        assert np.isfinite(fitted.score(other))


def test_a_poor_first_graph_does_not_lower_the_price_of_edges():
    networks = [datasets.make_gaussian_network(50, 8, seed) for seed in (1, 8)]
    scores = [metrics.cpdag_f1(own, gaussian().fit(own.sample(1000, 0))) for own in networks]
    assert np.mean(scores) > 0.98
