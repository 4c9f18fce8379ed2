"""Fitting a graph's nodes to a table with missing values, by expectation and maximisation."""

import math
import time
from dataclasses import replace

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.table import Table
from skbn._inference.steps import ROUGHLY, Effort, Steps

_FURTHER_ROWS = 2**14  # that splitting may always add; more would make the draws less noisy


def prepare_rows(table: Table) -> Table:
    """Order the rows by content, and split the heavy ones: each draw should count about once."""
    table = table.take_rows(order_rows(table))
    if table.weights is None:
        return table
    is_incomplete = (table.codes < 0).any(axis=0) | np.isnan(table.values).any(axis=0)
    weights = np.where(is_incomplete, table.weights, 0)
    unit = max(weights.sum() / max(table.n_rows, _FURTHER_ROWS), 1.0)
    n_parts = np.maximum(np.rint(weights / unit), 1).astype(np.int64)
    parts = replace(table, weights=table.weights / n_parts)
    return parts.take_rows(np.arange(table.n_rows).repeat(n_parts))


def run_em(steps: Steps, rng: np.random.Generator, deadline: float = math.inf) -> bool:
    """Improve the point of `steps`, and say whether it converged."""
    if steps.needs_renewal:
        iterate(steps, ROUGHLY, rng, deadline)
        steps.renew()
    return iterate(steps, steps.effort, rng, deadline)


def iterate(steps: Steps, effort: Effort, rng: np.random.Generator, deadline: float) -> bool:
    """A cycle takes two steps and leaps on along their curve (Varadhan and Roland's SQUAREM)."""
    steps.prepare(effort, rng, deadline)
    last_objective, longest = -math.inf, 4.0
    for _ in range(effort.most_cycles):
        start = steps.point
        first, objective = steps.improve(start)
        steps.point = first
        if abs(objective - last_objective) < effort.tolerance:
            return True
        if time.perf_counter() >= deadline:
            break
        last_objective = objective
        if not len(start):  # there is nothing to leap along
            continue
        second, to_beat = steps.improve(first)
        change = first - start
        bend = second - first - change
        length = math.sqrt((change**2).sum() / max((bend**2).sum(), 1e-200))
        length = min(max(length, 1.0), longest)
        third, reached = steps.improve(
            steps.project(start + 2 * length * change + length**2 * bend)
        )
        if reached >= to_beat:
            steps.point, longest = third, max(longest, 4 * length)
        else:
            steps.point, longest = second, max(length / 4, 1.0)
    return False
