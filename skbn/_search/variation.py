"""Crossover, the elite set, and the mutations that it guides."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.genetic import add_state_weights, mutate_by_rank_and_site
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._kernels.repair import ABSENT, BACKWARD, FORWARD


class Elites(NamedTuple):
    members: Array  # their genes
    standing: Array
    weights: Array  # (genes, 3): the share of the elites, by standing, that has each state
    common: Array  # whether all of them have the same arc at each gene


def scale_fitness(fitness: Array) -> Array:
    """Return each individual's standing, from 0 for the worst to 1 for the best."""
    return (fitness - fitness.min() + 1e-7) / (fitness.max() - fitness.min() + 1e-7)


def find_elites(genes: Array, standing: Array, threshold: float) -> Elites:
    shares = np.where(standing >= threshold, standing, 0.0)
    weights = np.zeros((genes.shape[1], 3))
    add_state_weights(genes, shares / shares.sum(), weights)
    members = genes[standing >= threshold]
    common = (members == members[0]).all(axis=0) & (members[0] != ABSENT)
    return Elites(members, standing[standing >= threshold], weights, common)


def cross_uniformly(genes: Array, mates: Array, rng: np.random.Generator) -> Array:
    """Give each individual one child, which takes each gene from it or from its mate."""
    coins = np.frombuffer(rng.bytes(genes.size // 8 + 1), np.uint8)
    from_mate = np.unpackbits(coins)[: genes.size].reshape(genes.shape).view(np.int8)
    return genes + from_mate * (genes[mates] - genes)


def mutate_sirg(genes: Array, standing: Array, elites: Elites, rng: np.random.Generator) -> None:
    mutate_by_rank_and_site(genes, standing, elites.weights, new_streams(rng, 1)[0])


def mutate_by_knowledge(genes: Array, elites: Elites, rng: np.random.Generator) -> None:
    """Algorithm 2 of the paper: delete or reverse arcs outside the elites' common structure.

    Each of an individual's m such arcs changes with probability 1/m.
    """
    outside = (genes != ABSENT) & ~(elites.common & (genes == elites.members[0]))
    individuals, sites = np.divmod(np.flatnonzero(outside), max(genes.shape[1], 1))
    hit = rng.random(len(sites)) * np.bincount(individuals)[individuals] < 1
    chosen = individuals[hit], sites[hit]
    reversed_arcs = FORWARD + BACKWARD - genes[chosen]
    genes[chosen] = np.where(rng.random(hit.sum()) < 0.5, reversed_arcs, ABSENT)
