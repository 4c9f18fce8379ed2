"""Belief propagation where a junction tree is too large, after Choi and Darwiche's edge deletion.

The network is relaxed until its tree is small. A *cut* variable gives each child a copy of its own,
and a sparse family that is too large is *detached* from its members. What was removed is made up
for at *sites*: small tables, which are the prior of a copy or a likelihood on an original. Each
round runs the exact engine, and sets every site from the *cavities* of the others, which are their
posteriors without their own tables. The fewer the cuts, the closer the answer.

No site ever holds a zero, so whatever is possible in the network is possible in its relaxation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skbn._inference.discrete.orders import Question, end_with_answer, find_cutset
from skbn._inference.discrete.packing import (
    find_starts,
    rewire,
    unpack_parents,
    with_probabilities,
)
from skbn._inference.discrete.propagation import Posterior, Propagation
from skbn._kernels.inference.junction_tree import HIDDEN, IRRELEVANT
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array

_FLOOR = 1e-20  # of a site's entries, beside its greatest
_TOLERANCE, _MOST_ROUNDS = 1e-6, 100  # far below the error of the approximation itself
_UNDAMPED_ROUNDS = 8  # most settle by then; damping is for those that swing
_SMALLEST_CLIQUE = 16  # entries; smaller ones would cut even the cheapest loops


def share_entries(n_entries: float, kinds: Array) -> float:
    """Return the largest clique that each hidden variable can have."""
    return max(n_entries / max(int((kinds == HIDDEN).sum()), 1), _SMALLEST_CLIQUE)


class _Detached(NamedTuple):
    child: int
    members: list[int]  # its parents, and then itself
    sites: dict[int, int]  # of the hidden ones


class Relaxation:
    """The approximate counterpart of a `Propagation`."""

    def __init__(
        self,
        network: PackedNetwork,
        configurations: Sequence[Array | None],
        question: Question,
        n_entries: float,
    ) -> None:
        """`configurations` are those that the sparse tables list; `n_entries` is of all cliques."""
        self._configurations, self._n_states = configurations, network.n_states
        self._parents, self._n_variables = unpack_parents(network), len(question.row)
        self._site_variables: list[int] = []
        self._added_codes: list[int] = []  # a likelihood is an observed child with one state
        kinds = question.find_kinds(network)
        largest = share_entries(n_entries, kinds)

        self._detached = [
            self._detach(child, kinds)
            for child in np.flatnonzero(network.sparse & (kinds != IRRELEVANT)).tolist()
            if self._count_hidden_entries(child, kinds) > largest
        ]
        self._n_detached_sites = len(self._site_variables)
        detached_only = self._rewire(network)
        steps, is_cut, _ = find_cutset(detached_only, self._extend(question), largest)
        self._cut(is_cut, self._extend(question).find_kinds(detached_only))

        self._relaxed, relaxed_question = self._rewire(network), self._extend(question)
        self._site_starts = find_starts(self._n_states[self._site_variables])
        # The copies go first, then their originals, and then the rest as if those were observed.
        steps = np.pad(steps, (0, len(self._parents) - len(steps)))
        steps[self._n_variables :] = -2
        order = end_with_answer(steps, question.targets)
        self._for_targets = Propagation(self._relaxed, relaxed_question, order)
        order = np.append(order[order != len(steps)], len(steps))
        self._for_sites = Propagation(self._relaxed, relaxed_question._replace(targets=()), order)
        self.work = _UNDAMPED_ROUNDS * self._for_sites.work

    @property
    def loose_variables(self) -> Array:
        """Those that are cut, or detached from a family."""
        return np.unique(np.array(self._site_variables, np.int64))

    def is_within(self, most_work: float) -> bool:
        return self._for_targets.is_within(most_work) and self._for_sites.is_within(most_work)

    def _count_hidden_entries(self, child: int, kinds: Array) -> int:
        members = [*self._parents[child], child]
        return math.prod(max(int(self._n_states[v]), 2) for v in members if kinds[v] == HIDDEN)

    def _add_site(self, variable: int, is_copy: bool) -> int:
        self._parents.append([] if is_copy else [variable])
        self._site_variables.append(variable)
        self._added_codes.append(-1 if is_copy else 0)
        return len(self._site_variables) - 1

    def _detach(self, child: int, kinds: Array) -> _Detached:
        members, self._parents[child] = [*self._parents[child], child], []
        sites = {v: self._add_site(v, is_copy=False) for v in members if kinds[v] == HIDDEN}
        return _Detached(child, members, sites)

    def _cut(self, is_cut: Array, kinds: Array) -> None:
        for child in np.flatnonzero(kinds != IRRELEVANT).tolist():
            self._parents[child] = [
                self._n_variables + self._add_site(parent, is_copy=True)
                if is_cut[parent]
                else parent
                for parent in self._parents[child]
            ]
        for variable in np.flatnonzero(is_cut).tolist():
            self._add_site(variable, is_copy=False)

    def _rewire(self, network: PackedNetwork) -> PackedNetwork:
        sizes = self._n_states[self._site_variables]
        added_states = np.where(np.array(self._added_codes) < 0, sizes, 1)
        return rewire(network, self._parents, added_states.tolist(), sizes.tolist())

    def _extend_row(self, row: Array) -> Array:
        return np.concatenate([row, np.array(self._added_codes, np.int16)])

    def _extend(self, question: Question) -> Question:
        wanted = np.pad(question.wanted, (0, len(self._added_codes)))
        return Question(self._extend_row(question.row), wanted, question.targets)

    def weigh(self, network: PackedNetwork, row: Array) -> Array:
        relaxed, _, correction = self._settle(network, row)
        return self._for_targets.weigh(relaxed, self._extend_row(row)) + correction

    def find_posterior(self, network: PackedNetwork, row: Array) -> Posterior:
        _, (log_weight, marginals, _), correction = self._settle(network, row)
        return Posterior(
            log_weight + correction, marginals[: network.state_starts[-1]], np.empty(0)
        )

    def _settle(self, network: PackedNetwork, row: Array) -> tuple[PackedNetwork, Posterior, float]:
        """Return the relaxed network, its posterior, and Bethe's correction to its log weight."""
        tables, starts = network.probabilities.copy(), self._site_starts
        for child, _, _ in self._detached:
            tables[network.entry_starts[child] : network.entry_starts[child + 1]] = 1
        sites, sizes, correction = np.ones(starts[-1]), np.diff(starts), 0.0
        for n_rounds in range(1, _MOST_ROUNDS + 1):
            relaxed = with_probabilities(self._relaxed, np.concatenate([tables, sites]))
            posterior = self._for_sites.find_posterior(relaxed, self._extend_row(row), True)
            if posterior.log_weight == -np.inf or not sites.size:
                break
            cavities = self._scale(posterior.counts[len(tables) :] / sites)
            cavities /= np.add.reduceat(cavities, starts[:-1]).repeat(sizes)
            renewed = np.empty_like(sites)
            correction = self._rejoin_copies(cavities, renewed)
            for family in self._detached:
                correction += self._rejoin_family(network, row, family, cavities, renewed)
            correction -= np.log(np.add.reduceat(cavities * sites, starts[:-1])).sum()
            renewed = self._scale(renewed)
            if np.abs(renewed - sites).max() < _TOLERANCE:
                break
            sites = renewed if n_rounds <= _UNDAMPED_ROUNDS else self._scale(renewed + sites)
        return relaxed, posterior, correction

    def _scale(self, sites: Array) -> Array:
        greatest = np.maximum.reduceat(sites, self._site_starts[:-1])
        return np.maximum(sites / greatest.repeat(np.diff(self._site_starts)), _FLOOR)

    def _rejoin_copies(self, cavities: Array, renewed: Array) -> float:
        """Renew the sites of cut variables, and return the log weight of all copies agreeing."""
        starts = self._site_starts[self._n_detached_sites :]
        if len(starts) == 1:
            return 0.0
        first, sizes = starts[0], np.diff(starts)
        variables, kinds = np.unique(
            self._site_variables[self._n_detached_sites :], return_inverse=True
        )
        state_starts = find_starts(self._n_states[variables])
        states = np.arange(first, starts[-1]) + (state_starts[kinds] - starts[:-1]).repeat(sizes)
        logarithms = np.log(cavities[first:])
        agreed = np.bincount(states, logarithms)
        others = agreed[states] - logarithms
        others -= np.maximum.reduceat(others, starts[:-1] - first).repeat(sizes)
        renewed[first:] = np.exp(others)
        return float(np.logaddexp.reduceat(agreed, state_starts[:-1]).sum())

    def _rejoin_family(
        self, network: PackedNetwork, row: Array, family: _Detached, cavities: Array, renewed: Array
    ) -> float:
        """The same for a sparse family, as its default plus what the listed ones differ by."""
        (child, members, sites), starts = family, self._site_starts
        places = {member: slice(starts[site], starts[site + 1]) for member, site in sites.items()}
        *of_parents, of_child = (
            cavities[places[v]] if v in places else np.arange(self._n_states[v]) == row[v]
            for v in members
        )
        table = network.probabilities[network.entry_starts[child] : network.entry_starts[child + 1]]
        conditionals, listed = table.reshape(-1, len(of_child)), self._configurations[child]
        assert listed is not None
        chances = np.prod(
            [factor[states] for factor, states in zip(of_parents, listed.T, strict=True)], 0
        )
        of_states = chances @ conditionals[:-1] + max(1 - chances.sum(), 0) * conditionals[-1]
        fits = conditionals @ of_child
        excess = chances * (fits[:-1] - fits[-1])
        for parent, factor, states in zip(members, of_parents, listed.T, strict=False):
            if parent in places:
                likelihood = fits[-1] + np.bincount(states, excess, len(factor)) / factor
                renewed[places[parent]] = np.maximum(likelihood, _FLOOR**2)
        if child in places:
            renewed[places[child]] = of_states
        return math.log(max(of_states @ of_child, _FLOOR**2))
