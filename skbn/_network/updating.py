"""Revising a network from new rows: its states, its parameters and the shapes of its bins."""

from collections.abc import Hashable

import numpy as np

from skbn._data.bins import Bins
from skbn._data.evidence import Evidence
from skbn._data.tally import Tally
from skbn._inference.em import run_em
from skbn._inference.engine import Engine
from skbn._inference.update_steps import UpdateSteps
from skbn._kernels.jit import Array
from skbn._limits import FURTHEST_TREND, check_size
from skbn._network.core import Core
from skbn._nodes.base import Definition
from skbn._nodes.categorical import parent_shape
from skbn._rules.relations import are_counts
from skbn._schema.columns import Columns
from skbn._schema.matching import find_new_states
from skbn._schema.reading import Readings
from skbn._schema.schema import Encoded
from skbn._validation import quote_some, warn
from skbn.exceptions import ApproximationWarning, ModelWarning, UnseenValueWarning

USUAL_PRIOR_ROWS = 100  # what probabilities of two digits claim to know
_N_IMAGINED = 20_000  # rows, which show how often the parents have each value
# New values outside the range are more than a tail if they pass a number and a share. The range of
# few rows leaves out more, but hardly the share of ten of them.
_FEWEST_BEYOND, _OFTEN_BEYOND, _ROWS_BEYOND = 4, 0.03, 10


def update(core: Core, columns: Columns, prior_rows: float | None) -> Core:
    before = Core(
        _add_states(_recall(core.engine, prior_rows), core.readings, columns), core.readings
    )
    rows, all_numbers, _ = encoded = before.encode(columns)
    readings = _revise_rules(core, before, encoded)
    for name in rows.header.continuous_index.keys() & all_numbers:
        if bins := before.definition[name].bins:
            _check_drift(name, bins, all_numbers[name], before.definition[name].n_rows)
            all_numbers[name] = _tame(all_numbers[name], bins)
            np.copyto(rows[name], all_numbers[name], where=~np.isnan(all_numbers[name]))
    steps = UpdateSteps(before.definition, rows)
    if not run_em(steps, np.random.default_rng(0)) and steps.is_exact:
        warn("The parameters were still changing when EM stopped.", ApproximationWarning)
    steps.warn_of_approximations()
    nodes = steps.nodes
    check_size(next(reversed(nodes)), sum(node.size for node in nodes.values()))

    for name, numbers in all_numbers.items():
        chosen = np.flatnonzero(~np.isnan(numbers) & steps.is_relevant[name])
        if (bins := nodes[name].bins) and len(chosen):
            added, weights = numbers[chosen], rows.weights_of(chosen)
            shaped = bins.absorb(Tally.of(added, weights), before.definition[name].n_rows)
            nodes[name] = nodes[name].with_bins(shaped)
    return Core(nodes, readings)


def _revise_rules(earlier: Core, widened: Core, encoded: Encoded) -> Readings:
    """Return the readings without the rules that the new rows break."""
    rows, header = encoded.rows, widened.schema.header
    unknown = np.full(rows.n_rows, np.nan)
    cells = {
        name: encoded.numbers.get(name, unknown) if header.is_numeric(name) else rows[name]
        for name in header.names
    }
    numbers, revised = widened.keeper.list_numbers(cells), {}
    # A new state that is no number changes what the others stand for.
    pairs = zip(earlier.schema.header.coded, header.coded, strict=True)
    changed = {new.name for old, new in pairs if are_counts(old.states) != are_counts(new.states)}
    for name, reading in earlier.readings.items():
        kept = (r for r in reading.relations if changed.isdisjoint(r.members))
        reading = reading._replace(
            relations=tuple(r for r in kept if not r.mark_broken(numbers).any())
        )
        if reading.grid and np.isfinite(cells[name]).any():
            n_before = earlier.definition[name].n_rows
            grid = reading.grid.absorb(Tally.of(cells[name], rows.weights), n_before)
            reading = reading._replace(grid=grid)
        revised[name] = reading
    return revised


def _recall(engine: Engine, prior_rows: float | None) -> Definition:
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
    imagined = engine.draw(engine.pose(Evidence()), _N_IMAGINED, np.random.default_rng(0))
    worth = prior_rows or USUAL_PRIOR_ROWS
    recalled = {name: definition[name].recall(name, imagined, worth) for name in lacking}
    return {**definition, **recalled}


def _add_states(definition: Definition, readings: Readings, columns: Columns) -> Definition:
    added = {}
    for name, values in columns.items():
        variable = None if readings[name].is_ignored else definition[name].as_variable(name)
        if variable and (states := find_new_states(variable, readings[name], values)):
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


def _check_drift(name: Hashable, bins: Bins, numbers: Array, n_earlier: float) -> None:
    n_beyond = np.count_nonzero((numbers < bins.edges[0]) | (numbers > bins.edges[-1]))
    usual_share = max(_OFTEN_BEYOND, _ROWS_BEYOND / max(n_earlier, 1))
    if n_beyond > _FEWEST_BEYOND + usual_share * np.count_nonzero(~np.isnan(numbers)):
        raise ValueError(
            f"{n_beyond:,} new values of {name!r} lie beyond its earlier range, from about "
            f"{bins.edges[0]:g} to {bins.edges[-1]:g}. An additive node keeps its features, and "
            "cannot follow them there. Fit the network again, on the old rows and the new."
        )


def _tame(numbers: Array, bins: Bins) -> Array:
    """Return them with the wild ones at the ends of the range."""
    within = numbers.clip(bins.edges[0], bins.edges[-1])
    is_wild = np.abs(numbers - within) > FURTHEST_TREND * (bins.edges[-1] - bins.edges[0])
    return np.where(is_wild, within, numbers)
