"""G² tests of conditional independence, for all variables at once."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._kernels.scoring.freedom import count_freedom
from skbn._kernels.scoring.labels import new_scratch
from skbn._scores.criteria import CountCriterion
from skbn._scores.protocol import Scorer


def measure_gains(
    likelihood: Scorer, n_variables: int, variable: int, given: Sequence[int]
) -> Array:
    """Return twice what `variable` gains from each other one, as a parent beside `given`."""
    child, parents = np.array([variable], np.int64), pad([given], len(given))
    wanted = np.ones((1, n_variables), bool)
    wanted[0, [variable, *given]] = False
    gains = likelihood.score_additions(child, parents, wanted)[0]
    return np.maximum(2 * (gains - likelihood.score_families(child, parents)), 0)


class GSquared:
    """G² is twice the log-likelihood that one variable gains from another as a further parent.

    Nothing is computed before the first test, since most searches make none.
    """

    def __init__(self, table: Table) -> None:
        self._table, self._local = table, threading.local()

    @cached_property
    def _likelihood(self) -> Scorer:
        return CountCriterion().make_scorer(self._table)

    @cached_property
    def _n_observed(self) -> Array:
        """A declared state that no row has adds no degree of freedom."""
        return np.array([np.count_nonzero(counts) for counts in self._table.state_counts])

    def _count_full_freedom(self, variable: int, given: Sequence[int]) -> Array:
        """Return the degrees of freedom if every state occurred in every stratum."""
        n_strata = self._n_observed[list(given)].prod(dtype=float)
        return (self._n_observed[variable] - 1) * (self._n_observed - 1) * n_strata

    def count_freedom(self, variable: int, given: Sequence[int], others: Array) -> Array:
        """Return the degrees of freedom against each of `others`.

        A state that a stratum lacks adds none. Counting it would make the test so cautious that
        near-deterministic networks lose most of their edges.
        """
        table, freedom = self._table, self._count_full_freedom(variable, given)
        if given:
            if not hasattr(self._local, "scratch"):
                self._local.scratch = new_scratch(table.n_rows)
            scratch, strata = self._local.scratch, np.array(given, np.int32)
            count_freedom(scratch, table.codes, table.n_states, variable, strata, others, freedom)
        return freedom[others]

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        return measure_gains(self._likelihood, len(self._table.codes), variable, given)

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        freedom = self.count_freedom(variable, given, others)
        statistics = self.measure(variable, given)[others]
        return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistics), 1.0)

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        freedom = self._count_full_freedom(variable, given)
        return rows_per_degree * freedom <= self._table.total_weight
