"""Fisher's discriminant on whitened kernel components, as ridge regression on the classes."""

from typing import NamedTuple

import numpy as np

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


def measure_errors(X: Array, labels: Array, fit: Regression, alphas: Array) -> Array:
    """Return the mean squared residuals for each alpha: leave-one-out, then in sample."""
    errors = np.zeros((2, len(alphas)))
    for rows in split_rows(len(X), max(fit.coefficients.shape)):
        white, targets = fit.projection(X[rows]), _targets(labels[rows], fit.priors)
        squares = white * white
        for index, alpha in enumerate(alphas):
            shrinkage = fit.shrinkage(alpha)
            residuals = ((targets - white @ (shrinkage[:, None] * fit.coefficients)) ** 2).sum(
                axis=1
            )
            leverage = (1 + squares @ shrinkage) / len(X)
            errors[:, index] += (
                (residuals / np.maximum(1 - leverage, 1e-12) ** 2).sum(),
                residuals.sum(),
            )
    return errors / len(X)


def find_discriminants(fit: Regression, alpha: float) -> Projection:
    """Return the directions that separate the classes, best first: at most classes - 1."""
    root = np.sqrt(fit.shrinkage(alpha))[:, None]
    directions, strengths, _ = np.linalg.svd(
        root * fit.coefficients / np.sqrt(fit.priors), full_matrices=False
    )
    count = min(len(fit.priors) - 1, max(int((strengths > 1e-8 * strengths[0]).sum()), 1))
    return fit.projection.then(root * fix_signs(directions[:, :count]))
