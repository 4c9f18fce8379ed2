"""Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from skbn._kernels.jit import Array

_HOTTEST = 1000.0


def fit_temperature(scores: Array, labels: Array, weights: Array) -> float:
    """Return the divisor of the (rows, classes) `scores` with the least weighted log loss.

    It is at least 1: a few rows that are all right are no reason to be surer than the model.
    """
    if not len(labels):
        return 1.0

    def loss(log_temperature: float) -> float:
        chances = log_softmax(scores / np.exp(log_temperature), axis=1)
        return float(-weights @ chances[np.arange(len(labels)), labels])

    return float(np.exp(minimize_scalar(loss, bounds=(0, np.log(_HOTTEST)), method="bounded").x))
