"""Finding the columns that are sums, multiples or products of others.

A regression on some rows suggests a formula, and it counts if with simple factors it holds in every
row, up to the rounding of its result. A product is a sum of logarithms.
"""

from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._rules.grid import FEWEST_ROWS
from skbn._rules.relations import Formula

DOUBLE, SINGLE = 1e-12, 3e-7  # what a few operations lose of a float of each kind
_OF_ROUNDING = 0.4  # of a step: a little more than the spread that rounding leaves
_NEARLY_EXACT = 0.1  # of a result's spread, beyond which rounding could hide any relation
_LEAST_RESIDUAL = 1e-5  # of its spread, below which a regression cannot tell
_WORTH_A_TERM = 0.97  # of the residuals, if nothing has shown that there is a formula
_ROWS_PER_CODE = 4  # for each column, if categories of whole numbers are to be tried too
_LEAST_SLOPE = 1e-4  # standardised, of a term in the regression on all the other columns
_FEWEST_UNUSUAL = 10  # rows in which the result is off its median
_DENOMINATORS = 10 ** np.arange(7)  # of the factors that are tried, from the simplest on
_MOST_OF_SEVERAL = 100  # the same, in a sum; a finer one would be a fitted model's


class Quantity(NamedTuple):
    """A column that can be compared and added."""

    cells: Array  # float64 (rows,), or codes if it has levels
    levels: Array | None = None
    step: float = 0.0
    precision: float = DOUBLE
    kind: str = "number"  # only those of one kind have an order

    @property
    def is_ranked(self) -> bool:
        """Whether it is more than a flag. The levels end with that of a missing value."""
        return self.levels is None or len(self.levels) > 3

    def take(self, rows: slice) -> Array:
        return self.cells[rows] if self.levels is None else self.levels[self.cells[rows]]


def find_formulas(quantities: Mapping[Hashable, Quantity], screened: Array) -> Iterator[Formula]:
    """`screened` is (quantities, some rows). A result is no term of a later formula."""
    names, columns = list(quantities), list(quantities.values())
    steps, is_open = np.array([column.step for column in columns]), np.ones(len(names), bool)
    is_coded = np.array([column.levels is not None for column in columns])
    if len(names) * _ROWS_PER_CODE > screened.shape[1]:  # rare states would add up by chance
        is_open &= ~is_coded
    if is_open.sum() < 2:
        return
    with np.errstate(all="ignore"):
        logs = np.log(np.where(screened > 0, screened, np.nan))
        sizes = np.nan_to_num(np.abs(screened)).mean(axis=1)
        roundings = np.where(is_coded, 0, steps)
        of_logs = roundings * np.fmax.reduce(np.exp(-logs), axis=1)
    for is_product, cells, margins in (False, screened, roundings), (True, logs, of_logs):
        is_usable = is_open & ((~np.isnan(cells)).sum(axis=1) >= FEWEST_ROWS)
        if is_product:  # flags, and numbers of both signs, are not tried as factors
            is_usable &= [column.is_ranked for column in columns]
            is_usable &= ~(screened < 0).any(axis=1) & (not is_coded.all())
        regressions = _Regressions(cells, margins, is_usable)
        # An exact formula is better than a rounded one. Its result needs the finest step of all.
        for is_rounded in False, True:
            for place in sorted(regressions.suspects, key=lambda p: (steps[p], -sizes[p])):
                fit = regressions.fit(place, is_open, is_rounded) if is_open[place] else None
                if fit is None:
                    continue
                rough = Formula(names[place], tuple(names[t] for t in fit), (*fit.values(),), 0.0)
                if formula := _simplify(
                    rough._replace(is_product=is_product), quantities, is_rounded
                ):
                    is_open[place] = False
                    yield formula


class _Regressions:
    """Those of some columns on as few of the others as explain them."""

    def __init__(self, cells: Array, roundings: Array, is_usable: Array) -> None:
        """`cells` are (columns, rows), and each column was rounded to so much."""
        is_known = ~np.isnan(cells)
        with np.errstate(all="ignore"):
            n_known = is_known.sum(axis=1)
            centred = cells - (np.nansum(cells, axis=1) / n_known)[:, None]
            self._spreads = np.sqrt(np.nansum(centred**2, axis=1) / n_known)
            self._cells = centred / self._spreads[:, None]
            self._allowed = (_OF_ROUNDING * roundings / self._spreads).clip(
                _LEAST_RESIDUAL, _NEARLY_EXACT
            )
        self._is_usable = is_usable & (self._spreads > 0) & (self._spreads < np.inf)
        usable = np.flatnonzero(self._is_usable)
        complete = self._cells[usable][:, is_known[usable].all(axis=0)]
        self._is_screened = complete.shape[1] >= len(usable) + FEWEST_ROWS / 2
        self._relatives: dict[int, Array] = {}  # the columns that a suspect may be made of
        # With more columns than rows, each is a sum of the others.
        if not 1 < len(usable) <= cells.shape[1] - FEWEST_ROWS / 2:
            usable = usable[:0]
        elif self._is_screened:
            covariance = np.cov(complete) + np.eye(len(usable)) * _LEAST_RESIDUAL**2 / 100
            precision = np.linalg.inv(covariance)
            is_suspect = 1 / precision.diagonal() <= self._allowed[usable] ** 2
            for row in np.flatnonzero(is_suspect).tolist():
                slopes = np.abs(precision[row]) / precision[row, row]
                self._relatives[usable[row]] = usable[slopes > _LEAST_SLOPE]
            usable = usable[is_suspect]
        self.suspects: list[int] = usable.tolist()

    def fit(self, place: int, is_open: Array, is_rounded: bool) -> dict[int, float] | None:
        """Return the factor of each term, or None if they do not explain the column."""
        allowed = self._allowed[place] if is_rounded else _LEAST_RESIDUAL
        if is_rounded and allowed == _LEAST_RESIDUAL and not self._is_screened:
            return None  # that has been tried
        is_offered, terms = self._is_usable & is_open, list[int]()
        is_offered[place] = False
        if self._is_screened:  # those that explained it may since have become results
            is_offered &= np.isin(np.arange(len(is_open)), self._relatives[place])
            if self._regress(place, np.flatnonzero(is_offered).tolist())[1].std() > allowed:
                return None
        rows, residuals, _ = self._regress(place, terms)
        while (before := residuals.std()) > allowed:
            offered = np.flatnonzero(is_offered)
            if not len(offered):
                return None
            others = self._cells[np.ix_(offered, rows)]
            is_known, others = ~np.isnan(others), np.nan_to_num(others)
            squares = (others**2).sum(axis=1) * (is_known @ residuals**2)
            terms.append(offered[((others @ residuals) ** 2 / (squares + DOUBLE)).argmax()])
            is_offered[terms[-1]] = False
            rows, residuals, _ = self._regress(place, terms)
            if len(rows) < len(terms) + FEWEST_ROWS / 2:
                return None
            if not self._is_screened and residuals.std() > _WORTH_A_TERM * before:
                return None
        for term in terms[:-1]:  # later ones may have made it needless
            if self._regress(place, fewer := [t for t in terms if t != term])[1].std() <= allowed:
                terms = fewer
        terms.sort()
        factors = self._regress(place, terms)[2] * self._spreads[place] / self._spreads[terms]
        return dict(zip(terms, factors.tolist(), strict=True)) or None

    def _regress(self, place: int, terms: list[int]) -> tuple[Array, Array, Array]:
        """Return the rows that have all these columns, their residuals, and the slopes."""
        cells = self._cells[[place, *terms]]
        rows = np.flatnonzero(~np.isnan(cells).any(axis=0))
        design = np.vstack([cells[1:, rows], np.ones(len(rows))]).T
        slopes = np.linalg.lstsq(design, cells[0, rows], rcond=None)[0]
        return rows, cells[0, rows] - design @ slopes, slopes[:-1]


def _simplify(
    rough: Formula, quantities: Mapping[Hashable, Quantity], is_rounded: bool
) -> Formula | None:
    """Return the formula with the simplest factors and constant that holds in every row."""
    members = [quantities[name] for name in rough.members]
    numbers = np.array([member.take(slice(None)) for member in members])
    numbers = numbers[:, ~np.isnan(numbers).any(axis=0)]
    result, by_name = numbers[-1], dict(zip(rough.members, numbers, strict=True))
    if np.count_nonzero(result != np.median(result)) < _FEWEST_UNUSUAL:
        return None
    slack = members[-1].step / 2
    rough = rough._replace(precision=max(member.precision for member in members))
    finest_factor = _DENOMINATORS[-1] if len(rough.terms) == 1 else _MOST_OF_SEVERAL
    if rough.is_product:  # its powers are whole
        finest_factor = 1
    for denominator in _DENOMINATORS[finest_factor >= _DENOMINATORS].tolist():
        factors = tuple(_approximate(factor, denominator) for factor in rough.factors)
        if not all(factors):
            continue
        formula = rough._replace(factors=factors, constant=float(rough.is_product))
        if rough.is_product:
            with np.errstate(all="ignore"):
                constant = np.nanmedian(result / formula.evaluate(by_name))
        else:
            constant = (result - formula.evaluate(by_name)).mean()
        if not np.isfinite(constant):
            return None
        for finest in _DENOMINATORS.tolist():
            formula = formula._replace(constant=_approximate(constant, finest))
            if not formula._replace(slack=is_rounded * slack).mark_broken(by_name).any():
                return formula._replace(slack=slack)
    return None


def _approximate(number: float, denominator: int) -> float:
    return float(Fraction(number).limit_denominator(denominator))
