"""Going between users' rows and a network's codes."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.columns import Columns
from skbn._data.matching import encode_values, read_numbers_of_bins
from skbn._data.table import MISSING, OrderedStates, Variable
from skbn._inference.discrete.engine import TreeEngine
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import select


class RowModel:
    """The coded variables of a network, numbered among themselves."""

    def __init__(self, definition: Definition) -> None:
        self.definition = select(definition, CategoricalNode)
        described = (node.as_variable(name) for name, node in definition.items())
        self.variables = [variable for variable in described if variable]
        self.index = {variable.name: place for place, variable in enumerate(self.variables)}
        self._state_indexes: dict[Hashable, pd.Index] = {}

    @cached_property
    def engine(self) -> TreeEngine:
        return TreeEngine(self.definition)

    def index_states(self, nodes: Sequence[Hashable]) -> pd.Index:
        """Return the joint states of `nodes`, the last changing fastest."""
        for node in nodes:
            if node not in self._state_indexes:
                self._state_indexes[node] = _index_states(self.variables[self.index[node]])
        levels = [self._state_indexes[node] for node in nodes]
        # A view has a name of its own, which its user may change.
        return levels[0].view() if len(levels) == 1 else pd.MultiIndex.from_product(levels)

    def encode(self, columns: Columns, n_trained: float) -> Array:
        """Return int16 (variables, rows). A variable that has no column is MISSING throughout."""
        codes = np.full((len(self.index), columns.n_rows), MISSING, np.int16)
        for name, values in zip(columns.names, columns.values, strict=True):
            if name in self.index:
                codes[self.index[name]] = encode_values(
                    self.variables[self.index[name]], values, n_trained
                )
        return codes

    def sum_log_densities(self, columns: Columns, codes: Array) -> Array:
        """Return what turns each row's probability into a density: those within its bins."""
        sums = np.zeros(codes.shape[1])
        for name, values in zip(columns.names, columns.values, strict=True):
            if name in self.index and (bins := self.variables[self.index[name]].bins):
                numbers = read_numbers_of_bins(name, values)
                of_bins = -bins.log_widths(codes[self.index[name]])  # where only the bin is given
                sums += np.where(np.isnan(numbers), of_bins, bins.log_densities(numbers))
        return sums


def _index_states(variable: Variable) -> pd.Index:
    name, states, bins = variable
    # An index of intervals also finds the bin of a raw value.
    dtype = "interval" if bins and None not in states else object
    return pd.Index(states, dtype=dtype, name=name, tupleize_cols=False)


def decode_rows(
    variables: Sequence[Variable], codes: Array, rng: np.random.Generator
) -> dict[Hashable, Any]:
    """Return columns of the states, with a random value from each bin."""
    columns: dict[Any, Any] = {}
    for (node, states, bins), column in zip(variables, codes, strict=True):
        if bins is not None:
            columns[node] = bins.values_at(column, rng.random(len(column)))
            continue
        if None in states:
            of_missing = states.index(None)
            column = np.where(column == of_missing, MISSING, column - (column > of_missing))
        labels = pd.Index([state for state in states if state is not None], tupleize_cols=False)
        is_ordered = isinstance(states, OrderedStates)
        columns[node] = pd.Categorical.from_codes(column, labels, is_ordered, validate=False)
    return columns
