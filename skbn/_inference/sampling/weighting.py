"""Filling the missing values of rows from their parents, and weighing the fillings by the rest."""

import math
from collections.abc import Hashable

import numpy as np

from skbn._data.table import find_missing
from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition
from skbn._nodes.definition import list_parents


def fill_and_weigh(
    definition: Definition,
    rows: Batch,
    n_draws: int,
    rng: np.random.Generator,
    summed: Hashable | None = None,
) -> tuple[Batch, Array]:
    """Return `n_draws` completions of each row in turn, and their log weights (rows, draws).

    The mean weight estimates the row's likelihood. The variable that is `summed` is not drawn: it
    takes each of its `n_draws` outcomes, and its parents must be observed.
    """
    batch = Batch({}, rows.n_states, rows.n_rows * n_draws)
    log_weights = np.zeros((rows.n_rows, n_draws))
    gaps = {name: find_missing(cells) for name, cells in rows.cells.items()}
    for name in rows.cells.keys() - definition.keys():
        batch.cells[name] = rows.cells[name].repeat(n_draws)
    for name in filter(definition.__contains__, sort_topologically(list_parents(definition))):
        node, is_missing = definition[name], gaps[name]
        if summed is not None and name == summed and (outcomes := node.list_outcomes(rows)):
            batch.cells[name] = np.tile(outcomes[0], rows.n_rows)
            log_weights += outcomes[1] + math.log(n_draws)
            continue
        batch.cells[name] = cells = rows.cells[name].repeat(n_draws)
        if is_missing.any():
            open_draws = is_missing.repeat(n_draws)
            cells[open_draws] = node.sample(batch.take(open_draws, node.parents), rng)
        # Where the whole family is observed, all the draws of a row weigh the same.
        lacks_parent = np.zeros(rows.n_rows, bool)
        for parent in node.parents:
            lacks_parent |= gaps[parent]
        if (is_whole := ~is_missing & ~lacks_parent).any():
            given = rows.take(is_whole, node.parents)
            log_weights[is_whole] += node.log_density(rows.cells[name][is_whole], given)[:, None]
        if (varies := ~is_missing & lacks_parent).any():
            draws = varies.repeat(n_draws)
            found = node.log_density(cells[draws], batch.take(draws, node.parents))
            log_weights[varies] += found.reshape(-1, n_draws)
    return batch, log_weights
