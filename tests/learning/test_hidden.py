"""Variables of a given graph that have no values."""

import numpy as np
import pandas as pd
import pytest
from builders import learner, with_holes

from skbn import BayesianNetwork, FixedStructureEstimator
from skbn.exceptions import EffectWarning, ModelWarning

pytestmark = pytest.mark.filterwarnings("error")
STAR = [("h", child) for child in "abc"]
FRONT_DOOR = [("h", "x"), ("x", "z"), ("z", "y"), ("h", "y")]


def make_classes(n_rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    h = rng.random(n_rows) < 0.4
    frame = pd.DataFrame({child: h ^ (rng.random(n_rows) < 0.1) for child in "abc"})
    return frame.assign(h=pd.Categorical([None] * n_rows, ["u", "v"])), h


def make_front_door(n_rows=5000):
    h, *noise = np.random.default_rng(0).normal(size=(4, n_rows))
    x = h + noise[0]
    z = 0.8 * x + noise[1]
    return pd.DataFrame({"x": x, "z": z, "y": 0.5 * z + h + noise[2], "h": np.nan})


def fit(edges, frame, **options):
    return FixedStructureEstimator(edges, **{"random_state": 0} | options).fit(frame).network_


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_a_latent_class_explains_its_children(share, seed):
    frame, _ = make_classes()
    network = fit(STAR, with_holes(frame, share), random_state=seed)
    expected = frame.loc[frame["a"], "b"].mean()
    assert network.query("b", {"a": True})[True] == pytest.approx(expected, abs=0.02)
    assert sorted(network.query("h")) == pytest.approx([0.4, 0.6], abs=0.03)


def test_it_is_seeded_saved_and_updated(tmp_path):
    (frame, _), (later, truth) = make_classes(500), make_classes(seed=1)
    frame = frame.assign(h=np.nan)
    network, again = (fit(STAR, frame, categories={"h": ["u", "v"]}) for _ in range(2))
    assert network.table("a").equals(again.table("a"))
    network.save(tmp_path / "classes.json")
    network = BayesianNetwork.load(tmp_path / "classes.json").update(later[["a", "b", "c"]])
    assert sorted(network.table("a")[True]) == pytest.approx([0.1, 0.9], abs=0.02)
    assert abs(np.corrcoef(network.impute(later)["h"] == "u", truth)[0, 1]) > 0.9
    with pytest.raises(ValueError, match="no interval, since 'h' is hidden"):
        network.query("a", interval=0.9)


def test_a_gaussian_confounder_is_taken_out_of_an_effect():
    network = fit(FRONT_DOOR, make_front_door(), continuous_model="gaussian")
    assert "h" in set(network.nodes) - set(network.states)
    assert network.effect("y", "x", (0, 1)).iloc[0, 0] == pytest.approx(0.4, abs=0.03)
    with pytest.warns(ModelWarning, match="'h' has fewer than 3 children"):
        network.query("h", {"x": 1})


def test_an_effect_that_a_hidden_cause_leaves_open_says_so():
    edges = [("h", "x"), ("h", "y"), ("x", "y")]
    network = fit(edges, make_front_door(), continuous_model="gaussian")
    with pytest.warns(EffectWarning, match="common causes of 'x'"):
        network.effect("y", "x", (0, 1))
    with pytest.warns(EffectWarning, match="common causes of 'x'"):
        network.query("y", do={"x": 1})
    assert network.query("y", {"x": 1})["mean"] == pytest.approx(0.9, abs=0.05)


def test_more_starts_find_the_parts_of_a_mixture():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(6 * rng.integers(4, size=1000)), "h": None})
    network = fit([("h", "x")], frame, continuous_model="gaussian", categories={"h": range(4)})
    assert sorted(network.coefficients("x")["(intercept)"]) == pytest.approx(
        [0, 6, 12, 18], abs=0.3
    )
    np.testing.assert_allclose(network.query("h"), 0.25, atol=0.04)


def test_a_hidden_category_is_fitted_beside_gaussian_variables_and_experiments():
    frame, _ = make_classes()
    frame["x"] = np.random.default_rng(0).normal(frame["b"])
    frame.loc[:999, "a"] = True
    fixed = FixedStructureEstimator(
        [*STAR, ("b", "x")], continuous_model="gaussian", random_state=0
    )
    network = fixed.fit(frame, interventions=["a"] * 1000 + [None] * 3000).network_
    assert sorted(network.table("a")[True]) == pytest.approx([0.1, 0.9], abs=0.03)


@pytest.mark.parametrize(
    ("edges", "column", "options", "message"),
    [
        (FRONT_DOOR, np.nan, {}, "continuous_model='gaussian'"),
        (FRONT_DOOR, None, {"continuous_model": "gaussian"}, "two or more states"),
        (FRONT_DOOR, None, {"categories": {"h": [0]}}, "two or more states"),
        (FRONT_DOOR, np.nan, {"continuous_model": "additive"}, "Use 'bins' or 'gaussian'"),
        ([("x", "h")], np.nan, {"continuous_model": "gaussian"}, "no children"),
        (FRONT_DOOR, None, {"categories": {"h": range(9999)}}, "too large"),
        (FRONT_DOOR, np.nan, {"n_init": 0}, "n_init"),
    ],
)
def test_one_that_cannot_be_fitted_gets_an_error(edges, column, options, message):
    with pytest.raises(ValueError, match=message):
        fit(edges, make_front_door(200).assign(h=column), **options)


def test_a_search_and_a_missing_category_say_what_they_do_with_it():
    frame, _ = make_classes(200)
    with pytest.warns(ModelWarning, match="FixedStructureEstimator"):
        learner("ekga", required_edges=STAR).fit(frame)
    with pytest.warns(ModelWarning, match="makes it a constant"):
        fit(STAR, frame, missing="category")
    assert "lower" in fit([("a", "b")], frame).query("b", interval=0.9)
