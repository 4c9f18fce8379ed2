"""Giving rows the same label when they agree on some variables."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, as_int, helper
from skbn._kernels.random import mix

MAX_BITSET_DEPTH = 12  # deeper families have too many cells for bitsets to pay
N_QUARTERS = 4  # of the rows, which are sorted side by side
_SPARE_LABELS = 256  # so that a table of few rows still labels a small family densely


class Scratch(NamedTuple):
    """Working memory of one thread, in proportion to the rows."""

    labels: Array  # uint32 (rows,)
    histogram: Array  # uint32 (most labels,): a count for each label
    quarters: Array  # uint32 (4 * most labels,): the same for each quarter of the rows
    cells: Array  # uint32 (rows + 1,): the non-zero counts of a family's cells
    cell_states: Array  # uint16 (most labels,): the child's state in each of those
    configurations: Array  # uint32 (rows + 1,): those of its parents' configurations
    hashed_keys: Array  # uint64 (slots,): a (label, state) pair plus one, or 0 if free
    hashed_labels: Array  # uint32 (slots,): the new label of that pair
    masks: Array  # uint64 (MAX_BITSET_DEPTH, words): the rows that match the first parents
    next_states: Array  # int64 (MAX_BITSET_DEPTH,): the state to try next for each parent


def new_scratch(n_rows: int) -> Scratch:
    n_slots, most_labels = 2 << n_rows.bit_length(), n_rows + _SPARE_LABELS
    return Scratch(
        labels=np.empty(n_rows, np.uint32),
        histogram=np.empty(most_labels, np.uint32),
        quarters=np.empty(N_QUARTERS * most_labels, np.uint32),
        cells=np.empty(n_rows + 1, np.uint32),
        cell_states=np.empty(most_labels, np.uint16),
        configurations=np.empty(n_rows + 1, np.uint32),
        hashed_keys=np.empty(n_slots, np.uint64),
        hashed_labels=np.empty(n_slots, np.uint32),
        masks=np.empty((MAX_BITSET_DEPTH, (n_rows + 63) // 64), np.uint64),
        next_states=np.empty(MAX_BITSET_DEPTH, np.int64),
    )


@helper
def split_labels(
    scratch: Scratch,
    n_labels: int,
    column: Array,  # int16 (rows,): the codes of one more variable
    n_states: int,
) -> int:
    """Split the groups in `scratch.labels` by `column`, and return the new bound on the labels.

    Labels are mixed-radix numbers while those fit the histogram, and else number the observed
    groups alone.
    """
    labels = scratch.labels
    if n_labels * n_states < len(scratch.histogram):
        radix = np.uint32(n_states)
        for row in range(len(labels)):
            labels[row] = labels[row] * radix + np.uint32(column[row])
        return n_labels * n_states
    keys, mask = scratch.hashed_keys, np.uint64(len(scratch.hashed_keys) - 1)
    for empty in range(len(keys)):
        keys[empty] = 0
    n_groups = 0
    for row in range(len(labels)):
        key = np.uint64(as_int(labels[row]) * n_states + column[row] + 1)
        slot = mix(key) & mask
        while keys[slot] != key and keys[slot] != 0:
            slot = (slot + np.uint64(1)) & mask
        if keys[slot] == 0:
            keys[slot] = key
            scratch.hashed_labels[slot] = n_groups
            n_groups += 1
        labels[row] = scratch.hashed_labels[slot]
    return n_groups


@helper
def label_rows(
    scratch: Scratch,
    codes: Array,  # int16 (variables, rows)
    n_states: Array,  # int64 (variables,)
    variables: Array,  # int32 (any,): those on which rows must agree
) -> int:
    """Write `scratch.labels`, and return a bound on them."""
    labels = scratch.labels
    for row in range(len(labels)):
        labels[row] = 0
    n_labels = as_int(1)
    for variable in variables:
        n_labels = split_labels(scratch, n_labels, codes[variable], n_states[variable])
    return n_labels


@helper
def sort_rows(
    scratch: Scratch,
    n_labels: int,
    sorted_rows: Out,  # uint32 (rows,): the rows of label 0, then those of label 1, and so on
) -> int:
    """Sort by label, leave each group's end in the histogram, and return the commonest label.

    Each quarter of the rows has its own counters, so that equal labels do not wait on one.
    """
    labels, places = scratch.labels, scratch.quarters
    length, last_quarter = len(labels) // N_QUARTERS, N_QUARTERS - 1
    for counter in range(N_QUARTERS * n_labels):
        places[counter] = 0
    for row in range(length):
        for quarter in range(N_QUARTERS):
            source = np.uint64(quarter * length + row)
            places[np.uint64(N_QUARTERS * labels[source] + quarter)] += 1
    for row in range(N_QUARTERS * length, len(labels)):
        places[N_QUARTERS * labels[row] + last_quarter] += 1

    commonest = largest_size = start = 0
    for label in range(n_labels):
        first = start
        for counter in range(N_QUARTERS * label, N_QUARTERS * (label + 1)):
            places[counter], start = start, start + places[counter]
        scratch.histogram[label] = start
        if start - first > largest_size:
            commonest, largest_size = label, start - first

    for row in range(length):
        for quarter in range(N_QUARTERS):
            source = np.uint64(quarter * length + row)
            slot = np.uint64(N_QUARTERS * labels[source] + quarter)
            sorted_rows[places[slot]] = source
            places[slot] += 1
    for row in range(N_QUARTERS * length, len(labels)):
        slot = np.uint64(N_QUARTERS * labels[row] + last_quarter)
        sorted_rows[places[slot]] = row
        places[slot] += 1
    return commonest
