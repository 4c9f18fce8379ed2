"""Putting a query to the cheapest engine that can answer it, and labelling the answer."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skbn._graphs.dag import find_ancestors
from skbn._inference.base import SUMMARY, Inference
from skbn._inference.situation import Situation, read_assignment
from skbn._kernels.jit import Array
from skbn._nodes.definition import list_parents

_N_DRAWS = 400  # of all the parameters, for an interval


def pose_question(
    engines: Sequence[Inference], asked: list[Hashable], evidence: Any, do: Any
) -> tuple[Inference, Situation]:
    engine = engines[-1]
    if len(engines) > 1:
        touched = {*asked, *read_assignment("evidence", evidence, engine.definition)}
        touched.update(read_assignment("do", do, engine.definition))
        engine = next(other for other in engines if other.definition.keys() >= touched)
    situation = engine.read_situation(evidence, do)
    if not asked or len(set(asked)) < len(asked) or not all(map(situation.is_open, asked)):
        raise ValueError(
            f"variables must be one or more, distinct and not in evidence or do; got {asked}."
        )
    return engine, situation


def _estimate(engine: Inference, situation: Situation, asked: list[Hashable]) -> Array:
    """Return the joint probabilities, or each variable's mean and then its deviation."""
    if asked[0] not in engine.index:
        return engine.find_joint(situation, asked)
    means, covariance = engine.find_moments(situation, asked)
    return np.column_stack([means, np.sqrt(covariance.diagonal())]).ravel()


def _redraw(
    engine: Inference, asked: list[Hashable], evidence: Any, do: Any, level: float
) -> Array:
    """Return the bounds of the same question under many draws of the parameters."""
    parents, needed = list_parents(engine.definition), set()
    for name in [
        *asked,
        *dict({} if evidence is None else evidence),
        *dict({} if do is None else do),
    ]:
        needed |= find_ancestors(parents, name)
    nodes = {name: node for name, node in engine.definition.items() if name in needed}
    rng, answers = np.random.default_rng(0), []  # so that a question always gets the same answer
    for _ in range(_N_DRAWS):
        drawn = type(engine)(
            {
                n: node if node.counts is None else node.draw_parameters(rng)
                for n, node in nodes.items()
            }
        )
        answers.append(_estimate(drawn, drawn.read_situation(evidence, do), asked))
    return np.quantile(answers, [(1 - level) / 2, (1 + level) / 2], axis=0)


def answer_query(
    engines: Sequence[Inference],
    asked: list[Hashable],
    is_single: bool,
    evidence: Any,
    do: Any,
    level: float | None,
) -> Any:
    engine, situation = pose_question(engines, asked, evidence, do)
    if len({name in engine.index for name in asked}) > 1:
        return {name: answer_query(engines, [name], True, evidence, do, level) for name in asked}
    estimates, is_coded = _estimate(engine, situation, asked), asked[0] not in engine.index
    index = engine.discrete.index_states(asked) if is_coded else SUMMARY.copy()
    if level is None:
        if is_coded or is_single:
            return pd.Series(
                estimates, index, name="probability" if is_coded else asked[0], copy=False
            )
        return pd.DataFrame(estimates.reshape(-1, 2), pd.Index(asked, tupleize_cols=False), index)
    bounds = engine.find_bounds(situation, asked, level)
    lower, upper = _redraw(engine, asked, evidence, do, level) if bounds is None else bounds
    if not (is_coded or is_single):
        index = pd.MultiIndex.from_product([pd.Index(asked, tupleize_cols=False), index])
    columns = {"probability" if is_coded else "estimate": estimates}
    columns |= {"lower": np.minimum(lower, estimates), "upper": np.maximum(upper, estimates)}
    return pd.DataFrame(columns, index)
