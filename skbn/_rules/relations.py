"""The rules that tie several columns together.

They see every column as floats, with NaN for a missing value, which breaks no rule. A state stands
for itself if all are whole numbers, and otherwise for its code.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from skbn._data.table import States
from skbn._kernels.jit import Array

Numbers = Mapping[Hashable, Array]  # float64 (rows,) of each column
Spans = Mapping[Hashable, Array]  # float64 (2, rows): the least and the greatest that each may be
Limits = Iterator[tuple[Hashable, Array | float, Array | float]]  # a column, a floor and a ceiling


def are_counts(states: States) -> bool:
    return all(state is None or (isinstance(state, int) and abs(state) < 2**53) for state in states)


def list_levels(states: States) -> Array:
    """Return the float that stands for each state, and then NaN for the code of a missing value."""
    is_count = are_counts(states)
    levels = [None if s is None else s if is_count else code for code, s in enumerate(states)]
    return np.array([*levels, None], float)


class Order(NamedTuple):
    smaller: Hashable
    larger: Hashable
    gap: float  # the least difference: a step if the two were never equal, or else 0

    @property
    def members(self) -> tuple[Hashable, ...]:
        return self.smaller, self.larger

    def mark_broken(self, numbers: Numbers) -> Array:
        # Half the gap tells equal values from neighbours, whatever the rounding.
        return numbers[self.smaller] + self.gap / 2 > numbers[self.larger]

    def limit(self, spans: Spans) -> Limits:
        yield self.smaller, -np.inf, spans[self.larger][1] - self.gap
        yield self.larger, spans[self.smaller][0] + self.gap, np.inf


class Formula(NamedTuple):
    """The result is `constant + Σ factor * term`, or as a product `constant * Π term ** factor`."""

    result: Hashable
    terms: tuple[Hashable, ...]
    factors: tuple[float, ...]
    constant: float
    is_product: bool = False
    slack: float = 0.0  # half of the step that the result is rounded to
    precision: float = 0.0  # of the floats, as a share of their size

    @property
    def members(self) -> tuple[Hashable, ...]:
        return *self.terms, self.result

    def evaluate(self, numbers: Numbers) -> Array:
        pairs = zip(self.terms, self.factors, strict=True)
        if not self.is_product:
            return self.constant + np.sum([factor * numbers[term] for term, factor in pairs], 0)
        with np.errstate(all="ignore"):
            return self.constant * np.prod([numbers[term] ** power for term, power in pairs], 0)

    def mark_broken(self, numbers: Numbers) -> Array:
        sizes = np.abs(result := numbers[self.result])
        for term, factor in () if self.is_product else zip(self.terms, self.factors, strict=True):
            sizes += np.abs(factor * numbers[term])
        return np.abs(result - self.evaluate(numbers)) > self.slack + self.precision * sizes

    def limit(self, spans: Spans) -> Limits:
        return self._limit_product(spans) if self.is_product else self._limit_sum(spans)

    def _limit_sum(self, spans: Spans) -> Limits:
        factors = (*self.factors, -1.0)  # with which the members and the constant add up to zero
        parts = [
            factor * spans[member][:: 1 if factor > 0 else -1]
            for member, factor in zip(self.members, factors, strict=True)
        ]
        margins = self.constant + np.array([[-self.slack], [self.slack]])
        # The sums of the parts before and after each, since an infinite one cannot be subtracted.
        none = np.zeros_like(parts[0])
        before, after = np.cumsum([none, *parts[:-1]], 0), np.cumsum([none, *parts[:0:-1]], 0)
        for member, factor, others in zip(self.members, factors, before + after[::-1], strict=True):
            floor, ceiling = ((others + margins) / -factor)[:: -1 if factor > 0 else 1]
            yield member, floor, ceiling

    def _limit_product(self, spans: Spans) -> Limits:
        """Only a member whose fellows are all settled is limited."""
        settled = {m: np.where(np.equal(*spans[m]), spans[m][0], np.nan) for m in self.members}
        margins = np.array([[-self.slack], [self.slack]])
        floor, ceiling = self.evaluate(settled) + margins
        yield self.result, floor, ceiling
        for term, power in zip(self.terms, self.factors, strict=True):
            of_others = self.evaluate(settled | {term: np.ones_like(settled[term])})
            with np.errstate(all="ignore"):
                ends = ((settled[self.result] + margins) / of_others) ** (1 / power)
            floor, ceiling = np.where(np.isfinite(ends), np.sort(ends, axis=0), np.nan)
            yield term, floor, ceiling


class Fixing(NamedTuple):
    """Some states of a category each leave another column only one value."""

    source: Hashable
    target: Hashable
    keys: tuple[float, ...]  # those states, rising
    values: tuple[float, ...]

    @property
    def members(self) -> tuple[Hashable, ...]:
        return self.source, self.target

    def look_up(self, states: Array) -> Array:
        """Return the target's value for each, or NaN where it is open."""
        places = np.searchsorted(self.keys[:-1], states)
        return np.where(np.take(self.keys, places) == states, np.take(self.values, places), np.nan)

    def mark_broken(self, numbers: Numbers) -> Array:
        return np.abs(self.look_up(numbers[self.source]) - numbers[self.target]) > 0

    def limit(self, spans: Spans) -> Limits:
        low, high = spans[self.source]
        fixed = self.look_up(np.where(low == high, low, np.nan))
        yield self.target, fixed, fixed


Relation = Order | Formula | Fixing
