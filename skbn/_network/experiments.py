"""New rows from experiments, in which the variables that were set follow no parents."""

from collections.abc import Hashable, Iterator

import numpy as np

from skbn._data.columns import Columns
from skbn._inference.base import Inference
from skbn._inference.choice import list_engines
from skbn._kernels.jit import Array
from skbn._nodes.base import Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode

_N_DRAWS = 200


def _make_roots(engine: Inference, names: list[Hashable]) -> dict[Hashable, Node]:
    """Return vague distributions. They matter only where the value that was set is missing."""
    drawn = engine.draw(engine.read_situation(None, None), _N_DRAWS, np.random.default_rng(0))
    roots: dict[Hashable, Node] = {}
    for name in names:
        if variable := engine.definition[name].as_variable(name):
            uniform = np.full((1, len(variable.states)), 1 / len(variable.states))
            roots[name] = CategoricalNode(variable.states, (), uniform, bins=variable.bins)
        else:
            values = drawn.values[:, engine.index[name]]
            roots[name] = GaussianNode.linear((), [values.mean(), values.var() or 1.0])
    return roots


def split_by_experiment(
    engine: Inference, columns: Columns
) -> Iterator[tuple[Array, list[Hashable], Inference]]:
    """Yield the rows of each experiment, the variables that it set, and its network's engine."""
    if not columns.is_set:
        yield np.arange(columns.n_rows), [], engine
        return
    roots = _make_roots(engine, names := list(columns.is_set))
    experiments, groups = np.unique(list(columns.is_set.values()), axis=1, return_inverse=True)
    for group, is_set in enumerate(experiments.T):
        cut = {names[place]: roots[names[place]] for place in np.flatnonzero(is_set)}
        changed = list_engines({**engine.definition, **cut})[-1] if cut else engine
        yield np.flatnonzero(groups.ravel() == group), list(cut), changed


def score_rows(engine: Inference, columns: Columns, unseen: str) -> Array:
    """Return the log density of each row, given the values that were set in it."""
    if not columns.is_set:
        return engine.score(columns, unseen)
    scores = np.empty(columns.n_rows)
    for rows, names, changed in split_by_experiment(engine, columns):
        part = columns.take(rows)
        scores[rows] = changed.score(part, unseen)
        if names:
            values = [part.values[part.names.index(name)] for name in names]
            scores[rows] -= changed.score(Columns(tuple(names), values, labelled=True), unseen)
    return scores
