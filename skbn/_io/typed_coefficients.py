"""Reading the coefficients that a user types: arrays by position, and pandas by label."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skbn._graphs.dag import list_edges
from skbn._io.typed_tables import match_axis, read_typed_network
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode, DiscreteDefinition
from skbn._nodes.definition import check_definition, check_edge
from skbn._nodes.linear_gaussian import INTERCEPT, STD, GaussianNode, list_configurations
from skbn._validation import check_names


def read_typed_nodes(
    parents: Mapping[Hashable, Sequence[Hashable]],
    coefficients: Mapping[Hashable, Any],
    states: Mapping[Hashable, Sequence[Any]],
    tables: Mapping[Hashable, Any],
) -> Definition:
    if both := [node for node in states if node in coefficients]:
        raise ValueError(f"{both[0]!r} has both states and coefficients. It can be only one kind.")
    named = [*parents, *(parent for given in parents.values() for parent in given)]
    check_names("parents", named, [*states, *coefficients])
    kinds: dict[Hashable, type[Node]] = dict.fromkeys(states, CategoricalNode)
    kinds |= dict.fromkeys(coefficients, GaussianNode)
    for parent, child in list_edges(parents):
        check_edge(parent, child, kinds)
    discrete: DiscreteDefinition = {}
    if states or tables:
        discrete = read_typed_network(states, {n: parents.get(n, ()) for n in states}, tables)
    regressions = {
        node: _read_regression(node, tuple(parents.get(node, ())), given, discrete)
        for node, given in coefficients.items()
    }
    return check_definition({**discrete, **regressions})


def _read_regression(
    node: Hashable, parents: tuple[Hashable, ...], coefficients: Any, discrete: DiscreteDefinition
) -> GaussianNode:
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
        coefficients = coefficients.iloc[
            rows, [list(coefficients).index(label) for label in labels]
        ]
    regressions = np.array(coefficients, float, ndmin=2)
    listed = list_configurations(node, list(map(len, given.values())), len(labels)).T
    if regressions.shape != (len(listed), len(labels)):
        raise ValueError(
            f"The coefficients of {node!r} must be {len(listed)} rows of {labels}, one for each "
            f"configuration of its discrete parents; their shape is {regressions.shape}."
        )
    regressions[:, -1] *= np.abs(regressions[:, -1])  # a negative one stays so, and is refused
    return GaussianNode(tuple(given), regressors, regressions, listed[:-1])
