"""The kernel estimators on tables as they come: rare, repeated, wide, sparse or weighted."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import KernelPCA
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from skbn import ClassConditionalICA, KernelFisherDiscriminant, KernelICA
from skbn._decomposition.training_rows import TrainingRows

WINE, CULTIVARS = load_wine(return_X_y=True)
SUPERVISED = {
    "conditional": KernelICA(contrast="conditional", random_state=0),
    "discriminant": KernelFisherDiscriminant(random_state=0),
    "classifier": ClassConditionalICA(random_state=0),
}
ALL = SUPERVISED | {"unsupervised": KernelICA(random_state=0)}
each_supervised = pytest.mark.parametrize("estimator", SUPERVISED.values(), ids=SUPERVISED)
each_estimator = pytest.mark.parametrize("estimator", ALL.values(), ids=ALL)
each_solver = pytest.mark.parametrize("solver", ["exact", "low_rank"])


def classifier(estimator, **parameters):
    estimator = clone(estimator).set_params(**parameters)
    return estimator if is_classifier(estimator) else make_pipeline(estimator, GaussianNB())


def output(fitted, X):
    return fitted.predict_proba(X) if is_classifier(fitted) else fitted.transform(X)


def shifted(seed, labels, n_columns, n_shifted, shift):
    X = np.random.default_rng(seed).normal(size=(len(labels), n_columns))
    X[:, :n_shifted] += shift * labels[:, None]
    return X


@pytest.mark.parametrize("n_components", ["auto", 10])
def test_a_rare_class_gets_calibrated_probabilities(n_components):
    y = (np.arange(5000) % 100 == 0).astype(int)
    X, new = (shifted(seed, y, 6, 3, 1.5) for seed in (0, 1))
    found = ClassConditionalICA(n_components, random_state=0).fit(X, y).predict_proba(new)
    assert found[:, 1].mean() == pytest.approx(0.01, abs=0.003)
    assert log_loss(y, found) < 1.3 * log_loss(y, GaussianNB().fit(X, y).predict_proba(new))


def test_a_rare_class_among_tied_and_skewed_rows_does_not_swamp_the_common_one():
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.025).astype(int)
    X = rng.lognormal(1.2 * y[:, None], 0.8, (4000, 6)) * (rng.random((4000, 6)) < 0.6)
    X[(rng.random(4000) < 0.3) & (y == 0)] = 0
    assert classifier(ALL["unsupervised"]).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.94


@each_supervised
@pytest.mark.parametrize(("period", "gamma"), [(33, None), (100, None), (33, 0.05)])
def test_a_rare_flag_that_marks_a_class_is_found(estimator, period, gamma):
    y = (np.arange(800) % period == 0).astype(int)
    X, new = (np.column_stack([shifted(seed, y, 10, 0, 0), y]) for seed in (0, 1))
    np.testing.assert_array_equal(classifier(estimator, gamma=gamma).fit(X, y).predict(new), y)


@each_estimator
@pytest.mark.parametrize("step", [10, -1000])
def test_rare_classes_far_out_in_one_column_stay_apart(estimator, step):
    y = np.repeat([0, 1, 2], [768, 16, 16])
    X, new = (shifted(seed, y, 3, 1, step) for seed in (0, 1))
    found = classifier(estimator).fit(X, y).predict(new)
    assert np.mean(found[y > 0] == y[y > 0]) > 0.95
    assert np.mean(found == y) > 0.99


def test_a_class_too_rare_for_a_plain_sample_gets_landmarks():
    y = (np.arange(30_000) < 8).astype(int)
    X, new = shifted(0, y, 8, 8, 3), shifted(1, y[:400], 8, 8, 3)
    np.testing.assert_array_equal(
        ClassConditionalICA(random_state=0).fit(X, y).predict(new), y[:400]
    )


@pytest.mark.parametrize("wild", [9999, -1e15])
def test_a_wild_cell_costs_the_linear_kernel_one_column_at_most(wild):
    X, y = load_breast_cancer(return_X_y=True)
    X[0, 19] = wild
    assert KernelICA(kernel="linear", random_state=0).fit(X[::2]).n_components_ == 30
    fitted = classifier(ALL["discriminant"], kernel="linear").fit(X[::2], y[::2])
    assert fitted.score(X[1::2], y[1::2]) > 0.94


@each_supervised
@pytest.mark.parametrize("kind", ["twice", "bootstrap", "oversampled"])
def test_copies_of_rows_do_not_make_the_fit_too_sure(estimator, kind):
    y, rises = (np.arange(300) % 3 == 0).astype(int), []
    for seed in range(4):
        X, new = (shifted(2 * seed + step, y, 8, 3, 0.8) for step in (0, 1))
        picked = {
            "twice": np.tile(np.arange(300), 2),
            "bootstrap": np.random.default_rng(seed).integers(300, size=300),
            "oversampled": np.r_[np.arange(300), np.flatnonzero(y)],
        }[kind]
        plain, copied = (
            log_loss(y, classifier(estimator).fit(X[rows], y[rows]).predict_proba(new))
            for rows in (slice(None), picked)
        )
        rises.append(copied - plain)
    assert np.mean(rises) == pytest.approx(0, abs=1e-6 if kind == "twice" else 0.12)


def test_rows_that_are_equal_by_chance_each_count():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 3))
    chances = np.where(X[:, 0] == X[:, 1], 0.85, 0.2)
    y = (rng.random(4000) < chances).astype(int)
    assert TrainingRows.merge(X, np.ones(4000), y).size == pytest.approx(4000)
    found = ClassConditionalICA(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(found - chances).mean() < 0.04


@each_supervised
@pytest.mark.parametrize("seed", [0, 2])
def test_far_more_columns_than_rows(estimator, seed):
    y = np.arange(100) % 2
    X, new = (shifted(seed + step, y, 5000, 100, 1.0) for step in (0, 1))
    assert classifier(estimator).fit(X, y).score(new, y) >= 0.97


@pytest.mark.parametrize("name", ["conditional", "unsupervised"])
def test_many_columns_get_enough_landmarks(name):
    y = np.arange(800) % 2
    X, new = (shifted(seed, y, 700, 40, 0.6) for seed in (0, 1))
    exact, low_rank = (
        classifier(ALL[name], eigen_solver=solver).fit(X, y).score(new, y)
        for solver in ("exact", "low_rank")
    )
    assert low_rank > exact - 0.02 > 0.85


def test_the_linear_kernel_keeps_its_rank_on_a_wide_table_of_many_rows():
    X = np.random.default_rng(0).normal(size=(1501, 1510))
    assert KernelICA(kernel="linear", tol=1e9).fit(X).n_components_ == 1500


def mixed_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": rng.integers(40, size=240), "size": rng.lognormal(size=240)})
    frame["year"], frame["shop"] = rng.integers(1990, 2020, 240), rng.integers(5, size=240)
    return frame, (frame["shop"] + rng.normal(size=240) > 2).astype(int)


@each_estimator
@each_solver
@pytest.mark.parametrize(
    "options",
    [{}, {"standardize": False}, {"kernel": "poly"}, {"kernel": "laplacian"}, {"kernel": "linear"}],
    ids=str,
)
def test_sparse_input_gives_what_dense_input_does(estimator, solver, options):
    frame, y = mixed_frame()
    X = make_column_transformer((OneHotEncoder(), ["town", "shop"]), remainder="passthrough")
    X = X.fit_transform(frame)
    assert sparse.issparse(X)
    estimator = clone(estimator).set_params(eigen_solver=solver, n_landmarks=60, **options)
    if hasattr(estimator, "n_components"):
        estimator.set_params(n_components=4)
    from_dense, from_sparse = (clone(estimator).fit(table, y) for table in (X.toarray(), X))
    expected = output(from_dense, X.toarray())
    for fitted, table in (from_sparse, X), (from_sparse, X.toarray()), (from_dense, X.tocoo()):
        np.testing.assert_allclose(output(fitted, table), expected, atol=1e-4)


def test_a_sparse_matrix_that_stores_a_cell_in_parts_is_read_and_left_alone():
    whole = sparse.csr_array(WINE)
    halves = sparse.csr_array(
        (np.repeat(whole.data / 2, 2), np.repeat(whole.indices, 2), 2 * whole.indptr), whole.shape
    )
    found, expected = (KernelICA(3, random_state=0).fit_transform(X) for X in (halves, whole))
    np.testing.assert_allclose(found, expected)
    assert halves.nnz == 2 * whole.nnz


@each_estimator
@pytest.mark.parametrize("n_rows", [800, 4000])
def test_a_sparse_matrix_is_never_dense_all_at_once(estimator, n_rows):
    n_columns, y = 15_000, np.arange(n_rows) % 2
    places = np.random.default_rng(0).integers([[n_rows], [n_columns]], size=(2, 3 * n_rows))
    values = np.random.default_rng(1).random(3 * n_rows)
    X = sparse.coo_array((values, tuple(places)), shape=(n_rows, n_columns))
    X = sparse.hstack([y[:, None] + 1.0, X])
    estimator = clone(estimator).set_params(n_landmarks=50, standardize=False, gamma=0.5)
    tracemalloc.start()
    found = output(estimator.fit(X, y), X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n_rows * n_columns / 2
    assert GaussianNB().fit(found, y).score(found, y) > 0.9


@each_estimator
@each_solver
def test_weights_equal_repeated_rows(estimator, solver):
    weights = np.random.default_rng(0).integers(4, size=178)
    estimator = clone(estimator).set_params(eigen_solver=solver, n_landmarks=15)
    repeated = clone(estimator).fit(WINE.repeat(weights, axis=0), CULTIVARS.repeat(weights))
    for factor in 1, 1e-3:
        weighted = estimator.fit(WINE, CULTIVARS, sample_weight=factor * weights)
        np.testing.assert_allclose(output(weighted, WINE), output(repeated, WINE), atol=1e-5)


def test_weights_move_the_prior_and_a_weight_of_zero_removes_a_class():
    y = np.arange(900) % 3
    X = shifted(0, y, 2, 1, 0.5)
    fitted = ClassConditionalICA(random_state=0).fit(X, y, np.array([9.0, 1, 0])[y])
    assert fitted.classes_.tolist() == [0, 1]
    assert fitted.predict_proba(X[y == 0])[:, 1].mean() == pytest.approx(0.1, abs=0.02)


def test_a_sample_stands_for_all_the_rows():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(20_000, 2)), (np.arange(20_000) < 20).astype(int)
    rows = TrainingRows.merge(X, np.exp(X[:, 0]), labels)
    sample = rows.sample(2000, rng)
    assert (len(sample), sample.labels.sum() >= 18) == (2000, True)
    np.testing.assert_allclose(sample.priors, rows.priors, rtol=0.1)
    np.testing.assert_allclose(sample.moments()[0], [1, 0], atol=0.07)


@each_estimator
@pytest.mark.parametrize("standardize", [True, False])
def test_gamma_by_name_is_what_an_svc_takes(estimator, standardize):
    X = WINE[:, [0, 3, 5, 7]]
    seen = StandardScaler().fit_transform(X) if standardize else X
    for name in "scale", "auto":
        fitted = clone(estimator).set_params(gamma=name, standardize=standardize).fit(X, CULTIVARS)
        assert fitted.gamma_ == pytest.approx(SVC(gamma=name).fit(seen, CULTIVARS)._gamma)


@pytest.mark.parametrize("name", ["unsupervised", "conditional", "classifier"])
def test_no_number_of_components_keeps_all_as_kernel_pca_does(name):
    X, y = WINE[::6], CULTIVARS[::6]
    fitted = clone(ALL[name]).set_params(n_components=None, gamma=0.1).fit(X, y)
    expected = KernelPCA(kernel="rbf", gamma=0.1).fit(StandardScaler().fit_transform(X))
    assert fitted.n_components_ == len(expected.eigenvalues_) == 29


@each_supervised
def test_a_regression_target_is_noticed(estimator):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    with pytest.raises(ValueError, match=r"3,000 different numbers.*regression target"):
        clone(estimator).fit(X, np.arange(9000) // 3)
    with pytest.warns(UserWarning, match=r"60 different numbers.*regression target"):
        clone(estimator).fit(X[:180], np.arange(180.0) // 3)


@pytest.mark.parametrize("parameter", ["n_components", "n_landmarks"])
@pytest.mark.parametrize("kind", [KernelICA, ClassConditionalICA])
def test_a_size_that_would_not_fit_in_memory_is_named(kind, parameter):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    with pytest.raises(ValueError, match=f"{parameter}=20000"):
        kind(**{parameter: 20_000}).fit(X, X[:, 0] > 0)


@each_estimator
@pytest.mark.parametrize(
    ("cells", "error"),
    [
        (pd.date_range("2020", periods=178), TypeError),
        (pd.date_range("2020", periods=178, tz="UTC"), TypeError),
        (pd.date_range("2020", periods=178).date, TypeError),
        (pd.timedelta_range(0, periods=178), TypeError),
        (pd.period_range("2020", periods=178, freq="M"), TypeError),
        (["red", "white"] * 89, ValueError),
        (pd.Categorical(["red", "white"] * 89), ValueError),
    ],
)
def test_a_column_that_is_not_numbers_is_named(estimator, cells, error):
    frame = pd.DataFrame(WINE[:, :3], columns=["a", "b", "bottled"])
    fitted = clone(estimator).fit(frame, CULTIVARS)
    with pytest.raises(error, match="column 'bottled'"):
        clone(estimator).fit(frame.assign(bottled=cells), CULTIVARS)
    with pytest.raises(error, match="column 'bottled'"):
        output(fitted, frame.assign(bottled=cells))


def test_a_callable_kernel_that_needs_raw_values_is_told_of_standardize():
    counts = np.random.default_rng(0).poisson(3, (40, 5)) + 1
    with pytest.raises(ValueError, match="standardize=False"):
        KernelICA(2, kernel=lambda a, b: np.sqrt(a * b).sum()).fit(counts)
    for kernel in (
        lambda a, b: np.minimum(a, b).sum(),
        lambda a, b: a @ b / (a @ a + b @ b - a @ b),
    ):
        with pytest.warns(UserWarning, match="standardize=False"):
            KernelICA(2, kernel=kernel).fit(counts)
        assert KernelICA(2, kernel=kernel, standardize=False).fit(counts).n_components_ == 2


def test_a_sample_has_every_class():
    labels = np.arange(3000) % 300
    rows = TrainingRows.merge(np.arange(3000.0)[:, None], np.ones(3000), labels)
    assert rows.sample(400, np.random.default_rng(0)).priors.min() > 0
