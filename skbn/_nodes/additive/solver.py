"""Minimising a regression's loss, under ridges that are learned from the same rows."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.effort import THOROUGH, Effort

# Each round revises the ridges, so only the last is worth many steps.
_STEPS_PER_ROUND = 6
_PER_PARAMETER = 0.01  # what a rough Hessian adds to the tolerance; chance alone gains 0.5
# In parameters: how much the usual ridges count for a level, and the level's factor for each group.
_TRUST_IN_USUAL, _TRUST_IN_LEVEL = 4.0, 0.5
_MANY, _MOST_TRUST = 20, 10.0  # coefficients of a level, which may raise the latter to so much
_SETTLED = 0.3  # the change of a ridge's logarithm, below which another revision changes little


class Prior(NamedTuple):
    """Each group scales its usual ridges by one factor, which is similar within a level."""

    groups: Array  # int64 (parameters,): -1 where the usual ridge is kept
    levels: Array  # int64 (parameters,)
    usual: Array  # float64 (parameters,): the ridges


class Loss(ABC):
    """Minus the log-likelihood of the training rows."""

    prior: Prior

    @abstractmethod
    def thin(self) -> "Loss | None":
        """Return that of a small share of the rows, if that is still many."""

    @abstractmethod
    def differentiate(self, point: Array) -> tuple[float, Array]:
        """Return its value, which is infinite at a point that is not allowed, and its gradient."""

    @abstractmethod
    def measure_curvature(self, point: Array, is_final: bool) -> tuple[Array, Array]:
        """Return the two factors of a `Curvature`: from some of the rows, unless it is final."""


class _Continued(Loss):
    """The loss of further rows, plus a quadratic that stands for the earlier ones (Laplace's)."""

    def __init__(self, loss: Loss, fitted: Array, known: Curvature) -> None:
        self._loss, self._fitted, self._known, self.prior = loss, fitted, known, loss.prior
        # At the earlier minimum, the rows pulled just as hard as the ridges.
        self._pull = -known.ridges.repeat(len(known.of_columns)) * fitted

    def thin(self) -> None:
        return None

    def differentiate(self, point: Array) -> tuple[float, Array]:
        value, gradient = self._loss.differentiate(point)
        change = point - self._fitted
        known = self._known
        bend = (known.of_rows @ change.reshape(len(known.ridges), -1) @ known.of_columns).ravel()
        return value + (self._pull + bend / 2) @ change, gradient + self._pull + bend

    def measure_curvature(self, point: Array, is_final: bool) -> tuple[Array, Array]:
        """A sum of Kronecker products is none, so this takes one with the same partial traces."""
        parts = (
            self._loss.measure_curvature(point, is_final),
            (self._known.of_rows, self._known.of_columns),
        )
        of_rows = np.sum([rows * columns.trace() for rows, columns in parts], axis=0)
        of_columns = np.sum([columns * rows.trace() for rows, columns in parts], axis=0)
        return of_rows, of_columns / max(of_columns.trace(), 1e-300)


def minimise_further(loss: Loss, fitted: Array, known: Curvature) -> tuple[Array, Curvature]:
    """Go on from a fit to other rows, which had this minimum and this curvature."""
    both = _Continued(loss, fitted, known)
    curvature = Curvature(*both.measure_curvature(fitted, False), known.ridges)
    return _alternate(both, fitted, curvature, THOROUGH._replace(most_descents=1))


def minimise(loss: Loss, point: Array, effort: Effort) -> tuple[Array, Curvature]:
    if thinned := loss.thin():
        point, rough = minimise(thinned, point, effort)
        curvature = Curvature(*loss.measure_curvature(point, False), rough.ridges)
    else:
        of_rows, of_columns = loss.measure_curvature(point, False)
        curvature = Curvature(of_rows, of_columns, loss.prior.usual[:: len(of_columns)])
    return _alternate(loss, point, curvature, effort)


def _alternate(
    loss: Loss, point: Array, curvature: Curvature, effort: Effort
) -> tuple[Array, Curvature]:
    """Take turns at descending and at revising the ridges."""
    for n_descents in range(1, effort.most_descents + 1):
        point, gained_share = _descend(loss, point, curvature, _STEPS_PER_ROUND, effort.tolerance)
        is_final = gained_share < effort.worth_descending or n_descents == effort.most_descents
        curvature = Curvature(*loss.measure_curvature(point, is_final), curvature.ridges)
        curvature = revise_ridges(loss.prior, point, curvature, effort.n_revisions)
        if is_final:
            break
    return _descend(loss, point, curvature, effort.last_steps, effort.tolerance)[0], curvature


def _find_slack(curvature: Curvature) -> float:
    return _PER_PARAMETER * curvature.size if len(curvature.of_columns) > 1 else 0.0


def revise_ridges(prior: Prior, point: Array, curvature: Curvature, n_revisions: int) -> Curvature:
    """Apply MacKay's rule: a ridge is the number of settled parameters over their square sum."""
    n_columns = len(curvature.of_columns)
    groups, levels, usual = (field[::n_columns] for field in prior)
    if (groups < 0).all():
        return curvature
    pull = np.zeros(len(point))
    for _ in range(n_revisions):
        point = point + curvature.solve(pull)  # where the last revision has moved the minimum
        settled = curvature.count_settled()
        squares = usual * (point.reshape(-1, n_columns) ** 2).sum(axis=1)
        of_levels = np.bincount(levels, settled)[levels], np.bincount(levels, squares)[levels]
        factors = (of_levels[0] + _TRUST_IN_USUAL) / (of_levels[1] + _TRUST_IN_USUAL)
        of_groups = [np.bincount(groups + 1, each)[groups + 1] for each in (settled, squares)]
        trust = _find_trust(levels, settled, squares, n_columns)
        factors = (of_groups[0] + trust) / (of_groups[1] + trust / factors)
        ridges = np.where(groups < 0, usual, usual * factors)
        pull = (curvature.ridges - ridges).repeat(n_columns) * point
        has_settled = np.abs(np.log(ridges / curvature.ridges)).max() < _SETTLED
        curvature = replace(curvature, ridges=ridges)
        if has_settled:
            break
    return curvature


def _find_trust(levels: Array, settled: Array, squares: Array, n_columns: int) -> Array:
    """Trust a level's factor the more, the more its many coefficients look like normal draws.

    Otherwise each of many weak effects would be shrunk by its own noise.
    """
    trust = np.full(len(levels), _TRUST_IN_LEVEL)
    for level in np.flatnonzero(np.bincount(levels) >= _MANY).tolist():
        is_in = (levels == level) & (settled > 0)
        if squares[is_in].any():
            sizes = squares[is_in] / settled[is_in]
            # The variance of their prior variances, over the square of the mean one.
            unevenness = np.mean(sizes**2) / np.mean(sizes) ** 2 / (1 + 2 / n_columns) - 1
            trust[levels == level] = max(1 / max(unevenness, 1 / _MOST_TRUST), _TRUST_IN_LEVEL)
    return trust


def _descend(
    loss: Loss, point: Array, curvature: Curvature, n_steps: int, tolerance: float
) -> tuple[Array, float]:
    """Take steps of L-BFGS from the `curvature`. Also return the share of the loss they gain."""
    ridges = curvature.ridges.repeat(len(curvature.of_columns))

    def penalised(at: Array) -> tuple[float, Array]:
        value, gradient = loss.differentiate(at)
        return value + ridges @ at**2 / 2, gradient + ridges * at

    value, gradient = penalised(point)
    first_value, history = max(value, 1e-300), list[tuple[Array, Array]]()
    length = 1.0  # a share of the full step, which stays short for a while after one that failed
    for _ in range(n_steps):
        step = -_apply_inverse(gradient, history, curvature)
        if -step @ gradient / 2 < tolerance + _find_slack(curvature):
            break
        length = min(3 * length, 1.0)
        step *= length
        while True:
            new_value, new_gradient = penalised(point + step)
            promised = -step @ gradient
            if new_value <= value - 0.01 * promised:
                break
            if not promised > 1e-3 * tolerance:
                return point, 1 - value / first_value
            step, length = step / 4, length / 4
        if (change := new_gradient - gradient) @ step > 0:
            history.append((step, change))
        point, value, gradient = point + step, new_value, new_gradient
    return point, 1 - value / first_value


def _apply_inverse(
    gradient: Array, history: list[tuple[Array, Array]], curvature: Curvature
) -> Array:
    """`history` holds each step so far, and the change of the gradient over it."""
    overlaps = []
    for step, change in reversed(history):
        overlaps.append(step @ gradient / (step @ change))
        gradient = gradient - overlaps[-1] * change
    direction = curvature.solve(gradient)
    for (step, change), overlap in zip(history, reversed(overlaps), strict=True):
        direction += (overlap - change @ direction / (step @ change)) * step
    return direction
