"""Checks of what an estimate of an effect rests on. The first two values are those compared."""

from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._effects.assignment import Doses
from skbn._effects.responses import Roles, list_cells
from skbn._effects.study import Study, Trial
from skbn._kernels.jit import Array


class Diagnostics(NamedTuple):
    overlap: float
    effective_sizes: Array  # (2,)
    balance: Array  # (covariates, 2): before weighting, and after
    robustness: float


def diagnose(study: Study, completed: Table, roles: Roles) -> Diagnostics:
    """`completed` are the rows of the first trial."""
    trial = study.trials[0]
    population, shares = study.find_population(trial), study.weigh(trial)[:2]
    overlap = (trial.assignment.find_reach(study.treated)[:2] @ population).min()
    contrasts = _list_contrasts(study, trial)
    balance = [
        _measure_balance(study, contrasts, list_cells(completed, v)) for v in roles.covariates
    ]
    return Diagnostics(
        float(overlap),
        1 / (shares**2 @ (1 / study.n_cases)),
        np.reshape(balance, (-1, 2)),
        float(np.mean([_find_robustness(study, each) for each in study.trials])),
    )


def _list_contrasts(study: Study, trial: Trial) -> Array:
    """Return (2, rows): what sets the values of the treatment apart, before weighting and after."""
    shares, assignment = study.weights / study.weights.sum(), trial.assignment
    if isinstance(assignment, Doses):
        doses = np.array([assignment.in_rows[0], assignment.surprises[0]])
        doses -= (doses @ shares)[:, None]
        return shares * doses / np.sqrt(doses**2 @ shares)[:, None]
    arms = assignment.has_value[:2] * shares
    both = np.array([arms / arms.sum(axis=1, keepdims=True), study.weigh(trial)[:2]])
    return both[:, 1] - both[:, 0]


def _measure_balance(study: Study, contrasts: Array, cells: Array) -> Array:
    """Return a standardised difference or a correlation, of a number or of its worst state."""
    shares = study.weights / study.weights.sum()
    centred = cells - (cells @ shares)[:, None]
    scaled = centred / np.sqrt(centred**2 @ shares).clip(1e-300)[:, None]
    return np.abs(scaled @ contrasts.T).max(axis=0)


def _find_robustness(study: Study, trial: Trial) -> float:
    """Return the partial R² with both treatment and outcome that could make the effect zero.

    This is the robustness value of Cinelli and Hazlett (2020), with the bound on the bias that
    Chernozhukov et al. (2022) give for any weights.
    """
    means, shares = study.find_levels(trial).means, study.weights / study.weights.sum()
    first, second = study.weigh(trial)[:2]
    reach = (trial.residuals**2 @ shares) * ((second - first) ** 2 / shares).sum()
    ratio = ((means[1] - means[0]) ** 2 / reach.clip(1e-100)).max()
    return float(2 / (1 + np.sqrt(1 + 4 / ratio))) if ratio else 0.0
