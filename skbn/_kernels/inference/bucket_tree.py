"""The plan for summing out one pattern of missing cells: a tree with one clique for each.

A missing variable is *hidden* if something observed descends from it. The others say nothing about
the observed cells, and are left out. Hidden variables are eliminated in an order that all patterns
share. A variable's clique is itself, changing slowest, and then the later ones that it is tied to;
the first of those is its parent in the tree.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array, InOut, Out, as_int, helper, lean_kernel

MAX_MEMBERS = 24  # a clique of more would be too large even if they were binary
IRRELEVANT, OBSERVED, HIDDEN = range(3)


class BucketTree(NamedTuple):
    elimination_order: Array  # int64 (variables,)
    ranks: Array  # int64 (variables,): each one's place in that order
    kinds: Array  # int8 (variables,): IRRELEVANT, OBSERVED or HIDDEN
    hidden: Array  # int64 (variables,): starts with the hidden ones, in that order
    families: Array  # int64 (variables,): starts with those whose family has a hidden member
    lengths: Array  # int64 (2,): of those two lists
    homes: Array  # int64 (variables,): the clique that each such family is multiplied into
    members: Array  # int64 (variables, MAX_MEMBERS): of each clique, by rank
    n_members: Array  # int64 (variables,)
    sizes: Array  # int64 (variables,): the entries of each clique
    starts: Array  # int64 (variables,): where those start, among the entries of all cliques
    family_maps: Array  # int64 (variables,): where in `maps` each family's map starts
    message_maps: Array  # int64 (variables,): and that of each clique's message to its parent
    maps: Array  # int32 (cost,): for each entry of a clique, the entry of a factor that it takes
    strides: Array  # int64 (variables,): scratch, all 0 between uses


def new_bucket_tree(elimination_order: Array, largest_cost: int) -> BucketTree:
    size = len(elimination_order)
    return BucketTree(
        elimination_order,
        ranks=np.argsort(elimination_order),
        kinds=np.empty(size, np.int8),
        hidden=np.empty(size, np.int64),
        families=np.empty(size, np.int64),
        lengths=np.zeros(2, np.int64),
        homes=np.empty(size, np.int64),
        members=np.empty((size, MAX_MEMBERS), np.int64),
        n_members=np.empty(size, np.int64),
        sizes=np.empty(size, np.int64),
        starts=np.empty(size, np.int64),
        family_maps=np.empty(size, np.int64),
        message_maps=np.empty(size, np.int64),
        maps=np.empty(largest_cost, np.int32),
        strides=np.zeros(size, np.int64),
    )


@helper
def starts_new_pattern(
    rows: Array,  # int16 (rows, variables): -1 where missing
    row: int,
) -> bool:
    if row == 0:
        return True
    differs = False
    for variable in range(rows.shape[1]):
        differs |= (rows[row, variable] < 0) != (rows[row - 1, variable] < 0)
    return differs


@helper
def _add_member(
    members: InOut,  # int64 (variables, MAX_MEMBERS): of the tree
    n_members: InOut,  # int64 (variables,): of the tree
    ranks: Array,  # int64 (variables,): of the tree
    clique: int,
    variable: int,
) -> bool:
    """Put `variable` in its place by rank, unless it is there; return False if there is no room."""
    count = place = n_members[clique]
    while ranks[members[clique, place - 1]] > ranks[variable]:  # stops at the clique's own
        place -= 1
    if members[clique, place - 1] == variable:
        return True
    if count == MAX_MEMBERS:
        return False
    for later in range(count, place, -1):
        members[clique, later] = members[clique, later - 1]
    members[clique, place], n_members[clique] = variable, count + 1
    return True


@helper
def _list_hidden(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): -1 where missing
    tree: BucketTree,
) -> None:
    kinds, n_hidden = tree.kinds, 0
    for place in range(len(row) - 1, -1, -1):
        variable = network.order[place]
        kinds[variable] = OBSERVED
        if row[variable] < 0:
            kinds[variable] = IRRELEVANT
            for link in range(network.child_starts[variable], network.child_starts[variable + 1]):
                if kinds[network.children[link]] != IRRELEVANT:
                    kinds[variable] = HIDDEN
    for variable in tree.elimination_order:
        if kinds[variable] == HIDDEN:
            tree.hidden[n_hidden] = tree.members[variable, 0] = variable
            tree.n_members[variable] = 1
            n_hidden += 1
    tree.lengths[0] = n_hidden


@helper
def plan_cliques(
    network: PackedNetwork,
    row: Array,  # int16 (variables,): -1 where missing
    tree: BucketTree,  # all but its maps are written
) -> float:
    """Return the cost of one such row, in entries multiplied; infinity if a clique is too large."""
    _list_hidden(network, row, tree)
    kinds, ranks, members, n_members = tree.kinds, tree.ranks, tree.members, tree.n_members
    n_families, fits = 0, True
    for child in range(len(row)):
        if kinds[child] == IRRELEVANT:
            continue
        parents = network.parents[network.parent_starts[child] : network.parent_starts[child + 1]]
        home = child if kinds[child] == HIDDEN else -1
        for parent in parents:
            if kinds[parent] == HIDDEN and (home < 0 or ranks[parent] < ranks[home]):
                home = parent
        if home < 0:
            continue
        tree.families[n_families], tree.homes[child] = child, home
        n_families += 1
        if kinds[child] == HIDDEN:
            fits &= _add_member(members, n_members, ranks, home, child)
        for parent in parents:
            if kinds[parent] == HIDDEN:
                fits &= _add_member(members, n_members, ranks, home, parent)
    tree.lengths[1] = n_families

    cost, start = 0.0, 0
    for clique in tree.hidden[: tree.lengths[0]]:
        size = 1.0
        for place in range(n_members[clique]):
            size *= network.n_states[members[clique, place]]
            if place > 1:
                parent, member = members[clique, 1], members[clique, place]
                fits &= _add_member(members, n_members, ranks, parent, member)
        if not fits or size > 2.0**31:
            return np.inf
        tree.starts[clique], tree.sizes[clique] = start, as_int(size)
        start += tree.sizes[clique]
    for child in tree.families[:n_families]:
        cost += tree.sizes[tree.homes[child]]
    for clique in tree.hidden[: tree.lengths[0]]:
        if n_members[clique] > 1:
            cost += tree.sizes[members[clique, 1]]
    return cost


@helper
def _write_map(
    members: Array,  # int64 (members,): of a clique
    n_states: Array,  # int64 (variables,)
    strides: InOut,  # int64 (variables,): of each member in a factor, else 0; cleared
    out: Out,  # int32 (the clique's entries or more,): the factor's entry for each
) -> None:
    out[0], length = 0, 1
    for place in range(len(members) - 1, -1, -1):
        member = members[place]
        for entry in range(length * (n_states[member] - 1)):
            out[np.uint64(length + entry)] = out[entry] + strides[member]
        length *= n_states[member]
        strides[member] = 0


@helper
def plan_maps(network: PackedNetwork, tree: BucketTree) -> None:
    """Write the maps of planned cliques, but only make room for those of sparse families."""
    n_states, strides, start = network.n_states, tree.strides, 0
    for child in tree.families[: tree.lengths[1]]:
        home = tree.homes[child]
        if not network.sparse[child]:
            first, last = network.parent_starts[child], network.parent_starts[child + 1]
            stride = 1
            for link in range(last, first - 1, -1):
                member = child if link == last else network.parents[link]
                if tree.kinds[member] == HIDDEN:
                    strides[member] = stride
                stride *= n_states[member]
            members = tree.members[home][: tree.n_members[home]]
            _write_map(members, n_states, strides, tree.maps[start:])
        tree.family_maps[child] = start
        start += tree.sizes[home]
    for clique in tree.hidden[: tree.lengths[0]]:
        if tree.n_members[clique] > 1:
            parent, stride = tree.members[clique, 1], 1
            for place in range(tree.n_members[clique] - 1, 0, -1):
                strides[tree.members[clique, place]] = stride
                stride *= n_states[tree.members[clique, place]]
            members = tree.members[parent][: tree.n_members[parent]]
            _write_map(members, n_states, strides, tree.maps[start:])
            tree.message_maps[clique] = start
            start += tree.sizes[parent]


@lean_kernel
def measure_costs(
    network: PackedNetwork,
    rows: Array,  # int16 (rows, variables): -1 where missing
    tree: BucketTree,  # needs no room for maps
    costs: Out,  # float64 (rows,): as `plan_cliques` returns them
) -> None:
    for row in range(len(rows)):
        if starts_new_pattern(rows, row):
            costs[row] = plan_cliques(network, rows[row], tree)
        else:
            costs[row] = costs[row - 1]
