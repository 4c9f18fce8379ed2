"""What all networks share: their graph, their rows, and their files."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from skbn._data.columns import Columns, read_columns
from skbn._graphs import dag
from skbn._io import formats
from skbn._io.dot import write_dot
from skbn._kernels.jit import Array
from skbn._nodes.categorical import list_parents
from skbn._validation import check_flag, check_names

Values = Mapping[Hashable, Any]

WITHOUT_COUNTS = (
    "Only a learned network has them, and only JSON keeps them. FixedStructureEstimator fits "
    "this graph to a table."
)


class BaseNetwork:
    _definition: Mapping[Hashable, Any]  # each node's distribution

    @classmethod
    def _of(cls, definition: Mapping[Hashable, Any]) -> Self:
        network = cls.__new__(cls)
        network._definition = definition
        return network

    @classmethod
    def _of_causes(cls, definition: Mapping[Hashable, Any]) -> Self:
        """The user has taken every arc for a cause, which settles its direction."""
        return cls._of({node: replace(own, stated=own.parents) for node, own in definition.items()})

    def __getstate__(self) -> dict[str, Any]:
        return {"_definition": self._definition}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.nodes)} nodes, {len(self.edges)} edges>"

    def _repr_png_(self) -> tuple[bytes, dict[str, float]] | None:
        from skbn.plot._notebook import draw_png

        return draw_png(self)

    @property
    def nodes(self) -> list[Hashable]:
        """The variables."""
        return list(self._definition)

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The (parent, child) pairs."""
        return dag.list_edges(self.parents)

    @property
    def parents(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The parents of each variable."""
        return list_parents(self._definition)

    def markov_blanket(self, node: Hashable) -> list[Hashable]:
        """Return the variables that, once known, make all others irrelevant to `node`."""
        check_names("node", [node], self.nodes)
        blanket = dag.markov_blanket(self.parents, node)
        return [other for other in self.nodes if other in blanket]

    def score_samples(self, X: Any) -> Array:
        """Return the log-likelihood of each row.

        A frame's columns are matched by label, and an array's by position. Absent columns and
        missing or unseen values are summed out. A measurement counts by its density, which for a
        binned one is the probability of its bin, divided by the bin's width.
        """
        return self._rows.score(self._read(X))

    def impute(self, X: Any) -> pd.DataFrame:
        """Return `X` as a frame, with each missing cell filled in.

        A category gets its most probable state, a binned measurement its median, and a Gaussian one
        its mean. Discrete cells are filled first and parents first, each given the observed and
        already filled cells of its row, so that the completed row is always possible.
        """
        frame = self._rows.impute(self._read(X))
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def save(self, path: str | os.PathLike[str], *, portable_names: bool = False) -> None:
        """Write the network to a file, atomically.

        Parameters
        ----------
        path : str or path
            Its suffix picks the format: ``.json``, ``.bif``, ``.xmlbif`` (or ``.bifxml``,
            ``.xml``), ``.net``, ``.xdsl`` or ``.dot``. Add ``.gz`` to compress it. Only JSON keeps
            counts and the types of names and states. DOT holds the graph alone.
        portable_names : bool, default=False
            Whether to replace the names and states that pgmpy, pyAgrum or bnlearn cannot read,
            such as "rather low" or a bin, by plain words. `load` gives the originals back.
        """
        check_flag("portable_names", portable_names)
        formats.save(self._definition, Path(path), portable_names)

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language."""
        return write_dot(self._definition)

    @property
    def _rows(self) -> Any:
        """The network in the kernels' form, which can `score`, `weigh_states` and `impute` rows."""
        raise NotImplementedError

    @property
    def _is_learned(self) -> bool:
        return any(own.counts is not None for own in self._definition.values())

    @property
    def _stated_edges(self) -> list[tuple[Hashable, Hashable]]:
        return dag.list_edges({node: own.stated for node, own in self._definition.items()})

    def _get_counted(self, node: Hashable) -> Any:
        check_names("node", [node], self.nodes)
        if self._definition[node].counts is None:
            raise ValueError(f"{node!r} has no counts. {WITHOUT_COUNTS}")
        return self._definition[node]

    def _read_variables(self, variables: Any) -> tuple[list[Hashable], bool]:
        """Return the variables of a query, and whether that was just one, and no list."""
        if isinstance(variables, Hashable) and variables in self._definition:
            return [variables], True
        asked = list(variables) if pd.api.types.is_list_like(variables) else [variables]
        check_names("variables", asked, self.nodes)
        return asked, False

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
