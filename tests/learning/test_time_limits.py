"""`max_time`, on a clock that only the work moves, so that no result depends on the machine."""

import time

import numpy as np
import pandas as pd
import pytest
from builders import edges, learner, skeleton, with_holes

from skbn import datasets, metrics
from skbn._inference.discrete.count_steps import CountSteps
from skbn._scores.count_scorer import CountScorer
from skbn._search.monitor import Monitor
from skbn.exceptions import ApproximationWarning

ENDLESS = {
    "ekga": {"n_generations": 10**9, "n_iter_no_change": None},
    "paper": {"n_generations": 10**9},
    "aesl": {"n_generations": 10**9},
    "climb": {"n_restarts": 10**9},
}


class Clock:
    """A sweep takes a millisecond, and a generation or move ten."""

    now = 0.0


@pytest.fixture
def clock(monkeypatch):
    clock, sweep, record = Clock(), CountScorer.score_additions, Monitor.record

    def timed_sweep(self, children, *arguments):
        clock.now += 0.001 * len(children)
        return sweep(self, children, *arguments)

    def timed_record(self, *arguments):
        clock.now += 0.01
        record(self, *arguments)

    monkeypatch.setattr(CountScorer, "score_additions", timed_sweep)
    monkeypatch.setattr(Monitor, "record", timed_record)
    for name in "perf_counter", "time":
        monkeypatch.setattr(time, name, lambda: clock.now)
    return clock


def timed_fit(clock, estimator, frame):
    began = clock.now
    return estimator.fit(frame), clock.now - began


@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_search_stops_on_time_and_gains_from_more(kind, child, clock):
    scores = []
    for limit in 0.015, 3:
        fitted, seconds = timed_fit(clock, learner(kind, max_time=limit, **ENDLESS[kind]), child)
        assert limit <= seconds < limit + 0.1
        scores.append(fitted.score_)
    truth = metrics.structure_score(datasets.load_network("child"), child)
    assert scores[0] + 10 < scores[1] > 1.05 * truth


@pytest.mark.parametrize("kind", ENDLESS)
def test_no_time_at_all_gives_a_legal_graph_at_once(kind, child, clock):
    required = [("Age", "Grunting")]
    estimator = learner(kind, max_time=1e-9, required_edges=required)
    fitted, seconds = timed_fit(clock, estimator, child.mask(child == "None"))
    assert edges(fitted) >= set(required)
    assert seconds < 0.1


def test_the_limit_holds_within_the_trial_of_every_set(clock):
    frame = pd.DataFrame(np.random.default_rng(0).integers(20, size=(30_000, 11))).astype(
        "category"
    )
    frame[0] = frame[1]
    fitted, seconds = timed_fit(clock, learner("ekga", max_parents=None, max_time=0.1), frame)
    assert seconds < 0.15
    assert set(map(frozenset, edges(fitted))) == {frozenset([0, 1])}


@pytest.mark.parametrize("share", [0.4, 0.6, 0.8])
def test_a_round_that_is_cut_short_does_not_overwrite_a_better_one(share, clock):
    frame, truth = datasets.sample_network("alarm", 4000, random_state=0)
    holed = with_holes(frame, 0.02)
    full, full_seconds = timed_fit(clock, learner("ekga"), holed)
    cut, seconds = timed_fit(clock, learner("ekga", max_time=share * full_seconds), holed)
    assert seconds < (share + 0.1) * full_seconds
    assert metrics.cpdag_f1(truth, cut) > metrics.cpdag_f1(truth, full) - 0.1


@pytest.fixture
def slow_rows(clock, monkeypatch):
    """A step of EM takes ten microseconds a row."""
    improve = CountSteps.improve

    def timed_improve(self, point):
        clock.now += 1e-5 * self._table.n_rows
        return improve(self, point)

    monkeypatch.setattr(CountSteps, "improve", timed_improve)
    frame, truth = datasets.sample_network("child", 40_000, random_state=0)
    return with_holes(frame, 0.3), truth


def test_the_limit_covers_missing_values_and_the_parameters(slow_rows, clock):
    frame, truth = slow_rows
    with pytest.warns(ApproximationWarning, match="max_time") as caught:
        fitted, seconds = timed_fit(clock, learner("ekga", max_time=8), frame)
    assert seconds < 8.5
    assert len(skeleton(fitted) & set(map(frozenset, truth.edges))) >= 20
    assert any("of the 40,000 rows" in str(warning.message) for warning in caught)
    found = fitted.network_.query("Disease")
    np.testing.assert_allclose(found, truth.query("Disease")[found.index], atol=0.04)
    assert fitted.score_ / len(frame) == pytest.approx(-12.3, abs=0.5)


def test_a_generous_limit_changes_nothing_and_a_hopeless_one_says_so(slow_rows):
    frame = slow_rows[0][:2500]
    limited, free = (learner("ekga", max_time=limit).fit(frame) for limit in (1e6, None))
    assert (edges(limited), limited.score_) == (edges(free), free.score_)
    with pytest.warns(ApproximationWarning) as caught:
        learner("ekga", max_time=1e-6).fit(frame)
    assert any("no search finished" in str(warning.message) for warning in caught)
