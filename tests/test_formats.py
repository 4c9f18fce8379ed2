import datetime
import gzip
import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skbn import DiscreteNetwork
from skbn._model.networks.formats.bif_reader import read_bif
from skbn._model.networks.formats.bif_writer import write_bif
from skbn._model.networks.formats.json_format import read_json

VERSION_1 = Path(__file__).parent / "data" / "network-v1.json"
VERSION_2 = VERSION_1.with_name("network-v2.json")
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


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return DiscreteNetwork.load(tmp_path / "file")

    return write_and_load


def single(states):
    return DiscreteNetwork({"a": states}, {}, {"a": np.full(len(states), 1 / len(states))})


def assert_same(left, right, tolerance=0.0):
    assert left.states == right.states
    for node in right.nodes:
        table = left.table(node)
        if len(right.parents[node]) > 1:
            table = table.reorder_levels(right.parents[node]).loc[right.table(node).index]
        np.testing.assert_allclose(table, right.table(node), atol=tolerance)


def test_a_version_1_file_opens_whole(tmp_path):
    network = DiscreteNetwork.load(VERSION_1)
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
    network = DiscreteNetwork.load(VERSION_2)
    assert network.query("fare", {"age": 65})[0] == pytest.approx(0.8)
    assert network.score_samples([[30, 0]])[0] == pytest.approx(np.log(0.7 / 47 * 0.1))
    network.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == VERSION_2.read_bytes()


def test_json_keeps_values_and_types_and_bif_keeps_text(tmp_path):
    dated = [pd.Timestamp("2020-01-02 03:04"), datetime.date(2020, 1, 2), pd.Timedelta("1h")]
    states = [*AWKWARD, 3, True, np.inf, (1, "a"), pd.Interval(-np.inf, 0.5), *dated]
    single(states).save(tmp_path / "a.json.gz")
    assert repr(DiscreteNetwork.load(tmp_path / "a.json.gz").states["a"]) == repr(tuple(states))
    single(states).save(tmp_path / "a.bif")
    assert DiscreteNetwork.load(tmp_path / "a.bif").states["a"] == tuple(map(str, states))


@pytest.mark.parametrize(
    ("states", "name", "message"),
    [
        ([1, "1"], "a.bif", "states of 'a'.*JSON"),
        ([b"x"], "a.json", "bytes"),
        ([1], "a.xml", r"\.json"),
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
    assert [DiscreteNetwork.load(path).states for path in tmp_path.iterdir()] == [{"a": (1,)}]


def test_dot_keeps_names_as_text():
    names = ['say "hi"', "a\\", "<b>&lt;", 1, "1"]
    network = DiscreteNetwork(
        dict.fromkeys(names, (0,)), {1: names[:2]}, dict.fromkeys(names, (1,))
    )
    assert network.to_dot().splitlines() == [
        "digraph {",
        r'  "say \"hi\"";',
        r'  "a\\";',
        '  "<b>&lt;" [label="<b>&amp;lt;"];',
        '  "1";',
        '  "1\'" [label="1"];',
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
    "tables first": BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_bif_dialects_read_as_the_clean_file(dialect, load):
    assert_same(load(DIALECTS[dialect]), load(BIF))


JSON = VERSION_1.read_text(encoding="utf-8")
BINNED_JSON = VERSION_2.read_text(encoding="utf-8")
BINNED_BIF = write_bif(read_json(BINNED_JSON))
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
        (CYCLE, "cycle"),
        ("", "at least one variable"),
        (b"variable \xe9", "Line 1 is not UTF-8"),
        (gzip.compress(BIF.encode())[:-9], "gzip"),
        (JSON[:200], "truncated or damaged at line 3"),
        (JSON.replace('"version": 1', '"version": 3'), "version 3.*upgrade"),
        (JSON.replace("0.8", "0.9"), "'rain'.*sum to 1"),
        (JSON.replace("0.8", '"0.8"'), "'rain'.*numbers"),
        (JSON.replace("[[1, 2]]", "[[1, 3]]"), "'größe'.*unknown"),
        (BINNED_JSON.replace("[18.0, 65.0, 90.0]", "[18.0, 60.0, 90.0]"), "bins of 'age'"),
        (BINNED_JSON.replace("[18.0, 65.0, 90.0]", "[18.0, 64.5, 90.0]"), "states of 'age'"),
        (BINNED_JSON.replace('"whole"', '"all"'), "bins of 'age' need"),
        (BINNED_BIF.replace("skbn_whole", "other"), "Line 8.*bins of 'age'"),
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
    ("reader", "text"),
    [
        (read_bif, BIF),
        (read_bif, DIALECTS["properties"]),
        (read_bif, BINNED_BIF),
        (read_json, JSON),
        (read_json, BINNED_JSON),
    ],
    ids=["bif", "properties", "binned bif", "json", "binned json"],
)
@pytest.mark.filterwarnings("error")
def test_fuzzed_files_load_or_raise_a_value_error(reader, text):
    rng, n_loaded = random.Random(0), 0
    pieces = [
        *'{}[]();,|"\\/*-\n 019',
        "/*",
        "1e999",
        "NaN",
        "9" * 30,
        "null",
        "[]",
        "{}",
        "default",
        "table",
        "\0",
    ]
    for _ in range(3000):
        mutant = text
        for _ in range(rng.randint(1, 3)):
            start, source = rng.randrange(len(mutant)), rng.randrange(len(text))
            inserted = rng.choice(
                [rng.choice(pieces), "", text[source : source + rng.randrange(40)]]
            )
            mutant = mutant[:start] + inserted + mutant[start + rng.choice([0, 1, 3, 20]) :]
        try:
            network = DiscreteNetwork._of(reader(mutant))
        except ValueError:
            continue
        assert network.query([network.nodes[0]]).sum() == pytest.approx(1)
        n_loaded += 1
    assert 0 < n_loaded < 3000


def test_pgmpy_reads_our_bif_and_we_read_theirs(alarm_network, tmp_path, load):
    from pgmpy.readwrite import BIFReader, BIFWriter

    alarm_network.save(tmp_path / "ours.bif")
    model = BIFReader(str(tmp_path / "ours.bif")).get_model()
    assert_same(DiscreteNetwork.from_pgmpy(model), alarm_network)
    assert_same(load(str(BIFWriter(model))), alarm_network)


def test_pyagrum_reads_our_bif_and_we_read_theirs(alarm_network, tmp_path):
    import pyagrum

    alarm_network.save(tmp_path / "ours.bif")
    theirs = pyagrum.loadBN(str(tmp_path / "ours.bif"))
    found = pyagrum.getPosterior(theirs, evs={"BP": "LOW"}, target="CO").toarray()
    np.testing.assert_allclose(found, alarm_network.query("CO", {"BP": "LOW"}), atol=1e-6)
    pyagrum.saveBN(theirs, str(tmp_path / "theirs.bif"))
    assert_same(DiscreteNetwork.load(tmp_path / "theirs.bif"), alarm_network, tolerance=1e-6)
