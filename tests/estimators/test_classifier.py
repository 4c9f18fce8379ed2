import naive
import numpy as np
import pandas as pd
import pytest
from builders import every_learner, learner
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from skbn import BayesianNetworkClassifier, MarkovBlanketSelector, datasets


@every_learner
@pytest.mark.parametrize("augmented", [True, False])
def test_posteriors_equal_enumeration_with_missing_and_unseen_values(kind, augmented, asia):
    y = asia.pop("bronc")
    fitted = BayesianNetworkClassifier(learner(kind), augmented=augmented).fit(asia, y)
    rows = asia.head(6).mask(
        np.random.default_rng(0).random((6, 7)) < np.linspace(0, 1, 6)[:, None]
    )
    rows.loc[1, "dysp"] = "green"
    for (_, row), found in zip(rows.iterrows(), fitted.predict_proba(rows), strict=True):
        observed = row[row.isin(["yes", "no"])].to_dict()
        joint = np.array(
            [naive.probability(fitted.network_, observed | {"bronc": c}) for c in fitted.classes_]
        )
        np.testing.assert_allclose(found, joint / joint.sum(), atol=1e-12)
    assert fitted.score(asia, y) > 0.8


def test_the_default_is_augmented_naive_bayes_under_the_users_constraints(asia):
    y = asia.pop("bronc")
    classifier = BayesianNetworkClassifier(random_state=0)
    classifier.set_params(
        structure__forbidden_edges=[("bronc", "asia")], structure__required_edges=[("tub", "smoke")]
    )
    found = set(classifier.fit(asia, y).network_.edges)
    assert {child for parent, child in found if parent == "bronc"} == set(asia) - {"asia"}
    assert ("tub", "smoke") in found


def test_learned_edges_solve_what_naive_bayes_cannot():
    X = np.random.default_rng(0).integers(2, size=(300, 4))
    search = GridSearchCV(
        BayesianNetworkClassifier(random_state=0), {"structure__max_parents": [1, 2]}, cv=3
    )
    naive_bayes, augmented = search.fit(X, X[:, 0] ^ X[:, 1]).cv_results_["mean_test_score"]
    assert (naive_bayes < 0.65, augmented) == (True, 1)


def test_thousands_of_features_do_not_underflow():
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(40, 1500)).astype(float), rng.integers(2, size=40)
    fitted = BayesianNetworkClassifier(learner("k2", max_parents=1)).fit(X, y)
    X[0, :5] = np.nan
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


def test_labels_keep_their_type_and_may_clash_with_a_column(asia):
    X = asia.rename(columns={"smoke": "class"})
    for y in (asia["dysp"] == "yes").to_numpy(), pd.Categorical(asia["dysp"], ["yes", "?", "no"]):
        np.testing.assert_array_equal(BayesianNetworkClassifier().fit(X, y).predict(X), y)
    with pytest.raises(ValueError, match="y has missing"):
        BayesianNetworkClassifier().fit(X, asia["dysp"].shift())
    with pytest.raises(TypeError, match="structure must be"):
        BayesianNetworkClassifier(GaussianNB()).fit(X, asia["dysp"])


def test_the_selector_finds_the_true_blanket(alarm_network):
    X = datasets.sample_network("alarm", 10_000, random_state=0)[0]
    y = X.pop("LVEDVOLUME")
    selector = MarkovBlanketSelector(random_state=0).set_output(transform="pandas").fit(X, y)
    assert set(selector.get_feature_names_out()) == set(alarm_network.markov_blanket("LVEDVOLUME"))
    pd.testing.assert_frame_equal(selector.transform(X), X.loc[:, selector.support_])


def test_the_selector_passes_on_missing_values_of_any_dtype(asia):
    y = asia.pop("either")
    X = asia.assign(tub=(asia["tub"] == "yes").astype("boolean")).mask(
        np.eye(len(y), 7, dtype=bool)
    )
    for table in X, X.astype(object).to_numpy():
        pipeline = make_pipeline(MarkovBlanketSelector(random_state=0), BayesianNetworkClassifier())
        assert pipeline.fit(table, y).score(table, y) > 0.99


def test_the_selector_is_tuned_between_a_discretiser_and_gaussian_nb():
    X = np.random.default_rng(0).normal(size=(600, 8))
    binner = KBinsDiscretizer(encode="ordinal", strategy="uniform")
    pipeline = make_pipeline(binner, MarkovBlanketSelector(random_state=0), GaussianNB())
    grid = {"markovblanketselector__structure__max_parents": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, X[:, 2] + X[:, 5] > 0)
    assert search.best_estimator_[1].get_support(indices=True).tolist() == [2, 5]
