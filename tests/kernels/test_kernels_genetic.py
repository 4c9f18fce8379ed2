from collections import Counter
from itertools import combinations

import naive
import numpy as np
import pytest
from builders import callable_from_python, pose, random_codes, random_table, stream

from skbn._kernels.parent_sets import pad
from skbn._kernels.search import cycles, genetic
from skbn._kernels.search.cycles import new_peeling
from skbn._kernels.search.repair import ABSENT, BACKWARD, FORWARD
from skbn._search import aesl, variation
from skbn._search.population import Evaluator

order_by_gr = callable_from_python(cycles.order_by_gr)


def arcs(evaluator, genes):
    pairs = evaluator.genome.pairs.tolist()
    return {
        tuple(pair[:: 1 if g == FORWARD else -1]) for pair, g in zip(pairs, genes, strict=True) if g
    }


def evaluator_for(n_variables, **options):
    problem = pose(random_table([2] * n_variables, 50), **options)
    return Evaluator(problem, problem.rules.allowed, None)


def population(count, length=40, seed=0):
    return np.random.default_rng(seed).integers(3, size=(count, length)).astype(np.int8)


def test_first_genes_have_the_published_odds():
    shares = np.bincount(evaluator_for(30).random_genes(50).ravel()) / (50 * 435)
    np.testing.assert_allclose(shares, [0.5, 0.25, 0.25], atol=0.02)


def test_repair_only_removes_edges_and_leaves_legal_graphs_alone():
    evaluator = evaluator_for(9, max_parents=2)
    genes = evaluator.random_genes(30)
    repaired, fitness = evaluator.evaluate(genes.copy())
    rows = random_codes([2] * 9, 50).T.tolist()
    for before, after, score in zip(genes, repaired, fitness, strict=True):
        kept = arcs(evaluator, after)
        assert kept <= arcs(evaluator, before)
        assert naive.is_acyclic(kept)
        assert max(Counter(child for _, child in kept).values()) <= 2
        families = [[a for a, b in kept if b == child] for child in range(9)]
        expected = sum(naive.family_score(rows, [2] * 9, v, own) for v, own in enumerate(families))
        assert score == pytest.approx(expected)
    np.testing.assert_array_equal(evaluator.evaluate(repaired.copy())[0], repaired)


def test_surplus_parents_go_at_random_or_by_weight():
    evaluator = evaluator_for(4, max_parents=1)
    into_last = np.tile((evaluator.genome.pairs[:, 1] == 3) * np.int8(FORWARD), (300, 1))
    kept = Counter(min(arcs(evaluator, genes)) for genes in evaluator.evaluate(into_last.copy())[0])
    assert len(kept) == 3
    assert min(kept.values()) > 70
    weights = np.zeros((6, 3))
    weights[evaluator.genome.gene_of[1, 3], FORWARD] = 1
    evaluator.preferences = evaluator.preferences._replace(weights=weights)
    assert {min(arcs(evaluator, genes)) for genes in evaluator.evaluate(into_last)[0]} == {(1, 3)}


def test_gr_cuts_the_one_edge_that_two_cycles_share():
    graph, order = pad([(3,), (0,), (0,), (1, 2)], 2), np.empty(4, np.int64)
    required, work = np.zeros((4, 4), bool), new_peeling(4, 4)
    for seed in range(10):
        order_by_gr(graph, required, stream(seed), True, work, order)
        assert (order[0], order[-1]) == (0, 3)
    required[0, 3] = True
    order_by_gr(graph, required, stream(), True, work, order)
    assert order.tolist().index(3) < order.tolist().index(0)


@pytest.mark.parametrize("seed", range(15))
def test_gr_returns_an_order_that_its_textbook_form_may(seed):
    rng, nodes = np.random.default_rng(seed), set(range(7))
    edges = {pair[:: rng.choice([1, -1])] for pair in combinations(nodes, 2) if rng.random() < 0.6}
    required = {(a, b) for a, b in sorted(edges) if a < b and rng.random() < 0.3}
    graph = pad([[a for a, b in edges if b == child] for child in nodes], 6)
    matrix = np.array([[(parent, child) in required for parent in nodes] for child in nodes])
    possible, order = naive.gr_orders(nodes, edges, required), np.empty(7, np.int64)
    assert len(possible) < 500  # of 5,040
    for draw in range(20):
        order_by_gr(graph, matrix, stream(draw), draw % 2 == 0, new_peeling(*graph.shape), order)
        assert tuple(order) in possible


def test_tournaments_favour_the_fit_as_theory_says():
    chosen = np.empty(20_000, np.int64)
    genetic.select_by_tournament(np.arange(4.0), 2, stream(), chosen)
    np.testing.assert_allclose(
        np.bincount(chosen) / len(chosen), np.array([1, 3, 5, 7]) / 16, atol=0.01
    )


def test_diversity_selection_caps_copies_at_a_fifth():
    genes, fitness, chosen = population(40), np.arange(40.0), np.empty(20, np.int64)
    genes[30:], fitness[30:] = genes[39], 39
    genetic.select_for_diversity(
        genes, fitness, 3, stream(), np.empty((3, len(genes)), int), chosen
    )
    assert (chosen >= 30).sum() == 4


def test_diversity_selection_climbs_to_a_neighbour_one_gene_away():
    genes, chosen = np.zeros((3, 100), np.int8), np.empty(50, np.int64)
    genes[1, 90], genes[2, [3, 4, 95]] = FORWARD, BACKWARD
    genetic.select_for_diversity(
        genes, np.array([0.0, 1.0, 2.0]), 1, stream(), np.empty((3, len(genes)), int), chosen
    )
    assert set(chosen) == {1, 2}


def test_crossover_takes_each_gene_from_either_parent():
    genes = np.repeat(np.array([[ABSENT], [BACKWARD]], np.int8), 4001, axis=1)
    children = variation.cross_uniformly(genes, np.array([1, 0]), np.random.default_rng(0))
    assert set(children.ravel()) == {ABSENT, BACKWARD}
    np.testing.assert_allclose((children == ABSENT).mean(axis=1), 0.5, atol=0.03)


def test_elites_weigh_states_by_standing():
    genes = np.array([[1, 1, 0], [1, 2, 0], [2, 0, 1]], np.int8)
    elites = variation.find_elites(
        genes, variation.scale_fitness(np.array([-10.0, -14.0, -20.0])), 0.5
    )
    assert elites.common.tolist() == [FORWARD, ABSENT, ABSENT]
    np.testing.assert_allclose(
        elites.weights, [[0, 1, 0], [0, 1 / 1.6, 0.6 / 1.6], [1, 0, 0]], atol=1e-6
    )


@pytest.mark.parametrize(("standing", "weight"), [(0.0, 0.0), (0.5, 0.4), (0.0, 1.0), (1.0, 0.0)])
def test_sirg_mutates_at_the_published_rate(standing, weight):
    genes = np.zeros((200, 500), np.int8)
    genetic.mutate_sirg(genes, np.full(200, standing), np.full((500, 3), weight), stream())
    rate = (0.01 + 0.99 * (1 - standing)) * (0.01 + 0.99 * (1 - weight))
    for state in FORWARD, BACKWARD:
        assert (genes == state).mean() == pytest.approx(rate / 2, rel=0.15)


def test_knowledge_mutation_changes_about_one_edge_outside_the_common_structure():
    before = np.tile(np.array([FORWARD] * 10 + [ABSENT] * 5, np.int8), (4000, 1))
    genes, common = before.copy(), np.array([FORWARD] * 4 + [ABSENT] * 11, np.int8)
    genetic.mutate_by_knowledge(genes, common, stream())
    changed = genes != before
    assert changed.any(axis=0).tolist() == [False] * 4 + [True] * 6 + [False] * 5
    assert changed.sum(axis=1).mean() == pytest.approx(1, abs=0.05)
    assert (genes[changed] == BACKWARD).mean() == pytest.approx(0.5, abs=0.05)


def test_aesl_caps_parents_and_steers_its_threshold():
    pairs, members = np.array([[0, 1], [0, 2], [1, 2]]), np.array([[0, 1, 0], [2, 0, 1]], np.int8)
    assert aesl.cap_parents(members, pairs, np.full(3, 12)).tolist() == [2, 1, 3]
    assert aesl.cap_parents(members, pairs, np.full(3, 2)).tolist() == [2, 1, 2]
    assert aesl.measure_diversity(members[[0, 0]], np.ones(2)) == 0
    assert aesl.measure_diversity(members, np.ones(2)) == pytest.approx(1)
    steered = [
        aesl.adapt_threshold(*case) for case in [(0.9, 0), (0.9, 0.4), (0.9, 1), (0.5, 0), (1, 1)]
    ]
    assert steered == pytest.approx([0.89, 0.9, 0.91, 0.5, 1])
