"""How every kernel is compiled and cached."""

import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import lower_builtin, overload, type_callable, typeof_impl
from numpy.typing import NDArray

from skbn._kernels.notice import CompileListener

Array = NDArray[Any]
Out = Array
InOut = Array
Work = Array
# Casts inside kernels. A literal or a narrow integer would have the callee compiled once more,
# and an unsigned index spares the check for negative ones.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]
as_bool: Callable[[Any], bool] = np.bool_  # type: ignore[assignment]
as_index: Callable[[Any], int] = np.uint32  # type: ignore[assignment]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _fingerprint() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {os.getenv('NUMBA_BOUNDSCHECK')}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:8]


_FINGERPRINT = _fingerprint()
# Only these versions get private options, our pipeline and our cache. Any other runs the same
# kernels through numba's public interface, more slowly.
OLDEST_TESTED, NEWEST_TESTED = (0, 61), (0, 68)
_IS_TESTED = OLDEST_TESTED <= numba.version_info.short <= NEWEST_TESTED
_PUBLIC_OPTIONS = "nogil", "error_model", "fastmath", "forceinline"
_SHARED_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,  # they serve array expressions, which kernels do without
    "forceinline": False,  # or a callee would inherit it
}
_HELPER_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
if _IS_TESTED:
    from skbn._kernels.cache import ForgivingCache
    from skbn._kernels.pipeline import Pipeline

    _SHARED_OPTIONS["pipeline_class"] = Pipeline
event.register("numba:compile", CompileListener())


def _choose_options(own: dict[str, Any]) -> dict[str, Any]:
    options = _SHARED_OPTIONS | own
    return {name: options[name] for name in options if _IS_TESTED or name in _PUBLIC_OPTIONS}


def _as_python(function: Any) -> Any:
    """Compiled code wraps round and divides by zero without a word, and so must this."""
    return np.errstate(all="ignore")(function)


def _compile(function: Any, **options: Any) -> Any:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _as_python(function)
    # numba names cache files after the function, and would otherwise serve stale code after an
    # edit to a callee in another file, or reuse the files of its own earlier version.
    function.__qualname__ += f"_{_FINGERPRINT}"
    dispatcher = numba.njit(**_choose_options(options))(function)
    with suppress(RuntimeError):  # no directory is writable
        if _IS_TESTED:
            dispatcher._cache = ForgivingCache(function)
        else:
            dispatcher = numba.njit(cache=True, **_choose_options(options))(function)
    return dispatcher


def find_cache_folder() -> str | None:
    """Return the folder below which the kernels are kept, or None if none is writable."""
    try:
        return os.path.dirname(str(numba.njit(cache=True)(find_cache_folder).stats.cache_path))
    except RuntimeError:
        return None


def has_failed_to_save() -> bool:
    return _IS_TESTED and ForgivingCache.has_failed


class _Helper:
    """Kernels call its compiled form, which has no way in from Python. Python runs its source."""

    def __init__(self, function: Any, **options: Any) -> None:
        self.compiled = _compile(function, **_HELPER_OPTIONS | options)
        self._python = _as_python(function)
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self._python(*arguments)


typeof_impl.register(_Helper)(lambda found, _: numba.typeof(found.compiled))


def kernel(function: _Function) -> _Function:
    """Compile a serial function that releases the GIL and may allocate."""
    return _compile(function, _nrt=True)


def lean_kernel(function: _Function) -> _Function:
    """Compile a function that allocates nothing, and so compiles without reference counts."""
    return _compile(function, _nrt=False)


def helper(function: _Function) -> _Function:
    """Like `lean_kernel`, for a function that is meant for kernels to call."""
    return cast(_Function, _Helper(function))


def inlined(function: _Function) -> _Function:
    """A `helper` that is inlined in its callers, which spares them copying tuples of arrays."""
    return cast(_Function, _Helper(function, forceinline=True))


def summing(function: _Function) -> _Function:
    """A `helper` that may add in any order, and so with vector instructions."""
    return cast(_Function, _Helper(function, fastmath={"reassoc"}))


def by_class(variants: Mapping[type, Any], forceinline: bool = False) -> Callable[..., Any]:
    """Return a helper that is whichever of `variants` fits the class of its first argument.

    The choice is made while compiling, so a fit compiles only the variants that it uses.
    `forceinline` spares an innermost loop the copying of tuples of arrays.
    """

    def dispatch(*arguments: Any) -> Any:
        return variants[type(arguments[0])](*arguments)

    def choose(*argument_types: Any) -> Callable[..., Any]:
        return variants[argument_types[0].instance_class]

    options: Any = _choose_options(_HELPER_OPTIONS | {"forceinline": forceinline})
    overload(dispatch, jit_options=options, strict=False)(choose)
    return dispatch


def generates(function: Any, signature: Any) -> Callable[[_Function], _Function]:
    """Decorate what writes the LLVM code that kernels use in place of a Python `function`.

    `signature` is numba's, or what makes it from the types of the arguments.
    """

    @functools.wraps(function)
    def find_signature(*kinds: Any) -> Any:
        return signature(*kinds) if callable(signature) else signature

    type_callable(function)(lambda context: find_signature)
    return lower_builtin(function, numba.types.VarArg(numba.types.Any))


def record_type(fields: list[tuple[str, Any]]) -> np.dtype:
    """Return a structured type whose fields are attributes in Python, as they are in kernels."""
    return np.dtype((np.record, np.dtype(fields, align=True)))
