"""The one way from a plan and a table to a graph."""

import math
import time
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from skbn._learning.blanks import fill_from_pairs, search_with_blanks
from skbn._learning.bootstrap import find_consensus
from skbn._learning.plan import Plan
from skbn._model.graphs.dag import Graph
from skbn._model.tables.table import Table
from skbn._search.problem import Outcome
from skbn._search.trees import choose_hub


def learn(
    plan: Plan,
    table: Table,
    rng: np.random.Generator,
    start: Graph | None = None,
    began: float | None = None,
) -> Outcome:
    """Find a graph. `start` is a good one to go on from, and `began` when the clock started."""
    began = time.perf_counter() if began is None else began
    if not table.variables:
        return Outcome([])
    if plan.augments and plan.constraints.hub is None:
        plan = plan.with_target(_choose_class(plan, table, rng), augmented=True)

    if plan.resampling is not None:
        outcome = find_consensus(learn, plan, plan.resampling, table, rng, began)
    elif plan.search is None:
        required = plan.constraints.as_matrices(table.names)[1]
        outcome = Outcome([tuple(np.flatnonzero(row).tolist()) for row in required])
    elif table.has_blanks.any():
        outcome = search_with_blanks(learn, plan, table, rng, start, began)
    else:
        with plan.pose(table, rng, began, began + plan.max_time) as problem:
            outcome = plan.search.run(problem, start)
        unpaid = plan.penalty_for(table) if plan.prices_out_arcs(table) else 0.0
        owed = unpaid * sum(map(len, outcome.graph))
        history = [(best - owed, mean - owed, at) for best, mean, at in problem.monitor.history]
        outcome = replace(outcome, history=history)
    return replace(outcome, hub=plan.constraints.hub)


def _choose_class(plan: Plan, table: Table, rng: np.random.Generator) -> Hashable:
    complete = fill_from_pairs(table, rng) if table.has_blanks.any() else table
    with plan.pose(complete, rng, time.perf_counter(), math.inf) as problem:
        return choose_hub(problem, 1 - table.blank_shares)
