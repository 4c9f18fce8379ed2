"""Kernel independent component analysis."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from skbn._decomposition.base import ICAEstimator, KernelTransformer, Supervised
from skbn._decomposition.conditional import unmix
from skbn._decomposition.contrasts import CONTRASTS
from skbn._decomposition.docs import with_shared_docs
from skbn._decomposition.normal_scores import NormalScores
from skbn._decomposition.preimage import PreImage
from skbn._decomposition.rotation import (
    Rotation,
    count_rotation_rows,
    find_rotation,
    warn_unless_converged,
)
from skbn._decomposition.separating import unmix_discriminants_first
from skbn._decomposition.spectrum import count_without_labels, warn_if_flat
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Whitening
from skbn._kernels.jit import Array
from skbn._parameters import with_parameters
from skbn._validation import all_or_nothing, check_option, make_rng

_SHARPNESS = 1.5  # `gamma` times the median distance, when there are no labels to choose by
# ICA seeks components that are large on a few rows each, and spreads the signal of the principal
# axes over all of them. A small table cannot afford that, so there "auto" holds them near those
# axes. This is the pull times the square root of the rows.
_PULL = 20.0
_QUANTILE_ROWS = 50_000  # some hundreds for each of the levels


@with_shared_docs
@with_parameters()
class KernelICA(KernelTransformer, ICAEstimator):
    """Independent components in the feature space of a kernel.

    The centred kernel is whitened by its leading eigenvectors, and the result is unmixed to be as
    independent as possible. Naive Bayes assumes that of its features within each class, which is
    what ``contrast="conditional"`` aims at. That contrast puts the directions that separate the
    classes first. Its `fit_transform` holds each row out, and so differs from
    ``fit(X, y).transform(X)``.

    Parameters
    ----------
    n_components : int, float, "auto" or None, default="auto"
        A count, a share of the kernel's variance, or None for the full rank. For the linear
        kernel, "auto" is the full rank too. For other kernels it is 90% of the variance but at
        most 16 components, or up to 100 if the kernel's spectrum has a gap there, less any that
        would not carry over to new rows; and the fewer the rows, the nearer the "skew" contrast
        then stays to the principal axes. With the conditional contrast it is one fewer than there
        are classes, plus any further ones that lower the held-out log loss of naive Bayes.
    gamma : float, {"scale", "auto"} or None, default=None
        The kernel coefficient, applied after standardising. None is 1.5 / the median non-zero
        squared distance for "rbf", 1.5 / the median distance for "laplacian", and else
        1 / n_features. With the conditional contrast, None chooses as `KernelFisherDiscriminant`
        does. "scale" and "auto" are as in `sklearn.svm.SVC`.
    contrast : {"skew", "logcosh", "exp", "cube", "hsic", "conditional"}, default="skew"
        How ICA measures independence. "hsic" sees any kind of dependence, and is the slowest.
        "conditional" needs `y`, and makes the components uncorrelated within every class at once.
    output_distribution : {"auto", "normal"} or None, default="auto"
        "normal" maps each component to the normal scores of its training quantiles, between -3
        and 3. None leaves the components as they are. "auto" is "normal", except with the linear
        kernel or the conditional contrast.
    {parameters}

    Attributes
    ----------
    n_iter_ : int
        The iterations that ICA took.
    components_ : ndarray of shape (n_components, n_features)
        For the linear kernel, the unmixing matrix: ``(X - mean_) @ components_.T`` is the output,
        before any map to normal scores.
    mixing_ : ndarray of shape (n_features, n_components)
        For the linear kernel, the way back.
    mean_ : ndarray of shape (n_features,)
        For the linear kernel, the mean of the training rows.
    classes_ : ndarray of shape (n_classes,)
        With the conditional contrast, the labels.
    {attributes}

    References
    ----------
    Yang, Gao, Zhang and Yang (2005). Kernel ICA: an alternative formulation and its application to
    face recognition. Pattern Recognition 38, 1784–1787.

    Pham and Cardoso (2001). Blind separation of instantaneous mixtures of nonstationary sources.
    IEEE Transactions on Signal Processing 49, 1837–1848. This has the conditional contrast.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from skbn import KernelICA
    >>> X, y = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    >>> ica = KernelICA(contrast="conditional", random_state=0)
    >>> make_pipeline(ica, GaussianNB()).fit(X, y).score(X, y)
    1.0
    """

    output_distribution: str | None = "auto"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the independent components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), default=None
            The class of each row for ``contrast="conditional"``. Any other contrast ignores it.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. A weight of 2 is the same as the row given twice.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Supervised | None:
        with all_or_nothing(self):
            self._check_parameters([*CONTRASTS, "conditional"])
            check_option("output_distribution", self.output_distribution, ["auto", "normal", None])
            rng, supervised = make_rng(self.random_state), None
            if self.contrast == "conditional":
                rows = self._read_labelled(X, y, sample_weight)
                discriminant = self._fit_discriminant(rows, None, rng)
                whitening = discriminant.whitening
                count = self._count_components(whitening)
                if self.kernel == "linear" and count == whitening.rank:
                    # The sources are what is wanted, and this only turns the columns.
                    rotation = unmix(rows, whitening, np.eye(count), self.max_iter, self.tol)
                else:
                    rotation = unmix_discriminants_first(
                        rows, discriminant, count, self.max_iter, self.tol, rng
                    )
                    supervised = Supervised(rows, discriminant, rotation.matrix)
            else:
                rows = self._read_training(X, sample_weight)
                whitening, rotation = self._unmix(rows, rng)
            warn_unless_converged([rotation], self.max_iter)
            self._projection = whitening.projection.then(rotation.matrix)
            self.n_components_, self.n_iter_ = self._projection.n_outputs, rotation.n_iter
            self._scores = self._fit_scores(rows, rng)
            self.__dict__.pop("_preimage", None)  # that of an earlier fit
            if self.kernel == "linear":
                self._keep_linear_maps(rows)
        return supervised

    def _read_labelled(self, X: Any, y: Any, sample_weight: Any) -> TrainingRows:
        if y is None:
            raise ValueError(
                'KernelICA(contrast="conditional") requires y to be passed, but the target y is '
                "None. Pass the classes, or choose another contrast."
            )
        return super()._read_labelled(X, y, sample_weight)

    def _unmix(self, rows: TrainingRows, rng: np.random.Generator) -> tuple[Whitening, Rotation]:
        kernel = self._fit_kernel(rows)
        sharpness = _SHARPNESS if kernel.is_of_distances else 1
        gamma = self._read_gamma(rows, kernel) or sharpness * kernel.base_gamma(rows, rng)
        self.gamma_, self.feature_weights_ = float(gamma), np.ones(rows.n_columns)
        whitening = self._solver.whiten(rows, kernel.with_gamma(gamma), rng)
        count = self._count_components(whitening) or count_without_labels(whitening, rows)
        if self.kernel != "linear":
            warn_if_flat(whitening, rows)
        sample = rows.sample(count_rotation_rows(count), rng)
        white = whitening.leading(count).projection(sample.values())
        is_chosen = self.n_components == "auto" and self.kernel != "linear"
        pull = _PULL / np.sqrt(sample.size) if is_chosen and self.contrast == "skew" else 0.0
        return whitening, find_rotation(
            white, sample.shares, self.contrast, self.max_iter, self.tol, rng, pull
        )

    def _fit_scores(self, rows: TrainingRows, rng: np.random.Generator) -> NormalScores | None:
        is_usual = self.kernel != "linear" and self.contrast != "conditional"
        if self.output_distribution is None or (
            self.output_distribution == "auto" and not is_usual
        ):
            return None
        sample = rows.sample(_QUANTILE_ROWS, rng)
        return NormalScores.fit(self._projection(sample.values()), sample.shares)

    def _keep_linear_maps(self, rows: TrainingRows) -> None:
        projection, scaling = self._projection, self._projection.kernel.scaling
        unmixing = projection.weights
        if projection.landmarks is not None:
            unmixing = projection.landmarks.T @ unmixing
        self.components_ = unmixing.T / scaling.scale
        self.mixing_ = (np.linalg.pinv(unmixing) * scaling.units).T
        self.mean_ = rows.moments()[0]

    def _finish(self, components: Array) -> Array:
        return components if self._scores is None else self._scores.apply(components)

    def inverse_transform(self, X: Any) -> Array:
        """Find the rows that have the given components.

        This is exact for the linear kernel at full rank. Any other kernel has no inverse, and gets
        an estimate: a regression from the components to the rows that the model keeps.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Components, as `transform` returns them.

        Returns
        -------
        rows : ndarray of shape (n_samples, n_features)
            The rows, in the units of the training columns.
        """
        check_is_fitted(self)
        given = check_array(X, dtype=[np.float64, np.float32], input_name="X")
        if given.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {given.shape[1]} columns, but n_components_ is {self.n_components_}."
            )
        components = given if self._scores is None else self._scores.undo(given)
        if hasattr(self, "mixing_"):
            return (components @ self.mixing_.T + self.mean_).astype(given.dtype)
        scaling = self._projection.kernel.scaling
        return (scaling.shift + self._preimage(components) * scaling.units).astype(given.dtype)

    @cached_property
    def _preimage(self) -> PreImage:
        return PreImage.learn(self._projection)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.contrast == "conditional"
        return tags
