"""From a plan and a table to the rules and the scorer of a search."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import numpy as np

from skbn._data.table import Table
from skbn._kernels.search.rules import Rules
from skbn._learning.plan import Plan
from skbn._scores.criteria import Criterion
from skbn._scores.experiments import ExperimentScorer, ExperimentTest, ShrinkingExperimentScorer
from skbn._scores.protocol import RegrowthScorer, Scorer, ShrinkingScorer
from skbn._scores.scorers import RoutedScorer
from skbn._search.monitor import Monitor
from skbn._search.parallel import Threads
from skbn._search.problem import Problem

_LARGEST_GAIN = 1024  # nats per row that no edge can gain, even under the smallest prior


def find_penalty(plan: Plan, table: Table) -> float:
    if plan.arc_penalty is not None:
        return plan.arc_penalty
    if not table.coded:  # the odds against an edge, if a variable has about four
        return max(0.0, math.log(len(table.names) / 4))
    # More variables offer more chance dependencies. docs/benchmarks.md has the evidence.
    return max(2.0, math.log(len(table.names) / 6))


def prices_out_edges(plan: Plan, table: Table) -> bool:
    """Say whether the penalty is beyond any gain. It would then only swamp a search's sums."""
    return find_penalty(plan, table) > _LARGEST_GAIN * max(table.total_weight, table.n_rows)


def make_rules(plan: Plan, table: Table, grid: float = 0.0) -> Rules:
    constraints, kinds = plan.constraints, plan.model.list_kinds(table)
    distinct = list(dict.fromkeys(kinds))
    places = [distinct.index(kind) for kind in kinds]
    accepted = np.array([[child.accepts(parent) for parent in distinct] for child in distinct])
    caps = np.full(len(kinds), constraints.max_parents, np.int64)
    if constraints.is_usual:
        caps = np.minimum(caps, [kind.usual_max_parents for kind in kinds])
    is_possible = accepted[places][:, places]
    if table.is_set is not None:  # no row tells of the parents of a variable that was always set
        is_possible = np.ascontiguousarray(is_possible & ~table.is_set.all(axis=1, keepdims=True))
    allowed, required = constraints.as_matrices(table.names, is_possible, caps)
    allowed |= required
    for place, kind in enumerate(kinds):
        if kind.rows_per_parent:
            caps[place] = min(caps[place], max(int(table.total_weight / kind.rows_per_parent), 1))
    caps = np.maximum(np.minimum(caps, len(kinds) - 1), required.sum(axis=1))
    is_limited = plan.criterion == "auto" and kinds[0].has_configurations
    max_configurations = table.total_weight if is_limited else math.inf
    penalty = find_penalty(plan, table)
    if prices_out_edges(plan, table):
        allowed, penalty = required, 0.0
    elif grid > 0:
        penalty = round(penalty / grid) * grid
    return Rules(
        allowed, required, table.n_states, caps, int(caps.max()), max_configurations, penalty
    )


def _make_scorer(criteria: list[Criterion], has_blocks: bool, table: Table) -> Scorer:
    """`criteria` are those of the first variable and of the last."""
    last = criteria[1].make_scorer(table)
    return RoutedScorer(table, criteria[0], last) if has_blocks else last


@contextmanager
def pose(
    plan: Plan, table: Table, rng: np.random.Generator, began: float, deadline: float
) -> Iterator[Problem]:
    """Set up the search of a table without missing values, and clear up after it."""
    model, kinds = plan.model, plan.model.list_kinds(table)
    blocks = np.array([not kinds[0].accepts(kind) for kind in kinds], np.int64)
    make_scorer = partial(
        _make_scorer, [plan.criteria[kind] for kind in (kinds[0], kinds[-1])], bool(blocks.any())
    )
    scorer = last = make_scorer(table)
    if isinstance(scorer, RoutedScorer):
        last = scorer.last
    tester, offset, regrowth = model.make_tester(table), 0.0, None
    if table.scales and isinstance(last, RegrowthScorer):
        offset = last.offset
        # It scores all its children on the same rows.
        regrowth = None if table.was_set[last.first_child :].any() else last
    if table.is_set is not None:
        shrinks = isinstance(scorer, ShrinkingScorer)
        scorer = (ShrinkingExperimentScorer if shrinks else ExperimentScorer)(
            table, make_scorer, scorer
        )
        tester = ExperimentTest(table, model.make_tester)
    may_choose_penalty = model.may_choose_penalty(table, plan.criteria)
    rules = make_rules(plan, table, scorer.grid)
    if plan.arc_penalty is None:
        is_barred = model.mark_implausible(table, scorer) & ~rules.required
        rules = rules._replace(allowed=rules.allowed & ~is_barred)
    with (
        closing(Monitor(plan.title, began, deadline)) as monitor,
        closing(Threads(plan.n_jobs)) as threads,
    ):
        yield Problem(
            table.names,
            plan.constraints,
            scorer,
            tester,
            rules,
            rng,
            monitor,
            threads,
            blocks,
            regrowth,
            plan.arc_penalty is None and may_choose_penalty,
            offset,
            table.total_weight,
            model.is_thorough,
        )
