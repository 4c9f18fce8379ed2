import datetime
import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import assert_same, check_fuzzed

from skbn import BayesianNetwork, metrics
from skbn._io import files, formats
from skbn._network.core import Core

VERSION_1 = Path(__file__).parents[1] / "data" / "network-v1.json"
VERSION_2 = VERSION_1.with_name("network-v2.json")
VERSION_2_MIXED = VERSION_1.with_name("network-v2-mixed.json")
BIF = """network test {
}
variable a {
  type discrete [ 2 ] { x, y };
}
variable b {
  type discrete [ 3 ] { p, q, r };
}
probability ( a ) {
  table 0.25, 0.75;
}
probability ( b | a ) {
  (x) 0.1, 0.2, 0.7;
  (y) 0.5, 0.5, 0.0;
}
"""
ROWS = "(x) 0.1, 0.2, 0.7;\n  (y) 0.5, 0.5, 0.0;"
AWKWARD = ["(0, 10]", "<5", ">5", "a,b", 'say "hi"', "$1$", "back\\slash", "<b>", "two\nlines", ""]


def single(states):
    return BayesianNetwork(
        {}, states={"a": states}, tables={"a": np.full(len(states), 1 / len(states))}
    )


def test_a_version_1_file_opens_whole(tmp_path):
    network = BayesianNetwork.load(VERSION_1)
    assert network.states == {
        "rain": (False, True),
        7: (pd.Interval(0, 10), "<5", None),
        "größe": (-1, 2.5),
    }
    assert network.query("größe").loc[-1] == pytest.approx(0.05 * 0.1 + 0.95 * 0.5)
    network.save(tmp_path / "again.json")
    upgraded = VERSION_1.read_bytes().replace(b'"version": 1', b'"version": 2')
    assert (tmp_path / "again.json").read_bytes() == upgraded


def test_a_version_2_file_opens_whole_and_is_written_alike(tmp_path):
    network = BayesianNetwork.load(VERSION_2)
    assert network.query("fare", {"age": 65})[0] == pytest.approx(0.8)
    assert network.score_samples([[30, 0]])[0] == pytest.approx(np.log(0.7 / 47 * 0.1))
    network.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == VERSION_2.read_bytes()


def test_a_version_2_file_keeps_counts_stated_parents_and_gaussians(tmp_path):
    network = BayesianNetwork.load(VERSION_2_MIXED)
    assert network.query("weight", {"sex": "f", "height": 170}).tolist() == pytest.approx([59, 8])
    assert network.counts("sex").to_numpy().tolist() == [[30, 10]]
    assert network.counts("weight")["rows"].tolist() == [30, 10]
    assert metrics.cpdag(network, with_knowledge=True).directed >= {("sex", "height")}
    network.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == VERSION_2_MIXED.read_bytes()


def test_the_bif_that_skbn_first_wrote_opens_whole():
    network = BayesianNetwork.load(VERSION_1.with_name("network-v1.bif"))
    original = BayesianNetwork.load(VERSION_1)
    assert list(network.states.values()) == [tuple(map(str, s)) for s in original.states.values()]
    np.testing.assert_array_equal(network.table("größe"), original.table("größe"))


@pytest.mark.filterwarnings("ignore::skbn.exceptions.PortabilityWarning")
def test_json_keeps_values_and_types_and_bif_keeps_text(tmp_path):
    dated = [pd.Timestamp("2020-01-02 03:04"), datetime.date(2020, 1, 2), pd.Timedelta("1h")]
    states = [*AWKWARD, 3, True, np.inf, (1, "a"), pd.Interval(-np.inf, 0.5), *dated]
    single(states).save(tmp_path / "a.json.gz")
    assert repr(BayesianNetwork.load(tmp_path / "a.json.gz").states["a"]) == repr(tuple(states))
    single(states).save(tmp_path / "a.bif")
    assert BayesianNetwork.load(tmp_path / "a.bif").states["a"] == tuple(map(str, states))


@pytest.mark.parametrize(
    ("states", "name", "message"),
    [
        ([1, "1"], "a.bif", "states of 'a'.*JSON"),
        ([b"x"], "a.json", "bytes"),
        ([1], "a.csv", r"\.json"),
    ],
)
def test_what_cannot_be_saved_is_refused(states, name, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        single(states).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    single([1]).save(tmp_path / "a.json")

    def disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        single([2]).save(tmp_path / "a.json")
    assert [BayesianNetwork.load(path).states for path in tmp_path.iterdir()] == [{"a": (1,)}]


def test_a_read_only_file_is_not_replaced(tmp_path):
    single([1]).save(tmp_path / "a.json")
    (tmp_path / "a.json").chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        single([2]).save(tmp_path / "a.json")
    assert BayesianNetwork.load(tmp_path / "a.json").states == {"a": (1,)}


@pytest.mark.parametrize("suffix", ["json", "bif", "xmlbif", "net", "xdsl"])
def test_too_large_a_network_is_refused_before_it_is_spelled_out(suffix, tmp_path, monkeypatch):
    states = {"a": range(300), "b": range(300)}
    tables = {"a": np.full(300, 1 / 300), "b": np.full((300, 300), 1 / 300)}
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    monkeypatch.setattr(files, "write_text", None)
    with pytest.raises(ValueError, match="larger than the limit"):
        BayesianNetwork({"b": ["a"]}, states=states, tables=tables).save(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("row", [[0.167] * 6, [0.33] * 3, [0.5, 0.51]])
def test_coarsely_rounded_rows_are_rescaled(row, load):
    names = ", ".join(f"s{state}" for state in range(len(row)))
    text = f"variable a {{ type discrete [{len(row)}] {{ {names} }}; }}"
    text += f"probability (a) {{ table {str(row)[1:-1]}; }}"
    for network in (
        load(text),
        BayesianNetwork({}, states={"a": range(len(row))}, tables={"a": row}),
    ):
        np.testing.assert_allclose(network.table("a").iloc[0], np.divide(row, sum(row)))


def test_dot_keeps_names_as_text():
    names = ['say "hi"', "a\\", "<b>&lt;", 1, "1", "%fat"]
    network = BayesianNetwork(
        {1: names[:2]}, states=dict.fromkeys(names, (0,)), tables=dict.fromkeys(names, (1,))
    )
    assert network.to_dot().splitlines() == [
        "digraph {",
        r'  "say \"hi\"";',
        r'  "a\\";',
        '  "<b>&lt;" [label="<b>&amp;lt;"];',
        '  "1";',
        '  "1\'" [label="1"];',
        '  "_%fat" [label="%fat"];',
        r'  "say \"hi\"" -> "1";',
        r'  "a\\" -> "1";',
        "}",
    ]


DIALECTS = {
    "crlf": BIF.replace("\n", "\r\n"),
    "bom": "\ufeff" + BIF,
    "utf-16": BIF.encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + BIF).encode("utf-16-be"),
    "gzip": gzip.compress(BIF.encode()),
    "comments": "// a { file\n"
    + BIF.replace("0.2,", "/* ; } */ 0.2, // x;\n").replace("y }", "y// z\n}"),
    "properties": BIF.replace("{\n", '{\n property url = http://a.b "x;}" (1, 2);\n'),
    "table": BIF.replace(ROWS, "table 0.1 0.5 0.2 0.5 0.7 0;"),
    "default": BIF.replace("(x)", "default"),
    "quoted": BIF.replace("( b | a )", '( "b" "a" )')
    .replace("x, y", '"x" "y"')
    .replace("test", '"my net"'),
    "rows reordered": BIF.replace(ROWS, "(y) .5, 5e-1, 0; (x) 0.1, 0.2, 0.7;"),
    "one line": BIF.replace("\n", "").replace("[ 2 ] ", "[2]"),
    "text between blocks": "My network's 5\" variable list\n"
    + BIF.replace("\nprobability", "\nThe probability (see the paper) follows.\nprobability"),
    "network never closed": BIF.replace("{\n}", "{", 1),
    "network closed last": BIF.replace("{\n}", "{", 1) + "}",
    "a block within a property": BIF.replace("test {", 'test { property about = "variable c {";'),
    "tables first": BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_bif_dialects_read_as_the_clean_file(dialect, load):
    assert_same(load(DIALECTS[dialect]), load(BIF))


LOOSE_BIF = """variable blood pressure { type discrete [ 2 ] { rather low, very high }; }
variable age (years) { type discrete [ 3 ] { (0, 10], [10, 20), _20_1] }; }
variable x,y { type discrete [ 2 ] { a,b, 5" }; }
probability ( blood pressure ) { table 0.25, 0.75; }
probability ( age (years) | blood pressure ) { (very high) 0.5, 0.5, 0; (rather low) 0, 0, 1; }
probability ( x,y | age (years), blood pressure ) { default 1, 0; ( [10, 20), very high ) 0, 1; }
"""


def test_unquoted_names_may_hold_spaces_brackets_and_commas(load):
    network = load(LOOSE_BIF)
    assert network.states == {
        "blood pressure": ("rather low", "very high"),
        "age (years)": ("(0, 10]", "[10, 20)", "_20_1]"),
        "x,y": ("a,b", '5"'),
    }
    assert network.query("x,y")['5"'] == pytest.approx(0.75 * 0.5)


JSON = VERSION_1.read_text(encoding="utf-8")
BINNED_JSON = VERSION_2.read_text(encoding="utf-8")
MIXED_JSON = VERSION_2_MIXED.read_text(encoding="utf-8")
BINNED = Core(*formats.read_json(BINNED_JSON))
BINNED_BIF = formats.write_bif(BINNED.definition, BINNED.readings, portable_names=True)
CYCLE = BIF.replace("( a )", "( a | b )").replace("table", "default")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BIF[:-12], "Line 14.*truncated"),
        (BIF[: BIF.index("probability ( b")], "'b' has no probability block"),
        (BIF.replace("0.2,", "0.3,"), "Line 13.*sum to 1"),
        (BIF.replace("0.2,", "nan,"), "Line 13.*sum to 1"),
        (BIF.replace("0.2,", ""), "Line 13.*3 states"),
        (BIF.replace("(y)", "(x)"), "Line 14.*twice"),
        (BIF.replace("(y)", "(z)"), "Line 14.*'z'"),
        (BIF.replace("  (y) 0.5, 0.5, 0.0;\n", ""), "1 of its 2 rows"),
        (BIF.replace("| a", "| c"), "Line 12.*'c'"),
        (BIF.replace("[ 3 ]", "[ 4 ]"), "Line 7.*declares 4"),
        (BIF + "/* open", "Line 16.*never closed"),
        (BIF.replace("(y) 0.5, 0.5, 0.0;", "property function max;"), "'b' is a noisy-max"),
        (BIF + "decision d { }", "Line 16.*'decision d'"),
        (BIF.replace("discrete [ 3 ] { p, q, r }", "continuous"), "'b' is a continuous"),
        (BIF.replace("p, q, r", "p, q, r, or s"), "comma needs double quotes"),
        ('belief network "a"\nnode a { }', "DSC"),
        ("BAYES\n2\n2 2", "UAI"),
        ("digraph { a -> b }", "DOT"),
        ("a,b\n1,2", "holds no network"),
        (CYCLE, "cycle"),
        ("", "at least one variable"),
        (b"variable \xe9", "Line 1 is not UTF-8"),
        (gzip.compress(BIF.encode())[:-9], "gzip"),
        (JSON[:200], "truncated or damaged at line 3"),
        (JSON.replace('"version": 1', '"version": 5'), "version 5.*upgrade"),
        (JSON.replace('"name": "rain"', '"name": NaN'), "number 1 is NaN"),
        (JSON.replace("0.8", "0.9"), "'rain'.*sum to 1"),
        (JSON.replace("0.8", '"0.8"'), "'rain'.*numbers"),
        (JSON.replace("[[1, 2]]", "[[1, 3]]"), "'größe'.*unknown"),
        (BINNED_JSON.replace("[18.0, 65.0, 90.0]", "[18.0, 60.0, 90.0]"), "bins of 'age'"),
        (BINNED_JSON.replace("[18.0, 65.0, 90.0]", "[18.0, 64.5, 90.0]"), "states of 'age'"),
        (BINNED_JSON.replace('"whole"', '"all"'), "bins of 'age' need"),
        (BINNED_BIF.replace("skbn_whole", "other"), "bins of 'age' are damaged"),
        (BINNED_BIF.replace("90.0", "9.0"), "bins of 'age'.*rising"),
        ('{"a": 1}', "not a network"),
        ("[" * 100_000, "no network has"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_faulty_file_names_its_line_or_cause(content, message, load):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize(
    "text",
    [BIF, DIALECTS["properties"], LOOSE_BIF, BINNED_BIF, JSON, BINNED_JSON, MIXED_JSON],
    ids=["bif", "properties", "loose bif", "binned bif", "json", "binned json", "mixed json"],
)
@pytest.mark.filterwarnings("error")
def test_fuzzed_files_load_or_raise_a_value_error(text):
    check_fuzzed(text)
