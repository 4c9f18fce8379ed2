"""Selection and mutation. A population is a matrix of genes, one individual per row."""

import numpy as np

from skbn._kernels.jit import (
    Array,
    InOut,
    Out,
    Work,
    as_index,
    as_int,
    helper,
    inlined,
    lean_kernel,
)
from skbn._kernels.random import below, uniform
from skbn._kernels.search.repair import ABSENT, BACKWARD, FORWARD

_LARGEST_SHARE = 1 / 5  # of the places, that copies of one individual may win
_ATTEMPTS_PER_PLACE = 20  # more would keep to that share more surely, and slow a uniform population
_BLOCK = 64  # genes compared in one go; most pairs differ early
_LEAST_RATE = 0.01  # SiRG's epsilon


@helper
def _distance_up_to_two(
    left: Array,  # int8 (genes,): one individual
    right: Array,  # int8 (genes,): another
) -> int:
    """Return in how many genes they differ, or any number above 1 if that is so."""
    distance = 0
    for start in range(0, len(left), _BLOCK):
        for gene in range(start, min(start + _BLOCK, len(left))):
            distance += left[as_index(gene)] != right[as_index(gene)]
        if distance > 1:
            break
    return distance


@inlined
def _hash_genes(
    genes: Array,  # int8 (any,)
) -> int:
    total = 0
    for gene in range(len(genes)):
        total += genes[gene] * (gene + 1)
    return total


@helper
def _climb_one_step(
    genes: Array,  # int8 (individuals, genes)
    fitness: Array,  # float64 (individuals,)
    work: Work,  # int64 (3, individuals)
    chosen: InOut,  # int64 (places,): individuals
) -> None:
    """Replace each chosen individual by the best that differs from it in at most one gene."""
    # Such a pair agrees on one half of the genes, which a hash of each half tells at once.
    first_halves, second_halves, best_near, middle = work[0], work[1], work[2], genes.shape[1] // 2
    for individual in range(len(genes)):
        first_halves[individual] = _hash_genes(genes[individual][:middle])
        second_halves[individual] = _hash_genes(genes[individual][middle:])
        best_near[individual] = -1  # not yet known
    for place in range(len(chosen)):
        holder = chosen[place]
        if best_near[holder] < 0:
            best, first, second = holder, first_halves[holder], second_halves[holder]
            for rival in range(len(genes)):
                close = (first_halves[rival] == first) | (second_halves[rival] == second)
                if (
                    close
                    and fitness[rival] > fitness[best]
                    and _distance_up_to_two(genes[holder], genes[rival]) <= 1
                ):
                    best = rival
            best_near[holder] = best
        chosen[place] = best_near[holder]


@inlined
def _hold_tournament(
    fitness: Array,  # float64 (individuals,)
    size: int,
    stream: InOut,
) -> int:
    winner = below(stream, len(fitness))
    for _ in range(size - 1):
        rival = below(stream, len(fitness))
        if fitness[rival] > fitness[winner]:
            winner = rival
    return winner


@lean_kernel
def select_by_tournament(
    fitness: Array,  # float64 (individuals,)
    size: int,
    stream: InOut,
    chosen: Out,  # int64 (places,): the winners
) -> None:
    for place in range(len(chosen)):
        chosen[place] = _hold_tournament(fitness, size, stream)


@lean_kernel
def select_for_diversity(
    genes: Array,  # int8 (individuals, genes)
    fitness: Array,  # float64 (individuals,)
    size: int,
    stream: InOut,
    work: Work,  # int64 (3, individuals)
    chosen: Out,  # int64 (places,): the winners
) -> None:
    """Algorithm 1 of the paper: diversity-guided tournaments, then one hill-climbing step.

    No individual may win over a fifth of the places. Fewer than five distinct ones cannot meet
    that cap, so the attempts are bounded.
    """
    for place in range(len(chosen)):
        for _ in range(_ATTEMPTS_PER_PLACE):
            chosen[place] = winner = _hold_tournament(fitness, size, stream)
            n_copies = 0
            for other in chosen[:place]:
                if fitness[other] != fitness[winner]:
                    continue
                if other == winner or _distance_up_to_two(genes[other], genes[winner]) == 0:
                    n_copies += 1
            if n_copies / len(chosen) < _LARGEST_SHARE:
                break
    _climb_one_step(genes, fitness, work, chosen)


@lean_kernel
def mutate_by_knowledge(
    genes: InOut,  # int8 (individuals, genes)
    common: Array,  # int8 (genes,): the state that all elites have, or else ABSENT
    stream: InOut,
) -> None:
    """Algorithm 2 of the paper: delete or reverse edges outside the elites' common structure.

    Each of an individual's m such edges changes with probability 1/m.
    """
    for individual in range(len(genes)):
        carried, n_outside = genes[individual], 0
        for gene in range(len(carried)):
            n_outside += (carried[gene] != ABSENT) & (carried[gene] != common[gene])
        if n_outside == 0:
            continue
        for gene in range(len(carried)):
            is_outside = (carried[gene] != ABSENT) & (carried[gene] != common[gene])
            if is_outside and uniform(stream) * n_outside < 1:
                reversed_state = FORWARD + BACKWARD - carried[gene]
                carried[gene] = reversed_state if uniform(stream) < 0.5 else ABSENT


@lean_kernel
def add_state_weights(
    genes: Array,  # int8 (individuals, genes)
    shares: Array,  # float64 (individuals,)
    weights: InOut,  # float64 (genes, 3): gets each individual's share, at the state that it has
) -> None:
    for individual in range(len(genes)):
        if shares[individual] > 0:
            for gene in range(genes.shape[1]):
                weights[gene, np.uint8(genes[individual, gene])] += shares[individual]


@lean_kernel
def mutate_sirg(
    genes: InOut,  # int8 (individuals, genes)
    standing: Array,  # float64 (individuals,): from 0 for the worst to 1 for the best
    weights: Array,  # float64 (genes, 3): the share of the elites that has each state
    stream: InOut,
) -> None:
    """SiRG mutation: likelier in poor individuals, and in states that the elites lack."""
    for individual in range(len(genes)):
        rate = _LEAST_RATE + (1 - _LEAST_RATE) * (1 - standing[individual])
        # Spending one exponential draw across genes spares a random number for each of them.
        survival, threshold = 1.0, uniform(stream)
        for gene in range(genes.shape[1]):
            state = np.uint8(genes[individual, gene])
            survival *= 1 - rate * (_LEAST_RATE + (1 - _LEAST_RATE) * (1 - weights[gene, state]))
            if survival <= threshold:
                genes[individual, gene] = (state + 1 + below(stream, as_int(2))) % 3
                survival, threshold = 1.0, uniform(stream)
