"""The score of one family, behind a cache."""

from typing import Any, NamedTuple

import numpy as np

from skbn._kernels.jit import Array, as_index, as_int, helper, inlined, kernel, lean_kernel
from skbn._kernels.random import mix
from skbn._kernels.scoring.counting import Data, Scratch, count_configurations, count_family
from skbn._kernels.scoring.terms import BDS, Criterion, Terms, prior_counts, sum_terms

_PROBES = 4
# A search's matrices of parents are a multiple of this wide: loops over a constant are unrolled.
WIDTH_STEP = 4


class Engine(NamedTuple):
    """All that one thread needs to score families."""

    data: Data
    criterion: Criterion
    scratch: Scratch
    terms: Terms
    cached_keys: Array
    cached_scores: Array


@helper
def count_parents(padded: Array) -> int:
    """Return the size of a parent set that is padded with -1."""
    size = 0
    if len(padded) == WIDTH_STEP:
        for column in range(WIDTH_STEP):
            size += padded[column] >= 0
        return size
    for column in range(len(padded)):  # no early exit: it would be mispredicted
        size += padded[column] >= 0
    return size


@helper
def _compute_score(engine: Engine, child: int, parents: Array) -> float:
    criterion, scratch = engine.criterion, engine.scratch
    n_cells, n_observed = count_family(engine.data, scratch, child, parents)
    n_states = engine.data.n_states[child]
    n_configurations = count_configurations(engine.data.n_states, parents)
    cell_prior, configuration_prior = prior_counts(
        criterion, float(n_observed) if criterion.kind == BDS else n_configurations, n_states
    )
    configurations = scratch.configurations[:n_observed]
    return (
        sum_terms(engine.terms, cell_prior, scratch.cells[:n_cells], criterion.grid)
        - sum_terms(engine.terms, configuration_prior, configurations, criterion.grid)
        - criterion.parameter_cost * n_configurations * (n_states - 1)
    )


@helper
def _hash_child(variable: int) -> Any:
    return mix(~np.uint64(variable))


@helper
def _hash_parent(variable: int) -> Any:
    return mix(np.uint64(variable))


@helper
def _find_slot(keys: Array, child: int, parents: Array) -> tuple[int, bool]:
    """Return the family's slot in the cache, and whether it was there already.

    The cache is keyed by a 64-bit hash. When a neighbourhood is full an entry is overwritten,
    which bounds the memory and costs only a recount.
    """
    key = _hash_child(child)
    for parent in parents:
        key += _hash_parent(as_int(parent))
    mask = np.uint64(len(keys) - 1)
    slot = key & mask
    for probe in range(_PROBES):
        slot = (key + np.uint64(probe)) & mask
        if keys[slot] == key:
            return slot, True
        if keys[slot] == 0:
            break
    keys[slot] = key
    return slot, False


@inlined
def score_family(engine: Engine, child: int, parents: Array) -> float:
    """Return the score of `child` given `parents`, in any order."""
    slot, found = _find_slot(engine.cached_keys, child, parents)
    if not found:
        engine.cached_scores[slot] = _compute_score(engine, child, parents)
    return engine.cached_scores[slot]


@lean_kernel
def score_families(
    engine: Engine, children: Array, parent_sets: Array, arc_penalty: float, out: Array
) -> None:
    """Write the penalised score of each child with its padded parent set."""
    for index in range(len(children)):
        size = count_parents(parent_sets[index])
        score = score_family(engine, children[index], parent_sets[index][:size])
        out[index] = score - arc_penalty * size


@kernel
def score_graphs(engine: Engine, graphs: Array, arc_penalty: float, out: Array) -> None:
    """Write the penalised score of every family.

    Nearly all are in the first slot that the cache tries, which is read here without branching.
    """
    n_variables, keys = graphs.shape[1], engine.cached_keys
    as_parent, as_child = np.zeros(n_variables + 1, np.uint64), np.zeros(n_variables, np.uint64)
    for variable in range(n_variables):
        as_parent[variable + 1], as_child[variable] = _hash_parent(variable), _hash_child(variable)
    for graph in range(len(graphs)):
        for child in range(n_variables):
            key, size = as_child[child], 0
            for first in range(0, graphs.shape[2], WIDTH_STEP):
                for column in range(WIDTH_STEP):
                    parent = graphs[graph, child, as_index(first + column)]
                    key += as_parent[as_index(parent + 1)]
                    size += parent >= 0
            slot = key & np.uint64(len(keys) - 1)
            score = engine.cached_scores[slot]
            if keys[slot] != key:
                score = _score_padded(engine, child, graphs, graph, size)
            out[graph, child] = score - arc_penalty * size


@helper
def _score_padded(engine: Engine, child: int, graphs: Array, graph: int, size: int) -> float:
    return score_family(engine, child, graphs[graph, child][:size])
