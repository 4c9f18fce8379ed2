"""The adaptive criterion, and the default that searches by it."""

import naive
import numpy as np
import pandas as pd
import pytest
from builders import edges, every_learner, learner, random_frame

from skbn import (
    BayesianNetworkClassifier,
    BootstrapStructureEstimator,
    EKGABNStructureEstimator,
    datasets,
    metrics,
)

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.SkbnWarning")


def noise(n_rows, n_columns, n_states, seed):
    return pd.DataFrame(np.random.default_rng(seed).integers(n_states, size=(n_rows, n_columns)))


@every_learner
@pytest.mark.parametrize("size", [1.0, 5.0])
def test_every_learner_reports_the_twins_score(kind, size, child):
    fitted = learner(kind, criterion="adaptive", equivalent_sample_size=size).fit(child)
    expected = naive.graph_score(child, edges(fitted), "adaptive", size)
    assert fitted.score_ == pytest.approx(expected, abs=1e-6)


def test_the_default_maximises_the_adaptive_score_and_reports_bdeu(child):
    fitted = learner("ekga").fit(child)
    found = edges(fitted)
    assert fitted.score_ == pytest.approx(naive.graph_score(child, found, "bdeu"), abs=1e-6)
    fitness = naive.graph_score(child, found, "adaptive") - 2 * len(found)
    assert fitted.history_["best_fitness"].iloc[-1] == pytest.approx(fitness, abs=1e-3)


def test_the_penalty_changes_nothing_but_the_cost_of_an_edge():
    frame = random_frame([4] * 15, 150)  # for which "auto" is 2, and four parents are too many
    default, explicit = (learner("ekga", arc_penalty=cost).fit(frame) for cost in ("auto", 2))
    assert edges(default) == edges(explicit)
    assert default.history_["mean_fitness"].equals(explicit.history_["mean_fitness"])
    free = learner("ekga", arc_penalty=0).fit(frame)
    fitness = naive.graph_score(frame, edges(free), "adaptive")
    assert free.history_["best_fitness"].iloc[-1] == pytest.approx(fitness, abs=1e-3)
    assert max(map(len, free.network_.parents.values())) <= 3


@pytest.mark.parametrize("network", ["hailfinder", "hepar2"])
def test_few_rows_give_a_better_graph_than_with_bdeu(network):
    gains = []
    for seed in range(3):
        frame, truth = datasets.sample_network(network, 500, random_state=seed)
        fits = learner("ekga").fit(frame), learner("ekga", criterion="bdeu").fit(frame)
        gains.append(metrics.cpdag_f1(truth, fits[0]) - metrics.cpdag_f1(truth, fits[1]))
    assert np.mean(gains) > 0.04


@pytest.mark.parametrize("n_states", [5, 20, 50, 100])
def test_noise_of_many_states_gets_no_edges(n_states):
    for seed in range(3):
        assert not edges(learner("ekga").fit(noise(500, 6, n_states, seed)))


@pytest.mark.parametrize("weight", [None, 1.0, 0.9])
def test_the_bootstrap_finds_no_edge_in_noise(weight):
    weights = None if weight is None else np.full(500, weight)
    for seed in range(3):
        bootstrap = BootstrapStructureEstimator(n_resamples=20, random_state=seed)
        assert not edges(bootstrap.fit(noise(500, 6, 20, seed), sample_weight=weights))


def test_a_column_of_noise_costs_the_classifier_under_a_point():
    X = datasets.sample_network("alarm", 3000, random_state=1)[0]
    y = X.pop("HYPOVOLEMIA")
    noisy = X.assign(noise=noise(3000, 1, 1000, 0)[0])
    classifier = BayesianNetworkClassifier(EKGABNStructureEstimator(), random_state=0)
    clean, with_noise = (
        classifier.fit(table[:1500], y[:1500]).score(table[1500:], y[1500:]) for table in (X, noisy)
    )
    assert with_noise > clean - 0.01 > 0.88
