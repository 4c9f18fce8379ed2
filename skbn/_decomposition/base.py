"""What the three kernel estimators share: their parameters, checks and input."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skbn._decomposition.kernel import Kernel
from skbn._decomposition.whitening import Projection, Whitening, check_size, whiten
from skbn._kernels.jit import Array
from skbn._model.tables.fitted import check_labels
from skbn._validation import (
    RandomState,
    check_flag,
    check_integer,
    check_number,
    check_option,
    is_integer,
)

_DTYPES = [np.float64, np.float32]


class KernelEstimator(BaseEstimator):
    kernel: Any
    gamma: float | None
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None
    standardize: bool
    eigen_solver: str
    n_landmarks: int
    random_state: RandomState
    _projection: Projection

    def _check_kernel_parameters(self) -> None:
        if not callable(self.kernel):
            check_option("kernel", self.kernel, sorted(kernel_metrics()))
        check_number("gamma", self.gamma, 0, open_low=True, also=[None])
        check_number("degree", self.degree, 0, open_low=True)
        check_number("coef0", self.coef0, -np.inf)
        if self.kernel_params is not None and not isinstance(self.kernel_params, dict):
            raise TypeError(f"kernel_params must be a dict or None; got {self.kernel_params!r}.")
        if self.kernel_params and not callable(self.kernel):
            raise ValueError(
                "kernel_params is for a callable kernel. Set gamma, degree or coef0 instead."
            )
        check_flag("standardize", self.standardize)
        check_option("eigen_solver", self.eigen_solver, ["auto", "exact", "low_rank"])
        check_integer("n_landmarks", self.n_landmarks, 2)

    def _read_training(self, X: Any) -> Array:
        self._column_labels = _labels_of(X)
        return validate_data(self, _dense(X), dtype=_DTYPES, ensure_min_samples=2)

    def _read_labelled(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Set ``classes_``; return the rows and each one's class as an index into it."""
        self._column_labels = _labels_of(X)
        X, y = validate_data(self, _dense(X), y, dtype=_DTYPES, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has one class, {self.classes_[0]!r}, and at least two are needed.")
        return X, labels

    def _read_new(self, X: Any) -> Array:
        check_is_fitted(self)
        fitted, given = self._column_labels, _labels_of(X)
        if fitted and given:
            check_labels(fitted, given)
        return validate_data(self, _dense(X), dtype=_DTYPES, reset=False)

    def _fit_kernel(self, X: Array) -> Kernel:
        check_size(len(X), self.kernel, self.eigen_solver)
        named = {"degree": self.degree, "coef0": self.coef0}
        options = dict(self.kernel_params or {}) if callable(self.kernel) else named
        return Kernel.fit(X, self.kernel, self.standardize, options)

    def _whiten(
        self, X: Array, kernel: Kernel, rng: np.random.Generator, at_least: int = 0
    ) -> Whitening:
        return whiten(X, kernel, self.eigen_solver, max(self.n_landmarks, at_least), rng)

    def __sklearn_is_fitted__(self) -> bool:
        return "n_components_" in vars(self)


def _dense(X: Any) -> Any:
    if sparse.issparse(X):
        raise TypeError(
            "X is sparse, but centring needs dense data. Pass X.toarray(), use "
            "OneHotEncoder(sparse_output=False), or for many columns put TruncatedSVD first."
        )
    return X


def _labels_of(X: Any) -> tuple[Any, ...] | None:
    return tuple(X.columns) if isinstance(X, pd.DataFrame) else None


class ICAEstimator(KernelEstimator):
    n_components: int | float | str
    contrast: str
    max_iter: int
    tol: float

    def _check_parameters(self, contrasts: Collection[str]) -> None:
        self._check_kernel_parameters()
        wanted = self.n_components
        if is_integer(wanted) or not isinstance(wanted, Real):
            check_integer("n_components", wanted, 1, also=["auto"])
        else:
            check_number("n_components, as a share of the variance,", wanted, 0, 1, open_low=True)
        check_option("contrast", self.contrast, contrasts)
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)

    def _choose_kernel(self, X: Array, sharpness: float, rng: np.random.Generator) -> Kernel:
        """Set ``gamma_``."""
        kernel = self._fit_kernel(X)
        factor = sharpness if self.kernel in ("rbf", "laplacian") else 1
        self.gamma_ = float(self.gamma or factor * kernel.base_gamma(X, rng))
        return kernel.with_gamma(self.gamma_)

    def _fit_whitening(
        self, X: Array, kernel: Kernel, share: float, most: int, rng: np.random.Generator
    ) -> tuple[Whitening, int]:
        """Also return how many components to take; "auto" keeps `share`, up to `most`."""
        wanted = self.n_components
        whitening = self._whiten(X, kernel, rng, 2 * int(wanted) if is_integer(wanted) else 0)
        if not isinstance(wanted, str):
            return whitening, whitening.count_components(wanted)
        if self.kernel == "linear":  # a dropped direction would be a lost source
            return whitening, len(whitening.variances)
        return whitening, min(whitening.count_components(share), most)


class KernelTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    n_components_: int

    def transform(self, X: Any) -> Array:
        """Return the components of each row, of shape (n_samples, n_components)."""
        rows = self._read_new(X)
        return self._projection(rows, rows.dtype)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
