"""Effects of a treatment, their intervals, their warnings and their picture."""

import re
import warnings
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from builders import learner, random_tables

from skbn import BayesianNetwork, FixedStructureEstimator, datasets
from skbn._graphs.adjustment import find_adjustment
from skbn._graphs.dag import list_edges
from skbn.exceptions import EffectWarning, ModelWarning
from skbn.plot import EffectDisplay

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")
every_model = pytest.mark.parametrize("model", ["bins", "gaussian", "additive"])
GRAPH = [("frail", "treated"), ("frail", "gain"), ("treated", "gain")]


def make_study(n_rows=2000, seed=0, bias=0.5):
    """The treatment adds 1, but goes to the frail, who gain 3 less."""
    rng = np.random.default_rng(seed)
    frail = rng.random(n_rows) < 0.5
    treated = rng.random(n_rows) < 0.5 + bias * (frail - 0.5)
    gain = rng.normal(treated - 3.0 * frail)
    return pd.DataFrame({"frail": frail, "treated": treated, "gain": gain})


def fit(frame, model, graph=GRAPH, **options):
    return FixedStructureEstimator(graph, continuous_model=model, **options).fit(frame).network_


def test_it_is_the_difference_of_two_queries():
    asia = datasets.load_network("asia")
    found = asia.effect("dysp", "smoke", ("no", "yes"), {"asia": "yes"})
    yes, no = (asia.query("dysp", {"asia": "yes"}, do={"smoke": v}) for v in ("yes", "no"))
    pd.testing.assert_frame_equal(found, (yes - no).to_frame("effect"))


@every_model
def test_it_undoes_confounding_and_has_about_the_interval_of_least_squares(model):
    frame = make_study()
    assert frame.groupby("treated")["gain"].mean().diff().iloc[1] < 0
    network = fit(frame, model, n_bins=20)
    found = network.effect("gain", "treated", (False, True), interval=0.95)
    assert list(found.index) == ["mean"]
    effect, lower, upper = found.loc["mean", ["effect", "lower", "upper"]]
    assert effect == pytest.approx(1, abs=0.13)
    assert upper - lower == pytest.approx(2 * 1.96 / np.sqrt(2000 * 0.25 * 0.75), rel=0.25)
    assert ("standard_error" in found.attrs) == (model == "additive")


def test_a_missing_path_and_an_open_direction_are_named():
    frame = make_study()
    with pytest.warns(EffectWarning, match="no directed path from 'treated' to 'frail'"):
        found = fit(frame, "additive").effect("frail", "treated", (False, True))
    np.testing.assert_allclose(found["effect"], 0, atol=1e-12)
    free = learner("ekga", continuous_model="gaussian").fit(frame).network_
    with pytest.raises(ValueError, match="direction of the edges between 'treated' and"):
        free.effect("gain", "treated", (False, True))
    tiered = learner("ekga", temporal_order=[[name] for name in frame]).fit(frame).network_
    assert tiered.effect("gain", "treated", (False, True))["effect"].item() > 0.5


def test_a_searched_graph_gives_no_interval_and_no_zero_of_its_own_making(tmp_path):
    frame = make_study().assign(coin=np.arange(2000) % 2)
    tiers = [["frail"], ["treated", "coin"], ["gain"]]
    learner("ekga", temporal_order=tiers).fit(frame).network_.save(tmp_path / "study.json")
    network = BayesianNetwork.load(tmp_path / "study.json")
    call = re.escape("EffectEstimator('treated', 'gain', adjust_for=['frail'])")
    with pytest.raises(ValueError, match=f"no interval.*{call}"):
        network.effect("gain", "treated", (False, True), interval=0.95)
    with pytest.raises(ValueError, match="a search can miss an edge"):
        network.effect("gain", "coin", (0, 1))
    assert EffectDisplay.from_estimator(network, "gain", "treated").band_ is None
    assert network.adjustment_set("treated", "gain") == ["frail"]


@pytest.mark.parametrize("seed", range(30))
def test_an_adjustment_set_is_valid_and_is_found_if_any_is(seed):
    graph, _ = random_tables(seed)
    parents, whole = dict(enumerate(graph)), nx.DiGraph(list_edges(dict(enumerate(graph))))
    whole.add_nodes_from(parents)
    for treatment, outcome, hidden in permutations(range(5), 3):
        back_doors = nx.restricted_view(whole, [], list(whole.out_edges(treatment)))
        others = set(parents) - {treatment, outcome, hidden, *nx.descendants(whole, treatment)}
        subsets = (set(part) for size in range(6) for part in combinations(others, size))
        valid = [z for z in subsets if nx.is_d_separator(back_doors, treatment, outcome, z)]
        assert find_adjustment(parents, treatment, outcome, [hidden]) in (valid or [None])


def test_an_adjustment_set_leaves_out_mediators_and_mere_causes_of_the_treatment():
    asia = datasets.load_network("asia")
    assert asia.adjustment_set("lung", "dysp") == ["tub", "bronc"]
    with pytest.raises(ValueError, match="No columns block"):
        asia.adjustment_set("lung", "smoke")


@every_model
def test_a_value_that_some_rows_never_get_is_named(model):
    warnings.simplefilter("ignore", ModelWarning)
    network = fit(make_study(bias=1.0), model)
    with pytest.warns(EffectWarning, match=r"Few such rows have 'treated' at \[False, True\]"):
        network.effect("gain", "treated", (False, True))
    with pytest.warns(EffectWarning, match=r"at \[False\]"):
        network.effect("gain", "treated", (False, True), {"frail": True})


@pytest.fixture(scope="module")
def doses():
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 4, 1500)
    return pd.DataFrame({"dose": dose, "response": rng.normal(-((dose - 2) ** 2), 0.3)})


@pytest.mark.parametrize("model", ["gaussian", "additive"])
def test_a_dose_beyond_the_rows_is_named(doses, model):
    warnings.simplefilter("ignore", ModelWarning)
    with pytest.warns(EffectWarning, match=r"'dose' at \[40\]"):
        fit(doses, model, [("dose", "response")]).effect("response", "dose", (1, 40))


def test_two_doses_in_one_bin_are_named(doses):
    with pytest.warns(EffectWarning, match="one bin"):
        fit(doses, "bins", [("dose", "response")]).effect("response", "dose", (1.9, 2.0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lung", "smoke", "yes"), "values must be a pair"),
        (("lung", "smoke", {"yes", "no"}), "values must be a pair"),
        (("lung", "smoke", ("no", "often")), "'often' is not a state"),
        (("lung", "lung", ("no", "yes")), "must differ"),
        (("lungs", "smoke", ("no", "yes")), "outcome names 'lungs'"),
        (("lung", "smoke", ("no", "yes"), {"smoke": "no"}), "both evidence and do"),
    ],
)
def test_a_bad_question_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        datasets.load_network("asia").effect(*arguments)


def test_the_picture_follows_a_curve_with_its_band(doses):
    network = fit(doses, "additive", [("dose", "response")])
    display = EffectDisplay.from_estimator(network, "response", "dose")
    places, estimates = display.line_.get_data()
    np.testing.assert_allclose(estimates, -((places - 2) ** 2), atol=0.12)
    assert (display.curve["upper"] - display.curve["lower"]).between(0.03, 0.3).all()
    assert display.band_ in display.ax_.collections


def test_the_picture_of_two_categories_shows_one_state():
    frame, asia = datasets.sample_network("asia", 3000, random_state=0)
    fitted = FixedStructureEstimator(asia).fit(frame)
    display = EffectDisplay.from_estimator(fitted, "bronc", "smoke", ["no", "yes"], state="yes")
    np.testing.assert_allclose(display.curve["estimate"], [0.3, 0.6], atol=0.04)
    assert display.ax_.get_ylabel() == "P(bronc = yes)"
