"""The steps of stochastic EM: each node is fitted to completions that Gibbs sweeps keep moving."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.em import LEFT_OF_ERROR, Effort, FittingSteps, count_steps
from skbn._inference.sampling.draws import Draws
from skbn._inference.sampling.gaps import Gaps, Layout
from skbn._inference.sampling.guessing import guess_missing
from skbn._inference.sampling.streams import Streams
from skbn._kernels.jit import Array
from skbn._nodes.base import Family, Node
from skbn._nodes.definition import amend
from skbn._scores.smoothing import Smoothing
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_MOST_STEPS = 12  # each refits the nodes; these suffice unless three quarters are missing
NEGLIGIBLE, _MOSTLY_MISSING = 0.01, LEFT_OF_ERROR ** (1 / _MOST_STEPS)  # shares of a column
_DRIFT = 3.0  # standard errors
_N_SWEEPS = 2  # before each fit
_FURTHER_ROWS, _MOST_COMPLETIONS = 3000, 4  # that several completions may add for the last fit


class SampledSteps(FittingSteps):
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
        self.effort, self._streams = effort, Streams(0, shared=False)
        variables = range(len(graph))
        is_observed = np.array(list(map(table.is_observed, variables)))
        self._complete = np.flatnonzero(is_observed.all(axis=0))
        self._incomplete = np.flatnonzero(~is_observed.all(axis=0))
        # A value that was set is neither weighed nor drawn, and so keeps its first guess.
        is_free = np.array(list(map(table.is_free, variables)))
        self._gaps = Gaps(is_observed & is_free, ~is_observed & is_free).take(self._incomplete)
        guessed = guess_missing(table, self._streams.stream())
        self._families = [Family(kinds[child], guessed, child, graph[child]) for child in variables]
        self._nodes = [family.kind.fit(family, smoothing) for family in self._families]
        self._rows = guessed.numbered().take(self._incomplete)
        shares = [table.missing_shares[[child, *graph[child]]].max() for child in variables]
        self._n_fits = [
            count_steps(share, _MOST_STEPS) if share >= NEGLIGIBLE else 0 for share in shares
        ]
        self._n_steps, self._steps_left = 0, max(self._n_fits)

    def _sweep(self, n_sweeps: int) -> Table:
        layout = Layout(dict(enumerate(self._nodes)))
        gaps = Gaps(*(mask[np.array(layout.names)] for mask in self._gaps))
        self._streams.renew()
        draws = Draws(layout, self._rows, gaps, self._streams, 1, 1)
        draws.run_sweeps(n_sweeps)
        self._rows = draws.rows
        return draws.rows

    def _join(self, completions: list[Table]) -> Table:
        """Return the complete rows, and then each completion of the others."""
        table, n_each = self._table, len(completions)
        parts = [table.take(self._complete), *completions]
        shared = np.tile(table.weights_of(self._incomplete) / n_each, n_each)
        weights = np.concatenate([table.weights_of(self._complete), shared])
        rows = np.concatenate([self._complete, np.tile(self._incomplete, n_each)])
        return replace(
            table,
            is_set=None if table.is_set is None else table.is_set[:, rows],
            codes=np.hstack([part.codes for part in parts]),
            values=np.hstack([part.values for part in parts]),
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
            for child, family in enumerate(self._families):
                if self._n_fits[child] >= min(self._steps_left, max(self._n_fits)):
                    refitted = replace(family, whole=table)
                    self._nodes[child] = family.kind.fit(refitted, self._smoothing)
            self._steps_left -= 1
        return point, self._n_steps

    def list_nodes(self) -> list[Node]:
        # A table's counts are of the draws. Without any, `publish` counts the complete rows.
        return [
            node if node.counts is None else amend(node, counts=None, expected=node.counts)
            for node in self._nodes
        ]

    def complete(self, rng: np.random.Generator) -> Table:
        return self._join([self._rows])

    def warn_of_approximations(self) -> None:
        names, shares = self._table.names, self._table.missing_shares
        if emptiest := [names[v] for v in np.flatnonzero(shares > _MOSTLY_MISSING)]:
            warn(
                f"Over {_MOSTLY_MISSING:.0%} of the values of {emptiest} are missing, so their fit "
                "rests on draws, and EM may have stopped short. If a missing value means that "
                "there is none, give such a column 'category' in a dict for missing.",
                ApproximationWarning,
            )


def _has_drifted(before: Table, after: Table) -> bool:
    """Say whether the mean of some variable has moved by more than chance."""
    moved = ((after[name], before[name], after[name] != before[name]) for name in before.names)
    changes = (new[has_moved].astype(float) - old[has_moved] for new, old, has_moved in moved)
    return any(change.sum() ** 2 > _DRIFT**2 * (change @ change) for change in changes)
