"""A layered drawing of a DAG after Sugiyama: layers, orders within them, then coordinates."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from skbn._model.graphs.dag import Edge, Parents, list_edges, sort_topologically

_GAP = 1.5  # between neighbours in a layer, in the unit of the widths
_SWEEPS = 12

Point = tuple[float, float]


class _Bend(NamedTuple):
    """Where a long edge passes through a layer."""

    edge: Edge
    layer: int
    marker: type = object  # keeps it from equalling a user's node that is a tuple


class Layout(NamedTuple):
    positions: dict[Hashable, Point]  # x in the unit of the widths, y = minus the layer
    routes: dict[Edge, list[Point]]


def _assign_layers(parents: Parents) -> dict[Hashable, int]:
    order, layers = sort_topologically(parents), dict[Hashable, int]()
    children = defaultdict(list)
    for node in order:
        layers[node] = max((layers[parent] + 1 for parent in parents[node]), default=0)
        for parent in parents[node]:
            children[parent].append(node)
    for node in reversed(order):  # sink a node towards its children where that shortens edges
        if len(children[node]) >= max(len(parents[node]), 1):
            layers[node] = min(layers[child] for child in children[node]) - 1
    return layers


def _count_crossings(rows: list[list[Hashable]], above: Mapping[Hashable, list[Hashable]]) -> int:
    place, total = {node: index for row in rows for index, node in enumerate(row)}, 0
    for row in rows[1:]:
        ends = np.array(
            [end for node in row for end in sorted(place[other] for other in above[node])]
        )
        total += int(np.triu(ends[:, None] > ends).sum())
    return total


def _untangle(
    rows: list[list[Hashable]],
    above: Mapping[Hashable, list[Hashable]],
    below: Mapping[Hashable, list[Hashable]],
) -> list[list[Hashable]]:
    """Sort each layer by its neighbours' mean place, down and up, and keep the best pass."""
    place = {node: (index + 0.5) / len(row) for row in rows for index, node in enumerate(row)}
    passes = []
    for sweep in range(2 * _SWEEPS):
        neighbours = below if sweep % 2 else above
        for row in rows[::-1] if sweep % 2 else rows:
            pull = {n: np.mean([place[other] for other in neighbours[n] or [n]]) for n in row}
            row.sort(key=pull.__getitem__)
            place |= {node: (index + 0.5) / len(row) for index, node in enumerate(row)}
        passes.append((_count_crossings(rows, above), [list(row) for row in rows]))
    return min(passes, key=lambda attempt: attempt[0])[1]


def _spread(
    rows: list[list[Hashable]],
    linked: Mapping[Hashable, list[Hashable]],
    widths: Mapping[Hashable, float],
) -> dict[Hashable, float]:
    """Put each node as near to its neighbours as the order and widths in its layer allow."""
    x = {node: 0.0 for row in rows for node in row}
    for sweep in range(_SWEEPS):
        for row in rows[::-1] if sweep % 2 else rows:
            sizes = np.array([widths.get(node, _GAP) + _GAP for node in row])
            packed = np.cumsum(sizes) - sizes / 2
            wanted = np.array([np.mean([x[other] for other in linked[node]]) for node in row])
            x.update(
                zip(row, (isotonic_regression(wanted - packed).x + packed).tolist(), strict=True)
            )
    return x


def lay_out(parents: Parents, widths: Mapping[Hashable, float]) -> Layout:
    layers, chains = _assign_layers(parents), {}
    above, below = defaultdict(list), defaultdict(list)
    for edge in list_edges(parents):
        bends = [_Bend(edge, layer) for layer in range(layers[edge[0]] + 1, layers[edge[1]])]
        layers |= {bend: bend.layer for bend in bends}
        chains[edge] = [edge[0], *bends, edge[1]]
        for upper, lower in pairwise(chains[edge]):
            above[lower].append(upper)
            below[upper].append(lower)
    linked = {node: above[node] + below[node] for node in layers}
    rows: list[list[Hashable]] = [[] for _ in range(max(layers.values(), default=0) + 1)]
    for node in _depth_first(linked):
        rows[layers[node]].append(node)
    rows = _untangle([row for row in rows if row], above, below)
    x = _spread(rows, linked, widths)
    points = {node: (x[node], -float(depth)) for depth, row in enumerate(rows) for node in row}
    points |= _shelve([node for node in parents if not linked[node]], widths, points)
    routes = {edge: [points[node] for node in chain] for edge, chain in chains.items()}
    return Layout({node: points[node] for node in parents}, routes)


def _depth_first(linked: Mapping[Hashable, list[Hashable]]) -> list[Hashable]:
    """List the nodes that have edges so that related ones start out near each other."""
    seen: dict[Hashable, None] = {}
    stack = [node for node in linked if linked[node]]
    while stack:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            stack += linked[node]
    return list(seen)


def _shelve(
    isolated: list[Hashable], widths: Mapping[Hashable, float], points: Mapping[Hashable, Point]
) -> dict[Hashable, Point]:
    """Set the nodes without edges in lines of their own, under the drawing."""
    xs, ys = zip(*points.values(), strict=True) if points else ((0.0,), (1.0,))
    room = max(max(xs) - min(xs), 3 * sum(widths[node] + _GAP for node in isolated) ** 0.5, 30)
    shelved, used, y = {}, 0.0, min(ys) - 1
    for node in isolated:
        if used and used + widths[node] > room:
            used, y = 0.0, y - 0.6
        shelved[node] = min(xs) + used + widths[node] / 2, y
        used += widths[node] + _GAP
    return shelved
