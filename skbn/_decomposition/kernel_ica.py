"""Kernel independent component analysis."""

from typing import Any, Self

from skbn._decomposition.base import ICAEstimator, KernelTransformer
from skbn._decomposition.docs import with_shared_docs
from skbn._decomposition.kernel import sample_rows
from skbn._decomposition.rotation import count_rotation_rows, find_rotation, warn_unless_converged
from skbn._validation import RandomState, all_or_nothing, make_rng


@with_shared_docs
class KernelICA(KernelTransformer, ICAEstimator):
    """Independent components in the feature space of a kernel.

    The centred kernel is whitened by its leading eigenvectors, and the result rotated to be as
    independent as possible, which is what naive Bayes assumes of its features.

    Parameters
    ----------
    n_components : int, float or "auto", default="auto"
        A count, or a share of the kernel's variance. "auto" is the full rank of a linear kernel,
        and else 90% of the variance, up to one component per 15 rows within a range of 50 to 100.
    gamma : float or None, default=None
        The kernel coefficient, applied after standardising. None is 3 / the median non-zero
        squared distance for "rbf", 3 / the median distance for "laplacian", and else
        1 / n_features.
    {parameters}

    Attributes
    ----------
    n_iter_ : int
        The iterations that ICA took.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from skbn import KernelICA
    >>> X, y = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    >>> make_pipeline(KernelICA(random_state=0), GaussianNB()).fit(X, y).score(X, y)
    1.0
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of `X`, of shape (n_samples, n_features). `y` is ignored."""
        with all_or_nothing(self):
            self._check_parameters()
            rng, rows = make_rng(self.random_state), self._read_training(X)
            most = min(max(len(rows) // 15, 50), 100)
            whitening = self._fit_whitening(rows, sharpness=3.0, share=0.9, most=most, rng=rng)
            white = whitening(
                rows[sample_rows(len(rows), count_rotation_rows(self.n_components_), rng)]
            )
            rotation = find_rotation(white, self.contrast, self.max_iter, self.tol, rng)
            warn_unless_converged([rotation], self.max_iter)
            self._projection, self.n_iter_ = whitening.then(rotation.matrix), rotation.n_iter
        return self
