"""Fisher's discriminant on whitened kernel components, as ridge regression on the classes."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skbn._decomposition.kernel import split_rows
from skbn._decomposition.whitening import Projection, Whitening, fix_signs
from skbn._kernels.jit import Array


class Regression(NamedTuple):
    """The least-squares fit of centred one-hot classes, before any shrinkage."""

    projection: Projection
    variances: Array  # as shares of the kernel's total
    coefficients: Array  # (components, classes)
    priors: Array
    n_rows: int

    def shrinkage(self, alpha: float) -> Array:
        return self.variances / (self.variances + alpha / self.n_rows)


def _targets(labels: Array, priors: Array) -> Array:
    return (labels[:, None] == np.arange(len(priors))) - priors


def regress(X: Array, labels: Array, n_classes: int, whitening: Whitening, rank: int) -> Regression:
    projection, priors = whitening.leading(rank), np.bincount(labels, minlength=n_classes) / len(X)
    coefficients = np.zeros((projection.n_outputs, n_classes))
    for rows in split_rows(len(X), max(coefficients.shape)):
        coefficients += projection(X[rows]).T @ _targets(labels[rows], priors) / len(X)
    return Regression(
        projection,
        whitening.variances[:rank] / whitening.total_variance,
        coefficients,
        priors,
        len(X),
    )


def _find_directions(fit: Regression, alpha: float) -> tuple[Array, Array]:
    """Return the map from components to discriminants, and that from predicted classes to them."""
    root, class_scales = np.sqrt(fit.shrinkage(alpha))[:, None], np.sqrt(fit.priors)
    class_scales = np.where(class_scales > 0, class_scales, 1)  # a sample may lack a rare class
    scaled = root * fit.coefficients / class_scales
    directions, strengths, _ = np.linalg.svd(scaled, full_matrices=False)
    count = min(len(fit.priors) - 1, max(int((strengths > 1e-8 * strengths[0]).sum()), 1))
    directions, squares = fix_signs(directions[:, :count]), strengths[:count] ** 2
    from_classes = scaled.T @ directions / class_scales[:, None] / np.where(squares > 0, squares, 1)
    return root * directions, from_classes


def find_discriminants(fit: Regression, alpha: float) -> Projection:
    """Return the directions that separate the classes, best first: at most classes - 1."""
    return fit.projection.then(_find_directions(fit, alpha)[0])


def leave_each_out(white: Array, labels: Array, fit: Regression, alpha: float) -> Array:
    """Return each training row's discriminants, from the regression on all the other rows."""
    shrinkage, targets = fit.shrinkage(alpha), _targets(labels, fit.priors)
    residuals = targets - white @ (shrinkage[:, None] * fit.coefficients)
    leverage = (1 + white**2 @ shrinkage) / len(white)
    predicted = targets - residuals / np.maximum(1 - leverage, 1e-12)[:, None]
    return predicted @ _find_directions(fit, alpha)[1]


def predict_by_naive_bayes(features: Array, labels: Array, new: Array) -> Array:
    """Return what `GaussianNB` would, by matrix products: its loop over many classes is slow."""
    members = labels[:, None] == np.unique(labels)
    counts = members.sum(axis=0)
    means = members.T @ features / counts[:, None]
    variances = members.T @ (features - members @ means) ** 2 / counts[:, None]
    variances += max(1e-9 * features.var(axis=0).max(), np.finfo(float).eps)
    distances = new**2 @ (1 / variances).T - 2 * new @ (means / variances).T
    constants = (means**2 / variances + np.log(variances)).sum(axis=1)
    return softmax(np.log(counts) - (distances + constants) / 2, axis=1)


def measure_errors(X: Array, labels: Array, fit: Regression, alphas: Array) -> Array:
    """Return, for each alpha, the Brier score of naive Bayes on the output, for new rows.

    The fit draws each training row towards its own class, so naive Bayes learns classes that are
    tighter than new rows will be. It is trained here on those, and tested on the left-out ones.
    """
    white, truth, errors = fit.projection(X), labels[:, None] == np.unique(labels), []
    for alpha in alphas:
        features = white @ _find_directions(fit, alpha)[0]
        chances = predict_by_naive_bayes(
            features, labels, leave_each_out(white, labels, fit, alpha)
        )
        errors.append(((chances - truth) ** 2).sum(axis=1).mean())
    return np.array(errors)
