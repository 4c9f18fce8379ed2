"""The registry of criteria."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.scoring.by_formula import new_formula_scoring
from skbn._kernels.scoring.formula import Formula
from skbn._kernels.scoring.scorings import Scoring
from skbn._kernels.scoring.statistics import count_packed
from skbn._kernels.scoring.term_curve import new_term_curve
from skbn._kernels.scoring.term_tables import new_term_tables
from skbn._kernels.scoring.terms import Terms
from skbn._scores.adaptive import AdaptiveCriterion
from skbn._scores.count_scorer import CountScorer
from skbn._scores.families import FamilyCounts
from skbn._scores.protocol import Scorer
from skbn._validation import check_number, check_option


class Criterion(Protocol):
    """A score of graphs that is a sum over their families. It must pickle."""

    def make_scorer(self, table: Table) -> Scorer:
        """Return what a search of this table, which has no missing values, scores with."""

    def score(self, family: Any) -> float:
        """Return the score of one family as it is reported, from what its kind of node measures."""


@dataclass(frozen=True)
class CountCriterion:
    """A setting of the one formula on counts. With no prior and no cost it is the likelihood."""

    formula: Formula = Formula()  # noqa: RUF009
    cost_per_log_weight: float = 0.0  # a further cost of each parameter, as in BIC

    def formula_for(self, total_weight: float) -> Formula:
        further_cost = self.cost_per_log_weight * math.log(max(total_weight, 1.0))
        return self.formula._replace(parameter_cost=self.formula.parameter_cost + further_cost)

    def make_scorer(self, table: Table) -> Scorer:
        return CountScorer(table, self)

    @property
    def can_sweep(self) -> bool:
        return not self.formula.observed_only

    def prepare(self, table: Table, unit: float | None, grid: float) -> Callable[[], Scoring]:
        formula = self.formula_for(table.total_weight)
        formula = formula._replace(parameter_cost=round(formula.parameter_cost / grid) * grid)

        def new_terms() -> Terms:
            if unit is None:
                return new_term_tables(table.n_rows, grid)
            return new_term_curve(formula.cell_prior + formula.shared_prior > 0, unit, grid)

        return lambda: new_formula_scoring(formula, new_terms(), count_packed(table.n_states))

    def score(self, family: FamilyCounts) -> float:
        counts, totals = family.counts, family.counts.sum(axis=1)
        formula = self.formula_for(totals.sum()) if self.cost_per_log_weight else self.formula
        n_states, totals = counts.shape[1], totals[totals > 0]
        n_sharing = max(len(totals), 1) if formula.observed_only else family.n_configurations
        prior = formula.cell_prior + formula.shared_prior / (n_sharing * n_states)
        fit = _sum_terms(prior, counts[counts > 0]) - _sum_terms(prior * n_states, totals)
        return fit - formula.parameter_cost * family.n_configurations * (n_states - 1)


def _sum_terms(prior: float, counts: Array) -> float:
    """Most families have a few cells, for which numpy would be slower."""
    if not prior:
        return math.fsum([count * math.log(count) for count in counts.tolist()])
    of_prior = math.lgamma(prior)
    return math.fsum([math.lgamma(prior + count) - of_prior for count in counts.tolist()])


# From each name to what makes the criterion, given the equivalent sample size.
CRITERIA: dict[str, Callable[[float], Criterion]] = {
    "bdeu": lambda size: CountCriterion(Formula(shared_prior=size)),
    "bic": lambda size: CountCriterion(cost_per_log_weight=0.5),
    "aic": lambda size: CountCriterion(Formula(parameter_cost=1.0)),
    "k2": lambda size: CountCriterion(Formula(cell_prior=1.0)),
    "bds": lambda size: CountCriterion(Formula(shared_prior=size, observed_only=True)),
    "adaptive": AdaptiveCriterion,
}


def make_criterion(name: Any, equivalent_sample_size: Any) -> Criterion:
    """Return the criterion of that name. "auto" reports BDeu, whatever it searches by."""
    check_option("criterion", name, ["auto", *CRITERIA])
    check_number("equivalent_sample_size", equivalent_sample_size, 1e-6, 1e6)
    return CRITERIA["bdeu" if name == "auto" else name](float(equivalent_sample_size))
