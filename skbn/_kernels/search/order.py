"""Local search over orders of the variables.

Given an order, each variable takes the first set in its pool whose members all precede it.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, as_index, as_int, helper, inlined, lean_kernel
from skbn._kernels.parent_sets import WIDTH_STEP
from skbn._kernels.random import below, uniform
from skbn._kernels.search.rules import LEAST_GAIN, TIE_BREAK

_USER, _ENTRY_WITH, _ENTRY_WITHOUT = range(3)  # the columns of `_Layout.stakes`


class PoolIndex(NamedTuple):
    """All pools end to end, and for each variable the entries of other pools that hold it."""

    starts: Array  # int64 (variables + 1,): v's pool is the entries starts[v] to starts[v + 1]
    members: Array  # uint16 (entries, width): the sets, padded with the number of variables
    fitness: Array  # float64 (entries,): falling within each pool
    first_user: Array  # int64 (variables + 1,): v's links are first_user[v] to first_user[v + 1]
    users: Array  # uint32 (links,): a variable whose pool holds v
    first_use: Array  # uint32 (links + 1,): a link's uses are first_use[l] to first_use[l + 1]
    uses: Array  # uint32 (uses,): an entry of that pool that holds v


class _Layout(NamedTuple):
    position: Array  # int16 (variables + 1,): in the order; the last is -1, for the padding
    choice: Array  # int64 (variables,): the entry that each takes
    stakes: Array  # int64 (variables, 3): a user, its entry with the moving variable, and without
    links: Array  # uint32 (variables,): those of the moving variable that may be at stake
    visits: Array  # int64 (variables,): the order in which they take turns to move


@inlined
def _latest_member(
    members: Array,  # uint16 (entries, width): of the pools
    entry: int,
    position: Array,  # int16 (variables + 1,): of the layout
) -> int:
    row = np.uint64(entry)
    latest = max(
        max(position[members[row, 0]], position[members[row, 1]]),
        max(position[members[row, 2]], position[members[row, 3]]),
    )
    for column in range(4, members.shape[1]):  # the matrix is never narrower than four
        latest = max(latest, position[members[row, column]])
    return as_int(latest)


@inlined
def _first_feasible(
    pools: PoolIndex,
    variable: int,
    start: int,
    position: Array,  # int16 (variables + 1,): of the layout
) -> int:
    """Return the first entry from `start` whose members all precede `variable`, or -1."""
    for entry in range(start, pools.starts[variable + 1]):
        if _latest_member(pools.members, entry, position) < position[variable]:
            return entry
    return -1


@inlined
def _list_open_links(pools: PoolIndex, layout: _Layout, variable: int) -> int:
    """List the users that have `variable` as a parent, or precede it and might prefer to.

    This takes no branch, since most would be mispredicted.
    """
    here, n_open = layout.position[variable], 0
    for link in range(pools.first_user[variable], pools.first_user[variable + 1]):
        user = pools.users[as_index(link)]
        entry, is_parent = as_index(layout.choice[user]), pools.members.shape[1] > WIDTH_STEP
        for column in range(WIDTH_STEP):
            is_parent |= pools.members[entry, column] == variable
        has_better = pools.uses[pools.first_use[as_index(link)]] < entry
        layout.links[as_index(n_open)] = link
        n_open += is_parent | (has_better & (layout.position[user] < here))
    return n_open


@inlined
def _list_stakes(pools: PoolIndex, layout: _Layout, variable: int) -> int:
    """List the variables whose choice depends on which side of them `variable` is."""
    position, choice, stakes = layout.position, layout.choice, layout.stakes
    here, n_stakes = position[variable], 0
    for link in layout.links[: _list_open_links(pools, layout, variable)]:
        user = pools.users[link]
        with_it = without_it = choice[user]
        if position[user] > here:
            position[variable] = len(choice)
            without_it = _first_feasible(pools, as_int(user), with_it, position)
        else:
            position[variable] = -1
            for use in range(pools.first_use[link], pools.first_use[link + 1]):
                entry = as_int(pools.uses[use])
                if entry >= without_it:
                    break
                if _latest_member(pools.members, entry, position) < position[user]:
                    with_it = entry
                    break
        if with_it != without_it:
            stakes[n_stakes, _USER] = user
            stakes[n_stakes, _ENTRY_WITH] = with_it
            stakes[n_stakes, _ENTRY_WITHOUT] = without_it
            n_stakes += 1
    position[variable] = here
    return n_stakes


@inlined
def _shift(layout: _Layout, variable: int, gap: int) -> None:
    """Move `variable` to just before whatever now has position `gap`."""
    position = layout.position
    here = position[variable]
    first, last, step = (here, gap - 1, -1) if gap > here else (gap, here, 1)
    first, last, change = np.int16(first), np.int16(last), np.int16(step)
    for other in range(len(position)):  # all at once, in vectors, is quicker than those between
        is_between = (position[other] >= first) & (position[other] <= last)
        position[other] = np.int16(position[other] + (change if is_between else np.int16(0)))
    position[variable] = last if step < 0 else first


@helper
def _move(
    pools: PoolIndex, layout: _Layout, variable: int, temperature: float, stream: InOut
) -> float:
    """Move `variable` to its best place, at random among equals, and return the gain.

    Moving later opens better sets to it and closes sets to others, so the only places worth
    rating are those just after the last member of one of its sets.
    """
    position, choice, fitness = layout.position, layout.choice, pools.fitness
    stakes = layout.stakes[: _list_stakes(pools, layout, variable)]
    best_entry = best_first = best_last = 0
    best_value = best_gain = -np.inf
    bound = len(choice)
    for entry in range(pools.starts[variable], pools.starts[variable + 1]):
        latest = _latest_member(pools.members, entry, position)
        if latest >= bound:
            continue
        gain, last_gap, bound = fitness[entry] - fitness[choice[variable]], bound, latest
        for stake in range(len(stakes)):
            user, new_entry = stakes[stake, _USER], stakes[stake, _ENTRY_WITHOUT]
            if position[user] > latest:
                new_entry, last_gap = stakes[stake, _ENTRY_WITH], min(last_gap, position[user])
            gain += fitness[new_entry] - fitness[choice[user]] if new_entry >= 0 else -np.inf
        if temperature > 0:  # Gumbel noise draws a place by its Boltzmann weight
            value = gain - temperature * np.log(-np.log(uniform(stream)))
        else:
            value = gain + TIE_BREAK * uniform(stream)
        if value > best_value:
            best_value, best_gain = value, gain
            best_entry, best_first, best_last = entry, latest + 1, last_gap
    gap = best_first + below(stream, best_last - best_first + 1)
    choice[variable] = best_entry
    for stake in range(len(stakes)):
        user = stakes[stake, _USER]
        choice[user] = stakes[stake, _ENTRY_WITH if position[user] >= gap else _ENTRY_WITHOUT]
    _shift(layout, variable, gap)
    return best_gain


def improve_order(
    pools: PoolIndex,
    order: InOut,  # int64 (variables,): must put required parents before their children
    temperatures: Array,  # float64 (passes,): in nats
    stream: InOut,
    graph: Out,  # int32 (variables, width): the best one that fits the final order
    fitness: Out,  # float64 (variables,): of each of its families
) -> None:
    """Move every variable once at each temperature, and then until no move gains."""
    size = len(order)
    layout = _Layout(
        position=np.empty(size + 1, np.int16),
        choice=np.empty(size, np.int64),
        stakes=np.empty((size, 3), np.int64),
        links=np.empty(size, np.uint32),
        visits=np.empty(size, np.int64),
    )
    _improve_order(pools, layout, order, temperatures, stream, graph, fitness)


@lean_kernel
def _improve_order(
    pools: PoolIndex,
    layout: _Layout,
    order: InOut,  # this and the rest are those of `improve_order`
    temperatures: Array,
    stream: InOut,
    graph: Out,
    fitness: Out,
) -> None:
    n_variables, position, choice, visits = (
        len(order),
        layout.position,
        layout.choice,
        layout.visits,
    )
    position[n_variables] = -1
    for place in range(n_variables):
        position[order[place]] = place
        other = below(stream, place + 1)
        visits[place] = visits[other]
        visits[other] = place
    for variable in range(n_variables):
        choice[variable] = _first_feasible(pools, variable, pools.starts[variable], position)

    turn, idle, n_noisy = 0, 0, len(temperatures) * n_variables
    while idle < n_variables:
        temperature = temperatures[turn // n_variables] if turn < n_noisy else 0.0
        gain = _move(pools, layout, visits[turn % n_variables], temperature, stream)
        idle = 0 if turn < n_noisy or gain > LEAST_GAIN else idle + 1
        turn += 1

    for variable in range(n_variables):
        order[position[variable]] = variable
        fitness[variable] = pools.fitness[choice[variable]]
        for column in range(graph.shape[1]):
            member = n_variables
            if column < pools.members.shape[1]:
                member = pools.members[choice[variable], column]
            graph[variable, column] = member if member < n_variables else -1
