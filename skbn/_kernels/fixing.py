"""Finding the states of categories whose rows all agree in another column."""

import numpy as np

from skbn._kernels.jit import Array, InOut, lean_kernel

UNSEEN, AGREED, MIXED = range(3)  # what the rows of a state have shown so far


@lean_kernel
def find_agreement(
    codes: Array,  # int16 (variables, rows)
    sources: Array,  # int64 (sources,): the variables whose states are tried
    starts: Array,  # int64 (sources + 1,): the place of each one's first state in the arrays below
    needs: Array,  # int64 (states,): 1 if it is common enough to count alone, or -1 to pass it over
    target: Array,  # float64 (rows,): NaN where missing
    verdicts: InOut,  # int64 (states,): UNSEEN at first
    values: InOut,  # float64 (states,): the target in the first row of each
) -> None:
    """A state stays AGREED only if it counts alone, or if none of its variable is MIXED."""
    for place in range(len(sources)):
        column, start, stop = codes[sources[place]], starts[place], starts[place + 1]
        n_hopeful, is_whole = 0, True
        for state in range(start, stop):
            n_hopeful += needs[state] == 1
        for row in range(len(column)):
            state = start + column[row]
            if column[row] < 0 or needs[state] < 0 or np.isnan(target[row]):
                continue
            if verdicts[state] == UNSEEN:
                verdicts[state], values[state] = AGREED, target[row]
            elif verdicts[state] == AGREED and values[state] != target[row]:
                verdicts[state], is_whole = MIXED, False
                n_hopeful -= needs[state]
                if n_hopeful == 0:
                    break
        for state in range(start, stop):
            if not is_whole and needs[state] != 1:
                verdicts[state] = MIXED
