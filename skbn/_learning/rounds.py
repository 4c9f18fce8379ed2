"""The rounds of structural EM, whatever the kinds of variables.

Each round draws the blanks from a network, searches the completed table, and keeps the arcs that
observed cells support. The next network grows from the best graph so far.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from skbn._graphs.dag import Graph
from skbn._learning.plan import Plan
from skbn._search.problem import Outcome

# More rounds get out of more of the first draws' errors, and each costs a search.
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6
# Of the time that is left: enough for a round to get far, while later ones can still mend it.
_SHARE_OF_A_ROUND, _SHARE_OF_THE_DRAWS = 0.7, 0.2


class Blanks(Protocol):
    """A table with blanks. `completed` is always one that `draw` returned."""

    def find_first_source(self, rng: np.random.Generator, deadline: float) -> Graph:
        """Return a graph to draw from, found without a search."""

    def draw(self, source: Graph, rng: np.random.Generator, deadline: float) -> Any:
        """Return the table with its blanks drawn from that graph, in an order of its own."""

    def judge(self, graph: Graph, completed: Any) -> tuple[float, Graph]:
        """Drop the unsupported arcs. Return the fitness, so rounded that equivalent graphs tie."""

    def grow(self, graph: Graph, completed: Any, deadline: float) -> Graph:
        """Add arcs that observed cells ask for, which draws from `graph` could never show."""


def _after_share(share: float, deadline: float) -> float:
    now = time.perf_counter()
    return now + share * (deadline - now)


def search_in_rounds(
    learn: Callable[..., Outcome],
    plan: Plan,
    blanks: Blanks,
    rng: np.random.Generator,
    start: Graph | None,
    began: float,
) -> Outcome:
    deadline = began + plan.max_time
    source = start or blanks.find_first_source(rng, _after_share(_SHARE_OF_THE_DRAWS, deadline))
    best: Outcome | None = None
    for n_rounds in range(1, _MOST_ROUNDS + 1):
        completed = blanks.draw(source, rng, _after_share(_SHARE_OF_THE_DRAWS, deadline))
        this_round = replace(plan, max_time=_after_share(_SHARE_OF_A_ROUND, deadline) - began)
        last = best
        found = learn(this_round, completed, rng, start if last is None else last.graph, began)
        fitness, graph = blanks.judge(found.graph, completed)
        best = replace(found, graph=graph)
        if last is not None and last.graph != found.graph:
            last_fitness, last_graph = blanks.judge(last.graph, completed)
            if last_fitness >= fitness:
                best = replace(last, graph=last_graph)
        is_settled = last is not None and best.graph == last.graph and n_rounds >= _FEWEST_ROUNDS
        if is_settled or n_rounds == _MOST_ROUNDS or time.perf_counter() >= deadline:
            break
        source = blanks.grow(best.graph, completed, deadline)
    assert best is not None
    return best
