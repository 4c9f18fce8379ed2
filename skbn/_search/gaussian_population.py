"""The genetic search's individuals where Gaussian variables are searched without pools."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad
from skbn._kernels.random import new_streams
from skbn._model.graphs.dag import Graph, sort_topologically
from skbn._model.scores.protocol import GaussianScorer
from skbn._search.population import Evaluator
from skbn._search.problem import Problem
from skbn._search.regrowth import Regrowth


class GaussianEvaluator(Evaluator):
    """A pair gets its gene when a local optimum first joins it."""

    def __init__(self, problem: Problem, scorer: GaussianScorer, start: Graph | None) -> None:
        super().__init__(problem, np.zeros_like(problem.rules.allowed), None)
        self._regrowth, self._start = Regrowth(problem, scorer), start

    @property
    def searches_locally(self) -> bool:
        return True

    def _improve(
        self, order: Array, temperatures: Array, stream: Array, graph: Array, fitness: Array
    ) -> None:
        self._regrowth.improve(order, temperatures, stream, graph, fitness)

    def genes_of(self, graphs: Array) -> Array:
        _, children, _ = places = np.nonzero(graphs >= 0)
        if (self.genome.gene_of[children, graphs[places]] < 0).any():
            pairs = np.zeros_like(self.problem.rules.allowed)
            pairs[children, graphs[places]] = True
            self.add_genes(pairs)
        return super().genes_of(graphs)

    def populate(self, count: int, temperatures: Array) -> tuple[Array, Array]:
        """Random genes would give random orders, from which a search takes far longer."""
        problem = self.problem
        starts = [self._regrowth.draw_start() for _ in range(count)]
        if self._start is not None:
            order = sort_topologically(dict(enumerate(self._start)))
            starts[0] = np.array(order, np.int64), pad(self._start, problem.width)
        graphs, streams = np.array([graph for _, graph in starts]), new_streams(problem.rng, count)
        families = np.full(graphs.shape[:2], -np.inf)

        def search(place: int) -> None:
            if not (place and problem.monitor.out_of_time):
                self._improve(
                    starts[place][0], temperatures, streams[place], graphs[place], families[place]
                )

        list(problem.threads.map(search, range(count)))
        is_done = families[:, 0] > -np.inf
        graphs, families = graphs[is_done], families[is_done]
        return self.genes_of(graphs), self._keep_best(graphs, families)
