"""Greedy search by adding, deleting and reversing single edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from skbn._graphs.dag import Edge, Graph, is_ancestor
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad, unpad
from skbn._kernels.search.moves import ADD, DELETE, NO_MOVE, REVERSE, find_best_move
from skbn._kernels.search.rules import LEAST_GAIN
from skbn._search.problem import Outcome, Problem


@dataclass(frozen=True)
class HillClimbing:
    tabu_length: int = 0
    n_restarts: int = 0
    max_iter: int | None = None
    start_edges: tuple[Edge, ...] = ()

    local_search = False

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        # Going on from an earlier search would add its moves to those that `max_iter` allows.
        if start is None or self.max_iter is not None:
            start = _add_where_legal(problem, self.start_edges)
        return Outcome(climb(problem, start, self.tabu_length, self.n_restarts, self.max_iter))


def _add_where_legal(problem: Problem, edges: Sequence[Edge]) -> Graph:
    """Return the required graph with these edges, but for those that a class's edges crowd out."""
    index = {name: place for place, name in enumerate(problem.names)}
    graph = dict(enumerate(problem.required_graph()))
    for parent, child in ((index[a], index[b]) for a, b in edges if a in index and b in index):
        has_room = len(graph[child]) < problem.rules.caps[child]
        if (
            has_room
            and problem.rules.allowed[child, parent]
            and not is_ancestor(graph, child, parent)
        ):
            graph[child] = tuple(sorted({*graph[child], parent}))
    return list(graph.values())


class Climber:
    """A graph, with the gain of every single-edge change to it kept up to date."""

    def __init__(self, problem: Problem, start: Graph) -> None:
        self._problem, size = problem, problem.n_variables
        self.graph, self.family_fitness = pad(start, problem.width), np.empty(size)
        self._parents = dict(enumerate(start))
        self._additions = np.full((size, size), -np.inf)
        self._deletions = np.full(self.graph.shape, -np.inf)
        self._best_additions = np.full(size, -np.inf)
        self._frozen = np.zeros((size, size), bool)
        for _ in problem.threads.map(
            lambda child: self.set_parents(child, start[child]), range(size)
        ):
            pass

    @property
    def fitness(self) -> float:
        return float(self.family_fitness.sum())

    def set_parents(self, child: int, parents: tuple[int, ...]) -> None:
        problem, objective = self._problem, self._problem.objective
        reduced = [parents[:place] + parents[place + 1 :] for place in range(len(parents))]
        sets = pad([parents, *reduced], problem.width)
        children = np.array([child] * len(sets), np.int64)
        # The additions come first, because their sweep leaves the set's own score in the cache.
        is_late = problem.monitor.out_of_time
        additions = -np.inf if is_late else objective.additions(children[:1], sets[:1])[0]
        current, *without = objective.fitness(children, sets).tolist()
        self._parents[child], self.graph[child] = parents, sets[0]
        self.family_fitness[child] = current
        for column, parent in enumerate(parents):
            is_required = problem.rules.required[child, parent]
            self._deletions[child, column] = -np.inf if is_required else without[column] - current
        self._additions[child] = additions - current
        self._best_additions[child] = self._additions[child].max()

    def best_move(self, frozen: Sequence[tuple[int, int]] = ()) -> tuple[int, int, int, float]:
        """Return the kind, parent, child and gain of the best move outside the `frozen` pairs."""
        for pair in frozen:
            self._frozen[pair] = self._frozen[pair[::-1]] = True
        move = find_best_move(
            self.graph, self._additions, self._deletions, self._best_additions, self._frozen
        )
        for pair in frozen:
            self._frozen[pair] = self._frozen[pair[::-1]] = False
        return move

    def apply(self, kind: int, parent: int, child: int) -> None:
        self._toggle(parent, child)
        if kind == REVERSE:
            self._toggle(child, parent)

    def _toggle(self, parent: int, child: int) -> None:
        self.set_parents(child, tuple(sorted({*self._parents[child]} ^ {parent})))

    def return_to(self, graph: Array) -> None:
        for child in np.flatnonzero((self.graph != graph).any(axis=1)).tolist():
            self.set_parents(child, unpad(graph[[child]])[0])

    def shake(self, n_moves: int) -> None:
        """Delete or reverse random edges, as far as the rules allow."""
        problem = self._problem
        for _ in range(n_moves):
            children, columns = np.nonzero((self.graph >= 0) & np.isfinite(self._deletions))
            if not len(children):
                return
            pick = problem.rng.integers(len(children))
            child, parent = int(children[pick]), int(self.graph[children[pick], columns[pick]])
            self.apply(DELETE, parent, child)
            reversible = np.isfinite(self._additions[parent, child]) and problem.rng.random() < 0.5
            if reversible and not is_ancestor(self._parents, parent, child):
                self.apply(ADD, child, parent)


def _walk(climber: Climber, tabu_length: int) -> Iterator[None]:
    """Make one move per iteration, until `tabu_length` moves in a row find no new peak.

    A move that beats the peak is always taken, so every peak is a true local optimum. Other moves
    leave alone the pairs changed since the peak.
    """
    recent: list[tuple[int, int]] = []
    peak = climber.fitness
    while True:
        kind, parent, child, gain = climber.best_move()
        if (reached := climber.fitness + gain) > peak + LEAST_GAIN:
            peak = reached
            recent.clear()
        elif len(recent) == tabu_length:
            return
        else:
            kind, parent, child, gain = climber.best_move(recent)
            recent.append((child, parent))
        if kind == NO_MOVE:
            return
        climber.apply(kind, parent, child)
        yield


def climb(
    problem: Problem,
    start: Graph,
    tabu_length: int,
    n_restarts: int,
    max_iter: int | None,
) -> Graph:
    """Climb from `start`, and then from `n_restarts` shaken copies of the best graph."""
    monitor, climber = problem.monitor, Climber(problem, start)
    best_graph, best = climber.graph.copy(), climber.fitness

    def walks() -> Iterator[None]:
        yield from _walk(climber, tabu_length)
        for _ in range(n_restarts):
            climber.return_to(best_graph)
            climber.shake(max(2, problem.n_variables // 5))
            yield
            yield from _walk(climber, tabu_length)

    monitor.begin("moves", max_iter)
    monitor.record(best, best)
    for _ in islice(walks(), max_iter):
        if (fitness := climber.fitness) > best + LEAST_GAIN:
            best_graph, best = climber.graph.copy(), fitness
        monitor.record(best, fitness)
        if monitor.out_of_time:
            break
    return unpad(best_graph)
