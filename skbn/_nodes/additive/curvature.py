"""What the training rows say of a regression's parameters, as a normal distribution."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import LinAlgError, cholesky, lapack

from skbn._kernels.jit import Array
from skbn._nodes.fields import Fields

_TRUST = 0.25  # of the ridges, for intervals: `for_intervals` says why
_DIGITS = 5  # that are kept of the root: they settle the width of an interval, and no more


@dataclass(frozen=True, eq=False)
class Curvature:
    """The Hessian of a penalised loss, for a matrix of parameters.

    It is the Kronecker product of `of_rows` and `of_columns`, plus a ridge for each row. A matrix
    of one column has its exact Hessian, and more columns make a large one affordable.
    """

    of_rows: Array  # float64 (rows, rows)
    of_columns: Array  # float64 (columns, columns)
    ridges: Array  # float64 (rows,), positive

    @cached_property
    def _factors(self) -> tuple[Array, Array, Array]:
        """The parameters vary as `left @ noise @ right.T`, where the noise has these variances."""
        strengths, right = self.of_columns[0], np.ones((1, 1))
        if len(strengths) > 1:
            strengths, right = np.linalg.eigh(self.of_columns)
        ridges = self.ridges + 1e-11 * strengths[-1] * self.of_rows.diagonal()
        if len(strengths) == 1:
            root = _find_root(strengths * self.of_rows, ridges)
            return lapack.dtrtri(root, overwrite_c=True)[0], np.ones((len(ridges), 1)), right
        scales = ridges**-0.5
        sizes, left = np.linalg.eigh(self.of_rows * np.outer(scales, scales))
        return scales[:, None] * left, 1 / (1 + np.outer(sizes.clip(0), strengths.clip(0))), right

    def solve(self, gradient: Array) -> Array:
        """Return the inverse Hessian times a flattened matrix."""
        left, variances, right = self._factors
        rotated = left.T @ gradient.reshape(variances.shape) @ right
        return (left @ (variances * rotated) @ right.T).ravel()

    def draw(self, rng: np.random.Generator) -> Array:
        """Return a flattened deviation from the fitted parameters."""
        left, variances, right = self._factors
        return (left @ rng.normal(0, np.sqrt(variances)) @ right.T).ravel()

    def count_settled(self) -> Array:
        """Return how many of each row's parameters the data settle, and not the ridge."""
        left, variances, _ = self._factors
        return (len(self.of_columns) - self.ridges * (left**2 @ variances.sum(axis=1))).clip(0)

    @property
    def size(self) -> int:
        return len(self.ridges) * len(self.of_columns)

    def for_intervals(self, share: float) -> Self:
        """Return what that share of the rows would say, under weaker ridges.

        The ridges were learned from the same rows. Trusted in full, they give too short intervals.
        """
        return replace(self, of_columns=share * self.of_columns, ridges=_TRUST * self.ridges)

    def with_full_ridges(self) -> Self:
        """Return it with the ridges that it had before `for_intervals`."""
        return replace(self, ridges=self.ridges / _TRUST)

    def to_fields(self) -> dict[str, Any]:
        jitter = 1e-9 * (self.of_rows.diagonal() + self.ridges)
        root = _find_root(self.of_rows, jitter).T[np.tril_indices(len(self.ridges))]
        rounded = np.array([[float(f"{entry:.{_DIGITS}g}") for entry in root.tolist()]])
        return {"root": rounded, "columns": self.of_columns, "ridges": self.ridges[None]}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        ridges, of_columns = fields.numbers("ridges").ravel(), fields.numbers("columns")
        entries, size = fields.numbers("root").ravel(), len(ridges)
        if not (
            len(entries) == size * (size + 1) // 2
            and of_columns.shape == (len(of_columns),) * 2
            and (np.abs(np.concatenate([entries, ridges, of_columns.ravel()])) < 1e100).all()
            and (ridges > 0).all()
            and np.linalg.eigvalsh(of_columns)[0] >= -1e-9 * np.abs(of_columns).max()
        ):
            raise ValueError(
                f"The curvature of {fields.name!r} needs positive ridges, a triangular root with "
                "a row for each, and a square matrix of columns with no negative direction."
            )
        root = np.zeros((size, size))
        root[np.tril_indices(size)] = entries
        return cls(root @ root.T, of_columns, ridges)


def _find_root(hessian: Array, ridges: Array) -> Array:
    """Return the upper Cholesky factor of their sum."""
    penalised = hessian + np.diag(ridges)
    try:  # transposed, it is laid out as LAPACK wants it, and is not copied
        return cholesky(penalised.T, overwrite_a=True, check_finite=False)
    except LinAlgError:  # under weights of millions, rounding can outweigh the ridges
        error = np.abs(np.linalg.eigvalsh(hessian, "U")[0]) + 1e-12 * np.abs(hessian).max()
        return cholesky(hessian + np.diag(np.abs(ridges) + 2 * error))
