"""Dates and durations: evidence, answers, samples and files in the user's own types."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skbn import BayesianNetwork, BayesianNetworkImputer, FixedStructureEstimator
from skbn.exceptions import EffectWarning, ModelWarning
from skbn.plot import EffectDisplay, NetworkDisplay

pytestmark = [
    pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning"),
    pytest.mark.filterwarnings("ignore::skbn.exceptions.PortabilityWarning"),
]
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
DAY, START = pd.Timedelta(days=1), pd.Timestamp("2021-01-01")
EDGES = [("late", "day"), ("late", "wait"), ("day", "size")]


def make_orders(zone=None):
    rng = np.random.default_rng(0)
    late = rng.random(1000) < 0.5
    days = rng.normal(200 + 300 * late, 60).round()
    day = (START + pd.to_timedelta(days, unit="D")).tz_localize(zone)
    wait = pd.to_timedelta(rng.normal(3600 + 1800 * late, 300).round(), unit="s")
    return pd.DataFrame({"late": late, "day": day, "wait": wait, "size": rng.normal(days, 10)})


def fit(frame, model="bins", **options):
    return FixedStructureEstimator(EDGES, continuous_model=model, **options).fit(frame).network_


@pytest.mark.parametrize(
    "convert",
    [
        lambda day: day,
        lambda day: day.astype("datetime64[s]"),
        lambda day: day.dt.tz_localize("America/New_York"),
        lambda day: (day + pd.Timedelta("7h 3min")).dt.tz_localize("Europe/Paris"),
        lambda day: day.dt.date,
    ],
)
def test_missing_dates_are_imputed_and_drawn_in_their_type(convert):
    orders = make_orders()
    orders["day"] = convert(orders["day"])
    is_lost = orders.index % 5 == 0
    imputer = BayesianNetworkImputer(random_state=0)
    filled = imputer.fit_transform(orders.assign(day=orders["day"].mask(is_lost)))
    errors = pd.to_timedelta(filled["day"] - orders["day"]).abs()
    assert errors[is_lost].mean() < 12 * DAY
    assert not errors[~is_lost].any()
    drawn = imputer.network_.sample(300, 0)
    for frame in filled, drawn:
        assert frame.dtypes[["day", "wait"]].equals(orders.dtypes[["day", "wait"]])
        assert type(frame["day"][0]) is type(orders["day"][0])
    assert drawn["day"].nunique() > 150


def test_text_and_polars_are_imputed_as_dates():
    orders = make_orders()
    holed = orders.assign(day=orders["day"].mask(orders.index % 5 == 0))
    expected = BayesianNetworkImputer(random_state=0).fit_transform(holed)["day"]
    as_text = holed.assign(day=holed["day"].dt.strftime("%Y-%m-%d").fillna("?"))
    in_polars = pl.from_pandas(holed)
    for frame in as_text, in_polars, in_polars.cast({"day": pl.Date}), pl.from_pandas(as_text):
        found = BayesianNetworkImputer(random_state=0).fit_transform(frame)["day"]
        assert list(map(pd.Timestamp, found)) == list(expected)


@every_model
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_evidence_and_answers_are_times(model, zone):
    orders = make_orders(zone)
    network, late = fit(orders, model), orders[orders["late"]]
    spellings = "2022-06-01", datetime.date(2022, 6, 1), pd.Timestamp("2022-06-01", tz=zone)
    (chance,) = {network.query("late", {"day": day})[True] for day in spellings}
    assert chance > 0.95
    assert network.query("late", {"wait": datetime.timedelta(minutes=55)})[True] < 0.05
    for name, tolerance in ("day", 10 * DAY), ("wait", pd.Timedelta("90s")):
        median = network.query(name, {"late": True}, quantiles=[0.5])[0.5]
        assert abs(median - late[name].median()) < tolerance
        effect = network.do({}).effect(name, "late", [False, True], interval=0.9).loc["mean"]
        difference = orders.groupby("late")[name].mean().diff()[True]
        assert abs(effect["effect"] - difference) < 3 * tolerance
        assert effect["lower"] < effect["upper"]
    assert (network.sample(3, 0, evidence={"day": "2022-06-01"})["day"] == spellings[2]).all()
    with pytest.raises(ValueError, match="'day' is continuous, but 19000 is not a date"):
        network.query("late", {"day": 19000})
    with pytest.raises(ValueError, match=r"'03/04/2024' is not a date.*ISO 8601"):
        network.query("late", {"day": "03/04/2024"})
    with pytest.raises(ValueError, match="'wait' is continuous, but holds 5"):
        network.score_samples(orders.assign(wait=5))


@pytest.mark.parametrize("model", ["gaussian", "additive"])
def test_a_mean_is_a_date_and_a_spread_a_duration(model):
    orders = make_orders("Asia/Tokyo")
    network, days = fit(orders, model), orders["day"][orders["late"]]
    given = {"late": True}
    for found in (
        network.query("day", given),
        network.posteriors(given)["day"],
        network.query(["day", "size"], given).loc["day"],
        network.query("day", given, interval=0.9)["estimate"],
    ):
        assert abs(found["mean"] - days.mean()) < 5 * DAY
        assert abs(found["std"] - days.std()) < 10 * DAY
    assert abs(network.most_probable(given)["day"] - days.mean()) < 5 * DAY


def test_bins_are_intervals_of_dates():
    orders = make_orders()
    network = fit(orders, n_bins={"day": ["2021-09-01", pd.Timestamp("2022-03-01")]})
    summer = pd.Interval(pd.Timestamp("2021-09-01"), pd.Timestamp("2022-03-01"), "left")
    assert network.states["day"][1] == network.to_pgmpy().states["day"][1] == summer
    assert list(network.bin_edges["day"][1:3]) == [summer.left, summer.right]
    share = orders["day"].between(summer.left, summer.right, "left").mean()
    assert network.query("day")[pd.Timestamp("2021-12-24")] == pytest.approx(share, abs=0.01)
    assert network.query("late", {"day": summer}).equals(
        network.query("late", {"day": "2021-12-24"})
    )
    with pytest.warns(ModelWarning, match="'day' is 1990-01-01.* from about 202"):
        network.query("late", {"day": "1990-01-01"})


@pytest.mark.parametrize(
    ("model", "suffix"),
    [
        *(("bins", suffix) for suffix in ["json", "bif", "xmlbif", "net", "xdsl"]),
        ("gaussian", "net"),
        ("additive", "json"),
    ],
)
def test_a_file_keeps_the_types(model, suffix, tmp_path):
    orders = make_orders("Europe/Paris")
    network = fit(orders, model).update(orders[:100])
    network.save(path := tmp_path / f"orders.{suffix}")
    loaded = BayesianNetwork.load(path)
    np.testing.assert_allclose(loaded.score_samples(orders), network.score_samples(orders))
    drawn, expected = (
        each.sample(20, 0, keep_rules=suffix == "json")[["day", "wait"]]
        for each in (loaded, network)
    )
    pd.testing.assert_frame_equal(drawn, expected)


@pytest.mark.parametrize(
    "damage",
    [
        ("datetime64", "float64"),
        ('"step": "D"', '"step": "Y"'),
        ('"name": "late", "dtype"', '"name": "other", "dtype"'),
    ],
)
def test_a_damaged_column_is_refused(damage, tmp_path):
    fit(make_orders()).save(path := tmp_path / "orders.json")
    path.write_text(path.read_text().replace(*damage))
    with pytest.raises(ValueError, match="column"):
        BayesianNetwork.load(path)


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_pictures_show_times(model):
    network = fit(make_orders(), model)
    display = NetworkDisplay(network, evidence={"late": True}).plot()
    assert any("2022-" in text.get_text() for text in display.ax_.texts)
    with pytest.warns(EffectWarning, match="Few such rows"):
        curve = EffectDisplay.from_estimator(network, "size", "day").curve
    assert curve.index.dtype.kind == "M"
    waits = EffectDisplay.from_estimator(network, "wait", "late").line_.get_ydata()
    np.testing.assert_allclose(waits, [1 / 24, 1.5 / 24], rtol=0.05)
