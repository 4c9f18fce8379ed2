"""Dates and durations, which a network sees as numbers of days."""

import datetime
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array

# These only choose which of pandas's parsers gets a text. Alone, those would take "12" or "now".
_DATE = re.compile(r"\d{4}([-/])\d\d?(?:\1\d\d?(?:[T ][\d:.]+ ?(?P<zone>Z|[-+][\d:]+)?)?)?")
_DURATION = re.compile(r"-?(?:\d+ days?(?:,? \+?[\d:.]+)?|\d+:\d\d:\d\d(?:\.\d+)?|P(?:\d+D)?T\d.*)")
STEPS = ("D", "s", "us", "ns")
_DAY, _EPOCH = np.timedelta64(1, "D"), np.datetime64(0, "D")


class Clock(NamedTuple):
    """The type of a column of times. Dates count their days from 1970."""

    dtype: Any  # of datetimes or of durations; object for Python's dates
    step: str  # the longest of STEPS that every value was a multiple of

    @classmethod
    def of(cls, times: pd.Index) -> Self:
        known = times.dropna()
        on_the_wall = known.tz_localize(None) if known.dtype.kind == "M" else known
        ticks = on_the_wall.to_numpy()
        step = next(s for s in STEPS if (ticks.astype(f"{ticks.dtype.kind}8[{s}]") == ticks).all())
        return cls(times.dtype, step)

    @classmethod
    def guess(cls, values: Sequence[Any]) -> Self | None:
        """Return the clock of distinct values, if most are dates or most are durations."""
        for kind, places in _sort_by_kind(values).items():
            if 2 * len(places) > len(values):
                chosen = [values[place] for place in places]
                clock = cls.of(_parse(chosen, kind))
                are_dates = all(type(value) is datetime.date for value in chosen)
                return clock._replace(dtype=np.dtype(object)) if are_dates else clock
        return None

    @property
    def is_duration(self) -> bool:
        return bool(self.dtype.kind == "m")

    def count_days(self, times: pd.Index) -> Array:
        """A time without a zone is in the column's own. One of the other kind gives NaN."""
        if (times.dtype.kind == "m") != self.is_duration:
            return np.full(len(times), np.nan)
        if self.is_duration:
            return times.to_numpy() / _DAY
        if zone := getattr(self.dtype, "tz", None):
            times = _localize(times, zone) if times.tz is None else times.tz_convert(zone)
            # Whole days are counted on the wall, so that summer time leaves them whole.
            times = times if self.step == "D" else times.tz_convert("UTC")
        return (times.tz_localize(None).to_numpy() - _EPOCH) / _DAY

    def read(self, values: Sequence[Any]) -> Array:
        """Return the days of each value, or NaN if it is no such time."""
        days = np.full(len(values), np.nan)
        for kind, places in _sort_by_kind(values).items():
            days[places] = self.count_days(_parse([values[place] for place in places], kind))
        return days

    def to_cells(self, days: Array, is_exact: bool = False) -> pd.Index:
        """Return values such as the column had. Unless `is_exact`, they keep to its step."""
        times = self._to_times(
            days, "us" if is_exact and self.step != "ns" else self.step, self.is_duration
        )
        return pd.Index(times.date, object) if self.dtype.kind == "O" else times.astype(self.dtype)

    def to_answers(self, days: Array, is_difference: bool = False) -> pd.Index:
        """A mean or a spread is finer than the values themselves."""
        step = STEPS[min(STEPS.index(self.step) + 1, len(STEPS) - 1)]
        return self._to_times(days, step, self.is_duration or is_difference)

    def _to_times(self, days: Array, step: str, are_durations: bool) -> pd.Index:
        ticks = np.rint(days * (_DAY / np.timedelta64(1, step))).astype(f"m8[{step}]")  # type: ignore[call-overload]
        times = pd.Index(ticks if are_durations else _EPOCH + ticks)
        if are_durations or not (zone := getattr(self.dtype, "tz", None)):
            return times
        return _localize(times, zone if self.step == "D" else "UTC").tz_convert(zone)


def as_times(values: Any) -> pd.Index | None:
    """Return a column whose dtype is of dates or durations as an index of pandas's own types."""
    if values.dtype.kind not in "mM" or "date" in str(values.dtype).replace("datetime", ""):
        return None
    return pd.DatetimeIndex(values) if values.dtype.kind == "M" else pd.TimedeltaIndex(values)


def _localize(times: pd.Index, zone: Any) -> pd.Index:
    return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")


def _find_kind(value: Any) -> str | None:
    if isinstance(value, str):
        if date := _DATE.fullmatch(value.strip()):
            return "zoned" if date["zone"] else "date"
        return "duration" if _DURATION.fullmatch(value.strip()) else None
    if isinstance(value, datetime.date | pd.Period):
        return "zoned" if getattr(value, "tzinfo", None) else "date"
    return "duration" if isinstance(value, datetime.timedelta | datetime.time) else None


def _sort_by_kind(values: Sequence[Any]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, value in enumerate(values):
        if kind := _find_kind(value):
            places[kind].append(place)
    return places


def _prepare(value: Any) -> Any:
    if isinstance(value, pd.Period):
        return value.start_time
    return str(value).strip() if isinstance(value, str | datetime.time) else value


def _parse(values: list[Any], kind: str) -> pd.Index:
    prepared = list(map(_prepare, values))
    if kind == "duration":
        return pd.to_timedelta(prepared, errors="coerce")
    times = pd.to_datetime(prepared, format="ISO8601", errors="coerce", utc=kind == "zoned")
    if kind == "zoned" and times.notna().any():
        return times.tz_convert(pd.Timestamp(prepared[times.argmin()]).tz)
    return times
