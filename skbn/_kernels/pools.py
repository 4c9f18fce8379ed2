"""Finding the parent sets of one variable that are worth keeping.

A pool is a matrix of sorted parent sets, padded with -1, and their penalised scores, best first.
No set in it has a subset that scores as well.
"""

import numpy as np

from skbn._kernels.family import Engine, count_parents, score_family
from skbn._kernels.jit import Array, helper, kernel
from skbn._kernels.rules import Rules, rate_additions
from skbn._kernels.sweep import Sweeper


@helper
def _copy_set(source: Array, out: Array) -> None:
    for index in range(len(out)):
        out[index] = source[index] if index < len(source) else -1


@helper
def _write_union(parents: Array, added: int, out: Array) -> None:
    _copy_set(parents, out)
    place = len(parents)
    while place and out[place - 1] > added:
        out[place] = out[place - 1]
        place -= 1
    out[place] = added


@helper
def _is_subset(small: Array, large: Array) -> bool:
    place = 0
    for member in small:
        if member < 0:
            break
        while place < len(large) and large[place] != member:
            place += 1
        if place == len(large):
            return False
    return True


@helper
def _best_above(scores: Array, floor: float, out: Array) -> int:
    """List the highest scores above `floor`, best first, as far as `out` has room."""
    found = 0
    for variable in range(len(scores)):
        if scores[variable] > floor:
            found = min(found + 1, len(out))
            place = found - 1
            while place and scores[out[place - 1]] < scores[variable]:
                out[place] = out[place - 1]
                place -= 1
            out[place] = variable
            if found == len(out):
                floor = scores[out[found - 1]]
    return found


@kernel
def _rank(scores: Array) -> Array:
    """Return the indices from the highest score down, by a stable merge sort."""
    size = len(scores)
    ranking, merged = np.empty(size, np.int64), np.empty(size, np.int64)
    for index in range(size):
        ranking[index] = index
    run = 1
    while run < size:
        for start in range(0, size, 2 * run):
            middle, stop = min(start + run, size), min(start + 2 * run, size)
            left, right = start, middle
            for place in range(start, stop):
                if right == stop or (
                    left < middle and scores[ranking[left]] >= scores[ranking[right]]
                ):
                    merged[place] = ranking[left]
                    left += 1
                else:
                    merged[place] = ranking[right]
                    right += 1
        ranking, merged = merged, ranking
        run *= 2
    return ranking


@kernel
def prune_pool(sets: Array, scores: Array) -> tuple[Array, Array]:
    """Sort the sets, and drop each that an earlier one is a subset of."""
    kept_sets, kept_scores = np.empty(sets.shape, np.int32), np.empty(len(sets), np.float64)
    signatures, n_kept = np.empty(len(sets), np.int64), 0
    for entry in _rank(scores):
        signature = 0
        for member in sets[entry]:
            signature |= 1 << (member & 63) if member >= 0 else 0
        kept = n_kept - 1
        while kept >= 0 and (
            signatures[kept] & ~signature or not _is_subset(kept_sets[kept], sets[entry])
        ):
            kept -= 1
        if kept < 0:
            _copy_set(sets[entry], kept_sets[n_kept])
            kept_scores[n_kept], signatures[n_kept] = scores[entry], signature
            n_kept += 1
    return kept_sets[:n_kept], kept_scores[:n_kept]


@kernel
def extend_sets(
    engine: Engine,
    sweeper: Sweeper,
    rules: Rules,
    child: int,
    bases: Array,
    floors: Array,
    n_kept: int,
) -> tuple[Array, Array, Array]:
    """Return the `n_kept` best additions to each base that beat its floor.

    Also returns their scores, and the index of the base that each came from.
    """
    n_variables, capacity = len(rules.allowed), len(bases) * n_kept
    sets, scores = np.empty((capacity, bases.shape[1]), np.int32), np.empty(capacity, np.float64)
    origins, best = np.empty(capacity, np.int64), np.empty(n_kept, np.int64)
    wanted, rated = np.empty(n_variables, np.bool_), np.empty(n_variables, np.float64)
    n_sets = 0
    for base in range(len(bases)):
        parents = bases[base][: count_parents(bases[base])]
        rate_additions(engine, sweeper, rules, child, parents, wanted, rated)
        for added in best[: _best_above(rated, floors[base], best)]:
            _write_union(parents, added, sets[n_sets])
            scores[n_sets], origins[n_sets] = rated[added], base
            n_sets += 1
    return sets[:n_sets], scores[:n_sets], origins[:n_sets]


@kernel
def _merge(
    sets: Array, scores: Array, new_sets: Array, new_scores: Array, floors: Array
) -> tuple[Array, Array]:
    """Return the pool with those new sets that beat their floors."""
    size = len(sets) + len(new_sets)
    all_sets, all_scores = np.empty((size, sets.shape[1]), np.int32), np.empty(size, np.float64)
    for entry in range(len(sets)):
        _copy_set(sets[entry], all_sets[entry])
        all_scores[entry] = scores[entry]
    size = len(sets)
    for entry in range(len(new_sets)):
        if new_scores[entry] > floors[entry]:
            _copy_set(new_sets[entry], all_sets[size])
            all_scores[size] = new_scores[entry]
            size += 1
    return all_sets[:size], all_scores[:size]


@kernel
def search_beam(
    engine: Engine,
    sweeper: Sweeper,
    rules: Rules,
    child: int,
    start: Array,
    widths: Array,
    slacks: Array,
    n_kept: int,
) -> tuple[Array, Array]:
    """Build a pool level by level, from the one set in `start`.

    Level `k` adds one parent to each set in the beam. The `widths[k]` best results that come
    within `slacks[k]` of the best set that they were built from form the next beam.
    """
    size = count_parents(start[0])
    sets, scores = start, np.empty(1, np.float64)
    scores[0] = score_family(engine, child, start[0][:size]) - rules.arc_penalty * size
    beam, to_beat = sets, scores
    for level in range(min(len(widths), rules.max_parents - size)):
        floors = np.empty(len(beam), np.float64)
        for base in range(len(beam)):
            floors[base] = to_beat[base] - slacks[level]
        n_best = n_kept if level else len(rules.allowed)
        found, rated, origins = extend_sets(engine, sweeper, rules, child, beam, floors, n_best)
        inherited = np.empty(len(found), np.float64)
        for entry in range(len(found)):
            inherited[entry] = to_beat[origins[entry]]
        sets, scores = _merge(sets, scores, found, rated, inherited)

        width = min(widths[level], len(found))
        beam, to_beat = np.empty((width, start.shape[1]), np.int32), np.empty(width, np.float64)
        n_bases = tie_start = 0
        previous = np.inf
        for entry in _rank(rated):
            if n_bases == width:
                break
            # The same set, reached from another base, has exactly the same score.
            tie_start, previous = tie_start if rated[entry] == previous else n_bases, rated[entry]
            twin = tie_start
            while twin < n_bases and not _is_subset(beam[twin], found[entry]):
                twin += 1
            if twin == n_bases:
                _copy_set(found[entry], beam[n_bases])
                to_beat[n_bases] = max(rated[entry], inherited[entry])
                n_bases += 1
        beam = beam[:n_bases]
    return prune_pool(sets, scores)


@kernel
def grow_pool(
    engine: Engine,
    sweeper: Sweeper,
    rules: Rules,
    child: int,
    sets: Array,
    scores: Array,
    bases: Array,
    n_kept: int,
) -> tuple[Array, Array]:
    """Return the pool with `bases` and the best additions to each of them."""
    floors, own = np.empty(len(bases), np.float64), np.empty(len(bases), np.float64)
    for base in range(len(bases)):
        size = count_parents(bases[base])
        own[base] = score_family(engine, child, bases[base][:size]) - rules.arc_penalty * size
        entry = 0
        while not _is_subset(sets[entry], bases[base]):
            entry += 1
        floors[base] = scores[entry]
    sets, scores = _merge(sets, scores, bases, own, floors)
    for base in range(len(bases)):
        floors[base] = max(floors[base], own[base])
    found, rated, origins = extend_sets(engine, sweeper, rules, child, bases, floors, n_kept)
    inherited = np.empty(len(found), np.float64)
    for entry in range(len(found)):
        inherited[entry] = floors[origins[entry]]
    sets, scores = _merge(sets, scores, found, rated, inherited)
    return prune_pool(sets, scores)
