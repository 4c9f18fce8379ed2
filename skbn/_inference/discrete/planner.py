"""Planning one network's junction trees, or approximations where those would be too large."""

import math
from functools import cached_property

import numpy as np

from skbn import _limits as limits
from skbn._inference.discrete import conditioning
from skbn._inference.discrete.orders import Question, search_order
from skbn._inference.discrete.packing import order_configurations, pack_network
from skbn._inference.discrete.propagation import Propagation
from skbn._inference.discrete.relaxation import Relaxation
from skbn._kernels.inference.junction_tree import IRRELEVANT
from skbn._kernels.jit import Array
from skbn._nodes.categorical import DiscreteDefinition
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

Solver = Propagation | Relaxation

_MOST_KEPT_ORDERS = 64  # bounds the memory of a network that answers questions for ever
_QUICK_WORK = 2**27  # a tree of less is not worth taking apart
_RELAXED_ENTRIES = 2**22  # of all cliques, in each round


def _warn_of(method: str) -> None:
    warn(
        f"The network is too densely connected to answer this exactly, so {method}. More evidence "
        "or fewer parents would help.",
        ApproximationWarning,
    )


_BY_PROPAGATION = "the probabilities are approximated by belief propagation"


class TreePlanner:
    """Each answer is None if the evidence is impossible."""

    def __init__(self, definition: DiscreteDefinition) -> None:
        self.network, self.nodes = pack_network(definition), list(definition.values())
        self._orders: dict[object, Array | None] = {}

    @cached_property
    def _configurations(self) -> list[Array | None]:
        return [
            None
            if table.configurations is None
            else table.configurations[order_configurations(table)[:-1]]  # type: ignore[index]
            for table in self.nodes
        ]

    def plan(self, question: Question, most_work: float) -> Propagation | None:
        """Return an exact tree, if one is found within the limits."""
        key = (question.row < 0).tobytes(), question.wanted.tobytes(), question.targets, most_work
        orders = self._orders
        if key not in orders:
            if len(orders) >= _MOST_KEPT_ORDERS:
                orders = self._orders = {}  # another thread may be reading the old one
            orders[key] = search_order(self.network, question, most_work)
        order = orders[key]
        if order is None:
            return None
        propagation = Propagation(self.network, question, order)
        return propagation if propagation.is_within(most_work) else None

    def relax(self, question: Question, is_alone: bool = False) -> Relaxation:
        """A question that is not one of many gets larger cliques."""
        n_entries = _RELAXED_ENTRIES if is_alone else _RELAXED_ENTRIES / 16
        relaxation = Relaxation(self.network, self._configurations, question, n_entries)
        if not relaxation.is_within(limits.HOPELESS_WORK):
            raise ValueError(
                f"Even an approximate answer needs over {limits.MAX_TREE_ENTRIES:,} table "
                "entries, which is the limit. Ask for fewer variables, or give more evidence."
            )
        return relaxation

    def plan_joint(self, row: Array, targets: tuple[int, ...]) -> Solver:
        if math.prod(self.network.n_states[list(targets)].tolist()) > limits.MAX_JOINT_STATES:
            raise ValueError(
                f"This query is too large: the variables have over {limits.MAX_JOINT_STATES:,} "
                "joint states. Ask for fewer, or for each one's own distribution by posteriors()."
            )
        question = Question.about(row, targets)
        if exact := self.plan(question, limits.MAX_QUERY_WORK):
            return exact
        relaxation = self.relax(question, is_alone=True)
        _warn_of(_BY_PROPAGATION)
        return relaxation

    def find_marginals(self, row: Array) -> Array | None:
        """Return the posteriors of all unobserved variables, end to end."""
        question = Question(row, row < 0)
        whole = self.plan(question, limits.MAX_QUERY_WORK)
        trees: list[Solver] = [whole] if whole else []
        if whole is None or whole.work > _QUICK_WORK:
            to_beat = whole.work if whole else limits.MAX_QUERY_WORK
            trees = [*self._plan_by_leaves(row, to_beat)] or trees
        if not trees:
            trees = [self.relax(question, is_alone=True)]
            _warn_of(_BY_PROPAGATION)
        marginals = np.zeros(self.network.state_starts[-1])
        for tree in trees:
            log_weight, found, _ = tree.find_posterior(self.network, row)
            if log_weight == -np.inf:
                return None
            np.maximum(marginals, found, out=marginals)  # where trees overlap, they agree
        return marginals

    def _plan_by_leaves(self, row: Array, most_work: float) -> list[Propagation]:
        """Return a tree for each unobserved leaf, or none if together they take more work.

        A leaf ties its parents together, which no other variable's posterior needs.
        """
        network, trees = self.network, []
        is_left = Question.about(row).find_kinds(network) == IRRELEVANT
        for leaf in np.flatnonzero(is_left & (np.diff(network.child_starts) == 0)).tolist():
            tree = self.plan(Question.about(row, (leaf,))._replace(targets=()), most_work)
            if tree is None:
                return []
            trees.append(tree)
            most_work -= tree.work
        return trees

    def find_most_probable(self, row: Array) -> Array | None:
        if exact := self.plan(Question(row, row < 0), limits.MAX_QUERY_WORK):
            return exact.maximise(self.network, row)
        rng = np.random.default_rng(0)  # so that a question always gets the same answer
        start = conditioning.find_possible_row(self.network, row, self.relax, rng)
        if start is None:
            return None
        _warn_of("this is the best state that a local search found, and may not be the likeliest")
        return conditioning.climb(self.network, row, start, _RELAXED_ENTRIES, rng)

    def draw(self, row: Array, n_draws: int, rng: np.random.Generator) -> Array | None:
        """Return int16 (draws, variables)."""
        if exact := self.plan(Question.about(row), limits.MAX_QUERY_WORK):
            return exact.draw(self.network, row, n_draws, rng)
        start = conditioning.find_possible_row(self.network, row, self.relax, rng)
        if start is None:
            return None
        _warn_of("the rows come from Gibbs sampling, and are neither exact nor independent")
        return conditioning.draw_by_blocks(self.network, row, start, n_draws, rng)
