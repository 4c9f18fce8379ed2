"""The answers to users' questions of a conditional Gaussian network."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from skbn import _limits as limits
from skbn._data.cells import to_number
from skbn._data.columns import plain
from skbn._inference.discrete import situation
from skbn._inference.discrete.row_weights import log_posterior_weights
from skbn._inference.discrete.rows import decode_rows
from skbn._inference.gaussian.model import GaussianModel, Rows
from skbn._inference.gaussian.particles import (
    Budget,
    Mixture,
    enumerate_states,
    mix,
    warn_of_sampling,
)
from skbn._kernels.inference.sampling import sample_forward
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._nodes.linear_gaussian import MixedDefinition, Regression, split_definition

_N_DRAWS = 4000
_MOST_CELLS = 2**24  # of all the particles of one question
SUMMARY = pd.Index(["mean", "std"])


def _read_number(node: Hashable, value: Any) -> float:
    number = to_number(plain(value), read_text=True)
    if not np.isfinite(number):
        raise ValueError(f"{node!r} is a measurement, but {value!r} is not one finite number.")
    return number


def intervene(definition: MixedDefinition, parameter: str, values: Any) -> MixedDefinition:
    """Return the network in which these variables have no parents, and are certain."""
    settings = situation.read_assignment(parameter, values, definition)
    discrete, gaussian = split_definition(definition)
    states = {node: value for node, value in settings.items() if node in discrete}
    constants = {
        node: Regression.linear((), [_read_number(node, value), 0.0])
        for node, value in settings.items()
        if node in gaussian
    }
    return {**definition, **situation.intervene(discrete, parameter, states), **constants}


class Inquiry:
    """A network under interventions and evidence, which can be asked about its other variables."""

    def __init__(self, model: GaussianModel, evidence: Any, do: Any) -> None:
        self._evidence = situation.read_assignment("evidence", evidence, model.definition)
        settings = situation.read_assignment("do", do, model.definition)
        self._model = model
        if settings:
            self._model = GaussianModel(intervene(model.definition, "do", settings))
        values = np.full((1, len(model.index)), np.nan)
        for node, value in [*self._evidence.items(), *settings.items()]:
            if node in model.index and pd.isna(value) is not True:
                if not np.isnan(values[0, model.index[node]]):
                    raise ValueError(f"{node!r} is in both evidence and do. Observe it or set it.")
                values[0, model.index[node]] = _read_number(node, value)
        observed = {node: own for node, own in self._evidence.items() if node not in model.index}
        set_states = {node: own for node, own in settings.items() if node not in model.index}
        self._discrete, codes, _ = situation.read_situation(model.discrete, observed, set_states)
        self._row = Rows(codes[:, None], values)

    def is_open(self, node: Hashable) -> bool:
        if node in self._model.index:
            return bool(np.isnan(self._row.values[0, self._model.index[node]]))
        return bool(self._row.codes[self._discrete.index[node], 0] < 0)

    def _mix(self, rows: Rows, wanted: Sequence[int]) -> Mixture:
        affordable = _MOST_CELLS // (len(self._model.definition) * len(rows.values))
        most = min(limits.MAX_QUERY_CONFIGURATIONS, max(affordable, 1))
        budget = Budget(most, min(_N_DRAWS, max(affordable, 1)))
        mixture = mix(self._model, self._discrete, rows, wanted, budget)
        if mixture.log_weights.max() == -np.inf:
            raise situation.refuse_evidence(self._evidence)
        warn_of_sampling(min(mixture.particles.n_sampled, 1))
        return mixture

    def _find_moments(self, mixture: Mixture, groups: list[list[int]]) -> list[tuple[Array, Array]]:
        """Return the mean and the covariance of each group."""
        shares, values = softmax(mixture.log_weights), mixture.particles.rows.values
        lines = np.where(shares[:, None] > 0, np.zeros(len(groups), np.int64), -1)
        within = self._model.sum_covariances(mixture.starts, values, shares, groups, lines)
        moments = []
        for group, (covariance,) in zip(groups, within, strict=True):
            means = mixture.means[:, group]
            mean = means[0] + shares @ (means - means[0])
            moments.append((mean, covariance + ((means - mean).T * shares) @ (means - mean)))
        return moments

    def find_normal(self, nodes: Sequence[Hashable]) -> tuple[Array, Array]:
        wanted = [self._model.index[node] for node in nodes]
        return self._find_moments(self._mix(self._row, wanted), [wanted])[0]

    def find_joint(self, nodes: Sequence[Hashable]) -> pd.Series:
        n_states = self._discrete.engine.network.n_states
        places = [self._discrete.index[n] for n in nodes]
        if n_states[places].prod(dtype=float) > limits.MAX_QUERY_CONFIGURATIONS:
            raise ValueError(
                f"This query is too large: it has over {limits.MAX_QUERY_CONFIGURATIONS:,} joint "
                "states. Ask for fewer variables, or for each one's own by posteriors()."
            )
        is_asked = np.ones((len(places), 1), bool)
        owners, states = enumerate_states(self._row.codes[places], n_states[places], is_asked)
        rows = self._row.take(owners)
        rows.codes[places] = states
        mixture = self._mix(rows, ())
        probabilities = softmax(mixture.particles.sum_by_row(mixture.log_weights))
        return pd.Series(probabilities, self._discrete.index_states(nodes), name="probability")

    def find_posteriors(self) -> dict[Hashable, pd.Series]:
        nodes = [node for node in self._model.definition if self.is_open(node)]
        wanted = {node: self._model.index[node] for node in nodes if node in self._model.index}
        mixture, found = self._mix(self._row, list(wanted.values())), {}
        if wanted:
            moments = self._find_moments(mixture, [[place] for place in wanted.values()])
            for node, (mean, variance) in zip(wanted, moments, strict=True):
                found[node] = pd.Series(
                    [mean.item(), variance.item() ** 0.5], SUMMARY.copy(), name=node
                )
        shares = softmax(mixture.log_weights)
        codes, shares = mixture.particles.rows.codes[:, shares > 0], shares[shares > 0]
        for node in (node for node in nodes if node not in wanted):
            place, index = self._discrete.index[node], self._discrete.index_states([node])
            if codes[place, 0] >= 0:
                probabilities = np.bincount(codes[place], shares, len(index))
            else:
                weights = log_posterior_weights(self._discrete.engine, codes, place)
                probabilities = shares @ softmax(weights, axis=1)
            found[node] = pd.Series(probabilities, index, name="probability")
        return {node: found[node] for node in nodes}

    def _draw_codes(self, n_rows: int, rng: np.random.Generator) -> Array:
        codes = np.empty((len(self._row.codes), n_rows), np.int16)
        if not self._evidence:
            if len(codes):
                sample_forward(self._discrete.engine.network, new_streams(rng, 1)[0], codes)
            return codes
        mixture = self._mix(self._row, ())
        chosen = rng.choice(len(mixture.log_weights), n_rows, p=softmax(mixture.log_weights))
        for particle in np.unique(chosen) if len(codes) else ():
            rows = np.flatnonzero(chosen == particle)
            known = mixture.particles.rows.codes[:, particle]
            draws = self._discrete.engine.draw(known.copy(), len(rows), rng)
            assert draws is not None
            codes[:, rows] = draws.T
        return codes

    def draw(self, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        model, codes = self._model, self._draw_codes(n_rows, rng)
        values = self._row.values.repeat(n_rows, axis=0)
        # Only the evidence's ancestors need conditioning. The rest are drawn from their parents.
        is_above = model.find_relevant(self._row.values, np.zeros(len(model.index), bool))
        if (is_above & np.isnan(self._row.values)).any():
            starts = model.find_lines(codes, is_above.repeat(n_rows, axis=0))
            values, _ = model.condition(starts, values, rng)
        values = np.asfortranarray(values)
        for child in model.packed.order[~is_above[0, model.packed.order]].tolist():
            own = model.regressions[child]
            lines = own.lines[own.locate(codes[model.given[child]])]
            explained = (lines[:, 1:-1] * values[:, model.regressors[child]]).sum(axis=1)
            noise = np.sqrt(lines[:, -1]) * rng.normal(size=n_rows)
            values[:, child] = lines[:, 0] + explained + noise
        variables = self._discrete.variables[: len(model.discrete.variables)]
        for place, variable in enumerate(variables):
            if self._row.codes[place, 0] >= 0:
                variables[place] = situation.pin_bins(variable, self._evidence.get(variable.name))
        columns = dict(decode_rows(variables, codes[: len(variables)], rng).items())
        columns |= dict(zip(model.index, values.T, strict=True))
        return pd.DataFrame({node: columns[node] for node in model.definition})
