"""The criteria for tables with Gaussian variables: one on counts, and one on moments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skbn._data.mixed import MixedTable
from skbn._scores.criteria import CRITERIA, Criterion, make_criterion
from skbn._scores.families import FamilyCounts, count_families
from skbn._scores.gaussian import BGe, GaussianCriterion, PenalisedLikelihood
from skbn._scores.mixed_scorer import MixedScorer
from skbn._scores.moments import FamilyMoments, measure_family
from skbn._validation import check_number, check_option


@dataclass(frozen=True)
class MixedCriterion:
    discrete: Criterion
    gaussian: GaussianCriterion

    @property
    def charges_as_bic(self) -> bool:
        """Whether it does so for an arc in a table that is all Gaussian."""
        return self.gaussian in (PenalisedLikelihood("bic"), PenalisedLikelihood("adaptive"))

    def check(self, table: MixedTable) -> None:
        if isinstance(self.gaussian, BGe) and table.n_discrete:
            raise ValueError(
                f"criterion 'bge' is for tables that are all Gaussian, but {table.names[0]!r} is "
                "discrete. Use 'bic', or list every column in continuous."
            )

    def make_scorer(self, table: MixedTable) -> MixedScorer:
        return MixedScorer(table, self.discrete, self.gaussian)


class MixedFamilies(NamedTuple):
    discrete: list[FamilyCounts]
    gaussian: list[FamilyMoments]

    @classmethod
    def measure(cls, table: MixedTable, graph: Sequence[Sequence[int]]) -> "MixedFamilies":
        first = table.n_discrete
        gaussian = [
            measure_family(table, child, graph[child]) for child in range(first, len(graph))
        ]
        return cls(count_families(table.discrete, graph[:first]), gaussian)

    def score(self, criterion: MixedCriterion) -> float:
        of_counts = map(criterion.discrete.score, self.discrete)
        return math.fsum([*of_counts, *map(criterion.gaussian.score, self.gaussian)])


def make_mixed_criterion(name: Any, equivalent_sample_size: Any) -> MixedCriterion:
    """BDeu, BDs and K2 have no Gaussian form, and leave those children to BIC."""
    check_option("criterion", name, ["auto", "bge", *CRITERIA])
    check_number("equivalent_sample_size", equivalent_sample_size, 1e-6, 1e6)
    size = float(equivalent_sample_size)
    discrete = CRITERIA["bic" if name in ("auto", "bge") else name](size)
    if name == "bge":
        return MixedCriterion(discrete, BGe(size))
    kind = name if name in ("aic", "adaptive") else "bic"
    return MixedCriterion(discrete, PenalisedLikelihood(kind))


def choose_criterion_maker(continuous_model: Any, name: Any) -> Callable[[Any, Any], Any]:
    check_option("continuous_model", continuous_model, ["bins", "gaussian"])
    if continuous_model == "gaussian":
        return make_mixed_criterion
    if isinstance(name, str) and name == "bge":
        raise ValueError("criterion 'bge' needs continuous_model='gaussian'.")
    return make_criterion
