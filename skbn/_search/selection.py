"""Choosing the individuals that survive a generation. Each function returns their indices."""

from collections import Counter

import numpy as np

from skbn._kernels.genetic import find_best_neighbours
from skbn._kernels.jit import Array

_ATTEMPTS_PER_PLACE = 20


def select_by_tournament(fitness: Array, count: int, size: int, rng: np.random.Generator) -> Array:
    entrants = rng.integers(len(fitness), size=(count, size))
    return entrants[np.arange(count), fitness[entrants].argmax(axis=1)]


def select_for_diversity(
    genes: Array, fitness: Array, count: int, size: int, rng: np.random.Generator
) -> Array:
    """Algorithm 1 of the paper: diversity-guided tournaments, then one hill-climbing step.

    No individual may win over a fifth of the places. Fewer than five distinct ones cannot meet
    that cap, so the attempts are bounded and plain winners fill what is left.
    """
    winners = select_by_tournament(fitness, _ATTEMPTS_PER_PLACE * count, size, rng).tolist()
    identities = [individual.tobytes() for individual in genes]
    copies: Counter[bytes] = Counter()
    accepted: list[int] = []
    for winner in winners:
        if copies[identities[winner]] < count / 5:
            copies[identities[winner]] += 1
            accepted.append(winner)
            if len(accepted) == count:
                break
    chosen = np.array((accepted + winners)[:count], np.int64)
    find_best_neighbours(genes, np.argsort(-fitness, kind="stable"), chosen)
    return chosen


def select_by_share(standing: Array, count: int, rng: np.random.Generator) -> Array:
    """Fitness-proportional selection, on fitness scaled to [0, 1]."""
    shares = standing + 1e-9
    return rng.choice(len(standing), count, p=shares / shares.sum())
