"""The scores of a parent set extended by every other variable, from one pass over the rows.

Rows are sorted into the cells of the family. Each row is also held as one bit, or lane, per
(variable, state), so adding up the rows of a cell counts it against all variables at once.
The cost hardly depends on the size of the parent set.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.intrinsics import ROWS_PER_TALLY, WORDS_PER_TALLY, tally
from skbn._kernels.jit import Array, as_int, helper, inlined, lean_kernel
from skbn._kernels.scoring.counting import (
    Data,
    Scratch,
    count_configurations,
    label_rows,
    split_labels,
)
from skbn._kernels.scoring.family import Engine, score_family
from skbn._kernels.scoring.terms import (
    BDS,
    Terms,
    find_table,
    look_up,
    prior_counts,
    reserve_tables,
)
from skbn._kernels.search.rules import Rules

_CELL, _CONFIGURATION = 0, 1


class Lanes(NamedTuple):
    """The table as bits. Layer `s` holds state `s` of every variable that has a later state.

    `variables` lists most states first, so each layer covers a prefix of it. The last state of a
    variable has no lane: its count follows by subtraction.
    """

    words: Array  # uint64 (rows, words)
    totals: Array
    variables: Array
    layer_lengths: Array


class Sweeper(NamedTuple):
    """The shared lanes, with one thread's working memory."""

    lanes: Lanes
    sorted_rows: Array
    counts: Array  # of this cell, of this configuration, and of all rows not yet visited
    last_counts: Array
    tables: Array  # the term table of each variable, for cells and for configurations
    sums: Array
    family: Array
    wanted: Array


def pack_lanes(data: Data) -> Lanes:
    variables = np.argsort(-data.n_states, kind="stable")
    variables = variables[data.first_bitset[variables] >= 0]
    n_states = data.n_states[variables]
    lengths = (n_states > np.arange(1, n_states.max(initial=1))[:, None]).sum(axis=1)
    n_words = WORDS_PER_TALLY * (lengths.sum() // (64 * WORDS_PER_TALLY) + 1)
    words = np.zeros((data.codes.shape[1], n_words), np.uint64)
    lanes = Lanes(words, np.zeros(64 * n_words, np.uint32), variables, lengths)
    _set_lanes(data.codes, lanes)
    return lanes


def new_sweeper(lanes: Lanes, n_variables: int) -> Sweeper:
    return Sweeper(
        lanes,
        sorted_rows=np.empty(len(lanes.words), np.uint32),
        counts=np.zeros((3, len(lanes.totals)), np.uint32),
        last_counts=np.empty(len(lanes.variables), np.uint32),
        tables=np.empty((2, len(lanes.variables)), np.uint32),
        sums=np.empty((2, len(lanes.variables))),
        family=np.empty(n_variables + 1, np.int32),
        wanted=np.empty(n_variables, bool),
    )


@lean_kernel
def _set_lanes(codes: Array, lanes: Lanes) -> None:
    block = 1024  # rows whose words stay in the cache while every lane is set
    for start in range(0, codes.shape[1], block):
        words, lane = lanes.words[start : start + block], 0
        for state in range(len(lanes.layer_lengths)):
            for variable in lanes.variables[: lanes.layer_lengths[state]]:
                column, total = codes[variable][start : start + block], 0
                word, bit = np.uint64(lane // 64), np.uint64(8 * (lane % 8) + lane % 64 // 8)
                for row in range(len(column)):
                    words[row, word] |= np.uint64(column[row] == state) << bit
                    total += column[row] == state
                lanes.totals[lane] += total
                lane += 1


@helper
def _sort_rows(scratch: Scratch, sorted_rows: Array, n_labels: int) -> int:
    """Sort rows by label, leave the groups' ends in the histogram, and return the largest.

    Each quarter of the rows has its own counters, so that equal labels do not wait on one.
    """
    labels, places = scratch.labels, scratch.quarters
    length = len(labels) // 4
    for counter in range(4 * n_labels):
        places[counter] = 0
    for row in range(length):
        for quarter in range(4):
            places[np.uint64(4 * labels[np.uint64(quarter * length + row)] + quarter)] += 1
    for row in range(4 * length, len(labels)):
        places[4 * labels[row] + 3] += 1
    largest = largest_size = start = 0
    for label in range(n_labels):
        first = start
        for counter in range(4 * label, 4 * label + 4):
            places[counter], start = start, start + places[counter]
        scratch.histogram[label] = start
        if start - first > largest_size:
            largest, largest_size = label, start - first
    for row in range(length):
        for quarter in range(4):
            source = np.uint64(quarter * length + row)
            slot = np.uint64(4 * labels[source] + quarter)
            sorted_rows[places[slot]] = source
            places[slot] += 1
    for row in range(4 * length, len(labels)):
        sorted_rows[places[4 * labels[row] + 3]] = row
        places[4 * labels[row] + 3] += 1
    return largest


@helper
def _add_terms(
    terms: Terms,
    grid: float,
    layer_lengths: Array,
    counts: Array,
    total: int,
    tables: Array,
    last: Array,
    sums: Array,
) -> None:
    """Add the terms of one cell or configuration of `total` rows, split by each variable."""
    values, length = terms.values, terms.values.shape[1]
    for index in range(len(last)):
        last[index] = total
    start = 0
    for layer in range(len(layer_lengths) + 1):
        own = last
        if layer < len(layer_lengths):
            own = counts[start : start + layer_lengths[layer]]
            start += len(own)
            for index in range(len(own)):
                last[index] -= own[index]
        if total < length:
            for index in range(len(own)):
                sums[index] += values[tables[index], own[index]]
        else:
            for index in range(len(own)):
                sums[index] += look_up(terms, tables[index], own[index], grid)


@helper
def _sweep_groups(
    engine: Engine, sweeper: Sweeper, n_labels: int, group_size: int, levels: tuple[bool, bool]
) -> None:
    """Add the terms of every label, as a cell, and of every run of labels, as a configuration."""
    largest = _sort_rows(engine.scratch, sweeper.sorted_rows, n_labels)
    ends, words = engine.scratch.histogram, sweeper.lanes.words
    terms, grid, layers = engine.terms, engine.criterion.grid, sweeper.lanes.layer_lengths
    tables, last, sums = sweeper.tables, sweeper.last_counts, sweeper.sums
    cell, configuration, unvisited = sweeper.counts[0], sweeper.counts[1], sweeper.counts[2]
    for lane in range(len(cell)):
        unvisited[lane] = sweeper.lanes.totals[lane]
    n_groups = n_labels // group_size
    # The largest cell comes last, when its counts are whatever is left.
    for group_step in range(1, n_groups + 1):
        first, group_total = (largest // group_size + group_step) % n_groups * group_size, 0
        for step in range(1, group_size + 1):
            label = first + (largest + step) % group_size
            start, stop = as_int(ends[label - 1]) if label else 0, as_int(ends[label])
            if start == stop:
                continue
            for lane in range(len(cell)):
                cell[lane] = unvisited[lane] if label == largest else 0
            for batch in range(start, start if label == largest else stop, ROWS_PER_TALLY):
                rows = sweeper.sorted_rows[batch : min(batch + ROWS_PER_TALLY, stop)]
                for word in range(0, words.shape[1], WORDS_PER_TALLY):
                    tally(words, word, rows, cell)
            for lane in range(len(cell)):
                unvisited[lane] -= cell[lane]
                configuration[lane] = cell[lane] + (configuration[lane] if group_total else 0)
            group_total += stop - start
            if levels[_CELL]:
                _add_terms(
                    terms, grid, layers, cell, stop - start, tables[_CELL], last, sums[_CELL]
                )
        if group_total and levels[_CONFIGURATION]:
            _add_terms(
                terms,
                grid,
                layers,
                configuration,
                group_total,
                tables[_CONFIGURATION],
                last,
                sums[_CONFIGURATION],
            )


@inlined
def _choose_tables(engine: Engine, sweeper: Sweeper, child: int, n_configurations: float) -> None:
    n_states, n_rows = engine.data.n_states, engine.data.codes.shape[1]
    terms, grid = engine.terms, engine.criterion.grid
    reserve_tables(terms, 2 * len(sweeper.lanes.layer_lengths) + 2)
    previous = for_cells = for_configurations = as_int(0)
    for index in range(len(sweeper.lanes.variables)):
        added_states = n_states[sweeper.lanes.variables[index]]
        if added_states != previous:
            priors = prior_counts(
                engine.criterion, n_configurations * added_states, n_states[child]
            )
            for_cells = find_table(terms, priors[_CELL], n_rows, grid)
            for_configurations = find_table(terms, priors[_CONFIGURATION], n_rows, grid)
            previous = added_states
        sweeper.tables[_CELL, index] = for_cells
        sweeper.tables[_CONFIGURATION, index] = for_configurations
        sweeper.sums[_CELL, index] = sweeper.sums[_CONFIGURATION, index] = 0.0


@inlined
def _sweep(engine: Engine, sweeper: Sweeper, child: int, parents: Array, out: Array) -> None:
    """Write the scores for all variables that have lanes."""
    data, n_states = engine.data, engine.data.n_states[child]
    n_configurations = count_configurations(data.n_states, parents)
    _choose_tables(engine, sweeper, child, n_configurations)
    n_labels = label_rows(data, engine.scratch, parents)
    # Sparse labels do not say which configuration a cell is in, so each gets a pass of its own.
    dense = n_labels * n_states < len(engine.scratch.histogram)
    for step in range(int(dense), 2):
        if step:
            n_labels = split_labels(engine.scratch, n_labels, data.codes[child], n_states)
        _sweep_groups(
            engine, sweeper, n_labels, n_states if dense else 1, (step == 1, dense or step == 0)
        )
    cost = engine.criterion.parameter_cost * n_configurations * (n_states - 1)
    for index in range(len(sweeper.lanes.variables)):
        variable = sweeper.lanes.variables[index]
        fit = sweeper.sums[_CELL, index] - sweeper.sums[_CONFIGURATION, index]
        out[variable] = fit - cost * data.n_states[variable]


@lean_kernel
def rate_additions(
    engine: Engine, sweeper: Sweeper, rules: Rules, child: int, parents: Array, out: Array
) -> None:
    """Write the penalised score of `parents` plus each variable, or -inf where that is illegal."""
    data, size = engine.data, len(parents)
    n_configurations = count_configurations(data.n_states, parents)
    room = rules.max_configurations / n_configurations if size else np.inf
    wanted, n_wanted, wanted_states = sweeper.wanted, 0, 0
    for variable in range(len(out)):
        wanted[variable] = rules.allowed[child, variable] & (data.n_states[variable] <= room)
        n_wanted += wanted[variable]
        wanted_states += wanted[variable] * data.n_states[variable]
    for index in range(size):
        sweeper.family[index], wanted[parents[index]] = parents[index], False
    # In rough nanoseconds: a few small families are counted sooner one by one, by bitsets.
    n_cells = n_configurations * data.n_states[child] * wanted_states
    pays = (
        400 * n_wanted + n_cells * (data.bitsets.shape[1] / 3 + 8) > 3000 + 7 * data.codes.shape[1]
    )
    # The prior of BDs depends on the counts, so it cannot be chosen ahead of a sweep.
    swept = pays and engine.criterion.kind != BDS and size < rules.max_parents
    if swept:
        _sweep(engine, sweeper, child, parents, out)
    for variable in range(len(out)):
        if not wanted[variable] or size >= rules.max_parents:
            out[variable] = -np.inf
        elif not swept or data.first_bitset[variable] < 0:
            sweeper.family[size] = variable
            out[variable] = score_family(engine, child, sweeper.family[: size + 1])
        out[variable] -= rules.arc_penalty * (size + 1)
