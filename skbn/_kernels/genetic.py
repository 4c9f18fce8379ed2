"""The genetic operators that visit every gene of every individual."""

import numpy as np

from skbn._kernels.jit import Array, lean_kernel
from skbn._kernels.random import below, uniform

_LEAST_RATE = 0.01  # SiRG's epsilon


@lean_kernel
def find_best_neighbours(genes: Array, ranking: Array, chosen: Array) -> None:
    """Replace each chosen individual by the first in `ranking` that differs in at most one gene."""
    block = 64  # most pairs differ early, and a whole block is compared in one go
    for index in range(len(chosen)):
        own = genes[chosen[index]]
        for rival in ranking:
            distance = start = 0
            while distance <= 1 and start < len(own):
                left, right = own[start : start + block], genes[rival][start : start + block]
                for gene in range(len(left)):
                    distance += left[gene] != right[gene]
                start += block
            if distance <= 1:
                chosen[index] = rival
                break


@lean_kernel
def add_state_weights(genes: Array, shares: Array, weights: Array) -> None:
    """Add each individual's share to the weight of the state that it has at each gene."""
    for individual in range(len(genes)):
        if shares[individual]:
            for gene in range(genes.shape[1]):
                weights[gene, np.uint8(genes[individual, gene])] += shares[individual]


@lean_kernel
def mutate_by_rank_and_site(genes: Array, standing: Array, weights: Array, stream: Array) -> None:
    """SiRG mutation: likelier in poor individuals, and in states that the elites lack."""
    for individual in range(len(genes)):
        rate = _LEAST_RATE + (1 - _LEAST_RATE) * (1 - standing[individual])
        # Spending one exponential draw across genes spares a random number for each of them.
        survival, threshold = 1.0, uniform(stream)
        for gene in range(genes.shape[1]):
            state = np.uint8(genes[individual, gene])
            survival *= 1 - rate * (_LEAST_RATE + (1 - _LEAST_RATE) * (1 - weights[gene, state]))
            if survival <= threshold:
                genes[individual, gene] = (state + 1 + below(stream, np.int64(2))) % 3
                survival, threshold = 1.0, uniform(stream)
