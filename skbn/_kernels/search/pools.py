"""Extending parent sets, and keeping those that are worth it.

Parent sets are the sorted rows of a matrix, padded with -1.
"""

from skbn._kernels.jit import Array, helper, lean_kernel
from skbn._kernels.scoring.family import Engine, count_parents
from skbn._kernels.scoring.sweep import Sweeper, rate_additions
from skbn._kernels.search.rules import Rules


@helper
def _write_union(padded: Array, added: int, out: Array) -> None:
    for column in range(len(out)):
        out[column] = padded[column]
    place = count_parents(padded)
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
def _keep_best(rated: Array, floor: float, added: Array, scores: Array) -> int:
    """List the highest scores above `floor`, best first, as far as `scores` has room."""
    found = 0
    for variable in range(len(rated)):
        if rated[variable] > floor:
            found += found < len(scores)
            place = found - 1
            while place and scores[place - 1] < rated[variable]:
                added[place], scores[place] = added[place - 1], scores[place - 1]
                place -= 1
            added[place], scores[place] = variable, rated[variable]
            if found == len(scores):
                floor = scores[found - 1]
    return found


@lean_kernel
def extend_sets(
    engine: Engine,
    sweeper: Sweeper,
    rules: Rules,
    children: Array,
    bases: Array,
    floors: Array,
    rated: Array,
    added: Array,
    sets: Array,
    scores: Array,
) -> None:
    """Fill `sets[base]` and `scores[base]` with the best additions to each base above its floor.

    Places left over keep their values. `rated` and `added` are working memory.
    """
    for base in range(len(bases)):
        parents = bases[base][: count_parents(bases[base])]
        rate_additions(engine, sweeper, rules, children[base], parents, rated)
        for place in range(_keep_best(rated, floors[base], added, scores[base])):
            _write_union(bases[base], added[place], sets[base, place])


@lean_kernel
def drop_dominated(children: Array, sets: Array, signatures: Array, kept: Array) -> int:
    """List in `kept` the sets that have no subset earlier among their child's, and count them."""
    n_kept = first = 0
    for entry in range(len(sets)):
        if children[entry] != children[max(entry - 1, 0)]:
            first = n_kept
        signature = 0
        for member in sets[entry]:
            signature |= 1 << (member & 63) if member >= 0 else 0
        rival = n_kept - 1
        while rival >= first and (
            signatures[rival] & ~signature or not _is_subset(sets[kept[rival]], sets[entry])
        ):
            rival -= 1
        if rival < first:
            kept[n_kept], signatures[n_kept] = entry, signature
            n_kept += 1
    return n_kept


@lean_kernel
def take_distinct(children: Array, sets: Array, scores: Array, width: int, kept: Array) -> int:
    """List in `kept` each child's first `width` distinct sets, and count them.

    Equal sets have exactly equal scores, so only ties need comparing.
    """
    n_kept = first = 0
    for entry in range(len(sets)):
        if children[entry] != children[max(entry - 1, 0)]:
            first = n_kept
        fresh, rival = n_kept - first < width, n_kept - 1
        while fresh and rival >= first and scores[kept[rival]] == scores[entry]:
            fresh = not _is_subset(sets[kept[rival]], sets[entry])
            rival -= 1
        if fresh:
            kept[n_kept] = entry
            n_kept += 1
    return n_kept
