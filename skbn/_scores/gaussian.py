"""The scores of a Gaussian child."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from skbn._data.table import Table
from skbn._kernels.gaussian.elimination import RIDGE
from skbn._kernels.gaussian.strata import LOG_TAU_E
from skbn._kernels.jit import Array
from skbn._scores.gaussian_scorer import GaussianScorer
from skbn._scores.moments import (
    FamilyMoments,
    centre,
)


@dataclass(frozen=True)
class PenalisedLikelihood:
    """The likelihood, less a cost for each parent and for each intercept, slope and variance."""

    kind: str  # "bic", "aic", "adaptive", or "likelihood" for no costs

    def find_costs(self, total_weight: float) -> tuple[float, float]:
        """Return those of a parameter and of a parent.

        BIC would hardly let a discrete parent of many states in. The adaptive score charges BIC's
        price once for each parent, and AIC's for the further parameters.
        """
        bic = math.log(max(total_weight, 1.0)) / 2
        costs = {
            "bic": (bic, 0),
            "aic": (1, 0),
            "adaptive": (1, max(bic - 1, 0)),
            "likelihood": (0, 0),
        }
        return float(costs[self.kind][0]), float(costs[self.kind][1])

    def list_terms(self, total_weight: float, n_sizes: int) -> tuple[float, Array, Array]:
        """Return the prior on the correlations' diagonal, and the offsets and slopes of terms."""
        sizes, (of_parameter, of_parent) = np.arange(n_sizes), self.find_costs(total_weight)
        costs = (of_parameter + of_parent) * sizes * (sizes - 1) / 2 + 2 * of_parameter * sizes
        offsets = -sizes * total_weight / 2 * LOG_TAU_E - costs
        return RIDGE, offsets, np.full(n_sizes, total_weight / 2)

    def make_scorer(self, table: Table) -> GaussianScorer:
        return GaussianScorer(table, self)

    def score(self, family: FamilyMoments) -> float:
        log_variances = np.log(family.regressions[:-1, -1]) + 2 * family.log_deviation
        size = family.sums.shape[1]
        (of_parameter, of_parent) = self.find_costs(family.weights.sum())
        n_parents = family.configurations.shape[1] + size - 2
        cost = of_parameter * family.n_configurations * size + of_parent * n_parents
        return float(-family.weights @ (LOG_TAU_E + log_variances) / 2 - cost)


@dataclass(frozen=True)
class BGe:
    """The marginal likelihood under a normal-Wishart prior (Kuipers, Moffa and Heckerman, 2014).

    The prior is on the standardised variables, with two more degrees of freedom than variables.
    """

    sample_size: float  # of the prior on the means

    def find_costs(self, total_weight: float) -> tuple[float, float]:
        raise ValueError("criterion 'bge' is for tables that are all Gaussian.")

    def list_terms(self, total_weight: float, n_sizes: int) -> tuple[float, Array, Array]:
        sizes, scale = np.arange(n_sizes), self.sample_size / (self.sample_size + 1)
        before, after = (sizes + 2) / 2, (total_weight + sizes + 2) / 2
        each = math.log(self.sample_size / (total_weight + self.sample_size)) / 2
        each -= total_weight / 2 * math.log(math.pi)
        gammas = np.append(0, np.cumsum(gammaln(after[1:]) - gammaln(before[1:])))
        offsets = gammas + sizes * (
            each + before * math.log(scale) - after * math.log(total_weight)
        )
        return max(scale / total_weight, RIDGE), offsets, after

    def make_scorer(self, table: Table) -> GaussianScorer:
        return GaussianScorer(table, self)

    def score(self, family: FamilyMoments) -> float:
        weight, size = family.weights[0], family.sums.shape[1] - 1
        prior, offsets, slopes = self.list_terms(weight, size + 1)
        matrix = centre(family.sums[0] / weight) + prior * np.eye(size)
        of_parents, of_family = (
            offsets[n] - slopes[n] * np.linalg.slogdet(matrix[:n, :n])[1] for n in (size - 1, size)
        )
        return float(of_family - of_parents - weight * family.log_deviation)
