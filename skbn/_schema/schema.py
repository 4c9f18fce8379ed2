"""The schema of a network: how its columns become arrays, and its arrays become answers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._data.table import MISSING, Header, OrderedStates, Table, find_missing
from skbn._kernels.jit import Array
from skbn._schema import assignments
from skbn._schema.columns import Columns, read_columns
from skbn._schema.matching import encode_numbers, encode_values, read_numbers_of_bins
from skbn._schema.options import ColumnOptions
from skbn._schema.training import read_training_table
from skbn._validation import check_names

MOMENTS = pd.Index(["mean", "std"])


class Schema:
    """The columns in the user's order, and the variable that each has become.

    A file holds each variable's states and bins beside its distribution.
    """

    def __init__(self, names: Sequence[Hashable], header: Header) -> None:
        self.names, self.header = tuple(names), header
        self._state_indexes: dict[Hashable, pd.Index] = {}

    @classmethod
    def fit(cls, columns: Columns, options: ColumnOptions) -> tuple[Self, Table]:
        """Return the schema of some training rows, and those rows as it encodes them."""
        table = read_training_table(columns, options)
        return cls(columns.names, table.header), table

    def match(self, X: Any) -> Columns:
        """Return the columns of a frame by their labels, and those of an array by position."""
        columns = read_columns(X)
        if columns.labelled:
            check_names("X", columns.names, self.names)
            return columns
        if len(columns.names) != len(self.names):
            raise ValueError(
                f"X has {len(columns.names)} columns, but the network {len(self.names)}."
            )
        return columns._replace(names=self.names)

    def encode(self, columns: Columns, n_trained: float) -> Table:
        """A variable that has no column is unobserved. `n_trained` is 0 if it is not known."""
        rows = Table.unobserved(self.header, columns.n_rows)
        for name, values in columns.items():
            if name in self.header.continuous_index:
                rows[name][:] = encode_numbers(name, values)
            else:
                rows[name][:] = encode_values(self.header.get_coded(name), values, n_trained)
        weighted = Table(self.header, rows.codes, rows.values, columns.weights)
        return weighted.with_experiments(columns.is_set)

    def read_numbers(self, columns: Columns, rows: Table) -> dict[Hashable, Array]:
        """Return the numbers of the continuous columns, and those behind the binned ones."""
        return {
            name: rows[name]
            if name in self.header.continuous_index
            else read_numbers_of_bins(name, values)
            for name, values in columns.items()
            if self.header.is_numeric(name)
        }

    def mark_gaps(self, columns: Columns, rows: Table) -> dict[Hashable, Array]:
        """Mark the empty cells, unless being empty is one of their variable's states."""
        return {
            name: find_missing(rows[name]) & pd.isna(values) for name, values in columns.items()
        }

    def mark_unseen(self, columns: Columns, rows: Table) -> dict[Hashable, Array]:
        """Mark the categories that are none of their variable's states."""
        return {
            name: find_missing(rows[name]) & ~pd.isna(values)
            for name, values in columns.items()
            if not self.header.is_numeric(name) and rows[name].min() == MISSING
        }

    def weigh_within_bins(self, columns: Columns, rows: Table) -> Array:
        """Return what turns each row's log probability into a log density."""
        sums = np.zeros(rows.n_rows)
        for name, numbers in self.read_numbers(columns, rows).items():
            if name in self.header.coded_index and (bins := self.header.get_coded(name).bins):
                of_bins = -bins.log_widths(rows[name])  # where only the bin is given
                found = np.where(np.isnan(numbers), of_bins, bins.log_densities(numbers))
                sums += np.where(columns.is_set.get(name, False), 0, found)
        return sums

    def read_evidence(self, evidence: Any, likelihoods: Any, do: Any, do_name: str) -> Evidence:
        return assignments.read_evidence(self.header, evidence, likelihoods, do, do_name)

    def decode(self, rows: Table, evidence: Evidence, rng: np.random.Generator) -> pd.DataFrame:
        """Return drawn rows. A bin becomes a random value in it, or the one in the evidence."""
        columns: dict[Hashable, Any] = {name: rows[name] for name in self.names}
        for name, states, bins in self.header.coded:
            codes = rows[name]
            if bins is not None:
                if name in evidence.numbers:
                    bins = bins.pinned_at(evidence.numbers[name])
                columns[name] = bins.values_at(codes, rng.random(len(codes)))
                continue
            if None in states:
                of_missing = states.index(None)
                codes = np.where(codes == of_missing, MISSING, codes - (codes > of_missing))
            labels = pd.Index([state for state in states if state is not None], tupleize_cols=False)
            is_ordered = isinstance(states, OrderedStates)
            columns[name] = pd.Categorical.from_codes(codes, labels, is_ordered, validate=False)
        return pd.DataFrame(columns, copy=False)

    def decode_cell(self, name: Hashable, cell: Any) -> Any:
        """Return the state of a code, which for a binned variable is its bin, or a plain number."""
        if name in self.header.continuous_index:
            return float(cell)
        return self.header.get_coded(name).states[cell]

    def fill(
        self, columns: Columns, gaps: Mapping[Hashable, Array], found: Mapping[Hashable, Array]
    ) -> pd.DataFrame:
        """Return the columns with what was `found` for the marked gaps: codes, or numbers."""
        filled = {
            name: pd.Series(values, dtype=values.dtype if values.dtype.kind == "O" else None)
            for name, values in columns.items()
        }
        for name, cells in found.items():
            rows = np.flatnonzero(gaps[name])
            if self.header.is_numeric(name):
                filled[name] = _with_numbers(filled[name], rows, cells)
            else:
                states = self.header.get_coded(name).states
                filled[name] = _with_values(filled[name], rows, [states[code] for code in cells])
        return pd.DataFrame(filled)

    def index_states(self, names: Sequence[Hashable]) -> pd.Index:
        """Return the joint states of some coded variables, the last changing fastest."""
        for name in names:
            if name not in self._state_indexes:
                _, states, bins = self.header.get_coded(name)
                # An index of intervals also finds the bin of a raw value.
                dtype = "interval" if bins and None not in states else object
                self._state_indexes[name] = pd.Index(states, dtype, name=name, tupleize_cols=False)
        levels = [self._state_indexes[name] for name in names]
        # A view has a name of its own, which its user may change.
        return levels[0].view() if len(levels) == 1 else pd.MultiIndex.from_product(levels)

    def label_marginals(self, marginals: Mapping[Hashable, Array]) -> dict[Hashable, pd.Series]:
        """Each holds a variable's probabilities, or its mean and standard deviation."""
        coded = [variable for variable in self.header.coded if variable.name in marginals]
        # Slicing one long Series is three times as fast as building many.
        labels = [state for variable in coded for state in variable.states]
        numbers = np.concatenate([np.empty(0), *(marginals[variable.name] for variable in coded)])
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
        together, start, labelled = pd.Series(numbers, index, name="probability").iloc, 0, {}
        for name, states, bins in coded:
            labelled[name] = posterior = together[start : start + len(states)]
            start += len(states)
            if bins is None:
                posterior.index.name = name
            else:
                posterior.index = self.index_states([name])
        for name in marginals.keys() - labelled.keys():
            labelled[name] = pd.Series(marginals[name], MOMENTS.copy(), name=name)
        return {name: labelled[name] for name in marginals}


def _with_numbers(column: pd.Series, rows: Array, numbers: Array) -> pd.Series:
    if column.dtype.kind == "f":  # a narrower float keeps its dtype, although that rounds
        numbers = numbers.astype(f"f{column.dtype.itemsize}")
    filled = _with_values(column, rows, numbers.tolist())
    return filled.infer_objects() if filled.dtype == object else filled


def _with_values(column: pd.Series, rows: Array, values: list[Any]) -> pd.Series:
    """Return a copy with `values` at `rows`, in the column's own dtype where that holds them."""
    cells = column.to_numpy(dtype=object, copy=True)
    for row, value in zip(rows, values, strict=True):
        cells[row] = value
    filled, dtype = pd.Series(cells, dtype=object), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        new = [v for v in dict.fromkeys(values) if v is not None and v not in dtype.categories]
        dtype = column.cat.add_categories(new).dtype
    try:
        typed = filled.astype(dtype)
    except (TypeError, ValueError):
        return filled
    return typed if typed.iloc[rows].tolist() == values else filled
