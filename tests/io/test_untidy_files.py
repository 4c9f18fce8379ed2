"""Files as other programs really write them, and what must survive the formats of text."""

import io
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from skbn import BayesianNetwork, FixedStructureEstimator
from skbn.exceptions import PortabilityWarning
from skbn.plot import EffectDisplay, EvidenceDisplay, NetworkDisplay

every_suffix = pytest.mark.parametrize("suffix", [".bif", ".xmlbif", ".net", ".xdsl"])
NET = """net { name = "rain"; }
node a { states = ("x" "y"); }
node b { states = ("x" "y"); }
potential (a) { data = (0.25 0.75); }
potential (b | a) { data = ((0.125 0.875) (0.375 0.625)); }
"""


@pytest.fixture
def rewrite(load, tmp_path):
    def save_and_change(suffix, changes):
        load(NET).save(path := tmp_path / f"network{suffix}")
        text = path.read_text()
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        return text

    return save_and_change


@every_suffix
@pytest.mark.parametrize("value", ["low", "None"])
def test_the_state_of_a_missing_value_comes_back(tmp_path, suffix, value):
    frame = pd.DataFrame({"test": [value, "high", None] * 100, "ill": ["no", "no", "yes"] * 100})
    network = FixedStructureEstimator([("test", "ill")], missing="category").fit(frame).network_
    network.save(path := tmp_path / f"network{suffix}", portable_names=True)
    loaded = BayesianNetwork.load(path)
    assert loaded.states == network.states
    assert loaded.query("ill", {"test": None})["yes"] > 0.99
    assert loaded.query("ill", {"test": value})["yes"] < 0.01


@every_suffix
def test_a_row_of_zeros_becomes_uniform(load, rewrite, suffix):
    text = rewrite(suffix, {"0.125": "0", "0.875": "0"})
    with pytest.warns(PortabilityWarning, match="only zeros, for some rows of 'b'"):
        assert load(text).table("b").to_numpy().tolist() == [[0.5, 0.5], [0.375, 0.625]]


@every_suffix
def test_only_rounding_may_leave_an_entry_below_zero(load, rewrite, suffix):
    table = load(rewrite(suffix, {"0.125": "-1.2e-7", "0.875": "1.00000012"})).table("b")
    assert table.iloc[0, 0] == 0
    with pytest.raises(ValueError, match="non-negative"):
        load(rewrite(suffix, {"0.125": "-0.001", "0.875": "1.001"}))


@every_suffix
def test_a_constant_is_warned_of_only_if_it_has_children(tmp_path, suffix):
    states, path = {"a": ["x"], "b": ["y", "z"]}, tmp_path / f"network{suffix}"
    with warnings.catch_warnings(action="error"):
        BayesianNetwork({}, states=states, tables={"a": [1], "b": [0.5, 0.5]}).save(path)
    assert "not_x" in path.read_text()
    assert BayesianNetwork.load(path).table("a").to_dict("list") == {"x": [1]}
    linked = BayesianNetwork({"b": ["a"]}, states=states, tables={"a": [1], "b": [[0.5, 0.5]]})
    with pytest.warns(PortabilityWarning, match="'a' has one state"):
        linked.save(path)


@pytest.mark.filterwarnings("ignore::skbn.exceptions.PortabilityWarning")
@pytest.mark.parametrize("suffix", [".json", ".bif", ".xmlbif", ".net"])
def test_another_encoding_opens_once_it_is_named(tmp_path, suffix):
    network = BayesianNetwork({}, states={"a": ["Zürich", "Genève"]}, tables={"a": [0.5, 0.5]})
    network.save(path := tmp_path / f"network{suffix}", portable_names=False)
    path.write_bytes(path.read_bytes().decode().encode("latin-1"))
    with pytest.raises(ValueError, match="encoding"):
        BayesianNetwork.load(path)
    with pytest.raises(ValueError, match="encoding must name"):
        BayesianNetwork.load(path, encoding="latin-99")
    assert BayesianNetwork.load(path, encoding="latin-1").states == network.states


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_net_string_may_run_over_two_lines(load, ending):
    text = NET.replace('"rain"', '"rain %\nand sun"').replace("\n", ending)
    assert load(text).table("a").iloc[0].tolist() == [0.25, 0.75]


def test_a_lost_quotation_mark_is_found_in_its_line(load):
    with pytest.raises(ValueError, match="Line 2: a quotation is never closed"):
        load(NET.replace('("x"', '("x', 1))


def test_a_net_potential_without_data_is_uniform(load):
    with pytest.warns(PortabilityWarning, match="no probabilities.* of 'a'"):
        assert load(NET.replace("data = (0.25 0.75);", "")).query("a").tolist() == [0.5, 0.5]


@pytest.mark.parametrize("text", ["%s", "class c {\n%s}"])
def test_a_temporal_clone_must_be_unrolled(load, text):
    with pytest.raises(ValueError, match="unroll"):
        load(text % (NET.partition("\n")[2] + 'temporal T_a : a { label = ""; }'))


def test_xmlbif_may_start_at_its_network(load, rewrite):
    text = rewrite(".xmlbif", {'<BIF VERSION="0.3">': "", "</BIF>": ""})
    assert load(text).edges == [("a", "b")]


def test_the_malformed_comments_of_pyagrum_are_named(load, rewrite):
    with pytest.raises(ValueError, match=r"malformed comment, as pyAgrum 2\.1"):
        load(rewrite(".xmlbif", {"<NETWORK>": "<NETWORK>\n<!- Variables ->"}))


@pytest.mark.filterwarnings("error:Glyph")
def test_a_control_character_leaves_every_picture_well_formed():
    a, b, states = "a\x01", "b\x1b", ["x\x00", "y\x08"]
    network = BayesianNetwork(
        {b: [a]}, states={a: states, b: states}, tables={a: [0.5, 0.5], b: np.eye(2)}
    )
    for display in (
        NetworkDisplay(network, evidence={a: states[0]}).plot(),
        EffectDisplay.from_estimator(network, b, a),
        EvidenceDisplay(pd.Series({a: 1.0}), label=b).plot(),
    ):
        display.figure_.savefig(image := io.BytesIO(), format="svg")
        assert ElementTree.fromstring(image.getvalue()).tag.endswith("svg")
    assert "\x01" not in network.to_dot()
