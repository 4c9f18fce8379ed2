"""The steps of stochastic EM: each node is fitted to completions that Gibbs sweeps keep moving."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.sampling.draws import Draws
from skbn._inference.sampling.gaps import Gaps, Layout
from skbn._inference.sampling.guessing import guess_missing
from skbn._inference.sampling.luck import Luck
from skbn._inference.steps import Effort, Steps
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Family, Node
from skbn._nodes.definition import amend
from skbn._scores.smoothing import Smoothing
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_LEFT_OF_GUESS, _MOST_STEPS = 0.05, 12
_NEGLIGIBLE, _MOSTLY_MISSING = 0.01, _LEFT_OF_GUESS ** (1 / _MOST_STEPS)  # shares of a column
_OFTEN_MISSING = 0.3
_DRIFT = 3.0  # standard errors
_N_SWEEPS = 2  # before each fit
_FURTHER_ROWS, _MOST_COMPLETIONS = 3000, 4  # that several completions may add for the last fit


class SampledSteps(Steps):
    """It keeps the nodes themselves, so a point is empty, and a leap goes nowhere.

    The noise of the draws hides any gain, so the number of steps is set beforehand: each leaves
    about the missing share of the error that the first guess had. A step in which the draws drift
    does not count.
    """

    def __init__(
        self,
        table: Table,
        graph: Graph,
        kinds: Sequence[type[Node]],
        smoothing: Smoothing,
        effort: Effort,
    ) -> None:
        self._table, self._smoothing, self.point = table, smoothing, np.empty(0)
        self.effort, self._luck = effort, Luck(0, shared=False)
        variables = range(len(graph))
        is_observed = np.array(list(map(table.is_observed, variables)))
        self._complete = np.flatnonzero(is_observed.all(axis=0))
        self._incomplete = np.flatnonzero(~is_observed.all(axis=0))
        # A value that was set is neither heard as a child nor drawn, and so keeps its first guess.
        is_free = np.array(list(map(table.is_free, variables)))
        self._gaps = Gaps(is_observed & is_free, ~is_observed & is_free).take(self._incomplete)
        guessed = guess_missing(table, self._luck.stream())
        self._families = [Family(kinds[child], guessed, child, graph[child]) for child in variables]
        self._nodes = [family.kind.fit(family, smoothing) for family in self._families]
        self._rows = Batch(
            {variable: guessed.cells(variable)[self._incomplete] for variable in variables},
            dict(enumerate(table.discrete.n_states.tolist())),
            len(self._incomplete),
        )
        shares = [table.missing_shares[[child, *graph[child]]].max() for child in variables]
        self._n_fits = [_count_fits(share) for share in shares]
        self._n_steps, self._steps_left = 0, max(self._n_fits)

    def _sweep(self, n_sweeps: int) -> Batch:
        layout = Layout(dict(enumerate(self._nodes)))
        gaps = Gaps(*(mask[np.array(layout.names)] for mask in self._gaps))
        self._luck.renew()
        draws = Draws(layout, self._rows, gaps, self._luck, 1, 1)
        draws.stir(n_sweeps)
        self._rows = draws.batch
        return draws.batch

    def _join(self, completions: list[Batch]) -> Table:
        """Return the complete rows, and then each completion of the others."""
        table, n_coded, n_each = self._table, len(self._table.coded), len(completions)
        columns = [
            np.concatenate([table.cells(v)[self._complete], *(c.cells[v] for c in completions)])
            for v in range(len(table.names))
        ]
        shared = np.tile(table.weights_of(self._incomplete) / n_each, n_each)
        weights = np.concatenate([table.weights_of(self._complete), shared])
        rows = np.concatenate([self._complete, np.tile(self._incomplete, n_each)])
        return replace(
            table,
            is_set=None if table.is_set is None else table.is_set[:, rows],
            codes=np.reshape(columns[:n_coded], (n_coded, len(weights))),
            values=np.array(columns[n_coded:]),
            weights=None if table.weights is None and n_each == 1 else weights,
        )

    def improve(self, point: Array) -> tuple[Array, float]:
        """The objective only counts the steps, and so stands still after the last."""
        if self._steps_left:
            before, completions = self._rows, [self._sweep(_N_SWEEPS)]
            self._n_steps += 1
            if self._n_steps + self._steps_left < _MOST_STEPS and _has_drifted(before, self._rows):
                self._steps_left += 1
            if self._steps_left == 1:
                n_further = min(_FURTHER_ROWS // self._rows.n_rows, _MOST_COMPLETIONS - 1)
                completions += [self._sweep(1) for _ in range(n_further)]
            table = self._join(completions)
            for child, node in enumerate(self._nodes):
                if self._n_fits[child] >= min(self._steps_left, max(self._n_fits)):
                    family = replace(self._families[child], whole=table)
                    self._nodes[child] = node.fit(family, self._smoothing, node)
            self._steps_left -= 1
        return point, self._n_steps

    def list_nodes(self) -> list[Node]:
        # Their counts are of the draws. Without any, they count the complete rows when published.
        return [node if node.counts is None else amend(node, counts=None) for node in self._nodes]

    def complete(self, rng: np.random.Generator) -> Table:
        return self._join([self._rows])

    def warn_of_approximations(self) -> None:
        names, shares = self._table.names, self._table.missing_shares
        if not (sparse := [names[v] for v in np.flatnonzero(shares > _OFTEN_MISSING)]):
            return
        message = (
            f"Over {_OFTEN_MISSING:.0%} of the values of {sparse} are missing. They cannot be "
            "summed out exactly, so the fit rests on draws."
        )
        if emptiest := [names[v] for v in np.flatnonzero(shares > _MOSTLY_MISSING)]:
            message += f" So few rows have {emptiest} that EM may have stopped short for them."
        warn(message, ApproximationWarning)


def _has_drifted(before: Batch, after: Batch) -> bool:
    """Say whether the mean of some variable has moved by more than the luck of the draws."""
    changes = (after.cells[name].astype(float) - cells for name, cells in before.cells.items())
    return any(change.sum() ** 2 > _DRIFT**2 * (change @ change) for change in changes)


def _count_fits(missing_share: float) -> int:
    if missing_share < _NEGLIGIBLE:
        return 0
    return min(math.ceil(math.log(_LEFT_OF_GUESS) / math.log(missing_share)), _MOST_STEPS)
