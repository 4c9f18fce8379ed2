"""Choosing the edges that a network can keep once it is made of tables."""

import math
from bisect import bisect_left
from collections.abc import Hashable

import numpy as np
from scipy.special import xlogy

from skbn._data.table import MISSING, Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.orders import Question, search_order
from skbn._inference.discrete.packing import pack_network
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode
from skbn._scores.families import count_family

MOST_ENTRIES = 2**15  # of one table: the rows could not fill more, and other programs read slowly
_MOST_TREE_ENTRIES = 2**26  # of a junction tree, which then answers in about a second


def choose_parents(definition: Definition, binned: Table) -> Graph:
    """Leave out the least telling edges, until each table and the junction tree are small enough.

    A variable that has a table already keeps its parents.
    """
    places, gains = binned.header.coded_index, list[dict[int, float]]()
    for child, name in enumerate(binned.names):
        parents = [places[parent] for parent in definition[name].parents]
        if isinstance(definition[name], CategoricalNode):
            gains.append(dict.fromkeys(parents, math.inf))
        else:
            gains.append(_rank_parents(binned, child, parents))

    def keep(least: float) -> Graph:
        return [tuple(p for p in of_child if of_child[p] >= least) for of_child in gains]

    thresholds = sorted({gain for of_child in gains for gain in of_child.values()})
    first = bisect_left(thresholds, True, key=lambda least: _is_tractable(binned, keep(least)))
    return keep(thresholds[first] if first < len(thresholds) else -math.inf)


def _rank_parents(binned: Table, child: int, parents: list[int]) -> dict[int, float]:
    """Add the best parent for as long as the table has room, and return what each has gained."""
    sizes = binned.n_states.tolist()

    def score(chosen: list[int]) -> float:
        counts = count_family(binned, child, chosen).counts
        totals = counts.sum(axis=1)
        n_free = np.count_nonzero(counts) - np.count_nonzero(totals)
        return xlogy(counts, counts).sum() - xlogy(totals, totals).sum() - n_free / 2

    gains, before = dict[int, float](), score([])
    while True:
        room = MOST_ENTRIES / math.prod(sizes[v] for v in (child, *gains)) if gains else math.inf
        scores = {p: score([*gains, p]) for p in parents if p not in gains and 1 < sizes[p] <= room}
        if not scores:
            return {parent: gains[parent] for parent in parents if parent in gains}
        best = max(scores, key=scores.__getitem__)
        gains[best], before = scores[best] - before, scores[best]


def _is_tractable(binned: Table, graph: Graph) -> bool:
    # Sparse tables that list no configuration, since only their shapes matter.
    outlines = dict[Hashable, CategoricalNode]()
    for child, parents in enumerate(graph):
        states = binned.coded[child].states
        listed = np.empty((0, len(parents)), np.int16) if parents else None
        outlines[child] = CategoricalNode(states, parents, np.ones((1, len(states))), listed)
    question = Question(np.full(len(graph), MISSING, np.int16), np.ones(len(graph), bool))
    return search_order(pack_network(outlines), question, _MOST_TREE_ENTRIES) is not None
