"""Inference on any kinds of node, from sums and from weighted draws."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from skbn._data.table import MISSING
from skbn._inference.base import Fillers, Inference, Rows, summarise
from skbn._inference.discrete.rows import RowModel
from skbn._inference.forecasts import Forecast
from skbn._inference.sampling.draws import Draws, normalise, weigh_whole_families
from skbn._inference.sampling.gaps import Gaps, Layout, find_gaps
from skbn._inference.sampling.luck import Luck
from skbn._inference.sampling.rows import complete_rows, find_marginals, weigh_rows
from skbn._inference.situation import Situation, refuse_evidence
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition
from skbn._scores.moments import group_rows
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_N_ISLANDS, _ISLAND_DRAWS, _ROUGH_DRAWS = 20, 1000, 100
_FINENESS = 16  # of a sum
# Draws that are worth less than these shares of the usual number are replaced by guided ones,
# and those by several times as many.
_WORTH_GUIDING, _WORTH_ADDING, _ADDED = 0.25, 0.05, 5


class _Answer(NamedTuple):
    """Completions of the evidence."""

    batch: Batch
    log_weights: Array  # float64 (islands, completions); a sum has one island


class SampledInference(Inference):
    """One unobserved variable is summed over if its node lists its outcomes. More are drawn."""

    n_redraws = 200
    _island: int | None = None  # the only one that it answers from
    _is_rough = False

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.definition)

    def list_replicas(self, situation: Situation, names: Iterable[Hashable]) -> list[Inference]:
        n_islands = len(self._recall(situation, names).log_weights)
        replicas: list[Inference] = []
        for island in range(n_islands if n_islands > 1 else 0):
            replicas.append(replica := copy.copy(self))
            replica._island = island
        return replicas

    def for_redraw(self, definition: Definition) -> Inference:
        engine = SampledInference(definition)
        engine._is_rough = True
        return engine

    def _as_rows(self, model: RowModel, batch: Batch) -> Rows:
        values = np.reshape([batch.cells[n] for n in self.index], (len(self.index), batch.n_rows))
        return Rows(batch.stack_codes(list(model.index)).astype(np.int16), values.T)

    def weigh(self, rows: Rows) -> Array:
        return weigh_rows(self._layout, self.as_batch(self.discrete, rows))

    def _summarise_gaps(self, rows: Rows, names: list[Hashable]) -> dict[Hashable, Array]:
        """Return each variable's log probabilities (rows, states), or its means, where missing."""
        batch = self.as_batch(self.discrete, rows)
        found = {
            name: np.zeros((batch.n_rows, batch.n_states[name]))
            if name in batch.n_states
            else batch.cells[name].copy()
            for name in names
        }
        for marginal in find_marginals(self._layout, batch, names):
            if marginal.name in self.index:
                found[marginal.name][marginal.rows] = marginal.means
            else:
                logs = np.log(marginal.shares.T.clip(1e-300))
                found[marginal.name][marginal.rows] = np.where(np.isnan(logs), -np.inf, logs)
        return found

    def weigh_target(self, rows: Rows, target: int) -> Array:
        name, codes = self.discrete.variables[target].name, rows.codes.copy()
        codes[target] = MISSING
        return self._summarise_gaps(Rows(codes, rows.values), [name])[name]

    def _forecast_number(self, rows: Rows, name: Hashable, levels: Array) -> Forecast:
        marginals = find_marginals(self._layout, self.as_batch(self.discrete, rows), [name])
        parts, numbers = [], []
        for _, members, cells, shares in marginals:
            parts.append(Forecast.from_shares(cells, shares, levels))
            numbers.append(members)
        order = np.concatenate(numbers).argsort()
        return Forecast(*(field[order] for field in Forecast.join(parts)))

    def _draw_gaps(self, rows: Rows, names: list[Hashable], seed: int) -> dict[Hashable, Array]:
        """Return one joint draw, in the form of `_summarise_gaps`."""
        batch = complete_rows(self._layout, self.as_batch(self.discrete, rows), names, seed)
        found = {name: batch.cells[name] for name in names}
        for name in found.keys() & batch.n_states:
            is_drawn = found[name][:, None] == np.arange(batch.n_states[name])
            found[name] = np.where(is_drawn, 0.0, -np.inf)
        return found

    def _make_fillers(
        self, rows: Rows, names: list[Hashable], rng: np.random.Generator | None
    ) -> Fillers:
        """All values of a row come from one set of draws, and none is given those filled before."""
        if rng is None:
            found = self._summarise_gaps(rows, names)
        else:
            found = self._draw_gaps(rows, names, int(rng.integers(2**62)))
        return Fillers(
            lambda chosen, target: found[self.discrete.variables[target].name][chosen],
            lambda chosen, wanted: np.column_stack([found[name][chosen] for name in wanted]),
        )

    def _pose(self, situation: Situation, wanted: Iterable[Hashable]) -> tuple[Layout, Batch, Gaps]:
        layout = Layout(situation.definition) if situation.is_changed else self._layout
        row = self.as_batch(situation.model, self.as_row(situation))
        gaps = find_gaps(layout, row, wanted)
        if weigh_whole_families(layout, row, gaps.is_observed)[0] == -np.inf:
            raise refuse_evidence(situation.evidence)
        return layout, row, gaps

    def _recall(self, situation: Situation, wanted: Iterable[Hashable]) -> _Answer:
        """Complete the evidence once for a situation, so that an answer and its error agree."""
        if (key := frozenset(wanted)) not in situation.memory:
            layout, row, gaps = posed = self._pose(situation, key)
            places = np.flatnonzero(gaps.is_open).tolist()
            if len(places) <= 1 and all(layout.lists_outcomes(place, row) for place in places):
                situation.memory[key] = _sum(*posed)
            else:
                n_each = _ROUGH_DRAWS if self._is_rough else _ISLAND_DRAWS
                situation.memory[key] = self._draw(*posed, Luck(0, shared=False), n_each)
        return situation.memory[key]

    def _draw(self, layout: Layout, row: Batch, gaps: Gaps, luck: Luck, n_each: int) -> _Answer:
        attempts = [(False, n_each, _WORTH_GUIDING), (True, n_each, _WORTH_ADDING)]
        if not self._is_rough:
            attempts.append((True, max(n_each, _ADDED * _ISLAND_DRAWS), _WORTH_ADDING))
        for is_guided, n_taken, enough in attempts:
            draws = Draws(layout, row, gaps, luck, _N_ISLANDS, n_taken)
            draws.fill(is_guided)
            if (worth := draws.count_worth()[0]) >= enough * _N_ISLANDS * n_each:
                break
        else:
            if worth > 0 and not self._is_rough:
                warn(
                    "The evidence is unusual, so the answer rests on weighted draws that are worth "
                    f"only {worth:,.0f} rows. A probability may be off by {worth**-0.5:.2g}.",
                    ApproximationWarning,
                )
        return _Answer(draws.batch, draws.log_weights)

    def _share_out(self, situation: Situation, answer: _Answer) -> tuple[Rows, Array]:
        batch, log_weights = answer
        if log_weights.max() == -np.inf:
            raise refuse_evidence(situation.evidence)
        if self._island is not None:
            n_each = log_weights.shape[1]
            batch = batch.take(self._island * n_each + np.arange(n_each), batch.cells)
            log_weights = log_weights[self._island].clip(-1e300)
        return self._as_rows(situation.model, batch), normalise(log_weights.ravel())[0]

    def _ask(self, situation: Situation, wanted: Iterable[Hashable]) -> tuple[Rows, Array]:
        """Return completions of the evidence, and their shares."""
        return self._share_out(situation, self._recall(situation, wanted))

    def _tally(self, draws: Rows, shares: Array, names: Sequence[Hashable]) -> Array:
        places = [self.discrete.index[name] for name in names]
        shape = [len(self.discrete.variables[place].states) for place in places]
        joint = np.ravel_multi_index(tuple(draws.codes[places]), shape)
        return np.bincount(joint, shares, np.prod(shape))

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        return self._tally(*self._ask(situation, names), names)

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        draws, shares = self._ask(situation, names)
        values = draws.values[:, [self.index[name] for name in names]]
        return shares @ values, np.atleast_2d(np.cov(values.T, ddof=0, aweights=shares))

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        draws, shares = self._ask(situation, [name])
        order = np.argsort(values := draws.values[:, self.index[name]])
        return np.interp(levels, shares[order].cumsum() - shares[order] / 2, values[order])

    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]:
        (draws, shares), found = self._ask(situation, self.definition), {}
        for name in filter(situation.is_open, self.definition):
            if name in self.index:
                values = draws.values[:, self.index[name]]
                mean = float(shares @ values)
                found[name] = summarise(name, mean, float(shares @ (values - mean) ** 2))
            else:
                index = self.discrete.index_states([name])
                found[name] = pd.Series(
                    self._tally(draws, shares, [name]), index, name="probability"
                )
        return found

    def find_mode(self, situation: Situation) -> Rows:
        draws, shares = self._ask(situation, self.definition)
        configurations, groups = group_rows(draws.codes)
        best = np.bincount(groups, shares).argmax()
        means = np.average(draws.values, axis=0, weights=shares * (groups == best))
        return Rows(configurations[[best]].T, means[None])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows:
        posed, luck = self._pose(situation, self.definition), Luck(int(rng.integers(2**62)), False)
        if not situation.evidence:
            draws = Draws(*posed, luck, 1, max(n_rows, 1))
            draws.fill(is_guided=False)
            return self._as_rows(situation.model, draws.batch).take(slice(n_rows))
        answer = self._draw(*posed, luck, max(_ISLAND_DRAWS, 10 * n_rows // _N_ISLANDS))
        rows, shares = self._share_out(situation, answer)
        return rows.take(rng.choice(len(shares), n_rows, p=shares))


def _sum(layout: Layout, row: Batch, gaps: Gaps) -> _Answer:
    """Return a completion for each outcome of the one open variable, if there is one."""
    for place, weighed in Draws(layout, row, gaps, Luck(0, False), 1, 1).sum_over(_FINENESS):
        batch = row.take(np.zeros(len(weighed.shares), np.int64), row.cells)
        batch.cells[layout.names[place]] = weighed.outcomes.cells
        with np.errstate(divide="ignore"):
            return _Answer(batch, np.log(np.nan_to_num(weighed.shares.T)))
    return _Answer(row, np.zeros((1, 1)))
