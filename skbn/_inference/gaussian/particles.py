"""Summing over the unobserved discrete parents of Gaussian variables.

A *particle* is a row with states for those parents, under which the rest is one normal
distribution. A row gets a particle for every configuration if they are few, and else a sample.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._inference.batches import split_by_work
from skbn._inference.discrete.planner import TreePlanner
from skbn._inference.discrete.row_weights import log_likelihood
from skbn._inference.gaussian.model import GaussianModel
from skbn._kernels.jit import Array
from skbn._nodes.categorical import CategoricalNode
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_LEAST_LIKELIHOOD = 1e-100  # beside the greatest, so that a sample can reach any configuration


class Budget(NamedTuple):
    most_configurations: int
    n_draws: int  # for a row that has more
    cells_at_once: float = np.inf


class Particles(NamedTuple):
    owners: Array  # int64 (particles,): the row of each, rising
    rows: Table
    log_priors: Array  # float64 (particles,): which with the log densities give their weights
    is_relevant: Array  # bool (particles, Gaussian)
    n_sampled: int  # of the rows

    @property
    def firsts(self) -> Array:
        """The first particle of each row."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    def sum_by_row(self, log_weights: Array) -> Array:
        return np.logaddexp.reduceat(log_weights, self.firsts)

    def normalise(self, log_weights: Array) -> Array:
        """Return each one's share of its row, which must be possible."""
        return np.exp(log_weights - self.sum_by_row(log_weights)[self.owners])

    def choose(self, shares: Array, rng: np.random.Generator) -> Array:
        """Draw one for each row."""
        firsts, ends = self.firsts, np.cumsum(shares)
        lasts = np.append(firsts[1:], len(ends)) - 1
        return np.searchsorted(ends, ends[lasts] - rng.random(len(firsts))).clip(firsts, lasts)


def warn_of_sampling(n_rows: int) -> None:
    if n_rows:
        warn(
            f"The unobserved discrete variables of {n_rows:,} rows or questions have too many "
            "joint states to sum over, so the result is estimated by importance sampling.",
            ApproximationWarning,
        )


def count_configurations(n_states: Array, is_open: Array) -> Array:
    """`is_open` is bool (discrete, rows)."""
    return np.where(is_open, n_states[:, None].astype(float), 1).prod(axis=0)


def enumerate_states(codes: Array, n_states: Array, is_open: Array) -> tuple[Array, Array]:
    """Return the row and the codes of each way to fill the open cells; the last is fastest."""
    sizes = count_configurations(n_states, is_open).astype(np.int64)
    owners = np.arange(len(sizes)).repeat(sizes)
    filled, ranks = codes[:, owners], np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
    for variable in np.flatnonzero(is_open.any(axis=1))[::-1]:
        chosen = is_open[variable, owners]
        ranks[chosen], filled[variable, chosen] = np.divmod(ranks[chosen], n_states[variable])
    return owners, filled


def find_open(model: GaussianModel, codes: Array, is_relevant: Array) -> Array:
    """Return bool (discrete, rows): the unobserved parents of relevant Gaussian variables."""
    is_open = np.zeros(codes.shape, bool)
    for child, given in enumerate(model.given):
        if given:
            is_open[given] |= is_relevant[:, child]
    return is_open & (codes < 0)


def list_particles(
    model: GaussianModel, rows: Table, wanted: Sequence[int], budget: Budget
) -> Iterator[Particles]:
    """Yield the particles of a few rows at a time. Those of each part number its rows from 0."""
    is_wanted = np.zeros(len(model.regressions), bool)
    is_wanted[list(wanted)] = True
    is_relevant = model.find_relevant(rows.values.T, is_wanted)
    is_open = find_open(model, rows.codes, is_relevant)
    sizes = count_configurations(rows.discrete.n_states, is_open)
    is_sampled = sizes > budget.most_configurations
    cells = np.where(is_sampled, budget.n_draws, sizes) * len(model.definition)
    for part in split_by_work(cells, budget.cells_at_once):
        chosen = np.arange(rows.n_rows)[part]
        given = rows.take(chosen), is_relevant[part], is_open[:, part], is_sampled[part]
        yield _expand(model, *given, budget.n_draws)


def _expand(
    model: GaussianModel,
    rows: Table,
    is_relevant: Array,
    is_open: Array,
    is_sampled: Array,
    n_draws: int,
) -> Particles:
    if not rows.coded:
        return Particles(np.arange(rows.n_rows), rows, np.zeros(rows.n_rows), is_relevant, 0)
    n_states, exact = rows.discrete.n_states, np.flatnonzero(~is_sampled)
    places, codes = enumerate_states(rows.codes[:, exact], n_states, is_open[:, exact])
    parts = [(exact[places], codes, log_likelihood(model.planner, codes))]
    for row in np.flatnonzero(is_sampled):
        codes, log_priors = _sample(model, rows.take(np.array([row])), n_draws)
        parts.append((np.full(len(log_priors), row), codes, log_priors))
    owners, codes, log_priors = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    owners, n_sampled = owners[order], len(is_sampled) - len(exact)
    filled = Table(rows.header, codes[:, order], rows.values[:, owners])
    return Particles(owners, filled, log_priors[order], is_relevant[owners], n_sampled)


def _sample(model: GaussianModel, row: Table, n_draws: int) -> tuple[Array, Array]:
    """Draw from the discrete posterior, given also the Gaussian families that are observed whole.

    If all are, the draws are exact, and so is their total weight.
    """
    values, guides = row.values[:, 0], dict[int, CategoricalNode]()
    for child, regression in enumerate(model.regressions):
        family = values[[*model.regressors[child], child]]
        if regression.given and not np.isnan(family).any():
            intercepts, *slopes, variances = regression.coefficients.T
            residuals = family[-1] - intercepts - sum(map(np.multiply, slopes, family[:-1]))
            fits = -(residuals**2 / variances + np.log(variances)) / 2
            likelihoods = np.maximum(np.exp(fits - fits.max()), _LEAST_LIKELIHOOD)[:, None]
            guides[child] = CategoricalNode(
                (True,), regression.given, likelihoods, regression.configurations
            )
    planner = TreePlanner({**model.tables, **{object(): guide for guide in guides.values()}})
    observed = np.pad(row.codes[:, 0], (0, len(guides)))
    draws = planner.draw(
        observed, n_draws, np.random.default_rng(0)
    )  # a row always gets one answer
    if draws is None:
        return np.maximum(row.codes, 0), np.array([-np.inf])
    distinct, repeats = np.unique(draws[:, : len(row.codes)], axis=0, return_counts=True)
    codes, log_total = distinct.T, planner.plan_joint(observed, ()).weigh(planner.network, observed)
    log_priors = log_total + np.log(repeats / n_draws)
    for child, guide in guides.items():
        configs = model.regressions[child].locate(codes[model.given[child]])
        log_priors -= np.log(guide.probabilities[configs, 0])
    return codes, log_priors


class Mixture(NamedTuple):
    particles: Particles
    starts: Array  # of each particle's regressions
    means: Array  # float64 (particles, Gaussian)
    log_weights: Array  # float64 (particles,): their rows' sums are the log-likelihoods


def mix(
    model: GaussianModel, rows: Table, wanted: Sequence[int], budget: Budget
) -> Iterator[Mixture]:
    n_sampled = 0
    for particles in list_particles(model, rows, wanted, budget):
        starts = model.find_regressions(particles.rows.codes, particles.is_relevant)
        means, log_densities = model.condition(starts, particles.rows.values.T)
        n_sampled += particles.n_sampled
        yield Mixture(particles, starts, means, particles.log_priors + log_densities)
    warn_of_sampling(n_sampled)
