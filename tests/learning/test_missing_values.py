"""Cells that are missing at random must neither invent arcs nor bend probabilities."""

import naive
import numpy as np
import pandas as pd
import pytest
from builders import (
    edges,
    every_dag_learner,
    every_learner,
    learner,
    random_frame,
    skeleton,
    with_holes,
)

from skbn import (
    BayesianNetworkClassifier,
    FixedStructureEstimator,
    MarkovBlanketSelector,
    datasets,
    metrics,
)
from skbn import _limits as limits
from skbn._learning import fitting
from skbn.exceptions import ApproximationWarning

pytestmark = pytest.mark.filterwarnings("error::skbn.exceptions.SkbnWarning")


def noisy_copy(column, agreement, seed):
    return column ^ (np.random.default_rng(seed).random(len(column)) > agreement)


def coins(n_rows, seed=0):
    return np.random.default_rng(seed).integers(2, size=n_rows)


@every_learner
def test_a_wave_that_lacks_a_column_gets_no_arc(kind):
    frame = datasets.sample_network("asia", 5000, random_state=0)[0]
    complete = learner(kind).fit(frame).network_.query("dysp", {"bronc": "yes"})["yes"]
    frame["wave"] = np.arange(5000) % 2
    frame.loc[frame["wave"] == 1, "bronc"] = None
    fitted = learner(kind).fit(frame)
    assert frozenset(("wave", "bronc")) not in skeleton(fitted)
    if kind == "ekga":
        assert not any("wave" in edge for edge in edges(fitted))
    found = fitted.network_.query("dysp", {"bronc": "yes"})["yes"]
    assert found == pytest.approx(complete, abs=0.025)


@every_learner
def test_a_question_of_one_wave_keeps_its_rare_answer_rare(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"male": coins(10_000, 1), "wave": coins(10_000, 2)})
    high = rng.random(10_000) < np.where(frame["male"], 0.98, 0.007)
    frame["high"] = np.where(frame["wave"], high, np.nan)
    expected = frame.query("male == 0")["high"].mean()
    network = learner(kind).fit(frame).network_
    for evidence in {"male": 0}, {"male": 0, "wave": 0}:
        assert network.query("high", evidence)[1] == pytest.approx(expected, abs=0.002)


@every_learner
def test_a_column_that_is_seldom_recorded_keeps_its_dependence(kind):
    b = coins(10_000)
    frame = pd.DataFrame({"a": noisy_copy(b, 0.8, 1), "b": b, "c": noisy_copy(b, 0.9, 2)})
    frame.loc[200:, "c"] = np.nan
    fitted = learner(kind).fit(frame)
    assert frozenset("bc") in skeleton(fitted)
    expected = frame.query("b == 1")["c"].mean()
    assert fitted.network_.query("c", {"b": 1})[1] == pytest.approx(expected, abs=0.025)


def test_a_seldom_recorded_column_gets_both_its_parents():
    frame = pd.DataFrame({"a": coins(10_000, 1), "b": coins(10_000, 2), "noise": coins(10_000, 3)})
    frame["c"] = noisy_copy(frame["a"] | frame["b"], 0.95, 4).where(frame.index < 300)
    assert edges(learner("ekga").fit(frame)) == {("a", "c"), ("b", "c")}


@every_learner
def test_columns_that_no_row_has_together_are_not_joined(kind):
    b = coins(4000)
    frame = pd.DataFrame({"a": noisy_copy(b, 0.85, 1), "b": b, "c": noisy_copy(b, 0.85, 2)})
    frame.loc[:1999, "c"] = frame.loc[2000:, "a"] = np.nan
    assert skeleton(learner(kind).fit(frame)) == {frozenset("ab"), frozenset("bc")}


def test_missing_at_random_beats_a_missing_category():
    frame, truth = datasets.sample_network("alarm", 2000, random_state=0)
    holed = with_holes(frame, 0.1)
    default, as_state = (
        learner("ekga", missing=way).fit(holed) for way in ("marginalize", "category")
    )
    assert metrics.cpdag_f1(truth, default) > max(0.8, metrics.cpdag_f1(truth, as_state))


def test_a_mostly_blank_table_gives_more_than_a_tree_of_pairs():
    frame, truth = datasets.sample_network("alarm", 3000, random_state=0)
    found = skeleton(learner("ekga").fit(with_holes(frame, 0.7)))
    assert len(found & set(map(frozenset, truth.edges))) >= max(24, 0.6 * len(found))


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_four_waves_keep_most_of_the_graph(name):
    frame, truth = datasets.sample_network(name, 5000, random_state=0)
    wave, eighth = np.arange(5000) % 4, np.arange(frame.shape[1]) % 8
    fitted = learner("ekga").fit(frame.mask(wave[:, None] == eighth).assign(wave=wave))
    complete = metrics.cpdag_f1(truth, learner("ekga").fit(frame))
    assert not any("wave" in edge for edge in edges(fitted))
    assert metrics.cpdag_f1(truth, fitted.network_.edges) > 0.9 * complete


@every_dag_learner
def test_a_required_arc_stays_without_support(kind):
    frame = pd.DataFrame({"a": [0, 1, None, None] * 20, "b": [None, None, 0, 1] * 20})
    assert edges(learner(kind, required_edges=[("a", "b")]).fit(frame)) == {("a", "b")}


def test_an_edge_that_no_row_can_inform_gets_a_warning():
    frame = pd.DataFrame({"wave": ["first", "second"] * 50, "answer": [0, None, 1, None] * 25})
    for edge in ("wave", "answer"), ("answer", "wave"):
        with pytest.warns(
            ApproximationWarning, match="'answer' is missing wherever 'wave' is 'sec"
        ):
            FixedStructureEstimator([edge]).fit(frame)


def test_max_iter_bounds_the_moves_of_all_rounds_together(child):
    assert len(edges(learner("climb", max_iter=5).fit(with_holes(child)))) == 5


def slow_em(frame, graph, weights):
    rows, size = frame.fillna(-1).to_numpy(int), frame.nunique().tolist()
    shapes = [[size[member] for member in (*own, child)] for child, own in enumerate(graph)]
    counts = [np.zeros(shape) for shape in shapes]
    for _ in range(150):
        smoothed = [own + 1 / own.size for own in counts]
        tables = [own / own.sum(axis=-1, keepdims=True) for own in smoothed]
        counts, _ = naive.expected_counts(tables, graph, rows, weights)
    return tables


DIAMOND = [(), (0,), (0,), (1, 2)]
DIAMOND_EDGES = [(f"v{parent}", f"v{child}") for child, own in enumerate(DIAMOND) for parent in own]


def test_the_tables_are_what_plain_em_converges_to():
    frame = with_holes(random_frame([2, 2, 3, 2], 3000), 0.3)
    distinct = frame.value_counts(dropna=False)
    expected = slow_em(distinct.index.to_frame(), DIAMOND, distinct.to_numpy())
    network = FixedStructureEstimator(DIAMOND_EDGES, smoothing="bdeu").fit(frame).network_
    for node, table in zip(frame, expected, strict=True):
        np.testing.assert_allclose(
            network.table(node), table.reshape(-1, table.shape[-1]), atol=5e-4
        )


def test_rows_too_costly_for_exact_em_are_sampled_with_a_warning(monkeypatch):
    frame = with_holes(random_frame([2, 2, 3, 2], 3000), 0.3)
    exact = FixedStructureEstimator(DIAMOND_EDGES).fit(frame).network_
    monkeypatch.setattr(limits, "EM_ROW_WORK", 10)
    with pytest.warns(ApproximationWarning, match="rows lack too many cells"):
        sampled = FixedStructureEstimator(DIAMOND_EDGES).fit(frame).network_
    assert 0 < max((sampled.table(v) - exact.table(v)).abs().max(axis=None) for v in frame) < 0.07


def test_em_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(fitting, "TO_CONVERGENCE", fitting.TO_CONVERGENCE._replace(most_cycles=1))
    with pytest.warns(ApproximationWarning, match="still changing"):
        FixedStructureEstimator(DIAMOND_EDGES).fit(with_holes(random_frame([2] * 4, 300), 0.3))


def test_a_sparse_table_learns_from_incomplete_rows_too():
    frame = pd.DataFrame(np.random.default_rng(0).integers(10, size=(3000, 3))).add_prefix("v")
    frame = frame.assign(total=frame.sum(axis=1), copy=frame["v0"]).astype("category")
    holed = frame.assign(v0=frame["v0"].where(frame.index < 1500))
    dag = [("v0", "total"), ("v1", "total"), ("v2", "total"), ("v0", "copy")]
    network = FixedStructureEstimator(dag).fit(holed).network_
    assert network._core.definition["total"].configurations is not None
    assert (network.impute(holed)["v0"] == frame["v0"]).mean() > 0.99


def test_a_sparse_family_that_no_row_has_whole_keeps_the_childs_states_possible():
    frame = random_frame([14] * 4, 400).astype("category")
    holed = frame.mask(np.arange(400)[:, None] % 3 == np.arange(4))
    network = FixedStructureEstimator([(v, "v3") for v in ("v0", "v1", "v2")]).fit(holed).network_
    assert np.isfinite(network.score_samples(frame)).all()
    np.testing.assert_allclose(network.query("v3"), 1 / 14)


@every_learner
def test_missing_is_set_for_each_column(kind, asia):
    holed = with_holes(asia).assign(asia=asia["asia"])
    fitted = learner(kind, missing={"smoke": "category", "asia": "error"}).fit(holed)
    assert [node for node, own in fitted.network_.states.items() if None in own] == ["smoke"]
    assert np.isfinite(fitted.score(holed))
    for call in fitted.score, fitted.fit:
        with pytest.raises(ValueError, match="'asia' has missing"):
            call(with_holes(asia))


@pytest.mark.parametrize(
    ("missing", "message"),
    [({"smok": "error"}, "'smok'.*'smoke'"), ({"smoke": "drop"}, "missing for 'smoke'.*'drop'")],
)
def test_a_bad_setting_for_one_column_is_named(missing, message, asia):
    with pytest.raises(ValueError, match=message):
        learner("ekga", missing=missing).fit(asia)


def test_the_supervised_estimators_are_not_misled_by_a_wave():
    y, wave = coins(4000), np.arange(4000) % 2
    X = pd.DataFrame({"wave": wave, "test": np.where(wave, noisy_copy(y, 0.95, 1), np.nan)})
    assert MarkovBlanketSelector(random_state=0).fit(X, y).support_.tolist() == [False, True]
    classifier = BayesianNetworkClassifier(random_state=0).fit(X, y)
    chances = classifier.predict_proba(pd.DataFrame({"wave": [0, 1], "test": [1, 1]}))[:, 1]
    np.testing.assert_allclose(chances, 0.95, atol=0.02)
