"""From a graph and a table to the network's distributions and the graph's score."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.table import MISSING, Table
from skbn._graphs.dag import Graph, list_edges
from skbn._inference.discrete.em import TO_CONVERGENCE, ExpectationMaximisation
from skbn._learning.blanks import prepare_rows
from skbn._learning.plan import Plan
from skbn._nodes.categorical import Distribution
from skbn._scores.criteria import Criterion
from skbn._scores.families import FamilyCounts, count_families
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_SEED = 0  # fixed, so that the graph and the table alone settle the probabilities and the score
# A state is worth a warning if it is this common, and random blanks would have left this many rows.
_COMMON_SHARE, _NO_CHANCE_ROWS = 0.05, 20
ONLY_RECORDED = ("recorded",)  # the states of a Gaussian variable, where only its blanks matter


class Fitted(NamedTuple):
    distributions: dict[Hashable, Distribution]
    families: list[FamilyCounts]  # with blanks, of one completion

    def score(self, criterion: Criterion) -> float:
        return math.fsum(map(criterion.score, self.families))


def fit_distributions(plan: Plan, table: Table, graph: Graph, names: Sequence[Hashable]) -> Fitted:
    """Fit each variable of `table`, with its parents in the order of `names`."""
    place = {name: index for index, name in enumerate(names)}
    graph = [tuple(sorted(own, key=lambda parent: place[table.names[parent]])) for own in graph]
    if table.has_blanks.any():
        warn_of_unobserved_arcs(table, graph)
        fit = _run_em(plan, table, graph)
        probabilities, observed = fit.probabilities(), fit.observed
        families = count_families(fit.complete(np.random.default_rng(_SEED)), graph)
    else:
        observed = families = count_families(table, graph)
        probabilities = list(map(plan.smoothing.probabilities, families))
    distributions = {}
    for child, (name, states, bins) in enumerate(table.variables):
        parents = tuple(table.names[parent] for parent in graph[child])
        configurations, counts = observed[child].configurations, observed[child].all_lines
        stated = tuple(p for p in parents if plan.constraints.states_direction(p, name))
        distributions[name] = Distribution(
            states, parents, probabilities[child], configurations, bins, counts, stated
        )
    return Fitted(distributions, families)


def warn_of_unobserved_arcs(table: Table, graph: Graph) -> None:
    """Warn where one end of an arc is always blank in a common state of the other."""
    counts = table.count_states()
    for parent, child in list_edges(dict(enumerate(graph))):
        for blank, other in (child, parent), (parent, child):
            if not table.has_blanks[blank]:
                continue
            rows = (table.codes[blank] != MISSING) & (table.codes[other] != MISSING)
            is_seen = np.bincount(table.codes[other, rows], minlength=table.n_states[other]) > 0
            unseen_shares = np.where(is_seen, 0, counts[other][:-1]) / table.total_weight
            expected_rows = unseen_shares.max() * (1 - table.blank_shares[blank]) * table.n_rows
            if unseen_shares.max() >= _COMMON_SHARE and expected_rows >= _NO_CHANCE_ROWS:
                name = table.names[blank]
                state = table.variables[other].states[unseen_shares.argmax()]
                remedy = f", or if the blank means something, pass missing={{{name!r}: 'category'}}"
                if table.variables[blank].states == ONLY_RECORDED:
                    remedy = ""
                warn(
                    f"{name!r} is blank wherever {table.names[other]!r} is {state!r}, so what the "
                    f"arc between them says of such rows is a guess. Forbid the edge{remedy}.",
                    ApproximationWarning,
                )


def _run_em(plan: Plan, table: Table, graph: Graph) -> ExpectationMaximisation:
    fit = ExpectationMaximisation(prepare_rows(table), graph, plan.smoothing, TO_CONVERGENCE)
    if not fit.run(np.random.default_rng(_SEED)):
        warn(
            "The probabilities were still changing when EM stopped: the observed cells hardly "
            "determine some of them. Allow fewer parents, or drop the emptiest columns.",
            ApproximationWarning,
        )
    if fit.posteriors.n_costly:
        warn(
            f"{fit.posteriors.n_costly:,} rows lack too many cells to sum them out exactly, so "
            "their part in the probabilities is estimated by sampling.",
            ApproximationWarning,
        )
    return fit
