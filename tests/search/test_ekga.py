import _thread
import signal
import threading

import naive
import numpy as np
import pandas as pd
import pytest
from builders import edges, learner, random_frame, skeleton
from scipy.stats import chi2_contingency

from skbn import EKGABNStructureEstimator, datasets, metrics
from skbn._search import genetic
from skbn._search.monitor import Monitor


def course(fitted):
    return fitted.history_[["best_fitness", "mean_fitness"]].to_numpy().tolist(), edges(fitted)


def test_paper_has_the_published_settings():
    parameters = EKGABNStructureEstimator.paper(tournament_size=3).get_params()
    expected = {
        "population_size": 100,
        "n_generations": 100,
        "tournament_size": 3,
        "ci_threshold": 0.01,
    }
    expected |= {"elite_threshold": 0.5, "max_parents": 4, "arc_penalty": 0, "local_search": False}
    assert {name: parameters[name] for name in expected} == expected


def test_the_default_recovers_alarm_better_than_the_paper():
    frame, truth = datasets.sample_network("alarm", 2000, random_state=1)
    paper = metrics.cpdag_f1(truth, EKGABNStructureEstimator.paper(random_state=0).fit(frame))
    assert 0.4 < paper < 0.85 < metrics.cpdag_f1(truth, learner("ekga").fit(frame))


@pytest.mark.parametrize(("seed", "max_parents"), [(0, 4), (1, 2), (2, None), (3, 4)])
def test_small_tables_get_the_exact_optimum(seed, max_parents):
    frame = random_frame([2, 3, 2, 2, 3, 2, 2, 2], 150, seed)
    fitted = learner("ekga", criterion="bdeu", arc_penalty=0, max_parents=max_parents).fit(frame)
    assert fitted.score_ == pytest.approx(naive.best_score(frame, max_parents or 7), abs=1e-6)


@pytest.mark.parametrize("kind", ["ekga", "paper"])
@pytest.mark.parametrize(
    "change",
    [
        {"population_size": 7},
        {"n_generations": 2},
        {"tournament_size": 6},
        {"elite_threshold": 0.99},
        {"selection": "tournament"},
        {"knowledge_mutation": False},
        {"arc_penalty": 6},
        {"max_parents": 1},
        {"criterion": "bic"},
        {"equivalent_sample_size": 10},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_parameter_changes_the_search(kind, change):
    frame = random_frame([2] * 60, 120)
    assert course(learner(kind, **change).fit(frame)) != course(learner(kind).fit(frame))


def test_the_switches_combine_and_only_the_ci_test_reads_its_threshold():
    frame, courses = random_frame([2] * 40, 120), []
    for super_structure in "pools", "ci":
        for local_search in True, False:
            options = {"super_structure": super_structure, "local_search": local_search}
            loose, strict = (
                course(learner("ekga", ci_threshold=p, **options).fit(frame)) for p in (0.3, 1e-6)
            )
            assert (loose != strict) == (super_structure == "ci")
            assert loose not in courses
            courses.append(loose)


def test_the_ci_super_structure_keeps_only_dependent_pairs():
    frame = random_frame([2, 3] * 6, 500)
    joined = skeleton(learner("paper").fit(frame))
    assert joined
    for a, b in joined:
        table = pd.crosstab(frame[a], frame[b])
        assert chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue < 0.01


def test_history_never_falls_and_ends_at_the_penalised_score(child):
    fitted = learner("ekga", criterion="bdeu", arc_penalty=1.5, n_iter_no_change=3).fit(
        child.assign(flat=1)
    )
    best = fitted.history_["best_fitness"]
    assert best.is_monotonic_increasing
    assert fitted.history_["elapsed"].is_monotonic_increasing
    assert best.iloc[-1] == pytest.approx(fitted.score_ - 1.5 * len(edges(fitted)))
    assert len(best) == fitted.n_iter_ + 1 < 100
    assert best.iloc[-4:].nunique() == 1


@pytest.mark.parametrize(
    ("options", "patience"), [({}, 3), ({"criterion": "bdeu"}, 6), ({"arc_penalty": 0}, 3)]
)
def test_only_the_default_search_stops_after_three_idle_generations(options, patience, asia):
    assert learner("ekga", **options).fit(asia).n_iter_ == patience


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_an_endless_search_and_leaves_nothing(child, n_jobs, monkeypatch):
    estimator = learner("ekga", n_generations=10**9, n_iter_no_change=None, n_jobs=n_jobs)
    record, timer = Monitor.record, threading.Timer(0.05, _thread.interrupt_main)

    def record_and_arm(self, best, mean):
        if not self.history:
            timer.start()
        record(self, best, mean)

    monkeypatch.setattr(Monitor, "record", record_and_arm)
    # A shell starts background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(child)
    signal.signal(signal.SIGINT, handler)
    assert not hasattr(estimator, "dag_")


def test_verbose_shows_a_progress_bar(asia, capsys):
    learner("ekga").fit(asia)
    assert capsys.readouterr() == ("", "")
    learner("ekga", verbose=True).fit(asia)
    assert "generations" in capsys.readouterr().err


def test_screening_on_a_sample_keeps_the_result_and_ignores_row_order(monkeypatch):
    frame = datasets.sample_network("child", 8000, random_state=0)[0]
    full = learner("ekga").fit(frame)
    monkeypatch.setattr(genetic, "_SCREENING_ROWS", 1000)
    screened = learner("ekga").fit(frame)
    assert screened.score_ == pytest.approx(full.score_)
    assert edges(learner("ekga").fit(frame[::-1])) == edges(screened)


@pytest.mark.filterwarnings("ignore::skbn.exceptions.WeightWarning")
@pytest.mark.parametrize("scale", [1e-4, 1.0, 2.0])
def test_screening_a_weighted_table_keeps_the_result_and_ignores_row_order(scale, monkeypatch):
    frame = datasets.sample_network("child", 3000, random_state=0)[0]
    weights = np.random.default_rng(0).uniform(0.2, 1.2, len(frame)) * scale
    full = learner("ekga").fit(frame, sample_weight=weights)
    monkeypatch.setattr(genetic, "_MOST_WEIGHTED_COST", 0)
    screened = learner("ekga").fit(frame, sample_weight=weights)
    assert skeleton(screened) == skeleton(full)
    assert edges(learner("ekga").fit(frame[::-1], sample_weight=weights[::-1])) == edges(screened)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_columns", [22, 149])
def test_xor_among_noise_is_found(n_columns, seed):
    bits = np.random.default_rng(seed).integers(2, size=(1000, n_columns))
    frame = pd.DataFrame(bits).add_prefix("v")
    frame["c"] = frame["v0"] ^ frame["v1"]
    trio, parents = {"v0", "v1", "c"}, learner("ekga").fit(frame).network_.parents
    assert any(set(parents[node]) == trio - {node} for node in trio)


@pytest.mark.parametrize("seed", range(8))
def test_an_interaction_gets_its_true_child_whichever_the_screen_tried(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(2, size=(1000, 30))).add_prefix("v")
    frame["a"], frame["b"] = frame["v0"] & frame["v1"], frame["v2"] & frame["v3"]
    # Given `a`, the chance of `c` is about 0.3 either way, and likewise given `b`.
    chances = np.array([[0.4, 0.0], [0.0, 1.0]])
    frame["c"] = rng.random(1000) < chances[frame["a"], frame["b"]]
    assert set(learner("ekga").fit(frame).network_.parents["c"]) == {"a", "b"}


def test_wide_noise_gets_no_edges():
    frame = pd.DataFrame(np.random.default_rng(0).integers(50, size=(1000, 12)))
    assert edges(learner("ekga", max_parents=8).fit(frame)) == set()


def test_without_a_parent_limit_a_large_family_is_found():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(4000, 6)))
    frame[6] = frame.sum(axis=1) > 3
    assert len(learner("ekga", max_parents=None).fit(frame).network_.parents[6]) == 6
