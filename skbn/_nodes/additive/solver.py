"""Minimising a penalised loss, in coordinates in which it is nearly round."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from skbn._kernels.jit import Array

_MOST_STEPS, _TOLERANCE = 100, 1e-6  # the latter of the loss, for one step
_ROWS_FOR_CURVATURE = 5000


def find_whitener(columns: Array, shares: Array, curvature: float, ridges: Array) -> Array:
    """Return the inverse root of a regression's Hessian, if each row has about that `curvature`."""
    step = len(columns) // _ROWS_FOR_CURVATURE + 1
    sample = columns[::step] * np.sqrt(shares[::step] / shares[::step].sum())[:, None]
    hessian = curvature * sample.T @ sample + np.diag(ridges + 1e-6)
    return np.linalg.inv(linalg.cholesky(hessian)) if len(ridges) else hessian


def minimise(loss: Callable[[Array], tuple[float, Array]], start: Array, whitener: Array) -> Array:
    """`loss` also gives its gradient. `whitener` is square, and acts on the rows of `start`."""

    def whitened(point: Array) -> tuple[float, Array]:
        value, gradient = loss(start + whitener @ point.reshape(start.shape))
        return value, (whitener.T @ gradient).ravel()

    options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE, "gtol": 1e-7}
    found = optimize.minimize(
        whitened, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    return start + whitener @ found.x.reshape(start.shape)
