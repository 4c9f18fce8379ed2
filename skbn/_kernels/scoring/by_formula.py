"""A criterion that is a setting of the formula, as searches use it."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, as_int, helper
from skbn._kernels.parent_sets import count_configurations
from skbn._kernels.scoring.formula import Formula, prior_counts
from skbn._kernels.scoring.labels import Scratch
from skbn._kernels.scoring.lanes import CONFIGURATION, Lanes
from skbn._kernels.scoring.terms import Terms, add_terms, find_table, sum_terms


class FormulaScoring(NamedTuple):
    """One thread's working memory. Its arrays are in the order of the lanes' variables."""

    formula: Formula
    terms: Terms
    cell_tables: Array  # uint32 (packed,): where the terms of its cells are, in a sweep
    configuration_tables: Array  # uint32 (packed,): and those of its configurations
    cell_sums: Array  # float64 (packed,): of the terms so far
    configuration_sums: Array  # float64 (packed,)
    last_counts: Array  # uint32 (packed,): of its last state, in the cell at hand


def new_formula_scoring(formula: Formula, terms: Terms, n_packed: int) -> FormulaScoring:
    integers, sums = np.empty((3, n_packed), np.uint32), np.empty((2, n_packed))
    return FormulaScoring(formula, terms, integers[0], integers[1], sums[0], sums[1], integers[2])


@helper
def _sum_with_prior(
    terms: Terms,
    prior: float,
    counts: Array,  # uint32 (any,)
) -> float:
    largest = as_int(0)
    for index in range(len(counts)):
        largest = max(largest, as_int(counts[index]))
    return sum_terms(terms, find_table(terms, prior, largest, as_int(1)), counts, largest)


def score_counted(
    scoring: FormulaScoring,
    n_states: Array,  # int64 (variables,)
    scratch: Scratch,
    child: int,
    parents: Array,  # int32 (parents,)
    n_cells: int,
    n_observed: int,
) -> float:
    formula, n_configurations = scoring.formula, count_configurations(n_states, parents)
    n_sharing = float(n_observed) if formula.observed_only else n_configurations
    cell_prior, configuration_prior = prior_counts(formula, n_sharing, n_states[child])
    return (
        _sum_with_prior(scoring.terms, cell_prior, scratch.cells[:n_cells])
        - _sum_with_prior(scoring.terms, configuration_prior, scratch.configurations[:n_observed])
        - formula.parameter_cost * n_configurations * (n_states[child] - 1)
    )


def begin_sweep(
    scoring: FormulaScoring,
    n_states: Array,  # int64 (variables,)
    lanes: Lanes,
    child: int,
    n_configurations: float,
) -> None:
    """Find the terms for each variable as the added parent, and clear its sums."""
    n_wanted = 2 * (len(lanes.layer_lengths) + 1)  # two tables for each number of states
    previous_states = for_cells = for_configurations = as_int(0)
    for index in range(len(lanes.variables)):
        added_states = n_states[lanes.variables[index]]
        if added_states != previous_states:
            of_cell, of_configuration = prior_counts(
                scoring.formula, n_configurations * added_states, n_states[child]
            )
            for_cells = find_table(scoring.terms, of_cell, lanes.total, n_wanted)
            for_configurations = find_table(
                scoring.terms, of_configuration, lanes.total, n_wanted - 1
            )
            previous_states, n_wanted = added_states, n_wanted - 2
        scoring.cell_tables[index] = for_cells
        scoring.configuration_tables[index] = for_configurations
        scoring.cell_sums[index] = scoring.configuration_sums[index] = 0.0


def add_parts(
    scoring: FormulaScoring,
    layer_lengths: Array,  # int64 (layers,): of the lanes
    counts: Array,  # uint32 (lanes,): of one cell or configuration
    total: int,  # its own count
    state: int,  # the child's in it, or CONFIGURATION
) -> None:
    tables, sums, last_counts = scoring.cell_tables, scoring.cell_sums, scoring.last_counts
    if state == CONFIGURATION:
        tables, sums = scoring.configuration_tables, scoring.configuration_sums
    for index in range(len(last_counts)):
        last_counts[index] = total
    start = 0
    for length in layer_lengths:
        layer = counts[start : start + length]
        for index in range(length):
            last_counts[index] -= layer[index]
        add_terms(scoring.terms, tables, layer, total, sums)
        start += length
    add_terms(scoring.terms, tables, last_counts, total, sums)


def end_sweep(
    scoring: FormulaScoring,
    n_states: Array,  # int64 (variables,)
    lanes: Lanes,
    child: int,
    parents: Array,  # int32 (parents,)
    out: Out,  # float64 (variables + 1,)
) -> None:
    n_configurations = count_configurations(n_states, parents)
    cost = scoring.formula.parameter_cost * n_configurations * (n_states[child] - 1)
    for index in range(len(lanes.variables)):
        variable = lanes.variables[index]
        fit = scoring.cell_sums[index] - scoring.configuration_sums[index]
        out[variable] = fit - cost * n_states[variable]
