"""The rules of a column, as JSON holds them."""

import math
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from skbn._io.json_values import read_value, write_value
from skbn._nodes.base import Definition
from skbn._rules.grid import Grid
from skbn._rules.relations import Fixing, Formula, Order, Relation, are_counts, list_levels


def write_grid(grid: Grid) -> dict[str, Any]:
    fields = {key: value for key, value in grid._asdict().items() if value != getattr(Grid(), key)}
    return fields | ({"step": grid.step.as_integer_ratio()} if grid.step else {})


def write_relation(relation: Relation) -> dict[str, Any]:
    """The column that holds it is its last member, and so is not named."""
    if isinstance(relation, Order):
        return {"above": write_value(relation.smaller), "gap": relation.gap}
    if isinstance(relation, Fixing):
        return {
            "fixed_by": write_value(relation.source),
            "keys": relation.keys,
            "values": relation.values,
        }
    fields = relation._asdict() | {"terms": list(map(write_value, relation.terms))}
    return {key: value for key, value in fields.items() if key != "result"}


def _read_numbers(numbers: Any) -> tuple[float, ...]:
    if not isinstance(numbers, list) or not all(
        isinstance(number, int | float) and math.isfinite(number) for number in numbers
    ):
        raise TypeError(f"a rule needs finite numbers, and has {str(numbers)[:80]}")
    return tuple(map(float, numbers))


def read_grid(name: Hashable, fields: Any, definition: Definition) -> Grid:
    if isinstance(fields, Mapping) and _list_levels(name, definition) is None:
        low, high = (
            _read_numbers([fields[k]])[0] if k in fields else getattr(Grid(), k)
            for k in ("low", "high")
        )
        keys = "step", "shared", "shares", "below"
        step, shared, shares, below = (_read_numbers(fields.get(key, [])) for key in keys)
        are_shares = len(shared) == len(shares) == len(below) and _rise(shared) and _rise(below)
        is_step = not step or (len(step) == 2 and min(step) >= 1)
        if low < high and is_step and are_shares:
            return Grid(low, high, Fraction(*map(int, step)), shared, shares, below)
    raise ValueError(
        f"The grid of {name!r} needs a continuous column, rising bounds, a step of two whole "
        "numbers, and two shares for each of some rising values."
    )


def read_relation(name: Hashable, fields: Any, definition: Definition) -> Relation:
    relation: Relation
    match fields:
        case {"above": smaller, "gap": gap}:
            relation = Order(read_value(smaller), name, *_read_numbers([gap]))
        case {"fixed_by": source, "keys": keys, "values": values}:
            relation = Fixing(read_value(source), name, _read_numbers(keys), _read_numbers(values))
        case {"terms": list(terms), "factors": factors, "is_product": bool(is_product)}:
            constant, slack, precision = _read_numbers(
                [fields.get(k) for k in ("constant", "slack", "precision")]
            )
            names, numbers = tuple(map(read_value, terms)), _read_numbers(factors)
            relation = Formula(name, names, numbers, constant, is_product, slack, precision)
        case _:
            raise ValueError(f"{name!r} has a rule of no known kind: {str(fields)[:80]}.")
    members = relation.members
    if len(definition.keys() & members) < len(members) or not _is_sound(relation, definition):
        raise ValueError(f"The rule {str(fields)[:80]} of {name!r} does not fit its variables.")
    return relation


def _list_levels(name: Hashable, definition: Definition) -> list[float] | None:
    """Return None for a continuous variable."""
    variable = definition[name].as_variable(name)
    return None if variable is None or variable.bins else list_levels(variable.states).tolist()


def _rise(numbers: tuple[float, ...]) -> bool:
    return bool((np.diff(numbers) > 0).all())


def _is_sound(relation: Relation, definition: Definition) -> bool:
    if isinstance(relation, Fixing):
        keys, values = (_list_levels(member, definition) for member in relation.members)
        are_known = {*relation.keys} <= {*(keys or ())} and {*relation.values} <= {
            *(values or relation.values)
        }
        return are_known and _rise(relation.keys) and len(relation.keys) == len(relation.values) > 0
    variables = (definition[member].as_variable(member) for member in relation.members)
    if not all(v is None or v.bins or are_counts(v.states) for v in variables):
        return False
    return isinstance(relation, Order) or (
        len(relation.terms) == len(relation.factors) > 0 and all(relation.factors)
    )
