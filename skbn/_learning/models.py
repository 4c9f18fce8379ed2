"""The registry of what `continuous_model` may be: which kinds of node a fit chooses among."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Edge, Graph
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._nodes.additive.choice import AnyNumberNode
from skbn._nodes.additive.optional import OptionalNode
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Family, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import check_edge
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.options import ColumnOptions
from skbn._scores.additive import FeatureCriterion
from skbn._scores.criteria import CRITERIA, Criterion, make_criterion
from skbn._scores.features import FeatureTest
from skbn._scores.gaussian import BGe, PenalisedLikelihood
from skbn._scores.independence import GSquared
from skbn._scores.partial_correlation import PartialCorrelation
from skbn._scores.protocol import IndependenceTest, Scorer
from skbn._validation import check_option, is_integer

# With fewer, a regression predicts better than a table, since it shares rows between them.
_ROWS_PER_CONFIGURATION = 10

Criteria = Mapping[type[Node], Criterion]


def score_families(criteria: Criteria, families: Iterable[Family]) -> float:
    return math.fsum(criteria[family.kind].score(family.statistics) for family in families)


class Model:
    """If the coded variables accept continuous parents, one scorer must serve both kinds."""

    # One for codes, and perhaps one for numbers. They are what a search scores.
    kinds: tuple[type[Node], ...] = (CategoricalNode,)

    is_thorough = True  # in its search, as `Problem` says

    def make_criteria(self, name: Any, equivalent_sample_size: Any) -> Criteria:
        """Return what the criterion of that name is for each kind."""
        if isinstance(name, str) and name == "bge":
            raise ValueError("criterion 'bge' needs continuous_model='gaussian'.")
        return {CategoricalNode: make_criterion(name, equivalent_sample_size)}

    def make_tester(self, table: Table) -> IndependenceTest:
        return PartialCorrelation(table) if table.scales else GSquared(table)

    def may_choose_penalty(self, table: Table, criteria: Criteria) -> bool:
        """Say whether a search may set the edge penalty by the strengths of the edges."""
        return False

    def mark_implausible(self, table: Table, scorer: Scorer) -> Array | bool:
        """Mark the edges (child, parent) that a search with the default penalty is not to try."""
        return False

    def check(self, table: Table, criteria: Criteria) -> None:
        """Raise a ValueError if the criteria do not suit the table."""

    def adapt(self, options: ColumnOptions) -> ColumnOptions:
        """Return the options by which to read a table for it."""
        keeps_numbers = not all(kind.is_coded for kind in self.kinds)
        return replace(
            options,
            keeps_numbers=keeps_numbers,
            is_additive=isinstance(self, AdditiveModel),
            prefers_codes=not keeps_numbers or isinstance(self, AutomaticModel),
        )

    def settle(self, table: Table) -> "Model":
        """Return the model to use, now that the table has been read."""
        return self

    def list_kinds(self, table: Table) -> list[type[Node]]:
        """Return the general kind of each variable, which serves until its parents are known."""
        general = {kind.is_coded: kind for kind in self.kinds}
        return [general[child < len(table.coded)] for child in range(len(table.names))]

    def choose_kinds(self, table: Table, graph: Graph) -> list[type[Node]]:
        """Return the kind of each variable, now that its parents are known."""
        return self.list_kinds(table)

    def list_families(self, table: Table, graph: Graph) -> list[Family]:
        kinds = self.list_kinds(table)
        return [Family(kinds[child], table, child, parents) for child, parents in enumerate(graph)]

    def check_required(self, searched: Table, required: Iterable[Edge]) -> None:
        kinds = dict(zip(searched.names, self.list_kinds(searched), strict=True))
        for parent, child in required:
            advice = f" Reverse the edge, or name {parent!r} in n_bins to have it binned."
            check_edge(parent, child, kinds, advice)
            if searched.is_set is not None and searched.is_set[searched.names.index(child)].all():
                raise ValueError(
                    f"interventions sets {child!r} in every row, so no row tells how it depends on "
                    f"{parent!r}. Remove that edge, or add rows in which it was not set."
                )


class LinearGaussianModel(Model):
    kinds = CategoricalNode, GaussianNode

    def make_criteria(self, name: Any, equivalent_sample_size: Any) -> Criteria:
        """BDeu, BDs and K2 have no Gaussian form, and leave those children to BIC."""
        check_option("criterion", name, ["auto", "bge", *CRITERIA])
        of_counts = make_criterion(
            "bic" if name in ("auto", "bge") else name, equivalent_sample_size
        )
        of_moments: Criterion = PenalisedLikelihood(name if name in ("aic", "adaptive") else "bic")
        if name == "bge":
            of_moments = BGe(float(equivalent_sample_size))
        return {CategoricalNode: of_counts, GaussianNode: of_moments}

    def may_choose_penalty(self, table: Table, criteria: Criteria) -> bool:
        charge_as_bic = PenalisedLikelihood("bic"), PenalisedLikelihood("adaptive")
        return not table.coded and criteria[GaussianNode] in charge_as_bic

    def check(self, table: Table, criteria: Criteria) -> None:
        if isinstance(criteria[GaussianNode], BGe) and table.coded:
            raise ValueError(
                f"criterion 'bge' is for tables that are all Gaussian, but {table.names[0]!r} is "
                "discrete. Use 'bic', or list every column in continuous."
            )


class AdditiveModel(Model):
    kinds = SoftmaxNode, AnyNumberNode
    is_thorough = False  # that would take as long as the nodes, for a score that is only a sketch

    def choose_kinds(self, table: Table, graph: Graph) -> list[type[Node]]:
        """A category under categories is a table, unless they have too many configurations."""
        kinds = self.list_kinds(table)
        for child, scale in enumerate(table.scales, len(table.coded)):
            if scale.can_be_absent:
                kinds[child] = OptionalNode
        for child, parents in enumerate(graph[: len(table.coded)]):
            n_configurations = math.prod(table.n_states[list(parents)].tolist())
            has_rows = (
                len(parents) < 2 or n_configurations * _ROWS_PER_CONFIGURATION <= table.total_weight
            )
            if has_rows and all(parent < len(table.coded) for parent in parents):
                kinds[child] = CategoricalNode
        return kinds

    def make_criteria(self, name: Any, equivalent_sample_size: Any) -> Criteria:
        """The name chooses the score among categories, and "aic" also drops the cost of an edge."""
        of_counts = super().make_criteria(name, equivalent_sample_size)[CategoricalNode]
        criterion = FeatureCriterion(of_counts, name == "aic")
        return {SoftmaxNode: criterion, AnyNumberNode: criterion}

    def make_tester(self, table: Table) -> IndependenceTest:
        return FeatureTest(table)

    def mark_implausible(self, table: Table, scorer: Scorer) -> Array:
        """Among many pairs, chance lets one pay the price of an edge. It takes more to be the first
        edge of both its ends, unless these are categories, which may matter only together.
        """
        size = len(table.names)
        gains = scorer.score_additions(
            np.arange(size), pad([()] * size, 1), ~np.eye(size, dtype=bool)
        )
        is_clear = gains > math.log(max(math.comb(size, 2), 1))
        is_alone = ~(is_clear | is_clear.T).any(axis=0)
        is_number = np.arange(size) >= len(table.coded)
        return np.outer(is_alone, is_alone) & (is_number[:, None] | is_number)


class AutomaticModel(AdditiveModel):
    def settle(self, table: Table) -> Model:
        return MODELS["additive" if table.scales else "bins"]


MODELS: dict[str, Model] = {
    "auto": AutomaticModel(),
    "bins": Model(),
    "gaussian": LinearGaussianModel(),
    "additive": AdditiveModel(),
}


def get_model(continuous_model: Any, n_bins: Any) -> Model:
    check_option("continuous_model", continuous_model, list(MODELS))
    if continuous_model == "auto" and is_integer(n_bins):
        return MODELS["bins"]
    return MODELS[continuous_model]
