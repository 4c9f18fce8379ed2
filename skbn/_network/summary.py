"""The strength and the trend of each edge, from rows that the network draws.

A strength is the mutual information of the parent and the child, given the child's other parents.
It is found as what the child's value adds to what the other parents tell of that one.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax, xlogy

from skbn._data.table import Table
from skbn._inference.batches import split_evenly
from skbn._kernels.jit import Array
from skbn._network.dependence import find_trend, list_commonest
from skbn._nodes.base import Definition, Node, Outcomes
from skbn._scores.moments import group_rows

N_SLICES = 64  # of a continuous parent, so no strength exceeds its logarithm
_MOST_ROWS, _FEWEST_ROWS = 20_000, 1000
_CELLS_FOR_ALL, _CELLS_AT_ONCE = 2**22, 2**16  # of all the edges' rows by their parents' outcomes
_ROWS_PER_GROUP = 10  # with fewer, a regression tells better what the other parents imply
_MOST_INDICATORS = 40  # of a category, for its commonest states
_RIDGE, _LEAST_SHARE = 1e-6, 1e-9


class EdgeSummary(NamedTuple):
    parent: Hashable
    child: Hashable
    strength: float
    trend: str | None


def count_rows_to_draw(definition: Definition) -> int:
    n_outcomes = 0
    for node in definition.values():
        for parent in node.parents:
            variable = definition[parent].as_variable(parent)
            n_outcomes += len(variable.states) if variable else N_SLICES
    return int(np.clip(_CELLS_FOR_ALL / max(n_outcomes, 1), _FEWEST_ROWS, _MOST_ROWS))


def summarise(definition: Definition, rows: Table) -> Iterator[EdgeSummary]:
    for name, node in definition.items():
        guesser = _ParentGuesser(rows, node.parents)
        for parent in node.parents:
            strength = _measure_strength(name, node, parent, guesser)
            yield EdgeSummary(parent, name, strength, find_trend(name, node, parent, rows))


def _measure_strength(
    name: Hashable, node: Node, parent: Hashable, guesser: "_ParentGuesser"
) -> float:
    rows, total = guesser.rows, 0.0
    for part, outcomes in guesser.guess(parent):
        given = rows.take_cells(part, node.parents)
        likelihoods = node.weigh_parent(parent, outcomes, rows[name][part], given)
        shares = softmax(outcomes.log_masses + likelihoods.clip(-1e100), axis=0)
        total += (xlogy(shares, shares) - shares * outcomes.log_masses).sum()
    return max(total / rows.n_rows, 0.0)


class _ParentGuesser:
    """Finds the distribution of each of a family's parents, given the others."""

    def __init__(self, rows: Table, parents: tuple[Hashable, ...]) -> None:
        self.rows, self._parents = rows, parents
        parts = [self._list_features(parent) for parent in parents]
        self._owners = np.arange(len(parents)).repeat([len(features) for features in parts])
        self._features = np.vstack([np.empty((0, rows.n_rows)), *parts])
        self._centred = self._features - self._features.mean(axis=1, keepdims=True)
        covariance = self._centred @ self._centred.T / rows.n_rows
        self._precision = np.linalg.inv(covariance + _RIDGE * np.eye(len(covariance)))

    def _list_features(self, parent: Hashable) -> Array:
        """Return (features, rows): indicators, or a normal score with ties broken by chance."""
        cells = self.rows[parent]
        if parent in self.rows.header.coded_index:
            return cells == list_commonest(cells, _MOST_INDICATORS)[:, None]
        return ndtri((cells.argsort(kind="stable").argsort()[None] + 0.5) / len(cells))

    def _regress(self, parent: Hashable) -> tuple[Array, Array]:
        """Return what the others predict of its features, and the residuals."""
        is_own = self._owners == self._parents.index(parent)
        of_own = self._precision[is_own]
        residuals = np.linalg.solve(of_own[:, is_own], of_own) @ self._centred
        return self._features[is_own] - residuals, residuals

    def guess(self, parent: Hashable) -> Iterator[tuple[Array, Outcomes]]:
        """Yield some rows at a time, with its outcomes in them."""
        if parent in self.rows.header.coded_index:
            return self._guess_states(parent)
        return self._guess_numbers(parent)

    def _split(self, n_outcomes: int) -> Iterator[Array]:
        return split_evenly(np.arange(self.rows.n_rows), _CELLS_AT_ONCE // n_outcomes + 1)

    def _guess_numbers(self, parent: Hashable) -> Iterator[tuple[Array, Outcomes]]:
        (predicted,), (residuals,) = self._regress(parent)
        offsets = np.quantile(residuals, (np.arange(N_SLICES) + 0.5) / N_SLICES)[:, None]
        ordered = np.sort(self.rows[parent])
        for part in self._split(N_SLICES):
            places = (ndtr(predicted[part] + offsets) * len(ordered)).astype(np.int64)
            cells = ordered.take(places, mode="clip")
            yield part, Outcomes(cells, np.full(cells.shape, -np.log(N_SLICES)))

    def _guess_states(self, parent: Hashable) -> Iterator[tuple[Array, Outcomes]]:
        rows, codes = self.rows, self.rows[parent]
        counts, others = np.bincount(codes), [name for name in self._parents if name != parent]
        by_group = None
        if all(name in rows.header.coded_index for name in others):
            configurations, groups = group_rows(rows.stack_codes(others))
            if len(configurations) * _ROWS_PER_GROUP <= rows.n_rows:
                by_group = np.zeros((len(counts), len(configurations)))
                np.add.at(by_group, (codes, groups), 1)
        if by_group is None:
            commonest, (predicted, _) = (
                list_commonest(codes, _MOST_INDICATORS),
                self._regress(parent),
            )
        for part in self._split(len(counts)):
            if by_group is None:
                masses = np.tile(counts[:, None] / rows.n_rows, len(part))
                masses[commonest] = predicted[:, part]
            else:
                masses = by_group[:, groups[part]]
            masses = masses.clip(_LEAST_SHARE)
            yield part, Outcomes(np.arange(len(counts))[:, None], np.log(masses / masses.sum(0)))
