"""From a user's table and question to the rows and values of a study."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.arranging import arrange
from skbn._data.table import Header, Scale, Table, Variable, find_missing
from skbn._effects.responses import Roles
from skbn._kernels.jit import Array
from skbn._learning.models import MODELS
from skbn._network.dependence import rank_states
from skbn._schema.columns import Columns
from skbn._schema.options import ColumnOptions
from skbn._schema.schema import Schema
from skbn._schema.training import read_training_table
from skbn._validation import warn
from skbn.exceptions import EffectWarning

_LEVELS = np.linspace(0.05, 0.95, 10)  # of a continuous treatment, at which its curve is drawn
_BASELINES = {"no", "n", "false", "0", "none", "control", "placebo", "untreated"}
FEWEST_ROWS = 5  # with each of the two values; fewer tell nothing of the spread of their outcomes


class Values(NamedTuple):
    """Those of the treatment: first the baseline and the one compared with it, and then others."""

    cells: Array  # codes, or standardised numbers
    labels: list[Any]
    unit: float = 1.0  # by which their difference in the outcome is divided


def read_study(
    columns: Columns, treatment: Hashable, outcome: Hashable, weighting: str
) -> tuple[Schema, Table, Roles]:
    """The `columns` are the treatment, the outcome and the covariates, and no others."""
    options = ColumnOptions.read(columns, "auto", "marginalize", "auto", "auto")
    linked = frozenset([treatment, outcome])
    options = replace(options, linked=linked, predicts=True, weighting=weighting)
    given = columns.values[columns.names.index(outcome)]
    if given.dtype.kind in "iuf" and len(np.unique(given[~pd.isna(given)])) > 2:
        options = replace(options, measurements=frozenset([outcome]))  # a mean suits even a count
    readings, table = read_training_table(columns, MODELS["additive"].adapt(options))
    schema = Schema(Header(table.coded, [Scale(scale.name) for scale in table.scales]), readings)
    table, _ = arrange(table, linked)
    for name in treatment, outcome:
        if len(np.unique(table[name][~find_missing(table[name])])) < 2:
            raise ValueError(f"{name!r} must have two or more distinct values to show an effect.")
    covariates = tuple(place for place, name in enumerate(table.names) if name not in linked)
    return (
        schema,
        table,
        Roles(table.names.index(treatment), table.names.index(outcome), covariates),
    )


def read_values(
    schema: Schema, table: Table, name: Hashable, values: Sequence[Any] | None
) -> Values:
    cells = [
        schema.read_evidence(None, None, {name: v}, "values").settings[name] for v in values or ()
    ]
    if cells and cells[0] == cells[1]:
        raise ValueError(f"values must be two different values of {name!r}; got {values!r}.")
    if name in table.header.coded_index:
        return _read_states(table, name, list(map(int, cells)))
    scale = table.scales[table.header.continuous_index[name]]
    doses = scale.mean + scale.deviation * table[name][~np.isnan(table[name])]
    slack, unit = 1e-9 * scale.deviation, 1.0
    if not cells:
        cells = np.quantile(doses, [0.25, 0.75]).tolist()
        if not (unit := cells[1] - cells[0]):
            raise ValueError(f"Most rows have one value of {name!r}. Pass values to compare.")
    elif min(cells) < doses.min() - slack or max(cells) > doses.max() + slack:
        raise ValueError(f"values must lie within the range of {name!r}; got {values!r}.")
    numbers = np.append(cells, np.unique(np.quantile(doses, _LEVELS)))
    labels = schema.decode_numbers(name, numbers).tolist()
    return Values((numbers - scale.mean) / scale.deviation, labels, unit)


def _choose_pair(variable: Variable, codes: list[int]) -> list[int]:
    """`codes` are those that occur."""
    name, states = variable.name, [variable.states[code] for code in codes]
    if len(codes) > 2:
        raise ValueError(
            f"{name!r} has the states {states[:20]}. Pass two of them as values, with the baseline "
            "first."
        )
    if rank_states(variable) is not None:
        return codes
    first, second = (str(state).casefold() in _BASELINES for state in states)
    if first == second:
        warn(
            f"Nothing tells which state of {name!r} is the baseline, so the effect is that of "
            f"{states[1]!r} in place of {states[0]!r}. Pass both as values, the baseline first.",
            EffectWarning,
        )
    return codes[::-1] if second and not first else codes


def _read_states(table: Table, name: Hashable, codes: list[int]) -> Values:
    states = table.header.get_coded(name).states
    counts = table.state_counts[table.header.coded_index[name]][:-1]
    codes = codes or _choose_pair(table.header.get_coded(name), np.flatnonzero(counts).tolist())
    for code in codes:
        if counts[code] < FEWEST_ROWS:
            raise ValueError(
                f"{name!r} is {states[code]!r} in under {FEWEST_ROWS} rows, which is too few."
            )
    codes += [code for code in np.flatnonzero(counts >= FEWEST_ROWS).tolist() if code not in codes]
    return Values(np.array(codes, float), [states[code] for code in codes])
