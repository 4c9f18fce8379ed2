"""Giving a variable all the parents that help to predict it.

A search asks whether an edge is worth showing, which many weak ones are not. Together they can be
most of a prediction, and a node shrinks each as far as its evidence asks. In multiple imputation,
each edge that is left out weakens a relation in the completed table.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph, is_ancestor, sort_topologically
from skbn._inference.sampling.guessing import guess_missing
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._learning.plan import Plan
from skbn._learning.posing import make_rules
from skbn._scores.additive import FeatureCriterion

# With so many rows for each, useless features cost less than those do that only help in pairs.
_ROWS_PER_FREE_FEATURE = 25
_FREE_FEATURES_OF_A_CLASS = 500  # however few the rows are; more would take long
_MOST_JOINED = 30  # variables that all get edges; drawing a row takes the cube of their number
_GROWTH = 0.25  # of the parents in one step, which bounds the steps by their logarithm
_ROWS_PER_PARENT = 4  # with fewer, chance alone would gain from each further one


def add_predictors(plan: Plan, table: Table, graph: Graph, rng: np.random.Generator) -> Graph:
    """Return the graph with further parents for the sink, or for every variable."""
    if not (plan.is_free_to_regress and table.names):
        return graph
    families = dict(enumerate(graph))
    children = sort_topologically(families)[::-1]
    if not plan.keeps_weak_edges:
        children = [child for child in children if table.names[child] == plan.constraints.sink]
    allowed = make_rules(plan, table).allowed
    complete = cache(lambda: guess_missing(table, rng) if table.has_missing.any() else table)
    for child in children:
        is_open = allowed[child] & [not is_ancestor(families, child, other) for other in families]
        parents = list(families[child])
        is_open[parents] = False
        if len(table.names) <= _count_free_features(plan, table, child):
            parents += np.flatnonzero(is_open).tolist()
        elif is_open.any():
            parents = _choose_parents(plan, complete(), child, parents, is_open)
        families[child] = tuple(sorted(parents))
    return list(families.values())


def _count_free_features(plan: Plan, table: Table, child: int) -> float:
    """Return how many variables a table may have for the child to take them all."""
    if plan.keeps_weak_edges:
        return min(table.total_weight / _ROWS_PER_PARENT, _MOST_JOINED)
    if child < len(table.coded):  # a row tells too little of a class to choose features by
        return max(table.total_weight, _FREE_FEATURES_OF_A_CLASS)
    return table.total_weight / _ROWS_PER_FREE_FEATURE


def _choose_parents(
    plan: Plan, table: Table, child: int, parents: list[int], is_open: Array
) -> list[int]:
    """Add each of the open variables that gains by AIC."""
    criterion = plan.criteria[plan.model.list_kinds(table)[child]]
    assert isinstance(criterion, FeatureCriterion)
    scorer = replace(criterion, is_lenient=True).make_scorer(table.for_child(child))
    while len(parents) * _ROWS_PER_PARENT < table.total_weight:
        family = np.array([child]), pad([parents], len(parents))
        gains = scorer.score_additions(*family, is_open[None])[0] - scorer.score_families(*family)
        best = np.argsort(-gains, kind="stable")[: 1 + int(_GROWTH * len(parents))]
        if not len(added := best[gains[best] > 0]):
            break
        parents = parents + added.tolist()
        is_open[added] = False
    return parents
