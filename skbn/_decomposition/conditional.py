"""The unmixing that makes components independent given a class, to second order.

It makes every class's covariance as diagonal as it can at once, by Pham and Cardoso's criterion:
the sum over the classes of `prior * (log det diag(A C Aᵀ) - log det(A C Aᵀ))`.
"""

from typing import NamedTuple

import numpy as np

from skbn._decomposition.kernel import split_rows
from skbn._decomposition.rotation import Rotation
from skbn._decomposition.whitening import Whitening, fix_signs
from skbn._kernels.jit import Array

# Noise that each component is taken to have, in rows of the kernel's mean variance. Without it, a
# weak component that happens to split the training rows would count like a strong one.
_RIDGE = 0.1
_PRIOR_ROWS_PER_COMPONENT = 2  # of the pooled covariance, in that of each class
_LEAST_VARIANCE = 1e-9  # within the classes, of white components: perfect separation stays finite
_LEAST_CURVATURE = 1e-2  # of a pair whose variances are in one ratio in all classes


class ClassMoments(NamedTuple):
    counts: Array  # (classes,)
    means: Array  # (classes, components)
    covariances: Array  # (classes, components, components)

    @property
    def priors(self) -> Array:
        return self.counts / self.counts.sum()

    def leading(self, count: int) -> "ClassMoments":
        return ClassMoments(self.counts, self.means[:, :count], self.covariances[:, :count, :count])


def measure_classes(X: Array, labels: Array, whitening: Whitening, size: int) -> ClassMoments:
    """Gather each class's moments of the `size` leading components, in one pass over the rows."""
    counts, projection = np.bincount(labels), whitening.leading(size)
    groups = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    groups = [members for members in groups if members.size]
    means, products = np.zeros((len(groups), size)), np.zeros((len(groups), size, size))
    for label, members in enumerate(groups):
        for rows in split_rows(len(members), size):
            white = projection(X[members[rows]])
            means[label] += white.sum(axis=0) / len(members)
            products[label] += white.T @ white / len(members)
        products[label] -= np.outer(means[label], means[label])
    if projection.kernel.metric != "linear":  # whose weak components are sources like any other
        products += np.diag(_RIDGE / len(X) * whitening.total_variance / whitening.variances[:size])
    return ClassMoments(counts[counts > 0], means, products)


def find_unmixing(moments: ClassMoments, max_iter: int, tol: float, prune: bool) -> Rotation:
    """Return the matrix, not orthogonal, for which `white @ matrix` has those components.

    They have unit variance, and those that say most about the class come first. With `prune`,
    those that say no more than chance would are left out.
    """
    priors, (n_classes, size) = moments.priors, moments.means.shape
    variances, vectors = np.linalg.eigh(np.tensordot(priors, moments.covariances, 1))
    start = vectors / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    # The pooled covariance is now the identity. A class of few rows keeps close to it.
    trust = (moments.counts / (moments.counts + _PRIOR_ROWS_PER_COMPONENT * size))[:, None, None]
    shrunk = trust * (start.T @ moments.covariances @ start) + (1 - trust) * np.eye(size)
    found = diagonalise_jointly(shrunk, priors, max_iter, tol)

    within = ((shrunk @ found.matrix) * found.matrix).sum(axis=1)
    matrix = start @ found.matrix
    overall = priors @ (within + (moments.means @ matrix) ** 2)
    nats = moments.counts.sum() / 2 * (np.log(overall) - priors @ np.log(within))
    # As in AIC, each class's own mean and variance must earn a nat.
    n_kept = (
        max(np.count_nonzero(nats > 2 * (n_classes - 1)), min(n_classes, size)) if prune else size
    )
    matrix = matrix[:, np.argsort(-nats, kind="stable")[:n_kept]]
    return found._replace(matrix=fix_signs(matrix / np.linalg.norm(matrix, axis=0)))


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
