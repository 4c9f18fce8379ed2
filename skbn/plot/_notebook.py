"""The picture that a notebook shows of a network."""

import io
from typing import Any

from skbn._network.network import BayesianNetwork
from skbn.plot._axes import has_matplotlib
from skbn.plot._network import NetworkDisplay

_MOST_NODES, _MOST_EDGES = 250, 500  # more would take long, and be too small to read
_SCREEN_DPI, _SHARPNESS = 96, 2


def draw_png(network: BayesianNetwork) -> tuple[bytes, dict[str, float]] | None:
    """Return the image and its size on the screen, or None to have the network printed."""
    if not has_matplotlib() or len(network.nodes) > _MOST_NODES or len(network.edges) > _MOST_EDGES:
        return None
    from matplotlib.figure import Figure

    def new_axes(size: tuple[float, float]) -> Any:
        # Outside pyplot, or the notebook would show the figure a second time.
        return Figure(size, layout="constrained").subplots()

    figure, image = NetworkDisplay(network)._draw(new_axes).figure_, io.BytesIO()
    figure.savefig(image, format="png", dpi=_SHARPNESS * _SCREEN_DPI)
    return image.getvalue(), {"width": round(figure.get_figwidth() * _SCREEN_DPI)}
