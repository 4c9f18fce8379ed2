import tempfile
from itertools import combinations, permutations, product
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest
from builders import TREES, edges, every_learner, learner, random_frame, with_holes
from hypothesis import given, settings
from hypothesis import strategies as st

from skbn import BayesianNetwork, metrics
from skbn._nodes.definition import check_definition

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.IdentifierWarning")
tables = st.builds(
    random_frame,
    st.lists(st.sampled_from([1, 2, 2, 3, 5, 80]), min_size=2, max_size=14),
    st.integers(1, 60),
    st.integers(0, 99),
)


@st.composite
def dags(draw, nodes, max_parents, max_edges=6):
    order, found = draw(st.permutations(nodes)), []
    for edge in draw(
        st.lists(st.sampled_from(list(combinations(order, 2))), max_size=max_edges, unique=True)
    ):
        if sum(child == edge[1] for _, child in found) < max_parents:
            found.append(edge)
    return order, found


@every_learner
@given(frame=tables, criterion=st.sampled_from(["bdeu", "bic", "aic", "k2", "bds"]), data=st.data())
def test_any_table_and_constraints_give_a_legal_graph_and_its_true_score(
    kind, frame, criterion, data
):
    limit = {"mwst": 1, "tan": 2}.get(kind) or data.draw(st.integers(0, 4))
    order, required = data.draw(dags(list(frame), 1 if kind in TREES else limit))
    forbidden = data.draw(st.sets(st.sampled_from(list(permutations(order, 2))))) - set(required)
    cut = data.draw(st.integers(0, len(order)))
    early, late = order[:cut:2], order[cut:]
    options = {
        "required_edges": required,
        "forbidden_edges": forbidden,
        "temporal_order": [early, late],
    }
    if kind not in TREES:
        options |= {"max_parents": limit, "arc_penalty": data.draw(st.sampled_from([0, "auto"]))}
    if kind in ("ekga", "paper"):
        options["super_structure"] = data.draw(st.sampled_from(["ci", "pools"]))
    options["categories"] = {name: sorted(set(frame[name])) for name in frame}
    fitted = learner(kind, criterion=criterion, **options).fit(frame)
    found = edges(fitted)
    assert naive.is_acyclic(found)
    assert set(required) <= found
    assert not found & forbidden
    assert not any(a in late and b in early for a, b in found)
    assert max(map(len, fitted.network_.parents.values())) <= limit
    assert fitted.score_ == pytest.approx(naive.graph_score(frame, found, criterion), abs=1e-6)


@every_learner
@settings(max_examples=15)
@pytest.mark.filterwarnings("ignore::skbn.exceptions.SkbnWarning")
@given(frame=tables, share=st.floats(0, 1), scale=st.sampled_from([1e-6, 1, 1e6]), data=st.data())
def test_any_missing_values_and_weights_give_a_legal_network(kind, frame, share, scale, data):
    holed = with_holes(frame.assign(v0=frame["v0"] + 0.5), share)
    weights = np.random.default_rng(0).random(len(frame)) * scale
    required = data.draw(dags(list(frame), 1 if kind in TREES else 4))[1]
    fitted = learner(
        kind, required_edges=required, weighting="counts", continuous_model="bins"
    ).fit(holed, sample_weight=weights)
    check_definition(fitted.network_._core.definition)
    assert set(required) <= edges(fitted)
    assert np.isfinite([fitted.score_, fitted.score(holed)]).all()


def test_weights_of_millions_on_a_few_rows_give_a_legal_additive_network():
    frame = random_frame([2, 3, 80, 5], 49, 65)
    holed = with_holes(frame.assign(v0=frame["v0"] + 0.5), 0.179)
    required = [("v2", "v1"), ("v3", "v1"), ("v3", "v2"), ("v0", "v1")]
    fitted = learner("mmhc", required_edges=required, weighting="counts")
    fitted.fit(holed, sample_weight=np.random.default_rng(0).random(49) * 1e6)
    check_definition(fitted.network_._core.definition)
    assert np.isfinite([fitted.score_, fitted.score(holed)]).all()


@given(frame=tables, data=st.data())
def test_equivalent_graphs_share_their_bdeu_and_their_cpdag(frame, data):
    graph = data.draw(dags(list(frame)[:6], 3, max_edges=8))[1]
    family = list(naive.equivalent_graphs(graph))
    scores = [metrics.structure_score(other, frame, continuous=None) for other in family[:6]]
    assert scores == pytest.approx([scores[0]] * len(scores))
    assert metrics.cpdag(graph).directed == set.intersection(*family)
    assert len({metrics.cpdag(other) for other in family}) == 1


@st.composite
def networks(draw, values):
    nodes = draw(st.lists(values, min_size=2, max_size=4, unique=True))
    states = {node: draw(st.lists(values, min_size=1, max_size=3, unique=True)) for node in nodes}
    graph, rng = draw(dags(nodes, 3))[1], np.random.default_rng(draw(st.integers(0, 99)))
    parents = {node: [a for a, b in graph if b == node] for node in nodes}
    shapes = {node: [len(states[parent]) for parent in parents[node]] for node in nodes}
    return BayesianNetwork(
        parents,
        states=states,
        tables={v: rng.dirichlet([1] * len(states[v]), shapes[v]) for v in nodes},
    )


TEXTS = st.text(max_size=5) | st.sampled_from(
    ["property", "table", "default", "//", "a/*b", "a b", "a_b", "A_B", "%x", "&lt;", "v_1", "s_1"]
)
VALUES = TEXTS | st.integers() | st.booleans() | st.floats(allow_nan=False)


@pytest.mark.parametrize(
    ("suffix", "portable_names"),
    [("json", False), *product(["bif", "xmlbif", "net", "xdsl"], [False, True])],
)
@pytest.mark.filterwarnings("ignore::skbn.exceptions.PortabilityWarning")
@given(data=st.data())
def test_networks_survive_their_files(suffix, portable_names, data):
    network = data.draw(networks(VALUES if suffix == "json" else TEXTS))
    with tempfile.TemporaryDirectory() as folder:
        network.save(Path(folder, f"network.{suffix}"), portable_names=portable_names)
        loaded = BayesianNetwork.load(Path(folder, f"network.{suffix}"))
    assert repr((loaded.states, loaded.parents)) == repr((network.states, network.parents))
    for node in network.nodes:
        np.testing.assert_array_equal(loaded.table(node), network.table(node))


@given(network=networks(st.integers(0, 9)), data=st.data())
def test_summing_out_equals_enumeration(network, data):
    row = {
        node: data.draw(st.sampled_from([None, *states])) for node, states in network.states.items()
    }
    observed = {node: value for node, value in row.items() if value is not None}
    expected = np.log(naive.probability(network, observed))
    assert network.score_samples(pd.DataFrame([row]))[0] == pytest.approx(expected, abs=1e-12)
