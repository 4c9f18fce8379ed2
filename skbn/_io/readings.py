"""What a file holds of a schema, beyond each variable's states and bins."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from skbn._io.rules import read_grid, read_relation, write_grid, write_relation
from skbn._nodes.base import Definition
from skbn._nodes.definition import amend
from skbn._schema.reading import Reading, Readings, list_intervals
from skbn._schema.times import STEPS, Clock

Saved = tuple[Definition, Readings | None]  # the latter may be None if no column is special
_OF_TIMES = r"object|(datetime|timedelta)64\[[mun]?s(, [\w/+:-]+)?\]"
_OF_OTHERS = r"(?i:(bool(ean)?|u?int\d+|float\d*|double|(large_)?str(ing)?)(\[pyarrow\])?)"


def write_reading(reading: Reading) -> dict[str, Any]:
    """Return no fields for an ordinary column."""
    flags = {"ignored": reading.is_ignored, "pooled": reading.is_pooled}
    fields: dict[str, Any] = {key: True for key, is_set in flags.items() if is_set}
    if reading.clock is not None:
        dtype, step = reading.clock
        fields |= {"dtype": str(dtype), "step": step}
        if _read_dtype(str(dtype)) is None:  # some zones have no name
            fields["dtype"] = str(pd.DatetimeTZDtype(dtype.unit, "UTC"))
    elif reading.dtype is not None:
        fields["dtype"] = (
            str(reading.dtype) if _read_dtype(str(reading.dtype)) is not None else "object"
        )
    if reading.grid is not None:
        fields["grid"] = write_grid(reading.grid)
    if reading.relations:
        fields["rules"] = list(map(write_relation, reading.relations))
    return fields


def _read_dtype(text: Any) -> Any:
    if not re.fullmatch(f"{_OF_TIMES}|{_OF_OTHERS}", str(text)):
        return None
    try:
        return pd.api.types.pandas_dtype(text)
    except (TypeError, ValueError, ImportError):
        return None


def read_reading(name: Hashable, fields: Mapping[str, Any], definition: Definition) -> Reading:
    is_ignored, is_pooled = (fields.get(key) is True for key in ("ignored", "pooled"))
    if is_ignored == (name in definition):
        raise ValueError(f"The column {name!r} must be either ignored or a variable.")
    variable, clock = None if is_ignored else definition[name].as_variable(name), None
    if is_pooled and not (variable and None in variable.states):
        raise ValueError(f"The column {name!r} is pooled, so it needs the state null.")
    dtype = _read_dtype(fields.get("dtype"))  # one that this pandas lacks is no reason to fail
    if "step" in fields:
        clock, dtype = Clock(dtype, str(fields["step"])), None
        is_category = variable is not None and variable.bins is None
        is_of_times = clock.dtype is not None and re.fullmatch(_OF_TIMES, fields["dtype"])
        if not is_of_times or clock.step not in STEPS or is_ignored or is_category:
            raise ValueError(
                f"The column {name!r} must be continuous, with a dtype of dates or durations and "
                f"a step among {STEPS}."
            )
    if is_ignored:
        return Reading(is_ignored)
    grid = read_grid(name, fields["grid"], definition) if "grid" in fields else None
    relations = tuple(read_relation(name, rule, definition) for rule in fields.get("rules", ()))
    return Reading(is_ignored, clock, is_pooled, dtype, grid, relations)


def label_bins(definition: Definition, readings: Readings) -> Definition:
    """Return the network whose bins of dates and durations are named so, for other programs."""
    labelled = dict(definition)
    for name, node in definition.items():
        variable, clock = node.as_variable(name), readings[name].clock
        if variable and variable.bins and clock:
            others = variable.states[variable.bins.n_bins :]
            labelled[name] = amend(node, states=list_intervals(variable.bins, clock) + others)
    return labelled
