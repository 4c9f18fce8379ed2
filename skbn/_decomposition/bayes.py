"""Gaussian naive Bayes, as the judge of features that are meant for it."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array

_EPSILON = np.finfo(float).eps


class Bayes(NamedTuple):
    """What `GaussianNB` fits, by matrix products: its loop over many classes is slow."""

    log_priors: Array
    means: Array  # (classes, features)
    variances: Array  # (classes, features)

    @classmethod
    def fit(cls, features: Array, rows: TrainingRows) -> "Bayes":
        means = rows.class_means(features)
        variances = rows.class_means((features - means[rows.labels]) ** 2)
        variances += max(1e-9 * features.var(axis=0).max(), _EPSILON)
        return cls(np.log(rows.priors), means, variances)

    def log_likelihoods(self, features: Array, count: int | None = None) -> Array:
        """Return each class's log density of the first `count` features, up to a constant."""
        new, means, variances = (
            table[:, :count] for table in (features, self.means, self.variances)
        )
        distances = new**2 @ (1 / variances).T - 2 * new @ (means / variances).T
        return -(distances + (means**2 / variances + np.log(variances)).sum(axis=1)) / 2

    def log_joint(self, features: Array) -> Array:
        return self.log_priors + self.log_likelihoods(features)


def measure_losses(log_joint: Array, labels: Array) -> tuple[Array, Array]:
    """Return each row's Brier score, and its log loss as scikit-learn bounds it."""
    chances = softmax(log_joint, axis=1)
    of_truth = chances[np.arange(len(labels)), labels]
    return (chances**2).sum(axis=1) - 2 * of_truth + 1, -np.log(np.maximum(of_truth, _EPSILON))


def is_clearly_lower(losses: Array, others: Array, rows: TrainingRows, errors: float = 2.0) -> bool:
    """Return whether the mean of `losses` is below that of `others` by so many standard errors."""
    gains = others - losses
    mean = rows.shares @ gains
    return bool(mean > 1e-9 + errors * np.sqrt(rows.shares @ (gains - mean) ** 2 / rows.size))
