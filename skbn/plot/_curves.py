"""Drawing estimates with their intervals."""

from typing import Any

import pandas as pd

from skbn.plot._cards import name_state, shorten

_LETTERS_PER_INCH = 11  # of labels that fit side by side


def draw_curve(ax: Any, curve: pd.DataFrame, is_continuous: bool) -> tuple[Any, Any]:
    """Draw a line with a band, or else points with bars, and return the two artists."""
    is_line = is_continuous and curve.index.dtype.kind in "biufmM"
    curve = (curve.sort_index() if is_line else curve).apply(_in_days)
    places = _in_days(curve.index) if is_line else range(len(curve))
    (line,) = ax.plot(places, curve["estimate"], "-" if is_line else "o")
    band, colour = None, line.get_color()
    if "lower" in curve and is_line:
        bounds = curve["lower"], curve["upper"]
        band = ax.fill_between(places, *bounds, color=colour, alpha=0.2, linewidth=0)
    elif "lower" in curve:
        band = ax.vlines(places, curve["lower"], curve["upper"], color=colour)
    if not is_line:
        labels = [shorten(name_state(state)) for state in curve.index]
        room = _LETTERS_PER_INCH * ax.bbox.width / ax.figure.dpi
        is_crowded = len(labels) * (1 + max(map(len, labels))) > room
        slant = {"rotation": 60, "ha": "right", "rotation_mode": "anchor", "size": "small"}
        ax.set_xticks(places, labels, parse_math=False, **(slant if is_crowded else {}))
        ax.set_xlim(-0.5, len(curve) - 0.5)
    elif curve.index.dtype.kind == "M":
        ax.tick_params("x", labelrotation=45)
    return line, band


def _in_days(values: Any) -> Any:
    """matplotlib has an axis for dates, but none for durations."""
    return values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values
