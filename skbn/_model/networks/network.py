"""The network that users hold: a graph, its states and its probability tables."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from skbn._kernels.inference.elimination import eliminate
from skbn._kernels.inference.sampling import sample_forward
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._model.graphs import dag
from skbn._model.limits import MAX_QUERY_ENTRIES
from skbn._model.networks import formats, pgmpy_bridge
from skbn._model.networks.definition import Definition, dense_lines, list_parents
from skbn._model.networks.formats.dot import write_dot
from skbn._model.networks.imputation import impute_columns
from skbn._model.networks.rows import RowModel
from skbn._model.networks.typed_tables import read_typed_network
from skbn._model.tables.columns import Columns, read_columns
from skbn._model.tables.table import States
from skbn._validation import RandomState, check_integer, check_names, make_rng


class DiscreteNetwork:
    """A Bayesian network over categories, and over measurements that are cut into bins.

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
        A DataFrame or Series is matched by its labels, as `table` writes them.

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
        self._definition = read_typed_network(states, parents, tables)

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
        return list(self._definition)

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The (parent, child) pairs."""
        return dag.list_edges(self.parents)

    @property
    def states(self) -> dict[Hashable, States]:
        """The states of each variable.

        Those of a measurement are intervals. A state of None stands for a missing value.
        """
        return {node: own.states for node, own in self._definition.items()}

    @property
    def bin_edges(self) -> dict[Hashable, Array]:
        """The edges of each measurement's bins, from minus infinity to infinity.

        A bin holds its left edge, and not its right.
        """
        return {
            node: np.concatenate([[-np.inf], own.bins.edges[1:-1], [np.inf]])
            for node, own in self._definition.items()
            if own.bins is not None
        }

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The parents of each variable."""
        return list_parents(self._definition)

    def markov_blanket(self, node: Hashable) -> list[Hashable]:
        """Return the variables that, once known, make all others irrelevant to `node`."""
        check_names("node", [node], self.nodes)
        blanket = dag.markov_blanket(self.parents, node)
        return [other for other in self.nodes if other in blanket]

    def table(self, node: Hashable) -> pd.DataFrame:
        """Return P(node | parents), with one row per configuration of the parents."""
        check_names("node", [node], self.nodes)
        probabilities, parents = dense_lines(self._definition, node), self._definition[node].parents
        index = self._joint_states(parents) if parents else None
        return pd.DataFrame(probabilities, index, self._joint_states([node]), copy=True)

    def query(self, variables: Any, evidence: Mapping[Hashable, Any] | None = None) -> pd.Series:
        """Return the exact joint distribution of `variables`, given `evidence`.

        Parameters
        ----------
        variables : variable or list of variables
            What to ask about.
        evidence : dict, default=None
            The observed state of other variables, or for a measurement its value. A missing value
            observes nothing.

        Returns
        -------
        pandas.Series
            Probabilities, indexed by state, or by tuple of states for several variables.
        """
        single = isinstance(variables, Hashable) and variables in self._definition
        asked = (
            [variables] if single or not pd.api.types.is_list_like(variables) else list(variables)
        )
        check_names("variables", asked, self.nodes)
        row = self._rows.encode_evidence({} if evidence is None else evidence)
        targets = np.array([self._rows.index[node] for node in asked], np.int64)
        if not asked or len(set(asked)) < len(asked) or (row[targets] >= 0).any():
            raise ValueError(
                f"variables must be one or more, distinct and not in evidence; got {asked}."
            )
        size = math.prod(len(self._definition[node].states) for node in asked)
        weights = np.empty(size if size <= MAX_QUERY_ENTRIES else 0)
        if not weights.size or not eliminate(
            self._rows.packed, row, targets, float(MAX_QUERY_ENTRIES), weights
        ):
            raise ValueError(
                f"This query is too large for exact inference: it needs over {MAX_QUERY_ENTRIES:,} "
                "table entries. Ask for fewer variables, or estimate the answer with sample()."
            )
        if weights.max() == -np.inf:
            raise ValueError(f"The evidence {evidence!r} is impossible: its probability is zero.")
        return pd.Series(softmax(weights), self._joint_states(asked), name="probability")

    def sample(self, n_samples: int = 1, random_state: RandomState = None) -> pd.DataFrame:
        """Draw rows from the network: categorical columns, and numbers for the measurements."""
        check_integer("n_samples", n_samples, 0)
        codes, rng = np.empty((len(self._definition), n_samples), np.int16), make_rng(random_state)
        sample_forward(self._rows.packed, new_streams(rng, 1)[0], codes)
        return self._rows.decode(codes, rng)

    def score_samples(self, X: Any) -> Array:
        """Return the log-likelihood of each row.

        A frame's columns are matched by label, and an array's by position. Absent columns and
        missing or unseen values are summed out. A measurement counts by its density: the
        probability of its bin, divided by the bin's width.
        """
        return self._rows.score(self._read(X))

    def impute(self, X: Any) -> pd.DataFrame:
        """Return `X` as a frame, with each missing cell filled in.

        A category gets its most probable state, and a measurement the median of its distribution.
        Cells are filled parents first, each given the observed and already filled cells of its
        row, so that the completed row is always possible.
        """
        frame = impute_columns(self._rows, self._read(X))
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a ``.json``, ``.bif`` or ``.dot`` file, atomically; add ``.gz`` to compress it.

        Only JSON keeps the types of names and states. DOT holds the graph alone.
        """
        formats.save(self._definition, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a JSON or BIF file, gzipped or not. The content tells which it is."""
        return cls._of(formats.load(Path(path)))

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language."""
        return write_dot(self._definition)

    def to_pgmpy(self) -> Any:
        """Return the network as a ``pgmpy.models.DiscreteBayesianNetwork``."""
        return pgmpy_bridge.to_model(self._definition)

    @classmethod
    def from_pgmpy(cls, model: Any) -> Self:
        """Convert a ``pgmpy.models.DiscreteBayesianNetwork`` that has all its CPDs."""
        return cls._of(pgmpy_bridge.from_model(model))

    @cached_property
    def _rows(self) -> RowModel:
        return RowModel(self._definition)

    def _joint_states(self, nodes: Sequence[Hashable]) -> pd.Index:
        levels = []
        for node in nodes:
            own = self._definition[node]
            # An index of intervals also finds the bin of a raw value.
            dtype = "interval" if own.bins and None not in own.states else object
            levels.append(pd.Index(own.states, dtype=dtype, name=node, tupleize_cols=False))
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)

    def _read(self, X: Any) -> Columns:
        columns = read_columns(X)
        if columns.labelled:
            check_names("X", columns.names, self.nodes)
            return columns
        if len(columns.names) != len(self._definition):
            raise ValueError(
                f"X has {len(columns.names)} columns, but the network {len(self._definition)}."
            )
        return columns._replace(names=tuple(self._definition))
