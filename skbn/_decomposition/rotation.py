"""The orthogonal rotation of ICA: L-BFGS with a line search, in the manner of Picard-O.

FastICA's fixed-point step has no such safeguard, and often cycles on kernel-whitened data.
"""

from collections import deque
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skbn._decomposition.contrasts import CONTRASTS, Contrast, pull_towards
from skbn._kernels.hsic import measure_rotations
from skbn._kernels.jit import Array
from skbn._validation import warn

_MEMORY = 7  # steps of L-BFGS, as in Picard (Ablin, Cardoso and Gramfort, 2018)
_LEAST_CURVATURE = 0.05  # two nearly Gaussian signals have none, and would take a boundless step
_JACOBI_ROWS = 2000  # each pair and angle passes over them
_JACOBI_ANGLES = np.arange(16) * np.pi / 32  # a quarter turn only swaps two signals
_JACOBI_WORK = 5e7  # rows times angles times pairs


class Rotation(NamedTuple):
    matrix: Array
    n_iter: int
    converged: bool


def count_rotation_rows(n_components: int) -> int:
    """Return how many rows a rotation is fitted on at most, which bounds the solver's time."""
    return max(10_000, 500_000 // n_components)


def find_rotation(
    white: Array,
    shares: Array,
    contrast: str,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
    pull: float = 0.0,
) -> Rotation:
    """Return the orthogonal matrix that makes the columns of `white @ matrix` most independent.

    With a `pull`, each column pays up to that much for turning away from where it starts.
    """
    if pull:
        pulled = pull_towards(white, pull, CONTRASTS[contrast])
        return minimise(white, shares, np.eye(white.shape[1]), pulled, max_iter, tol)
    start = np.linalg.qr(rng.standard_normal((white.shape[1],) * 2))[0]
    if contrast == "hsic":
        sample = _resample(white, shares)
        even = np.full(len(sample), 1 / len(sample))
        rough = minimise(sample, even, start, CONTRASTS["logcosh"], 100, 1e-3)
        start = _sweep_pairs(sample, rough.matrix)
    return minimise(white, shares, start, CONTRASTS[contrast], max_iter, tol)


def _resample(white: Array, shares: Array) -> Array:
    """Return rows of equal weight, taken at even steps through the cumulative shares."""
    count, order = min(len(white), _JACOBI_ROWS), np.argsort(white[:, 0])
    return white[order[shares[order].cumsum().searchsorted((np.arange(count) + 0.5) / count)]]


def warn_unless_converged(rotations: list[Rotation], max_iter: int) -> None:
    if not all(rotation.converged for rotation in rotations):
        warn(
            f"ICA did not converge in max_iter={max_iter} iterations. Raise max_iter or tol.",
            ConvergenceWarning,
        )


def minimise(
    white: Array, shares: Array, matrix: Array, contrast: Contrast, max_iter: int, tol: float
) -> Rotation:
    """Descend until no plane of rotation has a slope above `tol`."""
    loss, derivatives = contrast(white @ matrix, shares)
    gradient, curvature = derivatives()
    memory: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    identity = np.eye(len(matrix))
    for iteration in range(1, max_iter + 1):
        if np.abs(gradient).max() < tol:
            return Rotation(matrix, iteration, True)
        step = _quasi_newton_step(gradient, np.maximum(np.abs(curvature), _LEAST_CURVATURE), memory)
        step /= max(1.0, 2 * np.abs(step).max())
        for _ in range(30):
            # The Cayley transform of a skew-symmetric step is exactly orthogonal.
            trial = matrix @ np.linalg.solve(identity - step / 2, identity + step / 2)
            trial_loss, derivatives = contrast(white @ trial, shares)
            if trial_loss < loss:
                break
            step /= 2
        else:
            if not memory:  # not even the gradient leads down: the limit of the arithmetic
                return Rotation(matrix, iteration, True)
            memory.clear()
            continue
        previous, (gradient, curvature) = gradient, derivatives()
        matrix, loss = trial, trial_loss
        if (agreement := float(np.vdot(step, gradient - previous))) > 0:
            memory.append((step, gradient - previous, agreement))
        else:
            memory.clear()
    return Rotation(matrix, max_iter, bool(np.abs(gradient).max() < tol))


def _quasi_newton_step(
    gradient: Array, curvature: Array, memory: deque[tuple[Array, Array, float]]
) -> Array:
    direction, shares = gradient.copy(), []
    for step, change, agreement in reversed(memory):
        shares.append(np.vdot(step, direction) / agreement)
        direction -= shares[-1] * change
    direction /= curvature
    if memory:
        _, change, agreement = memory[-1]
        direction *= agreement / np.vdot(change, change / curvature)
    for (step, change, agreement), share in zip(memory, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / agreement) * step
    return -direction


def _sweep_pairs(white: Array, matrix: Array) -> Array:
    """Jacobi rotations: turn each pair to its angle of least HSIC, to escape local minima."""
    signals, matrix = np.ascontiguousarray((white @ matrix).T), matrix.T.copy()
    pairs, dependence = list(combinations(range(len(matrix)), 2)), np.empty(len(_JACOBI_ANGLES))
    for _ in range(min(int(_JACOBI_WORK / max(len(pairs) * len(white) * len(dependence), 1)), 10)):
        turned = False
        for first, second in pairs:
            measure_rotations(signals[first], signals[second], _JACOBI_ANGLES, dependence)
            if angle := _JACOBI_ANGLES[dependence.argmin()]:
                turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
                signals[[first, second]] = turn @ signals[[first, second]]
                matrix[[first, second]] = turn @ matrix[[first, second]]
                turned = True
        if not turned:
            break
    return matrix.T
