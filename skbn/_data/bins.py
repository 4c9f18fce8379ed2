"""The bins of one variable, which a network keeps so that it takes and gives raw values."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array


@dataclass(frozen=True, eq=False)
class Bins:
    """A bin holds its left edge and not its right. The outer two also hold all beyond them."""

    edges: Array  # float64 (bins + 1,), rising: the cuts, between the ends of the training range
    quantiles: Array  # float64 (bins, 3): the least, median and greatest training value of each
    whole: bool  # whether all those values were whole numbers

    @classmethod
    def around(cls, cuts: Array, values: Array, weights: Array) -> "Bins":
        """Describe the distinct, rising `values` between the `cuts`."""
        points = np.union1d(values, cuts)
        # A value stands for the step up to the next, so that even a last bin of one has a width.
        step = np.median(np.diff(points)) if len(points) > 1 else 1.0
        low = values[0] if not len(cuts) or values[0] < cuts[0] else cuts[0] - step
        high = max(points[-1] + step, np.nextafter(points[-1], np.inf))
        edges = np.concatenate([[low], cuts, [high]])
        quantiles = np.repeat(edges[:-1, None], 3, axis=1)  # what an empty bin keeps
        for place, (start, stop) in enumerate(pairwise(np.searchsorted(values, edges))):
            if start < stop:
                ends = np.cumsum(weights[start:stop])
                median = start + np.searchsorted(ends, ends[-1] / 2)
                quantiles[place] = values[[start, median, stop - 1]]
        return cls(edges, quantiles, not (values % 1).any())

    @cached_property
    def intervals(self) -> tuple[pd.Interval, ...]:
        bounds = [-np.inf, *self.edges[1:-1].tolist(), np.inf]
        return tuple(pd.Interval(left, right, "left") for left, right in pairwise(bounds))

    def find_fault(self) -> str | None:
        """Say what is wrong with bins that came from a file, if anything is."""
        edges, quantiles = self.edges, self.quantiles
        if len(edges) < 2 or not np.isfinite(edges).all() or (edges[1:] <= edges[:-1]).any():
            return "two or more finite, rising edges"
        if quantiles.shape != (len(edges) - 1, 3):
            return "three quantiles each"
        chain = np.column_stack([edges[:-1], quantiles])
        if not ((chain[:, 1:] >= chain[:, :-1]).all() and (quantiles[:, -1] < edges[1:]).all()):
            return "rising quantiles between their edges"
        return None

    def locate(self, numbers: Array) -> Array:
        """Return the bin of each number, or -1 for NaN."""
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges[1:-1], numbers, "right"))

    def pinned_at(self, number: float) -> "Bins":
        """Return the bins in which that of `number` holds no other value."""
        edges, quantiles = self.edges.copy(), self.quantiles.copy()
        edges[0], edges[-1] = min(edges[0], number), max(edges[-1], np.nextafter(number, np.inf))
        quantiles[self.locate(np.array(number))] = number
        return Bins(edges, quantiles, self.whole)

    def log_widths(self, codes: Array) -> Array:
        """Return the logarithm of each code's width; 0 for a missing value, even as a state."""
        return np.append(np.log(np.diff(self.edges)), 0.0)[codes]

    def values_at(self, codes: Array, shares: Array) -> Array:
        """Return the values that have these `shares` of their bins below them; NaN if missing."""
        least, median, greatest = np.vstack([self.quantiles, np.full(3, np.nan)])[codes].T
        values = median + (2 * shares - 1) * np.where(
            shares < 0.5, median - least, greatest - median
        )
        return np.clip(np.rint(values) if self.whole else values, least, greatest)
