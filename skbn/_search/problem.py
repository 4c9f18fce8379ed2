"""What every search is given, and what it reports to."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from skbn._kernels.jit import Array
from skbn._kernels.search.rules import Rules
from skbn._model.graphs.constraints import Constraints
from skbn._model.scores.scorer import Scorer, find_width, pad
from skbn._search.parallel import Threads

Graph = list[tuple[int, ...]]


class Monitor:
    """The clock, the history and the progress bar of one search."""

    def __init__(self, title: str, verbose: bool, started: float, deadline: float) -> None:
        self.started, self.deadline = started, deadline
        self.history: list[tuple[float, float, float]] = []
        self._title, self._verbose = title, verbose
        self._bar: Any = None

    @property
    def out_of_time(self) -> bool:
        return time.perf_counter() >= self.deadline

    def begin(self, unit: str, total: int | None = None) -> None:
        self.close()
        if self._verbose:
            self._bar = tqdm(desc=self._title, total=total, unit=f" {unit}")

    def advance(self, count: int = 1) -> None:
        if self._bar is not None:
            self._bar.update(count)

    def record(self, best: float, mean: float) -> None:
        if self._bar is not None and self.history:
            self._bar.set_postfix_str(f"best {best:.1f}", refresh=False)
            self.advance()
        self.history.append((best, mean, time.perf_counter() - self.started))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # a search that stopped early is complete
            self._bar.close()
        self._bar = None


@dataclass
class Problem:
    names: list[Hashable]
    scorer: Scorer
    rules: Rules
    rng: np.random.Generator
    monitor: Monitor
    threads: Threads
    constraints: Constraints

    @property
    def n_variables(self) -> int:
        return self.scorer.n_variables

    @property
    def width(self) -> int:
        """The number of columns in a matrix of padded parent sets."""
        return find_width(self.rules.max_parents)

    def restricted_to(self, pairs: Array) -> "Problem":
        """Return the problem in which only the marked pairs, and required ones, may be joined."""
        allowed = self.rules.allowed & (pairs | self.rules.required)
        return replace(self, rules=self.rules._replace(allowed=allowed))

    def required_graph(self) -> Graph:
        return [tuple(np.flatnonzero(row).tolist()) for row in self.rules.required]

    def rate(self, children: Any, parent_sets: Sequence[Sequence[int]]) -> Array:
        """Return the penalised score of one child, or one child per set, with each set."""
        return self.scorer.score(children, pad(parent_sets, self.width), self.rules.arc_penalty)

    def rate_graph(self, graph: Graph) -> Array:
        return self.rate(np.arange(self.n_variables), graph)

    def rate_additions(self, child: int, parents: Sequence[int]) -> Array:
        """Return the penalised score of `parents` plus each variable; -inf where illegal."""
        return self.scorer.rate_additions(self.rules, child, parents)
