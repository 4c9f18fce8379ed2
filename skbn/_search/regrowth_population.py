"""The genetic search's individuals where the local search regrows parents, without pools."""

import numpy as np

from skbn._graphs.dag import Graph, sort_topologically
from skbn._kernels.jit import Array
from skbn._kernels.parent_sets import pad, unpad
from skbn._kernels.random import new_streams
from skbn._scores.protocol import RegrowthScorer
from skbn._search.population import Evaluator
from skbn._search.problem import Problem
from skbn._search.regrowth import Regrowth

_FIRST_TEMPERATURES = np.array([8.0, 4.0, 2.0])  # nats of noise; more sweeps found nothing better
_VARIABLES_PER_DOUBT = 50  # two searches agree if they differ by less than an edge for so many

_Optimum = tuple[Array, Array]  # a graph, and the fitness of its families


class RegrowthEvaluator(Evaluator):
    """A pair gets its gene when a local optimum first joins it."""

    def __init__(
        self, problem: Problem, scorer: RegrowthScorer, start: Graph | None, trusts_start: bool
    ) -> None:
        super().__init__(problem, np.zeros_like(problem.rules.allowed), None)
        self._regrowth, self._start = Regrowth(problem, scorer), start
        self._trusts_start = trusts_start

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

    def populate(self, count: int) -> tuple[Array, Array]:
        """Start afresh until two searches agree; the others set out from the best of those.

        A fresh start is dear, and random genes would be dearer still.
        """
        problem, found = self.problem, list[_Optimum]()
        tolerance = self._regrowth.edge_price * max(problem.n_variables / _VARIABLES_PER_DOUBT, 1)
        starts = []
        if self._start is not None:
            starts = [
                self._start_from(self._start) for _ in range(count if self._trusts_start else 1)
            ]
        while len(found) < count and not (found and problem.monitor.out_of_time):
            totals = sorted((float(families.sum()) for _, families in found), reverse=True)
            if len(found) > 1 and totals[0] - totals[1] < tolerance:
                best = unpad(max(found, key=lambda optimum: optimum[1].sum())[0])
                starts = [self._start_from(best) for _ in range(count - len(found))]
            while len(starts) < min(2, count - len(found)):
                starts.append(self._regrowth.draw_start())
            found, starts = found + self._search_from(starts, must_search=not found), []
        graphs, families = map(np.array, zip(*found, strict=True))
        return self.genes_of(graphs), self._keep_best(graphs, families)

    def _start_from(self, graph: Graph) -> tuple[Array, Array]:
        order = sort_topologically(dict(enumerate(graph)))
        return np.array(order, np.int64), pad(graph, self.problem.width)

    def _search_from(self, starts: list[tuple[Array, Array]], must_search: bool) -> list[_Optimum]:
        problem, streams = self.problem, new_streams(self.problem.rng, len(starts))

        def search(place: int) -> _Optimum | None:
            if problem.monitor.out_of_time and (place or not must_search):
                return None
            (order, graph), families = starts[place], np.empty(problem.n_variables)
            self._improve(order, _FIRST_TEMPERATURES, streams[place], graph, families)
            return graph, families

        return list(filter(None, problem.threads.map(search, range(len(starts)))))
