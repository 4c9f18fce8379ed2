"""The adaptive score as searches use it. `_scores/adaptive.py` defines it.

Its eight priors are the entries of a vector, so each term is computed or looked up for all at once.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, as_index, as_int, helper, inlined
from skbn._kernels.parent_sets import count_configurations
from skbn._kernels.scoring.labels import Scratch
from skbn._kernels.scoring.lanes import CONFIGURATION, Lanes
from skbn._kernels.scoring.term_tables import LARGEST_TABULATED_COUNT
from skbn._kernels.vectors import (
    WIDTH,
    Vector,
    add_up,
    exp,
    largest,
    load,
    log,
    log_gamma,
    new_vectors,
    spread,
    store,
)

EDGE_COST = 1.0  # nats: under the strongest prior a useless parent would otherwise be nearly free
CENTRE_PRIOR = 0.5  # the prior count of each state, when the centre itself is paid for
LOG_PRIOR_CHANCE = -math.log(8)
# A table grows by this many terms for each use, as the child may change before a whole one pays.
_FILLS_PER_LANE = 8


class Priors(NamedTuple):
    """The eight Dirichlet priors of a parent configuration, for every variable. Threads share it.

    The *states* of all variables lie end to end, and one more stands for a whole configuration.
    """

    first_states: Array  # int64 (variables + 1,)
    counts: Array  # float64 (states + 1, 8): the prior counts
    log_gammas: Array  # float64 (states + 1, 8): of those
    is_centred: Array  # float64 (1, 8): 1 for the priors that follow the child's frequencies, or 0
    frequencies: Array  # float64 (states,)
    entropies: Array  # float64 (variables,)
    lone_fits: Array  # float64 (variables,): log likelihood of the priors that need no parents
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
    sums: Array  # float64 (packed, 8): of a sweep's terms so far, for the lanes' variables
    peaks: Array  # float64 (packed / 8, 8): the largest of each of those, eight to a vector
    relative_sums: Array  # float64 (packed / 8, 8): the sum of its likelihoods over the largest


def lay_out_tables(state_counts: list[Array]) -> tuple[Array, Array]:
    """Return `table_starts` and `table_lengths`, given the rows in each state of each variable."""
    n_rows, sizes = state_counts[0].sum(), list(map(len, state_counts))
    lengths = np.minimum(np.concatenate([*state_counts, [n_rows]]), LARGEST_TABULATED_COUNT)
    lengths = lengths.astype(np.int64) + 1
    starts = np.cumsum(lengths[:-1]) - lengths[:-1]
    starts -= starts[np.cumsum(sizes) - sizes].repeat(sizes)
    return np.append(starts + lengths[-1], 0), lengths


def new_adaptive_scoring(priors: Priors, n_packed: int) -> AdaptiveScoring:
    terms = new_vectors((priors.table_starts + priors.table_lengths).max())
    child, filled = np.zeros(1, np.int64), np.zeros(len(priors.counts), np.int64)
    peaks, relative_sums = np.ones((2, math.ceil(n_packed / WIDTH), WIDTH))
    return AdaptiveScoring(
        priors, child, terms, filled, new_vectors(n_packed), peaks, relative_sums
    )


@inlined
def _round(vector: Vector, grid: float) -> Vector:
    rounder = 1.5 * 2.0**52 * grid  # a sum with it keeps no bits below the grid
    return (vector + rounder) - rounder


@inlined
def _compute_term(prior: Vector, log_gamma_of_prior: Vector, weight: float, grid: float) -> Vector:
    return _round(log_gamma(prior + weight, weight) - log_gamma_of_prior, grid)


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
    sums = spread(0.0)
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
    price_of_each = (
        price + evidence * priors.entropies[child] - log_gamma(all_states + evidence, all_states)
    )
    for frequency in frequencies:
        price_of_each += log_gamma(CENTRE_PRIOR + evidence * frequency, CENTRE_PRIOR)
    return LOG_PRIOR_CHANCE + load(priors.is_centred, 0) * price_of_each


@inlined
def _take_log(peaks: Vector, relative_sums: Vector, n_parents: int, grid: float) -> Vector:
    """Return scores, from each family's best prior and the sum of all eight relative to that."""
    return _round(peaks + log(relative_sums) - EDGE_COST * n_parents, grid)


@helper
def _average(of_each: Vector, lone_fit: float, n_parents: int, grid: float) -> float:
    """Return one family's score, from its weighted likelihood under each prior."""
    further = lone_fit if n_parents == 0 else -np.inf
    peak = max(largest(of_each), further)
    relative_sum = add_up(exp(of_each - peak)) + math.exp(further - peak)
    return largest(_take_log(spread(peak), spread(relative_sum), n_parents, grid))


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
    of_each = sums + _weigh_priors(priors, child, count_configurations(n_states, parents))
    return _average(of_each, priors.lone_fits[child], len(parents), priors.grid)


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
        store(scoring.sums, index, spread(0.0))


@inlined
def _look_up_parts(
    terms: Array,  # float64 (counts, 8): one table
    layer_lengths: Array,  # int64 (layers,): of the lanes
    counts: Array,  # uint32 (lanes,)
    total: int,
    sums: InOut,  # float64 (packed, 8)
) -> None:
    n_wide = layer_lengths[1] if len(layer_lengths) > 1 else 0  # with more than two states
    n_varying = layer_lengths[0] if len(layer_lengths) > 0 else 0
    for index in range(n_wide):
        of_state, rest, lane = load(sums, index), total, index
        for length in layer_lengths:
            if index >= length:
                break
            count = counts[as_index(lane)]
            of_state, rest, lane = of_state + load(terms, count), rest - count, lane + length
        store(sums, index, of_state + load(terms, rest))
    for index in range(n_wide, n_varying):
        count = counts[as_index(index)]
        store(sums, index, load(sums, index) + (load(terms, count) + load(terms, total - count)))
    for index in range(n_varying, len(sums)):
        store(sums, index, load(sums, index) + load(terms, total))


def add_parts(
    scoring: AdaptiveScoring,
    layer_lengths: Array,  # int64 (layers,): of the lanes
    counts: Array,  # uint32 (lanes,): of one cell or configuration
    total: int,  # its own count
    state: int,  # the child's in it, or CONFIGURATION
) -> None:
    priors, terms, sums = scoring.priors, scoring.terms, scoring.sums
    if state == CONFIGURATION:
        table, sign = len(priors.frequencies), -1.0
    else:
        table, sign = priors.first_states[scoring.child[0]] + state, 1.0
    prior, base = load(priors.counts, table), load(priors.log_gammas, table)
    start, filled = priors.table_starts[table], scoring.filled[table]
    if filled <= total < priors.table_lengths[table]:
        wanted = min(total + 1, filled + _FILLS_PER_LANE * len(counts))
        for count in range(filled, wanted):
            term = _compute_term(prior, base, float(count), priors.grid)
            store(terms, start + count, term * (sign if count else 0.0))
        filled = scoring.filled[table] = wanted
    if total < filled:
        _look_up_parts(terms[start:], layer_lengths, counts, total, sums)
        return
    for index in range(len(sums)):
        rest, lane, layer = total, index, 0
        while rest:
            count = rest  # the last state has whatever is left
            if layer < len(layer_lengths) and index < layer_lengths[layer]:
                count, lane = as_int(counts[lane]), lane + layer_lengths[layer]
            if count:
                term = _compute_term(prior, base, count * priors.unit, priors.grid)
                store(sums, index, load(sums, index) + sign * term)
            rest, layer = rest - count, layer + 1


def end_sweep(
    scoring: AdaptiveScoring,
    n_states: Array,  # int64 (variables,)
    lanes: Lanes,
    child: int,
    parents: Array,  # int32 (parents,)
    out: Out,  # float64 (variables + 1,)
) -> None:
    priors, n_configurations = scoring.priors, count_configurations(n_states, parents)
    peaks, relative_sums, variables = scoring.peaks, scoring.relative_sums, lanes.variables
    previous_states, weights = as_int(0), load(priors.is_centred, 0)
    for index in range(len(variables)):
        if n_states[as_index(variables[index])] != previous_states:
            previous_states = n_states[variables[index]]
            weights = _weigh_priors(priors, child, n_configurations * previous_states)
        of_each, place = load(scoring.sums, index) + weights, (index // WIDTH, index % WIDTH)
        peaks[place] = peak = largest(of_each)
        relative_sums[place] = add_up(exp(of_each - peak))
    for row in range(len(peaks)):
        scores = _take_log(
            load(peaks, row), load(relative_sums, row), len(parents) + 1, priors.grid
        )
        store(peaks, row, scores)
    for index in range(len(variables)):
        out[as_index(variables[index])] = peaks[index // WIDTH, index % WIDTH]
    of_set = load(scoring.sums, len(variables) - 1) + weights
    out[len(out) - 1] = _average(of_set, priors.lone_fits[child], len(parents), priors.grid)
