"""What happens around numba's compiler: a cache that may fail, and a word to whoever waits."""

import pickle
import sys
from contextlib import suppress
from typing import Any

from numba.core import event
from numba.core.caching import FunctionCache

_NOTICE = "skbn is compiling, which takes some seconds. The result is cached for later runs."
CACHE_ADVICE = "Set NUMBA_CACHE_DIR to a writable folder that has room."
_DAMAGE = OSError, EOFError, pickle.UnpicklingError


class ForgivingCache(FunctionCache):
    """A full disk or a damaged file costs a compilation, where numba's own cache would raise."""

    has_failed = False  # to save any kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _DAMAGE:
            with suppress(OSError):
                self.flush()  # an empty index, in which the new code can be entered
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _DAMAGE:
            ForgivingCache.has_failed = True


def find_cache_folder() -> str | None:
    """Return where the kernels are kept, or None if no folder is writable."""
    try:
        return FunctionCache(find_cache_folder).cache_path
    except RuntimeError:
        return None


def _is_watched() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "marimo"))
    return is_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class CompileListener(event.Listener):
    """It hears of every function that numba compiles, and speaks once for our kernels."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("skbn.") and not CompileListener.has_spoken and _is_watched():
            print(_NOTICE, file=sys.stderr, flush=True)
            CompileListener.has_spoken = True

    def on_end(self, ended: event.Event) -> None:
        pass
