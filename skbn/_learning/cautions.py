"""Warnings that a fitted network says what its model allows, and not what the rows do."""

from collections.abc import Sequence

import numpy as np

from skbn._data.table import Table
from skbn._learning.plan import Plan
from skbn._nodes.base import Family
from skbn._nodes.linear_gaussian import GaussianNode
from skbn._schema.quantities import MOST_CATEGORIES
from skbn._validation import quote_some, warn
from skbn.exceptions import ModelWarning

_FALSE_ALARMS = 1e-3  # the chance of any among all the pairs
_MOST_ROWS = 1000  # enough to see a share of a tenth
# A value is a spike if it fills the first share, or the second and many times a typical value's.
_LARGE_SHARE, _SMALL_SHARE, _TIMES_TYPICAL = 0.4, 0.15, 20


def warn_of_barred_edges(plan: Plan, families: Sequence[Family]) -> None:
    """Name the dependent pairs for which the user bars one direction, and the model the other."""
    constraints, barred = plan.constraints, []
    if not (families and (constraints.tiers or constraints.order or constraints.forbidden)):
        return
    table = families[0].whole
    names, tester = table.names, plan.model.make_tester(table)
    for family in families:
        child = names[family.child]
        causes = [
            other.child
            for other in families
            if not family.kind.accepts(other.kind)
            and constraints.objection(child, names[other.child])
            and not constraints.objection(names[other.child], child)
        ]
        if causes:
            p_values = tester.find_p_values(family.child, family.parents, np.array(causes))
            barred += [
                (p, f"{names[c]!r} → {child!r}") for p, c in zip(p_values, causes, strict=True)
            ]
    if clear := [edge for p, edge in sorted(barred) if p < _FALSE_ALARMS / len(barred)]:
        warn(
            f"The constraints leave only the directions {', '.join(clear[:5])}, and this model "
            "lets no continuous variable cause a category. These pairs depend on each other, but "
            'have no edge. Use continuous_model="additive", or bin the causes by naming them in '
            "n_bins.",
            ModelWarning,
        )


def _has_spike(weights: np.ndarray) -> bool:
    share, stands_out = weights.max() / weights.sum(), weights.max() / np.median(weights)
    return share > _LARGE_SHARE or (share > _SMALL_SHARE and stands_out > _TIMES_TYPICAL)


def warn_of_spikes(plan: Plan, table: Table, families: Sequence[Family]) -> None:
    """Name the Gaussian variables of which one value fills much of the column."""
    spiked, rows = [], np.arange(0, table.n_rows, 1 + table.n_rows // _MOST_ROWS)
    for family in families:
        if family.kind is GaussianNode:
            name, cells = table.names[family.child], table.cells(family.child)[rows]
            is_known = ~np.isnan(cells)
            values, places = np.unique(cells[is_known], return_inverse=True)
            weights = np.bincount(places, table.weights_of(rows[is_known]), 1)
            is_short_scale = name in plan.options.measurements and len(values) <= MOST_CATEGORIES
            is_judged = len(values) > 1 and len(places) > 2 * MOST_CATEGORIES and not is_short_scale
            if is_judged and _has_spike(weights):
                spiked.append(name)
    if spiked:
        warn(
            f"One value fills much of each of these columns: {quote_some(spiked)}. A normal "
            "distribution cannot follow that, so probabilities can be far off. Use "
            'continuous_model="additive", or bin them by naming them in n_bins.',
            ModelWarning,
        )
