"""One ICA and one set of densities for each class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skbn._decomposition.calibration import Calibration, calibrate
from skbn._decomposition.density import fit_densities, log_density
from skbn._decomposition.rotation import Rotation, find_rotation
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import fix_signs
from skbn._kernels.jit import Array

_LEAST_VARIANCE = 1e-3  # within the classes, of components of about unit variance
# More folds, rows or precision would steady the calibration a little, and each refits the classes.
_N_FOLDS, _ENOUGH_IN_EACH_CLASS, _ROUGH_TOLERANCE = 4, 200, 1e-2


class ClassModel(NamedTuple):
    mean: Array
    unmixing: Array
    densities: Array
    rotation: Rotation

    def log_likelihood(self, components: Array) -> Array:
        signals = (components - self.mean) @ self.unmixing
        return np.linalg.slogdet(self.unmixing)[1] + log_density(signals, self.densities)


def log_likelihoods(models: list[ClassModel], components: Array) -> Array:
    return np.column_stack([model.log_likelihood(components) for model in models])


@dataclass(frozen=True)
class ClassFitter:
    contrast: str
    max_iter: int
    tol: float
    rng: np.random.Generator

    def fit(self, components: Array, rows: TrainingRows) -> list[ClassModel]:
        means = rows.class_means(components)
        centred = components - means[rows.labels]
        variances, vectors = np.linalg.eigh((centred.T * rows.shares) @ centred)
        pooled = vectors * np.maximum(variances, _LEAST_VARIANCE) @ vectors.T
        models = []
        for label, size in enumerate(rows.class_sizes):
            is_member = rows.labels == label
            members, shares = centred[is_member], rows.shares[is_member] / rows.priors[label]
            unmixing = _whiten_class(members, size * shares, pooled)
            rotation = find_rotation(
                members @ unmixing, shares, self.contrast, self.max_iter, self.tol, self.rng
            )
            unmixing = unmixing @ rotation.matrix
            densities = fit_densities(members @ unmixing, size * shares)
            models.append(ClassModel(means[label], unmixing, densities, rotation))
        return models

    def calibrate(self, components: Array, rows: TrainingRows) -> Calibration:
        """Return the calibration that fits rows which the class models have not seen."""
        rough = ClassFitter(self.contrast, self.max_iter, max(self.tol, _ROUGH_TOLERANCE), self.rng)
        scores, labels, counts = [], [], []
        for held_out in rows.deal(_N_FOLDS, components[:, 0]):
            fitted, tested = np.flatnonzero(held_out < rows.shares), np.flatnonzero(held_out)
            known = rows.take(fitted, (rows.shares - held_out)[fitted])
            scores.append(log_likelihoods(rough.fit(components[fitted], known), components[tested]))
            labels.append(rows.labels[tested])
            counts.append(held_out[tested] * rows.size)
            if rows.class_sizes.min() * len(scores) / _N_FOLDS >= _ENOUGH_IN_EACH_CLASS:
                break
        return calibrate(np.vstack(scores), np.hstack(labels), np.hstack(counts), rows.priors)


def _whiten_class(centred: Array, counts: Array, pooled: Array) -> Array:
    """Whiten by the class's covariance, shrunk to the `pooled` one as far as its rows are few."""
    prior_rows = len(pooled)
    covariance = ((centred.T * counts) @ centred + prior_rows * pooled) / (
        counts.sum() + prior_rows
    )
    variances, vectors = np.linalg.eigh(covariance)
    return fix_signs(vectors) / np.sqrt(variances)
