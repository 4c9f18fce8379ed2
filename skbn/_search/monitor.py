"""What a search reports to."""

import time
from collections.abc import Sequence
from typing import Any

from tqdm.auto import tqdm

History = Sequence[tuple[float, float, float]]  # best fitness, mean fitness, seconds


class Monitor:
    """The clock, the history and the progress bar of one search."""

    def __init__(self, title: str | None, started: float, deadline: float) -> None:
        """Without a `title` no bar is shown."""
        self.started, self.deadline = started, deadline
        self.history: list[tuple[float, float, float]] = []
        self._title = title
        self._bar: Any = None

    @property
    def out_of_time(self) -> bool:
        return time.perf_counter() >= self.deadline

    def wall_clock_at(self, share: float) -> float:
        """Return when that share of the time left is up, on a clock that other processes share."""
        return time.time() + share * (self.deadline - time.perf_counter())

    def begin(self, unit: str, total: int | None = None) -> None:
        self.close()
        if self._title is not None:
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
