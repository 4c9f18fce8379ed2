"""The scores of a parent set extended by every other variable, from one pass over the rows.

Rows are sorted into the cells of the family. Each row is also held as one bit, or lane, per
(variable, state), so adding up the rows of a cell counts it against all variables at once.
The cost hardly depends on the size of the parent set.
"""

from typing import NamedTuple

import numpy as np

from skbn._kernels.counting import (
    Data,
    count_configurations,
    fill_histogram,
    label_rows,
    split_labels,
)
from skbn._kernels.family import Engine, score_family
from skbn._kernels.intrinsics import ROWS_PER_TALLY, WORDS_PER_TALLY, tally
from skbn._kernels.jit import Array, helper, lean_kernel
from skbn._kernels.terms import BDS, compute_term, find_table, prior_counts, reserve_tables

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
def _sort_rows(engine: Engine, sorted_rows: Array, n_labels: int) -> int:
    """Sort rows by label, leave the groups' ends in the histogram, and return the largest."""
    ends, labels = engine.scratch.histogram, engine.scratch.labels
    fill_histogram(engine.scratch, n_labels)
    largest = largest_size = start = 0
    for label in range(n_labels):
        size = np.int64(ends[label])
        if size > largest_size:
            largest, largest_size = label, size
        ends[label] = start
        start += size
    for row in range(len(labels)):
        place = ends[labels[row]]
        sorted_rows[place] = row
        ends[labels[row]] = place + 1
    return largest


@helper
def _add_terms(engine: Engine, sweeper: Sweeper, level: int, total: int) -> None:
    """Add the terms of one cell or configuration of `total` rows, split by each variable."""
    tables, sums, last = sweeper.tables[level], sweeper.sums[level], sweeper.last_counts
    values, grid = engine.terms.values, engine.criterion.grid
    for index in range(len(last)):
        last[index] = total
    start, layer_lengths = 0, sweeper.lanes.layer_lengths
    for layer in range(len(layer_lengths) + 1):
        counts = last
        if layer < len(layer_lengths):
            counts = sweeper.counts[level][start : start + layer_lengths[layer]]
            start += len(counts)
            for index in range(len(counts)):
                last[index] -= counts[index]
        if total < values.shape[1]:
            for index in range(len(counts)):
                sums[index] += values[tables[index], counts[index]]
        else:
            for index in range(len(counts)):
                prior = engine.terms.priors[tables[index]]
                sums[index] += compute_term(prior, float(counts[index]), grid)


@helper
def _sweep_groups(
    engine: Engine, sweeper: Sweeper, n_labels: int, group_size: int, levels: tuple[bool, bool]
) -> None:
    """Add the terms of every label, as a cell, and of every run of labels, as a configuration."""
    largest = _sort_rows(engine, sweeper.sorted_rows, n_labels)
    ends, words = engine.scratch.histogram, sweeper.lanes.words
    cell, configuration, unvisited = sweeper.counts[0], sweeper.counts[1], sweeper.counts[2]
    for lane in range(len(cell)):
        unvisited[lane] = sweeper.lanes.totals[lane]
    n_groups = n_labels // group_size
    # The largest cell comes last, when its counts are whatever is left.
    for group_step in range(1, n_groups + 1):
        first, group_total = (largest // group_size + group_step) % n_groups * group_size, 0
        for step in range(1, group_size + 1):
            label = first + (largest + step) % group_size
            start, stop = np.int64(ends[label - 1]) if label else 0, np.int64(ends[label])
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
                _add_terms(engine, sweeper, np.int64(_CELL), stop - start)
        if group_total and levels[_CONFIGURATION]:
            _add_terms(engine, sweeper, np.int64(_CONFIGURATION), group_total)


@helper
def _choose_tables(engine: Engine, sweeper: Sweeper, child: int, n_configurations: float) -> None:
    n_states, n_rows = engine.data.n_states, engine.data.codes.shape[1]
    terms, grid = engine.terms, engine.criterion.grid
    reserve_tables(terms, 2 * len(sweeper.lanes.layer_lengths) + 2)
    previous = for_cells = for_configurations = 0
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


@lean_kernel
def score_additions(
    engine: Engine, sweeper: Sweeper, child: int, parents: Array, wanted: Array, out: Array
) -> None:
    """Write the score of `parents` plus each `wanted` variable, and -inf for all others."""
    data, n_states = engine.data, engine.data.n_states[child]
    # The prior of BDs depends on the counts, so it cannot be chosen ahead of the sweep.
    swept = engine.criterion.kind != BDS
    if swept:
        n_configurations = count_configurations(data.n_states, parents)
        _choose_tables(engine, sweeper, child, n_configurations)
        n_labels = label_rows(data, engine.scratch, parents)
        dense = n_labels * n_states < len(engine.scratch.histogram)
        if not dense:
            _sweep_groups(engine, sweeper, n_labels, np.int64(1), (dense, swept))
        n_labels = split_labels(engine.scratch, n_labels, data.codes[child], n_states)
        _sweep_groups(engine, sweeper, n_labels, n_states if dense else 1, (swept, dense))
        cost = engine.criterion.parameter_cost * n_configurations * (n_states - 1)
        for index in range(len(sweeper.lanes.variables)):
            variable = sweeper.lanes.variables[index]
            fit = sweeper.sums[_CELL, index] - sweeper.sums[_CONFIGURATION, index]
            out[variable] = fit - cost * data.n_states[variable]

    family = sweeper.family[: len(parents) + 1]
    for index in range(len(parents)):
        family[index] = parents[index]
    for variable in range(len(out)):
        if not wanted[variable]:
            out[variable] = -np.inf
        elif not swept or data.first_bitset[variable] < 0:
            family[len(parents)] = variable
            out[variable] = score_family(engine, child, family)
