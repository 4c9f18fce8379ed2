"""The scoring engine as searches see it: safe to share between threads and to send to workers."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.scoring import terms
from skbn._kernels.scoring.counting import new_scratch, pack_data
from skbn._kernels.scoring.family import WIDTH_STEP, Engine, score_families
from skbn._kernels.scoring.sweep import Lanes, Sweeper, new_sweeper, pack_lanes, rate_additions
from skbn._kernels.search.rules import Rules
from skbn._model.tables.canonical import order_rows
from skbn._validation import check_number, check_option

CRITERIA = ("bdeu", "bic", "aic", "k2", "bds")
_KINDS = {"bdeu": terms.BDEU, "bds": terms.BDS, "k2": terms.K2}


def check_criterion(criterion: Any, equivalent_sample_size: Any) -> None:
    check_option("criterion", criterion, CRITERIA)
    check_number("equivalent_sample_size", equivalent_sample_size, 1e-6, 1e6)


def parameter_cost(criterion: str, n_rows: int) -> float:
    return {"bic": math.log(n_rows) / 2, "aic": 1.0}.get(criterion, 0.0)


def find_width(max_parents: int) -> int:
    """Return how wide a search's matrices of parent sets are."""
    return WIDTH_STEP * max(math.ceil(max_parents / WIDTH_STEP), 1)


def pad(parent_sets: Sequence[Sequence[int]], width: int) -> Array:
    """Stack parent sets into a matrix padded with -1, as the kernels take them."""
    rows = [(*parents, *(-1,) * (width - len(parents))) for parents in parent_sets]
    return np.array(rows, np.int32).reshape(len(rows), width)


def unpad(graph: Array) -> list[tuple[int, ...]]:
    return [tuple(sorted(parent for parent in row if parent >= 0)) for row in graph.tolist()]


class Scorer:
    """Scores families of a complete table by one of `CRITERIA`, or by "likelihood"."""

    def __init__(self, codes: Array, n_states: Array, criterion: str, sample_size: float) -> None:
        self.codes, self.n_states = codes, n_states
        self.criterion, self.sample_size = criterion, float(sample_size)
        self.n_variables, self.n_rows = codes.shape
        # No sum of terms outgrows this, so sums on the grid stay within a double's 53 bits.
        largest_sum = self.n_rows * (32 * self.n_variables + 1024)
        self._grid = 2.0 ** (largest_sum.bit_length() - 52)
        self._data = pack_data(codes, n_states)
        self._lanes: Lanes | None = None
        self._lock = threading.Lock()
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.codes, self.n_states, self.criterion, self.sample_size)

    def round(self, value: float) -> float:
        return float(np.rint(value / self._grid) * self._grid)

    @property
    def engine(self) -> Engine:
        if not hasattr(self._local, "engine"):
            criterion = terms.Criterion(
                _KINDS.get(self.criterion, terms.LIKELIHOOD),
                self.sample_size,
                self.round(parameter_cost(self.criterion, self.n_rows)),
                self._grid,
            )
            n_slots = 2 ** min(10 + self.n_variables.bit_length(), 20)
            self._local.engine = Engine(
                self._data,
                criterion,
                new_scratch(self._data),
                terms.new_terms(self.n_rows),
                np.zeros(n_slots, np.uint64),
                np.empty(n_slots),
            )
        return self._local.engine

    @property
    def sweeper(self) -> Sweeper:
        if not hasattr(self._local, "sweeper"):
            with self._lock:
                if self._lanes is None:
                    self._lanes = pack_lanes(self._data)
            self._local.sweeper = new_sweeper(self._lanes, self.n_variables)
        return self._local.sweeper

    def score(self, children: Any, parent_sets: Array, arc_penalty: float = 0.0) -> Array:
        """Score one child, or one child per set, with each padded parent set."""
        children = np.full(len(parent_sets), children, np.int64)
        scores = np.empty(len(parent_sets))
        score_families(self.engine, children, parent_sets, arc_penalty, scores)
        return scores

    def rate_additions(self, rules: Rules, child: int, parents: Sequence[int]) -> Array:
        """Return the penalised score of `parents` plus each variable; -inf where illegal."""
        scores = np.empty(self.n_variables)
        rate_additions(self.engine, self.sweeper, rules, child, np.array(parents, np.int32), scores)
        return scores

    def on_sample(self, n_rows: int) -> "Scorer":
        """Return a scorer on an even sample of the rows, whatever their order."""
        places = np.linspace(0, self.n_rows - 1, n_rows).astype(np.int64)
        codes = self.codes.take(order_rows(self.codes, self.n_states)[places], axis=1)
        return Scorer(codes, self.n_states, self.criterion, self.sample_size)


def _restore(codes: Array, n_states: Array, criterion: str, sample_size: float) -> Scorer:
    # Arrays can arrive read-only, for which every kernel would be compiled again.
    return Scorer(
        np.require(codes, requirements=["C", "W", "E"]), np.array(n_states), criterion, sample_size
    )
