"""The additive model's kernels, losses and curvatures, beside their plain twins."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import expit, softmax

from skbn import FixedStructureEstimator
from skbn._data.basis import Basis
from skbn._data.table import Header, Scale, Table, Variable
from skbn._nodes import additive
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.base import Node


def make_frame(n_rows):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=n_rows), rng.choice(list("pqr"), n_rows)
    number = a * (b == "p") + rng.logistic(size=n_rows) * np.exp(a / 4)
    state = np.digitize(a + rng.logistic(size=n_rows), [-1, 1])
    return pd.DataFrame({"a": a, "b": b, "number": number, "state": state})


def fit(frame):
    graph = [(parent, child) for parent in "ab" for child in ("number", "state")]
    return FixedStructureEstimator(graph, continuous_model="additive").fit(frame).network_


@pytest.fixture(scope="module")
def nodes():
    return fit(make_frame(300))._core.definition


@pytest.fixture
def rows():
    rng = np.random.default_rng(1)
    values, codes = rng.normal(0, 2, (1, 13)), rng.integers(3, size=(1, 13))
    return Table(Header([Variable("b", (0, 1, 2))], [Scale("a")]), codes, values)


def expand_slowly(design, rows):
    columns = [np.ones(rows.n_rows)]
    for parent, (knots, features, _) in zip(design.parents, design.bases, strict=True):
        cells = rows[parent]
        columns += [f[cells] if knots is None else np.interp(cells, knots, f) for f in features.T]
    return np.array(columns + [columns[i] * columns[j] for i, j in design.products])


@pytest.mark.parametrize("n_knots", [2, 3, 8, 33])
def test_a_basis_interpolates(n_knots):
    rng = np.random.default_rng(0)
    knots, features = np.sort(rng.normal(size=n_knots)), rng.normal(size=(n_knots, 2))
    values = np.append(rng.normal(0, 2, 50), knots)
    expected = [np.interp(values, knots, feature) for feature in features.T]
    np.testing.assert_allclose(Basis(knots, features)(values).T, expected, atol=1e-12)


def test_the_probabilities_equal_their_formulas(nodes, rows):
    number, state = nodes["number"], nodes["state"]
    assert len(number.design.products)
    location, score = number.coefficients.T @ expand_slowly(number.design, rows)
    sharpness = (np.exp(score) + 0.02) / (1 + 0.02 * np.exp(score))
    below = expit((number.thresholds[:, None] - location) * sharpness)
    of_states = softmax(state.coefficients.T @ expand_slowly(state.design, rows), axis=0)
    for node, chances in (number, np.diff(below, axis=0, prepend=0, append=1)), (state, of_states):
        expected = np.log((1 - node.stray_share) * chances + node.stray_share / len(chances))
        cells, log_masses, _ = node.list_outcomes(rows, 1)
        np.testing.assert_allclose(log_masses, expected, atol=1e-5)
        places = np.arange(13) % len(cells)
        within = node.bins.log_densities(cells[places]) if node is number else 0
        found = node.log_density(cells[places], rows) - within
        np.testing.assert_allclose(found, expected[places, range(13)], atol=1e-5)


@pytest.mark.parametrize("child", ["number", "state"])
@pytest.mark.parametrize(("parent", "values"), [("a", [-9, 0.3, 1]), ("b", [0, 1, 2])])
def test_varying_one_parent_equals_copying_the_rows(nodes, rows, child, parent, values):
    arguments = parent, np.array(values), np.arange(13) % 3, rows
    expected = Node.weigh_parent(nodes[child], *arguments)
    np.testing.assert_allclose(nodes[child].weigh_parent(*arguments), expected, atol=1e-7)


def list_fits(kind, frame, monkeypatch):
    """Return the loss and the minimum of each fit of that kind."""
    module, found = getattr(additive, kind), []

    def minimise(loss, *arguments):
        result = additive.solver.minimise(loss, *arguments)
        found.append((loss, result[0]))
        return result

    monkeypatch.setattr(module, "minimise", minimise)
    fit(frame)
    return sorted(found, key=lambda pair: len(pair[1]))


@pytest.mark.parametrize("kind", ["ordered", "softmax"])
def test_the_derivatives_equal_finite_differences(kind, monkeypatch):
    loss, point = list_fits(kind, make_frame(1500), monkeypatch)[-1]
    slopes = optimize.approx_fprime(point, lambda at: loss.differentiate(at)[0], 1e-7)
    np.testing.assert_allclose(loss.differentiate(point)[1], slopes, atol=0.05)
    hessian = optimize.approx_fprime(point, lambda at: loss.differentiate(at)[1], 1e-6)
    scales = np.sqrt(np.outer(*[hessian.diagonal()] * 2))
    errors = np.abs(np.kron(*loss.measure_curvature(point, True)) - hessian) / scales
    # That of a number leaves out terms whose expectation is zero.
    assert errors.max() < (0.25 if kind == "ordered" else 1e-3)
    assert errors.mean() < 0.01


def test_blocks_that_are_not_kept_give_the_same_fit(monkeypatch):
    frame = make_frame(1000)
    expected = fit(frame).score_samples(frame)
    monkeypatch.setattr(additive.blocks, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(additive.blocks, "_KEPT_CELLS", 1)
    np.testing.assert_allclose(fit(frame).score_samples(frame), expected, atol=1e-6)
    monkeypatch.setattr(additive.blocks, "_SAMPLED_ROWS", 200)  # which are fitted first
    assert np.abs(fit(frame).score_samples(frame) - expected).mean() < 0.03


@pytest.mark.parametrize("n_columns", [1, 3])
def test_a_curvature_equals_its_whole_matrix(n_columns):
    rng = np.random.default_rng(0)
    of_rows, of_columns = (np.atleast_2d(np.cov(rng.normal(size=(n, 9)))) for n in (4, n_columns))
    curvature = Curvature(of_rows, of_columns, ridges := rng.uniform(0.5, 2, 4))
    inverse = np.linalg.inv(np.kron(of_rows, of_columns) + np.diag(ridges.repeat(n_columns)))
    gradient = rng.normal(size=len(inverse))
    np.testing.assert_allclose(curvature.solve(gradient), inverse @ gradient)
    settled = n_columns - ridges * inverse.diagonal().reshape(4, -1).sum(axis=1)
    np.testing.assert_allclose(curvature.count_settled(), settled)
    drawn = [curvature.draw(rng) for _ in range(5000)]
    np.testing.assert_allclose(np.cov(drawn, rowvar=False), inverse, atol=0.06)
