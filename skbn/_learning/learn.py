"""The one way from a plan and a table to a graph."""

import math
import time
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from skbn._data.outline import find_outline
from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._learning.bootstrap import find_consensus
from skbn._learning.models import MODELS, AdditiveModel, score_families
from skbn._learning.plan import Plan
from skbn._learning.posing import find_penalty, make_rules, pose, prices_out_edges
from skbn._learning.structural_em import Completer, search_in_rounds
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._search.exact import MAX_EXACT_VARIABLES
from skbn._search.problem import Outcome
from skbn._search.trees import choose_hub

# Beyond either, pools often hold the search of a linear graph at a poor order.
_MOST_POOLED_PARENTS, _MOST_POOLED_VARIABLES = 6, 60


def learn(
    plan: Plan,
    table: Table,
    rng: np.random.Generator,
    start: Graph | None = None,
    began: float | None = None,
) -> Outcome:
    """Find a graph. `start` is a good one to go on from, and `began` when the clock started."""
    began = time.perf_counter() if began is None else began
    if not table.names:
        return Outcome([])
    if plan.augments and plan.constraints.hub is None:
        plan = plan.with_target(_choose_class(plan, table, rng), augmented=True)

    if plan.resampling is not None:
        outcome = find_consensus(learn, plan, plan.resampling, table, rng, began)
    elif plan.search is None:
        required = make_rules(plan, table).required
        outcome = Outcome([tuple(np.flatnonzero(row).tolist()) for row in required])
    elif not table.has_missing.any():
        outcome = _search(plan, table, rng, start, began)
        if _may_be_stuck(plan, table, outcome.graph):
            outcome = max(outcome, _search_from_linear(plan, table, rng, began), key=_get_fitness)
    else:
        outcome = search_in_rounds(learn, plan, table, rng, start, began)
    return replace(outcome, hub=plan.constraints.hub)


def _search(
    plan: Plan, table: Table, rng: np.random.Generator, start: Graph | None, began: float
) -> Outcome:
    assert plan.search is not None
    apart: Graph = []  # the first block's parents, if that has a search of its own
    if start is None and plan.search.local_search and _lacks_regrowth(plan, table):
        # Pools alone seldom reach the large parent sets of a Gaussian graph, but can mend them.
        as_observed = replace(plan, max_time=plan.max_time / 2, title=None)
        start = _search(as_observed, replace(table, is_set=None), rng, None, began).graph
    with pose(plan, table, rng, began, began + plan.max_time) as problem:
        offset = problem.offset  # what the search's fitness leaves out
        if problem.regrowth and plan.search.local_search and problem.blocks.any():
            apart, fitness = _search_first_block(plan, table.discrete, rng, start, began)
            offset += fitness
            problem = problem.without_parents_for(len(apart))
        if start is not None:
            allowed = problem.rules.allowed
            start = [tuple(p for p in given if allowed[c, p]) for c, given in enumerate(start)]
        outcome = plan.search.run(problem, start)
    if prices_out_edges(plan, table):
        offset -= find_penalty(plan, table) * sum(map(len, outcome.graph))
    history = [(best + offset, mean + offset, at) for best, mean, at in problem.monitor.history]
    return replace(outcome, graph=apart + outcome.graph[len(apart) :], history=history)


def _may_be_stuck(plan: Plan, table: Table, graph: Graph) -> bool:
    """Say whether an additive search may have missed the best order of a linear graph."""
    assert plan.search is not None
    if not (isinstance(plan.model, AdditiveModel) and plan.search.local_search) or table.coded:
        return False
    n_skewed = sum(find_outline(table, v).negentropy is not None for v in range(len(graph)))
    is_dense = len(graph) > MAX_EXACT_VARIABLES and max(map(len, graph)) > _MOST_POOLED_PARENTS
    return (is_dense or len(graph) > _MOST_POOLED_VARIABLES) and 2 * n_skewed < len(graph)


def _search_from_linear(
    plan: Plan, table: Table, rng: np.random.Generator, began: float
) -> Outcome:
    """Go on from the graph of the Gaussian model, whose local search needs no pools."""
    linear = replace(plan, model=MODELS["gaussian"], criterion="bic", title=None)
    return _search(plan, table, rng, _search(linear, table, rng, None, began).graph, began)


def _get_fitness(outcome: Outcome) -> float:
    return outcome.history[-1][0]


def _lacks_regrowth(plan: Plan, table: Table) -> bool:
    """Say whether experiments keep the Gaussian variables from their own local search."""
    return GaussianNode in plan.model.kinds and bool(table.was_set[len(table.coded) :].any())


def _search_first_block(
    plan: Plan, block: Table, rng: np.random.Generator, start: Graph | None, began: float
) -> tuple[Graph, float]:
    """No edge leads into it from the rest, so it can be searched alone, by its own local search."""
    if len(block.names) == 1:  # spares compiling that search
        return [()], score_families(plan.criteria, plan.model.list_families(block, [()]))
    constraints = plan.constraints.among(block.names)
    alone = replace(plan, constraints=constraints, augments=False, max_time=plan.max_time / 2)
    outcome = learn(alone, block, rng, start and start[: len(block.names)], began)
    return outcome.graph, outcome.history[-1][0]


def _choose_class(plan: Plan, table: Table, rng: np.random.Generator) -> Hashable:
    complete = table
    if table.has_missing.any():
        completer = Completer(plan, table)
        complete = completer.draw(completer.find_first_source(rng, math.inf), rng, math.inf)
    with pose(plan, complete, rng, time.perf_counter(), math.inf) as problem:
        return choose_hub(problem, 1 - table.missing_shares)
