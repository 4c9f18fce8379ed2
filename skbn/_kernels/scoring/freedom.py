"""The degrees of freedom of a conditional test, from the states that really occur."""

import numpy as np

from skbn._kernels.jit import Array, Out, kernel
from skbn._kernels.scoring.labels import Scratch, label_rows


@kernel
def _count_spare_states(
    labels: Array,  # uint32 (rows,): the stratum of each
    n_labels: int,
    column: Array,  # int16 (rows,): codes
    n_states: int,
) -> Array:
    """Return, for each stratum, the number of states that occur in it, less one."""
    seen, spare = np.zeros((n_labels, n_states), np.bool_), np.zeros(n_labels, np.int64)
    for row in range(len(labels)):
        seen[labels[row], np.uint16(column[row])] = True
    for label in range(n_labels):
        for state in range(n_states):
            spare[label] += seen[label, state]
        spare[label] = max(spare[label] - 1, 0)
    return spare


@kernel
def count_freedom(
    scratch: Scratch,
    codes: Array,  # int16 (variables, rows)
    n_states: Array,  # int64 (variables,)
    variable: int,
    given: Array,  # int32 (given,): the variables whose states make the strata
    others: Array,  # int64 (others,): those to test `variable` against
    out: Out,  # float64 (variables,): for each of the others, the sum of the strata's freedom
) -> None:
    n_labels = label_rows(scratch, codes, n_states, given)
    of_variable = _count_spare_states(scratch.labels, n_labels, codes[variable], n_states[variable])
    for other in others:
        theirs = _count_spare_states(scratch.labels, n_labels, codes[other], n_states[other])
        out[other] = 0
        for label in range(n_labels):
            out[other] += of_variable[label] * theirs[label]
