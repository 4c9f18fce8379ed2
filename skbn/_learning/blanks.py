"""Structural EM: learning a graph from a table with cells missing at random.

Each round draws the blanks from a network, searches the completed table, and keeps the arcs that
observed cells support. The first network grows from a forest on the pairs of observed cells, and
each later one from the best graph so far.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skbn._learning import support
from skbn._learning.plan import Plan
from skbn._model.graphs.dag import Graph
from skbn._model.networks.em import ROUGHLY, ExpectationMaximisation
from skbn._model.networks.incomplete_rows import IncompleteRows
from skbn._model.scores.families import count_families
from skbn._model.scores.smoothing import Smoothing
from skbn._model.tables.canonical import order_rows
from skbn._model.tables.table import MISSING, Table
from skbn._search.problem import Outcome

# More rounds get out of more of the first draws' errors, and each costs a search.
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6
_FIRST_GROWTHS = 2  # of the forest, which cannot hold two causes of one effect
# Of the time that is left: enough for a round to get far, while later ones can still mend it.
SHARE_OF_A_ROUND, SHARE_OF_THE_DRAWS = 0.7, 0.2
_FURTHER_ROWS = 2**14  # that splitting may always add; more would make the draws less noisy


def prepare_rows(table: Table) -> IncompleteRows:
    """Order the rows by content, and split the heavy ones: each draw should count about once."""
    table = table.take_rows(order_rows(table))
    if table.weights is None:
        return IncompleteRows(table)
    blank_weights = np.where((table.codes == MISSING).any(axis=0), table.weights, 0)
    unit = max(blank_weights.sum() / max(table.n_rows, _FURTHER_ROWS), 1.0)
    n_parts = np.maximum(np.rint(blank_weights / unit), 1).astype(np.int64)
    weights = (table.weights / n_parts).repeat(n_parts)
    return IncompleteRows(Table(table.variables, table.codes.repeat(n_parts, axis=1), weights))


def _draw(rows: IncompleteRows, graph: Graph, rng: np.random.Generator, deadline: float) -> Table:
    fit = ExpectationMaximisation(rows, graph, Smoothing("bdeu"), ROUGHLY)
    fit.run(rng, deadline)
    return fit.complete(rng)


def fill_from_pairs(table: Table, rng: np.random.Generator) -> Table:
    """Return the table with its blanks drawn from the first network, in an order of its own."""
    rows = prepare_rows(table)
    return _draw(rows, support.span_observed_pairs(rows.table, math.inf), rng, math.inf)


def after_share(share: float, deadline: float) -> float:
    now = time.perf_counter()
    return now + share * (deadline - now)


def search_with_blanks(
    learn: Callable[..., Outcome],
    plan: Plan,
    table: Table,
    rng: np.random.Generator,
    start: Graph | None,
    began: float,
) -> Outcome:
    rows, deadline = prepare_rows(table), began + plan.max_time
    table, rules = rows.table, plan.make_rules(rows.table, grid=0.0)
    source, first_deadline = start, after_share(SHARE_OF_THE_DRAWS, deadline)
    if source is None:
        source = support.span_observed_pairs(table, first_deadline)
        for _ in range(_FIRST_GROWTHS):
            if support.is_worth_growing(table) and time.perf_counter() < first_deadline:
                completed = _draw(rows, source, rng, first_deadline)
                source = support.add_supported(source, table, completed, first_deadline)
    best: Outcome | None = None

    def judge(outcome: Outcome, completed: Table) -> tuple[float, Outcome]:
        graph = support.drop_unsupported(outcome.graph, plan.criterion, rules, table, completed)
        score = math.fsum(map(plan.criterion.score, count_families(completed, graph)))
        fitness = score - rules.arc_penalty * sum(map(len, graph))
        return round(fitness, 6), replace(outcome, graph=graph)  # an equivalent graph is no better

    for n_rounds in range(1, _MOST_ROUNDS + 1):
        completed = _draw(rows, source, rng, after_share(SHARE_OF_THE_DRAWS, deadline))
        this_round = replace(plan, max_time=after_share(SHARE_OF_A_ROUND, deadline) - began)
        last = best
        found = learn(this_round, completed, rng, start if last is None else last.graph, began)
        contenders = [found] if last is None or found.graph == last.graph else [last, found]
        _, best = max((judge(own, completed) for own in contenders), key=lambda pair: pair[0])
        is_settled = last is not None and best.graph == last.graph and n_rounds >= _FEWEST_ROUNDS
        if is_settled or n_rounds == _MOST_ROUNDS or time.perf_counter() >= deadline:
            break
        source = support.add_supported(best.graph, table, completed, deadline)
    assert best is not None
    return best
