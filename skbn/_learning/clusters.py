"""How much evidence rows hold if those of one group are alike."""

import numpy as np

from skbn._data.table import Table, find_missing
from skbn._kernels.jit import Array


def find_design_effects(table: Table, groups: Array) -> Array:
    """Return how many rows of each group are worth one, for the pair of columns that is worst off.

    Chance correlates two columns as in so many times fewer rows (Moulton, 1986).
    """
    likenesses = sorted(_measure_likeness(table.cells(v), groups) for v in range(len(table.names)))
    return 1 + (np.bincount(groups, table.weights) - 1).clip(0) * np.prod(likenesses[-2:])


def _measure_likeness(cells: Array, groups: Array) -> float:
    """Return the correlation of two rows of one group: of numbers, or of the commonest states."""
    is_known = ~find_missing(cells) & np.isfinite(cells)
    cells, groups = cells[is_known], groups[is_known]
    sizes = np.bincount(groups)
    if not (n_pairs := sizes @ (sizes - 1)):
        return 0.0
    if cells.dtype.kind == "f":
        variance = cells.var()
        shared = (np.bincount(groups, cells - cells.mean()) ** 2).sum() - len(cells) * variance
        covariance = shared / n_pairs
    else:
        alike = np.unique(groups * (int(cells.max()) + 1) + cells, return_counts=True)[1]
        by_chance = ((np.bincount(cells) / len(cells)) ** 2).sum()
        variance, covariance = 1 - by_chance, alike @ (alike - 1) / n_pairs - by_chance
    return float(np.clip(covariance / variance, 0, 1)) if variance > 0 else 0.0
