"""Finding the rows that are equal, and telling copies from rows that are equal by chance."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from skbn._decomposition.blocks import Matrix, split_rows
from skbn._kernels.jit import Array

# Columns that go together make equal rows this much commoner than independent columns would.
_DEPENDENCE = 4.0


def number_distinct_rows(X: Matrix, labels: Array) -> Array:
    """Number the distinct pairs of a row and its label from 0, in the order they first occur."""
    # Each cell's hash is 0 for a zero, so that a sparse row and its dense twin agree.
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 2)) | np.uint64(1)
    keys = _hash_cells(labels) * factors[-1]
    if isinstance(X, np.ndarray):
        for part in split_rows(*X.shape):
            keys[part] += _hash_cells(X[part]) @ factors[:-1]
    else:
        keys += sparse.csr_array((_hash_cells(X.data), X.indices, X.indptr), X.shape) @ factors[:-1]
    return pd.factorize(keys)[0]


def _hash_cells(cells: Array) -> Array:
    values = np.add(cells, 0.0, dtype=float).ravel()  # adding 0 turns -0 into 0
    return pd.util.hash_array(values).reshape(cells.shape)


def count_observations(occurrences: Array, log_chances: Iterable[Array]) -> Array:
    """Return how many separate observations each distinct row stands for.

    A row of continuous variables that occurs twice is one observation and its copy. A row of a few
    categories that occurs 50 times is 50 observations. What tells them apart is how often the row
    would occur by chance: `log_chances` gives, a column at a time, the log share of each cell's
    value.
    """
    log_expected = np.full(len(occurrences), np.log(_DEPENDENCE * occurrences.sum()))
    is_repeated = occurrences >= 2
    for column in log_chances if is_repeated.any() else ():
        log_expected += column
        if log_expected[is_repeated].max() < np.log(2):
            break
    return np.clip(np.exp(log_expected), 1, occurrences).astype(np.int64)
