"""Max-min parents and children (Tsamardinos, Brown and Aliferis, 2006)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from skbn._graphs.dag import Graph
from skbn._kernels.jit import Array
from skbn._search.hill_climbing import HillClimbing
from skbn._search.problem import Outcome, Problem

_ROWS_PER_DEGREE = 5  # with fewer, a conditional test is not trusted and not made
_MOST_CANDIDATES = 32  # bounds the number of subsets where no test can separate anything


@dataclass(frozen=True)
class MaxMinHillClimbing:
    threshold: float
    max_conditioning: int
    climbing: HillClimbing

    local_search = False

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        skeleton = find_skeleton(problem, self.threshold, self.max_conditioning)
        pairs = (
            frozenset(problem.names[index] for index in pair) for pair in np.argwhere(skeleton)
        )
        # The start may join pairs that these tests have separated.
        outcome = self.climbing.run(problem.restricted_to(skeleton), None)
        return replace(outcome, skeleton=frozenset(pairs))


def _subsets(members: Sequence[int], largest: int) -> Iterator[tuple[int, ...]]:
    for size in range(min(largest, len(members)) + 1):
        yield from combinations(members, size)


def find_candidates(problem: Problem, target: int, threshold: float, depth: int) -> list[int]:
    """Return the variables that no subset of the others chosen makes independent of `target`."""
    tester = problem.tester
    strength = tester.measure(target)  # settles the order among p-values that underflow to 0
    everyone = np.arange(problem.n_variables)
    weakest = tester.find_p_values(target, (), everyone)  # the largest p so far
    weakest[target] = np.inf
    chosen: list[int] = []

    def test(given: tuple[int, ...], others: Array) -> None:
        trusted = others[tester.has_evidence(target, given, _ROWS_PER_DEGREE)[others]]
        if trusted.size:
            p_values = tester.find_p_values(target, given, trusted)
            weakest[trusted] = np.maximum(weakest[trusted], p_values)

    waiting = np.flatnonzero(weakest < threshold)
    while waiting.size and len(chosen) < _MOST_CANDIDATES:
        added = int(waiting[np.lexsort((-strength[waiting], weakest[waiting]))[0]])
        waiting = waiting[waiting != added]
        for others in _subsets(chosen, depth - 1):
            test((*others, added), waiting)
            waiting = waiting[weakest[waiting] < threshold]
        chosen.append(added)
    # Each member has passed the tests on those chosen before it, but not yet on later ones.
    for given in _subsets(chosen, depth):
        if given and (weakest[list(given)] < threshold).all():
            earlier = chosen[: chosen.index(given[-1])]
            standing = [m for m in earlier if m not in given and weakest[m] < threshold]
            test(given, np.array(standing, np.int64))
    return [member for member in chosen if weakest[member] < threshold]


def find_skeleton(problem: Problem, threshold: float, depth: int) -> Array:
    """Mark the pairs in which each variable is a candidate of the other."""
    variables = range(problem.n_variables)
    marked = np.zeros_like(problem.rules.allowed)
    problem.monitor.begin("variables", len(variables))

    def search(target: int) -> list[int]:
        return find_candidates(problem, target, threshold, depth)

    for target, candidates in enumerate(problem.threads.map(search, variables)):
        marked[target, candidates] = True
        problem.monitor.advance()
    return marked & marked.T
