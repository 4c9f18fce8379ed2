"""Inference on a network of discrete nodes, by junction trees."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from skbn._data.table import Table
from skbn._inference.discrete.intervals import find_bounds
from skbn._inference.discrete.orders import Question
from skbn._inference.discrete.planner import TreePlanner
from skbn._inference.discrete.row_weights import log_likelihood, log_posterior_weights
from skbn._inference.engine import Engine, Situation
from skbn._kernels.inference.sampling import sample_forward
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import select


class TreeEngine(Engine):
    kinds = frozenset([CategoricalNode])

    @cached_property
    def planner(self) -> TreePlanner:
        return TreePlanner(select(self.definition, CategoricalNode))

    def weigh(self, rows: Table) -> Array:
        return log_likelihood(self.planner, rows.codes)

    def weigh_target(self, rows: Table, target: Hashable) -> Array:
        return log_posterior_weights(self.planner, rows.codes, self.header.coded_index[target])

    def _locate(
        self, situation: Situation, names: Sequence[Hashable]
    ) -> tuple[Array, tuple[int, ...]]:
        return situation.row.codes[:, 0], tuple(self.header.coded_index[name] for name in names)

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        row, targets = self._locate(situation, names)
        log_weights = self.planner.plan_joint(row, targets).weigh(self.planner.network, row)
        if (greatest := log_weights.max()) == -np.inf:
            raise situation.evidence.refuse()
        weights = np.exp(log_weights - greatest)
        return weights / weights.sum()

    def find_bounds(self, situation: Situation, names: Sequence[Hashable], level: float) -> Array:
        row, targets = self._locate(situation, names)
        solver = self.planner.plan_joint(row, targets)
        return find_bounds(self.planner, solver, Question.about(row, targets), level)

    def find_marginals(self, situation: Situation) -> dict[Hashable, Array]:
        marginals = self.planner.find_marginals(situation.row.codes[:, 0])
        if marginals is None:
            raise situation.evidence.refuse()
        starts, index = self.planner.network.state_starts.tolist(), self.header.coded_index
        return {
            name: marginals[starts[index[name]] : starts[index[name] + 1]]
            for name in self.list_open(situation)
        }

    def find_mode(self, situation: Situation) -> Table:
        completed = self.planner.find_most_probable(situation.row.codes[:, 0])
        if completed is None:
            raise situation.evidence.refuse()
        return Table(self.header, completed[:, None])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Table:
        row = situation.row.codes[:, 0]
        return Table(self.header, draw_codes(self.planner, situation, row, n_rows, rng))


def draw_codes(
    planner: TreePlanner, situation: Situation, row: Array, n_rows: int, rng: np.random.Generator
) -> Array:
    """Return int16 (coded, rows), given what is observed in `row`."""
    if not situation.evidence.observes:
        codes = np.empty((len(row), n_rows), np.int16)
        sample_forward(planner.network, new_streams(rng, 1)[0], codes)
        return codes
    draws = planner.draw(row.copy(), n_rows, rng)
    if draws is None:
        raise situation.evidence.refuse()
    return draws.T
