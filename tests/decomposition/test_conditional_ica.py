"""Components that are independent within each class."""

import naive
import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import KernelICA
from skbn._decomposition.conditional import diagonalise_jointly


def pipeline(**parameters):
    ica = KernelICA(contrast="conditional", random_state=0, **parameters)
    return make_pipeline(ica, GaussianNB())


def test_matrices_with_a_shared_basis_are_made_diagonal():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(6, 6))
    matrices = np.array([mixing * rng.uniform(0.1, 3, 6) @ mixing.T for _ in range(5)])
    found = diagonalise_jointly(matrices, np.full(5, 0.2), 1000, 1e-14)
    assert found.converged
    assert naive.amari_error(found.matrix.T, mixing) < 1e-5


def test_gaussian_sources_are_unmixed_by_their_variances_in_each_class():
    rng = np.random.default_rng(0)
    labels, mixing = rng.integers(4, size=20_000), rng.normal(size=(4, 4))
    rows = (rng.normal(size=(20_000, 4)) * rng.uniform(0.3, 3, (4, 4))[labels]) @ mixing.T
    fitted = KernelICA(kernel="linear", contrast="conditional").fit(rows, labels)
    assert naive.amari_error(fitted.components_, mixing) < 0.02
    np.testing.assert_allclose(fitted.transform(rows).std(axis=0), 1)


def test_it_needs_the_classes_and_no_other_contrast_reads_them():
    X, y = load_wine(return_X_y=True)
    for labels, message in (None, "requires y"), (y * 0, "one class"), (X[:, 0], "Unknown label"):
        with pytest.raises(ValueError, match=message):
            KernelICA(contrast="conditional").fit(X, labels)
    with_them, without = (KernelICA(5, random_state=0).fit_transform(X, own) for own in (y, None))
    np.testing.assert_array_equal(with_them, without)
    assert pipeline(n_components=30).fit(X, y)[0].n_components_ == 30


def test_it_beats_plain_naive_bayes_on_digits():
    X, y = (own[:600] for own in load_digits(return_X_y=True))
    plain = cross_val_score(GaussianNB(), X, y, cv=3).mean()
    assert cross_val_score(pipeline(), X, y, cv=3).mean() > plain + 0.05


def test_many_noisy_columns_get_few_components():
    rng = np.random.default_rng(0)
    y, X = rng.choice(3, 900, p=[0.5, 0.25, 0.25]), rng.normal(size=(900, 200))
    X[:, :9] += 1.2 * np.eye(3).repeat(3, axis=1)[y]
    chosen, most = (pipeline(n_components=count).fit(X[:450], y[:450]) for count in ("auto", 100))
    assert chosen[0].n_components_ <= 4
    assert chosen.score(X[450:], y[450:]) > most.score(X[450:], y[450:])


def test_the_leading_components_hold_what_separates_the_classes():
    X, y = load_wine(return_X_y=True)
    found = pipeline(n_components=20)[0].fit_transform(X, y)
    means = np.array([found[y == label].mean(axis=0) for label in range(3)])
    between_classes = np.bincount(y) / len(y) @ means**2
    assert between_classes[:2].min() > 0.85
    assert between_classes[2:].max() < 0.05


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_classes_that_differ_only_in_spread_are_separated(kernel):
    rng = np.random.default_rng(0)
    y, sources = np.arange(1600) % 2, rng.normal(size=(1600, 6))
    sources[:, :2] *= np.where(y[:, None], [3, 1], [1, 3])
    X = sources @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    best = GaussianNB().fit(sources[:800], y[:800]).score(sources[800:], y[800:])
    assert pipeline(kernel=kernel).fit(X[:800], y[:800]).score(X[800:], y[800:]) > best - 0.03


def test_auto_adds_a_component_where_the_discriminant_misses_the_spread():
    rng = np.random.default_rng(0)
    y, X = np.arange(1600) % 2, rng.normal(size=(1600, 4))
    X[:, 0] += y
    X[:, 1] *= 1 + 3 * y
    # The discriminant of a first-degree polynomial sees only the means.
    chosen, one = (
        pipeline(n_components=count, kernel="poly", degree=1).fit(X[:800], y[:800])
        for count in ("auto", 1)
    )
    assert 2 <= chosen[0].n_components_ <= 4
    assert chosen.score(X[800:], y[800:]) > one.score(X[800:], y[800:]) + 0.08


def test_hundreds_of_classes_and_classes_of_one_row():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 4, (205, 6)), np.r_[np.arange(200).repeat(20), 200:205]
    fitted = pipeline().fit(centres[y] + rng.normal(size=(len(y), 6)), y.astype(str))
    new = np.arange(200).repeat(3)
    assert fitted.score(centres[new] + rng.normal(size=(600, 6)), new.astype(str)) > 0.8
