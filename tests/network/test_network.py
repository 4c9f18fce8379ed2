import sys
from itertools import product

import naive
import numpy as np
import pandas as pd
import pytest
from builders import learner, random_frame

from skbn import BayesianNetwork, datasets
from skbn.exceptions import SpellingWarning


@pytest.fixture(scope="module")
def network():
    return datasets.load_network("asia")


@pytest.mark.parametrize("n_observed", [0, 5, 20, 35])
def test_posteriors_equal_pgmpys_variable_elimination(alarm_network, n_observed):
    from pgmpy.inference import VariableElimination

    # Alarm's published rows sum to 1 only to seven digits, which the two would round differently.
    tables = {
        v: alarm_network.table(v).apply(lambda row: row / row.sum(), axis=1)
        for v in alarm_network.nodes
    }
    network = BayesianNetwork(alarm_network.parents, states=alarm_network.states, tables=tables)
    oracle, rng = VariableElimination(network.to_pgmpy()), np.random.default_rng(n_observed)
    for row in network.sample(5, rng).to_dict("records"):
        names = rng.permutation(network.nodes).tolist()
        asked, evidence = names[:2], {name: row[name] for name in names[2 : 2 + n_observed]}
        expected = oracle.query(asked, evidence, show_progress=False)
        for states, found in network.query(asked, evidence).items():
            assert found == pytest.approx(
                expected.get_value(**dict(zip(asked, states, strict=True))), abs=1e-9
            )


@pytest.mark.parametrize(
    ("variables", "evidence", "message"),
    [
        ("lnug", {}, "'lnug'.*'lung'"),
        ("lung", {"smoke": "often"}, "'often' is not a state of 'smoke'"),
        ("lung", {"lung": "yes"}, "not in evidence"),
        ([], {}, "one or more"),
        ("smoke", {"lung": "yes", "either": "no"}, "impossible"),
    ],
)
def test_a_bad_query_names_its_fault(network, variables, evidence, message):
    with pytest.raises(ValueError, match=message):
        network.query(variables, evidence)


def test_missing_evidence_observes_nothing(network):
    pd.testing.assert_series_equal(
        network.query("lung", {"smoke": np.nan, "tub": None}), network.query("lung")
    )


def test_samples_follow_the_joint_distribution(network):
    frame = network.sample(100_000, random_state=0)
    shares = frame.value_counts(["smoke", "dysp", "xray"], normalize=True)
    for states, expected in network.query(["smoke", "dysp", "xray"]).items():
        assert shares[states] == pytest.approx(expected, abs=0.005)
    assert np.isfinite(network.score_samples(frame)).all()
    pd.testing.assert_frame_equal(
        network.sample(9, random_state=1), network.sample(9, random_state=1)
    )


def test_impute_fills_the_likeliest_state_and_keeps_the_rest(network):
    complete = network.sample(200, random_state=0).set_axis(range(400, 0, -2))
    holed = complete.assign(bronc=complete["bronc"].where(complete.index % 4 == 0))
    filled = network.impute(holed)
    pd.testing.assert_frame_equal(filled.mask(holed.isna()), holed)
    for label in holed.index[holed["bronc"].isna()][:20]:
        assert filled.loc[label, "bronc"] == network.query("bronc", holed.loc[label]).idxmax()
    blank = network.impute(complete.assign(either=np.nan, lung=None, xray="blurred"))
    assert blank.notna().all().all()
    assert (blank["xray"] == "blurred").all()
    assert np.isfinite(network.score_samples(blank)).all()


def test_tables_are_smoothed_by_the_bdeu_prior():
    frame = pd.DataFrame({"a": [0, 0, 0, 1], "b": ["x", "x", "y", "y"]})
    fitted = learner(
        "k2", required_edges=[("a", "b")], equivalent_sample_size=4, smoothing="bdeu"
    ).fit(frame)
    np.testing.assert_allclose(fitted.network_.table("b"), [[3 / 5, 2 / 5], [1 / 3, 2 / 3]])


def test_a_sparse_table_behaves_as_its_dense_form(tmp_path):
    frame = random_frame([14] * 4, 200)
    network = (
        learner("k2", required_edges=list(product(["v0", "v1", "v2"], ["v3"]))).fit(frame).network_
    )
    assert network._core.definition["v3"].configurations is not None
    dense = BayesianNetwork(
        network.parents, states=network.states, tables={v: network.table(v) for v in network.nodes}
    )
    rows = pd.concat([frame.head(), random_frame([14] * 4, 20, seed=1)]).replace(3, np.nan)
    for suffix in "json", "bif":
        network.save(tmp_path / f"sparse.{suffix}")
        np.testing.assert_allclose(
            BayesianNetwork.load(tmp_path / f"sparse.{suffix}").table("v3"), dense.table("v3")
        )
    np.testing.assert_allclose(network.score_samples(rows), dense.score_samples(rows))
    assert network.query("v3", {"v0": 1})[2] == pytest.approx(
        naive.probability(dense, {"v0": 1, "v3": 2}) / naive.probability(dense, {"v0": 1})
    )


def test_pgmpy_round_trip(alarm_network):
    model = alarm_network.to_pgmpy()
    assert model.check_model()
    restored = BayesianNetwork.from_pgmpy(model)
    for node in alarm_network.nodes:
        pd.testing.assert_frame_equal(restored.table(node), alarm_network.table(node))
    model.remove_cpds("HR")
    with pytest.raises(ValueError, match="'HR'"):
        BayesianNetwork.from_pgmpy(model)


@pytest.mark.parametrize(
    ("parents", "tables", "message"),
    [
        ({}, {"a": [0.5, 0.6]}, "sum to 1"),
        ({}, {"a": [1.5, -0.5]}, "non-negative"),
        ({}, {"a": [1.0]}, "2 probabilities"),
        ({}, {}, "no probability table"),
        ({"a": ["b"]}, {"a": [0.5, 0.5]}, "'b'"),
        ({"a": ["a"]}, {"a": np.eye(2)}, "cycle"),
    ],
)
def test_the_constructor_refuses_what_is_no_network(parents, tables, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetwork(parents, states={"a": [0, 1]}, tables=tables)


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges"),
    [("Asia", 8, 8), ("Hepar II", 70, 123), ("andes", 223, 338), ("link", 724, 1125)],
)
def test_benchmark_networks_have_their_published_sizes(name, n_nodes, n_edges):
    frame, network = datasets.sample_network(name, 5, random_state=0)
    assert (frame.shape, len(network.edges)) == ((5, n_nodes), n_edges)
    assert list(frame) != network.nodes


def test_every_benchmark_network_loads_without_pgmpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pgmpy", None)
    for name in datasets.list_networks() + datasets.list_networks("gaussian"):
        assert datasets.load_network(name).edges


RAIN = {"rain": ["no", "yes"], "wind": [1, 0], "grass": ["dry", "wet"]}
GRASS = pd.DataFrame(
    [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.4, 0.6]],
    pd.MultiIndex.from_product([RAIN["rain"], RAIN["wind"]], names=["rain", "wind"]),
    RAIN["grass"],
)


def with_grass(table, rain=(0.8, 0.2)):
    tables = {"rain": rain, "wind": [0.5, 0.5], "grass": table}
    return BayesianNetwork({"grass": ["rain", "wind"]}, states=RAIN, tables=tables)


@pytest.mark.parametrize(
    "table",
    [
        GRASS[["wet", "dry"]],
        GRASS[::-1],
        GRASS.swaplevel().sort_index(),
        GRASS[::-1].set_axis(GRASS.index[::-1].to_flat_index()),
        GRASS[["wet", "dry"]].rename(columns=str.title),
        pd.DataFrame(GRASS.to_numpy()),
    ],
)
@pytest.mark.filterwarnings("error")
def test_pandas_tables_are_matched_by_label(table):
    network = with_grass(table, pd.Series({"yes": 0.2, "no": 0.8}))
    np.testing.assert_array_equal(network.table("grass"), GRASS)
    assert network.query("rain")["yes"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    "table",
    [
        {True: {"wet": 0.9, "dry": 0.1}, False: {"dry": 0.8, "wet": 0.2}},
        {True: [0.1, 0.9], False: [0.8, 0.2]},
        {"wet": [0.2, 0.9], "dry": [0.8, 0.1]},
        {"wet": {True: 0.9, False: 0.2}, "dry": {False: 0.8, True: 0.1}},
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_table_may_be_a_dict_by_state(table):
    network = BayesianNetwork(
        {"grass": ["rain"]},
        states={"rain": [False, True], "grass": ["dry", "wet"]},
        tables={"rain": {True: 0.3, False: 0.7}, "grass": table},
    )
    np.testing.assert_allclose(network.table("grass"), [[0.8, 0.2], [0.1, 0.9]])
    assert network.query("rain").loc[True] == pytest.approx(0.3)


def test_booleans_can_be_looked_up_by_label():
    network = BayesianNetwork(
        {"ill": ["old", "smokes"]},
        states=dict.fromkeys(["old", "smokes", "ill"], (False, True)),
        tables={
            "old": [0.5, 0.5],
            "smokes": [0.5, 0.5],
            "ill": {
                (old, smokes): [1 - old / 4 - smokes / 2, old / 4 + smokes / 2]
                for old in (True, False)
                for smokes in (True, False)
            },
        },
    )
    assert network.effect("ill", "smokes", [False, True]).loc[True, "effect"] == pytest.approx(0.5)
    assert network.posteriors({"old": True})["ill"].loc[True] == pytest.approx(0.5)
    assert network.table("ill").loc[(True, False), True] == 0.25


def test_labels_that_are_not_the_states_are_not_passed_over():
    with pytest.raises(ValueError, match=r"'grass'.*'damp'"):
        with_grass(GRASS.rename(columns={"wet": "damp"}))
    with pytest.warns(SpellingWarning, match="'p_dry'.*by position"):
        assert with_grass(GRASS.add_prefix("p_")).table("grass").iloc[0, 0] == 0.9
    with pytest.warns(SpellingWarning, match="numbered from 0"):
        assert (
            BayesianNetwork({}, states={"a": [1, 0]}, tables={"a": pd.Series([0.9, 0.1])})
            .table("a")[1]
            .item()
            == 0.9
        )
