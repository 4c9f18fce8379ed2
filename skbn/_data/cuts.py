"""Choosing where to cut a continuous variable into bins.

`values` are its distinct values, rising, and `weights` how much of the table has each. A *break*
is the index of the first value of a bin.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from skbn._kernels.jit import Array

# More bins describe a variable better, but leave fewer rows in each cell to find edges with.
_ROWS_PER_CELL, _MOST_AUTOMATIC_BINS = 10, 5
_MOST_BINS_BY_CLASS = 8  # each of these has had to earn its place
_SPIKE = 10  # times the weight of a typical value
_LEEWAY = 0.05  # the share of a bin that a cut may give up to land on a rounder figure
_NATS_OF_LEEWAY = 0.5  # and what a cut between classes may
_MOST_DIGITS = 17  # that a double has
# Whole numbers may be codes. Each gets a bin if that tells the class by this many nats more, which
# chance seldom does; the priors run from pure bins to bins that say little.
_MOST_CODES, _NATS_FOR_CODES, _PRIOR_ROWS = 1000, 5.0, (0.25, 1, 4, 16)
# Against a class, values are cut only between this many groups. More are finer, and slower.
_MOST_GROUPS, _MOST_GROUP_CELLS = 4096, 2**20


def choose_n_bins(total_weight: float) -> int:
    """Return as many bins as leave enough rows in each cell of three such measurements."""
    return int(np.clip(math.cbrt(total_weight / _ROWS_PER_CELL), 2, _MOST_AUTOMATIC_BINS))


def find_roundest(above: float, most: float, near: float) -> float:
    """Return the figure in (above, most] with the fewest digits; among those, the nearest."""
    first = math.floor(math.log10(max(abs(above), abs(most)))) + 1
    for exponent in range(first, first - _MOST_DIGITS, -1):
        for digit in (5, 1):
            step = float(f"{digit}e{exponent}")
            if not 0 < step < math.inf:
                continue
            below = math.floor(near / step)
            figures = [float(f"{digit * count}e{exponent}") for count in (below + 1, below)]
            if inside := [figure for figure in figures if above < figure <= most]:
                return min(inside, key=lambda figure: abs(figure - near))
    return near


def _isolate_ties(weights: Array, n_bins: int) -> list[int]:
    """Return the breaks round the heavily tied values, as far as the bins go, and the two ends."""
    shares = weights / weights.sum()
    is_spike = (shares >= 0.5 / n_bins) & (shares >= _SPIKE * np.median(shares))
    heavy = np.flatnonzero(is_spike | (shares >= 1 / n_bins))
    breaks = {0, len(weights)}
    for tied in heavy[np.argsort(-shares[heavy], kind="stable")].tolist():
        if len(breaks | {tied, tied + 1}) <= n_bins + 1:
            breaks |= {tied, tied + 1}
    return sorted(breaks)


def _share_out(n_bins: int, masses: Array, n_values: Array) -> Array:
    """Give each stretch of values one bin, and each further bin to the one with the fullest."""
    counts = np.ones(len(masses), np.int64)
    for _ in range(n_bins - len(masses)):
        counts[np.where(counts < n_values, masses / counts, -1).argmax()] += 1
    return counts


def _cut_evenly(values: Array, weights: Array, n_bins: int) -> list[float]:
    below = np.concatenate([[0.0], np.cumsum(weights)])  # the weight before each break
    cuts, start = [], 0
    for n_left in range(n_bins, 1, -1):
        size = (below[-1] - below[start]) / n_left
        earliest, latest = start + 1, len(values) - n_left + 1  # each bin needs a value
        wanted = below[start] + size
        after = int(np.searchsorted(below, wanted))
        best = after - 1 if wanted - below[after - 1] < below[after] - wanted else after
        best = min(max(best, earliest), latest)
        first, stop = np.searchsorted(below, wanted + _LEEWAY * size * np.array([-1, 1]))
        first, last = min(max(first, earliest), best), max(min(stop - 1, latest), best)
        cuts.append(find_roundest(values[first - 1], values[last], values[best]))
        start = int(np.searchsorted(values, cuts[-1]))
    return cuts


def cut_by_weight(values: Array, weights: Array, n_bins: int) -> Array:
    """Return round cuts for up to `n_bins` bins of like weight. A heavy tie gets its own."""
    n_bins = min(n_bins, len(values))
    breaks = _isolate_ties(weights, n_bins)
    counts = _share_out(n_bins, np.add.reduceat(weights, breaks[:-1]), np.diff(breaks))
    cuts = []
    for (start, stop), count in zip(pairwise(breaks), counts.tolist(), strict=True):
        if start > 0:
            cuts.append(find_roundest(values[start - 1], values[start], values[start]))
        cuts += _cut_evenly(values[start:stop], weights[start:stop], count)
    return np.array(cuts, float)


def _entropy(counts: Array) -> Array:
    """Return the nats that the classes along the last axis take to write down."""
    totals = counts.sum(axis=-1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)


class _Split(NamedTuple):
    profit: float  # the nats that it gains beyond its price
    best: int  # the group that starts the right side
    first: int  # the run of such groups around it that would do about as well
    last: int


def _find_best_split(counts: Array, start: int, stop: int) -> _Split:
    """Split those of the (groups, classes). The price is Fayyad and Irani's description length."""
    if stop - start < 2:
        return _Split(-math.inf, start, start, start)
    part = counts[start:stop]
    left, right = part.cumsum(axis=0)[:-1], part[::-1].cumsum(axis=0)[::-1][1:]
    whole = part.sum(axis=0)
    gains = _entropy(whole) - _entropy(left) - _entropy(right)
    best = int(gains.round(6).argmax())
    of_whole, *of_sides = (
        np.count_nonzero(tally) * _entropy(tally) / tally.sum()
        for tally in (whole, left[best], right[best])
    )
    price = math.log(max(whole.sum() - 1, 1)) + math.log(3 ** int(np.count_nonzero(whole)) - 2)
    worse = np.flatnonzero(gains < gains[best] - _NATS_OF_LEEWAY)
    first, last = (
        worse[worse < best].max(initial=-1) + 1,
        worse[worse > best].min(initial=len(gains)) - 1,
    )
    profit = gains[best] - (price - of_whole + sum(of_sides))
    return _Split(profit, start + 1 + best, start + 1 + first, start + 1 + last)


def cut_by_class(values: Array, places: Array, classes: Array, weights: Array) -> Array:
    """Return round cuts between which the classes differ; perhaps none.

    Each row has its value's place among the `values`, a class and a weight.
    """
    masses, n_classes = np.bincount(places, weights, len(values)), int(classes.max()) + 1
    n_groups = min(_MOST_GROUPS, _MOST_GROUP_CELLS // n_classes)
    ranks = np.floor((np.cumsum(masses) - masses) / masses.sum() * n_groups)
    _, breaks, groups = np.unique(ranks, return_index=True, return_inverse=True)
    cells = groups[places] * n_classes + classes
    counts = np.bincount(cells, weights, len(breaks) * n_classes).reshape(-1, n_classes)
    occupied = counts.any(axis=1)  # a value may occur only in rows that lack the class
    counts, breaks = counts[occupied], breaks[occupied]
    splits, cuts = {(0, len(counts)): _find_best_split(counts, 0, len(counts))}, []
    for _ in range(_MOST_BINS_BY_CLASS - 1):
        start, stop = max(splits, key=lambda part: splits[part].profit)
        profit, best, first, last = splits.pop((start, stop))
        if profit <= 0:
            break
        cuts.append(
            find_roundest(values[breaks[first] - 1], values[breaks[last]], values[breaks[best]])
        )
        for part in (start, best), (best, stop):
            splits[part] = _find_best_split(counts, *part)
    chosen = np.unique(np.array(cuts, float))
    if len(values) > _MOST_CODES or (values % 1).any():
        return chosen
    # Whole numbers may be codes, whose order means nothing. Then each needs its own bin.
    by_value = np.bincount(places * n_classes + classes, weights, len(values) * n_classes)
    by_value = by_value.reshape(-1, n_classes)
    by_bin = np.add.reduceat(by_value, np.unique(np.append(0, values.searchsorted(chosen))))
    return values[1:] if _weigh(by_value) > _weigh(by_bin) + _NATS_FOR_CODES else chosen


def _weigh(counts: Array) -> float:
    """Return the evidence of the counts (groups, classes), under the best of some priors."""
    counts = counts[:, counts.any(axis=0)]
    priors = np.outer(_PRIOR_ROWS, counts.sum(axis=0) / counts.sum())[:, None]
    of_cells = (gammaln(counts + priors) - gammaln(priors)).sum(axis=2)
    of_groups = gammaln((counts + priors).sum(axis=2)) - gammaln(priors.sum(axis=2))
    return float((of_cells - of_groups).sum(axis=1).max())
