"""The plain content of a network, which every reader produces and every writer takes."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skbn._model.graphs.dag import sort_topologically
from skbn._model.limits import MAX_PARENTS, MAX_STATES
from skbn._model.scores.families import ProbabilityTable, check_size
from skbn._model.tables.encoding import States

SUM_TOLERANCE = 2e-3  # published networks round to as few as three digits


class Definition(NamedTuple):
    states: dict[Hashable, States]
    parents: dict[Hashable, tuple[Hashable, ...]]
    tables: dict[Hashable, ProbabilityTable]

    def parent_shape(self, node: Hashable) -> list[int]:
        return [len(self.states[parent]) for parent in self.parents[node]]

    def dense_table(self, node: Hashable) -> np.ndarray:
        return self.tables[node].densify(node, self.parent_shape(node))

    def check(self) -> "Definition":
        """Raise a ValueError unless this is a Bayesian network."""
        if not self.states:
            raise ValueError("A network needs at least one variable.")
        n_entries = 0
        for node, states in self.states.items():
            if not 0 < len(states) <= MAX_STATES or len(set(states)) < len(states):
                raise ValueError(f"{node!r} must have from 1 to {MAX_STATES:,} distinct states.")
            if node not in self.tables:
                raise ValueError(f"{node!r} has no probability table.")
            self._check_parents(node)
            self._check_table(node)
            n_entries += self.tables[node].probabilities.size
            check_size(node, n_entries)
        sort_topologically(self.parents, "The network")
        return self

    def _check_parents(self, node: Hashable) -> None:
        parents = self.parents[node]
        if len(parents) > MAX_PARENTS or len(set(parents)) < len(parents):
            raise ValueError(f"{node!r} must have at most {MAX_PARENTS} parents, all distinct.")
        for parent in parents:
            if parent not in self.states:
                raise ValueError(f"{node!r} has the parent {parent!r}, which is not a variable.")

    def _check_table(self, node: Hashable) -> None:
        (probabilities, configurations), shape = self.tables[node], self.parent_shape(node)
        n_lines = math.prod(shape) if configurations is None else len(configurations) + 1
        if probabilities.shape != (n_lines, len(self.states[node])):
            raise ValueError(
                f"The table of {node!r} must have {n_lines} rows of {len(self.states[node])} "
                f"probabilities; its shape is {probabilities.shape}."
            )
        if configurations is not None and (
            not shape
            or configurations.shape[1:] != (len(shape),)
            or ((configurations < 0) | (configurations >= shape)).any()
            or len(np.unique(configurations, axis=0)) < len(configurations)
        ):
            raise ValueError(f"The table of {node!r} lists unknown or repeated parent states.")
        in_range = (probabilities >= 0) & (probabilities <= 1 + SUM_TOLERANCE)
        sums = np.where(in_range.all(axis=1, keepdims=True), probabilities, 0).sum(axis=1)
        if (faulty := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
            raise ValueError(
                f"Row {faulty[0]} of the table of {node!r} must be non-negative and sum to 1; "
                f"it is {probabilities[faulty[0]].tolist()}."
            )
