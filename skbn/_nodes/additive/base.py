"""What the two additive kinds share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._nodes.additive.design import Design
from skbn._nodes.base import Batch, Definition, Family, Node
from skbn._scores.additive import FeatureCovariance

_STRAY_ROWS, _MOST_STRAYS = 3.0, 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveNode(Node):
    design: Design
    # Of the rows, which follow no parent. Without them one odd cell could settle a prediction.
    stray_share: float
    counts: Array | None = None  # float64 (1,): the training rows that have the whole family
    stated: tuple[Hashable, ...] = ()

    label = "additive"
    format_version = 3
    usual_max_parents = 8

    @property
    def parents(self) -> tuple[Hashable, ...]:
        return self.design.parents

    @classmethod
    def measure(cls, table: Table, child: int, parents: Sequence[int]) -> FeatureCovariance:
        return FeatureCovariance.measure(table, [*parents, child])

    def _expand(self, batch: Batch) -> Array:
        return self.design.expand([batch.cells[parent] for parent in self.parents], batch.n_rows)

    def _with_strays(self, log_chances: Array, n_outcomes: int) -> Array:
        of_strays = np.log(self.stray_share / n_outcomes)
        return np.logaddexp(log_chances + np.log1p(-self.stray_share), of_strays)

    def _check(self, name: Hashable, definition: Definition) -> None:
        self.design.check(name, definition)
        if not 0 < self.stray_share < 0.5:
            raise ValueError(f"The stray_share of {name!r} must be between 0 and 0.5.")


def find_stray_share(table: Table) -> float:
    return min(_STRAY_ROWS / table.total_weight, _MOST_STRAYS)


def expand_family(family: Family, design: Design) -> tuple[Array, Array]:
    """Return the columns of the training rows, and each row's share of the weight."""
    table = family.table
    columns = design.expand(list(map(table.cells, family.parents)), table.n_rows)
    return columns, table.weights_of(np.arange(table.n_rows)) / table.total_weight


def count_complete(family: Family) -> Array:
    rows = family.table.find_complete_rows([*family.parents, family.child])
    return family.table.weights_of(rows).sum(keepdims=True)
