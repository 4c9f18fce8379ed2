"""The scorer for criteria on counts, on the compiled engine."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from skbn._data.canonical import sample_evenly
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.scoring import family, sweep
from skbn._kernels.scoring.labels import new_scratch
from skbn._kernels.scoring.lanes import Lanes, pack_lanes
from skbn._kernels.scoring.scorings import Scoring
from skbn._kernels.scoring.statistics import Counts, Statistics, pack_counts, pack_weighted_counts


class CountScoring(Protocol):
    """What a criterion tells the engine."""

    @property
    def can_sweep(self) -> bool:
        """Whether its priors are known before a family is counted."""

    def prepare(self, table: Table, unit: float | None, grid: float) -> Callable[[], Scoring]:
        """Return what makes one thread's scoring. `unit` is that of the weights, if any."""


def choose_grid(table: Table) -> float:
    """Return the finest power of two on which any sum of terms stays within a double's 53 bits."""
    largest_sum = max(int(table.total_weight), table.n_rows) * (32 * len(table.names) + 1024)
    return 2.0 ** (largest_sum.bit_length() - 52)


def round_to_grid(scores: Array, grid: float) -> Array:
    """A grid of 0 leaves the scores as they are."""
    return np.rint(scores / grid) * grid if grid else scores


class CountScorer:
    """Scores the families of a complete table. Each thread gets working memory of its own."""

    def __init__(self, table: Table, criterion: CountScoring) -> None:
        self._table, self._criterion, self.n_rows = table, criterion, table.n_rows
        self.sum_of_weights = None if table.weights is None else table.total_weight
        self.grid = choose_grid(table)
        self._statistics: Statistics = (
            pack_counts(table.codes, table.n_states)
            if table.weights is None
            else pack_weighted_counts(table.codes, table.n_states, table.weights)
        )
        unit = None if isinstance(self._statistics, Counts) else self._statistics.unit
        self._new_scoring = criterion.prepare(table, unit, self.grid)
        self._lanes: Lanes | None = None
        self._lock, self._local = threading.Lock(), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return CountScorer, (self._table, self._criterion)

    @cached_property
    def sweep_cost(self) -> float:
        # Fitted to timings: a fixed part, sorting and tallying each row, and the terms of each
        # lane in the cells of a typical family, a child with one parent.
        n_lanes = self._table.n_states.sum()
        typical_cells = np.minimum(self._table.n_states, 8).mean() ** 2
        return 3000 + self.n_rows * (2 + n_lanes / 200) + 2 * n_lanes * typical_cells

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        scores = np.empty(len(children))
        family.score_families(self._engine, children, parent_sets, scores)
        return scores

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        scores = np.empty(wanted.shape)
        sweep.score_additions(self._engine, self._sweeper, children, parent_sets, wanted, scores)
        return scores

    def on_fewer_rows(self, n_rows: int) -> "CountScorer":
        return CountScorer(sample_evenly(self._table, n_rows), self._criterion)

    @property
    def _engine(self) -> family.Engine:
        if not hasattr(self._local, "engine"):
            scratch, cache = new_scratch(self.n_rows), family.new_cache(len(self._table.codes))
            self._local.engine = family.Engine(
                self._statistics, scratch, self._new_scoring(), cache
            )
        return self._local.engine

    @property
    def _sweeper(self) -> sweep.Sweeper:
        if not hasattr(self._local, "sweeper"):
            with self._lock:
                if self._lanes is None:
                    self._lanes = pack_lanes(self._statistics)
            self._local.sweeper = sweep.new_sweeper(
                self._lanes, self._estimate_costs(), len(self._table.codes)
            )
        return self._local.sweeper

    def _estimate_costs(self) -> sweep.Costs:
        if not self._criterion.can_sweep:
            return sweep.Costs(sweep=np.inf, family=0.0, cell=0.0)
        if isinstance(self._statistics, Counts):  # alone, a family costs a pass per cell, on bits
            n_words = self._statistics.bitsets.shape[1]
            return sweep.Costs(sweep=3000.0 + 7 * self.n_rows, family=400.0, cell=n_words / 3 + 8)
        return sweep.Costs(
            sweep=3000.0 + 10 * self.n_rows, family=400.0 + 2 * self.n_rows, cell=0.0
        )
