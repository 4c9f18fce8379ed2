"""The terms that scores are made of, looked up by count.

Every criterion is a sum of terms over a family's cells, minus a sum over its parent
configurations, minus a cost per free parameter. With prior count `a`, the term of a count `n`
is `lgamma(a + n) - lgamma(a)`; a prior count of zero stands for the likelihood's `n log n`.

Terms are rounded to a power-of-two grid so fine that it changes no decision, and so coarse that
their sums are exact. Equivalent graphs then tie exactly, whatever the order of rows and states.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, as_index, as_int, helper
from skbn._kernels.random import mix

BDEU, BDS, K2, LIKELIHOOD = range(4)
_N_SLOTS = 2048


class Criterion(NamedTuple):
    kind: int
    sample_size: float
    parameter_cost: float
    grid: float  # zero for no rounding


class Terms(NamedTuple):
    """Tables of terms, one per prior count, filled on demand and found by open addressing."""

    values: Array  # (tables, counts)
    priors: Array
    filled: Array
    slots: Array
    n_used: Array


def new_terms(largest_count: int) -> Terms:
    length = min(largest_count, 2**14) + 1
    n_tables = min(max(2**22 // length, 256), 1024)
    return Terms(
        values=np.empty((n_tables, length)),
        priors=np.empty(n_tables),
        filled=np.empty(n_tables, np.int64),
        slots=np.full(_N_SLOTS, -1, np.int64),
        n_used=np.zeros(1, np.int64),
    )


@helper
def prior_counts(
    criterion: Criterion, n_configurations: float, n_states: int
) -> tuple[float, float]:
    """Return the prior count of a cell and of a parent configuration."""
    if criterion.kind == LIKELIHOOD:
        return 0.0, 0.0
    if criterion.kind == K2:
        return 1.0, float(n_states)
    size = criterion.sample_size
    return size / (n_configurations * n_states), size / n_configurations


@helper
def compute_term(prior: float, count: float, grid: float) -> float:
    if count == 0:
        return 0.0
    if prior == 0:
        term = count * math.log(count)
    else:
        term = math.lgamma(prior + count) - math.lgamma(prior)
    return np.rint(term / grid) * grid if grid else term


@helper
def reserve_tables(terms: Terms, count: int) -> None:
    """Make sure that the next `count` calls of `find_table` evict nothing."""
    if terms.n_used[0] + count > len(terms.priors):
        terms.n_used[0] = 0
        for slot in range(len(terms.slots)):
            terms.slots[slot] = -1


@helper
def find_table(terms: Terms, prior: float, largest_count: int, grid: float) -> int:
    """Return the table for `prior`, filled up to `largest_count` or to its end."""
    slot = as_int(mix(np.float64(prior).view(np.uint64)) % np.uint64(_N_SLOTS))
    while terms.slots[slot] >= 0 and terms.priors[terms.slots[slot]] != prior:
        slot = (slot + 1) % _N_SLOTS
    if terms.slots[slot] < 0:
        terms.slots[slot] = terms.n_used[0]
        terms.priors[terms.n_used[0]] = prior
        terms.filled[terms.n_used[0]] = 0
        terms.n_used[0] += 1
    table = terms.slots[slot]
    for count in range(terms.filled[table], min(largest_count + 1, terms.values.shape[1])):
        terms.values[table, count] = compute_term(prior, float(count), grid)
        terms.filled[table] = count + 1
    return table


@helper
def look_up(terms: Terms, table: int, count: int, grid: float) -> float:
    if count < terms.values.shape[1]:
        return terms.values[table, count]
    return compute_term(terms.priors[table], float(count), grid)


@helper
def sum_terms(terms: Terms, prior: float, counts: Array, grid: float) -> float:
    largest = as_int(0)
    for index in range(len(counts)):
        largest = max(largest, as_int(counts[index]))
    reserve_tables(terms, as_int(1))
    table, total = as_index(find_table(terms, prior, largest, grid)), 0.0
    if largest < terms.values.shape[1]:
        for index in range(len(counts)):
            total += terms.values[table, counts[index]]
    else:
        for count in counts:
            total += look_up(terms, table, count, grid)
    return total
