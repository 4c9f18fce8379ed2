"""The score of an additive model's graph.

Fitting a node for each candidate would be too slow. A family instead gets the best of a few linear
regressions, which all follow from one covariance matrix, and categories among themselves get the
score of their counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._scores.count_scorer import choose_grid, round_to_grid
from skbn._scores.criteria import Criterion
from skbn._scores.families import count_family
from skbn._scores.features import Costs, FeatureCovariance, Regressions, View
from skbn._scores.protocol import Scorer

# In nats. An edge costs what BIC charges and a further state what AIC does. A bend costs more, so
# that a straight line is preferred where it will do.
_EDGE_COST_PER_LOG_ROW, _STATE_COST, _BEND_COST = 0.5, 1.0, 1.5
_OF_SEARCHES: WeakKeyDictionary[Table, dict[bool, Regressions]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FeatureCriterion:
    """A family's gain in likelihood, less a cost for each edge and for each further coefficient."""

    of_counts: Criterion
    is_lenient: bool = False  # whether an edge costs no more than a state

    def make_scorer(self, table: Table) -> "FeatureScorer":
        return FeatureScorer(table, self)

    def score(self, family: Any) -> float:
        table, child, parents = family.table, family.child, family.parents
        if not parents:
            return 0.0
        regressions = _OF_SEARCHES.get(table, {}).get(self.is_lenient)
        variables = list(range(len(table.names)))
        if regressions is None:  # no search has needed those of all the variables
            variables = [*parents, child]
            regressions = _make_regressions(FeatureCovariance(table, variables), self.is_lenient)

        def regress(given: Sequence[int]) -> Array:
            places = pad([list(map(variables.index, given))], len(given))
            asked = np.array([variables.index(child)]), places, np.empty((1, 0), bool)
            return regressions.score(*asked)[0][0]

        score = regress(parents)
        if child >= len(table.coded):
            return float(score)
        coded = [parent for parent in parents if parent < len(table.coded)]
        counted, alone = (
            self.of_counts.score(count_family(table, child, given)) for given in (coded, [])
        )
        return float(_add_numbers(counted, score - regress(coded)) - alone)


def _add_numbers(counted: Any, gain: Array) -> Array:
    """Add what numbers gain to the score of a category's counts.

    A normal likelihood has no bound, but no more can be learned of a category than is left to know.
    """
    return counted + gain / np.hypot(1, np.maximum(gain, 0) / np.maximum(-counted, 1))


def _make_regressions(covariance: FeatureCovariance, is_lenient: bool) -> Regressions:
    """Of a child's value or normal score, on its parents' values, normal scores or curves."""
    of_rows = _EDGE_COST_PER_LOG_ROW * math.log(max(covariance.total_weight, 1))
    costs = Costs(_STATE_COST if is_lenient else max(of_rows, _STATE_COST), _STATE_COST, _BEND_COST)
    views = list(View) if covariance.is_skewed.any() else [View.VALUE, View.CURVE]
    return Regressions(covariance, views, [View.SCORE, View.VALUE], costs)


class FeatureScorer:
    """A category gets the score of its coded parents by counts, and what numbers add to those."""

    n_rows, sum_of_weights = 1, None

    def __init__(self, table: Table, criterion: FeatureCriterion) -> None:
        self._table, self._criterion, self._n_coded = table, criterion, len(table.coded)
        covariance = FeatureCovariance(table, range(len(table.names)))
        self._regressions = _make_regressions(covariance, criterion.is_lenient)
        _OF_SEARCHES.setdefault(table, {})[criterion.is_lenient] = self._regressions
        self.grid = max(choose_grid(table), 2.0**-16)
        self.sweep_cost = 1000 + 300.0 * covariance.freedom[View.CURVE].clip(max=24).sum()

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureScorer, (self._table, self._criterion)

    @cached_property
    def _counts(self) -> Scorer:
        return self._criterion.of_counts.make_scorer(self._table.discrete)

    @cached_property
    def _of_roots(self) -> Array:
        roots = (count_family(self._table, child, []) for child in range(self._n_coded))
        return np.array(list(map(self._criterion.of_counts.score, roots)))

    def _score(self, children: Array, parent_sets: Array, wanted: Array) -> tuple[Array, Array]:
        n_coded, is_regressed = self._n_coded, wanted.copy()
        # Where all the members of a family are categories, its counts alone matter.
        is_regressed[(children < n_coded) & (parent_sets.max(axis=1) < n_coded), :n_coded] = False
        of_sets, of_additions = self._regressions.score(children, parent_sets, is_regressed)
        if len(coded := np.flatnonzero(children < n_coded)):
            asked = children[coded], parent_sets[coded], wanted[coded]
            of_sets[coded], of_additions[coded] = self._recount(
                *asked, of_sets[coded], of_additions[coded]
            )
        return round_to_grid(of_sets, self.grid), round_to_grid(of_additions, self.grid)

    def _recount(
        self,
        children: Array,
        parent_sets: Array,
        wanted: Array,
        of_sets: Array,
        of_additions: Array,
    ) -> tuple[Array, Array]:
        """Put the counts of some categories in place of their regressions on other categories."""
        n_coded, alone = self._n_coded, self._of_roots[children]
        # Sorted as unsigned, the padding comes last.
        coded_sets = np.sort(np.where(parent_sets < n_coded, parent_sets, -1).view(np.uint32)).view(
            np.int32
        )
        is_wanted = np.ascontiguousarray(wanted[:, :n_coded])
        mixed = np.flatnonzero(parent_sets.max(axis=1) >= n_coded)
        regressed, further = of_sets.copy(), np.zeros(is_wanted.shape)
        regressed[mixed], of_coded = self._regressions.score(
            children[mixed], coded_sets[mixed], is_wanted[mixed]
        )
        further[mixed] = of_additions[mixed, :n_coded] - np.where(is_wanted[mixed], of_coded, 0)
        counted = alone
        if coded_sets.max() >= 0:  # a single category is spared compiling the counts
            counted = self._counts.score_families(children, coded_sets)
        gains = of_additions[:, n_coded:] - regressed[:, None]
        of_additions[:, n_coded:] = _add_numbers(counted[:, None], gains)
        if is_wanted.any():
            counted_more = self._counts.score_additions(children, coded_sets, is_wanted)[is_wanted]
            of_additions[:, :n_coded][is_wanted] = _add_numbers(counted_more, further[is_wanted])
        return _add_numbers(counted, of_sets - regressed) - alone, of_additions - alone[:, None]

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        return self._score(children, parent_sets, np.empty((len(children), 0), bool))[0]

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        return self._score(children, parent_sets, wanted)[1]
