"""Reading what a user observes, sets, or gives likelihoods for."""

from collections.abc import Hashable, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skbn._data.evidence import Evidence
from skbn._data.table import MISSING, Header, Variable
from skbn._kernels.jit import Array
from skbn._schema.cells import to_number
from skbn._schema.columns import plain
from skbn._schema.matching import encode_value
from skbn._validation import check_names, is_number, quote_some, warn
from skbn.exceptions import MeasurementWarning


def read_evidence(
    header: Header, evidence: Any, likelihoods: Any, do: Any, do_name: str
) -> Evidence:
    """`do_name` is what the caller's parameter for `do` is called."""
    given = _read_mapping("evidence", evidence, header)
    observed, weights = dict[Hashable, float](), dict[Hashable, Array]()
    for name, value in given.items():
        if name in header.continuous_index:
            if pd.isna(value) is not True:
                observed[name] = _read_number(name, value)
            continue
        variable = header.get_coded(name)
        _refuse_likelihoods(variable, value)
        if _is_set_of_states(variable, value):
            weights[name] = _mark_states(variable, value).astype(float)
        elif (code := encode_value(variable, value)) != MISSING:
            observed[name] = code

    for name, numbers in _read_mapping("likelihoods", likelihoods, header).items():
        if pd.isna(given.get(name)) is not True:
            raise ValueError(f"{name!r} is in both evidence and likelihoods. Keep one.")
        observed.pop(name, None)  # a missing value may have been taken for a state
        weights[name] = _read_likelihoods(header, name, numbers)
        given[name] = f"likelihoods {weights[name].tolist()}"

    chosen, settings = _read_mapping(do_name, do, header), dict[Hashable, float]()
    for name, value in chosen.items():
        if name in observed or name in weights:
            raise ValueError(f"{name!r} is in both evidence and do. Observe it or set it.")
        settings[name] = _read_setting(do_name, header, name, value)

    values = given | chosen
    numeric = filter(header.is_numeric, observed | settings)
    as_numbers = {name: to_number(values[name], read_text=True) for name in numeric}
    raw = {name: number for name, number in as_numbers.items() if not np.isnan(number)}
    return Evidence(observed, weights, settings, raw, given)


def _read_mapping(parameter: str, values: Any, header: Header) -> dict[Hashable, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(f"{parameter} must be a dict from variable to state; got {values!r}.")
    if isinstance(values, pd.Series) and values.dtype == np.float32:  # items() would widen them
        values = dict(zip(values.index, values.to_numpy(), strict=True))
    mapping = dict(values.items())
    check_names(parameter, mapping, header.names)
    return mapping


def _read_number(name: Hashable, value: Any) -> float:
    number = to_number(value if is_number(value) else plain(value), read_text=True)
    if not np.isfinite(number):
        raise ValueError(f"{name!r} is continuous, but {value!r} is not one finite number.")
    return number


def _read_setting(parameter: str, header: Header, name: Hashable, value: Any) -> float:
    if name in header.continuous_index:
        return _read_number(name, value)
    variable = header.get_coded(name)
    code = MISSING if _is_set_of_states(variable, value) else encode_value(variable, value)
    if code == MISSING:
        raise ValueError(f"{parameter} must set {name!r} to one state; got {value!r}.")
    return code


def _is_set_of_states(variable: Variable, value: Any) -> bool:
    if isinstance(value, tuple | frozenset) and value in variable.states:
        return False
    return is_list_like(value) and not isinstance(value, Mapping)


def _mark_states(variable: Variable, values: Any) -> Array:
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


def _read_likelihoods(header: Header, name: Hashable, given: Any) -> Array:
    """`given` maps each state to its number, or lists the numbers in the order of the states."""
    if name in header.continuous_index:
        raise ValueError(
            f"{name!r} is continuous, so it has no states to give likelihoods for. Make the "
            "uncertain reading a child of it, and observe that; or name it in n_bins."
        )
    _, states, _ = variable = header.get_coded(name)
    if isinstance(given, Mapping | pd.Series):
        codes = [encode_value(variable, state) for state, _ in given.items()]
        numbers = [number for _, number in given.items()]
    elif is_list_like(given, allow_sets=False):
        numbers = list(given)
        codes = list(range(len(numbers)))
    else:
        raise TypeError(f"The likelihoods of {name!r} must map states to numbers; got {given!r}.")
    if lacking := [state for code, state in enumerate(states) if code not in codes]:
        raise ValueError(
            f"The likelihoods of {name!r} lack {quote_some(lacking)}. Give every state a number, "
            "and 0 to one that is ruled out."
        )
    if len(codes) > len(states) or MISSING in codes:
        raise ValueError(f"{name!r} has {len(states)} states, but {len(codes)} likelihoods.")
    by_state = np.empty(len(states))
    by_state[codes] = [number if is_number(number) else np.nan for number in numbers]
    if not (np.isfinite(by_state).all() and by_state.min() >= 0 and by_state.max() > 0):
        raise ValueError(
            f"The likelihoods of {name!r} must be finite numbers, none negative and not all zero; "
            f"got {numbers!r}."
        )
    return by_state / by_state.max()


def _refuse_likelihoods(variable: Variable, value: Any) -> None:
    """Raise if `value` is a number for each state. It would pass for a list of values."""
    is_labelled = isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex)
    is_posterior = is_labelled and value.dtype.kind == "f" and {*value.index} <= {*variable.states}
    if is_posterior or isinstance(value, Mapping):
        raise ValueError(
            f"The evidence on {variable.name!r} has a number for each state. For soft evidence, "
            f"pass likelihoods={{{variable.name!r}: ...}}."
        )
