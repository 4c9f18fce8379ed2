"""Revising a network from new rows."""

import numpy as np
import pandas as pd
import pytest
from builders import random_frame, with_holes

from skbn import BayesianNetwork, FixedStructureEstimator, datasets
from skbn.exceptions import ModelWarning, UnseenValueWarning

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
EDGES = [("town", "area"), ("town", "price"), ("area", "price"), ("town", "garden")]
RAIN = BayesianNetwork(
    {"grass": ["rain"]},
    states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    tables={"rain": [0.8, 0.2], "grass": [[1.0, 0.0], [0.2, 0.8]]},
)


def make_houses(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    town = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    area = rng.normal(80 + 20 * town, 15).round(1)
    price = rng.normal((2 + town) * area, 30)
    garden = rng.random(n_rows) < 0.2 + 0.3 * town
    names = np.take(["inner", "outer", "rural"], town)
    return pd.DataFrame({"town": names, "area": area, "price": price, "garden": garden})


def fit(frame, model="bins", edges=EDGES, **options):
    if model == "bins" and edges is EDGES:
        options["n_bins"] = {"area": [70, 90, 110], "price": [150, 200, 300]}
    return FixedStructureEstimator(edges, continuous_model=model, **options).fit(frame).network_


@every_model
@pytest.mark.parametrize("share", [0, 0.15])
def test_five_batches_do_as_well_as_one_fit(model, share):
    frame, held_out = with_holes(make_houses(2000), share), make_houses(3000, seed=1)
    network = first = fit(frame[:400], model)
    before = first.score_samples(held_out)
    for start in range(400, 2000, 400):
        network = network.update(frame[start : start + 400])
    once = fit(frame, model)
    gap = network.score_samples(held_out).mean() - once.score_samples(held_out).mean()
    assert abs(gap) < (0.1 if model == "additive" else 0.03)
    assert network.score_samples(held_out).mean() > before.mean()
    np.testing.assert_array_equal(first.score_samples(held_out), before)
    widths = [np.ptp(n.query("garden", interval=0.9).iloc[0]) for n in (network, once)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)


@pytest.mark.parametrize("smoothing", ["backoff", "bdeu"])
@pytest.mark.parametrize("n_states", [3, 30])
def test_tables_equal_those_of_one_fit(smoothing, n_states):
    frame, edges = random_frame([n_states] * 3, 1500), [("v0", "v2"), ("v1", "v2")]
    options = {"smoothing": smoothing, "categories": [range(n_states)] * 3, "edges": edges}
    found = fit(frame[:500], **options).update(frame[500:501]).update(frame[501:])
    once = fit(frame, **options)
    np.testing.assert_allclose(found.table("v2"), once.table("v2"))
    np.testing.assert_array_equal(found.counts("v2"), once.counts("v2"))


@pytest.mark.parametrize(("n_first", "tolerance"), [(30, 5e-3), (400, 1e-5)])
def test_regressions_equal_those_of_one_fit_in_any_units(n_first, tolerance):
    """Among 30 rows, a town has so few that its means are rounded."""
    frame = make_houses(1000).assign(area=lambda f: 1e6 + f["area"] / 1000)
    found = fit(frame[:n_first], "gaussian").update(frame[n_first:])
    expected = fit(frame, "gaussian").coefficients("price")
    np.testing.assert_allclose(found.coefficients("price"), expected, rtol=tolerance)


def test_a_category_under_a_number_is_updated_too():
    frame, edges = make_houses(2000), [("area", "town")]
    first, once = fit(frame[:200], "additive", edges), fit(frame, "additive", edges)
    errors = [
        sum(
            np.abs(n.query("town", {"area": a}) - once.query("town", {"area": a})).sum()
            for a in (70, 95, 120)
        )
        for n in (first, first.update(frame[200:]))
    ]
    assert errors[1] < errors[0] / 2


@every_model
def test_a_saved_network_and_weights_give_the_same_update(model, tmp_path):
    network, later = fit(with_holes(make_houses(300)), model), make_houses(200, seed=1)
    network.save(tmp_path / "before.json")
    weighted = BayesianNetwork.load(tmp_path / "before.json").update(later, later.index % 3)
    weighted.save(tmp_path / "after.json")
    repeated = network.update(later.loc[later.index.repeat(later.index % 3)])
    found = BayesianNetwork.load(tmp_path / "after.json").score_samples(later)
    np.testing.assert_allclose(found, repeated.score_samples(later), atol=0.02)


@pytest.mark.parametrize("suffix", [".json", ".xdsl"])
def test_new_values_shape_their_bins(suffix, tmp_path):
    fit(make_houses(500)).save(path := tmp_path / f"houses{suffix}")
    network = BayesianNetwork.load(path)
    later = make_houses(500, seed=1).assign(price=lambda f: f["price"] + 1000)
    drawn = network.update(later, prior_rows=500).sample(5000, 0)["price"]
    assert drawn.mean() == pytest.approx(network.sample(5000, 0)["price"].mean() + 500, rel=0.06)
    with pytest.raises(ValueError, match="'price' lie beyond"):
        fit(make_houses(500), "additive").update(later)


@every_model
def test_a_missing_cause_is_inferred_from_its_effects(model):
    frame = make_houses(3000)
    later = frame[frame["town"] == "outer"].assign(town=None)
    network = fit(frame, model)
    rise = network.update(later).query("town")["outer"] - network.query("town")["outer"]
    assert 0.06 < rise < 0.18


def test_a_hand_written_table_is_worth_its_prior_rows():
    rows = pd.DataFrame({"rain": ["no"] * 20, "grass": "wet"})
    updated = RAIN.update(rows, prior_rows=100)
    assert updated.query("rain")["no"] == pytest.approx(100 / 120)
    np.testing.assert_allclose(updated.table("grass"), [[0.8, 0.2], [0.2, 0.8]], atol=0.003)
    twice = RAIN.update(rows[:5], prior_rows=100).update(rows[5:])
    np.testing.assert_allclose(twice.table("grass"), updated.table("grass"))
    with pytest.warns(ModelWarning, match="Pass prior_rows"):
        assert RAIN.update(rows).table("grass").equals(updated.table("grass"))
    with pytest.raises(ValueError, match="prior_rows"):
        RAIN.update(rows, prior_rows=0)


def test_missing_values_are_summed_out_exactly():
    updated = RAIN.update(pd.DataFrame({"grass": ["dry"]}), prior_rows=1e4)
    added = updated.query("rain")["yes"] * (1e4 + 1) - 2000
    assert added == pytest.approx(RAIN.query("rain", {"grass": "dry"})["yes"], rel=1e-3)
    unchanged = RAIN.update(pd.DataFrame({"rain": ["yes"]}), prior_rows=10).table("grass")
    np.testing.assert_allclose(unchanged, RAIN.table("grass"))


def test_a_hand_written_regression_meets_the_rows_half_way():
    def write(slope):
        coefficients = {"x": [10, 2], "y": [[0, slope, 1], [5, -1, 1]]}
        tables = {"states": {"g": ["a", "b"]}, "tables": {"g": [0.5, 0.5]}}
        return BayesianNetwork({"y": ["g", "x"]}, coefficients=coefficients, **tables)

    rows = write(3).sample(2000, 0, evidence={"g": "a"})
    found = write(1).update(rows, prior_rows=4000).coefficients("y")
    np.testing.assert_allclose(found["x"], [2, -1], atol=0.25)
    np.testing.assert_allclose(found.loc["b"], [5, -1, 1], atol=1e-6)


@pytest.mark.parametrize("name", ["binned.json", "binned.bif", "gaussian.json", "gaussian.net"])
def test_files_of_the_release_are_updated(name, request):
    network = BayesianNetwork.load(request.config.rootpath / f"tests/data/7cd0860-{name}")
    rows = network.sample(3000, 0)
    updated = network.update(with_holes(rows), prior_rows=200)
    assert updated.score_samples(rows).mean() == pytest.approx(
        network.score_samples(rows).mean(), abs=0.3
    )
    assert updated.counts(network.nodes[0]).to_numpy().sum() > 2500


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_a_new_state_is_added(model):
    frame = make_houses(2000)
    is_rural = frame["town"] == "rural"
    with pytest.warns(UnseenValueWarning, match="'rural' are added to 'town'"):
        network = fit(frame[~is_rural], model).update(frame[is_rural])
    expected = fit(frame, model).score_samples(frame)
    assert network.query("town")["rural"] == pytest.approx(is_rural.mean(), abs=0.001)
    assert network.score_samples(frame).mean() == pytest.approx(expected.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("additive", {"town": "coast"}, "'coast'.*cannot take a new one"),
        ("bins", {"town": 7}, "holds 7.*another type"),
        ("bins", {"town": 0.5}, "holds 0.5.*not continuous"),
        ("bins", {"price ": 1}, "Did you mean 'price'"),
    ],
)
def test_what_cannot_be_added_is_named(model, change, message):
    frame = make_houses(200)
    with pytest.raises(ValueError, match=message):
        fit(frame, model).update(frame.assign(**change))


@pytest.mark.parametrize("share", [0, 0.2])
def test_a_value_that_was_set_leaves_its_table_alone(share):
    truth = datasets.load_network("asia")
    rows = with_holes(truth.sample(2000, 0, do={"lung": "yes"}), share)
    updated = truth.update(rows, prior_rows=100, interventions=["lung"] * 2000)
    np.testing.assert_allclose(updated.table("lung"), truth.table("lung"))
    assert updated.query("smoke")["yes"] == pytest.approx(0.5, abs=0.03)
