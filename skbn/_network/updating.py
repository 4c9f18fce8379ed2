"""Revising a network's parameters from new rows, by EM on those rows alone."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from skbn._data.bins import Bins
from skbn._data.columns import Columns
from skbn._data.matching import find_new_states, read_numbers_of_bins
from skbn._data.measurements import quote_some
from skbn._data.table import find_missing
from skbn._inference.base import Inference, Rows
from skbn._inference.choice import list_engines
from skbn._inference.gaussian.particles import count_configurations, enumerate_states
from skbn._inference.sampling.gaps import Layout, find_gaps
from skbn._kernels.jit import Array
from skbn._limits import check_size
from skbn._network.experiments import split_by_experiment
from skbn._nodes.base import Batch, Definition, NewRows, Node
from skbn._nodes.categorical import CategoricalNode, parent_shape
from skbn._nodes.definition import amend, select
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning, ModelWarning, UnseenValueWarning

USUAL_PRIOR_ROWS = 100
_N_IMAGINED = 20_000  # rows, which show how often the parents have each value
_MOST_CONFIGURATIONS = 32  # of a row's missing categories, that are summed over and not drawn
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_ROWS = 2, 200, 1000  # for each row, and for all
_MOST_STEPS, _LEFT_OF_ERROR, _OFTEN_DRAWN = 30, 0.02, 0.3
_FEWEST_BEYOND, _OFTEN_BEYOND = 5, 0.1
_TOLERANCE = 0.1  # of a step's squared change in the log densities: chance adds 1 per parameter
_LEAST_PROBABILITY = 1e-9  # under which the missing values of an impossible row are inferred


class _Completions(NamedTuple):
    batch: Batch
    owners: Array  # int64: the row of each
    shares: Array  # float64: of that row


def update(engine: Inference, columns: Columns, prior_rows: float | None) -> Definition:
    before = _add_states(_recall(engine, prior_rows), columns)
    engine = list_engines(before)[-1]
    learning = _Learning(before, columns, engine.encode(columns), engine)
    return learning.absorb_shapes(learning.run())


def _recall(engine: Inference, prior_rows: float | None) -> Definition:
    """Return the network in which each node knows what its parameters are worth."""
    definition = engine.definition
    if not (lacking := [name for name, node in definition.items() if not node.can_absorb]):
        return definition
    if prior_rows is None and (uncounted := [n for n in lacking if definition[n].counts is None]):
        warn(
            f"The distributions of {quote_some(uncounted)} have no counts, so they are taken to be "
            f"worth {USUAL_PRIOR_ROWS} rows. Pass prior_rows to say what they are worth.",
            ModelWarning,
        )
    rows = engine.draw(engine.read_situation(None, None), _N_IMAGINED, np.random.default_rng(0))
    imagined, worth = engine.as_batch(engine.discrete, rows), prior_rows or USUAL_PRIOR_ROWS
    recalled = {name: definition[name].recall(name, imagined, worth) for name in lacking}
    return {**definition, **recalled}


def _add_states(definition: Definition, columns: Columns) -> Definition:
    added = {}
    for name, values in zip(columns.names, columns.values, strict=True):
        variable = definition[name].as_variable(name)
        if variable and (states := find_new_states(variable, values)):
            added[name] = states
    widened = dict(definition)
    for name, node in definition.items():
        if changed := [member for member in (name, *node.parents) if member in added]:
            n_added = [len(added.get(parent, ())) for parent in node.parents]
            wider = node.widen(name, added.get(name, ()), parent_shape(definition, name), n_added)
            if wider is None:
                raise ValueError(
                    f"Column {changed[0]!r} holds {quote_some(added[changed[0]])}, which is not "
                    f"among its states, and the {node.label} variable {name!r} cannot take a new "
                    "one. List all the states in categories when you fit."
                )
            widened[name] = wider
    for name, states in added.items():
        warn(f"The new states {quote_some(states)} are added to {name!r}.", UnseenValueWarning)
    return widened


class _Learning:
    """Each step adds the rows, as the last step's network completes them, to the old network."""

    def __init__(self, before: Definition, columns: Columns, rows: Rows, engine: Inference) -> None:
        self._before, self._columns, self._rows = before, columns, rows
        self._weights = np.ones(columns.n_rows) if columns.weights is None else columns.weights
        self._batch, layout = engine.as_batch(engine.discrete, rows), Layout(before)
        is_observed, is_open = find_gaps(layout, self._batch, None)
        self._is_open = is_open[[layout.places[n] for n in (*engine.discrete.index, *engine.index)]]
        # A missing value from which nothing observed descends says nothing of its family.
        self._is_whole, self._is_relevant = dict[Hashable, Array](), dict[Hashable, Array]()
        for place, name in enumerate(layout.names):
            is_free = ~columns.is_set.get(name, np.zeros(columns.n_rows, bool))
            members = [place, *layout.parents[place]]
            self._is_whole[name] = is_free & is_observed[members].all(axis=0)
            self._is_relevant[name] = is_free & (is_observed[place] | is_open[place])
        self._n_states = np.array(list(self._batch.n_states.values()), np.int64)
        n_coded = len(self._n_states)
        sizes = count_configurations(self._n_states, self._is_open[:n_coded])
        self._is_drawn = (sizes > _MOST_CONFIGURATIONS) | self._is_open[n_coded:].any(axis=0)

    def run(self) -> Definition:
        given = _Completions(
            self._batch, np.arange(len(self._weights)), np.ones(len(self._weights))
        )
        nodes = {
            name: self._absorb(name, self._select(name, given, self._is_whole[name]))
            for name in self._before
        }
        unsettled = [n for n in nodes if (self._is_relevant[n] != self._is_whole[n]).any()]
        change = 0.0
        for _ in range(self._count_steps(unsettled)):
            completions, change = self._complete(nodes), 0.0
            for name in unsettled:
                rows = self._select(name, completions, self._is_relevant[name])
                revised = self._absorb(name, rows)
                change = max(change, _measure_change(nodes[name], revised, rows))
                nodes[name] = revised
            if change < _TOLERANCE:
                break
        self._warn_of_approximations(has_converged=change < _TOLERANCE)
        check_size(next(reversed(nodes)), sum(node.size for node in nodes.values()))
        return nodes

    def _count_steps(self, unsettled: list[Hashable]) -> int:
        """Draws hide convergence. But a step leaves about the inferred share of the last error."""
        if not self._is_drawn.any():
            return _MOST_STEPS if unsettled else 0
        share = max(
            self._weights[self._is_relevant[name] != self._is_whole[name]].sum()
            / (self._weights.sum() + self._before[name].n_rows)
            for name in self._before
        )
        return int(
            min(
                math.ceil(math.log(_LEFT_OF_ERROR) / math.log(np.clip(share, 1e-9, 0.99))),
                _MOST_STEPS,
            )
        )

    def _warn_of_approximations(self, has_converged: bool) -> None:
        share = np.average(self._is_drawn, weights=self._weights)
        if not share and not has_converged:
            warn("The parameters were still changing when EM stopped.", ApproximationWarning)
        if share > _OFTEN_DRAWN:
            warn(
                f"The missing values of {share:.0%} of the rows cannot be summed out exactly, so "
                "the update rests on draws.",
                ApproximationWarning,
            )

    def _select(self, name: Hashable, completions: _Completions, is_chosen: Array) -> NewRows:
        batch, owners, shares = completions
        chosen = np.flatnonzero(is_chosen[owners])
        weights = self._weights[owners[chosen]] * shares[chosen]
        counted = weights * self._is_whole[name][owners[chosen]]
        parents = batch.take(chosen, self._before[name].parents)
        return NewRows(batch.cells[name][chosen], parents, weights, counted)

    def _absorb(self, name: Hashable, rows: NewRows) -> Node:
        node = self._before[name]
        if not len(rows.cells):
            return node
        is_whole = np.array_equal(rows.weights, rows.counted)
        share = node.effective_share or (None if is_whole else 1.0)
        is_hidden = node.is_hidden and bool(find_missing(self._batch.cells[name]).all())
        return amend(node.absorb(rows), effective_share=share, is_hidden=is_hidden)

    def _complete(self, nodes: Definition) -> _Completions:
        """Sum over a row's missing values if they are a few categories, and else draw them."""
        tables = select(nodes, CategoricalNode).items()
        possible = {
            name: amend(node, probabilities=node.probabilities.clip(_LEAST_PROBABILITY))
            for name, node in tables
        }
        whole, rng = list_engines({**nodes, **possible})[-1], np.random.default_rng(0)
        n_draws = np.clip(_DRAWN_ROWS // (self._is_drawn.sum() + 1), _FEWEST_DRAWS, _MOST_DRAWS)
        parts = []
        for members, _, engine in split_by_experiment(whole, self._columns):
            parts.append(self._sum(engine, members[~self._is_drawn[members]]))
            if len(owners := members[self._is_drawn[members]].repeat(n_draws)):
                drawn = engine.complete(self._rows.take(owners), self._is_open[:, owners], rng)
                parts.append((*drawn, owners, np.full(len(owners), 1 / n_draws)))
        codes, values, owners_of_parts, shares = zip(*parts, strict=True)
        batch = whole.as_batch(whole.discrete, Rows(np.hstack(codes), np.vstack(values)))
        return _Completions(batch, np.concatenate(owners_of_parts), np.concatenate(shares))

    def _sum(self, engine: Inference, members: Array) -> tuple[Array, Array, Array, Array]:
        """Return the codes, values, owners and shares of all the completions of these rows."""
        is_open = self._is_open[: len(self._n_states), members]
        places, codes = enumerate_states(self._rows.codes[:, members], self._n_states, is_open)
        rows, shares = Rows(codes, self._rows.values[members[places]]), np.ones(len(places))
        if len(rivals := np.flatnonzero(is_open.sum(axis=0)[places])):
            log_weights = engine.weigh(rows.take(rivals))
            firsts = np.flatnonzero(np.diff(places[rivals], prepend=-1))
            totals = np.logaddexp.reduceat(log_weights, firsts)
            shares[rivals] = np.exp(
                log_weights - totals.repeat(np.diff(firsts, append=len(rivals)))
            )
        return *rows, members[places], shares

    def absorb_shapes(self, nodes: Definition) -> Definition:
        """Let the new values also shape their bins."""
        shaped, columns = dict(nodes), self._columns
        for name, values in zip(columns.names, columns.values, strict=True):
            if bins := nodes[name].bins:
                numbers = read_numbers_of_bins(name, values)
                rows = np.flatnonzero(~np.isnan(numbers) & self._is_relevant[name])
                n_before = self._before[name].n_rows
                if len(rows):
                    if name not in self._batch.n_states:
                        _warn_of_drift(name, bins, numbers[rows], self._weights[rows])
                    revised = bins.absorb(numbers[rows], self._weights[rows], n_before)
                    shaped[name] = amend(nodes[name], bins=revised)
        return shaped


def _warn_of_drift(name: Hashable, bins: Bins, numbers: Array, weights: Array) -> None:
    beyond = weights[(numbers < bins.edges[0]) | (numbers > bins.edges[-1])]
    if len(beyond) >= _FEWEST_BEYOND and beyond.sum() > _OFTEN_BEYOND * weights.sum():
        warn(
            f"Many new values of {name!r} lie beyond its earlier range. An additive node keeps its "
            "bins and features, and cannot follow them there. Fit the network again.",
            ModelWarning,
        )


def _measure_change(old: Node, new: Node, rows: NewRows) -> float:
    least = np.log(_LEAST_PROBABILITY)
    before, after = (node.log_density(rows.cells, rows.batch).clip(least) for node in (old, new))
    return float(rows.weights @ (after - before) ** 2)
