"""From a graph and a table to the network's nodes and the graph's score."""

import math
import time
from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skbn._data.table import Table
from skbn._graphs.dag import Graph, list_edges
from skbn._inference.choice import choose_steps, has_exact_steps
from skbn._inference.em import TO_CONVERGENCE, FittingSteps, prepare_rows, run_em
from skbn._learning.missingness import find_effective_shares
from skbn._learning.pacing import run_paced
from skbn._learning.plan import Plan
from skbn._learning.starts import choose_start, list_hidden
from skbn._limits import check_size
from skbn._nodes.base import Family, Node
from skbn._nodes.definition import amend
from skbn._search.parallel import Threads
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_SEED = 0  # fixed, so that the graph and the table alone settle the nodes and the score
# A state is worth a warning if it is this common, and chance would have left it this many rows.
_COMMON_SHARE, _NO_CHANCE_ROWS = 0.05, 20


class Fitted(NamedTuple):
    nodes: dict[Hashable, Node]
    families: list[Family]  # to score by; with missing values, of one completion


class _Attempt(NamedTuple):
    nodes: Iterable[Node]
    completed: Table
    steps: FittingSteps | None = None
    has_converged: bool = True


def is_slow_to_fit(plan: Plan, table: Table) -> bool:
    """Say whether the nodes take many passes over the rows, and not one."""
    return bool(table.has_missing.any()) or not has_exact_steps(plan.model.list_kinds(table))


def fit_nodes(
    plan: Plan,
    table: Table,
    graph: Graph,
    names: Sequence[Hashable],
    rng: np.random.Generator,
    deadline: float = math.inf,
) -> Fitted:
    """Fit each variable of `table`, with its parents in the order of `names`.

    `rng` is only for the starts of hidden variables.
    """
    place = {name: index for index, name in enumerate(names)}
    graph = [tuple(sorted(parents, key=lambda p: place[table.names[p]])) for parents in graph]
    families = scored = plan.model.list_families(table, graph)
    kinds = plan.model.choose_kinds(table, graph)
    shares, used_share = find_effective_shares(table), 1.0
    fitted = _fit_each(plan, kinds, families)
    if is_slow_to_fit(plan, table):
        work = partial(_fit_slowly, plan, graph, kinds, rng, deadline)
        attempt, used_share = run_paced(work, table, deadline, "fit the parameters to")
        fitted, completed = attempt.nodes, attempt.completed
        if attempt.steps:
            _warn_of_em(attempt, deadline)
        if table.has_missing.any():
            _warn_of_unobserved_edges(table, graph)
            if used_share < 1:  # the sample stands for all the rows
                weights = completed.row_weights / used_share
                completed = replace(completed, weights=weights)
            scored = plan.model.list_families(completed, graph)
    nodes, n_stored, hidden = {}, 0, list_hidden(plan, table)
    is_searched = _mark_searched(plan, table)
    for name, family, node in zip(table.names, families, fitted, strict=True):
        n_stored += node.size
        check_size(name, n_stored)
        of_members = [shares[v] for v in (family.child, *family.parents) if v in shares]
        if used_share < 1 or of_members:
            node = amend(node, effective_share=used_share * min(of_members, default=1.0))
        node = node.publish(family)
        stated = tuple(p for p in node.parents if plan.constraints.states_direction(p, name))
        settled = tuple(
            table.names[p] for p in family.parents if table.settles_direction(p, family.child)
        )
        node = amend(
            node,
            stated=stated,
            settled=settled,
            is_hidden=family.child in hidden,
            is_searched=is_searched[family.child],
            tier=plan.constraints.tiers.get(name),
        )
        nodes[name] = node
    return Fitted(nodes, scored)


def _mark_searched(plan: Plan, table: Table) -> list[bool]:
    if plan.search is None or not table.names:
        return [False] * len(table.names)
    allowed, required = plan.constraints.among(table.names).as_matrices(table.names)
    return (allowed & ~required).max(axis=1).tolist()


def _fit_each(plan: Plan, kinds: list[type[Node]], families: list[Family]) -> Iterable[Node]:
    """Tables are fitted one by one, so that too many probabilities are refused early."""
    # Where the kinds agree, the fit and the score share the family's statistics.
    pairs = zip(kinds, families, strict=True)
    chosen = [
        scored if kind is scored.kind else replace(scored, kind=kind) for kind, scored in pairs
    ]
    with closing(Threads(1 if has_exact_steps(kinds) else plan.n_jobs)) as threads:
        yield from threads.map(lambda family: family.kind.fit(family, plan.smoothing), chosen)


def _fit_slowly(
    plan: Plan,
    graph: Graph,
    kinds: list[type[Node]],
    rng: np.random.Generator,
    deadline: float,
    table: Table,
) -> _Attempt:
    if not table.has_missing.any():
        return _Attempt(list(_fit_each(plan, kinds, plan.model.list_families(table, graph))), table)
    rows = prepare_rows(table)
    if list_hidden(plan, rows):
        steps = choose_start(plan, rows, graph, kinds, rng, deadline)
    else:
        steps = choose_steps(rows, graph, kinds, plan.smoothing, TO_CONVERGENCE)
    has_converged = run_em(steps, np.random.default_rng(_SEED), deadline)
    nodes, completed = steps.list_nodes(), steps.complete(np.random.default_rng(_SEED))
    return _Attempt(nodes, completed, steps, has_converged)


def _warn_of_em(attempt: _Attempt, deadline: float) -> None:
    assert attempt.steps
    if not attempt.has_converged:
        cause = (
            "the observed cells hardly determine some of them. Allow fewer parents, or drop the "
            "emptiest columns"
        )
        if time.perf_counter() >= deadline:
            cause = "max_time had run out"
        warn(f"The parameters were still changing when EM stopped: {cause}.", ApproximationWarning)
    attempt.steps.warn_of_approximations()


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
                name = table.names[missing]
                state = table.coded[other].states[unseen_shares.argmax()]
                remedy = (
                    f", or if its absence means something, pass missing={{{name!r}: 'category'}}"
                )
                warn(
                    f"{name!r} is missing wherever {table.names[other]!r} is {state!r}, so what "
                    "the edge between them says of such rows is a guess. Forbid the edge"
                    f"{remedy if missing < n_coded else ''}.",
                    ApproximationWarning,
                )
