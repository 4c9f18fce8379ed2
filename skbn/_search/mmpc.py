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
    strength = tester.measure(target)  # settles the order among p-values that underflow to 0
    weakest = tester.test(target, (), np.arange(problem.n_variables))[1]  # the largest p so far
    weakest[target] = np.inf
    chosen: list[int] = []

    def test(given: tuple[int, ...], others: Array) -> None:
        freedom = tester.count_full_freedom(target, given)[others]
        trusted = others[_ROWS_PER_DEGREE * freedom <= problem.scorer.n_rows]
        if trusted.size:
            weakest[trusted] = np.maximum(weakest[trusted], tester.test(target, given, trusted)[1])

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
            test(
                given,
                np.array(
                    [m for m in earlier if m not in given and weakest[m] < threshold], np.int64
                ),
            )
    return [member for member in chosen if weakest[member] < threshold]


def find_skeleton(problem: Problem, threshold: float, depth: int) -> Array:
    """Mark the pairs in which each variable is a candidate of the other."""
    tester, variables = GSquared(problem.scorer), range(problem.n_variables)
    marked = np.zeros_like(problem.rules.allowed)
    problem.monitor.begin("variables", len(variables))

    def search(target: int) -> list[int]:
        return find_candidates(problem, tester, target, threshold, depth)

    for target, candidates in enumerate(problem.threads.map(search, variables)):
        marked[target, candidates] = True
        problem.monitor.advance()
    return marked & marked.T
