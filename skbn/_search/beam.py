"""Beam search for the parent sets that are worth keeping."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._kernels.search.pools import choose_best, drop_dominated, keep_best_additions
from skbn._search.exact import MAX_EXACT_VARIABLES
from skbn._search.problem import Objective

# Budgets are in the unit of a scorer's `sweep_cost`, for all variables together. Each of these
# constants buys a more thorough search with time.
_LEVEL_BUDGET = 7e7  # sets the width of the beam
_ALL_PAIRS_BUDGET = 6e7  # within it, every pair of parents is tried
_ALL_SETS_BUDGET = 1e7  # and within this, every larger set
_LEAST_WIDTH, _MOST_WIDTH = 8, 24
_QUICK_WIDTHS = 8, 6, 3  # for one parent, two, and more
_SINGLES_KEPT = 64  # of one variable's possible first parents
_ADDITIONS_KEPT = 12  # of each set's possible further ones
_SLACK = 4.0  # nats that a set may lose and stay in the beam, since a next parent may redeem it
# One call of the scorer is long enough to hide Python, and short enough for deadlines and Ctrl-C.
_COST_PER_CALL, _SCORES_PER_CALL = 3e7, 2**17


class Families(NamedTuple):
    """Parent sets of several variables, with their fitness."""

    children: Array
    sets: Array
    fitness: Array

    def take(self, chosen: Array) -> "Families":
        return Families(*(field.take(chosen, axis=0) for field in self))

    def rank(self) -> Array:
        """Return the order by child, then from the fittest down; ties keep their order."""
        by_fitness = np.argsort(-self.fitness, kind="stable")
        return by_fitness[np.argsort(self.children[by_fitness].astype(np.uint16), kind="stable")]


def join(parts: Sequence[Families]) -> Families:
    return Families(*map(np.concatenate, zip(*parts, strict=True)))


def prune(parts: Sequence[Families]) -> Families:
    """Return the sets, ranked, that beat all their subsets among `parts`."""
    joined = join(parts)
    ranked = joined.take(joined.rank())
    signatures, kept = np.empty((2, len(ranked.sets)), np.int64)
    return ranked.take(kept[: drop_dominated(ranked.children, ranked.sets, signatures, kept)])


def list_families(
    objective: Objective, children: Sequence[int], sets: Sequence[Sequence[int]]
) -> Families:
    """Their fitness is NaN until `rate` or `extend` finds it."""
    padded = pad(sets, objective.rules.max_parents)
    return Families(np.array(children, np.int64), padded, np.full(len(sets), np.nan))


def rate(objective: Objective, families: Families, part: slice = slice(None)) -> Families:
    children, sets, fitness = (field[part] for field in families)
    if np.isnan(fitness[-1:]).any():
        fitness[:] = objective.fitness(children, sets)
    return families


def _count_sets_per_call(objective: Objective, bases: Families) -> int:
    """Allow for the worst: as many occupied cells as there can be, each split by every state."""
    scorer, n_states = objective.scorer, objective.rules.n_states
    n_members = 1 + np.count_nonzero(bases.sets.max(axis=0) >= 0)
    n_cells = min(float(n_states.max()) ** n_members, scorer.n_rows)
    cost = scorer.sweep_cost + n_cells * n_states.sum()
    return max(int(min(_COST_PER_CALL / cost, _SCORES_PER_CALL / len(n_states))), 1)


def extend(
    objective: Objective,
    bases: Families,
    to_beat: Array | None,
    slack: float,
    n_kept: int,
    deadline: float,
) -> tuple[Families, Array]:
    """Return the `n_kept` best additions to each base that are within `slack` of beating it.

    Also return the base of each. Without `to_beat`, the bases are rated here, which after their
    additions costs nothing. Those that are left at the wall clock's `deadline` get none.
    """
    fitness = np.full((len(bases.sets), n_kept), -np.inf)
    sets = np.empty((*fitness.shape, bases.sets.shape[1]), np.int32)
    step, work = _count_sets_per_call(objective, bases), np.empty(n_kept, np.int64)
    for start in range(0, len(fitness), step):
        if time.time() >= deadline:
            break
        part = slice(start, start + step)
        additions = objective.additions(bases.children[part], bases.sets[part])
        floors = (rate(objective, bases, part).fitness if to_beat is None else to_beat)[
            part
        ] - slack
        keep_best_additions(bases.sets[part], additions, floors, work, sets[part], fitness[part])
    rate(objective, bases)
    found = np.flatnonzero(fitness > -np.inf)
    origins, found_sets = found // n_kept, sets.reshape(-1, sets.shape[2]).take(found, axis=0)
    return Families(bases.children[origins], found_sets, fitness.take(found)), origins


class BeamStep(NamedTuple):
    """One step of the search, which adds a parent to each set in the beam."""

    n_kept: int  # additions per set
    width: int  # sets in the next beam
    slack: float  # how far they may score below the best set that they were built from
    screens: bool = False  # whether the beam also takes the single parents of `_is_screened`


def plan_levels(objective: Objective, is_quick: bool, tries_all: bool = True) -> list[BeamStep]:
    """Try every set, or every pair, while that is cheap: only so are pure interactions found.

    A quick plan has a narrower beam, and screens the pairs if any variable may be the child.
    """
    rules = objective.rules
    n_variables, max_parents = len(rules.n_states), rules.max_parents
    n_others, cost = n_variables - 1, objective.scorer.sweep_cost * n_variables
    widths = [max(int(min(_LEVEL_BUDGET / cost, _MOST_WIDTH)), _LEAST_WIDTH)] * max_parents
    if is_quick:
        widths = [_QUICK_WIDTHS[min(depth, len(_QUICK_WIDTHS) - 1)] for depth in range(max_parents)]
    levels = [BeamStep(_ADDITIONS_KEPT, width, _SLACK) for width in widths]
    levels[:1] = [level._replace(n_kept=min(n_others, _SINGLES_KEPT)) for level in levels[:1]]
    is_free = not rules.required.any() and rules.allowed.sum() == n_variables * n_others
    for size in range(1, max_parents):
        n_sets = math.comb(n_others, size)
        budget = _ALL_PAIRS_BUDGET if size == 1 else _ALL_SETS_BUDGET
        if n_sets * cost > budget and not (tries_all and n_variables <= MAX_EXACT_VARIABLES):
            if size == 2 and is_quick and is_free:
                levels[0] = levels[0]._replace(width=widths[0], screens=True)
            return levels
        levels[size - 1] = BeamStep(n_others, n_sets, np.inf)
    return levels[:-1] + [level._replace(n_kept=n_others) for level in levels[-1:]]


def _is_screened(singles: Families) -> Array:
    """Mark a quarter of the single parents, so that extending them tries every three variables.

    Of any three, two are both even or both odd, and the lower of those is tried as the child.
    """
    distances = singles.sets[:, 0] - singles.children
    return (distances > 0) & (distances % 2 == 0)


def find_interactions(families: Families, n_variables: int) -> list[tuple[int, int]]:
    """Return (child, parent) for the pairs of parents in `families` that help only together."""
    sizes = np.count_nonzero(families.sets >= 0, axis=1)
    singles, pairs = (families.take(np.flatnonzero(sizes == size)) for size in (1, 2))
    helps_alone = np.zeros((n_variables, n_variables), bool)
    helps_alone[singles.children, singles.sets[:, 0]] = True
    is_pure = ~helps_alone[pairs.children[:, None], pairs.sets[:, :2]].any(axis=1)
    pure = zip(pairs.children[is_pure].tolist(), pairs.sets[is_pure, :2].tolist(), strict=True)
    return sorted({(child, parent) for child, parents in pure for parent in parents})


def search_beam(
    objective: Objective,
    levels: list[BeamStep],
    deadlines: tuple[float, float],
    children: Sequence[int],
) -> Families:
    """Grow sets from each child's required parents, one parent per level.

    The wall clock's `deadlines` end the levels after the first, and then the first too.
    """
    required = [np.flatnonzero(objective.rules.required[child]).tolist() for child in children]
    beam = list_families(objective, children, required)
    parts, to_beat = [beam], None
    for depth, level in enumerate(levels):
        deadline = deadlines[1] if depth == 0 else deadlines[0]
        if not len(beam.sets) or time.time() >= deadline:
            break
        slack = level.slack if depth < len(levels) - 1 else 0.0
        found, origins = extend(objective, beam, to_beat, slack, level.n_kept, deadline)
        inherited = (beam.fitness if to_beat is None else to_beat)[origins]
        parts.append(found.take(np.flatnonzero(found.fitness > inherited)))
        if depth < len(levels) - 1:
            kept = np.empty(len(origins), np.int64)
            chosen = kept[: choose_best(*found, level.width, kept)]
            if level.screens:
                chosen = np.union1d(chosen, np.flatnonzero(_is_screened(found)))
            beam = found.take(chosen)
            to_beat = np.maximum(beam.fitness, inherited[chosen])
    rate(objective, parts[0])
    return prune(parts)
