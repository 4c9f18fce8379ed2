"""Putting a query to the cheapest engine that can answer it, and labelling the answer."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from skbn._graphs.dag import find_ancestors
from skbn._inference.base import SUMMARY, Inference
from skbn._inference.situation import Situation, read_assignment
from skbn._kernels.jit import Array
from skbn._network.hidden import warn_of_hidden
from skbn._network.support import warn_of_few_rows
from skbn._nodes.definition import draw_parameters, list_parents
from skbn._validation import check_level


def list_touched(engine: Inference, asked: list[Hashable], evidence: Any, do: Any) -> set[Hashable]:
    observed = read_assignment("evidence", evidence, engine.definition)
    return {*asked, *observed, *read_assignment("do", do, engine.definition)}


def pose_question(
    engines: Sequence[Inference], asked: list[Hashable], evidence: Any, do: Any
) -> tuple[Inference, Situation]:
    engine = engines[-1]
    if len(engines) > 1:
        touched = list_touched(engine, asked, evidence, do)
        engine = next(other for other in engines if other.definition.keys() >= touched)
    situation = engine.read_situation(evidence, do)
    if not asked or len(set(asked)) < len(asked) or not all(map(situation.is_open, asked)):
        raise ValueError(
            f"variables must be one or more, distinct and not in evidence or do; got {asked}."
        )
    return engine, situation


@dataclass(frozen=True)
class Query:
    asked: list[Hashable]
    is_single: bool  # whether one variable was given, and no list
    evidence: Any
    do: Any
    level: float | None  # of the interval
    quantiles: Array | None

    def answer(self, engines: Sequence[Inference]) -> Any:
        engine, situation = pose_question(engines, self.asked, self.evidence, self.do)
        is_continuous = [name in engine.index for name in self.asked]
        if any(is_continuous) and not all(is_continuous):
            answers = {}
            for name in self.asked:
                quantiles = self.quantiles if name in engine.index else None
                alone = replace(self, asked=[name], is_single=True, quantiles=quantiles)
                answers[name] = alone.answer(engines)
            return answers
        estimates = self._estimate(engine, situation)
        warn_of_few_rows(engine, [situation], self.asked)
        warn_of_hidden(engines[-1].definition, engine, situation, self.asked)
        if self.level is None:
            answer = self._label(engine, estimates)
        else:
            answer = self._bound(engine, situation, estimates, self.level)
        if replicas := engine.list_replicas(situation, self.asked):
            errors = find_errors([self._estimate(replica, situation) for replica in replicas])
            answer.attrs["standard_error"] = errors.tolist()
        return answer

    def _estimate(self, engine: Inference, situation: Situation) -> Array:
        """Return the joint probabilities, or the summary of one variable after another."""
        if self.quantiles is not None:
            levels = self.quantiles
            return np.concatenate(
                [_find_quantiles(engine, situation, n, levels) for n in self.asked]
            )
        if self.asked[0] not in engine.index:
            return engine.find_joint(situation, self.asked)
        means, covariance = engine.find_moments(situation, self.asked)
        return np.column_stack([means, np.sqrt(covariance.diagonal())]).ravel()

    def _is_joint(self, engine: Inference) -> bool:
        return self.quantiles is None and self.asked[0] not in engine.index

    def _label(self, engine: Inference, estimates: Array) -> pd.Series | pd.DataFrame:
        if self._is_joint(engine):
            index = engine.discrete.index_states(self.asked)
            return pd.Series(estimates, index, name="probability", copy=False)
        index = SUMMARY.copy() if self.quantiles is None else pd.Index(self.quantiles)
        if self.is_single:
            return pd.Series(estimates, index, name=self.asked[0])
        names = pd.Index(self.asked, tupleize_cols=False)
        return pd.DataFrame(estimates.reshape(len(names), -1), names, index)

    def _bound(
        self, engine: Inference, situation: Situation, estimates: Array, level: float
    ) -> pd.DataFrame:
        is_joint, labelled = self._is_joint(engine), self._label(engine, estimates)
        bounds = engine.find_bounds(situation, self.asked, level) if is_joint else None
        lower, upper = self._redraw(engine, estimates, level) if bounds is None else bounds
        columns = {"probability" if is_joint else "estimate": estimates}
        columns |= {"lower": np.minimum(lower, estimates), "upper": np.maximum(upper, estimates)}
        index = labelled.index if labelled.ndim == 1 else pd.MultiIndex.from_product(labelled.axes)
        return pd.DataFrame(columns, index)

    def _redraw(self, engine: Inference, estimates: Array, level: float) -> Array:
        def ask(drawn: Inference) -> Array:
            return self._estimate(
                drawn, drawn.read_situation(self.evidence, self.do, is_repeat=True)
            )

        touched = list_touched(engine, self.asked, self.evidence, self.do)
        bounds = bound_by_redrawing(engine, touched, ask, estimates, level)
        return bounds.clip(0, 1) if self._is_joint(engine) else bounds


def bound_by_redrawing(
    engine: Inference,
    touched: Iterable[Hashable],
    ask: Callable[[Inference], Array],
    estimates: Array,
    level: float,
) -> Array:
    """Return the bounds of what `ask` finds, under many draws of the parameters."""
    parents = list_parents(engine.definition)
    needed = set().union(*(find_ancestors(parents, name) for name in touched))
    nodes = {name: node for name, node in engine.definition.items() if name in needed}
    rng, answers = np.random.default_rng(0), []  # so that a question always gets one answer
    for _ in range(engine.n_redraws):
        answers.append(ask(engine.for_redraw(draw_parameters(nodes, rng))))
    bounds = np.quantile(answers, [(1 - level) / 2, (1 + level) / 2], axis=0)
    if np.allclose(ask(engine.for_redraw(nodes)), estimates, rtol=1e-9, atol=0):
        return bounds
    # The answers are drawn, all with the same luck, and so share most of their error.
    return bounds + estimates - np.median(answers, axis=0)


def read_levels(quantiles: Any) -> Array | None:
    if quantiles is None:
        return None
    levels = list(quantiles) if pd.api.types.is_list_like(quantiles) else [quantiles]
    for level in levels or [quantiles]:
        check_level("Each of quantiles", level)
    return np.array(levels, float)


def _find_quantiles(
    engine: Inference, situation: Situation, name: Hashable, levels: Array
) -> Array:
    if name in engine.index:
        return engine.find_quantiles(situation, name, levels)
    bins = engine.discrete.variables[engine.discrete.index[name]].bins
    if bins is None:
        raise ValueError(f"{name!r} is a category, so it has no quantiles.")
    probabilities = engine.find_joint(situation, [name])[: len(bins.intervals)]
    probabilities /= probabilities.sum()  # given that it is not missing
    ends = probabilities.cumsum()
    codes = ends.searchsorted(levels)
    return bins.values_at(codes, 1 - (ends[codes] - levels) / probabilities[codes])


def find_errors(replicated: list[Any]) -> Array:
    return np.std(replicated, axis=0, ddof=1) / np.sqrt(len(replicated))


def find_posteriors(engine: Inference, evidence: Any, do: Any) -> dict[Hashable, pd.Series]:
    situation = engine.read_situation(evidence, do)
    posteriors = engine.find_posteriors(situation)
    if replicas := engine.list_replicas(situation, engine.definition):
        replicated = [replica.find_posteriors(situation) for replica in replicas]
        for name, posterior in posteriors.items():
            errors = find_errors([answers[name] for answers in replicated])
            posterior.attrs["standard_error"] = errors.tolist()
    return posteriors
