"""Crossover, and the elite set that guides mutation."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.search.genetic import add_state_weights


class Elites(NamedTuple):
    members: Array  # their genes
    standing: Array
    weights: Array  # (genes, 3): the share of the elites, by standing, that has each state
    common: Array  # the state that all of them have at each gene, or else ABSENT


def scale_fitness(fitness: Array) -> Array:
    """Return each individual's standing, from 0 for the worst to 1 for the best."""
    return (fitness - fitness.min() + 1e-7) / (fitness.max() - fitness.min() + 1e-7)


def find_elites(genes: Array, standing: Array, threshold: float) -> Elites:
    shares = np.where(standing >= threshold, standing, 0.0)
    weights = np.zeros((genes.shape[1], 3))
    add_state_weights(genes, shares / shares.sum(), weights)
    members = genes[standing >= threshold]
    common = members[0] * (members == members[0]).all(axis=0)
    return Elites(members, standing[standing >= threshold], weights, common)


def cross_uniformly(genes: Array, mates: Array, rng: np.random.Generator) -> Array:
    """Give each individual one child, which takes each gene from it or from its mate."""
    coins = np.frombuffer(rng.bytes(genes.size // 8 + 1), np.uint8)
    from_mate = np.unpackbits(coins)[: genes.size].reshape(genes.shape).view(np.int8)
    return genes + from_mate * (genes[mates] - genes)
