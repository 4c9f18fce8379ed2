"""A variable's mean or probabilities along each of its parents, with their intervals."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._network.core import Core
from skbn._network.dependence import choose_grid, list_commonest, respond
from skbn._nodes.base import Node

_N_ROWS, _N_REDRAWS = 2000, 100
_ROWS_OF_A_REDRAW = 25  # which only has to tell how far it lies from the fitted curve
_MOST_STATES = 20  # of a parent: its commonest


class Curve(NamedTuple):
    cells: Array  # of the parent
    columns: dict[str, Array]  # the estimate and any bounds, each (states or 1, cells)


def trace_curves(
    core: Core, name: Hashable, parents: Sequence[Hashable], level: float | None
) -> dict[Hashable, Curve]:
    node, rows, rng = core.definition[name], core.draw(_N_ROWS), np.random.default_rng(0)
    redrawn = [node.draw_parameters(rng) for _ in range(0 if level is None else _N_REDRAWS)]
    few, curves = rows.take(np.arange(_ROWS_OF_A_REDRAW)), {}
    for parent in parents:
        cells = _choose_cells(rows, parent)
        columns = {"estimate": (estimate := _average(node, parent, cells, rows))}
        if level is not None:
            answers = [_average(other, parent, cells, few) for other in redrawn]
            tails = [(1 - level) / 2, 0.5, (1 + level) / 2]
            low, middle, high = np.quantile(answers, tails, axis=0)
            ends = (0, 1) if node.is_coded and not node.bins else (-np.inf, np.inf)
            columns["lower"], columns["upper"] = (estimate - middle + [low, high]).clip(*ends)
        curves[parent] = Curve(cells, columns)
    return curves


def _choose_cells(rows: Table, parent: Hashable) -> Array:
    if parent in rows.header.continuous_index:
        return choose_grid(rows[parent])
    _, states, bins = rows.header.get_coded(parent)
    if bins:
        return np.arange(bins.n_bins)
    return np.sort(list_commonest(rows[parent], _MOST_STATES, len(states)))


def _average(node: Node, parent: Hashable, cells: Array, rows: Table) -> Array:
    found = respond(node, parent, cells, rows).mean(axis=2)
    if not (node.is_coded and node.bins):
        return found
    within = found[: node.bins.n_bins]  # given that it is not missing
    return node.bins.average_slices(1)[None] @ within / within.sum(axis=0)
