"""Choosing the form of a number's node, and fitting it.

An ordered node is nearly a linear regression of the number's normal score, and a shifted node is
one of its value. So these two cheap regressions tell which form has the higher likelihood.
"""

import numpy as np

from skbn._data.basis import find_basis, tally_values
from skbn._data.outline import find_outline
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.growth import Growth, Regression
from skbn._nodes.additive.ordered import OrderedNode
from skbn._nodes.additive.residuals import Residuals
from skbn._nodes.additive.scatter import LEAST_SPREAD, Part, fit_spread, measure_size
from skbn._nodes.additive.shifted import ShiftedNode
from skbn._nodes.base import Family, Node
from skbn._scores.smoothing import Smoothing

_VALUE, _SCORE = range(2)  # the forms, by what their regressions are of
_OTHER = {_VALUE: _SCORE, _SCORE: _VALUE}
_UNRESOLVED = 0.03  # of the number's spread: fifty bins cannot follow smaller residuals
_ROWS_PER_COLUMN = 4  # of a fit whose small residuals mean something
# An ordered node must lead by these nats in a row and in all, since it cannot leave the range.
_LEAD_PER_ROW, _LEAD = 0.03, 20.0
# If growth leaves less than this of the residuals, or of all the variance, both forms get to grow.
_MISFIT, _NEARLY_EXACT = 0.8, 0.02
_FEW_VALUES, _FEW_WHOLE_VALUES = 48, 20  # rounding gives back whole numbers, and no others
_OFTEN_EQUAL = 0.1  # the chance that two rows are, as with a count that has a long tail
_SPIKE_SHARE, _SPIKE_HEIGHT, _SPIKE_ROWS = 0.02, 2.0, 5.0  # the last two, over its neighbours


class AnyNumberNode(ShiftedNode):
    """The kind that a model names. Its fit is a shifted node or an ordered one."""

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Node:
        if not family.parents or not find_basis(family.table, family.child).width:
            return OrderedNode.without_effects(family)
        return _Rivals(family).fit()


class _Rivals:
    """The regressions of one number's value and of its normal score."""

    def __init__(self, family: Family) -> None:
        table, child = family.table, family.child
        self._family, self._has_ties = family, _has_ties(table, child)
        self._negentropy = find_outline(table, child).negentropy
        cells = table.cells(child)
        scores = find_basis(table, child).take(1)(cells)[:, 0]
        self._targets = np.array([pad_to_vectors(cells), pad_to_vectors(scores)])
        both = Growth(family).regress(self._targets)
        self._fits, self._are_grown = [both.keep(_VALUE), both.keep(_SCORE)], [False, False]
        self._spreads: dict[int, Part] = {}

    def fit(self) -> Node:
        form = self._choose()
        before = self._fits[form].variance
        after = self._grow(form).variance
        # That choice rested on the smooth features, and may have been one between two misfits.
        if after < max(_MISFIT * before, _NEARLY_EXACT) and self._may_lose(form):
            self._grow(_OTHER[form])
            form = self._choose()
        node = self._fit_form(form)
        if self._has_ties or not self._may_lose(form):
            return node
        # A likelihood hardly depends on a far tail or a bound, which can move a mean a long way.
        means = node.find_means(self._fits[form].blocks)
        if not self._are_worse(means, self._targets[_VALUE] - self._fits[_VALUE].residuals[0]):
            return node
        rival = self._fit_form(_OTHER[form])
        rival_means = rival.find_means(self._fits[_OTHER[form]].blocks)
        return rival if self._are_worse(means, rival_means) else node

    def _fit_form(self, form: int) -> ShiftedNode | OrderedNode:
        if form == _SCORE:
            return OrderedNode.from_regression(self._family, self._grow(_SCORE))
        return ShiftedNode.from_regression(self._family, self._grow(_VALUE), self._spread(_VALUE))

    def _grow(self, form: int) -> Regression:
        if not self._are_grown[form]:
            grown = Growth(self._family).grow(self._targets[[form]], self._fits[form])
            if grown is not self._fits[form]:
                self._spreads.pop(form, None)
            self._fits[form], self._are_grown[form] = grown, True
        return self._fits[form]

    def _spread(self, form: int) -> Part:
        if form not in self._spreads:
            self._spreads[form] = fit_spread(self._fits[form])
        return self._spreads[form]

    def _is_exact(self) -> bool:
        fit, weights = self._fits[_VALUE], self._fits[_VALUE].blocks.weights
        if fit.blocks.design.width * _ROWS_PER_COLUMN > weights.sum():  # it could fit anything
            return False
        of_all = measure_size(self._targets[_VALUE], weights)
        return measure_size(fit.residuals[0], weights) < _UNRESOLVED * of_all

    def _may_lose(self, form: int) -> bool:
        if form == _VALUE:
            return self._negentropy is not None and not self._is_exact()
        return not self._has_ties or self._fits[_SCORE].variance < _NEARLY_EXACT

    def _choose(self) -> int:
        if self._is_exact():
            return _VALUE
        if self._has_ties:
            return _SCORE
        if self._negentropy is None:  # the two regressions are the same
            return _VALUE
        lead = self._measure_entropy(_VALUE) - self._measure_entropy(_SCORE) + self._negentropy
        return _SCORE if lead > _LEAD_PER_ROW + _LEAD / self._family.table.total_weight else _VALUE

    def _measure_entropy(self, form: int) -> float:
        """Return what a row's target costs in nats, given its mean, its spread and their shape."""
        table = self._family.table
        spreads = self._spread(form).fitted[: table.n_rows]
        scaled = self._fits[form].residuals[0, : table.n_rows] * np.exp(-spreads)
        shape = Residuals.fit(scaled, table.row_weights, LEAST_SPREAD)
        # Strays cost both forms alike, but a normal score hides how far they lie.
        within = scaled.clip(*(shape.quantiles[[0, -1]] + [-1, 1] * shape.reaches))
        return float(np.average(spreads - shape.log_densities(within), weights=table.weights))

    def _are_worse(self, means: Array, others: Array) -> bool:
        """Say whether these have clearly larger errors than the others, by Mallows's Cp."""
        blocks, values = self._fits[_VALUE].blocks, self._targets[_VALUE]
        precisions = blocks.weights * np.exp(-2 * self._spread(_VALUE).fitted)
        ratio = precisions @ (values - means) ** 2 / (precisions @ (values - others) ** 2)
        return bool((ratio - 1) * self._family.table.total_weight > 2 * blocks.design.width)


def _has_ties(table: Table, variable: int) -> bool:
    """Say whether it has values that samples should repeat, as only an ordered node's do."""
    weights = tally_values(table, variable).weights
    is_whole = table.scales[variable - len(table.coded)].whole
    if len(weights) <= min(_FEW_WHOLE_VALUES if is_whole else _FEW_VALUES, table.total_weight / 2):
        return True
    if ((weights / table.total_weight) ** 2).sum() > _OFTEN_EQUAL:
        return True
    around = np.pad(weights, 1, "reflect")
    usual = _SPIKE_HEIGHT * (around[:-2] + around[2:]) / 2 + _SPIKE_ROWS
    return bool((weights > usual.clip(_SPIKE_SHARE * table.total_weight)).any())
