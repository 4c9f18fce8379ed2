"""Choosing elimination orders, and the variables to cut where no order is good enough."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skbn._kernels.inference.junction_tree import HIDDEN, mark_kinds
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.inference.ordering import Heuristic, new_ties, order_greedily
from skbn._kernels.jit import Array

_TIE_BREAK = 1e-3  # a size power that only decides between equal fills
_ENTRIES_PER_VARIABLE = 1500  # that a tree must have, for each order tried, to be worth another
_MOST_ATTEMPTS, _ATTEMPTS_IF_HOPELESS = 96, 3  # further random orders seldom find a smaller tree
_LARGEST_SAVING = 256  # times fewer entries than the first orders give, that a later one may reach
_LARGEST_SHARED_CLIQUE = 2.0**20  # no row could afford a larger one


class Question(NamedTuple):
    """Which variables are observed, and which are asked about."""

    row: Array  # int16 (variables,): -1 where unobserved
    wanted: Array  # bool (variables,): not to be left out; the targets at least
    targets: tuple[int, ...] = ()  # whose joint distribution is asked for

    @classmethod
    def about(cls, row: Array, targets: tuple[int, ...] = ()) -> "Question":
        wanted = np.zeros(len(row), bool)
        wanted[list(targets)] = True
        return cls(row, wanted, targets)

    def find_kinds(self, network: PackedNetwork) -> Array:
        kinds = np.empty(len(self.row), np.int8)
        mark_kinds(network, self.row, self.wanted, kinds)
        return kinds


class Elimination(NamedTuple):
    steps: Array  # int64 (variables,): at which each is eliminated; -1 if never
    is_cut: Array  # bool (variables,)
    n_entries: float  # of all cliques


def end_with_answer(steps: Array, targets: tuple[int, ...]) -> Array:
    """Return a junction tree's order: the others by their steps, the answer, and the targets."""
    keys = np.concatenate([steps, [2 * len(steps)]])
    for place, target in enumerate(targets, start=1):
        keys[target] = keys[-1] + place
    return keys.argsort(kind="stable")


def _eliminate(
    network: PackedNetwork, kinds: Array, heuristic: Heuristic, most_entries: float = math.inf
) -> Elimination:
    steps, is_cut = np.empty(len(kinds), np.int64), np.empty(len(kinds), bool)
    n_entries = order_greedily(
        network, kinds, heuristic, most_entries, new_ties(len(kinds)), steps, is_cut
    )
    return Elimination(steps, is_cut, n_entries)


def _weighted_fill(network: PackedNetwork, question: Question, largest: float) -> Heuristic:
    priorities = np.ones(len(question.row))
    priorities[list(question.targets)] = 0
    weights = network.n_states.astype(float)
    return Heuristic(weights, _TIE_BREAK, np.zeros(len(weights)), largest, priorities)


def _vary(first: Heuristic) -> Iterator[Heuristic]:
    """Yield weighted fill, plain fill and least size, and then noisy blends of those."""
    yield first
    plain = first._replace(fill_weights=np.ones(len(first.handicaps)))
    yield plain
    yield plain._replace(size_power=1e3)
    rng = np.random.default_rng(0)  # so that a question always gets the same answer
    while True:
        yield first._replace(
            fill_weights=first.fill_weights ** rng.random(),
            size_power=_TIE_BREAK + rng.choice([0, 0, 0.2, 1]),
            handicaps=rng.choice([0.05, 0.3, 1]) * rng.random(len(first.handicaps)),
        )


def search_order(network: PackedNetwork, question: Question, most_entries: float) -> Array | None:
    """Return the best order found, with an effort in proportion to its cost; None if too large."""
    kinds, best, to_beat = question.find_kinds(network), None, _LARGEST_SAVING * float(most_entries)
    price = _ENTRIES_PER_VARIABLE * (np.count_nonzero(kinds == HIDDEN) + 20)
    for n_attempts, heuristic in enumerate(_vary(_weighted_fill(network, question, math.inf)), 1):
        found = _eliminate(network, kinds, heuristic, to_beat)
        if found.n_entries < to_beat:
            best, to_beat = found, found.n_entries
        most_attempts = _ATTEMPTS_IF_HOPELESS if best is None else _MOST_ATTEMPTS
        if n_attempts >= most_attempts or to_beat < n_attempts * price:
            break
    if best is None or best.n_entries > most_entries:
        return None
    return end_with_answer(best.steps, question.targets)


def find_cutset(
    network: PackedNetwork, question: Question, largest: float, priorities: Array | float = 1.0
) -> Elimination:
    """Cut variables, those of high priority first, until no clique has over `largest` entries."""
    heuristic = _weighted_fill(network, question, float(largest))
    heuristic = heuristic._replace(cut_priorities=heuristic.cut_priorities * priorities)
    return _eliminate(network, question.find_kinds(network), heuristic)


def order_for_rows(
    network: PackedNetwork, has_missing: Array, targets: tuple[int, ...] = ()
) -> Array:
    """Return one order that suits rows in which any of the variables that can be are missing."""
    question = Question(-has_missing.astype(np.int16), has_missing, targets)
    steps, is_cut, _ = find_cutset(network, question, _LARGEST_SHARED_CLIQUE)
    return end_with_answer(np.where(is_cut, len(steps), steps), targets)
