"""Fisher's discriminant on whitened kernel components, as ridge regression on the classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Whitening, fix_signs
from skbn._kernels.jit import Array


@dataclass(frozen=True)
class Discriminant:
    """The ridge regression of centred one-hot classes on the components of a whitening."""

    whitening: Whitening
    class_means: Array  # (classes, components)
    priors: Array
    n_rows: float  # the effective number
    alpha: float

    @classmethod
    def fit(cls, rows: TrainingRows, whitening: Whitening, alpha: float) -> "Discriminant":
        means = whitening.projection.class_means(rows)
        return cls(whitening, means, rows.priors, rows.size, alpha)

    @cached_property
    def _shrinkage(self) -> Array:
        shares = self.whitening.variances / self.whitening.total_variance
        return shares / (shares + self.alpha / self.n_rows)

    @cached_property
    def _decomposition(self) -> tuple[Array, Array]:
        """The map from components to discriminants, and each class's target in the latter."""
        roots, class_roots = np.sqrt(self._shrinkage)[:, None], np.sqrt(self.priors)
        scaled = roots * self.class_means.T * class_roots
        directions, strengths, _ = np.linalg.svd(scaled, full_matrices=False)
        count = min(len(self.priors) - 1, max(int((strengths > 1e-8 * strengths[0]).sum()), 1))
        directions, squares = roots * fix_signs(directions[:, :count]), strengths[:count] ** 2
        return directions, self.class_means @ directions / np.where(squares > 0, squares, 1)

    @property
    def directions(self) -> Array:
        """The combinations of components that separate the classes best: at most classes - 1."""
        return self._decomposition[0]

    def leave_each_out(self, white: Array, rows: TrainingRows, part: slice = slice(None)) -> Array:
        """Return the discriminants of training rows, each from the regression on all the others."""
        directions, class_targets = self._decomposition
        targets = class_targets[rows.labels[part]]
        leverage = rows.unit_shares[part] * (1 + white**2 @ self._shrinkage)
        return targets - (targets - white @ directions) / np.maximum(1 - leverage, 1e-12)[:, None]
