"""The EKGA paper's super-structure: the pairs that a marginal test cannot show independent."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._search.problem import Problem

_ROWS_PER_DEGREE = 10  # with fewer, the test is not trusted and the pair is kept


def find_dependent_pairs(problem: Problem, threshold: float) -> Array:
    tester, kept = problem.tester, np.zeros_like(problem.rules.allowed)
    for variable in range(problem.n_variables):
        if problem.monitor.out_of_time:
            break
        p_values = tester.find_p_values(variable, (), np.arange(problem.n_variables))
        kept[variable] = (p_values < threshold) | ~tester.has_evidence(
            variable, (), _ROWS_PER_DEGREE
        )
    return kept | kept.T
