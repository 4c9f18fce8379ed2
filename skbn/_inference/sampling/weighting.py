"""Drawing the missing values of rows from their parents, and weighing the draws by the rest."""

import numpy as np

from skbn._data.table import find_missing
from skbn._graphs.dag import sort_topologically
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition
from skbn._nodes.definition import list_parents


def fill_and_weigh(
    definition: Definition, rows: Batch, n_draws: int, rng: np.random.Generator
) -> tuple[Batch, Array]:
    """Return `n_draws` completions of each row in turn, and their log weights (rows, draws)."""
    batch = Batch({}, rows.n_states, rows.n_rows * n_draws)
    log_weights = np.zeros(batch.n_rows)
    for name in sort_topologically(list_parents(definition)):
        node, cells = definition[name], rows.cells[name].repeat(n_draws)
        is_missing = find_missing(cells)
        if is_missing.any():
            cells[is_missing] = node.sample(batch, rng)[is_missing]
        if not is_missing.all():
            log_weights += np.where(is_missing, 0, node.log_density(cells, batch))
        batch.cells[name] = cells
    return batch, log_weights.reshape(rows.n_rows, n_draws)
