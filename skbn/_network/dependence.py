"""How a variable's own node makes it follow one parent, while the others stay as they are."""

from collections.abc import Hashable

import numpy as np

from skbn._data.table import OrderedStates, Table, Variable
from skbn._kernels.jit import Array
from skbn._nodes.base import Node
from skbn._validation import is_number

_N_ROWS = 200  # whose other parents are averaged over
_LEVELS = np.linspace(0.025, 0.975, 20)  # of a parent that has more values than these
_AGAINST = 0.15  # the share of all movement that may go the other way, within one trend


def rank_states(variable: Variable) -> Array | None:
    """Return where each state lies, or None if they have no order. A missing value has NaN."""
    states = variable.states
    if variable.bins or isinstance(states, OrderedStates):
        places = range(len(states))
        return np.array([np.nan if states[place] is None else place for place in places], float)
    if all(state is None or isinstance(state, bool) or is_number(state) for state in states):
        return np.array(states, float)
    return None


def list_commonest(codes: Array, most: int, n_states: int = 0) -> Array:
    """Return at most so many states, the commonest first. Unseen ones count up to `n_states`."""
    return np.argsort(-np.bincount(codes, minlength=n_states), kind="stable")[:most]


def choose_grid(values: Array) -> Array:
    """Return the distinct values or, of many, some quantiles. None is missing or absent."""
    values = values[np.isfinite(values)]
    if len(distinct := np.unique(values)) <= len(_LEVELS):
        return distinct
    return np.unique(np.quantile(values, _LEVELS, method="inverted_cdf"))


def respond(node: Node, parent: Hashable, grid: Array, rows: Table) -> Array:
    """Return (states or 1, grid, rows): its probabilities or mean, at each cell of the grid."""
    chosen = np.arange(min(rows.n_rows, _N_ROWS))
    copies = rows.take_cells(np.tile(chosen, len(grid)), node.parents)
    copies[parent][:] = grid.repeat(len(chosen))
    return node.expect(copies).reshape(-1, len(grid), len(chosen))


def find_trend(name: Hashable, node: Node, parent: Hashable, rows: Table) -> str | None:
    """Return None if either end has no order. The `rows` are drawn from the network."""
    own = rank_states(rows.header.get_coded(name)) if node.is_coded else np.ones(1)
    values, ranks = rows[parent], None
    if parent in rows.header.coded_index:
        if (ranks := rank_states(rows.header.get_coded(parent))) is None:
            return None
        values = ranks[values]
    if own is None:
        return None
    if len(grid := choose_grid(values)) < 2:
        return "mixed"
    cells = grid if ranks is None else (ranks == grid[:, None]).argmax(axis=1)
    found = respond(node, parent, cells, rows)[~np.isnan(own)]
    if node.is_coded:
        found /= found.sum(axis=0).clip(1e-300)
    means = np.tensordot(own[~np.isnan(own)], found, 1)
    # Weighed so, the steps add up to a covariance, in which a step among rare values counts little.
    below = (values[np.isfinite(values)] <= grid[:-1, None]).mean(axis=1)
    steps = (below * (1 - below))[:, None] * np.diff(means, axis=0)
    up, down = steps.clip(0).sum(), -steps.clip(max=0).sum()
    if min(up, down) >= _AGAINST * (up + down):
        return "mixed"
    return "rising" if up > down else "falling"
