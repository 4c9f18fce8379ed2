"""The colours and widths of a network's picture, and the legend that explains them."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from skbn.plot._cards import Card
from skbn.plot._edges import Link

INK, BAR = "#1A1A1A", "#9CC9EA"
# Okabe and Ito's colours and a line style each, which colour-blind readers can tell apart.
_LINES = {
    "right": ("#444444", "-"),
    "reversed": ("#E69F00", "-."),
    "extra": ("#D55E00", ":"),
    "missing": ("#0072B2", "--"),
}
_BOXES = {"plain": "#EEF3F8", "observed": "#CFCFCF", "set": "#A8E0CC"}
_RIM, _HIGHLIGHT, _HIGHLIGHT_RIM = "#6B8299", "#FBF3A5", "#8A6D00"
_LEGEND_FONT_SIZE = 8
LEGEND_ROW_INCHES = 0.2
_LEGEND_INCHES_PER_LETTER, _LEGEND_HANDLE_INCHES = 0.065, 0.45

Entry = tuple[Any, str]  # of the legend


def style_box(card: Card) -> dict[str, Any]:
    if not card.is_highlighted:
        return {"facecolor": _BOXES[card.role], "edgecolor": _RIM, "linewidth": 1.0}
    fill = _HIGHLIGHT if card.role == "plain" else _BOXES[card.role]
    return {"facecolor": fill, "edgecolor": _HIGHLIGHT_RIM, "linewidth": 2.0}


def style_line(kind: str, strength: float | None = None) -> dict[str, Any]:
    width = 1.1 if strength is None else 0.3 + 2.2 * strength**2
    return {"color": _LINES[kind][0], "linestyle": _LINES[kind][1], "linewidth": width}


def list_entries(
    cards: Collection[Card], links: Collection[Link], is_compared: bool, is_class: bool
) -> list[Entry]:
    entries: list[Entry] = []
    if is_compared:
        counts = Counter(link.kind for link in links)
        for kind in _LINES:
            name = "misoriented" if kind == "reversed" and is_class else kind
            entries.append((Line2D([], [], **style_line(kind)), f"{name} ({counts[kind]})"))
    if n_undirected := sum(not link.is_directed for link in links):
        line = Line2D([], [], **style_line("right"))
        entries.append((line, f"no arrow: direction unknown ({n_undirected})"))
    if strengths := [link.strength for link in links if link.strength is not None]:
        for strength in (0.5, 0.75, 1) if min(strengths) >= 0.5 else (0.1, 0.5, 1):
            line = Line2D([], [], **style_line("right", strength))
            entries.append((line, f"strength {strength:g}"))
    for role in "observed", "set":
        if any(card.role == role for card in cards):
            entries.append((Patch(**style_box(Card("", role))), role))
    return entries


def count_columns(entries: list[Entry], inches: float) -> int:
    """Return the most columns that fit into this width."""
    widths = [_LEGEND_HANDLE_INCHES + _LEGEND_INCHES_PER_LETTER * len(text) for _, text in entries]
    widest_first = sorted(widths, reverse=True)
    return max((n for n in range(1, len(widths) + 1) if sum(widest_first[:n]) <= inches), default=1)


def add_legend(ax: Any, entries: list[Entry]) -> Any:
    return ax.legend(
        *zip(*entries, strict=True),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=count_columns(
            entries, ax.bbox.width / ax.figure.dpi / ax.get_position().width ** 0.5
        ),
        frameon=False,
        fontsize=_LEGEND_FONT_SIZE,
        columnspacing=1,
        borderaxespad=0,
    )
