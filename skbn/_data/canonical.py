"""Orders of columns and rows that depend on their content alone.

Searches break ties and draw random numbers by index. Indexing by content makes the result
independent of how the table was laid out, and keeps the layout from hinting at the true graph.
"""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from skbn._data.table import Table
from skbn._kernels.columns import add_tokens, hash_partition
from skbn._kernels.jit import Array


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def digest_name(name: Hashable) -> int:
    return _digest(repr(name).encode())


def find_keys(keys: Array, wanted: Array) -> Array:
    """Return the place of each wanted hash among the distinct `keys`, or else their number."""
    order = keys.argsort()
    places = order[keys[order].searchsorted(wanted).clip(max=len(keys) - 1)]
    return np.where(keys[places] == wanted, places, len(keys))


def order_columns(table: Table, chosen: Sequence[int]) -> list[int]:
    """Sort the `chosen` variables of an unweighted table by their counts, content and name."""
    counts = table.state_counts
    whole = {index: counts[index].astype(np.uint64) for index in chosen}
    profiles = {
        index: _digest(np.sort(tally[:-1]).tobytes() + tally[-1].tobytes())
        for index, tally in whole.items()
    }
    if len(set(profiles.values())) == len(chosen):
        return sorted(chosen, key=profiles.__getitem__)
    signatures = np.zeros(table.n_rows, np.uint64)
    for index in chosen:
        tokens = (whole[index] + np.uint64(profiles[index])) ** np.uint64(3)
        add_tokens(table.codes[index], tokens, signatures)

    def key(index: int) -> tuple[int, int, int]:
        per_state = np.zeros(len(counts[index]), np.uint64)
        partition = hash_partition(table.codes[index], signatures, per_state)
        return profiles[index], partition, digest_name(table.names[index])

    return sorted(chosen, key=key)


def order_rows(table: Table) -> Array:
    """Return an order of the rows that looks random but keeps equal rows together."""
    if table.weights is None:
        return np.argsort(table.hash_rows())
    by_weight = np.argsort(table.weights)
    return by_weight[np.argsort(table.hash_rows()[by_weight], kind="stable")]


def sample_evenly(table: Table, n_rows: int) -> Table:
    """Return `n_rows` rows that count once each, spread evenly over the table's weight."""
    if table.weights is None:
        # Sorting the hashes alone is ten times quicker than ordering the rows by them.
        hashes = table.hash_rows()
        places = np.linspace(0, table.n_rows - 1, n_rows).astype(np.int64)
        wanted, repeats = np.unique(np.sort(hashes)[places], return_counts=True)
        # Their leading bits rule out nearly all rows, far more quickly than a search for each.
        candidates = np.flatnonzero(np.isin(hashes >> 44, wanted >> 44, kind="table"))
        examples = np.empty(len(wanted) + 1, np.int64)  # the last takes the unwanted rows
        examples[find_keys(wanted, hashes[candidates])] = candidates
        rows = examples[:-1].repeat(repeats)
    else:
        order = order_rows(table)
        ends = np.cumsum(table.weights[order])
        rows = order[np.searchsorted(ends, (np.arange(n_rows) + 0.5) / n_rows * ends[-1])]
    return replace(table, weights=None).take(rows)
