"""What is known about the graph, checked before any search."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from skbn._graphs.dag import Edge, find_ancestors, from_edges, sort_topologically
from skbn._graphs.reading import read_edges
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS
from skbn._validation import check_integer, check_names, check_reusable


def read_named_edges(parameter: str, edges: Any, names: Sequence[Hashable]) -> tuple[Edge, ...]:
    check_reusable(parameter, edges)
    pairs = [] if edges is None else read_edges(parameter, edges)
    check_names(parameter, (name for pair in pairs for name in pair), names)
    return tuple(dict.fromkeys(pairs))


@dataclass(frozen=True)
class Constraints:
    required: tuple[Edge, ...] = ()  # by the user
    forbidden: frozenset[Edge] = frozenset()
    tiers: Mapping[Hashable, int] = field(default_factory=dict)  # no edge points to an earlier one
    order: Mapping[Hashable, int] = field(default_factory=dict)  # likewise, with a place for each
    max_parents: int = MAX_PARENTS
    is_usual: bool = False  # whether each kind of node also keeps to its usual number of parents
    root: Hashable | None = None  # has no parent but the hub
    sink: Hashable | None = None  # has no children but the required ones
    hub: Hashable | None = None  # a parent of every variable, as far as all the above allow

    @classmethod
    def read(
        cls,
        names: Sequence[Hashable],
        required_edges: Any,
        forbidden_edges: Any,
        temporal_order: Any,
        max_parents: Any,
    ) -> "Constraints":
        check_integer("max_parents", max_parents, 0, also=["auto", None])
        is_usual = max_parents == "auto"
        is_free = is_usual or max_parents is None
        constraints = cls(
            required=read_named_edges("required_edges", required_edges, names),
            forbidden=frozenset(read_named_edges("forbidden_edges", forbidden_edges, names)),
            tiers=_read_tiers(temporal_order, names),
            max_parents=MAX_PARENTS if is_free else min(max_parents, MAX_PARENTS),
            is_usual=is_usual,
        )
        constraints.check_edges("required_edges", constraints.required)
        return constraints

    @property
    def linked(self) -> set[Hashable]:
        """The variables that have edges whatever the data says."""
        ends = {name for edge in self.required for name in edge}
        return ends if self.hub is None else ends | {self.hub}

    def mentions(self, name: Hashable) -> bool:
        """Say whether the user has told anything of its edges."""
        in_edges = any(name in edge for edge in (*self.required, *self.forbidden))
        return in_edges or name in self.tiers or name in self.order

    def objection(self, parent: Hashable, child: Hashable) -> str | None:
        """Return the name of the parameter that rules this edge out, if one does."""
        if (parent, child) in self.forbidden:
            return "forbidden_edges"
        for parameter, ranks in ("temporal_order", self.tiers), ("order", self.order):
            if parent in ranks and child in ranks and ranks[parent] > ranks[child]:
                return parameter
        return None

    def states_direction(self, parent: Hashable, child: Hashable) -> bool:
        """Say whether the user ruled out the reverse edge. A root or a hub is no such claim."""
        return (parent, child) in self._required_set or self.objection(child, parent) is not None

    @cached_property
    def _required_set(self) -> frozenset[Edge]:
        return frozenset(self.required)

    def check_edges(self, parameter: str, edges: Sequence[Edge]) -> None:
        """Raise unless some legal graph holds all these edges."""
        for edge in edges:
            if objection := self.objection(*edge):
                raise ValueError(f"{parameter} holds {edge!r}, which {objection} rules out.")
        parents = from_edges(edges)
        sort_topologically(parents, parameter)
        for child, given in parents.items():
            if len(given) > self.max_parents:
                raise ValueError(
                    f"{parameter} gives {child!r} the parents {given!r}, but at most "
                    f"{self.max_parents} are allowed. Raise max_parents, or drop an edge."
                )

    def among(self, names: Sequence[Hashable]) -> "Constraints":
        """Return those on some variables, whose parents are all among themselves."""
        kept = set(names)
        required = tuple(edge for edge in self.required if edge[1] in kept)
        return replace(self, required=required, hub=self.hub if self.hub in kept else None)

    def as_matrices(
        self,
        names: Sequence[Hashable],
        is_possible: Array | bool = True,
        caps: Array | int = MAX_PARENTS,
    ) -> tuple[Array, Array]:
        """Return which edges among `names` are allowed and which required, as [child, parent]."""
        index = {name: place for place, name in enumerate(names)}
        allowed = ~np.eye(len(names), dtype=bool)
        allowed &= is_possible
        for ranks in filter(None, [self.tiers, self.order]):
            rank = np.array([ranks.get(name, np.nan) for name in names])
            allowed &= ~(rank[:, None] < rank)
        if self.root is not None and self.root in index:
            allowed[index[self.root]] &= [self.hub is not None and n == self.hub for n in names]
        for parent, child in self.forbidden:
            if parent in index and child in index:
                allowed[index[child], index[parent]] = False
        required = np.zeros_like(allowed)
        for parent, child in self.required:
            required[index[child], index[parent]] = True
        if self.sink is not None and self.sink in index:
            allowed[:, index[self.sink]] &= required[:, index[self.sink]]
        if self.hub is not None:
            hub = index[self.hub]
            has_room = required.sum(axis=1) < caps
            above = [index[n] for n in find_ancestors(from_edges(self.required, names), self.hub)]
            has_room[above] = False  # an edge to one of these would close a cycle
            required[:, hub] |= allowed[:, hub] & has_room
        allowed &= ~required.T  # in place, since a new array could get the layout of the transpose
        return allowed, required


def _read_tiers(temporal_order: Any, names: Sequence[Hashable]) -> dict[Hashable, int]:
    if temporal_order is None:
        return {}
    if not isinstance(temporal_order, list | tuple) or not all(
        isinstance(tier, Iterable) and not isinstance(tier, str) for tier in temporal_order
    ):
        raise ValueError(
            "temporal_order must be a list of tiers, each a list of columns, such as "
            f"[['a'], ['b', 'c']]; got {temporal_order!r}."
        )
    tiers: dict[Hashable, int] = {}
    for rank, tier in enumerate(temporal_order):
        check_reusable("A tier of temporal_order", tier)
        check_names("temporal_order", tier, names)
        for name in tier:
            if tiers.setdefault(name, rank) != rank:
                raise ValueError(f"temporal_order lists {name!r} in two tiers. Keep one.")
    return tiers
