"""skbn's own format, in which each node writes its own fields. docs/formats.md describes it."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np

from skbn._io.files import check_room
from skbn._io.json_values import read_value, write_value
from skbn._io.readings import Saved, read_reading, write_reading
from skbn._nodes.additive.optional import OptionalNode
from skbn._nodes.additive.ordered import OrderedNode
from skbn._nodes.additive.shifted import ShiftedNode
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import amend, check_definition
from skbn._nodes.fields import Fields
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.reading import Readings

# Those that a file may hold.
KINDS: list[type[Node]] = [
    CategoricalNode,
    GaussianNode,
    SoftmaxNode,
    OrderedNode,
    ShiftedNode,
    OptionalNode,
]

_FORMAT = "skbn-network"
_READABLE_VERSIONS = 1, 2, 3, 4  # each only adds to the one before
_FIRST_WITH_COLUMNS = 4
_LISTS_OF_VALUES = {"states", "parents", "given", "regressors", "stated", "settled"}
_RECENT_KEYS = {"effective_share", "smoothing", "design", "bases", "absence"}


def _list_fields(name: Hashable, node: Node) -> dict[str, Any]:
    if type(node) not in KINDS:
        raise ValueError(f"JSON cannot hold the {node.label} variable {name!r}.")
    fields = {"name": write_value(name), **node.to_fields()}
    if node.counts is not None:
        counts = node.counts.reshape(len(node.counts), -1)
        whole = counts.astype(np.int64)
        fields["counts"] = whole if (whole == counts).all() else counts
    if node.effective_share is not None:
        fields["effective_share"] = node.effective_share
    for key, parents in ("stated", node.stated), ("settled", node.settled):
        if parents:
            fields[key] = parents
    if node.is_hidden:
        fields["hidden"] = True
    if node.is_searched:
        fields["searched"] = True
    if node.tier is not None:
        fields["tier"] = node.tier
    return fields | {
        key: list(map(write_value, fields[key])) for key in _LISTS_OF_VALUES & {*fields}
    }


def write_json(definition: Definition, readings: Readings) -> str:
    listed = [_list_fields(name, node) for name, node in definition.items()]
    check_room(
        part for fields in listed for part in fields.values() if isinstance(part, np.ndarray)
    )
    variables = ",\n".join(
        json.dumps(fields, ensure_ascii=False, default=np.ndarray.tolist) for fields in listed
    )
    version = max(node.format_version for node in definition.values())
    body = f'"variables": [\n{variables}\n]'
    if any(map(write_reading, readings.values())):
        columns = [{"name": write_value(name)} | write_reading(readings[name]) for name in readings]
        body += f', "columns": {json.dumps(columns, ensure_ascii=False)}'
        version = max(version, _FIRST_WITH_COLUMNS)
    return f'{{"format": "{_FORMAT}", "version": {version}, {body}}}\n'


def _read_origin(fields: Fields) -> dict[str, Any]:
    share = fields.number("effective_share") if "effective_share" in fields.content else None
    if share is not None and not 0 < share <= 1:
        raise ValueError(f"The effective_share of {fields.name!r} must be in (0, 1].")
    if not isinstance(tier := fields.content.get("tier"), int | None):
        raise ValueError(f"The tier of {fields.name!r} must be a whole number.")
    return {
        "tier": tier,
        "is_searched": fields.content.get("searched") is True,
        "stated": fields.values("stated"),
        "settled": fields.values("settled"),
        "effective_share": share,
        "is_hidden": fields.content.get("hidden") is True,
    }


def _read_variable(variable: Any, number: int) -> tuple[Hashable, Node]:
    if isinstance(variable, dict) and "name" in variable:
        listed = (key for key in _LISTS_OF_VALUES if isinstance(variable.get(key), list))
        typed = {key: list(map(read_value, variable[key])) for key in listed}
        fields = Fields(read_value(variable["name"]), variable | typed)
        if fields.name != fields.name:
            raise ValueError(f"The name of variable number {number} is NaN, which nothing equals.")
        for kind in KINDS:
            if node := kind.from_fields(fields):
                return fields.name, amend(node, **_read_origin(fields))
    raise ValueError(
        f"Variable number {number} needs a name, a list of states, a list of parents and "
        'probabilities; or if it is Gaussian, a name, "given", "regressors" and "coefficients".'
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError(f"An object repeats one of its keys: {[key for key, _ in pairs[:10]]}.")
    return fields


def _read_columns(columns: Any, definition: Definition) -> Readings:
    if not isinstance(columns, list) or not all(
        isinstance(c, dict) and "name" in c for c in columns
    ):
        raise ValueError('The "columns" must be a list of objects, each with a name.')
    names = [read_value(column["name"]) for column in columns]
    if [name for name in names if name in definition] != list(definition):
        raise ValueError('The "columns" must list each of the variables once, in their order.')
    pairs = zip(names, columns, strict=True)
    return {name: read_reading(name, column, definition) for name, column in pairs}


def read_json(text: str) -> Saved:
    definition: dict[Hashable, Node] = {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise ValueError(f'This JSON is not a network: its "format" is not "{_FORMAT}".')
        if document.get("version") not in _READABLE_VERSIONS:
            raise ValueError(
                f"The file has format version {document.get('version')!r}, and this skbn reads "
                f"up to version {_READABLE_VERSIONS[-1]}. If the file is newer, upgrade skbn."
            )
        if not isinstance(document.get("variables"), list):
            raise ValueError('The file has no list of "variables".')
        for variable in document["variables"]:
            name, distribution = _read_variable(variable, len(definition) + 1)
            if name in definition:
                raise ValueError(f"{name!r} is defined twice.")
            definition[name] = distribution
        readings = _read_columns(document["columns"], definition) if "columns" in document else None
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The JSON is truncated or damaged at line {error.lineno}: {error.msg}."
        ) from None
    except (RecursionError, OverflowError, TypeError) as error:
        raise ValueError(f"The JSON holds a value that no network has: {error}.") from None
    is_recent = any(variable.keys() & _RECENT_KEYS for variable in document["variables"])
    checked = check_definition(definition)
    return checked if is_recent else _mark_incomplete(checked), readings


def _mark_incomplete(definition: Definition) -> Definition:
    """An earlier file shows missing values only by counts that differ in sum."""
    totals = [node.counts.sum() for node in definition.values() if node.counts is not None]
    if np.allclose(totals, totals[:1], rtol=1e-9):
        return definition
    return {name: amend(node, effective_share=1.0) for name, node in definition.items()}
