"""Parent-set pools: a narrow beam search to begin with, then growth around the best graphs."""

import math
from collections.abc import Sequence
from itertools import chain, combinations, permutations
from typing import TypeVar

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import WIDTH_STEP, unpad
from skbn._kernels.search.order import PoolIndex
from skbn._search import beam
from skbn._search.beam import Families
from skbn._search.parallel import run_in_order
from skbn._search.problem import Problem

# More of either finds more good sets, and slows the scoring and the local search.
_GROWTH_PER_BASE, _QUICK_GROWTH = 32, 10
_RESCORED_SETS = 8
# The shares of the time limit at which the beam's later levels stop, and then its first.
_LATER_LEVELS_SHARE, _FIRST_LEVEL_SHARE = 0.4, 0.8
_LONELY_BUDGET = 4e9  # about a second
_BATCH_COST = 1e6  # of one sweep per item: long enough to hide Python, short enough for Ctrl-C

_Item = TypeVar("_Item")
_Base = tuple[int, tuple[int, ...]]  # a child, and parents to add one more to


def _batches(problem: Problem, items: Sequence[_Item]) -> list[Sequence[_Item]]:
    size = min(
        _BATCH_COST / problem.scorer.sweep_cost,
        len(items) / problem.threads.count + 1,
    )
    size = max(int(size), 1)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _drop_each(parents: tuple[int, ...]) -> list[tuple[int, ...]]:
    return list(combinations(parents, len(parents) - 1)) if parents else []


class Pools:
    """For each variable, the parent sets that beat all their known subsets, best first."""

    def __init__(self, problem: Problem, parts: Sequence[Families]) -> None:
        self._problem, self._pools = problem, dict[int, Families]()
        self._extended: set[_Base] = set()
        self._required = problem.required_graph()
        self._last_graph = np.full((problem.n_variables, problem.width), -2)
        self.pairs = np.zeros_like(problem.rules.allowed)
        self._replace(parts)

    @classmethod
    def build(cls, problem: Problem, is_quick: bool) -> "Pools":
        objective, monitor = problem.objective, problem.monitor
        deadlines = (
            monitor.wall_clock_at(_LATER_LEVELS_SHARE),
            monitor.wall_clock_at(_FIRST_LEVEL_SHARE),
        )
        batches = _batches(problem, range(problem.n_variables))
        levels = beam.plan_levels(objective, is_quick, problem.is_thorough)
        shared = objective, levels, deadlines
        monitor.begin("variables", problem.n_variables)
        parts = []
        for batch, part in zip(
            batches,
            run_in_order(beam.search_beam, shared, batches, problem.threads.n_jobs),
            strict=True,
        ):
            parts.append(part)
            monitor.advance(len(batch))
        pools = cls(problem, parts)
        if any(level.screens for level in levels):
            # The screen tried one of each three variables as the child. It may be another.
            interactions = beam.find_interactions(beam.join(parts), problem.n_variables)
            pools._extend([(parent, (child,)) for child, parent in interactions])
        elif is_quick and len(levels) > 1 and levels[0].slack < math.inf:
            pools._extend(pools._screen_lonely(deadlines[0]))
        return pools

    def _screen_lonely(self, deadline: float) -> list[_Base]:
        """Return the bases of pure interactions, such as XOR, among variables without clear edges.

        The table is too large to try every three variables, but such ones are usually few.
        """
        problem, objective = self._problem, self._problem.objective
        clear = math.log(problem.n_variables)  # in nats; chance has a try at every pair
        gains = {child: np.ptp(pool.fitness) for child, pool in self._pools.items()}
        lonely = [c for c, gain in gains.items() if gain < clear and not self._required[c]]
        if math.comb(len(lonely), 2) * problem.scorer.sweep_cost > _LONELY_BUDGET:
            return []
        allowed = problem.rules.allowed
        if not (pairs := [pair for pair in combinations(lonely, 2) if allowed[pair]]):
            return []
        bases = beam.list_families(objective, [c for c, _ in pairs], [(p,) for _, p in pairs])
        to_beat = np.array([self._pools[child].fitness[0] + 2 * clear for child, _ in pairs])
        found, _ = beam.extend(objective, bases._replace(fitness=to_beat), to_beat, 0, 1, deadline)
        trios = zip(found.children.tolist(), unpad(found.sets), strict=True)
        members = (permutations([child, *parents], 2) for child, parents in trios)
        return [(c, (p,)) for c, p in chain(*members) if allowed[c, p] and not self._required[c]]

    def rescored(self, problem: Problem, graph: Array) -> "Pools":
        """Return the best sets, and the best near `graph`, scored on the rows of `problem`."""
        chosen = unpad(graph)

        def rescore(child: int) -> Families:
            sets = [] if problem.monitor.out_of_time else unpad(self._pools[child].sets)
            near = [members for members in sets if len(set(members).difference(chosen[child])) <= 1]
            small = [members for members in sets if len(members) <= len(self._required[child]) + 1]
            best = (members for group in (sets, near, small) for members in group[:_RESCORED_SETS])
            required = self._required[child]
            fewer = (
                members for members in _drop_each(chosen[child]) if set(required) <= set(members)
            )
            kept = sorted(
                {required, chosen[child], *best, *fewer},
                key=lambda members: (len(members), members),
            )
            families = beam.list_families(problem.objective, [child] * len(kept), kept)
            return beam.prune([beam.rate(problem.objective, families)])

        pools = Pools(problem, list(problem.threads.map(rescore, range(len(chosen)))))
        # More rows may show a further parent. The sample has shown which swaps are worth a look.
        for child, parents in enumerate(chosen):
            pools._extended.update((child, base) for base in _drop_each(parents))
        return pools

    def grow(self, graph: Array) -> bool:
        """Add the sets that differ from those of `graph` by one parent added, dropped or swapped.

        A beam fills up with a variable's children and their other parents, which no good order
        allows. Growth looks where the search really is. Returns whether anything was new.
        """
        changed = np.flatnonzero((graph != self._last_graph).any(axis=1)).tolist()
        self._last_graph, bases = graph.copy(), []
        for child, parents in zip(changed, unpad(graph[changed]), strict=True):
            nearby = [*_drop_each(parents), parents]
            bases += [(child, base) for base in nearby if set(self._required[child]) <= set(base)]
        return self._extend(bases)

    def _extend(self, bases: Sequence[_Base]) -> bool:
        """Add what one more parent makes of the new `bases`, and say whether that was anything."""
        of_child: dict[int, list[_Base]] = {}
        for base in bases:
            if base not in self._extended:
                of_child.setdefault(base[0], []).append(base)
        self._extended.update(bases)
        tasks = list(of_child.values())
        grown = self._problem.threads.map(self._grow, _batches(self._problem, tasks))
        if parts := [part for part in grown if part is not None]:
            self._replace(parts)
        return bool(parts)

    def _grow(self, tasks: Sequence[list[_Base]]) -> Families | None:
        objective, monitor = self._problem.objective, self._problem.monitor
        if monitor.out_of_time:
            return None
        old = beam.join([self._pools[task[0][0]] for task in tasks])
        children, sets = zip(*(base for task in tasks for base in task), strict=True)
        bases, deadline = beam.list_families(objective, children, sets), monitor.wall_clock_at(1.0)
        n_kept = _GROWTH_PER_BASE if self._problem.is_thorough else _QUICK_GROWTH
        grown, _ = beam.extend(objective, bases, None, 0.0, n_kept, deadline)
        new = beam.prune([old, bases, grown])
        return None if np.array_equal(new.fitness, old.fitness) else new

    def _replace(self, parts: Sequence[Families]) -> None:
        for part in parts:
            entries, columns = np.nonzero(part.sets >= 0)
            self.pairs[part.children[entries], part.sets[entries, columns]] = True
            children, starts = np.unique(part.children, return_index=True)
            for child, start, stop in zip(
                children.tolist(), starts, [*starts[1:], None], strict=True
            ):
                self._pools[child] = Families(*(field[start:stop] for field in part))
        self.index = _build_index(beam.join(list(self._pools.values())), len(self._pools))


def _build_index(families: Families, n_variables: int) -> PoolIndex:
    width = families.sets.shape[1]
    while width > WIDTH_STEP and families.sets[:, width - 1].max() < 0:
        width -= 1
    # The padding of -1 wraps round to the largest value.
    members = np.minimum(families.sets[:, :width].astype(np.uint16), n_variables)
    starts = np.searchsorted(families.children, np.arange(n_variables + 1)).astype(np.int64)
    by_member = np.argsort(members, axis=None, kind="stable")[: (members < n_variables).sum()]
    used, uses = members.take(by_member), (by_member // width).astype(np.uint32)
    users = families.children.astype(np.uint32).take(uses)
    is_first = np.ones(len(uses) + 1, bool)  # of its link; the last closes the last link
    is_first[1:-1] = (used[1:] != used[:-1]) | (users[1:] != users[:-1])
    first_use = np.flatnonzero(is_first).astype(np.uint32)
    first_user = used[first_use[:-1]].searchsorted(np.arange(n_variables + 1)).astype(np.int64)
    links = first_user, users[first_use[:-1]], first_use, uses
    return PoolIndex(starts, members, families.fitness, *links)
