"""The steps of Monte Carlo EM: each node is fitted to weighted completions of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from skbn._data.table import Table, find_missing
from skbn._graphs.dag import Graph
from skbn._inference.sampling.weighting import fill_and_weigh
from skbn._inference.steps import Effort, Steps
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Family, Node
from skbn._nodes.definition import amend
from skbn._scores.smoothing import Smoothing
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 2**21, 16, 128  # of all completions, and for one row
_NOISE = 1e-3  # nats per row, below which a gain cannot be told from the luck of the draws


class SampledSteps(Steps):
    """It keeps the nodes themselves, so a point is empty, and a leap goes nowhere."""

    def __init__(
        self,
        table: Table,
        graph: Graph,
        kinds: Sequence[type[Node]],
        smoothing: Smoothing,
        effort: Effort,
    ) -> None:
        self._table, self._smoothing, self.point = table, smoothing, np.empty(0)
        self.effort = effort._replace(tolerance=max(effort.tolerance, _NOISE))
        cells: dict = {variable: table.cells(variable) for variable in range(len(graph))}
        n_states: dict = dict(enumerate(table.discrete.n_states.tolist()))
        self._rows = Batch(cells, n_states, table.n_rows)
        affordable = _CELLS // (table.n_rows * len(graph))
        self._n_draws = min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)
        # The first nodes are fitted with other rows' values in place of the missing ones.
        rng, guessed = np.random.default_rng(0), []
        for column in cells.values():
            is_missing = find_missing(column)
            guessed.append(
                np.where(is_missing, rng.choice(column[~is_missing], len(column)), column)
            )
        first = self._as_table(guessed, table.weights)
        self._families = [Family(kinds[child], first, child, graph[child]) for child in cells]
        self._nodes = [family.kind.fit(family, smoothing) for family in self._families]

    def _as_table(self, columns: list[Array], weights: Array | None) -> Table:
        n_coded, n_rows = len(self._table.coded), len(columns[0])
        codes = np.reshape(columns[:n_coded], (n_coded, n_rows))
        return replace(
            self._table, codes=codes, values=np.array(columns[n_coded:]), weights=weights
        )

    def _draw(self, rng: np.random.Generator) -> tuple[list[Array], Array]:
        batch, log_weights = fill_and_weigh(
            dict(enumerate(self._nodes)), self._rows, self._n_draws, rng
        )
        return [batch.cells[variable] for variable in range(len(self._nodes))], log_weights

    def improve(self, point: Array) -> tuple[Array, float]:
        columns, log_weights = self._draw(np.random.default_rng(0))  # the same luck at every step
        weights = self._table.weights_of(np.arange(self._table.n_rows))
        table = self._as_table(columns, (softmax(log_weights, axis=1) * weights[:, None]).ravel())
        self._nodes = [
            node.fit(replace(family, table=table), self._smoothing, node)
            for node, family in zip(self._nodes, self._families, strict=True)
        ]
        return point, float(np.average(logsumexp(log_weights, axis=1), weights=weights))

    def list_nodes(self) -> list[Node]:
        # Their counts are of the draws. Without any, they count the complete rows when published.
        return [node if node.counts is None else amend(node, counts=None) for node in self._nodes]

    def complete(self, rng: np.random.Generator) -> Table:
        columns, log_weights = self._draw(rng)
        chosen = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
        chosen += self._n_draws * np.arange(len(chosen))
        return self._as_table([column[chosen] for column in columns], self._table.weights)

    def warn_of_approximations(self) -> None:
        warn(
            f"The missing values cannot be summed out exactly, so the fit rests on {self._n_draws} "
            "weighted draws for each row.",
            ApproximationWarning,
        )
