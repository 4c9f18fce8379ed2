import numpy as np
import pandas as pd
import polars as pl
import pytest
from builders import learner, with_holes
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import BayesianNetworkImputer
from skbn.exceptions import SkbnWarning

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])


def make_people(n_rows=600):
    rng = np.random.default_rng(0)
    is_tall = rng.random(n_rows) < 0.5
    height = rng.normal(165 + 20 * is_tall, 5)
    columns = {
        "group": np.where(is_tall, "tall", "short"),
        "height": height.astype(np.float32),
        "weight": pd.array(np.rint(rng.normal(height - 100, 3)), "Int64"),
        "size": pd.cut(height, [0, 170, 180, 300], labels=["S", "M", "L"]),
        "is_tall": pd.array(is_tall, "boolean"),
        7: rng.integers(3, size=n_rows),
    }
    return pd.DataFrame(columns, index=pd.Index(rng.permutation(n_rows), name="person"))


def make(model, **parameters):
    structure = learner("ekga", continuous="numeric", continuous_model=model)
    return BayesianNetworkImputer(structure, **parameters)


@every_model
@pytest.mark.parametrize("sample_posterior", [False, True])
def test_a_frame_keeps_all_but_its_gaps(model, sample_posterior):
    truth = make_people()
    is_removed = np.random.default_rng(1).random(truth.shape) < [0.2] * np.array([1] * 5 + [0])
    given = truth.mask(is_removed)
    before = given.copy()
    filled = make(model, sample_posterior=sample_posterior).fit_transform(given)
    pd.testing.assert_frame_equal(given, before)
    pd.testing.assert_frame_equal(filled.mask(is_removed), given)
    assert filled.notna().all(axis=None)
    assert (filled["group"] == truth["group"])[is_removed[:, 0]].mean() > 0.9
    assert (filled["height"] - truth["height"])[is_removed[:, 1]].std() < 0.75 * truth[
        "height"
    ].std()


def test_polars_and_arrays_come_back_as_such():
    given = with_holes(make_people(300)[["group", "height", "weight"]], 0.2).reset_index(drop=True)
    expected = make("additive").fit_transform(given)
    frame = pl.from_pandas(given)
    filled = make("additive").fit_transform(frame)
    assert filled.schema == frame.schema
    assert filled["weight"].to_list() == expected["weight"].tolist()
    assert filled["group"].to_list() == expected["group"].tolist()
    array = make("additive").fit_transform(
        given[["height", "weight"]].to_numpy(float, na_value=np.nan)
    )
    assert array.dtype == float
    assert np.isfinite(array).all()


@every_model
def test_repeated_draws_keep_the_spread_and_the_correlation(model):
    truth = make_people(1500)[["height", "weight"]].astype(float)
    given = with_holes(truth, 0.4)
    imputer = make(model, sample_posterior=True).fit(given)
    first, second = imputer.transform(given), imputer.transform(given)
    assert (first != second)["height"].mean() == pytest.approx(0.4, abs=0.06)
    np.testing.assert_allclose(first.std(), truth.std(), rtol=0.05)
    assert first.corr().iloc[0, 1] == pytest.approx(
        truth.corr().iloc[0, 1], abs=0.02 + 0.07 * (model == "bins")
    )
    pd.testing.assert_frame_equal(make(model, sample_posterior=True).fit_transform(given), first)


def test_it_beats_the_mean_on_a_real_table_and_is_tuned_in_a_pipeline():
    X, y = load_wine(return_X_y=True, as_frame=True)
    given, imputer = with_holes(X, 0.2), BayesianNetworkImputer(random_state=0)
    ours, plain = (
        (((each.fit_transform(given) - X) / X.std()) ** 2).mean(axis=None)
        for each in (imputer, SimpleImputer())
    )
    assert ours < 0.75 * plain
    grid = {"bayesiannetworkimputer__structure__max_parents": [1, 2]}
    search = GridSearchCV(make_pipeline(imputer, GaussianNB()), grid, cv=2).fit(given, y)
    assert search.best_score_ > 0.9


def test_an_empty_column_is_named_and_a_new_category_stays():
    frame = make_people(100)[["group", "height"]].assign(empty=np.nan)
    with pytest.warns(SkbnWarning, match="'empty' have no values"):
        imputer = make("additive").fit(frame)
    frame.iloc[0, :2] = "other", np.nan
    filled = imputer.transform(frame)
    assert filled["group"].iloc[0] == "other"
    assert filled["height"].notna().all()
