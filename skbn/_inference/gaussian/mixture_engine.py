"""Inference on a conditional Gaussian network, as a mixture of normal distributions."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from skbn import _limits as limits
from skbn._data.table import Table
from skbn._inference.discrete.row_weights import log_likelihood, log_posterior_weights
from skbn._inference.discrete.tree_engine import draw_codes
from skbn._inference.engine import CELLS_AT_ONCE, Engine, Situation
from skbn._inference.forecasts import Forecast
from skbn._inference.gaussian.model import GaussianModel
from skbn._inference.gaussian.particles import Budget, Mixture, enumerate_states, mix
from skbn._kernels.jit import Array
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode

_QUESTION_DRAWS, _ROW_DRAWS = 4000, 1000  # errors of about 2% and 3% of the spread
_BISECTIONS = 50  # which use up the digits of a double
_MOST_CELLS = 2**24  # of all the particles of one question


class MixtureEngine(Engine):
    kinds = frozenset([CategoricalNode, GaussianNode])

    @cached_property
    def _model(self) -> GaussianModel:
        return GaussianModel(self.definition)

    def _locate(self, names: Sequence[Hashable]) -> list[int]:
        return [self.header.continuous_index[name] for name in names]

    def _mix_rows(self, rows: Table, wanted: Sequence[int] = ()) -> Iterator[Mixture]:
        budget = Budget(limits.MAX_ROW_CONFIGURATIONS, _ROW_DRAWS, CELLS_AT_ONCE)
        return mix(self._model, rows, wanted, budget)

    def weigh(self, rows: Table) -> Array:
        parts = self._mix_rows(rows)
        return np.concatenate([part.particles.sum_by_row(part.log_weights) for part in parts])

    def _find_numbers(
        self, rows: Table, names: Sequence[Hashable], rng: np.random.Generator | None
    ) -> Array:
        wanted, parts = self._locate(names), []
        for particles, starts, means, log_weights in self._mix_rows(rows, wanted):
            with np.errstate(invalid="ignore"):
                shares = particles.normalise(log_weights)
            numbers = np.add.reduceat(shares[:, None] * means[:, wanted], particles.firsts)
            if rng is not None and not np.isnan(shares).any():
                chosen = particles.choose(shares, rng)
                drawn, _ = self._model.condition(
                    starts[chosen], particles.rows.values.T[chosen], rng
                )
                numbers = drawn[:, wanted]
            parts.append(numbers)
        return np.concatenate(parts)

    def forecast(self, rows: Table, name: Hashable, levels: Array) -> Forecast:
        if name in self.header.coded_index:
            return super().forecast(rows, name, levels)
        mixtures = self._mix_rows(rows, [place := self.header.continuous_index[name]])
        return Forecast.join([_forecast(self._model, part, place, levels) for part in mixtures])

    def _mix(self, situation: Situation, wanted: Sequence[int]) -> Mixture:
        affordable = max(_MOST_CELLS // (len(self.definition) * situation.row.n_rows), 1)
        most = min(limits.MAX_QUERY_CONFIGURATIONS, affordable)
        budget = Budget(most, min(_QUESTION_DRAWS, affordable))
        (mixture,) = mix(self._model, situation.row, wanted, budget)
        if mixture.log_weights.max() == -np.inf:
            raise situation.evidence.refuse()
        return mixture

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        wanted = self._locate(names)
        return _sum_moments(self._model, self._mix(situation, wanted), [wanted])[0]

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        if name in self.header.coded_index:
            return super().find_quantiles(situation, name, levels)
        place = self.header.continuous_index[name]
        return _forecast(self._model, self._mix(situation, [place]), place, levels).quantiles[0]

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        places, row = [self.header.coded_index[name] for name in names], situation.row
        n_states = self.header.n_states[places]
        if n_states.prod(dtype=float) > limits.MAX_QUERY_CONFIGURATIONS:
            raise ValueError(
                f"This query is too large: it has over {limits.MAX_QUERY_CONFIGURATIONS:,} joint "
                "states. Ask for fewer variables, or for each one's own by posteriors()."
            )
        is_open = np.ones((len(places), 1), bool)
        owners, states = enumerate_states(row.codes[places], n_states, is_open)
        rows = row.take(owners)
        rows.codes[places] = states
        mixture = self._mix(situation._replace(row=rows), ())
        return softmax(mixture.particles.sum_by_row(mixture.log_weights))

    def find_marginals(self, situation: Situation) -> dict[Hashable, Array]:
        names = self.list_open(situation)
        continuous = [name for name in names if name in self.header.continuous_index]
        wanted, found = self._locate(continuous), {}
        mixture = self._mix(situation, wanted)
        if wanted:
            moments = _sum_moments(self._model, mixture, [[place] for place in wanted])
            for name, (mean, variance) in zip(continuous, moments, strict=True):
                found[name] = np.append(mean, np.sqrt(variance))
        shares = softmax(mixture.log_weights)
        codes, shares = mixture.particles.rows.codes[:, shares > 0], shares[shares > 0]
        for name in self.header.coded_index.keys() & names:
            place = self.header.coded_index[name]
            if codes[place, 0] >= 0:
                found[name] = np.bincount(codes[place], shares, self.header.count_states(name))
            else:
                weights = log_posterior_weights(self._model.planner, codes, place)
                found[name] = shares @ softmax(weights, axis=1)
        return {name: found[name] for name in names}

    def find_mode(self, situation: Situation) -> Table:
        model, (particles, _, _, log_weights) = self._model, self._mix(situation, ())
        best, to_beat = particles.rows.codes[:, :1], -np.inf
        for place in np.argsort(-log_weights) if len(best) else ():
            if log_weights[place] <= to_beat:  # a completion weighs no more than its particle
                break
            codes = particles.rows.codes[:, [place]]
            completed = model.planner.find_most_probable(codes[:, 0].copy())
            assert completed is not None
            before, after = log_likelihood(model.planner, np.column_stack([codes, completed]))
            if (weight := log_weights[place] + after - before) > to_beat:
                best, to_beat = completed[:, None], weight
        values = situation.row.values.T
        starts = model.find_regressions(best, np.ones(values.shape, bool))
        return Table(self.header, best, model.condition(starts, values)[0].T)

    def _draw_codes(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Array:
        def draw_given(row: Array, n_drawn: int) -> Array:
            if not len(row):
                return np.empty((0, n_drawn), np.int16)
            return draw_codes(self._model.planner, situation, row, n_drawn, rng)

        if not situation.evidence.observes:
            return draw_given(situation.row.codes[:, 0], n_rows)
        particles, _, _, log_weights = self._mix(situation, ())
        chosen = rng.choice(len(log_weights), n_rows, p=softmax(log_weights))
        codes = np.empty((len(self.header.coded), n_rows), np.int16)
        for particle in np.unique(chosen):
            rows = np.flatnonzero(chosen == particle)
            codes[:, rows] = draw_given(particles.rows.codes[:, particle], len(rows))
        return codes

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Table:
        model, given = self._model, situation.row.values.T
        codes, values = self._draw_codes(situation, n_rows, rng), given.repeat(n_rows, axis=0)
        # Only the evidence's ancestors need conditioning. The rest are drawn from their parents.
        is_above = model.find_relevant(given, np.zeros(given.shape[1], bool))
        if (is_above & np.isnan(given)).any():
            starts = model.find_regressions(codes, is_above.repeat(n_rows, axis=0))
            values, _ = model.condition(starts, values, rng)
        rows = Table(self.header, codes, np.ascontiguousarray(values.T))
        for child in model.packed.order[~is_above[0, model.packed.order]].tolist():
            rows.values[child] = model.regressions[child].sample(rows, rng)
        return rows


def _forecast(model: GaussianModel, mixture: Mixture, place: int, levels: Array) -> Forecast:
    particles, starts, all_means, log_weights = mixture
    shares, each = particles.normalise(log_weights), np.arange(len(log_weights))[:, None]
    ones, firsts, owners = np.ones(len(shares)), particles.firsts, particles.owners
    (variances,) = model.sum_covariances(starts, particles.rows.values.T, ones, [[place]], each)
    centres, spreads = all_means[:, place], np.sqrt(variances.ravel())
    means = np.add.reduceat(shares * centres, firsts)
    squares = np.add.reduceat(shares * (spreads**2 + (centres - means[owners]) ** 2), firsts)
    # Each quantile of a mixture lies between those of its parts.
    of_parts = centres[:, None] + np.outer(spreads, ndtri(levels))
    low, high = np.minimum.reduceat(of_parts, firsts), np.maximum.reduceat(of_parts, firsts)
    for _ in range(_BISECTIONS if (low < high).any() else 0):
        middle = (low + high) / 2
        below = ndtr((middle[owners] - centres[:, None]) / spreads[:, None])
        is_below = np.add.reduceat(shares[:, None] * below, firsts) < levels
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return Forecast(means, np.sqrt(squares), high)


def _sum_moments(
    model: GaussianModel, mixture: Mixture, groups: list[list[int]]
) -> list[tuple[Array, Array]]:
    """Return the mean and the covariance of each group."""
    shares, values = softmax(mixture.log_weights), mixture.particles.rows.values.T
    configs = np.where(shares[:, None] > 0, np.zeros(len(groups), np.int64), -1)
    within = model.sum_covariances(mixture.starts, values, shares, groups, configs)
    moments = []
    for group, (covariance,) in zip(groups, within, strict=True):
        means = mixture.means[:, group]
        mean = means[0] + shares @ (means - means[0])
        moments.append((mean, covariance + ((means - mean).T * shares) @ (means - mean)))
    return moments
