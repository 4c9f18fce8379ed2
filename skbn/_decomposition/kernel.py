"""A kernel function together with the scaling of the columns that it works on."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import pairwise_kernels

from skbn._decomposition.scaling import describe_column
from skbn._kernels.jit import Array

_CHUNK_ENTRIES = 2**18  # small enough to stay in the cache
_ROWS_FOR_BANDWIDTH = 1000
# These depend on differences alone, or are followed by centring, so a shift changes nothing.
_SHIFT_INVARIANT = ("rbf", "laplacian", "linear")


def split_rows(n_rows: int, width: int) -> Iterator[slice]:
    size = max(_CHUNK_ENTRIES // max(width, 1), 64)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def sample_rows(n_rows: int, count: int, rng: np.random.Generator) -> Array | slice:
    return np.sort(rng.choice(n_rows, count, replace=False)) if n_rows > count else slice(None)


@dataclass(frozen=True)
class Kernel:
    metric: Any
    shift: Array
    scale: Array
    bounds: Array | None  # (2, columns): what wild cells are pulled in to
    gamma: float = 1.0
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, X: Array, metric: Any, standardize: bool, options: dict[str, Any]) -> "Kernel":
        shift, scale, bounds = np.zeros(X.shape[1]), np.ones(X.shape[1]), None
        if standardize:
            centres, scale, *limits = np.array([describe_column(column) for column in X.T]).T
            if metric not in ("chi2", "additive_chi2"):  # they need non-negative values
                shift = centres
            if metric != "linear":  # which must stay linear, and can be inverted
                bounds = np.array(limits)
        elif metric in _SHIFT_INVARIANT:
            shift = X.mean(axis=0, dtype=np.float64)
        return cls(metric, shift, scale, bounds, options=options)

    def prepare(self, X: Array) -> Array:
        """Return the rows as the kernel sees them. Standardising ignores constant columns."""
        return ((X if self.bounds is None else np.clip(X, *self.bounds)) - self.shift) / self.scale

    @property
    def units(self) -> Array:
        """What a step of 1 in each prepared column stands for; 0 for a constant one."""
        return np.where(np.isinf(self.scale), 0, self.scale)

    @property
    def has_gamma(self) -> bool:
        return not callable(self.metric) and self.metric not in (
            "linear",
            "cosine",
            "additive_chi2",
        )

    def with_gamma(self, gamma: float) -> "Kernel":
        return replace(self, gamma=float(gamma))

    def base_gamma(self, X: Array, rng: np.random.Generator) -> float:
        """Return 1 / the median non-zero distance, in the kernel's own sense of distance."""
        if self.metric not in ("rbf", "laplacian"):
            return 1 / X.shape[1]
        rows = self.prepare(X[sample_rows(len(X), _ROWS_FOR_BANDWIDTH, rng)])
        distances = pdist(rows, "sqeuclidean" if self.metric == "rbf" else "cityblock")
        return float(1 / np.median(distances[distances > 0])) if distances.any() else 1.0

    def __call__(self, left: Array, right: Array) -> Array:
        """Return the kernel matrix of two sets of prepared rows."""
        if self.metric == "rbf":  # scikit-learn's checks would cost more than the arithmetic
            exponents = left @ (2 * self.gamma * right.T)
            exponents -= self.gamma * np.einsum("ij,ij->i", left, left)[:, None]
            exponents -= self.gamma * np.einsum("ij,ij->i", right, right)
            return np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
        if callable(self.metric):
            return pairwise_kernels(left, right, metric=self.metric, **self.options)
        options = {"gamma": self.gamma} | self.options
        return pairwise_kernels(left, right, metric=self.metric, filter_params=True, **options)
