"""Three ways to count one family, a child with its parents.

Each writes the non-zero counts of the cells to `scratch.cells`, with their states, and those of the
parent configurations to `scratch.configurations`, and returns how many there are of each.
"""

from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, Out, as_index, by_class, helper, inlined
from skbn._kernels.parent_sets import count_configurations
from skbn._kernels.scoring.labels import MAX_BITSET_DEPTH, Scratch, label_rows, split_labels
from skbn._kernels.scoring.statistics import Counts, Statistics, WeightedCounts

# Measured costs, in the time that intersecting one word of two bitsets takes. They choose between
# ways that give the same counts, so a wrong value costs only time.
_COST_OF_A_CELL = 96
_COST_OF_A_SCANNED_ROW = 12


def _histogram_of_rows(statistics: Counts, scratch: Scratch, n_labels: int) -> None:
    histogram, labels = scratch.histogram, scratch.labels
    for label in range(n_labels):
        histogram[label] = 0
    for row in range(len(labels)):
        histogram[labels[row]] += 1


def _histogram_of_weights(statistics: WeightedCounts, scratch: Scratch, n_labels: int) -> None:
    histogram, labels, weights = scratch.histogram, scratch.labels, statistics.weights
    for label in range(n_labels):
        histogram[label] = 0
    for row in range(len(labels)):
        histogram[labels[row]] += weights[row]


_fill_histogram = by_class({Counts: _histogram_of_rows, WeightedCounts: _histogram_of_weights})


@helper
def _gather_non_zero(
    counts: Array,  # uint32 (labels,)
    out: Out,  # uint32 (more than the non-zero counts,)
) -> int:
    found = 0
    for count in counts:
        out[as_index(found)] = count  # overwritten if zero: a branch would be mispredicted
        found += count != 0
    return found


@helper
def count_sparsely(
    statistics: Statistics,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int]:
    """Count the configurations and then the cells, of which there may be any number."""
    codes, n_states = statistics.codes, statistics.n_states
    n_labels = label_rows(scratch, codes, n_states, parents)
    _fill_histogram(statistics, scratch, n_labels)
    n_configurations = _gather_non_zero(scratch.histogram[:n_labels], scratch.configurations)
    n_labels = split_labels(scratch, n_labels, codes[child], n_states[child])
    _fill_histogram(statistics, scratch, n_labels)
    for row in range(len(scratch.labels)):
        scratch.cell_states[scratch.labels[row]] = codes[child, row]
    n_cells = 0
    for label in range(n_labels):
        scratch.cells[n_cells] = scratch.histogram[label]
        scratch.cell_states[n_cells] = scratch.cell_states[label]
        n_cells += scratch.histogram[label] != 0
    return n_cells, n_configurations


@helper
def count_by_row_scan(
    statistics: Statistics,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int]:
    """Count the cells, which must all fit the histogram, and add them up by configuration."""
    codes, n_states = statistics.codes, statistics.n_states[child]
    n_labels = label_rows(scratch, codes, statistics.n_states, parents)
    n_labels = split_labels(scratch, n_labels, codes[child], n_states)
    _fill_histogram(statistics, scratch, n_labels)
    n_cells = n_configurations = 0
    for first in range(0, n_labels, n_states):
        total = 0
        for state in range(n_states):
            count = scratch.histogram[as_index(first + state)]
            scratch.cells[as_index(n_cells)], scratch.cell_states[as_index(n_cells)] = count, state
            n_cells += count != 0
            total += count
        scratch.configurations[as_index(n_configurations)] = total
        n_configurations += total != 0
    return n_cells, n_configurations


@inlined
def _intersect(
    left: Array,  # uint64 (words,): a set of rows
    right: Array,  # uint64 (words,): another
    out: Out,  # uint64 (words,): the rows in both, whose number is returned
) -> int:
    total = 0
    for word in range(len(left)):
        out[word] = left[word] & right[word]
        total += popcount(out[word])
    return total


@inlined
def _count_common(
    left: Array,  # uint64 (words,): a set of rows
    right: Array,  # uint64 (words,): another
) -> int:
    total = 0
    for word in range(len(left)):
        total += popcount(left[word] & right[word])
    return total


@helper
def count_by_bitsets(
    statistics: Counts,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,): fewer than MAX_BITSET_DEPTH, all with bitsets
) -> tuple[int, int]:
    """Walk the tree of parent states depth first, leaving out the branches with no rows."""
    bitsets, first_bitset = statistics.bitsets, statistics.first_bitset
    masks, next_states, n_states = scratch.masks, scratch.next_states, statistics.n_states
    n_cells = n_configurations = depth = next_states[0] = 0
    remaining = statistics.codes.shape[1]
    while depth >= 0:
        mask = masks[depth] if depth else bitsets[0]
        if depth == len(parents):
            scratch.configurations[n_configurations] = remaining
            n_configurations += 1
            state = 0
            while remaining:
                count = remaining  # the last state has whatever is left
                if state < n_states[child] - 1:
                    count = _count_common(mask, bitsets[first_bitset[child] + state])
                if count:
                    scratch.cells[n_cells], scratch.cell_states[n_cells] = count, state
                    n_cells += 1
                remaining -= count
                state += 1
            depth -= 1
        elif next_states[depth] == n_states[parents[depth]]:
            depth -= 1
        else:
            bitset = bitsets[first_bitset[parents[depth]] + next_states[depth]]
            next_states[depth] += 1
            remaining = _intersect(mask, bitset, masks[depth + 1])
            if remaining:
                depth += 1
                next_states[depth] = 0
    return n_cells, n_configurations


@inlined
def _count_by_labels(
    statistics: Statistics,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int]:
    n_cells = count_configurations(statistics.n_states, parents) * statistics.n_states[child]
    if n_cells < len(scratch.histogram):
        return count_by_row_scan(statistics, scratch, child, parents)
    return count_sparsely(statistics, scratch, child, parents)


def _count_cheapest_way(
    statistics: Counts,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int]:
    n_cells = count_configurations(statistics.n_states, parents) * statistics.n_states[child]
    packed = statistics.first_bitset[child] >= 0 and len(parents) < MAX_BITSET_DEPTH
    for parent in parents:
        packed &= statistics.first_bitset[parent] >= 0
    cost_by_bitsets = n_cells * (statistics.bitsets.shape[1] + _COST_OF_A_CELL)
    if packed and cost_by_bitsets < _COST_OF_A_SCANNED_ROW * statistics.codes.shape[1]:
        return count_by_bitsets(statistics, scratch, child, parents)
    return _count_by_labels(statistics, scratch, child, parents)


def _count_weights(
    statistics: WeightedCounts,
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, int]:
    return _count_by_labels(statistics, scratch, child, parents)


count_family = by_class({Counts: _count_cheapest_way, WeightedCounts: _count_weights})
