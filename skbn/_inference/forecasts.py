"""Summaries of one continuous variable in many rows."""

from typing import NamedTuple, Self

import numpy as np

from skbn._kernels.jit import Array


class Forecast(NamedTuple):
    """All are NaN in a row that is impossible."""

    means: Array  # float64 (rows,)
    deviations: Array  # float64 (rows,)
    quantiles: Array  # float64 (rows, levels)

    @classmethod
    def from_shares(cls, cells: Array, shares: Array, levels: Array) -> Self:
        """`shares` is (cells, rows). The `cells` are as many, or one column for all rows."""
        cells, rows = np.broadcast_to(cells, shares.shape), np.arange(shares.shape[1])
        means = (cells * shares).sum(axis=0)
        deviations = np.sqrt(((cells - means) ** 2 * shares).sum(axis=0))
        if len(levels) and (np.diff(cells, axis=0) < 0).any():
            order = cells.argsort(axis=0)
            cells, shares = cells[order, rows], shares[order, rows]
        # Each cell is the middle of a slice, so half of its share lies below it.
        middles = shares.cumsum(axis=0) - shares / 2
        quantiles = np.empty((len(rows), len(levels)))
        for place, level in enumerate(levels):
            n_below = (middles < level).sum(axis=0)
            below, above = ((n.clip(0, len(cells) - 1), rows) for n in (n_below - 1, n_below))
            step = (middles[above] - middles[below]).clip(1e-300)
            part = ((level - middles[below]) / step).clip(0, 1)
            quantiles[:, place] = cells[below] + part * (cells[above] - cells[below])
        return cls(means, deviations, quantiles)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
