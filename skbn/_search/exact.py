"""The best order of a few variables, by dynamic programming over their subsets."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.search.order import PoolIndex

MAX_EXACT_VARIABLES = 11  # the subsets double with each, and would soon outlast the search


def find_best_order(pools: PoolIndex) -> Array:
    n_variables = len(pools.starts) - 1
    subsets, bits = np.arange(1 << n_variables), 1 << np.arange(n_variables)
    masks = np.append(bits, 0)[pools.members].sum(axis=1)
    # within[v, s]: the best fitness of v with parents from the subset s
    within = np.full((n_variables, len(subsets)), -np.inf)
    within[np.repeat(np.arange(n_variables), np.diff(pools.starts)), masks] = pools.fitness
    for bit in bits:
        within = np.maximum(within, within[:, subsets & ~bit])

    best, last = np.zeros(len(subsets)), np.zeros(len(subsets), np.int64)
    for size in range(1, n_variables + 1):
        layer = subsets[np.bitwise_count(subsets) == size]
        rest = layer & ~bits[:, None]
        totals = np.where(rest != layer, best[rest] + np.take_along_axis(within, rest, 1), -np.inf)
        best[layer], last[layer] = totals.max(axis=0), totals.argmax(axis=0)

    order, remaining = np.empty(n_variables, np.int64), subsets[-1]
    for place in reversed(range(n_variables)):
        order[place] = last[remaining]
        remaining &= ~bits[order[place]]
    return order
