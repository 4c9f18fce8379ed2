"""The local search of Gaussian variables, which needs no pools, and so suits many parents."""

import math
import threading

import numpy as np

from skbn._kernels.gaussian.regrowth import new_states
from skbn._kernels.gaussian.reinsertion import grow_families, move_variables, new_arrangement
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._scores.protocol import RegrowthScorer
from skbn._search.k2 import put_required_first
from skbn._search.problem import Problem

_EDGES_LOST = 2.5  # a move that has lost the price of this many edges goes no further
_COST_PER_CALL = 2e6  # of one sweep per variable: long enough to hide Python, short for Ctrl-C
_MOST_PIVOTED = 2000  # variables, since that takes their cube


class Regrowth:
    """Improves the last block. Earlier variables get no parents, and a fitness of zero."""

    def __init__(self, problem: Problem, scorer: RegrowthScorer) -> None:
        self._problem, self._scorer, self._local = problem, scorer, threading.local()
        self.edge_price = max(math.log(scorer.total_weight) / 2, 1) + problem.rules.arc_penalty
        self._step = max(int(_COST_PER_CALL / scorer.sweep_cost), 1)

    def draw_start(self) -> tuple[Array, Array]:
        """Return an order in which each variable is well explained by those before, and a graph."""
        problem, first = self._problem, self._scorer.first_child
        covariances = self._scorer.covariances
        order = _order_by_pivots(covariances, int(problem.rng.integers(len(covariances))))
        legal = put_required_first(problem, np.concatenate([np.arange(first), first + order]))
        return np.array(legal, np.int64), pad(problem.required_graph(), problem.width)

    def improve(
        self, order: Array, temperatures: Array, stream: Array, graph: Array, fitness: Array
    ) -> None:
        """Take `graph`, which fits `order`, to a local optimum, and write its families' fitness."""
        problem, first, step = self._problem, self._scorer.first_child, self._step
        if not hasattr(self._local, "states"):
            self._local.states = new_states(len(order))
        order = np.concatenate([np.arange(first), order[order >= first]])
        # Sorted as unsigned, the padding comes last.
        now = new_arrangement(order, first, np.sort(graph.view(np.uint32)).view(np.int32))
        search = self._scorer.moments, problem.rules, self._local.states, now
        for start in range(first, len(order), step):
            grow_families(*search, start, min(start + step, len(order)))

        def sweep(temperature: float) -> float:
            before, movers = now.fitness.sum(), order[first:].copy()
            for start in range(0, len(movers), step):
                if problem.monitor.out_of_time:
                    break
                part, most_loss = movers[start : start + step], _EDGES_LOST * self.edge_price
                move_variables(*search, part, most_loss, temperature, stream)
            return float(now.fitness.sum() - before)

        for temperature in temperatures.tolist():
            sweep(temperature)
        while sweep(0.0) > 0:
            pass
        graph[:], fitness[:] = now.graph[: len(order)], now.fitness


def _order_by_pivots(covariances: Array, first: int) -> Array:
    """Always take the variable with the least variance left, as FLOP does to begin with."""
    size, n_kept = len(covariances), _MOST_PIVOTED**3 // len(covariances) ** 2
    left, order = covariances.diagonal() + 1e-6, np.empty(size, np.int64)
    factor = np.zeros((min(size, n_kept), size))  # in a large table, of the latest pivots only
    for place in range(size):
        order[place] = pivot = left.round(9).argmin() if place else first
        if place % len(factor) == 0 and place:
            left = np.where(np.isinf(left), left, covariances.diagonal() + 1e-6)
        known = factor[: place % len(factor)]
        entries = (covariances[pivot] - known[:, pivot] @ known) / math.sqrt(max(left[pivot], 1e-6))
        factor[len(known)], left[pivot] = entries, np.inf
        left -= entries**2
    return order
