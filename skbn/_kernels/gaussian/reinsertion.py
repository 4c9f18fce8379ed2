"""Local search over the orders of Gaussian variables, each of which moves to its best place.

As in BOSS and FLOP, parents are regrown among the predecessors. But a move stops only at *events*,
where it passes a parent, a child or a wish, and ends once it has lost more than it is likely to win
back. Between two events the place is drawn at random, so that the order drifts freely.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.gaussian.families import Moments
from skbn._kernels.gaussian.regrowth import (
    States,
    count_words,
    flip_bit,
    has_bit,
    regrow,
    toggle_parent,
)
from skbn._kernels.jit import Array, InOut, Out, as_bool, as_int, helper, inlined, lean_kernel
from skbn._kernels.random import below, uniform
from skbn._kernels.search.rules import TIE_BREAK, Rules


class Arrangement(NamedTuple):
    """The last two rows of `graph` and `concerns` are trials: for the mover, and for another."""

    order: Array  # int64 (variables,): the discrete ones first
    n_discrete: int
    graph: Array  # int32 (variables + 2, width): sorted sets; none for the discrete variables
    concerns: Array  # uint64 (variables + 2, words): those of each one's state
    fitness: Array  # float64 (variables,)
    free: Array  # uint64 (words,): scratch, for the variables before some place


def new_arrangement(order: Array, n_discrete: int, graph: Array) -> Arrangement:
    n_words, size = count_words(len(order)), len(order)
    concerns, free = np.zeros((size + 2, n_words), np.uint64), np.empty(n_words, np.uint64)
    return Arrangement(
        order, n_discrete, np.vstack([graph, graph[:1], graph[:1]]), concerns, np.zeros(size), free
    )


@helper
def _copy_slot(
    graph: InOut,  # of the arrangement
    concerns: InOut,  # of the arrangement
    source: int,
    target: int,
) -> None:
    for column in range(graph.shape[1]):
        graph[target, column] = graph[source, column]
    for word in range(concerns.shape[1]):
        concerns[target, word] = concerns[source, word]


@helper
def _drop_if_parent(
    padded: InOut,  # int32 (width,): a sorted set
    variable: int,
) -> None:
    is_parent = False
    for parent in padded:
        is_parent |= parent == variable
    if is_parent:
        toggle_parent(padded, variable)


@helper
def _free_up_to(
    order: Array,  # int64 (variables,)
    place: int,
    free: Out,  # uint64 (words,): a bit for each variable before that place
) -> None:
    for word in range(len(free)):
        free[word] = 0
    for variable in order[:place]:
        flip_bit(free, variable)


@inlined
def _draw_noise(temperature: float, stream: InOut) -> float:
    return -temperature * math.log(-math.log(max(uniform(stream), 1e-300)))


@helper
def _travel(
    data: Moments,
    rules: Rules,
    states: States,
    now: Arrangement,  # its `free` must be those before `start`, and is so afterwards unless real
    start: int,
    stop: int,  # the last place to reach, on either side
    is_real: bool,  # whether to keep the changes
    most_loss: float,
    temperature: float,
    stream: InOut,
) -> tuple[float, int, int]:
    """Move the variable at `start` past the others.

    Returns the best noisy gain after an event, a place that has it, and the last place before any.
    """
    order, graph, concerns, free = now.order, now.graph, now.concerns, now.free
    mover, step = order[start], 1 if stop > start else -1
    mover_slot, other_slot = len(order), len(order) + 1
    _copy_slot(graph, concerns, mover, mover_slot)
    mover_fitness, others_gain = now.fitness[mover], 0.0
    best, best_first, best_last, calm_end, place = -np.inf, start, start, start, start
    is_calm, is_best = True, False
    while place != stop:
        other = order[place + step]
        earlier, later = (mover, other) if step > 0 else (other, mover)
        concerns_mover = has_bit(concerns[mover_slot], other)
        concerns_other = has_bit(concerns[other], mover)
        if concerns_mover or concerns_other:
            loss = now.fitness[mover] - mover_fitness - others_gain
            if rules.required[later, earlier] or loss > most_loss:
                break
            is_calm = False
        place += step
        if step < 0:
            flip_bit(free, other)
        if concerns_other:
            slot = other if is_real else other_slot
            _copy_slot(graph, concerns, other, slot)
            _drop_if_parent(graph[slot], mover)
            if step < 0:
                flip_bit(free, mover)
            fitness = regrow(data, rules, states, other, free, graph[slot], concerns[slot])
            if step < 0:
                flip_bit(free, mover)
            others_gain += fitness - now.fitness[other]
            if is_real:
                now.fitness[other] = fitness
        if step > 0:
            flip_bit(free, other)
        if concerns_mover:
            _drop_if_parent(graph[mover_slot], other)
            mover_fitness = regrow(
                data, rules, states, mover, free, graph[mover_slot], concerns[mover_slot]
            )
        if concerns_mover or concerns_other:
            gain = (
                mover_fitness - now.fitness[mover] + others_gain + _draw_noise(temperature, stream)
            )
            is_best = gain > best
            if is_best:
                best, best_first = gain, place
        if is_calm:
            calm_end = place
        elif is_best:
            best_last = place

    if is_real:
        _copy_slot(graph, concerns, mover_slot, mover)
        now.fitness[mover] = mover_fitness
        for passed in range(start, place, step):
            order[passed] = order[passed + step]
        order[place] = mover
    else:
        for passed in range(start, place, step):
            flip_bit(free, order[passed + step])
    return best, best_first + step * below(stream, abs(best_last - best_first) + 1), calm_end


@lean_kernel
def grow_families(
    data: Moments,
    rules: Rules,
    states: States,
    now: Arrangement,  # whose graph must fit its order
    start: int,
    stop: int,
) -> None:
    """Regrow the variables in those places, as all must be before any moves."""
    _free_up_to(now.order, start, now.free)
    for child in now.order[start:stop]:
        now.fitness[child] = regrow(
            data, rules, states, child, now.free, now.graph[child], now.concerns[child]
        )
        flip_bit(now.free, child)


@lean_kernel
def move_variables(
    data: Moments,
    rules: Rules,
    states: States,
    now: Arrangement,
    movers: Array,  # int64 (any,): Gaussian variables
    most_loss: float,
    temperature: float,
    stream: InOut,
) -> None:
    """Move each in turn to the place that is best, after noise of that temperature."""
    order, temperature = now.order, max(temperature, TIE_BREAK)
    for mover in movers:
        start = as_int(now.n_discrete)
        while order[start] != mover:
            start += 1
        _free_up_to(order, start, now.free)
        best, target, calm_first, calm_last = _draw_noise(temperature, stream), -1, start, start
        # Both ways on trial, and then the real move. One call keeps the compiled code small.
        for turn in range(3):
            stop, is_real = now.n_discrete if turn == 0 else len(order) - 1, as_bool(turn == 2)
            if is_real and target >= 0:
                stop = target
            elif is_real:
                stop = calm_first + below(stream, calm_last - calm_first + 1)
            gain, place, calm_end = _travel(
                data, rules, states, now, start, stop, is_real, most_loss, temperature, stream
            )
            calm_first, calm_last = min(calm_first, calm_end), max(calm_last, calm_end)
            if gain > best:
                best, target = gain, place
