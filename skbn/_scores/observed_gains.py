"""Which further parents the observed values ask for, where missing ones may be hiding them.

An edge's *observed gain* is its gain on the rows that have both its ends. Only a child's other
parents may be drawn values.
"""

import time
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from skbn._data.table import MISSING, Table
from skbn._graphs.dag import Graph
from skbn._kernels.jit import Array
from skbn._kernels.scoring.formula import Formula
from skbn._kernels.scoring.observed import measure_observed_gains
from skbn._scores.moments import group_rows, measure_family, split_parents

# These shape the graph that missing values are drawn from, and not the result. Looser ones make
# the draws truer to weak dependence, and slower.
_BDEU = Formula(shared_prior=1.0)
_MOST_ROWS, _MOST_CELLS, _MOST_PARENTS = 20_000, 2**16, 4
_LEAST_MISSING_SHARE = 0.1  # of a pair; with less, a search sees its dependence unaided
# Nats that an edge may lose and still be drawn from. Draws without it hide it from the search,
# which does more harm than a false edge: the result drops that.
_BENEFIT_OF_THE_DOUBT = 4.0
_LEAST_GAIN, _LEAST_WHOLE_SHARE = 2.0, 0.1  # where that is not safe, and what makes it so


def _measure_additions(
    table: Table, completed: Table, child: int, parents: Sequence[int], wanted: Array
) -> tuple[Array, Array]:
    """Return the gain of each `wanted` variable as one more parent, by BDeu; else -inf.

    Also returns how many of its states occur beside the child.
    """
    rows = np.flatnonzero(table.codes[child] != MISSING)
    rows = np.ascontiguousarray(rows[:: 1 + len(rows) // _MOST_ROWS])
    n_configurations = table.n_states[list(parents)].prod(dtype=float)
    n_cells = n_configurations * table.n_states[child] * table.n_states
    candidates = np.flatnonzero(wanted & (n_cells <= _MOST_CELLS))
    gains, n_occurring = np.full(len(wanted), -np.inf), np.zeros(len(wanted), np.int64)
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
            gains,
            n_occurring,
        )
    return gains, n_occurring


def span_observed_pairs(table: Table, deadline: float) -> Graph:
    """Return the forest with the most gain. Each root is its tree's most complete variable."""
    size = len(table.coded)
    gains = np.zeros((size, size))
    for child in range(1, size):
        if time.perf_counter() >= deadline:
            break
        gains[child] = _measure_additions(table, table, child, (), np.arange(size) < child)[0]
    forest = minimum_spanning_tree(-np.maximum(gains, 0))
    graph: dict[int, tuple[int, ...]] = {}
    for root in np.argsort(table.missing_shares, kind="stable").tolist():
        if root not in graph:
            members, parents = breadth_first_order(forest, root, directed=False)
            graph |= {member: (int(parents[member]),) for member in members.tolist()} | {root: ()}
    return [graph[variable] for variable in range(size)]


def is_worth_growing(table: Table) -> bool:
    return bool(2 * table.missing_shares.max() >= _LEAST_MISSING_SHARE)


def offer_coded_parents(
    table: Table, completed: Table, child: int, parents: Sequence[int]
) -> Array:
    """Return the gain of each coded variable that is worth drawing from; else -inf."""
    shares = table.missing_shares
    wanted = shares + shares[child] >= _LEAST_MISSING_SHARE
    wanted[[child, *parents]] = False
    if len(parents) >= _MOST_PARENTS or not wanted.any():
        return np.full(len(shares), -np.inf)
    gains, n_occurring = _measure_additions(table, completed, child, parents, wanted)
    n_observed = np.array([np.count_nonzero(counts[:-1]) for counts in table.state_counts])
    # Under a state that never occurs beside it, as a wave, the child would be drawn at random;
    # and a family that few rows have whole is slow to fit.
    whole_shares = (1 - shares) * np.prod(1 - shares[[child, *parents]])
    is_safe = (n_occurring >= n_observed) & (whole_shares >= _LEAST_WHOLE_SHARE)
    needed = np.where(is_safe, -_BENEFIT_OF_THE_DOUBT, _LEAST_GAIN)
    return np.where(gains > needed, gains, -np.inf)


def offer_regressors(table: Table, completed: Table, child: int, parents: Sequence[int]) -> Array:
    """Return half of each variable's score statistic, less the parameters that it would add."""
    n_coded, rows = len(table.coded), np.flatnonzero(table.is_observed(child))
    family = measure_family(completed, child, parents, rows)
    given, members = split_parents(table, [*parents, child])
    fitted = family.regressions[group_rows(completed.codes[given][:, rows])[1]]
    *regressors, observed = completed.values[members][:, rows]
    explained = fitted[:, 0] + sum(map(np.multiply, fitted.T[1:-1], regressors))
    weights, others = table.weights_of(rows), np.nan_to_num(table.values[:, rows], copy=False)
    pulls = weights * (observed - explained) / np.sqrt(fitted[:, -1])
    gains = np.append(np.zeros(n_coded), (others @ pulls) ** 2 / (others**2 @ weights + 1) / 2)
    for parent in range(n_coded):
        codes = table.codes[parent, rows] + 1
        by_state = np.bincount(codes, pulls) ** 2 / (np.bincount(codes, weights) + 1)
        gains[parent] = by_state[1:].sum() / 2  # the first is of the missing values
    added = np.append((table.n_states[:n_coded] - 1) * len(fitted.T), np.ones(len(others)))
    gains -= added * family.n_configurations
    gains[[child, *parents]] = 0
    return np.where(gains > 0, gains, -np.inf)
