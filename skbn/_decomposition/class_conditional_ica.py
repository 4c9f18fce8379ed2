"""Naive Bayes on components that are independent within each class."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from skbn._decomposition.base import ICAEstimator
from skbn._decomposition.blocks import split_rows
from skbn._decomposition.calibration import Calibration
from skbn._decomposition.class_models import ClassFitter, log_likelihoods
from skbn._decomposition.contrasts import CONTRASTS
from skbn._decomposition.discriminant import Discriminant
from skbn._decomposition.docs import with_shared_docs
from skbn._decomposition.rotation import count_rotation_rows, warn_unless_converged
from skbn._decomposition.separating import complete_basis
from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array
from skbn._parameters import with_parameters
from skbn._validation import all_or_nothing, check_flag, make_rng

_MOST_CLASSES_AT_FULL_SIZE = 4  # more classes share the rows that so many would get


@with_shared_docs
@with_parameters()
class ClassConditionalICA(ClassifierMixin, ICAEstimator):
    """Naive Bayes with one ICA per class.

    The shared components are the kernel discriminants, followed by the leading kernel principal
    components if more are wanted. Each class gets its own unmixing matrix W of them, and
    log p(x | class) is log det W plus the log densities of the results.

    Parameters
    ----------
    n_components : int, float, "auto" or None, default="auto"
        A count, a share of the kernel's variance, or None for the full rank. "auto" is one fewer
        than there are classes, or the full rank for the linear kernel.
    gamma : float, {"scale", "auto"} or None, default=None
        The kernel coefficient, applied after standardising. None chooses as
        `KernelFisherDiscriminant` does. "scale" and "auto" are as in `sklearn.svm.SVC`.
    contrast : {"skew", "logcosh", "exp", "cube", "hsic"}, default="skew"
        How ICA measures independence. "hsic" sees any kind of dependence, and is the slowest.
    calibrate : bool, default=True
        Whether to correct the probabilities by a temperature and an intercept for each class,
        which are fitted on held-out rows.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    temperature_ : float
        What the log likelihoods are divided by.
    n_iter_ : int
        The most iterations that ICA took in any class.
    {attributes}

    References
    ----------
    Bressan and Vitrià (2002). Improving naive Bayes using class-conditional ICA. Advances in
    Artificial Intelligence, IBERAMIA.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skbn import ClassConditionalICA
    >>> X, y = load_wine(return_X_y=True)
    >>> ClassConditionalICA(random_state=0).fit(X, y).predict(X[:3])
    array([0, 0, 0])
    """

    calibrate: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a model of the rows in each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. A weight of 2 is the same as the row given twice.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with all_or_nothing(self):
            self._check_parameters(CONTRASTS)
            check_flag("calibrate", self.calibrate)
            rng, rows = make_rng(self.random_state), self._read_labelled(X, y, sample_weight)
            discriminant = self._fit_discriminant(rows, None, rng)
            components, rows = self._fit_components(rows, discriminant, rng)
            fitter = ClassFitter(self.contrast, self.max_iter, self.tol, rng)
            self._models = fitter.fit(components, rows)
            warn_unless_converged([model.rotation for model in self._models], self.max_iter)
            self.n_iter_ = max(model.rotation.n_iter for model in self._models)
            self._calibration = Calibration(1.0, np.log(rows.priors))
            if self.calibrate:
                self._calibration = fitter.calibrate(components, rows)
            self.temperature_ = self._calibration.temperature
        return self

    def _fit_components(
        self, rows: TrainingRows, discriminant: Discriminant, rng: np.random.Generator
    ) -> tuple[Array, TrainingRows]:
        """Set the projection. Return the rows that the classes are fitted on, and their components.

        A row's discriminants come from the regression without it, so that they spread as those of
        new rows will.
        """
        whitening, directions = discriminant.whitening, discriminant.directions
        n_leading, lengths = directions.shape[1], np.linalg.norm(directions, axis=0)
        count = self._count_components(whitening) or n_leading
        further = complete_basis(directions, max(count - n_leading, 0))
        basis = np.hstack([directions / lengths, further])[:, :count]
        self._projection, self.n_components_ = whitening.projection.then(basis), basis.shape[1]

        most = count_rotation_rows(count) * min(rows.n_classes, _MOST_CLASSES_AT_FULL_SIZE)
        sample = rows.sample(most, rng)
        return discriminant.hold_out(sample, basis), sample

    def predict_log_proba(self, X: Any) -> Array:
        """Compute the log probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of ``classes_``.
        """
        table = self._read_new(X)
        out = np.empty((table.shape[0], len(self.classes_)), table.dtype)
        for part in split_rows(len(out), max(self.n_components_, len(self.classes_))):
            components = self._projection(table[part])
            out[part] = self._calibration(log_likelihoods(self._models, components))
        out[np.exp(out) == 1] = 0  # so that it is the log of predict_proba in float32 too
        return out

    def predict_proba(self, X: Any) -> Array:
        """Compute the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of ``classes_``.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        """Find the most probable class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each is one of ``classes_``.
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]
