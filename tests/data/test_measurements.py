"""Measurements are cut into bins inside the model, which then takes and gives raw values."""

import warnings
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, skeleton, with_holes
from builders import learner as any_learner
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from statsmodels.datasets import anes96

from skbn import (
    BayesianNetwork,
    BayesianNetworkClassifier,
    FixedStructureEstimator,
    MarkovBlanketSelector,
    metrics,
)
from skbn.exceptions import (
    MeasurementWarning,
    PortabilityWarning,
    UnseenValueWarning,
)

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")
learner = partial(any_learner, continuous_model="bins")


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["f", "m"], 1500), rng.integers(18, 90, 1500)
    height = (np.where(sex == "f", 1.63, 1.78) + rng.normal(0, 0.06, 1500)).round(2)
    retired = age + rng.normal(0, 3, 1500) > 65
    return pd.DataFrame({"sex": sex, "height": height, "age": age, "retired": retired})


def network_of(values, **parameters):
    estimator = FixedStructureEstimator(
        [], **{"continuous": ["x"], "continuous_model": "bins"} | parameters
    )
    return estimator.fit(pd.DataFrame({"x": values})).network_


def cuts_of(values, **parameters):
    return network_of(values, **parameters).bin_edges["x"][1:-1].tolist()


@every_learner
def test_a_mixed_table_fits_as_it_is_and_answers_in_its_own_units(kind, people):
    fitted = learner(kind, continuous="numeric").fit(with_holes(people))
    network = fitted.network_
    assert skeleton(fitted) >= {frozenset(["sex", "height"]), frozenset(["age", "retired"])}
    assert set(network.bin_edges) == {"height", "age"}
    assert (
        network.query("sex", {"height": 1.55})["f"]
        > 0.9
        > 0.1
        > network.query("sex", {"height": 2.6})["f"]
    )
    assert network.query("retired", {"age": 150})[True] > 0.9
    assert np.isfinite(fitted.score_samples(people.assign(height=-1e9, age=20.5))).all()


@every_learner
def test_binning_inside_equals_binning_first(kind, people):
    cuts = {"height": [1.6, 1.7, 1.8], "age": [40, 65]}
    binned = people.assign(
        **{
            name: pd.cut(people[name], [-np.inf, *own, np.inf], right=False)
            for name, own in cuts.items()
        }
    )
    inside, first = learner(kind, n_bins=cuts).fit(people), learner(kind).fit(binned)
    assert (edges(inside), inside.score_) == (edges(first), first.score_)
    assert inside.network_.states == first.network_.states
    assert metrics.structure_score(inside, people, n_bins=cuts) == pytest.approx(inside.score_)
    interval = inside.network_.states["age"][2]
    by_state, by_value = (inside.network_.query("retired", {"age": age}) for age in (interval, 65))
    pd.testing.assert_series_equal(by_state, by_value)
    assert inside.network_.query("age").loc[70] == first.network_.query("age")[interval]


@pytest.mark.parametrize(
    ("options", "binned"),
    [
        ({"continuous": "numeric"}, {"height", "age"}),
        ({"continuous": ["height", "level"]}, {"height", "level"}),
        ({"n_bins": {"age": 3}}, {"height", "age"}),
        ({"continuous": "numeric", "categories": {"age": range(100)}}, {"height"}),
    ],
)
def test_continuous_says_which_columns_are_continuous_columns(options, binned, people):
    frame = people.assign(level=people["age"] % 10, dose=(people["age"] / 8).astype("category"))
    assert set(learner("k2", **options).fit(frame).network_.bin_edges) == binned


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"continuous": None}, "'height' holds 1.*continuous"),
        ({"continuous": ["age"]}, "'height' holds 1.*continuous"),
        ({"continuous": ["hieght"]}, "'hieght'.*'height'"),
        ({"continuous": "height"}, "a list of columns"),
        ({"continuous": [False, True, True, False]}, "mask"),
        ({"continuous": ["height", "sex"]}, "'sex' is continuous, but often"),
        ({"continuous": ["height"], "n_bins": {"age": 3}}, "'age', but continuous does not"),
        ({"continuous": ["age"], "categories": {"age": range(99)}}, "categories lists"),
        ({"n_bins": 1}, "n_bins must be"),
        ({"n_bins": 2.5}, "n_bins must be"),
        ({"n_bins": [1, 2]}, "dict from column"),
        ({"n_bins": {"age": [65, 40]}}, "n_bins for 'age' must be edges that rise"),
        ({"n_bins": {"age": ["old"]}}, "n_bins for 'age'"),
        ({"n_bins": {"aeg": 3}}, "'aeg'"),
    ],
)
def test_bad_settings_are_named(options, message, people):
    with pytest.raises((ValueError, TypeError), match=message):
        learner("k2", **options).fit(people)


def test_cuts_are_round_and_share_the_rows_out_evenly():
    values = np.random.default_rng(0).lognormal(10, 1, 5000)
    cuts = cuts_of(values, n_bins=5)
    assert all(cut % 500 == 0 for cut in cuts)
    np.testing.assert_allclose(np.bincount(np.digitize(values, cuts)), 1000, rtol=0.11)
    assert cuts_of(np.arange(100), n_bins=4) == [25, 50, 75]
    assert cuts_of([0.5, 1.5, 2.5] * 9, n_bins=8) == [1, 2]


@pytest.mark.parametrize(("tied", "share"), [(0, 0.15), (0, 0.7), (50, 0.3), (100, 0.2)])
def test_a_heavily_tied_value_gets_a_bin_of_its_own(tied, share):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(2000) < share, tied, rng.uniform(0.01, 99.99, 2000))
    network = network_of(values, n_bins=5)
    own = next(state for state in network.states["x"] if tied in state)
    assert {value for value in values if value in own} == {tied}
    assert len(network.states["x"]) == 5
    assert (network.sample(2000, 0)["x"] == tied).mean() == pytest.approx(share, abs=0.04)


def test_weights_move_the_cuts():
    frame, weights = pd.DataFrame({"x": np.arange(100.0) + 0.5}), np.repeat([1.5, 0.5], 50)
    fitted = FixedStructureEstimator([], n_bins=3).fit(frame, sample_weight=weights)
    np.testing.assert_allclose(fitted.network_.query("x"), 1 / 3, atol=0.02)
    assert fitted.network_.bin_edges["x"][2] < 50


@given(
    st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0, 1, 1 + 2**-52]), min_size=1),
    st.integers(2, 9),
)
def test_any_numbers_fill_every_bin(values, n_bins):
    network = network_of(values, n_bins=n_bins)
    counts = np.bincount(np.digitize(values, network.bin_edges["x"][1:-1]))
    assert counts.all()
    assert len(counts) == len(network.states["x"]) == min(n_bins, len(set(values)))
    assert np.isfinite(network.score_samples(pd.DataFrame({"x": values}))).all()
    assert all(own.bins.find_fault() is None for own in network._core.definition.values())


def test_every_type_of_number_gives_the_same_bins(people):
    heights, expected = people["height"], cuts_of(people["height"], n_bins=20)
    forms = [heights.astype(own) for own in ("float32", "Float64", "float64[pyarrow]", object, str)]
    for form in *forms, heights.map(lambda value: Decimal(str(value))), heights.astype("category"):
        network = network_of(form, n_bins=20)
        assert network.bin_edges["x"][1:-1].tolist() == expected
        found, wanted = (network.score_samples(own.to_frame("x")) for own in (form, heights))
        np.testing.assert_array_equal(found, wanted)


def test_decimals_are_numbers(tmp_path):
    frame = pd.DataFrame({"price": [Decimal(n) / 8 for n in range(40)], "size": Decimal(2)})
    frame["rate"] = pd.Categorical([Decimal("0.10")] * 40)
    learner("ekga").fit(frame).network_.save(tmp_path / "prices.json")
    network = BayesianNetwork.load(tmp_path / "prices.json")
    assert list(network.bin_edges) == ["price"]
    assert repr([network.states["size"], network.states["rate"]]) == "[(2,), (Decimal('0.10'),)]"


@pytest.mark.parametrize("n_bins", [2, 7, 40])
def test_the_score_is_a_density(n_bins):
    values = np.random.default_rng(0).normal(size=2000)
    grid = np.linspace(values.min(), values.max(), 100_001)
    density = np.exp(network_of(values, n_bins=n_bins).score_samples(grid[:, None]))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.002)


def test_a_grid_search_finds_neither_too_few_bins_nor_too_many():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 600)
    search = GridSearchCV(learner("ekga"), {"n_bins": [2, 8, 100]}).fit(X)
    assert search.best_params_ == {"n_bins": 8}


def test_impute_gives_numbers_near_the_truth_in_the_columns_own_dtype(people):
    network = learner("ekga", continuous="numeric").fit(people).network_
    holed = people.astype({"age": "Int64", "height": "float32"})
    holed.loc[:499, ["age", "height"]] = None
    filled = network.impute(holed)
    pd.testing.assert_series_equal(filled.dtypes, holed.dtypes)
    pd.testing.assert_frame_equal(filled[500:], holed[500:])
    for name, by in ("height", "sex"), ("age", "retired"):
        medians = people.groupby(by)[name].transform("median")[:500]
        np.testing.assert_allclose(filled[name][:500].astype(float), medians, rtol=0.04)
    assert network.impute(people.assign(height=None))["height"].dtype == float


def test_samples_are_numbers_like_the_training_ones(people):
    drawn = learner("ekga", continuous="numeric").fit(people).network_.sample(5000, 0)
    assert (drawn["age"] % 1 == 0).all()
    for name in "age", "height":
        found, wanted = (own[name].quantile([0, 0.25, 0.5, 0.75, 1]) for own in (drawn, people))
        np.testing.assert_allclose(found, wanted, rtol=0.04)


def test_a_missing_value_can_be_one_more_state_of_a_continuous_column():
    network = network_of([0.5, 1.5, np.nan, np.nan] * 50, missing="category")
    assert network.states["x"][-1] is None
    assert network.score_samples([[np.nan]])[0] == pytest.approx(np.log(0.5), abs=0.01)
    assert network.sample(1000, 0)["x"].isna().mean() == pytest.approx(0.5, abs=0.05)
    assert network_of([np.nan] * 3).states["x"] == (None,)


@pytest.mark.parametrize("name", ["people.json", "people.bif.gz"])
def test_a_saved_network_still_takes_raw_values(name, people, tmp_path):
    frame = with_holes(people.drop(columns="retired"))
    options = {"n_bins": {"age": [0, 18.5, 65, 120]}, "missing": {"age": "category"}}
    network = learner("ekga", **options).fit(frame).network_
    with warnings.catch_warnings(action="ignore", category=PortabilityWarning):
        network.save(tmp_path / name)
    loaded = BayesianNetwork.load(tmp_path / name)
    assert loaded.states == network.states
    np.testing.assert_array_equal(loaded.score_samples(frame), network.score_samples(frame))
    rules = {"keep_rules": "json" in name}
    pd.testing.assert_frame_equal(loaded.impute(frame, **rules), network.impute(frame, **rules))
    drawn = network.sample(50, 0, **rules)
    pd.testing.assert_frame_equal(loaded.sample(50, 0, **rules).astype(drawn.dtypes), drawn)


def test_what_is_no_number_is_not_taken_for_one(people):
    fitted = learner("ekga", continuous="numeric").fit(people)
    with pytest.raises(ValueError, match="'height' is continuous, but 'tall'"):
        fitted.network_.query("sex", {"height": "tall"})
    with pytest.raises(ValueError, match="'height' holds inf"):
        fitted.score(people.assign(height=np.inf))
    with pytest.raises(ValueError, match="'height' is continuous, but often holds 'tall'"):
        fitted.score(people.assign(height="tall"))
    with pytest.warns(UnseenValueWarning, match="'height' is continuous, but holds 'tall'"):
        score = fitted.score(people[:2].assign(height="tall"))
    assert score == fitted.score(people[:2].assign(height=np.nan))


def test_an_odd_cell_among_numbers_counts_as_missing_but_a_numeral_is_refused(people):
    heights = people["height"].astype(object)
    expected = cuts_of(heights.where(people.index > 0))
    for values, continuous in (heights, "auto"), (heights.astype(str), ["x"]):
        with pytest.warns(MeasurementWarning, match="'lost' in 1 of"):
            assert (
                cuts_of(values.where(people.index > 0, "lost"), continuous=continuous) == expected
            )
        with pytest.raises(ValueError, match="'1,73'"):
            cuts_of(values.where(people.index > 0, "1,73"), continuous=continuous)


def test_a_class_puts_the_cuts_where_it_changes_but_leaves_a_count_alone():
    x, noise = np.random.default_rng(0).uniform(0, 100, (2, 2000))
    X, y = pd.DataFrame({"x": x, "noise": noise}), (x > 7) & (x < 62)
    fitted = BayesianNetworkClassifier(learner("ekga")).fit(X, y)
    assert fitted.network_.bin_edges["x"][1:-1].tolist() == [7, 62]
    assert len(fitted.network_.states["noise"]) == len(network_of(noise).states["x"])
    by_count = BayesianNetworkClassifier(learner("ekga", n_bins=4)).fit(X, y).network_
    assert by_count.bin_edges["x"][1:-1].tolist() == cuts_of(x, n_bins=4)


def test_the_class_is_never_binned(people):
    y = people.pop("age")
    fitted = BayesianNetworkClassifier(learner("k2", continuous="numeric")).fit(people, y)
    assert fitted.predict_proba(people).shape == (1500, 72)
    with pytest.raises(ValueError, match="'age', but it is the class"):
        BayesianNetworkClassifier(learner("k2", n_bins={"age": 3})).fit(people, y)


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.filterwarnings("ignore::skbn.exceptions.IdentifierWarning")
def test_real_continuous_columns_are_classified_and_selected(load):
    X, y = load(return_X_y=True)
    structure = learner("ekga", continuous="numeric")
    assert cross_val_score(BayesianNetworkClassifier(structure), X, y).mean() > 0.9
    selector = MarkovBlanketSelector(structure).fit(X, y)
    np.testing.assert_array_equal(selector.transform(X), X[:, selector.support_])
    assert selector.support_.any()


def test_a_real_survey_shows_its_known_ties():
    survey = anes96.load_pandas().data.drop(columns="logpopul")
    fitted = learner("ekga", continuous="numeric").fit(with_holes(survey))
    assert set(fitted.network_.bin_edges) == {"popul", "age", "income"}
    assert {frozenset(["PID", "vote"]), frozenset(["educ", "income"])} <= skeleton(fitted)
