"""G² tests of conditional independence, for all variables at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from skbn._kernels.jit import Array
from skbn._kernels.scoring.freedom import count_freedom
from skbn._kernels.search.rules import Rules
from skbn._model.scores.scorer import Scorer, pad
from skbn._search.problem import Problem


class GSquared:
    """G² is twice the log-likelihood that one variable gains from another as a further parent."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = Scorer(scorer.codes, scorer.n_states, "likelihood", 1.0)
        others = ~np.eye(scorer.n_variables, dtype=bool)
        self._rules = Rules(others, np.zeros_like(others), scorer.n_variables, np.inf, 0.0)
        # A declared state that no row has adds no degree of freedom.
        self._n_observed = np.array([np.count_nonzero(np.bincount(row)) for row in scorer.codes])

    def count_full_freedom(self, variable: int, given: Sequence[int] = ()) -> Array:
        """Return the degrees of freedom if every state occurred in every stratum."""
        n_strata = self._n_observed[list(given)].prod(dtype=float)
        return (self._n_observed[variable] - 1) * (self._n_observed - 1) * n_strata

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        """Return the statistic against every other variable."""
        alone = self._scorer.score(variable, pad([given], len(given) + 1))[0]
        return np.maximum(
            2 * (self._scorer.rate_additions(self._rules, variable, given) - alone), 0
        )

    def test(self, variable: int, given: Sequence[int], others: Array) -> tuple[Array, Array]:
        """Return the degrees of freedom and the p-value against each of `others`.

        A state that a stratum lacks adds no freedom. Counting it would make the test so cautious
        that near-deterministic networks lose most of their edges.
        """
        freedom, engine = self.count_full_freedom(variable, given), self._scorer.engine
        if given:
            count_freedom(
                engine.data, engine.scratch, variable, np.array(given, np.int32), others, freedom
            )
        freedom, statistics = freedom[others], self.measure(variable, given)[others]
        return freedom, np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistics), 1.0)


def find_dependent_pairs(problem: Problem, threshold: float) -> Array:
    """The paper's super-structure: the pairs that a marginal test cannot show independent."""
    tester, kept = GSquared(problem.scorer), np.zeros_like(problem.rules.allowed)
    for variable in range(problem.n_variables):
        if problem.monitor.out_of_time:
            break
        freedom, p_values = tester.test(variable, (), np.arange(problem.n_variables))
        too_few_rows = problem.scorer.n_rows < 10 * freedom
        kept[variable] = (p_values < threshold) | too_few_rows
    return kept | kept.T
