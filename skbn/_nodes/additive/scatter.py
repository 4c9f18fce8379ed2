"""Least squares for a number's mean, in turn with a regression for the size of its residuals."""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.design import Role
from skbn._nodes.additive.effort import Effort
from skbn._nodes.additive.growth import RIDGES, Regression
from skbn._nodes.additive.solver import Prior, revise_ridges

_OF_SPREAD = 0.02, 150.0, 40.0, 300.0  # the usual ridges, by `Role`
FURTHEST_SPREAD = 3.0  # of a row's logarithm, from the usual one
LEAST_SPREAD = 1e-7  # standardised, below which residuals are rounding
WILD = 6.0  # mean sizes of a residual, beyond which its row counts for less
_TRUST_IN_SPREAD = 0.75  # in full, it would leave the mean of the noisiest rows to the others
_LEAST_NOISE = 0.3  # the variance of a residual's relative size, which is 1/3 even if it is uniform
_SPREAD_STEPS, _MOST_TURNS, _WORTH_A_TURN = 3, 8, 0.7  # the last: what it leaves of the noise


class Part(NamedTuple):
    """One of the two regressions."""

    coefficients: Array  # float64 (its columns,)
    curvature: Curvature
    fitted: Array  # float64 (padded rows,)


def _settle(
    gram: Array, sums: Array, prior: Prior, ridges: Array, n_revisions: int
) -> tuple[Array, Curvature]:
    """Solve normal equations of unit noise, under ridges that are revised from these."""
    curvature = Curvature(gram, np.ones((1, 1)), ridges)
    curvature = revise_ridges(prior, curvature.solve(sums), curvature, n_revisions)
    return curvature.solve(sums), curvature


def measure_size(residuals: Array, weights: Array) -> float:
    """Return their mean size, in which a wild one counts as if it were less so."""
    sizes, size = np.abs(residuals), np.inf
    for _ in range(_MOST_TURNS):
        before, size = size, float(weights @ np.minimum(sizes, WILD * size) / weights.sum())
        if size > _WORTH_A_TURN * before:
            break
    return max(size, LEAST_SPREAD)


def fit_spread(blocks: TrainingBlocks, residuals: Array) -> Part:
    """Regress the logarithm of the residuals' size, by a gamma model's scoring steps."""
    chosen, weights = blocks.design.spread_columns, blocks.weights
    prior = Prior(*(field[chosen] for field in blocks.design.find_prior(_OF_SPREAD)))
    sizes = np.abs(residuals) / measure_size(residuals, weights)
    gram, fitted = blocks.sum_squares(None, chosen), np.zeros(len(weights))
    coefficients, ridges = np.zeros(len(chosen)), prior.usual
    for step in range(_SPREAD_STEPS):
        errors = np.minimum(sizes * np.exp(-fitted), WILD) - 1
        noise = max(weights @ errors**2 / weights.sum(), _LEAST_NOISE)
        sums = (gram @ coefficients + blocks.correlate(errors, chosen)) / noise
        if step == 0:
            coefficients, curvature = _settle(gram / noise, sums, prior, ridges, 2)
        else:
            curvature = Curvature(gram / noise, np.ones((1, 1)), curvature.ridges)
            coefficients = curvature.solve(sums)
        fitted = blocks.predict(coefficients, chosen).clip(-FURTHEST_SPREAD, FURTHEST_SPREAD)
    return Part(coefficients, curvature, fitted)


def trust(sizes: Array) -> Array:
    """Return what each row counts for, given its residual in mean sizes."""
    return 1 / (np.abs(sizes) / WILD).clip(1) ** 2


def weigh_residuals(residuals: Array, spreads: Array, weights: Array) -> tuple[Array, float]:
    """Return the precision of each row's target, and the usual size of a scaled residual."""
    scaled = residuals * np.exp(-spreads)
    size = measure_size(scaled, weights)
    factors = trust(scaled / size) * np.exp(-2 * _TRUST_IN_SPREAD * spreads)
    return factors / max(weights @ (factors * residuals**2) / weights.sum(), LEAST_SPREAD**2), size


def fit_mean(fit: Regression, target: Array, spreads: Array, effort: Effort) -> Part:
    """Each turn weighs the rows by the last residuals, until a few wrong rows have lost their hold."""
    blocks, residuals = fit.blocks, fit.residuals[0]
    groups, levels, usual = blocks.design.find_prior(RIDGES)
    prior = Prior(groups, levels, np.where(levels == Role.INTERCEPT, usual, usual / fit.variance))
    ridges, size = prior.usual, math.inf
    for _ in range(_MOST_TURNS):
        before, (precisions, size) = size, weigh_residuals(residuals, spreads, blocks.weights)
        if size > _WORTH_A_TURN * before:
            break
        gram, sums = blocks.sum_squares(precisions), blocks.correlate(precisions * target)
        coefficients, curvature = _settle(gram, sums, prior, ridges, 2 * effort.n_revisions)
        ridges = curvature.ridges
        fitted = blocks.predict(coefficients)
        residuals = target - fitted
    return Part(coefficients, curvature, fitted)
