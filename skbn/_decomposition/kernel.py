"""A kernel function together with the scaling of the columns that it works on."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import manhattan_distances, pairwise_kernels

from skbn._decomposition.blocks import Matrix, products, split_rows, squared_norms
from skbn._decomposition.scaling import Scaling
from skbn._decomposition.training_rows import TrainingRows, weighted_quantiles
from skbn._kernels.jit import Array

_ROWS_FOR_BANDWIDTH = 1000  # their pairs settle a median, and more cost their square
_OF_DISTANCES = ("rbf", "laplacian")
# These depend on differences alone, or are followed by centring, so a shift changes nothing.
_SHIFT_INVARIANT = (*_OF_DISTANCES, "linear")
_OF_NON_NEGATIVE_VALUES = ("chi2", "additive_chi2")
_WITHOUT_GAMMA = ("linear", "cosine", "additive_chi2")


@dataclass(frozen=True)
class Kernel:
    metric: Any
    scaling: Scaling
    gamma: float = 1.0
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, rows: TrainingRows, metric: Any, standardize: bool, options: dict[str, Any]
    ) -> "Kernel":
        if standardize:
            # The linear kernel keeps wild cells, so that it stays linear and can be inverted.
            scaling = Scaling.standardize(rows, clip=metric != "linear")
            is_centred = metric not in _OF_NON_NEGATIVE_VALUES
        else:
            scaling, is_centred = Scaling.centre(rows), metric in _SHIFT_INVARIANT
        return cls(metric, scaling if is_centred else scaling.uncentred(), options=options)

    @property
    def has_gamma(self) -> bool:
        return not callable(self.metric) and self.metric not in _WITHOUT_GAMMA

    @property
    def is_of_distances(self) -> bool:
        return self.metric in _OF_DISTANCES

    def with_gamma(self, gamma: float) -> "Kernel":
        return replace(self, gamma=float(gamma))

    def base_gamma(self, rows: TrainingRows, rng: np.random.Generator) -> float:
        """Return 1 / the median non-zero distance, in the kernel's own sense of distance."""
        if not self.is_of_distances:
            return 1 / rows.n_columns
        sample = rows.sample(_ROWS_FOR_BANDWIDTH, rng)
        scaled = self.scaling(sample.values())
        distances = self._distances(scaled, scaled)
        is_apart = np.triu(distances > 1e-12 * distances.max(), 1)
        if not is_apart.any():
            return 1.0
        if np.ptp(sample.shares) == 0:  # the same, without a sort
            return float(1 / np.median(distances[is_apart]))
        pair_shares = np.outer(sample.shares, sample.shares)[is_apart]
        return float(1 / weighted_quantiles(distances[is_apart], pair_shares, np.array(0.5)))

    def scale_gamma(self, rows: TrainingRows) -> float:
        """Return `SVC`'s gamma="scale": 1 / (columns × the variance of all cells)."""
        means, variances = rows.moments()
        if (self.scaling.scale != 1).any():
            means, variances = self.scaling(means), self.scaling.variances
        variance = variances.mean() + means.var()
        return float(1 / (rows.n_columns * variance)) if variance else 1.0

    def __call__(self, left: Matrix, right: Matrix) -> Array:
        """Return the kernel matrix of two sets of scaled rows."""
        if self.metric not in _SHIFT_INVARIANT:
            return self._of_dense_blocks(left, right)
        # Both must be measured from one point, and `right` may be too large to make dense.
        if not sparse.issparse(right):
            left = self.scaling.dense(left)
        elif not sparse.issparse(left):
            left = left - self.scaling.origin
        if self.metric == "linear":
            return products(left, right)
        exponents = self._distances(left, right)
        exponents *= -self.gamma
        return np.exp(exponents, out=exponents)

    def _distances(self, left: Matrix, right: Matrix) -> Array:
        if self.metric == "laplacian":
            return manhattan_distances(left, right)
        # scikit-learn's checks would cost more than the arithmetic.
        squares = products(-2 * left, right)
        squares += squared_norms(left)[:, None]
        squares += squared_norms(right)
        return np.maximum(squares, 0, out=squares)

    def _of_dense_blocks(self, left: Matrix, right: Matrix) -> Array:
        options = self.options if callable(self.metric) else {"gamma": self.gamma} | self.options
        found = np.empty((left.shape[0], right.shape[0]))
        for down in split_rows(*left.shape):
            block = self.scaling.dense(left[down])
            for across in split_rows(*right.shape):
                other = self.scaling.dense(right[across])
                found[down, across] = pairwise_kernels(
                    block, other, metric=self.metric, filter_params=True, **options
                )
        return found
