"""The counts of a family, from which its score and its probabilities follow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.canonical import find_keys
from skbn._data.table import MISSING, Table
from skbn._kernels.inference.lookup import hash_configurations
from skbn._kernels.jit import Array
from skbn._limits import check_size

# All cells are kept while there are few of them, or few per row. Dense tables are quicker to look
# up; sparse ones keep the memory in proportion to the rows.
_DENSE_CELLS_PER_ROW, _ALWAYS_DENSE, _NEVER_DENSE = 4, 2**14, 2**20


class FamilyCounts(NamedTuple):
    counts: Array  # float64 (configs, states)
    configurations: Array | None  # (configs, parents), by their hashes; None if all are counted
    shape: tuple[int, ...]  # the parents' numbers of states

    @property
    def n_configurations(self) -> float:
        return float(math.prod(self.shape))

    @property
    def all_counts(self) -> Array:
        """The counts; if sparse, with an empty last row for all other configurations."""
        if self.configurations is None:
            return self.counts
        return np.vstack([self.counts, np.zeros(self.counts.shape[1])])


def make_keys(configurations: Array) -> Array:
    keys = np.empty(len(configurations), np.uint64)
    hash_configurations(np.array(configurations, np.int16, order="C"), keys)
    return keys


def locate(configurations: Array, codes: Array) -> Array:
    """Return which configuration each column of `codes` is, or their number if it is none."""
    if not len(configurations):
        return np.zeros(codes.shape[1], np.int64)
    return find_keys(make_keys(configurations), make_keys(codes.T))


def list_further(configurations: Array, codes: Array) -> Array:
    """Return the distinct columns of `codes` that are not among the `configurations`, as rows."""
    unlisted = codes.T[locate(configurations, codes) == len(configurations)]
    return unlisted[np.unique(make_keys(unlisted), return_index=True)[1]]


def are_distinct_states(configurations: Array, shape: list[int]) -> bool:
    """Say whether each row names a state of each parent, and no two rows the same."""
    return (
        bool(shape)
        and configurations.shape[1:] == (len(shape),)
        and bool(((configurations >= 0) & (configurations < shape)).all())
        and len(np.unique(configurations, axis=0)) == len(configurations)
    )


def count_family(
    table: Table, child: int, parents: Sequence[int], n_stored: int = 0
) -> FamilyCounts:
    """Count the rows that have the whole family, if that fits beside `n_stored` other cells."""
    width = len(table.coded[child].states)
    shape = tuple(len(table.coded[parent].states) for parent in parents)
    n_cells = math.prod(shape) * width
    if n_cells <= min(max(_DENSE_CELLS_PER_ROW * table.n_rows, _ALWAYS_DENSE), _NEVER_DENSE):
        counts = table.count([*parents, child], n_cells)[:-1]
        return FamilyCounts(counts.reshape(-1, width), None, shape)
    rows = np.flatnonzero((table.codes[[*parents, child]] != MISSING).all(axis=0))
    seen = table.codes[list(parents)].T[rows]
    _, first, configs = np.unique(make_keys(seen), return_index=True, return_inverse=True)
    check_size(table.names[child], n_stored + len(first) * width)
    cells = configs * width + table.codes[child, rows]
    counts = np.bincount(cells, table.weights_of(rows), len(first) * width).astype(float)
    return FamilyCounts(counts.reshape(-1, width), seen[first], shape)


def count_families(table: Table, graph: Sequence[Sequence[int]]) -> list[FamilyCounts]:
    families, n_stored = [], 0
    for child, parents in enumerate(graph):
        families.append(count_family(table.for_child(child), child, parents, n_stored))
        n_stored += families[-1].counts.size
    return families
