"""Going through a dense or sparse matrix a block of rows at a time."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from skbn._kernels.jit import Array

Matrix: TypeAlias = Array | sparse.csr_array

_BLOCK_ENTRIES = 2**18  # small enough to stay in the cache
_FEWEST_ROWS = 64  # thinner blocks would waste the speed of matrix products


def split_rows(n_rows: int, width: int) -> Iterator[slice]:
    size = max(_BLOCK_ENTRIES // max(width, 1), _FEWEST_ROWS)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def to_dense(rows: Matrix) -> Array:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def squared_norms(rows: Matrix) -> Array:
    return (rows * rows).sum(axis=1) if sparse.issparse(rows) else np.einsum("ij,ij->i", rows, rows)


def products(left: Matrix, right: Matrix) -> Array:
    """Return the dot product of each row of `left` with each row of `right`."""
    if np.prod(right.shape) <= 4 * _BLOCK_ENTRIES:
        right = to_dense(right)  # several times faster
    return to_dense(left @ right.T)
