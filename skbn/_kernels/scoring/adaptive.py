"""The adaptive score as searches use it. `_model/scores/adaptive.py` defines it.

Its eight priors are the entries of a vector, so each term is computed or looked up for all at once.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, as_int, helper
from skbn._kernels.parent_sets import count_configurations
from skbn._kernels.scoring.labels import Scratch
from skbn._kernels.scoring.lanes import CONFIGURATION, Lanes
from skbn._kernels.vectors import Vector, load, log_gamma, log_sum_exp, new_vectors, store

ARC_COST = 1.0  # nats: under the strongest prior a useless parent would otherwise be nearly free
CENTRE_PRIOR = 0.5  # the prior count of each state, when the centre itself is paid for
LOG_PRIOR_CHANCE = -math.log(8)
_LARGEST_TABULATED_COUNT = 2**14  # more would spare some log_gamma, and cost cache misses


class Priors(NamedTuple):
    """The eight Dirichlet priors of a line, for every variable. Threads share it.

    The *states* of all variables lie end to end, and one more stands for a whole configuration.
    """

    first_states: Array  # int64 (variables + 1,)
    counts: Array  # float64 (states + 1, 8): the prior counts
    log_gammas: Array  # float64 (states + 1, 8): of those
    is_centred: Array  # float64 (1, 8): 1 for the priors that follow the child's frequencies, or 0
    frequencies: Array  # float64 (states,)
    entropies: Array  # float64 (variables,)
    total_weight: float
    table_starts: Array  # int64 (states + 1,): where a state's terms are, while it is the child's
    table_lengths: Array  # int64 (states + 1,): 0 with weights, whose counts are too many
    unit: float  # the weight that a count of 1 stands for
    grid: float


class AdaptiveScoring(NamedTuple):
    """One thread's working memory. It holds the terms of one child: all would leave the cache."""

    priors: Priors
    child: Array  # int64 (1,)
    terms: Array  # float64 (any, 8): a table by count for configurations, and one for each state
    filled: Array  # int64 (states + 1,): how many terms each table has so far
    sums: Array  # float64 (variables, 8): of a sweep's terms so far, in the order of the lanes


def lay_out_tables(state_counts: list[Array]) -> tuple[Array, Array]:
    """Return `table_starts` and `table_lengths`, given the rows in each state of each variable."""
    n_rows, sizes = state_counts[0].sum(), list(map(len, state_counts))
    lengths = np.minimum(np.concatenate([*state_counts, [n_rows]]), _LARGEST_TABULATED_COUNT)
    lengths = lengths.astype(np.int64) + 1
    starts = np.cumsum(lengths[:-1]) - lengths[:-1]
    starts -= starts[np.cumsum(sizes) - sizes].repeat(sizes)
    return np.append(starts + lengths[-1], 0), lengths


def new_adaptive_scoring(priors: Priors) -> AdaptiveScoring:
    terms = new_vectors((priors.table_starts + priors.table_lengths).max())
    filled, sums = np.zeros(len(priors.counts), np.int64), new_vectors(len(priors.entropies))
    return AdaptiveScoring(priors, np.zeros(1, np.int64), terms, filled, sums)


@helper
def _compute_term(prior: Vector, log_gamma_of_prior: Vector, weight: float, grid: float) -> Vector:
    rounder = 1.5 * 2.0**52 * grid  # a sum with it keeps no bits below the grid
    return (log_gamma(prior + weight) - log_gamma_of_prior + rounder) - rounder


@helper
def _sum_terms(
    priors: Priors,
    first_state: int,
    scratch: Scratch,
    n_cells: int,
    n_observed: int,
) -> Vector:
    whole = len(priors.frequencies)
    prior, base = load(priors.counts, whole), load(priors.log_gammas, whole)
    sums = prior * 0.0
    for count in scratch.configurations[:n_observed]:
        sums -= _compute_term(prior, base, count * priors.unit, priors.grid)
    for cell in range(n_cells):
        state = first_state + scratch.cell_states[cell]
        prior, base = load(priors.counts, state), load(priors.log_gammas, state)
        sums += _compute_term(prior, base, scratch.cells[cell] * priors.unit, priors.grid)
    return sums


@helper
def _weigh_priors(priors: Priors, child: int, n_configurations: float) -> Vector:
    """Return the log weight of each prior. A centred one pays for having seen the frequencies."""
    frequencies = priors.frequencies[priors.first_states[child] : priors.first_states[child + 1]]
    strengths = load(priors.counts, len(priors.frequencies))
    evidence = 1.0 / (1 / priors.total_weight + 1.0 / (strengths * n_configurations))
    all_states = CENTRE_PRIOR * len(frequencies)
    price = math.lgamma(all_states) - len(frequencies) * math.lgamma(CENTRE_PRIOR)
    price_of_each = price + evidence * priors.entropies[child] - log_gamma(all_states + evidence)
    for frequency in frequencies:
        price_of_each += log_gamma(CENTRE_PRIOR + evidence * frequency)
    return LOG_PRIOR_CHANCE + load(priors.is_centred, 0) * price_of_each


@helper
def _average(log_likelihoods: Vector, n_parents: int, grid: float) -> float:
    return np.rint((log_sum_exp(log_likelihoods) - ARC_COST * n_parents) * (1 / grid)) * grid


def score_counted(
    scoring: AdaptiveScoring,
    n_states: Array,  # int64 (variables,)
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
    n_cells: int,
    n_observed: int,
) -> float:
    priors = scoring.priors
    sums = _sum_terms(priors, priors.first_states[child], scratch, n_cells, n_observed)
    weights = _weigh_priors(priors, child, count_configurations(n_states, parents))
    return _average(sums + weights, len(parents), priors.grid)


def begin_sweep(
    scoring: AdaptiveScoring,
    n_states: Array,  # int64 (variables,)
    lanes: Lanes,
    child: int,
    n_configurations: float,
) -> None:
    if child != scoring.child[0]:
        scoring.child[0], first_state = child, scoring.priors.first_states[child]
        for state in range(first_state, first_state + n_states[child]):
            scoring.filled[state] = 0
    for index in range(len(lanes.variables)):
        store(scoring.sums, index, 0.0)


def add_counts(
    scoring: AdaptiveScoring,
    state: int,
    counts: Array,  # uint32 (the first few packed variables,)
    largest_count: int,
) -> None:
    priors, terms, sums = scoring.priors, scoring.terms, scoring.sums
    if state == CONFIGURATION:
        table, sign = len(priors.frequencies), -1.0
    else:
        table, sign = priors.first_states[scoring.child[0]] + state, 1.0
    prior, base = load(priors.counts, table), load(priors.log_gammas, table)
    start, filled = priors.table_starts[table], scoring.filled[table]
    if filled <= largest_count < priors.table_lengths[table]:
        # No more is put into a table than doing without it would cost: the child may change soon.
        wanted = min(largest_count + 1, filled + len(counts))
        for count in range(filled, wanted):
            term = _compute_term(prior, base, float(count), priors.grid)
            store(terms, start + count, term * (sign if count else 0.0))
        filled = scoring.filled[table] = wanted
    if largest_count < filled:
        for index in range(len(counts)):
            store(sums, index, load(sums, index) + load(terms, start + counts[index]))
    else:
        for index in range(len(counts)):
            if counts[index]:
                term = _compute_term(prior, base, counts[index] * priors.unit, priors.grid)
                store(sums, index, load(sums, index) + sign * term)


def end_sweep(
    scoring: AdaptiveScoring,
    n_states: Array,  # int64 (variables,)
    lanes: Lanes,
    child: int,
    parents: Array,  # int32 (parents,)
    out: Out,  # float64 (variables,)
) -> None:
    priors, n_configurations = scoring.priors, count_configurations(n_states, parents)
    previous_states, weights = as_int(0), load(priors.is_centred, 0)
    for index in range(len(lanes.variables)):
        variable = lanes.variables[index]
        if n_states[variable] != previous_states:
            previous_states = n_states[variable]
            weights = _weigh_priors(priors, child, n_configurations * previous_states)
        out[variable] = _average(load(scoring.sums, index) + weights, len(parents) + 1, priors.grid)
