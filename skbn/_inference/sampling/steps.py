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
from skbn._nodes.base import Batch, Family, Node, draw_codes
from skbn._nodes.definition import amend
from skbn._scores.smoothing import Smoothing
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 2**20, 16, 64  # of all completions, and for one row
_KEPT_DRAWS = 2  # of each incomplete row, to fit the nodes to
_ROUGH_ROWS = 4000
_NOISE = 5e-3  # nats per row, below which a gain cannot be told from the luck of the draws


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
        self.effort = effort._replace(
            tolerance=max(effort.tolerance, _NOISE), most_cycles=max(effort.most_cycles // 20, 1)
        )
        self._columns = list(map(table.cells, range(len(graph))))
        is_incomplete = np.any(list(map(find_missing, self._columns)), axis=0)
        self._complete, self._incomplete = (
            np.flatnonzero(~is_incomplete),
            np.flatnonzero(is_incomplete),
        )
        cells: dict = {place: column[is_incomplete] for place, column in enumerate(self._columns)}
        n_states: dict = dict(enumerate(table.discrete.n_states.tolist()))
        self._rows = Batch(cells, n_states, len(self._incomplete))
        affordable = _CELLS // (self._rows.n_rows * len(graph))
        self._n_draws = min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)
        # The first nodes are fitted with other rows' values in place of the missing ones.
        rng, guessed = np.random.default_rng(0), []
        for column, known in zip(self._columns, cells.values(), strict=True):
            others = rng.choice(column[~find_missing(column)], len(known))
            guessed.append(np.where(find_missing(known), others, known))
        first = self._with_filled(guessed, 1)
        thinned = self._thin(first)
        self._families = [Family(kinds[child], first, child, graph[child]) for child in cells]
        # A family that is always observed has no bearing on the draws, and is fitted at the end.
        self._nodes = {
            family.child: family.kind.fit(replace(family, table=thinned), smoothing)
            for family in self._families
            if table.has_missing[[family.child, *family.parents]].any()
        }

    def _thin(self, table: Table) -> Table:
        """Return fewer rows, if the fit is to be rough."""
        if self.effort.budget >= 1 or table.n_rows <= _ROUGH_ROWS:
            return table
        return table.take_rows(np.linspace(0, table.n_rows - 1, _ROUGH_ROWS).astype(np.int64))

    def _with_filled(self, filled: list[Array], n_each: int) -> Table:
        """Return the complete rows, and then `n_each` fillings of each of the others."""
        table, n_coded = self._table, len(self._table.coded)
        pairs = zip(self._columns, filled, strict=True)
        columns = [np.concatenate([column[self._complete], drawn]) for column, drawn in pairs]
        shared = table.weights_of(self._incomplete).repeat(n_each) / n_each
        weights = np.concatenate([table.weights_of(self._complete), shared])
        return replace(
            table,
            codes=np.reshape(columns[:n_coded], (n_coded, len(weights))),
            values=np.array(columns[n_coded:]),
            weights=None if table.weights is None and n_each == 1 else weights,
        )

    def _draw(self, n_each: int, rng: np.random.Generator) -> tuple[Table, Array]:
        """Resample weighted draws. Also return the log-likelihood of each incomplete row."""
        nodes: dict = self._nodes
        batch, log_weights = fill_and_weigh(nodes, self._rows, self._n_draws, rng)
        chosen = draw_codes(softmax(log_weights, axis=1).repeat(n_each, axis=0), rng)
        chosen += self._n_draws * np.arange(len(log_weights)).repeat(n_each)
        table = self._with_filled(
            [batch.cells[place][chosen] for place in self._rows.cells], n_each
        )
        return table, logsumexp(log_weights, axis=1)

    def improve(self, point: Array) -> tuple[Array, float]:
        table, of_rows = self._draw(
            _KEPT_DRAWS, np.random.default_rng(0)
        )  # the same luck each time
        thinned = self._thin(table)
        for child, node in self._nodes.items():
            family = replace(self._families[child], table=thinned)
            self._nodes[child] = node.fit(family, self._smoothing, node)
        return point, float(self._table.weights_of(self._incomplete) @ of_rows) / table.total_weight

    def list_nodes(self) -> list[Node]:
        nodes = [
            self._nodes.get(family.child) or family.kind.fit(family, self._smoothing)
            for family in self._families
        ]
        # Their counts are of the draws. Without any, they count the complete rows when published.
        return [node if node.counts is None else amend(node, counts=None) for node in nodes]

    def complete(self, rng: np.random.Generator) -> Table:
        return self._draw(1, rng)[0]

    def warn_of_approximations(self) -> None:
        warn(
            f"The missing values cannot be summed out exactly, so the fit rests on {self._n_draws} "
            "weighted draws for each row.",
            ApproximationWarning,
        )
