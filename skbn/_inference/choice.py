"""Choosing the cheapest engine that is exact for some kinds of node."""

from collections.abc import Sequence

from skbn._data.table import Table
from skbn._graphs.dag import Graph
from skbn._inference.discrete.count_steps import CountSteps
from skbn._inference.discrete.tree_engine import TreeEngine
from skbn._inference.em import Effort, FittingSteps
from skbn._inference.engine import Engine
from skbn._inference.gaussian.mixture_engine import MixtureEngine
from skbn._inference.gaussian.moment_steps import MomentSteps
from skbn._inference.sampling.sampled_steps import SampledSteps
from skbn._inference.sampling.sampling_engine import SamplingEngine
from skbn._nodes.base import Definition, Node
from skbn._scores.smoothing import Smoothing


def list_engines(definition: Definition) -> list[Engine]:
    """Return engines for ever more of the network, each with all its variables' ancestors.

    The last has the whole network.
    """
    engines: list[Engine] = []
    for engine in TreeEngine, MixtureEngine:
        kept = {name: node for name, node in definition.items() if type(node) in engine.kinds}
        while lost := [n for n, node in kept.items() if any(p not in kept for p in node.parents)]:
            for name in lost:
                del kept[name]
        if len(kept) > (len(engines[-1].definition) if engines else 0):
            engines.append(engine(kept))
        if len(kept) == len(definition):
            return engines
    return [*engines, SamplingEngine(definition)]


def has_exact_steps(kinds: Sequence[type[Node]]) -> bool:
    return MixtureEngine.kinds.issuperset(kinds)


def choose_steps(
    table: Table,
    graph: Graph,
    kinds: Sequence[type[Node]],
    smoothing: Smoothing,
    effort: Effort,
    completed: Table | None = None,
) -> FittingSteps:
    """`completed` is an earlier completion, which the steps may start from."""
    if TreeEngine.kinds.issuperset(kinds):
        return CountSteps(table, graph, smoothing, effort, completed)
    if has_exact_steps(kinds):
        return MomentSteps(table, graph, smoothing, effort, completed)
    return SampledSteps(table, graph, kinds, smoothing, effort)
