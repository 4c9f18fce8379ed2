"""The kernel Fisher discriminant."""

from typing import Any, Self

from sklearn.utils import Tags

from skbn._decomposition.base import KernelTransformer, Supervised
from skbn._decomposition.docs import with_shared_docs
from skbn._parameters import with_parameters
from skbn._validation import all_or_nothing, check_number, make_rng


@with_shared_docs
@with_parameters()
class KernelFisherDiscriminant(KernelTransformer):
    """The directions in the feature space of a kernel that best separate the classes.

    There is one fewer than there are classes. The bandwidth and the regularisation are those with
    which naive Bayes does best on rows that are left out one at a time, which is found in closed
    form and on at most 10,000 rows. The fit uses the `n_landmarks` leading kernel components, with
    either solver.

    `fit_transform` holds each row out, so it differs from ``fit(X, y).transform(X)``.

    Parameters
    ----------
    gamma : float, {"scale", "auto"} or None, default=None
        The kernel coefficient, applied after standardising. None tries 1/4, 1, 2 and 4 over the
        median squared distance for "rbf", the median distance for "laplacian", and else
        n_features. It also tries the columns weighted by their relevance to the class. "scale" and
        "auto" are as in `sklearn.svm.SVC`.
    alpha : float or None, default=None
        The ridge penalty, relative to the kernel's mean variance. None tries 0.1 to 100.
    {parameters}

    Attributes
    ----------
    alpha_ : float
        The ridge penalty used.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    {attributes}

    References
    ----------
    Mika, Rätsch, Weston, Schölkopf and Müller (1999). Fisher discriminant analysis with kernels.
    Neural Networks for Signal Processing IX, 41–48.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skbn import KernelFisherDiscriminant
    >>> KernelFisherDiscriminant().fit_transform(*load_wine(return_X_y=True)).shape
    (178, 2)
    """

    alpha: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the directions that separate the classes.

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
        self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Supervised:
        with all_or_nothing(self):
            self._check_kernel_parameters()
            check_number("alpha", self.alpha, 0, open_low=True, also=[None])
            rng, rows = make_rng(self.random_state), self._read_labelled(X, y, sample_weight)
            found = self._fit_discriminant(rows, self.alpha, rng)
            self._projection = found.whitening.projection.then(found.directions)
            self.alpha_, self.n_components_ = found.alpha, self._projection.n_outputs
        return Supervised(rows, found, found.directions)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
