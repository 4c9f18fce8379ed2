"""The K2 algorithm of Cooper and Herskovits: greedy parents within a fixed order."""

from collections.abc import Sequence

import numpy as np

from skbn._search.problem import Graph, Problem


def draw_order(problem: Problem) -> list[int]:
    """Draw an order that keeps required parents first, and follows the temporal order."""
    tiers = np.array([problem.constraints.tiers.get(name, np.nan) for name in problem.names])
    graph, waiting = problem.required_graph(), problem.rng.permutation(problem.n_variables)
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
    scores, position = problem.rate_graph(graph), np.argsort(order)

    def choose(child: int) -> tuple[tuple[int, ...], float]:
        parents, score = graph[child], scores[child]
        while True:
            rated = np.where(
                position < position[child], problem.rate_additions(child, parents), -np.inf
            )
            if rated.max() <= score:
                return parents, score
            parents, score = (*parents, int(rated.argmax())), rated.max()

    monitor.begin("variables", len(order))
    monitor.record(scores.sum(), scores.sum())
    for child, choice in zip(order, problem.threads.map(choose, order), strict=True):
        graph[child], scores[child] = choice
        monitor.record(scores.sum(), scores.sum())
    return graph
