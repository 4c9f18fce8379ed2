"""Fitting a graph with Gaussian variables to a table with blanks, in standardised units."""

import math
import time
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._model.graphs.dag import Graph
from skbn._model.networks import em
from skbn._model.networks.definition import Distribution
from skbn._model.networks.gaussian.model import GaussianModel, Rows
from skbn._model.networks.gaussian.particles import Budget, Particles, list_particles
from skbn._model.networks.incomplete_rows import IncompleteRows
from skbn._model.networks.regression import Regression
from skbn._model.scores.families import count_families
from skbn._model.scores.gaussian import (
    describe_family,
    group_rows,
    regress,
    split_parents,
    sum_products,
)
from skbn._model.scores.smoothing import Smoothing
from skbn._model.tables.mixed import MixedTable
from skbn._model.tables.table import Table

_PARTICLES, _LEAST_CONFIGURATIONS, _N_DRAWS = 2**21, 64, 32  # in all, and for one row


class Effort(NamedTuple):
    tolerance: float  # a step that moves no standardised coefficient by more is the last
    most_steps: int
    n_passes: int  # that refit the discrete tables, where Gaussian variables tell of their blanks
    discrete: em.Effort


TO_CONVERGENCE = Effort(1e-6, 1000, 6, em.TO_CONVERGENCE)
ROUGHLY = Effort(3e-3, 25, 1, em.ROUGHLY)


class _Family(NamedTuple):
    configurations: Array
    lines: Array  # int64 (unsettled particles,): -1 where the child is left out
    settled: Array  # float64 (lines, size, size): the moments of the other particles


class MixedEM:
    """Its nodes are the table's indices. A particle is *settled* if no step can change its part."""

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

    def run(self, deadline: float = math.inf) -> bool:
        """Fit the regressions, and say whether they converged."""
        table, nothing = self._table, np.zeros(len(self._table.scales), bool)
        budget = Budget(
            max(_PARTICLES // (table.n_rows * len(self._graph)), _LEAST_CONFIGURATIONS), _N_DRAWS
        )
        for _ in range(self._effort.n_passes):
            self._tables = self._fit_tables()
            model = GaussianModel({**self._tables, **self.regressions})
            self.particles = list_particles(model, model.discrete, self._rows, nothing, budget)
            has_converged = self._iterate(self.particles, deadline)
            if len(self.particles.owners) == table.n_rows:
                break
            weights = self._shares * table.discrete.weights_of(self.particles.owners)
            codes = self.particles.rows.codes[:, weights > 0]
            self.discrete_table = Table(table.discrete.variables, codes, weights[weights > 0])
        return has_converged

    def _list_families(
        self, model: GaussianModel, particles: Particles, is_settled: Array
    ) -> list[_Family]:
        weights, families = self._table.discrete.weights_of(particles.owners), []
        for child, regressors in enumerate(model.regressors):
            is_relevant = particles.is_relevant[:, child]
            lines, settled = np.full(len(weights), -1), np.flatnonzero(is_relevant & is_settled)
            codes = particles.rows.codes[model.given[child]][:, is_relevant]
            configurations, lines[is_relevant] = group_rows(codes)
            values = particles.rows.values[settled[:, None], [*regressors, child]].T
            sums = sum_products(values, weights[settled], lines[settled], len(configurations))
            families.append(_Family(configurations, lines[~is_settled], sums))
        return families

    def _iterate(self, particles: Particles, deadline: float) -> bool:
        table, model = self._table, GaussianModel({**self._tables, **self.regressions})
        is_alone = np.bincount(particles.owners)[particles.owners] == 1
        is_settled = is_alone & ~(np.isnan(particles.rows.values) & particles.is_relevant).any(
            axis=1
        )
        families, open_places = (
            self._list_families(model, particles, is_settled),
            np.flatnonzero(~is_settled),
        )
        rows, is_relevant = particles.rows.take(open_places), particles.is_relevant[open_places]
        row_weights = table.discrete.weights_of(particles.owners[open_places])
        groups = [[*regressors, child] for child, regressors in enumerate(model.regressors)]
        lines, log_weights = (
            np.column_stack([own.lines for own in families]),
            np.zeros(len(is_settled)),
        )
        for step in range(self._effort.most_steps):
            if step < 2:  # the first step may list other configurations
                starts = model.find_lines(rows.codes, is_relevant)
            means, log_densities = model.condition(starts, rows.values)
            log_weights[open_places] = particles.log_priors[open_places] + log_densities
            self._shares = particles.normalise(log_weights)
            weights = row_weights * self._shares[open_places]
            covariances = model.sum_covariances(starts, rows.values, weights, groups, lines)
            for child, (family, group, within) in enumerate(
                zip(families, groups, covariances, strict=True)
            ):
                counted = np.flatnonzero(family.lines >= 0)
                values = means[counted[:, None], group].T
                sums = sum_products(
                    values, weights[counted], family.lines[counted], len(family.settled)
                )
                sums[: len(within), 1:, 1:] += within
                self._maximise(
                    table.n_discrete + child, family.configurations, family.settled + sums
                )
            before, model = (
                model.packed.parameters,
                GaussianModel({**self._tables, **self.regressions}),
            )
            if step and np.abs(model.packed.parameters - before).max() < self._effort.tolerance:
                return True
            if time.perf_counter() >= deadline:
                break
        return False

    def _maximise(self, child: int, configurations: Array, sums: Array) -> None:
        old = self.regressions[child]
        given = split_parents(self._table, self._graph[child])[0]
        lines = regress(describe_family(self._table, child, given, configurations, sums))
        if not given:
            lines, configurations = lines[-1:], configurations[:0]
        self.regressions[child] = Regression(old.given, old.regressors, lines, configurations)

    def complete(self, rng: np.random.Generator) -> MixedTable:
        """Return the table with a draw from its posterior in every blank."""
        table, ends = self._table, np.cumsum(self._shares)
        lasts = np.flatnonzero(np.diff(self.particles.owners, append=table.n_rows))
        firsts = np.append(0, lasts[:-1] + 1)
        chosen = np.searchsorted(ends, ends[lasts] - rng.random(table.n_rows)).clip(firsts, lasts)
        discrete = Table(
            table.discrete.variables, self.particles.rows.codes[:, chosen], table.weights
        )
        if discrete.has_blanks.any():
            discrete = self._start_discrete_em(discrete, em.ROUGHLY).complete(rng)
        model = GaussianModel({**self._tables, **self.regressions})
        starts = model.find_lines(discrete.codes, np.ones(self._rows.values.shape, bool))
        values, _ = model.condition(starts, self._rows.values, rng)
        return MixedTable(discrete, table.scales, np.ascontiguousarray(values.T))
