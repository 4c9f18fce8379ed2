"""The distribution of a Gaussian node, and the checks of a network that has some."""

import math
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._limits import MAX_PARENTS, check_size
from skbn._nodes.categorical import Distribution, are_distinct_states, check_definition
from skbn._scores.families import hash_lines


@dataclass(frozen=True, eq=False)
class Regression:
    """It has a line for each of `configurations`, and a last one for all others.

    Without discrete parents it has only that last line.
    """

    given: tuple[Hashable, ...]  # the discrete parents
    regressors: tuple[Hashable, ...]  # the Gaussian parents
    lines: Array  # float64 (lines, regressors + 2): the intercept, the slopes and the variance
    configurations: Array  # integers (lines - 1, given): the states of the discrete parents
    counts: Array | None = None  # float64 (lines,): the training rows, if they are known
    stated: tuple[Hashable, ...] = ()  # the parents whose direction was given, and not learned

    @classmethod
    def linear(cls, regressors: tuple[Hashable, ...], line: Array | list[float]) -> "Regression":
        return cls((), regressors, np.array([line], float), np.empty((0, 0), np.int64))

    @property
    def parents(self) -> tuple[Hashable, ...]:
        return self.given + self.regressors

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(hash_lines(self.configurations))

    def locate(self, codes: Array) -> Array:
        """Return the line of each column of `codes`, which are (given, rows)."""
        if len(self.lines) == 1:
            return np.zeros(codes.shape[1], np.int64)
        return self._keys.get_indexer(hash_lines(codes.T)) % len(self.lines)


MixedDefinition = Mapping[Hashable, Distribution | Regression]


def split_definition(
    definition: MixedDefinition,
) -> tuple[dict[Hashable, Distribution], dict[Hashable, Regression]]:
    discrete = {node: own for node, own in definition.items() if isinstance(own, Distribution)}
    return discrete, {node: own for node, own in definition.items() if isinstance(own, Regression)}


def list_configurations(node: Hashable, shape: list[int], width: int) -> Array:
    """Return (parents, configurations), the last parent changing fastest, if `width` each fit."""
    check_size(node, math.prod(shape) * width)
    return np.indices(shape).reshape(len(shape), math.prod(shape))


def check_discrete_parents(
    node: Hashable, parents: Iterable[Any], gaussian: Container[Any]
) -> None:
    for parent in parents:
        if parent in gaussian:
            raise ValueError(
                f"{node!r} is discrete, so it cannot have the Gaussian parent {parent!r}."
            )


def check_mixed_definition(definition: MixedDefinition) -> MixedDefinition:
    """Do what `check_definition` does, for a conditional Gaussian network."""
    discrete, gaussian = split_definition(definition)
    for node, own in discrete.items():
        check_discrete_parents(node, own.parents, gaussian)
    if discrete or not gaussian:
        definition = {**definition, **check_definition(discrete)}
    for node, regression in gaussian.items():
        _check_parents(node, regression, discrete, gaussian)
        _check_lines(
            node, regression, [len(discrete[parent].states) for parent in regression.given]
        )
    if gaussian:
        sort_topologically({node: own.regressors for node, own in gaussian.items()}, "The network")
    return definition


def _check_parents(
    node: Hashable, regression: Regression, discrete: MixedDefinition, gaussian: MixedDefinition
) -> None:
    parents = regression.parents
    if len(parents) > MAX_PARENTS or len(set(parents)) < len(parents):
        raise ValueError(f"{node!r} must have at most {MAX_PARENTS} parents, all distinct.")
    kinds = ("discrete", regression.given, discrete), ("Gaussian", regression.regressors, gaussian)
    for kind, own, known in kinds:
        if unknown := [parent for parent in own if parent not in known]:
            raise ValueError(
                f"{node!r} has the {kind} parent {unknown[0]!r}, but there is none such."
            )
    if not set(regression.stated) <= set(parents):
        raise ValueError(f"The stated parents of {node!r} must be among its parents.")


def _check_lines(node: Hashable, regression: Regression, shape: list[int]) -> None:
    lines, listed, counts = regression.lines, regression.configurations, regression.counts
    wanted = len(listed) + 1, len(regression.regressors) + 2
    if lines.shape != wanted or not np.isfinite(lines).all():
        raise ValueError(
            f"The coefficients of {node!r} must be finite, in rows of {wanted[1]}: the intercept, "
            f"a slope for each Gaussian parent, and the spread. Their shape is {lines.shape}."
        )
    is_set = not regression.parents and lines[0, -1] == 0
    if not is_set and (lines[:, -1] <= 0).any():
        raise ValueError(f"The variance of {node!r} must be positive, unless it is a constant.")
    if len(listed) and not are_distinct_states(listed, shape):
        raise ValueError(f"The coefficients of {node!r} list unknown or repeated parent states.")
    if counts is not None and not (counts.shape == (len(lines),) and (counts >= 0).all()):
        raise ValueError(f"The counts of {node!r} must be one number from 0 for each row.")
