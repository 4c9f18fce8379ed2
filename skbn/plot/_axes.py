"""The one place that loads matplotlib."""

from typing import Any


def get_axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plotting needs matplotlib: pip install matplotlib.") from error
    return pyplot.subplots(figsize=size, layout="constrained")[1]
