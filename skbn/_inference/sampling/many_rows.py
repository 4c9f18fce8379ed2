"""Answers for many rows at once: their likelihoods, and the distributions of their gaps."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._inference.batches import split_evenly
from skbn._inference.sampling.draws import Draws, normalise, weigh_whole_families
from skbn._inference.sampling.gaps import Gaps, Layout, find_gaps
from skbn._inference.sampling.mixtures import condense, mix
from skbn._inference.sampling.streams import Streams
from skbn._inference.sampling.sums import sum_out
from skbn._kernels.jit import Array
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_SHARED_STREAMS = Streams(0, shared=True)
_LIKELIHOOD_DRAWS, _FEWEST_WORTH = 128, 2.0  # below that worth, one draw has most of the weight
_SETTLED_DRAWS, _N_SWEEPS = 16, 2  # of a row, from which one is taken or a pilot is made
_ISLAND_DRAWS = 12  # each row has two islands, whose difference shows the error
_DETAILED_DRAWS = 32  # in an island, since a quantile takes more than a mean
_LED_DRAWS = 512  # since each value that follows a pilot wastes half of them
_BLIND_DRAWS = 256  # in an island, if a node lists no outcomes to steer by
_LARGE_ERROR = 0.25  # of the variance that the answer itself has
_DRAWS_AT_ONCE = 2**15  # bounds the copies of the rows


class Marginal(NamedTuple):
    """The distribution of one variable in some rows."""

    name: Hashable
    rows: Array  # their numbers
    cells: Array  # (outcomes, rows), or one column for all rows
    shares: Array  # float64 (outcomes, rows); NaN in a row that is impossible

    @property
    def means(self) -> Array:
        return (self.cells * self.shares).sum(axis=0)


def _start(
    layout: Layout,
    rows: Table,
    gaps: Gaps,
    is_chosen: Array,
    n_islands: int,
    n_each: int,
    streams: Streams = _SHARED_STREAMS,
) -> Iterator[tuple[Array, Draws]]:
    """Yield the numbers of some of the chosen rows, and their draws, which are not yet filled."""
    for part in split_evenly(np.flatnonzero(is_chosen), _DRAWS_AT_ONCE // (n_islands * n_each)):
        yield part, Draws(layout, rows.take(part), gaps.take(part), streams, n_islands, n_each)


def _sort_rows(layout: Layout, gaps: Gaps) -> tuple[Array, Array, Array]:
    """Mark the rows to sum over, those to draw, and those to draw blindly."""
    is_blind = np.zeros(gaps.is_open.shape[1], bool)
    for place in np.flatnonzero(gaps.is_open.any(axis=1)).tolist():
        if not layout.lists_outcomes(place):
            is_blind |= gaps.is_open[place]
    n_open = gaps.is_open.sum(axis=0)
    return (n_open > 0) & (n_open <= 2) & ~is_blind, (n_open > 2) & ~is_blind, is_blind


def _settle(draws: Draws) -> Draws:
    """Fill them, and move them until they are about as the evidence has them."""
    draws.fill(is_guided=True)
    draws.even_out()
    draws.pull_back()
    draws.run_sweeps(_N_SWEEPS)
    return draws


def mark_led_rows(layout: Layout, gaps: Gaps) -> Array:
    """Mark those that need a pilot, since slices miss a value that another follows sharply."""
    return layout.mark_sharply_followed(gaps).any(axis=0) & ~_sort_rows(layout, gaps)[2]


def make_pilot(layout: Layout, rows: Table, gaps: Gaps) -> Draws:
    return _settle(Draws(layout, rows, gaps, _SHARED_STREAMS, 1, _SETTLED_DRAWS))


def weigh_rows(layout: Layout, rows: Table) -> Array:
    """Return the log-likelihood of what is observed in each row."""
    gaps, n_unsure = find_gaps(layout, rows, None), 0
    found = weigh_whole_families(layout, rows, gaps.is_observed)
    is_summed, is_drawn, is_blind = _sort_rows(layout, gaps)
    is_led = mark_led_rows(layout, gaps)
    for summed in sum_out(layout, rows, gaps, is_summed & ~is_led):
        if summed.log_totals is not None:
            found[summed.rows] += summed.log_totals
    for is_chosen, n_each in (
        (is_drawn & ~is_led, _LIKELIHOOD_DRAWS),
        (is_led, _LED_DRAWS),
        (is_blind, 2 * _BLIND_DRAWS),
    ):
        for part, draws in _start(layout, rows, gaps, is_chosen, 1, n_each):
            draws.fill(
                True,
                make_pilot(layout, rows.take(part), draws.gaps) if is_chosen is is_led else None,
            )
            found[part] += normalise(draws.log_weights.T)[1] - np.log(n_each)
            n_unsure += int((draws.count_worth() < _FEWEST_WORTH).sum())
    if n_unsure:
        warn(
            f"{n_unsure:,} rows lack several values that the rest of the row says much about, so "
            "their likelihood rests on one useful draw, and is probably too low.",
            ApproximationWarning,
        )
    return found


def complete_rows(layout: Layout, rows: Table, wanted: Sequence[Hashable], seed: int) -> Table:
    """Return the rows with one joint draw of the wanted values that they lack."""
    gaps, streams = find_gaps(layout, rows, wanted), Streams(seed, shared=False)
    completed = rows.copy()
    is_summed, is_drawn, is_blind = _sort_rows(layout, gaps)
    for is_chosen, n_each in (is_summed | is_drawn, _SETTLED_DRAWS), (is_blind, _BLIND_DRAWS):
        for part, draws in _start(layout, rows, gaps, is_chosen, 1, n_each, streams):
            _settle(draws)
            taken = n_each * np.arange(len(part)) + streams.stream().integers(
                n_each, size=len(part)
            )
            for name in wanted:
                completed[name][part] = draws.rows[name][taken]
            streams.renew()
    return completed


def find_marginals(
    layout: Layout, rows: Table, wanted: Sequence[Hashable], is_detailed: bool = False
) -> Iterator[Marginal]:
    """Yield the distribution of each wanted variable in the rows that lack it, some at a time.

    Unless it `is_detailed`, the cells of a number may have no more than its mean and variance.
    """
    gaps = find_gaps(layout, rows, wanted)
    is_summed, is_drawn, is_blind = _sort_rows(layout, gaps)
    for place, numbers, cells, shares, _ in sum_out(layout, rows, gaps, is_summed, is_detailed):
        if layout.names[place] in wanted:
            yield Marginal(layout.names[place], numbers, cells, shares)

    doubts = {name: np.zeros(2) for name in wanted}
    n_guided = _DETAILED_DRAWS if is_detailed else _ISLAND_DRAWS
    for is_chosen, n_each in (is_drawn, n_guided), (is_blind, _BLIND_DRAWS):
        for part, draws in _start(layout, rows, gaps, is_chosen, 2, n_each):
            for name, members, cells, halves in _estimate_twice(draws, wanted, is_detailed):
                doubts[name] += _measure_doubt(cells, halves, name in rows.header.coded_index)
                yield Marginal(name, part[members], cells, halves.mean(axis=0))
    if unsure := [
        name for name, (error, spread) in doubts.items() if error > _LARGE_ERROR * spread
    ]:
        warn(
            f"The answers for {unsure} come from few draws, whose error is over half of the "
            "answers' own spread. Values that nearly settle each other are missing together. "
            "query takes more draws, for one row.",
            ApproximationWarning,
        )


def _estimate_twice(
    draws: Draws, wanted: Sequence[Hashable], is_detailed: bool
) -> Iterator[tuple[Hashable, Array, Array, Array]]:
    """Yield a variable, its rows, its cells, and their shares (2, cells, rows) in each island.

    These are means of the distributions that Gibbs sweeps draw from, and not of the draws.
    """
    layout, n_each = draws.layout, draws.per_row // 2
    draws.fill(is_guided=True)
    is_possible = draws.log_weights.reshape(-1, draws.per_row).max(axis=1) > -np.inf
    draws.even_out()
    draws.pull_back()
    places = {layout.places[name] for name in wanted}
    found: dict[int, list[list[tuple[Array, Array]]]] = {}  # by variable, sweep and batch
    for sweep in range(_N_SWEEPS):
        for place, (_, (cells, *_), shares, _) in draws.sweep():
            if place not in places:
                continue
            if layout.is_number(place):
                cells, shares = condense(cells, shares, is_detailed)
            found.setdefault(place, [[] for _ in range(_N_SWEEPS)])[sweep].append((cells, shares))
    for place in sorted(places):
        name, members = layout.names[place], np.flatnonzero(draws.gaps.is_open[place])
        if not len(members):
            continue
        if place in found:
            cells, halves = _join_sweeps(found.pop(place), len(members), layout.is_number(place))
        else:
            cells = draws.rows[name].reshape(-1, draws.per_row)[members].T
            is_first = cells.argsort(axis=0) < n_each
            cells, halves = np.sort(cells, axis=0), np.array([is_first, ~is_first]) / n_each
        yield name, members, cells, np.where(is_possible[members], halves, np.nan)


def _join_sweeps(
    sweeps: list[list[tuple[Array, Array]]], n_rows: int, is_number: bool
) -> tuple[Array, Array]:
    """Return the cells, and their shares in each island, from the batches of each sweep."""

    def gather(field: int) -> Array:
        """Return (outcomes, rows, the draws of each sweep)."""
        joined = [np.hstack([batch[field] for batch in batches]) for batches in sweeps]
        return np.concatenate([each.reshape(len(each), n_rows, -1) for each in joined], axis=2)

    cells, shares = gather(0) if is_number else sweeps[0][0][0], gather(1)
    in_first = np.tile(
        np.arange(shares.shape[2] // len(sweeps)) < shares.shape[2] // (2 * len(sweeps)),
        len(sweeps),
    )
    halves = [mix(cells, shares * (is_in / is_in.sum())) for is_in in (in_first, ~in_first)]
    return halves[0][0], np.array([half[1] for half in halves])


def _measure_doubt(cells: Array, halves: Array, is_coded: bool) -> tuple[float, float]:
    """Return the sums over the rows of the answer's squared error, and of its variance."""
    shares, errors = halves.mean(axis=0), (halves[0] - halves[1]) / 2
    if is_coded:  # an answer that is nearly certain is not held to a tiny error
        return (errors**2).sum(), (1.02 - (shares**2).sum(axis=0)).sum()
    centred = cells - (cells * shares).sum(axis=0)
    return ((centred * errors).sum(axis=0) ** 2).sum(), (centred**2 * shares).sum() + 1e-300
