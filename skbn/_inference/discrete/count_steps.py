"""The steps of EM for discrete nodes.

Each step smooths the counts that the last probabilities expect. That never lowers the objective:
the log-likelihood of the observed cells, plus the prior counts times the logarithms.
"""

import time
from dataclasses import replace

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.incomplete_rows import IncompleteRows, RowPosteriors
from skbn._inference.discrete.packing import find_starts, pack_network, with_probabilities
from skbn._inference.discrete.switches import Switches
from skbn._inference.em import Effort, FittingSteps
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array
from skbn._nodes.base import Node
from skbn._nodes.categorical import CategoricalNode
from skbn._scores.families import FamilyCounts, count_families, count_family
from skbn._scores.smoothing import Smoothing
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning


def _join(tables: list[Array]) -> Array:
    return np.concatenate([np.empty(0), *(table.ravel() for table in tables)])


class CountSteps(FittingSteps):
    """A point holds the square roots of all the counts, with their prior."""

    def __init__(
        self,
        table: Table,
        graph: Graph,
        smoothing: Smoothing,
        effort: Effort,
        completed: Table | None = None,
    ) -> None:
        """The family of a hidden variable starts from its counts in `completed`."""
        self._table, self._graph, self._smoothing, self.effort = table, graph, smoothing, effort
        self.needs_renewal = smoothing.kind == "backoff"
        self._families = count_families(table, graph)
        tables = [family.all_counts for family in self._families]
        self._starts = find_starts([counts.size for counts in tables])
        self._widths = table.n_states.repeat([len(counts) for counts in tables])
        self._observed = self._least = _join(tables)
        self._sampled = np.zeros(len(self._observed))  # the counts of the costly rows
        # Backing off from a few complete rows would flatten the tables for good.
        self._prior = self._find_prior(replace(smoothing, kind="bdeu"), self._families)
        self.point = np.sqrt(self._observed + self._prior)
        is_hidden = np.array([not counts[:-1].any() for counts in table.state_counts])
        for child, parents in enumerate(graph):
            is_dense = self._families[child].configurations is None
            if completed and is_dense and is_hidden[[child, *parents]].any():
                entries = slice(self._starts[child], self._starts[child + 1])
                guessed = count_family(completed, child, parents).counts.ravel()
                self.point[entries] = np.sqrt(guessed + self._prior[entries])
        # A sparse family's last row stands for many configurations, and keeps to its prior.
        self._is_learned = np.ones(len(self.point), bool)
        for family, stop in zip(self._families, self._starts[1:], strict=True):
            if family.configurations is not None:
                self._is_learned[stop - family.counts.shape[1] : stop] = False
        self._posteriors = None
        if table.has_missing.any():
            switches, nodes = Switches(table), self.list_tables(self.point)
            self._layout = pack_network(switches.add_to_nodes(nodes))
            self._places = switches.locate_entries(nodes)  # of the point's entries, in the layout
            incomplete = IncompleteRows(switches.add_to_table(table))
            self._posteriors = RowPosteriors(incomplete, self._layout, effort.budget)

    @staticmethod
    def _find_prior(smoothing: Smoothing, families: list[FamilyCounts]) -> Array:
        return _join(list(map(smoothing.prior_counts, families)))

    def reweigh(self, weights: Array) -> None:
        """Give the same rows other weights, with the same sum."""
        self._table = replace(self._table, weights=weights)
        families = count_families(self._table, self._graph)
        self._observed = _join([family.all_counts for family in families])
        self._least = np.zeros(len(self._observed))
        if self._posteriors:
            self._posteriors.weigh_as(self._table)

    def _normalise(self, point: Array) -> Array:
        counts = point**2
        totals = np.add.reduceat(counts, find_starts(self._widths)[:-1])
        return counts / totals.repeat(self._widths)

    def _pack(self, point: Array) -> PackedNetwork:
        probabilities = self._layout.probabilities.copy()
        probabilities[self._places] = self._normalise(point)
        return with_probabilities(self._layout, probabilities)

    def improve(self, point: Array) -> tuple[Array, float]:
        counts = self._observed + self._prior + self._sampled
        if self._posteriors:
            network = self._pack(point)
            expected, objective = self._posteriors.expect(network)
            objective += float((counts * network.logarithms[self._places]).sum())
            counts += expected[self._places] * self._is_learned
        else:
            objective = float((counts * np.log(self._normalise(point))).sum())
        return np.sqrt(counts), objective / self._table.total_weight

    def project(self, point: Array) -> Array:
        return np.maximum(point, np.sqrt(self._least + self._prior + self._sampled))

    def prepare(self, effort: Effort, rng: np.random.Generator, deadline: float) -> None:
        """Count the costly rows, by stochastic approximation (Delyon, Lavielle and Moulines)."""
        if not (self._posteriors and self._posteriors.n_costly):
            return
        for sweep in range(effort.n_sweeps):
            drawn = self._posteriors.sample_counts(self._pack(self.point), rng)
            drawn = drawn[self._places] * self._is_learned
            self._sampled += (drawn - self._sampled) / max(sweep + 1 - effort.n_sweeps // 2, 1)
            self.point = self.improve(self.point)[0]
            if time.perf_counter() >= deadline:
                break

    def renew(self) -> None:
        """Set the prior from all the rows' counts. Only once: it would go on to confirm itself."""
        counts = np.maximum(self.point**2 - self._prior, self._least)
        families = [
            family._replace(counts=table[: len(family.counts)])
            for family, table in zip(self._families, self._split(counts), strict=True)
        ]
        self._prior = self._find_prior(self._smoothing, families)
        self.point = np.sqrt(counts + self._prior)

    def _split(self, entries: Array) -> list[Array]:
        bounds = zip(self._starts[:-1], self._starts[1:], self._table.n_states, strict=True)
        return [entries[start:stop].reshape(-1, width) for start, stop, width in bounds]

    def list_tables(self, point: Array) -> list[CategoricalNode]:
        tables = self._split(self._normalise(point))
        return [
            CategoricalNode(states, parents, probabilities, family.configurations, bins)
            for (_, states, bins), parents, probabilities, family in zip(
                self._table.coded, self._graph, tables, self._families, strict=True
            )
        ]

    def list_nodes(self) -> list[Node]:
        counts = self._split((self.point**2 - self._prior).clip(0))
        return [
            replace(node, expected=expected, smoothing=self._smoothing)
            for node, expected in zip(self.list_tables(self.point), counts, strict=True)
        ]

    def complete(self, rng: np.random.Generator) -> Table:
        if not self._posteriors:
            return self._table
        codes = self._posteriors.complete(self._pack(self.point), rng).codes
        return replace(self._table, codes=codes[: len(self._graph)])

    def warn_of_approximations(self) -> None:
        if self._posteriors and self._posteriors.n_costly:
            warn(
                f"{self._posteriors.n_costly:,} rows lack too many cells to sum them out exactly, "
                "so their part in the probabilities is estimated by sampling.",
                ApproximationWarning,
            )
