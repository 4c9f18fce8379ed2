"""The parents of a Gaussian child among those before it: grow and shrink, from its last set.

A *state* is a child with a set of parents. One sweep finds all that is needed of it: its fitness,
the parent best dropped, and its *wishes*, which are the variables that it would gain from. States
are cached, so that most steps of a search look nothing up in the data.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.gaussian.families import Moments, score_changes
from skbn._kernels.intrinsics import popcount
from skbn._kernels.jit import Array, InOut, as_int, helper, inlined, record_type
from skbn._kernels.parent_sets import count_parents
from skbn._kernels.random import mix
from skbn._kernels.search.rules import LEAST_GAIN, Rules, mark_joinable

_N_RANKED = 11  # of a state's wishes; if none of these is free, it is swept again
_NONE = -1
_STATE = record_type([("key", np.uint64), ("fitness", float), ("dropped", np.int16)])
# More slots spare sweeps, and cost memory in each thread.
_SLOTS_PER_VARIABLE, _MOST_SLOTS, _MOST_CACHED_WORDS = 1024, 2**19, 2**23


class States(NamedTuple):
    """A cache in which a new state takes the place of whichever had its slot."""

    slots: Array  # _STATE (a power of two,)
    ranked: Array  # int16 (slots, _N_RANKED): the dearest wishes first, padded
    concerns: Array  # uint64 (slots, words): a bit for each wish and each parent
    wanted: Array  # bool (variables,): scratch
    scores: Array  # float64 (variables,): scratch


def count_words(n_variables: int) -> int:
    return (n_variables + 63) // 64


def new_states(n_variables: int) -> States:
    n_words = count_words(n_variables)
    most = min(_SLOTS_PER_VARIABLE * n_variables, _MOST_SLOTS, _MOST_CACHED_WORDS // n_words)
    size = 1 << (most.bit_length() - 1)
    cache = np.empty((size, _N_RANKED), np.int16), np.empty((size, n_words), np.uint64)
    return States(
        np.zeros(size, _STATE), *cache, np.empty(n_variables, bool), np.empty(n_variables)
    )


@helper
def has_bit(
    words: Array,  # uint64 (words,)
    variable: int,
) -> bool:
    return (words[variable >> 6] >> np.uint64(variable & 63)) & np.uint64(1) != 0


@helper
def flip_bit(
    words: InOut,  # uint64 (words,)
    variable: int,
) -> None:
    words[variable >> 6] ^= np.uint64(1) << np.uint64(variable & 63)


@helper
def toggle_parent(
    padded: InOut,  # int32 (width,): a sorted set, with room for an addition
    variable: int,
) -> None:
    size, place = count_parents(padded), 0
    while place < size and padded[place] < variable:
        place += 1
    if place < size and padded[place] == variable:
        for later in range(place, size - 1):
            padded[later] = padded[later + 1]
        padded[size - 1] = _NONE
        return
    for later in range(size, place, -1):
        padded[later] = padded[later - 1]
    padded[place] = variable


@helper
def _sweep(
    data: Moments,
    rules: Rules,
    states: States,  # gets the scores of the changes
    child: int,
    parents: Array,  # int32 (parents,)
) -> float:
    """Return the family's score."""
    mark_joinable(rules, child, parents, states.wanted)
    return score_changes(data, child, parents, states.wanted, rules.arc_penalty, states.scores)


@helper
def _fill_slot(
    data: Moments,
    rules: Rules,
    states: States,
    child: int,
    parents: Array,  # int32 (parents,)
    slot: int,
) -> None:
    grown = _sweep(data, rules, states, child, parents)
    state, scores = states.slots[slot], states.scores
    ranked, concerns = states.ranked[slot], states.concerns[slot]
    state.fitness, state.dropped = grown - rules.arc_penalty * len(parents), _NONE
    for word in range(len(concerns)):
        concerns[word] = 0
    to_beat = grown - rules.arc_penalty + LEAST_GAIN
    for parent in parents:
        flip_bit(concerns, as_int(parent))
        if scores[parent] > to_beat and not rules.required[child, parent]:
            state.dropped, to_beat = parent, scores[parent]
        scores[parent] = -np.inf
    for place in range(_N_RANKED):
        ranked[place] = _NONE
    for variable in range(len(scores)):
        if scores[variable] > grown + rules.arc_penalty + LEAST_GAIN:
            flip_bit(concerns, variable)
            place = _N_RANKED
            while place and (ranked[place - 1] < 0 or scores[ranked[place - 1]] < scores[variable]):
                if place < _N_RANKED:
                    ranked[place] = ranked[place - 1]
                place -= 1
            if place < _N_RANKED:
                ranked[place] = variable


@inlined
def _find_slot(
    data: Moments,
    rules: Rules,
    states: States,
    child: int,
    padded: Array,  # int32 (width,): the parents, sorted
) -> int:
    parents, key = padded[: count_parents(padded)], mix(np.uint64(child))
    for parent in parents:
        key = mix(key ^ np.uint64(parent))
    slot = as_int(key & np.uint64(len(states.slots) - 1))
    if states.slots[slot].key != key:
        _fill_slot(data, rules, states, child, parents, slot)
        states.slots[slot].key = key
    return slot


@inlined
def _choose_change(
    data: Moments,
    rules: Rules,
    states: States,
    child: int,
    padded: Array,  # int32 (width,): the parents
    slot: int,
    free: Array,  # uint64 (words,): the variables before the child
) -> int:
    """Return a parent to drop, or else the dearest wish that is free, or else none."""
    if states.slots[slot].dropped != _NONE:
        return as_int(states.slots[slot].dropped)
    for wish in states.ranked[slot]:
        if wish == _NONE or has_bit(free, as_int(wish)):
            return as_int(wish)
    parents, concerns, n_free = padded[: count_parents(padded)], states.concerns[slot], 0
    for word in range(len(free)):
        n_free += popcount(concerns[word] & free[word])
    if n_free == len(parents):
        return _NONE
    _sweep(data, rules, states, child, parents)
    best = _NONE
    for variable in range(len(states.scores)):
        is_open = states.wanted[variable] and has_bit(free, variable)
        if is_open and (best == _NONE or states.scores[variable] > states.scores[best]):
            best = variable
    return best


@helper
def regrow(
    data: Moments,
    rules: Rules,
    states: States,
    child: int,
    free: Array,  # uint64 (words,): the variables before the child
    padded: InOut,  # int32 (width,): its parents, sorted and all free
    concerns: InOut,  # uint64 (words,): gets those of the last state
) -> float:
    """Change one parent at a time while that gains, and return the fitness."""
    fitness, change = -np.inf, _NONE
    while True:
        slot = _find_slot(data, rules, states, child, padded)
        if states.slots[slot].fitness <= fitness:  # among copies, rounding can promise a gain
            toggle_parent(padded, change)
            return fitness
        fitness = states.slots[slot].fitness
        for word in range(len(concerns)):
            concerns[word] = states.concerns[slot, word]
        change = _choose_change(data, rules, states, child, padded, slot, free)
        if change == _NONE:
            return fitness
        toggle_parent(padded, change)
