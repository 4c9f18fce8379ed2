"""Slow, obvious twins of the kernels."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np


def count(rows, columns):
    return Counter(tuple(row[column] for column in columns) for row in rows)


def family_score(rows, n_states, child, parents, criterion="bdeu", sample_size=1.0):
    cells, totals = count(rows, [*parents, child]), count(rows, parents)
    r, q = int(n_states[child]), math.prod(int(n_states[parent]) for parent in parents)
    if criterion in ("bic", "aic"):
        fit = sum(n * math.log(n / totals[cell[:-1]]) for cell, n in cells.items())
        return fit - q * (r - 1) * (math.log(len(rows)) / 2 if criterion == "bic" else 1)
    prior = {"bdeu": sample_size / (q * r), "bds": sample_size / (len(totals) * r), "k2": 1}[
        criterion
    ]
    return sum(math.lgamma(prior + n) - math.lgamma(prior) for n in cells.values()) - sum(
        math.lgamma(r * prior + n) - math.lgamma(r * prior) for n in totals.values()
    )


def graph_score(frame, edges, criterion="bdeu", sample_size=1.0):
    rows, n_states = frame.to_dict("records"), frame.nunique()
    return sum(
        family_score(
            rows, n_states, node, [a for a, b in edges if b == node], criterion, sample_size
        )
        for node in frame
    )


def subsets(items, largest):
    return [own for size in range(largest + 1) for own in combinations(items, size)]


def best_score(frame, max_parents):
    """The exact optimum: the best graph on a set of variables ends in one of them."""
    rows, n_states = frame.to_dict("records"), frame.nunique()
    local = cache(lambda child, parents: family_score(rows, n_states, child, parents))

    @cache
    def best(nodes):
        options = []
        for last in nodes:
            rest = tuple(node for node in nodes if node != last)
            options.append(best(rest) + max(local(last, own) for own in subsets(rest, max_parents)))
        return max(options, default=0.0)

    return best(tuple(frame))


def order_score(pools, order):
    """`pools` lists each variable's (parents, score) pairs."""
    return sum(
        max(score for parents, score in pools[child] if set(parents) <= set(order[:place]))
        for place, child in enumerate(order)
    )


def is_acyclic(edges):
    return nx.is_directed_acyclic_graph(nx.DiGraph(list(edges)))


def neighbours(nodes, edges):
    """Every acyclic graph one addition, deletion or reversal away."""
    edges = set(edges)
    for edge in permutations(nodes, 2):
        changed = (
            [edges - {edge}, edges - {edge} | {edge[::-1]}] if edge in edges else [edges | {edge}]
        )
        yield from filter(is_acyclic, changed)


def v_structures(edges):
    joined = set(map(frozenset, edges))
    return {
        (frozenset((a, b)), child)
        for (a, child), (b, other) in combinations(edges, 2)
        if child == other and frozenset((a, b)) not in joined
    }


def equivalent_graphs(edges):
    edges = list(edges)
    for flips in product([1, -1], repeat=len(edges)):
        other = [edge[::flip] for edge, flip in zip(edges, flips, strict=True)]
        if is_acyclic(other) and v_structures(other) == v_structures(edges):
            yield set(other)


def probability(network, observed):
    """Add up the joint probability of every complete row that agrees with `observed`."""
    states, parents, total = network.states, network.parents, 0.0
    tables = {node: network.table(node).to_numpy() for node in states}
    options = [
        [own.index(observed[n])] if n in observed else range(len(own)) for n, own in states.items()
    ]
    for codes in product(*options):
        row, joint = dict(zip(states, codes, strict=True)), 1.0
        for node in states:
            line = 0
            for parent in parents[node]:
                line = line * len(states[parent]) + row[parent]
            joint *= tables[node][line, row[node]]
        total += joint
    return total


def hsic(first, second, kernel):
    centring = np.eye(len(first)) - 1 / len(first)
    left, right = (centring @ kernel(signal[:, None] - signal) for signal in (first, second))
    return np.trace(left @ right) / len(first) ** 2


def amari_error(unmixing, mixing):
    gains = np.abs(unmixing @ mixing)
    spread = sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1))
    return spread / (2 * len(gains) * (len(gains) - 1))
