"""The scores of a parent set extended by every other variable, from one pass over the rows.

Rows are sorted into the cells of the family, and adding up the lanes of a cell's rows counts it
against all variables at once. The cost hardly depends on the size of the parent set.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, as_int, helper, inlined, lean_kernel
from skbn._kernels.parent_sets import count_configurations, count_parents
from skbn._kernels.scoring.family import UNSCORED, Engine, find_slot
from skbn._kernels.scoring.labels import label_rows, sort_rows, split_labels
from skbn._kernels.scoring.lanes import CONFIGURATION, Lanes, tally_rows
from skbn._kernels.scoring.scorings import add_parts, begin_sweep, end_sweep
from skbn._kernels.scoring.statistics import MAX_PACKED_STATES


class Costs(NamedTuple):
    """Rough nanoseconds, to choose between a sweep and counting each family on its own.

    Both give the same scores, so a wrong value costs only time.
    """

    sweep: float
    family: float
    cell: float  # of a family that is counted on its own


class Sweeper(NamedTuple):
    """The shared lanes, with one thread's working memory."""

    lanes: Lanes
    costs: Costs
    sorted_rows: Array  # uint32 (rows,)
    cell_counts: Array  # uint32 (lanes,): of the cell at hand
    configuration_counts: Array  # uint32 (lanes,): of its configuration
    unvisited_counts: Array  # uint32 (lanes,): of the rows in no cell so far
    scores: Array  # float64 (variables + 1,): of the last sweep; last, of its set alone


def new_sweeper(lanes: Lanes, costs: Costs) -> Sweeper:
    n_lanes = len(lanes.totals)
    return Sweeper(
        lanes,
        costs,
        sorted_rows=np.empty(len(lanes.words), np.uint32),
        cell_counts=np.empty(n_lanes, np.uint32),
        configuration_counts=np.empty(n_lanes, np.uint32),
        unvisited_counts=np.empty(n_lanes, np.uint32),
        scores=np.zeros(len(lanes.n_states)),
    )


@helper
def _sweep_groups(
    engine: Engine,
    sweeper: Sweeper,
    child: int,
    n_labels: int,
    group_size: int,
    as_cells: bool,
    as_configurations: bool,
) -> None:
    """Add the terms of every label, as a cell, and of every group of labels, as a configuration."""
    commonest = sort_rows(engine.scratch, n_labels, sweeper.sorted_rows)
    ends, lanes, scoring = engine.scratch.histogram, sweeper.lanes, engine.scoring
    cell, configuration = sweeper.cell_counts, sweeper.configuration_counts
    unvisited, unvisited_total = sweeper.unvisited_counts, lanes.total
    for lane in range(len(cell)):
        unvisited[lane] = lanes.totals[lane]
    n_groups = n_labels // group_size
    # Both loops wrap round so that the commonest label comes last: its counts are what is left.
    for group_step in range(1, n_groups + 1):
        first = (commonest // group_size + group_step) % n_groups * group_size
        group_total = as_int(0)
        for step in range(1, group_size + 1):
            label = first + (commonest + step) % group_size
            start, stop = as_int(ends[label - 1]) if label else 0, as_int(ends[label])
            if start == stop:
                continue
            if label == commonest:
                total = unvisited_total
                for lane in range(len(cell)):
                    cell[lane] = unvisited[lane]
            else:
                for lane in range(len(cell)):
                    cell[lane] = 0
                rows = sweeper.sorted_rows[start:stop]
                total = tally_rows(engine.statistics, lanes.words, rows, cell)
            for lane in range(len(cell)):
                unvisited[lane] -= cell[lane]
                configuration[lane] = cell[lane] + (configuration[lane] if group_total else 0)
            unvisited_total -= total
            group_total += total
            if as_cells:
                state = as_int(engine.statistics.codes[child, sweeper.sorted_rows[start]])
                add_parts(scoring, lanes.layer_lengths, cell, total, state)
        if as_configurations and group_total:
            no_state = as_int(CONFIGURATION)
            add_parts(scoring, lanes.layer_lengths, configuration, group_total, no_state)


@inlined
def _sweep(
    engine: Engine,
    sweeper: Sweeper,  # gets the scores
    child: int,
    parents: Array,  # int32 (parents,)
) -> None:
    codes, n_states = engine.statistics.codes, sweeper.lanes.n_states
    n_configurations = count_configurations(n_states, parents)
    begin_sweep(engine.scoring, n_states, sweeper.lanes, child, n_configurations)
    n_labels = label_rows(engine.scratch, codes, n_states, parents)
    is_dense = n_labels * n_states[child] < len(engine.scratch.histogram)
    # Sparse labels do not say which configuration a cell is in, so those get a first pass.
    for turn in range(as_int(is_dense), 2):
        if turn:
            n_labels = split_labels(engine.scratch, n_labels, codes[child], n_states[child])
        group_size, as_configurations = n_states[child] if is_dense else 1, is_dense or not turn
        _sweep_groups(engine, sweeper, child, n_labels, group_size, turn > 0, as_configurations)
    end_sweep(engine.scoring, n_states, sweeper.lanes, child, parents, sweeper.scores)


@lean_kernel
def sweep_sets(
    engine: Engine,  # its cache gets the score of each set that is swept
    sweeper: Sweeper,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    wanted: Array,  # bool (sets, variables), never a member; or (sets, 0), for the sets alone
    may_count: bool,
    out: Out,  # float64 (sets, variables): the score with that variable added; -inf if unwanted
    of_sets: Out,  # float64 (sets,): the score of each set that is swept
) -> tuple[int, float]:
    """Leave UNSCORED the variables without lanes and, if it `may_count`, what is quicker to count.

    Return their number, and the time that counting would have saved if it may not.
    """
    n_states, costs, n_unscored, forgone = engine.statistics.n_states, sweeper.costs, 0, 0.0
    for base in range(len(children)):
        child, n_wanted, wanted_states = children[base], 0, 0
        parents = parent_sets[base][: count_parents(parent_sets[base])]
        is_wanted, scores = wanted[base], out[base]
        for variable in range(len(is_wanted)):
            n_wanted += is_wanted[variable]
            wanted_states += is_wanted[variable] * n_states[variable]
        n_cells = count_configurations(n_states, parents) * n_states[child] * wanted_states
        saving = costs.sweep - costs.family * n_wanted - costs.cell * n_cells
        is_swept = (saving < 0 or not may_count) and (n_wanted > 0 or wanted.shape[1] == 0)
        if is_swept:
            _sweep(engine, sweeper, child, parents)
            slot, _ = find_slot(engine.cache, child, parents)
            engine.cache.scores[slot] = of_sets[base] = sweeper.scores[len(n_states)]
            forgone += max(saving, 0.0)
        most_states = MAX_PACKED_STATES if is_swept else 0
        for variable in range(len(is_wanted)):  # without branches, so that it is vectorised
            is_left, score = n_states[variable] > most_states, sweeper.scores[variable]
            score = UNSCORED if is_left else score
            scores[variable] = score if is_wanted[variable] else -np.inf
            n_unscored += is_left & is_wanted[variable]
    return n_unscored, forgone
