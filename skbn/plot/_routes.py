"""The course of each edge, from the rim of one box to that of another."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from skbn._graphs.dag import Edge
from skbn._kernels.jit import Array
from skbn.plot._layout import Stop, set_side_by_side

_PORT_GAP, _CORNER, _BEND_RADIUS = 8.0, 3.0, 14.0  # in points
_REACH = 90.0  # an edge from this far aside lands three quarters of the way to the box's end

Box = Array  # float64 (2, 2): the lower left and upper right corners


def _find_ports(
    routes: Mapping[Edge, list[Stop]], boxes: Mapping[Hashable, Box]
) -> dict[tuple[Edge, int], float]:
    """Return the x of each edge's top (0) and bottom (1) end, kept apart from the others'."""
    arrivals = defaultdict(list)
    for edge, stops in routes.items():
        arrivals[edge[0], 0].append((stops[1].x, edge))
        arrivals[edge[1], 1].append((stops[-2].x, edge))
    ports: dict[tuple[Edge, int], float] = {}
    for (node, end), arriving in arrivals.items():
        arriving.sort(key=lambda arrival: arrival[0])
        left, right = boxes[node][:, 0]
        centre, half = (left + right) / 2, max((right - left) / 2 - _CORNER, 0)
        gap = min(_PORT_GAP, 2 * half / max(len(arriving) - 1, 1))
        wanted = [half * np.tanh((x - centre) / _REACH) for x, _ in arriving]
        spare = half - gap * np.arange(len(arriving))
        offsets = np.clip(set_side_by_side(wanted, [gap] * len(arriving)), -spare, spare[::-1])
        ports |= {(edge, end): centre + x for (_, edge), x in zip(arriving, offsets, strict=True)}
    return ports


def _list_corners(stops: list[Stop], top: Array, bottom: Array, shrink: float) -> Array:
    """Edges slant between the layers. Within one they keep clear of its boxes."""
    first, last = stops[0], stops[-1]
    corners = [top, (top[0], min(first.y - shrink * first.half_height, top[1]))]
    for before, stop, after in zip(stops, stops[1:], stops[2:], strict=False):
        half = shrink * stop.half_height
        turns_back = (stop.x - before.x) * (after.x - stop.x) < 0
        lean = 0 if turns_back else half * (after.x - before.x) / (before.y - after.y)
        for side in 1, -1:
            corners.append(
                (min(max(stop.x - side * lean, stop.left), stop.right), stop.y + side * half)
            )
    corners += [(bottom[0], max(last.y + shrink * last.half_height, bottom[1])), bottom]
    return np.array(corners)


def _round_off(corners: Array, least_length: float) -> Array:
    """Return the start, three points for a curve round each other corner, and the end."""
    corners = corners.copy()
    # A stub too short to see would only turn the arrow's head. It merges with the next leg.
    for end, near, far in (0, 1, 2), (-1, -2, -3):
        if abs(corners[near, 1] - corners[end, 1]) < least_length:
            corners[near] = corners[end] + (corners[far] - corners[end]) / 3
    legs = np.diff(corners, axis=0)
    steps = legs * np.minimum(_BEND_RADIUS / np.maximum(np.hypot(*legs.T), 1e-9), 0.5)[:, None]
    inner = corners[1:-1]
    curves = np.stack([inner - steps[:-1], inner, inner + steps[1:]], axis=1)
    return np.vstack([corners[:1], *curves, corners[-1:]])


def count_curves(stops: list[Stop]) -> int:
    return 2 * len(stops) - 2


def find_courses(
    routes: Mapping[Edge, list[Stop]], boxes: Mapping[Hashable, Box], shrink: float
) -> dict[Edge, Array]:
    """Return each edge's points, downwards. `shrink` is the boxes' height over the planned one."""
    ports, courses = _find_ports(routes, boxes), {}
    for edge, stops in routes.items():
        top = np.array([ports[edge, 0], boxes[edge[0]][0, 1]])
        bottom = np.array([ports[edge, 1], boxes[edge[1]][1, 1]])
        courses[edge] = _round_off(_list_corners(stops, top, bottom, shrink), shrink * _CORNER)
    return courses
