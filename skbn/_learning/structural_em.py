"""Searching for a graph on a table with missing values, whatever its kinds of node.

Each round draws the missing values from a network, and searches the completed table. Drawn values
come from the current network, so they tend to confirm its edges and to hide those that it lacks.
Edges are therefore kept, and the next network is grown, by their gains on the observed values.

Where EM itself would need draws, regressions on all other variables take the network's place. Their
draws favour no graph, so one round is enough.
"""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from skbn._data.table import Header, Table
from skbn._graphs.dag import Graph, is_ancestor
from skbn._inference.choice import choose_steps, has_exact_steps
from skbn._inference.em import ROUGHLY, prepare_rows, run_em
from skbn._inference.sampling.guessing import guess_missing
from skbn._inference.sampling.sampled_steps import NEGLIGIBLE
from skbn._kernels.jit import Array
from skbn._learning.models import score_families
from skbn._learning.pacing import run_paced
from skbn._learning.plan import Plan
from skbn._learning.posing import make_rules
from skbn._limits import MAX_PARENTS
from skbn._nodes.base import Family
from skbn._scores import observed_gains
from skbn._scores.smoothing import Smoothing
from skbn._search.problem import Outcome
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_FIRST_GROWTHS = 2  # of the forest, which cannot hold two causes of one effect
# More rounds get out of more of the first draws' errors, and each costs a search.
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6
# Of the time that is left: enough for a round to get far, while later ones can still mend it.
_SHARE_OF_A_ROUND, _SHARE_OF_THE_DRAWS = 0.7, 0.2


class Completer:
    """Draws the missing values of one table. `completed` is always one that `draw` returned."""

    def __init__(self, plan: Plan, table: Table) -> None:
        self._plan, self._table = plan, prepare_rows(table)
        self._kinds, self._rules = plan.model.list_kinds(table), make_rules(plan, self._table)
        self.uses_source = has_exact_steps(self._kinds)
        self._is_drawn = self._table.has_missing
        if not self.uses_source:  # a few draws that favour no graph make no edge
            self._is_drawn = self._table.missing_shares >= NEGLIGIBLE
        self._last: Table | None = None

    def find_first_source(self, rng: np.random.Generator, deadline: float) -> Graph:
        """Return a graph to draw from, found without a search."""
        table = self._table
        source: Graph = [()] * len(table.names)
        if not self.uses_source:
            return source
        if table.discrete.has_missing.any():
            source[: len(table.coded)] = observed_gains.span_observed_pairs(
                table.discrete, deadline
            )
        n_growths = _FIRST_GROWTHS if observed_gains.is_worth_growing(table) else 0
        if table.scales:  # the forest does not span them
            n_growths = _FIRST_GROWTHS + 1
        for _ in range(n_growths):
            if time.perf_counter() < deadline:
                source = self.grow(source, self.draw(source, rng, deadline), deadline)
        return source

    def draw(self, source: Graph, rng: np.random.Generator, deadline: float) -> Table:
        """Return the table with its missing values drawn from that graph. Rows change order."""
        if not self.uses_source:
            return guess_missing(self._table, rng, deadline)
        steps = choose_steps(
            self._table, source, self._kinds, Smoothing("bdeu"), ROUGHLY, self._last
        )
        run_em(steps, rng, deadline)
        self._last = steps.complete(rng)
        return self._last

    def grow(self, graph: Graph, completed: Table, deadline: float) -> Graph:
        """Give each variable the best further parent that draws from `graph` could never show."""
        offers = []
        for child, parents in enumerate(graph):
            if len(parents) < MAX_PARENTS and time.perf_counter() < deadline:
                gains = self._kinds[child].offer_parents(self._table, completed, child, parents)
                offers += [(-gains[p], child, p) for p in np.flatnonzero(gains > -np.inf).tolist()]
        grown = dict(enumerate(graph))
        for _, child, parent in sorted(offers):
            if grown[child] == graph[child] and not is_ancestor(grown, child, parent):
                grown[child] = (*graph[child], parent)
        return list(grown.values())

    def judge(self, graph: Graph, completed: Table) -> tuple[float, Graph]:
        """Drop edges that only draws favour. The fitness is rounded, so equivalent graphs tie."""
        graph = [self._drop_unobserved(completed, *family) for family in enumerate(graph)]
        score = score_families(
            self._plan.criteria, self._plan.model.list_families(completed, graph)
        )
        return round(score - self._rules.arc_penalty * sum(map(len, graph)), 4), graph

    def _drop_unobserved(
        self, completed: Table, child: int, parents: Sequence[int]
    ) -> tuple[int, ...]:
        """Drop, weakest first, the edges with missing values whose observed gain does not pay."""
        kept = list(parents)
        while True:
            gains = {
                parent: self._measure_observed_gain(completed, child, parent, kept)
                for parent in kept
                if self._is_drawn[[child, parent]].any() and not self._rules.required[child, parent]
            }
            if min(gains.values(), default=np.inf) > self._rules.arc_penalty:
                return tuple(kept)
            kept.remove(min(gains, key=gains.__getitem__))

    def _measure_observed_gain(
        self, completed: Table, child: int, parent: int, parents: list[int]
    ) -> float:
        """Return what `parent` adds to the others, on the rows that have it and the child."""
        rows = self._table.find_complete_rows([child, parent])
        rows = rows[self._table.is_free(child)[rows]]
        members = sorted([child, *parents])
        table = completed.take_variables(members).take(rows)
        child_place, place = members.index(child), members.index(parent)
        if not rows.size or any(_is_constant(table.cells(end)) for end in (child_place, place)):
            return -np.inf
        if place < len(table.coded):
            table = _drop_absent_states(table, place)
        others = tuple(members.index(other) for other in parents if other != parent)
        with_it, without_it = (
            score_families(
                self._plan.criteria, [Family(self._kinds[child], table, child_place, given)]
            )
            for given in ((*others, place), others)
        )
        return with_it - without_it


def _is_constant(cells: Array) -> bool:
    return bool(cells.min() == cells.max())


def _drop_absent_states(table: Table, variable: int) -> Table:
    """A state that no row has, such as the survey wave that lacks the child, must not count."""
    codes, coded = table.codes.copy(), list(table.coded)
    occurs = np.bincount(codes[variable]) > 0
    codes[variable] = (np.cumsum(occurs) - 1)[codes[variable]]
    coded[variable] = coded[variable]._replace(states=tuple(range(occurs.sum())))
    return replace(table, header=Header(coded, table.scales), codes=codes)


def _after_share(share: float, deadline: float) -> float:
    now = time.perf_counter()
    return now + share * (deadline - now)


def search_in_rounds(
    learn: Callable[..., Outcome],
    plan: Plan,
    table: Table,
    rng: np.random.Generator,
    start: Graph | None,
    began: float,
) -> Outcome:
    def search(rows: Table) -> Outcome:
        # A trial on a sample must leave the generator as it was, for the search of all rows.
        stream = rng if rows is table else copy.deepcopy(rng)
        return _run_rounds(learn, plan, rows, stream, start, began)

    return run_paced(search, table, began + plan.max_time, "search")[0]


def _run_rounds(
    learn: Callable[..., Outcome],
    plan: Plan,
    table: Table,
    rng: np.random.Generator,
    start: Graph | None,
    began: float,
) -> Outcome:
    completer, deadline = Completer(plan, table), began + plan.max_time
    source = start or completer.find_first_source(rng, _after_share(_SHARE_OF_THE_DRAWS, deadline))
    best: Outcome | None = None
    most_rounds = _MOST_ROUNDS if completer.uses_source else 1
    for n_rounds in range(1, most_rounds + 1):
        completed = completer.draw(source, rng, _after_share(_SHARE_OF_THE_DRAWS, deadline))
        this_round = replace(plan, max_time=_after_share(_SHARE_OF_A_ROUND, deadline) - began)
        if (last := best) is None and time.perf_counter() >= deadline:
            warn(
                "max_time ran out while the missing values were being drawn, so no search "
                "finished, and the graph may lack most of its edges. Allow more time.",
                ApproximationWarning,
            )
        found = learn(this_round, completed, rng, start if last is None else last.graph, began)
        fitness, graph = completer.judge(found.graph, completed)
        best = replace(found, graph=graph)
        if last is not None and last.graph != found.graph:
            last_fitness, last_graph = completer.judge(last.graph, completed)
            if last_fitness >= fitness:
                best = replace(last, graph=last_graph)
        is_settled = last is not None and best.graph == last.graph and n_rounds >= _FEWEST_ROUNDS
        if is_settled or n_rounds == most_rounds or time.perf_counter() >= deadline:
            break
        source = completer.grow(best.graph, completed, deadline)
    assert best is not None
    return best
