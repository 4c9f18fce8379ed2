"""The junction tree and its orders, against the whole joint table and a plain elimination."""

import naive
import numpy as np
import pytest
from builders import make_network, random_tables

from skbn._inference.discrete import propagation
from skbn._inference.discrete.orders import Question, find_cutset


def random_situation(seed, tables):
    """One variable each is observed, restricted and set, in as far as the seed says."""
    rng = np.random.default_rng(seed)
    observed, restricted, changed, *free = rng.permutation(len(tables)).tolist()
    states = [rng.permutation(table.shape[-1]).tolist() for table in tables]
    evidence = {observed: states[observed][0]} if seed % 5 else {}
    if seed % 2:
        evidence[restricted] = set(states[restricted][:2])
    return evidence, {changed: states[changed][0]} if seed % 3 else {}, free


def assert_answers_equal_the_joint_table(graph, tables, seed):
    network, (evidence, do, free) = make_network(graph, tables), random_situation(seed, tables)
    joint = naive.joint_table(tables, graph, evidence, do)
    if not joint.any():
        for ask in network.posteriors, network.most_probable:
            with pytest.raises(ValueError, match="impossible"):
                ask(evidence, do=do)
        return
    for asked in free[:1], free[:3]:
        found = network.query(asked, evidence, do=do)
        np.testing.assert_allclose(found, naive.marginal(joint, asked), atol=1e-12)
    posteriors = network.posteriors(evidence, do=do)
    known = {v: state for v, state in (evidence | do).items() if not isinstance(state, set)}
    assert list(posteriors) == [v for v in network.nodes if v not in known]
    for variable, found in posteriors.items():
        np.testing.assert_allclose(found, naive.marginal(joint, [variable]), atol=1e-12)
    likeliest = network.most_probable(evidence, do=do)
    assert list(likeliest) == list(posteriors)
    assert joint[tuple((likeliest | known)[v] for v in network.nodes)] == pytest.approx(joint.max())
    rows = network.sample(4000, seed, evidence=evidence, do=do).to_numpy(int)
    assert joint[tuple(rows.T)].all()
    drawn = np.zeros(joint.shape)
    np.add.at(drawn, tuple(rows.T), 1)
    np.testing.assert_allclose(*(naive.marginal(t, free[:2]) for t in (drawn, joint)), atol=0.03)


@pytest.mark.parametrize("seed", range(60))
def test_every_answer_equals_brute_force(seed):
    assert_answers_equal_the_joint_table(*random_tables(seed, 8, zeros=seed % 4 / 5), seed)


@pytest.mark.parametrize("seed", range(1, 7))
@pytest.mark.parametrize("tiny", [0, 1e-300], ids=["probabilities", "logarithms"])
def test_so_do_cliques_of_many_blocks_in_many_calls(seed, tiny, monkeypatch):
    monkeypatch.setattr(propagation, "WORK_PER_CALL", 5000)
    rng = np.random.default_rng(seed)
    sizes, graph = rng.integers(7, 12, 6), [tuple(range(v)) for v in range(6)]
    tables = [rng.dirichlet([0.5] * sizes[v], sizes[:v]) for v in range(6)]
    for table in tables:
        table[..., 0] = tiny
        table /= table.sum(axis=-1, keepdims=True)
    assert_answers_equal_the_joint_table(graph, tables, seed)


@pytest.mark.parametrize("seed", range(8))
def test_rows_with_missing_values_weigh_what_their_completions_do(seed):
    graph, tables = random_tables(seed, 8, zeros=0.2)
    network, rng = make_network(graph, tables), np.random.default_rng(seed)
    rows = np.array([rng.integers(table.shape[-1], size=30) for table in tables], float).T
    rows[rng.random((10, 8)).repeat(3, axis=0) < 0.5] = np.nan
    observed = [{v: int(state) for v, state in enumerate(row) if state >= 0} for row in rows]
    expected = [naive.joint_table(tables, graph, own).sum() for own in observed]
    np.testing.assert_allclose(np.exp(network.score_samples(rows)), expected, rtol=1e-10)


def test_evidence_that_overturns_thousands_of_other_cells_is_still_possible():
    """The odds pass 10^2000 before one last child rules the favourite out."""
    graph = [(), (0,), *[(1,)] * 2000, (0,)]
    tables = [[0.5, 0.5], np.eye(2), *[[[0.9, 0.1], [0.09, 0.91]]] * 2000, [[0, 1], [0.5, 0.5]]]
    network = make_network(graph, list(map(np.array, tables)))
    evidence = dict.fromkeys(range(2, 2003), 0)
    assert network.query(1, evidence).tolist() == [0, 1]
    assert network.posteriors(evidence)[0].tolist() == [0, 1]
    assert network.most_probable(evidence) == {0: 1, 1: 1}
    assert network.sample(3, 0, evidence=evidence)[0].tolist() == [1] * 3
    row = np.array([[np.nan, np.nan, *evidence.values()]])
    assert network.score_samples(row)[0] == pytest.approx(np.log(0.25) + 2000 * np.log(0.09))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("largest", [1e15, 200])
def test_the_greedy_order_takes_the_least_fill_and_keeps_to_its_bound(seed, largest):
    graph, tables = random_tables(seed, 70, (2, 5))
    packed, row = (
        make_network(graph, tables)._core.engine.planner.network,
        np.full(70, -1, np.int16),
    )
    row[:5] = 0
    steps, is_cut, n_entries = find_cutset(packed, Question(row, row < 0), largest)
    assert ((steps >= 0) ^ is_cut).tolist() == (row < 0).tolist()
    assert is_cut.any() == (largest == 200)
    order = [v for v in np.argsort(steps).tolist() if steps[v] >= 0]
    families = [[*own, v] for v, own in enumerate(graph)]
    fills, least, sizes = np.array(
        list(naive.eliminate_by_weighted_fill(families, packed.n_states, order))
    ).T
    assert sizes.max() <= largest
    if not is_cut.any():
        assert sizes.sum() == n_entries
        assert (fills <= 1.02 * least).all()  # the size breaks near ties
