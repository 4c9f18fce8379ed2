"""With no arguments, the table decides the model, and held-out rows the classifier's form."""

import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, learner
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbn import (
    BayesianNetworkClassifier,
    BayesianNetworkImputer,
    BayesianNetworkRegressor,
    FixedStructureEstimator,
    HillClimbStructureEstimator,
    datasets,
    metrics,
)

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")


@pytest.fixture
def patients():
    return load_diabetes(as_frame=True, scaled=False).frame[["sex", "bmi", "s5", "target"]]


@every_learner
@pytest.mark.parametrize("as_codes", [False, True])
def test_a_discrete_table_gets_tables(kind, as_codes, child):
    frame = child.apply(lambda column: column.factorize()[0]) if as_codes else child
    frame = frame.assign(ward=np.arange(400) % 15)
    found, binned = learner(kind).fit(frame), learner(kind, continuous_model="bins").fit(frame)
    assert (edges(found), found.score_) == (edges(binned), binned.score_)
    for node in frame:
        pd.testing.assert_frame_equal(found.network_.table(node), binned.network_.table(node))


@every_learner
def test_a_mixed_table_gets_the_additive_model(kind, patients):
    found = learner(kind).fit(patients)
    additive = learner(kind, continuous_model="additive").fit(patients)
    assert list(found.network_.states) == ["sex"]
    np.testing.assert_array_equal(found.score_samples(patients), additive.score_samples(patients))
    assert metrics.structure_score(found, patients) == pytest.approx(found.score_, rel=0.05)


@pytest.mark.parametrize(
    ("n_bins", "binned"),
    [(3, {"bmi", "s5", "target"}), ({"bmi": [25, 30]}, {"bmi"}), ("auto", set())],
)
def test_n_bins_says_what_is_binned(n_bins, binned, patients):
    assert set(learner("ekga", n_bins=n_bins).fit(patients).network_.bin_edges) == binned


def test_a_hidden_variable_has_the_others_binned(patients):
    graph = [("kind", "bmi"), ("kind", "s5"), ("kind", "target")]
    fixed = FixedStructureEstimator(graph, categories={"kind": [0, 1]}, n_init=2, random_state=0)
    assert "bmi" in fixed.fit(patients.assign(kind=None)).network_.bin_edges


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_a_column_of_noise_leaves_a_discrete_graph_as_good(name):
    losses = []
    for seed in range(3):
        frame, truth = datasets.sample_network(name, 2000, random_state=seed)
        noisy = frame.assign(noise=np.random.default_rng(seed).normal(size=2000))
        found = [learner("ekga").fit(table).network_.edges for table in (frame, noisy)]
        losses.append(-np.diff([metrics.cpdag_f1(truth.edges, graph) for graph in found]))
    assert np.mean(losses) < 0.05


@pytest.mark.parametrize("wrapper", [BayesianNetworkRegressor, BayesianNetworkClassifier])
@pytest.mark.parametrize("structure", [learner("ekga", population_size=20), learner("climb")])
def test_a_learner_that_is_passed_keeps_the_good_defaults(wrapper, structure):
    X, y = load_diabetes(return_X_y=True)
    y = y if wrapper is BayesianNetworkRegressor else y > 140
    own, passed = wrapper(random_state=0).fit(X, y), wrapper(structure).fit(X, y)
    assert passed.score(X, y) == pytest.approx(own.score(X, y), abs=0.01)


def test_so_does_one_that_is_passed_to_the_imputer(patients):
    imputer = BayesianNetworkImputer(HillClimbStructureEstimator()).fit(patients)
    assert not imputer.network_.bin_edges


def draw_classes(problem, n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    if problem == "sum of six":
        X = rng.normal(size=(n_rows, 6))
        return X, X.sum(axis=1) > 0
    if problem == "weak shifts":
        return rng.normal(size=(n_rows, 100)) + 0.3 * y[:, None], y
    return rng.normal(size=(n_rows, 20)) * (1 + 0.6 * y[:, None]), y


@pytest.mark.parametrize(
    ("problem", "n_rows", "slack"),
    [("sum of six", 1500, 0.01), ("weak shifts", 80, 0.04), ("spreads", 250, 0.05)],
)
def test_the_classifier_is_near_the_better_of_two_simple_ones(problem, n_rows, slack):
    X, y = draw_classes(problem, n_rows + 2000)
    ours, *others = (
        model.fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:])
        for model in (BayesianNetworkClassifier(random_state=0), GaussianNB(), LogisticRegression())
    )
    assert ours > max(others) - slack


def test_it_has_the_probabilities_of_a_regression_on_a_real_table():
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    ours, theirs = (
        log_loss(y_test, model.fit(X, y).predict_proba(X_test))
        for model in (
            BayesianNetworkClassifier(random_state=0),
            make_pipeline(StandardScaler(), LogisticRegression()),
        )
    )
    assert ours < theirs + 0.03


def test_categories_keep_their_tables_unless_a_regression_is_far_better(child):
    y = child.pop("Disease")
    chosen, augmented = (
        BayesianNetworkClassifier(augmented=form, random_state=0).fit(child, y)
        for form in ("auto", True)
    )
    np.testing.assert_array_equal(chosen.predict_proba(child), augmented.predict_proba(child))
    grades = np.random.default_rng(0).integers(5, size=(2000, 6))
    passes = grades.sum(axis=1) > 12
    classifier = BayesianNetworkClassifier(random_state=0).fit(grades[:500], passes[:500])
    assert classifier.score(grades[500:], passes[500:]) > 0.98


@pytest.mark.parametrize(
    "options", [{"max_parents": 2}, {"temporal_order": [["class"], ["x0"]]}, {"n_bins": 4}]
)
def test_a_learner_that_asks_for_more_keeps_the_class_as_a_parent(options):
    fitted = BayesianNetworkClassifier(learner("ekga", **options)).fit(
        *draw_classes("sum of six", 300)
    )
    assert all("class" in fitted.network_.parents[f"x{place}"] for place in range(6))
