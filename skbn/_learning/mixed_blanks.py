"""The steps of structural EM for a table with Gaussian variables."""

import time

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.mixed import MixedTable
from skbn._graphs.dag import Graph, is_ancestor
from skbn._kernels.jit import Array
from skbn._kernels.search.rules import Rules
from skbn._learning import support
from skbn._learning.mixed_em import ROUGHLY, MixedEM
from skbn._learning.plan import Plan
from skbn._limits import MAX_PARENTS
from skbn._scores.mixed_criteria import MixedFamilies
from skbn._scores.moments import (
    describe_family,
    group_rows,
    regress,
    split_parents,
    sum_products,
)
from skbn._scores.smoothing import Smoothing

_FIRST_GROWTHS = 3
_CANDIDATES = 4  # for one more parent, of which the first that closes no cycle is taken


def _find_observed(table: MixedTable) -> Array:
    return np.concatenate([table.discrete.codes >= 0, ~np.isnan(table.values)])


def _measure_rows(table: MixedTable, child: int, parents: tuple[int, ...], rows: Array) -> tuple:
    """Return the family's moments on these rows, their lines, and the members' values."""
    given, members = split_parents(table, [*parents, child])
    configurations, lines = group_rows(table.discrete.codes[given][:, rows])
    values, weights = table.values[members][:, rows], table.discrete.weights_of(rows)
    sums = sum_products(values, weights, lines, len(configurations))
    return describe_family(table, child, given, configurations, sums), lines, values


def _add_parents(graph: Graph, table: MixedTable, completed: MixedTable) -> Graph:
    """Give each Gaussian variable with blanks the parent that its observed cells most ask for."""
    parents, first, is_seen = dict(enumerate(graph)), table.n_discrete, _find_observed(table)
    known = np.nan_to_num(table.values)
    for child in (first + np.flatnonzero(table.has_blanks[first:])).tolist():
        rows = np.flatnonzero(is_seen[child])
        family, lines, values = _measure_rows(completed, child, parents[child], rows)
        fitted = regress(family)[lines]
        residuals = values[-1] - fitted[:, 0] - (fitted[:, 1:-1] * values[:-1].T).sum(axis=1)
        weights = table.discrete.weights_of(rows)
        pulls = weights * residuals / np.sqrt(fitted[:, -1])
        # Half of each score statistic, less the parameters that the arc would add.
        others = known[:, rows]
        gains = np.append(np.zeros(first), (others @ pulls) ** 2 / (others**2 @ weights + 1) / 2)
        for parent in range(first):
            codes = table.discrete.codes[parent, rows] + 1
            by_state = np.bincount(codes, pulls) ** 2 / (np.bincount(codes, weights) + 1)
            gains[parent] = by_state[1:].sum() / 2  # the first is of the blanks
        added = np.append((table.n_states[:first] - 1) * len(fitted.T), np.ones(len(known)))
        gains -= added * family.n_configurations
        for parent in np.argsort(-gains)[: _CANDIDATES + len(parents[child]) + 1].tolist():
            is_new = parent not in parents[child] and len(parents[child]) < MAX_PARENTS
            if gains[parent] > 0 and is_new and not is_ancestor(parents, child, parent):
                parents[child] = (*parents[child], parent)
                break
    return list(parents.values())


def _drop_unsupported(
    graph: Graph, plan: Plan, rules: Rules, table: MixedTable, completed: MixedTable
) -> Graph:
    """Drop each arc that does not pay for itself on the rows that have both its ends."""
    first, is_seen, kept = table.n_discrete, _find_observed(table), list(graph)
    if table.discrete.has_blanks.any():
        own = plan.for_discrete(table)
        discrete_rules = own.make_rules(table.discrete, grid=0.0)
        kept[:first] = support.drop_unsupported(
            graph[:first], own.criterion, discrete_rules, table.discrete, completed.discrete
        )
    for child in range(first, len(graph)):
        for parent in graph[child]:
            rows = np.flatnonzero(is_seen[child] & is_seen[parent])
            if len(rows) == table.n_rows or rules.required[child, parent]:
                continue
            others = tuple(other for other in kept[child] if other != parent)
            scores = [
                plan.criterion.gaussian.score(_measure_rows(completed, child, own, rows)[0])
                if rows.size
                else 0
                for own in (kept[child], others)
            ]
            if scores[0] - scores[1] <= rules.arc_penalty:
                kept[child] = others
    return kept


class MixedBlanks:
    def __init__(self, plan: Plan, table: MixedTable) -> None:
        self._plan, self._table = plan, table.take_rows(order_rows(table))
        self._rules = plan.make_rules(self._table, grid=0.0)

    def find_first_source(self, rng: np.random.Generator, deadline: float) -> Graph:
        table = self._table
        graph: Graph = [()] * len(table.variables)
        if table.discrete.has_blanks.any():
            graph[: table.n_discrete] = support.span_observed_pairs(table.discrete, deadline)
        for _ in range(_FIRST_GROWTHS):
            if time.perf_counter() < deadline:
                graph = _add_parents(graph, table, self.draw(graph, rng, deadline))
        return graph

    def draw(self, source: Graph, rng: np.random.Generator, deadline: float) -> MixedTable:
        fit = MixedEM(self._table, source, Smoothing("bdeu"), ROUGHLY)
        fit.run(deadline)
        return fit.complete(rng)

    def judge(self, graph: Graph, completed: MixedTable) -> tuple[float, Graph]:
        graph = _drop_unsupported(graph, self._plan, self._rules, self._table, completed)
        score = MixedFamilies.measure(completed, graph).score(self._plan.criterion)
        return round(score - self._rules.arc_penalty * sum(map(len, graph)), 4), graph

    def grow(self, graph: Graph, completed: MixedTable, deadline: float) -> Graph:
        table, first = self._table, self._table.n_discrete
        grown = _add_parents(graph, table, completed)
        if table.discrete.has_blanks.any():
            grown[:first] = support.add_supported(
                graph[:first], table.discrete, completed.discrete, deadline
            )
        return grown
