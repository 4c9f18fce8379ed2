"""The distinct values of a continuous variable, and which of them a network must not hold."""

from typing import NamedTuple, Self

import numpy as np

from skbn._kernels.jit import Array

FEWEST_SHARING = 5  # rows behind a stored value, as statistical offices commonly ask of a cell
_ROUND_DIGITS = 2  # a figure of so few, such as 89 or 52,000, points to nobody
_ROUNDING = 1e-12  # of a double that has been through a few sums


class Tally(NamedTuple):
    values: Array  # float64 (values,), rising
    weights: Array  # float64 (values,), positive
    n_rows: Array  # (values,): that share each; under 1 if it only stands in for earlier rows

    @classmethod
    def of(cls, numbers: Array, weights: Array | None = None) -> Self:
        """Tally the numbers that are neither missing nor absent."""
        is_known = np.isfinite(numbers)
        if weights is None:
            values, n_rows = np.unique(numbers[is_known], return_counts=True)
            return cls(values, n_rows.astype(float), n_rows)
        values, places = np.unique(numbers[is_known], return_inverse=True)
        shared = as_numbers_of_rows(weights[is_known])
        return cls(values, np.bincount(places, weights[is_known]), np.bincount(places, shared))

    def is_private(self, places: Array) -> Array:
        """Mark the values that few rows share, and that are no round figures."""
        n_rows = self.n_rows[places]
        is_rare = (n_rows >= 1) & (n_rows < FEWEST_SHARING)
        rare = self.values[places[is_rare]]
        is_rare[is_rare] = np.abs(round_off(rare) - rare) > _ROUNDING * np.abs(rare)
        return is_rare


def as_numbers_of_rows(weights: Array | None) -> Array | None:
    """Whole weights count rows. A row of any other weight is one row, however heavy."""
    return None if weights is None or (weights % 1).any() else weights


def round_off(numbers: Array) -> Array:
    """Return the nearest round figures."""
    return np.array([float(f"{number:.{_ROUND_DIGITS}g}") for number in numbers.tolist()])
