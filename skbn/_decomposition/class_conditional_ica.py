"""Naive Bayes on components that are independent within each class."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin

from skbn._decomposition.base import ICAEstimator
from skbn._decomposition.density import fit_densities, log_density
from skbn._decomposition.docs import with_shared_docs
from skbn._decomposition.kernel import sample_rows, split_rows
from skbn._decomposition.rotation import count_rotation_rows, find_rotation, warn_unless_converged
from skbn._kernels.jit import Array
from skbn._validation import RandomState, all_or_nothing, make_rng


class _ClassModel(NamedTuple):
    mean: Array
    unmixing: Array
    densities: Array
    log_weight: float  # of the prior and the unmixing's determinant

    def log_joint(self, white: Array) -> Array:
        return self.log_weight + log_density((white - self.mean) @ self.unmixing, self.densities)


def _whiten_class(centred: Array, pooled: Array) -> Array:
    """Whiten by the class's covariance, shrunk to the `pooled` one as far as its rows are few."""
    prior_rows = len(pooled)
    variances, vectors = np.linalg.eigh(
        (centred.T @ centred + prior_rows * pooled) / (len(centred) + prior_rows)
    )
    return vectors / np.sqrt(variances)


@with_shared_docs
class ClassConditionalICA(ClassifierMixin, ICAEstimator):
    """Naive Bayes with one ICA per class (Bressan and Vitrià).

    After a shared kernel whitening, each class gets its own unmixing matrix W, and
    log p(x | class) is log det W plus the log densities of the components.

    Parameters
    ----------
    n_components : int, float or "auto", default="auto"
        A count, or a share of the kernel's variance. "auto" is 99% of it but at most 20
        components, or the full rank for a linear kernel.
    gamma : float or None, default=None
        The kernel coefficient, applied after standardising. None is 1 / the median non-zero
        squared distance for "rbf", 1 / the median distance for "laplacian", and else
        1 / n_features.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_iter_ : int
        The most iterations that ICA took in any class.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skbn import ClassConditionalICA
    >>> X, y = load_wine(return_X_y=True)
    >>> ClassConditionalICA(random_state=0).fit(X, y).predict(X[:3])
    array([0, 0, 0])
    """

    def __init__(
        self,
        n_components: int | float | str = "auto",
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        contrast: str = "skew",
        standardize: bool = True,
        eigen_solver: str = "auto",
        n_landmarks: int = 300,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: RandomState = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.contrast = contrast
        self.standardize = standardize
        self.eigen_solver = eigen_solver
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a model of the rows of `X` in each class of `y`."""
        with all_or_nothing(self):
            self._check_parameters()
            rng, (rows, labels) = make_rng(self.random_state), self._read_labelled(X, y)
            self._projection = self._fit_whitening(
                rows, sharpness=1.0, share=0.99, most=20, rng=rng
            )
            members = [np.flatnonzero(labels == label) for label in range(len(self.classes_))]
            most_rows = count_rotation_rows(self.n_components_)
            groups = [
                self._projection(rows[own[sample_rows(len(own), most_rows, rng)]])
                for own in members
            ]
            self._fit_classes(groups, np.bincount(labels) / len(labels), rng)
        return self

    def _fit_classes(self, groups: list[Array], priors: Array, rng: np.random.Generator) -> None:
        means = np.array([group.mean(axis=0) for group in groups])
        # The whole is white, so what is not between the classes is within them.
        within = np.eye(self.n_components_) - means.T @ (priors[:, None] * means)
        variances, vectors = np.linalg.eigh(within)
        pooled = vectors * np.maximum(variances, 0.01) @ vectors.T
        self._models, rotations = [], []
        for group, mean, prior in zip(groups, means, priors, strict=True):
            centred = group - mean
            unmixing = _whiten_class(centred, pooled)
            rotations.append(
                find_rotation(centred @ unmixing, self.contrast, self.max_iter, self.tol, rng)
            )
            unmixing = unmixing @ rotations[-1].matrix
            log_weight = np.log(prior) + np.linalg.slogdet(unmixing)[1]
            self._models.append(
                _ClassModel(mean, unmixing, fit_densities(centred @ unmixing), log_weight)
            )
        warn_unless_converged(rotations, self.max_iter)
        self.n_iter_ = max(rotation.n_iter for rotation in rotations)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the log probability of each class, of shape (n_samples, n_classes)."""
        rows = self._read_new(X)
        out = np.empty((len(rows), len(self.classes_)), rows.dtype)
        for chunk in split_rows(len(rows), self.n_components_):
            white = self._projection(rows[chunk])
            out[chunk] = log_softmax([model.log_joint(white) for model in self._models], axis=0).T
        out[np.exp(out) == 1] = 0  # so that it is the log of predict_proba in float32 too
        return out

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, of shape (n_samples, n_classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
