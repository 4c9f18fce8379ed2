"""The doubly robust estimate: a regression's means, corrected by its weighted residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from skbn._data.table import Table
from skbn._effects.assignment import Doses, Propensities, fit_assignment
from skbn._effects.responses import Responses, Roles, list_cells
from skbn._inference.sampling.guessing import guess_missing
from skbn._kernels.jit import Array
from skbn._learning.clusters import find_design_effects

_N_FOLDS, _FOLDS_OF_MANY, _MANY_ROWS = 5, 3, 2000
_N_COMPLETIONS = 5
_FEWEST_GROUPS = 10  # with fewer, their spread is too rough a measure of the error
_LEAST_RISK = 1e-12


class Trial(NamedTuple):
    """What the held-out fits say of one completion of the rows."""

    responses: Responses
    assignment: Propensities | Doses
    means: Array  # (values, states or 1, rows)
    residuals: Array  # (states or 1, rows)


class Levels(NamedTuple):
    """The outcome's mean, or its probabilities, under each value of the treatment."""

    means: Array  # (values, states or 1)
    influences: Array  # (values, states or 1, rows): what each row adds to their error
    doubts: Array  # as `means`: the standard error of guesses for rows that no weights reach
    corrections: Array  # as `means`: the part that the residuals add


class Study(NamedTuple):
    """The rows of a table, as far as an effect needs them. The arrays have an entry for each."""

    trials: list[Trial]
    treated: int | None  # the place of the value whose rows are the population, unless all are
    weights: Array
    n_cases: Array  # independent ones that each row counts
    origins: Array  # the numbers of the user's rows
    groups: Array | None

    @classmethod
    def run(
        cls,
        table: Table,
        roles: Roles,
        cells: Array,
        treated: int | None,
        units: Array | None,
        rng: np.random.Generator,
    ) -> tuple["Study", Table]:
        """The table's groups are its origins, and `units` gives each of those a group.

        Also return the first completion of the table.
        """
        n_folds = _N_FOLDS if table.total_weight < _MANY_ROWS else _FOLDS_OF_MANY
        are_counts = not (table.row_weights % 1).any()
        if are_counts and table.weights is not None and units is None:
            table = _split_counts(table, n_folds)
        origins, weights = table.groups, table.row_weights
        assert origins is not None
        groups = None if units is None else np.unique(units[origins], return_inverse=True)[1]
        if groups is not None and groups.max() + 1 < _FEWEST_GROUPS:
            raise ValueError(f"groups must have {_FEWEST_GROUPS} or more distinct values.")
        if groups is not None:  # or else the regressions would learn each group by heart
            table = replace(table, weights=weights / find_design_effects(table, groups)[groups])
        trials, first = [], None
        for _ in range(_N_COMPLETIONS if table.has_missing.any() else 1):
            completed = guess_missing(table, rng) if table.has_missing.any() else table
            folds = _deal(completed.cells(roles.treatment), origins, groups, n_folds, rng)
            trials.append(_run_trial(completed, roles, folds, cells))
            first = first or completed
        n_cases = weights if are_counts else np.ones(table.n_rows)
        return cls(trials, treated, weights, n_cases, origins, groups), first or table

    def count_fewest(self, is_chosen: Array) -> float:
        """Return the chosen cases of the rarer of the two values, or in a quarter of the doses."""
        cases, assignment = self.n_cases * is_chosen, self.trials[0].assignment
        if isinstance(assignment, Doses):
            return float(cases.sum() / 4)
        return float((assignment.has_value[:2] @ cases).min())

    def predict(self, rows: Table, pair: Array) -> Array:
        """Return (states or 1, rows): their own effects, with the correction that all share."""
        effects = []
        for trial in self.trials:
            first, second = (trial.responses.predict(rows, cell) for cell in pair)
            corrections = self.find_levels(trial).corrections
            effects.append(second - first + (corrections[1] - corrections[0])[:, None])
        return np.mean(effects, axis=0)

    def find_population(self, trial: Trial, is_chosen: Array | bool = True) -> Array:
        """Return the share of each row in the population."""
        weights = self.weights * is_chosen
        if self.treated is not None:
            assert isinstance(trial.assignment, Propensities)
            weights = weights * trial.assignment.has_value[self.treated]
        return weights / weights.sum()

    def weigh(self, trial: Trial, is_chosen: Array | bool = True) -> Array:
        """Return (values, rows): the share of each row's residual in the correction."""
        weights = self.weights * is_chosen
        shares = weights * trial.assignment.weigh(weights, self.treated)
        return shares / shares.sum(axis=1, keepdims=True).clip(1e-300)

    def find_levels(self, trial: Trial, is_chosen: Array | bool = True) -> Levels:
        population, shares = self.find_population(trial, is_chosen), self.weigh(trial, is_chosen)
        plain, corrections = trial.means @ population, shares @ trial.residuals.T
        influences = (trial.means - plain[..., None]) * population
        influences += (trial.residuals - corrections[..., None]) * shares[:, None]
        unreached = 1 - trial.assignment.find_reach(self.treated) @ population
        spreads = np.sqrt(np.average(trial.residuals**2, axis=1, weights=self.weights))
        return Levels(plain + corrections, influences, np.outer(unreached, spreads), corrections)

    def combine(
        self, factors: Array, level: float, is_chosen: Array | bool = True, in_logs: bool = False
    ) -> Array:
        """Return (3, states or 1): a sum of the levels or of their logarithms, and its bounds."""
        estimates, variances = [], []
        for trial in self.trials:
            means, influences, doubts, _ = self.find_levels(trial, is_chosen)
            means = means.clip(_LEAST_RISK) if in_logs else means
            slopes = factors[:, None] / (means if in_logs else np.ones(means.shape))
            estimates.append(factors @ (np.log(means) if in_logs else means))
            variance, n_units = self._sum_squares(
                (slopes[..., None] * influences).sum(0), is_chosen
            )
            variances.append(variance + ((slopes * doubts) ** 2).sum(axis=0))
        # Rubin's rules, with Satterthwaite's degrees of freedom.
        estimate, within, n_trials = np.mean(estimates, 0), np.mean(variances, 0), len(self.trials)
        between = (n_trials + 1) * np.var(estimates, axis=0) / max(n_trials - 1, 1)
        share = between / (within + between + 1e-300)
        freedom = 1 / ((1 - share) ** 2 / (n_units - 1) + share**2 / max(n_trials - 1, 1))
        reach = stats.t.ppf((1 + level) / 2, freedom) * np.sqrt(within + between)
        return np.array([estimate, estimate - reach, estimate + reach])

    def _sum_squares(self, influences: Array, is_chosen: Array | bool) -> tuple[Array, float]:
        """Return the variances, and the number of independent units behind them."""
        if self.groups is None:
            squares, n_units = influences**2 @ (1 / self.n_cases), (self.n_cases * is_chosen).sum()
        else:
            squares = np.array([(np.bincount(self.groups, row) ** 2).sum() for row in influences])
            n_units = np.count_nonzero(np.bincount(self.groups, self.weights * is_chosen))
        if n_units < 2:
            raise ValueError("An interval needs two or more independent rows or groups.")
        return squares * n_units / (n_units - 1), n_units


def _split_counts(table: Table, n_folds: int) -> Table:
    """Return rows that share the cases of each row among the folds."""
    parts = (table.row_weights[:, None] + np.arange(n_folds)) // n_folds
    return replace(table.take(np.nonzero(parts)[0]), weights=parts[parts > 0])


def _deal(
    doses: Array, origins: Array, groups: Array | None, n_folds: int, rng: np.random.Generator
) -> Array:
    """Return each row's fold. The values of the treatment are spread evenly, and no group is."""
    if groups is not None:
        doses = np.bincount(groups, doses) / np.bincount(groups)
        return (np.lexsort([rng.random(len(doses)), doses]).argsort() % n_folds)[groups]
    return np.lexsort([rng.random(origins.max() + 1)[origins], doses]).argsort() % n_folds


def _run_trial(table: Table, roles: Roles, folds: Array, cells: Array) -> Trial:
    responses = Responses(table, roles, folds)
    means = np.array([responses.predict_held_out(table, folds, cell) for cell in cells])
    as_given = responses.predict_held_out(table, folds, table.cells(roles.treatment))
    residuals = list_cells(table, roles.outcome) - as_given
    assignment = fit_assignment(table, roles, folds, cells)
    if isinstance(assignment, Doses):
        errors = residuals.std(axis=1) / np.sqrt(table.total_weight)
        curves = np.average(means, axis=2, weights=table.weights)
        assignment, misfits = assignment.simplify(curves, errors)
        means -= misfits[..., None]
    return Trial(responses, assignment, means, residuals)
