"""Smooth one-dimensional densities of standardised signals, tabulated on a grid."""

import numpy as np
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from skbn._kernels.jit import Array

_GRID = np.linspace(-8, 8, 321)  # in deviations; far finer than any bandwidth
_STEP = _GRID[1] - _GRID[0]
# A heavy-tailed density worth this many rows keeps one stray value from vetoing a class.
_PRIOR_ROWS = 20
_TAIL_FREEDOM = 4  # of Student's t: heavy tails, but still a variance


def _log_tail(values: Array) -> Array:
    return stats.t.logpdf(values, _TAIL_FREEDOM)


def fit_densities(signals: Array, row_counts: Array) -> Array:
    """Return each column's kernel density estimate, as a log ratio to the heavy-tailed density."""
    n_rows = row_counts.sum()
    bandwidth = 1.06 * n_rows**-0.2  # Silverman's rule
    edges = np.append(_GRID, _GRID[-1] + _STEP) - _STEP / 2
    counts = np.array([np.histogram(column, edges, weights=row_counts)[0] for column in signals.T])
    smooth = gaussian_filter1d(counts, bandwidth / _STEP, mode="constant") / _STEP
    smooth[:, [0, -1]] = 0  # so that only the tail is left beyond the grid
    return np.log((smooth / np.exp(_log_tail(_GRID)) + _PRIOR_ROWS) / (n_rows + _PRIOR_ROWS))


def log_density(signals: Array, ratios: Array) -> Array:
    """Return each row's sum, over the columns, of the log densities that `fit_densities` found."""
    total = _log_tail(signals).sum(axis=1)
    for column, ratio in zip(signals.T, ratios, strict=True):
        total += np.interp(column, _GRID, ratio)
    return total
