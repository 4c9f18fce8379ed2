"""Parent sets as kernels take them: the rows of an int32 matrix, padded with -1."""

import math
from collections.abc import Sequence

import numpy as np

from skbn._kernels.jit import Array, helper

# Such matrices are a multiple of this wide, since loops over a constant are unrolled.
WIDTH_STEP = 4


def find_width(max_parents: int) -> int:
    return WIDTH_STEP * max(math.ceil(max_parents / WIDTH_STEP), 1)


def pad(parent_sets: Sequence[Sequence[int]], max_parents: int) -> Array:
    width = find_width(max_parents)
    rows = [(*parents, *(-1,) * (width - len(parents))) for parents in parent_sets]
    return np.array(rows, np.int32).reshape(len(rows), width)


def unpad(parent_sets: Array) -> list[tuple[int, ...]]:
    return [tuple(sorted(parent for parent in row if parent >= 0)) for row in parent_sets.tolist()]


@helper
def count_parents(
    padded: Array,  # int32 (width,): one parent set
) -> int:
    size = 0
    if len(padded) == WIDTH_STEP:
        for column in range(WIDTH_STEP):
            size += padded[column] >= 0
        return size
    for column in range(len(padded)):  # no early exit: it would be mispredicted
        size += padded[column] >= 0
    return size


@helper
def count_configurations(
    n_states: Array,  # int64 (variables,)
    parents: Array,  # int32 (parents,): not padded
) -> float:
    product = 1.0
    for parent in parents:
        product *= n_states[parent]
    return product
