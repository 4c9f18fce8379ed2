"""Fisher's discriminant on whitened kernel components, as ridge regression on the classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Whitening, fix_signs
from skbn._kernels.jit import Array

_ROUNDING = 1e-9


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

    def limit_moves(self, fitted: Array, left_out: Array, rows: TrainingRows) -> Array:
        """Return the left-out discriminants of all the rows, but with no class past the centre.

        Leaving a row out moves it away from its class. In a direction that knows less of the
        classes than that, the move itself would give the class away.
        """
        targets, moves = self._decomposition[1][rows.labels], left_out - fitted
        known, lost = rows.shares @ (targets * fitted), -rows.shares @ (targets * moves)
        return fitted + moves * (known.clip(0) / np.maximum(lost, known).clip(1e-300))

    def hold_out(self, rows: TrainingRows, matrix: Array, white: Array | None = None) -> Array:
        """Return the whitened rows times `matrix`, as if the fit had not seen each row.

        Each column of `matrix` either combines the discriminants, or lies across them. `white` are
        the whitened rows, if they are at hand.
        """
        projection, variances = self.whitening.projection, self.whitening.variances
        mixing = np.linalg.lstsq(self.directions, matrix)[0]
        across = matrix - self.directions @ mixing
        count = np.flatnonzero(np.abs(across).max(axis=1) > _ROUNDING).max(initial=-1) + 1
        unexplained = self.whitening.total_variance - variances.sum()
        fitted, left_out = np.empty((2, len(rows), len(mixing)))
        found = np.empty((len(rows), matrix.shape[1]))
        for part, values in rows.blocks(projection.width):
            block = projection(values) if white is None else white[part]
            fitted[part] = block @ self.directions
            left_out[part] = self.leave_each_out(block, rows, part)
            # A row draws each principal axis towards itself, by what it has along the weaker ones.
            squares = block**2 * variances
            beyond = squares.sum(axis=1)[:, None] + unexplained - squares[:, :count].cumsum(axis=1)
            kept = (1 - rows.unit_shares[part, None] * beyond / variances[:count]).clip(0)
            found[part] = block[:, :count] * kept @ across[:count]
        found += self.limit_moves(fitted, left_out, rows) @ mixing
        return found
