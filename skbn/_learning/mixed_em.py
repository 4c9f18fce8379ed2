"""Fitting a graph with Gaussian variables to a table with blanks, in standardised units."""

import math
import time
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from skbn._data.mixed import MixedTable
from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete import em
from skbn._inference.discrete.incomplete_rows import IncompleteRows
from skbn._inference.gaussian.model import GaussianModel, Rows
from skbn._inference.gaussian.particles import Budget, Particles, list_particles
from skbn._kernels.jit import Array
from skbn._nodes.categorical import Distribution
from skbn._nodes.linear_gaussian import Regression
from skbn._scores.families import count_families
from skbn._scores.moments import (
    describe_family,
    group_rows,
    regress,
    split_parents,
    sum_products,
)
from skbn._scores.smoothing import Smoothing

_PARTICLES, _LEAST_CONFIGURATIONS, _N_DRAWS = 2**21, 64, 32  # in all, and for one row


class Effort(NamedTuple):
    tolerance: float  # of a step in any coefficient, times the root of its line's share of the rows
    most_steps: int
    n_passes: int  # that refit the discrete tables, where Gaussian variables tell of their blanks
    discrete: em.Effort


TO_CONVERGENCE = Effort(1e-5, 1000, 6, em.TO_CONVERGENCE)
ROUGHLY = Effort(3e-3, 25, 1, em.ROUGHLY)


class _Expectation:
    """The moments that a model expects of each family, over fixed particles.

    A particle is *settled* if no model can change its part, which is then summed only once.
    """

    def __init__(self, model: GaussianModel, particles: Particles, table: Table) -> None:
        self._particles, weights = particles, table.weights_of(particles.owners)
        has_hidden = (np.isnan(particles.rows.values) & particles.is_relevant).any(axis=1)
        is_settled = (np.bincount(particles.owners)[particles.owners] == 1) & ~has_hidden
        self._open = np.flatnonzero(~is_settled)
        self._rows, self._weights = particles.rows.take(self._open), weights[self._open]
        self._groups = [[*own, child] for child, own in enumerate(model.regressors)]
        self._lines = np.empty((len(self._open), len(self._groups)), np.int64)  # -1 if left out
        self._configurations, self._settled_sums = [], []
        for child, group in enumerate(self._groups):
            is_relevant, lines = particles.is_relevant[:, child], np.full(len(weights), -1)
            codes = particles.rows.codes[model.given[child]][:, is_relevant]
            listed, lines[is_relevant] = group_rows(codes)
            settled = np.flatnonzero(is_relevant & is_settled)
            values = particles.rows.values[settled[:, None], group].T
            sums = sum_products(values, weights[settled], lines[settled], len(listed))
            self._lines[:, child] = lines[self._open]
            self._configurations.append(listed)
            self._settled_sums.append(sums)

    def find_moments(self, model: GaussianModel) -> Iterator[tuple[Array, Array]]:
        """Yield each family's configurations and sums. It also sets the particles' `shares`."""
        particles, values = self._particles, self._rows.values
        starts = model.find_lines(self._rows.codes, self._lines >= 0)
        means, log_densities = model.condition(starts, values)
        log_weights = np.zeros(len(particles.owners))
        log_weights[self._open] = particles.log_priors[self._open] + log_densities
        self.shares = particles.normalise(log_weights)
        weights = self._weights * self.shares[self._open]
        covariances = model.sum_covariances(starts, values, weights, self._groups, self._lines)
        for child, (group, within) in enumerate(zip(self._groups, covariances, strict=True)):
            listed = self._configurations[child]
            counted = np.flatnonzero(self._lines[:, child] >= 0)
            members, lines = means[counted[:, None], group].T, self._lines[counted, child]
            sums = sum_products(members, weights[counted], lines, len(listed))
            sums[: len(within), 1:, 1:] += within
            yield listed, self._settled_sums[child] + sums


class MixedEM:
    """Its nodes are the table's indices."""

    def __init__(
        self, table: MixedTable, graph: Graph, smoothing: Smoothing, effort: Effort
    ) -> None:
        self._table, self._graph, self._smoothing, self._effort = table, graph, smoothing, effort
        self._rows = Rows(table.discrete.codes, np.ascontiguousarray(table.values.T))
        self._rng = np.random.default_rng(0)  # so that the graph and the table settle the result
        self.discrete_table, self.regressions = table.discrete, dict[Hashable, Regression]()
        for child in range(table.n_discrete, len(graph)):
            given, regressors = split_parents(table, graph[child])
            line = np.append(np.zeros(len(regressors) + 1), 1)[None]
            others = tuple(table.n_discrete + parent for parent in regressors)
            self.regressions[child] = Regression(
                tuple(given), others, line, np.empty((0, len(given)), int)
            )

    def _fit_tables(self) -> dict[Hashable, Distribution]:
        table, graph = self.discrete_table, self._graph[: self._table.n_discrete]
        if table.has_blanks.any():
            fit = self._start_discrete_em(table, self._effort.discrete)
            families, tables = fit.observed, fit.probabilities()
        else:
            families = count_families(table, graph)
            tables = list(map(self._smoothing.probabilities, families))
        return {
            child: Distribution(
                variable.states, graph[child], tables[child], families[child].configurations
            )
            for child, variable in enumerate(table.variables)
        }

    def _start_discrete_em(self, table: Table, effort: em.Effort) -> em.ExpectationMaximisation:
        graph = self._graph[: self._table.n_discrete]
        fit = em.ExpectationMaximisation(IncompleteRows(table), graph, self._smoothing, effort)
        fit.run(self._rng)
        return fit

    def _build_model(self) -> GaussianModel:
        return GaussianModel({**self._tables, **self.regressions})

    def run(self, deadline: float = math.inf) -> bool:
        """Fit the regressions, and say whether they converged."""
        table, nothing = self._table, np.zeros(len(self._table.scales), bool)
        affordable = _PARTICLES // (table.n_rows * len(self._graph))
        budget = Budget(max(affordable, _LEAST_CONFIGURATIONS), _N_DRAWS)
        for _ in range(self._effort.n_passes):
            self._tables = self._fit_tables()
            model = self._build_model()
            self.particles = list_particles(model, model.discrete, self._rows, nothing, budget)
            expectation = _Expectation(model, self.particles, table.discrete)
            n_steps = self._iterate(expectation, deadline)
            self._shares = expectation.shares
            if len(self.particles.owners) == table.n_rows:
                break
            weights = self._shares * table.discrete.weights_of(self.particles.owners)
            codes = self.particles.rows.codes[:, weights > 0]
            self.discrete_table = Table(table.discrete.variables, codes, weights[weights > 0])
            if n_steps == 2:  # the new tables changed nothing
                break
        return n_steps < self._effort.most_steps

    def _iterate(self, expectation: _Expectation, deadline: float) -> int:
        """Return the number of steps that it took."""
        for n_steps in range(1, self._effort.most_steps + 1):
            moved, families = 0.0, expectation.find_moments(self._build_model())
            for child, (listed, sums) in enumerate(families, start=self._table.n_discrete):
                before = self.regressions[child].lines
                self._maximise(child, listed, sums)
                if n_steps > 1:  # the first step may list other configurations
                    changes = np.abs(self.regressions[child].lines - before)[: len(sums)]
                    shares = sums[:, 0, :1] / self._table.total_weight
                    moved = max(moved, (changes * np.sqrt(shares)).max())
            if (n_steps > 1 and moved < self._effort.tolerance) or time.perf_counter() >= deadline:
                break
        return n_steps

    def _maximise(self, child: int, configurations: Array, sums: Array) -> None:
        given = split_parents(self._table, self._graph[child])[0]
        lines = regress(describe_family(self._table, child, given, configurations, sums))
        if not given:
            lines, configurations = lines[-1:], configurations[:0]
        old = self.regressions[child]
        self.regressions[child] = Regression(old.given, old.regressors, lines, configurations)

    def complete(self, rng: np.random.Generator) -> MixedTable:
        """Return the table with a draw from its posterior in every blank."""
        table, ends = self._table, np.cumsum(self._shares)
        firsts = self.particles.firsts
        lasts = np.append(firsts[1:], len(ends)) - 1
        chosen = np.searchsorted(ends, ends[lasts] - rng.random(table.n_rows)).clip(firsts, lasts)
        discrete = Table(
            table.discrete.variables, self.particles.rows.codes[:, chosen], table.weights
        )
        if discrete.has_blanks.any():
            discrete = self._start_discrete_em(discrete, em.ROUGHLY).complete(rng)
        model = self._build_model()
        starts = model.find_lines(discrete.codes, np.ones(self._rows.values.shape, bool))
        values, _ = model.condition(starts, self._rows.values, rng)
        return MixedTable(discrete, table.scales, np.ascontiguousarray(values.T))
