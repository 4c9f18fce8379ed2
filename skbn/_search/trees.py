"""Maximum spanning trees on mutual information: Chow-Liu, and tree-augmented naive Bayes."""

import numpy as np

from skbn._kernels.jit import Array
from skbn._search.independence import GSquared
from skbn._search.problem import Graph, Problem


def measure_information(problem: Problem, given: tuple[int, ...] = ()) -> Array:
    """Return the mutual information of each pair, given `given`, times twice the rows."""
    tester, variables, rows = GSquared(problem.scorer), range(problem.n_variables), []
    problem.monitor.begin("variables", len(variables))
    for row in problem.threads.map(lambda variable: tester.measure(variable, given), variables):
        rows.append(row)
        problem.monitor.advance()
    return np.array(rows)


def span(weights: Array, allowed: Array, required: Array, root: int | None) -> list[int]:
    """Return each variable's parent, or -1, in the heaviest forest that the rules permit.

    `allowed` and `required` are indexed [child, parent]; no variable requires two parents.
    """
    allowed = np.where(required.any(axis=1, keepdims=True), required, allowed)
    if root is not None and not required[root].any():
        allowed[root] = False
    # A last, virtual variable is the parent of every root. Its gain is below any real arc's.
    size = len(weights)
    gains = np.full((size + 1, size + 1), -np.inf)
    gains[:size, :size] = np.where(allowed, weights, -np.inf)
    gains[:size, size] = np.where(required.any(axis=1), -np.inf, -1.0)
    return [-1 if parent == size else parent for parent in _find_arborescence(gains)[:size]]


def _find_arborescence(gains: Array) -> list[int]:
    """Chu-Liu-Edmonds: the heaviest tree that points away from the last variable.

    Each variable takes its best parent; a cycle is merged into one variable, whose gains say how
    much an arc into it is worth beyond the cycle's arc that it would displace.
    """
    size = len(gains)
    heads = np.tile(np.arange(size, dtype=np.int16)[:, None], size)
    tails = heads.T.copy()  # with heads, the original arc behind each gain
    group = np.arange(size)
    entering: dict[int, tuple[int, int]] = {}
    merges: list[tuple[int, dict[int, tuple[int, int]], Array]] = []
    settled = {size - 1}
    for start in range(size - 1):
        path: dict[int, None] = {}
        current = int(group[start])
        while current not in settled:
            if current in path:
                cycle = list(path)[list(path).index(current) :]
                merges.append(
                    (current, {member: entering[member] for member in cycle}, group.copy())
                )
                _merge_cycle(cycle, gains, heads, tails)
                group[np.isin(group, cycle)] = current
                for member in cycle:
                    del path[member]
            path[current] = None
            best = int(gains[current].argmax())
            entering[current] = int(heads[current, best]), int(tails[current, best])
            current = best
        settled.update(path)
    for merged, inner, members in reversed(merges):
        outer = entering[merged]
        entering.update(inner)
        entering[int(members[outer[0]])] = outer
    return [entering[variable][1] for variable in range(size - 1)]


def _merge_cycle(cycle: list[int], gains: Array, heads: Array, tails: Array) -> None:
    everyone, members = np.arange(len(gains)), np.array(cycle)
    gains[members] -= gains[members].max(axis=1, keepdims=True)
    best_head = members[gains[members].argmax(axis=0)]
    for matrix in (gains, heads, tails):
        matrix[cycle[0]] = matrix[best_head, everyone]
    best_tail = members[gains[:, members].argmax(axis=1)]
    for matrix in (gains, heads, tails):
        matrix[:, cycle[0]] = matrix[everyone, best_tail]
    gains[:, members[1:]] = -np.inf
    gains[cycle[0], cycle[0]] = -np.inf


def grow_tree(problem: Problem, root: int | None, hub: int | None = None) -> Graph:
    """Span the variables other than `hub`, which is a parent of each where the rules allow."""
    allowed, required = problem.rules.allowed.copy(), problem.rules.required.copy()
    if hub is not None:
        allowed[hub] = allowed[:, hub] = required[:, hub] = False
    weights = measure_information(problem, () if hub is None else (hub,))
    graph: Graph = [
        () if parent < 0 else (parent,) for parent in span(weights, allowed, required, root)
    ]
    if hub is not None:
        graph = [
            (hub, *own) if problem.rules.allowed[v, hub] else own for v, own in enumerate(graph)
        ]
    fitness = float(problem.rate_graph(graph).sum())
    problem.monitor.record(fitness, fitness)
    return graph
