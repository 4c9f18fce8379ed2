"""Inference on a network of discrete nodes, by junction trees."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from skbn._data.table import MISSING
from skbn._inference.base import Inference, Rows
from skbn._inference.discrete.intervals import find_bounds
from skbn._inference.discrete.orders import Question
from skbn._inference.discrete.row_weights import log_likelihood, log_posterior_weights
from skbn._inference.situation import Situation, refuse_evidence
from skbn._kernels.inference.sampling import sample_forward
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._nodes.categorical import CategoricalNode


class DiscreteInference(Inference):
    kinds = frozenset([CategoricalNode])

    def weigh(self, rows: Rows) -> Array:
        return log_likelihood(self.discrete.engine, rows.codes)

    def weigh_target(self, rows: Rows, target: int) -> Array:
        return log_posterior_weights(self.discrete.engine, rows.codes, target)

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        targets, engine = tuple(self.discrete.index[name] for name in names), situation.model.engine
        log_weights = engine.plan_joint(situation.row, targets).weigh(engine.network, situation.row)
        if (greatest := log_weights.max()) == -np.inf:
            raise refuse_evidence(situation.evidence)
        weights = np.exp(log_weights - greatest)
        return weights / weights.sum()

    def find_bounds(self, situation: Situation, names: Sequence[Hashable], level: float) -> Array:
        targets = tuple(self.discrete.index[name] for name in names)
        solver = situation.model.engine.plan_joint(situation.row, targets)
        return find_bounds(situation.model, solver, Question.about(situation.row, targets), level)

    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]:
        model, engine = self.discrete, situation.model.engine
        marginals, starts = (
            engine.find_marginals(situation.row),
            engine.network.state_starts.tolist(),
        )
        if marginals is None:
            raise refuse_evidence(situation.evidence)
        # Slicing one long Series is three times as fast as building many.
        labels = [state for variable in model.variables for state in variable.states]
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
        together = pd.Series(marginals[: len(labels)], index, name="probability").iloc
        posteriors = {}
        for place in np.flatnonzero(situation.row == MISSING).tolist():
            name, _, bins = model.variables[place]
            posteriors[name] = posterior = together[starts[place] : starts[place + 1]]
            if bins is None:
                posterior.index.name = name
            else:
                posterior.index = model.index_states([name])
        return posteriors

    def find_mode(self, situation: Situation) -> Rows:
        completed = situation.model.engine.find_most_probable(situation.row)
        if completed is None:
            raise refuse_evidence(situation.evidence)
        return Rows(completed[:, None], np.empty((1, 0)))

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows:
        return Rows(draw_codes(situation, situation.row, n_rows, rng), np.empty((n_rows, 0)))


def draw_codes(situation: Situation, row: Array, n_rows: int, rng: np.random.Generator) -> Array:
    """Return int16 (coded, rows), given what is observed in `row`."""
    codes = np.empty((len(row), n_rows), np.int16)
    if not len(row):
        return codes
    engine = situation.model.engine
    if not situation.evidence:
        sample_forward(engine.network, new_streams(rng, 1)[0], codes)
        return codes
    draws = engine.draw(row.copy(), n_rows, rng)
    if draws is None:
        raise refuse_evidence(situation.evidence)
    return draws.T
