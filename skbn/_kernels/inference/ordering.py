"""Greedy elimination orders of the hidden variables, which decide how large the cliques get.

Two variables are *tied* if they share a family, or the clique of one that is already eliminated.
The *fill* of a variable is the ties that eliminating it would add.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.junction_tree import HIDDEN, IRRELEVANT, MAX_MEMBERS
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, InOut, Out, Work, as_int, helper, lean_kernel

_FREE, _OVERSIZED = -1e6, 1e6  # added to the cost of one without fill, and of too large a clique


class Heuristic(NamedTuple):
    """Next is the variable with the least log(fill) + size_power × log(entries) + its handicap."""

    fill_weights: Array  # float64 (variables,): a new tie counts as the product of its ends'
    size_power: float
    handicaps: Array  # float64 (variables,)
    largest: float  # the entries of a clique, past which one of its members is cut
    cut_priorities: Array  # float64 (variables,): times its ties; 0 for a target


class Ties(NamedTuple):
    bits: Array  # uint64 (variables + 1, words): each one's ties; last, the costs to renew
    costs: Array  # float64 (variables,)
    waiting: Array  # int64 (variables,)
    near: Array  # int64 (2, MAX_MEMBERS): lists of ties


def new_ties(n_variables: int) -> Ties:
    bits = np.zeros((n_variables + 1, (n_variables + 63) // 64), np.uint64)
    near = np.empty((2, MAX_MEMBERS), np.int64)
    return Ties(bits, np.empty(n_variables), np.empty(n_variables, np.int64), near)


@helper
def _bit(variable: int) -> np.uint64:
    return np.uint64(1) << np.uint64(variable & 63)


@helper
def _list_ties(
    words: Array,  # uint64 (words,)
    near: Out,  # int64 (MAX_MEMBERS,): the first of them
) -> int:
    """Return how many there are."""
    count = 0
    for place in range(len(words)):
        word = words[place]
        while word and count < MAX_MEMBERS:
            near[count] = 64 * place + as_int(popcount(~word & (word - np.uint64(1))))
            word &= word - np.uint64(1)
            count += 1
        count += as_int(popcount(word))
    return count


@helper
def _count_entries(
    variable: int,
    near: Array,  # int64 (ties,)
    n_states: Array,  # int64 (variables,)
) -> float:
    """One state counts as two, so that few entries also mean few members."""
    n_entries = float(max(n_states[variable], 2))
    for other in near:
        n_entries *= max(n_states[other], 2)
    return n_entries if len(near) < MAX_MEMBERS else np.inf


@helper
def _find_cost(
    variable: int,
    n_states: Array,  # int64 (variables,)
    heuristic: Heuristic,
    bits: Array,  # of the ties
    near: Work,  # int64 (MAX_MEMBERS,)
) -> float:
    count = _list_ties(bits[variable], near)
    n_entries = _count_entries(variable, near[:count], n_states)
    if count >= MAX_MEMBERS or (count and n_entries > heuristic.largest):
        return _OVERSIZED + count
    fill = 0.0
    for place in range(count):
        left = near[place]
        for right in near[:place]:
            if not bits[left, right >> 6] & _bit(right):
                fill += heuristic.fill_weights[left] * heuristic.fill_weights[right]
    cost = heuristic.size_power * math.log(n_entries) + heuristic.handicaps[variable]
    return cost + (math.log(fill) if fill else _FREE)


@helper
def _tie_families(
    network: PackedNetwork,
    kinds: Array,  # int8 (variables,)
    bits: InOut,  # of the ties
) -> None:
    for child in range(len(kinds)):
        first, last = network.parent_starts[child], network.parent_starts[child + 1]
        if kinds[child] == IRRELEVANT:
            continue
        for link in range(first, last + 1):
            left = child if link == last else network.parents[link]
            for right in network.parents[first:link]:
                if kinds[left] == HIDDEN and kinds[right] == HIDDEN:
                    bits[left, right >> 6] |= _bit(right)
                    bits[right, left >> 6] |= _bit(left)


@helper
def _choose_cut(
    variable: int,
    near: Array,  # int64 (ties,): of that variable
    priorities: Array,  # float64 (variables,)
    bits: Array,  # of the ties
) -> int:
    chosen, greatest = variable, 0.0
    for place in range(len(near) + 1):
        member, n_ties = variable if place == len(near) else near[place], 0
        for word in bits[member]:
            n_ties += as_int(popcount(word))
        if n_ties * priorities[member] > greatest:
            chosen, greatest = member, n_ties * priorities[member]
    return chosen


@helper
def _remove(
    variable: int,
    filled: Array,  # int64 (ties,): to be tied to one another
    bits: InOut,  # of the ties
) -> None:
    stale = bits[len(bits) - 1]
    for place in range(len(stale)):
        word = bits[variable, place]
        stale[place] |= word
        while word:
            other = 64 * place + as_int(popcount(~word & (word - np.uint64(1))))
            bits[other, variable >> 6] &= ~_bit(variable)
            word &= word - np.uint64(1)
    for index in range(len(filled)):
        left = filled[index]
        for right in filled[:index]:
            if not bits[left, right >> 6] & _bit(right):
                for place in range(len(stale)):  # those tied to both now have less fill
                    stale[place] |= bits[left, place] & bits[right, place]
                bits[left, right >> 6] |= _bit(right)
                bits[right, left >> 6] |= _bit(left)


@lean_kernel
def order_greedily(
    network: PackedNetwork,
    kinds: Array,  # int8 (variables,): of a junction tree
    heuristic: Heuristic,
    most_entries: float,
    ties: Ties,  # new
    steps: Out,  # int64 (variables,): at which each is eliminated; -1 if never
    is_cut: Out,  # bool (variables,): taken out of its ties, as if it were observed
) -> float:
    """Return the entries of all cliques. It gives up, with infinity, past `most_entries`."""
    bits, costs, waiting, near = ties
    stale, n_waiting, total = bits[len(kinds)], 0, 0.0
    _tie_families(network, kinds, bits)
    for variable in range(len(kinds)):
        steps[variable], is_cut[variable] = -1, False
        if kinds[variable] == HIDDEN and heuristic.cut_priorities[variable] > 0:
            waiting[n_waiting] = variable
            stale[variable >> 6] |= _bit(variable)
            n_waiting += 1
    for step in range(n_waiting):
        best = step
        for place in range(step, n_waiting):
            variable = waiting[place]
            if stale[variable >> 6] & _bit(variable):
                costs[variable] = _find_cost(variable, network.n_states, heuristic, bits, near[1])
            if costs[variable] < costs[waiting[best]]:
                best = place
        for place in range(len(stale)):
            stale[place] = 0
        variable = waiting[best]
        filled = near[0][: _list_ties(bits[variable], near[0])]
        n_entries = _count_entries(variable, filled, network.n_states)
        if len(filled) and n_entries > heuristic.largest:
            variable = _choose_cut(variable, filled, heuristic.cut_priorities, bits)
            is_cut[variable], filled, best = True, filled[:0], step
            while waiting[best] != variable:
                best += 1
        else:
            steps[variable] = step
            total += n_entries
        if total > most_entries:
            return np.inf
        waiting[best] = waiting[step]
        _remove(variable, filled, bits)
    return total
