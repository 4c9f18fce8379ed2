"""The one loop of expectation and maximisation, and the steps that an engine gives it."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._nodes.base import Node

_FURTHER_ROWS = 2**14  # that splitting may always add; more would make the draws less noisy
LEFT_OF_ERROR = 0.05  # of a first guess, after the steps that rest on draws


class Effort(NamedTuple):
    tolerance: float  # in nats per row of weight: a cycle that gains less is the last
    most_cycles: int  # of three steps each
    n_sweeps: int = 0  # of the rows that are too costly to sum over; the later half is averaged
    budget: float = 1.0  # the share of the limits that exact inference may use


# The last fit of a graph: a ten-millionth of a nat per row no longer shows in any probability.
TO_CONVERGENCE = Effort(tolerance=1e-7, most_cycles=200, n_sweeps=60, budget=1.0)
ROUGHLY = Effort(tolerance=1e-3, most_cycles=4, n_sweeps=6, budget=0.25)  # enough to draw from


class Steps(ABC):
    """The steps of EM for some nodes on some rows.

    A *point* holds all the parameters, in units in which their changes matter about equally.
    """

    point: Array
    effort: Effort
    needs_renewal = False  # whether `renew` is to follow a rough fit

    @abstractmethod
    def improve(self, point: Array) -> tuple[Array, float]:
        """Take one E and one M step. Also return the objective of `point`, per row of weight."""

    def project(self, point: Array) -> Array:
        """Return the nearest point that is valid."""
        return point

    def prepare(self, effort: Effort, rng: np.random.Generator, deadline: float) -> None:  # noqa: B027
        """Estimate what the steps that follow will hold fixed."""

    def renew(self) -> None:  # noqa: B027
        """Revise whatever had to be guessed before there was a fit."""

    @abstractmethod
    def warn_of_approximations(self) -> None: ...


class FittingSteps(Steps):
    """The steps that fit one graph to one training table."""

    @abstractmethod
    def list_nodes(self) -> list[Node]:
        """Return the nodes at the current point, which are not yet published."""

    @abstractmethod
    def complete(self, rng: np.random.Generator) -> Table:
        """Return the table with a draw from its posterior for every missing value."""


def count_steps(missing_share: float, most: int) -> int:
    """Draws hide convergence. But a step leaves about the missing share of the last error."""
    share = min(max(missing_share, 1e-9), 0.99)
    return min(math.ceil(math.log(LEFT_OF_ERROR) / math.log(share)), most)


def prepare_rows(table: Table) -> Table:
    """Order the rows by content, and split the heavy ones: each draw should count about once."""
    table = table.take(order_rows(table))
    if table.weights is None:
        return table
    is_incomplete = (table.codes < 0).any(axis=0) | np.isnan(table.values).any(axis=0)
    weights = np.where(is_incomplete, table.weights, 0)
    unit = max(weights.sum() / max(table.n_rows, _FURTHER_ROWS), 1.0)
    n_parts = np.maximum(np.rint(weights / unit), 1).astype(np.int64)
    parts = replace(table, weights=table.weights / n_parts)
    return parts.take(np.arange(table.n_rows).repeat(n_parts))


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
