"""The steps of EM that add new rows to a network, whose old rows are gone."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from skbn._data.table import Table, find_missing
from skbn._inference.choice import list_engines
from skbn._inference.em import Effort, Steps, count_steps
from skbn._inference.engine import Engine
from skbn._inference.experiments import split_by_experiment
from skbn._inference.gaussian.particles import count_configurations, enumerate_states
from skbn._inference.sampling.gaps import Layout, find_gaps
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import amend, select
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_MOST_CONFIGURATIONS = 32  # of a row's missing categories, that are summed over and not drawn
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_ROWS = 2, 200, 1000  # for each row, and for all
_OFTEN_DRAWN = 0.3  # a larger share of drawn values gets a warning
# A step's squared change in the log densities is small below this: chance adds 1 per parameter.
_EFFORT = Effort(tolerance=0.1, most_cycles=30)
_LEAST_PROBABILITY = 1e-9  # under which the missing values of an impossible row are inferred


class UpdateSteps(Steps):
    """Each step adds the rows, as the last step's nodes complete them, to the old nodes.

    It keeps the nodes themselves, so a point is empty. The objective is how far they have moved.
    """

    def __init__(self, before: Definition, rows: Table) -> None:
        self._before, self._rows, self.point, self._moved = before, rows, np.empty(0), 0.0
        layout = Layout(before)
        is_observed, is_open = find_gaps(layout, rows, None)
        self._is_open = is_open[[layout.places[name] for name in rows.names]]
        # A missing value from which nothing observed descends says nothing of its family.
        self._is_whole, self.is_relevant = dict[Hashable, Array](), dict[Hashable, Array]()
        for number, name in enumerate(rows.names):
            place, is_free = layout.places[name], np.ones(rows.n_rows, bool)
            if rows.is_set is not None:
                is_free = ~rows.is_set[number]
            of_family = is_observed[[place, *layout.parents[place]]]
            self._is_whole[name] = is_free & np.logical_and.reduce(of_family)
            self.is_relevant[name] = is_free & (is_observed[place] | is_open[place])
        of_codes, of_values = np.split(self._is_open, [len(rows.coded)])
        sizes = count_configurations(rows.discrete.n_states, of_codes)
        self._is_drawn = (sizes > _MOST_CONFIGURATIONS) | of_values.any(axis=0)

        self.nodes = {
            name: self._absorb(
                name, self._take_family(name, rows, np.flatnonzero(self._is_whole[name])), True
            )
            for name in before
        }
        inferred = {n: rows.row_weights @ (self.is_relevant[n] ^ self._is_whole[n]) for n in before}
        self._unsettled, self.effort = [name for name in before if inferred[name]], _EFFORT
        self.is_exact = not self._is_drawn.any()
        if not self.is_exact:
            share = max(inferred[n] / (rows.total_weight + before[n].n_rows) for n in before)
            self.effort = _EFFORT._replace(most_cycles=count_steps(share, _EFFORT.most_cycles))

    def improve(self, point: Array) -> tuple[Array, float]:
        if not self._unsettled:
            return point, 0.0
        (completed, owners), changes = self._complete(), []
        for name in self._unsettled:
            chosen = np.flatnonzero(self.is_relevant[name][owners])
            rows = self._take_family(name, completed, chosen)
            revised = self._absorb(name, rows, self._is_whole[name][owners[chosen]])
            changes.append(_measure_change(name, self.nodes[name], revised, rows))
            self.nodes[name] = revised
        self._moved += max(changes)
        return point, self._moved

    def _take_family(self, name: Hashable, rows: Table, chosen: Array) -> Table:
        family = rows.take_cells(chosen, [name, *self._before[name].parents])
        return replace(family, weights=rows.weights_of(chosen))

    def _absorb(self, name: Hashable, rows: Table, is_whole: Array | bool) -> Node:
        node = self._before[name]
        if not rows.n_rows:
            return node
        share = node.effective_share or (None if np.all(is_whole) else 1.0)
        is_hidden = node.is_hidden and bool(find_missing(self._rows[name]).all())
        revised = node.absorb(name, rows, rows.row_weights * is_whole)
        return amend(revised, effective_share=share, is_hidden=is_hidden)

    def _complete(self) -> tuple[Table, Array]:
        """Return weighted completions, and the row of each.

        A row's missing values are summed over if they are a few categories, and else drawn.
        """
        possible = {
            name: amend(node, probabilities=node.probabilities.clip(_LEAST_PROBABILITY))
            for name, node in select(self.nodes, CategoricalNode).items()
        }
        whole, rng = list_engines(self.nodes | possible)[-1], np.random.default_rng(0)
        n_draws = np.clip(_DRAWN_ROWS // (self._is_drawn.sum() + 1), _FEWEST_DRAWS, _MOST_DRAWS)
        parts = []
        for members, _, engine in split_by_experiment(whole, self._rows):
            parts.append(self._sum(engine, members[~self._is_drawn[members]]))
            owners = members[self._is_drawn[members]].repeat(n_draws)
            drawn = self._rows.take(owners)
            engine.fill(drawn, dict(zip(drawn.names, self._is_open[:, owners], strict=True)), rng)
            parts.append((drawn.codes, drawn.values, owners, np.full(len(owners), 1 / n_draws)))
        codes, values, owners, shares = map(np.hstack, zip(*parts, strict=True))
        weights = self._rows.weights_of(owners) * shares
        return Table(self._rows.header, codes, values, weights), owners

    def _sum(self, engine: Engine, members: Array) -> tuple[Array, Array, Array, Array]:
        """Return the codes, values, owners and shares of all the completions of these rows."""
        given, is_open = self._rows.take(members), self._is_open[: len(self._rows.coded), members]
        places, codes = enumerate_states(given.codes, given.discrete.n_states, is_open)
        rows, shares = replace(given.take(places), codes=codes), np.ones(len(places))
        if len(rivals := np.flatnonzero(is_open.sum(axis=0)[places])):
            log_weights = engine.weigh(rows.take(rivals))
            _, firsts, groups = np.unique(places[rivals], return_index=True, return_inverse=True)
            shares[rivals] = np.exp(
                log_weights - np.logaddexp.reduceat(log_weights, firsts)[groups]
            )
        return rows.codes, rows.values, members[places], shares

    def warn_of_approximations(self) -> None:
        if (share := np.average(self._is_drawn, weights=self._rows.weights)) > _OFTEN_DRAWN:
            warn(
                f"The missing values of {share:.0%} of the rows cannot be summed out exactly, so "
                "the update rests on draws.",
                ApproximationWarning,
            )


def _measure_change(name: Hashable, old: Node, new: Node, rows: Table) -> float:
    least = np.log(_LEAST_PROBABILITY)
    before, after = (node.log_density(rows[name], rows).clip(least) for node in (old, new))
    return float(rows.row_weights @ (after - before) ** 2)
