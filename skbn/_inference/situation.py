"""Reading what a user observes and sets, into a network and one encoded row."""

from collections.abc import Hashable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.cells import is_number, to_number
from skbn._data.columns import plain
from skbn._data.matching import encode_value
from skbn._data.table import MISSING, Variable
from skbn._inference.discrete.rows import RowModel
from skbn._inference.likelihoods import Likelihoods, read_likelihoods, refuse_as_evidence
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._validation import check_names, warn
from skbn.exceptions import MeasurementWarning


@dataclass(frozen=True)
class _Within:
    """An observed child with one state, whose table holds the likelihoods of `node`'s states."""

    node: Hashable


class Situation(NamedTuple):
    # Both are of the network after the interventions, whose own variables come first, in order.
    definition: Definition
    model: RowModel
    row: Array  # int16 (coded,): MISSING where neither observed nor set
    numbers: dict[Hashable, float]  # of the continuous variables that are observed or set
    evidence: Mapping[Hashable, Any]
    is_changed: bool
    memory: dict[Any, Any]  # for what an engine has worked out about it

    def is_open(self, name: Hashable) -> bool:
        if name in self.model.index:
            return bool(self.row[self.model.index[name]] == MISSING)
        return name not in self.numbers


def refuse_evidence(evidence: Mapping[Hashable, Any]) -> ValueError:
    return ValueError(f"The evidence {evidence!r} is impossible: its probability is zero.")


def read_assignment(parameter: str, values: Any, nodes: Mapping[Hashable, Any]) -> dict[Any, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(f"{parameter} must be a dict from variable to state; got {values!r}.")
    if any(name not in nodes for name in values.keys()):  # noqa: SIM118 (a Series iterates values)
        check_names(parameter, values.keys(), list(nodes))
    if isinstance(values, pd.Series) and values.dtype == np.float32:  # items() would widen them
        return dict(zip(values.index, values.to_numpy(), strict=True))
    return dict(values.items())


def join_evidence(definition: Definition, evidence: Any, likelihoods: Any) -> Any:
    """Return the evidence with the `likelihoods` in it."""
    if likelihoods is None:
        return evidence
    joined = read_assignment("evidence", evidence, definition)
    for name, given in read_assignment("likelihoods", likelihoods, definition).items():
        if pd.isna(joined.get(name)) is not True:
            raise ValueError(f"{name!r} is in both evidence and likelihoods. Keep one.")
        if (variable := definition[name].as_variable(name)) is None:
            raise ValueError(
                f"{name!r} is continuous, so it has no states to give likelihoods for. Make the "
                "uncertain reading a child of it, and observe that; or name it in n_bins."
            )
        joined[name] = read_likelihoods(variable, given)
    return joined


def is_set_of_states(variable: Variable, value: Any) -> bool:
    if isinstance(value, tuple | frozenset) and value in variable.states:
        return False
    return pd.api.types.is_list_like(value) and not isinstance(value, Mapping)


def mark_states(variable: Variable, values: Any) -> Array:
    """Return bool (states,): those among `values`."""
    values = values if isinstance(values, Sized) else list(values)
    codes = [encode_value(variable, value) for value in values]
    if not codes or MISSING in codes:
        raise ValueError(
            f"The evidence on {variable.name!r} must list one or more of its states, and no "
            f"missing value; got {values!r}."
        )
    is_pair = isinstance(values, list | tuple) and len(values) == 2
    is_raw = variable.bins is not None and not any(value in variable.states for value in values)
    if is_pair and is_raw and codes[1] - codes[0] > 1:
        warn(
            f"The evidence {values!r} on {variable.name!r} means the bins of those two values, and "
            "not the range between them. For a range, list each of its bins.",
            MeasurementWarning,
        )
    return np.isin(np.arange(len(variable.states)), codes)


def encode_setting(parameter: str, variable: Variable, value: Any) -> int:
    """Return the one state that an intervention sets."""
    code = MISSING if is_set_of_states(variable, value) else encode_value(variable, value)
    if code == MISSING:
        raise ValueError(f"{parameter} must set {variable.name!r} to one state; got {value!r}.")
    return code


def pin_bins(variable: Variable, value: Any) -> Variable:
    """Return the variable with a raw `value` alone in its bin, if it has bins."""
    if variable.bins is None or np.isnan(number := to_number(value, read_text=True)):
        return variable
    return variable._replace(bins=variable.bins.pinned_at(number))


def _read_number(name: Hashable, value: Any) -> float:
    number = to_number(value if is_number(value) else plain(value), read_text=True)
    if not np.isfinite(number):
        raise ValueError(f"{name!r} is continuous, but {value!r} is not one finite number.")
    return number


def intervene(definition: Definition, parameter: str, values: Any) -> Definition:
    """Return the network in which these variables have no parents, and are certain."""
    intervened = dict(definition)
    for name, value in read_assignment(parameter, values, definition).items():
        if variable := definition[name].as_variable(name):
            certain = np.zeros((1, len(variable.states)))
            certain[0, encode_setting(parameter, variable, value)] = 1
            bins = pin_bins(variable, value).bins
            intervened[name] = CategoricalNode(variable.states, (), certain, bins=bins)
        else:
            intervened[name] = GaussianNode.linear((), [_read_number(name, value), 0.0])
    return intervened


def read_situation(definition: Definition, model: RowModel, evidence: Any, do: Any) -> Situation:
    evidence = read_assignment("evidence", evidence, definition)
    settings = read_assignment("do", do, definition)
    row, numbers = np.full(len(model.index), MISSING, np.int16), {}
    restrictions: dict[Hashable, CategoricalNode] = {}
    for name, value in evidence.items():
        if name not in model.index:
            if pd.isna(value) is not True:
                numbers[name] = _read_number(name, value)
            continue
        refuse_as_evidence(variable := model.variables[model.index[name]], value)
        if not isinstance(value, Likelihoods) and is_set_of_states(variable, value):
            value = Likelihoods(mark_states(variable, value).astype(float))
        if isinstance(value, Likelihoods):
            restrictions[_Within(name)] = CategoricalNode((True,), (name,), value.by_state[:, None])
        else:
            row[model.index[name]] = encode_value(variable, value)
    observed = Situation(definition, model, row, numbers, evidence, is_changed=False, memory={})
    if not settings and not restrictions:
        return observed
    for name, value in settings.items():
        if not observed.is_open(name) or _Within(name) in restrictions:
            raise ValueError(f"{name!r} is in both evidence and do. Observe it or set it.")
        if name in model.index:
            row[model.index[name]] = encode_setting("do", model.variables[model.index[name]], value)
        else:
            numbers[name] = _read_number(name, value)
    changed = {**intervene(definition, "do", settings), **restrictions}
    row = np.pad(row, (0, len(restrictions)))
    return Situation(changed, RowModel(changed), row, numbers, evidence, is_changed=True, memory={})
