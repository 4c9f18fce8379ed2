import naive
import numpy as np
import pytest
from builders import make_problem, random_codes

from skbn._kernels.scoring import counting, terms
from skbn._model.scores.families import count_families
from skbn._model.scores.scorer import CRITERIA, Scorer, pad
from skbn._model.tables.encoding import Table

WAYS = [counting.count_by_bitsets, counting.count_by_row_scan, counting.count_sparsely]
# Few states; more cells than rows; columns too wide for bitsets; more lanes than one tally holds.
# The binary columns at the end make a sweep cheaper than counting each family.
SHAPES = [
    [*head, *[2] * 25] for head in ([2, 3, 4, 2, 1], [30, 40, 25, 50, 9], [2, 70, 3, 90], [3] * 60)
]


def check_counts(way, codes, n_states, parents):
    data = counting.pack_data(codes, np.array(n_states))
    scratch = counting.new_scratch(data)
    n_cells, n_totals = way(data, scratch, 0, np.array(parents, np.int32))
    assert sorted(scratch.cells[:n_cells]) == sorted(naive.count(codes.T, [0, *parents]).values())
    assert sorted(scratch.configurations[:n_totals]) == sorted(
        naive.count(codes.T, parents).values()
    )


@pytest.mark.parametrize("way", WAYS, ids=["bitsets", "row scan", "sparse"])
@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 700])
@pytest.mark.parametrize("parents", [[], [2], [3, 1, 2]])
def test_each_way_of_counting_equals_a_counter(way, n_rows, parents):
    check_counts(way, random_codes([3, 2, 4, 5], n_rows), [3, 2, 4, 5], parents)


def test_sparse_counting_survives_a_product_beyond_64_bits():
    n_states = [2] + [200] * 12
    codes = np.tile(random_codes(n_states, 100), 3)
    check_counts(counting.count_sparsely, codes, n_states, list(range(1, 13)))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_states", SHAPES)
def test_family_scores_and_sweeps_equal_the_formula(criterion, n_states):
    problem = make_problem(n_states, 601, criterion=criterion, max_parents=4)
    codes = problem.scorer.codes
    rows, table = codes.T.tolist(), Table(problem.names, [tuple(range(r)) for r in n_states], codes)
    for child, parents in [(0, ()), (1, (2,)), (3, (0, 1, 2))]:
        expected = naive.family_score(rows, n_states, child, parents, criterion)
        assert problem.rate(child, [parents])[0] == pytest.approx(expected, abs=1e-6, rel=1e-10)
        counted = count_families(table, [parents * (v == child) for v in problem.names])[child]
        assert counted.score(criterion, 1.0) == pytest.approx(expected, abs=1e-8)
        for added, score in enumerate(problem.rate_additions(child, parents)):
            if added in (child, *parents):
                assert score == -np.inf
            else:
                expected = naive.family_score(rows, n_states, child, (*parents, added), criterion)
                assert score == pytest.approx(expected, abs=1e-6, rel=1e-10)
                assert score == problem.rate(child, [(added, *parents)])[0]


def test_counts_beyond_the_term_tables_are_computed():
    problem = make_problem([2] * 400, 70_000)
    rows = problem.scorer.codes[:2].T.tolist()
    expected = naive.family_score(rows, [2, 2], 0, [1])
    assert problem.rate(0, [(1,)])[0] == pytest.approx(expected, abs=1e-5)
    assert problem.rate_additions(0, ())[1] == pytest.approx(expected, abs=1e-5)


def test_scores_stay_right_when_both_caches_overflow():
    n_states = list(range(2, 40))
    scorer = Scorer(random_codes(n_states, 50), np.array(n_states), "bdeu", 2.0)
    scorer._local.engine = scorer.engine._replace(
        cached_keys=np.zeros(8, np.uint64), cached_scores=np.zeros(8), terms=terms.new_terms(50)
    )
    sets = naive.subsets(range(1, 38), 3)[::3] * 2
    rows = scorer.codes.T.tolist()
    scores = scorer.score(0, pad(sets, 3))
    assert len({np.prod([n_states[p] for p in own]) for own in sets}) > len(
        scorer.engine.terms.priors
    )
    expected = [naive.family_score(rows, n_states, 0, own, sample_size=2) for own in sets[::50]]
    np.testing.assert_allclose(scores[::50], expected)


@pytest.mark.parametrize("criterion", ["bdeu", "bic", "aic"])
def test_equivalent_graphs_tie_exactly(criterion):
    problem = make_problem([2, 5, 3], 999, criterion=criterion)
    assert problem.rate_graph([(), (0,), (1,)]).sum() == problem.rate_graph([(1,), (2,), ()]).sum()


def test_state_counts_put_missing_cells_last():
    table = Table(["a"], [("x", "y")], np.array([[0, -1, 1, 1, -1, -1]], np.int16))
    assert table.count_states()[0].tolist() == [1, 2, 3]
