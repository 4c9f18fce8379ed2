"""The steps of structural EM for a discrete table."""

import math
import time

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.table import MISSING, Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.em import ROUGHLY, ExpectationMaximisation
from skbn._inference.discrete.incomplete_rows import IncompleteRows
from skbn._learning import support
from skbn._learning.plan import Plan
from skbn._scores.families import count_families
from skbn._scores.smoothing import Smoothing

_FIRST_GROWTHS = 2  # of the forest, which cannot hold two causes of one effect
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


class DiscreteBlanks:
    """The first network grows from a forest on the pairs of observed cells."""

    def __init__(self, plan: Plan, table: Table) -> None:
        self._rows, self._criterion = prepare_rows(table), plan.criterion
        self._table = self._rows.table
        self._rules = plan.make_rules(self._table, grid=0.0)

    def find_first_source(self, rng: np.random.Generator, deadline: float) -> Graph:
        source = support.span_observed_pairs(self._table, deadline)
        for _ in range(_FIRST_GROWTHS):
            if support.is_worth_growing(self._table) and time.perf_counter() < deadline:
                source = self.grow(source, self.draw(source, rng, deadline), deadline)
        return source

    def draw(self, source: Graph, rng: np.random.Generator, deadline: float) -> Table:
        fit = ExpectationMaximisation(self._rows, source, Smoothing("bdeu"), ROUGHLY)
        fit.run(rng, deadline)
        return fit.complete(rng)

    def judge(self, graph: Graph, completed: Table) -> tuple[float, Graph]:
        graph = support.drop_unsupported(
            graph, self._criterion, self._rules, self._table, completed
        )
        score = math.fsum(map(self._criterion.score, count_families(completed, graph)))
        return round(score - self._rules.arc_penalty * sum(map(len, graph)), 6), graph

    def grow(self, graph: Graph, completed: Table, deadline: float) -> Graph:
        return support.add_supported(graph, self._table, completed, deadline)
