"""Giving the target of a regression all the parents that help to predict it.

A search asks whether an edge is worth showing, which many weak ones are not. Together they can be
most of a prediction, and the target's node shrinks each as far as its evidence asks.
"""

from dataclasses import replace

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph, is_ancestor
from skbn._inference.sampling.guessing import guess_missing
from skbn._kernels.parent_sets import pad
from skbn._learning.plan import Plan
from skbn._learning.posing import make_rules
from skbn._scores.additive import FeatureCriterion

# With so many rows for each, useless features cost less than those do that only help in pairs.
_ROWS_PER_FREE_FEATURE = 25
_FREE_FEATURES_OF_A_CLASS = 500  # however few the rows are; more would take long
_GROWTH = 0.25  # of the parents in one step, which bounds the steps by their logarithm
_ROWS_PER_PARENT = 4  # with fewer, chance alone would gain from each further one


def add_predictors(plan: Plan, table: Table, graph: Graph, rng: np.random.Generator) -> Graph:
    """Return the graph with each further parent of the target that gains by AIC."""
    if plan.constraints.sink not in table.names or not plan.is_free_to_regress:
        return graph
    target, families = table.names.index(plan.constraints.sink), dict(enumerate(graph))
    is_open = make_rules(plan, table).allowed[target].copy()
    is_open &= [not is_ancestor(families, target, other) for other in families]
    parents = list(graph[target])
    is_open[parents] = False
    most_features = table.total_weight / _ROWS_PER_FREE_FEATURE
    if target < len(table.coded):  # a row tells too little of a class to choose features by
        most_features = max(table.total_weight, _FREE_FEATURES_OF_A_CLASS)
    if len(table.names) <= most_features:
        parents += np.flatnonzero(is_open).tolist()
    elif is_open.any():
        criterion = plan.criteria[plan.model.list_kinds(table)[target]]
        assert isinstance(criterion, FeatureCriterion)
        completed = guess_missing(table, rng) if table.has_missing.any() else table
        scorer = replace(criterion, is_lenient=True).make_scorer(completed.for_child(target))
        while len(parents) * _ROWS_PER_PARENT < table.total_weight:
            family = np.array([target]), pad([parents], len(parents))
            gains = scorer.score_additions(*family, is_open[None])[0] - scorer.score_families(
                *family
            )
            best = np.argsort(-gains, kind="stable")[: 1 + int(_GROWTH * len(parents))]
            if not len(added := best[gains[best] > 0]):
                break
            parents += added.tolist()
            is_open[added] = False
    return [*graph[:target], tuple(sorted(parents)), *graph[target + 1 :]]
