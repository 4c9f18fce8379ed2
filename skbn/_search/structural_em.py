"""Stochastic structural EM: learning a graph from a table with cells missing at random."""

import time
from collections.abc import Callable

import numpy as np

from skbn._kernels.inference.lookup import redraw_missing
from skbn._kernels.random import new_streams
from skbn._model.networks.inference import pack_network
from skbn._model.scores.families import count_families
from skbn._model.tables.canonical import order_rows
from skbn._model.tables.encoding import MISSING, Table
from skbn._search.problem import Graph

_N_ROUNDS = 5
_SWEEPS_PER_ROUND = 10


def learn_with_missing(
    table: Table, learn: Callable[[int], Graph], rng: np.random.Generator, deadline: float
) -> None:
    """Alternate between `learn(rounds_left)` and redrawing the missing cells from the network.

    `table` is completed in place, and `learn` is called last. A complete table takes one round.
    """
    if table.codes.min() != MISSING:
        learn(1)
        return
    rows = order_rows(table.codes, table.n_states)
    for column in table.codes:
        column[:] = column[rows]
    missing = table.codes == MISSING
    for column, blank, counts in zip(table.codes, missing, table.count_states(), strict=True):
        shares = counts[:-1] + 1e-9
        column[blank] = rng.choice(len(shares), blank.sum(), p=shares / shares.sum())

    graph = learn(_N_ROUNDS + 1)
    for rounds_left in range(_N_ROUNDS, 0, -1):
        for stream in new_streams(rng, _SWEEPS_PER_ROUND):
            if time.perf_counter() >= deadline:
                break
            tables = [counts.smooth(1.0) for counts in count_families(table, graph)]
            redraw_missing(pack_network(graph, tables), missing, stream, table.codes)
        graph = learn(rounds_left)
