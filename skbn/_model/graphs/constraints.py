"""What the user knows about the graph, checked before any search."""

import difflib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skbn._kernels.jit import Array
from skbn._model.graphs.dag import Edge, from_edges, read_edges, sort_topologically
from skbn._model.limits import MAX_PARENTS


def check_names(parameter: str, used: Iterable[Any], names: Sequence[Hashable]) -> None:
    known = set(names)
    for name in used:
        if not isinstance(name, Hashable) or name not in known:
            by_text = {str(other): other for other in names}
            close = difflib.get_close_matches(str(name), by_text, n=1)
            hint = f"Did you mean {by_text[close[0]]!r}?" if close else f"They start {names[:5]}."
            raise ValueError(
                f"{parameter} names {name!r}, which is not among the variables. {hint}"
            )


def check_reusable(parameter: str, value: Any) -> None:
    if isinstance(value, Iterator):
        raise TypeError(f"{parameter} is an iterator, which one fit would use up. Pass a list.")


def read_named_edges(parameter: str, edges: Any, names: Sequence[Hashable]) -> list[Edge]:
    check_reusable(parameter, edges)
    pairs = [] if edges is None else read_edges(parameter, edges)
    check_names(parameter, (name for pair in pairs for name in pair), names)
    return list(dict.fromkeys(pairs))


@dataclass(frozen=True)
class Constraints:
    required: list[Edge]
    forbidden: set[Edge]
    tiers: dict[Hashable, int]
    max_parents: int

    @classmethod
    def read(
        cls,
        names: Sequence[Hashable],
        required_edges: Any,
        forbidden_edges: Any,
        temporal_order: Any,
        max_parents: int | None,
    ) -> "Constraints":
        constraints = cls(
            read_named_edges("required_edges", required_edges, names),
            set(read_named_edges("forbidden_edges", forbidden_edges, names)),
            _read_tiers(temporal_order, names),
            MAX_PARENTS if max_parents is None else min(max_parents, MAX_PARENTS),
        )
        constraints.check_edges("required_edges", constraints.required)
        return constraints

    def objection(self, parent: Hashable, child: Hashable) -> str | None:
        """Return the name of the parameter that rules this edge out, if one does."""
        if (parent, child) in self.forbidden:
            return "forbidden_edges"
        if parent in self.tiers and self.tiers[parent] > self.tiers.get(child, np.inf):
            return "temporal_order"
        return None

    def check_edges(self, parameter: str, edges: list[Edge]) -> None:
        """Raise unless some legal graph holds all these edges."""
        for edge in edges:
            if objection := self.objection(*edge):
                raise ValueError(f"{parameter} holds {edge!r}, which {objection} rules out.")
        parents = from_edges(edges)
        sort_topologically(parents, parameter)
        for child, own in parents.items():
            if len(own) > self.max_parents:
                raise ValueError(
                    f"{parameter} gives {child!r} the parents {own!r}, but at most "
                    f"{self.max_parents} are allowed. Raise max_parents, or drop an edge."
                )

    def as_matrices(self, names: Sequence[Hashable]) -> tuple[Array, Array]:
        """Return which edges among `names` are allowed and which required, as [child, parent]."""
        index = {name: place for place, name in enumerate(names)}
        tier = np.array([self.tiers.get(name, np.nan) for name in names])
        allowed = ~(tier[:, None] < tier)
        np.fill_diagonal(allowed, False)
        required = np.zeros_like(allowed)
        for parent, child in self.forbidden:
            if parent in index and child in index:
                allowed[index[child], index[parent]] = False
        for parent, child in self.required:
            required[index[child], index[parent]] = True
            allowed[index[parent], index[child]] = False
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
