"""Kernel whitening, shared by all three estimators: exact, or through landmarks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from skbn._decomposition.kernel import Kernel, sample_rows, split_rows
from skbn._kernels.jit import Array
from skbn._validation import is_integer, warn

AUTO_EXACT_ROWS = 1500
MAX_EXACT_ROWS = 10_000
_CANDIDATES_PER_LANDMARK = 8
_NEGLIGIBLE = 1e-10  # of the largest variance: below it, whitening would amplify rounding


@dataclass(frozen=True)
class Projection:
    """The map x -> k(x, landmarks) @ weights - offset. Without landmarks, x itself stands in."""

    kernel: Kernel
    landmarks: Array | None
    weights: Array
    offset: Array

    @property
    def n_outputs(self) -> int:
        return self.weights.shape[1]

    def then(self, matrix: Array) -> "Projection":
        return replace(self, weights=self.weights @ matrix, offset=self.offset @ matrix)

    def __call__(self, X: Array, dtype: type | np.dtype = np.float64) -> Array:
        out = np.empty((len(X), self.n_outputs), dtype)
        for rows in split_rows(len(X), max(len(self.weights), X.shape[1])):
            out[rows] = self.of_prepared(self.kernel.prepare(X[rows]))
        return out

    def of_prepared(self, rows: Array) -> Array:
        features = rows if self.landmarks is None else self.kernel(rows, self.landmarks)
        return features @ self.weights - self.offset


@dataclass(frozen=True)
class Whitening:
    """The kernel principal components, scaled to unit variance on the training rows."""

    projection: Projection
    variances: Array  # before that scaling, largest first
    total_variance: float

    def leading(self, count: int) -> Projection:
        full = self.projection
        return replace(full, weights=full.weights[:, :count].copy(), offset=full.offset[:count])

    def count_components(self, wanted: int | float) -> int:
        """Return how many components make up `wanted`: a count, or a share of the variance."""
        rank = len(self.variances)
        if not is_integer(wanted):
            return min(
                int(np.searchsorted(np.cumsum(self.variances), wanted * self.total_variance)) + 1,
                rank,
            )
        if wanted > rank:
            warn(
                f"n_components={wanted} is more than the rank of the kernel on this table, so "
                f"only {rank} are returned.",
                UserWarning,
            )
        return min(int(wanted), rank)


def check_size(n_rows: int, metric: object, solver: str) -> None:
    if solver == "exact" and metric != "linear" and n_rows > MAX_EXACT_ROWS:
        raise ValueError(
            f"eigen_solver='exact' needs a {n_rows:,} × {n_rows:,} matrix, and the limit is "
            f"{MAX_EXACT_ROWS:,} rows. Use eigen_solver='auto' or 'low_rank'."
        )


def whiten(
    X: Array, kernel: Kernel, solver: str, n_landmarks: int, rng: np.random.Generator
) -> Whitening:
    if kernel.metric == "linear" and (X.shape[1] <= len(X) or len(X) > MAX_EXACT_ROWS):
        identity = Projection(kernel, None, np.eye(X.shape[1]), np.zeros(X.shape[1]))
        return _whiten_features(X, identity, 0.0)
    if solver == "exact" or (solver == "auto" and len(X) <= AUTO_EXACT_ROWS):
        return _whiten_exactly(X, kernel)
    candidates = kernel.prepare(X[sample_rows(len(X), _CANDIDATES_PER_LANDMARK * n_landmarks, rng)])
    pivots, factor, unexplained = pivoted_cholesky(candidates, kernel, n_landmarks, rng)
    weights = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True).T
    return _whiten_features(
        X, Projection(kernel, candidates[pivots], weights, np.zeros(len(factor))), unexplained
    )


def _decompose(matrix: Array, magnitude: float) -> tuple[Array, Array]:
    """Return the eigenpairs that stand clear of rounding, largest first, with fixed signs."""
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel overflows on X. Use standardize=True, or a smaller gamma.")
    values, vectors = linalg.eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    kept = np.flatnonzero(values > max(_NEGLIGIBLE * values[-1], 1e-13 * magnitude))[::-1]
    if not kept.size:
        raise ValueError(
            "The kernel cannot tell the rows of X apart: every column is constant, or gamma is "
            "far too small."
        )
    return values[kept], fix_signs(vectors[:, kept])


def fix_signs(vectors: Array) -> Array:
    """Make each column's largest entry positive, since a solver's own signs are arbitrary."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(vectors.shape[1])])


def _whiten_exactly(X: Array, kernel: Kernel) -> Whitening:
    rows = kernel.prepare(X)
    gram = kernel(rows, rows)
    means, magnitude = gram.mean(axis=0), float(np.abs(gram.diagonal()).sum())
    gram -= means
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = _decompose(gram, magnitude)
    # Weights that sum to zero centre a new row's kernel values along with projecting them.
    weights = (vectors - vectors.mean(axis=0)) * (np.sqrt(len(X)) / values)
    variances = values / len(X)
    return Whitening(Projection(kernel, rows, weights, means @ weights), variances, variances.sum())


def _whiten_features(X: Array, features: Projection, unexplained: float) -> Whitening:
    """Whiten explicit features in one pass over the rows."""
    # Moments about a rough mean lose no digits to cancellation.
    rough_mean = features(X[:: max(len(X) // 100, 1)]).mean(axis=0)
    features = replace(features, offset=rough_mean)
    total, products = np.zeros(features.n_outputs), np.zeros((features.n_outputs,) * 2)
    for rows in split_rows(len(X), features.n_outputs):
        block = features(X[rows])
        total += block.sum(axis=0)
        products += block.T @ block
    mean = total / len(X)
    variances, vectors = _decompose(
        products / len(X) - np.outer(mean, mean), rough_mean @ rough_mean
    )
    projection = replace(features, offset=rough_mean + mean).then(vectors / np.sqrt(variances))
    return Whitening(projection, variances, variances.sum() + unexplained)


def pivoted_cholesky(
    rows: Array, kernel: Kernel, rank: int, rng: np.random.Generator
) -> tuple[list[int], Array, float]:
    """Pick landmarks, each at random in proportion to what the earlier ones leave unexplained.

    Greedy pivots would spend the landmarks on outliers. Returns them, the Cholesky factor of
    their kernel matrix, and the mean variance still unexplained.
    """
    blocks = (rows[start : start + 64] for start in range(0, len(rows), 64))
    residuals = np.concatenate([kernel(block, block).diagonal() for block in blocks])
    if not np.isfinite(residuals).all() or residuals.max() <= 0:
        raise ValueError(
            "The low-rank solver needs a positive definite kernel that is finite on X. "
            "Use eigen_solver='exact', or another kernel."
        )
    floor, factor, pivots = 1e-8 * residuals.max(), np.zeros((min(rank, len(rows)), len(rows))), []
    for step in range(len(factor)):
        shares = np.cumsum(np.where(residuals > floor, residuals, 0))
        if not shares[-1]:
            break
        pivot = int(np.searchsorted(shares, rng.random() * shares[-1], side="right"))
        column = kernel(rows[[pivot]], rows)[0] - factor[:step, pivot] @ factor[:step]
        factor[step] = column / np.sqrt(residuals[pivot])
        residuals -= factor[step] ** 2
        pivots.append(pivot)
    return pivots, np.tril(factor[: len(pivots), pivots].T), float(np.maximum(residuals, 0).mean())
