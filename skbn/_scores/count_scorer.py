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

_MOST_FORGONE, _CALL_COST = 1e7, 3e4  # nanoseconds: in one scorer; of picking out the unscored
_COUNTING: set[tuple[type, type]] = set()  # the variants of the kernel that this process has used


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
        self._variant, self._forgone = (type(self._statistics), type(criterion)), 0.0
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
        n_unscored = family.look_up_families(self._engine.cache, children, parent_sets, scores)
        if n_unscored and self._forgo(_CALL_COST + n_unscored * self._costs.sweep):
            places = np.flatnonzero(scores == family.UNSCORED)
            nothing = np.empty((len(places), 0), bool)
            scores[places] = self._sweep(children[places], parent_sets[places], nothing, False)[1]
        elif n_unscored:
            self._count(children, parent_sets, scores.reshape(-1, 1), are_additions=False)
        return scores

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        if self._criterion.can_sweep:
            may_count = not self._forgo(0.0)
            scores, _, n_unscored, forgone = self._sweep(children, parent_sets, wanted, may_count)
            self._forgone += forgone
        else:
            scores, n_unscored = np.where(wanted, family.UNSCORED, -np.inf), wanted.size
        if n_unscored:
            self._count(children, parent_sets, scores, are_additions=True)
        return scores

    def _forgo(self, nanoseconds: float) -> bool:
        """Say whether to sweep although counting would be so much quicker.

        Both give the same scores. Counting takes seconds to compile, which a small table is spared.
        """
        self._forgone += nanoseconds
        if self._forgone > _MOST_FORGONE:
            _COUNTING.add(self._variant)
        return self._criterion.can_sweep and self._variant not in _COUNTING

    def _sweep(
        self, children: Array, parent_sets: Array, wanted: Array, may_count: bool
    ) -> tuple[Array, Array, int, float]:
        """Return the scores of the additions and of the sets, and then what the kernel returns."""
        outputs = np.empty(wanted.shape), np.empty(len(children))
        asked = children, parent_sets, wanted, may_count
        return *outputs, *sweep.sweep_sets(self._engine, self._sweeper, *asked, *outputs)

    def _count(
        self, children: Array, parent_sets: Array, scores: Array, are_additions: bool
    ) -> None:
        members = np.empty(parent_sets.shape[1] + 1, np.int32)
        family.count_unscored(self._engine, children, parent_sets, are_additions, members, scores)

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
            self._local.sweeper = sweep.new_sweeper(self._lanes, self._costs)
        return self._local.sweeper

    @cached_property
    def _costs(self) -> sweep.Costs:
        if isinstance(self._statistics, Counts):  # alone, a family costs a pass per cell, on bits
            n_words = self._statistics.bitsets.shape[1]
            return sweep.Costs(sweep=3000.0 + 7 * self.n_rows, family=400.0, cell=n_words / 3 + 8)
        return sweep.Costs(
            sweep=3000.0 + 10 * self.n_rows, family=400.0 + 2 * self.n_rows, cell=0.0
        )
