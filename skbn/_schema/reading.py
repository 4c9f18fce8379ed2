"""What a schema remembers of one column, beside its variable's states and bins."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from skbn._data.bins import Bins
from skbn._data.table import States, Variable
from skbn._kernels.jit import Array
from skbn._rules.grid import Grid
from skbn._rules.relations import Relation
from skbn._schema.times import Clock


class Reading(NamedTuple):
    is_ignored: bool = False
    clock: Clock | None = None  # if its numbers are days
    is_pooled: bool = False  # whether every value that is no state has the unnamed state, None
    dtype: Any = None  # that samples get, unless it has a clock; None for categorical or float64
    grid: Grid | None = None  # of a continuous column
    relations: tuple[Relation, ...] = ()  # the rules whose last member it is
    # These two are only reported, and are not saved in a file.
    n_missing: int = 0
    note: str = ""


class TrainingColumn(NamedTuple):
    """One column as a fit has read it."""

    reading: Reading
    variable: Variable | None = None  # None if it is ignored, or continuous and not binned
    codes: Array | None = None
    numbers: Array | None = None  # if it is continuous, or numbers the rows
    may_be_quantity: bool = False  # whether it is taken for codes or row numbers only for now
    given: Array | None = None  # the numbers before any was tamed or made absent

    def noting(self, note: str, applies: bool = True) -> "TrainingColumn":
        """Put a note before those that it has."""
        if not applies:
            return self
        joined = "; ".join(filter(None, [note, self.reading.note]))
        return self._replace(reading=self.reading._replace(note=joined))


Readings = Mapping[Hashable, Reading]  # of all the columns, in the user's order


def list_intervals(bins: Bins, clock: Clock | None = None) -> States:
    """Return the states of a binned variable. Times have no infinity, and end with their range."""
    edges = bins.open_edges if clock is None else clock.to_answers(bins.edges)
    return tuple(pd.Interval(*ends, "left") for ends in pairwise(edges.tolist()))
