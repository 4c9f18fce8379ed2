"""A kind of node that the package has never heard of: a regression with Laplace errors."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from builders import every_dag_learner, learner, skeleton, with_holes
from naive import PlainScorer
from scipy import stats

from skbn import BayesianNetworkClassifier, FixedStructureEstimator
from skbn._data.table import Header, Table, Variable
from skbn._learning.models import MODELS, Model
from skbn._nodes.base import Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode
from skbn.exceptions import ApproximationWarning

pytestmark = pytest.mark.filterwarnings("ignore::skbn.exceptions.ApproximationWarning")


@dataclass(frozen=True, eq=False)
class LaplaceNode(Node):
    """A discrete parent enters by its code, which suits those of two states."""

    parents: tuple
    coefficients: np.ndarray  # the intercept, and then the slopes
    spread: float
    counts = None
    label = "Laplace"

    @classmethod
    def fit(cls, family, smoothing=None):
        table = family.table
        weights, cells = table.weights_of(np.arange(table.n_rows)), table.cells(family.child)
        design = np.column_stack([np.ones(table.n_rows), *map(table.cells, family.parents)])
        roots = np.sqrt(weights)
        coefficients = np.linalg.lstsq(design * roots[:, None], cells * roots)[0]
        spread = np.average(np.abs(cells - design @ coefficients), weights=weights)
        return cls(family.parents, coefficients, spread)

    def publish(self, family):
        table = family.table
        units = {scale.name: (scale.mean, scale.deviation) for scale in table.scales}
        names = tuple(table.names[parent] for parent in self.parents)
        means, deviations = np.reshape([units.get(name, (0, 1)) for name in names], (-1, 2)).T
        mean, deviation = units[table.names[family.child]]
        slopes = self.coefficients[1:] * deviation / deviations
        intercept = mean + self.coefficients[0] * deviation - slopes @ means
        line = np.append(intercept, slopes)
        return replace(self, parents=names, coefficients=line, spread=self.spread * deviation)

    def predict(self, rows):
        columns = [np.ones(rows.n_rows), *(rows[parent] for parent in self.parents)]
        return self.coefficients @ np.array(columns)

    def log_density(self, cells, rows):
        return -np.abs(cells - self.predict(rows)) / self.spread - np.log(2 * self.spread)

    def sample(self, rows, rng):
        return rng.laplace(self.predict(rows), self.spread)


class LaplaceBIC:
    def score(self, family):
        weight, spread = family.table.total_weight, LaplaceNode.fit(family).spread
        return -weight * (1 + np.log(2 * spread)) - np.log(weight) / 2 * (len(family.parents) + 2)

    def make_scorer(self, table):
        return PlainScorer(table, self, LaplaceNode.measure)


class LaplaceModel(Model):
    kinds = CategoricalNode, LaplaceNode

    def make_criteria(self, name, equivalent_sample_size):
        return {**super().make_criteria(name, equivalent_sample_size), LaplaceNode: LaplaceBIC()}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(MODELS, "laplace", LaplaceModel())


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    treated = rng.random(1500) < 0.4
    dose = rng.laplace(10 + 3 * treated)
    response = rng.laplace(5 - 2 * dose, 2)
    return pd.DataFrame(
        {"treated": treated, "dose": dose, "response": response, "noise": rng.laplace(size=1500)}
    )


CHAIN = [("treated", "dose"), ("dose", "response")]


def fit(frame):
    return FixedStructureEstimator(CHAIN, continuous_model="laplace").fit(frame).network_


@every_dag_learner
@pytest.mark.parametrize("share", [0, 0.1])
def test_it_is_learned(kind, share, frame):
    effort = {"population_size": 50} if kind in ("paper", "aesl") else {}
    fitted = learner(kind, continuous_model="laplace", **effort).fit(with_holes(frame, share))
    assert skeleton(fitted) >= set(map(frozenset, CHAIN))
    assert not fitted.dag_.degree("noise")


def choose_by_parents(model, table, graph):
    kinds, n_coded = model.list_kinds(table), len(table.coded)
    is_straight = [
        c >= n_coded and min(given, default=-1) >= n_coded for c, given in enumerate(graph)
    ]
    return [GaussianNode if is_so else kind for is_so, kind in zip(is_straight, kinds, strict=True)]


@pytest.mark.parametrize("share", [0, 0.1])
def test_each_variable_gets_the_kind_that_suits_its_parents(frame, share, monkeypatch):
    monkeypatch.setattr(LaplaceModel, "choose_kinds", choose_by_parents)
    network = fit(with_holes(frame, share))
    slope = np.polyfit(frame["dose"], frame["response"], 1)[0]
    assert network.coefficients("response")["dose"].item() == pytest.approx(slope, abs=0.05)
    with pytest.raises(ValueError, match="'dose' is Laplace"):
        network.coefficients("dose")


def test_it_is_fitted_with_missing_values(frame):
    hidden = frame.assign(dose=frame["dose"].mask(frame["response"] < -20))
    network = fit(hidden)
    assert hidden["dose"].mean() < frame["dose"].mean() - 0.7
    assert network.query("dose")["mean"] == pytest.approx(frame["dose"].mean(), abs=0.15)


def test_it_is_scored_and_sampled(frame):
    network = fit(frame)
    truth = stats.laplace.logpdf(frame["dose"], 10 + 3 * frame["treated"])
    truth += stats.laplace.logpdf(frame["response"], 5 - 2 * frame["dose"], 2)
    truth += stats.laplace.logpdf(frame["noise"]) + np.log(np.where(frame["treated"], 0.4, 0.6))
    assert np.abs(network.score_samples(frame) - truth).mean() < 0.15
    drawn, joined = network.sample(20_000, 0).astype(float), ["treated", "dose", "response"]
    np.testing.assert_allclose(drawn[joined].cov(), frame[joined].cov(), rtol=0.1)
    assert network.sample(0).shape == (0, 4)


def test_it_is_queried_by_sampling(frame):
    network = fit(frame)
    prior = network.query("treated")
    rows = Table(Header([Variable("treated", (False, True))]), np.array([[0, 1]]))
    exact = prior * np.exp(network._core.definition["dose"].log_density(np.full(2, 12.0), rows))
    found = network.query("treated", {"dose": 12})
    np.testing.assert_allclose(found, exact / exact.sum(), atol=0.01)
    np.testing.assert_allclose(network.posteriors({"dose": 12})["treated"], found, atol=0.02)
    with pytest.warns(ApproximationWarning, match="weighted draws that are worth only"):
        network.query("dose", {"response": -45})
    on_the_line = np.polyval(np.polyfit(frame["dose"], frame["response"], 1), 1)
    assert network.query("response", do={"dose": 1})["mean"] == pytest.approx(on_the_line, abs=0.1)
    likeliest = network.most_probable({"dose": 14})
    assert (likeliest["treated"], round(likeliest["response"])) == (True, -23)
    given = network.sample(2000, 0, evidence={"dose": 12})["treated"].astype(float).mean()
    assert given == pytest.approx(found[True], abs=0.04)


def test_it_imputes_and_classifies_but_is_not_saved(frame, tmp_path):
    network = fit(frame)
    filled = network.impute(frame.head(200).assign(dose=np.nan))["dose"]
    assert (filled - frame["dose"].head(200)).abs().mean() < 0.8
    y = frame.pop("treated")
    classifier = BayesianNetworkClassifier(learner("climb", continuous_model="laplace"))
    assert classifier.fit(frame, y).score(frame, y) > 0.85
    with pytest.raises(ValueError, match="cannot hold the Laplace variable 'dose'"):
        network.save(tmp_path / "network.json")
    assert network.summary()["strength"].max() > 0.1
    assert network.discretize().edges == network.edges
