"""From a graph and a table with Gaussian variables to the distributions and the graph's score."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skbn._data.canonical import order_rows
from skbn._data.mixed import MixedTable
from skbn._data.table import Table, Variable
from skbn._graphs.dag import Graph
from skbn._inference.gaussian.particles import warn_of_sampling
from skbn._kernels.jit import Array
from skbn._learning.fitting import ONLY_RECORDED, fit_distributions, warn_of_unobserved_arcs
from skbn._learning.mixed_em import TO_CONVERGENCE, MixedEM
from skbn._learning.plan import Plan
from skbn._nodes.categorical import Distribution
from skbn._nodes.linear_gaussian import Regression
from skbn._scores.mixed_criteria import MixedCriterion, MixedFamilies
from skbn._scores.moments import regress, split_parents
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning


class MixedFitted(NamedTuple):
    distributions: dict[Hashable, Distribution | Regression]
    families: MixedFamilies  # with blanks, of one completion

    def score(self, criterion: MixedCriterion) -> float:
        return self.families.score(criterion)


def fit_mixed_distributions(
    plan: Plan, table: MixedTable, graph: Graph, names: Sequence[Hashable]
) -> MixedFitted:
    """Fit each variable of `table`, with its parents of each kind in the order of `names`."""
    place, first = {name: index for index, name in enumerate(names)}, table.n_discrete
    graph = [tuple(sorted(own, key=lambda parent: place[table.names[parent]])) for own in graph]
    discrete = fit_distributions(plan, table.discrete, graph[:first], names)
    distributions: dict[Hashable, Distribution | Regression] = dict(discrete.distributions)
    if not table.scales:
        return MixedFitted(distributions, MixedFamilies(discrete.families, []))
    if table.has_blanks.any():
        warn_of_unobserved_arcs(_keep_only_blanks(table), [*[()] * first, *graph[first:]])
        fit = _run_em(plan, table.take_rows(order_rows(table)), graph)
        families = MixedFamilies.measure(fit.complete(np.random.default_rng(0)), graph)
        fitted = [(own.lines, own.configurations) for own in fit.regressions.values()]
        if fit.discrete_table.n_rows != table.n_rows:  # the Gaussian variables tell of its blanks
            informed = fit_distributions(
                plan, fit.discrete_table, graph[:first], names
            ).distributions
            for name, own in discrete.distributions.items():
                if own.configurations is None and informed[name].configurations is None:
                    distributions[name] = replace(informed[name], counts=own.counts)
    else:
        families = MixedFamilies.measure(table, graph)
        fitted = [(regress(own), own.configurations) for own in families.gaussian]
    for child, (lines, configurations) in enumerate(fitted, start=first):
        distributions[table.names[child]] = _in_own_units(
            plan, table, child, graph[child], lines, configurations
        )
    return MixedFitted(distributions, families)


def _keep_only_blanks(table: MixedTable) -> Table:
    variables = (Variable(scale.name, ONLY_RECORDED) for scale in table.scales)
    codes = np.concatenate([table.discrete.codes, -np.isnan(table.values).astype(np.int16)])
    return Table((*table.discrete.variables, *variables), codes, table.weights)


def _in_own_units(
    plan: Plan, table: MixedTable, child: int, parents: Sequence[int], lines: Array, listed: Array
) -> Regression:
    given, members = split_parents(table, [*parents, child])
    if not given:
        lines, listed = lines[-1:], listed[:0]
    *above, own = (table.scales[member] for member in members)
    slopes = lines[:, 1:-1] * own.deviation / np.array([scale.deviation for scale in above])
    means = np.array([scale.mean for scale in above])
    intercepts = own.mean + lines[:, 0] * own.deviation - slopes @ means
    regression = Regression(
        tuple(table.names[parent] for parent in given),
        tuple(scale.name for scale in above),
        np.column_stack([intercepts, slopes, lines[:, -1] * own.deviation**2]),
        listed,
    )
    counts = np.array([table.total_weight])
    if given or table.has_blanks.any():
        codes = table.discrete.codes[given]
        rows = np.flatnonzero(
            (codes >= 0).all(axis=0) & ~np.isnan(table.values[members]).any(axis=0)
        )
        counts = np.bincount(
            regression.locate(codes[:, rows]), table.discrete.weights_of(rows), len(lines)
        )
    stated = (p for p in regression.parents if plan.constraints.states_direction(p, own.name))
    return replace(regression, counts=counts, stated=tuple(stated))


def _run_em(plan: Plan, table: MixedTable, graph: Graph) -> MixedEM:
    fit = MixedEM(table, graph, plan.smoothing, TO_CONVERGENCE)
    if not fit.run():
        warn(
            "The coefficients were still changing when EM stopped: the observed cells hardly "
            "determine some of them. Allow fewer parents, or drop the emptiest columns.",
            ApproximationWarning,
        )
    warn_of_sampling(fit.particles.n_sampled)
    return fit
