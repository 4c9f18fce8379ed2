"""Tests of conditional independence in a table with Gaussian variables."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._scores.gaussian import PenalisedLikelihood
from skbn._scores.independence import GSquared, measure_gains
from skbn._scores.protocol import Scorer


class PartialCorrelation:
    """Two Gaussian variables get the exact test of their partial correlation, in each stratum.

    A Gaussian and a discrete one get the likelihood ratio of the former's regressions. Two discrete
    ones get G², given only the discrete variables: a Gaussian one is no ancestor of theirs, and so
    is never needed to separate them.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._first = len(table.coded)
        self._of_counts = GSquared(table.discrete)

    @cached_property
    def _likelihood(self) -> Scorer:
        return PenalisedLikelihood("likelihood").make_scorer(self._table)

    def _keep_discrete(self, given: Sequence[int]) -> list[int]:
        return [variable for variable in given if variable < self._first]

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        scorer, wanted = self._likelihood, np.ones((1, len(self._table.names)), bool)
        wanted[0, [variable, *given]] = False
        if variable >= self._first:
            return measure_gains(scorer, wanted.shape[1], variable, given)
        statistics = np.zeros(wanted.shape[1])
        if self._first > 1:
            statistics[: self._first] = self._of_counts.measure(
                variable, self._keep_discrete(given)
            )
        children = self._first + np.flatnonzero(wanted[0, self._first :])
        before, after = (
            scorer.score_families(
                children, pad([members], len(members)).repeat(len(children), axis=0)
            )
            for members in (given, (*given, variable))
        )
        statistics[children] = np.maximum(2 * (after - before), 0)
        return statistics

    def _count_freedom(self, variable: int, given: Sequence[int]) -> tuple[Array, float]:
        """Return the parameters that each variable would add, and those without it."""
        n_states, discrete = self._table.n_states, self._keep_discrete(given)
        n_strata, size = n_states[discrete].prod(dtype=float), len(given) - len(discrete) + 2
        added = n_strata * size * (n_states * n_states[variable] - 1.0)
        if variable >= self._first:
            added[self._first :] = n_strata
        return added, n_strata * size

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        statistics, weight = self.measure(variable, given)[others], self._table.total_weight
        added, n_parameters = self._count_freedom(variable, given)
        added, is_gaussian = np.maximum(added[others], 1), others >= self._first
        p_values = chdtrc(added, statistics)
        if variable >= self._first:
            left = weight - n_parameters
            ratios = np.expm1(statistics[is_gaussian] / weight) * left / added[is_gaussian]
            p_values[is_gaussian] = fdtrc(added[is_gaussian], left, ratios) if left > 0 else 1.0
        elif self._first > 1:
            p_values[~is_gaussian] = self._of_counts.find_p_values(
                variable, self._keep_discrete(given), others[~is_gaussian]
            )
        return p_values

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        found = (
            rows_per_degree * self._count_freedom(variable, given)[0] <= self._table.total_weight
        )
        if variable < self._first:
            discrete = self._keep_discrete(given)
            found[: self._first] = self._of_counts.has_evidence(variable, discrete, rows_per_degree)
        return found
