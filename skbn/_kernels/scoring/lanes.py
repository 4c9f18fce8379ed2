"""Each row as one bit, or lane, per (variable, state), so that adding up rows counts them all."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import ROWS_PER_TALLY, WORDS_PER_TALLY, tally, tally_weights
from skbn._kernels.jit import Array, InOut, as_int, by_class, lean_kernel
from skbn._kernels.scoring.statistics import MAX_PACKED_STATES, Counts, Statistics, WeightedCounts

_BLOCK = 1024  # rows whose words stay in the cache while every lane, or every word, is visited
CONFIGURATION = -1  # in place of a state, for counts that are summed over the child's states


class Lanes(NamedTuple):
    """Layer `s` holds state `s` of every variable that has a later state.

    The last state of a variable has no lane: its count follows by subtraction.
    """

    words: Array  # uint64 (rows, words): the layers end to end
    variables: Array  # int64 (packed variables,): most states first, so a layer covers a prefix
    layer_lengths: Array  # int64 (layers,)
    totals: Array  # uint32 (64 * words,): each lane's count over all rows
    total: int  # the count of all rows


def pack_lanes(statistics: Statistics) -> Lanes:
    variables = np.argsort(-statistics.n_states, kind="stable")
    variables = variables[statistics.n_states[variables] <= MAX_PACKED_STATES]
    n_states, n_rows = statistics.n_states[variables], statistics.codes.shape[1]
    lengths = (n_states > np.arange(1, n_states.max(initial=1))[:, None]).sum(axis=1)
    # The two tallies take their words in different steps, and order their lanes differently.
    bits = np.arange(64, dtype=np.uint64)
    if isinstance(statistics, Counts):
        step, bits, total = WORDS_PER_TALLY, bits.reshape(8, 8).T.ravel(), n_rows
    else:
        step, total = 1, int(statistics.weights.sum())
    n_words = step * (lengths.sum() // (64 * step) + 1)
    words, totals = np.zeros((n_rows, n_words), np.uint64), np.zeros(64 * n_words, np.uint32)
    lanes = Lanes(words, variables, lengths, totals, total)
    _set_lanes(statistics, bits, np.arange(n_rows, dtype=np.uint32), lanes)
    return lanes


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
    statistics: Statistics,
    bits: Array,  # uint64 (64,): which bit of a word each of its lanes is
    all_rows: Array,  # uint32 (rows,): 0, 1, 2 and so on
    lanes: Lanes,  # its words and totals are written, and must be zero
) -> None:
    for start in range(0, len(all_rows), _BLOCK):
        words, lane = lanes.words[start : start + _BLOCK], 0
        for state in range(len(lanes.layer_lengths)):
            for variable in lanes.variables[: lanes.layer_lengths[state]]:
                column = statistics.codes[variable][start : start + _BLOCK]
                word, bit = np.uint64(lane // 64), bits[lane % 64]
                for row in range(len(column)):
                    words[row, word] |= np.uint64(column[row] == state) << bit
                lane += 1
    tally_rows(statistics, lanes.words, all_rows, lanes.totals)
