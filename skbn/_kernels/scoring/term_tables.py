"""The terms of whole counts, looked up in one table per prior count."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import bits_of
from skbn._kernels.jit import Array, InOut, as_index, as_int, helper, inlined
from skbn._kernels.random import mix
from skbn._kernels.scoring.formula import compute_term

# Larger tables and more of them spare calls of lgamma, but cost memory and cache misses.
LARGEST_TABULATED_COUNT = 2**14
_TABULATED_TERMS = 2**22
_FEWEST_TABLES, _MOST_TABLES = 256, 1024
_N_SLOTS = 2 * _MOST_TABLES


class TermTables(NamedTuple):
    """Tables that are filled on demand, and found by open addressing."""

    values: Array  # float64 (tables, counts)
    priors: Array  # float64 (tables,)
    filled: Array  # int64 (tables,): how many of its values each has so far
    slots: Array  # int64 (_N_SLOTS,): the table whose prior hashes here, or -1
    n_used: Array  # int64 (1,): of the tables
    grid: float


def new_term_tables(largest_count: int, grid: float) -> TermTables:
    length = min(largest_count, LARGEST_TABULATED_COUNT) + 1
    n_tables = min(max(_TABULATED_TERMS // length, _FEWEST_TABLES), _MOST_TABLES)
    return TermTables(
        values=np.empty((n_tables, length)),
        priors=np.empty(n_tables),
        filled=np.empty(n_tables, np.int64),
        slots=np.full(_N_SLOTS, -1, np.int64),
        n_used=np.zeros(1, np.int64),
        grid=grid,
    )


@helper
def _round_term(prior: float, count: float, grid: float) -> float:
    return np.rint(compute_term(prior, count) / grid) * grid


@inlined
def _look_up(terms: TermTables, table: int, count: int) -> float:
    if count < terms.values.shape[1]:
        return terms.values[table, count]
    return _round_term(terms.priors[table], float(count), terms.grid)


def find_table(terms: TermTables, prior: float, largest_count: int, n_wanted: int) -> int:
    if terms.n_used[0] + n_wanted > len(terms.priors):
        terms.n_used[0] = 0
        for stale in range(_N_SLOTS):
            terms.slots[stale] = -1
    slot = as_int(mix(np.uint64(bits_of(prior))) % np.uint64(_N_SLOTS))
    while terms.slots[slot] >= 0 and terms.priors[terms.slots[slot]] != prior:
        slot = (slot + 1) % _N_SLOTS
    if terms.slots[slot] < 0:
        terms.slots[slot] = terms.n_used[0]
        terms.priors[terms.n_used[0]] = prior
        terms.filled[terms.n_used[0]] = 0
        terms.n_used[0] += 1
    table = terms.slots[slot]
    for count in range(terms.filled[table], min(largest_count + 1, terms.values.shape[1])):
        terms.values[table, count] = _round_term(prior, float(count), terms.grid)
        terms.filled[table] = count + 1
    return table


def sum_terms(
    terms: TermTables,
    table: int,
    counts: Array,  # uint32 (any,)
    largest_count: int,
) -> float:
    total, row = 0.0, as_index(table)
    if largest_count < terms.values.shape[1]:
        for index in range(len(counts)):
            total += terms.values[row, counts[index]]
    else:
        for index in range(len(counts)):
            total += _look_up(terms, row, counts[index])
    return total


def add_terms(
    terms: TermTables,
    tables: Array,  # uint32 (variables,): the table of each
    counts: Array,  # uint32 (the first few variables,)
    largest_count: int,
    sums: InOut,  # float64 (variables,): each gets the term of its count added
) -> None:
    values = terms.values
    if largest_count < values.shape[1]:
        for index in range(len(counts)):
            sums[index] += values[tables[index], counts[index]]
    else:
        for index in range(len(counts)):
            sums[index] += _look_up(terms, tables[index], counts[index])
