"""XMLBIF, NET and XDSL, and exchanging files with pgmpy and pyAgrum."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from builders import assert_same, check_fuzzed
from sklearn.datasets import load_wine

from skbn import BayesianNetwork, EKGABNStructureEstimator, FixedStructureEstimator
from skbn.exceptions import PortabilityWarning

NETWORK = BayesianNetwork(
    {"c": ["a", "b"]},
    states={"a": ["x", "y"], "b": ["p", "q"], "c": ["u", "v"]},
    tables={"a": [0.25, 0.75], "b": [0.5, 0.5], "c": [[1, 0], [0, 1], [1, 0], [1, 0]]},
)
XMLBIF = """<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>test</NAME>
<VARIABLE TYPE="nature"><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>p</OUTCOME><OUTCOME>q</OUTCOME><PROPERTY/></VARIABLE>
<VARIABLE><NAME>c</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME></VARIABLE>
<DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE>1 0 0 1 1 0 1 0</TABLE></DEFINITION>
<DEFINITION><FOR>a</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><TABLE>0.5 0.5</TABLE></DEFINITION>
</NETWORK></BIF>
"""
XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="test"><nodes>
<cpt id="a"><state id="x"/><state id="y"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="b"><state id="p"/><state id="q"/><probabilities>0.5 0.5</probabilities></cpt>
<deterministic id="c"><state id="u"/><state id="v"/><parents>a b</parents>
<resultingstates>u v u u</resultingstates></deterministic>
</nodes><extensions><genie name="Café"/></extensions></smile>
"""
NET = """% a "comment" {
net { node_size = (80 40); }
node a { label = "100% {sure};"; states = ("x" "y"); }
discrete node b { states = ("p" "q"); }
node c { states = ("u" "v"); }
potential (a) { data = (0.25 0.75); }
potential (b |) { data = (0.5 0.5); }
potential (c | a b) { data = (((1 0)  % a=x
  (0 1)) ((1 0) (1 0))); }
"""
MIXED_NET = f"""{NET}
continuous node z {{ }}
continuous node w {{ }}
potential (z) {{ data = normal (-1, 4); }}
potential (w | z a) {{ data = (normal (2 - 1.5e0 * z, 9) normal (z + -3, 1)); }}
"""
DTD = '<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*><!ATTLIST VARIABLE TYPE CDATA "nature">]>\n<BIF'
DIALECTS = {
    "xmlbif": XMLBIF,
    "xmlbif with its DTD": XMLBIF.replace("<BIF", DTD),
    "xmlbif in lower case": XMLBIF.lower(),
    "xmlbif indented": "\n" + re.sub(">(\\w)<", ">\n  \\1\n<", XMLBIF),
    "xmlbif in utf-16": XMLBIF.encode("utf-16"),
    "xmlbif with a bom": "\ufeff" + XMLBIF.replace("\n", "\r\n"),
    "xmlbif gzipped": gzip.compress(XMLBIF.encode()),
    "xmlbif with a comment in a table": XMLBIF.replace("0.25 ", "0.25 <!-- 0.1 -->"),
    "xdsl in latin-1": XDSL.encode("latin-1"),
    "net": NET,
    "net with a bom": "\ufeff" + NET.replace("\n", "\r\n"),
    "net of counts": NET.replace("0.25 0.75", "10 30"),
    "net unquoted and flat": NET.replace('"u" "v"', "u v").replace("(0 1)) ((", "(0 1 "),
    "net as a class": NET.replace("net { node_size = (80 40); }", "class t { inputs = ();") + "}",
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.filterwarnings("error")
def test_each_dialect_gives_the_same_network(dialect, load):
    assert_same(load(DIALECTS[dialect]), NETWORK)


def test_numeric_nodes_of_hugin_are_named_by_their_values(load):
    text = NET.replace('("x" "y");', '("" ""); subtype = interval; state_values = (0 5 infinity);')
    text = text.replace('("p" "q");', '("" ""); subtype = number; state_values = (1 2.5);')
    assert list(load(text).states.values())[:2] == [("0 - 5", "5 - infinity"), ("1", "2.5")]


def test_net_holds_gaussian_variables(tmp_path):
    (tmp_path / "theirs.net").write_text(MIXED_NET)
    BayesianNetwork.load(tmp_path / "theirs.net").save(tmp_path / "ours.net")
    for name in "theirs.net", "ours.net":
        network = BayesianNetwork.load(tmp_path / name)
        assert network.coefficients("w").to_numpy().tolist() == [[2, -1.5, 3], [-3, 1, 1]]
        assert network.coefficients("z").to_numpy().tolist() == [[-1, 2]]
    with pytest.warns(PortabilityWarning, match="Gaussian variable 'z'"):
        network.save(tmp_path / "ours.xdsl")


FAULTS = {
    "'a' is a decision": XMLBIF.replace("nature", "decision"),
    "'a' is a utility": XMLBIF.replace("nature", "utility"),
    "older than 0.3": XMLBIF.replace("OUTCOME", "VALUE"),
    "truncated.*line 4": XMLBIF[:200],
    "'c' needs 8 values, but has 7": XMLBIF.replace("1 0</T", "1</T"),
    "'a' must hold numbers.*0,25": XMLBIF.replace("0.25", "0,25"),
    "'a' must be non-negative and sum to 1": XMLBIF.replace("0.25", "0.35"),
    "'a' must have distinct states, but repeats 'x'": XMLBIF.replace(">y<", ">x<"),
    "'c' has the parent 'd'": XMLBIF.replace("<GIVEN>b", "<GIVEN>d"),
    "'a' has a second definition": XMLBIF.replace("<FOR>b", "<FOR>a"),
    "'b' has no definition": re.sub("<DEFINITION><FOR>b.*", "", XMLBIF),
    "entity 'e'": XMLBIF.replace("<BIF", '<!DOCTYPE BIF [<!ENTITY e "x">]><BIF'),
    "entity 'file'": XMLBIF.replace("<BIF", '<!DOCTYPE BIF [<!ENTITY file SYSTEM "file">]><BIF'),
    "entity 'x'": XMLBIF.replace("<BIF", '<!DOCTYPE BIF SYSTEM "a.dtd"><BIF').replace(">x", ">&x;"),
    "kind <probmodelxml>": "<ProbModelXML/>",
    "'c' is a noisy-adder": XDSL.replace("deterministic", "noisyadder"),
    "'c' is a decision": XDSL.replace("deterministic", "decision"),
    "'c' is an equation": XDSL.replace("deterministic", "equation"),
    "dynamic network": XDSL.replace("</nodes>", "</nodes><dynamic/>"),
    "resulting states of 'c'": XDSL.replace("u v u u", "u v u w"),
    "'b' is a decision": NET.replace("discrete node", "decision"),
    "'b' is a function": NET.replace("discrete node", "discrete function"),
    "'u' is a utility": NET + "utility u { }",
    "Line 10.*instances": NET + "instance i : other (a = b) { }",
    "'a' has an expression": NET.replace("data = (0.25 0.75)", "model_data = (Binomial (1, 0.5))"),
    "'c' has no potential": NET[: NET.index("potential (c")],
    "Line 8.*truncated": NET[:-10],
    "Line 5.*quotation": NET.replace('"v"', '"v'),
    "Row 0 of the table of 'a'": NET.replace("0.25 0.75", "-1 2"),
    "'w'.*linear": MIXED_NET.replace("1.5e0 * z", "z * z"),
    "'b' is discrete.*'z'": MIXED_NET.replace("(b |)", "(b | z)"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_what_is_faulty_or_not_modelled_is_refused_by_name(message, load):
    with pytest.raises(ValueError, match=message):
        load(FAULTS[message])


@pytest.mark.parametrize("text", [XMLBIF, XDSL, MIXED_NET], ids=["xmlbif", "xdsl", "net"])
@pytest.mark.filterwarnings("error")
def test_fuzzed_files_load_or_raise_a_value_error(text):
    check_fuzzed(text)


@pytest.fixture(scope="module")
def awkward():
    """Bins, and names on which some program fails. Children come before their parents."""
    rng = np.random.default_rng(0)
    columns = {
        "table1": ["rather low", "very high"],
        "blood pressure": ["0.5", "10-19", "65+"],
        "type": ["größe", "日本", "中国"],
        "x": [0, 1],
        "X": ["a,b", "<5", ">5", "default"],
    }
    frame = pd.DataFrame({name: rng.choice(states, 200) for name, states in columns.items()})
    frame["Sepal.Length"] = rng.normal(size=200)
    arcs = [(parent, "table1") for parent in ("blood pressure", "Sepal.Length", "type")]
    learner = FixedStructureEstimator([*arcs, ("X", "x")], n_bins={"Sepal.Length": [-0.5, 1]})
    return learner.fit(frame).network_


def read_with_pgmpy(path):
    from pgmpy import readwrite

    name = {".bifxml": "XMLBIF"}.get(path.suffix, path.suffix[1:].upper())
    return BayesianNetwork.from_pgmpy(getattr(readwrite, f"{name}Reader")(str(path)).get_model())


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
@pytest.mark.filterwarnings("error::skbn.exceptions.PortabilityWarning")
def test_others_read_portable_names_and_we_get_ours_back(suffix, awkward, tmp_path):
    import pyagrum

    path, expected = tmp_path / f"ours.{suffix}", awkward.query("table1")
    awkward.save(path)
    theirs = read_with_pgmpy(path)
    assert theirs.states["Sepal_Length"] == ("below_minus_0_5", "from_minus_0_5_to_1", "from_1")
    assert theirs.query("table_1").to_dict() == pytest.approx(
        {"rather_low": expected["rather low"], "very_high": expected["very high"]}
    )
    if suffix != "xdsl":  # whose parents pyAgrum takes in reverse
        model = pyagrum.loadBN(str(path))  # must outlive the posterior, which points into it
        found = pyagrum.getPosterior(model, evs={}, target="table_1")
        np.testing.assert_allclose(found.toarray(), expected, atol=1e-6)
    ours, evidence = BayesianNetwork.load(path), {"Sepal.Length": 0.2, "type": "日本"}
    assert ours.nodes == awkward.nodes
    pd.testing.assert_series_equal(
        ours.query("table1", evidence), awkward.query("table1", evidence)
    )


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_others_open_the_default_network_of_a_real_table(suffix, tmp_path):
    import pyagrum

    wines = load_wine(as_frame=True).frame.iloc[:, [0, 6, 11, 13]].assign(year=2020)
    network, path = EKGABNStructureEstimator().fit(wines).network_, tmp_path / f"ours.{suffix}"
    with pytest.warns(PortabilityWarning, match="cannot hold the additive") as caught:
        network.save(path)
    assert len(caught) == 1
    ours, model = BayesianNetwork.load(path), pyagrum.loadBN(str(path))
    assert (ours.parents, ours.states["year"]) == (network.parents, ("2020",))
    expected = network.query("target", {"flavanoids": 0.6})
    np.testing.assert_allclose(ours.query("target", {"flavanoids": 0.6}), expected, atol=0.1)
    for found in (
        pyagrum.getPosterior(model, evs={}, target="target").toarray(),
        read_with_pgmpy(path).query("target"),
    ):
        np.testing.assert_allclose(found, network.query("target"), atol=0.02)


@pytest.mark.parametrize("suffix", ["bif", "net"])
def test_names_that_others_cannot_read_are_warned_of(suffix, awkward, tmp_path):
    with pytest.warns(PortabilityWarning, match="leave portable_names true"):
        awkward.save(tmp_path / f"ours.{suffix}", portable_names=False)
    constant = BayesianNetwork({}, states={"a": ["x"]}, tables={"a": [1]})
    with pytest.warns(PortabilityWarning, match="'a' has one state"):
        constant.save(tmp_path / f"ours.{suffix}", portable_names=False)


@pytest.mark.parametrize("writer", ["BIFWriter", "NETWriter", "XDSLWriter"])
def test_we_read_the_bins_and_spaces_that_pgmpy_writes(writer, awkward, tmp_path):
    from pgmpy import readwrite

    getattr(readwrite, writer)(awkward.to_pgmpy()).write(tmp_path / "theirs")
    found = BayesianNetwork.load(tmp_path / "theirs")
    assert found.parents == awkward.parents
    np.testing.assert_allclose(found.table("table1"), awkward.table("table1"), atol=1e-7)
    assert found.states == {node: tuple(map(str, own)) for node, own in awkward.states.items()}


def test_we_read_the_xmlbif_that_pgmpy_writes(alarm_network, load):
    from pgmpy.readwrite import XMLBIFWriter

    assert_same(load(str(XMLBIFWriter(alarm_network.to_pgmpy()))), alarm_network)


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
def test_we_read_what_pyagrum_writes(suffix, alarm_network, tmp_path, recwarn):
    import pyagrum

    alarm_network.save(tmp_path / "ours.bif")
    pyagrum.saveBN(pyagrum.loadBN(str(tmp_path / "ours.bif")), str(tmp_path / f"theirs.{suffix}"))
    assert_same(BayesianNetwork.load(tmp_path / f"theirs.{suffix}"), alarm_network, tolerance=1e-5)
    assert any(own.category is PortabilityWarning for own in recwarn) == (suffix == "xdsl")
