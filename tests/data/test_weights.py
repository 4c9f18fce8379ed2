"""A weight of 2 is two rows."""

import naive
import numpy as np
import pandas as pd
import pytest
import sklearn
from builders import edges, every_learner, learner, random_frame, skeleton, with_holes
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.ensemble import AdaBoostRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skbn import (
    BayesianNetworkClassifier,
    BayesianNetworkRegressor,
    FixedStructureEstimator,
    MarkovBlanketSelector,
    datasets,
    metrics,
)
from skbn.exceptions import WeightWarning

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")


def as_counts(frame):
    counted = frame.value_counts(dropna=False, sort=False)
    counted = counted[counted > 0]
    return counted.index.to_frame(index=False), counted.to_numpy()


def assert_same_model(found, expected, tolerance=1e-12):
    assert edges(found) == edges(expected)
    assert found.score_ == pytest.approx(expected.score_, rel=tolerance)
    for node in expected.network_.nodes:
        pd.testing.assert_frame_equal(
            found.network_.table(node), expected.network_.table(node), atol=tolerance
        )


@every_learner
@pytest.mark.parametrize("holes", [False, True])
def test_whole_weights_are_repeated_rows(kind, holes, child):
    rng = np.random.default_rng(0)
    frame, weights = child.assign(size=rng.normal(size=400)), rng.integers(4, size=400)
    frame = with_holes(frame) if holes else frame
    repeated = frame.loc[frame.index.repeat(weights)]
    binning = learner(kind, continuous_model="bins")
    fitted = clone(binning).fit(frame, sample_weight=weights)
    assert_same_model(fitted, binning.fit(repeated))
    assert fitted.score(frame, sample_weight=weights) == pytest.approx(fitted.score(repeated))


@pytest.mark.parametrize("kind", ["ekga", "mwst", "tan", "mmhc"])
def test_counts_too_large_to_repeat_give_the_score_of_their_rows(kind):
    frame = datasets.sample_network("asia", 400_000, random_state=0)[0]
    table, counts = as_counts(frame)
    fitted, expected = learner(kind).fit(table, sample_weight=counts), learner(kind).fit(frame)
    assert skeleton(fitted) == skeleton(expected)
    assert_same_model(fitted, FixedStructureEstimator(fitted.network_).fit(frame))


def test_large_counts_with_missing_values_invent_no_edges():
    frame, truth = datasets.sample_network("asia", 400_000, random_state=0)
    holed = with_holes(frame, 0.2)
    table, counts = as_counts(holed)
    fitted = learner("ekga").fit(table, sample_weight=counts)
    assert skeleton(fitted) == set(map(frozenset, truth.edges))
    expected = FixedStructureEstimator(fitted.network_).fit(holed)
    assert fitted.score(holed.head(500)) == pytest.approx(expected.score(holed.head(500)))


@every_learner
@pytest.mark.parametrize("criterion", ["bdeu", "bic"])
def test_fractional_weights_are_scored_exactly_in_any_order(kind, criterion):
    frame, weights = random_frame([2, 3] * 7, 300), np.random.default_rng(0).uniform(0.1, 2, 300)
    estimator = learner(kind, criterion=criterion, weighting="counts")
    fitted = clone(estimator).fit(frame, sample_weight=weights)
    expected = naive.graph_score(frame, edges(fitted), criterion, weights=weights)
    assert fitted.score_ == pytest.approx(expected, abs=1e-8)
    options = {"criterion": criterion, "sample_weight": weights, "weighting": "counts"}
    assert metrics.structure_score(fitted, frame, **options) == pytest.approx(expected, abs=1e-8)
    backwards = estimator.fit(frame.iloc[::-1, ::-1], None, weights[::-1])
    assert edges(backwards) == edges(fitted)


@every_learner
def test_weights_undo_a_biased_sample(kind):
    """Taking more of the rows where two independent coins agree makes them look dependent."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(6000, 2)), columns=["a", "b"])
    chances = np.where(frame["a"] == frame["b"], 0.9, 0.3)
    taken = rng.random(6000) < chances
    for weights, expected in (None, 0.75), (0.45 / chances[taken], 0.5):
        network = learner(kind).fit(frame[taken], sample_weight=weights).network_
        assert network.query("b", {"a": 1})[1] == pytest.approx(expected, abs=0.03)


def test_a_weighted_sample_screens_as_well_as_all_its_rows():
    frame, truth = datasets.sample_network("child", 40_000, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 1.3, 40_000)
    assert metrics.cpdag_f1(truth, learner("ekga").fit(frame, sample_weight=weights)) == 1


def test_rows_of_no_weight_leave_no_trace():
    X, y = pd.DataFrame({"a": ["x", "y", "z", None], "b": [0, 1, np.inf, 1]}), [0, 1, 2, 1]
    fitted = BayesianNetworkClassifier(learner("k2", missing="error")).fit(X, y, [1, 1, 0, 0])
    assert fitted.network_.states == {"a": ("x", "y"), "b": (0, 1), "class": (0, 1)}
    assert fitted.classes_.tolist() == [0, 1]


def test_an_identifier_is_one_whatever_its_rows_weigh(asia):
    frame = asia.assign(id=[f"p{row}" for row in range(len(asia))])
    fitted = learner("mwst").fit(frame, sample_weight=np.arange(len(asia)) % 9 + 1)
    assert "id" not in fitted.network_.nodes


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "-1.0 in row 1"),
        ([1, 1, np.inf], "inf in row 2"),
        (pd.Series([1, None, 1], dtype="Int64"), "nan in row 1"),
        ([0, 0, 0], "zero in every row"),
        ([1, 1], "each of the 3 rows"),
        ([1e308, 1e308, 1], "Scale it down"),
        ("weight", r"not a name. Pass X.pop\('weight'\)"),
        (["a", "b", "c"], "a number for each row"),
    ],
)
def test_bad_weights_are_refused_everywhere(weights, message):
    X, y = [[0], [1], [1]], [0, 1, 1]
    estimators = learner("ekga"), BayesianNetworkClassifier(), MarkovBlanketSelector()
    for call in *(own.fit for own in estimators), learner("k2").fit(X).score:
        with pytest.raises((ValueError, TypeError), match=f"sample_weight.*{message}"):
            call(X, y, sample_weight=weights)


@pytest.mark.parametrize("is_discrete", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_survey_weights_give_independent_columns_no_edges(is_discrete, seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(3, size=(2000, 12)) if is_discrete else rng.normal(size=(2000, 12))
    weights, estimator = rng.lognormal(0, 1.2, 2000), learner("ekga")
    scores = []
    for scaled in 5000 * weights, weights / weights.mean(), weights / weights.sum():
        assert not edges(estimator.fit(cells, sample_weight=scaled))
        scores.append(estimator.score_)
    np.testing.assert_allclose(scores, scores[0], rtol=1e-6, atol=1e-6)


def test_relative_weights_are_worth_their_effective_sample_size(child):
    weights = np.random.default_rng(0).lognormal(9, 0.7, len(child)).round()
    with pytest.raises(
        ValueError, match=r"whole numbers.*weighting='counts'.*weighting='relative'"
    ):
        learner("climb").fit(child, sample_weight=weights)
    network = learner("climb", weighting="relative").fit(child, sample_weight=weights).network_
    effective_rows, name = weights.sum() ** 2 / (weights**2).sum(), child.columns[0]
    assert 10 < len(network.edges) < 30
    assert network.counts(name).to_numpy().sum() == pytest.approx(effective_rows)
    updated = network.update(child, weights, weighting="relative")
    assert updated.counts(name).to_numpy().sum() == pytest.approx(2 * effective_rows)
    with pytest.raises(ValueError, match="weighting must be one of"):
        learner("climb", weighting="survey").fit(child)


def test_a_table_of_counts_with_fractions_is_not_taken_for_a_survey(asia):
    table = asia.iloc[:, 2:6].value_counts().reset_index()
    counts = table.pop("count")
    with pytest.raises(ValueError, match=r"fractions.*weighting='counts'.*weighting='relative'"):
        learner("ekga").fit(table, sample_weight=counts + 0.5)
    assert edges(learner("ekga", weighting="counts").fit(table, sample_weight=counts + 0.5))
    with pytest.warns(WeightWarning, match="If they are shares"):
        learner("ekga").fit(table, sample_weight=counts / counts.sum())


def test_equal_shares_are_no_weights_at_all():
    X, y = load_diabetes(return_X_y=True)
    regressor = BayesianNetworkRegressor(random_state=0)
    expected = regressor.fit(X, y).predict(X)
    found = regressor.fit(X, y, sample_weight=np.full(len(y), 1 / len(y))).predict(X)
    np.testing.assert_array_equal(found, expected)
    assert AdaBoostRegressor(regressor, n_estimators=2, random_state=0).fit(X, y).score(X, y) > 0.4


def test_weights_pass_through_pipelines_and_routing(asia):
    y, weights = asia.pop("bronc"), np.random.default_rng(0).uniform(0.2, 1.5, len(asia))
    direct = learner("ekga").fit(asia, sample_weight=weights)
    pipeline = make_pipeline(FunctionTransformer(), learner("ekga"))
    pipeline.fit(asia, ekgabnstructureestimator__sample_weight=weights)
    assert pipeline.score(asia, sample_weight=weights) == direct.score(asia, None, weights)

    train, test = next(KFold(2).split(asia))
    fold = learner("ekga").fit(asia.iloc[train], sample_weight=weights[train])
    with sklearn.config_context(enable_metadata_routing=True):
        routed, selector, classifier = (
            own.set_fit_request(sample_weight=True)
            for own in (
                learner("ekga").set_score_request(sample_weight=True),
                MarkovBlanketSelector(random_state=0),
                BayesianNetworkClassifier().set_score_request(sample_weight=True),
            )
        )
        results = cross_validate(routed, asia, cv=2, params={"sample_weight": weights})
        grid = {"bayesiannetworkclassifier__augmented": [True, False]}
        scoring = get_scorer("accuracy").set_score_request(sample_weight=True)
        search = GridSearchCV(make_pipeline(selector, classifier), grid, scoring=scoring, cv=2)
        best = search.fit(asia, y, sample_weight=weights).best_estimator_
    assert results["test_score"][0] == fold.score(asia.iloc[test], sample_weight=weights[test])
    share = np.average(y == "yes", weights=weights)
    assert best[-1].network_.query("bronc")["yes"] == pytest.approx(share, abs=1e-3)
    assert best[0].structure_.score_ == pytest.approx(
        MarkovBlanketSelector().fit(asia, y, weights).structure_.score_
    )
