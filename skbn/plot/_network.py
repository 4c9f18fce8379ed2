"""A picture of a network, alone or against a reference."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np

from skbn._model.graphs.dag import Edge, is_ancestor, list_edges, read_graph
from skbn._validation import check_names
from skbn.plot._axes import get_axes
from skbn.plot._layout import Layout, Point, lay_out

# Okabe and Ito's colours and a line style each, which colour-blind readers can tell apart.
_STYLES: dict[str, tuple[str, Any]] = {
    "right": ("#444444", "-"),
    "reversed": ("#E69F00", "-."),
    "extra": ("#D55E00", ":"),
    "missing": ("#0072B2", "--"),
}
_FONT_SIZE = 9.0
_CHARACTER_INCHES, _LAYER_INCHES = 0.085, 0.7
_LARGEST_INCHES = 40


class NetworkDisplay:
    """A network in layers, causes above their effects.

    Parameters
    ----------
    graph : fitted learner, DiscreteNetwork, pgmpy graph or list of (parent, child)
        What to draw.
    reference : any of the same, default=None
        A graph to compare with: each arc is then marked right, reversed, extra or missing.
    strengths : dict, default=None
        A number from 0 to 1 for each (parent, child), shown as the width of its arrow.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    labels_ : dict
        The text of each node.
    arrows_ : dict
        The patch of each (parent, child).
    """

    def __init__(
        self, graph: Any, *, reference: Any = None, strengths: Mapping[Edge, float] | None = None
    ) -> None:
        self.graph = graph
        self.reference = reference
        self.strengths = strengths

    @classmethod
    def from_estimator(cls, estimator: Any, *, reference: Any = None, ax: Any = None) -> Self:
        """Plot a fitted learner's graph; a bootstrap's with its edge strengths."""
        strengths = {}
        if hasattr(estimator, "edge_strength_"):
            for row in estimator.edge_strength_.itertuples():
                strengths[row.source, row.target] = strengths[row.target, row.source] = row.strength
        return cls(estimator, reference=reference, strengths=strengths).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or else on a new figure sized to the network."""
        parents = read_graph(self.graph, "graph")
        kinds = self._classify_edges(parents)
        widths = {node: len(str(node)) + 1.5 for node in parents}
        layout = lay_out(parents, widths)
        left, right, bottom = _find_bounds(layout, widths)
        size = np.array([(right - left) * _CHARACTER_INCHES, (0.5 - bottom) * _LAYER_INCHES])
        margin = 0.2, 0.2 if self.reference is None else 0.6
        self.ax_ = ax = get_axes(ax, tuple(np.clip(size + margin, (4, 1), _LARGEST_INCHES)))
        self.figure_ = ax.figure
        ax.set(xlim=(left, right), ylim=(bottom, 0.5))
        ax.set_axis_off()
        if self.reference is not None:
            self._add_legend(kinds)
        ax.figure.draw_without_rendering()
        scale = min(1.0, *(ax.bbox.size / ax.figure.dpi / size))
        self.labels_ = {
            node: self._draw_node(node, point, scale) for node, point in layout.positions.items()
        }
        self.arrows_ = {
            edge: self._draw_edge(edge, kind, layout, scale) for edge, kind in kinds.items()
        }
        return self

    def _classify_edges(self, parents: dict[Any, list[Any]]) -> dict[Edge, str]:
        """Name the kind of each edge, and add the missing ones to `parents` to be routed too."""
        if self.reference is None:
            return dict.fromkeys(list_edges(parents), "right")
        truth = read_graph(self.reference, "reference")
        if not isinstance(self.graph, list | tuple | set):
            check_names("reference", truth, list(parents))
        parents |= {node: [] for node in truth if node not in parents}
        true_edges = set(list_edges(truth))
        kinds = {
            edge: "right"
            if edge in true_edges
            else "reversed"
            if edge[::-1] in true_edges
            else "extra"
            for edge in list_edges(parents)
        }
        for parent, child in list_edges(truth):
            if (parent, child) not in kinds and (child, parent) not in kinds:
                kinds[parent, child] = "missing"
                upper, lower = (
                    (child, parent) if is_ancestor(parents, child, parent) else (parent, child)
                )
                parents[lower].append(upper)
        return kinds

    def _draw_node(self, node: Hashable, point: Point, scale: float) -> Any:
        box = {
            "boxstyle": "round,pad=0.35",
            "facecolor": "#EEF3F8",
            "edgecolor": "#6B8299",
            "linewidth": scale,
        }
        return self.ax_.text(
            *point,
            str(node),
            size=_FONT_SIZE * scale,
            ha="center",
            va="center",
            bbox=box,
            parse_math=False,
            zorder=3,
        )

    def _draw_edge(self, edge: Edge, kind: str, layout: Layout, scale: float) -> Any:
        from matplotlib.patches import FancyArrowPatch
        from matplotlib.path import Path

        route = np.array(layout.routes.get(edge) or layout.routes[edge[::-1]][::-1])
        # Start and end at the boxes' rims; arrows from the side land off centre, apart from others.
        half_height = (
            _FONT_SIZE
            * scale
            * self.figure_.dpi
            / 72
            * np.ptp(self.ax_.get_ylim())
            / self.ax_.bbox.height
        )
        for end, inner, node in (0, 1, edge[0]), (-1, -2, edge[1]):
            towards = route[inner] - route[end]
            route[end] += (
                len(str(node)) / 2 * np.tanh(towards[0] / 15),
                np.sign(towards[1]) * half_height,
            )
        vertices = [route[0]]
        for (_, corner), (_, after) in pairwise(pairwise(route)):
            vertices += [corner, (corner + after) / 2]
        codes = [Path.MOVETO, *[Path.CURVE3] * (len(vertices) - 1), Path.LINETO]
        strength = (self.strengths or {}).get(edge)
        arrow = FancyArrowPatch(
            path=Path([*vertices, route[-1]], codes),
            arrowstyle="-|>",
            mutation_scale=11 * scale,
            linewidth=scale * (1.1 if strength is None else 0.3 + 2.2 * strength**2),
            color=_STYLES[kind][0],
            linestyle=_STYLES[kind][1],
        )
        return self.ax_.add_patch(arrow)

    def _add_legend(self, kinds: dict[Edge, str]) -> None:
        from matplotlib.lines import Line2D

        lines = [
            Line2D([], [], color=colour, linestyle=style) for colour, style in _STYLES.values()
        ]
        labels = [f"{kind} ({list(kinds.values()).count(kind)})" for kind in _STYLES]
        self.ax_.legend(
            lines,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=4,
            frameon=False,
            fontsize=8,
            columnspacing=1,
        )


def _find_bounds(layout: Layout, widths: Mapping[Hashable, float]) -> tuple[float, float, float]:
    xs = [
        x + side * widths[node] / 2 for node, (x, _) in layout.positions.items() for side in (-1, 1)
    ]
    xs += [x for route in layout.routes.values() for x, _ in route]
    lowest = min((y for _, y in layout.positions.values()), default=0)
    return min(xs, default=0) - 1, max(xs, default=0) + 1, lowest - 0.5
