"""The training rows of one node, in blocks whose columns are made as they are needed."""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.design import Design

_BLOCK_CELLS, _KEPT_CELLS = 2**17, 2**22  # of the columns: at once, and from pass to pass
_SAMPLED_ROWS, _SAMPLED_SHARE = 4000, 0.1  # the fewest for a rough curvature, or a first fit


class Block(NamedTuple):
    cells: list[Array]  # of each parent
    n_rows: int
    codes: Array  # of the child
    weights: Array


class TrainingBlocks:
    """Each block is an even sample of the rows, padded with rows of no weight."""

    def __init__(self, design: Design, parents: list[Array], codes: Array, weights: Array) -> None:
        self._design, n_cells = design, len(codes) * design.width
        n_blocks = -(-len(codes) // max(_BLOCK_CELLS // design.width, 256))
        self._blocks, self._kept = [], []
        for first in range(n_blocks):
            rows = np.arange(first, len(codes), n_blocks)
            cells = [column[rows] for column in parents]
            padded = pad_to_vectors(codes[rows].astype(np.int64))
            self._blocks.append(Block(cells, len(rows), padded, pad_to_vectors(weights[rows])))
            if first * n_cells < _KEPT_CELLS * n_blocks:
                self._kept.append(design.expand(cells, len(rows)))

    @property
    def _sample(self) -> list[Block]:
        enough = math.ceil(_SAMPLED_ROWS / self._blocks[0].n_rows)
        return self._blocks[: max(enough, math.ceil(_SAMPLED_SHARE * len(self._blocks)))]

    def thin(self) -> Self | None:
        """Return the sample alone, if it is much smaller."""
        thinned = copy.copy(self)
        thinned._blocks = self._sample
        return thinned if 3 * len(thinned._blocks) <= len(self._blocks) else None

    def visit(self, is_all: bool = True) -> Iterator[tuple[Array, Array, Array]]:
        """Yield columns, codes and weights. Those of only some blocks stand for all the rows."""
        blocks = self._blocks if is_all else self._sample
        of_all, of_these = (sum(b.weights.sum() for b in part) for part in (self._blocks, blocks))
        for place, (cells, n_rows, codes, weights) in enumerate(blocks):
            is_kept = place < len(self._kept)
            columns = self._kept[place] if is_kept else self._design.expand(cells, n_rows)
            yield columns, codes, of_all / of_these * weights
