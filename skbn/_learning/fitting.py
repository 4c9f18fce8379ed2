"""From a graph and a table to the network's nodes and the graph's score."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph, list_edges
from skbn._inference.choice import choose_steps
from skbn._inference.steps import TO_CONVERGENCE
from skbn._learning.em import prepare_rows, run_em
from skbn._learning.missingness import find_effective_shares
from skbn._learning.plan import Plan
from skbn._limits import check_size
from skbn._nodes.base import Family, Node
from skbn._nodes.definition import amend
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_SEED = 0  # fixed, so that the graph and the table alone settle the nodes and the score
# A state is worth a warning if it is this common, and chance would have left it this many rows.
_COMMON_SHARE, _NO_CHANCE_ROWS = 0.05, 20


class Fitted(NamedTuple):
    nodes: dict[Hashable, Node]
    families: list[Family]  # to score by; with missing values, of one completion


def fit_nodes(plan: Plan, table: Table, graph: Graph, names: Sequence[Hashable]) -> Fitted:
    """Fit each variable of `table`, with its parents in the order of `names`."""
    place = {name: index for index, name in enumerate(names)}
    graph = [tuple(sorted(parents, key=lambda p: place[table.names[p]])) for parents in graph]
    families = scored = plan.model.list_families(table, graph)
    fitted: Iterable[Node] = (family.kind.fit(family, plan.smoothing) for family in families)
    if table.has_missing.any():
        _warn_of_unobserved_edges(table, graph)
        fitted, completed = _fit_by_em(plan, table, graph)
        scored = plan.model.list_families(completed, graph)
    nodes, n_stored, shares = {}, 0, find_effective_shares(table)
    for name, family, node in zip(table.names, families, fitted, strict=True):
        n_stored += node.size
        check_size(name, n_stored)
        share = np.fmin.reduce(shares[[family.child, *family.parents]])
        if not np.isnan(share) and "effective_share" in vars(node):
            node = amend(node, effective_share=float(share))
        node = node.publish(family)
        stated = tuple(p for p in node.parents if plan.constraints.states_direction(p, name))
        nodes[name] = amend(node, stated=stated) if stated else node
    return Fitted(nodes, scored)


def _fit_by_em(plan: Plan, table: Table, graph: Graph) -> tuple[list[Node], Table]:
    kinds = plan.model.list_kinds(table)
    steps = choose_steps(prepare_rows(table), graph, kinds, plan.smoothing, TO_CONVERGENCE)
    if not run_em(steps, np.random.default_rng(_SEED)):
        warn(
            "The parameters were still changing when EM stopped: the observed cells hardly "
            "determine some of them. Allow fewer parents, or drop the emptiest columns.",
            ApproximationWarning,
        )
    steps.warn_of_approximations()
    return steps.list_nodes(), steps.complete(np.random.default_rng(_SEED))


def _warn_of_unobserved_edges(table: Table, graph: Graph) -> None:
    """Warn where one end of an edge is always missing in a common state of the other."""
    n_coded = len(table.coded)
    for parent, child in list_edges(dict(enumerate(graph))):
        for missing, other in (child, parent), (parent, child):
            if other >= n_coded or not table.has_missing[missing]:
                continue
            rows = table.is_observed(missing) & table.is_observed(other)
            is_seen = np.bincount(table.codes[other, rows], minlength=table.n_states[other]) > 0
            unseen_shares = (
                np.where(is_seen, 0, table.state_counts[other][:-1]) / table.total_weight
            )
            n_expected = unseen_shares.max() * (1 - table.missing_shares[missing]) * table.n_rows
            if unseen_shares.max() >= _COMMON_SHARE and n_expected >= _NO_CHANCE_ROWS:
                name, state = (
                    table.names[missing],
                    table.coded[other].states[unseen_shares.argmax()],
                )
                remedy = (
                    f", or if its absence means something, pass missing={{{name!r}: 'category'}}"
                )
                warn(
                    f"{name!r} is missing wherever {table.names[other]!r} is {state!r}, so what "
                    "the edge between them says of such rows is a guess. Forbid the edge"
                    f"{remedy if missing < n_coded else ''}.",
                    ApproximationWarning,
                )
