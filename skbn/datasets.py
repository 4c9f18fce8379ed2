"""Benchmark networks of the Bayesian Network Repository, read from the installed pgmpy."""

import pandas as pd

from skbn._model.networks import pgmpy_bridge
from skbn._model.networks.network import DiscreteNetwork
from skbn._validation import RandomState, check_option, make_rng

__all__ = ["list_networks", "load_network", "sample_network"]

_NAMES = (
    "alarm andes asia barley cancer child diabetes earthquake hailfinder hepar2 insurance link "
    "mildew munin munin1 munin2 munin3 munin4 pathfinder pigs sachs survey water win95pts"
)


def list_networks() -> list[str]:
    """Return the names that `load_network` takes."""
    return _NAMES.split()


def load_network(name: str) -> DiscreteNetwork:
    """Return a benchmark network, such as "asia", "alarm", "hepar2" or "andes".

    It needs no network access if the installed pgmpy holds the file, as 1.1 does. Otherwise pgmpy
    downloads it.

    Examples
    --------
    >>> from skbn.datasets import load_network
    >>> load_network("alarm")
    <DiscreteNetwork: 37 nodes, 46 edges>
    """
    key = (
        name.lower().replace(" ", "").replace("heparii", "hepar2")
        if isinstance(name, str)
        else name
    )
    check_option("name", key, list_networks())
    if path := pgmpy_bridge.bundled_networks().get(key):
        return DiscreteNetwork.load(path)
    return DiscreteNetwork._of(pgmpy_bridge.download_network(key))


def sample_network(
    name: str, n_samples: int, random_state: RandomState = None
) -> tuple[pd.DataFrame, DiscreteNetwork]:
    """Return rows drawn from a benchmark network, and the network.

    The columns are shuffled: the files list causes first, which would give a learner away.
    """
    network, rng = load_network(name), make_rng(random_state)
    frame = network.sample(n_samples, rng)
    return frame.iloc[:, rng.permutation(frame.shape[1])], network
