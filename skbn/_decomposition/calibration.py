"""Temperature scaling with an intercept for each class (Alexandari et al., 2020)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from skbn._kernels.jit import Array

_HOTTEST = 1000.0  # by then the classes are even; a bound keeps useless scores finite


class Calibration(NamedTuple):
    temperature: float
    intercepts: Array

    def __call__(self, log_likelihoods: Array) -> Array:
        """Return the log probabilities of the classes."""
        return log_softmax(log_likelihoods / self.temperature + self.intercepts, axis=1)


def calibrate(log_likelihoods: Array, labels: Array, counts: Array, priors: Array) -> Calibration:
    """Return the calibration with the least log loss on rows that each stand for `counts` rows.

    The temperature is at least 1: a few rows that are all right are no reason to be surer than the
    model. Each intercept has a standard normal prior about the class's log prior.
    """
    log_priors, truth = np.log(priors), (np.arange(len(labels)), labels)
    if not len(labels):
        return Calibration(1.0, log_priors)
    scores = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)

    def read(parameters: Array) -> Calibration:
        return Calibration(float(np.exp(parameters[0])), log_priors + parameters[1:])

    def loss_and_slopes(parameters: Array) -> tuple[float, Array]:
        calibration, shifts = read(parameters), parameters[1:]
        log_chances = calibration(scores)
        errors = np.exp(log_chances)
        errors[truth] -= 1
        temperature_slope = -counts @ (errors * scores).sum(axis=1) / calibration.temperature
        loss = shifts @ shifts / 2 - counts @ log_chances[truth]
        return loss, np.r_[temperature_slope, counts @ errors + shifts]

    bounds = [(0, np.log(_HOTTEST))] + [(None, None)] * len(priors)
    start = np.zeros(1 + len(priors))
    return read(minimize(loss_and_slopes, start, jac=True, bounds=bounds, tol=1e-12).x)
