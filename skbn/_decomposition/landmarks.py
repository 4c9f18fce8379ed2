"""Choosing the few rows through which the low-rank solver sees the kernel."""

from typing import NamedTuple

import numpy as np

from skbn._decomposition.blocks import Matrix
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array

_CANDIDATES_PER_LANDMARK, _ENOUGH_CANDIDATES = 8, 2400  # more cover better, and cost time
_MANY_COLUMNS = 100  # from here on, one product of all candidates beats one for each landmark


class Landmarks(NamedTuple):
    rows: Matrix  # scaled
    factor: Array  # the Cholesky factor of their kernel matrix
    unexplained: float  # the mean variance that they miss


def choose_landmarks(
    rows: TrainingRows, kernel: Kernel, count: int, rng: np.random.Generator
) -> Landmarks:
    """Pick each at random, in proportion to what the earlier ones leave unexplained.

    This is a randomly pivoted Cholesky factorisation. Greedy pivots would spend the landmarks on
    outliers.
    """
    most = min(_CANDIDATES_PER_LANDMARK * count, max(_ENOUGH_CANDIDATES, 2 * count))
    sample = rows.sample(most, rng)
    # In an order that their values decide, the draws do not depend on how the table is sorted.
    keys = kernel.scaling(sample.values()) @ np.sin(np.arange(1, rows.n_columns + 1))
    sample = sample.take(np.argsort(keys, kind="stable"))
    candidates = kernel.scaling(sample.values())
    gram = kernel(candidates, candidates) if rows.n_columns >= _MANY_COLUMNS else None
    blocks = (candidates[start : start + 64] for start in range(0, len(sample), 64))
    residuals = np.concatenate([kernel(block, block).diagonal() for block in blocks])
    if not np.isfinite(residuals).all() or residuals.max() <= 0:
        raise ValueError(
            "The low-rank solver needs a positive definite kernel that is finite on X. "
            "Use eigen_solver='exact', or another kernel."
        )
    importance, floor = sample.importance, 1e-8 * residuals.max()
    factor, pivots = np.zeros((min(count, len(sample)), len(sample))), []
    for step in range(len(factor)):
        chances = np.cumsum(np.where(residuals > floor, residuals * importance, 0))
        if not chances[-1]:
            break
        pivot = int(np.searchsorted(chances, rng.random() * chances[-1], side="right"))
        column = kernel(candidates[[pivot]], candidates)[0] if gram is None else gram[pivot]
        factor[step] = (column - factor[:step, pivot] @ factor[:step]) / np.sqrt(residuals[pivot])
        residuals -= factor[step] ** 2
        pivots.append(pivot)
    return Landmarks(
        candidates[pivots],
        np.tril(factor[: len(pivots), pivots].T),
        float(sample.shares @ np.maximum(residuals, 0)),
    )
