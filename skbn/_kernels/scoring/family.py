"""The score of one family, behind a cache."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, Work, as_index, helper, lean_kernel
from skbn._kernels.parent_sets import WIDTH_STEP, count_parents
from skbn._kernels.scoring.counting import count_family
from skbn._kernels.scoring.labels import Scratch
from skbn._kernels.scoring.scorings import Scoring, score_counted
from skbn._kernels.scoring.statistics import Statistics

UNSCORED = np.inf
_PROBES = 4  # more would lose fewer entries from a full cache, and slow down every miss
_SLOTS_PER_VARIABLE_BITS, _MOST_SLOT_BITS = 10, 20  # more slots spare recounts, and cost memory


class Cache(NamedTuple):
    """Scores by a 64-bit key: the sum of a random token for the child and one for each parent."""

    keys: Array  # uint64 (slots,): 0 if free
    scores: Array  # float64 (slots,)
    child_tokens: Array  # uint64 (variables,)
    parent_tokens: Array  # uint64 (1 + variables,): the first is 0, for the padding


class Engine(NamedTuple):
    """All that one thread needs to score families."""

    statistics: Statistics
    scratch: Scratch
    scoring: Scoring
    cache: Cache


def new_cache(n_variables: int) -> Cache:
    n_slots = 2 ** min(_SLOTS_PER_VARIABLE_BITS + n_variables.bit_length(), _MOST_SLOT_BITS)
    tokens = np.random.PCG64(0).random_raw(2 * n_variables + 1)
    tokens[n_variables] = 0
    return Cache(
        np.zeros(n_slots, np.uint64), np.empty(n_slots), tokens[:n_variables], tokens[n_variables:]
    )


@helper
def find_slot(
    cache: Cache,
    child: int,
    parents: Array,  # int32 (parents,)
) -> tuple[int, bool]:
    """Return the family's slot, now claimed, and whether its score was there already.

    When a neighbourhood is full an entry is overwritten, which bounds the memory and costs only a
    recount.
    """
    keys, key = cache.keys, cache.child_tokens[child]
    for place in range(len(parents)):
        key += cache.parent_tokens[parents[place] + 1]
    mask = np.uint64(len(keys) - 1)
    slot = key & mask
    for probe in range(_PROBES):
        slot = (key + np.uint64(probe)) & mask
        if keys[slot] == key:
            return slot, True
        if keys[slot] == 0:
            break
    keys[slot] = key
    return slot, False


@lean_kernel
def look_up_families(
    cache: Cache,
    children: Array,  # int64 (families,)
    parent_sets: Array,  # int32 (families, width): padded
    out: Out,  # float64 (families,): the scores, or UNSCORED
) -> int:
    """Return how many are not in the cache's first slot for them. In a genetic search few are."""
    keys, scores, n_unscored = cache.keys, cache.scores, 0
    for family in range(len(children)):
        key = cache.child_tokens[as_index(children[family])]
        for first in range(0, parent_sets.shape[1], WIDTH_STEP):
            for column in range(WIDTH_STEP):
                parent = parent_sets[family, as_index(first + column)]
                key += cache.parent_tokens[as_index(parent + 1)]
        slot = key & np.uint64(len(keys) - 1)
        out[family] = scores[slot] if keys[slot] == key else UNSCORED
        n_unscored += keys[slot] != key
    return n_unscored


@lean_kernel
def count_unscored(
    engine: Engine,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    are_additions: bool,
    members: Work,  # int32 (width + 1,)
    scores: InOut,  # float64 (sets, 1), or (sets, variables) of additions: UNSCORED is replaced
) -> None:
    statistics, scratch, cache = engine.statistics, engine.scratch, engine.cache
    for base in range(len(children)):
        for added in range(scores.shape[1]):
            if scores[base, added] != UNSCORED:
                continue
            child, size = children[base], count_parents(parent_sets[base])
            for place in range(size):
                members[place] = parent_sets[base, place]
            members[size] = added
            parents = members[: size + are_additions]
            slot, is_found = find_slot(cache, child, parents)
            if not is_found:
                n_cells, n_observed = count_family(statistics, scratch, child, parents)
                cache.scores[slot] = score_counted(
                    engine.scoring,
                    statistics.n_states,
                    scratch,
                    child,
                    parents,
                    n_cells,
                    n_observed,
                )
            scores[base, added] = cache.scores[slot]
