"""A word to whoever waits for the compiler."""

import sys

from numba.core import event

_NOTICE = "skbn is compiling, which takes some seconds. The result is cached for later runs."


def _is_watched() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "marimo"))
    return is_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class CompileListener(event.Listener):
    """It is told of every function that numba compiles, and speaks once for our kernels."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("skbn.") and not CompileListener.has_spoken and _is_watched():
            print(_NOTICE, file=sys.stderr, flush=True)
            CompileListener.has_spoken = True

    def on_end(self, ended: event.Event) -> None:
        pass
