"""Keeping or binning the numbers of a continuous training column."""

from collections.abc import Hashable

import numpy as np

from skbn._data.bins import Bins
from skbn._data.cuts import choose_n_bins, cut_by_class, cut_by_weight
from skbn._data.table import MISSING, Variable
from skbn._data.tally import FEWEST_SHARING, Tally, round_off
from skbn._kernels.jit import Array
from skbn._schema.cells import factorize
from skbn._schema.columns import Columns
from skbn._schema.options import ColumnOptions, read_cuts
from skbn._schema.reading import Reading, TrainingColumn, list_intervals
from skbn._schema.times import Clock
from skbn._schema.wild import tame

_TRACE = 1e-9  # of a row, which keeps its value within the range


class ContinuousReader:
    def __init__(self, columns: Columns, options: ColumnOptions) -> None:
        self._columns, self._options = columns, options
        self._classes = None  # the number of each row's class, if there is one
        if (target := options.target) is not None and target not in options.measurements:
            self._classes = factorize(target, columns.values[columns.names.index(target)]).indices

    def read(self, name: Hashable, numbers: Array, clock: Clock | None = None) -> TrainingColumn:
        is_known = ~np.isnan(numbers)
        n_known = int(np.count_nonzero(is_known))
        reading = Reading(n_missing=len(numbers) - n_known)
        if not n_known:
            return TrainingColumn(reading, Variable(name, ()), np.full(len(numbers), MISSING))
        if n_known < FEWEST_SHARING and not np.ptp(numbers[is_known]):
            # Its mean would be the value of one row.
            numbers = np.where(is_known, round_off(numbers[is_known][:1]), np.nan)
        if clock is not None:
            note = "durations, in days" if clock.is_duration else "dates, in days"
            reading = reading._replace(clock=clock, note=note)
        if self._options.keeps(name):
            tamed, n_wild = tame(numbers) if self._options.is_additive else (numbers, 0)
            note = f"wild values moved to the end of the range: {n_wild}"
            return TrainingColumn(reading, numbers=tamed, given=numbers).noting(note, n_wild > 0)
        rule, columns = self._options.bin_rules[name], self._columns
        cuts = read_cuts(name, rule, clock) if isinstance(rule, tuple) else rule
        bins = fit_bins(numbers, cuts, columns.weights, columns.is_set.get(name), self._classes)
        variable = Variable(name, list_intervals(bins), bins)
        return TrainingColumn(reading, variable, bins.locate(numbers), numbers, given=numbers)


def fit_bins(
    numbers: Array,
    rule: Array | int | None,
    weights: Array | None = None,
    is_set: Array | None = None,
    classes: Array | None = None,
) -> Bins:
    """`rule` is the cuts, their number, or None to have that chosen."""
    tally, cuts = Tally.of(numbers, weights), np.empty(0)
    values, masses, _ = tally
    if isinstance(rule, np.ndarray):
        cuts = rule
    elif rule is None and classes is not None:
        rows = np.flatnonzero(~np.isnan(numbers) & (classes != MISSING))
        row_weights = np.ones(len(rows)) if weights is None else weights[rows]
        if rows.size:
            places = values.searchsorted(numbers[rows])
            cuts = cut_by_class(values, places, classes[rows], row_weights)
    # A continuous variable that tells nothing of the class by itself may still do so beside others.
    if not cuts.size:
        n_bins = rule if isinstance(rule, int) else choose_n_bins(masses.sum())
        cuts = cut_by_weight(values, masses, n_bins)
    if is_set is not None:  # values that were set must not shape a bin that has others
        free = Tally.of(numbers, ~is_set * (1.0 if weights is None else weights)).weights
        codes = cuts.searchsorted(values, "right")
        masses = np.where(np.bincount(codes, free)[codes] > 0, free + _TRACE * masses, masses)
    return Bins.around(cuts, tally._replace(weights=masses))
