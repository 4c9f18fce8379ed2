"""Exact inference on one junction tree, in calls that are short enough for Ctrl-C."""

import math
from typing import NamedTuple

import numpy as np

from skbn import _limits as limits
from skbn._inference.discrete.orders import Question
from skbn._kernels.inference.junction_tree import (
    NO_FACTOR,
    JunctionTree,
    new_junction_tree,
    plan_cliques,
)
from skbn._kernels.inference.lookup import PackedNetwork, weigh_observed
from skbn._kernels.inference.messages import (
    LOGARITHMS,
    MAXIMA,
    PROBABILITIES,
    Beliefs,
    collect,
    distribute,
    new_beliefs,
    read_answer,
)
from skbn._kernels.inference.row_passes import draw_collected
from skbn._kernels.jit import Array

WORK_PER_CALL = 2**23  # long enough to hide Python
# Of an entry of a sparse table, in multiplications. Finding it takes about 50, and belief
# propagation is at its best on such tables, since it visits only the stored configurations.
_SPARSE_PRICE = 128
_CELLS_PER_CALL = 2**18  # of drawn rows


class Posterior(NamedTuple):
    log_weight: float  # of the evidence; the rest means nothing if this is -inf
    marginals: Array  # float64 (all variables' states,): 0 but for the hidden variables
    counts: Array  # float64 (entries,), if asked for: the same for their families


class _Collected(NamedTuple):
    tree: JunctionTree
    beliefs: Beliefs
    mode: int
    log_weights: Array


class Propagation:
    """The tree of one question. It serves any row of that pattern, under any probabilities.

    The messages are allocated by each use, and freed after it.
    """

    def __init__(self, network: PackedNetwork, question: Question, order: Array) -> None:
        self._tree = new_junction_tree(network.n_states, order, question.wanted, n_maps=0)
        self._n_answers = math.prod(network.n_states[list(question.targets)].tolist())
        self.work = plan_cliques(network, question.row, self._tree)
        totals = self._tree.totals[0]
        self._n_blocks, self._n_potentials = int(totals["n_blocks"]), int(totals["n_potentials"])
        self._n_messages, self._n_maps = int(totals["n_messages"]), int(totals["n_maps"])
        if self.work < math.inf and network.sparse.any():
            self.work += _SPARSE_PRICE * self._count_sparse_entries(network)

    def _count_sparse_entries(self, network: PackedNetwork) -> int:
        tree, total = self._tree, 0
        variables = tree.eliminated[: tree.totals["n_cliques"][0]]
        for variable in variables[tree.cliques["n_blocks"][variables] > 1]:  # the others are small
            clique = tree.cliques[variable]
            factor = clique["first_factor"]
            while factor != NO_FACTOR:
                if factor < len(network.sparse) and network.sparse[factor]:
                    total += int(clique["n_blocks"] * clique["length"] * tree.n_states[variable])
                factor = tree.factors["next"][factor]
        return total

    def is_within(self, most_work: float) -> bool:
        n_entries = 2 * self._n_messages + self._n_potentials + self._n_maps
        return self.work <= most_work and n_entries <= limits.MAX_TREE_ENTRIES

    def _split_blocks(self) -> list[tuple[int, int]]:
        step = math.ceil(self._n_blocks * WORK_PER_CALL / self.work)
        starts = range(0, self._n_blocks, step)
        return [(start, min(start + step, self._n_blocks)) for start in starts]

    def _collect(
        self, network: PackedNetwork, row: Array, mode: int, with_masses: bool = False
    ) -> _Collected:
        if len(self._tree.maps) < self._n_maps:
            self._tree = self._tree._replace(maps=np.empty(self._n_maps, np.int32))
        tree, n_masses = self._tree, self._n_messages if with_masses else 0
        beliefs = new_beliefs(len(row), self._n_potentials, self._n_messages, n_masses)
        parts = self._split_blocks()
        while not all(collect(network, row, tree, beliefs, mode, *part) for part in parts):
            mode = LOGARITHMS
        log_weights = np.empty(self._n_answers)
        read_answer(tree, beliefs, mode, log_weights)
        log_weights += weigh_observed(network, row)
        return _Collected(tree, beliefs, mode, log_weights)

    def weigh(self, network: PackedNetwork, row: Array) -> Array:
        """Return log P(the observed cells, each joint state of the targets)."""
        return self._collect(network, row, PROBABILITIES).log_weights

    def find_posterior(
        self, network: PackedNetwork, row: Array, with_counts: bool = False
    ) -> Posterior:
        tree, beliefs, mode, (log_weight,) = self._collect(network, row, PROBABILITIES, True)
        marginals = np.zeros(network.state_starts[-1])
        counts = np.zeros(len(network.probabilities) if with_counts else 0)
        if log_weight > -np.inf:
            for start, stop in reversed(self._split_blocks()):
                distribute(network, tree, beliefs, mode, start, stop, 1.0, marginals, counts)
        return Posterior(log_weight, marginals, counts)

    def maximise(self, network: PackedNetwork, row: Array) -> Array | None:
        """Return the row with the likeliest state of the hidden variables; None if impossible."""
        tree, beliefs, mode, (log_weight,) = self._collect(network, row, MAXIMA)
        if log_weight == -np.inf:
            return None
        completed = np.empty((1, len(row)), np.int16)
        draw_collected(network, tree, beliefs, mode, np.zeros(completed.shape), completed)
        return completed[0]

    def draw(
        self, network: PackedNetwork, row: Array, n_draws: int, rng: np.random.Generator
    ) -> Array | None:
        """Return (draws, variables): the row, completed at random; None if it is impossible."""
        tree, beliefs, mode, (log_weight,) = self._collect(network, row, PROBABILITIES)
        if log_weight == -np.inf:
            return None
        completed, step = np.empty((n_draws, len(row)), np.int16), _CELLS_PER_CALL // len(row) + 1
        for start in range(0, n_draws, step):
            part = completed[start : start + step]
            draw_collected(network, tree, beliefs, mode, rng.random(part.shape), part)
        return completed


def make_room(
    network: PackedNetwork, order: Array, wanted: Array, most_work: int
) -> tuple[JunctionTree, Beliefs]:
    """Return what the kernels over many rows need, if no row takes more work than this."""
    tree = new_junction_tree(network.n_states, order, wanted, most_work)
    return tree, new_beliefs(len(wanted), most_work, most_work, most_work)
