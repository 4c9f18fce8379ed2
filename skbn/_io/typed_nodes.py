"""Reading the tables and coefficients that a user types: arrays by position, pandas by label."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import States
from skbn._graphs.dag import list_edges
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import SUM_TOLERANCE, CategoricalNode
from skbn._nodes.definition import check_definition, check_edge
from skbn._nodes.linear_gaussian import INTERCEPT, STD, GaussianNode, list_configurations
from skbn._schema.columns import plain
from skbn._schema.matching import find_lookalikes
from skbn._validation import check_names, warn
from skbn.exceptions import SpellingWarning


def read_typed_nodes(
    parents: Mapping[Hashable, Sequence[Hashable]],
    coefficients: Mapping[Hashable, Any],
    states: Mapping[Hashable, Sequence[Any]],
    tables: Mapping[Hashable, Any],
) -> Definition:
    if both := [node for node in states if node in coefficients]:
        raise ValueError(f"{both[0]!r} has both states and coefficients. It can be only one kind.")
    kinds: dict[Hashable, type[Node]] = dict.fromkeys(states, CategoricalNode)
    kinds |= dict.fromkeys(coefficients, GaussianNode)
    check_names("parents", chain(parents, *parents.values()), list(kinds))
    check_names("tables", tables, list(states))
    for parent, child in list_edges(parents):
        check_edge(parent, child, kinds)
    known = {node: tuple(map(plain, listed)) for node, listed in states.items()}
    definition: dict[Hashable, Node] = {}
    for node in kinds:
        own = tuple(parents.get(node, ()))
        if node in coefficients:
            definition[node] = _read_regression(node, own, coefficients[node], known)
        elif node in tables:
            given = {parent: known[parent] for parent in own}
            table = _read_table(node, known[node], given, tables[node])
            definition[node] = CategoricalNode(known[node], own, table)
        else:
            raise ValueError(f"{node!r} has no probability table.")
    return check_definition(definition)


def _read_regression(
    node: Hashable,
    parents: tuple[Hashable, ...],
    coefficients: Any,
    known: Mapping[Hashable, States],
) -> GaussianNode:
    given = {parent: known[parent] for parent in parents if parent in known}
    regressors = tuple(parent for parent in parents if parent not in known)
    if isinstance(coefficients, Mapping | pd.Series):
        coefficients = pd.DataFrame([dict(coefficients)])
    labels = [INTERCEPT, *regressors, STD]
    if isinstance(coefficients, pd.DataFrame):
        if len(coefficients.columns) != len(labels) or set(coefficients) != set(labels):
            raise ValueError(
                f"The coefficients of {node!r} must have the labels {labels}; got "
                f"{list(coefficients)}."
            )
        rows = _match_axis(node, coefficients.index, given) if given else slice(None)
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


def _read_table(
    node: Hashable, states: States, given: Mapping[Hashable, States], table: Any
) -> Array:
    if isinstance(table, Mapping):
        table = _label_table(table, states)
    array = np.array(table, float, ndmin=1)
    if array.ndim > 2 and list(array.shape[:-1]) != list(map(len, given.values())):
        raise ValueError(f"The axes of the table of {node!r} do not follow its parents.")
    if isinstance(table, pd.Series) and not given:
        array = array[_match_axis(node, table.index, {node: states})]
    elif isinstance(table, pd.DataFrame):
        array = array[:, _match_axis(node, table.columns, {node: states})]
        if given:
            array = array[_match_axis(node, table.index, given)]
    return array.reshape(-1, array.shape[-1])


def _label_table(table: Mapping[Any, Any], states: States) -> pd.Series | pd.DataFrame:
    """Its keys are the variable's states, or else the configurations of its parents."""
    keys, values = pd.Index(list(table), tupleize_cols=False), list(table.values())
    if not any(map(pd.api.types.is_list_like, values)):
        return pd.Series(values, keys)
    frame = pd.DataFrame(values, keys)
    sums = frame.to_numpy(float).sum(axis=1)
    is_by_own_state = set(table) == set(states) and not np.allclose(sums, 1, atol=SUM_TOLERANCE)
    return frame.T if is_by_own_state else frame


def _match_level(labels: pd.Index, states: States) -> Array:
    """Return the state of each label, or -1."""
    values = [None if pd.isna(label) is True else plain(label) for label in labels]
    exact = {state: code for code, state in enumerate(states)}
    alike = [matches[0] if len(matches) == 1 else -1 for matches in find_lookalikes(values, states)]
    return np.array([exact.get(v, code) for v, code in zip(values, alike, strict=True)], np.int64)


def _match_axis(node: Hashable, axis: pd.Index, variables: Mapping[Hashable, States]) -> Array:
    """Return the places along `axis` of the joint states of `variables`, in their order."""
    as_given, shape = np.arange(len(axis)), list(map(len, variables.values()))
    if len(axis) != np.prod(shape):
        return as_given  # the check of the shape says what is wrong
    is_numbered = isinstance(axis, pd.RangeIndex) and axis.equals(pd.RangeIndex(len(axis)))
    if len(variables) > 1 and all(isinstance(label, tuple) for label in axis):
        axis = pd.MultiIndex.from_tuples(axis, names=axis.names if axis.nlevels > 1 else None)
    codes = np.full((1, len(axis)), -1)
    if axis.nlevels == len(variables):
        is_named = set(axis.names) == set(variables)
        places = [axis.names.index(name) if is_named else i for i, name in enumerate(variables)]
        levels = zip(map(axis.get_level_values, places), variables.values(), strict=True)
        codes = np.array([_match_level(labels, states) for labels, states in levels])
    configs = np.ravel_multi_index(tuple(codes), shape) if (codes >= 0).all() else as_given[:0]
    is_matched = len(np.unique(configs)) == len(axis)
    if is_matched and not is_numbered:
        return np.argsort(configs)
    wanted = f"the states of {', '.join(map(repr, variables))}"
    if is_numbered:
        if is_matched and (configs != as_given).any():
            message = f"is numbered from 0, and so is read by position, and not as {wanted}"
            warn(f"The table of {node!r} {message}.", SpellingWarning)
    elif (codes < 0).all():
        message = f"has the labels {axis[:5].tolist()}, which are not {wanted}"
        warn(f"The table of {node!r} {message}, so it is read by position.", SpellingWarning)
    else:
        raise ValueError(
            f"The table of {node!r} has the labels {axis[:20].tolist()}, which must be {wanted}, "
            "each once. To have it read by position, pass its to_numpy()."
        )
    return as_given
