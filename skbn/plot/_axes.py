"""Finding what to draw and where. Only drawing needs matplotlib, so it is loaded late."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from skbn._graphs.reading import find_learner
from skbn._network.network import BayesianNetwork


def find_network(estimator: Any) -> BayesianNetwork:
    network = getattr(learner := find_learner(estimator, "estimator"), "network_", learner)
    if not isinstance(network, BayesianNetwork):
        raise TypeError(f"estimator must be a network, or have learned one; got {estimator!r}.")
    return network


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


def get_panels(
    ax: Any, n_panels: int, shape: tuple[int, int], inches: tuple[float, float]
) -> list[Any]:
    """Return the user's axes, or a grid of new ones, each of that size, that share their y."""
    if ax is not None:
        if np.size(ax) != n_panels:
            raise ValueError(f"ax must hold {n_panels} axes; got {np.size(ax)}.")
        return list(np.ravel(ax))
    require_matplotlib()
    from matplotlib import pyplot

    size = tuple(np.multiply(inches, shape[::-1]))
    _, grid = pyplot.subplots(
        *shape, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for unused in grid.flat[n_panels:]:
        unused.remove()
    return list(grid.flat[:n_panels])
