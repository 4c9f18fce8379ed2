"""Completions of rows: a particle filter along the graph, and Gibbs sweeps that move them."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._inference.batches import split_evenly
from skbn._inference.sampling.gaps import Gaps, Layout
from skbn._inference.sampling.streams import Streams
from skbn._kernels.jit import Array
from skbn._nodes.base import Node, Outcomes

_FINENESS = 2  # of the outcomes that a number is drawn from
_CELLS_AT_ONCE, _MOST_AT_ONCE, _USUAL_BINS = 2**19, 4096, 50  # so that a block stays in the cache
# The chance that `pull_back` spreads over all outcomes, so that a far one can be reached; and the
# proposals in a sweep, since a single one is often refused.
_LOOSENESS, _N_PROPOSALS = 0.03, 4
_FILLING, _RESAMPLING, _SWEEPING, _FOLLOWING = range(4)  # the uses of the random streams


class Weighed(NamedTuple):
    """A variable's distribution in some draws, given its parents and some of its children."""

    draws: Array  # their numbers
    outcomes: Outcomes  # given the parents alone
    shares: Array  # float64 (outcomes, draws); NaN in a draw that is impossible
    log_totals: Array  # float64 (draws,): the children's likelihood


class Draws:
    """Each row has some islands of draws, which know nothing of each other.

    The draws of an island are numbered together, and then the islands of a row.
    """

    def __init__(
        self, layout: Layout, rows: Table, gaps: Gaps, streams: Streams, n_islands: int, n_each: int
    ) -> None:
        self.layout, self.gaps, self._streams = layout, gaps, streams
        self._n_islands, self._n_each, self.per_row = n_islands, n_each, n_islands * n_each
        self.rows = rows.take(np.arange(rows.n_rows).repeat(self.per_row))
        # The mean weight of an island estimates the likelihood of the families with open values.
        self.log_weights = np.zeros((rows.n_rows * n_islands, n_each))
        self._founders = np.arange(self.rows.n_rows)  # the first draw that each descends from
        self._open = np.flatnonzero(gaps.is_open.any(axis=1)).tolist()
        self._n_sweeps = 0

    @cached_property
    def _led(self) -> Array:
        return self.layout.mark_sharply_followed(self.gaps)

    def _list_draws(self, is_chosen: Array) -> Array:
        return np.flatnonzero(is_chosen.repeat(self.per_row))

    def _spread_levels(self, draws: Array, *use: int) -> Array:
        return self._streams.spread(use, len(draws) // self.per_row, self._n_islands, self._n_each)

    def _take_parents(self, place: int, draws: Array) -> Table:
        return self.rows.take_cells(draws, self.layout.nodes[place].parents)

    def _cells(self, place: int) -> Array:
        return self.rows[self.layout.names[place]]

    def _weigh(self, place: int, draws: Array) -> Array:
        node = self.layout.nodes[place]
        return node.log_density(self._cells(place)[draws], self._take_parents(place, draws))

    def _mark_known_children(self, place: int) -> dict[int, Array]:
        """Return, for each child, the rows in which it has a value."""
        is_observed, is_open = self.gaps
        return {c: is_observed[c] | is_open[c] for c in self.layout.children[place]}

    def _weigh_outcomes(
        self, place: int, children: dict[int, Array], fineness: int, is_loose: bool = False
    ) -> Iterator[Weighed]:
        """Go through the draws in which it is open. `children` marks where each child counts."""
        names, nodes, header = self.layout.names, self.layout.nodes, self.rows.header
        n_outcomes = header.count_states(names[place]) or _USUAL_BINS * fineness
        n_scores = max([16, *(header.count_states(names[child]) for child in children)])
        step = min(_CELLS_AT_ONCE // (n_outcomes * n_scores) + 1, _MOST_AT_ONCE)
        is_open = self.gaps.is_open[place]
        is_far = is_loose & is_open & self.gaps.is_open[self.layout.parents[place]].any(axis=0)
        node = nodes[place]
        for is_chosen, list_outcomes in (
            (is_open & ~is_far, node.list_outcomes),
            (is_far, node.list_far_outcomes),
        ):
            for draws in split_evenly(self._list_draws(is_chosen), step):
                outcomes = list_outcomes(self._take_parents(place, draws), fineness)
                assert outcomes is not None
                least = np.log(_LOOSENESS / len(outcomes.cells)) if is_chosen is is_far else -np.inf
                log_weights = np.maximum(outcomes.log_masses, least)
                for child, members, cells, given in self._list_children(children, draws):
                    found = child.weigh_parent(names[place], outcomes.take(members), cells, given)
                    log_weights[:, members if len(members) < len(draws) else slice(None)] += found
                yield Weighed(draws, outcomes, *normalise(log_weights))

    def _list_children(
        self, children: dict[int, Array], draws: Array
    ) -> Iterator[tuple[Node, Array, Array, Table]]:
        """Yield each child, the places among `draws` where it counts, its cells and parents."""
        for child, is_known in children.items():
            if len(members := np.flatnonzero(is_known[draws // self.per_row])):
                cells = self._cells(child)[draws[members]]
                given = self._take_parents(child, draws[members])
                yield self.layout.nodes[child], members, cells, given

    def _narrow(
        self,
        place: int,
        children: dict[int, Array],
        weighed: Weighed,
        picks: Array,
        levels: Array | float,
    ) -> tuple[Array, Array]:
        """Return which draws have their picked slice narrowed by a sharp child, and a value."""
        sharp = {child: children[child] for child in children if self.layout.nodes[child].is_sharp}
        if (all_ends := weighed.outcomes.ends) is None or not sharp:
            return np.empty(0, np.int64), np.empty(0)
        before = all_ends[:, picks, np.arange(len(picks)) % all_ends.shape[2]]
        ends, name = before.copy(), self.layout.names[place]
        for child, members, cells, given in self._list_children(sharp, weighed.draws):
            ends[:, members] = child.narrow_parent(name, ends[:, members], cells, given)
        narrowed = np.flatnonzero((ends != before).any(axis=0) & (before[0] < before[1]))
        low, high = ends[:, narrowed]
        values = low + np.broadcast_to(levels, len(picks))[narrowed] * (high - low)
        return narrowed, self.layout.nodes[place].round(values)

    def _pin(self, place: int, children: dict[int, Array], weighed: Weighed) -> Weighed:
        """Move the cell of each draw's likeliest slice to where a sharp child puts it."""
        best = weighed.shares.argmax(axis=0)
        narrowed, values = self._narrow(place, children, weighed, best, 0.5)
        if not len(narrowed):
            return weighed
        cells = np.broadcast_to(weighed.outcomes.cells, weighed.shares.shape).copy()
        cells[best[narrowed], narrowed] = values
        return weighed._replace(outcomes=weighed.outcomes._replace(cells=cells))

    def sum_over(self, fineness: int) -> Iterator[tuple[int, Weighed]]:
        """Yield each variable's distribution in the rows in which it is the only open one."""
        for place in self._open:
            children = self._mark_known_children(place)
            for weighed in self._weigh_outcomes(place, children, fineness):
                yield place, self._pin(place, children, weighed)

    def share_out(self, place: int) -> Iterator[Array]:
        """Yield (states, some draws): a coded variable's distribution, given all the others."""
        for weighed in self._weigh_outcomes(place, self._mark_known_children(place), 1):
            yield weighed.shares

    def _redraw(
        self, place: int, children: dict[int, Array], *use: int, is_loose: bool = False
    ) -> Iterator[Weighed]:
        """Draw it from its outcomes, and yield their weights."""
        chosen = self._list_draws(self.gaps.is_open[place])
        levels = self._spread_levels(chosen, *use, place)
        for weighed in self._weigh_outcomes(place, children, _FINENESS, is_loose):
            first, second = levels[:, chosen.searchsorted(weighed.draws)]
            picks = (weighed.shares.cumsum(axis=0)[:-1] <= first).sum(axis=0)
            cells, _, _, draw_within = weighed.outcomes
            values = draw_within(picks, second) if draw_within else cells[picks, 0]
            narrowed, within = self._narrow(place, children, weighed, picks, second)
            values[narrowed] = within
            self._cells(place)[weighed.draws] = values
            yield weighed

    def fill(self, is_guided: bool, pilot: "Draws | None" = None) -> None:
        """Draw each open value given its parents, and weigh it by the observed children.

        If `is_guided`, those children also steer the draw, and heavy draws replace light ones.
        A `pilot` has draws of the same rows that have reached their evidence.
        """
        (is_observed, is_open), log_weights = self.gaps, self.log_weights.ravel()
        for place in self._open:
            children = {}  # a child counts when its last open parent is drawn
            for child in self.layout.children[place]:
                later = [parent for parent in self.layout.parents[child] if parent > place]
                is_known = is_open[place] & is_observed[child] & ~is_open[later].any(axis=0)
                if is_known.any():
                    children[child] = is_known
            is_led = pilot is not None and self.layout.is_number(place) and self._led[place].any()
            needs_outcomes = self._streams.shared or is_led or (is_guided and children)
            if needs_outcomes and self.layout.lists_outcomes(place):
                for weighed in self._redraw(place, children, _FILLING):
                    log_weights[weighed.draws] += weighed.log_totals
                    if pilot is not None and is_led:
                        self._follow(place, children, weighed, pilot)
            else:
                draws = self._list_draws(is_open[place])
                self._cells(place)[draws] = self.layout.nodes[place].sample(
                    self._take_parents(place, draws), self._streams.stream(_FILLING, place)
                )
                for child, is_known in children.items():
                    draws = self._list_draws(is_known)
                    log_weights[draws] += self._weigh(child, draws)
            if is_guided and children:
                self._resample(reduce(np.logical_or, children.values()), place, 0.5)

    def _follow(
        self, place: int, children: dict[int, Array], weighed: Weighed, pilot: "Draws"
    ) -> None:
        """Move half of the new draws near to the pilot's, where an open child follows them sharply.

        Drawn from their parents alone, they would seldom be what that child's own evidence needs.
        """
        is_led = self._led[place][weighed.draws // self.per_row]
        draws = weighed.draws[is_led]
        cells = self._cells(place)
        log_totals = weighed.log_totals[is_led]
        theirs, node = pilot._cells(place).reshape(-1, pilot.per_row), self.layout.nodes[place]
        low, centres, high = np.quantile(theirs, [0.2, 0.5, 0.8], axis=1)[:, draws // self.per_row]
        widths = high - low + node.step + 1e-12 * np.abs(centres) + 1e-100
        levels = self._streams.spread((_FOLLOWING, place), 1, self._n_islands, self._n_each)
        first, second = levels[:, draws % self.per_row]
        # Cauchy's distribution, so that a pilot which is off does little harm.
        proposed = node.round(centres + widths * np.tan(np.pi * (second - 0.5)))
        cells[draws] = np.where(first < 0.5, proposed, cells[draws])
        usual = self._weigh(place, draws) - log_totals  # the log density of the draws that stay
        for child, members, own, given in self._list_children(children, draws):
            usual[members] += child.log_density(own, given)
        near = -np.log1p(((cells[draws] - centres) / widths) ** 2) - np.log(np.pi * widths)
        self.log_weights.ravel()[draws] += usual - np.logaddexp(usual, near) + np.log(2)

    def _resample(self, is_chosen: Array, use: int, least_worth: float) -> None:
        """Even out the weights in those islands of some rows whose draws are worth too little."""
        islands, n_each = np.flatnonzero(is_chosen.repeat(self._n_islands)), self._n_each
        offsets = self._streams.spread((_RESAMPLING, use), is_chosen.sum(), self._n_islands, 1)[0]
        shares, log_totals = normalise(self.log_weights[islands].T)
        is_uneven = 1 / (shares**2).sum(axis=0) < least_worth * n_each
        islands, ends = islands[is_uneven], shares[:, is_uneven].cumsum(axis=0)
        n_before = np.ceil(n_each * ends / ends[-1] - offsets[is_uneven]).astype(np.int64)
        draws = (n_each * islands[:, None] + np.arange(n_each)).ravel()
        sources = draws.repeat(np.diff(n_before, axis=0, prepend=0).T.ravel())
        for column in self._founders, *map(self._cells, self._open):
            column[draws] = column[sources]
        self.log_weights[islands] = log_totals[is_uneven, None] - np.log(n_each)

    def even_out(self) -> None:
        """Give all the draws of an island the same weight."""
        self._resample(self.gaps.is_open.max(axis=0), len(self.layout.names), np.inf)

    def pull_back(self) -> None:
        """Sweep from the children to the parents, with each value less bound to its open parents.

        Near-copies that were all drawn far from an observed descendant would never reach it, since
        none can move without the others. This is no Gibbs sweep, so some should follow.
        """
        for place in reversed(self._open):
            if self.layout.lists_outcomes(place):
                children = self._mark_known_children(place)
                deque(self._redraw(place, children, _SWEEPING, 0, is_loose=True), maxlen=0)

    def sweep(self) -> Iterator[tuple[int, Weighed]]:
        """Draw the open values again, each given all others, and yield what it was drawn from."""
        self._n_sweeps += 1
        for place in self._open:
            if self.layout.lists_outcomes(place):
                children = self._mark_known_children(place)
                for weighed in self._redraw(place, children, _SWEEPING, self._n_sweeps):
                    yield place, self._pin(place, children, weighed)
            else:
                for attempt in range(_N_PROPOSALS):
                    self._propose(
                        place, self._streams.stream(_SWEEPING, self._n_sweeps, place, attempt)
                    )

    def run_sweeps(self, n_sweeps: int) -> None:
        for _ in range(n_sweeps):
            deque(self.sweep(), maxlen=0)

    def _propose(self, place: int, rng: np.random.Generator) -> None:
        """Take a step of Metropolis and Hastings, with a proposal from the parents."""
        cells, draws = self._cells(place), self._list_draws(self.gaps.is_open[place])
        before, gains = cells[draws], np.zeros(self.rows.n_rows)
        proposed = self.layout.nodes[place].sample(self._take_parents(place, draws), rng)
        for sign, values in (-1, before), (1, proposed):
            cells[draws] = values
            for child, is_known in self._mark_known_children(place).items():
                members = self._list_draws(is_known & self.gaps.is_open[place])
                gains[members] += sign * self._weigh(child, members)
        cells[draws] = np.where(gains[draws] > -rng.exponential(size=len(draws)), proposed, before)

    def count_worth(self) -> Array:
        """Return how many independent draws those of each row are worth. Copies count as one."""
        shares = normalise(self.log_weights.reshape(-1, self.per_row).T)[0].T.ravel()
        of_founders = np.bincount(self._founders, shares, len(shares))
        return 1 / (of_founders.reshape(-1, self.per_row) ** 2).sum(axis=1)


def normalise(log_weights: Array) -> tuple[Array, Array]:
    """Return the shares within each column, and the logarithm of its total."""
    largest = log_weights.max(axis=0).clip(-1e300)
    shares = np.exp(log_weights - largest)
    totals = shares.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares /= totals
        return shares, np.log(totals) + largest


def weigh_whole_families(
    layout: Layout, rows: Table, is_observed: Array, children: Iterable[int] | None = None
) -> Array:
    """Return each row's log-likelihood in those of the families of which it lacks no member."""
    found = np.zeros(rows.n_rows)
    for place in range(len(layout.names)) if children is None else children:
        name, node = layout.names[place], layout.nodes[place]
        members = np.flatnonzero(is_observed[[place, *layout.parents[place]]].all(axis=0))
        if len(members):
            given = rows.take_cells(members, node.parents)
            found[members] += node.log_density(rows[name][members], given)
    return found
