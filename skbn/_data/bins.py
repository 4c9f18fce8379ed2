"""The bins of one variable, which a network keeps so that it takes and gives raw values."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from skbn._data.pieces import (
    Ramps,
    add_to_pieces,
    cut_finely,
    cut_in_detail,
    describe_pieces,
    spread_pieces,
)
from skbn._kernels.jit import Array

_TAIL_REACH, _TAIL_POWER = 0.25, 4  # beyond the range: its scale as a share of that, and its decay


@dataclass(frozen=True, eq=False)
class Bins:
    """A bin holds its left edge and not its right. The outer two also hold all beyond them."""

    edges: Array  # float64 (bins + 1,), rising: the cuts, between the ends of the training range
    quantiles: Array  # float64 (bins, 3): the least, median and greatest training value of each
    whole: bool  # whether all those values were whole numbers
    # float64 (pieces, 4), one or more in each bin. None in files that have only the quantiles.
    pieces: Array | None = None
    detail: Array | None = None  # far narrower pieces, from which an update can start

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
        firsts = np.searchsorted(values, edges)
        for place, (start, stop) in enumerate(pairwise(firsts)):
            if start < stop:
                ends = np.cumsum(weights[start:stop])
                median = start + np.searchsorted(ends, ends[-1] / 2)
                quantiles[place] = values[[start, median, stop - 1]]
        starts = np.union1d(firsts[firsts < len(values)], cut_finely(values, weights))
        of_empty = np.insert(quantiles[firsts[:-1] == firsts[1:]], 0, 1.0, axis=1)
        pieces = np.vstack([describe_pieces(values, weights, starts), of_empty])
        detail = describe_pieces(values, weights, np.union1d(starts, cut_in_detail(weights)))
        return cls(edges, quantiles, not (values % 1).any(), pieces[pieces[:, 1].argsort()], detail)

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    @property
    def open_edges(self) -> Array:
        """The edges, with infinities for the two ends of the training range."""
        return np.concatenate([[-np.inf], self.edges[1:-1], [np.inf]])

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
        if self.pieces is not None and not self._holds(self.pieces):
            return "one or more pieces each, with a positive weight and three rising values"
        if self.detail is not None and not self._are_pieces(self.detail):
            return "details with a positive weight and three rising values"
        return None

    def _are_pieces(self, pieces: Array) -> bool:
        if pieces.shape[1:] != (4,) or not np.isfinite(pieces).all():
            return False
        values = np.concatenate([self.edges[:1], pieces[:, 1:].ravel(), self.edges[-1:]])
        return bool((pieces[:, 0] > 0).all() and (values[1:] >= values[:-1]).all())

    def _holds(self, pieces: Array) -> bool:
        if not self._are_pieces(pieces):
            return False
        codes = self.locate(pieces[:, 1])
        is_within = (codes == self.locate(pieces[:, 3])).all()
        return bool(is_within and len(np.unique(codes)) == len(self.quantiles))

    def locate(self, numbers: Array) -> Array:
        """Return the bin of each number, or -1 for NaN."""
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges[1:-1], numbers, "right"))

    def pinned_at(self, number: float) -> "Bins":
        """Return the bins in which that of `number` holds no other value."""
        edges, quantiles = self.edges.copy(), self.quantiles.copy()
        edges[0], edges[-1] = min(edges[0], number), max(edges[-1], np.nextafter(number, np.inf))
        code, pieces = self.locate(np.array(number)), self.pieces
        quantiles[code] = number
        if pieces is not None:
            codes = self._layout[0]
            pinned = [pieces[codes == code, 0].sum(), number, number, number]
            pieces = np.vstack([pieces[codes < code], pinned, pieces[codes > code]])
        return Bins(edges, quantiles, self.whole, pieces)

    def absorb(self, numbers: Array, weights: Array, n_before: float) -> "Bins":
        """Return the same cuts with a shape that has also seen these numbers.

        `n_before` is the weight behind the present shape, for bins without pieces.
        """
        if self.detail is None:
            return self._absorb_in_pieces(numbers, weights, n_before)
        stand_ins, masses = spread_pieces(self.detail, self.whole)
        values, places = np.unique(np.append(numbers, stand_ins), return_inverse=True)
        return Bins.around(
            self.edges[1:-1], values, np.bincount(places, np.append(weights, masses))
        )

    def _absorb_in_pieces(self, numbers: Array, weights: Array, n_before: float) -> "Bins":
        pieces = self.pieces
        if pieces is None:
            pieces = np.insert(self.quantiles, 0, max(n_before, 1) / len(self.quantiles), axis=1)
            pieces[:, 2] = self.average_slices(1).clip(pieces[:, 1], pieces[:, 3])
        pieces, edges = (
            add_to_pieces(pieces, self._cells.lows[1:], numbers, weights),
            self.edges.copy(),
        )
        if pieces[0, 1] < edges[0]:
            edges[0] = pieces[0, 1]
        if pieces[-1, 3] >= edges[-1]:  # it keeps its margin
            margin = edges[-1] - self.quantiles[-1, 2]
            edges[-1] = np.nextafter(pieces[-1, 3] + margin, np.inf)
        bins = Bins(edges, self.quantiles, self.whole and not (numbers % 1).any(), pieces)
        codes, of_pieces = np.arange(len(edges) - 1), self.locate(pieces[:, 1])
        firsts, lasts = of_pieces.searchsorted(codes), of_pieces.searchsorted(codes, "right") - 1
        medians = bins.values_at(codes, np.full(len(codes), 0.5))
        return replace(
            bins, quantiles=np.column_stack([pieces[firsts, 1], medians, pieces[lasts, 3]])
        )

    def log_widths(self, codes: Array) -> Array:
        """Return the logarithm of each code's width; 0 for a missing value, even as a state."""
        return np.append(np.log(np.diff(self.edges)), 0.0)[codes]

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array]:
        """Each piece's bin, its share of that, and its start on a scale on which a bin is 1."""
        if self.pieces is None:
            codes, shares = np.arange(len(self.quantiles)), np.ones(len(self.quantiles))
        else:
            codes, weights = self.locate(self.pieces[:, 1]), self.pieces[:, 0]
            shares = weights / np.bincount(codes, weights)[codes]
        before = shares.cumsum() - shares
        return codes, shares, codes + (before - before[codes.searchsorted(codes)])

    @cached_property
    def _ranges(self) -> Array:
        """The least, a middle and the greatest value of each piece."""
        return self.quantiles.T if self.pieces is None else self.pieces[:, 1:].T

    @cached_property
    def _ramps(self) -> Ramps:
        least, middle, greatest = self._ranges
        if self.pieces is None:
            return Ramps(least, middle, greatest, np.full(len(least), 0.5))
        if not self.whole:
            return Ramps.with_means(least, middle, greatest, middle)
        # With ends half way between whole numbers, rounding leaves the mean as it is.
        margins = np.where(least < greatest, 0.5, 0.0)
        pivots = np.where(least < greatest, np.floor(middle) + 0.5, middle)
        return Ramps.with_means(least - margins, pivots, greatest + margins, middle)

    def _follow(self, positions: Array) -> tuple[Array, Array]:
        """Return the piece at each position on the scale of `_layout`, and the value there."""
        _, shares, starts = self._layout
        pieces = starts.searchsorted(positions, "right") - 1
        return pieces, self._ramps.values_at(pieces, (positions - starts[pieces]) / shares[pieces])

    def values_at(self, codes: Array, shares: Array) -> Array:
        """Return the values that have these `shares` of their bins below them; NaN if missing."""
        pieces, values = self._follow(codes + np.clip(shares, 0, 1 - 1e-11))
        least, _, greatest = self._ranges
        values = np.clip(np.rint(values) if self.whole else values, least[pieces], greatest[pieces])
        return np.where((codes >= 0) & (codes < len(self.quantiles)), values, np.nan)

    def average_slices(self, n_slices: int) -> Array:
        """Cut every bin into so many slices of one weight, and return the mean of each."""
        if n_slices not in self._averages:
            self._averages[n_slices] = self._average(n_slices)
        return self._averages[n_slices]

    @cached_property
    def _averages(self) -> dict[int, Array]:
        return {}

    def _average(self, n_slices: int) -> Array:
        _, shares, starts = self._layout
        ends = np.arange(len(self.quantiles) * n_slices + 1) / n_slices
        # Between these positions the values lie on a straight line.
        grid = np.unique(np.concatenate([ends, starts, starts + shares * self._ramps.shares]))
        middles = (grid[:-1] + grid[1:]) / 2
        slices = np.minimum(middles * n_slices, len(ends) - 2).astype(np.int64)
        values, lengths = self._follow(middles)[1], np.diff(grid)
        return np.bincount(slices, lengths * values) / np.bincount(slices, lengths)

    @cached_property
    def _cells(self) -> Ramps:
        """The pieces, widened until they meet. A single value is spread over its cell."""
        codes, (least, means, greatest) = self._layout[0], self._ranges
        is_first = np.diff(codes, prepend=-1) > 0
        lows = np.where(is_first, self.edges[codes], least / 2 + np.roll(greatest, 1) / 2)
        highs = np.append(lows[1:], self.edges[-1])
        is_spread = (least < greatest) & (self.pieces is not None)
        pivots = np.where(is_spread, means, lows / 2 + highs / 2)
        return Ramps.with_means(lows, pivots, highs, pivots)

    def log_densities(self, numbers: Array) -> Array:
        """Return that of each number, given its bin. Each tail weighs as much as one row."""
        (codes, shares, _), cells = self._layout, self._cells
        pieces = cells.lows[1:].searchsorted(numbers, "right")
        inside = np.log(shares[pieces] * cells.find_densities(pieces, numbers))
        lowest, highest = self.edges[[0, -1]]
        beyond = np.maximum(np.maximum(lowest - numbers, numbers - highest), 0)
        reach = _TAIL_REACH * (highest - lowest)
        decay = -_TAIL_POWER * np.log1p(beyond / reach)
        if self.pieces is None:
            return inside + decay
        rows = np.bincount(codes, self.pieces[:, 0])
        with_tails = rows + np.bincount([0, len(rows) - 1])
        inside += np.log(rows / with_tails)[codes[pieces]]
        outside = np.log((_TAIL_POWER - 1) / reach / with_tails)[codes[pieces]] + decay
        return np.where(beyond > 0, outside, inside)

    def rescaled(self, mean: float, deviation: float, whole: bool) -> "Bins":
        """Undo a standardisation, with rounding, so that a value such as 0.1 is itself again."""
        edges = mean + deviation * self.edges
        for place in range(1, len(edges)):  # a large mean can round two of them together
            edges[place] = max(edges[place], np.nextafter(edges[place - 1], np.inf))
        lows, highs = edges[:-1, None], np.nextafter(edges[1:, None], -np.inf)
        digits = 0 if whole else 7 - int(np.floor(np.log10(deviation)))
        quantiles = (mean + deviation * self.quantiles).round(digits).clip(lows, highs)
        bins = replace(self, edges=edges, quantiles=quantiles, whole=whole)
        if self.pieces is None:
            return bins
        codes, values = self._layout[0], mean + deviation * self.pieces[:, 1:]
        values[:, ::2] = values[:, ::2].round(digits).clip(lows[codes], highs[codes])
        values[:, 1] = values[:, 1].clip(values[:, 0], values[:, 2])
        return replace(bins, pieces=np.column_stack([self.pieces[:, 0], values]))
