"""The schema of a network: how its columns become arrays, and its arrays become answers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._data.table import ABSENT, MISSING, Header, Table, Variable, find_missing
from skbn._kernels.jit import Array
from skbn._rules.keeping import Cells
from skbn._schema import assignments, matching
from skbn._schema.cells import factorize
from skbn._schema.columns import Columns, read_columns
from skbn._schema.filling import decode_numbers, decode_states, fill_numbers, fill_states
from skbn._schema.reading import Readings, list_intervals
from skbn._schema.text import drop_placeholders
from skbn._validation import check_names

MOMENTS = pd.Index(["mean", "std", "missing"])  # the last, if that is a state of the number


class Encoded(NamedTuple):
    """New rows, with what their codes leave out."""

    rows: Table
    numbers: dict[Hashable, Array]  # of the continuous columns, be they binned or not
    unseen: dict[Hashable, Array]  # marks the categories that are none of their variable's states


class Schema:
    """How each column is read, and the variable that it has become unless it is ignored."""

    def __init__(self, header: Header, readings: Readings) -> None:
        """In the `header` of the nodes, the bins of dates and durations are intervals of days."""
        self.readings, self.names = readings, tuple(readings)
        self.header = Header(map(self._in_own_type, header.coded), header.scales)
        self._state_indexes: dict[Hashable, pd.Index] = {}

    def _in_own_type(self, variable: Variable) -> Variable:
        name, states, bins = variable
        if bins is None or (clock := self.readings[name].clock) is None:
            return variable
        return Variable(name, list_intervals(bins, clock) + states[bins.n_bins :], bins)

    def describe(self) -> pd.DataFrame:
        """Return an estimator's ``columns_``."""
        records = []
        for name, reading in self.readings.items():
            kind = "ignored"
            if not reading.is_ignored:
                kind = "continuous" if self.header.is_numeric(name) else "categorical"
            records.append((kind, reading.n_missing, reading.note))
        index = pd.Index(self.names, tupleize_cols=False)
        return pd.DataFrame(records, index, ["kind", "n_missing", "note"])

    def check_variables(self, parameter: str, used: Iterable[Any]) -> None:
        check_names(parameter, used := list(used), self.readings)
        for name in used:
            if self.readings[name].is_ignored:
                raise ValueError(
                    f"{parameter} names {name!r}, which was ignored as an identifier. To keep it, "
                    "give it the 'category' dtype or list it in continuous when you fit."
                )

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

    def encode(self, columns: Columns, n_trained: float) -> Encoded:
        """A variable that has no column is unobserved. `n_trained` is 0 if it is not known."""
        rows, numbers, unseen = Table.unobserved(self.header, columns.n_rows), {}, {}
        for name, values in columns.items():
            if (reading := self.readings[name]).is_ignored:
                continue
            if name in self.header.continuous_index:
                matched = matching.match_numbers(name, reading, values)
            elif (variable := self.header.get_coded(name)).bins:
                matched = matching.match_bins(variable, reading, values)
            else:
                matched = matching.match_states(variable, reading, values, n_trained)
            rows[name][:] = matched.cells
            if self.header.can_be_absent(name):
                rows[name][np.isnan(matched.cells)] = ABSENT
            if matched.numbers is not None:
                numbers[name] = matched.numbers
            if matched.is_unseen is not None:
                unseen[name] = matched.is_unseen
        weighted = Table(self.header, rows.codes, rows.values, columns.weights)
        return Encoded(weighted.with_experiments(columns.is_set), numbers, unseen)

    def mark_gaps(self, columns: Columns, encoded: Encoded) -> dict[Hashable, Array]:
        """Mark the missing values, unless being missing is one of their variable's states."""
        gaps = {}
        for name, values in columns.items():
            if self.readings[name].is_pooled:  # whose rare values share that state
                cells = drop_placeholders(factorize(name, values))
                gaps[name] = cells.indices == MISSING
            elif not self.readings[name].is_ignored:
                is_unseen = encoded.unseen.get(name, np.False_)
                gaps[name] = find_missing(encoded.rows[name]) & ~is_unseen
        return gaps

    def weigh_within_bins(self, columns: Columns, encoded: Encoded) -> Array:
        """Return what turns each row's log probability into a log density."""
        sums = np.zeros(columns.n_rows)
        for name, numbers in encoded.numbers.items():
            if name in self.header.coded_index and (bins := self.header.get_coded(name).bins):
                of_bins = -bins.log_widths(encoded.rows[name])  # where only the bin is given
                found = np.where(np.isnan(numbers), of_bins, bins.log_densities(numbers))
                sums += np.where(columns.is_set.get(name, False), 0, found)
        return sums

    def read_evidence(self, evidence: Any, likelihoods: Any, do: Any, do_name: str) -> Evidence:
        given = evidence, likelihoods, do, do_name
        return assignments.read_evidence(self.header, self.readings, *given)

    def list_cells(self, rows: Table, evidence: Evidence, rng: np.random.Generator) -> Cells:
        """Of drawn rows. A bin becomes a random value in it, or the one in the evidence."""
        cells = {name: rows[name] for name in rows.names}
        for name in filter(self.header.can_be_absent, self.header.continuous_index):
            cells[name] = np.where(rows[name] == ABSENT, np.nan, rows[name])
        for name, _, bins in self.header.coded:
            if bins is not None:
                levels = rng.random(rows.n_rows)
                cells[name] = evidence.narrow(name, bins).values_at(rows[name], levels)
        return cells

    def decode(self, cells: Cells, evidence: Evidence) -> pd.DataFrame:
        """Return drawn rows, in the types of the table."""
        columns = {}
        for name, reading in self.readings.items():
            if reading.clock is not None:
                columns[name] = reading.clock.to_cells(cells[name])
            elif name in cells and self.header.is_numeric(name):
                columns[name] = decode_numbers(cells[name], reading.dtype, name in evidence.numbers)
            elif name in cells:
                states = self.header.get_coded(name).states
                columns[name] = decode_states(cells[name], states, reading.dtype)
        return pd.DataFrame(columns, copy=False)

    def decode_numbers(self, name: Hashable, numbers: Array, is_difference: bool = False) -> Any:
        """Return means, quantiles or differences of a continuous variable, in its own type."""
        clock = self.readings[name].clock
        return numbers if clock is None else clock.to_answers(numbers, is_difference)

    def decode_moments(self, name: Hashable, moments: Array) -> Any:
        """Return a mean and a standard deviation in the variable's own type."""
        if self.readings[name].clock is None:
            return moments
        mean = self.decode_numbers(name, moments[:1])
        std = self.decode_numbers(name, moments[1:2], True)
        return np.array([mean[0], std[0], *moments[2:]], object)

    def decode_cell(self, name: Hashable, cell: Any) -> Any:
        """Return the state of a code, which for a binned variable is its bin, or else its value."""
        if cell == ABSENT:
            return None
        if name in self.header.continuous_index:
            return self.decode_numbers(name, np.array([cell], float)).tolist()[0]
        return self.header.get_coded(name).states[cell]

    def fill(
        self,
        columns: Columns,
        encoded: Encoded,
        gaps: Mapping[Hashable, Array],
        cells: Cells,
    ) -> pd.DataFrame:
        """Return the columns with those `cells` in the marked gaps."""
        filled = {}
        for name, values in columns.items():
            column = pd.Series(values, dtype=values.dtype if values.dtype.kind == "O" else None)
            if name in encoded.numbers:
                numbers, clock = encoded.numbers[name], self.readings[name].clock
                column = fill_numbers(column, numbers, gaps[name], cells[name][gaps[name]], clock)
            elif name in gaps and gaps[name].any():
                states = self.header.get_coded(name).states
                column = fill_states(column, cells[name], gaps[name], states)
            filled[name] = column
        return pd.DataFrame(filled)

    def index_states(self, names: Sequence[Hashable]) -> pd.Index:
        """Return the joint states of some coded variables, the last changing fastest."""
        for name in names:
            if name not in self._state_indexes:
                states = self.header.get_coded(name).states
                dtype = _choose_dtype(self.header.get_coded(name))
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
        for variable in coded:
            name, states, _ = variable
            labelled[name] = posterior = together[start : start + len(states)]
            start += len(states)
            if variable.bins is None and type(states[0]) is not bool:
                posterior.index.name = name
            else:
                posterior.index = self.index_states([name])
        for name in marginals.keys() - labelled.keys():
            labelled[name] = pd.Series(
                self.decode_moments(name, marginals[name]),
                MOMENTS[: len(marginals[name])].copy(),
                name=name,
            )
        return {name: labelled[name] for name in marginals}


def _choose_dtype(variable: Variable) -> str:
    """Intervals also find the bin of a raw value, and `loc` takes True only among booleans."""
    _, states, bins = variable
    if bins:
        return "object" if None in states else "interval"
    return "bool" if all(type(state) is bool for state in states[:3]) else "object"
