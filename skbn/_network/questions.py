"""Answering a question with its warnings, its interval and its error, and labelling the answer."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.evidence import Evidence
from skbn._graphs.dag import find_ancestors
from skbn._inference.engine import Situation
from skbn._kernels.jit import Array
from skbn._network.core import Core
from skbn._network.few_rows import warn_of_few_rows
from skbn._network.hidden import warn_of_hidden
from skbn._nodes.definition import draw_parameters, list_parents
from skbn._schema.schema import MOMENTS
from skbn._validation import check_level


class Estimate:
    """Some numbers, which `compute` finds from one situation for each of the `evidences`."""

    def __init__(
        self,
        core: Core,
        asked: list[Hashable],
        evidences: Sequence[Evidence],
        compute: Callable[..., Array],
    ) -> None:
        self._core, self._asked, self._compute = core, asked, compute
        self.situations = [core.pose(asked, evidence) for evidence in evidences]
        self.numbers = compute(*self.situations)
        warn_of_few_rows(self.situations, asked)
        warn_of_hidden(core.definition, evidences[0], asked)

    def bound_by_redrawing(self, level: float) -> Array:
        """Return (2, numbers): their interval under many draws of the parameters."""
        touched = {*self._asked, *self.situations[0].evidence.names}
        engine = self._core.choose_engine(self._asked, self.situations[0].evidence)
        parents = list_parents(self._core.definition)
        needed = set().union(*(find_ancestors(parents, name) for name in touched))
        nodes = {name: node for name, node in engine.definition.items() if name in needed}

        def ask(drawn: Any) -> Array:
            rough = type(engine)(drawn, is_rough=True)
            return self._compute(*(rough.pose(each.evidence) for each in self.situations))

        rng = np.random.default_rng(0)  # so that a question always gets one answer
        answers = [ask(draw_parameters(nodes, rng)) for _ in range(engine.n_redraws)]
        bounds = np.quantile(answers, [(1 - level) / 2, (1 + level) / 2], axis=0)
        if np.allclose(ask(nodes), self.numbers, rtol=1e-9, atol=0):
            return bounds
        # The answers are drawn, all from the same streams, and so share most of their error.
        return bounds + self.numbers - np.median(answers, axis=0)

    def list_bounds(self, bounds: Array) -> dict[str, Array]:
        return {
            "lower": np.fmin(bounds[0], self.numbers),
            "upper": np.fmax(bounds[1], self.numbers),
        }

    def note_error(self, answer: pd.Series | pd.DataFrame) -> None:
        if islands := _list_islands(self.situations, self._asked):
            _note_error(answer, [self._compute(*island) for island in islands])


def _list_islands(situations: Sequence[Situation], asked: list[Hashable]) -> list[list[Situation]]:
    """If the answer is drawn, return the situations as each independent set of draws has them."""
    n_islands = situations[0].engine.count_islands(situations[0], asked)
    numbers = range(n_islands if n_islands > 1 else 0)
    return [[each._replace(island=number) for each in situations] for number in numbers]


def _note_error(answer: pd.Series | pd.DataFrame, by_island: list[Array]) -> None:
    errors = np.std(by_island, axis=0, ddof=1) / np.sqrt(len(by_island))
    answer.attrs["standard_error"] = errors.tolist()


@dataclass(frozen=True)
class Query:
    core: Core
    asked: list[Hashable]
    is_single: bool  # whether one variable was given, and no list
    evidence: Evidence
    level: float | None  # of the interval
    quantiles: Array | None

    def answer(self) -> Any:
        header = self.core.schema.header
        continuous, are_optional = header.continuous_index, map(header.can_be_absent, self.asked)
        if len({name in continuous for name in self.asked}) > 1 or (
            any(are_optional) and not self.is_single
        ):
            self.core.pose(self.asked, self.evidence)  # which checks them together
            answers = {}
            for name in self.asked:
                quantiles = self.quantiles if name in continuous else None
                answers[name] = replace(
                    self, asked=[name], is_single=True, quantiles=quantiles
                ).answer()
            return answers
        estimate = Estimate(self.core, self.asked, [self.evidence], self._compute)
        answer = self._label(estimate.numbers)
        if self.level is not None:
            index = answer.index if answer.ndim == 1 else pd.MultiIndex.from_product(answer.axes)
            columns = {"probability" if self._is_joint else "estimate": estimate.numbers}
            columns |= estimate.list_bounds(self._bound(estimate, self.level))
            answer = pd.DataFrame({key: self._decode(columns[key]) for key in columns}, index)
        estimate.note_error(answer)
        return answer

    @property
    def _is_joint(self) -> bool:
        return self.quantiles is None and self.asked[0] in self.core.schema.header.coded_index

    def _compute(self, situation: Situation) -> Array:
        """Return the joint probabilities, or the summary of one variable after another."""
        engine, levels = situation.engine, self.quantiles
        if levels is not None:
            return np.concatenate([engine.find_quantiles(situation, n, levels) for n in self.asked])
        if self._is_joint:
            return engine.find_joint(situation, self.asked)
        means, covariance = engine.find_moments(situation, self.asked)
        moments = np.column_stack([means, np.sqrt(covariance.diagonal())]).ravel()
        if engine.header.can_be_absent(self.asked[0]):
            return np.append(moments, engine.find_absence(situation, self.asked[0]))
        return moments

    def _decode(self, numbers: Array) -> Any:
        """Return them in the types of the variables that they summarise."""
        schema = self.core.schema
        if self._is_joint or not any(schema.readings[name].clock for name in self.asked):
            return numbers
        decode = schema.decode_moments if self.quantiles is None else schema.decode_numbers
        parts = map(decode, self.asked, np.split(numbers, len(self.asked)))
        return [value for part in parts for value in part]

    def _label(self, numbers: Array) -> pd.Series | pd.DataFrame:
        if self._is_joint:
            index = self.core.schema.index_states(self.asked)
            return pd.Series(numbers, index, name="probability", copy=False)
        index = (
            MOMENTS[: len(numbers) // len(self.asked)].copy()
            if self.quantiles is None
            else pd.Index(self.quantiles)
        )
        values = self._decode(numbers)
        if self.is_single:
            return pd.Series(values, index, name=self.asked[0])
        names = pd.Index(self.asked, tupleize_cols=False)
        return pd.DataFrame(np.reshape(values, (len(names), -1)), names, index)

    def _bound(self, estimate: Estimate, level: float) -> Array:
        if not self._is_joint:
            return estimate.bound_by_redrawing(level)
        (situation,) = estimate.situations
        bounds = situation.engine.find_bounds(situation, self.asked, level)
        return estimate.bound_by_redrawing(level).clip(0, 1) if bounds is None else bounds


def read_levels(quantiles: Any) -> Array | None:
    if quantiles is None:
        return None
    levels = list(quantiles) if pd.api.types.is_list_like(quantiles) else [quantiles]
    for level in levels or [quantiles]:
        check_level("Each of quantiles", level)
    return np.array(levels, float)


def find_posteriors(core: Core, evidence: Evidence) -> dict[Hashable, pd.Series]:
    situation = core.pose_to_all(evidence)
    posteriors = core.schema.label_marginals(situation.engine.find_marginals(situation))
    if islands := _list_islands([situation], list(posteriors)):
        by_island = [situation.engine.find_marginals(each) for (each,) in islands]
        for name, posterior in posteriors.items():
            _note_error(posterior, [marginals[name] for marginals in by_island])
    return posteriors
