"""Reading what a user observes, sets, or gives likelihoods for."""

from collections.abc import Collection, Hashable, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from skbn._data.evidence import Evidence
from skbn._data.table import ABSENT, MISSING, Header, Variable
from skbn._kernels.jit import Array
from skbn._schema.matching import encode_number, encode_value, is_missing
from skbn._schema.reading import Reading, Readings
from skbn._validation import check_names, is_number, quote_some, warn
from skbn.exceptions import MeasurementWarning


def read_evidence(
    header: Header, readings: Readings, evidence: Any, likelihoods: Any, do: Any, do_name: str
) -> Evidence:
    """`do_name` is what the caller's parameter for `do` is called."""
    given = _read_mapping("evidence", evidence, readings)
    observed, weights, ranges = dict[Hashable, float](), dict[Hashable, Array](), {}
    for name, value in given.items():
        reading = readings[name]
        if reading.is_ignored:  # so that a whole row can be the evidence
            continue
        _refuse_pair(header, name, value)
        if _is_range(header, name, value):
            ranges[name] = _read_range(name, value, reading)
            if name in header.coded_index and (bins := header.get_coded(name).bins):
                shares = bins.within(*ranges[name])[0]
                weights[name] = np.pad(shares, (0, header.count_states(name) - len(shares)))
        elif name in header.continuous_index:
            if not is_missing(value):
                observed[name] = encode_number(name, value, reading.clock)
            elif header.can_be_absent(name):
                observed[name] = ABSENT
        elif _is_set_of_states(variable := header.get_coded(name), value):
            weights[name] = _mark_states(variable, reading, value).astype(float)
        elif (code := encode_value(variable, reading, value)) != MISSING:
            observed[name] = code

    for name, numbers in _read_mapping("likelihoods", likelihoods, header.names).items():
        if not is_missing(given.get(name)):
            raise ValueError(f"{name!r} is in both evidence and likelihoods. Keep one.")
        observed.pop(name, None)  # a missing value may have been taken for a state
        weights[name] = _read_likelihoods(header, name, readings[name], numbers)
        given[name] = f"likelihoods {weights[name].tolist()}"

    chosen, settings = _read_mapping(do_name, do, header.names), dict[Hashable, float]()
    for name, value in chosen.items():
        if name in observed or name in weights or name in ranges:
            raise ValueError(f"{name!r} is in both evidence and do. Observe it or set it.")
        settings[name] = _read_setting(do_name, header, name, readings[name], value)

    raw = {}
    for name in filter(header.is_numeric, observed | settings):
        value = chosen[name] if name in settings else given[name]
        if not (isinstance(value, pd.Interval) or is_missing(value)):
            raw[name] = encode_number(name, value, readings[name].clock)
    return Evidence(observed, weights, settings, ranges, raw, given)


def _read_mapping(parameter: str, values: Any, names: Collection[Hashable]) -> dict[Hashable, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping | pd.Series):
        raise TypeError(f"{parameter} must be a dict from variable to state; got {values!r}.")
    if isinstance(values, pd.Series) and values.dtype == np.float32:  # items() would widen them
        values = dict(zip(values.index, values.to_numpy(), strict=True))
    mapping = dict(values.items())
    check_names(parameter, mapping, names)
    return mapping


def _refuse_pair(header: Header, name: Hashable, value: Any) -> None:
    """Two values could be meant as a range, or as just those two."""
    is_pair = isinstance(value, tuple) or (
        isinstance(value, list) and name not in header.coded_index
    )
    if is_pair and header.is_numeric(name) and not all(isinstance(v, pd.Interval) for v in value):
        raise ValueError(
            f"{name!r} is continuous, and the evidence {value!r} is not one value. For a range, "
            f"pass pd.Interval({value[0]!r}, {value[-1]!r})."
        )


def _is_range(header: Header, name: Hashable, value: Any) -> bool:
    if not isinstance(value, pd.Interval) or not header.is_numeric(name):
        return False
    return name in header.continuous_index or value not in header.get_coded(name).states


def _read_range(name: Hashable, interval: pd.Interval, reading: Reading) -> tuple[float, float]:
    """Return the least and the greatest number in it."""
    low, high = (
        float(end) if end in (-np.inf, np.inf) else encode_number(name, end, reading.clock)
        for end in (interval.left, interval.right)
    )
    low = np.nextafter(low, np.inf) if interval.open_left else low
    high = np.nextafter(high, -np.inf) if interval.open_right else high
    if low >= high:
        raise ValueError(f"The range {interval} of {name!r} has no width. Give one value instead.")
    return low, high


def _read_setting(
    parameter: str, header: Header, name: Hashable, reading: Reading, value: Any
) -> float:
    if name in header.continuous_index:
        return encode_number(name, value, reading.clock)
    variable = header.get_coded(name)
    code = MISSING if _is_set_of_states(variable, value) else encode_value(variable, reading, value)
    if code == MISSING:
        raise ValueError(f"{parameter} must set {name!r} to one state; got {value!r}.")
    return code


def _is_set_of_states(variable: Variable, value: Any) -> bool:
    if isinstance(value, tuple | frozenset) and value in variable.states:
        return False
    _refuse_likelihoods(variable, value)
    return is_list_like(value) and not isinstance(value, Mapping)


def _mark_states(variable: Variable, reading: Reading, values: Any) -> Array:
    """Return bool (states,): those among `values`."""
    values = values if isinstance(values, Sized) else list(values)
    codes = [encode_value(variable, reading, value) for value in values]
    if not codes or MISSING in codes:
        raise ValueError(
            f"The evidence on {variable.name!r} must list one or more of its states, and no "
            f"missing value; got {values!r}."
        )
    is_pair = isinstance(values, list) and len(values) == 2
    is_raw = variable.bins is not None and not any(value in variable.states for value in values)
    if is_pair and is_raw and codes[1] - codes[0] > 1:
        warn(
            f"The evidence {values!r} on {variable.name!r} means the bins of those two values, and "
            "not the range between them. For a range, pass a pd.Interval.",
            MeasurementWarning,
        )
    return np.isin(np.arange(len(variable.states)), codes)


def _read_likelihoods(header: Header, name: Hashable, reading: Reading, given: Any) -> Array:
    """`given` maps each state to its number, or lists the numbers in the order of the states."""
    if name in header.continuous_index:
        raise ValueError(
            f"{name!r} is continuous, so it has no states to give likelihoods for. Make the "
            "uncertain reading a child of it, and observe that; or name it in n_bins."
        )
    _, states, _ = variable = header.get_coded(name)
    if isinstance(given, Mapping | pd.Series):
        codes = [encode_value(variable, reading, state) for state, _ in given.items()]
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
