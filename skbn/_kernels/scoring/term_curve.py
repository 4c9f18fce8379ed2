"""The terms of weighted counts, read off a piecewise cubic: several times sooner than lgamma.

The leading bits of a double name its piece, and the others say where in the piece it lies. The
error is below 1e-10 of the count.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from skbn._kernels.intrinsics import bits_of
from skbn._kernels.jit import Array, InOut, as_index, inlined
from skbn._kernels.scoring.statistics import FINEST_UNIT

_PIECE_BITS = 7  # per doubling; one more divides the error by 16, and doubles the cache's load
_PLACE_BITS = 52 - _PIECE_BITS
_FIRST_PIECE = int(np.float64(FINEST_UNIT).view(np.int64)) >> _PLACE_BITS
_N_PIECES = 100 << _PIECE_BITS  # up to 2**60
_N_TABLES = 256  # one for each prior in use; they are made again if there are more


class TermCurve(NamedTuple):
    """A table here is only a prior count, with its own lgamma."""

    pieces: Array  # float64 (_N_PIECES, 4): coefficients, the constant first
    priors: Array  # float64 (tables,)
    offsets: Array  # float64 (tables,): the curve at the prior count
    n_used: Array  # int64 (1,): of the tables
    unit: float  # the weight that a count of 1 stands for
    grid: float


@cache
def _fit_pieces(has_prior: bool) -> Array:
    """Return the cubics that match the value and slope of lgamma, or x log x, at their ends."""
    knots = (np.arange(_FIRST_PIECE, _FIRST_PIECE + _N_PIECES + 1) << _PLACE_BITS).view(np.float64)
    values = gammaln(knots) if has_prior else knots * np.log(knots)
    slopes = digamma(knots) if has_prior else np.log(knots) + 1
    rise, left, right = np.diff(values), slopes[:-1] * np.diff(knots), slopes[1:] * np.diff(knots)
    return np.column_stack(
        [values[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise]
    )


def new_term_curve(has_prior: bool, unit: float, grid: float) -> TermCurve:
    priors, offsets = np.empty((2, _N_TABLES))
    return TermCurve(_fit_pieces(has_prior), priors, offsets, np.zeros(1, np.int64), unit, grid)


@inlined
def _read_off(terms: TermCurve, table: int, count: int, per_grid: float) -> float:
    """Return the term in steps of the grid. A count of 0 takes no branch: it is too common."""
    bits = bits_of(terms.priors[table] + max(count, 1) * terms.unit)
    piece = as_index((bits >> _PLACE_BITS) - _FIRST_PIECE)
    place = (bits & (2**_PLACE_BITS - 1)) * 2.0**-_PLACE_BITS
    value = terms.pieces[piece, 2] + place * terms.pieces[piece, 3]
    value = terms.pieces[piece, 0] + place * (terms.pieces[piece, 1] + place * value)
    return np.rint((value - terms.offsets[table]) * per_grid) * min(count, 1)


def find_table(terms: TermCurve, prior: float, largest_count: int, n_wanted: int) -> int:
    if terms.n_used[0] + n_wanted > _N_TABLES:
        terms.n_used[0] = 0
    table = terms.n_used[0]
    terms.priors[table], terms.offsets[table] = prior, math.lgamma(prior) if prior else 0.0
    terms.n_used[0] += 1
    return table


def sum_terms(
    terms: TermCurve,
    table: int,
    counts: Array,  # uint32 (any,): in units
    largest_count: int,
) -> float:
    total, per_grid = 0.0, 1 / terms.grid
    for index in range(len(counts)):
        total += _read_off(terms, as_index(table), counts[index], per_grid)
    return total * terms.grid


def add_terms(
    terms: TermCurve,
    tables: Array,  # uint32 (variables,): the table of each
    counts: Array,  # uint32 (the first few variables,): in units
    largest_count: int,
    sums: InOut,  # float64 (variables,): each gets the term of its count added
) -> None:
    per_grid = 1 / terms.grid
    for index in range(len(counts)):
        sums[index] += _read_off(terms, tables[index], counts[index], per_grid) * terms.grid
