import pickle
import tracemalloc

import naive
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_circles, make_moons
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbn import ClassConditionalICA, KernelFisherDiscriminant, KernelICA
from skbn._decomposition import density
from skbn._decomposition.bayes import Bayes
from skbn._decomposition.calibration import calibrate
from skbn._decomposition.contrasts import CONTRASTS, pull_towards
from skbn._decomposition.discriminant import Discriminant
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Solver
from skbn._kernels import hsic

X, Y = load_wine(return_X_y=True)
ALL = [
    KernelICA(random_state=0),
    KernelFisherDiscriminant(random_state=0),
    ClassConditionalICA(random_state=0),
    KernelICA(contrast="conditional", random_state=0),
]
each_estimator = pytest.mark.parametrize("estimator", ALL, ids=lambda e: type(e).__name__)
each_solver = pytest.mark.parametrize("solver", ["exact", "low_rank"])


def output(fitted, rows):
    return fitted.predict_proba(rows) if is_classifier(fitted) else fitted.transform(rows)


def accuracy(estimator, rows, labels):
    model = estimator if is_classifier(estimator) else make_pipeline(estimator, GaussianNB())
    return cross_val_score(model, rows, labels, cv=3, error_score="raise").mean()


def unmixing_of(fitted, size):
    return (fitted.transform(np.eye(size)) - fitted.transform(np.zeros((1, size)))).T


@each_solver
@pytest.mark.parametrize("kernel", ["rbf", "poly", "cosine", "linear"])
def test_components_are_a_rotation_of_kernel_pca_also_on_new_rows(kernel, solver):
    train, new = X[::2], X[1::2]
    ours = KernelICA(6, kernel=kernel, gamma=0.05, eigen_solver=solver, random_state=0)
    ours.set_params(output_distribution=None).fit(train)
    theirs = make_pipeline(
        StandardScaler(), KernelPCA(6, kernel=kernel, gamma=0.05), StandardScaler()
    ).fit(train)
    rotation = theirs.transform(train).T @ ours.transform(train) / len(train)
    np.testing.assert_allclose(rotation.T @ rotation, np.eye(6), atol=1e-6)
    np.testing.assert_allclose(theirs.transform(new) @ rotation, ours.transform(new), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "sigmoid"},
        {"kernel": "laplacian"},
        {"kernel": "chi2"},
        {"kernel": lambda a, b, power: (a @ b) ** power, "kernel_params": {"power": 2}},
    ],
)
def test_other_kernels_give_white_components(options):
    found = KernelICA(4, output_distribution=None, random_state=0, **options).fit_transform(X[::3])
    np.testing.assert_allclose(np.cov(found.T, bias=True), np.eye(4), atol=1e-8)


def test_few_landmarks_span_the_exact_components_and_are_all_that_is_kept():
    rows = make_moons(1000, noise=0.2, random_state=0)[0]
    exact, low_rank = (
        KernelICA(8, output_distribution=None, eigen_solver=s, n_landmarks=80, random_state=0).fit(
            rows
        )
        for s in ("exact", "low_rank")
    )
    assert np.linalg.svd(exact.transform(rows).T @ low_rank.transform(rows) / 1000)[1].min() > 0.999
    assert len(pickle.dumps(low_rank)) < len(pickle.dumps(exact)) / 8


def test_n_components_as_a_share_and_auto():
    variances = (
        KernelPCA(kernel="rbf", gamma=0.1).fit(StandardScaler().fit_transform(X)).eigenvalues_
    )
    expected = (np.cumsum(variances) < 0.6 * variances.sum()).sum() + 1
    assert KernelICA(0.6, gamma=0.1).fit(X).n_components_ == expected
    assert KernelICA(kernel="linear").fit(X).n_components_ == 13


@pytest.mark.parametrize("pull", [0, 0.5])
@pytest.mark.parametrize("contrast", CONTRASTS)
def test_gradients_equal_finite_differences(contrast, pull):
    rng = np.random.default_rng(0)
    signals, step = rng.exponential(size=(300, 4)) - 1, np.triu(rng.normal(size=(4, 4)), 1) * 1e-6
    shares = rng.dirichlet(np.ones(300))
    measure = pull_towards(signals @ rng.normal(size=(4, 4)), pull, CONTRASTS[contrast])
    ahead, behind = (measure(signals @ expm(sign * (step - step.T)), shares)[0] for sign in (1, -1))
    gradient = measure(signals, shares)[1]()[0]
    assert (ahead - behind) / 2 == pytest.approx((gradient * step).sum(), rel=1e-5)


@pytest.mark.parametrize("contrast", CONTRASTS)
def test_each_contrast_unmixes_linear_sources(contrast):
    rng = np.random.default_rng(0)
    sources, mixing = rng.exponential(size=(5000, 4)), rng.normal(size=(4, 4))
    fitted = KernelICA(kernel="linear", contrast=contrast, random_state=0).fit(sources @ mixing.T)
    assert naive.amari_error(unmixing_of(fitted, 4), mixing) < 0.05


def test_hsic_equals_its_kernel_matrix_form():
    first, noise = np.random.default_rng(0).normal(size=(2, 80))
    second, found = first**2 + noise, np.empty(2)
    kernel = lambda gaps: np.cos(gaps[..., None] * hsic.FREQUENCIES) @ hsic._AMPLITUDES**2  # noqa: E731
    hsic.measure_rotations(first, second, np.array([0, np.pi / 4]), found)
    assert found[0] == pytest.approx(naive.hsic(first, second, kernel))
    assert found[1] == pytest.approx(
        naive.hsic((first + second) / 2**0.5, (second - first) / 2**0.5, kernel)
    )
    loss, _ = CONTRASTS["hsic"](np.column_stack([first, second]), np.full(80, 1 / 80))
    assert loss == pytest.approx(found[0])


@pytest.mark.filterwarnings("ignore:FastICA")
def test_hsic_unmixes_sources_without_skew_or_kurtosis():
    ours, theirs = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sources = rng.choice([-1, 0, 0, 0, 0, 1], (2000, 3)) * 3**0.5 + rng.normal(
            0, 0.5, (2000, 3)
        )
        mixing = rng.normal(size=(3, 3))
        for errors, model in (
            (ours, KernelICA(kernel="linear", contrast="hsic")),
            (theirs, FastICA()),
        ):
            fitted = model.set_params(random_state=seed).fit(sources @ mixing.T)
            errors.append(naive.amari_error(unmixing_of(fitted, 3), mixing))
    assert np.mean(ours) < np.mean(theirs) / 2


@pytest.mark.parametrize("contrast", ["skew", "logcosh", "exp", "cube"])
def test_the_solver_converges_on_kernel_components_or_says_so(contrast):
    rows = load_breast_cancer().data[:250]
    assert 2 < KernelICA(contrast=contrast, random_state=0).fit(rows).n_iter_ < 1000
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        KernelICA(contrast=contrast, max_iter=2).fit(rows)


def test_leave_one_out_equals_refitting_without_each_row():
    table, labels = X[::5], Y[::5]
    weights = np.random.default_rng(0).uniform(0.2, 1.8, len(labels))
    rows = TrainingRows.merge(table, weights, labels)
    kernel = Kernel.fit(rows, "rbf", True, {}).with_gamma(0.1)
    whitening = Solver("exact", 300).whiten(rows, kernel, None)
    fit = Discriminant.fit(rows, whitening, 0.5)
    white, targets = whitening.projection(table), np.eye(3)[labels] - fit.priors
    features = white * np.sqrt(whitening.variances / whitening.total_variance)
    counts = rows.shares * rows.size
    left_out = [
        Ridge(0.5)
        .fit(features, targets, counts * (np.arange(len(rows)) != row))
        .predict(features)[row]
        for row in range(len(rows))
    ]
    in_sample = Ridge(0.5).fit(features, targets, counts).predict(features)
    expected = left_out @ np.linalg.lstsq(in_sample, white @ fit.directions, rcond=1e-9)[0]
    np.testing.assert_allclose(fit.leave_each_out(white, rows), expected, atol=1e-8)


def test_the_tunings_naive_bayes_equals_scikit_learns():
    labels = np.where(np.arange(89) == 0, 3, Y[::2])
    weights = np.random.default_rng(0).uniform(0.2, 1.8, 89)
    expected = GaussianNB().fit(X[::2], labels, weights).predict_proba(X[1::2])
    found = Bayes.fit(X[::2], TrainingRows.merge(X[::2], weights, labels)).log_joint(X[1::2])
    np.testing.assert_allclose(softmax(found, axis=1), expected, atol=1e-9)


def test_the_discriminant_does_not_lose_to_plain_naive_bayes_on_iris():
    rows, labels = load_iris(return_X_y=True)
    plain = cross_val_score(GaussianNB(), rows, labels, cv=3).mean()
    assert accuracy(KernelFisherDiscriminant(), rows, labels) >= plain


def test_calibration_mends_the_probabilities():
    rows, labels = load_breast_cancer(return_X_y=True)
    raw, calibrated = (
        ClassConditionalICA(20, calibrate=flag, random_state=0).fit(rows[::2], labels[::2])
        for flag in (False, True)
    )
    assert (raw.temperature_, calibrated.temperature_ > 1.5) == (1, True)
    losses = [log_loss(labels[1::2], fit.predict_proba(rows[1::2])) for fit in (raw, calibrated)]
    assert losses[1] < 0.8 * losses[0]


def test_a_known_temperature_and_known_intercepts_are_found():
    rng = np.random.default_rng(0)
    scores, intercepts = rng.normal(0, 2, (20_000, 3)), np.array([0, -1, -3])
    labels = (scores + intercepts + rng.gumbel(size=scores.shape)).argmax(axis=1)
    found = calibrate(7 * scores, labels, np.ones(20_000), np.full(3, 1 / 3))
    assert found.temperature == pytest.approx(7, rel=0.03)
    np.testing.assert_allclose(found.intercepts - found.intercepts[0], intercepts, atol=0.1)


@each_estimator
@pytest.mark.parametrize("wild", [999, -1e12])
def test_wild_cells_and_rare_indicators_cost_little(estimator, wild):
    rng = np.random.default_rng(0)
    labels, rows = np.arange(700) % 2, rng.normal(size=(700, 5))
    rows[:, 0] += 4 * labels
    clean, spoilt = accuracy(estimator, rows, labels), rows.copy()
    spoilt[[0, 351], 0] = wild
    assert accuracy(estimator, spoilt, labels) > clean - 0.02 > 0.9
    if wild > 0:
        one_hot = np.eye(100)[rng.integers(100, size=700)]
        assert accuracy(estimator, np.hstack([rows, one_hot]), labels) > clean - 0.05


@pytest.mark.parametrize("contrast", ["logcosh", "conditional"])
@pytest.mark.parametrize("n_rows", [178, 10])
def test_the_linear_kernel_has_matrices_and_an_exact_inverse(contrast, n_rows):
    rows = np.column_stack([X, np.full(178, 3.0)])[:n_rows]
    rows[0, 0] = 999
    fitted = KernelICA(kernel="linear", contrast=contrast, random_state=0)
    found = fitted.fit_transform(rows, np.arange(n_rows) % 2)
    np.testing.assert_allclose((rows - fitted.mean_) @ fitted.components_.T, found, atol=1e-8)
    np.testing.assert_allclose(
        fitted.components_ @ fitted.mixing_, np.eye(found.shape[1]), atol=1e-8
    )
    np.testing.assert_allclose(fitted.inverse_transform(found), rows, atol=1e-7)
    assert not hasattr(fitted.set_params(kernel="rbf").fit(X, Y), "mixing_")


@each_solver
def test_the_learned_inverse_restores_new_rows_and_follows_a_refit(solver):
    rows = make_moons(600, noise=0.1, random_state=0)[0] * [1, 1000]
    fitted = KernelICA(eigen_solver=solver, random_state=0)
    for table in rows, rows[:, :1] + 5:
        back = fitted.fit(table[:400]).inverse_transform(fitted.transform(table[400:]))
        assert (np.abs(back - table[400:]).mean(axis=0) < 0.05 * table.std(axis=0)).all()
    with pytest.raises(ValueError, match="n_components_"):
        fitted.inverse_transform(np.zeros((1, 99)))


def test_densities_integrate_to_one():
    signals = np.random.default_rng(0).exponential(size=(200, 1)) - 1
    grid = np.linspace(-60, 60, 24_001)
    values = np.exp(
        density.log_density(grid[:, None], density.fit_densities(signals, np.ones(200)))
    )
    assert np.trapezoid(values, grid) == pytest.approx(1, abs=1e-3)
    assert values[grid.searchsorted(-0.5)] > 1.5 * values[grid.searchsorted(0.5)]


def test_linear_class_conditional_ica_sees_classes_that_differ_only_by_a_rotation():
    sources = np.random.default_rng(0).choice([-1, 1], (600, 2)) + np.random.default_rng(1).normal(
        0, 0.15, (600, 2)
    )
    labels = np.arange(600) % 2
    rows = np.where(labels[:, None], sources @ np.array([[1, 1], [-1, 1]]) / 2**0.5, sources)
    assert (
        accuracy(
            ClassConditionalICA(kernel="linear", contrast="cube", random_state=0), rows, labels
        )
        > 0.95
    )


@each_estimator
@each_solver
def test_non_linear_classes_are_separated(estimator, solver):
    rows, labels = make_circles(300, noise=0.1, factor=0.4, random_state=0)
    turned = np.column_stack([rows, rows @ [1, 1]])
    assert accuracy(clone(estimator).set_params(eigen_solver=solver), turned, labels) > 0.95


@pytest.mark.parametrize("estimator", ALL[1:3])
def test_text_labels_and_a_class_of_one(estimator):
    labels = np.array(["a", "b", "c"], object)[Y]
    labels[0] = "rare"
    fitted = clone(estimator).fit(X, labels)
    assert fitted.classes_.tolist() == ["a", "b", "c", "rare"]
    assert np.isfinite(output(fitted, X)).all()
    assert output(fitted, X).shape[1] == (4 if is_classifier(fitted) else 3)


@each_estimator
def test_units_offsets_and_constant_columns_change_nothing(estimator):
    expected = accuracy(estimator, X, Y)
    for rows in (
        X * 1000,
        X + 1e6,
        X * np.r_[1e-6, np.ones(12)],
        X * 1e170,
        np.column_stack([X, np.full(len(X), 0.1)]),
    ):
        assert accuracy(estimator, rows, Y) == pytest.approx(expected, abs=0.006)


@each_estimator
@each_solver
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_degenerate_tables_give_finite_output(estimator, solver, kernel):
    estimator = clone(estimator).set_params(eigen_solver=solver, kernel=kernel)
    wide = np.random.default_rng(0).normal(size=(12, 200))
    repeated = np.repeat(X[[0, 70, 150]], [90, 5, 5], axis=0)
    for rows in np.hstack([X, X]), repeated, wide, X.astype(np.float32):
        found = output(estimator.fit(rows, np.arange(len(rows)) % 2), rows)
        assert np.abs(found).max() < 100
        assert found.dtype == rows.dtype


@pytest.mark.parametrize("kind", [KernelICA, ClassConditionalICA])
@each_solver
def test_more_components_than_the_rank_gives_a_warning_and_fewer(kind, solver):
    rows = np.repeat(X[:5], 10, axis=0)
    with pytest.warns(UserWarning, match=r"n_components=20.*only 4"):
        fitted = kind(20, eigen_solver=solver).fit(rows, np.arange(50) % 2)
    assert np.abs(output(fitted, X)).max() < 100


@each_estimator
def test_80_000_rows_need_no_square_matrix(estimator):
    rows, labels = make_moons(80_000, noise=0.2, random_state=0)
    tracemalloc.start()
    found = output(clone(estimator).fit(rows, labels), rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert GaussianNB().fit(found, labels).score(found, labels) > 0.9
    with pytest.raises(ValueError, match=r"80,000 × 80,000.*'low_rank'"):
        clone(estimator).set_params(eigen_solver="exact").fit(rows, labels)


@each_estimator
@pytest.mark.parametrize(
    ("change", "rows", "message"),
    [
        ({}, np.where(X > 1000, np.nan, X), "NaN"),
        ({}, np.where(X > 1000, np.inf, X), "infinity"),
        ({}, np.ones_like(X), "constant"),
        ({"gamma": -1}, X, "gamma"),
        ({"kernel": "gauss"}, X, "kernel"),
        ({"kernel_params": {"gamma": 1}}, X, "kernel_params"),
        ({"eigen_solver": "arpack"}, X, "eigen_solver"),
    ],
)
def test_bad_input_is_named_and_leaves_no_fitted_estimator(estimator, change, rows, message):
    estimator = clone(estimator).set_params(**change)
    with pytest.raises(ValueError, match=message):
        estimator.fit(rows, Y)
    assert set(vars(estimator)) == set(estimator.get_params())


@each_estimator
def test_reordered_integer_labels_are_noticed(estimator):
    frame = pd.DataFrame(X)
    with pytest.raises(ValueError, match="same order"):
        output(clone(estimator).fit(frame, Y), frame.iloc[:, ::-1])
