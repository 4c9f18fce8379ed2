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


def test_many_noisy_columns_get_fewer_components():
    rng = np.random.default_rng(0)
    y, X = rng.choice(3, 900, p=[0.5, 0.25, 0.25]), rng.normal(size=(900, 200))
    X[:, :9] += 1.2 * np.eye(3).repeat(3, axis=1)[y]
    chosen, most = (pipeline(n_components=own).fit(X[:450], y[:450]) for own in ("auto", 100))
    assert chosen[0].n_components_ <= 50
    assert chosen.score(X[450:], y[450:]) > most.score(X[450:], y[450:])


def test_hundreds_of_classes_and_classes_of_one_row():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(0, 4, (205, 6)), np.r_[np.arange(200).repeat(20), 200:205]
    fitted = pipeline().fit(centres[y] + rng.normal(size=(len(y), 6)), y.astype(str))
    new = np.arange(200).repeat(3)
    assert fitted.score(centres[new] + rng.normal(size=(600, 6)), new.astype(str)) > 0.8
