"""Extending parent sets, and keeping those that are worth it. Every set here is sorted."""

from skbn._kernels.jit import Array, Out, Work, helper, inlined, lean_kernel
from skbn._kernels.parent_sets import count_parents


@inlined
def _write_union(
    padded: Array,  # int32 (width,): a set with room for one more
    added: int,
    out: Out,  # int32 (width,)
) -> None:
    for column in range(len(out)):
        out[column] = padded[column]
    place = count_parents(padded)
    while place > 0 and out[place - 1] > added:
        out[place] = out[place - 1]
        place -= 1
    out[place] = added


@helper
def _is_subset(
    small: Array,  # int32 (width,): padded
    large: Array,  # int32 (width,): padded
) -> bool:
    place = 0
    for member in small:
        if member < 0:
            break
        while place < len(large) and large[place] != member:
            place += 1
        if place == len(large):
            return False
    return True


@lean_kernel
def keep_best_additions(
    bases: Array,  # int32 (bases, width): padded
    additions: Array,  # float64 (bases, variables): the fitness with that variable added
    floors: Array,  # float64 (bases,): what an addition must beat
    added: Work,  # int64 (kept,)
    sets: Out,  # int32 (bases, kept, width): the best extended sets, best first
    fitness: Out,  # float64 (bases, kept): theirs; places left over keep their values
) -> None:
    n_kept = len(added)
    for base in range(len(bases)):
        offered, best, floor, n_found = additions[base], fitness[base], floors[base], 0
        for variable in range(len(offered)):
            if offered[variable] > floor:
                n_found = min(n_found + 1, n_kept)
                place = n_found - 1
                while place > 0 and best[place - 1] < offered[variable]:
                    added[place], best[place] = added[place - 1], best[place - 1]
                    place -= 1
                added[place], best[place] = variable, offered[variable]
                if n_found == n_kept:
                    floor = best[n_kept - 1]
        for place in range(n_found):
            _write_union(bases[base], added[place], sets[base, place])


@lean_kernel
def drop_dominated(
    children: Array,  # int64 (sets,): grouped, and within a group the best set first
    sets: Array,  # int32 (sets, width): padded
    signatures: Work,  # int64 (sets,): a bit for each member, to rule out most subsets at once
    kept: Out,  # int64 (sets,): starts with the indices of those kept, whose number is returned
) -> int:
    """Keep the sets that have no subset earlier among their child's."""
    n_kept = first = 0
    for entry in range(len(sets)):
        if entry > 0 and children[entry] != children[entry - 1]:
            first = n_kept
        signature = 0
        for member in sets[entry]:
            if member >= 0:
                signature |= 1 << (member & 63)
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
def choose_best(
    children: Array,  # int64 (sets,): grouped
    sets: Array,  # int32 (sets, width): padded, and all of one size for a child
    fitness: Array,  # float64 (sets,)
    n_wanted: int,
    kept: Out,  # int64 (sets,): starts with the indices of those kept, whose number is returned
) -> int:
    """Keep each child's `n_wanted` best distinct sets, best first. Only exact ties can be equal."""
    n_kept = first = 0
    for entry in range(len(sets)):
        if entry > 0 and children[entry] != children[entry - 1]:
            first = n_kept
        place = n_kept
        while place > first and fitness[kept[place - 1]] < fitness[entry]:
            place -= 1
        is_wanted, rival = place - first < n_wanted, place - 1
        while is_wanted and rival >= first and fitness[kept[rival]] == fitness[entry]:
            is_wanted = not _is_subset(sets[kept[rival]], sets[entry])
            rival -= 1
        if is_wanted:
            n_kept = min(n_kept + 1, first + n_wanted)
            for later in range(n_kept - 1, place, -1):
                kept[later] = kept[later - 1]
            kept[place] = entry
    return n_kept
