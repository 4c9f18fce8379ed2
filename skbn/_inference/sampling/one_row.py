"""Weighted draws that complete one row of evidence, with as much effort as that row needs."""

import copy
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._inference.sampling.draws import Draws
from skbn._inference.sampling.gaps import Gaps, Layout
from skbn._inference.sampling.many_rows import make_pilot, mark_led_rows
from skbn._inference.sampling.streams import Streams
from skbn._kernels.jit import Array
from skbn._scores.moments import group_rows
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

N_ISLANDS, ROUGH_DRAWS = 20, 100  # in each island; these also try out a way to draw
# Shares of the usual number of draws.
_WORTH_GUIDING, _WORTH_AIMED_AT, _WORTH_A_WARNING = 0.25, 0.15, 0.05
_MOST_DRAWS, _MOST_CELLS = 100_000, 2_000_000  # of open values, which take a few seconds
_MOST_LED = 6  # values that follow a pilot, since each of them wastes half of the draws
_BLUR = 0.03  # of a number's spread
_CLEAR_MODE = 50  # draws that the commonest joint state must be worth, to be no chance
_N_COPIES, _MOST_TURNS = 100, 4  # of the numbers, and of the search for a rarer one


class _Way(NamedTuple):
    """A way to guide the draws by the evidence."""

    layout: Layout
    pilot: Draws | None = None


def draw_weighted(layout: Layout, row: Table, gaps: Gaps, streams: Streams, n_each: int) -> Draws:
    def draw(way: _Way | None, n_taken: int) -> tuple[Draws, float]:
        draws = Draws(way.layout if way else layout, row, gaps, streams, N_ISLANDS, n_taken)
        draws.fill(way is not None, way.pilot if way else None)
        return draws, float(np.nan_to_num(draws.count_worth()[0]))

    def try_out(way: _Way) -> tuple[_Way, float]:
        """Also return what one more draw in each island would be worth."""
        return way, draw(way, ROUGH_DRAWS)[1] / ROUGH_DRAWS

    n_usual, plain = N_ISLANDS * n_each, draw(None, n_each)
    if plain[1] >= _WORTH_GUIDING * n_usual:
        return plain[0]
    ways, most = [_Way(layout)], n_each
    if mark_led_rows(layout, gaps)[0] and layout.mark_sharply_followed(gaps).sum() <= _MOST_LED:
        ways.append(_Way(layout, make_pilot(layout, row, gaps)))
    if n_each > ROUGH_DRAWS:
        most = max(min(_MOST_DRAWS, _MOST_CELLS // gaps.is_open.sum()) // N_ISLANDS, n_each)
    way, rate = max(map(try_out, ways), key=itemgetter(1))
    if rate * most < _WORTH_AIMED_AT * n_usual and (blurred := _blur(layout, gaps)):
        way, rate = try_out(_Way(blurred))
    n_taken = int(np.clip(_WORTH_AIMED_AT * n_usual / max(rate, 1e-9), n_each, most))
    draws, worth = max(plain, draw(way, n_taken), key=itemgetter(1))
    if 0 < worth < _WORTH_A_WARNING * n_usual and n_each > ROUGH_DRAWS:
        warn(
            "The evidence is unusual, so the answer rests on weighted draws that are worth "
            f"only {worth:,.0f} rows. A probability may be off by {worth**-0.5:.2g}.",
            ApproximationWarning,
        )
    return draws


def _blur(layout: Layout, gaps: Gaps) -> Layout | None:
    """Let the observed numbers that follow their parents exactly be a little off, if there are any.

    No draw could meet several such relations at once.
    """
    blurred = copy.copy(layout)
    blurred.nodes = list(layout.nodes)
    for place in np.flatnonzero(gaps.is_observed[:, 0]).tolist():
        if gaps.is_open[layout.parents[place]].any():
            blurred.nodes[place] = layout.nodes[place].blur(_BLUR)
    return None if blurred.nodes == layout.nodes else blurred


def find_mode(layout: Layout, gaps: Gaps, draws: Table, shares: Array) -> tuple[Table, Array]:
    """Return draws that have the likeliest joint state of the codes, and their shares."""
    groups = group_rows(draws.codes)[1]
    in_best = shares * (groups == np.bincount(groups, shares).argmax())
    if in_best.sum() ** 2 >= _CLEAR_MODE * (in_best**2).sum() or groups.max() < _CLEAR_MODE:
        return draws, in_best
    copies = _narrow_down(draws, shares)
    is_coded = np.array([node.is_coded for node in layout.nodes])[:, None]
    of_codes, of_numbers = (
        Gaps(gaps.is_observed | gaps.is_open & ~is_own, gaps.is_open & is_own).take(
            np.zeros(_N_COPIES, np.int64)
        )
        for is_own in (is_coded, ~is_coded)
    )
    # This is EM: the states are shared by the copies, and their numbers are drawn anew in turn.
    for turn in range(_MOST_TURNS):
        before, choosing = copies.codes, Draws(layout, copies, of_codes, Streams(0, False), 1, 1)
        for place in np.flatnonzero(of_codes.is_open[:, 0]).tolist():
            gains = sum(np.log(part + 1e-300).sum(axis=1) for part in choosing.share_out(place))
            choosing.rows[layout.names[place]][:] = np.argmax(gains)
        moving = Draws(layout, choosing.rows, of_numbers, Streams(turn, False), 1, 1)
        moving.run_sweeps(1)
        if np.array_equal((copies := moving.rows).codes, before):
            break
    return copies, np.ones(_N_COPIES)


def _narrow_down(draws: Table, shares: Array) -> Table:
    """Return some draws that agree on the commonest state of the surest variables."""
    rng, kept = np.random.default_rng(0), np.flatnonzero(shares)
    left = list(range(len(draws.codes)))
    while left:
        totals = {v: np.bincount(draws.codes[v, kept], shares[kept]) for v in left}
        left.remove(surest := max(left, key=lambda variable: totals[variable].max()))
        agreeing = kept[draws.codes[surest, kept] == totals[surest].argmax()]
        if len(agreeing) < _N_COPIES:
            break
        kept = agreeing
    return draws.take(rng.choice(kept, _N_COPIES, p=shares[kept] / shares[kept].sum()))
