"""Spreading work over threads, or over whichever joblib backend the user has chosen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, effective_n_jobs

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_in_order(tasks: Iterable[Any], n_jobs: int | None) -> Iterable[Any]:
    """Run joblib's delayed `tasks`, yielding results as they come if the backend can."""
    try:
        parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
    except ValueError:
        parallel = Parallel(n_jobs, prefer="threads")
    return parallel(tasks)


class Threads:
    """A pool for short tasks: joblib's own polls too slowly for one call per generation."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        count = min(effective_n_jobs(n_jobs), max(cpu_count(), 2))
        self._executor = ThreadPoolExecutor(count) if count > 1 else None
        self.count = count

    def map(
        self, function: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> Iterator[_Result]:
        if self._executor is None or len(items) < 2:
            return map(function, items)
        return self._executor.map(function, items)

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
