"""Averaging the distributions that one variable has in several draws of a row."""

import numpy as np

from skbn._kernels.jit import Array


def condense(cells: Array, shares: Array, is_detailed: bool) -> tuple[Array, Array]:
    """Return two cells for each column of `shares`, with its mean and its variance.

    If it `is_detailed`, all the cells are kept.
    """
    if is_detailed:
        return np.broadcast_to(cells, shares.shape), shares
    means = (cells * shares).sum(axis=0)
    deviations = np.sqrt(((cells - means) ** 2 * shares).sum(axis=0))
    return means + np.outer([-1, 1], deviations), np.full((2, len(means)), 0.5)


def mix(cells: Array, shares: Array) -> tuple[Array, Array]:
    """From weighted shares (outcomes, rows, parts), to the cells and the shares of each row.

    `cells` are as many, or one column for all. If the parts have their own, a row gets them all.
    """
    if cells.ndim == 2:
        return cells, shares.sum(axis=2)
    n_rows = shares.shape[1]
    return np.moveaxis(cells, 2, 0).reshape(-1, n_rows), np.moveaxis(shares, 2, 0).reshape(
        -1, n_rows
    )
