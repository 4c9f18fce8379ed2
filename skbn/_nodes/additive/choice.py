"""Choosing the form of a number's node by its likelihood, and fitting it."""

from dataclasses import dataclass

import numpy as np

from skbn._data.basis import find_basis, tally_values
from skbn._data.outline import find_outline
from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.growth import Growth, Regression
from skbn._nodes.additive.number import NumberNode
from skbn._nodes.additive.ordered import OrderedNode
from skbn._nodes.additive.residuals import Residuals
from skbn._nodes.additive.scatter import LEAST_SPREAD, Part, fit_spread, measure_size
from skbn._nodes.additive.shifted import ShiftedNode
from skbn._nodes.base import Family, Node
from skbn._scores.smoothing import Smoothing

K = dict(lead=.03, force=0, re=.8, cp=2)
_VALUE, _SCORE = range(2)  # the forms, by what their regressions are of
_NEARLY_EXACT = 0.02  # of the variance
_UNRESOLVED = 0.03  # of the number's spread: fifty bins cannot follow smaller residuals
# An ordered node must lead by these nats in a row and in all, since it cannot leave the range.
_LEAD_PER_ROW, _LEAD = 0.03, 20.0
_FEW_VALUES, _FEW_WHOLE_VALUES = 48, 20  # rounding gives back whole numbers, and no others
_SPIKE_SHARE, _SPIKE_HEIGHT, _SPIKE_ROWS = 0.02, 2.0, 5.0  # the last two, over its neighbours


@dataclass(frozen=True, eq=False, kw_only=True)
class AnyNumberNode(NumberNode):
    """The kind that a model names. Its fit is a shifted node or an ordered one."""

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Node:
        table, child = family.table, family.child
        basis, cells = find_basis(table, child), table.cells(child)
        if not family.parents or not basis.width:
            return OrderedNode.without_effects(family)
        # The value, and the normal score, on which an ordered node is nearly linear.
        targets = np.array([pad_to_vectors(cells), pad_to_vectors(basis(cells)[:, 0])])
        both = Growth(family).regress(targets)
        fits = [both.keep(_VALUE), both.keep(_SCORE)]
        form = _choose_form(table, child, fits)
        before, fits[form] = fits[form].variance, Growth(family).grow(targets[[form]], fits[form])
        # The first choice rested on the smooth features, and may have been one between two misfits.
        other = _VALUE + _SCORE - form
        if fits[form].variance < max(K['re'] * before, _NEARLY_EXACT) and _may_win(table, child, other, fits):
            fits[other] = Growth(family).grow(targets[[other]], fits[other])
            form = _choose_form(table, child, fits)
        if form == _SCORE and _has_ties(table, child):
            return OrderedNode.from_regression(family, fits[_SCORE])
        spread = fit_spread(fits[_VALUE].blocks, fits[_VALUE].residuals[0])
        if form == _SCORE:
            node = OrderedNode.from_regression(family, fits[_SCORE])
            if not _misses_means(node.find_means(fits[_SCORE].blocks) - targets[_VALUE], fits[_VALUE], spread):
                return node
            fits[_VALUE] = Growth(family).grow(targets[[_VALUE]], both.keep(_VALUE))
            spread = fit_spread(fits[_VALUE].blocks, fits[_VALUE].residuals[0])
        return ShiftedNode.from_regression(family, fits[_VALUE], spread)


def _misses_means(errors: Array, fit: Regression, spread: Part) -> bool:
    """Say whether least squares has clearly smaller errors, by Mallows's Cp.

    The likelihood of an ordered node hardly depends on a far tail, where much of a mean can lie.
    """
    precisions = fit.blocks.weights * np.exp(-2 * spread.fitted)
    theirs = precisions @ fit.residuals[0] ** 2
    excess = (precisions @ errors**2 / theirs - 1) * fit.blocks.weights.sum()
    return bool(excess > K['cp'] * len(fit.gram) + 4)


def _may_win(table: Table, child: int, form: int, fits: list[Regression]) -> bool:
    if form == _SCORE:
        return find_outline(table, child).negentropy is not None and not _is_exact(table, child, fits[_VALUE])
    return not _has_ties(table, child) or fits[_SCORE].variance < _NEARLY_EXACT


def _is_exact(table: Table, child: int, fit: Regression) -> bool:
    cells, weights = table.cells(child), fit.blocks.weights
    return measure_size(fit.residuals[0], weights) < _UNRESOLVED * measure_size(cells, table.row_weights)


def _choose_form(table: Table, child: int, fits: list[Regression]) -> int:
    if K['force']: return K['force'] - 1
    if _is_exact(table, child, fits[_VALUE]):
        return _VALUE
    if _has_ties(table, child):
        return _SCORE
    if (negentropy := find_outline(table, child).negentropy) is None:
        return _VALUE
    lead = _measure_entropy(fits[_VALUE]) - _measure_entropy(fits[_SCORE]) + negentropy
    K['lastlead'] = lead
    return _SCORE if lead > K['lead'] + _LEAD / table.total_weight else _VALUE


def _has_ties(table: Table, variable: int) -> bool:
    """Say whether it has values that samples should repeat, as only an ordered node's do."""
    weights = tally_values(table, variable).weights
    is_whole = table.scales[variable - len(table.coded)].whole
    if len(weights) <= min(_FEW_WHOLE_VALUES if is_whole else _FEW_VALUES, table.total_weight / 2):
        return True
    around = np.pad(weights, 1, "reflect")
    usual = _SPIKE_HEIGHT * (around[:-2] + around[2:]) / 2 + _SPIKE_ROWS
    return bool((weights > usual.clip(_SPIKE_SHARE * table.total_weight)).any())


def _measure_entropy(fit: Regression) -> float:
    """Return what a row's target costs in nats, given its mean, its spread and their shape."""
    weights, spreads = fit.blocks.weights, fit_spread(fit.blocks, fit.residuals[0]).fitted
    scaled, is_real = fit.residuals[0] * np.exp(-spreads), weights > 0
    shape = Residuals.fit(scaled[is_real], weights[is_real], LEAST_SPREAD)
    # Strays cost both forms alike, but a normal score hides how far they lie.
    within = scaled.clip(*(shape.quantiles[[0, -1]] + [-1, 1] * shape.reaches))
    return float(np.average(spreads - shape.log_densities(within), weights=weights))
