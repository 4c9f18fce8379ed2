"""Conditional probability tables, and estimating them and a family's score from counts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from skbn._kernels.inference.lookup import hash_configurations
from skbn._kernels.jit import Array
from skbn._model.limits import MAX_PROBABILITIES
from skbn._model.scores.scorer import parameter_cost
from skbn._model.tables.encoding import Table


class ProbabilityTable(NamedTuple):
    """One distribution per line.

    A dense table has a line for every parent configuration, the last parent changing fastest.
    A sparse one has a line for each of `configurations`, and a last line for all others.
    """

    probabilities: Array
    configurations: Array | None = None

    def densify(self, node: object, shape: Sequence[int]) -> Array:
        """Return the dense lines, given the parents' numbers of states."""
        if self.configurations is None:
            return self.probabilities
        check_size(node, math.prod(shape) * self.probabilities.shape[1])
        dense = np.tile(self.probabilities[-1], (math.prod(shape), 1))
        dense[np.ravel_multi_index(tuple(self.configurations.T), shape)] = self.probabilities[:-1]
        return dense


def check_size(node: object, n_entries: int) -> None:
    if n_entries > MAX_PROBABILITIES:
        raise ValueError(
            f"With the table of {node!r}, the network needs more than {MAX_PROBABILITIES:,} "
            "probabilities, which is the limit. Use fewer parents or fewer states."
        )


def hash_lines(configurations: Array) -> Array:
    keys = np.empty(len(configurations), np.uint64)
    hash_configurations(np.array(configurations, np.int16, order="C"), keys)
    return keys


class FamilyCounts(NamedTuple):
    counts: Array  # (lines, states)
    configurations: Array | None
    n_configurations: float

    def smooth(self, sample_size: float) -> ProbabilityTable:
        """Return the posterior mean under the BDeu prior."""
        counts = self.counts
        if self.configurations is not None:
            counts = np.vstack([counts, np.zeros(counts.shape[1])])
        smoothed = counts + sample_size / (self.n_configurations * counts.shape[1])
        return ProbabilityTable(smoothed / smoothed.sum(axis=1, keepdims=True), self.configurations)

    def score(self, criterion: str, sample_size: float) -> float:
        """Return the family's score, free of the rounding that searches use."""
        n_states, totals = self.counts.shape[1], self.counts.sum(axis=1)
        cells, totals = self.counts[self.counts > 0], totals[totals > 0]
        if criterion in ("bic", "aic"):
            cost = parameter_cost(criterion, totals.sum()) * self.n_configurations * (n_states - 1)
            return float(xlogy(cells, cells).sum() - xlogy(totals, totals).sum() - cost)
        spread = len(totals) if criterion == "bds" else self.n_configurations
        prior = float(n_states) if criterion == "k2" else sample_size / spread
        fit = gammaln(cells + prior / n_states) - math.lgamma(prior / n_states)
        return float(fit.sum() - (gammaln(totals + prior) - math.lgamma(prior)).sum())


def count_families(table: Table, parents: Sequence[Sequence[int]]) -> list[FamilyCounts]:
    """Count each family of a complete table, in memory that follows the rows."""
    n_states, families, n_entries = table.n_states, [], 0
    sizes = n_states.tolist()
    for child, own in enumerate(parents):
        n_configurations, width = math.prod(sizes[parent] for parent in own), sizes[child]
        configurations = None
        if n_configurations * width <= min(max(4 * table.codes.shape[1], 2**14), 2**20):
            counts = table.count([*own, child], n_states, n_configurations * width)
        else:
            seen = table.codes[list(own)].T
            _, first, lines = np.unique(hash_lines(seen), return_index=True, return_inverse=True)
            check_size(table.names[child], n_entries + len(first) * width)
            configurations = seen[first]
            counts = np.bincount(lines * width + table.codes[child], minlength=len(first) * width)
        n_entries += len(counts)
        families.append(
            FamilyCounts(counts.reshape(-1, width), configurations, float(n_configurations))
        )
    return families
