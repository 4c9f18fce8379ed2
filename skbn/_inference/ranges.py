"""Evidence that a continuous variable lies in a range, as an observed child of it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skbn._data.table import Table, Variable
from skbn._kernels.jit import Array
from skbn._nodes.base import Node


@dataclass(frozen=True, eq=False)
class RangeNode(Node):
    """Its one state is possible only where its one parent is from `low` to `high`."""

    parents: tuple[Hashable, ...]
    low: float
    high: float

    label = "range"
    is_coded = True
    counts = None

    def as_variable(self, name: Hashable) -> Variable:
        return Variable(name, (True,))

    def log_density(self, cells: Array, rows: Table) -> Array:
        values = rows[self.parents[0]]
        return np.where((self.low <= values) & (values <= self.high), 0.0, -np.inf)

    def weigh_parent(self, parent: Hashable, values: Array, cells: Array, rows: Table) -> Array:
        """This only steers draws. The `values` are slices, and the next two may reach in."""
        places = np.arange(len(values))
        first, last = values.searchsorted(self.low) - 1, values.searchsorted(self.high, "right")
        log_weights = np.where((first <= places) & (places <= last), 0.0, -np.inf)
        return log_weights[:, None].repeat(rows.n_rows, axis=1)

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return np.zeros(rows.n_rows, np.int16)
