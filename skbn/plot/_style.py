"""The colours and widths of a network's picture, and the legend that explains them."""

import math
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
_TRENDS: dict[str | None, str] = {"rising": "#0072B2", "falling": "#D55E00", "mixed": "#CC79A7"}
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


def style_line(link: Link) -> dict[str, Any]:
    width, (colour, dashes) = 1.1, _LINES[link.kind]
    if link.share is not None:
        width = 0.3 + 2.2 * link.share**2
    elif link.nats is not None:  # by the correlation that tells as much
        width = 0.2 + 2.8 * math.sqrt(-math.expm1(-2 * link.nats))
    return {"color": _TRENDS.get(link.trend, colour), "linestyle": dashes, "linewidth": width}


def _make_entry(label: str, kind: str = "right", **fields: Any) -> Entry:
    return Line2D([], [], **style_line(Link(kind, True, **fields))), label


def list_entries(
    cards: Collection[Card], links: Collection[Link], is_compared: bool, is_class: bool
) -> list[Entry]:
    entries: list[Entry] = []
    if is_compared:
        counts = Counter(link.kind for link in links)
        for kind in _LINES:
            name = "misoriented" if kind == "reversed" and is_class else kind
            entries.append(_make_entry(f"{name} ({counts[kind]})", kind))
    if n_undirected := sum(not link.is_directed for link in links):
        entries.append(_make_entry(f"no arrow: direction unknown ({n_undirected})"))
    if shares := [link.share for link in links if link.share is not None]:
        for share in (0.5, 0.75, 1) if min(shares) >= 0.5 else (0.1, 0.5, 1):
            entries.append(_make_entry(f"strength {share:g}", share=share))
    if any(link.nats is not None for link in links):
        entries += [_make_entry(f"{nats:g} nats", nats=nats) for nats in (0.01, 0.1, 0.5)]
    trends = {link.trend for link in links}
    entries += [_make_entry(str(trend), trend=trend) for trend in _TRENDS if trend in trends]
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
