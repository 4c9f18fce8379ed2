"""A layered drawing of a DAG after Sugiyama: layers, orders within them, then coordinates."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from skbn._graphs.dag import Edge, Parents, find_ancestors, list_edges, sort_topologically

# All lengths are in points.
_GAP, _BEND_GAP = 12.0, 7.0  # between neighbours in a layer
_CLEARANCE = 4.0  # between a box and an edge that passes it
_LEAST_DROP, _MOST_DROP, _DROP_PER_RUN = 32.0, 90.0, 0.16  # between layers; edges must not lie flat
_LEAN, _LANE = 12.0, 3.5  # how far an edge may stray within a layer; the room between two that do
_SWEEPS = 12  # crossings seldom fall after a few
_SHUFFLED_NODES, _MOST_SHUFFLES = 3000, 20  # a small graph can afford many starts

Point = tuple[float, float]
Sizes = Mapping[Hashable, tuple[float, float]]  # the width and height of each box


class _Bend(NamedTuple):
    """Where a long edge passes through a layer."""

    edge: Edge
    layer: int
    marker: type = object  # keeps it from equalling a user's node that is a tuple


@dataclass(frozen=True)
class _Fence:
    tier: int


class Stop(NamedTuple):
    """Where an edge starts, ends or passes through a layer."""

    x: float
    y: float
    half_height: float  # of the layer's tallest box
    left: float  # and `right`: how far it may stray, which keeps it off the boxes
    right: float


class Placement(NamedTuple):
    positions: dict[Hashable, Point]  # of the centres; y falls from layer to layer
    routes: dict[Edge, list[Stop]]
    squeeze: float  # the share of its height that the drawing still fits into, with the same boxes


def _fence_tiers(parents: Parents, tiers: Mapping[Hashable, int]) -> Parents:
    """Return the graph with a fence after each tier, which is a parent of the next one's nodes."""
    fenced, fence = {node: list(given) for node, given in parents.items()}, None
    for tier in sorted(set(tiers.values())):
        members = [node for node in tiers if tiers[node] == tier]
        if fence is not None:
            above = find_ancestors(fenced, fence)  # by way of a node that has no tier
            for node in members:
                fenced[node] += [] if node in above else [fence]
        fenced[_Fence(tier)], fence = members + ([fence] if fence else []), _Fence(tier)
    del fenced[fence]
    return fenced


def _assign_layers(parents: Parents, tiers: Mapping[Hashable, int]) -> dict[Hashable, int]:
    parents = _fence_tiers(parents, tiers) if tiers else parents
    order, layers = sort_topologically(parents), dict[Hashable, int]()
    children = defaultdict(list)
    for node in order:
        layers[node] = max((layers[parent] + 1 for parent in parents[node]), default=0)
        for parent in parents[node]:
            children[parent].append(node)
    for node in reversed(order):  # sink a node towards its children where that shortens edges
        if len(children[node]) >= max(len(parents[node]), 1):
            layers[node] = min(layers[child] for child in children[node]) - 1
    layers = {node: layers[node] for node in layers if not isinstance(node, _Fence)}
    used = sorted(set(layers.values()))
    return {node: used.index(layer) for node, layer in layers.items()}


def _count_crossings(rows: list[list[Hashable]], above: Mapping[Hashable, list[Hashable]]) -> int:
    place, total = {node: index for row in rows for index, node in enumerate(row)}, 0
    for row in rows[1:]:
        ends = np.array(
            [end for node in row for end in sorted(place[other] for other in above[node])]
        )
        total += int(np.triu(ends[:, None] > ends).sum())
    return total


def _sort_layers(
    rows: list[list[Hashable]],
    above: Mapping[Hashable, list[Hashable]],
    below: Mapping[Hashable, list[Hashable]],
) -> Iterator[list[list[Hashable]]]:
    """Sort each layer by its neighbours' mean place, down and up, and yield each pass."""
    place = {node: (index + 0.5) / len(row) for row in rows for index, node in enumerate(row)}
    for sweep in range(_SWEEPS):
        neighbours = below if sweep % 2 else above
        for row in rows[::-1] if sweep % 2 else rows:
            pull = {n: fmean([place[other] for other in neighbours[n] or [n]]) for n in row}
            row.sort(key=pull.__getitem__)
            place |= {node: (index + 0.5) / len(row) for index, node in enumerate(row)}
        yield [list(row) for row in rows]


def _untangle(
    rows: list[list[Hashable]],
    above: Mapping[Hashable, list[Hashable]],
    below: Mapping[Hashable, list[Hashable]],
) -> list[list[Hashable]]:
    """Return the pass with the fewest crossings: from these rows, and if few, from shuffles."""
    best, fewest, shuffler = rows, _count_crossings(rows, above), random.Random(0)
    for _ in range(min(_SHUFFLED_NODES // max(sum(map(len, rows)), 1), _MOST_SHUFFLES) + 1):
        if not fewest:
            break
        for found in _sort_layers([list(row) for row in rows], above, below):
            if (n_crossings := _count_crossings(found, above)) < fewest:
                best, fewest = found, n_crossings
        rows = [shuffler.sample(row, len(row)) for row in rows]
    return best


def _spread(
    rows: list[list[Hashable]], linked: Mapping[Hashable, list[Hashable]], sizes: Sizes
) -> dict[Hashable, float]:
    """Put each node as near to its neighbours as the order and widths in its layer allow."""
    x = {node: 0.0 for row in rows for node in row}
    for sweep in range(_SWEEPS):
        for row in rows[::-1] if sweep % 2 else rows:
            widths = [sizes[node][0] + _GAP if node in sizes else _BEND_GAP for node in row]
            wanted = [fmean([x[other] for other in linked[node] or [node]]) for node in row]
            x.update(zip(row, set_side_by_side(wanted, widths), strict=True))
    return x


def set_side_by_side(wanted: Sequence[float], widths: Sequence[float]) -> list[float]:
    """Return the centres nearest to those wanted, in this order and without overlap."""
    packed = np.cumsum(widths) - np.divide(widths, 2)
    return (isotonic_regression(wanted - packed).x + packed).tolist()


def _find_room(
    row: list[Hashable], x: Mapping[Hashable, float], sizes: Sizes, side: int
) -> dict[Hashable, float]:
    """Return how far back each can go along `row`, which runs right if `side` is 1, else left."""
    ends, end = {}, -np.inf
    for node in row:
        end = max(end, side * x[node] - _LEAN)
        ends[node] = side * end
        end = side * x[node] + sizes[node][0] / 2 + _CLEARANCE if node in sizes else end + _LANE
    return ends


def _stack(
    rows: list[list[Hashable]],
    below: Mapping[Hashable, list[Hashable]],
    x: Mapping[Hashable, float],
    sizes: Sizes,
) -> tuple[dict[Hashable, Stop], float]:
    """Return each node's place, and how far the layers can be squeezed together."""
    stops: dict[Hashable, Stop] = {}
    y = drop = last_half = squeeze = 0.0
    for row in rows:
        half = max((sizes[node][1] / 2 for node in row if node in sizes), default=0.0)
        y -= last_half + drop + half
        if drop:
            squeeze = max(squeeze, 1 - drop / 2 / (last_half + drop + half))
        lefts, rights = _find_room(row, x, sizes, 1), _find_room(row[::-1], x, sizes, -1)
        stops |= {node: Stop(x[node], y, half, lefts[node], rights[node]) for node in row}
        run = max((abs(x[node] - x[other]) for node in row for other in below[node]), default=0)
        drop, last_half = min(max(_DROP_PER_RUN * run, _LEAST_DROP), _MOST_DROP), half
    return stops, squeeze


def lay_out(parents: Parents, sizes: Sizes, tiers: Mapping[Hashable, int]) -> Placement:
    layers, chains = _assign_layers(parents, tiers), {}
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
    for node in _depth_first(linked) + [node for node in tiers if not linked[node]]:
        rows[layers[node]].append(node)
    rows = _untangle([row for row in rows if row], above, below)
    x = _spread(rows, linked, sizes)
    shelves = _shelve([node for node in parents if node not in x], sizes, list(x.values()))
    x |= {node: centre for shelf in shelves for node, centre in shelf.items()}
    stops, squeeze = _stack([*rows, *map(list, shelves)], below, x, sizes)
    routes = {edge: [stops[node] for node in chain] for edge, chain in chains.items()}
    return Placement({node: stops[node][:2] for node in parents}, routes, squeeze)


def _depth_first(linked: Mapping[Hashable, list[Hashable]]) -> list[Hashable]:
    """List the nodes that have edges so that related ones start out near each other."""
    seen: dict[Hashable, None] = {}
    stack = [node for node in linked if linked[node]]
    while stack:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            stack += linked[node]
    return list(seen)


def _shelve(isolated: list[Hashable], sizes: Sizes, xs: list[float]) -> list[dict[Hashable, float]]:
    """Set the nodes without edges in layers of their own, about as wide as the `xs` of the rest."""
    left, right = min(xs, default=0.0), max(xs, default=0.0)
    area = sum((sizes[node][0] + _GAP) * (sizes[node][1] + _LEAST_DROP) for node in isolated)
    room = max(right - left, (2 * area) ** 0.5, 15 * _GAP)
    shelves, used = list[dict[Hashable, float]](), np.inf
    for node in isolated:
        if used + sizes[node][0] > room:
            shelves.append({})
            used = 0.0
        shelves[-1][node] = left + used + sizes[node][0] / 2
        used += sizes[node][0] + _GAP
    return shelves
