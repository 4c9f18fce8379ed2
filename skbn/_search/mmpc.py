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
_CLEAR_DEPENDENCE = 1e-8  # a p-value
_LEEWAY = 10  # times the threshold, so that chance seldom hides a copy

Separators = dict[int, tuple[int, ...]]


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


def find_candidates(
    problem: Problem, target: int, threshold: float, depth: int
) -> tuple[list[int], Separators]:
    """Return the variables that no subset of the others chosen makes independent of `target`.

    Also return such a subset for each of the rest that clearly depends on it.
    """
    tester = problem.tester
    strength = tester.measure(target)  # settles the order among p-values that underflow to 0
    everyone = np.arange(problem.n_variables)
    weakest = tester.find_p_values(target, (), everyone)  # the largest p so far
    weakest[target] = np.inf
    chosen: list[int] = []
    separators: Separators = {}
    is_clear = weakest < _CLEAR_DEPENDENCE

    def test(given: tuple[int, ...], others: Array) -> None:
        trusted = others[tester.has_evidence(target, given, _ROWS_PER_DEGREE)[others]]
        if trusted.size:
            p_values = tester.find_p_values(target, given, trusted)
            weakest[trusted] = np.maximum(weakest[trusted], p_values)
            for other in trusted[(p_values >= threshold) & is_clear[trusted]].tolist():
                separators.setdefault(other, given)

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
    return [member for member in chosen if weakest[member] < threshold], separators


def find_skeleton(problem: Problem, threshold: float, depth: int) -> Array:
    """Mark the pairs in which each variable is a candidate of the other."""
    variables = range(problem.n_variables)
    marked = np.zeros_like(problem.rules.allowed)
    problem.monitor.begin("variables", len(variables))

    def search(target: int) -> tuple[list[int], Separators]:
        return find_candidates(problem, target, threshold, depth)

    separators = []
    for target, (candidates, found) in enumerate(problem.threads.map(search, variables)):
        marked[target, candidates] = True
        separators.append(found)
        problem.monitor.advance()
    # A copy of a variable separates it from everything, and so it rejects its true neighbours.
    # The sign of that is that it separates the copy from them just as well.
    for chooser, chosen in np.argwhere(marked & ~marked.T).tolist():
        others = np.array(separators[chosen].get(chooser, ()), np.int64)
        if others.size and not marked[chooser, others].any():
            p_values = problem.tester.find_p_values(chooser, (chosen,), others)
            marked[chosen, chooser] = p_values.min() >= threshold / _LEEWAY
    return marked & marked.T
