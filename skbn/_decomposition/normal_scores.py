"""The monotone map that gives each component a standard normal distribution."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from skbn._decomposition.training_rows import weighted_quantiles
from skbn._kernels.jit import Array

_LEVELS = (np.arange(100) + 0.5) / 100  # finer ones would follow chance
_SCORES = ndtri(_LEVELS)
_BOUND = 3.0  # the score of the training rows' extremes, and of anything beyond them
_TIED = 1e-7  # of a component's unit deviation: rounding may part equal rows by less


class NormalScores(NamedTuple):
    """For each component, the increasing corners of a piecewise linear map."""

    quantiles: list[Array]
    scores: list[Array]

    @classmethod
    def fit(cls, components: Array, shares: Array) -> "NormalScores":
        fitted, scores = cls([], []), np.r_[-_BOUND, _SCORES, _BOUND]
        for values in components.T:
            inner = weighted_quantiles(values, shares, _LEVELS)
            quantiles = np.r_[values.min(), inner, values.max()]
            # Equal quantiles become one corner, at the mean of their scores.
            corners = np.r_[0, np.cumsum(np.diff(quantiles) > _TIED)]
            sizes = np.bincount(corners)
            fitted.quantiles.append(np.bincount(corners, quantiles) / sizes)
            fitted.scores.append(np.bincount(corners, scores) / sizes)
        return fitted

    def apply(self, components: Array) -> Array:
        """Map the components to their scores, in place."""
        return _interpolate(components, self.quantiles, self.scores)

    def undo(self, scores: Array) -> Array:
        return _interpolate(scores.astype(float), self.scores, self.quantiles)


def _interpolate(table: Array, sources: list[Array], targets: list[Array]) -> Array:
    for column, source, target in zip(table.T, sources, targets, strict=True):
        column[:] = np.interp(column, source, target)
    return table
