"""Max-min parents and children (Tsamardinos, Brown and Aliferis, 2006)."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from skbn._kernels.jit import Array
from skbn._search.independence import GSquared
from skbn._search.problem import Problem

_ROWS_PER_DEGREE = 5  # with fewer, a conditional test is not trusted and not made
_MOST_CANDIDATES = 32  # bounds the number of subsets where no test can separate anything


def _subsets(members: Sequence[int], largest: int) -> Iterator[tuple[int, ...]]:
    for size in range(min(largest, len(members)) + 1):
        yield from combinations(members, size)


def find_candidates(
    problem: Problem, tester: GSquared, target: int, threshold: float, depth: int
) -> list[int]:
    """Return the variables that no subset of the others chosen makes independent of `target`."""
    p_values: dict[tuple[int, ...], Array] = {}
    untested = np.zeros(problem.n_variables)
    strength = tester.test(target)[0]  # settles the order among p-values that underflow to 0

    def test(given: tuple[int, ...]) -> Array:
        if given not in p_values:
            freedom = tester.count_freedom(target, given)
            trusted = (_ROWS_PER_DEGREE * freedom <= problem.scorer.n_rows) | (not given)
            trusted[[target, *given]] = False
            p_values[given] = trusted * tester.test(target, given)[2] if trusted.any() else untested
        return p_values[given]

    chosen: list[int] = []
    weakest = test(()).copy()  # the largest p-value of each variable so far
    weakest[target] = np.inf
    while (
        weakest.min() < threshold
        and len(chosen) < _MOST_CANDIDATES
        and not problem.monitor.out_of_time
    ):
        added = int(np.lexsort((-strength, weakest))[0])
        for others in _subsets(chosen, depth - 1):
            weakest = np.maximum(weakest, test((*others, added)))
        chosen.append(added)
        weakest[added] = np.inf
    for member in chosen[::-1]:
        others = tuple(other for other in chosen if other != member)
        if any(test(given)[member] >= threshold for given in _subsets(others, depth)):
            chosen.remove(member)
    return chosen


def find_skeleton(problem: Problem, threshold: float, depth: int) -> Array:
    """Mark the pairs in which each variable is a candidate of the other."""
    tester, variables = GSquared(problem.scorer), range(problem.n_variables)
    marked = np.zeros_like(problem.rules.allowed)
    problem.monitor.begin("variables", len(variables))

    def search(target: int) -> list[int]:
        return (
            []
            if problem.monitor.out_of_time
            else find_candidates(problem, tester, target, threshold, depth)
        )

    for target, candidates in enumerate(problem.threads.map(search, variables)):
        marked[target, candidates] = True
        problem.monitor.advance()
    return marked & marked.T
