"""The steps of EM for Gaussian nodes, with any discrete ones.

The Gaussian variables weigh each row's particles, and the discrete nodes count those particles as
their rows. So each step moves both, and what a number says of a missing category is not lost.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy.special import entr

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.count_steps import CountSteps
from skbn._inference.discrete.packing import find_starts
from skbn._inference.discrete.planner import TreePlanner
from skbn._inference.discrete.row_weights import log_likelihood
from skbn._inference.discrete.switches import Switches
from skbn._inference.em import Effort, FittingSteps
from skbn._inference.gaussian.model import GaussianModel
from skbn._inference.gaussian.particles import Budget, list_particles, warn_of_sampling
from skbn._kernels.gaussian.elimination import RIDGE
from skbn._kernels.jit import Array
from skbn._nodes.base import Family, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import select
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._scores.moments import (
    FamilyMoments,
    describe_family,
    group_rows,
    split_parents,
    sum_products,
)
from skbn._scores.smoothing import Smoothing

_PARTICLES, _LEAST_CONFIGURATIONS, _N_DRAWS = 2**21, 256, 32  # in all, and for one row
_LOG_VARIANCES = np.log(RIDGE / 2), 10.0  # between which a leap must stay


class MomentSteps(FittingSteps):
    """A point holds the discrete nodes' point, and then the regressions with log variances.

    A particle is *settled* if no parameters can change its part, which is then summed only once.
    """

    def __init__(
        self,
        table: Table,
        graph: Graph,
        smoothing: Smoothing,
        effort: Effort,
        completed: Table | None = None,
    ) -> None:
        self._table, self._graph, self._smoothing, self.effort = table, graph, smoothing, effort
        self._switches, self._completed = Switches(table), completed
        self._n_coded, first_guess = len(table.coded), replace(smoothing, kind="bdeu")
        pairs = list(enumerate(graph))
        nodes: list[Node] = [
            CategoricalNode.fit(Family(CategoricalNode, table, *pair), first_guess)
            for pair in pairs[: self._n_coded]
        ]
        self._families = [Family(GaussianNode, table, *pair) for pair in pairs[self._n_coded :]]
        for family in self._families:
            if completed is not None:
                nodes.append(GaussianNode.fit(replace(family, whole=completed), smoothing))
                continue
            given = tuple(split_parents(table, family.parents)[0])
            regressors = tuple(parent for parent in family.parents if parent not in given)
            standard = np.append(np.zeros(len(regressors) + 1), 1)[None]
            nodes.append(GaussianNode(given, regressors, standard, np.empty((0, len(given)), int)))
        self._lay_out(nodes)
        self.needs_renewal = self._counts.needs_renewal or bool(self._particles.n_sampled)

    def _lay_out(self, nodes: list[Node]) -> None:
        """List the particles, and start from `nodes`."""
        table, numbered = self._table, dict[Hashable, Node](enumerate(nodes))
        tables = list(select(numbered, CategoricalNode).values())
        self._discrete = self._switches.add_to_nodes(tables)
        model = self._build_model(list(select(numbered, GaussianNode).values()))
        affordable = _PARTICLES // (table.n_rows * len(nodes))
        budget = Budget(max(affordable, _LEAST_CONFIGURATIONS), _N_DRAWS)
        rows = Table(model.header, self._switches.add_to_table(table).codes, table.values)
        self._particles = particles = next(list_particles(model, rows, (), budget))
        self._weights = table.weights_of(particles.owners)
        is_shared = np.bincount(particles.owners)[particles.owners] > 1
        has_hidden = (np.isnan(particles.rows.values.T) & particles.is_relevant).any(axis=1)
        self._shared, self._open = np.flatnonzero(is_shared), np.flatnonzero(is_shared | has_hidden)
        self._open_values = np.ascontiguousarray(particles.rows.values[:, self._open].T)
        self._sum_settled(model, ~is_shared & ~has_hidden)
        self._starts = self._build_model(self._regressions).find_regressions(
            particles.rows.codes[:, self._open],
            particles.is_relevant[self._open],
            self._mark_set(particles.owners[self._open]),
        )
        # For a particle that was drawn, this makes up for its chance of that. Otherwise it is 0.
        self._corrections = np.where(is_shared, particles.log_priors, 0)
        self._corrections -= self._weigh_codes(tables)
        shares = self._share_out(self._build_model(self._regressions), tables)[0]
        counted = replace(
            table.discrete.take(particles.owners),
            codes=particles.rows.codes[: self._n_coded],
            weights=self._weights * shares,
        )
        start = self._completed and self._completed.discrete.take(particles.owners)
        graph = self._graph[: self._n_coded]
        self._counts = CountSteps(counted, graph, self._smoothing, self.effort, start)
        self.point = self._join(
            self._counts.point, [node.coefficients for node in self._regressions]
        )

    def _mark_set(self, rows: Array | slice) -> Array | None:
        """Return (rows, Gaussian): where an experiment set them, if any did."""
        is_set = self._table.is_set
        return None if is_set is None else np.ascontiguousarray(is_set[self._n_coded :, rows].T)

    def _sum_settled(self, model: GaussianModel, is_settled: Array) -> None:
        """Also give each node a regression for every configuration that a particle has."""
        particles = self._particles
        self._groups = [[*regressors, child] for child, regressors in enumerate(model.regressors)]
        # Which configuration each open particle has, for each child.
        self._places = np.empty((len(self._open), len(self._groups)), np.int64)  # -1 if left out
        self._regressions, self._settled_sums = [], []
        for child, (group, node) in enumerate(zip(self._groups, model.regressions, strict=True)):
            is_free = self._table.is_free(self._n_coded + child)[particles.owners]
            is_relevant, places = (
                particles.is_relevant[:, child] & is_free,
                np.full(len(is_free), -1),
            )
            codes = particles.rows.codes[model.given[child]][:, is_relevant]
            listed, places[is_relevant] = group_rows(codes)
            settled = np.flatnonzero(is_relevant & is_settled)
            values = particles.rows.values[np.ix_(np.array(group), settled)]
            sums = sum_products(values, self._weights[settled], places[settled], len(listed))
            self._places[:, child] = places[self._open]
            self._settled_sums.append(sums)
            if node.given:
                places = np.append(node.locate(listed.T), -1)
                node = replace(node, coefficients=node.coefficients[places], configurations=listed)
            self._regressions.append(node)
        sizes = [node.coefficients.size for node in self._regressions]
        units = [
            np.sqrt(self._table.total_weight / len(node.coefficients)) / 2
            for node in self._regressions
        ]
        self._bounds, self._units = find_starts(sizes), np.repeat(units, sizes)
        self._is_variance = np.zeros(self._bounds[-1], bool)
        for node, start, stop in zip(
            self._regressions, self._bounds, self._bounds[1:], strict=False
        ):
            self._is_variance[start:stop].reshape(node.coefficients.shape)[:, -1] = True

    def _build_model(self, regressions: list[GaussianNode]) -> GaussianModel:
        return GaussianModel({**self._discrete, **dict(enumerate(regressions, self._n_coded))})

    def _join(self, of_counts: Array, coefficients: list[Array]) -> Array:
        entries = np.concatenate([part.ravel() for part in coefficients])
        entries[self._is_variance] = np.log(entries[self._is_variance])
        return np.concatenate([of_counts, entries * self._units])

    def _split(self, point: Array) -> tuple[Array, GaussianModel]:
        of_counts, entries = np.split(point, [len(point) - len(self._units)])
        entries = entries / self._units
        entries[self._is_variance] = np.exp(entries[self._is_variance].clip(*_LOG_VARIANCES))
        parts = zip(self._regressions, np.split(entries, self._bounds[1:-1]), strict=True)
        regressions = [
            replace(node, coefficients=part.reshape(node.coefficients.shape))
            for node, part in parts
        ]
        return of_counts, self._build_model(regressions)

    def _weigh_codes(self, tables: list[CategoricalNode]) -> Array:
        """Return the log probability of each particle's codes, where it shares a row; else 0."""
        found = np.zeros(len(self._weights))
        if self._shared.size:
            codes = self._particles.rows.codes[:, self._shared]
            found[self._shared] = log_likelihood(
                TreePlanner(self._switches.add_to_nodes(tables)), codes
            )
        return found

    def _share_out(
        self, model: GaussianModel, tables: list[CategoricalNode]
    ) -> tuple[Array, Array, float]:
        """Return each particle's share of its row, and the open ones' means and objective."""
        means, log_densities = model.condition(self._starts, self._open_values)
        fits = self._corrections.copy()
        fits[self._open] += log_densities
        shares = self._particles.normalise(fits + self._weigh_codes(tables))
        # The discrete nodes add the rest of the log-likelihood, from the weighted particles.
        return shares, means, float(self._weights @ (shares * fits + entr(shares)))

    def _expect(self, point: Array) -> tuple[Array, list[FamilyMoments], float]:
        """Return the discrete nodes' next point, the other families' moments and the objective."""
        of_counts, model = self._split(point)
        shares, means, objective = self._share_out(model, self._counts.list_tables(of_counts))
        if self._shared.size:
            self._counts.reweigh(self._weights * shares)
        weights, values = (self._weights * shares)[self._open], self._open_values
        covariances = model.sum_covariances(
            self._starts, values, weights, self._groups, self._places
        )
        moments = []
        for child, (node, within) in enumerate(zip(model.regressions, covariances, strict=True)):
            settled, counted = (
                self._settled_sums[child],
                np.flatnonzero(self._places[:, child] >= 0),
            )
            members = means[counted[:, None], self._groups[child]].T
            places = self._places[counted, child]
            sums = settled + sum_products(members, weights[counted], places, len(settled))
            sums[: len(within), 1:, 1:] += within
            family = self._n_coded + child, model.given[child], node.configurations
            moments.append(describe_family(self._table, *family, sums))
            objective += _weigh_sums(node.coefficients[: len(settled)], settled)
        of_counts, of_codes = self._counts.improve(of_counts)
        return of_counts, moments, of_codes + objective / self._table.total_weight

    def improve(self, point: Array) -> tuple[Array, float]:
        of_counts, moments, objective = self._expect(point)
        pairs = zip(self._regressions, moments, strict=True)
        fitted = [sums.estimates[-len(node.coefficients) :] for node, sums in pairs]
        return self._join(of_counts, fitted), objective

    def project(self, point: Array) -> Array:
        of_counts, rest = np.split(point, [len(self._counts.point)])
        return np.concatenate([self._counts.project(of_counts), rest])

    def _hand_over(self) -> Array:
        """Give the discrete nodes their part of the point, and return the rest."""
        self._counts.point, rest = np.split(self.point, [len(self._counts.point)])
        return rest

    def prepare(self, effort: Effort, rng: np.random.Generator, deadline: float) -> None:
        rest = self._hand_over()
        self._counts.prepare(effort, rng, deadline)
        self.point = np.concatenate([self._counts.point, rest])

    def renew(self) -> None:
        if self._particles.n_sampled:  # they were drawn before the regressions could guide them
            self._lay_out(self.list_nodes())
        rest = self._hand_over()
        self._counts.renew()
        self.point = np.concatenate([self._counts.point, rest])

    def list_nodes(self) -> list[Node]:
        self._counts.point, moments, _ = self._expect(self.point)
        regressions = map(GaussianNode.from_moments, self._families, moments)
        return [*self._counts.list_nodes(), *regressions]

    def complete(self, rng: np.random.Generator) -> Table:
        self._hand_over()
        model, tables = self._split(self.point)[1], self._counts.list_tables(self._counts.point)
        chosen = self._particles.choose(self._share_out(model, tables)[0], rng)
        codes = self._counts.complete(rng).codes[:, chosen]
        everything = np.ones(self._table.values.T.shape, bool)
        starts = model.find_regressions(codes, everything, self._mark_set(slice(None)))
        values, _ = model.condition(starts, self._table.values.T, rng)
        return replace(self._table, codes=codes, values=np.ascontiguousarray(values.T))

    def warn_of_approximations(self) -> None:
        self._counts.warn_of_approximations()
        warn_of_sampling(self._particles.n_sampled)


def _weigh_sums(fitted: Array, sums: Array) -> float:
    """Return the log-likelihood, up to a constant, of rows with these sums of products."""
    residual = np.column_stack([-fitted[:, :-1], np.ones(len(fitted))])
    squares = np.einsum("li,lij,lj->l", residual, sums, residual)
    return float(-(squares / fitted[:, -1] + sums[:, 0, 0] * np.log(fitted[:, -1])).sum() / 2)
