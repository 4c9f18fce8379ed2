"""Orders of columns and rows that depend on their content alone.

Searches break ties and draw random numbers by index. Indexing by content makes the result
independent of how the table was laid out, and keeps the layout from hinting at the true graph.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from skbn._kernels.columns import add_tokens, hash_partition
from skbn._kernels.jit import Array
from skbn._model.tables.encoding import Table


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def order_columns(table: Table, counts: Sequence[Array], chosen: Sequence[int]) -> list[int]:
    """Sort the `chosen` variables by their state counts, then their rows, then their names."""
    profiles = {
        index: _digest(np.sort(counts[index][:-1]).tobytes() + counts[index][-1].tobytes())
        for index in chosen
    }
    if len(set(profiles.values())) == len(chosen):
        return sorted(chosen, key=profiles.__getitem__)
    signatures = np.zeros(table.codes.shape[1], np.uint64)
    for index in chosen:
        tokens = (counts[index].astype(np.uint64) + np.uint64(profiles[index])) ** np.uint64(3)
        add_tokens(table.codes[index], tokens, signatures)

    def key(index: int) -> tuple[int, int, int]:
        per_state = np.zeros(len(counts[index]), np.uint64)
        partition = hash_partition(table.codes[index], signatures, per_state)
        return profiles[index], partition, _digest(repr(table.names[index]).encode())

    return sorted(chosen, key=key)


def order_rows(codes: Array, n_states: Array) -> Array:
    """Return an order of the rows that looks random but keeps equal rows together."""
    rng = np.random.default_rng(0)
    signatures = np.zeros(codes.shape[1], np.uint64)
    for column, size in zip(codes, n_states, strict=True):
        add_tokens(column, rng.integers(2**64, size=size + 1, dtype=np.uint64), signatures)
    return np.argsort(signatures)
