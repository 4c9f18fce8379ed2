"""Dropping the factor of a discrete variable in the rows in which an experiment set it.

Such a variable gets a further, observed parent: its *switch*. Where that is on, the variable's
distribution no longer depends on its other parents. The switches come after the coded variables.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skbn._data.table import Header, Table, Variable
from skbn._inference.discrete.packing import order_configurations
from skbn._kernels.jit import Array
from skbn._nodes.categorical import CategoricalNode

_STATES = False, True


@dataclass(frozen=True)
class _Switch:
    child: int


class Switches:
    def __init__(self, table: Table) -> None:
        self._variables = np.flatnonzero(table.was_set[: len(table.coded)]).tolist()

    def add_to_table(self, table: Table) -> Table:
        """Return the coded variables, and then the switches."""
        if not self._variables:
            return table.discrete
        assert table.is_set is not None
        added = (Variable(_Switch(variable), _STATES) for variable in self._variables)
        codes = np.vstack([table.codes, table.is_set[self._variables]])
        return Table(Header([*table.coded, *added]), codes, weights=table.weights)

    def add_to_nodes(self, nodes: Sequence[CategoricalNode]) -> dict[Hashable, CategoricalNode]:
        """Return the nodes by their numbers, and then the switches."""
        definition = dict[Hashable, CategoricalNode](enumerate(nodes))
        for variable in self._variables:
            node = nodes[variable]
            probabilities, listed = node.probabilities, node.configurations
            if listed is None:
                uniform = np.full(probabilities.shape, 1 / len(node.states))
                probabilities = np.vstack([probabilities, uniform])
            else:  # the last row serves all that is not listed
                listed = np.insert(listed, 0, False, axis=1)
            definition[variable] = replace(
                node,
                parents=(_Switch(variable), *node.parents),
                probabilities=probabilities,
                configurations=listed,
            )
            definition[_Switch(variable)] = CategoricalNode(_STATES, (), np.full((1, 2), 0.5))
        return definition

    def locate_entries(self, nodes: Sequence[CategoricalNode]) -> Array | slice:
        """Return where each of their probabilities lies, once they are packed with the switches."""
        if not self._variables:
            return slice(None)
        places, start = [], 0
        for node, switched in zip(nodes, self.add_to_nodes(nodes).values(), strict=False):
            entries = start + np.arange(switched.size).reshape(switched.probabilities.shape)
            packed_rows = np.argsort(np.arange(len(entries))[order_configurations(switched)])
            places.append(entries[packed_rows].ravel()[: node.size])
            start += switched.size
        return np.concatenate(places)
