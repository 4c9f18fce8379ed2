"""The network that users hold: a graph, its states and its probability tables."""

import math
import os
import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from skbn._kernels.inference.elimination import eliminate
from skbn._kernels.inference.lookup import PackedNetwork, sample_forward
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._model.graphs import dag as graph
from skbn._model.graphs.constraints import check_names
from skbn._model.limits import MAX_QUERY_ENTRIES
from skbn._model.networks import inference, pgmpy_bridge
from skbn._model.networks.definition import Definition
from skbn._model.networks.formats import bif_reader, bif_writer, dot, files, json_format
from skbn._model.scores.families import ProbabilityTable
from skbn._model.tables.columns import Columns, plain, read_columns
from skbn._model.tables.encoding import MISSING, States, encode_with
from skbn._validation import RandomState, check_integer, make_rng


class DiscreteNetwork:
    """A Bayesian network over discrete variables.

    Most come from a learner's ``network_``, from `load` or from `skbn.datasets`.

    Parameters
    ----------
    states : dict
        The states of each variable.
    parents : dict
        The parents of each variable that has any.
    tables : dict
        Each variable's probabilities, of shape (n_configurations, n_states) with the last
        parent changing fastest, or with one axis per parent and a last one for its own states.

    Examples
    --------
    >>> from skbn import DiscreteNetwork
    >>> network = DiscreteNetwork(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.9, 0.1], [0.2, 0.8]]},
    ... )
    >>> network.query("rain", {"grass": "wet"}).round(2).to_dict()
    {'no': 0.33, 'yes': 0.67}
    """

    def __init__(
        self,
        states: Mapping[Hashable, Sequence[Any]],
        parents: Mapping[Hashable, Sequence[Hashable]],
        tables: Mapping[Hashable, Any],
    ) -> None:
        check_names("parents", parents, list(states))
        check_names("tables", tables, list(states))
        arrays = {node: np.array(table, float, ndmin=1) for node, table in tables.items()}
        self._definition = Definition(
            {node: tuple(map(plain, own)) for node, own in states.items()},
            {node: tuple(parents.get(node, ())) for node in states},
            {node: ProbabilityTable(a.reshape(-1, a.shape[-1])) for node, a in arrays.items()},
        ).check()
        for node, array in arrays.items():
            if array.ndim > 2 and list(array.shape[:-1]) != self._definition.parent_shape(node):
                raise ValueError(f"The axes of the table of {node!r} do not follow its parents.")

    @classmethod
    def _of(cls, definition: Definition) -> Self:
        network = cls.__new__(cls)
        network._definition = definition
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {"_definition": self._definition}

    def __repr__(self) -> str:
        return f"<DiscreteNetwork: {len(self.nodes)} nodes, {len(self.edges)} edges>"

    @property
    def nodes(self) -> list[Hashable]:
        """The variables."""
        return list(self._definition.states)

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The (parent, child) pairs."""
        return graph.list_edges(self._definition.parents)

    @property
    def states(self) -> dict[Hashable, States]:
        """The states of each variable. A state of None stands for a missing value."""
        return dict(self._definition.states)

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The parents of each variable."""
        return dict(self._definition.parents)

    def markov_blanket(self, node: Hashable) -> list[Hashable]:
        """Return the variables that, once known, make all others irrelevant to `node`."""
        check_names("node", [node], self.nodes)
        blanket = graph.markov_blanket(self._definition.parents, node)
        return [other for other in self.nodes if other in blanket]

    def table(self, node: Hashable) -> pd.DataFrame:
        """Return P(node | parents), with one row per configuration of the parents."""
        check_names("node", [node], self.nodes)
        probabilities, parents = self._definition.dense_table(node), self._definition.parents[node]
        index = self._joint_states(parents) if parents else None
        return pd.DataFrame(probabilities, index, self._joint_states([node]), copy=True)

    def query(self, variables: Any, evidence: Mapping[Hashable, Any] | None = None) -> pd.Series:
        """Return the exact joint distribution of `variables`, given `evidence`.

        Parameters
        ----------
        variables : variable or list of variables
            What to ask about.
        evidence : dict, default=None
            The observed state of other variables. A missing value observes nothing.

        Returns
        -------
        pandas.Series
            Probabilities, indexed by state, or by tuple of states for several variables.
        """
        single = isinstance(variables, Hashable) and variables in self._index
        asked = (
            [variables] if single or not pd.api.types.is_list_like(variables) else list(variables)
        )
        check_names("variables", asked, self.nodes)
        row = self._encode_evidence({} if evidence is None else evidence)
        targets = np.array([self._index[node] for node in asked], np.int64)
        if not asked or len(set(asked)) < len(asked) or (row[targets] >= 0).any():
            raise ValueError(
                f"variables must be one or more, distinct and not in evidence; got {asked}."
            )
        size = math.prod(len(self._definition.states[node]) for node in asked)
        weights = np.empty(size if size <= MAX_QUERY_ENTRIES else 0)
        if not weights.size or not eliminate(
            self._packed, row, targets, float(MAX_QUERY_ENTRIES), weights
        ):
            raise ValueError(
                f"This query is too large for exact inference: it needs over {MAX_QUERY_ENTRIES:,} "
                "table entries. Ask for fewer variables, or estimate the answer with sample()."
            )
        if weights.max() == -np.inf:
            raise ValueError(f"The evidence {evidence!r} is impossible: its probability is zero.")
        return pd.Series(softmax(weights), self._joint_states(asked), name="probability")

    def sample(self, n_samples: int = 1, random_state: RandomState = None) -> pd.DataFrame:
        """Draw rows from the network, as a frame of categorical columns."""
        check_integer("n_samples", n_samples, 0)
        codes = np.empty((len(self._index), n_samples), np.int16)
        sample_forward(self._packed, new_streams(make_rng(random_state), 1)[0], codes)
        columns = {}
        for (node, states), column in zip(self._definition.states.items(), codes, strict=True):
            if None in states:
                blank = states.index(None)
                column = np.where(column == blank, MISSING, column - (column > blank))
            labels = pd.Index([state for state in states if state is not None], tupleize_cols=False)
            columns[node] = pd.Categorical.from_codes(column, labels, validate=False)
        return pd.DataFrame(columns, copy=False)

    def score_samples(self, X: Any) -> Array:
        """Return the log-likelihood of each row.

        A frame's columns are matched by label, and an array's by position. Absent columns and
        missing or unseen values are summed out.
        """
        return self._score_columns(self._read(X))

    def _score_columns(self, columns: Columns) -> Array:
        return inference.log_likelihood(self._packed, self._encode(columns))

    def impute(self, X: Any) -> pd.DataFrame:
        """Return `X` as a frame, with each missing cell set to its most probable state.

        Cells are filled parents first, each given the observed and already filled cells of its
        row, so that the completed row is always possible.
        """
        columns = self._read(X)
        codes = self._encode(columns)
        filled = dict(zip(columns.names, map(pd.Series, columns.values), strict=True))
        for node in graph.sort_topologically(self._definition.parents):
            if node not in filled:
                continue
            target = self._index[node]
            rows = np.flatnonzero(filled[node].isna().to_numpy() & (codes[target] == MISSING))
            if rows.size:
                weights = inference.log_posterior_weights(self._packed, codes[:, rows], target)
                if (impossible := rows[weights.max(axis=1) == -np.inf]).size:
                    raise ValueError(
                        f"Row {impossible[0]} has probability zero, so it cannot be imputed."
                    )
                codes[target, rows] = weights.argmax(axis=1)
                states = self._definition.states[node]
                filled[node] = _with_values(
                    filled[node], rows, [states[c] for c in codes[target, rows]]
                )
        frame = pd.DataFrame(filled)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.json``, ``.bif`` or ``.dot`` file, atomically; add ``.gz`` to compress it.

        Only JSON keeps the types of names and states. DOT holds the graph alone.
        """
        path = Path(path)
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix == ".json":
            files.write_text(path, json_format.write_json(self._definition))
        elif suffix == ".bif":
            files.write_text(path, bif_writer.write_bif(self._definition))
        elif suffix == ".dot":
            files.write_text(path, self.to_dot())
        else:
            raise ValueError(
                f"path must end in .json, .bif or .dot, then perhaps .gz; got {str(path)!r}."
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a JSON or BIF file, gzipped or not. The content tells which it is."""
        try:
            text = files.read_text(Path(path))
            reader = json_format.read_json if re.match(r"\s*[{\[]", text) else bif_reader.read_bif
            return cls._of(reader(text))
        except ValueError as error:
            raise ValueError(f"Cannot load {path}. {error}") from None

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language."""
        return dot.write_dot(self._definition.parents)

    def to_pgmpy(self) -> Any:
        """Return the network as a ``pgmpy.models.DiscreteBayesianNetwork``."""
        return pgmpy_bridge.to_model(self._definition)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a ``pgmpy.models.DiscreteBayesianNetwork`` that has all its CPDs."""
        return cls._of(pgmpy_bridge.from_model(model))

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return {node: place for place, node in enumerate(self._definition.states)}

    @cached_property
    def _packed(self) -> PackedNetwork:
        _, parents, tables = self._definition
        numbered = [[self._index[parent] for parent in parents[node]] for node in self._index]
        return inference.pack_network(numbered, [tables[node] for node in self._index])

    def _joint_states(self, nodes: Sequence[Hashable]) -> pd.Index:
        levels = [
            pd.Index(self._definition.states[node], dtype=object, name=node, tupleize_cols=False)
            for node in nodes
        ]
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)

    def _read(self, X: Any) -> Columns:
        columns = read_columns(X)
        if columns.labelled:
            check_names("X", columns.names, self.nodes)
            return columns
        if len(columns.names) != len(self._index):
            raise ValueError(
                f"X has {len(columns.names)} columns, but the network {len(self._index)}."
            )
        return columns._replace(names=tuple(self._index))

    def _encode(self, columns: Columns) -> Array:
        codes = np.full((len(self._index), columns.n_rows), MISSING, np.int16)
        states = [self._definition.states[name] for name in columns.names]
        codes[[self._index[name] for name in columns.names]] = encode_with(columns, states)
        return codes

    def _encode_evidence(self, evidence: Any) -> Array:
        if not isinstance(evidence, Mapping | pd.Series):
            raise TypeError(f"evidence must be a dict from variable to state; got {evidence!r}.")
        check_names("evidence", evidence.keys(), self.nodes)
        row = np.full(len(self._index), MISSING, np.int64)
        for node, value in evidence.items():
            states = self._definition.states[node]
            value = None if pd.isna(value) is True else plain(value)
            if value in states:
                row[self._index[node]] = states.index(value)
            elif value is not None:
                raise ValueError(f"{value!r} is not a state of {node!r}, which has {states[:20]}.")
        return row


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
