"""The likelihood of new rows, in which the variables that were set follow no parents."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np
from scipy.special import log_softmax

from skbn._data.evidence import Evidence
from skbn._data.table import Table, find_missing
from skbn._inference.choice import list_engines
from skbn._inference.engine import Engine
from skbn._kernels.jit import Array
from skbn._nodes.base import Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.linear_gaussian import GaussianNode

_N_DRAWS = 200  # enough for a rough mean and spread


def _make_roots(engine: Engine, names: list[Hashable]) -> dict[Hashable, Node]:
    """Return vague distributions. They matter only where the value that was set is missing."""
    drawn = engine.draw(engine.pose(Evidence()), _N_DRAWS, np.random.default_rng(0))
    roots: dict[Hashable, Node] = {}
    for name in names:
        if variable := engine.definition[name].as_variable(name):
            uniform = np.full((1, len(variable.states)), 1 / len(variable.states))
            roots[name] = CategoricalNode(variable.states, (), uniform, bins=variable.bins)
        else:
            roots[name] = GaussianNode.linear((), [drawn[name].mean(), drawn[name].var() or 1.0])
    return roots


def split_by_experiment(
    engine: Engine, rows: Table
) -> Iterator[tuple[Array, dict[Hashable, Node], Engine]]:
    """Yield the rows of each experiment, the roots that it has made, and its network's engine."""
    if rows.is_set is None:
        yield np.arange(rows.n_rows), {}, engine
        return
    names = [rows.names[place] for place in np.flatnonzero(rows.was_set)]
    roots = _make_roots(engine, names)
    experiments, groups = np.unique(rows.is_set[rows.was_set], axis=1, return_inverse=True)
    for group, is_set in enumerate(experiments.T):
        cut = {names[place]: roots[names[place]] for place in np.flatnonzero(is_set)}
        changed = list_engines({**engine.definition, **cut})[-1] if cut else engine
        yield np.flatnonzero(groups.ravel() == group), cut, changed


def weigh_new_rows(
    engine: Engine, rows: Table, unseen: Mapping[Hashable, Array], n_trained: float
) -> Array:
    """Return each row's log-likelihood, given the values that were set in it.

    A cell that `unseen` marks is half as likely as the least likely state, or as one more row.
    """
    scores = np.empty(rows.n_rows)
    for members, roots, changed in split_by_experiment(engine, rows):
        part = rows if len(members) == rows.n_rows else rows.take(members)
        found = changed.weigh(part)
        for name, root in roots.items():
            known = np.flatnonzero(~find_missing(part[name]))
            found[known] -= root.log_density(part[name][known], part.take_cells(known, ()))
        for name, marks in unseen.items():
            chosen = np.flatnonzero(marks[members] & (found > -np.inf))
            if len(chosen) and name not in roots:
                of_states = log_softmax(changed.weigh_target(part.take(chosen), name), axis=1)
                least = np.where(of_states > -np.inf, of_states, 0).min(axis=1)
                found[chosen] += np.minimum(least, -np.log1p(n_trained)) - np.log(2)
        scores[members] = found
    return scores
