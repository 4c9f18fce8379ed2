"""Choosing whether a class is a parent of its features, or a regression on them.

The regression nearly always predicts better beside continuous columns, and tables are exact and
quick among categories. The other form takes over only if it is clearly better on held-out rows.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skbn._data.canonical import sample_evenly
from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.sampling.guessing import guess_missing
from skbn._kernels.jit import Array
from skbn._learning.learn import learn
from skbn._learning.models import MODELS, AdditiveModel
from skbn._learning.plan import Plan
from skbn._learning.predictors import add_predictors
from skbn._nodes.base import Family

_SEED = 0  # of its own, so that the trial leaves the search's random numbers alone
_N_FOLDS, _ENOUGH_HELD_OUT, _FEWEST_ROWS = 4, 400, 12
_TRIAL_ROWS, _TRIAL_ROWS_PER_COLUMN = 2000, 20  # the greater of the two
_AMPLE_ROWS = 50  # for each column and class, with which a regression has nothing to fear
_SHARE_OF_THE_TIME = 0.05  # of max_time, for each search


class _Lead(NamedTuple):
    """What a form must gain in Brier's score to replace the usual one."""

    least: float
    standard_errors: float


_OVER_A_REGRESSION, _OVER_TABLES = _Lead(0.0, 1.0), _Lead(0.03, 2.0)


def choose_form(plan: Plan, table: Table) -> Plan:
    """Return the plan, in which the class is the hub, or the one in which it is a regression."""
    if table.target is None:
        return plan
    constraints = replace(plan.constraints, hub=None, sink=plan.constraints.hub)
    regression = replace(plan, constraints=constraints, adds_predictors=True)
    regression = regression.with_model(MODELS["additive"])
    usual, rival, lead = plan, regression, _OVER_TABLES
    if isinstance(plan.model, AdditiveModel):
        usual, rival, lead = regression, plan, _OVER_A_REGRESSION
    is_ample = table.total_weight >= _AMPLE_ROWS * len(table.names) * table.n_states[table.target]
    if (usual is regression and is_ample) or table.total_weight < _FEWEST_ROWS:
        return usual
    gains = _compare(usual, rival, replace(table, is_set=None), table.target)
    needed = lead.least + lead.standard_errors * gains.std() / math.sqrt(len(gains))
    return rival if gains.mean() > needed else usual


def _compare(usual: Plan, rival: Plan, table: Table, target: int) -> Array:
    """Return by how much the rival's squared error is the smaller, in each held-out row."""
    rng, most_rows = np.random.default_rng(_SEED), _TRIAL_ROWS_PER_COLUMN * len(table.names)
    rows = sample_evenly(table, int(min(table.total_weight, max(_TRIAL_ROWS, most_rows))))
    rows = guess_missing(rows, rng) if rows.has_missing.any() else rows
    folds = np.empty(rows.n_rows, np.int64)
    folds[np.argsort(rows.codes[target], kind="stable")] = np.arange(rows.n_rows) % _N_FOLDS
    gains: list[Array] = []
    for fold in range(_N_FOLDS):
        known, held_out = (rows.take(np.flatnonzero(m)) for m in (folds != fold, folds == fold))
        errors = [_measure_errors(plan, known, held_out, target, rng) for plan in (usual, rival)]
        gains.append(errors[0] - errors[1])
        if sum(map(len, gains)) >= _ENOUGH_HELD_OUT:
            break
    return np.concatenate(gains)


def _measure_errors(
    plan: Plan, known: Table, held_out: Table, target: int, rng: np.random.Generator
) -> Array:
    if plan.adds_predictors:  # the edges among the features do not bear on a complete row
        graph = add_predictors(plan, known, [()] * len(known.names), rng)
    else:
        max_time = _SHARE_OF_THE_TIME * plan.max_time
        graph = learn(
            replace(plan, resampling=None, title=None, max_time=max_time), known, rng
        ).graph
    chances = softmax(_weigh_classes(plan, known, graph, held_out, target), axis=0)
    chances[held_out.codes[target], np.arange(held_out.n_rows)] -= 1
    return (chances**2).sum(axis=0)


def _weigh_classes(plan: Plan, known: Table, graph: Graph, rows: Table, target: int) -> Array:
    """Return (classes, rows): the log-likelihood of the families that hold the class."""
    kinds, rows = plan.model.choose_kinds(known, graph), rows.copy().numbered()
    found = np.zeros((known.n_states[target], rows.n_rows))
    for child, parents in enumerate(graph):
        if target not in (child, *parents):
            continue
        node = kinds[child].fit(Family(kinds[child], known, child, parents), plan.smoothing)
        for code, of_class in enumerate(found):
            rows.codes[target] = code
            of_class += node.log_density(rows.cells(child), rows)
    return found
