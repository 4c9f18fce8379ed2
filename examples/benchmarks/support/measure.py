"""Time, peak memory and tables for the benchmarks."""

import argparse
import ctypes
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

_STATUS = Path("/proc/self/status")


class Run(NamedTuple):
    result: Any
    seconds: float
    megabytes: float  # the rise of resident memory at its peak; NaN except on Linux


def _resident(field: str) -> float:
    lines = _STATUS.read_text().splitlines() if _STATUS.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), np.nan)


def measure(function: Callable[..., Any], *arguments: Any, repeats: int = 1) -> Run:
    """Call `function`, and report the median time of the calls."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)  # memory that the allocator kept would hide the rise
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = _resident("VmRSS"), []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - started)
    return Run(result, float(np.median(times)), max(_resident("VmHWM") - before, 0))


def print_table(title: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Print Markdown, a row as soon as it is ready."""
    print(f"\n{title}\n")
    for number, row in enumerate(rows):
        if not number:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def run_parts(description: str | None, parts: Mapping[str, Callable[..., Any]], data: str) -> None:
    """Run the parts that the command line names. Each takes the options and yields table rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, help=data)
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, only to see that it runs"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    with threadpool_limits(1):
        for name in options.parts or parts:
            print_table(parts[name].__doc__ or name, parts[name](options))
