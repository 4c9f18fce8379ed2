"""The plan for summing out one pattern of unobserved variables: a tree with one clique for each.

An unobserved variable is *hidden* if it is wanted, or if something observed or wanted descends from
it. The others sum to one, and are left out. A hidden variable's clique is itself, and then the
later ones in the elimination order that it is tied to. Its *message* is the product of its
*factors*, summed over that variable, and is a factor of the clique of the next member. Factor f is
the family of variable f, and factor (variables + v) the message of variable v.

The *answer* is one more variable, numbered last, with one state. Its clique is the root. The
*targets* follow it in the order, and are never summed out, so that its message is their joint.

No clique is ever held whole. It is worked through in *blocks*, each with one state of the *outer*
members. Within a block the clique's own variable changes slowest, and then the inner members.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array, InOut, Out, as_int, helper, inlined, lean_kernel, record_type

MAX_MEMBERS = 32  # a clique of more would be too large even if they were binary
IRRELEVANT, OBSERVED, HIDDEN = range(3)
NO_FACTOR = -1
# A block should stay in the cache with its maps, but one that is too small does not pay for itself.
_SMALL_BLOCK, _USUAL_BLOCK, _LARGEST_BLOCK = 256, 2048, 16_384
_HOPELESS_ENTRIES = 2.0**40  # counting stops here, long before it could overflow


def _fields(*names: str) -> np.dtype:
    return record_type([(name, np.int64) for name in names])


_CLIQUE = _fields(
    "n_members",
    "n_outer",  # the members after its own variable that are outer
    "n_factors",
    "first_factor",
    "length",  # the joint states of the inner members
    "n_blocks",
    "first_block",  # blocks are numbered through all cliques
    "block_start",  # in the potentials
    "message_start",  # in the messages
)
_FACTOR = _fields("next", "map_start")  # the next one of its clique; its place in the maps
_TOTALS = _fields("n_cliques", "n_blocks", "n_potentials", "n_messages", "n_maps", "is_mapped")


class JunctionTree(NamedTuple):
    """Arrays of length (variables + 1) have the answer too."""

    order: Array  # int64 (variables + 1,): of elimination
    ranks: Array  # int64 (variables + 1,): each one's place in that order
    n_states: Array  # int64 (variables + 1,)
    wanted: Array  # bool (variables,)
    kinds: Array  # int8 (variables,): IRRELEVANT, OBSERVED or HIDDEN
    eliminated: Array  # int64 (variables + 1,): starts with those that have a clique, in order
    members: Array  # int64 (variables + 1, MAX_MEMBERS): of each one's clique, by rank
    cliques: Array  # _CLIQUE (variables + 1,)
    factors: Array  # _FACTOR (2 × variables,)
    totals: Array  # _TOTALS (1,)
    maps: Array  # int32 (n_maps or more,): for each entry of a block, that of a factor it takes


def new_junction_tree(n_states: Array, order: Array, wanted: Array, n_maps: int) -> JunctionTree:
    size = len(n_states)
    return JunctionTree(
        order,
        ranks=order.argsort(),
        n_states=np.concatenate([n_states, [1]]),
        wanted=wanted,
        kinds=np.empty(size, np.int8),
        eliminated=np.empty(size + 1, np.int64),
        members=np.empty((size + 1, MAX_MEMBERS), np.int64),
        cliques=np.empty(size + 1, _CLIQUE),
        factors=np.empty(2 * size, _FACTOR),
        totals=np.zeros(1, _TOTALS),
        maps=np.empty(n_maps, np.int32),
    )


@helper
def starts_new_pattern(
    rows: Array,  # int16 (rows, variables): -1 where unobserved
    row: int,
) -> bool:
    if row == 0:
        return True
    differs = False
    for variable in range(rows.shape[1]):
        differs |= (rows[row, variable] < 0) != (rows[row - 1, variable] < 0)
    return differs


@lean_kernel
def mark_kinds(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): -1 where unobserved
    wanted: Array,  # bool (variables,)
    kinds: Out,  # int8 (variables,)
) -> None:
    for place in range(len(row) - 1, -1, -1):
        variable = network.order[place]
        kinds[variable] = OBSERVED
        if row[variable] < 0:
            kinds[variable] = HIDDEN if wanted[variable] else IRRELEVANT
            for link in range(network.child_starts[variable], network.child_starts[variable + 1]):
                if kinds[network.children[link]] != IRRELEVANT:
                    kinds[variable] = HIDDEN


@helper
def _add_member(
    members: InOut,  # int64 (variables + 1, MAX_MEMBERS): of the tree
    cliques: InOut,  # of the tree
    ranks: Array,  # int64 (variables + 1,): of the tree
    home: int,
    variable: int,
) -> bool:
    """Put `variable` in its place by rank, unless it is there; return False if there is no room."""
    count = place = cliques[home].n_members
    while ranks[members[home, place - 1]] > ranks[variable]:  # stops at the clique's own
        place -= 1
    if members[home, place - 1] == variable:
        return True
    if count == MAX_MEMBERS:
        return False
    for later in range(count, place, -1):
        members[home, later] = members[home, later - 1]
    members[home, place], cliques[home].n_members = variable, count + 1
    return True


@helper
def _add_factor(
    cliques: InOut,  # of the tree
    factors: InOut,  # of the tree
    home: int,
    factor: int,
) -> None:
    factors[factor].next, cliques[home].first_factor = cliques[home].first_factor, factor
    cliques[home].n_factors += 1


@helper
def _place_families(network: PackedNetwork, tree: JunctionTree) -> bool:
    """Give each family with a hidden member to the clique of the first; say whether they fit."""
    kinds, ranks, members, cliques = tree.kinds, tree.ranks, tree.members, tree.cliques
    answer, fits = len(kinds), True
    for child in range(len(kinds)):
        if kinds[child] == IRRELEVANT:
            continue
        parents = network.parents[network.parent_starts[child] : network.parent_starts[child + 1]]
        home = child if kinds[child] == HIDDEN else -1
        for parent in parents:
            if kinds[parent] == HIDDEN and (home < 0 or ranks[parent] < ranks[home]):
                home = parent
        if home < 0:
            continue
        if ranks[home] > ranks[answer]:
            home = answer
        _add_factor(cliques, tree.factors, home, child)
        if kinds[child] == HIDDEN:
            fits &= _add_member(members, cliques, ranks, home, child)
        for parent in parents:
            if kinds[parent] == HIDDEN:
                fits &= _add_member(members, cliques, ranks, home, parent)
    return fits


@inlined
def _lay_out_blocks(tree: JunctionTree, variable: int) -> float:
    """Make room for a clique whose members and factors are known, and return its entries."""
    clique, totals, n_states = tree.cliques[variable], tree.totals[0], tree.n_states
    clique.n_outer, clique.length, n_blocks = 0, 1, 1.0
    for place in range(clique.n_members - 1, 0, -1):
        size = n_states[tree.members[variable, place]]
        so_far = n_states[variable] * clique.length
        room = _LARGEST_BLOCK if so_far < _SMALL_BLOCK else _USUAL_BLOCK
        if clique.n_outer == 0 and so_far * size <= room:
            clique.length *= size
        else:
            clique.n_outer += 1
            n_blocks = min(n_blocks * size, _HOPELESS_ENTRIES)
    block_size, clique.n_blocks = n_states[variable] * clique.length, as_int(n_blocks)
    clique.first_block = totals.n_blocks
    clique.block_start, clique.message_start = totals.n_potentials, totals.n_messages
    totals.n_blocks += clique.n_blocks
    totals.n_potentials += block_size
    totals.n_messages += clique.n_blocks * clique.length
    factor = clique.first_factor
    while factor != NO_FACTOR:
        tree.factors[factor].map_start = totals.n_maps
        totals.n_maps += block_size
        factor = tree.factors[factor].next
    return n_blocks * block_size


@lean_kernel
def plan_cliques(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): -1 where unobserved, as the targets must be
    tree: JunctionTree,  # all after `wanted` is written, but for the maps
) -> float:
    """Return the *work* of one such row, in multiplications; infinity if it is hopeless.

    None of the tree's totals is greater.
    """
    mark_kinds(network, row, tree.wanted, tree.kinds)
    ranks, members, cliques, totals = tree.ranks, tree.members, tree.cliques, tree.totals[0]
    answer, n_cliques = len(row), 0
    for variable in tree.order[: ranks[answer] + 1]:
        if variable == answer or tree.kinds[variable] == HIDDEN:
            tree.eliminated[n_cliques] = members[variable, 0] = variable
            cliques[variable].n_members, cliques[variable].n_factors = 1, 0
            cliques[variable].first_factor = NO_FACTOR
            n_cliques += 1
    totals.n_cliques, totals.n_blocks, totals.is_mapped = n_cliques, 0, 0
    totals.n_potentials = totals.n_messages = totals.n_maps = 0

    fits, work = _place_families(network, tree), 0.0
    for target in tree.order[ranks[answer] + 1 :]:
        fits &= _add_member(members, cliques, ranks, answer, target)
    for variable in tree.eliminated[:n_cliques]:
        clique = cliques[variable]
        n_entries = _lay_out_blocks(tree, variable)
        if not fits or n_entries >= _HOPELESS_ENTRIES:
            return np.inf
        work += n_entries * max(clique.n_factors, 1)
        if variable == answer:
            break
        home = answer
        if clique.n_members > 1 and ranks[members[variable, 1]] < ranks[answer]:
            home = members[variable, 1]
        _add_factor(cliques, tree.factors, home, answer + variable)
        for place in range(1, clique.n_members):
            fits &= _add_member(members, cliques, ranks, home, members[variable, place])
    return work


@inlined
def _find_stride(network: PackedNetwork, tree: JunctionTree, factor: int, member: int) -> int:
    """Return how far apart the states of `member` lie in a dense factor, or 0 if it is not one."""
    n_variables, n_states = len(tree.kinds), tree.n_states
    if factor == member and factor < n_variables:
        return 1
    if factor < n_variables:
        scope = network.parents[network.parent_starts[factor] : network.parent_starts[factor + 1]]
        stride = n_states[factor]
    else:
        scope = tree.members[factor - n_variables][1 : tree.cliques[factor - n_variables].n_members]
        stride = 1
    for place in range(len(scope) - 1, -1, -1):
        if scope[place] == member:
            return stride
        stride *= n_states[scope[place]]
    return 0


@helper
def write_maps(network: PackedNetwork, tree: JunctionTree) -> None:
    """Write the maps of planned cliques. Those of sparse families mean nothing yet."""
    for variable in tree.eliminated[: tree.totals[0].n_cliques]:
        clique = tree.cliques[variable]
        factor = clique.first_factor
        while factor != NO_FACTOR:
            entries, length = tree.maps[tree.factors[factor].map_start :], 1
            entries[0] = 0
            for place in range(clique.n_members - 1, clique.n_outer - 1, -1):
                member = variable if place == clique.n_outer else tree.members[variable, place]
                stride = _find_stride(network, tree, factor, member)
                for entry in range(length * (tree.n_states[member] - 1)):
                    entries[np.uint64(length + entry)] = entries[entry] + stride
                length *= tree.n_states[member]
            factor = tree.factors[factor].next
    tree.totals[0].is_mapped = 1


@lean_kernel
def measure_work(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where unobserved
    tree: JunctionTree,  # needs no room for maps
    work: Out,  # float64 (rows,): as `plan_cliques` returns it
) -> None:
    for row in range(len(rows)):
        if starts_new_pattern(rows, row):
            work[row] = plan_cliques(network, rows[row], tree)
        else:
            work[row] = work[row - 1]
