"""Spreading work over threads, or over whichever joblib backend the user has chosen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_in_order(
    function: Callable[..., _Result],
    shared: Sequence[Any],
    items: Iterable[Any],
    n_jobs: int | None,
) -> Iterable[_Result]:
    """Yield `function(*shared, item)` for each item, from joblib's backend or else threads."""
    n_workers = _count_workers(n_jobs)  # Parallel would drop a count set by parallel_config
    if n_workers == 1:
        return (function(*shared, item) for item in items)
    backend = get_active_backend(prefer="threads")[0]
    if client := getattr(backend, "client", None):
        # Left to joblib, dask would send the table to one worker and then keep the tasks there.
        shared = client.scatter(list(shared), broadcast=True, hash=False)
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(n_workers, prefer="threads", return_as=return_as, batch_size=1)
    return parallel(delayed(function)(*shared, item) for item in items)


def _count_workers(n_jobs: int | None) -> int:
    return 1 if n_jobs == 1 else effective_n_jobs(n_jobs)  # dask's answer ignores n_jobs


class Threads:
    """A pool for short tasks: joblib's own polls too slowly for one call per generation."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        count = _count_workers(n_jobs)
        if count > 2:
            count = min(count, max(cpu_count(), 2))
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
