"""Single passes over whole columns of codes, in which -1 marks a missing cell."""

import numpy as np

from skbn._kernels.jit import Array, lean_kernel
from skbn._kernels.random import mix


@lean_kernel
def count_cells(codes: Array, family: Array, n_states: Array, block: Array, out: Array) -> None:
    """Count the joint states of `family`, the last member changing fastest.

    `out` has four rows to be added up, so that a run of equal cells does not wait on one counter.
    A family of one may have missing cells, which go to the last column.
    """
    for start in range(0, codes.shape[1], len(block)):
        cells = block[: min(len(block), codes.shape[1] - start)]
        for row in range(len(cells)):
            cells[row] = 0
        for member in family:
            column, radix = codes[member][start : start + len(cells)], np.int32(n_states[member])
            for row in range(len(cells)):
                cells[row] = cells[row] * radix + column[row]
        for row in range(len(cells)):
            out[row & 3, cells[row]] += 1


@lean_kernel
def add_tokens(column: Array, tokens: Array, signatures: Array) -> None:
    """Add to each row's signature the token of its state."""
    for row in range(len(column)):
        signatures[row] += tokens[column[row]]


@lean_kernel
def hash_partition(column: Array, signatures: Array, per_state: Array) -> int:
    """Hash how `column` groups the rows, regardless of their order and of the states' names."""
    for row in range(len(column)):
        per_state[column[row]] += mix(signatures[row])
    total = np.uint64(0)
    for state in range(len(per_state)):
        total += mix(per_state[state])
    return int(total >> np.uint64(1))
