"""What a notebook shows of a network: its picture, and its strongest edges."""

import base64
import html
import io
from typing import Any
from weakref import WeakKeyDictionary

from skbn._network.network import BayesianNetwork
from skbn.plot._axes import has_matplotlib
from skbn.plot._network import NetworkDisplay

_MOST_NODES, _MOST_EDGES = 250, 500  # more would take long, and be too small to read
_SCREEN_DPI, _SHARPNESS = 96, 2
_MOST_ROWS = 30

_Image = tuple[bytes, dict[str, float]]  # and its size on the screen
# A notebook asks for both forms.
_IMAGES: WeakKeyDictionary[BayesianNetwork, _Image] = WeakKeyDictionary()


def _is_small(network: BayesianNetwork) -> bool:
    return len(network.nodes) <= _MOST_NODES and len(network.edges) <= _MOST_EDGES


def draw_png(network: BayesianNetwork) -> _Image | None:
    """Return None to have the network printed."""
    if not (has_matplotlib() and _is_small(network)):
        return None
    from matplotlib.figure import Figure

    def new_axes(size: tuple[float, float]) -> Any:
        # Outside pyplot, or the notebook would show the figure a second time.
        return Figure(size, layout="constrained").subplots()

    if network not in _IMAGES:
        figure, image = NetworkDisplay(network)._draw(new_axes).figure_, io.BytesIO()
        figure.savefig(image, format="png", dpi=_SHARPNESS * _SCREEN_DPI)
        _IMAGES[network] = image.getvalue(), {"width": round(figure.get_figwidth() * _SCREEN_DPI)}
    return _IMAGES[network]


def write_html(network: BayesianNetwork) -> str | None:
    if not _is_small(network):
        return None
    parts = [f"<p>{html.escape(repr(network))}</p>"]
    if image := draw_png(network):
        source = f"data:image/png;base64,{base64.b64encode(image[0]).decode()}"
        parts.append(f'<img src="{source}" width="{image[1]["width"]}" alt="The graph">')
    if len(summary := network.summary()):
        shown = summary.head(_MOST_ROWS).assign(trend=summary["trend"].map(lambda t: t or ""))
        # These keep a notebook from reading dollar signs in names as mathematics.
        classes = ["tex2jax_ignore", "mathjax_ignore"]
        parts.append(shown.to_html(index=False, float_format="{:.3f}".format, classes=classes))
    if len(summary) > _MOST_ROWS:
        parts.append(f"<p>summary() also lists the {len(summary) - _MOST_ROWS} weaker edges.</p>")
    return "\n".join(parts)
