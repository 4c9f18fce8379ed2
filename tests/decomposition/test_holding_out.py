"""With labels, `fit_transform` gives each row the features of a fit that had not seen it."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import KernelFisherDiscriminant, KernelICA

each_supervised = pytest.mark.parametrize(
    "transformer",
    [KernelICA(contrast="conditional", random_state=0), KernelFisherDiscriminant(random_state=0)],
    ids=["conditional", "fisher"],
)
X, Y = (part[:600] for part in load_digits(return_X_y=True))


@each_supervised
def test_the_classes_are_as_wide_as_those_of_new_rows(transformer):
    def measure_width(features, labels):
        return np.sqrt(GaussianNB().fit(features, labels).var_.mean())

    held_out = (fitted := clone(transformer)).fit_transform(X[::2], Y[::2])
    seen, new = fitted.transform(X[::2]), fitted.transform(X[1::2])
    of_new = measure_width(new, Y[1::2])
    assert measure_width(held_out, Y[::2]) == pytest.approx(of_new, rel=0.2)
    assert measure_width(seen, Y[::2]) < 0.85 * of_new
    losses = [
        log_loss(Y[1::2], GaussianNB().fit(features, Y[::2]).predict_proba(new))
        for features in (held_out, seen)
    ]
    assert losses[0] < 0.85 * losses[1]


@each_supervised
def test_labels_that_mean_nothing_give_even_odds(transformer):
    noise, labels = np.random.default_rng(0).normal(size=(100, 1000)), np.arange(100) % 2
    pipeline = make_pipeline(transformer, GaussianNB())
    assert -cross_val_score(pipeline, noise, labels, scoring="neg_log_loss").mean() < 0.85


@each_supervised
def test_copies_get_equal_features_and_a_row_without_weight_is_a_new_one(transformer):
    rows, weights = np.r_[0:200, 0:10, 200:210], np.repeat([1, 0], [210, 10])
    found = (fitted := clone(transformer)).fit_transform(X[rows], Y[rows], sample_weight=weights)
    np.testing.assert_array_equal(found[:10], found[200:210])
    np.testing.assert_allclose(found[210:], fitted.transform(X[200:210]))
    for other in sparse.csr_array(X[rows]), X[rows].astype(np.float32):
        again = clone(transformer).fit_transform(other, Y[rows], sample_weight=weights)
        assert again.dtype == other.dtype
        np.testing.assert_allclose(again, found, atol=1e-3)


@each_supervised
def test_frames_come_out_as_asked(transformer):
    found = clone(transformer).set_output(transform="pandas").fit_transform(X[:100], Y[:100])
    assert found.columns[0].endswith("0")


@pytest.mark.parametrize(
    "transformer", [KernelICA(), KernelICA(kernel="linear", contrast="conditional")]
)
def test_features_that_no_label_has_chosen_are_those_of_transform(transformer):
    table = X[:200, 18:23]
    np.testing.assert_array_equal(
        transformer.fit_transform(table, Y[:200]), transformer.transform(table)
    )
