"""Turning genes into rated graphs: repair, local search, and the best graph so far."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._kernels.scoring.family import score_graphs
from skbn._kernels.search.graft import graft
from skbn._kernels.search.order import improve_order
from skbn._kernels.search.repair import (
    ABSENT,
    BACKWARD,
    FORWARD,
    Genome,
    new_workspace,
    repair,
    write_genes,
)
from skbn._search.pools import Pools
from skbn._search.problem import Problem

_NO_HEAT = np.empty(0)


class Evaluator:
    """Rates individuals, and remembers the best.

    With `pools`, each individual is replaced by the local optimum that its order leads to.
    """

    def __init__(self, problem: Problem, pairs: Array, pools: Pools | None) -> None:
        self.problem, self.pools = problem, pools
        n_variables = problem.n_variables
        self.genome = Genome(np.empty((0, 2), np.int64), np.full(pairs.shape, -1, np.int32))
        self._forced = np.empty(0, np.int8)
        self.add_genes(pairs | problem.rules.required)
        self.caps = np.full(n_variables, problem.rules.max_parents, np.int64)
        self.arc_weights = np.empty((0, 3))  # none: surplus parents are dropped at random
        self.best_graph = np.full((n_variables, problem.width), -1, np.int32)
        self.best_scores = np.full(n_variables, -np.inf)

    @property
    def best_fitness(self) -> float:
        return float(self.best_scores.sum())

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

    def genes_of(self, graphs: Array) -> Array:
        genes = np.zeros((len(graphs), self.n_genes), np.int8)
        write_genes(graphs, self.genome.gene_of, genes)
        return genes

    def evaluate(self, genes: Array, temperatures: Array = _NO_HEAT) -> tuple[Array, Array]:
        """Return the repaired, and perhaps improved, genes and their fitness.

        When time runs out, only the first individuals are returned.
        """
        problem = self.problem
        if problem.constraints.required:
            genes = np.where(self._forced, self._forced, genes)
        streams = new_streams(problem.rng, len(genes))
        graphs = np.full((len(genes), *self.best_graph.shape), -1, np.int32)
        scores = np.empty(graphs.shape[:2])

        def rate(part: slice) -> int:
            if part.start and problem.monitor.out_of_time:
                return part.start
            orders = self._repair(genes[part], streams[part], graphs[part])
            if self.pools is None:
                score_graphs(
                    problem.scorer.engine, graphs[part], problem.rules.arc_penalty, scores[part]
                )
            else:
                for order, stream, graph, out in zip(
                    orders, streams[part], graphs[part], scores[part], strict=True
                ):
                    improve_order(self.pools.index, order, temperatures, stream, graph, out)
            return len(genes)

        n_rated = min(problem.threads.map(rate, self._split(len(genes))))
        graphs, scores = graphs[:n_rated], scores[:n_rated]
        return self.genes_of(graphs), self._keep_best(graphs, scores)

    def _split(self, count: int) -> list[slice]:
        """Make batches large enough to hide their overhead and small enough to interrupt."""
        scorer = self.problem.scorer
        cost = scorer.n_variables * (scorer.n_rows if self.pools is None else 50_000)
        affordable = (2 * 10**8 if self.pools is None else 2 * 10**7) // cost
        size = max(min(affordable, -(-count // self.problem.threads.count)), 1)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _repair(self, genes: Array, streams: Array, graphs: Array) -> Array:
        rules, n_states = self.problem.rules, self.problem.scorer.n_states
        orders = np.empty((0 if self.pools is None else len(graphs), graphs.shape[1]), np.int64)
        workspace, weights = new_workspace(self.n_genes, *graphs.shape[1:]), self.arc_weights
        repair(
            genes,
            self.genome.pairs,
            rules,
            n_states,
            self.caps,
            weights,
            streams,
            workspace,
            graphs,
            orders,
        )
        return orders

    def _keep_best(self, graphs: Array, scores: Array) -> Array:
        """Update the best graph from these, and return their fitness."""
        fitness = scores.sum(axis=1)
        donors = []
        if self.pools is not None:
            donors = [
                (graphs[index], scores[index]) for index in np.argsort(-fitness, kind="stable")
            ]
            if self.best_fitness > -np.inf:
                donors.append((self.best_graph, self.best_scores))
        if fitness.max() > self.best_fitness:
            self.best_graph = graphs[fitness.argmax()].copy()
            self.best_scores = scores[fitness.argmax()].copy()
        for donor in donors:
            graft(self.best_graph, self.best_scores, *donor)
        return fitness

    def adopt_order(self, order: Array) -> None:
        """Let the local optimum that `order` leads to compete for the best."""
        assert self.pools is not None
        graphs, scores = np.empty((1, *self.best_graph.shape), np.int32), np.empty((1, len(order)))
        stream = new_streams(self.problem.rng, 1)[0]
        improve_order(self.pools.index, order, _NO_HEAT, stream, graphs[0], scores[0])
        self._keep_best(graphs, scores)

    def grow_pools(self) -> None:
        """Extend the pools around the best graph, and move it on to what they then offer."""
        while self.pools is not None and self.pools.grow(self.best_graph):
            self.add_genes(self.pools.pairs)
            before = self.best_fitness
            self.evaluate(self.genes_of(self.best_graph[None]))
            if self.best_fitness <= before:
                break
