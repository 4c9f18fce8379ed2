"""What one block of columns gains from other blocks, under a joint normal distribution."""

import math

import numpy as np

from skbn._kernels.jit import Array, Out, Work, lean_kernel, summing
from skbn._kernels.parent_sets import count_parents


@summing
def _append_block(
    matrix: Array,  # float64 (columns, columns): the covariances
    first: int,
    stop: int,
    size: int,  # of the factor so far
    columns: Work,  # int64 (room,): of each row of the factor
    factor: Work,  # float64 (room, room): the lower Cholesky factor
) -> float:
    """Extend the factor by some columns. Return their log determinant, given those before."""
    determinant = 0.0
    for row in range(size, size + stop - first):
        columns[row] = first + row - size
        covariances, entries = matrix[columns[row]], factor[row]
        for other in range(row + 1):
            left, above = covariances[columns[other]], factor[other]
            for place in range(other):
                left -= entries[place] * above[place]
            entries[other] = left / above[other] if other < row else math.sqrt(left)
        determinant += 2 * math.log(entries[row])
    return determinant


@lean_kernel
def measure_information(
    matrix: Array,  # float64 (columns, columns): positive definite
    starts: Array,  # int64 (variables + 1,): where each variable's columns start
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    wanted: Array,  # bool (sets, variables), or (sets, 0) for no additions
    columns: Work,  # int64 (room,): room for the columns of a family and of one more variable
    factor: Work,  # float64 (room, room)
    of_sets: Out,  # float64 (sets,): the mutual information of the child and its parents
    of_additions: Out,  # float64, as `wanted`: the same with that variable added, or -inf
) -> None:
    for base in range(len(children)):
        first, stop = starts[children[base]], starts[children[base] + 1]
        alone, size = _append_block(matrix, first, stop, 0, columns, factor), 0
        for parent in parent_sets[base][: count_parents(parent_sets[base])]:
            _append_block(matrix, starts[parent], starts[parent + 1], size, columns, factor)
            size += starts[parent + 1] - starts[parent]
        of_sets[base] = (alone - _append_block(matrix, first, stop, size, columns, factor)) / 2
        with_child = size + stop - first
        for other in range(wanted.shape[1]):
            of_additions[base, other] = -np.inf
            if not wanted[base, other]:
                continue
            width = starts[other + 1] - starts[other]
            after = _append_block(
                matrix, starts[other], starts[other + 1], with_child, columns, factor
            )
            # Its rows of the factor, past the parents, give its covariance given those alone.
            # Gram-Schmidt finds the determinant of that.
            before, rest = 0.0, factor[with_child : with_child + width]
            for row in range(width):
                for previous in range(row):
                    overlap = 0.0
                    for place in range(size, with_child + previous + 1):
                        overlap += rest[row, place] * rest[previous, place]
                    for place in range(size, with_child + previous + 1):
                        rest[row, place] -= overlap * rest[previous, place]
                square = 0.0
                for place in range(size, with_child + row + 1):
                    square += rest[row, place] ** 2
                for place in range(size, with_child + row + 1):
                    rest[row, place] /= math.sqrt(square)
                before += math.log(square)
            of_additions[base, other] = of_sets[base] + (before - after) / 2
