"""Kernel whitening, shared by all three estimators: exact, or through landmarks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from skbn._decomposition.blocks import Matrix, split_rows
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.landmarks import choose_landmarks
from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array
from skbn._validation import is_integer, warn

# The exact solver takes the cube of the rows, so landmarks replace it above the first. Above the
# second they also try out the settings.
_AUTO_EXACT_ROWS, _EXACT_TRIAL_ROWS, _FEWEST_AUTO_LANDMARKS = 1500, 900, 300
_MOST_KEPT_ROWS = 10_000  # their kernel matrix takes 800 MB
_NEGLIGIBLE = 1e-10  # of the largest variance: below it, whitening would amplify rounding


@dataclass(frozen=True)
class Projection:
    """The map x -> k(x, landmarks) @ weights - offset. Without landmarks, x itself stands in."""

    kernel: Kernel
    landmarks: Matrix | None
    weights: Array
    offset: Array

    @property
    def n_outputs(self) -> int:
        return self.weights.shape[1]

    @property
    def width(self) -> int:
        """How many numbers a row may become on its way through."""
        return max(len(self.weights), len(self.kernel.scaling.scale))

    def then(self, matrix: Array) -> "Projection":
        """Return the map that goes on to multiply the leading outputs by `matrix`."""
        count = len(matrix)
        return replace(
            self, weights=self.weights[:, :count] @ matrix, offset=self.offset[:count] @ matrix
        )

    def __call__(self, X: Matrix, dtype: type | np.dtype = np.float64) -> Array:
        out = np.empty((X.shape[0], self.n_outputs), dtype)
        for part in split_rows(X.shape[0], self.width):
            out[part] = self.of_scaled(self.kernel.scaling(X[part]))
        return out

    def of_scaled(self, rows: Matrix) -> Array:
        return self._features(rows) @ self.weights - self.offset

    def class_means(self, rows: TrainingRows) -> Array:
        """Return each class's mean output. The map from features is linear, so it comes last."""
        means = np.zeros((rows.n_classes, len(self.weights)))
        for part, values in rows.blocks(self.width):
            means += rows.class_means(self._features(self.kernel.scaling(values)), part)
        return means @ self.weights - self.offset

    def _features(self, scaled: Matrix) -> Array:
        if self.landmarks is None:
            return self.kernel.scaling.dense(scaled)
        return self.kernel(scaled, self.landmarks)


@dataclass(frozen=True)
class Whitening:
    """The kernel principal components, scaled to unit variance on the training rows."""

    projection: Projection
    variances: Array  # before that scaling, largest first
    total_variance: float

    @property
    def rank(self) -> int:
        return len(self.variances)

    def leading(self, count: int) -> "Whitening":
        full = self.projection
        cut = replace(full, weights=full.weights[:, :count].copy(), offset=full.offset[:count])
        return Whitening(cut, self.variances[:count], self.total_variance)

    def count_components(self, wanted: int | float | None) -> int:
        """Return how many components make up `wanted`: a count, a share of the variance, or all."""
        if wanted is None:
            return self.rank
        if not is_integer(wanted):
            enough = np.searchsorted(np.cumsum(self.variances), wanted * self.total_variance) + 1
            return min(int(enough), self.rank)
        if wanted > self.rank:
            warn(
                f"n_components={wanted} is more than the rank of the kernel on this table, so "
                f"only {self.rank} are returned.",
                UserWarning,
            )
        return min(int(wanted), self.rank)


@dataclass(frozen=True)
class Solver:
    """How to whiten, by the user's `eigen_solver`, `n_landmarks` and `n_components`."""

    method: str
    n_landmarks: int | str
    n_components: int = 0  # if it is a count
    keeps_all: bool = False  # whether more components may be wanted than there are landmarks

    def check_size(self, rows: TrainingRows, metric: object) -> None:
        if metric == "linear" or len(rows) <= _MOST_KEPT_ROWS:
            return
        if self.method == "exact":
            raise ValueError(
                f"eigen_solver='exact' needs a {len(rows):,} × {len(rows):,} matrix, and the limit "
                f"is {_MOST_KEPT_ROWS:,} rows. Use eigen_solver='auto' or 'low_rank'."
            )
        if 2 * self.n_components > _MOST_KEPT_ROWS:
            raise ValueError(
                f"n_components={self.n_components} needs twice as many landmarks, and the limit is "
                f"{_MOST_KEPT_ROWS:,}. Ask for at most {_MOST_KEPT_ROWS // 2:,} components."
            )
        if not isinstance(self.n_landmarks, str) and self.n_landmarks > _MOST_KEPT_ROWS:
            raise ValueError(
                f"n_landmarks={self.n_landmarks} is over the limit of {_MOST_KEPT_ROWS:,}."
            )

    def count_landmarks(self, kernel: Kernel) -> int:
        count = self.n_landmarks
        if isinstance(count, str):  # fewer landmarks than columns would miss whole directions
            n_columns = round(kernel.scaling.n_effective_columns)
            count = min(max(n_columns, _FEWEST_AUTO_LANDMARKS), _AUTO_EXACT_ROWS)
        return max(count, 2 * self.n_components)

    def for_trials(self, n_rows: int) -> "Solver":
        """Return the solver to compare many kernels with, which may be a quicker one."""
        if self.method == "auto" and _EXACT_TRIAL_ROWS < n_rows <= _AUTO_EXACT_ROWS:
            return replace(self, method="low_rank")
        return self

    def whiten(self, rows: TrainingRows, kernel: Kernel, rng: np.random.Generator) -> Whitening:
        n_rows, n_columns = len(rows), rows.n_columns
        is_exact = self.method == "exact" or (self.method == "auto" and n_rows <= _AUTO_EXACT_ROWS)
        if kernel.metric == "linear" and min(n_rows, n_columns) <= _MOST_KEPT_ROWS:
            if n_columns <= n_rows:
                identity = Projection(kernel, None, np.eye(n_columns), np.zeros(n_columns))
                return _whiten_features(rows, identity, 0.0)
            is_exact = self.method != "low_rank"
        if is_exact and n_rows <= _MOST_KEPT_ROWS:
            return _whiten_exactly(rows, kernel)
        landmarks, factor, unexplained = choose_landmarks(
            rows, kernel, self.count_landmarks(kernel), rng
        )
        weights = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True).T
        features = Projection(kernel, landmarks, weights, np.zeros(len(factor)))
        return _whiten_features(rows, features, unexplained)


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


def _whiten_exactly(rows: TrainingRows, kernel: Kernel) -> Whitening:
    scaled, shares, roots = kernel.scaling(rows.values()), rows.shares, np.sqrt(rows.shares)
    gram = kernel(scaled, scaled)
    means, magnitude = shares @ gram, float(shares @ np.abs(gram.diagonal()))
    gram -= means
    gram -= (gram @ shares)[:, None]
    gram *= roots
    gram *= roots[:, None]
    variances, vectors = _decompose(gram, magnitude)
    weights = vectors * roots[:, None] / variances
    # Weights that sum to zero centre a new row's kernel values along with projecting them.
    weights -= np.outer(shares, weights.sum(axis=0))
    projection = Projection(kernel, scaled, weights, means @ weights)
    return Whitening(projection, variances, variances.sum())


def _whiten_features(rows: TrainingRows, features: Projection, unexplained: float) -> Whitening:
    """Whiten explicit features in one pass over the rows."""
    # Moments about a rough mean lose no digits to cancellation.
    rough_mean = features(rows.values(slice(None, None, max(len(rows) // 100, 1)))).mean(axis=0)
    features = replace(features, offset=rough_mean)
    mean, products = np.zeros(features.n_outputs), np.zeros((features.n_outputs,) * 2)
    for part, values in rows.blocks(features.width):
        block, roots = features(values), np.sqrt(rows.shares[part])
        block *= roots[:, None]
        mean += roots @ block
        products += block.T @ block
    variances, vectors = _decompose(products - np.outer(mean, mean), rough_mean @ rough_mean)
    projection = replace(features, offset=rough_mean + mean).then(vectors / np.sqrt(variances))
    return Whitening(projection, variances, variances.sum() + unexplained)
