"""The classifier and the selector among scikit-learn's other tools, on tables as they come."""

import numpy as np
import pandas as pd
import pytest
from builders import learner, with_holes
from scipy.special import logit
from sklearn.datasets import load_wine
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import BayesianNetworkClassifier, MarkovBlanketSelector, metrics
from skbn.exceptions import SkbnWarning, UnseenValueWarning
from skbn.plot import EvidenceDisplay, NetworkDisplay


def make_customers(n_rows=1500):
    rng = np.random.default_rng(0)
    leaves = pd.Series(rng.random(n_rows) < 0.4, name="leaves")
    columns = {
        "balance": np.rint(rng.lognormal(8 + 1.5 * leaves)).astype(int),
        "children": rng.poisson(0.3 + 0.5 * leaves).clip(0, 3),
        "plan": np.where(rng.random(n_rows) < 0.2 + 0.5 * leaves, "monthly", "yearly"),
    }
    return pd.DataFrame(columns), leaves


@pytest.mark.filterwarnings("error")
def test_the_defaults_take_large_whole_numbers_as_continuous():
    X, y = make_customers()
    assert cross_val_score(BayesianNetworkClassifier(), X, y, scoring="roc_auc").mean() > 0.88
    assert MarkovBlanketSelector().fit(X, y).support_.all()


def test_integer_codes_lose_nothing():
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=(1000, 1))
    y = rng.permutation(40)[codes[:, 0]] % 2
    assert cross_val_score(BayesianNetworkClassifier(), codes, y).mean() == 1
    smooth = rng.random(1000) < codes[:, 0] / 40
    binning = BayesianNetworkClassifier().set_params(structure__continuous_model="bins")
    assert len(binning.fit(codes, smooth).network_.states["x0"]) < 8


def test_a_count_that_an_imputer_fills_with_a_fraction_is_summed_out():
    X, y = make_customers()
    X = X[["balance", "children"]]
    model = make_pipeline(
        SimpleImputer().set_output(transform="pandas"), BayesianNetworkClassifier()
    )
    rows = X[:3].assign(children=[np.nan, 0, 1])
    with pytest.warns(UnseenValueWarning, match="'children' holds 0.5.*read as categories"):
        found = model.fit(X, y).predict_proba(rows)
    np.testing.assert_allclose(found, model[-1].predict_proba(rows))


def test_a_constraint_may_always_call_y_the_class():
    X, y = make_customers(300)
    model = BayesianNetworkClassifier(learner("ekga", forbidden_edges=[("class", "plan")]))
    X = X[["children", "plan"]]
    assert ("class", "plan") not in model.fit(X, y).network_.edges
    assert cross_val_predict(model, X, y, method="predict_proba").shape == (300, 2)
    assert VotingClassifier([("network", model)]).fit(X, y).score(X, y) > 0.5
    model.set_params(structure__forbidden_edges=[("leaves", "plan")])
    with pytest.raises(ValueError, match="y has no name here, so it is called 'class'"):
        model.fit(X, y.to_numpy())


@pytest.mark.parametrize("model", ["bins", "additive"])
def test_the_selector_keeps_the_best_feature_of_noise_and_says_so(model):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4)), np.arange(60) % 2
    selector = MarkovBlanketSelector(learner("ekga", continuous_model=model, arc_penalty=100))
    X[:, 2] += 1.5 * y
    with pytest.warns(SkbnWarning, match=r"\['x2'\] are kept only to reach min_features"):
        assert make_pipeline(selector, GaussianNB()).fit(X, y).score(X, y) > 0.6
    assert not selector.set_params(min_features=0).fit(X, y).support_.any()


def test_a_search_or_a_pipeline_stands_for_its_network():
    X, y = make_customers(300)
    pipeline = make_pipeline("passthrough", BayesianNetworkClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"bayesiannetworkclassifier__augmented": [True]}, cv=2)
    with pytest.raises(ValueError, match="not fitted"):
        metrics.cpdag(search)
    network = search.fit(X, y).best_estimator_[-1].network_
    assert metrics.cpdag(search, with_knowledge=True) == metrics.cpdag(network)
    assert len(NetworkDisplay.from_estimator(search).ax_.texts) >= 4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "category"},
        {"continuous_model": "gaussian"},
        {"continuous_model": "additive"},
    ],
)
@pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
def test_an_explanation_equals_two_calls_of_predict_proba(options):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = with_holes(X.iloc[:, :4], 0.1)
    model = BayesianNetworkClassifier(learner("ekga", **options)).fit(X, y)
    changes, best = model.explain(X), (np.arange(len(X)), model.predict(X))
    for name in X:
        without = model.predict_proba(X.assign(**{name: np.nan}))
        expected = logit(model.predict_proba(X)[best]) - logit(without[best])
        np.testing.assert_allclose(changes[name], expected, atol=1e-5)
    assert changes["alcohol"].mean() > 0.5
    assert "log odds of 0" in EvidenceDisplay.from_estimator(model, X[:1]).ax_.get_xlabel()


@pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
def test_an_unseen_category_can_count_as_rarer_than_any_seen_one(model):
    X, y = make_customers()
    fitted = learner("ekga", continuous="numeric", continuous_model=model).fit(X.assign(leaves=y))
    rows = X.assign(leaves=y).iloc[[0] * 4].assign(plan=["monthly", "yearly", "weekly", None])
    summed, rare = fitted.score_samples(rows), fitted.score_samples(rows, unseen="rare")
    assert summed[2] == summed[3] > summed[:2].max()
    assert rare[2] < rare[:2].min() - 3
    np.testing.assert_array_equal(rare[[0, 1, 3]], summed[[0, 1, 3]])
    assert fitted.score(rows) == pytest.approx(rare.mean())
    with pytest.raises(ValueError, match="unseen must be one of"):
        fitted.network_.score_samples(rows, unseen="odd")
