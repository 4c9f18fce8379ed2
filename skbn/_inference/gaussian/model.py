"""A conditional Gaussian network in the form that the kernels take, with its variables numbered."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from skbn._graphs.dag import sort_topologically
from skbn._inference.batches import split_by_work
from skbn._inference.discrete.packing import find_starts
from skbn._inference.discrete.planner import TreePlanner
from skbn._kernels.gaussian.conditioning import (
    PackedRegressions,
    Workspace,
    add_covariances,
    condition_rows,
    new_workspace,
)
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import make_header, select
from skbn._nodes.linear_gaussian import GaussianNode

_WORK_PER_CALL = 2**26  # in multiplications: long enough to hide Python, short enough for Ctrl-C


class GaussianModel:
    """The discrete variables are numbered among themselves, and so are the Gaussian ones.

    The kernels work row by row, so here `values` are always (rows, Gaussian).
    """

    def __init__(self, definition: Definition) -> None:
        self.definition, self.header = definition, make_header(definition)
        self.tables = select(definition, CategoricalNode)
        self.regressions = list(select(definition, GaussianNode).values())
        coded, continuous = self.header.coded_index, self.header.continuous_index
        self.given = [[coded[p] for p in node.given] for node in self.regressions]
        self.regressors = [[continuous[p] for p in node.regressors] for node in self.regressions]
        self._line_starts = find_starts(
            [regression.coefficients.size for regression in self.regressions]
        )
        # The end of this is a standard normal regression on any number of parents.
        standard = np.append(np.zeros(1 + max(map(len, self.regressors), default=0)), 1)
        self.packed = PackedRegressions(
            np.array(sort_topologically(dict(enumerate(self.regressors))), np.int64),
            find_starts(list(map(len, self.regressors))),
            np.array([parent for regression in self.regressors for parent in regression], np.int64),
            np.concatenate([*(node.coefficients.ravel() for node in self.regressions), standard]),
        )

    @cached_property
    def planner(self) -> TreePlanner:
        return TreePlanner(self.tables)

    def find_relevant(self, values: Array, wanted: Array) -> Array:
        """Return bool (rows, Gaussian): the observed and wanted variables, and their ancestors."""
        is_relevant = np.asfortranarray(~np.isnan(values) | wanted)
        if not is_relevant.all():
            for child in self.packed.order[::-1].tolist():
                is_relevant[:, self.regressors[child]] |= is_relevant[:, [child]]
        return is_relevant

    def find_regressions(
        self, codes: Array, is_relevant: Array, is_set: Array | None = None
    ) -> Array:
        """Return (rows, Gaussian): where each relevant variable's regression starts, else -1.

        Where it `is_set`, a variable is standard normal, whatever its parents are.
        """
        starts = np.tile(self._line_starts[:-1], (codes.shape[1], 1))
        for child, regression in enumerate(self.regressions):
            if regression.given:
                starts[:, child] += (
                    regression.locate(codes[self.given[child]]) * regression.coefficients.shape[1]
                )
        if is_set is not None:
            n_entries = np.diff(self.packed.parent_starts) + 2
            starts = np.where(is_set, len(self.packed.parameters) - n_entries, starts)
        starts[~is_relevant] = -1
        return starts

    def _split(self, starts: Array, values: Array) -> Iterator[tuple[slice, Workspace]]:
        n_hidden = (np.isnan(values) & (starts >= 0)).sum(axis=1)
        work = new_workspace(len(self.regressions), n_hidden.max(initial=0))
        costs = n_hidden**3 // 3 + 20 * len(self.regressions)
        return ((part, work) for part in split_by_work(costs, _WORK_PER_CALL))

    def condition(
        self, starts: Array, values: Array, rng: np.random.Generator | None = None
    ) -> tuple[Array, Array]:
        """Return the values with means, or with `rng` draws, filled in; and the log densities."""
        filled, log_densities = np.array(values, order="C"), np.empty(len(values))
        for part, work in self._split(starts, values):
            noise = filled[:0].copy() if rng is None else rng.standard_normal(filled[part].shape)
            condition_rows(
                self.packed, starts[part], noise, work, filled[part], log_densities[part]
            )
        if np.isnan(log_densities).any():
            raise ValueError(
                "The answer is lost in rounding: a value is immense, or a variable's spread is "
                "under a ten-millionth of what its parents add. Rescale it, or merge it with them."
            )
        return filled, log_densities

    def sum_covariances(
        self, starts: Array, values: Array, weights: Array, groups: list[list[int]], configs: Array
    ) -> list[Array]:
        """Return each group's weighted covariances, by `configs` (rows, groups); -1 is none."""
        sizes, n_configs = np.array(list(map(len, groups))), configs.max(axis=0, initial=0) + 1
        firsts = find_starts(n_configs * sizes**2)
        places = np.ascontiguousarray(np.where(configs < 0, -1, firsts[:-1] + configs * sizes**2))
        members, sums = np.concatenate(groups), np.zeros(firsts[-1])
        for part, work in self._split(starts, values):
            rows = starts[part], np.array(values[part], order="C"), weights[part]
            add_covariances(
                self.packed, *rows, find_starts(sizes), members, places[part], work, sums
            )
        parts = zip(np.split(sums, firsts[1:-1]), sizes, strict=True)
        return [part.reshape(-1, size, size) for part, size in parts]
