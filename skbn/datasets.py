"""Benchmark networks: those of the Bayesian Network Repository, and random Gaussian ones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skbn._limits import MAX_COLUMNS, MAX_PARENTS
from skbn._network.network import BayesianNetwork
from skbn._validation import RandomState, check_integer, check_number, check_option, make_rng

__all__ = ["list_networks", "load_network", "make_gaussian_network", "sample_network"]

_FOLDER = Path(__file__).parent / "_bundled"
_NAMES = {
    "discrete": "alarm andes asia barley cancer child diabetes earthquake hailfinder hepar2 "
    "insurance link mildew munin munin1 munin2 munin3 munin4 pathfinder pigs sachs survey water "
    "win95pts",
    "gaussian": "arth150 ecoli70 magic-irri magic-niab",
}


def list_networks(kind: str = "discrete") -> list[str]:
    """Return the names that `load_network` takes.

    Parameters
    ----------
    kind : {"discrete", "gaussian"}, default="discrete"
        The kind of network to list.

    Returns
    -------
    list of str
        The names, in alphabetical order.
    """
    check_option("kind", kind, list(_NAMES))
    return _NAMES[kind].split()


def load_network(name: str) -> BayesianNetwork:
    """Return a benchmark network, such as "asia", "alarm", "andes" or the Gaussian "ecoli70".

    All of them come with skbn, so nothing is downloaded.

    Parameters
    ----------
    name : str
        One of the names of `list_networks`, in any case.

    Returns
    -------
    BayesianNetwork
        The network with its published parameters.

    References
    ----------
    Scutari. Bayesian Network Repository. https://www.bnlearn.com/bnrepository/

    Examples
    --------
    >>> from skbn.datasets import load_network
    >>> load_network("alarm"), load_network("ecoli70")
    (<BayesianNetwork: 37 nodes, 46 edges>, <BayesianNetwork: 46 nodes, 70 edges>)
    """
    key = name
    if isinstance(name, str):
        key = name.lower().replace(" ", "").replace("heparii", "hepar2").replace("_", "-")
    check_option("name", key, list_networks() + list_networks("gaussian"))
    return BayesianNetwork.load(_FOLDER / f"{key}.json.gz")


def make_gaussian_network(
    n_variables: int, mean_degree: float = 4, random_state: RandomState = None
) -> BayesianNetwork:
    """Return a random linear Gaussian network.

    All pairs are equally likely to be joined. Slopes are uniform from 0.25 to 1, of either sign,
    and noise variances from 0.5 to 2. Neither the names nor their order tell which variables come
    first. Variances do grow along the edges, so standardise a sample for other learners.

    Parameters
    ----------
    n_variables : int
        The number of variables.
    mean_degree : float, default=4
        The mean number of edges at a variable, to parents and children together.
    random_state : int, RandomState, Generator or None, default=None
        Pass an int to get the same result from every call.

    Returns
    -------
    BayesianNetwork
        The network, whose variables are named ``x0``, ``x1`` and so on.

    Examples
    --------
    >>> from skbn.datasets import make_gaussian_network
    >>> make_gaussian_network(50, mean_degree=4, random_state=0)
    <BayesianNetwork: 50 nodes, 100 edges>
    """
    check_integer("n_variables", n_variables, 1)
    check_number("n_variables", n_variables, 1, MAX_COLUMNS)
    check_number("mean_degree", mean_degree, 0, min(n_variables - 1, MAX_PARENTS // 2))
    rng, n_pairs = make_rng(random_state), n_variables * (n_variables - 1) // 2
    names = [f"x{number}" for number in rng.permutation(n_variables)]
    pairs = rng.choice(n_pairs, round(n_variables * mean_degree / 2), replace=False)
    firsts = np.cumsum(np.arange(n_variables)) - np.arange(n_variables)  # of each child's pairs
    children = np.searchsorted(firsts, pairs, "right") - 1
    parents: dict[Any, list[str]] = {f"x{number}": [] for number in range(n_variables)}
    for parent, child in zip(pairs - firsts[children], children, strict=True):
        if len(parents[names[child]]) < MAX_PARENTS:
            parents[names[child]].append(names[parent])
    coefficients = {}
    for node, given in parents.items():
        slopes = rng.uniform(0.25, 1, len(given)) * rng.choice([-1, 1], len(given))
        coefficients[node] = [0, *slopes, rng.uniform(0.5, 2) ** 0.5]
    return BayesianNetwork(parents, coefficients=coefficients)


def sample_network(
    name: str, n_samples: int, random_state: RandomState = None
) -> tuple[pd.DataFrame, Any]:
    """Return rows drawn from a benchmark network, and the network.

    The columns are shuffled: the files list causes first, which could tell a learner the answer.

    Parameters
    ----------
    name : str
        One of the names of `list_networks`.
    n_samples : int
        The number of rows.
    random_state : int, RandomState, Generator or None, default=None
        Pass an int to get the same result from every call.

    Returns
    -------
    frame : pandas.DataFrame of shape (n_samples, n_variables)
        The rows.
    network : BayesianNetwork
        The network that they were drawn from.
    """
    network, rng = load_network(name), make_rng(random_state)
    frame = network.sample(n_samples, rng)
    return frame.iloc[:, rng.permutation(frame.shape[1])], network
