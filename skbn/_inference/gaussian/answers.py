"""Inference on a conditional Gaussian network, as a mixture of normal distributions."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, softmax

from skbn import _limits as limits
from skbn._inference.base import CELLS_AT_ONCE, Inference, Rows, summarise
from skbn._inference.discrete.answers import draw_codes
from skbn._inference.discrete.row_weights import log_likelihood, log_posterior_weights
from skbn._inference.forecasts import Forecast
from skbn._inference.gaussian.model import GaussianModel
from skbn._inference.gaussian.particles import Budget, Mixture, enumerate_states, mix
from skbn._inference.situation import Situation, refuse_evidence
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode

_QUESTION_DRAWS, _ROW_DRAWS = 4000, 1000
_BISECTIONS = 50
_MOST_CELLS = 2**24  # of all the particles of one question


class GaussianInference(Inference):
    kinds = frozenset([CategoricalNode, GaussianNode])

    @cached_property
    def _model(self) -> GaussianModel:
        return GaussianModel(self.definition, self.discrete)

    def _mix_rows(self, rows: Rows, wanted: Sequence[int] = ()) -> Iterator[Mixture]:
        budget = Budget(limits.MAX_ROW_CONFIGURATIONS, _ROW_DRAWS, CELLS_AT_ONCE)
        return mix(self._model, rows, wanted, budget)

    def weigh(self, rows: Rows) -> Array:
        parts = self._mix_rows(rows)
        return np.concatenate([part.particles.sum_by_row(part.log_weights) for part in parts])

    def fill_numbers(
        self, rows: Rows, wanted: Sequence[int], rng: np.random.Generator | None
    ) -> Array:
        parts = []
        for particles, starts, means, log_weights in self._mix_rows(rows, wanted):
            with np.errstate(invalid="ignore"):
                shares = particles.normalise(log_weights)
            numbers = np.add.reduceat(shares[:, None] * means[:, wanted], particles.firsts)
            if rng is not None and not np.isnan(shares).any():
                chosen = particles.choose(shares, rng)
                drawn, _ = self._model.condition(starts[chosen], particles.rows.values[chosen], rng)
                numbers = drawn[:, wanted]
            parts.append(numbers)
        return np.concatenate(parts)

    def _forecast_number(self, rows: Rows, name: Hashable, levels: Array) -> Forecast:
        mixtures = self._mix_rows(rows, [place := self.index[name]])
        return Forecast.join([_forecast(self._model, part, place, levels) for part in mixtures])

    def _model_of(self, situation: Situation) -> GaussianModel:
        if situation.is_changed:
            return GaussianModel(situation.definition, situation.model)
        return self._model

    def _mix(
        self, situation: Situation, wanted: Sequence[int], rows: Rows | None = None
    ) -> tuple[GaussianModel, Mixture]:
        model, rows = self._model_of(situation), rows or self.as_row(situation)
        affordable = max(_MOST_CELLS // (len(self.definition) * len(rows.values)), 1)
        most = min(limits.MAX_QUERY_CONFIGURATIONS, affordable)
        (mixture,) = mix(model, rows, wanted, Budget(most, min(_QUESTION_DRAWS, affordable)))
        if mixture.log_weights.max() == -np.inf:
            raise refuse_evidence(situation.evidence)
        return model, mixture

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        wanted = [self.index[name] for name in names]
        return _sum_moments(*self._mix(situation, wanted), [wanted])[0]

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        place = self.index[name]
        return _forecast(*self._mix(situation, [place]), place, levels).quantiles[0]

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        places, row = [self.discrete.index[name] for name in names], self.as_row(situation)
        n_states = self.discrete.engine.network.n_states[places]
        if n_states.prod(dtype=float) > limits.MAX_QUERY_CONFIGURATIONS:
            raise ValueError(
                f"This query is too large: it has over {limits.MAX_QUERY_CONFIGURATIONS:,} joint "
                "states. Ask for fewer variables, or for each one's own by posteriors()."
            )
        owners, states = enumerate_states(
            row.codes[places], n_states, np.ones((len(places), 1), bool)
        )
        rows = row.take(owners)
        rows.codes[places] = states
        mixture = self._mix(situation, (), rows)[1]
        return softmax(mixture.particles.sum_by_row(mixture.log_weights))

    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]:
        names = list(filter(situation.is_open, self.definition))
        wanted = {name: self.index[name] for name in names if name in self.index}
        (model, mixture), found = self._mix(situation, list(wanted.values())), {}
        if wanted:
            moments = _sum_moments(model, mixture, [[place] for place in wanted.values()])
            for name, (mean, variance) in zip(wanted, moments, strict=True):
                found[name] = summarise(name, mean.item(), variance.item())
        shares = softmax(mixture.log_weights)
        codes, shares = mixture.particles.rows.codes[:, shares > 0], shares[shares > 0]
        for name in (name for name in names if name not in wanted):
            place, index = self.discrete.index[name], self.discrete.index_states([name])
            if codes[place, 0] >= 0:
                probabilities = np.bincount(codes[place], shares, len(index))
            else:
                weights = log_posterior_weights(situation.model.engine, codes, place)
                probabilities = shares @ softmax(weights, axis=1)
            found[name] = pd.Series(probabilities, index, name="probability")
        return {name: found[name] for name in names}

    def find_mode(self, situation: Situation) -> Rows:
        model, (particles, _, _, log_weights) = self._mix(situation, ())
        best, to_beat = particles.rows.codes[:, :1], -np.inf
        for place in np.argsort(-log_weights) if len(best) else ():
            if log_weights[place] <= to_beat:  # a completion weighs no more than its particle
                break
            engine, codes = situation.model.engine, particles.rows.codes[:, [place]]
            completed = engine.find_most_probable(codes[:, 0].copy())
            assert completed is not None
            before, after = log_likelihood(engine, np.column_stack([codes, completed]))
            if (weight := log_weights[place] + after - before) > to_beat:
                best, to_beat = completed[:, None], weight
        values = self.as_row(situation).values
        starts = model.find_regressions(best, np.ones(values.shape, bool))
        return Rows(best, model.condition(starts, values)[0])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows:
        if situation.evidence:
            model, mixture = self._mix(situation, ())
            chosen = rng.choice(len(mixture.log_weights), n_rows, p=softmax(mixture.log_weights))
            codes = np.empty((len(situation.row), n_rows), np.int16)
            for particle in np.unique(chosen):
                rows, known = (
                    np.flatnonzero(chosen == particle),
                    mixture.particles.rows.codes[:, particle],
                )
                codes[:, rows] = draw_codes(situation, known, len(rows), rng)
        else:
            model, codes = (
                self._model_of(situation),
                draw_codes(situation, situation.row, n_rows, rng),
            )
        given = self.as_row(situation).values
        values = given.repeat(n_rows, axis=0)
        # Only the evidence's ancestors need conditioning. The rest are drawn from their parents.
        is_above = model.find_relevant(given, np.zeros(len(self.index), bool))
        if (is_above & np.isnan(given)).any():
            starts = model.find_regressions(codes, is_above.repeat(n_rows, axis=0))
            values, _ = model.condition(starts, values, rng)
        values = np.asfortranarray(values)
        cells = dict(zip([*situation.model.index, *self.index], [*codes, *values.T], strict=True))
        for child in model.packed.order[~is_above[0, model.packed.order]].tolist():
            values[:, child] = model.regressions[child].sample(Batch(cells, {}, n_rows), rng)
        return Rows(codes, values)


def _forecast(model: GaussianModel, mixture: Mixture, place: int, levels: Array) -> Forecast:
    particles, starts, all_means, log_weights = mixture
    shares, each = particles.normalise(log_weights), np.arange(len(log_weights))[:, None]
    ones, firsts, owners = np.ones(len(shares)), particles.firsts, particles.owners
    (variances,) = model.sum_covariances(starts, particles.rows.values, ones, [[place]], each)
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
    shares, values = softmax(mixture.log_weights), mixture.particles.rows.values
    configs = np.where(shares[:, None] > 0, np.zeros(len(groups), np.int64), -1)
    within = model.sum_covariances(mixture.starts, values, shares, groups, configs)
    moments = []
    for group, (covariance,) in zip(groups, within, strict=True):
        means = mixture.means[:, group]
        mean = means[0] + shares @ (means - means[0])
        moments.append((mean, covariance + ((means - mean).T * shares) @ (means - mean)))
    return moments
