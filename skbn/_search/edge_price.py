"""Choosing the edge penalty of an all-Gaussian table from the strengths of its own edges.

Where all edges are strong, a high price loses none and keeps chance out. Where many are weak, a low
one finds more true edges than false ones. The false ones can be counted, since twice a chance gain
has a chi-squared distribution.
"""

import math

import numpy as np
from scipy.special import chdtrc

from skbn._graphs.dag import Graph, sort_topologically
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad, unpad
from skbn._search.problem import Problem

_STEP = 0.25  # between the choices, in nats
_CHANCE_LEAD = 0.03  # as a share of the edges: the penalties this close to the best are averaged
_HARM = 2.0  # of a false edge, which misdirects its neighbours too, beside the worth of a true one
_CHILDREN_AT_ONCE = 256  # bounds the matrix of their additions


def _measure_pairs(problem: Problem, graph: Array) -> Array:
    """Return what each pair that may be joined adds to the score, given the later one's parents."""
    scorer, parent_sets = problem.scorer, unpad(graph)
    places, gains = np.argsort(sort_topologically(dict(enumerate(parent_sets)))), []
    everyone = np.arange(len(graph))
    scores = scorer.score_families(everyone, graph)
    for children in np.array_split(everyone, len(graph) // _CHILDREN_AT_ONCE + 1):
        wanted = problem.objective.mark_legal(children, graph[children])[0]
        wanted &= places < places[children, None]
        added = scorer.score_additions(children, graph[children], wanted) - scores[children, None]
        gains.append(added[wanted])
    edges = [(child, parent) for child, chosen in enumerate(parent_sets) for parent in chosen]
    children = np.array([child for child, _ in edges], np.int64)
    fewer = pad(
        [sorted({*parent_sets[child]} - {parent}) for child, parent in edges], problem.width
    )
    return np.concatenate([*gains, scores[children] - scorer.score_families(children, fewer)])


def choose_edge_penalty(problem: Problem, graph: Graph) -> float:
    """`graph` is a good one, and the criterion must charge an edge what BIC does."""
    charged = math.log(max(problem.total_weight, 1)) / 2
    gains = np.sort(_measure_pairs(problem, pad(graph, problem.width)))
    # Past the last, chance would hardly let one edge in among all the pairs.
    penalties = np.arange(0, math.log(len(gains) + 1) + 1, _STEP)
    n_failing = np.searchsorted(gains, penalties)
    n_false = n_failing * chdtrc(1, 2 * (charged + penalties))
    worth = len(gains) - n_failing - (1 + _HARM) * n_false
    penalty = penalties[worth >= worth.max() - _CHANCE_LEAD * abs(worth.max())].mean()
    return round(penalty / problem.scorer.grid) * problem.scorer.grid
