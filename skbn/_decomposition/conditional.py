"""The unmixing that makes components independent given a class, to second order.

It makes every class's covariance as diagonal as it can at once, by Pham and Cardoso's criterion:
the sum over the classes of `prior * (log det diag(A C Aᵀ) - log det(A C Aᵀ))`.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from skbn._decomposition.rotation import Rotation
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Whitening, fix_signs
from skbn._kernels.jit import Array

# Noise that each component is taken to have, in rows of the kernel's mean variance. Without it, a
# weak component that happens to split the training rows would count like a strong one.
_RIDGE = 0.1
_PRIOR_ROWS_PER_COMPONENT = 2  # of the pooled covariance, in that of each class
_LEAST_VARIANCE = 1e-9  # within the classes, of white components: perfect separation stays finite
_LEAST_CURVATURE = 1e-2  # of a pair whose variances are in one ratio in all classes


class ClassMoments(NamedTuple):
    priors: Array  # (classes,)
    sizes: Array  # (classes,): the effective numbers of rows
    means: Array  # (classes, components)
    covariances: Array  # (classes, components, components)

    @classmethod
    def measure(
        cls, rows: TrainingRows, blocks: Iterable[tuple[slice, Array]], noise: Array
    ) -> Self:
        """Gather the moments of the rows' components, a block at a time, and add `noise`."""
        means = np.zeros((rows.n_classes, len(noise)))
        products = np.zeros((rows.n_classes, *noise.shape))
        within = rows.shares / rows.priors[rows.labels]
        for part, components in blocks:
            means += rows.class_means(components, part)
            labels, weighted = rows.labels[part], components * np.sqrt(within[part])[:, None]
            for label in np.unique(labels):
                members = weighted[labels == label]
                products[label] += members.T @ members
        covariances = products - means[:, :, None] * means[:, None] + noise
        return cls(rows.priors, rows.class_sizes, means, covariances)


def assume_noise(whitening: Whitening, basis: Array, n_rows: float) -> Array:
    """Return the covariance of the noise that `white @ basis` is taken to have."""
    if whitening.projection.kernel.metric == "linear":  # weak components are sources like any other
        return np.zeros((basis.shape[1],) * 2)
    variances = _RIDGE / n_rows * whitening.total_variance / whitening.variances[: len(basis)]
    return (basis.T * variances) @ basis


def unmix(
    rows: TrainingRows, whitening: Whitening, basis: Array, max_iter: int, tol: float
) -> Rotation:
    """Return the combinations of the orthonormal columns of `basis` that `find_unmixing` finds."""
    projection = whitening.projection.then(basis)
    blocks = ((part, projection(values)) for part, values in rows.blocks(basis.shape[1]))
    moments = ClassMoments.measure(rows, blocks, assume_noise(whitening, basis, rows.size))
    found = find_unmixing(moments, max_iter, tol)
    return found._replace(matrix=fix_signs(basis @ found.matrix))


def find_unmixing(moments: ClassMoments, max_iter: int, tol: float) -> Rotation:
    """Return the matrix, not orthogonal, for which `white @ matrix` has those components.

    They have unit variance, and those that say most about the class come first.
    """
    priors, size = moments.priors, moments.means.shape[1]
    variances, vectors = np.linalg.eigh(np.tensordot(priors, moments.covariances, 1))
    start = vectors / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    # The pooled covariance is now the identity. A class of few rows keeps close to it.
    trust = (moments.sizes / (moments.sizes + _PRIOR_ROWS_PER_COMPONENT * size))[:, None, None]
    shrunk = trust * (start.T @ moments.covariances @ start) + (1 - trust) * np.eye(size)
    found = diagonalise_jointly(shrunk, priors, max_iter, tol)

    within = ((shrunk @ found.matrix) * found.matrix).sum(axis=1)
    matrix = start @ found.matrix
    overall = priors @ (within + (moments.means @ matrix) ** 2)
    information = np.log(overall) - priors @ np.log(within)
    matrix = matrix[:, np.argsort(-information, kind="stable")]
    return found._replace(matrix=matrix / np.linalg.norm(matrix, axis=0))


def diagonalise_jointly(matrices: Array, weights: Array, max_iter: int, tol: float) -> Rotation:
    """Descend by the quasi-Newton steps of Ablin, Cardoso and Gramfort, with a line search.

    It stops when a step gains less than `tol` for each component.
    """
    identity = np.eye(matrices.shape[1])
    unmixing = identity
    for iteration in range(1, max_iter + 1):
        variances = np.diagonal(matrices, axis1=1, axis2=2)
        gradient = np.einsum("c,cij->ij", weights, matrices / variances[:, :, None]) - identity
        ratios = (weights[:, None] / variances).T @ variances
        curvature = np.maximum(ratios * ratios.T - 1, _LEAST_CURVATURE)
        step = (gradient.T - ratios.T * gradient) / curvature
        loss = weights @ np.log(variances).sum(axis=1)
        for _ in range(30):
            change = identity + step
            left = change @ matrices
            new_loss = weights @ np.log((left * change).sum(axis=2)).sum(axis=1)
            if (gain := loss - new_loss + 2 * np.linalg.slogdet(change)[1]) > 0:
                break
            step /= 2
        else:  # no step leads down: the limit of the arithmetic
            return Rotation(unmixing.T, iteration, True)
        matrices, unmixing = left @ change.T, change @ unmixing
        if gain < tol * len(identity):
            return Rotation(unmixing.T, iteration, True)
    return Rotation(unmixing.T, max_iter, False)
