"""What every search is given, and what it returns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from skbn._graphs.constraints import Constraints
from skbn._graphs.dag import Graph
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import find_width, pad
from skbn._kernels.search.rules import Rules, mark_legal_additions
from skbn._scores.protocol import IndependenceTest, RegrowthScorer, Scorer
from skbn._search.monitor import History, Monitor
from skbn._search.parallel import Threads


class Objective(NamedTuple):
    """The *fitness* of a family is its score less the edge penalty of each parent."""

    scorer: Scorer
    rules: Rules

    def fitness(self, children: Array, parent_sets: Array) -> Array:
        """Return that of each child with its padded set."""
        scores = self.scorer.score_families(children, parent_sets)
        if self.rules.arc_penalty == 0:
            return scores
        return scores - self.rules.arc_penalty * (parent_sets >= 0).sum(axis=1)

    def mark_legal(self, children: Array, parent_sets: Array) -> tuple[Array, Array]:
        """Return which variables may join each set, and the penalty of the set once one has."""
        legal = np.empty((len(children), len(self.rules.allowed)), bool)
        penalties = np.empty(len(children))
        mark_legal_additions(self.rules, children, parent_sets, legal, penalties)
        return legal, penalties

    def additions(self, children: Array, parent_sets: Array) -> Array:
        """Return (sets, variables): the fitness with that variable added; -inf where illegal."""
        legal, penalties = self.mark_legal(children, parent_sets)
        scores = self.scorer.score_additions(children, parent_sets, legal)
        return scores if self.rules.arc_penalty == 0 else scores - penalties[:, None]


@dataclass(frozen=True)
class Problem:
    names: list[Hashable]
    constraints: Constraints  # by name; the rules hold the same by index
    scorer: Scorer
    tester: IndependenceTest
    rules: Rules
    rng: np.random.Generator
    monitor: Monitor
    threads: Threads
    # int64 (variables,): no edge leads from a later block to an earlier one
    blocks: Array
    regrowth: RegrowthScorer | None = None  # of the last block, if that has such a local search
    may_choose_penalty: bool = False  # in place of that in the rules
    offset: float = 0.0  # what the scorer leaves out of every graph's score
    total_weight: float = 1.0  # of the rows
    is_thorough: bool = True  # whether it tries all sets of few variables, and keeps large pools

    @cached_property
    def objective(self) -> Objective:
        return Objective(self.scorer, self.rules)

    @property
    def n_variables(self) -> int:
        return len(self.names)

    @cached_property
    def width(self) -> int:
        """The number of columns in a matrix of padded parent sets."""
        return find_width(self.rules.max_parents)

    def restricted_to(self, pairs: Array) -> "Problem":
        """Return the problem in which only the marked pairs, and required ones, may be joined."""
        allowed = self.rules.allowed & (pairs | self.rules.required)
        return replace(self, rules=self.rules._replace(allowed=allowed))

    def without_parents_for(self, n_first: int) -> "Problem":
        """Return the problem in which the first variables have no parents at all."""
        allowed, required = self.rules.allowed.copy(), self.rules.required.copy()
        allowed[:n_first] = required[:n_first] = False
        return replace(self, rules=self.rules._replace(allowed=allowed, required=required))

    def required_graph(self) -> Graph:
        return [tuple(np.flatnonzero(row).tolist()) for row in self.rules.required]

    def graph_fitness(self, graph: Graph) -> Array:
        return self.objective.fitness(np.arange(self.n_variables), pad(graph, self.width))

    def additions(self, child: int, parents: Sequence[int]) -> Array:
        return self.objective.additions(np.array([child], np.int64), pad([parents], self.width))[0]


@dataclass(frozen=True)
class Outcome:
    """A graph, with whatever else its search found out."""

    graph: Graph
    history: History = ()
    order: tuple[Hashable, ...] = ()  # K2's
    skeleton: frozenset[frozenset[Hashable]] = frozenset()  # MMPC's
    hub: Hashable | None = None  # a tree's class
    votes: tuple[tuple[Hashable, Hashable, float, float], ...] = ()  # the bootstrap's


class Search(Protocol):
    """The frozen settings of one algorithm. They must pickle."""

    @property
    def local_search(self) -> bool:
        """Whether it improves whole graphs by each block's local search, one block at a time."""

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        """Find a graph that obeys the rules. `start` is a good one if known, and only a hint."""
