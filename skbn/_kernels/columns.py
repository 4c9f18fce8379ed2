"""Single passes over whole columns of codes, in which -1 marks a missing cell."""

from typing import Any

import numpy as np

from skbn._kernels.jit import Array, InOut, Work, inlined, lean_kernel
from skbn._kernels.random import mix

N_COUNTERS = 4  # rows take turns among them, so that equal cells do not wait on one
_MOST_COMPARED_CELLS = 17  # up to here, one pass of vector comparisons for each cell is quicker


@inlined
def _count_equal(
    cells: Array,  # int32 (rows,)
    wanted: Any,
) -> int:
    count = np.int32(0)
    for row in range(len(cells)):
        count = np.int32(count + np.int32(cells[row] == wanted))
    return int(count)


@lean_kernel
def count_cells(
    codes: Array,  # int16 (variables, rows)
    weights: Array,  # float64 (rows,), or empty if each row counts once
    family: Array,  # int64 (members,): the variables to count
    n_states: Array,  # int64 (variables,)
    block: Work,  # int32 (any,): the cells of as many rows
    counts: InOut,  # float64 (N_COUNTERS, cells + 1): added to
) -> None:
    """Count the joint states of `family`, the last member changing fastest.

    Rows that lack any member go to the last column.
    """
    for start in range(0, codes.shape[1], len(block)):
        cells = block[: min(len(block), codes.shape[1] - start)]
        for row in range(len(cells)):
            cells[row] = 0
        for member in family:
            column, radix = codes[member][start : start + len(cells)], np.int32(n_states[member])
            for row in range(len(cells)):
                incomplete = (cells[row] | column[row]) < 0
                cells[row] = -1 if incomplete else cells[row] * radix + column[row]
        if not len(weights) and counts.shape[1] <= _MOST_COMPARED_CELLS:
            n_incomplete = len(cells)
            for cell in range(counts.shape[1] - 1):
                n_found = _count_equal(cells, np.int32(cell))
                counts[0, cell] += n_found
                n_incomplete -= n_found
            counts[0, -1] += n_incomplete
            continue
        for row in range(len(cells)):
            weight = weights[start + row] if len(weights) else 1.0
            counts[row % N_COUNTERS, cells[row]] += weight


@lean_kernel
def add_tokens(
    column: Array,  # int16 (rows,): codes
    tokens: Array,  # uint64 (states + 1,): one for each state, and the last for a missing cell
    signatures: InOut,  # uint64 (rows,): each gets the token of its row's state added
) -> None:
    for row in range(len(column)):
        signatures[row] += tokens[column[row]]


@lean_kernel
def hash_partition(
    column: Array,  # int16 (rows,): codes
    signatures: Array,  # uint64 (rows,): what tells the rows apart
    per_state: Work,  # uint64 (states + 1,): must be zero
) -> int:
    """Hash how `column` groups the rows, regardless of their order and of the states' names."""
    for row in range(len(column)):
        per_state[column[row]] += mix(signatures[row])
    total = np.uint64(0)
    for state in range(len(per_state)):
        total += mix(per_state[state])
    return int(total >> np.uint64(1))
