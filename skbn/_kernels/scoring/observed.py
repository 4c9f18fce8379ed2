"""What one more parent gains on the rows that have both it and the child."""

import numpy as np

from skbn._kernels.jit import Array, Out, kernel
from skbn._kernels.scoring.formula import Formula, score_counts


@kernel
def measure_observed_gains(
    formula: Formula,
    codes: Array,  # int16 (variables, rows): -1 where missing
    n_states: Array,  # int64 (variables,)
    child: int,
    rows: Array,  # int64 (chosen,): rows that have the child
    weights: Array,  # float64 (chosen,)
    configurations: Array,  # int64 (chosen,): of its present parents, numbered
    n_configurations: int,
    candidates: Array,  # int64 (candidates,): variables
    gains: Out,  # float64 (variables,): for each candidate
    n_occurring: Out,  # int64 (variables,): for each, how many of its states those rows have
) -> None:
    width = n_states[child]
    cells = np.zeros(len(rows), np.uint32)
    for index in range(len(rows)):
        cells[index] = configurations[index] * width + codes[child, rows[index]]
    for candidate in candidates:
        column, n_added = codes[candidate], n_states[candidate]
        # The rows that lack the candidate land in a first layer, which is then passed over.
        layers = np.zeros((1 + n_added, n_configurations * width), np.float64)
        for index in range(len(rows)):
            layers[np.uint32(column[np.uint64(rows[index])] + 1), cells[index]] += weights[index]
        split = np.zeros((n_added * n_configurations, width), np.float64)
        pooled = np.zeros((n_configurations, width), np.float64)
        n_occurring[candidate] = 0
        for added in range(n_added):
            occurs = False
            for config in range(n_configurations):
                for state in range(width):
                    count = layers[1 + added, config * width + state]
                    split[added * n_configurations + config, state] = count
                    pooled[config, state] += count
                    occurs |= count > 0
            n_occurring[candidate] += occurs
        # A state that none of the rows has takes no share of the prior.
        n_sharing = float(max(n_occurring[candidate], 1) * n_configurations)
        with_it = score_counts(formula, split, n_sharing)
        gains[candidate] = with_it - score_counts(formula, pooled, float(len(pooled)))
