"""Going between users' rows and a network's codes, and scoring such rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array
from skbn._model.networks.definition import Definition
from skbn._model.networks.inference import log_likelihood, pack_network
from skbn._model.tables.columns import Columns
from skbn._model.tables.matching import encode_value, encode_values
from skbn._model.tables.table import MISSING, Variable
from skbn._validation import check_names


class RowModel:
    """A network in the form that the kernels take, with its variables numbered."""

    def __init__(self, definition: Definition) -> None:
        self.packed = pack_network(definition)
        self.index = {node: place for place, node in enumerate(definition)}
        self.variables = [Variable(node, own.states, own.bins) for node, own in definition.items()]

    def encode(self, columns: Columns) -> Array:
        """Return int16 (variables, rows). A variable that has no column is MISSING throughout."""
        codes = np.full((len(self.index), columns.n_rows), MISSING, np.int16)
        for name, values in zip(columns.names, columns.values, strict=True):
            codes[self.index[name]] = encode_values(self.variables[self.index[name]], values)
        return codes

    def encode_evidence(self, evidence: Any) -> Array:
        if not isinstance(evidence, Mapping | pd.Series):
            raise TypeError(f"evidence must be a dict from variable to state; got {evidence!r}.")
        check_names("evidence", evidence.keys(), list(self.index))
        row = np.full(len(self.index), MISSING, np.int64)
        for node, value in evidence.items():
            place = self.index[node]
            row[place] = encode_value(self.variables[place], value)
        return row

    def decode(self, codes: Array, rng: np.random.Generator) -> pd.DataFrame:
        """Return a frame of the states, with a random value from each bin."""
        columns: dict[Any, Any] = {}
        for (node, states, bins), column in zip(self.variables, codes, strict=True):
            if bins is not None:
                columns[node] = bins.values_at(column, rng.random(len(column)))
                continue
            if None in states:
                blank = states.index(None)
                column = np.where(column == blank, MISSING, column - (column > blank))
            labels = pd.Index([state for state in states if state is not None], tupleize_cols=False)
            columns[node] = pd.Categorical.from_codes(column, labels, validate=False)
        return pd.DataFrame(columns, copy=False)

    def score(self, columns: Columns) -> Array:
        """Return the log density of each row."""
        codes = self.encode(columns)
        scores = log_likelihood(self.packed, codes)
        for variable, column in zip(self.variables, codes, strict=True):
            if variable.bins is not None:
                scores -= variable.bins.log_widths(column)
        return scores
