"""What a file holds of a schema, beyond each variable's states and bins."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from skbn._nodes.base import Definition
from skbn._nodes.definition import amend
from skbn._schema.reading import Reading, Readings, list_intervals
from skbn._schema.times import STEPS, Clock

Saved = tuple[Definition, Readings | None]  # the latter may be None if no column is special


def write_reading(reading: Reading) -> dict[str, Any]:
    """Return no fields for an ordinary column."""
    flags = {"ignored": reading.is_ignored, "pooled": reading.is_pooled}
    fields: dict[str, Any] = {key: True for key, is_set in flags.items() if is_set}
    if reading.clock is not None:
        dtype, step = reading.clock
        fields |= {"dtype": str(dtype), "step": step}
        if _read_dtype(str(dtype)) is None:  # some zones have no name
            fields["dtype"] = str(pd.DatetimeTZDtype(dtype.unit, "UTC"))
    return fields


def _read_dtype(text: Any) -> Any:
    if not re.fullmatch(r"object|(datetime|timedelta)64\[[mun]?s(, [\w/+:-]+)?\]", str(text)):
        return None
    try:
        return pd.api.types.pandas_dtype(text)
    except (TypeError, ValueError):
        return None


def read_reading(name: Hashable, fields: Mapping[str, Any], definition: Definition) -> Reading:
    is_ignored, is_pooled = (fields.get(key) is True for key in ("ignored", "pooled"))
    if is_ignored == (name in definition):
        raise ValueError(f"The column {name!r} must be either ignored or a variable.")
    variable, clock = None if is_ignored else definition[name].as_variable(name), None
    if is_pooled and not (variable and None in variable.states):
        raise ValueError(f"The column {name!r} is pooled, so it needs the state null.")
    if "dtype" in fields:
        clock = Clock(_read_dtype(fields["dtype"]), str(fields.get("step")))
        is_category = variable is not None and variable.bins is None
        if clock.dtype is None or clock.step not in STEPS or is_ignored or is_category:
            raise ValueError(
                f"The column {name!r} must be continuous, with a dtype of dates or durations and "
                f"a step among {STEPS}."
            )
    return Reading(is_ignored, clock, is_pooled)


def label_bins(definition: Definition, readings: Readings) -> Definition:
    """Return the network whose bins of dates and durations are named so, for other programs."""
    labelled = dict(definition)
    for name, node in definition.items():
        variable, clock = node.as_variable(name), readings[name].clock
        if variable and variable.bins and clock:
            others = variable.states[variable.bins.n_bins :]
            labelled[name] = amend(node, states=list_intervals(variable.bins, clock) + others)
    return labelled
