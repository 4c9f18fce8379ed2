"""Regressions of the outcome, each judged on the rows that it has not seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._nodes.additive.choice import AnyNumberNode
from skbn._nodes.additive.softmax import SoftmaxNode
from skbn._nodes.base import Family, Node
from skbn._scores.smoothing import Smoothing

_FEWEST_IN_AN_ARM = 30  # rows, for a regression of its own


class Roles(NamedTuple):
    """The numbers of the variables in a table."""

    treatment: int
    outcome: int
    covariates: tuple[int, ...]


def regress(table: Table, child: int, parents: tuple[int, ...]) -> Node:
    kind = SoftmaxNode if child < len(table.coded) else AnyNumberNode
    return kind.fit(Family(kind, table, child, parents), Smoothing("backoff", 1.0))


class Responses:
    """The outcome's mean, or its probabilities, under any value of the treatment.

    One regression has the treatment as a parent, which suits effects that vary little. Each state
    of the treatment also has its own, and held-out rows say how far to trust that.
    """

    def __init__(self, table: Table, roles: Roles, folds: Array) -> None:
        self._treatment, self._fits = roles.treatment, list[tuple[Node, dict[int, Node]]]()
        table = replace(table, target=roles.outcome)  # a propensity gains nothing by a longer fit
        treated, is_coded = table.cells(roles.treatment), roles.treatment < len(table.coded)
        for fold in range(folds.max() + 1):
            known = table.take(np.flatnonzero(folds != fold))
            of_arms = {}
            for code in range(table.n_states[roles.treatment] if is_coded else 0):
                arm = np.flatnonzero((folds != fold) & (treated == code))
                if len(arm) >= _FEWEST_IN_AN_ARM and roles.covariates:
                    of_arms[code] = regress(table.take(arm), roles.outcome, roles.covariates)
            joint = regress(known, roles.outcome, (*roles.covariates, roles.treatment))
            self._fits.append((joint, of_arms))
        self._trust = dict[float, float]()  # in the regression of each state
        self._learn_trust(table, roles, folds)

    def _learn_trust(self, table: Table, roles: Roles, folds: Array) -> None:
        for code in {code for _, of_arms in self._fits for code in of_arms}:
            arm = np.flatnonzero(table.cells(roles.treatment) == code)
            rows, answers = table.take(arm), []
            for trust in 0.0, 1.0:
                self._trust[code] = trust
                answers.append(self.predict_held_out(rows, folds[arm], code))
            gaps, errors = answers[1] - answers[0], list_cells(rows, roles.outcome) - answers[0]
            slope = (gaps * errors @ rows.row_weights).sum() / (
                (gaps**2 @ rows.row_weights).sum() + 1e-300
            )
            self._trust[code] = float(np.clip(slope, 0, 1))

    def _predict(self, fold: int, rows: Table, cells: Array | float) -> Array:
        (joint, of_arms), rows = self._fits[fold], rows.copy().numbered()
        rows[self._treatment][:] = cells
        found = joint.expect(rows)
        for code, node in of_arms.items():
            if self._trust.get(code) and len(arm := np.flatnonzero(rows[self._treatment] == code)):
                found[:, arm] += self._trust[code] * (node.expect(rows.take(arm)) - found[:, arm])
        return found

    def predict_held_out(self, rows: Table, folds: Array, cells: Array | float) -> Array:
        """Return (states or 1, rows), for training rows whose treatment is set to the `cells`."""
        cells, order = np.broadcast_to(cells, rows.n_rows), np.argsort(folds, kind="stable")
        parts = []
        for fold in np.unique(folds).tolist():
            members = np.flatnonzero(folds == fold)
            parts.append(self._predict(fold, rows.take(members), cells[members]))
        return np.hstack(parts)[:, order.argsort()]

    def predict(self, rows: Table, cell: float) -> Array:
        """As above, for any rows."""
        return np.mean([self._predict(fold, rows, cell) for fold in range(len(self._fits))], axis=0)


def list_cells(table: Table, variable: int) -> Array:
    """Return (states or 1, rows): the indicators of its states, or its values."""
    cells = table.cells(variable)
    if variable < len(table.coded):
        return (cells == np.arange(table.n_states[variable])[:, None]).astype(float)
    return cells[None]
