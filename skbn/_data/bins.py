"""The bins of one variable, which a network keeps so that it takes and gives raw values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skbn._data.cuts import find_roundest
from skbn._data.pieces import Ramps, cut_finely, describe_pieces, spread_pieces
from skbn._data.tally import Tally
from skbn._kernels.jit import Array

_TAIL_REACH, _TAIL_POWER = 0.25, 4  # beyond the range: its scale as a share of that, and its decay
_N_LEVELS = 32  # of a part of a piece, which is nearly even, to find its mean by


@dataclass(frozen=True, eq=False)
class Bins:
    """A bin holds its left edge and not its right. The outer two also hold all beyond them."""

    edges: Array  # float64 (bins + 1,), rising: the cuts, between the ends of the training range
    quantiles: Array  # float64 (bins, 3): the least, a middle and the greatest value of each
    whole: bool  # whether all those values were whole numbers
    # float64 (pieces, 4), one or more in each bin. None in files that have only the quantiles.
    pieces: Array | None = None
    detail: Array | None = None  # far narrower pieces, which files up to version 3 have

    @classmethod
    def around(cls, cuts: Array, tally: Tally) -> "Bins":
        """Describe the values between the `cuts`."""
        values, points = tally.values, np.union1d(tally.values, cuts)
        # A value stands for the step up to the next, so that even a last bin of one has a width.
        step = np.median(np.diff(points)) if len(points) > 1 else 1.0
        low = values[0] if not len(cuts) or values[0] < cuts[0] else cuts[0] - step
        high = max(points[-1] + step, np.nextafter(points[-1], np.inf))
        return cls.between(np.concatenate([[low], cuts, [high]]), tally)

    @classmethod
    def between(cls, edges: Array, tally: Tally) -> "Bins":
        """Describe the values, which the `edges` enclose, without storing a private one."""
        values, edges = tally.values, edges.copy()
        firsts = np.searchsorted(values, edges)
        starts = cut_finely(tally, firsts)
        pieces, codes = describe_pieces(tally, starts), firsts.searchsorted(starts, "right") - 1
        edges[0] = min(edges[0], pieces[0, 1])
        edges[-1] = max(edges[-1], np.nextafter(pieces[-1, 3], np.inf))
        hides_least, hides_greatest = tally.is_private(np.array([0, -1]))
        if hides_least:
            edges[0] = -_round_up(-edges[0], pieces[0, 3] - pieces[0, 1])
        if hides_greatest:
            edges[-1] = _round_up(edges[-1], pieces[-1, 3] - pieces[-1, 1])
        lows, highs = edges[codes, None], np.nextafter(edges[codes + 1, None], -np.inf)
        pieces[:, 1:] = pieces[:, 1:].clip(lows, highs)

        empty = np.flatnonzero(firsts[:-1] == firsts[1:])  # each of these gets a row at its edge
        of_empty = np.column_stack([np.ones(len(empty)), *[edges[empty]] * 3])
        pieces = np.insert(pieces, codes.searchsorted(empty), of_empty, axis=0)
        heads = pieces[:, 1].searchsorted(edges)
        heads, tails = heads[:-1], heads[1:] - 1
        middles = pieces[(heads + tails) // 2, 2]
        quantiles = np.column_stack([pieces[heads, 1], middles, pieces[tails, 3]])
        return cls(edges, quantiles, not (values % 1).any(), pieces)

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
        return Bins(edges, quantiles, self.whole and not number % 1, pieces)

    def within(self, low: float, high: float) -> tuple[Array, "Bins"]:
        """Return the share of each bin in a closed range, and the bins that have only those values.

        A range that no training value reaches acts as the value in it that is nearest to them.
        """
        (codes, shares, _), (least, _, greatest) = self._layout, self._ranges
        ends = (np.ceil(low), np.floor(high)) if self.whole else (low, high)
        margin = 0.5 * self.whole
        first = self._ramps.levels_at(ends[0] - margin)
        last = self._ramps.levels_at(np.nextafter(ends[1] + margin, np.inf))
        of_bins, kept = np.bincount(codes, shares * (last - first)), np.flatnonzero(last > first)
        if not len(kept):
            nearest = float(np.clip(least[0], low, high))
            return np.eye(1, self.n_bins, int(self.locate(np.array(nearest))))[0], self.pinned_at(
                nearest
            )
        pieces, levels = self._list_pieces(1).copy(), (np.arange(_N_LEVELS) + 0.5) / _N_LEVELS
        for piece in kept[(last - first)[kept] < 1].tolist():
            inside = first[piece] + levels * (last - first)[piece]
            bounds = np.clip(ends, least[piece], greatest[piece])
            mean = self._ramps.values_at(np.array(piece), inside).mean().clip(*bounds)
            pieces[piece] = pieces[piece, 0] * (last - first)[piece], bounds[0], mean, bounds[1]
        pieces = pieces[(last > first) | (of_bins[codes] == 0)]  # each bin must keep one
        return of_bins, Bins(self.edges, self.quantiles, self.whole, pieces)

    def _list_pieces(self, n_rows: float) -> Array:
        """Return the pieces or, for bins that have none, one for each bin of so many rows."""
        if self.pieces is not None:
            return self.pieces
        pieces = np.insert(self.quantiles, 0, max(n_rows, 1) / self.n_bins, axis=1)
        pieces[:, 2] = self.average_slices(1).clip(pieces[:, 1], pieces[:, 3])
        return pieces

    def absorb(self, added: Tally, n_before: float) -> "Bins":
        """Return the same cuts with a shape that has also seen the `added` values.

        `n_before` is the weight behind the present shape, for bins without pieces.
        """
        earlier = self._list_pieces(n_before) if self.detail is None else self.detail
        stand_ins, masses = spread_pieces(earlier, self.whole)
        values, places = np.unique(np.append(added.values, stand_ins), return_inverse=True)
        weights, n_rows = np.append(added.weights, masses), np.append(added.n_rows, masses)
        tally = Tally(values, np.bincount(places, weights), np.bincount(places, n_rows))
        low, *cuts, high = self.edges
        if values[-1] >= high:  # it keeps its margin
            high = np.nextafter(values[-1] + high - self.quantiles[-1, 2], np.inf)
        return Bins.between(np.array([min(low, values[0]), *cuts, high]), tally)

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
        least, middle, greatest = self.quantiles.T if self.pieces is None else self.pieces[:, 1:].T
        if self.whole:  # an end that hides a value lies off the whole numbers
            highs = np.floor(greatest)
            lows = np.minimum(np.ceil(least), highs)
            least, greatest = np.where(
                self.locate(lows) == self.locate(least), [lows, highs], [least, greatest]
            )
        return np.array([least, middle.clip(least, greatest), greatest])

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

    def bound_slices(self, n_slices: int) -> Array:
        """Return (2, slices): their ends, which meet, except around a slice of one value."""
        if n_slices not in self._bounds:
            codes, places = np.divmod(np.arange(self.n_bins * n_slices), n_slices)
            lows, highs = self.values_at(codes, np.add.outer([1e-9, 1 - 1e-9], places) / n_slices)
            meeting = (highs[:-1] + lows[1:]) / 2
            widened = np.append(lows[0], meeting), np.append(meeting, highs[-1])
            self._bounds[n_slices] = np.where(lows < highs, widened, (lows, highs))
        return self._bounds[n_slices]

    @cached_property
    def _averages(self) -> dict[int, Array]:
        return {}

    @cached_property
    def _bounds(self) -> dict[int, Array]:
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
        codes = self._layout[0]
        ranges = self.quantiles if self.pieces is None else self.pieces[:, 1:]
        least, means, greatest = ranges.T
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


def _round_up(edge: float, width: float) -> float:
    """Return a round figure just above an outer edge, whose last piece has this width."""
    reach = (width or abs(edge) / 10 or 1) / 2
    return find_roundest(edge, edge + reach, edge + reach / 2)
