"""Least squares for a number's mean, and a regression for the size of its residuals."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from skbn._kernels.jit import Array
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.design import Role
from skbn._nodes.additive.growth import RIDGES, Regression
from skbn._nodes.additive.solver import Prior, revise_ridges

FURTHEST_SPREAD = 9.0  # of a row's logarithm from the usual one, which keeps the weights finite
LEAST_SPREAD = 1e-7  # standardised, below which residuals are rounding
_OF_SPREAD = 0.02, 150.0, 40.0, 300.0  # the usual ridges, by `Role`
_WILD = 6.0  # mean sizes of a residual, beyond which its row counts for less
_TRUST_IN_SPREAD = 0.75  # in full, it would leave the mean of the noisiest rows to the others
_LEAST_NOISE = 0.3  # the variance of a residual's relative size, which is 1/3 even if it is uniform
_SQUARE_PER_SIZE = math.pi / 2  # of normal residuals: their mean square over their mean size's
_MOST_STEPS, _SETTLED = 12, 0.2  # of scoring; the most that the last one moves a log spread
_MOST_REVISIONS = 10  # a strong bend takes so many to free itself from its usual ridge
_MOST_TURNS, _WORTH_A_TURN = 8, 0.7  # the second is what a turn must leave of the residuals' size


class Part(NamedTuple):
    """One of the two regressions."""

    coefficients: Array  # float64 (its columns,)
    curvature: Curvature
    fitted: Array  # float64 (padded rows,)


def measure_size(residuals: Array, weights: Array) -> float:
    """Return their mean size, in which a wild one counts as if it were less so."""
    sizes, size = np.abs(residuals), math.inf
    for _ in range(_MOST_TURNS):
        before, size = size, float(weights @ np.minimum(sizes, _WILD * size) / weights.sum())
        if size >= _WORTH_A_TURN * before:
            break
    return max(size, LEAST_SPREAD)


def fit_spread(fit: Regression) -> Part:
    """Regress the logarithm of the residuals' size, by the scoring steps of a gamma model."""
    blocks, residuals = fit.blocks, fit.residuals[0]
    chosen, weights = blocks.design.spread_columns, blocks.weights
    prior = Prior(*(field[chosen] for field in blocks.design.find_prior(_OF_SPREAD)))
    sizes = np.abs(residuals) / measure_size(residuals, weights)
    gram, fitted = blocks.sum_squares(None, chosen), np.zeros(len(weights))
    coefficients, ridges = np.zeros(len(chosen)), prior.usual
    for step in range(_MOST_STEPS):
        errors = np.minimum(sizes * np.exp(-fitted), _WILD) - 1
        noise = max(weights @ errors**2 / weights.sum(), _LEAST_NOISE)
        sums = gram @ coefficients + blocks.correlate(errors, chosen)
        n_revisions = 2 if step == 0 else 0
        coefficients, curvature = _solve(gram / noise, sums / noise, prior, ridges, n_revisions)
        ridges = curvature.ridges
        before, fitted = (
            fitted,
            blocks.predict(coefficients, chosen).clip(-FURTHEST_SPREAD, FURTHEST_SPREAD),
        )
        if np.abs(fitted - before).max() < _SETTLED:
            break
    return Part(coefficients, curvature, fitted)


def fit_mean(fit: Regression, target: Array, spreads: Array) -> Part:
    """Each turn weighs the rows by their last residuals, until wrong rows have lost their hold."""
    blocks, residuals, weights = fit.blocks, fit.residuals[0], fit.blocks.weights
    groups, levels, usual = blocks.design.find_prior(RIDGES)
    prior = Prior(groups, levels, np.where(levels == Role.INTERCEPT, usual, usual / fit.variance))
    ridges, size = prior.usual, math.inf
    for _ in range(_MOST_TURNS):
        scaled = residuals * np.exp(-spreads)
        before, size = size, measure_size(scaled, weights)
        if size > _WORTH_A_TURN * before:
            break
        precisions = _trust(scaled / size) * np.exp(-2 * _TRUST_IN_SPREAD * spreads)
        precisions /= max(weights @ (precisions * residuals**2) / weights.sum(), LEAST_SPREAD**2)
        gram, sums = blocks.sum_squares(precisions), blocks.correlate(precisions * target)
        coefficients, curvature = _solve(gram, sums, prior, ridges, _MOST_REVISIONS)
        ridges, fitted = curvature.ridges, blocks.predict(coefficients)
        residuals = target - fitted
    return Part(coefficients, curvature, fitted)


def join_curvatures(mean: Curvature, spread: Curvature) -> Curvature:
    ridges = np.append(mean.ridges, spread.ridges)
    return Curvature(block_diag(mean.of_rows, spread.of_rows), np.ones((1, 1)), ridges)


def step_further(
    blocks: TrainingBlocks, residuals: Array, sizes: Array, known: Curvature
) -> tuple[Array, Curvature]:
    """Return Newton's step of both regressions for new rows, whose usual `sizes` are known."""
    chosen, noise = blocks.design.spread_columns, _SQUARE_PER_SIZE - 1
    precisions = _trust(residuals / sizes) / (_SQUARE_PER_SIZE * sizes**2)
    errors = np.minimum(np.abs(residuals) / sizes, _WILD) - 1
    added = block_diag(blocks.sum_squares(precisions), blocks.sum_squares(None, chosen) / noise)
    pulls = blocks.correlate(precisions * residuals), blocks.correlate(errors, chosen) / noise
    curvature = Curvature(known.of_columns * known.of_rows + added, np.ones((1, 1)), known.ridges)
    return curvature.solve(np.concatenate(pulls)), curvature


def _trust(scaled: Array) -> Array:
    """Return what each row counts for, given its residual in mean sizes."""
    return 1 / (np.abs(scaled) / _WILD).clip(1) ** 2


def _solve(
    gram: Array, sums: Array, prior: Prior, ridges: Array, n_revisions: int
) -> tuple[Array, Curvature]:
    """Solve normal equations of unit noise, under ridges that are revised from these."""
    curvature = Curvature(gram, np.ones((1, 1)), ridges)
    curvature = revise_ridges(prior, curvature.solve(sums), curvature, n_revisions)
    return curvature.solve(sums), curvature
