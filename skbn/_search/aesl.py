"""AESL-GA: the genetic algorithm with an adaptive elite set and caps on parents."""

import numpy as np
from scipy.special import entr

from skbn._graphs.dag import Graph
from skbn._kernels.jit import Array
from skbn._kernels.search.repair import BACKWARD, FORWARD, Preferences
from skbn._search import variation
from skbn._search.genetic import Evolution, GeneticSearch
from skbn._search.problem import Outcome, Problem

_DIVERSITY_BAND = 0.2, 0.6  # outside it, the elite set is too uniform or too mixed to guide
_THRESHOLD_STEP = 0.01  # small, so that one odd generation moves the threshold little


def measure_diversity(members: Array, standing: Array) -> float:
    """Return the entropy of the elites' distances to the best of them, on a scale of 0 to 1."""
    distances = (members != members[standing.argmax()]).sum(axis=1)
    shares = np.bincount(distances) / len(members)
    return float(entr(shares).sum() / np.log(max(len(members), 2)))


def adapt_threshold(threshold: float, diversity: float) -> float:
    """Admit more elites when they are too alike, and fewer when they are too varied."""
    low, high = _DIVERSITY_BAND
    step = -_THRESHOLD_STEP if diversity < low else _THRESHOLD_STEP if diversity > high else 0.0
    return float(np.clip(threshold + step, min(0.5, threshold), 1.0))


def cap_parents(members: Array, pairs: Array, caps: Array) -> Array:
    """Allow each variable one more parent than all the elites together give it."""
    heads = np.append(
        pairs[(members == FORWARD).any(axis=0), 1], pairs[(members == BACKWARD).any(axis=0), 0]
    )
    return np.minimum(np.bincount(heads, minlength=len(caps)) + 1, caps)


class AdaptiveEliteSearch(GeneticSearch):
    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        return Outcome(_AdaptiveEvolution(problem, self, start).run())


class _AdaptiveEvolution(Evolution):
    def _select(self, genes: Array, fitness: Array) -> Array:
        shares = variation.scale_fitness(fitness)
        return self.rng.choice(len(shares), self.settings.population_size, p=shares / shares.sum())

    def _learn_from(self, elites: variation.Elites) -> None:
        problem, evaluator = self.problem, self.evaluator
        diversity = measure_diversity(elites.members, elites.standing)
        self.elite_threshold = adapt_threshold(self.elite_threshold, diversity)
        pairs = evaluator.genome.pairs
        caps = cap_parents(elites.members, pairs, problem.rules.caps)
        evaluator.preferences = Preferences(caps, elites.weights)
