"""Which missing values of each row bear on an answer."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skbn._data.table import Table, find_missing
from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition, Node
from skbn._nodes.definition import list_parents


class Layout:
    """A network's variables, numbered with the parents first."""

    def __init__(self, definition: Definition) -> None:
        self.names = sort_topologically(list_parents(definition))
        self.places = {name: place for place, name in enumerate(self.names)}
        self.nodes = [definition[name] for name in self.names]
        self.parents = [[self.places[parent] for parent in node.parents] for node in self.nodes]
        self.children: list[list[int]] = [[] for _ in self.names]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                self.children[parent].append(child)

    def lists_outcomes(self, place: int) -> bool:
        return type(self.nodes[place]).list_outcomes is not Node.list_outcomes

    def is_number(self, place: int) -> bool:
        """Say whether its cells can be averaged."""
        return not (self.nodes[place].is_coded or self.nodes[place].can_be_absent)

    def mark_sharply_followed(self, gaps: "Gaps") -> Array:
        """Mark (variables, rows) the open values with a sharp, open child above some evidence."""
        marks, is_above = np.zeros_like(gaps.is_open), np.zeros_like(gaps.is_open)
        for child in reversed(range(len(self.nodes))):
            is_between = gaps.is_open[child] & is_above[child]
            is_above[self.parents[child]] |= gaps.is_observed[child] | is_between
            if self.nodes[child].is_sharp:
                marks[self.parents[child]] |= is_between
        return marks & gaps.is_open

    @cached_property
    def families(self) -> sparse.csr_array:
        """Boolean (children, members)."""
        pairs = [(c, member) for c, parents in enumerate(self.parents) for member in (c, *parents)]
        return sparse.csr_array((np.ones(len(pairs), bool), tuple(np.transpose(pairs))))


class Gaps(NamedTuple):
    """Both are bool (variables, rows), in the order of a layout."""

    is_observed: Array
    is_open: Array  # missing, and to be summed over or drawn

    def take(self, rows: Array) -> "Gaps":
        return Gaps(self.is_observed[:, rows], self.is_open[:, rows])


def find_gaps(layout: Layout, rows: Table, wanted: Iterable[Hashable] | None) -> Gaps:
    """Open what bears on the `wanted` variables, or if that is None, on the rows' likelihood."""
    is_observed = ~np.array([find_missing(rows[name]) for name in layout.names])
    is_wanted = np.zeros_like(is_observed)
    is_wanted[[layout.places[name] for name in wanted or ()]] = True
    matters = is_observed | is_wanted  # and the ancestors of those
    for child in reversed(range(len(layout.names))):
        matters[layout.parents[child]] |= matters[child]
    is_open = matters & ~is_observed
    if wanted is None:
        return Gaps(is_observed, is_open)
    # Values that share no family with the wanted ones, directly or by way of others, drop out.
    is_linked, n_linked = is_wanted & is_open, 0
    while is_linked.sum() > n_linked:
        n_linked = is_linked.sum()
        is_linked = (layout.families.T @ ((layout.families @ is_linked) & matters)) & is_open
    return Gaps(is_observed, is_linked)
