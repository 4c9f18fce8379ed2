"""Learning a graph on resamples of the rows, and keeping the edges that most of them have."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.table import Table
from skbn._learning.clusters import find_design_effects
from skbn._learning.plan import Plan, Resampling
from skbn._learning.posing import make_rules
from skbn._search.consensus import build_consensus, count_votes
from skbn._search.monitor import Monitor
from skbn._search.parallel import run_in_order
from skbn._search.problem import Outcome

# A bootstrap sample has this share of the rows too, but its repeats would look like dependence.
_SHARE_DRAWN = 1 - 1 / math.e


def _draw_resample(table: Table, rng: np.random.Generator) -> Table:
    if table.groups is not None:
        n_groups = table.groups.max() + 1
        drawn = rng.choice(n_groups, math.ceil(_SHARE_DRAWN * n_groups), replace=False)
        return table.take(np.flatnonzero(np.isin(table.groups, drawn)))
    if table.weights is None:
        n_drawn = math.ceil(_SHARE_DRAWN * table.n_rows)
        return table.take(np.sort(rng.choice(table.n_rows, n_drawn, replace=False)))
    # A weight of 2.5 is two rows and half a row, each drawn or not.
    wholes, fractions = np.divmod(table.weights, 1)
    drawn = rng.binomial(wholes.astype(np.int64), _SHARE_DRAWN)
    drawn = drawn + fractions * (rng.random(table.n_rows) < _SHARE_DRAWN)
    return table.reweighted(drawn) if drawn.any() else table


def _learn_resample(learn: Callable[..., Outcome], plan: Plan, table: Table, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    return learn(plan, _draw_resample(table, rng), rng)


def find_consensus(
    learn: Callable[..., Outcome],
    plan: Plan,
    resampling: Resampling,
    table: Table,
    rng: np.random.Generator,
    began: float,
) -> Outcome:
    seeds = rng.integers(2**63, size=resampling.n_resamples).tolist()
    # Under dask a nested n_jobs of None would mean the whole cluster, for every resample.
    single = replace(plan, resampling=None, title=None, n_jobs=plan.n_jobs or 1)
    rows = table.take(order_rows(table))
    if rows.groups is not None:
        # Numbered by that order, so that their labels do not matter.
        _, firsts, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
        groups = firsts.argsort().argsort()[groups]
        weights = rows.row_weights / find_design_effects(rows, groups)[groups]
        rows = replace(rows, weights=weights, groups=groups)
    shared = learn, single, rows
    graphs, fitness = [], []
    with closing(Monitor("Bootstrap" if resampling.verbose else None, began, math.inf)) as monitor:
        monitor.begin("resamples", resampling.n_resamples)
        for outcome in run_in_order(_learn_resample, shared, seeds, resampling.n_jobs):
            graphs.append(outcome.graph)
            fitness.append(outcome.history[-1][0] if outcome.history else 0.0)
            if not monitor.history:  # the first also stands for the start
                monitor.record(fitness[0], fitness[0])
            monitor.record(max(fitness), float(np.mean(fitness)))

    rules = make_rules(plan, table)
    allowed, required, caps = rules.allowed, rules.required, rules.caps
    # A direction that only the kinds of node force is no evidence.
    permitted = plan.constraints.as_matrices(table.names, True, caps)[0]
    votes = count_votes(graphs, permitted, table.settles_direction)
    strong = [vote for vote in votes if vote.strength >= resampling.threshold]
    # No more parents than any resample needed, so that the consensus of trees stays a forest.
    max_parents = max(len(parents) for graph in graphs for parents in graph)
    named = tuple(
        (table.names[v.source], table.names[v.target], v.strength, v.direction) for v in votes
    )
    consensus = build_consensus(graphs, strong, allowed, required, np.minimum(caps, max_parents))
    return Outcome(consensus, monitor.history, votes=named)
