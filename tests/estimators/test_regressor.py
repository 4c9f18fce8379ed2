import numpy as np
import pandas as pd
import pytest
from builders import every_learner, learner, with_holes
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, cross_val_score

from skbn import BayesianNetworkRegressor
from skbn.plot import EvidenceDisplay

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])


def make_houses(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    town = rng.choice(["inner", "outer"], n_rows)
    area = rng.normal(80 + 20 * (town == "outer"), 15)
    X = pd.DataFrame({"town": town, "area": area, "noise": rng.normal(size=n_rows)})
    spread = np.where(town == "inner", 30, 10)
    return X, pd.Series(rng.normal(2 * area + 50 * (town == "inner"), spread), name="price")


def fit(model, X, y):
    return BayesianNetworkRegressor(learner("ekga", continuous_model=model)).fit(X, y)


@every_model
@pytest.mark.parametrize("share", [0, 0.3])
def test_its_intervals_cover_and_its_answers_equal_queries(model, share):
    (X, y), (new, truth) = make_houses(2000), make_houses(1500, seed=1)
    fitted, new = fit(model, with_holes(X, share), y), with_holes(new, share)
    means, deviations = fitted.predict(new, return_std=True)
    low, high = fitted.predict_quantiles(new, [0.05, 0.95]).T
    assert truth.between(low, high).mean() == pytest.approx(0.9, abs=0.04)
    assert ((truth - means) / deviations).std() == pytest.approx(1, abs=0.15)
    for row in range(4):
        asked = fitted.network_.query("price", new.iloc[row], quantiles=[0.05, 0.95])
        np.testing.assert_allclose(asked, [low[row], high[row]], atol=0.15 * deviations[row])


def test_the_default_follows_the_mean_and_the_spread():
    fitted = BayesianNetworkRegressor(random_state=0).fit(*make_houses(2000))
    rows = pd.DataFrame({"town": ["inner", "outer", "new"], "area": 90.0, "noise": 0.0})
    means, deviations = fitted.predict(rows[:2], return_std=True)
    np.testing.assert_allclose(means, [230, 180], atol=5)
    np.testing.assert_allclose(deviations, [30, 10], rtol=0.2)
    assert 185 < fitted.predict(rows)[2] < 225


@every_learner
def test_every_learner_serves(kind):
    X, y = make_houses(400)
    fitted = BayesianNetworkRegressor(learner(kind, continuous_model="additive")).fit(X, y)
    assert fitted.score(X, y) > 0.2


@pytest.mark.parametrize("name", ["price", "target"])
def test_the_target_is_last_unless_the_user_says_otherwise(name):
    X, y = make_houses(400)

    def list_children(**parameters):
        fitted = BayesianNetworkRegressor(random_state=0).set_params(**parameters).fit(X, y)
        return [child for parent, child in fitted.network_.edges if parent in ("price", "target")]

    assert not list_children()
    assert "area" in list_children(structure__temporal_order=[[name], ["area"]])
    assert list_children(structure__required_edges=[(name, "noise")]) == ["noise"]
    with pytest.raises(ValueError, match="target_last"):
        list_children(target_last="yes")


@every_model
def test_a_target_of_few_values_is_still_a_number(model):
    X, y = make_houses(500)
    predicted = fit(model, X, (y > 210).astype(int)).predict(X)
    assert predicted.mean() == pytest.approx((y > 210).mean(), abs=0.02)
    assert (predicted % 1).any()
    np.testing.assert_allclose(fit(model, X, np.full(500, 7)).predict(X), 7)


@pytest.mark.parametrize(("y", "message"), [(["a", "b"], "float"), ([1, None], "missing")])
def test_a_bad_target_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetworkRegressor().fit([[1], [2]], y)


def test_it_predicts_a_real_table_and_is_tuned_by_a_search():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = BayesianNetworkRegressor(random_state=0)
    assert cross_val_score(model, X, y, cv=3).mean() > 0.42
    search = GridSearchCV(model, {"structure__max_parents": [0, 3]}, cv=2).fit(X, y)
    assert search.best_params_ == {"structure__max_parents": 3}
    assert "target" not in search.best_estimator_.network_.states


@every_model
def test_an_explanation_equals_two_predictions(model):
    X, y = make_houses(1000)
    fitted, rows = fit(model, X, y), with_holes(X[10:30], 0.2)
    changes = fitted.explain(rows)
    assert changes.index.equals(rows.index)
    for name in X:
        expected = fitted.predict(rows) - fitted.predict(rows.assign(**{name: np.nan}))
        np.testing.assert_allclose(changes[name], expected, atol=1e-9)
    assert changes["area"].abs().mean() > 5
    assert changes["noise"].abs().median() < 0.1 * changes["area"].abs().median()


def test_the_picture_shows_the_largest_changes_of_one_row():
    X, y = make_houses(500)
    fitted = fit("additive", X, y)
    display = EvidenceDisplay.from_estimator(fitted, X, row=3, max_features=2)
    changes = fitted.explain(X).iloc[3].sort_values(key=abs, ascending=False)
    np.testing.assert_allclose([bar.get_width() for bar in display.bars_], changes[:2])
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert f"town = {X['town'][3]}" in labels
    of_series = EvidenceDisplay.from_estimator(fitted, X.iloc[3]).changes
    pd.testing.assert_series_equal(of_series, display.changes)
    with pytest.raises(ValueError, match="500 rows"):
        EvidenceDisplay.from_estimator(fitted, X)
