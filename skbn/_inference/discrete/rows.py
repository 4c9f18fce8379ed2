"""Going between users' rows and a network's codes, and scoring such rows."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.columns import Columns
from skbn._data.matching import encode_values
from skbn._data.table import MISSING, Variable
from skbn._inference.discrete.engine import Engine
from skbn._inference.discrete.row_weights import log_likelihood, log_posterior_weights
from skbn._inference.imputation import impute_discrete
from skbn._kernels.jit import Array
from skbn._nodes.categorical import Definition


class RowModel:
    """A network in the form that the kernels take, with its variables numbered."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.index = {node: place for place, node in enumerate(definition)}
        self.variables = [Variable(node, own.states, own.bins) for node, own in definition.items()]
        self._state_indexes: dict[Hashable, pd.Index] = {}

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.definition)

    def index_states(self, nodes: Sequence[Hashable]) -> pd.Index:
        """Return the joint states of `nodes`, the last changing fastest."""
        for node in nodes:
            if node not in self._state_indexes:
                self._state_indexes[node] = _index_states(self.variables[self.index[node]])
        levels = [self._state_indexes[node] for node in nodes]
        # A view has a name of its own, which its user may change.
        return levels[0].view() if len(levels) == 1 else pd.MultiIndex.from_product(levels)

    def encode(self, columns: Columns) -> Array:
        """Return int16 (variables, rows). A variable that has no column is MISSING throughout."""
        codes = np.full((len(self.index), columns.n_rows), MISSING, np.int16)
        for name, values in zip(columns.names, columns.values, strict=True):
            if name in self.index:
                codes[self.index[name]] = encode_values(self.variables[self.index[name]], values)
        return codes

    def score(self, columns: Columns) -> Array:
        """Return the log density of each row."""
        codes = self.encode(columns)
        return log_likelihood(self.engine, codes) - self.sum_log_widths(codes)

    def sum_log_widths(self, codes: Array) -> Array:
        """Return what turns each row's probability into a density."""
        sums = np.zeros(codes.shape[1])
        for variable, column in zip(self.variables, codes, strict=True):
            if variable.bins is not None:
                sums += variable.bins.log_widths(column)
        return sums

    def weigh_states(self, columns: Columns, node: Hashable) -> Array:
        """Return log P(a variable's state | each row), up to a constant per row."""
        return log_posterior_weights(self.engine, self.encode(columns), self.index[node])

    def impute(self, columns: Columns) -> pd.DataFrame:
        codes = self.encode(columns)

        def weigh(rows: Array, target: int) -> Array:
            return log_posterior_weights(self.engine, codes[:, rows], target)

        return pd.DataFrame(impute_discrete(self, columns, codes, weigh))


def _index_states(variable: Variable) -> pd.Index:
    name, states, bins = variable
    # An index of intervals also finds the bin of a raw value.
    dtype = "interval" if bins and None not in states else object
    return pd.Index(states, dtype=dtype, name=name, tupleize_cols=False)


def decode_rows(
    variables: Sequence[Variable], codes: Array, rng: np.random.Generator
) -> pd.DataFrame:
    """Return a frame of the states, with a random value from each bin."""
    columns: dict[Any, Any] = {}
    for (node, states, bins), column in zip(variables, codes, strict=True):
        if bins is not None:
            columns[node] = bins.values_at(column, rng.random(len(column)))
            continue
        if None in states:
            blank = states.index(None)
            column = np.where(column == blank, MISSING, column - (column > blank))
        labels = pd.Index([state for state in states if state is not None], tupleize_cols=False)
        columns[node] = pd.Categorical.from_codes(column, labels, validate=False)
    return pd.DataFrame(columns, copy=False)
