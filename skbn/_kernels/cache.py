"""numba's cache, with its files and its format, for a disk that is full or cannot be written.

This rests on private parts of numba, so `jit.py` uses it only with versions that have been tested.
"""

import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_FILE_ERRORS = OSError, EOFError, pickle.UnpicklingError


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
    """A file that cannot be written or read costs a compilation, where numba would raise."""

    _impl_class = _CacheFiles
    has_failed = False  # to save any kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _FILE_ERRORS:
            self._delete_files()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _FILE_ERRORS:
            ForgivingCache.has_failed = True
            self._delete_files()

    def _delete_files(self) -> None:
        """numba writes the index first, which could be left pointing at code for other types."""
        for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
            with suppress(OSError):
                path.unlink()
