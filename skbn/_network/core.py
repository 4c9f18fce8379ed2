"""A network as the rest of skbn sees it."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from skbn._data.evidence import Evidence
from skbn._data.table import Table
from skbn._graphs.dag import sort_topologically
from skbn._inference.choice import list_engines
from skbn._inference.engine import Engine, Situation
from skbn._inference.experiments import weigh_new_rows
from skbn._inference.sampling.sampling_engine import SamplingEngine
from skbn._kernels.jit import Array
from skbn._limits import FURTHEST_TREND
from skbn._network.summary import EdgeSummary, count_rows_to_draw, summarise
from skbn._nodes.base import Definition
from skbn._nodes.definition import list_parents, make_header
from skbn._rules.keeping import Cells, Keeper
from skbn._rules.relations import Relation
from skbn._schema.columns import Columns
from skbn._schema.matching import warn_of_far_values
from skbn._schema.reading import Reading, Readings
from skbn._schema.rules import list_relations
from skbn._schema.schema import Encoded, Schema
from skbn._validation import check_level, check_option

# Times the training range. Among many rows, a heavy tail goes further without being a mistake.
_FAR_IN_QUESTIONS, _FAR_IN_ROWS = 2, FURTHEST_TREND
_ROWS_FOR_SHARES = 30_000  # which tell a share of 1% to within 0.06%
WITHOUT_COUNTS = (
    "Only a learned network has them, and only JSON keeps them. FixedStructureEstimator fits "
    "this graph to a table."
)


class Core:
    """The schema, the nodes, and the engines for them.

    This is the internal interface: estimators and plots use ``network._core``, and nothing else
    that is private to a `BayesianNetwork`.
    """

    def __init__(self, definition: Definition, readings: Readings | None = None) -> None:
        """Without `readings`, the nodes' own states and bins say all there is of the columns."""
        self.definition = definition
        self.readings = readings or dict.fromkeys(definition, Reading())

    def __reduce__(self) -> tuple[Any, ...]:
        return Core, (self.definition, self.readings)

    @cached_property
    def schema(self) -> Schema:
        return Schema(make_header(self.definition), self.readings)

    @cached_property
    def _engines(self) -> list[Engine]:
        return list_engines(self.definition)

    @property
    def engine(self) -> Engine:
        """That of the whole network, which takes the rows that the schema encodes."""
        return self._engines[-1]

    def choose_engine(self, asked: Iterable[Hashable] | None, evidence: Evidence) -> Engine:
        """Return the cheapest engine for a question about some variables, or about all."""
        if evidence.unbinned_ranges:  # a normal distribution that is cut off is normal no more
            return SamplingEngine(self.definition)
        if asked is None:
            return self.engine
        wanted = {*asked, *evidence.names}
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
        return self.choose_engine(asked, evidence).pose(evidence)

    def pose_to_all(self, evidence: Evidence) -> Situation:
        return self.choose_engine(None, evidence).pose(evidence)

    def draw(self, n_rows: int) -> Table:
        """Return rows by which to describe the network. They are the same in every call."""
        return self.engine.draw(self.engine.pose(Evidence()), n_rows, np.random.default_rng(0))

    @cached_property
    def keeper(self) -> Keeper:
        return self.make_keeper(self.readings)

    def make_keeper(self, readings: Readings) -> Keeper:
        def draw_many(rng: np.random.Generator) -> Cells:
            rows = self.engine.draw(self.engine.pose(Evidence()), _ROWS_FOR_SHARES, rng)
            return self.schema.list_cells(rows, Evidence(), rng)

        grids = {name: reading.grid for name, reading in readings.items() if reading.grid}
        order = sort_topologically(list_parents(self.definition))
        return Keeper(self.schema.header, grids, list_relations(readings), order, draw_many)

    def drop_rules_of(self, settings: Collection[Hashable]) -> Readings:
        """Return the readings with only the rules that outlast setting these variables.

        Those are the rules of a node that is left alone, so they must not reach across the graph.
        """

        def outlasts(relation: Relation) -> bool:
            are_set = {member for member in relation.members if member in settings}
            others = (self.definition[m] for m in relation.members if m not in are_set)
            is_child = any(
                set(self.definition[m].parents) & {*relation.members} - are_set for m in are_set
            )
            return not are_set or (not is_child and any(are_set <= {*n.parents} for n in others))

        return {
            name: reading._replace(
                grid=None if name in settings else reading.grid,
                relations=tuple(filter(outlasts, reading.relations)),
            )
            for name, reading in self.readings.items()
        }

    @cached_property
    def summary(self) -> list[EdgeSummary]:
        return self.summarise(self.definition)

    def summarise(self, children: Iterable[Hashable]) -> list[EdgeSummary]:
        rows = self.draw(count_rows_to_draw(self.definition))
        return list(summarise({name: self.definition[name] for name in children}, rows))

    def encode(self, columns: Columns) -> Encoded:
        return self.schema.encode(columns, self.n_training_rows)

    def encode_evidence(self, columns: Columns) -> Encoded:
        """As `encode`, for rows that other values are inferred from."""
        encoded = self.encode(columns)
        self._warn_of_far_values(encoded.numbers, _FAR_IN_ROWS)
        return encoded

    def _warn_of_far_values(self, numbers: Mapping[Hashable, Array], n_ranges: float) -> None:
        for name, given in numbers.items():
            if bins := self.definition[name].bins:
                warn_of_far_values(name, bins, self.readings[name].clock, given, n_ranges)

    def score(self, columns: Columns, unseen: str) -> Array:
        """Return the log density of each row."""
        check_option("unseen", unseen, ["marginalize", "rare"])
        encoded = self.encode(columns)
        rare = encoded.unseen if unseen == "rare" else {}
        of_cells = weigh_new_rows(self.engine, encoded.rows, rare, self.n_training_rows)
        return of_cells + self.schema.weigh_within_bins(columns, encoded)
