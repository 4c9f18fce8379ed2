"""Rows in which an experiment set some variables."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from builders import edges, every_learner, learner, random_mixed_frame, with_holes
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skbn
from skbn import BayesianNetwork, FixedStructureEstimator, datasets, metrics
from skbn.plot import NetworkDisplay

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.MeasurementWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
CHAIN = [("a", "b"), ("b", "c")]


def make_chain(n_rows=1500, seed=0, is_discrete=False):
    """In a third of the rows `b` is set, and to other values than it has by itself."""
    rng = np.random.default_rng(seed)
    is_set = rng.random(n_rows) < 1 / 3
    if is_discrete:
        a = rng.random(n_rows) < 0.3
        b = np.where(is_set, rng.random(n_rows) < 0.8, a ^ (rng.random(n_rows) < 0.1))
        c = b ^ (rng.random(n_rows) < 0.15)
    else:
        a = rng.normal(size=n_rows)
        b = np.where(is_set, rng.normal(1, 1, n_rows), rng.normal(a, 0.5))
        c = rng.normal(b, 0.5)
    return pd.DataFrame({"c": c, "a": a, "b": b}), np.where(is_set, "b", None)


@every_learner
@every_model
def test_every_learner_finds_the_directions(kind, model):
    frame, targets = make_chain()
    options, y = {"continuous_model": model, "n_bins": 3}, None
    if kind == "tan":
        y = frame.index % 2
    if kind == "k2":
        options["order"] = ["a", "b", "c"]
    fitted = learner(kind, **options).fit(frame, y, interventions=targets)
    assert edges(fitted) >= set(CHAIN)
    assert set(metrics.cpdag(fitted).directed) >= set(CHAIN)


def test_settled_directions_reach_pictures_votes_and_files(tmp_path):
    frame, targets = make_chain(is_discrete=True)
    fitted = learner("bootstrap").fit(frame, interventions=targets)
    assert fitted.edge_strength_["direction"].tolist()[:2] == [1, 1]
    fitted.network_.save(tmp_path / "chain.json")
    assert not NetworkDisplay(BayesianNetwork.load(tmp_path / "chain.json")).plot().undirected_
    assert not metrics.cpdag(learner("ekga").fit(frame)).directed
    once = np.where(frame.index == 0, "b", None)
    assert not metrics.cpdag(learner("ekga").fit(frame, interventions=once)).directed


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_the_score_is_that_of_each_family_on_its_own_rows(model):
    frame, targets = make_chain(is_discrete=model == "bins")
    options = {"continuous_model": model, "criterion": "bic"}

    def score(graph, rows):
        return metrics.structure_score(graph, rows, **options)

    free = frame[pd.isna(targets)]
    expected = score([("b", "c")], frame) - score([], frame[["b"]])
    expected += score([("a", "b")], free[["a", "b"]]) - score([], free[["a"]])
    fitted = learner("ekga", arc_penalty=0, **options).fit(frame, interventions=targets)
    assert fitted.score_ == pytest.approx(expected)
    assert fitted.history_["best_fitness"].iloc[-1] == pytest.approx(expected)
    found = metrics.structure_score(CHAIN, frame, interventions=targets, **options)
    assert found == pytest.approx(expected)


@every_model
@pytest.mark.parametrize("is_discrete", [False, True])
@pytest.mark.parametrize("share", [0, 0.25])
def test_the_parameters_ignore_values_that_were_set(model, is_discrete, share):
    frame, targets = make_chain(6000, is_discrete=is_discrete)
    fixed = FixedStructureEstimator(CHAIN, continuous_model=model)
    network = fixed.fit(with_holes(frame, share), interventions=targets).network_
    if is_discrete:
        assert network.query("a")[True] == pytest.approx(0.3, abs=0.02)
        assert network.query("b", {"a": False})[True] == pytest.approx(0.1, abs=0.025)
        assert network.query("b", {"a": True})[True] == pytest.approx(0.9, abs=0.03)
    else:
        drawn = network.sample(20_000, 0)
        np.testing.assert_allclose(drawn[["a", "b"]].mean(), 0, atol=0.07)
        assert drawn["b"].var() == pytest.approx(1.25, abs=0.12)
        assert drawn["a"].corr(drawn["b"]) > (0.7 if model == "bins" else 0.87)


@pytest.mark.parametrize("n_states", [3, 200])
def test_em_drops_the_factor_of_a_dense_and_of_a_sparse_table(n_states):
    """A missing `a` has only a set child, so those rows say nothing of it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(n_states, size=3000), "z": rng.integers(2, size=3000)})
    frame["b"] = np.where(frame.index < 1000, 0, (frame["a"] + frame["z"]) % n_states)
    fixed = FixedStructureEstimator([("a", "b"), ("z", "b")], smoothing="bdeu", continuous=None)
    expected = fixed.fit(frame[1000:]).network_
    frame["a"] = frame["a"].where(frame.index >= 1000)
    found = fixed.fit(frame, interventions=["b"] * 1000 + [None] * 2000).network_
    for name in "ab":
        np.testing.assert_allclose(found.table(name), expected.table(name), atol=1e-4)


@every_model
def test_a_search_with_missing_values_keeps_the_directions(model):
    frame, targets = make_chain(is_discrete=model == "bins")
    fitted = learner("ekga", continuous_model=model).fit(
        with_holes(frame, 0.15), None, None, targets
    )
    assert edges(fitted) == set(CHAIN)


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_weights_order_and_threads_change_nothing(model):
    frame, rng = random_mixed_frame(6, 7, 400), np.random.default_rng(0)
    frame = frame if model == "gaussian" else frame.round().astype(int)
    targets = pd.Series(rng.choice([*frame.columns[::3], None], 400))
    weights = rng.integers(3, size=400)
    options = {"continuous_model": model}
    weighted = learner("ekga", **options).fit(frame, None, weights, targets)
    rows = rng.permutation(frame.index.repeat(weights))
    repeated = learner("ekga", n_jobs=2, **options)
    repeated.fit(frame.iloc[rows, ::-1], interventions=targets[rows])
    assert edges(weighted) == edges(repeated)
    assert weighted.score_ == pytest.approx(repeated.score_)


def test_many_rows_are_screened_with_their_experiments():
    truth, parts, targets = datasets.load_network("sachs"), [], []
    for seed, (name, states) in enumerate(truth.states.items()):
        parts += [truth.sample(1000, 3 * seed + k, do={name: s}) for k, s in enumerate(states)]
        targets += [name] * 3000
    fitted = learner("ekga").fit(pd.concat(parts), interventions=targets)
    assert edges(fitted) == set(truth.edges)


@every_model
def test_a_variable_that_is_always_set_gets_no_parents(model):
    frame, targets = make_chain()[0], ["b"] * 1500
    fitted = learner("ekga", continuous_model=model).fit(with_holes(frame), interventions=targets)
    assert fitted.network_.parents["b"] == ()
    with pytest.raises(ValueError, match="sets 'b' in every row"):
        FixedStructureEstimator(CHAIN).fit(frame, interventions=targets)


def test_every_way_to_write_them_agrees():
    frame, targets = make_chain(300, is_discrete=True)
    is_b, is_c = targets == "b", frame.index % 4 == 0
    lists = [["b"] * int(b) + ["c"] * int(c) for b, c in zip(is_b, is_c, strict=True)]
    forms = [
        pd.DataFrame({"b": is_b, "c": is_c, "a": False}),
        pd.DataFrame({"first": targets, "second": np.where(is_c, "c", "")}),
        pd.Series([set(names) or np.nan for names in lists], index=frame.index[::-1]),
        [names[0] if len(names) == 1 else tuple(names) for names in lists],
    ]
    expected = metrics.structure_score(CHAIN, frame, interventions=lists)
    assert expected != metrics.structure_score(CHAIN, frame)
    for form in forms:
        assert metrics.structure_score(CHAIN, frame, interventions=form) == expected


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ("target", r"X\.pop"),
        (["b"], "each of the 4 rows"),
        (["b", "none", "b", "b"], "names 'none'"),
        (["b,c"] * 4, "names 'b,c'"),
        (np.eye(4, 3, dtype=bool), "DataFrame of booleans"),
        (pd.DataFrame({"d": [True] * 4}), "names 'd'"),
    ],
)
def test_bad_interventions_are_named(targets, message):
    with pytest.raises((TypeError, ValueError), match=message):
        learner("ekga").fit(make_chain(4)[0], interventions=targets)


@every_model
def test_scores_take_the_values_that_were_set_as_given(model):
    (frame, targets), (new, new_targets) = make_chain(), make_chain(60, seed=1)
    fitted = FixedStructureEstimator(CHAIN, continuous_model=model).fit(frame, None, None, targets)
    score = fitted.network_.score_samples
    of_b = score(new[["a", "b"]]) - score(new[["a"]])
    expected = score(new) - np.where(new_targets == "b", of_b, 0)
    np.testing.assert_allclose(fitted.score_samples(new, interventions=new_targets), expected)
    assert fitted.score(new, interventions=new_targets) == pytest.approx(expected.mean())


def test_they_are_routed_through_pipelines_and_cross_validation():
    frame, targets = make_chain(is_discrete=True)
    pipeline = make_pipeline(FunctionTransformer(), learner("ekga"))
    pipeline.fit(frame, ekgabnstructureestimator__interventions=targets)
    assert set(metrics.cpdag(pipeline).directed) == set(CHAIN)
    expected = [
        learner("ekga")
        .fit(frame.iloc[train], interventions=targets[train])
        .score(frame.iloc[test], interventions=targets[test])
        for train, test in KFold().split(frame)
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        # Before 1.8, scikit-learn's default scorer passes nothing on to a pipeline.
        scores_pipelines = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8)
        for model in [pipeline[-1], pipeline] if scores_pipelines else [pipeline[-1]]:
            found = cross_val_score(model, frame, params={"interventions": targets})
            np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    "estimator",
    [
        skbn.BayesianNetworkClassifier(augmented=False),
        skbn.BayesianNetworkRegressor(),
        skbn.BayesianNetworkImputer(),
        skbn.MarkovBlanketSelector(),
    ],
)
def test_the_other_estimators_take_them(estimator):
    frame, targets = make_chain()
    y = frame.pop("c")
    estimator.fit(frame, y if sklearn.base.is_regressor(estimator) else y > 0, None, targets)
    assert ("a", "b") in metrics.cpdag(estimator.structure_).directed
