"""Tables as people save and type them, fitted with no arguments."""

import datetime
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from builders import every_learner, learner, skeleton
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import KBinsDiscretizer

from skbn import (
    BayesianNetwork,
    BayesianNetworkClassifier,
    BayesianNetworkImputer,
    BayesianNetworkRegressor,
    EKGABNStructureEstimator,
    KernelICA,
    MarkovBlanketSelector,
    datasets,
    metrics,
)
from skbn.exceptions import (
    IdentifierWarning,
    MeasurementWarning,
    SpellingWarning,
    UnseenValueWarning,
)

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")
START = pd.Timestamp("2020-01-01")


def fit(frame, **options):
    return EKGABNStructureEstimator(random_state=0, **options).fit(frame)


def kinds(frame, **options):
    return fit(frame, **options).columns_["kind"].to_dict()


def make_signal():
    rng = np.random.default_rng(0)
    x = pd.Series(rng.normal(140, 20, 1500).round(2))
    return x, x / 20 + rng.normal(0, 0.35, 1500)


def score_signal(x):
    X, y = pd.DataFrame({"x": x}), make_signal()[1]
    return BayesianNetworkRegressor(random_state=0).fit(X, y).score(X, y)


def with_cells(x, cells):
    text = x.astype(str).astype(object)
    text.iloc[3 : 3 + len(cells)] = cells
    return text


def as_durations(x):
    return pd.to_timedelta((x * 100).round(), unit="h")


def as_days(x):
    return START + pd.to_timedelta((x * 10).round(), unit="D")


def test_whole_incomes_get_their_edge():
    rng = np.random.default_rng(0)
    income = rng.lognormal(10.5, 0.5, 1000).astype(int)
    frame = pd.DataFrame({"income": income, "rich": rng.normal(income, 8000) > 50_000})
    assert skeleton(fit(frame)) == {frozenset(frame)}


def test_columns_of_thousands_of_whole_numbers_are_continuous():
    walk = np.random.default_rng(0).normal(0, 3000, (20_000, 12)).cumsum(axis=1).astype(int)
    fitted = fit(pd.DataFrame(walk))
    assert set(fitted.columns_["kind"]) == {"continuous"}
    assert skeleton(fitted) >= {frozenset([i, i + 1]) for i in range(11)}


@pytest.mark.parametrize("name", ["hailfinder", "munin1", "pathfinder"])
@pytest.mark.parametrize("first", [0, 1])
def test_integer_codes_get_the_search_of_their_categories(name, first):
    network = datasets.load_network(name)
    drawn = network.sample(1000, random_state=0)
    codes = drawn.apply(lambda column: column.cat.codes + first)
    assert codes.nunique().max() > 10
    assert fit(codes).network_.edges == fit(codes.astype("category")).network_.edges


def test_ordinal_bins_are_codes_unless_the_table_has_quantities():
    wines = load_wine().data
    binner = KBinsDiscretizer(20, encode="ordinal", strategy="uniform")
    codes = pd.DataFrame(binner.fit_transform(wines))
    assert set(kinds(codes).values()) == {"categorical"}
    assert set(kinds(codes.assign(raw=wines[:, 0])).values()) == {"continuous"}


def test_the_classifier_reads_pixels_as_numbers():
    X, y = load_digits(return_X_y=True)
    found = BayesianNetworkClassifier(learner("mwst")).fit(X[:300], y[:300]).columns_["kind"]
    assert (found == "continuous").tolist() == [len(set(pixel)) > 10 for pixel in X[:300].T]


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: x,
        lambda x: x.astype(str),
        lambda x: x.map(" {} ".format),
        lambda x: with_cells(x, ["?"]),
        lambda x: with_cells(x, ["NA", "n/a", "", ".", "NULL"]),
        lambda x: x.map(lambda value: Decimal(str(value))),
        as_durations,
        lambda x: as_durations(x).astype(str),
        lambda x: as_durations(x).map(pd.Timedelta.isoformat),
        as_days,
        lambda x: as_days(x).dt.date,
        lambda x: as_days(x).dt.to_period("D"),
        lambda x: as_days(x).astype(str),
        lambda x: with_cells(as_days(x), ["?", "NaT"]),
        lambda x: as_days(x).dt.tz_localize("Europe/Paris"),
        lambda x: as_days(x).dt.tz_localize("Europe/Paris").astype(str),
        lambda x: (START + as_durations(x)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda x: as_days(x).astype("timestamp[us][pyarrow]"),
        lambda x: as_days(x).astype("date32[pyarrow]"),
    ],
)
def test_a_quantity_is_read_in_any_plain_form(spell):
    assert score_signal(spell(make_signal()[0])) == pytest.approx(0.89, abs=0.01)


@pytest.mark.parametrize("cells", [["#DIV/0!"] * 20, ["about 140", "about 140", "see note"]])
def test_a_few_stray_cells_are_missing_and_named(cells):
    with (
        pytest.warns(UnseenValueWarning, match=cells[0]),
        pytest.warns(MeasurementWarning, match=f"'x'.*'{cells[0]}'.* {len(cells)} of its cells"),
    ):
        assert score_signal(with_cells(make_signal()[0], cells)) == pytest.approx(0.89, abs=0.02)


def test_a_row_of_units_is_named():
    x, y = make_signal()
    text = pd.DataFrame({"x": x, "y": y}).to_csv(index=False).replace("\n", "\nmmHg,kg\n", 1)
    with pytest.warns(MeasurementWarning, match="'mmHg'|'kg'"):
        network = fit(pd.read_csv(io.StringIO(text)), continuous_model="gaussian").network_
    assert network.query("y", {"x": 160})["mean"] == pytest.approx(8, abs=0.05)


@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (lambda x: x.astype(str).str.replace(".", ","), r"'142,51'.*decimal=','"),
        (lambda x: x.map("${}".format), r"'\$142.51'.*currency"),
        (lambda x: (10 * x).map("{:,.2f}".format), "'1,425.10'.*thousands=','"),
        (lambda x: x.map("{} kg".format), "'142.51 kg'.*unit"),
        (lambda x: x.map("{}%".format), "'142.51%'.*to_numeric"),
        (lambda x: with_cells(x, ["1,200"]), "'1,200'"),
        (lambda x: with_cells(x, ["200+"] * 6), r"often holds '200\+'"),
        (lambda x: with_cells(x, ["refused"] * 100), "often holds 'refused'.*na_values"),
        (lambda x: as_days(x).dt.strftime("%d/%m/%Y"), "'26/11/2023'.*to_datetime"),
        (lambda x: as_days(x).dt.strftime("%m/%d/%y %H:%M"), "'11/26/23 00:00'.*to_datetime"),
        (lambda x: as_days(x).dt.strftime("%d.%m.%Y"), "to_datetime"),
        (lambda x: as_days(x).dt.strftime("%d-%b-%y"), "to_datetime"),
        (lambda x: as_days(x).dt.strftime("%B %d, %Y"), "to_datetime"),
    ],
)
def test_a_form_that_cannot_be_read_safely_is_refused(spell, message):
    x, y = make_signal()
    with pytest.raises(ValueError, match=f"Column 'x'.*{message}"):
        score_signal(spell(x))
    is_date = "to_datetime" in message
    fitted = fit(pd.DataFrame({"x": as_days(x) if is_date else x, "y": y}))
    with pytest.raises(ValueError, match=f"Column 'x'.*{message}"):
        fitted.score_samples(pd.DataFrame({"x": spell(x), "y": y}))


@pytest.mark.parametrize(
    "states",
    [
        [f"{zip_code:05d}" for zip_code in range(990, 1010)],
        [f"{age}-{age + 4}" for age in range(20, 90, 5)],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABC"],
        [f"{grade}th" for grade in range(4, 20)],
        [f"{year}-{year % 100 + 1:02d}" for year in range(1985, 2020)],
        [f"P{number}" for number in range(20)],
        [*map(str, range(1700, 1730)), *(f"PC {number}" for number in range(10))],
        ["0", "1", "2", "3+"],
        ["1.1", "1.2", "2.0"],
        ["None", "Some", "Nat"],
    ],
)
def test_labels_with_digits_stay_as_they_are(states):
    fitted = fit(pd.DataFrame({"label": states * 20}))
    assert fitted.network_.states["label"] == tuple(sorted(states))


@pytest.mark.parametrize(
    ("options", "title", "message"),
    [
        ({"sep": ";"}, "", "sep=';'"),
        ({"sep": ";", "decimal": ","}, "", "sep=';'"),
        ({"sep": "\t"}, "", r"sep='\\t'"),
        ({}, "Patients\n", "skiprows"),
        ({}, "Patients, 2024\n", "skiprows"),
        ({}, "Patients,,\n,,\n", "skiprows"),
        ({}, "Pressure,,\n", "skiprows"),
        ({"sep": ";"}, "Patients\n", "skiprows"),
    ],
)
def test_a_misread_file_is_refused(options, title, message):
    x, y = make_signal()
    text = title + pd.DataFrame({"x": x, "y": y, "z": x > 140}).to_csv(index=False, **options)
    with pytest.raises(ValueError, match=message):
        fit(pd.read_csv(io.StringIO(text)))


def test_a_row_of_totals_is_refused():
    x, y = make_signal()
    frame = pd.DataFrame({"x": x, "high": (y > 7).astype(int)})
    frame.loc[len(frame)] = frame.sum()
    for name in frame:
        with pytest.raises(ValueError, match=f"column '{name}'.* seems to be a total"):
            fit(frame[[name]])


def test_empty_rows_and_unnamed_empty_columns_change_nothing():
    text = make_copies()[1].to_csv(index=False)
    clean = fit(pd.read_csv(io.StringIO(text)))
    padded = fit(pd.read_csv(io.StringIO(text.replace("\n", ",,,\n") + ",,,,\n" * 3)))
    assert (padded.network_.parents, padded.score_) == (clean.network_.parents, clean.score_)


def test_an_index_of_names_is_no_title():
    names = pd.Index([f"row {number}" for number in range(60)])
    frame = pd.DataFrame({"a": ["odd", *"xy" * 29, "x"], "b": [*"uv" * 30]}, names)
    assert set(kinds(frame).values()) == {"categorical"}


def make_copies():
    rng = np.random.default_rng(0)
    a = rng.random(4000) < 0.5
    b = a ^ (rng.random(4000) < 0.1)
    return rng, pd.DataFrame({"a": a, "b": b}).map({True: "yes", False: "no"}.get)


def test_placeholders_are_missing_values():
    rng, frame = make_copies()
    frame.loc[is_lost := rng.random(4000) < 0.3, "b"] = "?"
    fitted = fit(frame)
    network = fitted.network_
    assert network.query("b", {"a": "yes"})["yes"] == pytest.approx(0.9, abs=0.015)
    assert fitted.columns_.loc["b", "n_missing"] == is_lost.sum()
    pd.testing.assert_series_equal(network.query("a", {"b": "?"}), network.query("a"))
    filled = network.impute(frame)
    assert (filled["b"] == frame["a"])[is_lost].all()
    assert fit(frame, missing="category").network_.states["b"] == ("no", "yes", None)
    with pytest.raises(ValueError, match="'b' has missing values"):
        fit(frame, missing="error")
    with pytest.raises(ValueError, match="'b' has missing values"):
        fit(filled, missing="error").score(frame)


def test_a_placeholder_leaves_a_few_numbers_as_numbers():
    frame = pd.DataFrame({"rooms": ["1", "2", "3", "?"] * 10, "dose": ["0.5", "1.5", "", "2"] * 10})
    fitted = fit(frame)
    assert fitted.network_.states["rooms"] == (1, 2, 3)
    assert fitted.columns_.loc["dose", "kind"] == "continuous"


def test_spellings_of_a_word_are_one_state():
    rng, clean = make_copies()
    styles = [str, "{}.".format, str.title, str.upper, "{} ".format, "\u00a0{}".format]
    frame = clean.assign(b=[styles[rng.integers(6)](word) for word in clean["b"]])
    fitted = fit(frame)
    pd.testing.assert_frame_equal(fitted.network_.table("b"), fit(clean).network_.table("b"))
    assert fitted.columns_.loc["b", "note"] == "12 spellings are 2 states"
    np.testing.assert_array_equal(fitted.score_samples(frame), fitted.score_samples(clean))
    assert fitted.network_.query("a", {"b": " YES"})["yes"] == pytest.approx(0.9, abs=0.015)


def test_an_imputed_state_is_spelled_as_in_its_column():
    padded = make_copies()[1].map(" {}".format)
    filled = fit(padded).network_.impute(padded.assign(b=[None, *padded["b"][1:]]))
    assert set(filled["b"]) == {" yes", " no"}


def test_unicode_forms_are_one_state():
    network = fit(pd.DataFrame({"city": ["Mu\u0308nchen", "München", "Köln"] * 9})).network_
    assert network.states["city"] == ("Köln", "München")


@pytest.mark.parametrize(
    "states", [["AA", "Aa", "aa"], ["AAA", "Aaa"], ["AABB", "AaBb", "aabb"], ["NA", "US", "ZA"]]
)
def test_real_states_survive_with_a_warning(states):
    frame = pd.DataFrame({"code": states * 10})
    with pytest.warns(SpellingWarning, match="'code'.*'category' dtype"):
        assert fit(frame).network_.states["code"] == tuple(states)
    assert fit(frame.astype("category")).network_.states["code"] == tuple(states)


def test_the_categorical_dtype_has_the_last_word():
    x = make_signal()[0][:300].round(-1)
    words = ["?", "yes", "Yes"] * 100
    frame = pd.DataFrame({"x": x, "day": as_days(x), "text": x.map("${}".format), "word": words})
    fitted = fit(frame.astype("category"))
    assert [len(states) for states in fitted.network_.states.values()] == list(frame.nunique())
    assert fitted.network_.query("word", {"x": 140}).index.tolist() == ["?", "Yes", "yes"]


def test_decimals_and_unusual_types_are_read_as_plain_ones():
    x, y = (column[:300] for column in make_signal())
    plain = pd.DataFrame(
        {"x": x, "n": (100 * y).astype(int), "big": np.where(x > 140, "yes", "no")}
    )
    expected = fit(plain).score_
    wide = pl.from_pandas(plain).with_columns(pl.col("n").cast(pl.Int128))
    viewed = pa.array(plain["big"].tolist(), pa.string_view())
    table = pa.table({"x": plain["x"], "n": plain["n"], "big": viewed})
    for frame in wide, table, plain.assign(big=pd.arrays.ArrowExtensionArray(viewed)):
        assert fit(frame).score_ == expected

    holed = plain.assign(x=x.mask(x.index % 7 == 0))
    exact = holed.assign(x=[None if np.isnan(v) else Decimal(f"{v:.2f}") for v in holed["x"]])
    filled = BayesianNetworkImputer(random_state=0).fit_transform(holed)
    pd.testing.assert_frame_equal(
        BayesianNetworkImputer(random_state=0).fit_transform(exact), filled
    )
    for frame in (
        pl.from_pandas(exact),
        pl.from_pandas(holed).cast({"n": pl.Int128, "x": pl.String}),
    ):
        found = BayesianNetworkImputer(random_state=0).fit_transform(frame)
        np.testing.assert_allclose(found["x"], filled["x"])
        assert found["n"].dtype == frame["n"].dtype


def make_staff():
    rng = np.random.default_rng(0)
    grade = rng.choice(["junior", "senior"], 400)
    return pd.DataFrame(
        {
            "name": [f"Person {letter}{number}" for number in range(100) for letter in "wxyz"],
            "number": rng.permutation(np.arange(1001, 1401)),
            "grade": grade,
            "salary": rng.lognormal(10.5 + 0.5 * (grade == "senior"), 0.2).round(2),
        }
    )


@every_learner
def test_identifiers_are_ignored(kind):
    staff = make_staff()
    fitted = learner(kind).fit(staff)
    assert list(fitted.columns_["kind"]) == ["ignored", "ignored", "categorical", "continuous"]
    assert list(fitted.dag_) == list(fitted.network_.sample(3)) == ["grade", "salary"]
    assert b"Person" not in pickle.dumps(fitted)
    assert fitted.score(staff) == fitted.score(staff.assign(name="Nobody", number=7))
    assert metrics.structure_score(fitted, staff) == pytest.approx(fitted.score_)


def test_a_network_still_takes_the_columns_that_it_ignored(tmp_path):
    staff = make_staff()
    fit(staff).network_.save(tmp_path / "staff.json")
    assert "Person" not in (tmp_path / "staff.json").read_text()
    network = BayesianNetwork.load(tmp_path / "staff.json").update(staff).do({"grade": "senior"})
    scores = network.score_samples(staff[["grade", "salary"]])
    np.testing.assert_array_equal(network.score_samples(staff.to_numpy()), scores)
    assert network.query("salary", staff.iloc[0, :2]).equals(network.query("salary"))
    with pytest.raises(ValueError, match="'name', which was ignored"):
        network.query("name")


def test_the_other_estimators_pass_over_identifiers():
    X = make_staff()
    holed = X.mask(np.arange(400)[:, None] == np.arange(4))
    imputer = BayesianNetworkImputer(random_state=0)
    assert imputer.fit_transform(holed).isna().sum().tolist() == [1, 1, 0, 0]
    y = X.pop("grade")
    classifier = BayesianNetworkClassifier(random_state=0).fit(X, y)
    assert classifier.score(X, y) > 0.85
    assert classifier.explain(X).any().tolist() == [False, False, True]
    assert classifier.columns_.index.tolist() == list(X)
    selector = MarkovBlanketSelector(random_state=0).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["salary"]
    assert not any(b"Person" in pickle.dumps(each) for each in (imputer, classifier, selector))


def test_names_with_repeat_visits_share_one_state(tmp_path):
    visits = pd.concat([make_staff()[:200]] * 2, ignore_index=True).drop(columns="number")
    visits.loc[:29, "name"] = "walk-in"
    fitted = fit(visits)
    assert fitted.network_.states["name"] == ("walk-in", None)
    assert b"Person" not in pickle.dumps(fitted)
    fitted.network_.save(tmp_path / "visits.json")
    network = BayesianNetwork.load(tmp_path / "visits.json")
    np.testing.assert_array_equal(network.score_samples(visits), fitted.score_samples(visits))
    assert network.update(visits.assign(name="New")).states["name"] == ("walk-in", None)
    assert network.query("grade", {"name": "New"}).equals(network.query("grade", {"name": None}))
    assert kinds(visits[30:])["name"] == "ignored"


def test_a_run_of_whole_numbers_can_be_a_quantity():
    rng = np.random.default_rng(0)
    step = np.arange(100)
    frame = pd.DataFrame({"step": step, "y": rng.normal(step, 20), "z": rng.normal(size=100)})
    with pytest.warns(IdentifierWarning, match="'step' numbers the rows.*'y' follows"):
        assert kinds(frame)["step"] == "ignored"
    assert kinds(frame, continuous="numeric")["step"] == "continuous"
    assert kinds(frame, required_edges=[("step", "y")])["step"] == "continuous"
    assert kinds(frame.assign(step=step + 1920))["step"] == "continuous"
    assert (
        BayesianNetworkRegressor()
        .fit(frame[["step"]], frame["y"])
        .score(frame[["step"]], frame["y"])
        > 0.6
    )
    with pytest.raises(ValueError, match="Every column"):
        fit(make_staff()[["name"]])


def test_columns_say_how_each_was_read():
    x, y = make_signal()
    frame = pd.DataFrame({"x": with_cells(x, ["?"] * 2), "day": as_days(x), "high": y > 7})
    assert fit(frame).columns_.to_dict("split")["data"] == [
        ["continuous", 2, "placeholders are missing values; read from text"],
        ["continuous", 0, "dates, in days"],
        ["categorical", 0, ""],
    ]
    numbers = pd.DataFrame({"x": x, "y": y})[:50]
    found = KernelICA(2, kernel="linear").fit(numbers).columns_
    pd.testing.assert_frame_equal(found, fit(numbers).columns_)


def test_few_dates_are_categories():
    waves = [datetime.date(2020 + number, 1, 1) for number in range(4)]
    assert fit(pd.DataFrame({"wave": waves * 5})).network_.states["wave"] == tuple(waves)


def test_each_distinct_text_is_parsed_once(monkeypatch):
    parsed, to_numeric = [], pd.to_numeric

    def count(texts, **options):
        parsed.extend(texts)
        return to_numeric(texts, **options)

    monkeypatch.setattr(pd, "to_numeric", count)
    frame = make_signal()[0].round(-1).add(0.5).astype(str).to_frame()
    fitted = fit(frame)
    assert sorted(parsed) == sorted(frame[0].unique())
    fitted.score(frame)
    assert len(parsed) == 2 * frame[0].nunique()
