"""Checks of parameters, with messages that name them; warnings; and all-or-nothing fitting."""

import difflib
import inspect
import math
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

RandomState = int | np.random.RandomState | np.random.Generator | None
_MOST_LISTED = 30  # names in one message


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def quote_some(values: Iterable[Any], most: int = 5) -> str:
    texts = list(map(repr, values))
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def _is_one_of(value: Any, options: Collection[Any]) -> bool:
    return (value is None or isinstance(value, str)) and value in options


def _refuse(name: str, value: Any, wanted: str, also: Collection[Any]) -> ValueError:
    options = "".join(f" or {option!r}" for option in also)
    return ValueError(f"{name} must be {wanted}{options}; got {value!r}.")


def check_integer(name: str, value: Any, low: int, *, also: Collection[Any] = ()) -> None:
    if not (_is_one_of(value, also) or (is_integer(value) and value >= low)):
        raise _refuse(name, value, f"an integer of at least {low}", also)


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    open_low: bool = False,
    also: Collection[Any] = (),
) -> None:
    if _is_one_of(value, also):
        return
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not finite or not low <= value <= high or (open_low and value == low):
        interval = f"{'(' if open_low else '['}{low}, {high}{')' if high == math.inf else ']'}"
        raise _refuse(name, value, f"a number in {interval}", also)


def check_level(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise _refuse(name, value, "a level between 0 and 1, such as 0.95,", [None])


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    if not _is_one_of(value, options):
        raise _refuse(name, value, f"one of {', '.join(map(repr, options))}", ())


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _refuse(name, value, "True or False", ())


class UnknownNameError(ValueError):
    name: Any = None


def check_names(parameter: str, used: Iterable[Any], names: Collection[Hashable]) -> None:
    known = names if isinstance(names, dict) else set(names)
    for name in used:
        if not isinstance(name, Hashable) or name not in known:
            by_text = {str(other): other for other in names}
            close = difflib.get_close_matches(str(name), by_text, n=1)
            verb = "are" if len(names) <= _MOST_LISTED else "start"
            hint = f"They {verb} {list(names)[:_MOST_LISTED]}."
            if close:
                hint = f"Did you mean {by_text[close[0]]!r}?"
            error = UnknownNameError(
                f"{parameter} names {name!r}, which is not among the variables. {hint}"
            )
            error.name = name
            raise error


def check_reusable(parameter: str, value: Any) -> None:
    if isinstance(value, Iterator):
        raise TypeError(f"{parameter} is an iterator, which one fit would use up. Pass a list.")


def check_jobs_and_verbose(n_jobs: Any, verbose: Any) -> None:
    if n_jobs is not None and (not is_integer(n_jobs) or n_jobs == 0):
        raise _refuse("n_jobs", n_jobs, "a non-zero integer", [None])
    if not isinstance(verbose, bool | np.bool_):
        check_integer("verbose", verbose, 0)


def make_rng(random_state: RandomState) -> np.random.Generator:
    """Follow scikit-learn's rules for `random_state`, and accept a `Generator` too."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))
    if not is_integer(random_state) or random_state < 0:
        wanted = "a non-negative integer or a numpy generator"
        raise _refuse("random_state", random_state, wanted, [None])
    return np.random.default_rng(random_state)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first line outside skbn, which is the one that the user can change."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("skbn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Clear the fitted attributes, and put them back if the block fails or is interrupted."""
    before = dict(vars(estimator))
    for name in before:
        if name.endswith("_") and not name.startswith("_"):
            del vars(estimator)[name]
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
