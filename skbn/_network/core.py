"""A network as the rest of skbn sees it."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._data.table import Table
from skbn._inference.choice import list_engines
from skbn._inference.engine import Engine, Situation
from skbn._inference.experiments import weigh_new_rows
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.definition import make_header
from skbn._schema.columns import Columns
from skbn._schema.matching import warn_of_far_values
from skbn._schema.schema import Schema
from skbn._validation import check_level, check_option

# Times the training range. Among many rows, a heavy tail goes further without being a mistake.
_FAR_IN_QUESTIONS, _FAR_IN_ROWS = 2, 20
WITHOUT_COUNTS = (
    "Only a learned network has them, and only JSON keeps them. FixedStructureEstimator fits "
    "this graph to a table."
)


class Core:
    """The schema, the nodes, and the engines for them.

    This is the internal interface: estimators and plots use ``network._core``, and nothing else
    that is private to a `BayesianNetwork`.
    """

    def __init__(self, definition: Definition, schema: Schema | None = None) -> None:
        """Without a fitted `schema`, the nodes' own states and bins describe the columns."""
        self.definition = definition
        self.schema = schema or Schema(list(definition), make_header(definition))

    def __reduce__(self) -> tuple[Any, ...]:
        return Core, (self.definition, self.schema)

    @cached_property
    def _engines(self) -> list[Engine]:
        return list_engines(self.definition)

    @property
    def engine(self) -> Engine:
        """That of the whole network, which takes the rows that the schema encodes."""
        return self._engines[-1]

    def choose_engine(self, names: Iterable[Hashable]) -> Engine:
        """Return the cheapest engine that has all these variables."""
        wanted = set(names)
        return next(engine for engine in self._engines if engine.definition.keys() >= wanted)

    @cached_property
    def n_training_rows(self) -> float:
        """That of the family which had the most; 0 if the network was not learned."""
        return max(node.n_rows for node in self.definition.values())

    @property
    def is_learned(self) -> bool:
        return any(node.counts is not None for node in self.definition.values())

    @property
    def hidden(self) -> list[Hashable]:
        return [name for name, node in self.definition.items() if node.is_hidden]

    def check_interval(self, interval: float | None) -> None:
        if interval is None:
            return
        check_level("interval", interval)
        if not self.is_learned:
            raise ValueError(f"interval needs the network's counts. {WITHOUT_COUNTS}")
        if self.hidden:
            raise ValueError(
                f"There is no interval, since {self.hidden[0]!r} is hidden and no counts say how "
                "sure its parameters are. Fit the graph to resamples of the rows instead."
            )

    def read_evidence(
        self, evidence: Any, likelihoods: Any, do: Any, do_name: str = "do"
    ) -> Evidence:
        found = self.schema.read_evidence(evidence, likelihoods, do, do_name)
        numbers = {name: np.array([number]) for name, number in found.numbers.items()}
        self._warn_of_far_values(numbers, _FAR_IN_QUESTIONS)
        return found

    def pose(self, asked: list[Hashable], evidence: Evidence) -> Situation:
        if not asked or len(set(asked)) < len(asked) or not all(map(evidence.leaves_open, asked)):
            raise ValueError(
                f"variables must be one or more, distinct and not in evidence or do; got {asked}."
            )
        return self.choose_engine([*asked, *evidence.names]).pose(evidence)

    def encode(self, columns: Columns) -> Table:
        return self.schema.encode(columns, self.n_training_rows)

    def encode_evidence(self, columns: Columns) -> Table:
        """As `encode`, for rows that other values are inferred from."""
        rows = self.encode(columns)
        self._warn_of_far_values(self.schema.read_numbers(columns, rows), _FAR_IN_ROWS)
        return rows

    def _warn_of_far_values(self, numbers: Mapping[Hashable, Array], n_ranges: float) -> None:
        for name, given in numbers.items():
            if bins := self.definition[name].bins:
                warn_of_far_values(name, bins, given, n_ranges)

    def score(self, columns: Columns, unseen: str) -> Array:
        """Return the log density of each row."""
        check_option("unseen", unseen, ["marginalize", "rare"])
        rows = self.encode(columns)
        rare = self.schema.mark_unseen(columns, rows) if unseen == "rare" else {}
        of_cells = weigh_new_rows(self.engine, rows, rare, self.n_training_rows)
        return of_cells + self.schema.weigh_within_bins(columns, rows)

    def impute(self, columns: Columns, rng: np.random.Generator | None = None) -> pd.DataFrame:
        """Fill in the best guesses or, with `rng`, one draw for each row."""
        rows = self.encode_evidence(columns)
        gaps = self.schema.mark_gaps(columns, rows)
        return self.schema.fill(columns, gaps, self.engine.fill(rows, gaps, rng))
