"""skbn's own format, which keeps the types of names and states. docs/formats.md describes it."""

import datetime
import json
import math
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.bins import Bins
from skbn._data.cells import NUMBER_TEXT
from skbn._data.columns import plain
from skbn._io.files import check_room
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import check_definition, select
from skbn._nodes.linear_gaussian import GaussianNode

_FORMAT = "skbn-network"
_VERSION = 2
_READABLE_VERSIONS = 1, 2  # the second only adds to the first


def _write_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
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
        case {"decimal": str(text)} if NUMBER_TEXT.fullmatch(text):
            return Decimal(text)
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


def _narrow(counts: Array) -> Array:
    whole = counts.astype(np.int64)
    return whole if (whole == counts).all() else counts


def _write_distribution(distribution: CategoricalNode) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "states": [_write_value(state) for state in distribution.states],
        "parents": [_write_value(parent) for parent in distribution.parents],
        "probabilities": distribution.probabilities.tolist(),
    }
    if distribution.configurations is not None:
        fields["configurations"] = distribution.configurations.tolist()
    if (bins := distribution.bins) is not None:
        edges, quantiles = bins.edges.tolist(), bins.quantiles.tolist()
        fields["bins"] = {"edges": edges, "quantiles": quantiles, "whole": bins.whole}
    return fields


def _write_regression(regression: GaussianNode) -> dict[str, Any]:
    fields = {
        "given": [_write_value(parent) for parent in regression.given],
        "regressors": [_write_value(parent) for parent in regression.regressors],
        "coefficients": regression.coefficients.tolist(),
        "configurations": regression.configurations.tolist(),
    }
    if regression.design is not None:
        fields["design"] = regression.design.reshape(len(regression.coefficients), -1).tolist()
    return fields


def _list_tables(definition: Definition) -> Iterator[Array]:
    yield from (node.probabilities for node in select(definition, CategoricalNode).values())
    for regression in select(definition, GaussianNode).values():
        yield from (
            part for part in (regression.coefficients, regression.design) if part is not None
        )
    yield from (_narrow(node.counts) for node in definition.values() if node.counts is not None)


_WRITERS: dict[type, Callable[[Any], dict[str, Any]]] = {
    CategoricalNode: _write_distribution,
    GaussianNode: _write_regression,
}


def write_json(definition: Definition) -> str:
    check_room(_list_tables(definition))
    lines = []
    for node, distribution in definition.items():
        fields = _WRITERS[type(distribution)](distribution)
        variable = {"name": _write_value(node), **fields}
        if distribution.counts is not None:
            variable["counts"] = (
                _narrow(distribution.counts).reshape(len(distribution.counts), -1).tolist()
            )
        if distribution.stated:
            variable["stated"] = [_write_value(parent) for parent in distribution.stated]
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


def _read_bins(name: Any, bins: Any) -> Bins:
    match bins:
        case {"edges": edges, "quantiles": quantiles, "whole": bool(whole)}:
            return Bins(
                _read_matrix(name, "edges", [edges], {int, float}, np.float64)[0],
                _read_matrix(name, "quantiles", quantiles, {int, float}, np.float64),
                whole,
            )
    raise ValueError(f'The bins of {name!r} need "edges", "quantiles" and "whole".')


def _read_values(name: Any, variable: dict[str, Any], field: str) -> tuple[Any, ...]:
    if not isinstance(listed := variable.get(field, []), list):
        raise ValueError(f'The "{field}" of {name!r} must be a list.')
    return tuple(map(_read_value, listed))


def _read_numbers(name: Any, variable: dict[str, Any], field: str) -> Array:
    return _read_matrix(name, field, variable[field], {int, float}, np.float64)


def _read_configurations(name: Any, variable: dict[str, Any], n_parents: int) -> Array:
    if (rows := variable.get("configurations", [])) == []:
        return np.empty((0, n_parents), np.int64)
    return _read_matrix(name, "configurations", rows, {int}, np.int64)


def _read_variable(variable: Any, number: int) -> tuple[Hashable, CategoricalNode | GaussianNode]:
    match variable:
        case {"name": name, "states": list(), "parents": list(), "probabilities": _}:
            name, is_gaussian = _read_value(name), False
        case {"name": name, "given": list(), "regressors": list(), "coefficients": _}:
            name, is_gaussian = _read_value(name), True
        case _:
            raise ValueError(
                f"Variable number {number} needs a name, a list of states, a list of parents and "
                'probabilities; or if it is Gaussian, a name, "given", "regressors" and '
                '"coefficients".'
            )
    counts = _read_numbers(name, variable, "counts") if "counts" in variable else None
    stated = _read_values(name, variable, "stated")
    if is_gaussian:
        given, regressors = (
            _read_values(name, variable, field) for field in ("given", "regressors")
        )
        lines = _read_numbers(name, variable, "coefficients")
        listed = _read_configurations(name, variable, len(given))
        rows = None if counts is None else counts.ravel()
        design = _read_numbers(name, variable, "design") if "design" in variable else None
        if design is not None and design.shape[1:] == (len(regressors) * (len(regressors) + 1),):
            design = design.reshape(len(design), len(regressors) + 1, len(regressors))
        return name, GaussianNode(given, regressors, lines, listed, rows, stated, design)
    states, parents = (_read_values(name, variable, field) for field in ("states", "parents"))
    configurations = None
    if variable.get("configurations") is not None:
        configurations = _read_configurations(name, variable, len(parents))
    probabilities = _read_numbers(name, variable, "probabilities")
    bins = _read_bins(name, variable["bins"]) if "bins" in variable else None
    return name, CategoricalNode(
        states, parents, probabilities, configurations, bins, counts, stated
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError(f"An object repeats one of its keys: {[key for key, _ in pairs[:10]]}.")
    return fields


def read_json(text: str) -> Definition:
    definition: dict[Hashable, CategoricalNode | GaussianNode] = {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise ValueError(f'This JSON is not a network: its "format" is not "{_FORMAT}".')
        if document.get("version") not in _READABLE_VERSIONS:
            raise ValueError(
                f"The file has format version {document.get('version')!r}, and this skbn reads "
                f"up to version {_VERSION}. If the file is newer, upgrade skbn."
            )
        if not isinstance(document.get("variables"), list):
            raise ValueError('The file has no list of "variables".')
        for variable in document["variables"]:
            name, distribution = _read_variable(variable, len(definition) + 1)
            if name in definition:
                raise ValueError(f"{name!r} is defined twice.")
            definition[name] = distribution
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The JSON is truncated or damaged at line {error.lineno}: {error.msg}."
        ) from None
    except (RecursionError, OverflowError, TypeError) as error:
        raise ValueError(f"The JSON holds a value that no network has: {error}.") from None
    return check_definition(definition)
