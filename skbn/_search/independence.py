"""G² tests of conditional independence, for all variables at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from skbn._kernels.jit import Array
from skbn._kernels.rules import Rules
from skbn._model.scorer import Scorer, pad
from skbn._search.problem import Problem


class GSquared:
    """G² is twice the log-likelihood that one variable gains from another as a further parent."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = Scorer(scorer.codes, scorer.n_states, "likelihood", 1.0)
        others = ~np.eye(scorer.n_variables, dtype=bool)
        self._rules = Rules(others, np.zeros_like(others), scorer.n_variables, np.inf, 0.0)
        # A declared state that no row has adds no degree of freedom.
        self._n_observed = np.array([np.count_nonzero(np.bincount(row)) for row in scorer.codes])

    def count_freedom(self, variable: int, given: Sequence[int]) -> Array:
        n_strata = self._n_observed[list(given)].prod(dtype=float)
        return (self._n_observed[variable] - 1) * (self._n_observed - 1) * n_strata

    def test(self, variable: int, given: Sequence[int] = ()) -> tuple[Array, Array, Array]:
        """Return the statistic, degrees of freedom and p-value against every other variable."""
        alone = self._scorer.score(variable, pad([given], len(given) + 1))[0]
        statistics = np.maximum(
            2 * (self._scorer.rate_additions(self._rules, variable, given) - alone), 0
        )
        freedom = self.count_freedom(variable, given)
        return (
            statistics,
            freedom,
            np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistics), 1.0),
        )


def find_dependent_pairs(problem: Problem, threshold: float) -> Array:
    """The paper's super-structure: the pairs that a marginal test cannot show independent."""
    tester, kept = GSquared(problem.scorer), np.zeros_like(problem.rules.allowed)
    for variable in range(problem.n_variables):
        if problem.monitor.out_of_time:
            break
        _, freedom, p_values = tester.test(variable)
        too_few_rows = problem.scorer.n_rows < 10 * freedom
        kept[variable] = (p_values < threshold) | too_few_rows
    return kept | kept.T
