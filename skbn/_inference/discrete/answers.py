"""The answers to users' questions of a discrete network, in their own names and states."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skbn._data.table import MISSING
from skbn._inference.discrete.intervals import find_bounds
from skbn._inference.discrete.orders import Question
from skbn._inference.discrete.rows import RowModel, decode_rows
from skbn._inference.discrete.situation import Situation, pin_bins, refuse_evidence
from skbn._kernels.inference.sampling import sample_forward
from skbn._kernels.random import new_streams


def answer_query(
    model: RowModel, situation: Situation, asked: Sequence[Hashable], level: float | None
) -> pd.Series | pd.DataFrame:
    """`model` is the network before the situation changed it, as in the functions below."""
    targets, engine = tuple(model.index[node] for node in asked), situation.model.engine
    if not asked or len(set(asked)) < len(asked) or max(situation.row[list(targets)]) != MISSING:
        raise ValueError(
            f"variables must be one or more, distinct and not in evidence or do; got {asked}."
        )
    solver = engine.plan_joint(situation.row, targets)
    log_weights = solver.weigh(engine.network, situation.row)
    if (greatest := log_weights.max()) == -np.inf:
        raise refuse_evidence(situation.evidence)
    weights = np.exp(log_weights - greatest)
    probabilities, index = weights / weights.sum(), model.index_states(asked)
    if level is None:
        return pd.Series(probabilities, index, name="probability", copy=False)
    question = Question.about(situation.row, targets)
    lower, upper = find_bounds(situation.model, solver, question, level)
    lower, upper = np.minimum(lower, probabilities), np.maximum(upper, probabilities)
    return pd.DataFrame({"probability": probabilities, "lower": lower, "upper": upper}, index)


def find_posteriors(model: RowModel, situation: Situation) -> dict[Hashable, pd.Series]:
    engine = situation.model.engine
    marginals, starts = engine.find_marginals(situation.row), engine.network.state_starts.tolist()
    if marginals is None:
        raise refuse_evidence(situation.evidence)
    # Slicing one long Series is three times as fast as building many.
    labels = [state for variable in model.variables for state in variable.states]
    index = pd.Index(labels, dtype=object, tupleize_cols=False)
    together = pd.Series(marginals[: len(labels)], index, name="probability").iloc
    posteriors = {}
    for place in np.flatnonzero(situation.row == MISSING).tolist():
        name, _, bins = model.variables[place]
        posteriors[name] = own = together[starts[place] : starts[place + 1]]
        if bins is None:
            own.index.name = name
        else:
            own.index = model.index_states([name])
    return posteriors


def find_most_probable(model: RowModel, situation: Situation) -> dict[Hashable, Any]:
    completed = situation.model.engine.find_most_probable(situation.row)
    if completed is None:
        raise refuse_evidence(situation.evidence)
    return {
        name: states[completed[place]]
        for place, (name, states, _) in enumerate(model.variables)
        if situation.row[place] == MISSING
    }


def draw_rows(
    model: RowModel, situation: Situation, n_rows: int, rng: np.random.Generator
) -> pd.DataFrame:
    engine, variables = situation.model.engine, situation.model.variables[: len(model.variables)]
    if not situation.evidence:
        codes = np.empty((len(variables), n_rows), np.int16)
        sample_forward(engine.network, new_streams(rng, 1)[0], codes)
        return decode_rows(variables, codes, rng)
    rows = engine.draw(situation.row, n_rows, rng)
    if rows is None:
        raise refuse_evidence(situation.evidence)
    for node, value in situation.evidence.items():
        place = model.index[node]
        if situation.row[place] != MISSING:
            variables[place] = pin_bins(variables[place], value)
    return decode_rows(variables, np.ascontiguousarray(rows.T[: len(variables)]), rng)
