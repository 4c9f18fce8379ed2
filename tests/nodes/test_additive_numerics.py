"""The additive model's kernels, losses and curvatures, beside their plain twins."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import expit, softmax

from skbn import FixedStructureEstimator
from skbn._data.basis import Basis
from skbn._data.table import Header, Scale, Table, Variable
from skbn._kernels.parent_sets import pad
from skbn._nodes import additive
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.details import find_details
from skbn._nodes.base import Node, Outcomes
from skbn._scores.features import Costs, FeatureCovariance, Regressions, View


def make_frame(n_rows):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=n_rows), rng.choice(list("pqr"), n_rows)
    shifted = a * (b == "p") + rng.normal(size=n_rows) * np.exp(a / 4)
    number = np.exp(a * (b == "p") + rng.logistic(size=n_rows) * np.exp(a / 4) / 2).clip(0.5)
    state = np.digitize(a + rng.logistic(size=n_rows), [-1, 1])
    return pd.DataFrame({"a": a, "b": b, "number": number, "shifted": shifted, "state": state})


def fit(frame):
    graph = [(parent, child) for parent in "ab" for child in ("number", "shifted", "state")]
    return FixedStructureEstimator(graph, continuous_model="additive").fit(frame).network_


@pytest.fixture(scope="module")
def nodes():
    return fit(make_frame(600))._core.definition


@pytest.fixture
def rows():
    rng = np.random.default_rng(1)
    values, codes = rng.normal(0, 2, (1, 13)), rng.integers(3, size=(1, 13))
    return Table(Header([Variable("b", (0, 1, 2))], [Scale("a")]), codes, values)


def expand_slowly(design, rows):
    columns = [np.ones(rows.n_rows)]
    for parent, (knots, features, *_) in zip(design.parents, design.bases, strict=True):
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
        cells, log_masses, *_ = node.list_outcomes(rows, 1)
        cells = cells[:, 0]
        np.testing.assert_allclose(log_masses, expected, atol=1e-5)
        places = np.arange(13) % len(cells)
        within = node.bins.log_densities(cells[places]) if node is number else 0
        found = node.log_density(cells[places], rows) - within
        np.testing.assert_allclose(found, expected[places, range(13)], atol=1e-5)


@pytest.mark.parametrize("child", ["number", "shifted", "state"])
@pytest.mark.parametrize(
    ("parent", "values"),
    [
        ("a", [[-9], [0.3], [1]]),
        ("a", np.linspace(-8, 8, 39).reshape(3, 13)),
        ("b", [[0], [1], [2]]),
    ],
)
def test_varying_one_parent_equals_copying_the_rows(nodes, rows, child, parent, values):
    arguments = parent, Outcomes(np.array(values), None), np.arange(13) % 3, rows
    expected = Node.weigh_parent(nodes[child], *arguments)
    np.testing.assert_allclose(nodes[child].weigh_parent(*arguments), expected, atol=1e-7)


def test_a_shifted_node_has_the_moments_of_its_density_and_of_its_samples(nodes, rows):
    node, grid, rng = nodes["shifted"], np.linspace(-80, 80, 160_001), np.random.default_rng(0)
    cells, log_masses, *_ = node.list_outcomes(rows, 3)
    for row in range(3):
        densities = np.exp(node.log_density(grid, rows.take(np.full(len(grid), row))))
        assert np.trapezoid(densities, grid) == pytest.approx(1, abs=2e-3)
        drawn = node.sample(rows.take(np.full(200_000, row)), rng)
        for power in 1, 2:
            listed = np.exp(log_masses[:, row]) @ cells[:, row] ** power
            integrated = np.trapezoid(densities * grid**power, grid)
            np.testing.assert_allclose([listed, np.mean(drawn**power)], integrated, 0.03, 0.02)


def test_a_sharp_node_gives_the_mean_density_over_each_slice():
    x = np.random.default_rng(0).normal(size=(2, 1000))
    frame = pd.DataFrame({"x": x[0], "y": 2 * x[0] + x[1] / 100})
    network = FixedStructureEstimator([("x", "y")], continuous_model="additive").fit(frame).network_
    node, edges = network._core.definition["y"], np.linspace(-1, 1, 6)
    rows = Table(Header([], [Scale("x")]), np.empty((0, 2)), np.zeros((1, 2)))
    cells, ends = np.array([0.3, -1.21]), np.array([edges[:-1], edges[1:]])[..., None]
    found = node.weigh_parent("x", Outcomes(ends.mean(axis=0), None, ends), cells, rows)
    points = Outcomes(np.linspace(-1, 1, 50_000)[:, None], None)
    expected = np.exp(Node.weigh_parent(node, "x", points, cells, rows)).reshape(5, -1, 2).mean(1)
    np.testing.assert_allclose(np.exp(found), expected, atol=0.01)
    narrowed = node.narrow_parent("x", np.array([[-0.2, -0.7], [0.2, -0.2]]), cells, rows)
    np.testing.assert_allclose(narrowed, [cells / 2 - 0.009, cells / 2 + 0.009], atol=0.002)


def test_a_detail_holds_each_row_out_as_a_fit_without_it_would():
    rng = np.random.default_rng(0)
    codes = np.arange(600) % 100
    residuals = rng.normal(size=100)[codes] + rng.normal(size=600)
    table = Table(Header([Variable("town", tuple(range(100)))]), codes[None])
    ((basis, held_out),) = find_details(table, 0, residuals[None], 3.5).values()
    sums = np.bincount(codes, residuals)
    ridge = sums[0] / basis.features[0, 0] - 6
    assert ridge == pytest.approx(1, abs=0.4)  # the variance within towns over that between them
    np.testing.assert_allclose(held_out, (sums[codes] - residuals) / (5 + ridge))
    assert not find_details(table, 0, rng.standard_cauchy((20, 600)), 3.5)


def test_the_regressions_equal_their_determinants():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 400))
    values[:2] = np.exp(values[:2] / 3)
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    header = Header([Variable(0, tuple("abc"))], map(Scale, range(1, 5)))
    covariance = FeatureCovariance(Table(header, rng.integers(3, size=(1, 400)), values), range(5))
    spans, freedom, forms = covariance.spans, covariance.freedom, [View.SCORE, View.VALUE]
    regressions = Regressions(covariance, list(View), forms, Costs(3.0, 1.0, 1.5))
    assert 0 < covariance.is_skewed.sum() < 4

    def log_determinant(*parts):
        columns = [column for part in parts for column in range(*part)]
        return np.linalg.slogdet(covariance.matrix[np.ix_(columns, columns)])[1]

    def score(child, parents, form, view):
        given, own = [spans[view, parent] for parent in parents], spans[form, child]
        gain = 200 * (log_determinant(*given) - log_determinant(*given, own))
        straight, seen = freedom[[View.VALUE, view]][:, parents] * freedom[form, child]
        price = 400 * covariance.negentropies[child] * (form == View.VALUE)
        return gain - price - np.sum(3 + (straight - 1) + 1.5 * (seen - straight))

    def best(child, parents):
        return max(score(child, parents, form, view) for form in forms for view in View)

    for child, parents in (0, []), (0, [3]), (1, [0, 4]), (2, [1]), (4, [1, 2]):
        wanted = ~np.isin(range(5), [child, *parents])
        of_set, added = regressions.score(np.array([child]), pad([parents], 3), wanted[None])
        assert of_set[0] == pytest.approx(best(child, parents), abs=1e-6)
        expected = [best(child, [*parents, v]) if wanted[v] else -np.inf for v in range(5)]
        np.testing.assert_allclose(added[0], expected, atol=1e-6)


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
