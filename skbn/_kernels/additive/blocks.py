"""What one block of columns gains from other blocks, under a joint normal distribution."""

import math

import numpy as np

from skbn._kernels.jit import Array, Out, Work, lean_kernel

_LEAST_PIVOT = 1e-11  # only rounding could give less


@lean_kernel
def measure_information(
    matrix: Array,  # float64 (columns, columns): the covariances, with a unit diagonal
    spans: Array,  # int64 (variables, 2): the first column of each as a parent, and their end
    members: Array,  # int64 (any,): for one set after another, the parents' columns and the child's
    ends: Array,  # int64 (sets, 2): where in `members` those of the parents end, and of the child
    wanted: Array,  # bool (sets, variables), or (sets, 0) for no additions
    factor: Work,  # float64 (members of a set, columns): rows of the Cholesky factor, continued
    block: Work,  # float64 (widest span, widest span)
    of_sets: Out,  # float64 (sets,): the mutual information of the child and its parents
    of_additions: Out,  # float64, as `wanted`: the same with that variable added, or -inf
) -> None:
    start = 0
    for base in range(len(ends)):
        n_given, n_members, information = ends[base, 0] - start, ends[base, 1] - start, 0.0
        for row in range(n_members):
            member, entries = members[start + row], factor[row]
            for column in range(len(entries)):
                entries[column] = matrix[member, column]
            for earlier in range(row):
                above, share = factor[earlier], factor[earlier, member]
                for column in range(len(entries)):
                    entries[column] -= share * above[column]
            scale = 1 / math.sqrt(max(entries[member], _LEAST_PIVOT))
            for column in range(len(entries)):
                entries[column] *= scale
            if row >= n_given:
                information += math.log(scale)
        of_sets[base], start = information, ends[base, 1]

        for other in range(wanted.shape[1]):
            of_additions[base, other] = -np.inf
            if not wanted[base, other]:
                continue
            # Its determinant given the parents, over that given the child as well.
            first, ratio = spans[other, 0], 1.0
            for n_rows in n_members, n_given:
                ratio = 1 / ratio
                for row in range(spans[other, 1] - first):
                    for column in range(row + 1):
                        rest = matrix[first + row, first + column]
                        for place in range(n_rows):
                            rest -= factor[place, first + row] * factor[place, first + column]
                        for place in range(column):
                            rest -= block[row, place] * block[column, place]
                        if column < row:
                            block[row, column] = rest / block[column, column]
                        else:
                            block[row, row] = math.sqrt(max(rest, _LEAST_PIVOT))
                    ratio *= block[row, row]
            of_additions[base, other] = information + math.log(ratio)
