"""Soft evidence: how likely an observation is under each state of a variable."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.cells import is_number
from skbn._data.matching import encode_value
from skbn._data.measurements import quote_some
from skbn._data.table import MISSING, Variable
from skbn._kernels.jit import Array


@dataclass(frozen=True, eq=False, repr=False)
class Likelihoods:
    """It stands in the evidence where a state would."""

    by_state: Array  # float64 (states,), of which the greatest is 1

    def __repr__(self) -> str:
        return f"likelihoods {self.by_state.tolist()}"


def read_likelihoods(variable: Variable, given: Any) -> Likelihoods:
    """`given` maps each state to its number, or lists the numbers in the order of the states."""
    name, states, _ = variable
    if isinstance(given, Mapping | pd.Series):
        codes = [encode_value(variable, state) for state, _ in given.items()]
        numbers = [number for _, number in given.items()]
    elif pd.api.types.is_list_like(given, allow_sets=False):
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
    return Likelihoods(by_state / by_state.max())


def refuse_as_evidence(variable: Variable, value: Any) -> None:
    """Raise if `value` is a number for each state. It would pass for a list of values."""
    is_labelled = isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex)
    is_posterior = is_labelled and value.dtype.kind == "f" and {*value.index} <= {*variable.states}
    if is_posterior or isinstance(value, Mapping):
        raise ValueError(
            f"The evidence on {variable.name!r} has a number for each state. For soft evidence, "
            f"pass likelihoods={{{variable.name!r}: ...}}."
        )
