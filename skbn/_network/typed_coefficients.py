"""Reading the coefficients that a user types: arrays by position, and pandas by label."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skbn._network.typed_tables import match_axis, read_typed_network
from skbn._nodes.categorical import Definition
from skbn._nodes.linear_gaussian import (
    MixedDefinition,
    Regression,
    check_discrete_parents,
    check_mixed_definition,
    list_configurations,
)
from skbn._validation import check_names

INTERCEPT, STD = "(intercept)", "(std)"


def read_typed_gaussians(
    parents: Mapping[Hashable, Sequence[Hashable]],
    coefficients: Mapping[Hashable, Any],
    states: Mapping[Hashable, Sequence[Any]],
    tables: Mapping[Hashable, Any],
) -> MixedDefinition:
    if both := [node for node in states if node in coefficients]:
        raise ValueError(f"{both[0]!r} has both states and coefficients. It can be only one kind.")
    named = [*parents, *(parent for own in parents.values() for parent in own)]
    check_names("parents", named, [*states, *coefficients])
    for node in states:
        check_discrete_parents(node, parents.get(node, ()), coefficients)
    discrete: Definition = {}
    if states or tables:
        discrete = read_typed_network(states, {n: parents.get(n, ()) for n in states}, tables)
    regressions = {
        node: _read_regression(node, tuple(parents.get(node, ())), own, discrete)
        for node, own in coefficients.items()
    }
    return check_mixed_definition({**discrete, **regressions})


def _read_regression(
    node: Hashable, parents: tuple[Hashable, ...], coefficients: Any, discrete: Definition
) -> Regression:
    given = {parent: discrete[parent].states for parent in parents if parent in discrete}
    regressors = tuple(parent for parent in parents if parent not in discrete)
    if isinstance(coefficients, Mapping | pd.Series):
        coefficients = pd.DataFrame([dict(coefficients)])
    labels = [INTERCEPT, *regressors, STD]
    if isinstance(coefficients, pd.DataFrame):
        if len(coefficients.columns) != len(labels) or set(coefficients) != set(labels):
            raise ValueError(
                f"The coefficients of {node!r} must have the labels {labels}; got "
                f"{list(coefficients)}."
            )
        rows = match_axis(node, coefficients.index, given) if given else slice(None)
        coefficients = coefficients.iloc[rows, [list(coefficients).index(own) for own in labels]]
    lines = np.array(coefficients, float, ndmin=2)
    listed = list_configurations(node, list(map(len, given.values())), len(labels)).T
    if lines.shape != (len(listed), len(labels)):
        raise ValueError(
            f"The coefficients of {node!r} must be {len(listed)} rows of {labels}, one for each "
            f"configuration of its discrete parents; their shape is {lines.shape}."
        )
    lines[:, -1] *= np.abs(lines[:, -1])  # a negative one stays so, and is refused
    return Regression(tuple(given), regressors, lines, listed[:-1])
