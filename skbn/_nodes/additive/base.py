"""What the two additive kinds share."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._limits import MAX_COLUMNS
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.design import Design
from skbn._nodes.base import Definition, Family, Node, Outcomes
from skbn._nodes.fields import Fields

_STRAY_ROWS, _MOST_STRAYS = 3.0, 0.02  # the rule of three: so many may have gone unseen
_CELLS_AT_ONCE = 2**17  # of the design's columns, which then stay in the cache


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveNode(Node):
    """Its parents give each row some scores, which a kind turns into probabilities."""

    design: Design
    coefficients: Array  # float64 (the design's columns, scores)
    # Of the rows, which follow no parent. Without them one odd cell could settle a prediction.
    stray_share: float
    curvature: Curvature | None = None  # None if there is nothing to be unsure of
    counts: Array | None = None  # float64 (1,): the training rows that have the whole family

    label = "additive"
    format_version = 4
    max_parents = MAX_COLUMNS

    @property
    def parents(self) -> tuple[Hashable, ...]:
        return self.design.parents

    @abstractmethod
    def _weigh(self, cells: Array, scores: Array) -> Array:
        """Return the log densities (cases, rows) from `scores` (scores, cases, padded rows)."""

    @abstractmethod
    def _shift(self, deviation: Array) -> Self:
        """Return the node whose parameters, as the curvature has them, differ by so much."""

    def publish(self, family: Family) -> Node:
        table, curvature = family.table, self.curvature
        rows = table.find_complete_rows([*family.parents, family.child])
        counts = table.weights_of(rows).sum(keepdims=True)
        if curvature is not None:  # drawn values add nothing to what is known
            curvature = curvature.for_intervals(
                (self.effective_share or 1) * counts[0] / table.total_weight
            )
        return replace(self, design=self.design.publish(table), curvature=curvature, counts=counts)

    @abstractmethod
    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        """Go on from the curvature of the earlier rows."""

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        return self.absorb_cells(rows[name], rows, counted)

    def absorb_cells(self, cells: Array, rows: Table, counted: Array) -> Self:
        node, curvature = self, self.curvature
        if curvature is not None:
            node, curvature = self._refit(cells, rows, curvature.with_full_ridges())
            earlier = _STRAY_ROWS / self.stray_share
            share = (earlier + counted.sum()) / (earlier + rows.total_weight)
            curvature = curvature.for_intervals(share)
        return replace(
            node,
            curvature=curvature,
            counts=self.n_rows + counted.sum(keepdims=True),
            stray_share=1 / (1 / self.stray_share + rows.total_weight / _STRAY_ROWS),
        )

    def _make_blocks(self, rows: Table) -> TrainingBlocks:
        return TrainingBlocks(
            self.design, [rows[parent] for parent in self.parents], rows.row_weights
        )

    def _go_beyond(self, parent: Hashable, values: Array) -> Array | float:
        """Return (scores, *values.shape): what it adds outside the range of its features."""
        return 0.0

    def _predict(self, rows: Table) -> Array:
        """Return (scores, rows), padded to whole vectors."""
        step = 8 * (_CELLS_AT_ONCE // (8 * self.design.width) + 1)
        parts = []
        for start in range(0, max(rows.n_rows, 1), step):
            cells = [rows[parent][start : start + step] for parent in self.parents]
            columns = self.design.expand(cells, min(step, rows.n_rows - start))
            parts.append(self.coefficients.T @ columns)
        scores = np.hstack(parts)
        for parent in self.parents:
            scores[:, : rows.n_rows] += self._go_beyond(parent, rows[parent])
        return scores

    def log_density(self, cells: Array, rows: Table) -> Array:
        return self._weigh(cells, self._predict(rows)[:, None])[0]

    @cached_property
    def _slopes_by_parent(self) -> dict[Hashable, Array]:
        return {}

    def _vary_parent(self, parent: Hashable, values: Array, rows: Table) -> Array:
        """Return (scores, values, padded rows), from a column of `values` for each row or for all.

        The scores are linear in one parent's features, so the others are expanded only once.
        """
        design, n_rows = self.design, rows.n_rows
        if parent not in self._slopes_by_parent:
            self._slopes_by_parent[parent] = design.gather_slopes(parent, self.coefficients)
        columns = design.expand([None if p == parent else rows[p] for p in self.parents], n_rows)
        of_others = self.coefficients.T @ columns
        for other in self.parents:
            if other != parent:
                of_others[:, :n_rows] += self._go_beyond(other, rows[other])
        slopes = self._slopes_by_parent[parent] @ columns[: design.n_features]
        basis = design.bases[self.parents.index(parent)]
        if values.shape[1] == 1:
            scores = basis(values[:, 0]) @ slopes
        else:
            padded = np.zeros((len(values), columns.shape[1]))
            padded[:, :n_rows] = values
            features = basis(padded.ravel()).T.reshape(basis.width, *padded.shape)
            scores = np.einsum("fvr,sfr->svr", features, slopes, order="C")
        scores += of_others[:, None]
        if np.ndim(beyond := self._go_beyond(parent, values)):
            scores[..., :n_rows] += beyond
        return scores

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        return self._weigh(cells, self._vary_parent(parent, outcomes.cells, rows))

    def draw_parameters(self, rng: np.random.Generator) -> Self:
        return self if self.curvature is None else self._shift(self.curvature.draw(rng))

    def trust_prior(self) -> Self:
        return replace(self, curvature=self.curvature and self.curvature.with_full_ridges())

    def _mix(self, n_outcomes: int) -> tuple[float, float]:
        """Return the share of the rows that are no strays, and what those add to each outcome."""
        return 1 - self.stray_share, self.stray_share / n_outcomes

    def to_fields(self) -> dict[str, Any]:
        fields = self.design.to_fields() | {"stray_share": self.stray_share}
        return fields | ({"curvature": self.curvature.to_fields()} if self.curvature else {})

    @staticmethod
    def _read_shared(fields: Fields) -> dict[str, Any]:
        part = fields.optional_part("curvature")
        return {
            "design": Design.from_fields(fields),
            "stray_share": fields.number("stray_share"),
            "curvature": part and Curvature.from_fields(part),
            "counts": fields.optional_vector("counts"),
        }

    def _check(self, name: Hashable, definition: Definition, n_scores: int, size: int) -> None:
        """`size` is the number of its free parameters."""
        if not 0 < self.stray_share < 0.5:
            raise ValueError(f"The stray_share of {name!r} must be between 0 and 0.5.")
        shape = self.design.width, n_scores
        if self.coefficients.shape != shape or not np.isfinite(self.coefficients).all():
            raise ValueError(f"The slopes of {name!r} must be finite, and of shape {shape}.")
        if (self.curvature.size if self.curvature else 0) != size:
            raise ValueError(f"The curvature of {name!r} must be that of {size} parameters.")


def find_stray_share(table: Table) -> float:
    return min(_STRAY_ROWS / table.total_weight, _MOST_STRAYS)
