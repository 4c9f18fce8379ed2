"""The K2 algorithm of Cooper and Herskovits: greedy parents within a fixed order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skbn._graphs.dag import Graph
from skbn._kernels.jit import Array
from skbn._search.problem import Outcome, Problem


@dataclass(frozen=True)
class K2Search:
    """Follows the order of the constraints, or else draws one."""

    local_search = False

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        if places := problem.constraints.order:
            order = np.argsort([places[name] for name in problem.names]).tolist()
        else:
            order = draw_order(problem)
        names = tuple(problem.names[index] for index in order)
        return Outcome(add_parents_in_order(problem, order), order=names)


def draw_order(problem: Problem) -> list[int]:
    """Draw an order that follows the blocks, as far as the constraints allow."""
    waiting = problem.rng.permutation(problem.n_variables)
    return put_required_first(problem, waiting[problem.blocks[waiting].argsort(kind="stable")])


def put_required_first(problem: Problem, order: Array) -> list[int]:
    """Return a like order that follows the tiers, with required parents before their children."""
    tiers = np.array([problem.constraints.tiers.get(name, np.nan) for name in problem.names])
    graph, waiting = problem.required_graph(), order.copy()
    ranked = np.flatnonzero(~np.isnan(tiers[waiting]))
    waiting[ranked] = waiting[ranked][np.argsort(tiers[waiting][ranked], kind="stable")]
    placed: dict[int, None] = {}
    stack = waiting.tolist()[::-1]
    while stack:
        if unplaced := [parent for parent in graph[stack[-1]] if parent not in placed]:
            stack += unplaced
        else:
            placed[stack.pop()] = None
    return list(placed)


def add_parents_in_order(problem: Problem, order: Sequence[int]) -> Graph:
    graph, monitor = problem.required_graph(), problem.monitor
    fitness, position = problem.graph_fitness(graph), np.argsort(order)

    def choose(child: int) -> tuple[tuple[int, ...], float]:
        parents, best, earlier = graph[child], fitness[child], position < position[child]
        while True:
            additions = np.where(earlier, problem.additions(child, parents), -np.inf)
            if additions.max() <= best:
                return parents, best
            parents, best = (*parents, int(additions.argmax())), additions.max()

    monitor.begin("variables", len(order))
    monitor.record(fitness.sum(), fitness.sum())
    for child, choice in zip(order, problem.threads.map(choose, order), strict=True):
        graph[child], fitness[child] = choice
        monitor.record(fitness.sum(), fitness.sum())
    return graph
