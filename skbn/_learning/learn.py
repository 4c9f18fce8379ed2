"""The one way from a plan and a table to a graph."""

import math
import time
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from skbn._data.mixed import AnyTable, MixedTable
from skbn._graphs.dag import Graph
from skbn._learning.blanks import DiscreteBlanks
from skbn._learning.bootstrap import find_consensus
from skbn._learning.mixed_blanks import MixedBlanks
from skbn._learning.plan import Plan
from skbn._learning.rounds import Blanks, search_in_rounds
from skbn._scores.families import count_family
from skbn._search.genetic import GeneticSearch
from skbn._search.problem import Outcome
from skbn._search.trees import choose_hub


def learn(
    plan: Plan,
    table: AnyTable,
    rng: np.random.Generator,
    start: Graph | None = None,
    began: float | None = None,
) -> Outcome:
    """Find a graph. `start` is a good one to go on from, and `began` when the clock started."""
    began = time.perf_counter() if began is None else began
    if not table.variables:
        return Outcome([])
    if isinstance(table, MixedTable) and not table.scales:
        discrete_plan = replace(plan.for_discrete(table), augments=plan.augments)
        return learn(discrete_plan, table.discrete, rng, start, began)
    if plan.augments and plan.constraints.hub is None:
        plan = plan.with_target(_choose_class(plan, table, rng), augmented=True)

    if plan.resampling is not None:
        outcome = find_consensus(learn, plan, plan.resampling, table, rng, began)
    elif plan.search is None:
        required = plan.constraints.as_matrices(table.names)[1]
        outcome = Outcome([tuple(np.flatnonzero(row).tolist()) for row in required])
    elif not table.has_blanks.any():
        outcome = _search(plan, table, rng, start, began)
    else:
        outcome = search_in_rounds(learn, plan, _read_blanks(plan, table), rng, start, began)
    return replace(outcome, hub=plan.constraints.hub)


def _read_blanks(plan: Plan, table: AnyTable) -> Blanks:
    return (
        MixedBlanks(plan, table) if isinstance(table, MixedTable) else DiscreteBlanks(plan, table)
    )


def _search(
    plan: Plan, table: AnyTable, rng: np.random.Generator, start: Graph | None, began: float
) -> Outcome:
    assert plan.search is not None
    apart: Graph = []  # the discrete variables' parents, if those have a search of their own
    offset = 0.0  # what the search's fitness leaves out
    if isinstance(table, MixedTable):
        offset = -table.total_weight * math.fsum(math.log(own.deviation) for own in table.scales)
        is_pooled = isinstance(plan.search, GeneticSearch) and plan.search.local_search
        if is_pooled and table.n_discrete:
            apart, fitness = _search_discrete_part(plan, table, rng, start, began)
            offset += fitness
    with plan.pose(table, rng, began, began + plan.max_time) as problem:
        if apart:
            problem = problem.without_parents_for(len(apart))
        outcome = plan.search.run(problem, start)
    if plan.prices_out_arcs(table):
        offset -= plan.penalty_for(table) * sum(map(len, outcome.graph))
    history = [(best + offset, mean + offset, at) for best, mean, at in problem.monitor.history]
    return replace(outcome, graph=apart + outcome.graph[len(apart) :], history=history)


def _search_discrete_part(
    plan: Plan, table: MixedTable, rng: np.random.Generator, start: Graph | None, began: float
) -> tuple[Graph, float]:
    """No arc leads from a Gaussian variable to a discrete one, so each kind has its own search."""
    own = replace(plan.for_discrete(table), max_time=plan.max_time / 2)
    if table.n_discrete == 1:  # spares compiling that search
        return [()], own.criterion.score(count_family(table.discrete, 0, ()))
    outcome = learn(own, table.discrete, rng, start and start[: table.n_discrete], began)
    return outcome.graph, outcome.history[-1][0]


def _choose_class(plan: Plan, table: AnyTable, rng: np.random.Generator) -> Hashable:
    complete = table
    if table.has_blanks.any():
        blanks = _read_blanks(plan, table)
        complete = blanks.draw(blanks.find_first_source(rng, math.inf), rng, math.inf)
    with plan.pose(complete, rng, time.perf_counter(), math.inf) as problem:
        return choose_hub(problem, 1 - table.blank_shares)
