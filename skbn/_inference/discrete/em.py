"""Fitting a graph's probabilities to a table with blanks, by expectation and maximisation.

Each step smooths the counts that the last probabilities expect. That never lowers the objective:
the log-likelihood of the observed cells, plus the prior counts times the logarithms.
"""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.incomplete_rows import IncompleteRows, RowPosteriors
from skbn._inference.discrete.packing import pack_network, with_probabilities
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array
from skbn._nodes.categorical import Distribution
from skbn._scores.families import FamilyCounts, count_families
from skbn._scores.smoothing import Smoothing


class Effort(NamedTuple):
    tolerance: float  # in nats per row of weight: a cycle that gains less is the last
    most_cycles: int  # of three steps each
    n_sweeps: int  # of the costly rows; the later half is averaged
    budget: float  # the share of the limits that exact inference may use


TO_CONVERGENCE = Effort(tolerance=1e-7, most_cycles=200, n_sweeps=60, budget=1.0)
# Enough to draw blanks from.
ROUGHLY = Effort(tolerance=1e-3, most_cycles=4, n_sweeps=6, budget=0.25)


class _Step(NamedTuple):
    counts: Array  # (entries,): what some probabilities expect, with the prior
    objective: float  # of those probabilities


def _find_prior(smoothing: Smoothing, families: list[FamilyCounts]) -> Array:
    return np.concatenate([smoothing.prior_counts(own).ravel() for own in families])


class ExpectationMaximisation:
    """Holds the counts of one graph, which start as those of the fully observed families."""

    def __init__(
        self, incomplete: IncompleteRows, graph: Graph, smoothing: Smoothing, effort: Effort
    ) -> None:
        table, self._smoothing, self._effort = incomplete.table, smoothing, effort
        self._families, self._total_weight = count_families(table, graph), table.total_weight
        lines = [family.all_lines for family in self._families]
        nodes = zip(table.variables, graph, lines, self._families, strict=True)
        # Packing the counts in place of probabilities lays them out as the kernels index them.
        self._layout = pack_network(
            {
                child: Distribution(variable.states, parents, own, family.configurations)
                for child, (variable, parents, own, family) in enumerate(nodes)
            }
        )
        self.posteriors = RowPosteriors(incomplete, self._layout, effort.budget)
        self._widths = np.concatenate([np.full(len(own), own.shape[1]) for own in lines])
        self._observed = self._layout.probabilities
        # Backing off from a few complete rows would flatten the tables for good.
        first_prior = _find_prior(replace(smoothing, kind="bdeu"), self._families)
        self._counts = self._known = self._observed + first_prior
        # A sparse family's last line stands for many configurations, and keeps to its prior.
        self._is_learned = np.ones(len(self._known), bool)
        for family, stop in zip(self._families, self._layout.entry_starts[1:], strict=True):
            if family.configurations is not None:
                self._is_learned[stop - family.counts.shape[1] : stop] = False

    def _maximise(self, counts: Array) -> PackedNetwork:
        totals = np.add.reduceat(counts, np.cumsum(self._widths) - self._widths)
        return with_probabilities(self._layout, counts / totals.repeat(self._widths))

    def _step(self, counts: Array, known: Array) -> _Step:
        network = self._maximise(counts)
        expected, log_likelihood = self.posteriors.expect(network)
        objective = log_likelihood + float((known * network.logarithms).sum())
        return _Step(known + expected * self._is_learned, objective)

    def _average_costly_rows(
        self, n_sweeps: int, rng: np.random.Generator, deadline: float
    ) -> Array:
        """Return their counts, by stochastic approximation (Delyon, Lavielle and Moulines)."""
        sampled = np.zeros(len(self._known))
        for sweep in range(n_sweeps):
            drawn = self.posteriors.sample_counts(self._maximise(self._counts), rng)
            sampled += (drawn * self._is_learned - sampled) / max(sweep + 1 - n_sweeps // 2, 1)
            self._counts = self._step(self._counts, self._known + sampled).counts
            if time.perf_counter() >= deadline:
                break
        return sampled

    def run(self, rng: np.random.Generator, deadline: float = math.inf) -> bool:
        """Improve the counts, and say whether they converged."""
        if self._smoothing.kind == "backoff":
            self._iterate(ROUGHLY, rng, deadline)
            self._renew_prior()
        return self._iterate(self._effort, rng, deadline)

    def _renew_prior(self) -> None:
        """Set the prior from all the rows' counts. Only once: it would go on to confirm itself."""
        added = self._counts - self._known
        families = [
            own._replace(counts=np.maximum(counts[: len(own.counts)], 0))
            for own, counts in zip(self._families, self._split(self._observed + added), strict=True)
        ]
        self._known = self._observed + _find_prior(self._smoothing, families)
        self._counts = self._known + np.maximum(added, 0)

    def _iterate(self, effort: Effort, rng: np.random.Generator, deadline: float) -> bool:
        """A cycle takes two steps and leaps on along their curve (Varadhan and Roland's SQUAREM).

        It does so on the square roots of the counts, whose changes all matter about equally.
        """
        known = self._known
        if self.posteriors.n_costly:
            known = known + self._average_costly_rows(effort.n_sweeps, rng, deadline)
        objective, longest = -math.inf, 4.0
        for _ in range(effort.most_cycles):
            first = self._step(self._counts, known)
            start, self._counts = np.sqrt(self._counts), first.counts
            if first.objective - objective < effort.tolerance * self._total_weight:
                return True
            if time.perf_counter() >= deadline:
                break
            objective, second = first.objective, self._step(first.counts, known)
            change = np.sqrt(first.counts) - start
            bend = np.sqrt(second.counts) - np.sqrt(first.counts) - change
            length = math.sqrt((change**2).sum() / max((bend**2).sum(), np.finfo(float).tiny))
            length = min(max(length, 1.0), longest)
            leap = np.maximum(start + 2 * length * change + length**2 * bend, 0) ** 2
            third = self._step(np.maximum(leap, known), known)
            if third.objective >= second.objective:
                self._counts, longest = third.counts, max(longest, 4 * length)
            else:
                self._counts, longest = second.counts, max(length / 4, 1.0)
        return False

    def _split(self, entries: Array) -> list[Array]:
        parts = np.split(entries, self._layout.entry_starts[1:-1])
        return [
            part.reshape(-1, size) for part, size in zip(parts, self._layout.n_states, strict=True)
        ]

    def probabilities(self) -> list[Array]:
        return self._split(self._maximise(self._counts).probabilities)

    @property
    def observed(self) -> list[FamilyCounts]:
        """The counts of the rows that have each family whole, in the probabilities' lines."""
        return self._families

    def complete(self, rng: np.random.Generator) -> Table:
        """Return the table with a draw from its posterior in every blank."""
        return self.posteriors.complete(self._maximise(self._counts), rng)
