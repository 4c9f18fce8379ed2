"""The additive node of a category whose parents are categories too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skbn._data.table import Header, Table
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Family, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._scores.families import count_family

# In each configuration. A table's intervals and updates rest on the rows of one configuration, and
# with fewer they would be much vaguer than those of the regression, which shares rows.
_FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class TabulatedNode(SoftmaxNode):
    """It is published as the table that it gives, which can be read and has exact answers."""

    @classmethod
    def suits(cls, table: Table, child: int, parents: Sequence[int]) -> bool:
        if any(parent >= len(table.coded) for parent in parents):
            return False
        if math.prod(table.n_states[list(parents)].tolist()) * _FEWEST_ROWS > table.total_weight:
            return False
        counted = count_family(table.for_child(child), child, parents)
        return counted.configurations is None and counted.counts.sum(axis=1).min() >= _FEWEST_ROWS

    def publish(self, family: Family) -> Node:
        variables = [family.table.coded[parent]._replace(name=parent) for parent in family.parents]
        shape = [len(variable.states) for variable in variables]
        configurations = np.indices(shape).reshape(len(shape), math.prod(shape))
        probabilities = self._find_chances(Table(Header(variables), configurations)).T.copy()
        return CategoricalNode(
            self.states,
            family.parents,
            probabilities,
            bins=self.bins,
            effective_share=self.effective_share,
        ).publish(family)
