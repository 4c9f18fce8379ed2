"""Loading matplotlib, which only drawing needs."""

from importlib.util import find_spec
from typing import Any


def has_matplotlib() -> bool:
    return find_spec("matplotlib") is not None


def require_matplotlib() -> None:
    if not has_matplotlib():
        raise ImportError("Plotting needs matplotlib: pip install matplotlib.")


def get_axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    if ax is not None:
        return ax
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
