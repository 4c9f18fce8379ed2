"""The training rows of one node, in blocks whose columns are made as they are needed."""

import copy
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Self

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.vectors import WIDTH, pad_to_vectors
from skbn._nodes.additive.design import Design

_BLOCK_CELLS, _KEPT_CELLS = 2**18, 2**22  # of the columns: at once, and from pass to pass
_FEW_CELLS = 2**15  # whose products take no time
_FEWEST_ROWS = 256  # in a block, below which a matrix product is slow
_SAMPLED_ROWS, _SAMPLED_SHARE = 4000, 0.1  # the fewest for a rough curvature, or a first fit


class TrainingBlocks:
    """Every array over the rows is padded to whole vectors, with rows of no weight."""

    def __init__(
        self,
        design: Design,
        parents: Sequence[Array],
        weights: Array,
        held_out: Mapping[int, Array] | None = None,
    ) -> None:
        """`held_out` has the columns that were learned from these rows, as each row left out."""
        self.design, self._parents, self._held_out = design, parents, held_out or {}
        self._n_rows, self.weights = len(weights), pad_to_vectors(weights)
        step = max(_BLOCK_CELLS // design.width // WIDTH * WIDTH, _FEWEST_ROWS)
        size = len(self.weights)
        self._parts = [slice(start, min(start + step, size)) for start in range(0, size, step)]
        self._kept: dict[int, Array] = {}

    @property
    def _sample(self) -> list[slice]:
        enough = max(_SAMPLED_ROWS / self._parts[0].stop, _SAMPLED_SHARE * len(self._parts))
        return self._parts[:: max(len(self._parts) // math.ceil(enough), 1)]

    def thin(self) -> Self | None:
        """Return the sample alone, if it is much smaller."""
        thinned = copy.copy(self)
        thinned._parts = self._sample
        return thinned if 3 * len(thinned._parts) <= len(self._parts) else None

    def _expand(self, rows: slice) -> Array:
        if (columns := self._kept.get(rows.start)) is None:
            cells = [column[rows] for column in self._parents]
            columns = self.design.expand(cells, min(rows.stop, self._n_rows) - rows.start)
            for place, values in self._held_out.items():
                columns[place] = values[rows]
            if len(self._kept) * columns.size < _KEPT_CELLS:
                self._kept[rows.start] = columns
        return columns

    def visit(self, is_all: bool = True) -> Iterator[tuple[Array, slice, Array]]:
        """Yield columns, their rows and weights. Those of a sample stand for all the rows."""
        parts = self._parts if is_all else self._sample
        factor = len(self._parts) / len(parts)
        for rows in parts:
            yield self._expand(rows), rows, factor * self.weights[rows]

    def predict(self, coefficients: Array, chosen: Array | slice = slice(None)) -> Array:
        """Return (scores, rows) from the coefficients of the `chosen` columns, or one score."""
        return np.hstack([coefficients.T @ columns[chosen] for columns, _, _ in self.visit()])

    def correlate(self, targets: Array, chosen: Array | slice = slice(None)) -> Array:
        """Return (columns, targets): their weighted sums of products."""
        return _add_up(
            columns[chosen] @ (weights * targets[..., rows]).T
            for columns, rows, weights in self.visit()
        )

    def sum_squares(
        self, factors: Array | None = None, chosen: Array | slice = slice(None)
    ) -> Array:
        """Return the columns' Gram matrix, with each row's weight times its factor."""
        return _add_up(
            sum_squares(columns[chosen], weights if factors is None else weights * factors[rows])
            for columns, rows, weights in self.visit()
        )


def roughen(columns: Array) -> Array:
    """Return many columns in single precision, which halves the time of their products."""
    return columns.astype(np.float32) if columns.size > _FEW_CELLS else columns


def _add_up(parts: Iterator[Array]) -> Array:
    return reduce(operator.iadd, parts)


def sum_squares(columns: Array, weights: Array) -> Array:
    scaled = columns * np.sqrt(weights).astype(columns.dtype)
    return scaled @ scaled.T
