"""From genes to a legal acyclic graph, and back."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, InOut, Out, as_index, helper, lean_kernel
from skbn._kernels.parent_sets import count_configurations
from skbn._kernels.random import uniform
from skbn._kernels.search.cycles import (
    Peeling,
    cut_backward_edges,
    is_plainly_acyclic,
    order_by_gr,
)
from skbn._kernels.search.rules import TIE_BREAK, Rules

ABSENT, FORWARD, BACKWARD = 0, 1, 2


class Genome(NamedTuple):
    """One gene per pair of variables; FORWARD is an edge from the lower to the higher index."""

    pairs: Array  # int64 (genes, 2)
    gene_of: Array  # int32 (variables, variables): -1 for a pair without a gene


class Preferences(NamedTuple):
    """Which parents a variable keeps when its genes give it too many."""

    caps: Array  # int64 (variables,): the most parents of each
    weights: Array  # float64 (genes, 3): of each state of each gene; empty to choose at random


class ParentDraws(NamedTuple):
    """Working memory for giving each variable its parents."""

    present: Array  # uint32 (genes,): those that stand for an edge
    n_parents: Array  # int64 (variables,)
    parent_bits: Array  # int64 (variables,): bit `p % 64` is set for each parent p
    priorities: Array  # float64 (variables, width): of the parents in the graph's places


def new_drawing(n_genes: int, n_variables: int, width: int) -> ParentDraws:
    n_parents, parent_bits = np.empty(n_variables, np.int64), np.empty(n_variables, np.int64)
    present, priorities = np.empty(n_genes, np.uint32), np.empty((n_variables, width))
    return ParentDraws(present, n_parents, parent_bits, priorities)


@helper
def _find_lowest(
    priorities: Array,  # float64 (parents,)
) -> int:
    lowest = 0
    for column in range(len(priorities)):
        if priorities[column] < priorities[lowest]:
            lowest = column
    return lowest


@helper
def _draw_parents(
    genes: Array,  # int8 (genes,): one individual
    pairs: Array,  # int64 (genes, 2): of the genome
    rules: Rules,
    preferences: Preferences,
    stream: InOut,
    drawing: ParentDraws,  # is left describing the graph
    graph: Out,  # int32 (variables, width): must be all padding
) -> None:
    """Give each variable its required parents, and the preferred others that it has room for."""
    caps, weights = preferences
    present, n_parents, parent_bits, priorities = drawing
    for child in range(len(graph)):
        n_parents[child] = parent_bits[child] = 0
    n_present = 0
    for gene in range(len(genes)):  # listed first, since a branch per gene would be mispredicted
        present[n_present] = gene
        n_present += genes[gene] != ABSENT
    for gene in present[:n_present]:
        state = genes[gene]
        parent = as_index(pairs[gene, as_index(state - FORWARD)])
        child = as_index(pairs[gene, as_index(BACKWARD - state)])
        if not rules.allowed[child, parent] or caps[child] == 0:
            continue
        priority = uniform(stream)
        if len(weights):
            priority = weights[gene, state] + TIE_BREAK * priority
        if rules.required[child, parent]:
            priority = np.inf
        parent_bits[child] |= 1 << (parent & 63)
        place = as_index(n_parents[child])
        if place < caps[child]:
            n_parents[child] += 1
        else:
            place = as_index(_find_lowest(priorities[child][:place]))
            if priority < priorities[child, place]:
                continue
        graph[child, place], priorities[child, place] = parent, priority


@helper
def _shed_configurations(
    rules: Rules,
    n_parents: Array,  # int64 (variables,)
    priorities: InOut,  # float64 (variables, width): of the parents; infinite if required
    graph: InOut,  # int32 (variables, width)
) -> None:
    """Drop the least preferred parents of each variable that has too many configurations."""
    for child in range(len(graph)):
        for last in range(n_parents[child] - 1, 0, -1):
            place = as_index(_find_lowest(priorities[child][: last + 1]))
            n_configurations = count_configurations(rules.n_states, graph[child][: last + 1])
            if n_configurations <= rules.max_configurations or priorities[child, place] == np.inf:
                break
            graph[child, place], graph[child, last] = graph[child, last], -1
            priorities[child, place] = priorities[child, last]


@lean_kernel
def repair(
    genes: Array,  # int8 (individuals, genes)
    pairs: Array,  # int64 (genes, 2): of the genome
    rules: Rules,
    preferences: Preferences,
    streams: InOut,  # uint64 (individuals, 1)
    drawing: ParentDraws,
    peeling: Peeling,
    graphs: Out,  # int32 (individuals, variables, width): must be all padding
    orders: Out,  # int64 (individuals, variables): a random one that each graph fits; or empty
) -> None:
    """Write each individual's graph, without surplus parents or cycles."""
    wants_orders = len(orders) > 0
    for individual in range(len(genes)):
        graph, stream = graphs[individual], streams[individual]
        _draw_parents(genes[individual], pairs, rules, preferences, stream, drawing, graph)
        if rules.max_configurations < np.inf:
            _shed_configurations(rules, drawing.n_parents, drawing.priorities, graph)
        if wants_orders or not is_plainly_acyclic(drawing.parent_bits):
            order = orders[individual] if wants_orders else peeling.order
            order_by_gr(graph, rules.required, stream, wants_orders, peeling, order)
            cut_backward_edges(graph, order, peeling.position)


@lean_kernel
def write_genes(
    graphs: Array,  # int32 (individuals, variables, width)
    gene_of: Array,  # int32 (variables, variables): of the genome
    genes: Out,  # int8 (individuals, genes): must be all ABSENT
) -> None:
    for individual in range(len(graphs)):
        for child in range(graphs.shape[1]):
            for column in range(graphs.shape[2]):
                parent = graphs[individual, child, column]
                if parent < 0:
                    break
                gene = as_index(gene_of[child, as_index(parent)])
                genes[individual, gene] = FORWARD if parent < child else BACKWARD
