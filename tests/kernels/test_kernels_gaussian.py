"""The Gaussian kernels, against least squares, textbook formulas and trying every order."""

import math
from contextlib import contextmanager
from itertools import combinations, permutations

import naive_gaussian as naive
import numpy as np
import pytest
from builders import learner, random_mixed_frame
from scipy import stats

from skbn import datasets
from skbn._data.arranging import arrange
from skbn._kernels.parent_sets import pad
from skbn._learning import posing
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.columns import read_columns
from skbn._schema.training import read_training_table
from skbn._scores.moments import measure_family


@contextmanager
def pose(frame, criterion, weights=None):
    columns = read_columns(frame).annotate(weights)
    plan = learner(
        "k2", continuous_model="gaussian", criterion=criterion, weighting="counts"
    )._plan(columns)
    table, _ = arrange(read_training_table(columns, plan.options)[1], ())
    with posing.pose(plan, table, np.random.default_rng(0), 0.0, math.inf) as problem:
        yield problem, table, plan


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_discrete", "criterion"), [(0, "bic"), (0, "aic"), (0, "bge"), (3, "bic"), (3, "aic")]
)
def test_scores_and_sweeps_equal_the_formula(n_discrete, criterion, weighted):
    frame, rng = random_mixed_frame(n_discrete, 5, 3000), np.random.default_rng(0)
    weights = rng.uniform(0.5, 1.5, len(frame)) if weighted else np.ones(len(frame))
    with pose(frame, criterion, weights) as (problem, table, plan):
        names, scorer = table.names, problem.scorer
        for child in range(n_discrete, len(names)):
            others = [other for other in rng.permutation(len(names)).tolist() if other != child]
            parents, children = others[: child % 4], np.array([child])
            shift = weights.sum() * math.log(table.scales[child - n_discrete].deviation)

            def expect(own, child=child):
                named = [names[parent] for parent in own]
                return naive.gaussian_score(frame, names[child], named, weights, criterion)

            reported = plan.reported[GaussianNode].score(measure_family(table, child, parents))
            assert reported == pytest.approx(expect(parents), abs=1e-4)
            (found,) = scorer.score_families(children, pad([parents], 4))
            assert found - shift == pytest.approx(expect(parents), abs=1e-4)
            wanted = np.isin(range(len(names)), others[len(parents) :])
            (additions,) = scorer.score_additions(children, pad([parents], 4), wanted[None])
            expected = [expect([*parents, v]) if wanted[v] else -np.inf for v in range(len(names))]
            np.testing.assert_allclose(additions - shift, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("criterion", ["bic", "adaptive"])
def test_thin_configurations_score_alike_in_the_search_and_in_the_report(criterion):
    frame = random_mixed_frame(3, 3, 40).round(1)
    with pose(frame, criterion) as (problem, table, plan):
        shift, child = 40 * math.log(table.scales[2].deviation), np.array([5])
        for parents in combinations(range(5), 3):
            wanted = ~np.isin(range(6), [*parents, 5])
            (additions,) = problem.scorer.score_additions(child, pad([parents], 4), wanted[None])
            for added in np.flatnonzero(wanted).tolist():
                reported = plan.criteria[GaussianNode].score(
                    measure_family(table, 5, [*parents, added])
                )
                (alone,) = problem.scorer.score_families(child, pad([[*parents, added]], 4))
                np.testing.assert_allclose([additions[added], alone], reported + shift, atol=1e-4)


def test_equivalent_graphs_tie_exactly():
    with pose(random_mixed_frame(0, 4, 500), "bic") as (problem, _, _):
        graphs = ([order[: order.index(v)] for v in range(4)] for order in permutations(range(4)))
        assert len({problem.graph_fitness(graph).sum() for graph in graphs}) == 1


def test_the_test_is_that_of_partial_correlation():
    frame = datasets.make_gaussian_network(5, 2, 0).sample(30, 0)
    with pose(frame, "bic") as (problem, table, _):
        precision = np.linalg.inv(np.cov(frame[table.names[:4]].T))
        partial = precision[0, 1] / math.sqrt(precision[0, 0] * precision[1, 1])
        expected = 2 * stats.t(26).sf(abs(partial) * math.sqrt(26 / (1 - partial**2)))
        found = problem.tester.find_p_values(0, (2, 3), np.array([1]))
        assert found == pytest.approx([expected], rel=1e-4)


def test_mixed_tests_are_symmetric_and_hold_their_level():
    frame = random_mixed_frame(8, 8, 3000).apply(np.random.default_rng(0).permutation)
    with pose(frame, "bic") as (problem, _, _):
        others = np.arange(1, 15)
        p_values = np.array([problem.tester.find_p_values(v, (0, 15), others) for v in others])
    np.testing.assert_allclose(p_values, p_values.T, atol=2e-3)
    assert stats.kstest(p_values[np.triu_indices(14, 1)], "uniform").pvalue > 0.01


@pytest.mark.parametrize("n_discrete", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_of_all_graphs(seed, n_discrete):
    frame, weights = random_mixed_frame(n_discrete, 5, 200, seed), np.ones(200)
    gaussian, discrete = list(frame)[n_discrete:], list(frame)[:n_discrete]
    scores = {
        (child, frozenset(own)): naive.gaussian_score(frame, child, list(own), weights, "bic")
        for child in gaussian
        for size in range(6)
        for own in combinations(frame.columns.drop(child), size)
    }

    def find_best(child, before):
        return max(
            s for (c, own), s in scores.items() if c == child and own <= {*before, *discrete}
        )

    best = max(
        sum(find_best(v, order[: order.index(v)]) for v in order)
        for order in permutations(gaussian)
    )
    fitted = learner("ekga", continuous_model="gaussian", criterion="bic", arc_penalty=0).fit(frame)
    parents = fitted.network_.parents
    assert sum(scores[v, frozenset(parents[v])] for v in gaussian) == pytest.approx(best)
    assert fitted.history_["best_fitness"].iloc[-1] == pytest.approx(fitted.score_, abs=1e-3)
