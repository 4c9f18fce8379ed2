"""Three ways to count one family, a child with its parents.

Each writes the non-zero counts of the cells to `scratch.cells` and those of the parent
configurations to `scratch.configurations`, and returns how many there are of each.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, as_index, as_int, helper, inlined, lean_kernel
from skbn._kernels.random import mix

MAX_PACKED_STATES = 64  # beyond this, a bit per state takes far more room than the codes


class Data(NamedTuple):
    """A complete table. Bitset 0 marks every row; the others mark one state each."""

    codes: Array  # int16 (variables, rows)
    n_states: Array
    bitsets: Array
    first_bitset: Array  # -1 for a variable with too many states to pack


class Scratch(NamedTuple):
    """Working memory of one thread, in proportion to the rows."""

    labels: Array
    histogram: Array
    quarters: Array
    cells: Array
    configurations: Array
    hashed_keys: Array
    hashed_labels: Array
    masks: Array
    path: Array


def pack_data(codes: Array, n_states: Array) -> Data:
    n_rows = codes.shape[1]
    packed_states = np.where(n_states <= MAX_PACKED_STATES, n_states, 0)
    first_bitset = np.where(packed_states > 0, 1 + np.cumsum(packed_states) - packed_states, -1)
    bitsets = np.zeros((1 + packed_states.sum(), (n_rows + 63) // 64), np.uint64)
    as_bytes = bitsets.view(np.uint8)[:, : (n_rows + 7) // 8]
    as_bytes[0] = np.packbits(np.ones(n_rows, bool))
    for column, first, count in zip(codes, first_bitset, packed_states, strict=True):
        states = np.arange(count, dtype=codes.dtype)[:, None]
        as_bytes[first : first + count] = np.packbits(column == states, axis=1)
    return Data(codes, n_states, bitsets, first_bitset)


def new_scratch(data: Data) -> Scratch:
    n_rows = data.codes.shape[1]
    n_slots = 2 << n_rows.bit_length()
    depth = 12  # deeper families have too many cells for bitsets to pay
    return Scratch(
        labels=np.empty(n_rows, np.uint32),
        histogram=np.empty(n_rows + 256, np.uint32),
        quarters=np.empty(4 * (n_rows + 256), np.uint32),
        cells=np.empty(n_rows + 1, np.uint32),
        configurations=np.empty(n_rows + 1, np.uint32),
        hashed_keys=np.empty(n_slots, np.uint64),
        hashed_labels=np.empty(n_slots, np.uint32),
        masks=np.empty((depth, data.bitsets.shape[1]), np.uint64),
        path=np.empty(depth, np.int64),
    )


@helper
def count_configurations(n_states: Array, parents: Array) -> float:
    product = 1.0
    for parent in parents:
        product *= n_states[parent]
    return product


@helper
def split_labels(scratch: Scratch, n_labels: int, column: Array, n_states: int) -> int:
    """Split the groups of rows by one more column, and return the new bound on the labels.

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


@lean_kernel
def label_rows(data: Data, scratch: Scratch, variables: Array) -> int:
    """Give rows the same label when they agree on `variables`; return a bound on the labels."""
    labels = scratch.labels
    for row in range(len(labels)):
        labels[row] = 0
    n_labels = int(len(labels) > 0)
    for variable in variables:
        n_labels = split_labels(scratch, n_labels, data.codes[variable], data.n_states[variable])
    return n_labels


@helper
def _fill_histogram(scratch: Scratch, n_labels: int) -> None:
    histogram, labels = scratch.histogram, scratch.labels
    for label in range(n_labels):
        histogram[label] = 0
    for row in range(len(labels)):
        histogram[labels[row]] += 1


@helper
def _gather_non_zero(counts: Array, out: Array) -> int:
    found = 0
    for count in counts:
        out[as_index(found)] = count  # overwritten if zero: a branch would be mispredicted
        found += count != 0
    return found


@lean_kernel
def count_sparsely(data: Data, scratch: Scratch, child: int, parents: Array) -> tuple[int, int]:
    n_labels = label_rows(data, scratch, parents)
    _fill_histogram(scratch, n_labels)
    n_configurations = _gather_non_zero(scratch.histogram[:n_labels], scratch.configurations)
    n_labels = split_labels(scratch, n_labels, data.codes[child], data.n_states[child])
    _fill_histogram(scratch, n_labels)
    return _gather_non_zero(scratch.histogram[:n_labels], scratch.cells), n_configurations


@lean_kernel
def count_by_row_scan(data: Data, scratch: Scratch, child: int, parents: Array) -> tuple[int, int]:
    n_states = data.n_states[child]
    n_labels = split_labels(
        scratch, label_rows(data, scratch, parents), data.codes[child], n_states
    )
    _fill_histogram(scratch, n_labels)
    n_configurations = 0
    for first in range(0, n_labels, n_states):
        total = 0
        for state in range(n_states):
            total += scratch.histogram[as_index(first + state)]
        scratch.configurations[as_index(n_configurations)] = total
        n_configurations += total != 0
    return _gather_non_zero(scratch.histogram[:n_labels], scratch.cells), n_configurations


@helper
def _intersect(left: Array, right: Array, out: Array) -> int:
    total = 0
    for word in range(len(left)):
        out[word] = left[word] & right[word]
        total += popcount(out[word])
    return total


@helper
def _count_common(left: Array, right: Array) -> int:
    total = 0
    for word in range(len(left)):
        total += popcount(left[word] & right[word])
    return total


@lean_kernel
def count_by_bitsets(data: Data, scratch: Scratch, child: int, parents: Array) -> tuple[int, int]:
    """Walk the tree of parent states depth first, leaving out the branches with no rows."""
    bitsets, masks, next_state = data.bitsets, scratch.masks, scratch.path
    n_cells = n_configurations = depth = next_state[0] = 0
    remaining = data.codes.shape[1]
    while depth >= 0:
        mask = masks[depth] if depth else bitsets[0]
        if depth == len(parents):
            scratch.configurations[n_configurations] = remaining
            n_configurations += 1
            state = 0
            while remaining:
                count = remaining
                if state < data.n_states[child] - 1:
                    count = _count_common(mask, bitsets[data.first_bitset[child] + state])
                if count:
                    scratch.cells[n_cells] = count
                    n_cells += 1
                remaining -= count
                state += 1
            depth -= 1
        elif next_state[depth] == data.n_states[parents[depth]]:
            depth -= 1
        else:
            bitset = bitsets[data.first_bitset[parents[depth]] + next_state[depth]]
            next_state[depth] += 1
            remaining = _intersect(mask, bitset, masks[depth + 1])
            if remaining:
                depth += 1
                next_state[depth] = 0
    return n_cells, n_configurations


@inlined
def count_family(data: Data, scratch: Scratch, child: int, parents: Array) -> tuple[int, int]:
    """Count in whichever way is cheapest for this family."""
    n_cells = count_configurations(data.n_states, parents) * data.n_states[child]
    packed = data.first_bitset[child] >= 0 and len(parents) < len(scratch.path)
    for parent in parents:
        packed &= data.first_bitset[parent] >= 0
    # A cell costs about a quarter of a cycle per word, plus overhead; a scan four per row.
    if packed and n_cells * (data.bitsets.shape[1] + 96) < 12 * data.codes.shape[1]:
        return count_by_bitsets(data, scratch, child, parents)
    if n_cells < len(scratch.histogram):
        return count_by_row_scan(data, scratch, child, parents)
    return count_sparsely(data, scratch, child, parents)
