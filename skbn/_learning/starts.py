"""Fitting hidden variables, by EM from several starts.

From even probabilities EM never moves, since nothing tells one state from another. A start
therefore sorts the rows by which of some random rows they resemble.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph, sort_topologically
from skbn._inference.choice import choose_steps
from skbn._inference.em import TO_CONVERGENCE, Effort, FittingSteps, iterate
from skbn._kernels.jit import Array
from skbn._learning.plan import Plan
from skbn._nodes.base import Node
from skbn._scores.families import count_family

# Enough to rank the starts. Only the best goes on to convergence.
_FOR_A_START = Effort(tolerance=1e-5, most_cycles=40, n_sweeps=10, budget=1.0)
_NOISE = 0.5  # beside the resemblance, so that no start is certain of anything


def list_hidden(plan: Plan, table: Table) -> list[int]:
    return [place for place, name in enumerate(table.names) if name in plan.options.hidden]


def choose_start(
    plan: Plan,
    table: Table,
    graph: Graph,
    kinds: Sequence[type[Node]],
    rng: np.random.Generator,
    deadline: float,
) -> FittingSteps:
    """Return the steps of the start that has got furthest."""
    hidden = list_hidden(plan, table)
    for child, parents in enumerate(graph[: len(table.coded)]):
        is_touched = not {child, *parents}.isdisjoint(hidden)
        if is_touched and count_family(table, child, parents).configurations is not None:
            raise ValueError(
                f"The table of {table.names[child]!r} is too large to be fitted with a hidden "
                "variable in it. Use fewer parents or fewer states."
            )
    best, to_beat = None, -math.inf
    for _ in range(plan.n_starts):
        guessed = _guess(table, graph, hidden, rng)
        steps = choose_steps(table, graph, kinds, plan.smoothing, TO_CONVERGENCE, guessed)
        iterate(steps, _FOR_A_START, rng, deadline)
        if (objective := steps.improve(steps.point)[1]) > to_beat or best is None:
            best, to_beat = steps, objective
    assert best is not None
    return best


def _guess(table: Table, graph: Graph, hidden: list[int], rng: np.random.Generator) -> Table:
    codes, values = table.codes.copy(), table.values.copy()
    columns = [*codes, *values]
    for variable in reversed(sort_topologically(dict(enumerate(graph)))):
        column, is_known = columns[variable], table.is_observed(variable)
        if variable not in hidden:
            column[~is_known] = rng.choice(column[is_known], table.n_rows - is_known.sum())
            continue
        children = [columns[child] for child, parents in enumerate(graph) if variable in parents]
        centres = rng.integers(table.n_rows, size=max(table.n_states[variable], 2))
        closeness = -reduce(np.add, (_measure_distances(cells, centres) for cells in children))
        closeness = closeness - closeness.mean(axis=0)
        closeness = rng.normal(closeness / (closeness.std() or 1), _NOISE)
        if variable < len(codes):
            column[:] = closeness.argmax(axis=0)
        else:
            column[:] = (closeness[0] - closeness[0].mean()) / (closeness[0].std() or 1)
    return replace(table, codes=codes, values=values)


def _measure_distances(cells: Array, centres: Array) -> Array:
    """Return (centres, rows)."""
    differences = cells - cells[centres, None]
    return differences**2 / 2 if cells.dtype.kind == "f" else (differences != 0).astype(float)
