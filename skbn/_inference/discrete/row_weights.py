"""Probabilities of many encoded rows, with their missing cells summed out."""

import math
from itertools import groupby

import numpy as np

from skbn import _limits as limits
from skbn._inference.discrete.orders import Question, order_for_rows
from skbn._inference.discrete.planner import TreePlanner
from skbn._inference.discrete.propagation import make_room
from skbn._kernels.inference.lookup import sum_families
from skbn._kernels.inference.row_passes import weigh_rows
from skbn._kernels.jit import Array
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_SHARED_ORDER_WORK = 2**18  # a row of more is worth an order of its own
_ROWS_PER_CALL = 256  # compiled code does not see Ctrl-C


def log_likelihood(planner: TreePlanner, codes: Array) -> Array:
    """Return log P(observed cells) for each row."""
    return _weigh_rows(planner, codes, np.arange(len(codes)), np.arange(len(codes)), -1)[:, 0]


def log_posterior_weights(planner: TreePlanner, codes: Array, target: int) -> Array:
    """Return log P(target's state | the row's other observed cells), up to a constant per row."""
    network = planner.network
    children = network.children[network.child_starts[target] : network.child_starts[target + 1]]
    families = np.append(children, target)
    starts = network.parent_starts
    blanket = np.concatenate(
        [children, *(network.parents[starts[v] : starts[v + 1]] for v in families)]
    )
    return _weigh_rows(planner, codes, families, np.setdiff1d(blanket, target), target)


def _weigh_rows(
    planner: TreePlanner, codes: Array, families: Array, needed: Array, target: int
) -> Array:
    """Add up `families` where the `needed` variables are observed, and use a tree elsewhere."""
    network = planner.network
    out = np.zeros((codes.shape[1], network.n_states[target] if target >= 0 else 1))
    # Missing cells read as state 0 here; the rows where that matters are redone below.
    sum_families(network, np.ascontiguousarray(np.maximum(codes, 0)), families, target, out)
    incomplete = np.flatnonzero((codes < 0)[needed].any(axis=0))
    if incomplete.size:
        patterns = np.packbits(codes[:, incomplete] < 0, axis=0)
        incomplete = incomplete[np.lexsort(patterns)]
        rows = np.array(codes[:, incomplete].T, np.int16, order="C")
        out[incomplete] = _sum_out(planner, rows, (target,) if target >= 0 else ())
    return out


def _sum_out(planner: TreePlanner, rows: Array, targets: tuple[int, ...]) -> Array:
    """Return the log weights of rows that are sorted by their patterns."""
    network, rows[:, targets] = planner.network, -1
    out = np.empty((len(rows), math.prod(network.n_states[list(targets)])))
    order = order_for_rows(network, rows.min(axis=0) < 0, targets)
    most_work = min(_SHARED_ORDER_WORK, limits.MAX_ROW_WORK)
    tree, beliefs = make_room(network, order, Question.about(rows[0], targets).wanted, most_work)
    for start in range(0, len(rows), _ROWS_PER_CALL):
        part = slice(start, start + _ROWS_PER_CALL)
        weigh_rows(network, rows[part], tree, beliefs, float(most_work), out[part])

    costly, n_approximate = np.flatnonzero(np.isnan(out[:, 0])).tolist(), 0
    for _, group in groupby(costly, key=lambda place: (rows[place] < 0).tobytes()):
        places = list(group)
        question = Question.about(rows[places[0]], targets)
        exact = planner.plan(question, limits.MAX_ROW_WORK)
        solver = exact or planner.relax(question)
        out[places] = [solver.weigh(network, rows[place]) for place in places]
        n_approximate += 0 if exact else len(places)
    if n_approximate:
        warn(
            f"{n_approximate:,} rows lack too many cells to sum them out exactly, so their "
            "probabilities are approximated by belief propagation.",
            ApproximationWarning,
        )
    return out
