"""What setting one variable does to another, and what the data leave open about that."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._graphs.adjustment import find_adjustment
from skbn._graphs.dag import is_ancestor
from skbn._graphs.equivalence import find_reversible
from skbn._inference.engine import Situation
from skbn._kernels.jit import Array
from skbn._network.core import Core
from skbn._network.questions import Estimate
from skbn._nodes.definition import list_directed_edges, list_parents
from skbn._validation import warn
from skbn.exceptions import EffectWarning

_N_ROWS, _FEWEST_ROWS = 10_000, 10  # that are drawn to judge a value by, and that should have it
_NEAR = 0.25  # standard deviations, within which a row has about that value
# A row is out of reach of a value whose likelihood there is below this share of the usual one.
_OUT_OF_REACH, _MOST_OUT_OF_REACH = 0.02, 0.2


def check_pair(values: Any) -> None:
    if not pd.api.types.is_list_like(values, allow_sets=False) or len(values) != 2:
        raise ValueError(f"values must be a pair, with the baseline first; got {values!r}.")


class Experiment:
    def __init__(self, core: Core, outcome: Hashable, treatment: Hashable) -> None:
        core.schema.check_variables("outcome", [outcome])
        core.schema.check_variables("treatment", [treatment])
        if outcome == treatment:
            raise ValueError("The outcome and the treatment must differ.")
        self.core, self.outcome, self.treatment = core, outcome, treatment

    def compare(
        self,
        values: Sequence[Any],
        evidence: Any,
        likelihoods: Any,
        weights: Array,
        level: float | None,
    ) -> pd.DataFrame:
        """Return the sums of the outcome's means or probabilities under the treatment's values.

        `weights` is (sums, values). The frame has a row for each sum and each state, or the mean.
        """
        if not values:
            raise ValueError("values must not be empty.")
        core, schema = self.core, self.core.schema
        core.check_interval(level)
        settings = [core.read_evidence(evidence, likelihoods, {self.treatment: v}) for v in values]

        def add_up(*situations: Situation) -> Array:
            return (weights @ list(map(self._respond, situations))).ravel()

        self._check_graph(level)
        estimate = Estimate(core, [self.outcome], settings, add_up)
        self._warn_of_values(values, settings)
        columns = {"effect": estimate.numbers}
        if level is not None:
            columns |= estimate.list_bounds(estimate.bound_by_redrawing(level))
        is_mean = schema.header.is_numeric(self.outcome)
        if is_mean:
            is_difference = not weights.sum()
            columns = {
                k: schema.decode_numbers(self.outcome, columns[k], is_difference) for k in columns
            }
        labels = pd.Index(["mean"]) if is_mean else schema.index_states([self.outcome])
        answer = pd.DataFrame(columns, labels.take(np.tile(range(len(labels)), len(weights))))
        estimate.note_error(answer)
        return answer

    def _respond(self, situation: Situation) -> Array:
        engine = situation.engine
        if self.outcome in engine.header.continuous_index:
            return engine.find_moments(situation, [self.outcome])[0]
        probabilities = engine.find_joint(situation, [self.outcome])
        if bins := engine.header.get_coded(self.outcome).bins:
            means = bins.average_slices(1)  # given that it is not missing
            return np.average(means, weights=probabilities[: len(means)], keepdims=True)
        return probabilities

    @property
    def is_searched(self) -> bool:
        """Whether a search chose the parents of the treatment or of the outcome."""
        return any(self.core.definition[n].is_searched for n in (self.treatment, self.outcome))

    def _refuse(self, reason: str) -> ValueError:
        """Show the call that measures the effect, with the variables that may have come before."""
        definition, own = self.core.definition, self.core.definition[self.treatment]
        ends, causes = (self.treatment, self.outcome), "[the columns that came before it]"
        if own.tier is not None:
            tiers = {name: node.tier for name, node in definition.items() if name not in ends}
            causes = repr([n for n, tier in tiers.items() if tier is not None and tier < own.tier])
        return ValueError(
            f"{reason} To measure the effect, call EffectEstimator({self.treatment!r}, "
            f"{self.outcome!r}, adjust_for={causes}).fit(X).effect_."
        )

    def check_directions(self) -> None:
        is_learned = self.core.n_training_rows or self.is_searched
        if is_learned and (others := self._find_open_neighbours()):
            raise self._refuse(
                f"The data do not tell the direction of the edges between {self.treatment!r} and "
                f"{others}, and the effect depends on it. temporal_order or required_edges can."
            )

    def _check_graph(self, level: float | None) -> None:
        self.check_directions()
        definition = self.core.definition
        if not is_ancestor(list_parents(definition), self.treatment, self.outcome):
            lack = f"The graph has no directed path from {self.treatment!r} to {self.outcome!r}"
            first, second = definition[self.treatment].tier, definition[self.outcome].tier
            if self.is_searched and (first is None or second is None or first <= second):
                raise self._refuse(f"{lack}, but a search can miss an edge or turn it round.")
            warn(f"{lack}, so it allows no effect, whatever the rows say.", EffectWarning)
        if level is not None and self.is_searched:
            raise self._refuse(
                "There is no interval, since a search chose the parents of the treatment or the "
                "outcome, and the weak common causes that it left out can add up to a large bias."
            )

    def find_adjustment(self) -> list[Hashable]:
        self.check_directions()
        parents = list_parents(self.core.definition)
        chosen = find_adjustment(parents, self.treatment, self.outcome, self.core.hidden)
        if chosen is None:
            raise ValueError(
                f"No columns block every back-door path from {self.treatment!r} to "
                f"{self.outcome!r}: a common cause is hidden, or the outcome is itself a parent."
            )
        return [name for name in parents if name in chosen]

    def _find_open_neighbours(self) -> list[Hashable]:
        """Return those whose edge may or may not start a path to the outcome (Perković, 2020)."""
        parents = list_parents(self.core.definition)
        stated = list_directed_edges(self.core.definition, with_knowledge=True)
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

    def _warn_of_values(self, values: Sequence[Any], settings: Sequence[Evidence]) -> None:
        name, node = self.treatment, self.core.definition[self.treatment]
        cells = [each.settings[name] for each in settings]
        if len(cells) == 2 and cells[0] == cells[1] and values[0] != values[1]:
            warn(
                f"Both values lie in one bin of {name!r}, so the network cannot tell them apart. "
                'Fit with continuous_model="additive", or with a cut between them in n_bins.',
                EffectWarning,
            )
        if not (n_rows := self.core.n_training_rows):
            return
        observed = self.core.pose([self.outcome, name], settings[0]._replace(settings={}))
        rows = observed.engine.draw(observed, _N_ROWS, np.random.default_rng(0))
        reach = _NEAR * rows[name].std() if name in rows.header.continuous_index else 0
        rare = []
        for value, cell in zip(values, cells, strict=True):
            share = (np.abs(rows[name] - cell) <= reach).mean()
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
