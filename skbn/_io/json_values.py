"""Names and states as JSON holds them, with their types."""

import datetime
import math
from decimal import Decimal
from typing import Any

import pandas as pd

from skbn._schema.columns import plain
from skbn._schema.text import NUMBER_TEXT


def write_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return {"tuple": [write_value(item) for item in value]}
    if isinstance(value, pd.Interval):
        return {"interval": [write_value(value.left), write_value(value.right), value.closed]}
    if isinstance(value, datetime.datetime):
        return {"timestamp": value.isoformat()}
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"timedelta": pd.Timedelta(value).isoformat()}
    raise TypeError(
        f"JSON cannot hold {value!r}, of type {type(value).__name__}. "
        "Convert such names and states to text before fitting."
    )


def read_value(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"decimal": str(text)} if NUMBER_TEXT.fullmatch(text):
            return Decimal(text)
        case {"tuple": list(items)}:
            return tuple(map(read_value, items))
        case {"interval": [left, right, str(closed)]}:
            return pd.Interval(read_value(left), read_value(right), closed)
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"date": str(text)}:
            return datetime.date.fromisoformat(text)
        case {"timedelta": str(text)}:
            return pd.Timedelta(text)
    raise ValueError(f"{str(value)[:80]} is not a valid name or state.")
