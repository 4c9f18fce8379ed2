"""Turning genes into graphs and their fitness: repair, local search, and the best graph so far."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._kernels.search.cycles import new_peeling
from skbn._kernels.search.graft import graft
from skbn._kernels.search.order import improve_order
from skbn._kernels.search.repair import (
    ABSENT,
    BACKWARD,
    FORWARD,
    Genome,
    Preferences,
    new_drawing,
    repair,
    write_genes,
)
from skbn._search.pools import Pools
from skbn._search.problem import Problem

_NO_HEAT = np.empty(0)
_FIRST_TEMPERATURES = np.geomspace(8.0, 0.5, 8)  # nats of noise in the sweeps from a random graph
# The variables of one batch, times its rows where they are scored from the data. Larger batches
# hide more of Python's overhead, and smaller ones notice a deadline sooner.
_CELLS_PER_BATCH, _LOCAL_SEARCHES_PER_BATCH = 2 * 10**8, 400


class Evaluator:
    """Finds the fitness of individuals, and remembers the best.

    With `pools`, each individual is replaced by the local optimum that its order leads to.
    """

    def __init__(self, problem: Problem, pairs: Array, pools: Pools | None) -> None:
        self.problem, self.pools = problem, pools
        n_variables = problem.n_variables
        self.genome = Genome(np.empty((0, 2), np.int64), np.full(pairs.shape, -1, np.int32))
        self._forced = np.empty(0, np.int8)
        self._children = np.empty(0, np.int64)  # of the families of many graphs, end to end
        self.add_genes(pairs | problem.rules.required)
        self.preferences = Preferences(problem.rules.caps, np.empty((0, 3)))
        self.best_graph = np.full((n_variables, problem.width), -1, np.int32)
        self.best_families = np.full(n_variables, -np.inf)

    @property
    def searches_locally(self) -> bool:
        return self.pools is not None

    @property
    def best_fitness(self) -> float:
        return float(self.best_families.sum())

    @property
    def n_genes(self) -> int:
        return len(self.genome.pairs)

    def add_genes(self, pairs: Array) -> None:
        """Append a gene for each marked pair that may be joined and has none yet."""
        rules, gene_of = self.problem.rules, self.genome.gene_of
        children, parents = np.divmod(
            np.flatnonzero(pairs & rules.allowed & (gene_of < 0)), len(pairs)
        )
        keys = np.unique(np.minimum(children, parents) * len(pairs) + np.maximum(children, parents))
        low, high = np.divmod(keys, len(pairs))
        gene_of[low, high] = gene_of[high, low] = self.n_genes + np.arange(len(low))
        self.genome = Genome(np.vstack([self.genome.pairs, np.column_stack([low, high])]), gene_of)
        forced = FORWARD * rules.required[high, low] + BACKWARD * rules.required[low, high]
        self._forced = np.append(self._forced, forced.astype(np.int8))

    def random_genes(self, count: int) -> Array:
        states = np.array([ABSENT, ABSENT, FORWARD, BACKWARD], np.int8)
        return states[self.problem.rng.integers(4, size=(count, self.n_genes), dtype=np.uint8)]

    def populate(self, count: int) -> tuple[Array, Array]:
        """Return the genes and the fitness of a first generation."""
        return self.evaluate(self.random_genes(count), _FIRST_TEMPERATURES)

    def genes_of(self, graphs: Array) -> Array:
        genes = np.zeros((len(graphs), self.n_genes), np.int8)
        write_genes(graphs, self.genome.gene_of, genes)
        return genes

    def evaluate(self, genes: Array, temperatures: Array = _NO_HEAT) -> tuple[Array, Array]:
        """Return the repaired, and perhaps improved, genes and their fitness.

        When time runs out, only the first individuals are returned.
        """
        problem = self.problem
        if self._forced.any():
            genes = np.where(self._forced, self._forced, genes)
        if len(self._children) < len(genes) * problem.n_variables:
            self._children = np.tile(np.arange(problem.n_variables), len(genes))
        streams = new_streams(problem.rng, len(genes))
        graphs = np.full((len(genes), *self.best_graph.shape), -1, np.int32)
        families = np.empty(graphs.shape[:2])  # the fitness of each

        def evaluate_batch(part: slice) -> int:
            """Return how many of all the individuals are done, as far as this batch can tell."""
            if part.start and problem.monitor.out_of_time:
                return part.start
            orders = self._repair(genes[part], streams[part], graphs[part])
            if not self.searches_locally:
                parent_sets = graphs[part].reshape(-1, problem.width)
                children = self._children[: len(parent_sets)]
                fitness = problem.objective.fitness(children, parent_sets)
                families[part] = fitness.reshape(-1, problem.n_variables)
            else:
                for order, stream, graph, out in zip(
                    orders, streams[part], graphs[part], families[part], strict=True
                ):
                    self._improve(order, temperatures, stream, graph, out)
            return len(genes)

        n_done = min(problem.threads.map(evaluate_batch, self._split(len(genes))))
        graphs, families = graphs[:n_done], families[:n_done]
        return self.genes_of(graphs), self._keep_best(graphs, families)

    def _improve(
        self, order: Array, temperatures: Array, stream: Array, graph: Array, fitness: Array
    ) -> None:
        assert self.pools is not None
        improve_order(self.pools.index, order, temperatures, stream, graph, fitness)

    def _split(self, count: int) -> list[slice]:
        problem = self.problem
        if not self.searches_locally:
            affordable = _CELLS_PER_BATCH // (problem.n_variables * problem.scorer.n_rows)
        else:
            affordable = _LOCAL_SEARCHES_PER_BATCH // problem.n_variables
        size = max(min(affordable, -(-count // self.problem.threads.count)), 1)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _repair(self, genes: Array, streams: Array, graphs: Array) -> Array:
        """Write `graphs`, and return an order for each if local search needs one."""
        rules, pairs = self.problem.rules, self.genome.pairs
        orders = np.empty((len(graphs) if self.searches_locally else 0, graphs.shape[1]), np.int64)
        drawing = new_drawing(self.n_genes, *graphs.shape[1:])
        peeling = new_peeling(*graphs.shape[1:])
        repair(genes, pairs, rules, self.preferences, streams, drawing, peeling, graphs, orders)
        return orders

    def _keep_best(self, graphs: Array, families: Array) -> Array:
        """Update the best graph from these, and return their fitness."""
        fitness = families.sum(axis=1)
        donors = []
        if self.searches_locally:
            donors = [
                (graphs[index], families[index]) for index in np.argsort(-fitness, kind="stable")
            ]
            if self.best_fitness > -np.inf:
                donors.append((self.best_graph, self.best_families))
        if fitness.max() > self.best_fitness:
            self.best_graph = graphs[fitness.argmax()].copy()
            self.best_families = families[fitness.argmax()].copy()
        for donor in donors:
            graft(self.best_graph, self.best_families, *donor)
        return fitness

    def adopt_order(self, order: Array) -> None:
        """Let the local optimum that `order` leads to compete for the best."""
        graphs = np.empty((1, *self.best_graph.shape), np.int32)
        families = np.empty((1, len(order)))
        stream = new_streams(self.problem.rng, 1)[0]
        self._improve(order, _NO_HEAT, stream, graphs[0], families[0])
        self._keep_best(graphs, families)

    def grow_pools(self) -> None:
        """Extend the pools around the best graph, and move it on to what they then offer."""
        while self.pools is not None and self.pools.grow(self.best_graph):
            self.add_genes(self.pools.pairs)
            before = self.best_fitness
            self.evaluate(self.genes_of(self.best_graph[None]))
            if self.best_fitness <= before:
                break
