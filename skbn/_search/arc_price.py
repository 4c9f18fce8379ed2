"""Choosing the arc penalty of an all-Gaussian table from the strengths of its own arcs.

Where all arcs are strong, a high price loses none and keeps chance out. Where many are weak, a low
one finds more true arcs than false ones. The false ones can be counted, since twice a chance gain
has a chi-squared distribution.
"""

import math

import numpy as np
from scipy.special import chdtrc

from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad, unpad
from skbn._model.graphs.dag import sort_topologically
from skbn._search.problem import Problem

_LEAST_PRICE, _SURCHARGES = 3.0, np.arange(0, 13, 0.25)  # in nats of likelihood
_HARM = 4.0  # of a false arc, which misdirects its neighbours too, beside the worth of a true one
_CHILDREN_AT_ONCE = 256


def _measure_pairs(problem: Problem, graph: Array) -> Array:
    """Return what each pair that may be joined adds to the score, given the later one's parents."""
    scorer, rules, parent_sets = problem.scorer, problem.rules, unpad(graph)
    places, gains = np.argsort(sort_topologically(dict(enumerate(parent_sets)))), []
    everyone = np.arange(len(graph))
    scores = scorer.score_families(everyone, graph)
    for children in np.array_split(everyone, len(graph) // _CHILDREN_AT_ONCE + 1):
        wanted = rules.allowed[children] & (places < places[children, None])
        wanted[(graph[children] >= 0).sum(axis=1) >= rules.caps[children]] = False
        rows, columns = np.nonzero(graph[children] >= 0)
        wanted[rows, graph[children][rows, columns]] = False
        added = scorer.score_additions(children, graph[children], wanted) - scores[children, None]
        gains.append(added[wanted])
    arcs = [(child, parent) for child, own in enumerate(parent_sets) for parent in own]
    children = np.array([child for child, _ in arcs], np.int64)
    fewer = pad([sorted({*parent_sets[child]} - {parent}) for child, parent in arcs], problem.width)
    return np.concatenate([*gains, scores[children] - scorer.score_families(children, fewer)])


def choose_arc_penalty(problem: Problem, graph: Array, total_weight: float) -> float:
    """`graph` is a good one, and the criterion must charge an arc what BIC does."""
    charged = math.log(max(total_weight, 1)) / 2
    gains = np.sort(_measure_pairs(problem, graph)) + charged
    prices = max(charged, _LEAST_PRICE) + _SURCHARGES
    n_passing = len(gains) - np.searchsorted(gains, prices)
    n_false = len(gains) * chdtrc(1, 2 * prices)
    worth = n_passing - (1 + _HARM) * n_false
    price = prices[worth >= worth.max() - 1].mean()  # a lead of one arc is chance
    return round((price - charged) / problem.scorer.grid) * problem.scorer.grid
