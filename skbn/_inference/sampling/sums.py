"""Exact answers for the rows that have one or two open values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._inference.batches import split_evenly
from skbn._inference.sampling.draws import Draws, normalise, weigh_whole_families
from skbn._inference.sampling.gaps import Gaps, Layout
from skbn._inference.sampling.mixtures import condense, mix
from skbn._inference.sampling.streams import Streams
from skbn._kernels.jit import Array

_FINENESS, _PAIR_FINENESS = 3, 2  # slices of a bin; a pair costs their square
_ROWS_AT_ONCE = 2**14  # bounds the memory of their outcomes


class Sum(NamedTuple):
    """The distribution of one variable in some rows."""

    place: int
    rows: Array  # their numbers
    cells: Array  # (outcomes, rows), or one column for all rows
    shares: Array  # float64 (outcomes, rows); NaN in a row that is impossible
    # float64 (rows,): the likelihood of the families with open values; for one of a pair, None
    log_totals: Array | None


def sum_out(
    layout: Layout, rows: Table, gaps: Gaps, is_chosen: Array, is_detailed: bool = False
) -> Iterator[Sum]:
    """Each of the chosen rows must have one or two open values, whose nodes list outcomes.

    Unless it `is_detailed`, the cells of a number may have no more than its mean and variance.
    """
    n_open, firsts = gaps.is_open.sum(axis=0), gaps.is_open.argmax(axis=0)
    for part in split_evenly(np.flatnonzero(is_chosen & (n_open == 1)), _ROWS_AT_ONCE):
        for found in _sum_one(layout, rows.take(part), gaps.take(part), _FINENESS):
            yield found._replace(rows=part[found.rows])
    is_pair = is_chosen & (n_open == 2)
    for first in np.unique(firsts[is_pair]).tolist():
        n_outcomes = rows.header.count_states(layout.names[first]) or 100
        chosen = np.flatnonzero(is_pair & (firsts == first))
        for part in split_evenly(chosen, _ROWS_AT_ONCE // n_outcomes + 1):
            for found in _sum_two(layout, rows.take(part), gaps.take(part), first, is_detailed):
                yield found._replace(rows=part[found.rows])


def _sum_one(layout: Layout, rows: Table, gaps: Gaps, fineness: int) -> Iterator[Sum]:
    for place, weighed in Draws(layout, rows, gaps, Streams(0, True), 1, 1).sum_over(fineness):
        yield Sum(place, weighed.draws, weighed.outcomes.cells, weighed.shares, weighed.log_totals)


def _sum_two(
    layout: Layout, rows: Table, gaps: Gaps, first: int, is_detailed: bool
) -> Iterator[Sum]:
    """Copy each row for every outcome of its `first` open variable, and sum over the second."""
    outcomes = layout.nodes[first].list_outcomes(rows, _PAIR_FINENESS)
    assert outcomes is not None
    n_copies, everyone = len(outcomes.cells), np.arange(rows.n_rows)
    copies, left = rows.take(everyone.repeat(n_copies)), gaps.take(everyone.repeat(n_copies))
    copies[layout.names[first]][:] = np.broadcast_to(
        outcomes.cells, outcomes.log_masses.shape
    ).T.ravel()
    left.is_observed[first], left.is_open[first] = True, False
    log_weights = outcomes.log_masses.T.flatten()
    log_weights += weigh_whole_families(layout, copies, left.is_observed, layout.children[first])

    parts: dict[int, list[Sum]] = {}
    for found in _sum_one(layout, copies, left, _PAIR_FINENESS):
        log_weights[found.rows] += found.log_totals
        cells, shares = found.cells, np.nan_to_num(found.shares)
        if layout.is_number(found.place):
            cells, shares = condense(cells, shares, is_detailed)
        parts.setdefault(found.place, []).append(found._replace(cells=cells, shares=shares))
    shares, log_totals = normalise(log_weights.reshape(-1, n_copies).T)
    yield Sum(first, everyone, outcomes.cells, shares, log_totals)
    for second, sums in parts.items():
        members = np.flatnonzero(gaps.is_open[second])
        shape = -1, len(members), n_copies
        given = np.hstack([found.shares for found in sums]).reshape(shape) * shares[:, members].T
        cells = sums[0].cells[:, :1]
        if layout.is_number(second):
            cells = np.hstack([found.cells for found in sums]).reshape(shape)
        yield Sum(second, members, *mix(cells, given), None)
