"""What the three kernel estimators share: their parameters, checks and input."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import field
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skbn._decomposition.blocks import Matrix
from skbn._decomposition.checks import check_classes, check_columns, check_standardizing_suits
from skbn._decomposition.discriminant import Discriminant
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.tuning import Tuner
from skbn._decomposition.whitening import Projection, Solver, Whitening
from skbn._kernels.jit import Array
from skbn._parameters import with_parameters
from skbn._schema.columns import read_weights
from skbn._schema.feature_names import check_labels
from skbn._validation import (
    RandomState,
    check_flag,
    check_integer,
    check_number,
    check_option,
    is_integer,
)

_FORMATS = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


@with_parameters()
class KernelEstimator(BaseEstimator):
    kernel: Any = "rbf"
    gamma: float | str | None = None
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    standardize: bool = True
    eigen_solver: str = "auto"
    n_landmarks: int | str = "auto"
    random_state: RandomState = None

    def _check_kernel_parameters(self) -> None:
        if not callable(self.kernel):
            check_option("kernel", self.kernel, sorted(kernel_metrics()))
        check_number("gamma", self.gamma, 0, open_low=True, also=[None, "scale", "auto"])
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
        check_integer("n_landmarks", self.n_landmarks, 2, also=["auto"])

    def _read_training(self, X: Any, sample_weight: Any) -> TrainingRows:
        check_columns(X)
        self._column_labels = _labels_of(X)
        table = _as_matrix(validate_data(self, X, ensure_min_samples=2, **_FORMATS))
        n_rows = table.shape[0]
        return TrainingRows.merge(
            table, _read_weights(sample_weight, n_rows), np.zeros(n_rows, np.intp)
        )

    def _read_labelled(self, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
        """Set ``classes_``, from the rows that have any weight."""
        check_columns(X)
        self._column_labels = _labels_of(X)
        table, y = validate_data(self, X, y, ensure_min_samples=2, **_FORMATS)
        check_classification_targets(y)
        weights, labels = _read_weights(sample_weight, len(y)), np.zeros(len(y), np.intp)
        self.classes_, labels[weights > 0] = np.unique(y[weights > 0], return_inverse=True)
        check_classes(self.classes_, labels[weights > 0])
        return TrainingRows.merge(_as_matrix(table), weights, labels)

    def _read_new(self, X: Any) -> Matrix:
        check_is_fitted(self)
        fitted, given = self._column_labels, _labels_of(X)
        if fitted and given:
            check_labels(fitted, given)
        check_columns(X)
        return _as_matrix(validate_data(self, X, reset=False, **_FORMATS))

    @property
    def columns_(self) -> pd.DataFrame:
        """How each column was read. A kernel takes only numbers, and no missing values."""
        check_is_fitted(self)
        index = pd.Index(self._column_labels or range(self.n_features_in_), tupleize_cols=False)
        return pd.DataFrame({"kind": "continuous", "n_missing": 0, "note": ""}, index)

    @property
    def _solver(self) -> Solver:
        return Solver(self.eigen_solver, self.n_landmarks)

    def _fit_kernel(self, rows: TrainingRows) -> Kernel:
        self._solver.check_size(rows, self.kernel)
        named = {"degree": self.degree, "coef0": self.coef0}
        options = dict(self.kernel_params or {}) if callable(self.kernel) else named
        kernel = Kernel.fit(rows, self.kernel, self.standardize, options)
        if callable(self.kernel) and self.standardize:
            check_standardizing_suits(kernel, rows)
        return kernel

    def _read_gamma(self, rows: TrainingRows, kernel: Kernel) -> float | None:
        if not isinstance(self.gamma, str):
            return self.gamma
        return kernel.scale_gamma(rows) if self.gamma == "scale" else 1 / rows.n_columns

    def _fit_discriminant(
        self,
        rows: TrainingRows,
        alpha: float | None,
        rng: np.random.Generator,
    ) -> Discriminant:
        """Set ``gamma_`` and ``feature_weights_``."""
        kernel = self._fit_kernel(rows)
        tuner = Tuner(self._solver, self._read_gamma(rows, kernel), alpha, rng)
        discriminant, self.feature_weights_ = tuner.fit(rows, kernel)
        self.gamma_ = discriminant.whitening.projection.kernel.gamma
        return discriminant

    def __sklearn_is_fitted__(self) -> bool:
        return "n_components_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _as_matrix(table: Any) -> Matrix:
    if not sparse.issparse(table):
        return table
    table = sparse.csr_array(table)
    if not table.has_canonical_format:  # a cell may be stored as several that add up
        table = table.copy()
        table.sum_duplicates()
    return table


def _read_weights(sample_weight: Any, n_rows: int) -> Array:
    return np.ones(n_rows) if sample_weight is None else read_weights(sample_weight, n_rows)


def _labels_of(X: Any) -> tuple[Any, ...] | None:
    return tuple(X.columns) if isinstance(X, pd.DataFrame) else None


@with_parameters()
class ICAEstimator(KernelEstimator):
    n_components: int | float | str | None = field(default="auto", kw_only=False)
    contrast: str = "skew"
    max_iter: int = 1000
    tol: float = 1e-4

    def _check_parameters(self, contrasts: Collection[str]) -> None:
        self._check_kernel_parameters()
        wanted = self.n_components
        if is_integer(wanted) or not isinstance(wanted, Real):
            check_integer("n_components", wanted, 1, also=["auto", None])
        else:
            check_number("n_components, as a share of the variance,", wanted, 0, 1, open_low=True)
        check_option("contrast", self.contrast, contrasts)
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0)

    @property
    def _solver(self) -> Solver:
        wanted = self.n_components
        if isinstance(wanted, Integral):
            return Solver(self.eigen_solver, self.n_landmarks, int(wanted))
        keeps_all = wanted != "auto" or self.kernel == "linear"
        return Solver(self.eigen_solver, self.n_landmarks, keeps_all=keeps_all)

    def _count_components(self, whitening: Whitening) -> int | None:
        """Return how many components are wanted, or None if the estimator is to choose."""
        if not isinstance(self.n_components, str):
            return whitening.count_components(self.n_components)
        # With the linear kernel, a dropped direction would be a lost source.
        return whitening.rank if self.kernel == "linear" else None


class Supervised(NamedTuple):
    """A fit that has seen labels. Its output is the whitened rows times `matrix`."""

    rows: TrainingRows
    discriminant: Discriminant
    matrix: Array


class KernelTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    n_components_: int
    _projection: Projection

    @abstractmethod
    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Supervised | None:
        """Fit, and return what it takes to hold rows out, unless no label has shaped the output."""

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return the components of the training rows.

        A fit to labels draws each training row towards its class, so a classifier would learn
        classes that are tighter than new rows will be. Each row therefore gets the components that
        it would have had if the fit had left it out. As with `sklearn.preprocessing.TargetEncoder`,
        the result then differs from ``fit(X, y).transform(X)``. Without labels the two are equal.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            The class of each row, as in `fit`.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Copies of a row are left out together.

        Returns
        -------
        components : ndarray of shape (n_samples, n_components)
            They are float32 if `X` is, and else float64.
        """
        if (fit := self._fit(X, y, sample_weight)) is None:
            return self._transform(self._read_new(X))
        table, places = fit.rows.table, fit.rows.places
        found = fit.discriminant.hold_out(fit.rows, fit.matrix).astype(table.dtype, copy=False)[
            places
        ]
        found[places < 0] = self._projection(table[np.flatnonzero(places < 0)])
        return self._finish(found)

    def transform(self, X: Any) -> Array:
        """Compute the components of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        components : ndarray of shape (n_samples, n_components)
            They are float32 if `X` is, and else float64.
        """
        return self._transform(self._read_new(X))

    def _transform(self, table: Matrix) -> Array:
        return self._finish(self._projection(table, table.dtype))

    def _finish(self, components: Array) -> Array:
        return components

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
