"""A complete table in the forms that are counted from. Kernels dispatch on the class."""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array

MAX_PACKED_STATES = 64  # beyond this, a bit per state takes far more room than the codes
FINEST_UNIT = 2.0**-40  # of weight


class Counts(NamedTuple):
    """Rows that count once each."""

    codes: Array  # int16 (variables, rows)
    n_states: Array  # int64 (variables,)
    bitsets: Array  # uint64 (sets, words): the first marks every row, the others one state each
    first_bitset: Array  # int64 (variables,): that of state 0, or -1 if there are too many states


class WeightedCounts(NamedTuple):
    """Rows with weights. These are whole multiples of a small unit, so that sums are exact."""

    codes: Array  # int16 (variables, rows)
    n_states: Array  # int64 (variables,)
    weights: Array  # uint32 (rows,): in units, at least 1 each and below 2**32 together
    unit: float


Statistics = Counts | WeightedCounts


def count_packed(n_states: Array) -> int:
    """Return the number of the lanes' variables, which include one that is constant."""
    return int((n_states <= MAX_PACKED_STATES).sum()) + 1


def pack_counts(codes: Array, n_states: Array) -> Counts:
    n_rows = codes.shape[1]
    packed_states = np.where(n_states <= MAX_PACKED_STATES, n_states, 0)
    first_bitset = np.where(packed_states > 0, 1 + np.cumsum(packed_states) - packed_states, -1)
    bitsets = np.zeros((1 + packed_states.sum(), (n_rows + 63) // 64), np.uint64)
    as_bytes = bitsets.view(np.uint8)[:, : (n_rows + 7) // 8]
    as_bytes[0] = np.packbits(np.ones(n_rows, bool))
    states = np.arange(MAX_PACKED_STATES, dtype=codes.dtype)[:, None]
    for column, first, count in zip(
        codes, first_bitset.tolist(), packed_states.tolist(), strict=True
    ):
        as_bytes[first : first + count] = np.packbits(column == states[:count], axis=1)
    return Counts(codes, n_states, bitsets, first_bitset)


def pack_weighted_counts(codes: Array, n_states: Array, weights: Array) -> WeightedCounts:
    # Half of the 32 bits' range is left for what rounding adds.
    unit = max(2.0 ** (math.ceil(math.log2(weights.sum())) - 31), FINEST_UNIT)
    in_units = np.maximum(np.rint(weights / unit), 1).astype(np.uint32)
    return WeightedCounts(codes, n_states, in_units, unit)
