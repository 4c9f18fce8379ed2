"""Each row as one bit, or lane, per (variable, state), so that adding up rows counts them all."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import ROWS_PER_TALLY, WORDS_PER_TALLY, tally, tally_weights
from skbn._kernels.jit import Array, InOut, Out, as_int, by_class, lean_kernel
from skbn._kernels.scoring.statistics import Counts, Statistics, WeightedCounts, count_packed

_BLOCK = 1024  # rows whose words stay in the cache while every lane, or every word, is visited
CONFIGURATION = -1  # in place of a state, for counts that are summed over the child's states


class Lanes(NamedTuple):
    """Layer `s` holds state `s` of every variable that has a later state.

    The last state of a variable has no lane: its count follows by subtraction. One further variable
    of a single state comes last. A set with it has the score of the set alone.
    """

    words: Array  # uint64 (rows, words): the layers end to end
    n_states: Array  # int64 (variables + 1,)
    variables: Array  # int64 (packed variables,): most states first, so a layer covers a prefix
    layer_lengths: Array  # int64 (layers,)
    totals: Array  # uint32 (64 * words,): each lane's count over all rows
    total: int  # the count of all rows


def pack_lanes(statistics: Statistics) -> Lanes:
    n_states, n_rows = np.append(statistics.n_states, 1), statistics.codes.shape[1]
    variables = np.argsort(-n_states, kind="stable")[-count_packed(statistics.n_states) :]
    lengths = (n_states[variables] > np.arange(1, n_states[variables[0]])[:, None]).sum(axis=1)
    # The two tallies take their words in different steps, and order their lanes differently.
    bits = np.arange(64, dtype=np.uint64)
    if isinstance(statistics, Counts):
        step, bits, total = WORDS_PER_TALLY, bits.reshape(8, 8).T.ravel(), n_rows
        weights = np.empty(0, np.uint32)
    else:
        step, weights, total = 1, statistics.weights, int(statistics.weights.sum())
    n_words = step * (lengths.sum() // (64 * step) + 1)
    words, totals = np.zeros((n_rows, n_words), np.uint64), np.zeros(64 * n_words, np.uint32)
    states, places = np.nonzero(np.arange(len(variables)) < lengths[:, None])
    _set_lanes(
        statistics.codes, weights, variables[places], states.astype(np.int16), bits, words, totals
    )
    return Lanes(words, n_states, variables, lengths, totals, total)


def _tally_once_each(
    statistics: Counts,
    words: Array,  # uint64 (all rows, words): of the lanes
    rows: Array,  # uint32 (rows,): those to count
    counts: InOut,  # uint32 (64 * words,): added to
) -> int:
    for start in range(0, len(rows), ROWS_PER_TALLY):
        batch = rows[start : start + ROWS_PER_TALLY]
        for word in range(0, words.shape[1], WORDS_PER_TALLY):
            tally(words, word, batch, counts)
    return len(rows)


def _tally_by_weight(
    statistics: WeightedCounts,
    words: Array,  # uint64 (all rows, words): of the lanes
    rows: Array,  # uint32 (rows,): those to count
    counts: InOut,  # uint32 (64 * words,): added to
) -> int:
    total = as_int(0)
    for start in range(0, len(rows), _BLOCK):
        batch = rows[start : start + _BLOCK]
        for row in batch:
            total += statistics.weights[row]
        for word in range(words.shape[1]):
            tally_weights(words, word, batch, statistics.weights, counts)
    return total


# Adds some rows to the count of each lane, and returns their own count.
tally_rows = by_class(
    {Counts: _tally_once_each, WeightedCounts: _tally_by_weight}, forceinline=True
)


@lean_kernel
def _set_lanes(
    codes: Array,  # int16 (variables, rows)
    weights: Array,  # uint32 (rows,), or empty if each row counts once
    variables: Array,  # int64 (lanes,): the variable of each lane
    states: Array,  # int16 (lanes,): and its state
    bits: Array,  # uint64 (64,): which bit of a word each of its lanes is
    words: Out,  # uint64 (rows, words): must be zero
    totals: Out,  # uint32 (64 * words,): must be zero
) -> None:
    for start in range(0, len(words), _BLOCK):
        for lane in range(len(variables)):
            column, total = codes[variables[lane]][start : start + _BLOCK], np.uint32(0)
            word, bit, state = np.uint64(lane // 64), bits[lane % 64], states[lane]
            for row in range(len(column)):
                place, has_state = np.uint64(start + row), column[row] == state
                words[place, word] |= np.uint64(has_state) << bit
                total += np.uint32(has_state) * (weights[place] if len(weights) else np.uint32(1))
            totals[lane] += total
