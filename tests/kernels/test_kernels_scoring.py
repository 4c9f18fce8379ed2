import naive
import numpy as np
import pytest
from builders import callable_from_python, make_table, pose, random_codes, random_table

from skbn._kernels.parent_sets import pad
from skbn._kernels.scoring import counting
from skbn._kernels.scoring.formula import Formula
from skbn._kernels.scoring.labels import new_scratch
from skbn._kernels.scoring.observed import measure_observed_gains
from skbn._kernels.scoring.statistics import pack_counts, pack_weighted_counts
from skbn._scores.criteria import CRITERIA, make_criterion
from skbn._scores.families import count_family

WAYS = {
    name: callable_from_python(getattr(counting, f"count_{name}"))
    for name in ("by_bitsets", "by_row_scan", "sparsely")
}
# Few states; more cells than rows; columns too wide for bitsets; more lanes than one tally holds.
# The binary columns at the end make a sweep cheaper than counting each family.
SHAPES = [
    [*head, *[2] * 25] for head in ([2, 3, 4, 2, 1], [30, 40, 25, 50, 9], [2, 70, 3, 90], [3] * 60)
]


def check_counts(way, codes, n_states, parents):
    table, scratch = make_table(codes, n_states), new_scratch(codes.shape[1])
    statistics = pack_counts(table.codes, table.n_states)
    n_cells, n_totals = WAYS[way](statistics, scratch, 0, np.array(parents, np.int32))
    assert sorted(scratch.cells[:n_cells]) == sorted(naive.count(codes.T, [0, *parents]).values())
    assert sorted(scratch.configurations[:n_totals]) == sorted(
        naive.count(codes.T, parents).values()
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 700])
@pytest.mark.parametrize("parents", [[], [2], [3, 1, 2]])
def test_each_way_of_counting_equals_a_counter(way, n_rows, parents):
    check_counts(way, random_codes([3, 2, 4, 5], n_rows), [3, 2, 4, 5], parents)


def test_sparse_counting_survives_a_product_beyond_64_bits():
    n_states = [2] + [200] * 12
    codes = np.tile(random_codes(n_states, 100), 3)
    check_counts("sparsely", codes, n_states, list(range(1, 13)))


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1.0, 1e11])
def test_weights_in_units_fit_32_bits_and_stay_close(scale):
    table = random_table([2], 5000, weighted=True)
    _, _, in_units, unit = pack_weighted_counts(table.codes, table.n_states, table.weights * scale)
    assert in_units.min() >= 1
    assert in_units.sum(dtype=np.uint64) < 2**32
    assert np.abs(in_units * unit - table.weights * scale).max() <= unit
    assert unit <= max(1e-9 * table.total_weight * scale, 1e-12)


def fitness(problem, child, parents):
    return problem.objective.fitness(np.array([child]), pad([parents], 4))[0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_states", SHAPES)
def test_family_scores_and_sweeps_equal_the_formula(criterion, n_states, weighted):
    table = random_table(n_states, 601, weighted=weighted)
    problem, rows = pose(table, criterion, max_parents=4), table.codes.T.tolist()
    close = {"abs": 1e-3 if weighted else 1e-6, "rel": 1e-10}  # a search rounds the weights

    def formula(child, parents):
        return naive.family_score(rows, n_states, child, parents, criterion, 1.0, table.weights)

    for child, parents in [(0, ()), (1, (2,)), (3, (0, 1, 2))]:
        expected = formula(child, parents)
        assert fitness(problem, child, parents) == pytest.approx(expected, **close)
        reported = make_criterion(criterion, 1.0).score(count_family(table, child, parents))
        assert reported == pytest.approx(expected, abs=1e-8, rel=1e-14)
        for added, score in enumerate(problem.additions(child, parents)):
            if added in (child, *parents):
                assert score == -np.inf
            else:
                assert score == pytest.approx(formula(child, (*parents, added)), **close)
                assert score == fitness(problem, child, (added, *parents))


@pytest.mark.parametrize("weighted", [False, True])
def test_counts_beyond_the_term_tables_are_computed(weighted):
    table = random_table([2] * 400, 70_000, weighted=weighted)
    rows, problem = table.codes[:2].T.tolist(), pose(table)
    expected = naive.family_score(rows, [2, 2], 0, [1], weights=table.weights)
    assert fitness(problem, 0, (1,)) == pytest.approx(expected, abs=0.02 if weighted else 1e-5)
    assert problem.additions(0, ())[1] == fitness(problem, 0, (1,))


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_stay_right_when_both_caches_overflow(weighted):
    n_states = list(range(2, 40))
    table = random_table(n_states, 50, weighted=weighted)
    scorer = make_criterion("bdeu", 2.0).make_scorer(table)
    tiny = scorer._engine.cache._replace(keys=np.zeros(8, np.uint64), scores=np.zeros(8))
    scorer._local.engine = scorer._engine._replace(cache=tiny)
    sets, rows = naive.subsets(range(1, 38), 3)[::3] * 2, table.codes.T.tolist()
    n_priors = len({np.prod([n_states[p] for p in own]) for own in sets})
    assert n_priors > len(scorer._engine.scoring.terms.priors)
    children, wanted = np.zeros(len(sets), np.int64), np.ones((len(sets), 38), bool)
    scores = scorer.score_families(children, pad(sets, 3))
    expected = [
        naive.family_score(rows, n_states, 0, s, "bdeu", 2, table.weights) for s in sets[::50]
    ]
    np.testing.assert_allclose(scores[::50], expected, rtol=1e-6)
    swept = scorer.score_additions(children, pad([own[:-1] for own in sets], 3), wanted)
    assert all(swept[i, own[-1]] == scores[i] for i, own in enumerate(sets) if own)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", ["bdeu", "bic", "aic"])
def test_equivalent_graphs_tie_exactly(criterion, weighted):
    fitness = pose(random_table([2, 5, 3], 999, weighted=weighted), criterion).graph_fitness
    assert fitness([(), (0,), (1,)]).sum() == fitness([(1,), (2,), ()]).sum()


def test_counts_put_incomplete_rows_last():
    codes = np.array([[0, -1, 1, 1, -1, 1], [0, 1, -1, 1, -1, 1]])
    assert make_table(codes, [2, 2]).state_counts[0].tolist() == [1, 3, 2]
    weighted = make_table(codes, [2, 2], np.array([1, 2, 4, 8, 16, 32.0]))
    assert weighted.count([1, 0], 4).tolist() == [1, 0, 0, 40, 22]


def test_observed_gains_equal_the_formula_on_the_rows_that_have_both():
    n_states, table = [3, 2, 4, 2, 3], random_table([3, 2, 4, 2, 3], 400, weighted=True)
    codes = np.where(np.random.default_rng(0).random((5, 400)) < 0.3, -1, table.codes)
    holed, rows, gains = make_table(codes, n_states), np.flatnonzero(codes[0] >= 0), np.empty(5)
    parent, weights = table.codes[1, rows].astype(np.int64), table.weights[rows]
    arguments = holed.codes, holed.n_states, 0, rows, weights, parent, 2, np.arange(2, 5), gains
    measure_observed_gains(
        Formula(shared_prior=1.0), *arguments, n_occurring := np.zeros(5, np.int64)
    )
    assert n_occurring[2:].tolist() == n_states[2:]
    for candidate, gain in enumerate(gains[2:], start=2):
        both = (codes[[0, candidate]] >= 0).all(axis=0)
        with_it, without_it = (
            naive.family_score(table.codes.T[both], n_states, 0, own, weights=table.weights[both])
            for own in ([1, candidate], [1])
        )
        assert gain == pytest.approx(with_it - without_it)
