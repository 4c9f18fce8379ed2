"""What setting one variable does to another, and what the data leave open about that."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skbn._graphs.dag import is_ancestor
from skbn._graphs.equivalence import find_reversible
from skbn._inference.base import Inference
from skbn._inference.situation import Situation
from skbn._kernels.jit import Array
from skbn._network.hidden import warn_of_hidden
from skbn._network.questions import bound_by_redrawing, find_errors, list_touched, pose_question
from skbn._network.support import warn_of_few_rows
from skbn._nodes.definition import list_directed_edges, list_parents
from skbn._validation import warn
from skbn.exceptions import EffectWarning

_N_ROWS, _FEWEST_ROWS = 10_000, 10  # that are drawn to judge a value by, and that should have it
_NEAR = 0.25  # standard deviations, within which a row has about that value
# A row is out of reach of a value whose likelihood there is below this share of the usual one.
_OUT_OF_REACH, _MOST_OUT_OF_REACH = 0.02, 0.2


@dataclass(frozen=True)
class Experiment:
    outcome: Hashable
    treatment: Hashable
    values: Sequence[Any]
    evidence: Any

    def compare(
        self, engines: Sequence[Inference], weights: Array, level: float | None
    ) -> pd.DataFrame:
        """Return the sums of the outcome's means or probabilities under the values.

        `weights` is (sums, values). The frame has a row for each sum and each state, or the mean.
        """
        posed = [
            pose_question(engines, [self.outcome], self.evidence, {self.treatment: value})
            for value in self.values
        ]
        engine, situations = posed[0][0], [situation for _, situation in posed]

        def estimate(asked: Inference, situations: Sequence[Situation]) -> Array:
            return (weights @ [self._respond(asked, each) for each in situations]).ravel()

        def estimate_anew(drawn: Inference) -> Array:
            settings = ({self.treatment: value} for value in self.values)
            return estimate(
                drawn, [drawn.read_situation(self.evidence, do, is_repeat=True) for do in settings]
            )

        estimates = estimate(engine, situations)
        self._warn_of_graph(engines[-1])
        self._warn_of_values(engine, situations)
        warn_of_few_rows(engine, situations, [self.outcome])
        warn_of_hidden(engines[-1].definition, engine, situations[0], [self.outcome])
        is_mean = engine.is_numeric(self.outcome)
        labels = pd.Index(["mean"]) if is_mean else engine.discrete.index_states([self.outcome])
        answer = pd.DataFrame(
            {"effect": estimates}, labels.take(np.tile(range(len(labels)), len(weights)))
        )
        if level is not None:
            touched = list_touched(engine, [self.outcome, self.treatment], self.evidence, None)
            lower, upper = bound_by_redrawing(engine, touched, estimate_anew, estimates, level)
            answer["lower"], answer["upper"] = np.fmin(lower, estimates), np.fmax(upper, estimates)
        if replicas := engine.list_replicas(situations[0], [self.outcome]):
            errors = find_errors([estimate(replica, situations) for replica in replicas])
            answer.attrs["standard_error"] = errors.tolist()
        return answer

    def _respond(self, engine: Inference, situation: Situation) -> Array:
        if self.outcome in engine.index:
            return engine.find_moments(situation, [self.outcome])[0]
        probabilities = engine.find_joint(situation, [self.outcome])
        if bins := engine.discrete.variables[engine.discrete.index[self.outcome]].bins:
            means = bins.average_slices(1)  # given that it is not missing
            return np.average(means, weights=probabilities[: len(means)], keepdims=True)
        return probabilities

    def _warn_of_graph(self, engine: Inference) -> None:
        parents = list_parents(engine.definition)
        if not is_ancestor(parents, self.treatment, self.outcome):
            warn(
                f"The graph has no directed path from {self.treatment!r} to {self.outcome!r}, so "
                "it allows no effect, whatever the rows say. A search leaves out weak edges: to "
                "measure one, put it in required_edges.",
                EffectWarning,
            )
        if engine.n_training_rows and (others := self._find_open_neighbours(engine)):
            warn(
                f"The data do not tell the direction of the edges between {self.treatment!r} and "
                f"{others}, and the effect depends on it. Give temporal_order, or required_edges.",
                EffectWarning,
            )

    def _find_open_neighbours(self, engine: Inference) -> list[Hashable]:
        """Return those whose edge may or may not start a path to the outcome (Perković, 2020)."""
        parents = list_parents(engine.definition)
        stated = list_directed_edges(engine.definition, with_knowledge=True)
        reversible = find_reversible(parents, stated)
        possible = {name: list(given) for name, given in parents.items()}
        for parent, child in reversible:
            possible[parent].append(child)
        possible[self.treatment] = []
        return [
            other
            for other in parents
            if {(other, self.treatment), (self.treatment, other)} & reversible
            and is_ancestor(possible, other, self.outcome)
        ]

    def _warn_of_values(self, engine: Inference, situations: Sequence[Situation]) -> None:
        name, node = self.treatment, engine.definition[self.treatment]
        cells = [
            engine.as_batch(each.model, engine.as_row(each)).cells[name][0] for each in situations
        ]
        if len(cells) == 2 and cells[0] == cells[1] and self.values[0] != self.values[1]:
            warn(
                f"Both values lie in one bin of {name!r}, so the network cannot tell them apart. "
                'Fit with continuous_model="additive", or with a cut between them in n_bins.',
                EffectWarning,
            )
        if not (n_rows := engine.n_training_rows):
            return
        observed = engine.read_situation(self.evidence, None, is_repeat=True)
        drawn = engine.draw(observed, _N_ROWS, np.random.default_rng(0))
        rows = engine.as_batch(observed.model, drawn)
        reach = _NEAR * rows.cells[name].std() if name in engine.index else 0
        rare = []
        for value, cell in zip(self.values, cells, strict=True):
            share = (np.abs(rows.cells[name] - cell) <= reach).mean()
            log_densities = node.log_density(np.full(_N_ROWS, cell), rows)
            likelihoods = np.exp(log_densities - log_densities.max().clip(-1e300))
            out_of_reach = (likelihoods < _OUT_OF_REACH * likelihoods.mean()).mean()
            if share * n_rows < _FEWEST_ROWS or out_of_reach > _MOST_OUT_OF_REACH:
                rare.append(value)
        if rare:
            warn(
                f"Few such rows have {name!r} at {rare}, either at all or under some common values "
                "of its parents. The answer there comes from the model's form more than from the "
                "data. Compare commoner values, or narrow the question with evidence.",
                EffectWarning,
            )
