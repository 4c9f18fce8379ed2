"""The plain content of a network, which every reader produces and every writer takes."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skbn._data.bins import Bins
from skbn._data.table import States
from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS, MAX_STATES, MAX_TOTAL_WEIGHT, check_size

SUM_TOLERANCE = 0.01001  # as in pgmpy: people round to as few as two digits
_KEPT_TOLERANCE = 2e-3  # a row this near 1 is shown as it was written


@dataclass(frozen=True, eq=False)
class Distribution:
    """One node, given its parents.

    A dense one has a line of probabilities for every parent configuration, the last parent changing
    fastest. A sparse one has a line for each of `configurations`, and a last line for all others.
    """

    states: States
    parents: tuple[Hashable, ...]
    probabilities: Array  # float64 (lines, states)
    configurations: Array | None = None  # integers (lines - 1, parents): the parents' states
    bins: Bins | None = None  # of a measurement, whose first states are then their intervals
    counts: Array | None = None  # float64 (lines, states): of the training rows, if they are known
    stated: tuple[Hashable, ...] = ()  # the parents whose direction was given, and not learned


Definition = Mapping[Hashable, Distribution]


def list_parents(definition: Mapping[Hashable, Any]) -> dict[Hashable, tuple[Hashable, ...]]:
    return {node: distribution.parents for node, distribution in definition.items()}


def parent_shape(definition: Definition, node: Hashable) -> list[int]:
    return [len(definition[parent].states) for parent in definition[node].parents]


def densify(distribution: Distribution, shape: list[int], node: Hashable) -> Array:
    """Return a line for every configuration, given the parents' numbers of states."""
    probabilities, configurations = distribution.probabilities, distribution.configurations
    if configurations is None:
        return probabilities
    check_size(node, math.prod(shape) * probabilities.shape[1])
    dense = np.tile(probabilities[-1], (math.prod(shape), 1))
    dense[np.ravel_multi_index(tuple(configurations.T), shape)] = probabilities[:-1]
    return dense


def dense_lines(definition: Definition, node: Hashable) -> Array:
    return densify(definition[node], parent_shape(definition, node), node)


def check_definition(definition: Definition) -> Definition:
    """Return it with coarsely rounded rows rescaled, or raise a ValueError if it is no network."""
    if not definition:
        raise ValueError("A network needs at least one variable.")
    n_entries = 0
    for node, distribution in definition.items():
        _check_states(node, distribution)
        _check_parents(definition, node)
        _check_probabilities(node, distribution, parent_shape(definition, node))
        _check_counts(node, distribution)
        n_entries += distribution.probabilities.size
        check_size(node, n_entries)
    sort_topologically(list_parents(definition), "The network")
    return {node: _rescale(distribution) for node, distribution in definition.items()}


def _rescale(distribution: Distribution) -> Distribution:
    sums = distribution.probabilities.sum(axis=1, keepdims=True)
    is_coarse = np.abs(sums - 1) > _KEPT_TOLERANCE
    if not is_coarse.any():
        return distribution
    rescaled = distribution.probabilities / np.where(is_coarse, sums, 1)
    return replace(distribution, probabilities=rescaled)


def are_distinct_states(configurations: Array, shape: list[int]) -> bool:
    """Say whether each line names a state of each parent, and no two lines the same."""
    return (
        bool(shape)
        and configurations.shape[1:] == (len(shape),)
        and bool(((configurations >= 0) & (configurations < shape)).all())
        and len(np.unique(configurations, axis=0)) == len(configurations)
    )


def _check_states(node: Hashable, distribution: Distribution) -> None:
    states, bins = distribution.states, distribution.bins
    if not 0 < len(states) <= MAX_STATES:
        raise ValueError(f"{node!r} must have from 1 to {MAX_STATES:,} distinct states.")
    ((commonest, n_times),) = Counter(states).most_common(1)
    if n_times > 1:
        raise ValueError(f"{node!r} must have distinct states, but repeats {commonest!r}.")
    if bins is None:
        return
    if fault := bins.find_fault():
        raise ValueError(f"The bins of {node!r} must have {fault}.")
    if states not in (bins.intervals, (*bins.intervals, None)):
        raise ValueError(f"The states of {node!r} must be the intervals between its bins' edges.")


def _check_parents(definition: Definition, node: Hashable) -> None:
    parents = definition[node].parents
    if len(parents) > MAX_PARENTS or len(set(parents)) < len(parents):
        raise ValueError(f"{node!r} must have at most {MAX_PARENTS} parents, all distinct.")
    if not set(definition[node].stated) <= set(parents):
        raise ValueError(f"The stated parents of {node!r} must be among its parents.")
    for parent in parents:
        if parent not in definition:
            raise ValueError(f"{node!r} has the parent {parent!r}, which is not a variable.")


def _check_counts(node: Hashable, distribution: Distribution) -> None:
    counts, shape = distribution.counts, distribution.probabilities.shape
    if counts is not None and (
        counts.shape != shape or not ((counts >= 0) & (counts <= MAX_TOTAL_WEIGHT)).all()
    ):
        raise ValueError(
            f"The counts of {node!r} must be one number from 0 to {MAX_TOTAL_WEIGHT:g} for each "
            "probability."
        )


def _check_probabilities(node: Hashable, distribution: Distribution, shape: list[int]) -> None:
    probabilities, configurations = distribution.probabilities, distribution.configurations
    n_lines = math.prod(shape) if configurations is None else len(configurations) + 1
    if probabilities.shape != (n_lines, len(distribution.states)):
        raise ValueError(
            f"The table of {node!r} must have {n_lines} rows of {len(distribution.states)} "
            f"probabilities; its shape is {probabilities.shape}."
        )
    if configurations is not None and not are_distinct_states(configurations, shape):
        raise ValueError(f"The table of {node!r} lists unknown or repeated parent states.")
    in_range = (probabilities >= 0) & (probabilities <= 1 + SUM_TOLERANCE)
    sums = np.where(in_range.all(axis=1, keepdims=True), probabilities, 0).sum(axis=1)
    if (faulty := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise ValueError(
            f"Row {faulty[0]} of the table of {node!r} must be non-negative and sum to 1; "
            f"it is {probabilities[faulty[0]].tolist()}."
        )
