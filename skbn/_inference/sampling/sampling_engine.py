"""Inference on any kinds of node, from sums and from weighted draws."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skbn._data.table import ABSENT, MISSING, Table
from skbn._inference.engine import Engine, Fillers, Situation
from skbn._inference.forecasts import Forecast
from skbn._inference.sampling.draws import Draws, normalise, weigh_whole_families
from skbn._inference.sampling.gaps import Gaps, Layout, find_gaps
from skbn._inference.sampling.many_rows import (
    complete_rows,
    find_marginals,
    weigh_rows,
)
from skbn._inference.sampling.one_row import N_ISLANDS, ROUGH_DRAWS, draw_weighted, find_mode
from skbn._inference.sampling.streams import Streams
from skbn._kernels.jit import Array

_ISLAND_DRAWS = 1000  # an error under 1% of the spread
_HARDLY_EVER = 0.01  # a number that exists less often has no mean but that of strays
_FINENESS = 16  # of a sum


class _Answer(NamedTuple):
    """Completions of the evidence."""

    rows: Table
    log_weights: Array  # float64 (islands, completions); a sum has one island


class SamplingEngine(Engine):
    """One unobserved variable is summed over if its node lists its outcomes. More are drawn."""

    n_redraws = 200

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.definition)

    def count_islands(self, situation: Situation, names: Sequence[Hashable]) -> int:
        return len(self._recall(situation, names).log_weights)

    def weigh(self, rows: Table) -> Array:
        return weigh_rows(self._layout, rows)

    def _summarise_gaps(self, rows: Table, names: list[Hashable]) -> dict[Hashable, Array]:
        """Return each variable's log probabilities (rows, states), or its means, where missing."""
        found = {name: np.zeros((rows.n_rows, self.header.count_states(name))) for name in names}
        found |= {name: rows[name].copy() for name in self.header.continuous_index.keys() & names}
        for marginal in find_marginals(self._layout, rows, names):
            if marginal.name in self.header.continuous_index:
                found[marginal.name][marginal.rows] = marginal.means
            else:
                logs = np.log(marginal.shares.T.clip(1e-300))
                found[marginal.name][marginal.rows] = np.where(np.isnan(logs), -np.inf, logs)
        return found

    def weigh_target(self, rows: Table, target: Hashable) -> Array:
        rows = rows.copy()
        rows[target][:] = MISSING
        return self._summarise_gaps(rows, [target])[target]

    def forecast(self, rows: Table, name: Hashable, levels: Array) -> Forecast:
        if name in self.header.coded_index:
            return super().forecast(rows, name, levels)
        parts, numbers = [], []
        for _, members, cells, shares in find_marginals(
            self._layout, rows, [name], len(levels) > 0
        ):
            parts.append(Forecast.from_shares(cells, shares, levels))
            numbers.append(members)
        order = np.concatenate(numbers).argsort()
        return Forecast(*(field[order] for field in Forecast.join(parts)))

    def _draw_gaps(self, rows: Table, names: list[Hashable], seed: int) -> dict[Hashable, Array]:
        """Return one joint draw, in the form of `_summarise_gaps`."""
        completed = complete_rows(self._layout, rows, names, seed)
        found = {name: completed[name] for name in names}
        for name in self.header.coded_index.keys() & names:
            is_drawn = found[name][:, None] == np.arange(self.header.count_states(name))
            found[name] = np.where(is_drawn, 0.0, -np.inf)
        return found

    def _make_fillers(
        self, rows: Table, names: list[Hashable], rng: np.random.Generator | None
    ) -> Fillers:
        """All values of a row come from one set of draws, and none is given those filled before."""
        if rng is None:
            found = self._summarise_gaps(rows, names)
        else:
            found = self._draw_gaps(rows, names, int(rng.integers(2**62)))
        return Fillers(
            lambda chosen, target: found[target][chosen],
            lambda chosen, wanted: np.column_stack([found[name][chosen] for name in wanted]),
        )

    def _pose(self, situation: Situation, wanted: Iterable[Hashable]) -> tuple[Layout, Table, Gaps]:
        layout, row = self._layout, situation.row
        gaps = find_gaps(layout, row, wanted)
        if weigh_whole_families(layout, row, gaps.is_observed)[0] == -np.inf:
            raise situation.evidence.refuse()
        return layout, row, gaps

    def _recall(self, situation: Situation, wanted: Iterable[Hashable]) -> _Answer:
        """Complete the evidence once for a situation, so that an answer and its error agree."""
        if (key := frozenset(wanted)) not in situation.memory:
            layout, _, gaps = posed = self._pose(situation, key)
            places = np.flatnonzero(gaps.is_open).tolist()
            is_sum = len(places) <= 1 and all(layout.lists_outcomes(p) for p in places)
            if is_sum and not situation.evidence.unbinned_ranges:  # which would cut through slices
                situation.memory[key] = _sum(*posed)
            else:
                n_each = ROUGH_DRAWS if self.is_rough else _ISLAND_DRAWS
                situation.memory[key] = self._draw(*posed, Streams(0, shared=False), n_each)
        return situation.memory[key]

    def _draw(
        self, layout: Layout, row: Table, gaps: Gaps, streams: Streams, n_each: int
    ) -> _Answer:
        draws = draw_weighted(layout, row, gaps, streams, n_each)
        return _Answer(draws.rows, draws.log_weights)

    def _share_out(self, situation: Situation, answer: _Answer) -> tuple[Table, Array]:
        (draws, log_weights), island = answer, situation.island
        if log_weights.max() == -np.inf:
            raise situation.evidence.refuse()
        if island is not None:
            n_each = log_weights.shape[1]
            draws = draws.take(island * n_each + np.arange(n_each))
            log_weights = log_weights[island].clip(-1e300)
        return draws, normalise(log_weights.ravel())[0]

    def _ask(self, situation: Situation, wanted: Iterable[Hashable]) -> tuple[Table, Array]:
        """Return completions of the evidence, and their shares."""
        return self._share_out(situation, self._recall(situation, wanted))

    def _tally(self, draws: Table, shares: Array, names: Sequence[Hashable]) -> Array:
        shape = list(map(self.header.count_states, names))
        joint = np.ravel_multi_index(tuple(draws.stack_codes(names)), shape)
        return np.bincount(joint, shares, np.prod(shape))

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        return self._tally(*self._ask(situation, names), names)

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        draws, shares = self._ask(situation, names)
        values, shares = _keep_present(np.array([draws[name] for name in names]), shares)
        return values @ shares, np.atleast_2d(np.cov(values, ddof=0, aweights=shares))

    def find_absence(self, situation: Situation, name: Hashable) -> float:
        draws, shares = self._ask(situation, [name])
        return float(shares @ (draws[name] == ABSENT))

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        if name in self.header.coded_index:
            return super().find_quantiles(situation, name, levels)
        draws, shares = self._ask(situation, [name])
        (values,), shares = _keep_present(draws[name][None], shares)
        order = np.argsort(values)
        return np.interp(levels, shares[order].cumsum() - shares[order] / 2, values[order])

    def find_marginals(self, situation: Situation) -> dict[Hashable, Array]:
        names = self.list_open(situation)
        (draws, shares), found = self._ask(situation, names), {}
        for name in names:
            if name in self.header.coded_index:
                found[name] = self._tally(draws, shares, [name])
            else:
                (values,), among = _keep_present(draws[name][None], shares)
                mean = among @ values
                found[name] = np.array([mean, np.sqrt(among @ (values - mean) ** 2)])
                if self.header.can_be_absent(name):
                    found[name] = np.append(found[name], shares @ (draws[name] == ABSENT))
        return found

    def find_mode(self, situation: Situation) -> Table:
        layout, _, gaps = self._pose(situation, self.definition)
        draws, shares = find_mode(layout, gaps, *self._ask(situation, self.definition))
        is_present = draws.values > ABSENT
        of_present = is_present @ shares
        means = np.where(is_present, draws.values, 0) @ shares / of_present.clip(1e-300)
        means[of_present < shares.sum() / 2] = ABSENT
        return Table(self.header, draws.codes[:, [shares.argmax()]], means[:, None])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Table:
        layout, row, gaps = posed = self._pose(situation, self.definition)
        if not situation.evidence.observes:
            rows = row.take(np.zeros(n_rows, np.int64))
            for place in np.flatnonzero(gaps.is_open).tolist() if n_rows else ():
                rows[layout.names[place]][:] = layout.nodes[place].imitate(rows, rng)
            return rows
        streams = Streams(int(rng.integers(2**62)), False)
        answer = self._draw(*posed, streams, max(_ISLAND_DRAWS, 10 * n_rows // N_ISLANDS))
        rows, shares = self._share_out(situation, answer)
        return rows.take(rng.choice(len(shares), n_rows, p=shares))


def _keep_present(values: Array, shares: Array) -> tuple[Array, Array]:
    """Return the draws (numbers, draws) in which none is absent, and their shares among those."""
    if (is_present := (values > ABSENT).all(axis=0)).all():
        return values, shares
    if shares @ is_present < _HARDLY_EVER:
        return np.full((len(values), 1), np.nan), np.ones(1)
    return values[:, is_present], shares[is_present] / (shares @ is_present)


def _sum(layout: Layout, row: Table, gaps: Gaps) -> _Answer:
    """Return a completion for each outcome of the one open variable, if there is one."""
    for place, weighed in Draws(layout, row, gaps, Streams(0, False), 1, 1).sum_over(_FINENESS):
        rows = row.take(np.zeros(len(weighed.shares), np.int64))
        rows[layout.names[place]][:] = weighed.outcomes.cells[:, 0]
        with np.errstate(divide="ignore"):
            return _Answer(rows, np.log(np.nan_to_num(weighed.shares.T)))
    return _Answer(row, np.zeros((1, 1)))
