"""Expected counts and draws for incomplete rows, against enumerating every completion."""

from collections import Counter

import naive
import numpy as np
import pytest
from builders import make_table, random_tables

from skbn import _limits as limits
from skbn._inference.discrete.incomplete_rows import IncompleteRows, RowPosteriors
from skbn._inference.discrete.packing import pack_network
from skbn._nodes.categorical import CategoricalNode


def pack(graph, tables, sparse=False):
    definition = {}
    for child, (parents, table) in enumerate(zip(graph, tables, strict=True)):
        lines, listed = table.reshape(-1, table.shape[-1]), None
        if sparse and parents:  # the last configuration is left to the last line
            listed = np.array(list(np.ndindex(table.shape[:-1])))[:-1]
        definition[child] = CategoricalNode(tuple(range(lines.shape[1])), parents, lines, listed)
    return pack_network(definition)


def posteriors_of(codes, tables, network, weights=None):
    table = make_table(codes, [table.shape[-1] for table in tables], weights)
    return RowPosteriors(IncompleteRows(table), network)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_expected_counts_equal_enumeration(seed, sparse):
    (graph, tables), rng = random_tables(seed), np.random.default_rng(seed)
    codes = np.array([rng.integers(table.shape[-1], size=30) for table in tables])
    codes = np.where(rng.random((7, 10)).repeat(3, axis=1) < np.linspace(0, 1, 30), -1, codes)
    network, weights = pack(graph, tables, sparse), rng.random(30)
    found, log_likelihood = posteriors_of(codes, tables, network, weights).expect(network)

    counts, expected = naive.expected_counts(tables, graph, codes.T, weights)
    for child, parents in enumerate(graph):
        for row, weight in zip(codes[[*parents, child]].T, weights, strict=True):
            if row.min() >= 0:  # the kernel leaves out the families that are observed whole
                counts[child][tuple(row)] -= weight
                expected -= weight * np.log(tables[child][tuple(row)])
    np.testing.assert_allclose(
        found, pack(graph, list(map(np.abs, counts)), sparse).probabilities, atol=1e-12
    )
    assert log_likelihood == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("by_gibbs", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_draws_follow_the_posterior(seed, by_gibbs, monkeypatch):
    if by_gibbs:
        monkeypatch.setattr(limits, "EM_ROW_WORK", 0)
    graph, tables = random_tables(seed)
    observed = [v for v in range(7) if graph[v]][-2:]
    row, network = [0 if v in observed else -1 for v in range(7)], pack(graph, tables)
    posteriors = posteriors_of(np.tile(row, (20_000, 1)).T, tables, network)
    assert posteriors.n_costly == 20_000 * by_gibbs
    drawn = Counter(map(tuple, posteriors.complete(network, np.random.default_rng(0)).codes.T))
    joint = naive.completions(tables, graph, row)
    assert set(drawn) <= set(joint)
    for full, mass in joint.items():
        assert drawn[full] / 20_000 == pytest.approx(mass / sum(joint.values()), abs=0.015)


def test_a_hidden_parent_of_thousands_does_not_underflow():
    graph, line = [(), *[(0,)] * 3000], np.array([[0.1, 0.9], [0.1001, 0.8999]])
    tables = [np.array([0.5, 0.5]), *[line] * 3000]
    network, codes = pack(graph, tables), np.array([[-1]] + [[0]] * 3000)
    counts, log_likelihood = posteriors_of(codes, tables, network).expect(network)
    joint = np.log(0.5) + 3000 * np.log(line[:, 0])
    assert log_likelihood == pytest.approx(np.logaddexp(*joint))
    np.testing.assert_allclose(counts[:2], np.exp(joint - np.logaddexp(*joint)))
