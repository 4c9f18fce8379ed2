"""The one formula behind every criterion on counts.

A family's score is a sum of terms over its cells, minus a sum over its parent configurations,
minus a cost per free parameter. With prior count `a`, the term of a count `n` is
`lgamma(a + n) - lgamma(a)`; a prior count of zero stands for the likelihood's `n log n`.
"""

import math
from typing import NamedTuple

from skbn._kernels.jit import Array, helper


class Formula(NamedTuple):
    cell_prior: float = 0.0  # a prior count that each cell gets
    shared_prior: float = 0.0  # one that all cells share equally
    observed_only: bool = False  # whether only the configurations that occur share in it
    parameter_cost: float = 0.0


@helper
def prior_counts(formula: Formula, n_configurations: float, n_states: int) -> tuple[float, float]:
    """Return the prior count of a cell and of a parent configuration."""
    of_cell = formula.cell_prior + formula.shared_prior / (n_configurations * n_states)
    return of_cell, formula.cell_prior * n_states + formula.shared_prior / n_configurations


@helper
def compute_term(prior: float, count: float) -> float:
    if count == 0:
        return 0.0
    if prior == 0:
        return count * math.log(count)
    return math.lgamma(prior + count) - math.lgamma(prior)


@helper
def score_counts(
    formula: Formula,
    counts: Array,  # float64 (configs, states): configurations that never occur may be left out
    n_configurations: float,
) -> float:
    """Return a family's score from a dense table."""
    n_configs, n_states = counts.shape
    n_observed = 0.0
    for config in range(n_configs):
        occurs = False
        for state in range(n_states):
            occurs |= counts[config, state] > 0
        n_observed += occurs
    n_sharing = max(n_observed, 1.0) if formula.observed_only else n_configurations
    cell_prior, configuration_prior = prior_counts(formula, n_sharing, n_states)
    score = 0.0
    for config in range(n_configs):
        fit = total = 0.0
        for state in range(n_states):
            fit += compute_term(cell_prior, counts[config, state])
            total += counts[config, state]
        score += fit - compute_term(configuration_prior, total)
    return score - formula.parameter_cost * n_configurations * (n_states - 1)
