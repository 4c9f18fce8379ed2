"""The imputer's draws, and the options that it shares with scikit-learn's imputers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.impute import SimpleImputer

from skbn import BayesianNetworkImputer
from skbn.exceptions import SkbnWarning


def make_weak(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=400)
    table = pd.DataFrame({"x": x, "y": 0.2 * x + rng.normal(size=400)})
    return table, table.assign(x=table["x"].mask(rng.random(400) < 0.5))


def test_a_weak_slope_is_kept_and_covered():
    errors, are_covered = [], []
    for seed in range(12):
        _, given = make_weak(seed)
        imputer = BayesianNetworkImputer(sample_posterior=True, random_state=seed).fit(given)
        fits = [stats.linregress(*imputer.transform(given).to_numpy().T) for _ in range(5)]
        slopes = np.array([fit.slope for fit in fits])
        variance = np.mean([fit.stderr**2 for fit in fits]) + 1.2 * slopes.var(ddof=1)
        errors.append(slopes.mean() - stats.linregress(*given.dropna().to_numpy().T).slope)
        are_covered.append(abs(slopes.mean() - 0.2) < 2.3 * np.sqrt(variance))
    assert abs(np.mean(errors)) < 0.025
    assert sum(are_covered) >= 10


def test_a_weak_relation_of_categories_is_kept():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["a", "b"], (400, 3)), columns=list("xyz"))
    network = BayesianNetworkImputer(sample_posterior=True, random_state=0).fit(table).network_
    assert len(network.edges) == 3


def test_a_wide_table_keeps_the_weak_edges_that_gain_anything():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 35))).add_prefix("x")
    table["x1"] += 0.13 * table["x0"] - np.polyfit(table["x0"], table["x1"], 1)[0] * table["x0"]
    network = BayesianNetworkImputer(sample_posterior=True, random_state=0).fit(table).network_
    assert {("x0", "x1"), ("x1", "x0")} & set(network.edges)
    assert len(network.edges) < 35 * 34 / 4


def test_copies_draw_other_values_unless_they_have_one_seed():
    _, given = make_weak(0)

    def draw_twice(seed, other_seed):
        saved = pickle.dumps(
            BayesianNetworkImputer(sample_posterior=True, random_state=seed).fit(given)
        )
        first, second = pickle.loads(saved), pickle.loads(saved).set_params(random_state=other_seed)
        return first.transform(given).equals(second.transform(given))

    assert draw_twice(0, 0)
    assert not draw_twice(0, 1)
    assert not draw_twice(None, None)


@pytest.mark.parametrize("step", [1, 0.5])
@pytest.mark.parametrize("sample_posterior", [False, True])
def test_a_grade_is_imputed_as_a_grade(step, sample_posterior):
    table, given = make_weak(0)
    grades = (np.rint((3 + table["y"]) / step) * step).clip(1, 5)
    given = given.assign(grade=grades.mask(given.index % 4 == 0))
    imputer = BayesianNetworkImputer(sample_posterior=sample_posterior, random_state=0)
    assert set(imputer.fit_transform(given)["grade"]) == set(grades)


def test_without_the_rules_a_guess_is_a_mean():
    _, given = make_weak(0)
    filled = BayesianNetworkImputer(keep_rules=False, random_state=0).fit_transform(given.round(1))
    assert not filled.equals(filled.round(1))


@pytest.mark.filterwarnings("ignore:.*(no values|without any observed values)")
@pytest.mark.parametrize("add_indicator", [False, True])
@pytest.mark.parametrize("keep_empty_features", [False, True])
def test_the_columns_are_those_of_scikit_learn(add_indicator, keep_empty_features):
    given = make_weak(0)[1].assign(empty=np.nan)[["x", "empty", "y"]]
    options = {"add_indicator": add_indicator, "keep_empty_features": keep_empty_features}
    theirs = SimpleImputer(**options).set_output(transform="pandas").fit_transform(given)
    imputer = BayesianNetworkImputer(random_state=0, **options).fit(given)
    assert list(imputer.get_feature_names_out()) == list(theirs)
    for X in given, pl.DataFrame(given.to_dict("list")), given.to_numpy():
        filled = BayesianNetworkImputer(random_state=0, **options).fit_transform(X)
        assert list(getattr(filled, "columns", theirs)) == list(theirs)
        cells = np.asarray(filled.to_numpy() if hasattr(filled, "columns") else filled, float)
        assert not np.isnan(cells).any()
        np.testing.assert_array_equal(cells[:, 1:], theirs.iloc[:, 1:])


def test_dropping_an_empty_column_is_announced():
    with pytest.warns(SkbnWarning, match="'empty'.*keep_empty_features"):
        BayesianNetworkImputer().fit(make_weak(0)[1].assign(empty=None))


def test_placeholders_are_marked_and_a_column_with_rare_values_is_filled():
    towns = [f"town {n % 15}" for n in range(370)] + [f"hamlet {n}" for n in range(20)] + ["?"] * 10
    given = make_weak(0)[0].assign(town=towns)
    filled = BayesianNetworkImputer(add_indicator=True, random_state=0).fit_transform(given)
    assert filled["missingindicator_town"].tolist() == [False] * 390 + [True] * 10
    assert filled["town"][:390].tolist() == towns[:390]
    assert filled["town"][390:].str.startswith("town").all()
