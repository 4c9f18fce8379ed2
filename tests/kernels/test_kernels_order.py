from itertools import pairwise, permutations

import naive
import numpy as np
import pytest
from builders import pose, random_codes, random_table, stream

from skbn._kernels.parent_sets import pad, unpad
from skbn._kernels.search.graft import graft
from skbn._kernels.search.order import improve_order
from skbn._kernels.search.pools import choose_best
from skbn._search.exact import find_best_order
from skbn._search.pools import Pools


def listed(pools):
    index, size = pools.index, len(pools.index.starts) - 1
    sets = [tuple(member for member in row if member < size) for row in index.members.tolist()]
    entries = list(zip(sets, index.fitness, strict=True))
    return [entries[start:stop] for start, stop in pairwise(index.starts)]


def improve(pools, seed, temperatures=()):
    size = len(pools.index.starts) - 1
    order = np.random.default_rng(seed).permutation(size)
    graph, scores = np.empty((size, 3), np.int32), np.empty(size)
    improve_order(pools.index, order, np.array(temperatures, float), stream(seed), graph, scores)
    return order.tolist(), graph, scores


def edges_of(graph):
    return [(parent, child) for child, own in enumerate(unpad(graph)) for parent in own]


def test_small_pools_hold_exactly_the_sets_that_beat_their_subsets():
    problem = pose(random_table([2, 3, 2, 3, 2, 2, 3], 300), arc_penalty=0.5)
    n_states = problem.rules.n_states
    rows = random_codes(n_states, 300).T.tolist()
    for child, pool in enumerate(listed(Pools.build(problem, is_quick=False))):
        sets = naive.subsets([v for v in range(7) if v != child], 3)
        score = {
            own: naive.family_score(rows, n_states, child, own) - 0.5 * len(own) for own in sets
        }
        worthy = [
            own
            for own in sets
            if all(score[own] > score[s] for s in naive.subsets(own, len(own) - 1))
        ]
        assert [own for own, _ in pool] == sorted(worthy, key=score.get, reverse=True)
        assert [value for _, value in pool] == pytest.approx([score[own] for own, _ in pool])


@pytest.mark.parametrize("n_wanted", [1, 4, 100])
def test_the_beam_takes_the_best_distinct_sets_of_each_child(n_wanted):
    rng = np.random.default_rng(0)
    children = np.sort(rng.integers(5, size=200))
    sets = np.sort(rng.integers(6, size=(200, 2), dtype=np.int32))
    sets[:, 1] += 1
    fitness, kept = (sets @ [3.0, 5.0] + children) % 7, np.empty(200, np.int64)
    expected = []
    for child in range(5):
        ranked = sorted(np.flatnonzero(children == child), key=lambda entry: -fitness[entry])
        firsts = {}
        for entry in ranked:
            firsts.setdefault(tuple(sets[entry]), entry)
        expected += list(firsts.values())[:n_wanted]
    assert kept[: choose_best(children, sets, fitness, n_wanted, kept)].tolist() == expected


def test_growth_covers_every_single_change_to_the_graph():
    problem = pose(random_table([3] * 150, 400))
    pools = Pools.build(problem, is_quick=False)
    graph = pad([(v - 2, v - 1) if v > 1 else () for v in range(150)], 4)
    assert pools.grow(graph)
    assert not pools.grow(graph)
    for child, (pool, parents) in enumerate(zip(listed(pools), unpad(graph), strict=True)):
        rated = problem.additions(child, parents[1:])
        best = {*parents[1:], rated.argmax()}
        assert max(score for own, score in pool if set(own) <= best) >= rated.max()


@pytest.mark.parametrize("temperatures", [(), (5.0, 1.0)])
@pytest.mark.parametrize("seed", range(3))
def test_local_search_scores_its_order_and_ends_at_a_local_optimum(seed, temperatures):
    pools = Pools.build(pose(random_table([2, 3] * 6, 300, seed)), is_quick=False)
    order, graph, scores = improve(pools, seed, temperatures)
    entries = listed(pools)
    assert all(order.index(a) < order.index(b) for a, b in edges_of(graph))
    assert scores.sum() == pytest.approx(naive.order_score(entries, order))
    for variable in order:
        rest = [other for other in order if other != variable]
        for place in range(12):
            assert (
                naive.order_score(entries, [*rest[:place], variable, *rest[place:]])
                < scores.sum() + 1e-6
            )


def test_dynamic_programming_equals_trying_every_order():
    pools = Pools.build(pose(random_table([2, 3, 2, 4, 2, 3], 300)), is_quick=False)
    entries = listed(pools)
    best = max(naive.order_score(entries, order) for order in permutations(range(6)))
    assert naive.order_score(entries, find_best_order(pools.index).tolist()) == pytest.approx(best)


def test_grafting_takes_the_better_half_of_each_graph():
    graph, scores = pad([(), (0,), (), (2,)], 1), np.array([0.0, 5.0, 0.0, 1.0])
    graft(graph, scores, pad([(1,), (), (3,), ()], 1), np.array([4.0, 0.0, 2.0, 0.0]))
    assert unpad(graph) == [(), (0,), (3,), ()]
    assert scores.tolist() == [0, 5, 2, 0]


@pytest.mark.parametrize("seed", range(40))
def test_grafting_equals_its_slow_twin(seed):
    """The donor shares some families with the graph, and follows a somewhat different order."""
    rng, places = np.random.default_rng(seed), np.arange(15)
    values = rng.normal(size=(15, 16, 16))

    def draw(order):
        own = {v: sorted(rng.permutation(order[:i])[:2].tolist()) for i, v in enumerate(order)}
        return [tuple(own[v]) for v in range(15)]

    def fitness(graph):
        return values[places, graph[:, 0], graph[:, 1]]

    order = np.argsort(places + rng.normal(scale=4, size=15))
    first, donor = draw(places), draw(order)
    for v in range(0, 15, 3):
        if set(first[v]) <= set(order[: order.tolist().index(v)]):
            donor[v] = first[v]
    graph = pad(first, 2)
    own_fitness = fitness(graph)
    graft(graph, own_fitness, pad(donor, 2), fitness(pad(donor, 2)))
    assert unpad(graph) == naive.graft(first, donor, lambda v, own: values[(v, *own, -1, -1)[:3]])
    assert naive.is_acyclic(edges_of(graph))
    np.testing.assert_array_equal(own_fitness, fitness(graph))
