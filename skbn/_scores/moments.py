"""The moments of a Gaussian family, from which its regressions and its score follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skbn._data.table import Table
from skbn._kernels.gaussian.elimination import RIDGE
from skbn._kernels.gaussian.strata import ROWS_PER_PARAMETER
from skbn._kernels.jit import Array
from skbn._scores.families import make_keys


@dataclass(frozen=True)
class FamilyMoments:
    """The sums of products of a constant 1, the Gaussian parents and the child, standardised."""

    sums: Array  # float64 (configs, size, size): one for each configuration that occurs
    configurations: Array  # int16 (configs, discrete parents)
    n_configurations: float  # that could occur
    least_variance: float
    log_deviation: float  # of the child, in its own units

    @property
    def weights(self) -> Array:
        return self.sums[:, 0, 0]

    @cached_property
    def _added(self) -> Array:
        """The rows that each configuration is short of."""
        return np.maximum(ROWS_PER_PARAMETER * self.sums.shape[1] - self.weights, 0)

    @cached_property
    def _filled_up(self) -> Array:
        """(configs + 1, size, size): the mean products in each configuration; last, of all rows.

        One with few rows is first filled up with the average row, so that it gains little.
        """
        total, size = self.sums.sum(axis=0), self.sums.shape[1]
        filled = self.sums + self._added[:, None, None] * total / total[0, 0]
        sums = np.concatenate([filled, total[None]])
        return sums / sums[:, :1, :1] + RIDGE * np.eye(size)

    @cached_property
    def pooled(self) -> Array:
        """The same, but one with few rows borrows only slopes and spread, and keeps its level.

        The level moves towards that of all rows as far as the levels differ only by chance.
        """
        moments, is_thin = self._filled_up.copy(), (self._added > 0) & (self.weights > 1e-9)
        if len(self.sums) == 1 or not is_thin.any():
            return moments
        weights, overall = self.weights.clip(1e-9), moments[-1]
        means = self.sums[:, 0, 1:] / weights[:, None]
        scatters = self.sums[:, 1:, 1:] - self.sums[:, 1:, :1] * means[:, None]
        freedom = np.maximum(weights - 1, 0)
        borrowed = max(ROWS_PER_PARAMETER * len(overall) - freedom.sum(), 0)
        within = (scatters.sum(axis=0) + borrowed * centre(overall)) / (freedom.sum() + borrowed)
        within += RIDGE * np.eye(len(within))
        contrast = np.append(-np.linalg.solve(within[:-1, :-1], within[:-1, -1]), 1)
        levels, noise = (means - overall[0, 1:]) @ contrast, contrast @ within @ contrast
        between = max(np.average(levels**2 - noise / weights, weights=weights.clip(max=1)), 0)
        lacking = self._added / (self._added + weights)
        shrinkage = lacking * noise / (noise + between * weights)
        means[:, -1] -= shrinkage * levels
        covariances = scatters + self._added[:, None, None] * within
        covariances /= (freedom + self._added + weights.clip(max=1) * (1 - lacking))[:, None, None]
        covariances[:, -1, -1] += shrinkage * between  # what is left unsure of the level
        points = np.column_stack([np.ones(len(means)), means])
        thin = points[:, :, None] * points[:, None] + RIDGE * np.eye(len(overall))
        thin[:, 1:, 1:] += covariances
        moments[:-1][is_thin] = thin[is_thin]
        return moments

    @cached_property
    def regressions(self) -> Array:
        """(configs + 1, size): the intercept, slopes and variance by which the family is scored."""
        return self._regress(self._filled_up)

    @cached_property
    def estimates(self) -> Array:
        """Those that a node gets."""
        return self._regress(self.pooled)

    def _regress(self, moments: Array) -> Array:
        slopes = np.linalg.solve(moments[:, :-1, :-1], moments[:, :-1, -1:])[..., 0]
        variances = moments[:, -1, -1] - (slopes * moments[:, :-1, -1]).sum(axis=1)
        return np.column_stack([slopes, np.maximum(variances, max(self.least_variance, RIDGE / 2))])


def split_parents(table: Table, parents: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return the discrete parents, and the Gaussian ones as numbered among themselves."""
    first = len(table.coded)
    return [p for p in parents if p < first], [p - first for p in parents if p >= first]


def group_rows(codes: Array) -> tuple[Array, Array]:
    """Return the distinct configurations in `codes` (parents, rows), and which each row has."""
    if not len(codes):
        return np.empty((1, 0), np.int16), np.zeros(codes.shape[1], np.int64)
    _, firsts, configs = np.unique(make_keys(codes.T), return_index=True, return_inverse=True)
    return codes.T[firsts], configs


def sum_products(values: Array, weights: Array, configs: Array, n_configs: int) -> Array:
    """Return (configs, size, size) for a constant 1 and `values`, which are (size - 1, rows)."""
    points = np.concatenate([np.ones((1, len(weights))), values])
    if n_configs == 1:
        return ((points * weights) @ points.T)[None]
    sums = np.empty((n_configs, len(points), len(points)))
    for row, weighted in enumerate(points * weights):
        for column in range(row + 1):
            products = np.bincount(configs, weighted * points[column], n_configs)
            sums[:, row, column] = sums[:, column, row] = products
    return sums


def describe_family(
    table: Table, child: int, given: list[int], configurations: Array, sums: Array
) -> FamilyMoments:
    n_configurations = math.prod(table.n_states[given].tolist())
    scale = table.scales[child - len(table.coded)]
    floor = scale.least_variance if n_configurations > 1 else 0.0
    return FamilyMoments(sums, configurations, n_configurations, floor, math.log(scale.deviation))


def measure_family(
    table: Table, child: int, parents: Sequence[int], rows: Array | None = None
) -> FamilyMoments:
    """Measure it on the `rows`, or on all. They must have no missing values."""
    given, members = split_parents(table, [*parents, child])
    if given or rows is not None:
        codes, values = table.codes[given], table.values[members]
        if rows is not None:
            codes, values = codes.take(rows, axis=1), values.take(rows, axis=1)
        configurations, configs = group_rows(codes)
        weights = table.weights_of(np.arange(table.n_rows) if rows is None else rows)
        sums = sum_products(values, weights, configs, len(configurations))
    else:
        columns, configurations = np.array([-1, *members]) + 1, np.empty((1, 0), np.int16)
        sums = table.total_weight * table.moments[columns][:, columns][None]
    return describe_family(table, child, given, configurations, sums)


def centre(moments: Array) -> Array:
    """Turn mean products with a leading constant into covariances."""
    return moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
