"""Beam search for the parent sets that are worth keeping."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.search.pools import drop_dominated, extend_sets, take_distinct
from skbn._kernels.search.rules import Rules
from skbn._model.scores.scorer import Scorer, find_width, pad
from skbn._search.exact import MAX_EXACT_VARIABLES

# Budgets are in the unit of `estimate_sweep_cost`, for all variables together.
_LEVEL_BUDGET = 7e7
_ALL_PAIRS_BUDGET = 6e7
_ALL_SETS_BUDGET = 1e7
_WIDTHS = 8, 24
_SINGLES_KEPT = 64
_ADDITIONS_KEPT = 12
_SLACK = 4.0


class Families(NamedTuple):
    """Parent sets of several variables, with their penalised scores."""

    children: Array
    sets: Array
    scores: Array

    def take(self, chosen: Array) -> "Families":
        return Families(*(field.take(chosen, axis=0) for field in self))

    def rank(self) -> Array:
        """Return the order by child, then from the best score down; ties keep their order."""
        by_score = np.argsort(-self.scores, kind="stable")
        return by_score[np.argsort(self.children[by_score].astype(np.uint16), kind="stable")]


def join(parts: Sequence[Families]) -> Families:
    return Families(*map(np.concatenate, zip(*parts, strict=True)))


def prune(parts: Sequence[Families]) -> Families:
    """Return the sets, ranked, that beat all their subsets among `parts`."""
    joined = join(parts)
    ranked = joined.take(joined.rank())
    signatures, kept = np.empty((2, len(ranked.sets)), np.int64)
    return ranked.take(kept[: drop_dominated(ranked.children, ranked.sets, signatures, kept)])


def rate(
    scorer: Scorer, rules: Rules, children: Sequence[int], sets: Sequence[Sequence[int]]
) -> Families:
    padded = pad(sets, find_width(rules.max_parents))
    return Families(
        np.array(children, np.int64), padded, scorer.score(children, padded, rules.arc_penalty)
    )


def extend(
    scorer: Scorer, rules: Rules, bases: Families, floors: Array, n_kept: int
) -> tuple[Families, Array]:
    """Return the `n_kept` best additions to each base above its floor, and the base of each."""
    scores = np.full((len(floors), n_kept), -np.inf)
    sets = np.empty((*scores.shape, bases.sets.shape[1]), np.int32)
    work = np.empty(scorer.n_variables), np.empty(n_kept, np.int64)
    extend_sets(
        scorer.engine,
        scorer.sweeper,
        rules,
        bases.children,
        bases.sets,
        floors,
        *work,
        sets,
        scores,
    )
    found = np.flatnonzero(scores > -np.inf)
    origins = found // n_kept
    return Families(
        bases.children[origins], sets.reshape(-1, sets.shape[2]).take(found, 0), scores.take(found)
    ), origins


class Level(NamedTuple):
    """One step of the search, which adds a parent to each set in the beam."""

    n_kept: int  # additions per set
    width: int  # sets in the next beam
    slack: float  # how far they may score below the best set that they were built from


def estimate_sweep_cost(scorer: Scorer) -> float:
    """Roughly the nanoseconds that extending one set takes. It must not depend on the machine."""
    n_lanes, mean_states = scorer.n_states.sum(), np.minimum(scorer.n_states, 8).mean()
    return 3000 + scorer.n_rows * (2 + n_lanes / 200) + n_lanes * 2 * mean_states**2


def plan_levels(scorer: Scorer, max_parents: int) -> list[Level]:
    """Try every set, or every pair, while that is cheap: only so are pure interactions found."""
    n_others, cost = scorer.n_variables - 1, estimate_sweep_cost(scorer) * scorer.n_variables
    width = int(np.clip(_LEVEL_BUDGET / cost, *_WIDTHS))
    levels = [Level(_ADDITIONS_KEPT, width, _SLACK)] * max_parents
    levels[:1] = [level._replace(n_kept=min(n_others, _SINGLES_KEPT)) for level in levels[:1]]
    for size in range(1, max_parents):
        n_sets = math.comb(n_others, size)
        if scorer.n_variables > MAX_EXACT_VARIABLES and n_sets * cost > (
            _ALL_PAIRS_BUDGET if size == 1 else _ALL_SETS_BUDGET
        ):
            return levels
        levels[size - 1] = Level(n_others, n_sets, np.inf)
    return levels[:-1] + [level._replace(n_kept=n_others) for level in levels[-1:]]


def search_beam(
    scorer: Scorer,
    rules: Rules,
    levels: list[Level],
    deadlines: tuple[float, float],
    children: Sequence[int],
) -> Families:
    """Grow sets from each child's required parents, one parent per level.

    The wall clock's `deadlines` end the levels after the first, and then the first too.
    """
    required = [np.flatnonzero(rules.required[child]).tolist() for child in children]
    beam = rate(scorer, rules, children, required)
    parts, to_beat = [beam], beam.scores
    for depth, level in enumerate(levels):
        if not len(to_beat) or time.time() >= deadlines[depth == 0]:
            break
        slack = level.slack if depth < len(levels) - 1 else 0.0
        found, origins = extend(scorer, rules, beam, to_beat - slack, level.n_kept)
        inherited = to_beat[origins]
        parts.append(found.take(np.flatnonzero(found.scores > inherited)))
        if depth < len(levels) - 1:
            ranking, kept = found.rank(), np.empty(len(origins), np.int64)
            chosen = ranking[kept[: take_distinct(*found.take(ranking), level.width, kept)]]
            beam, to_beat = found.take(chosen), np.maximum(found.scores, inherited)[chosen]
    return prune(parts)
