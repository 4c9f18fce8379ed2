"""Slow, obvious twins of the kernels."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from skbn._kernels.parent_sets import unpad


def count(rows, columns, weights=None):
    counts = Counter()
    for place, row in enumerate(rows):
        counts[tuple(row[column] for column in columns)] += 1 if weights is None else weights[place]
    return counts


def family_score(rows, n_states, child, parents, criterion="bdeu", sample_size=1.0, weights=None):
    cells, totals = count(rows, [*parents, child], weights), count(rows, parents, weights)
    r, q = int(n_states[child]), math.prod(int(n_states[parent]) for parent in parents)
    if criterion == "adaptive":
        return adaptive_score(cells, totals, r, q, sample_size) - len(parents)
    if criterion in ("bic", "aic"):
        fit = sum(n * math.log(n / totals[cell[:-1]]) for cell, n in cells.items())
        return fit - q * (r - 1) * (math.log(totals.total()) / 2 if criterion == "bic" else 1)
    prior = {"bdeu": sample_size / (q * r), "bds": sample_size / (len(totals) * r), "k2": 1}[
        criterion
    ]
    return sum(math.lgamma(prior + n) - math.lgamma(prior) for n in cells.values()) - sum(
        math.lgamma(r * prior + n) - math.lgamma(r * prior) for n in totals.values()
    )


def dirichlet_evidence(priors, counts):
    rises = (math.lgamma(a + n) - math.lgamma(a) for a, n in zip(priors, counts, strict=True))
    return sum(rises) - math.lgamma(sum(priors) + sum(counts)) + math.lgamma(sum(priors))


def adaptive_score(cells, totals, r, q, scale):
    states = list({cell[-1] for cell in cells})
    lines = [[cells[(*line, k)] for k in states] + [0] * (r - len(states)) for line in totals]
    own, total, options = np.sum(lines, axis=0), totals.total(), []
    for strength in 0.1, 0.4, 1.5, 5:
        options.append(sum(dirichlet_evidence([scale * strength / r] * r, line) for line in lines))
    for strength in 3, 10, 30, 100:
        priors = list(scale * strength * (own + 1 / r) / (total + 1))
        seen = own / total / (1 / total + 1 / (q * scale * strength))
        best = sum(n * math.log(n / seen.sum()) for n in seen if n)
        price = dirichlet_evidence([0.5] * r, seen) - best
        options.append(price + sum(dirichlet_evidence(priors, line) for line in lines))
    if list(totals) == [()]:
        options += [dirichlet_evidence([count] * r, own) for count in (0.5, 4)]
    return logsumexp(options) - math.log(8)


def graph_score(frame, edges, criterion="bdeu", sample_size=1.0, weights=None):
    rows, n_states = frame.to_dict("records"), frame.nunique()
    return sum(
        family_score(
            rows,
            n_states,
            node,
            [a for a, b in edges if b == node],
            criterion,
            sample_size,
            weights,
        )
        for node in frame
    )


def back_off(rows, n_states, child, parents, sample_size=1.0, weights=None):
    """P(child | each configuration), with the parents added in the order of their own evidence."""
    r, strengths = n_states[child], 4.0 ** np.arange(-3, 10)

    def price_fitting(given, strength, strength_before):
        cells, totals = count(rows, [*given[:-1], child], weights), count(rows, given, weights)
        price = 0.0
        for group in {line[:-1] for line in totals}:
            sizes = [n for line, n in totals.items() if line[:-1] == group]
            precision = strength_before + sum(n * (1 + strength) / (n + strength) for n in sizes)
            freedom = max(sum(min(cells[(*group, k)], 1) for k in range(r)) - 1, 0)
            price += freedom / 2 * math.log(precision)
        return price

    def level(given, before, strength_before):
        cells, base = count(rows, [*given, child], weights), sample_size / r
        base /= math.prod(n_states[parent] for parent in given)
        lines = list(product(*(range(n_states[parent]) for parent in given)))
        counts = np.array([[cells[(*line, k)] for k in range(r)] for line in lines])
        centres = np.array([before[line[:-1]] for line in lines])
        priors = base + strengths[:, None, None] * centres
        evidence = (gammaln(priors + counts) - gammaln(priors)).sum(axis=(1, 2))
        of_lines = gammaln((priors + counts).sum(axis=2)) - gammaln(priors.sum(axis=2))
        evidence -= of_lines.sum(axis=1)
        evidence -= [price_fitting(given, own, strength_before) for own in strengths]
        strength = np.exp(softmax(evidence) @ np.log(strengths))
        smoothed = counts + base + strength * centres
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        return logsumexp(evidence), dict(zip(lines, smoothed, strict=True)), strength

    table, strength = level([], {(): np.zeros(r)}, 1)[1], sample_size
    order = sorted(parents, key=lambda parent: -level([parent], table, strength)[0])
    for size in range(1, len(order) + 1):
        _, table, strength = level(order[:size], table, strength)
    return {tuple(line[order.index(p)] for p in parents): own for line, own in table.items()}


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


def gr_orders(nodes, edges, required):
    """Every order that GR may return, whichever way its ties fall."""
    if not nodes:
        return {()}
    out_degree, in_degree = Counter(a for a, _ in edges), Counter(b for _, b in edges)
    choices = [v for v in nodes if not out_degree[v] or not in_degree[v]]
    if not choices:
        free = [v for v in nodes if not any(edge[1] == v for edge in edges & required)]
        surplus = {v: out_degree[v] - in_degree[v] for v in free}
        choices = [v for v in free if surplus[v] == max(surplus.values())]
    return {
        (v, *rest) if out_degree[v] else (*rest, v)
        for v in choices
        for rest in gr_orders(nodes - {v}, {edge for edge in edges if v not in edge}, required)
    }


def first_cycle(parents, starts):
    """The first that a depth-first walk from children to their parents comes upon."""

    def walk(path):
        for parent in parents[path[-1]]:
            if cycle := path[path.index(parent) :] if parent in path else walk([*path, parent]):
                return cycle
        return []

    return next(filter(None, (walk([start]) for start in starts)), [])


def graft(graph, donor, fitness):
    """`fitness(child, parents)` gives that of a family. Graphs are lists of tuples of parents."""
    graph, nodes = list(graph), range(len(graph))
    ties = nx.Graph((a, b) for b in nodes for a in donor[b] if b in graph[a])
    ties.add_nodes_from(nodes)
    for variable in nodes:
        while graph[variable] != donor[variable]:
            part = nx.node_connected_component(ties, variable)
            if sum(fitness(v, donor[v]) - fitness(v, graph[v]) for v in part) <= 0:
                break
            trial = [donor[v] if v in part else graph[v] for v in nodes]
            cycle = first_cycle(trial, sorted(part))
            ties.add_edges_from((variable, v) for v in cycle if graph[v] != donor[v])
            if not cycle:
                graph = trial
    return graph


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


def completions(tables, parents, row):
    """Each way to fill the -1s of `row`, with its probability. Tables have an axis per member."""
    options = [
        range(table.shape[-1]) if v < 0 else [v] for table, v in zip(tables, row, strict=True)
    ]
    return {
        full: math.prod(
            table[tuple(full[member] for member in (*parents[child], child))]
            for child, table in enumerate(tables)
        )
        for full in product(*options)
    }


def joint_table(tables, parents, evidence=(), do=()):
    """The probability of each complete row and the evidence, with one axis for each variable."""
    factors = [(table, [*parents[v], v]) for v, table in enumerate(tables) if v not in do]
    for variable, states in (dict(evidence) | dict(do)).items():
        allowed = list(states) if isinstance(states, set) else [states]
        factors.append((np.isin(range(tables[variable].shape[-1]), allowed), [variable]))
    return np.einsum(*(part for factor in factors for part in factor), range(len(tables)))


def marginal(joint, variables):
    return np.einsum(joint, range(joint.ndim), variables).ravel() / joint.sum()


def eliminate_by_weighted_fill(families, n_states, order):
    """Yield, for each step of `order`, its fill, the least fill of any, and its clique's size."""
    graph = nx.empty_graph(order)
    for family in families:
        graph.add_edges_from(combinations(set(family) & set(order), 2))

    def fill(v):
        pairs = combinations(graph[v], 2)
        return sum(n_states[a] * n_states[b] for a, b in pairs if not graph.has_edge(a, b))

    for v in order:
        yield fill(v), min(map(fill, graph)), math.prod(n_states[w] for w in [v, *graph[v]])
        graph.add_edges_from(combinations(graph[v], 2))
        graph.remove_node(v)


def expected_counts(tables, parents, rows, weights):
    """Each family's counts under the rows' posteriors, and the log-likelihood.

    A missing variable from which nothing observed descends says nothing, and is not counted.
    """
    graph = nx.DiGraph((parent, child) for child, own in enumerate(parents) for parent in own)
    graph.add_nodes_from(range(len(parents)))
    below = [[child, *nx.descendants(graph, child)] for child in range(len(parents))]
    counts, log_likelihood = [np.zeros(table.shape) for table in tables], 0.0
    for row, weight in zip(rows, weights, strict=True):
        joint = completions(tables, parents, row)
        total = sum(joint.values())
        log_likelihood += weight * math.log(total)
        for child in (v for v in range(len(parents)) if max(row[w] for w in below[v]) >= 0):
            for full, mass in joint.items():
                cell = tuple(full[member] for member in (*parents[child], child))
                counts[child][cell] += weight * mass / total
    return counts, log_likelihood


def hsic(first, second, kernel):
    centring = np.eye(len(first)) - 1 / len(first)
    left, right = (centring @ kernel(signal[:, None] - signal) for signal in (first, second))
    return np.trace(left @ right) / len(first) ** 2


def amari_error(unmixing, mixing):
    gains = np.abs(unmixing @ mixing)
    spread = sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1))
    return spread / (2 * len(gains) * (len(gains) - 1))


class PlainScorer:
    """Measures and scores one family at a time. It is slow, and serves any criterion."""

    grid = 0.0

    def __init__(self, table, criterion, measure):
        self._table, self._criterion, self._measure = table, criterion, measure
        self.n_rows, self.sweep_cost = table.n_rows, 1e4 * len(table.names)
        self.sum_of_weights = None if table.weights is None else table.total_weight

    def _score(self, child, parents):
        return self._criterion.score(self._measure(self._table, child, parents))

    def score_families(self, children, parent_sets):
        return np.array(list(map(self._score, children.tolist(), unpad(parent_sets))), float)

    def score_additions(self, children, parent_sets, wanted):
        scores, sets = np.full(wanted.shape, -np.inf), unpad(parent_sets)
        for place, added in np.argwhere(wanted).tolist():
            scores[place, added] = self._score(int(children[place]), [*sets[place], added])
        return scores
