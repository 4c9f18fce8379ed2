"""The rules of a table's columns: finding them, revising them, and putting them into words."""

import datetime
from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from skbn._data.table import Header, Table
from skbn._data.tally import Tally
from skbn._kernels.jit import Array
from skbn._rules.finding import find_relations
from skbn._rules.formulas import DOUBLE, SINGLE, Quantity
from skbn._rules.grid import Grid
from skbn._rules.relations import Fixing, Formula, Order, Relation, list_levels
from skbn._schema.reading import Reading, Readings

_TICKS = {"D": Fraction(1), "s": Fraction(1, 86_400)}  # in days
_MOST_SPELLED_OUT = 3  # states of a category that fix another, or values of a number


def add_rules(readings: Readings, table: Table, numbers: Mapping[Hashable, Array]) -> Readings:
    """`numbers` are the continuous columns as they were given, with the rows of the `table`."""
    found, quantities = dict(readings), {}
    for name, cells in numbers.items():
        reading, tick, kind = readings[name], None, "number"
        if (clock := reading.clock) is not None:
            tick = _TICKS.get(clock.step, Fraction(0))
            kind = "duration" if clock.is_duration else "date"
        grid = Grid.of(Tally.of(cells, table.weights), tick, has_zero=kind != "date")
        found[name] = reading._replace(grid=grid)
        is_single = getattr(reading.dtype, "itemsize", 8) < 8 and reading.dtype.kind == "f"
        quantities[name] = Quantity(
            cells, None, float(grid.step), SINGLE if is_single else DOUBLE, kind
        )
    for relation in find_relations(table, quantities):
        reading = found[relation.members[-1]]
        found[relation.members[-1]] = reading._replace(relations=(*reading.relations, relation))
    return found


def list_relations(readings: Readings) -> list[Relation]:
    return [relation for reading in readings.values() for relation in reading.relations]


def describe_rules(header: Header, readings: Readings) -> Iterator[str]:
    wording = _Wording(header, readings)
    for relation in list_relations(readings):
        if isinstance(relation, Order):
            yield wording.of_order(relation)
        elif isinstance(relation, Formula):
            yield _word_formula(relation)
        else:
            yield from wording.of_fixing(relation)
    for name, reading in readings.items():
        if clauses := list(wording.of_grid(name, reading)):
            yield f"{name} {', and '.join(clauses)}"


class _Wording:
    def __init__(self, header: Header, readings: Readings) -> None:
        self._header, self._readings = header, readings

    def _spell(self, name: Hashable, number: float) -> str:
        if not self._header.is_numeric(name):
            states = self._header.get_coded(name).states
            state: Any = states[list_levels(states).tolist().index(number)]
            return repr(state) if isinstance(state, str) else str(state)
        clock = self._readings[name].clock
        return f"{number:.12g}" if clock is None else str(clock.to_cells(np.array([number]))[0])

    def of_order(self, order: Order) -> str:
        clock = self._readings[order.smaller].clock
        if clock is None or clock.is_duration:
            link = "is less than" if order.gap else "is at most"
        else:
            link = "is before" if order.gap else "is no later than"
        return f"{order.smaller} {link} {order.larger}"

    def of_fixing(self, fixing: Fixing) -> Iterator[str]:
        source, target, keys, values = fixing
        n_states = sum(state is not None for state in self._header.get_coded(source).states)
        if len(keys) == n_states:
            yield f"{source} fixes {target}"
        elif len(keys) > _MOST_SPELLED_OUT:
            yield f"{len(keys):,} of the {n_states:,} states of {source} fix {target}"
        else:
            for key, value in zip(keys, values, strict=True):
                outcome, condition = self._spell(target, value), self._spell(source, key)
                yield f"{target} is {outcome} wherever {source} is {condition}"

    def of_grid(self, name: Hashable, reading: Reading) -> Iterator[str]:
        if (grid := reading.grid) is None:
            return
        if grid.is_closed and len(grid.shared) <= _MOST_SPELLED_OUT:
            yield f"is {' or '.join(self._spell(name, value) for value in grid.shared)}"
            return
        if grid.is_closed:
            yield f"is one of {len(grid.shared):,} values"
            return
        if np.isfinite(grid.low):
            yield "is positive" if grid.low else "is at least 0"
        if np.isfinite(grid.high):
            yield f"is at most {grid.high:g}"
        if grid.step == 1:
            yield "is a whole number" if reading.clock is None else "is in whole days"
        elif grid.step and reading.clock is None:
            yield f"is a multiple of {float(grid.step):,.12g}"
        elif grid.step:
            yield f"is in steps of {datetime.timedelta(days=float(grid.step))}"


def _word_formula(formula: Formula) -> str:
    pairs, constant = list(zip(formula.terms, formula.factors, strict=True)), formula.constant
    if formula.is_product:
        text = "" if constant == 1 and max(formula.factors) > 0 else f" * {constant:.6g}"
        for term, power in sorted(pairs, key=lambda pair: pair[1] < 0):
            exponent = "" if abs(power) == 1 else f" ** {abs(power):g}"
            text += f" {'*' if power > 0 else '/'} {term}{exponent}"
        return f"{formula.result} = {text.removeprefix(' * ')}"
    parts = [(f, f"{term}" if abs(f) == 1 else f"{abs(f):.6g} * {term}") for term, f in pairs]
    parts += [(constant, f"{abs(constant):.12g}")] if constant else []
    parts.sort(key=lambda part: part[0] < 0)
    text = "".join(f" {'+' if sign > 0 else '-'} {part}" for sign, part in parts)
    return f"{formula.result} = {text.removeprefix(' + ').strip()}"
