"""The prior counts that a family's probabilities are smoothed with."""

import math
import operator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.scoring.backoff import back_off
from skbn._scores.families import FamilyCounts

SMOOTHINGS = ("backoff", "bdeu")
_MOST_CACHED_LINES = 256  # most families have one of a few small shapes


@dataclass(frozen=True)
class Smoothing:
    kind: str = "backoff"
    sample_size: float = 1.0

    def prior_counts(self, family: FamilyCounts) -> Array:
        """Return one row for each of `family.all_counts`."""
        n_configs, n_states = family.counts.shape
        n_wanted = n_configs + (family.configurations is not None)
        if self.kind == "bdeu" or not family.shape:
            return np.full(
                (n_wanted, n_states), self.sample_size / (family.n_configurations * n_states)
            )
        work = np.empty((n_configs, n_states + 1)), np.empty(n_configs), np.empty(n_configs)
        priors = np.empty((n_configs + 1, n_states))

        def fit(order: tuple[int, ...]) -> float:
            levels, sizes = _group_configs(family, order), [float(family.shape[p]) for p in order]
            n_groups = np.array(list(accumulate(sizes, operator.mul, initial=1.0)))
            return back_off(family.counts, levels, n_groups, self.sample_size, *work, priors)

        # Raw information would put a parent of many states first, and leave the others few rows.
        order = list(range(len(family.shape)))
        if len(order) > 1:
            order.sort(key=lambda parent: -round(fit((parent,)), 6))
        fit(tuple(order))
        return priors[:n_wanted]

    def probabilities(self, family: FamilyCounts) -> Array:
        return normalise(family.all_counts + self.prior_counts(family))


def normalise(counts: Array) -> Array:
    return counts / counts.sum(axis=1, keepdims=True)


def _group_configs(family: FamilyCounts, order: tuple[int, ...]) -> Array:
    """Return, before and after each parent of `order`, the first config of each config's group."""
    if family.configurations is None:
        small = len(family.counts) <= _MOST_CACHED_LINES
        return (_group_small_table if small else _group_dense_configs)(family.shape, order)
    levels = np.zeros((len(order) + 1, len(family.counts)), np.int64)
    for level, parent in enumerate(order):
        keys = levels[level] * family.shape[parent] + family.configurations[:, parent]
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        levels[level + 1] = firsts[groups]
    return levels


def _group_dense_configs(shape: tuple[int, ...], order: tuple[int, ...]) -> Array:
    configs = np.arange(math.prod(shape))
    strides = [math.prod(shape[parent + 1 :]) for parent in order]
    offsets = [
        configs // stride % shape[p] * stride for p, stride in zip(order, strides, strict=True)
    ]
    return np.cumsum([np.zeros_like(configs), *offsets], axis=0)


_group_small_table = lru_cache(1024)(_group_dense_configs)
