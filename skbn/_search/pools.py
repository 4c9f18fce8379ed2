"""Parent-set pools: a narrow beam search to begin with, then growth around the best graphs."""

import math
import os
import time
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from joblib import delayed

from skbn._kernels.jit import Array
from skbn._kernels.order import PoolIndex, index_uses
from skbn._kernels.pools import grow_pool, prune_pool, search_beam
from skbn._kernels.rules import Rules
from skbn._model.canonical import order_rows
from skbn._model.scorer import Scorer, pad, unpad
from skbn._search.parallel import run_in_order
from skbn._search.problem import Problem

T = lambda k, d: type(d)(os.environ.get(k, d))
_SCREENING_ROWS = T("SR", 10_000)
_GROWTH_PER_BASE = T("GB", 32)
_EXHAUSTIVE_BUDGET = T("EB", 3e7)  # in the units of _sweep_cost, roughly nanoseconds
_BEAM_BUDGET = T("BB", 1e8)

Pool = tuple[Array, Array]


class Beam(NamedTuple):
    widths: Array
    slacks: Array
    n_kept: int


def _sweep_cost(scorer: Scorer) -> float:
    n_lanes, mean_states = scorer.n_states.sum(), np.minimum(scorer.n_states, 8).mean()
    return 500 + scorer.n_rows * (2 + n_lanes / 200) + n_lanes * mean_states**2


def choose_beam(scorer: Scorer, max_parents: int) -> Beam:
    """Try every set, or every pair, while that is cheap; it depends on the table's shape alone."""
    n_others, cost = scorer.n_variables - 1, _sweep_cost(scorer) * scorer.n_variables
    widths = np.full(
        max_parents, int(np.clip(_BEAM_BUDGET / (12 * cost), T("BMIN", 4), T("BMAX", 12)))
    )
    slacks = np.full(max_parents, T("SL", 4.0))
    spent = 0.0
    for level in range(max_parents - 1):
        n_sets = math.comb(n_others, level + 1)
        spent += n_sets * cost * (level + 1)
        if spent > _EXHAUSTIVE_BUDGET * (1 if level else 4) and n_others > 10:
            break
        widths[level], slacks[level] = n_sets, np.inf
    else:
        return Beam(widths, slacks, max(n_others, 1))
    return Beam(widths, slacks, T("KEPT", 12))


def build_pools(
    scorer: Scorer, rules: Rules, children: Sequence[int], beam: Beam, hurry: float, stop: float
) -> list[Pool]:
    """Run the beam search, less deeply once the wall clock passes `hurry` and `stop`."""
    pools = []
    for child in children:
        now = time.time()
        widths = beam.widths[: 0 if now >= stop else 1 if now >= hurry else None]
        start = pad([np.flatnonzero(rules.required[child]).tolist()], max(rules.max_parents, 1))
        pools.append(
            search_beam(
                scorer.engine, scorer.sweeper, rules, child, start, widths, beam.slacks, beam.n_kept
            )
        )
    return pools


class Pools:
    """For each variable, the parent sets that beat all their known subsets."""

    def __init__(self, problem: Problem, pools: list[Pool]) -> None:
        self._problem, self._pools = problem, pools
        self._extended: list[set[tuple[int, ...]]] = [set() for _ in pools]
        self._required = [frozenset(parents) for parents in problem.required_graph()]
        self._last_graph = np.full((len(pools), problem.width), -2)
        self.pairs = np.zeros_like(problem.rules.allowed)
        self._mark_pairs(range(len(pools)))
        self.index = self._build_index()

    @classmethod
    def build(cls, problem: Problem) -> "Pools":
        scorer, monitor, n_variables = problem.scorer, problem.monitor, problem.n_variables
        beam = choose_beam(scorer, problem.rules.max_parents)
        remaining = monitor.deadline - time.perf_counter()
        hurry, stop = time.time() + 0.4 * remaining, time.time() + 0.8 * remaining
        size = max(1, min(n_variables // 16, int(2e6 / _sweep_cost(scorer))))
        batches = [
            range(n_variables)[start : start + size] for start in range(0, n_variables, size)
        ]
        tasks = (
            delayed(build_pools)(scorer, problem.rules, batch, beam, hurry, stop)
            for batch in batches
        )
        monitor.begin("variables", n_variables)
        pools: list[Pool] = []
        for built in run_in_order(tasks, problem.threads.n_jobs):
            pools += built
            monitor.advance(len(built))
        return cls(problem, pools)

    def rescored(self, problem: Problem, graph: Array, n_best: int) -> "Pools":
        """Return the best sets, and those near `graph`, scored on the rows of `problem`."""
        chosen = unpad(graph)

        def rescore(child: int) -> Pool:
            sets = unpad(self._pools[child][0])
            near = [s for s in sets if len(set(s).difference(chosen[child])) <= 1][:n_best]
            small = [s for s in sets if len(s) <= len(self._required[child]) + 1][:n_best]
            essential = [tuple(sorted(self._required[child])), chosen[child]]
            optional = [] if problem.monitor.out_of_time else sets[:n_best] + near + small
            kept = sorted({*essential, *optional}, key=lambda s: (len(s), s))
            return prune_pool(pad(kept, problem.width), problem.rate(child, kept))

        return Pools(problem, list(problem.threads.map(rescore, range(len(chosen)))))

    def grow(self, graph: Array) -> bool:
        """Add the sets that differ from those of `graph` by one parent added, dropped or swapped.

        A beam fills up with a variable's children and their other parents, which no good order
        allows. Growth looks where the search really is. Returns whether anything was new.
        """
        tasks = []
        changed = np.flatnonzero((graph != self._last_graph).any(axis=1)).tolist()
        self._last_graph = graph.copy()
        for child, parents in zip(changed, unpad(graph[changed]), strict=True):
            nearby = [parents, *combinations(parents, max(len(parents) - 1, 0))]
            bases = [
                base
                for base in dict.fromkeys(nearby)
                if base not in self._extended[child] and self._required[child].issubset(base)
            ]
            if bases:
                self._extended[child].update(bases)
                tasks.append((child, pad(bases, self._problem.width)))
        step = max(1, len(tasks) // (4 * self._problem.threads.count))
        if self._problem.scorer.n_rows > _SCREENING_ROWS:
            step = 1  # Ctrl-C waits for running batches
        batches = [tasks[start : start + step] for start in range(0, len(tasks), step)]
        grown = [
            child for batch in self._problem.threads.map(self._grow, batches) for child in batch
        ]
        if grown:
            self._mark_pairs(grown)
            self.index = self._build_index()
        return bool(grown)

    def _grow(self, tasks: list[tuple[int, Array]]) -> list[int]:
        scorer, rules, grown = self._problem.scorer, self._problem.rules, []
        for child, bases in tasks:
            if self._problem.monitor.out_of_time:
                break
            sets, scores = self._pools[child]
            pool = grow_pool(
                scorer.engine, scorer.sweeper, rules, child, sets, scores, bases, _GROWTH_PER_BASE
            )
            if pool[1].tobytes() != scores.tobytes():
                self._pools[child] = pool[0].copy(), pool[1].copy()
                grown.append(child)
        return grown

    def _mark_pairs(self, children: Sequence[int]) -> None:
        for child in children:
            sets = self._pools[child][0]
            self.pairs[child, sets[sets >= 0]] = True

    def _build_index(self) -> PoolIndex:
        sets = np.concatenate([pool[0] for pool in self._pools])
        width = sets.shape[1]
        while width > 4 and sets[:, width - 1].max() < 0:
            width -= 1
        members = np.full((len(sets), max(width, 4)), len(self._pools), np.uint16)
        # The padding of -1 wraps round to the largest value.
        np.minimum(sets[:, :width].astype(np.uint16), len(self._pools), out=members[:, :width])
        starts = np.cumsum([0, *(len(pool[1]) for pool in self._pools)], dtype=np.int64)
        scores = np.concatenate([pool[1] for pool in self._pools])
        return PoolIndex(starts, members, scores, *index_uses(starts, members))


def screening_scorer(scorer: Scorer) -> Scorer | None:
    """Return a scorer on an even sample of the rows, if there are far more than screening needs."""
    if scorer.n_rows <= 3 * _SCREENING_ROWS:
        return None
    places = np.linspace(0, scorer.n_rows - 1, _SCREENING_ROWS).astype(np.int64)
    rows = order_rows(scorer.codes, scorer.n_states)[places]
    return Scorer(
        scorer.codes.take(rows, axis=1), scorer.n_states, scorer.criterion, scorer.sample_size
    )
