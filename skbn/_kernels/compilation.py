"""What happens around numba's compiler: a cache that may fail, and a word to whoever waits."""

import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache

_NOTICE = "skbn is compiling, which takes some seconds. The result is cached for later runs."
CACHE_ADVICE = "Set NUMBA_CACHE_DIR to a writable folder that has room."
_DAMAGE = OSError, EOFError, pickle.UnpicklingError


class _LocatorMixin:
    """Lets a cache that was filled in advance, as in an image, serve those who cannot write it."""

    @classmethod
    def from_function(cls: Any, function: Any, source: str) -> Any:
        if found := super().from_function(function, source):  # type: ignore[misc]
            return found
        locator = cls(function, source)
        indices = Path(locator.get_cache_path()).glob(f"*.{function.__qualname__}-*.nbi")
        with suppress(OSError):
            return locator if any(indices) else None

    def get_source_stamp(self) -> None:
        """A kernel's name holds a hash of the source. File times do not survive every copy."""


class _CacheFiles(CompileResultCacheImpl):
    # numba's first three are NUMBA_CACHE_DIR, the package's folders and the user's cache folder.
    _locator_classes: Any = tuple(
        type(locator.__name__, (_LocatorMixin, locator), {})
        for locator in CompileResultCacheImpl._locator_classes[:3]
    )


class ForgivingCache(FunctionCache):
    """A full disk or a damaged file costs a compilation, where numba's own cache would raise."""

    _impl_class = _CacheFiles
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
    """Return the folder below which the kernels are kept, or None if none is writable."""
    try:
        return str(Path(FunctionCache(find_cache_folder).cache_path).parent)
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
