"""Choosing the discriminant's kernel and ridge by how naive Bayes does on rows left out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skbn._decomposition.bayes import Bayes, is_clearly_lower, measure_losses
from skbn._decomposition.discriminant import Discriminant
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Solver, Whitening
from skbn._kernels.jit import Array

# `gamma` times the median distance, for the columns as they are and weighted by their relevance.
_SHARPNESSES, _WEIGHTED_SHARPNESSES = (0.25, 1.0, 2.0, 4.0), (0.25, 1.0, 4.0)
_ALPHAS = np.logspace(-1, 2, 7)  # half a decade apart, within which the fit hardly changes
_LOG_LOSS_WEIGHT = 0.1  # beside the Brier score; more buys a little calibration with accuracy
_TUNING_ROWS = 10_000  # every setting is fitted to them, and only the best to all
_IRRELEVANT_VARIANCE = 0.03  # left to a column that says nothing alone, as it may with others


class Tuned(NamedTuple):
    discriminant: Discriminant
    column_weights: Array


class _Trial(NamedTuple):
    loss: float
    row_losses: Array
    discriminant: Discriminant


@dataclass(frozen=True)
class Tuner:
    """`gamma` and `alpha` are chosen if they are None."""

    solver: Solver
    gamma: float | None
    alpha: float | None
    rng: np.random.Generator

    def fit(self, rows: TrainingRows, kernel: Kernel) -> Tuned:
        sample, weights = rows.sample(_TUNING_ROWS, self.rng), np.ones(rows.n_columns)
        # While tuning, the sample is the whole table.
        sample = replace(sample, unit_shares=sample.shares / sample.observations)
        searcher = self
        if self.gamma is not None or not kernel.has_gamma:
            gamma = self.gamma or kernel.base_gamma(sample, self.rng)
            best = self._try(sample, kernel.with_gamma(gamma))
        else:
            searcher = replace(self, solver=self.solver.for_trials(len(sample)))
            best, weights = searcher._search(sample, kernel)
        found = best.discriminant
        if len(sample) < len(rows) or searcher.solver != self.solver:
            whitening = self._whiten(rows, found.whitening.projection.kernel)
            found = Discriminant.fit(rows, whitening, found.alpha)
        return Tuned(found, weights)

    def _whiten(self, rows: TrainingRows, kernel: Kernel) -> Whitening:
        whitening = self.solver.whiten(rows, kernel, self.rng)
        if self.solver.keeps_all:
            return whitening
        return whitening.leading(self.solver.count_landmarks(kernel))

    def _search(self, rows: TrainingRows, kernel: Kernel) -> tuple[_Trial, Array]:
        """Return the best fit, and the weights of the columns in it."""
        best, scaling = self._try_each(rows, kernel, _SHARPNESSES), kernel.scaling
        if scaling.relevances.any():
            weights = _weigh_columns(scaling.relevances, scaling.variances)
            weighted = replace(kernel, scaling=scaling.weighted(weights))
            rival = self._try_each(rows, weighted, _WEIGHTED_SHARPNESSES)
            # The weights have seen every label, so a narrow lead would be an illusion.
            if is_clearly_lower(rival.row_losses, best.row_losses, rows):
                return rival, weights
        return best, np.ones(rows.n_columns)

    def _try_each(
        self, rows: TrainingRows, kernel: Kernel, sharpnesses: tuple[float, ...]
    ) -> _Trial:
        base = kernel.base_gamma(rows, self.rng)
        trials = (self._try(rows, kernel.with_gamma(base * factor)) for factor in sharpnesses)
        return min(trials, key=lambda trial: trial.loss)

    def _try(self, rows: TrainingRows, kernel: Kernel) -> _Trial:
        """Return the fit with the best ridge."""
        whitening = self._whiten(rows, kernel)
        white = whitening.projection(rows.values())
        means, trials = rows.class_means(white), []
        for alpha in _ALPHAS if self.alpha is None else [self.alpha]:
            fit = Discriminant(whitening, means, rows.priors, rows.size, float(alpha))
            left_out = fit.limit_moves(
                white @ fit.directions, fit.leave_each_out(white, rows), rows
            )
            log_joint = Bayes.fit(left_out, rows).log_joint(left_out)
            brier, log_loss = measure_losses(log_joint, rows.labels)
            losses = brier + _LOG_LOSS_WEIGHT * log_loss
            trials.append(_Trial(round(float(rows.shares @ losses), 9), losses, fit))
        return min(reversed(trials), key=lambda trial: trial.loss)  # a tie goes to more ridge


def _weigh_columns(relevances: Array, variances: Array) -> Array:
    """Return weights that share out the same total variance in proportion to the relevances."""
    squares = relevances / relevances.mean() + _IRRELEVANT_VARIANCE
    return np.sqrt(squares * variances.sum() / (squares @ variances))
