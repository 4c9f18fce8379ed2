"""The additive search, beside the searches that are made for each kind of table."""

import numpy as np
import pandas as pd
import pytest

from skbn import EKGABNStructureEstimator, datasets, metrics
from skbn._data.arranging import arrange
from skbn._data.table import Header, Scale, Table, Variable
from skbn._kernels.parent_sets import pad
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Family
from skbn._scores.adaptive import AdaptiveCriterion
from skbn._scores.additive import FeatureCriterion


def fit(frame, model="additive", **keywords):
    return EKGABNStructureEstimator(continuous_model=model, random_state=0).fit(frame, **keywords)


@pytest.mark.parametrize(("size", "degree"), [(20, 3), (30, 7)])
def test_linear_graphs_are_found_as_by_the_gaussian_model(size, degree):
    truth = datasets.make_gaussian_network(size, degree, 0)
    frame = truth.sample(1000, 0).sample(frac=1, axis=1, random_state=0)
    found, gaussian = (metrics.cpdag_f1(truth, fit(frame, m)) for m in ("additive", "gaussian"))
    assert found > gaussian - 0.05


def test_warping_the_columns_hardly_changes_the_graph():
    scores = []
    for seed in range(5):
        truth = datasets.make_gaussian_network(20, 3, seed)
        frame = truth.sample(1000, seed)
        scores.append(metrics.cpdag_f1(truth, fit(np.exp(frame / frame.std()))))
    assert np.mean(scores) > 0.85


def test_uniform_causes_are_not_taken_for_effects():
    rng = np.random.default_rng(0)
    lamps = pd.DataFrame(rng.uniform(size=(1000, 3)), columns=["red", "green", "blue"])
    sensors = (lamps @ rng.uniform(0.5, 2, (3, 4)) + rng.normal(0, 0.1, (1000, 4))).add_prefix("s")
    expected = {(lamp, sensor) for lamp in lamps for sensor in sensors}
    assert set(fit(lamps.join(sensors)).network_.edges) == expected


def test_a_column_of_noise_leaves_the_graph_among_categories_as_good():
    truth = datasets.load_network("alarm")
    frame = truth.sample(2000, 0)
    noisy = frame.assign(noise=np.random.default_rng(0).normal(size=2000))
    assert (
        metrics.cpdag_f1(truth, fit(noisy).network_.edges)
        > metrics.cpdag_f1(truth, fit(frame, "bins")) - 0.03
    )


@pytest.mark.parametrize("shape", ["normal", "lognormal", "uniform"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_independent_columns_get_no_edges(shape, is_weighted):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1.2, 1000) if is_weighted else None
    assert not fit(getattr(rng, shape)(size=(1000, 30)), sample_weight=weights).network_.edges


def test_a_category_of_many_states_is_seen_whole():
    rng = np.random.default_rng(0)
    codes = rng.integers(300, size=6000)
    frame = pd.DataFrame(rng.normal(size=(6000, 3)), columns=["price", "rent", "noise"])
    frame[["price", "rent"]] += 0.7 * rng.normal(size=300)[codes, None]
    edges = fit(frame.assign(town=pd.Categorical(codes))).network_.edges
    assert set(edges) == {("town", "price"), ("town", "rent")}


def test_the_search_scores_a_family_as_it_is_reported():
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(2, 500))
    codes = (rng.random((3, 500)) < values[0] / 3).cumsum(axis=0)
    header = Header([Variable(v, tuple(range(v + 2))) for v in range(3)], [Scale(3), Scale(4)])
    table, criterion = (
        arrange(Table(header, codes, values), ())[0],
        FeatureCriterion(AdaptiveCriterion()),
    )
    scorer, copy = criterion.make_scorer(table), table.copy()
    for child, parents in (0, ()), (0, (1,)), (1, (2, 3)), (2, (4,)), (3, (0, 4)):
        family, wanted = (
            (np.array([child]), pad([parents], 4)),
            ~np.isin(range(5), [child, *parents]),
        )
        sets = [parents, *((*parents, added) for added in np.flatnonzero(wanted).tolist())]
        expected = [criterion.score(Family(SoftmaxNode, copy, child, given)) for given in sets]
        found = (
            scorer.score_families(*family),
            scorer.score_additions(*family, wanted[None])[0, wanted],
        )
        np.testing.assert_allclose(np.concatenate(found), expected, atol=1e-3)
