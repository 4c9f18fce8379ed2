"""The artists of a network's picture. They are fitted to their axes each time it is drawn."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, ScaledTranslation

from skbn._graphs.dag import Edge
from skbn.plot import _style
from skbn.plot._cards import Card
from skbn.plot._edges import Link, arrange
from skbn.plot._fonts import LINE_HEIGHT, choose_families, measure_text
from skbn.plot._layout import lay_out
from skbn.plot._routes import count_curves, find_courses

# In points.
_FONT_SIZE, _BAR_FONT_SIZE = 9.0, 7.5
_PAD, _MARGIN, _HEAD = 3.0, 12.0, 10.0
_BAR_HEIGHT, _PERCENT_WIDTH, _LEAST_BAR_WIDTH = 1.1 * LINE_HEIGHT * _BAR_FONT_SIZE, 30.0, 64.0
_HINTING = 1.06  # a screen's text can be this much wider than its outline


def _as_percent(chance: float) -> str:
    if 0 < chance < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= chance < 1 - 1e-12 else f"{chance:.0%}"


class Drawing(Artist):
    """The data coordinates are points, at the natural size. Boxes shrink where there is less room.

    It draws nothing itself, but comes first, to put the others right.
    """

    def __init__(
        self,
        cards: Mapping[Hashable, Card],
        links: Mapping[Edge, Link],
        tiers: Mapping[Hashable, int],
    ) -> None:
        super().__init__()
        self.set(zorder=-np.inf, in_layout=False)
        self._cards, self._links = cards, links
        self._families = choose_families(
            text for card in cards.values() for text in (card.title, *dict(card.bars))
        )
        self._sizes = {node: self._measure(card) for node, card in cards.items()}
        self._layout = lay_out(arrange(cards, links), self._sizes, tiers)
        centres = np.array([*self._layout.positions.values()]).reshape(-1, 2)
        halves = np.array([*self._sizes.values()]).reshape(-1, 2) / 2
        stops = [stop[:2] for route in self._layout.routes.values() for stop in route] or centres
        points = (
            np.vstack([centres - halves, centres + halves, stops]) if cards else np.zeros((1, 2))
        )
        self._limits = np.array([points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN])
        self.natural_inches = (self._limits[1] - self._limits[0]) / 72
        end_height = 2 * halves[:, 1].max(initial=_PAD)
        # The boxes at the top and the bottom must stay within the margin, too.
        self._squeeze = max(self._layout.squeeze, end_height / (end_height + 2 * _MARGIN))
        self._points_to_inches = Affine2D()
        self._font_sizes: list[tuple[Any, float]] = []
        self._line_widths: list[tuple[Any, float]] = []
        self._boxes: dict[Hashable, Any] = {}
        self._paths: dict[Edge, Path] = {}
        self.labels: dict[Hashable, Any] = {}
        self.bars: dict[Hashable, list[Any]] = {}
        self.arrows: dict[Edge, Any] = {}

    def _measure(self, card: Card) -> tuple[float, float]:
        width, height = measure_text(card.title, self._families, _FONT_SIZE)
        for label, _ in card.bars:
            label_width, _ = measure_text(label, self._families, _BAR_FONT_SIZE)
            width = max(width, label_width + _PERCENT_WIDTH, _LEAST_BAR_WIDTH)
        return _HINTING * width + 2 * _PAD, height + len(card.bars) * _BAR_HEIGHT + 2 * _PAD

    def add_to(self, ax: Any) -> None:
        ax.set(xlim=self._limits[:, 0], ylim=self._limits[:, 1])
        ax.set_axis_off()
        ax.add_artist(self)
        for node, card in self._cards.items():
            if card.bars:
                self._add_bars(ax, node, card)
            else:
                self._add_label(ax, node, card)
            self._line_widths.append((self._boxes[node], self._boxes[node].get_linewidth()))
        for edge, link in self._links.items():
            self._add_arrow(ax, edge, link)

    def shrink_with_edges(self, lines: Iterable[Any]) -> None:
        self._line_widths += [(line, line.get_linewidth()) for line in lines]

    def _add_text(self, ax: Any, x: float, y: float, text: str, size: float, **options: Any) -> Any:
        options = {"ha": "center", "va": "center", "color": _style.INK, "zorder": 4} | options
        label = ax.text(
            x, y, text, size=size, family=self._families, parse_math=False, usetex=False, **options
        )
        label.set(in_layout=False, clip_on=True)
        self._font_sizes.append((label, size))
        return label

    def _add_label(self, ax: Any, node: Hashable, card: Card) -> None:
        box = _style.style_box(card) | {"boxstyle": f"round,pad={_PAD / _FONT_SIZE}"}
        x, y = self._layout.positions[node]
        self.labels[node] = self._add_text(ax, x, y, card.title or " ", _FONT_SIZE, bbox=box)
        self._boxes[node] = self.labels[node].get_bbox_patch()

    def _add_bars(self, ax: Any, node: Hashable, card: Card) -> None:
        to_centre = ScaledTranslation(*self._layout.positions[node], ax.transData)
        local = {"transform": self._points_to_inches + ax.figure.dpi_scale_trans + to_centre}
        width, height = np.subtract(self._sizes[node], 2 * _PAD)
        left, bottom = -width / 2, -height / 2
        patch: dict[str, Any] = local | {"in_layout": False, "zorder": 3}
        box = FancyBboxPatch((left, bottom), width, height, f"round,pad={_PAD}", **patch)
        box.set(**_style.style_box(card))
        self._boxes[node], self.bars[node] = ax.add_artist(box), []
        title_y = len(card.bars) * _BAR_HEIGHT / 2
        self.labels[node] = self._add_text(ax, 0, title_y, card.title, _FONT_SIZE, **local)
        for place, (label, chance) in enumerate(card.bars):
            y = bottom + (len(card.bars) - place - 1) * _BAR_HEIGHT
            for share, colour in (1, "white"), (chance, _style.BAR):
                bar = Rectangle((left, y), share * width, _BAR_HEIGHT - 1, fc=colour, lw=0, **patch)
                ax.add_artist(bar)
            self.bars[node].append(bar)
            for x, text, side in (
                (left + 1, label, "left"),
                (-left - 1, _as_percent(chance), "right"),
            ):
                middle = y + (_BAR_HEIGHT - 1) / 2
                self._add_text(
                    ax, x, middle, text, _BAR_FONT_SIZE, ha=side, va="center_baseline", **local
                )

    def _add_arrow(self, ax: Any, edge: Edge, link: Link) -> None:
        stops = self._layout.routes.get(edge) or self._layout.routes[edge[::-1]]
        curves = [Path.LINETO, Path.CURVE3, Path.CURVE3] * count_curves(stops)
        codes = [Path.MOVETO, *curves, Path.LINETO]
        self._paths[edge] = Path(np.zeros((len(codes), 2)), codes)
        arrow = FancyArrowPatch(
            path=self._paths[edge],
            arrowstyle="-|>" if link.is_directed else "-",
            in_layout=False,
            **_style.style_line(link),
        )
        self.arrows[edge] = ax.add_artist(arrow)
        self._line_widths.append((arrow, arrow.get_linewidth()))

    def draw(self, renderer: Any) -> None:
        to_screen = self.axes.transData  # type: ignore[union-attr]
        origin, corner = to_screen.transform([(0, 0), (1, 1)])
        across, down = np.abs(corner - origin) / renderer.points_to_pixels(1)
        scale = min(1.0, across, down / self._squeeze)
        self._points_to_inches.clear().scale(scale / 72)
        for text, size in self._font_sizes:
            text.set_fontsize(scale * size)
        for artist, width in self._line_widths:
            artist.set_linewidth(scale * width)
        boxes = {}
        for node, box in self._boxes.items():
            self.labels[node].update_bbox_position_size(renderer)
            corners = to_screen.inverted().transform(box.get_window_extent(renderer).get_points())
            boxes[node] = np.sort(corners, axis=0)
        courses = find_courses(self._layout.routes, boxes, scale / down)
        for edge, path in self._paths.items():
            path.vertices = courses[edge] if edge in courses else courses[edge[::-1]][::-1]
            self.arrows[edge].set_mutation_scale(scale * _HEAD)
