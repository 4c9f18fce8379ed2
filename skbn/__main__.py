"""The command line: ``python -m skbn compile``."""

import argparse
import os
import sys
import warnings

from tqdm import tqdm

from skbn._kernels import jit
from skbn._kernels.notice import CompileListener
from skbn._warm_up import TASKS

_ADVICE = "Set NUMBA_CACHE_DIR to a writable folder that has room."


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m skbn")
    commands = parser.add_subparsers(dest="command", required=True)
    description = "Compile the kernels now, so that later processes load them from the cache."
    command = commands.add_parser("compile", help=description, description=description)
    command.add_argument("parts", nargs="*", help=f"any of {', '.join(TASKS)}; by default all")
    parts = parser.parse_args(arguments).parts or list(TASKS)
    if unknown := [part for part in parts if part not in TASKS]:
        command.error(f"unknown part {unknown[0]!r}; choose from {', '.join(TASKS)}")
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        sys.exit("Nothing is compiled while NUMBA_DISABLE_JIT is set.")
    if (folder := jit.find_cache_folder()) is None:
        sys.exit(f"There is no cache to fill. {_ADVICE}")

    CompileListener.has_spoken = True  # the bar says it
    warnings.simplefilter("ignore")  # they would be about the made-up tables
    with tqdm([task for part in parts for task in TASKS[part]], "Compiling", unit="step") as tasks:
        for task in tasks:
            task()
    if jit.has_failed_to_save():
        sys.exit(f"Some kernels could not be saved in {folder}. {_ADVICE}")
    print(f"The kernels are cached in {folder}.")


if __name__ == "__main__":
    main()
