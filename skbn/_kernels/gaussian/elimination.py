"""Cholesky's elimination of some variables from a matrix of moments."""

import math

from skbn._kernels.jit import Array, InOut, Work, helper

RIDGE = 1e-10  # added to each standardised variance, so that copies and sums stay finite
LEAST_PIVOT = RIDGE / 2  # only rounding could give less


@helper
def factor_in_place(
    matrix: InOut,  # float64 (size or more, size or more): its lower triangle becomes the factor
    size: int,
    least_pivot: float,
) -> None:
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= matrix[row, earlier] * matrix[column, earlier]
            if column < row:
                matrix[row, column] = rest / matrix[column, column]
            else:
                matrix[row, row] = math.sqrt(max(rest, least_pivot))


@helper
def partial_out(
    moments: InOut,  # float64 (members or more, columns): each member's moments with every column
    members: Array,  # int64 (members,): their own columns; the last is the child
    variances: InOut,  # float64 (columns,): each column's with itself
    least_pivot: float,
) -> None:
    """Leave the child's moments and the variances conditional on the other members.

    The others' become the rows of the Cholesky factor, continued over all columns.
    """
    for place in range(len(members)):
        moment_row = moments[place]
        for earlier in range(place):
            above = moments[earlier]
            share = above[members[place]]
            for column in range(len(moment_row)):
                moment_row[column] -= share * above[column]
        moment_row[members[place]] = max(moment_row[members[place]], least_pivot)
        if place < len(members) - 1:
            scale = 1 / math.sqrt(moment_row[members[place]])
            for column in range(len(moment_row)):
                moment_row[column] *= scale
                variances[column] -= moment_row[column] * moment_row[column]


@helper
def undo_one(
    moments: Array,  # float64 (members or more, columns): as `partial_out` leaves them
    members: Array,  # int64 (members,): the last is the child
    dropped: int,  # the place of another
    work: Work,  # float64 (members,)
) -> tuple[float, float]:
    """Return that member's precision among the others, and the child's variance without it.

    Both follow from one column of the inverse of the Cholesky factor.
    """
    last, precision, slope = len(members) - 1, 0.0, 0.0
    for row in range(dropped, last):
        rest = 1.0 if row == dropped else 0.0
        for earlier in range(dropped, row):
            rest -= moments[earlier, members[row]] * work[earlier]
        work[row] = rest / moments[row, members[row]]
        precision += work[row] ** 2
        slope += work[row] * moments[row, members[last]]
    return precision, moments[last, members[last]] + slope**2 / precision
