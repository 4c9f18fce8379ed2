"""Maximum spanning trees on mutual information: Chow-Liu, and tree-augmented naive Bayes."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skbn._graphs.constraints import Constraints
from skbn._graphs.dag import Graph, from_edges
from skbn._kernels.jit import Array
from skbn._search.problem import Outcome, Problem


def measure_information(problem: Problem, given: tuple[int, ...] = ()) -> Array:
    """Return the mutual information of each pair, given `given`, times twice the rows."""
    tester, variables, rows = problem.tester, range(problem.n_variables), []
    problem.monitor.begin("variables", len(variables))
    for row in problem.threads.map(lambda variable: tester.measure(variable, given), variables):
        rows.append(row)
        problem.monitor.advance()
    return np.array(rows)


def span(weights: Array, allowed: Array, required: Array) -> list[int]:
    """Return each variable's parent, or -1, in the heaviest forest that the rules permit.

    `allowed` and `required` are indexed [child, parent]; no variable requires two parents.
    """
    allowed = np.where(required.any(axis=1, keepdims=True), required, allowed)
    # A last, virtual variable is the parent of every root. Its gain is below any real edge's.
    size = len(weights)
    gains = np.full((size + 1, size + 1), -np.inf)
    gains[:size, :size] = np.where(allowed, weights, -np.inf)
    gains[:size, size] = np.where(required.any(axis=1), -np.inf, -1.0)
    return [-1 if parent == size else parent for parent in _find_arborescence(gains)[:size]]


def _find_arborescence(gains: Array) -> list[int]:
    """Chu-Liu-Edmonds: the heaviest tree that points away from the last variable.

    Each variable takes its best parent; a cycle is merged into one variable, whose gains say how
    much an edge into it is worth beyond the cycle's edge that it would displace.
    """
    size = len(gains)
    heads = np.tile(np.arange(size, dtype=np.int16)[:, None], size)
    tails = heads.T.copy()  # with heads, the original edge behind each gain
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


def check_tree(constraints: Constraints) -> None:
    """Raise unless the required edges fit a tree with this root, under this class."""
    root, hub = constraints.root, constraints.hub
    if hub is not None and hub == root:
        raise ValueError(f"root must be a feature, but {hub!r} is the class.")
    for edge in constraints.required:
        if edge[1] == hub:
            raise ValueError(f"required_edges holds {edge!r}, but the class has no parents.")
    for child, parents in from_edges(e for e in constraints.required if e[0] != hub).items():
        if len(parents) > (0 if child == root else 1):
            raise ValueError(
                f"required_edges gives {child!r} the parents {parents!r}, but in a tree the "
                "root has none and every other variable one."
            )


def choose_hub(problem: Problem, observed_shares: Array) -> Hashable:
    """Return the variable that has the most information on all others, and can be a class."""
    is_root = np.array([name == problem.constraints.root for name in problem.names])
    barred = problem.rules.required.any(axis=1) | is_root
    barred |= problem.blocks > problem.blocks.min()
    information = measure_information(problem).sum(axis=1) * observed_shares
    return problem.names[np.where(barred, -1, information).argmax()]


@dataclass(frozen=True)
class TreeSearch:
    """Spans the variables other than the hub of the constraints, given the hub."""

    local_search = False

    def run(self, problem: Problem, start: Graph | None) -> Outcome:
        check_tree(problem.constraints)
        hub_name = problem.constraints.hub
        hubs = [] if hub_name is None else [problem.names.index(hub_name)]
        allowed, required = problem.rules.allowed.copy(), problem.rules.required.copy()
        allowed[hubs] = allowed[:, hubs] = required[:, hubs] = False
        parents = span(measure_information(problem, tuple(hubs)), allowed, required)
        graph: Graph = []
        for child, parent in enumerate(parents):
            from_hub = [hub for hub in hubs if problem.rules.required[child, hub]]
            graph.append(tuple(from_hub) if parent < 0 else (*from_hub, parent))
        fitness = float(problem.graph_fitness(graph).sum())
        problem.monitor.record(fitness, fitness)
        return Outcome(graph)
