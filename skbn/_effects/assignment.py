"""How the treatment was assigned, and the weights of the residuals that undo that."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skbn._data.basis import find_basis
from skbn._data.table import Table
from skbn._effects.responses import Roles, regress
from skbn._kernels.jit import Array
from skbn._nodes.base import Outcomes

LEAST_CHANCE = 0.02  # a smaller propensity is too rough to divide by
_MOST_TRENDS = 2  # the first features of a number: its normal score and its value


class Propensities(NamedTuple):
    """Of a treatment that is a category. All arrays are (values, rows)."""

    chances: Array
    has_value: Array

    def weigh(self, weights: Array, treated: int | None) -> Array:
        """Return, up to a factor, what makes each value's rows stand for the population."""
        return self.has_value / np.maximum(self._odds(treated), LEAST_CHANCE)

    def find_reach(self, treated: int | None) -> Array:
        """Return how much of each row those weights stand for, from 0 to 1."""
        return (self._odds(treated) / LEAST_CHANCE).clip(max=1)

    def _odds(self, treated: int | None) -> Array:
        return self.chances if treated is None else self.chances / self.chances[treated]


class Doses(NamedTuple):
    """Of a continuous treatment, seen through a few smooth features."""

    surprises: Array  # (features, rows): less what the covariates predict of them
    at_values: Array  # (values, features)
    in_rows: Array  # (features, rows)
    below: Array  # (values, rows): the chance of a lower dose

    def simplify(self, curves: Array, tolerances: Array) -> tuple["Doses", Array]:
        """Drop the bends, which add variance, if the curves (values, outcomes) need none.

        Keeping just some of them would leave the choice out of the interval. Also return what the
        curves have beyond the kept features, which is chance.
        """
        for size in range(1, _MOST_TRENDS + 1):
            features = np.column_stack([np.ones(len(curves)), self.at_values[:, :size]])
            misfits = curves - features @ np.linalg.lstsq(features, curves)[0]
            if (misfits.std(axis=0) <= tolerances).all():
                kept = self.surprises[:size], self.at_values[:, :size], self.in_rows[:size]
                return Doses(*kept, self.below), misfits
        return self, np.zeros(curves.shape)

    def weigh(self, weights: Array, treated: int | None) -> Array:
        """Regress on the surprises, and read the slopes off at each value."""
        shares = weights / weights.sum()
        surprises = self.surprises - (self.surprises @ shares)[:, None]
        inverse = np.linalg.pinv((surprises * shares) @ surprises.T, hermitian=True)
        return 1 + (self.at_values - self.in_rows @ shares) @ inverse @ surprises

    def find_reach(self, treated: int | None) -> Array:
        # A curve that all rows share reaches further than a state does.
        return (np.minimum(self.below, 1 - self.below) / LEAST_CHANCE**2).clip(max=1)


def fit_assignment(table: Table, roles: Roles, folds: Array, cells: Array) -> Propensities | Doses:
    """`cells` are the values of the treatment that are asked about."""
    given = table.cells(roles.treatment)
    if roles.treatment < len(table.coded):
        chances = np.empty((len(cells), table.n_rows))
        for members, outcomes in _predict(table, roles, folds):
            chances[:, members] = np.exp(outcomes.log_masses[cells.astype(np.int64)])
        return Propensities(chances, given == cells[:, None])
    basis = find_basis(table, roles.treatment)
    expected, below = np.empty((basis.width, table.n_rows)), np.empty((len(cells), table.n_rows))
    for members, (doses, log_masses, *_) in _predict(table, roles, folds):
        masses, features = np.exp(log_masses), basis(doses.ravel()).T.reshape(-1, *doses.shape)
        expected[:, members] = (features * masses).sum(axis=1)
        below[:, members] = [(masses * (np.sign(cell - doses) + 1) / 2).sum(0) for cell in cells]
    in_rows = basis(given).T
    return Doses(in_rows - expected, basis(cells), in_rows, below)


def _predict(table: Table, roles: Roles, folds: Array) -> Iterator[tuple[Array, Outcomes]]:
    for fold in range(folds.max() + 1):
        node = regress(table.take(np.flatnonzero(folds != fold)), roles.treatment, roles.covariates)
        members = np.flatnonzero(folds == fold)
        outcomes = node.list_outcomes(table.take(members).numbered(), 2)
        assert outcomes is not None
        yield members, outcomes
