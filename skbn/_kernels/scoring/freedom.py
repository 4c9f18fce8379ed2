"""The degrees of freedom of a conditional test, from the states that really occur."""

import numpy as np

from skbn._kernels.jit import Array, kernel
from skbn._kernels.scoring.counting import Data, Scratch, label_rows


@kernel
def _count_spare_states(labels: Array, n_labels: int, column: Array, n_states: int) -> Array:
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
    data: Data, scratch: Scratch, variable: int, given: Array, others: Array, out: Array
) -> None:
    """Write, for `variable` against each of `others`, the sum of each stratum's own freedom."""
    n_labels = label_rows(data, scratch, given)
    own = _count_spare_states(
        scratch.labels, n_labels, data.codes[variable], data.n_states[variable]
    )
    for other in others:
        theirs = _count_spare_states(
            scratch.labels, n_labels, data.codes[other], data.n_states[other]
        )
        out[other] = 0
        for label in range(n_labels):
            out[other] += own[label] * theirs[label]
