"""The way of one fit: plans, constraints that the wrappers respect, and new criteria."""

import dataclasses
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from builders import edges, every_dag_learner, every_learner, learner, random_frame, with_holes
from joblib import parallel_config
from naive import PlainScorer
from sklearn.base import clone

from skbn import (
    BayesianNetworkClassifier,
    BootstrapStructureEstimator,
    FixedStructureEstimator,
    metrics,
)
from skbn._data.arranging import arrange
from skbn._learning import bootstrap
from skbn._learning.learn import learn
from skbn._schema.columns import read_columns
from skbn._schema.training import read_training_table
from skbn._scores.criteria import CRITERIA
from skbn._scores.families import count_family


@every_learner
def test_a_plan_is_frozen_pickles_and_leaves_its_table_alone(kind, asia):
    columns = read_columns(with_holes(asia.head(300)))
    plan = learner(kind)._plan(columns)
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.n_jobs = 2
    table, _ = arrange(read_training_table(columns, plan.options)[1], ())
    before = table.codes.copy()
    graph = learn(plan, table, np.random.default_rng(0)).graph
    np.testing.assert_array_equal(table.codes, before)
    copies = pickle.loads(pickle.dumps((plan, table)))
    assert learn(*copies, np.random.default_rng(0)).graph == graph


class FewestErrors:
    """A toy criterion: minus the rows that each configuration's commonest state gets wrong."""

    def score(self, family):
        return family.counts.max(axis=1).sum() - family.counts.sum()

    def make_scorer(self, table):
        return PlainScorer(table, self, count_family)


@pytest.mark.parametrize("kind", ["climb", "ekga", "paper", "mmhc", "bootstrap"])
def test_a_new_criterion_needs_no_change_to_a_search(kind, monkeypatch):
    monkeypatch.setitem(CRITERIA, "errors", lambda size: FewestErrors())
    coin, noise = np.random.default_rng(0).random((2, 1000))
    # `rare` depends on `coin`, but that never changes the best guess of either.
    frame = pd.DataFrame({"coin": coin < 0.2, "copy": coin < 0.2})
    frame["rare"] = noise < np.where(frame["coin"], 0.3, 0.1)
    fitted = learner(kind, criterion="errors", arc_penalty=1).fit(frame)
    assert set(map(frozenset, edges(fitted))) == {frozenset(["coin", "copy"])}
    assert fitted.score_ == -frame["coin"].sum() - frame["rare"].sum()
    assert len(edges(learner("climb").fit(frame))) == 2


@pytest.mark.parametrize("model", ["bins", "gaussian"])
def test_a_new_criterion_runs_on_many_rows_and_beside_gaussian_nodes(model, monkeypatch):
    monkeypatch.setitem(CRITERIA, "errors", lambda size: FewestErrors())
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40_000, 9)) < 0.3, columns=list("abcdefghi"))
    frame["copy"], frame["x"] = frame["a"], rng.normal(size=40_000)
    options = {"criterion": "errors", "arc_penalty": 500, "max_parents": 1}
    fitted = learner("ekga", continuous_model=model, **options).fit(frame)
    assert set(map(frozenset, edges(fitted))) == {frozenset(["a", "copy"])}


def test_an_unknown_criterion_is_an_error_everywhere(asia):
    for criterion in "likelihood", "BDeu", 1:
        with pytest.raises(ValueError, match="criterion must be one of 'auto', 'bdeu'"):
            metrics.structure_score([], asia, criterion=criterion)
        with pytest.raises(ValueError, match="criterion must be one of 'auto', 'bdeu'"):
            FixedStructureEstimator([], criterion=criterion).fit(asia)


def test_the_bootstrap_keeps_to_k2s_order_and_to_a_trees_root(asia):
    order = sorted(asia)
    fitted = BootstrapStructureEstimator(learner("k2", order=order), 10).fit(asia)
    assert (fitted.edge_strength_["direction"] == 1).all()
    arcs = [*edges(fitted), *fitted.edge_strength_[["source", "target"]].to_numpy()]
    assert all(order.index(parent) < order.index(child) for parent, child in arcs)
    for root in "either", "xray":
        fitted = BootstrapStructureEstimator(learner("mwst", root=root), 10).fit(asia)
        assert fitted.network_.parents[root] == ()
        assert root in set(fitted.edge_strength_["source"]) - set(fitted.edge_strength_["target"])


@every_dag_learner
def test_the_users_edges_win_over_the_augmentation(kind, asia):
    y, required = asia.pop("bronc"), [("smoke", "bronc"), ("asia", "smoke")]
    required += [("tub", "either"), ("lung", "either")]
    structure = learner(kind, required_edges=required, max_parents=2)
    fitted = BayesianNetworkClassifier(structure).fit(asia, y)
    assert set(required) <= edges(fitted)
    assert {b for a, b in edges(fitted) if a == "bronc"} == {"tub", "lung", "xray", "dysp"}
    assert repr(fitted.structure_) == repr(structure)


def test_the_class_takes_its_place_in_an_order_or_a_start_graph(asia):
    y = asia.pop("bronc")
    last = BayesianNetworkClassifier(learner("k2", order=[*asia, "bronc"])).fit(asia, y)
    assert {"smoke", "dysp"} <= set(last.network_.parents["bronc"])
    assert not any(parent == "bronc" for parent, _ in edges(last))
    order = ["asia", "smoke", "tub", "lung", "either", "xray", "dysp"]
    structure = learner("k2", order=order, required_edges=[("smoke", "bronc")])
    left_out = BayesianNetworkClassifier(structure).fit(asia, y)
    assert left_out.structure_.order_ == [*order[:2], "bronc", *order[2:]]
    started = learner("climb", start_dag=[("smoke", "bronc")])
    assert ("bronc", "smoke") in edges(BayesianNetworkClassifier(started).fit(asia, y))


@every_learner
@pytest.mark.filterwarnings("error")
def test_the_classifier_gives_an_identifier_no_edge(kind, asia):
    y, X = asia.pop("bronc"), asia.assign(id=[f"p{row}" for row in range(len(asia))])
    fitted = BayesianNetworkClassifier(learner(kind)).fit(X, y)
    assert not any("id" in edge for edge in edges(fitted))
    expected = BayesianNetworkClassifier(learner(kind)).fit(asia, y).predict_proba(asia)
    np.testing.assert_allclose(fitted.predict_proba(X.assign(id="new")), expected)


def test_parallel_config_sets_the_number_of_jobs(asia, monkeypatch):
    meeting, learn_resample = threading.Barrier(2, timeout=60), bootstrap._learn_resample

    def only_in_pairs(*arguments):
        meeting.wait()
        return learn_resample(*arguments)

    alone = learner("bootstrap").set_params(n_resamples=4).fit(asia)
    monkeypatch.setattr(bootstrap, "_learn_resample", only_in_pairs)
    with parallel_config(n_jobs=2):
        pd.testing.assert_frame_equal(clone(alone).fit(asia).edge_strength_, alone.edge_strength_)


@every_dag_learner
@pytest.mark.parametrize("penalty", [1e9, 1e300])
def test_a_huge_penalty_leaves_only_the_required_edges(kind, penalty):
    frame = random_frame([2, 3] * 8, 200)
    assert edges(learner(kind, arc_penalty=penalty).fit(frame)) == set()
    fitted = learner(kind, arc_penalty=penalty, required_edges=[("v1", "v0")]).fit(frame)
    assert edges(fitted) == {("v1", "v0")}
    last = fitted.history_["best_fitness"].iloc[-1]
    assert last == pytest.approx(fitted.score_ - penalty, rel=1e-2)


def test_a_fixed_graph_gets_the_tables_and_the_score_of_a_learned_one(child):
    for frame in child, with_holes(child, 0.2):
        learned = learner("ekga").fit(frame)
        for dag in learned.dag_, learned.network_, learned.network_.edges:
            fixed = clone(FixedStructureEstimator(dag)).fit(frame[::-1])
            assert (edges(fixed), fixed.score_) == (edges(learned), pytest.approx(learned.score_))
            np.testing.assert_allclose(fixed.score_samples(frame), learned.score_samples(frame))


def test_a_fixed_graph_is_checked_and_augmented_only_if_it_lacks_the_class(asia):
    with pytest.raises(ValueError, match=r"dag names 'smok'.*'smoke'"):
        FixedStructureEstimator([("smok", "lung")]).fit(asia)
    with pytest.raises(ValueError, match="dag has a cycle"):
        FixedStructureEstimator([("tub", "lung"), ("lung", "tub")]).fit(asia)
    y = asia.pop("bronc")
    for dag, added in ([("bronc", "dysp")], []), ([("tub", "xray")], list(asia)):
        fitted = BayesianNetworkClassifier(FixedStructureEstimator(dag), random_state=0).fit(
            asia, y
        )
        assert edges(fitted) == {*dag, *(("bronc", name) for name in added)}
