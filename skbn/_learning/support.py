"""Judging arcs by observed cells: an arc's *support* is its gain on the rows that have both ends.

Drawn cells echo the graph that they were drawn from. They would keep up an arc that is there by
chance, and drown one that is not there yet. Here only a child's other parents may be drawn ones.
"""

import time
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from skbn._data.table import MISSING, Table
from skbn._graphs.dag import Graph, is_ancestor
from skbn._kernels.jit import Array
from skbn._kernels.scoring.formula import Formula
from skbn._kernels.scoring.observed import measure_observed_gains
from skbn._kernels.search.rules import Rules
from skbn._scores.criteria import Criterion
from skbn._scores.families import count_family

# These shape the graph that blanks are drawn from, and not the result. Looser ones make the draws
# truer to weak dependence, and slower.
_BDEU = Formula(shared_prior=1.0)
_MOST_ROWS, _MOST_CELLS, _MOST_PARENTS = 20_000, 2**16, 4
_LEAST_BLANK_SHARE = 0.1  # with fewer blanks in a pair, a search sees its dependence unaided
# Nats that an arc may lose and still be drawn from. Draws without it hide it from the search, which
# does more harm than a false arc: the result drops that.
_BENEFIT_OF_THE_DOUBT = 4.0
_LEAST_SUPPORT, _LEAST_WHOLE_SHARE = 2.0, 0.1  # where that is not safe, and what makes it so


def measure_support(
    criterion: Criterion, table: Table, completed: Table, child: int, parents: Sequence[int]
) -> float:
    """Return the support of the arc from the last of `parents`."""
    *others, parent = parents
    rows = np.flatnonzero((table.codes[child] != MISSING) & (table.codes[parent] != MISSING))
    members = [child, *others, parent]
    codes = completed.codes[members].take(rows, axis=1)
    # A state that none of the rows has, such as the wave that lacks the child, must not count.
    occurs = np.bincount(codes[-1]) > 0
    if occurs.sum() < 2 or codes[0].min() == codes[0].max():
        return -np.inf
    codes[-1] = (np.cumsum(occurs) - 1)[codes[-1]]
    variables = [table.variables[member] for member in members]
    variables[-1] = variables[-1]._replace(states=tuple(range(occurs.sum())))
    family = Table(tuple(variables), codes, None if table.weights is None else table.weights[rows])
    with_it = count_family(family, 0, range(1, len(members)))
    without_it = count_family(family, 0, range(1, len(members) - 1))
    return criterion.score(with_it) - criterion.score(without_it)


def drop_unsupported(
    graph: Graph, criterion: Criterion, rules: Rules, table: Table, completed: Table
) -> Graph:
    """Drop, weakest first, the arcs with a blank at either end whose support does not pay."""
    pruned = []
    for child, parents in enumerate(graph):
        kept = list(parents)
        while True:
            supports = {
                parent: measure_support(
                    criterion, table, completed, child, [*(p for p in kept if p != parent), parent]
                )
                for parent in kept
                if table.has_blanks[[child, parent]].any() and not rules.required[child, parent]
            }
            if min(supports.values(), default=np.inf) > rules.arc_penalty:
                break
            kept.remove(min(supports, key=supports.__getitem__))
        pruned.append(tuple(kept))
    return pruned


def _measure_additions(
    table: Table, completed: Table, child: int, parents: Sequence[int], wanted: Array
) -> tuple[Array, Array]:
    """Return the support of each `wanted` variable as one more parent, by BDeu; else -inf.

    Also returns how many of its states occur beside the child.
    """
    rows = np.flatnonzero(table.codes[child] != MISSING)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    n_configurations = table.n_states[list(parents)].prod(dtype=float)
    n_cells = n_configurations * table.n_states[child] * table.n_states
    candidates = np.flatnonzero(wanted & (n_cells <= _MOST_CELLS))
    supports, n_occurring = np.full(len(wanted), -np.inf), np.zeros(len(wanted), np.int64)
    if candidates.size:
        configurations = np.zeros(len(rows), np.int64)
        for parent in parents:
            configurations = configurations * table.n_states[parent] + completed.codes[parent, rows]
        measure_observed_gains(
            _BDEU,
            table.codes,
            table.n_states,
            child,
            rows,
            table.weights_of(rows),
            configurations,
            int(n_configurations),
            candidates,
            supports,
            n_occurring,
        )
    return supports, n_occurring


def span_observed_pairs(table: Table, deadline: float) -> Graph:
    """Return the forest with the most support. Each tree's root is its least blank variable."""
    size = len(table.variables)
    supports = np.zeros((size, size))
    for child in range(1, size):
        if time.perf_counter() >= deadline:
            break
        supports[child] = _measure_additions(table, table, child, (), np.arange(size) < child)[0]
    forest = minimum_spanning_tree(-np.maximum(supports, 0))
    graph: dict[int, tuple[int, ...]] = {}
    for root in np.argsort(table.blank_shares, kind="stable").tolist():
        if root not in graph:
            members, parents = breadth_first_order(forest, root, directed=False)
            graph |= {member: (int(parents[member]),) for member in members.tolist()} | {root: ()}
    return [graph[variable] for variable in range(size)]


def is_worth_growing(table: Table) -> bool:
    return bool(2 * table.blank_shares.max() >= _LEAST_BLANK_SHARE)


def add_supported(graph: Graph, table: Table, completed: Table, deadline: float) -> Graph:
    """Give each variable its best supported further parent, where blanks may be hiding one."""
    blank_shares, offers = table.blank_shares, []
    n_observed = np.array([np.count_nonzero(own[:-1]) for own in table.count_states()])
    for child, parents in enumerate(graph):
        wanted = blank_shares + blank_shares[child] >= _LEAST_BLANK_SHARE
        wanted[[child, *parents]] = False
        if len(parents) >= _MOST_PARENTS or not wanted.any() or time.perf_counter() >= deadline:
            continue
        supports, n_occurring = _measure_additions(table, completed, child, parents, wanted)
        # Under a state that never occurs beside it, as a wave, the child would be drawn at random;
        # and a family that few rows have whole is slow to fit.
        whole_shares = (1 - blank_shares) * np.prod(1 - blank_shares[[child, *parents]])
        is_safe = (n_occurring >= n_observed) & (whole_shares >= _LEAST_WHOLE_SHARE)
        needed = np.where(is_safe, -_BENEFIT_OF_THE_DOUBT, _LEAST_SUPPORT)
        offers += [(-supports[p], child, p) for p in np.flatnonzero(supports > needed).tolist()]
    grown = dict(enumerate(graph))
    for _, child, parent in sorted(offers):
        if grown[child] == graph[child] and not is_ancestor(grown, child, parent):
            grown[child] = (*graph[child], parent)
    return list(grown.values())
