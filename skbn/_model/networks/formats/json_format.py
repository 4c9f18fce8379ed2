"""skbn's own format, which keeps the types of names and states. docs/formats.md describes it."""

import datetime
import json
import math
from typing import Any

import numpy as np
import pandas as pd

from skbn._model.networks.definition import Definition
from skbn._model.scores.families import ProbabilityTable
from skbn._model.tables.columns import plain

_FORMAT = "skbn-network"
_VERSION = 1


def _write_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return {"tuple": [_write_value(item) for item in value]}
    if isinstance(value, pd.Interval):
        return {"interval": [_write_value(value.left), _write_value(value.right), value.closed]}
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


def _read_value(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(map(_read_value, items))
        case {"interval": [left, right, str(closed)]}:
            return pd.Interval(_read_value(left), _read_value(right), closed)
        case {"timestamp": str(text)}:
            return pd.Timestamp(text)
        case {"date": str(text)}:
            return datetime.date.fromisoformat(text)
        case {"timedelta": str(text)}:
            return pd.Timedelta(text)
    raise ValueError(f"{str(value)[:80]} is not a valid name or state.")


def write_json(definition: Definition) -> str:
    lines = []
    for node, states in definition.states.items():
        probabilities, configurations = definition.tables[node]
        variable = {
            "name": _write_value(node),
            "states": [_write_value(state) for state in states],
            "parents": [_write_value(parent) for parent in definition.parents[node]],
            "probabilities": probabilities.tolist(),
        }
        if configurations is not None:
            variable["configurations"] = configurations.tolist()
        lines.append(json.dumps(variable, ensure_ascii=False))
    variables = ",\n".join(lines)
    return f'{{"format": "{_FORMAT}", "version": {_VERSION}, "variables": [\n{variables}\n]}}\n'


def _read_matrix(name: Any, field: str, rows: Any, types: set[type], dtype: type) -> np.ndarray:
    # Checked before numpy sees it: one long string among the numbers would be copied per cell.
    if not isinstance(rows, list) or not all(
        isinstance(row, list) and len(row) == len(rows[0]) and set(map(type, row)) <= types
        for row in rows
    ):
        raise ValueError(f"The {field} of {name!r} must be rows of numbers, all of one length.")
    return np.array(rows, dtype)


def _read_variable(variable: Any, definition: Definition) -> None:
    match variable:
        case {
            "name": name,
            "states": list(states),
            "parents": list(parents),
            "probabilities": rows,
        }:
            name = _read_value(name)
        case _:
            raise ValueError(
                f"Variable number {len(definition.states) + 1} needs a name, a list of states, "
                "a list of parents and probabilities."
            )
    if name in definition.states:
        raise ValueError(f"{name!r} is defined twice.")
    configurations = variable.get("configurations")
    if configurations == []:
        configurations = np.empty((0, len(parents)), np.int64)
    elif configurations is not None:
        configurations = _read_matrix(name, "configurations", configurations, {int}, np.int64)
    probabilities = _read_matrix(name, "probabilities", rows, {int, float}, np.float64)
    definition.states[name] = tuple(map(_read_value, states))
    definition.parents[name] = tuple(map(_read_value, parents))
    definition.tables[name] = ProbabilityTable(probabilities, configurations)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError(f"An object repeats one of its keys: {[key for key, _ in pairs[:10]]}.")
    return fields


def read_json(text: str) -> Definition:
    definition = Definition({}, {}, {})
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise ValueError(f'This JSON is not a network: its "format" is not "{_FORMAT}".')
        if document.get("version") != _VERSION:
            raise ValueError(
                f"The file has format version {document.get('version')!r}, and this skbn reads "
                f"version {_VERSION}. If the file is newer, upgrade skbn."
            )
        if not isinstance(document.get("variables"), list):
            raise ValueError('The file has no list of "variables".')
        for variable in document["variables"]:
            _read_variable(variable, definition)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The JSON is truncated or damaged at line {error.lineno}: {error.msg}."
        ) from None
    except (RecursionError, OverflowError, TypeError) as error:
        raise ValueError(f"The JSON holds a value that no network has: {error}.") from None
    return definition.check()
