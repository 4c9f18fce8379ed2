"""The genetic algorithm: one loop for EKGA as published, for its default, and for AESL-GA."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skbn._graphs.dag import Graph, sort_topologically
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad, unpad
from skbn._kernels.random import new_streams
from skbn._kernels.search import genetic as operators
from skbn._scores.protocol import ShrinkingScorer
from skbn._search import variation
from skbn._search.dependent_pairs import find_dependent_pairs
from skbn._search.edge_price import choose_edge_penalty
from skbn._search.exact import MAX_EXACT_VARIABLES, find_best_order
from skbn._search.monitor import Monitor
from skbn._search.pools import Pools
from skbn._search.population import Evaluator
from skbn._search.problem import Outcome, Problem
from skbn._search.regrowth_population import RegrowthEvaluator

_SCREENING_ROWS = 10_000  # more would see weaker edges in the first search, and take longer
_NEVER_SCREENED = 8  # variables: their exact optimum is affordable with any number of rows
_MOST_WEIGHTED_COST = 1e7  # of a sweep for each variable, above which weights slow it severalfold
_LATER_TEMPERATURES = np.array([2.0])  # nats of noise in the first sweep from a child
_BEFORE_PRICING: dict[str, Any] = {"population_size": 8, "n_generations": 20, "n_iter_no_change": 1}


@dataclass(frozen=True)
class GeneticSearch:
    population_size: int
    n_generations: int
    n_iter_no_change: int | None
    elite_threshold: float = 0.5
    ci_threshold: float = 0.01
    super_structure: str = "ci"
    local_search: bool = False
    selection: str = "diversity"
    tournament_size: int = 4
    knowledge_mutation: bool = False
    quick_beam: bool = False  # for the first pools
    trusts_start: bool = False  # whether regrowth can do without fresh starts

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        if not (self.local_search and problem.may_choose_penalty):
            return Outcome(Evolution(problem, self, start).run())
        # A poor graph has many weak edges that a good one lacks, so this takes a whole search.
        halfway = (problem.monitor.started + problem.monitor.deadline) / 2
        trial = replace(problem, monitor=Monitor(None, 0.0, halfway))
        graph = Evolution(trial, replace(self, **_BEFORE_PRICING), start).run()
        rules = problem.rules._replace(arc_penalty=choose_edge_penalty(problem, graph))
        priced = replace(problem, rules=rules)
        return Outcome(Evolution(priced, replace(self, trusts_start=True), graph).run())


_SCREENING = GeneticSearch(
    population_size=8,
    n_generations=10,
    n_iter_no_change=3,
    super_structure="pools",
    local_search=True,
    tournament_size=2,
)


def _count_screening_rows(problem: Problem) -> int | None:
    """Return the size of an unweighted sample to search first, if that saves time."""
    scorer = problem.scorer
    if problem.n_variables <= _NEVER_SCREENED or not isinstance(scorer, ShrinkingScorer):
        return None
    if scorer.n_rows > 3 * _SCREENING_ROWS:
        return _SCREENING_ROWS
    is_large = scorer.sweep_cost * problem.n_variables > _MOST_WEIGHTED_COST
    if scorer.sum_of_weights is not None and is_large:
        return min(math.ceil(scorer.sum_of_weights), _SCREENING_ROWS)
    return None


def _order_of(graph: Graph) -> Array:
    return np.array(sort_topologically(dict(enumerate(graph))), np.int64)


class Evolution:
    """One run of a genetic search."""

    def __init__(self, problem: Problem, settings: GeneticSearch, start: Graph | None) -> None:
        self.problem, self.settings, self.rng = problem, settings, problem.rng
        self.elite_threshold = settings.elite_threshold
        self._stream = new_streams(self.rng, 1)[0]
        self.evaluator = self._prepare(start)

    def run(self) -> Graph:
        settings, evaluator, monitor = self.settings, self.evaluator, self.problem.monitor
        monitor.begin("generations", settings.n_generations)
        genes, fitness = evaluator.populate(settings.population_size)
        stagnant, best = 0, -np.inf
        for generation in range(settings.n_generations + 1):
            if generation:
                genes, fitness = self._breed(genes, fitness)
            evaluator.grow_pools()
            genes, fitness = self._with_best(genes, fitness)
            monitor.record(evaluator.best_fitness, float(fitness.mean()))
            stagnant = 0 if evaluator.best_fitness > best + 1e-6 else stagnant + 1
            best = evaluator.best_fitness
            if stagnant == settings.n_iter_no_change or monitor.out_of_time:
                break
        return unpad(evaluator.best_graph)

    def _prepare(self, start: Graph | None) -> Evaluator:
        problem, settings = self.problem, self.settings
        if settings.super_structure == "ci":
            pairs = find_dependent_pairs(problem, settings.ci_threshold)
            if not settings.local_search:
                return Evaluator(problem, pairs, None)
            problem = problem.restricted_to(pairs)
        if settings.local_search and problem.regrowth:
            return RegrowthEvaluator(problem, problem.regrowth, start, settings.trusts_start)
        pools, order = self._build_pools(problem)
        if not settings.local_search:
            return Evaluator(problem, pools.pairs, None)
        if start is not None and settings.super_structure == "pools":
            pools.grow(pad(start, problem.width))
        evaluator = Evaluator(problem, pools.pairs, pools)
        if start is not None:
            evaluator.adopt_order(_order_of(start))
        if problem.n_variables <= MAX_EXACT_VARIABLES:
            order = find_best_order(pools.index)
        if order is not None:
            evaluator.adopt_order(order)
        return evaluator

    def _build_pools(self, problem: Problem) -> tuple[Pools, Array | None]:
        """Where scoring is dear, take the pools and a first order from a search on a sample."""
        quick_beam = self.settings.quick_beam
        n_sampled = _count_screening_rows(problem)
        if n_sampled is None:
            return Pools.build(problem, quick_beam), None
        assert isinstance(problem.scorer, ShrinkingScorer)
        sample = problem.scorer.on_fewer_rows(n_sampled)
        halfway = (problem.monitor.started + problem.monitor.deadline) / 2
        trial = Evolution(
            replace(problem, scorer=sample, monitor=Monitor(None, 0.0, halfway)),
            replace(_SCREENING, quick_beam=quick_beam),
            None,
        )
        order = _order_of(trial.run())
        assert trial.evaluator.pools is not None
        return trial.evaluator.pools.rescored(problem, trial.evaluator.best_graph), order

    def _breed(self, genes: Array, fitness: Array) -> tuple[Array, Array]:
        """Run one generation, in the order of the paper's flow chart."""
        local_search = self.settings.local_search
        survivors = self._select(genes, fitness)
        genes, fitness = genes[survivors], fitness[survivors]
        mates = (np.arange(len(genes)) + self.rng.integers(1, len(genes), len(genes))) % len(genes)
        children = variation.cross_uniformly(genes, mates, self.rng)
        # Local search is too dear to run twice: until then, a child counts as fit as its parents.
        new_fitness = (fitness + fitness[mates]) / 2
        if not local_search:
            children, new_fitness = self._evaluate_changed(children, genes, fitness)
        genes, fitness = np.concatenate([genes, children]), np.concatenate([fitness, new_fitness])

        standing = variation.scale_fitness(fitness)
        elites = variation.find_elites(genes, standing, self.elite_threshold)
        self._learn_from(elites)
        spared = len(survivors) if local_search else 0
        mutants = genes[spared:].copy()
        operators.mutate_sirg(mutants, standing[spared:], elites.weights, self._stream)
        if self.settings.knowledge_mutation:
            operators.mutate_by_knowledge(mutants, elites.common, self._stream)
        if local_search:
            mutants, new_fitness = self.evaluator.evaluate(mutants, _LATER_TEMPERATURES)
        else:
            mutants, new_fitness = self._evaluate_changed(mutants, genes, fitness)
        genes = np.concatenate([self._widen(genes[:spared]), mutants])
        return genes, np.concatenate([fitness[:spared], new_fitness])

    def _widen(self, genes: Array) -> Array:
        """Make room for the genes that are new."""
        n_new = self.evaluator.n_genes - genes.shape[1]
        return np.pad(genes, ((0, 0), (0, n_new))) if n_new else genes

    def _evaluate_changed(self, genes: Array, before: Array, fitness: Array) -> tuple[Array, Array]:
        """Evaluate the individuals that differ from `before`, whose `fitness` is known."""
        changed, fitness = np.flatnonzero((genes != before).any(axis=1)), fitness.copy()
        if changed.size:
            repaired, new_fitness = self.evaluator.evaluate(genes.take(changed, axis=0))
            done, late = changed[: len(new_fitness)], changed[len(new_fitness) :]
            genes[done], fitness[done], genes[late] = repaired, new_fitness, before[late]
        return genes, fitness

    def _select(self, genes: Array, fitness: Array) -> Array:
        chosen = np.empty(self.settings.population_size, np.int64)
        size = int(self.settings.tournament_size)
        if self.settings.selection == "tournament":
            operators.select_by_tournament(fitness, size, self._stream, chosen)
        else:
            work = np.empty((3, len(genes)), np.int64)
            operators.select_for_diversity(genes, fitness, size, self._stream, work, chosen)
        return chosen

    def _learn_from(self, elites: variation.Elites) -> None:
        """A hook for variants that adapt their settings to the elites."""

    def _with_best(self, genes: Array, fitness: Array) -> tuple[Array, Array]:
        """Put the best so far in place of the worst if it is lost."""
        evaluator, genes = self.evaluator, self._widen(genes)
        if fitness.max() < evaluator.best_fitness:
            worst = fitness.argmin()
            genes[worst] = evaluator.genes_of(evaluator.best_graph[None])[0]
            fitness[worst] = evaluator.best_fitness
        return genes, fitness
