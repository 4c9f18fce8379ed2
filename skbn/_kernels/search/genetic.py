"""Selection and mutation. A population is a matrix of genes, one individual per row."""

import numpy as np

from skbn._kernels.jit import Array, as_index, as_int, helper, kernel, lean_kernel
from skbn._kernels.random import below, uniform
from skbn._kernels.search.repair import ABSENT, BACKWARD, FORWARD

_ATTEMPTS_PER_PLACE = 20
_BLOCK = 64  # genes compared in one go; most pairs differ early
_LEAST_RATE = 0.01  # SiRG's epsilon


@helper
def _distance_up_to_two(left: Array, right: Array) -> int:
    distance = 0
    for start in range(0, len(left), _BLOCK):
        for gene in range(start, min(start + _BLOCK, len(left))):
            distance += left[as_index(gene)] != right[as_index(gene)]
        if distance > 1:
            break
    return distance


@kernel
def _climb_one_step(genes: Array, fitness: Array, chosen: Array) -> None:
    """Replace each chosen individual by the best that differs from it in at most one gene."""
    # Such a pair agrees on one half of the genes, which a hash of each half tells at once.
    halves, middle = np.zeros((2, len(genes)), np.int32), genes.shape[1] // 2
    for individual in range(len(genes)):
        halves[0, individual] = _hash_genes(genes[individual][:middle])
        halves[1, individual] = _hash_genes(genes[individual][middle:])
    best_near = np.zeros(len(genes), np.int64)  # counted from 1, once known
    for place in range(len(chosen)):
        own = best = chosen[place]
        first, second = halves[0, own], halves[1, own]
        for rival in range(0 if best_near[own] else len(genes)):
            close = (halves[0, rival] == first) | (halves[1, rival] == second)
            if (
                close
                and fitness[rival] > fitness[best]
                and _distance_up_to_two(genes[own], genes[rival]) <= 1
            ):
                best = rival
        best_near[own] = best_near[own] or best + 1
        chosen[place] = best_near[own] - 1


@helper
def _hash_genes(genes: Array) -> int:
    total = 0
    for gene in range(len(genes)):
        total += genes[gene] * (gene + 1)
    return total


@helper
def _hold_tournament(fitness: Array, size: int, stream: Array) -> int:
    winner = below(stream, len(fitness))
    for _ in range(size - 1):
        rival = below(stream, len(fitness))
        winner = rival if fitness[rival] > fitness[winner] else winner
    return winner


@lean_kernel
def select_by_tournament(fitness: Array, size: int, stream: Array, chosen: Array) -> None:
    for place in range(len(chosen)):
        chosen[place] = _hold_tournament(fitness, size, stream)


@kernel
def select_for_diversity(
    genes: Array, fitness: Array, size: int, stream: Array, chosen: Array
) -> None:
    """Algorithm 1 of the paper: diversity-guided tournaments, then one hill-climbing step.

    No individual may win over a fifth of the places. Fewer than five distinct ones cannot meet
    that cap, so the attempts are bounded.
    """
    for place in range(len(chosen)):
        for _ in range(_ATTEMPTS_PER_PLACE):
            chosen[place] = winner = _hold_tournament(fitness, size, stream)
            copies = 0
            for other in chosen[:place]:
                if fitness[other] == fitness[winner]:
                    copies += other == winner or not _distance_up_to_two(
                        genes[other], genes[winner]
                    )
            if copies < len(chosen) / 5:
                break
    _climb_one_step(genes, fitness, chosen)


@lean_kernel
def mutate_by_knowledge(genes: Array, common: Array, stream: Array) -> None:
    """Algorithm 2 of the paper: delete or reverse arcs outside the elites' `common` structure.

    Each of an individual's m such arcs changes with probability 1/m.
    """
    for individual in range(len(genes)):
        own, n_outside = genes[individual], 0
        for gene in range(len(own)):
            n_outside += (own[gene] != ABSENT) & (own[gene] != common[gene])
        for gene in range(len(own) if n_outside else 0):
            if (own[gene] != ABSENT) & (own[gene] != common[gene]) and uniform(
                stream
            ) * n_outside < 1:
                own[gene] = FORWARD + BACKWARD - own[gene] if uniform(stream) < 0.5 else ABSENT


@lean_kernel
def add_state_weights(genes: Array, shares: Array, weights: Array) -> None:
    """Add each individual's share to the weight of the state that it has at each gene."""
    for individual in range(len(genes)):
        if shares[individual]:
            for gene in range(genes.shape[1]):
                weights[gene, np.uint8(genes[individual, gene])] += shares[individual]


@lean_kernel
def mutate_sirg(genes: Array, standing: Array, weights: Array, stream: Array) -> None:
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
