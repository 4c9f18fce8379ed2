"""The rows of a table that have missing values, and what a network expects those to hold."""

import numpy as np

from skbn import _limits as limits
from skbn._data.table import MISSING, Table
from skbn._inference.batches import split_by_work
from skbn._inference.discrete.orders import order_for_rows
from skbn._inference.discrete.propagation import WORK_PER_CALL, make_room
from skbn._kernels.columns import add_tokens
from skbn._kernels.inference.junction_tree import measure_work
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.inference.row_passes import add_expected_counts, draw_missing
from skbn._kernels.inference.sampling import redraw_missing
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams

_WORK_PER_CELL = 8  # of finding a row's plan, or of a Gibbs step
_GIBBS_SWEEPS = 20  # per draw; more would forget the start better


class IncompleteRows:
    """Each distinct row that has a missing value, with rows of one pattern side by side.

    Their order depends on their content alone.
    """

    def __init__(self, table: Table) -> None:
        self.table, patterns = table, np.zeros(table.n_rows, np.uint64)
        tokens = np.random.PCG64(0).random_raw(len(table.codes))
        for variable in np.flatnonzero(table.has_missing):
            only_if_missing = np.zeros(table.n_states[variable] + 1, np.uint64)
            only_if_missing[MISSING] = tokens[variable]
            add_tokens(table.codes[variable], only_if_missing, patterns)
        places = np.flatnonzero(patterns)
        contents = table.hash_rows()[places]
        order = np.lexsort((contents, patterns[places]))
        is_first = np.diff(contents[order], prepend=~contents[order[:1]]) != 0
        self.places = places[order]  # in the table, of all the rows with a missing value
        self.kinds = np.cumsum(is_first) - 1  # which of the distinct rows each of those is
        self.rows = np.ascontiguousarray(table.codes.take(self.places[is_first], axis=1).T)


class RowPosteriors:
    """Inference on incomplete rows for one graph, under any probabilities.

    It is exact for the cheapest rows, as far as the limits allow, and by Gibbs sampling for the
    *costly* rest.
    """

    def __init__(
        self, incomplete: IncompleteRows, layout: PackedNetwork, budget: float = 1.0
    ) -> None:
        """`budget` is the share of the limits that exact inference may use."""
        table, rows = incomplete.table, incomplete.rows
        order, nothing = order_for_rows(layout, table.has_missing), np.zeros(rows.shape[1], bool)
        costs, base_work = np.empty(len(rows)), _WORK_PER_CELL * rows.shape[1]
        planner, _ = make_room(layout, order, nothing, 0)
        for part in split_by_work(np.full(len(rows), base_work), WORK_PER_CALL):
            measure_work(layout, rows[part], planner, costs[part])
        ranked = np.sort(costs[costs <= limits.EM_ROW_WORK])
        most_entries = budget * max(limits.EM_WORK, limits.EM_WORK_PER_ROW * len(rows))
        affordable = ranked[np.cumsum(ranked) <= most_entries]
        largest = int(affordable.max(initial=0))
        if largest in ranked[len(affordable) :]:  # rows of one cost are all exact, or none is
            largest = max(largest - 1, 0)
        self._incomplete, self._is_exact = incomplete, costs <= largest
        self._work = np.where(self._is_exact, costs, 0) + base_work
        self._tree, self._beliefs = make_room(layout, order, nothing, largest)
        # Without hidden variables a row adds nothing to the counts of its observed families.
        self._has_hidden = self._is_exact & (costs > 1)
        self._exact = rows[self._has_hidden], self._work[self._has_hidden]
        self._costly_rows = rows[~self._is_exact]
        self._chains = self._costly_rows.copy()
        self.weigh_as(table)

    def weigh_as(self, table: Table) -> None:
        """Take the weights of a table that has the same rows."""
        weights = np.bincount(self._incomplete.kinds, table.weights_of(self._incomplete.places))
        self._weights, self._costly_weights = weights[self._has_hidden], weights[~self._is_exact]

    @property
    def n_costly(self) -> int:
        return int((~self._is_exact[self._incomplete.kinds]).sum())

    def expect(self, network: PackedNetwork) -> tuple[Array, float]:
        """Return the exact rows' expected counts and log-likelihood, in incomplete families."""
        (rows, work), weights = self._exact, self._weights
        counts = np.zeros(len(network.probabilities))
        room, of_rows = (self._tree, self._beliefs), np.empty(len(rows))
        for part in split_by_work(work, WORK_PER_CALL):
            add_expected_counts(network, rows[part], weights[part], *room, counts, of_rows[part])
        return counts, float((weights * of_rows).sum())

    def sample_counts(self, network: PackedNetwork, rng: np.random.Generator) -> Array:
        """Move the costly rows' chains on by one sweep, and return the same counts for them."""
        return _sweep(network, self._costly_rows, self._costly_weights, self._chains, rng)

    def complete(self, network: PackedNetwork, rng: np.random.Generator) -> Table:
        """Return the table with a draw from its posterior in place of every missing value."""
        incomplete, table = self._incomplete, self._incomplete.table
        codes, is_exact = table.codes.copy(), self._is_exact[incomplete.kinds]
        kinds, places = incomplete.kinds[is_exact], incomplete.places[is_exact]
        stream, levels = new_streams(rng, 1)[0], np.empty(len(codes))
        for part in split_by_work(self._work[kinds], WORK_PER_CALL):
            rows = incomplete.rows[kinds[part]]
            completed = np.empty_like(rows)
            draw_missing(network, rows, stream, self._tree, self._beliefs, levels, completed)
            codes[:, places[part]] = completed.T
        if not is_exact.all():
            kinds = incomplete.kinds[~is_exact]
            completed = self._chains[np.cumsum(~self._is_exact)[kinds] - 1]
            for _ in range(_GIBBS_SWEEPS):
                _sweep(network, incomplete.rows[kinds], np.zeros(len(kinds)), completed, rng)
            codes[:, incomplete.places[~is_exact]] = completed.T
        return Table(table.header, codes, weights=table.weights)


def _sweep(
    network: PackedNetwork, rows: Array, weights: Array, chains: Array, rng: np.random.Generator
) -> Array:
    """Redraw the missing cells in `chains`, and return the counts of the incomplete families."""
    counts, stream = np.zeros(len(network.probabilities)), new_streams(rng, 1)[0]
    for part in split_by_work(np.full(len(rows), _WORK_PER_CELL * rows.shape[1]), WORK_PER_CALL):
        redraw_missing(network, rows[part], weights[part], stream, chains[part], counts)
    return counts
