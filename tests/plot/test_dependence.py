"""Pictures of how variables depend on their parents."""

import numpy as np
import pandas as pd
import pytest
from builders import learner
from matplotlib import pyplot
from scipy.special import expit

from skbn import BayesianNetwork, FixedStructureEstimator
from skbn.plot import DependenceDisplay, NetworkDisplay

GRAPH = [("dose", "level"), ("ward", "level"), ("level", "ill"), ("age", "ill"), ("dose", "ward")]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    dose, age = rng.uniform(-2, 2, (2, 2000))
    ward = rng.choice(["east", "$west$", "north"], 2000)
    level = dose**2 + (ward == "east") + rng.normal(0, 0.4, 2000)
    is_ill = rng.random(2000) < expit(2 * level - 3 - age / 2)
    return pd.DataFrame({"dose": dose, "age": age, "ward": ward, "level": level, "ill": is_ill})


@pytest.fixture(scope="module")
def network(clinic):
    return FixedStructureEstimator(GRAPH).fit(clinic).network_


def test_a_curve_follows_the_truth_within_its_band(network):
    display = DependenceDisplay.from_estimator(network, "level")
    assert list(display.axes_) == ["dose", "ward"]
    curve = display.curves["dose"]
    truth = curve.index.to_numpy() ** 2 + 1 / 3
    np.testing.assert_allclose(curve["estimate"], truth, atol=0.2)
    assert (curve["upper"] - curve["lower"]).between(0.03, 0.3).all()
    np.testing.assert_array_equal(display.lines_["dose"][0].get_ydata(), curve["estimate"])
    by_ward = display.curves["ward"]["estimate"]
    assert by_ward["east"] - by_ward["north"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_other_kinds_of_node_have_curves_too(model, clinic):
    fitted = FixedStructureEstimator(GRAPH[:2], continuous_model=model).fit(clinic)
    display = DependenceDisplay.from_estimator(fitted, "level", ["ward", "dose"])
    assert np.ptp(display.curves["ward"]["estimate"]) == pytest.approx(1, abs=0.25)
    assert display.bands_["dose"][0] is not None


def test_a_category_has_a_line_for_each_state_or_the_chosen_one(network):
    assert len(DependenceDisplay.from_estimator(network, "ward").lines_["dose"]) == 3
    _, ax = pyplot.subplots()
    chosen = DependenceDisplay.from_estimator(network, "ill", ["level"], state=False, ax=ax)
    assert chosen.axes_ == {"level": ax}
    assert chosen.curves["level"]["estimate"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["dose"], "has no parents"), (["ill", ["ward"]], "must list some of"), (["il"], "'il'")],
)
def test_a_bad_request_names_its_fault(arguments, message, network):
    with pytest.raises(ValueError, match=message):
        DependenceDisplay.from_estimator(network, *arguments)


def test_edges_show_their_strengths_and_trends(network):
    arrows = NetworkDisplay(network).plot().arrows_
    widths = [arrows[edge].get_linewidth() for edge in [GRAPH[0], GRAPH[3], GRAPH[4]]]
    assert widths == sorted(widths, reverse=True)
    assert len({arrows[edge].get_edgecolor() for edge in GRAPH[:4]}) == 4


def test_tiers_are_laid_out_in_order_also_after_saving(clinic, tmp_path):
    tiers = [["age", "coin"], ["ward"], ["dose"], ["level"]]
    frame = clinic.assign(coin=np.arange(2000) // 7 % 2)
    learner("ekga", temporal_order=tiers).fit(frame).network_.save(tmp_path / "clinic.json")
    labels = NetworkDisplay(BayesianNetwork.load(tmp_path / "clinic.json")).plot().labels_
    heights = [[labels[name].get_position()[1] for name in tier] for tier in tiers]
    assert all(min(heights[rank]) > max(heights[rank + 1]) for rank in range(3))


def test_a_path_against_the_tiers_is_still_drawn(clinic):
    required = [("level", "ill"), ("ill", "age")]
    fitted = learner("ekga", temporal_order=[["age"], ["level"]], required_edges=required)
    assert set(required) <= NetworkDisplay(fitted.fit(clinic)).plot().arrows_.keys()


def test_a_number_that_can_be_missing_shows_how_often(clinic):
    frame = clinic[["ill", "level"]].assign(level=clinic["level"].where(clinic["ill"]))
    fitted = learner("ekga", missing="category").fit(frame)
    (bar,) = NetworkDisplay(fitted, evidence={"ill": False}).plot().bars_["level"]
    assert bar.get_width() > 50


def test_a_notebook_shows_the_picture_and_the_summary_with_names_as_text(clinic):
    fitted = learner("ekga").fit(clinic.rename(columns={"dose": "<b>dose</b>"}))
    page = fitted.network_._repr_html_()
    assert all(part in page for part in ("data:image/png", "&lt;b&gt;dose", "rising"))
    assert "<b>" not in page
