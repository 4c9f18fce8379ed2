"""Scoring, classifying and imputing users' rows under a conditional Gaussian network."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from skbn import _limits as limits
from skbn._data.columns import Columns
from skbn._inference.batches import split_by_work
from skbn._inference.gaussian.model import GaussianModel, Rows
from skbn._inference.gaussian.particles import (
    Budget,
    Mixture,
    count_configurations,
    find_open,
    mix,
    warn_of_sampling,
)
from skbn._inference.imputation import impute_discrete, refuse_impossible, with_numbers
from skbn._kernels.jit import Array

_N_DRAWS = 1000
_CELLS_AT_ONCE = 2**22  # of all the particles


class GaussianRowModel(GaussianModel):
    def _mix_in_parts(self, rows: Rows, wanted: Sequence[int] = ()) -> Iterator[Mixture]:
        budget, n_sampled = Budget(limits.MAX_ROW_CONFIGURATIONS, _N_DRAWS), 0
        is_relevant = self.find_relevant(rows.values, np.isin(range(len(self.index)), wanted))
        n_states = np.array([len(variable.states) for variable in self.discrete.variables])
        sizes = count_configurations(n_states, find_open(self, rows.codes, is_relevant))
        cells = np.minimum(sizes, max(budget)) * len(self.definition)
        for part in split_by_work(cells, _CELLS_AT_ONCE):
            mixture = mix(self, self.discrete, rows.take(part), wanted, budget)
            n_sampled += mixture.particles.n_sampled
            yield mixture
        warn_of_sampling(n_sampled)

    def _weigh(self, rows: Rows) -> Array:
        mixtures = self._mix_in_parts(rows)
        return np.concatenate([own.particles.sum_by_row(own.log_weights) for own in mixtures])

    def _weigh_states(self, rows: Rows, target: int) -> Array:
        n_states, n_rows = len(self.discrete.variables[target].states), len(rows.values)
        step, parts = _CELLS_AT_ONCE // (n_states * len(self.definition)) + 1, []
        for start in range(0, n_rows, step):
            copies = rows.take(np.arange(start, min(start + step, n_rows)).repeat(n_states))
            copies.codes[target] = np.arange(len(copies.values)) % n_states
            parts.append(self._weigh(copies).reshape(-1, n_states))
        return np.concatenate(parts)

    def score(self, columns: Columns) -> Array:
        """Return the log density of each row."""
        rows = self.encode(columns)
        return self._weigh(rows) - self.discrete.sum_log_widths(rows.codes)

    def weigh_states(self, columns: Columns, node: Hashable) -> Array:
        """Return log P(a discrete variable's state | each row), up to a constant per row."""
        return self._weigh_states(self.encode(columns), self.discrete.index[node])

    def impute(self, columns: Columns) -> pd.DataFrame:
        rows = self.encode(columns)
        filled = impute_discrete(
            self.discrete,
            columns,
            rows.codes,
            lambda places, target: self._weigh_states(rows.take(places), target),
        )
        blanks = {name: own.isna().to_numpy() for name, own in filled.items() if name in self.index}
        blanks = {name: is_blank for name, is_blank in blanks.items() if is_blank.any()}
        if not blanks:
            return pd.DataFrame(filled)
        places, parts = np.flatnonzero(np.any([*blanks.values()], axis=0)), list[Array]()
        wanted = [self.index[name] for name in blanks]
        for particles, _, means, log_weights in self._mix_in_parts(rows.take(places), wanted):
            totals, n_done = particles.sum_by_row(log_weights), sum(map(len, parts))
            refuse_impossible(places[n_done : n_done + len(totals)][totals == -np.inf])
            weighted = particles.normalise(log_weights)[:, None] * means[:, wanted]
            parts.append(np.add.reduceat(weighted, particles.firsts))
        for (name, is_blank), means in zip(blanks.items(), np.concatenate(parts).T, strict=True):
            filled[name] = with_numbers(
                filled[name], np.flatnonzero(is_blank), means[is_blank[places]]
            )
        return pd.DataFrame(filled)
