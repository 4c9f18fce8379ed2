"""Small tasks that together call every kernel, with every type that it is ever given."""

from collections.abc import Callable
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

import skbn

_N_ROWS = 200  # few, since only the types matter to the compiler


def _make_table(n_discrete: int, n_continuous: int) -> pd.DataFrame:
    """Return a chain, in which two columns have the same counts."""
    rng = np.random.default_rng(0)
    chain = rng.normal(size=(_N_ROWS, n_discrete + n_continuous)).cumsum(axis=1)
    table = pd.DataFrame(chain).add_prefix("x")
    for name in table.columns[:n_discrete]:
        table[name] = table[name] > table[name].median()
    return table


def _with_holes(table: pd.DataFrame) -> pd.DataFrame:
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.2)


def _search(criterion: str, is_weighted: bool) -> None:
    table = _make_table(12, 0)
    table["wide"] = pd.Categorical(np.arange(_N_ROWS) % 70)  # which cannot be swept
    weights = np.linspace(0.5, 1.5, _N_ROWS) if is_weighted else None
    skbn.EKGABNStructureEstimator(criterion=criterion).fit(table, sample_weight=weights)


def _run_other_learners(table: pd.DataFrame, **options: Any) -> None:
    small: dict[str, Any] = {"population_size": 4, "n_generations": 2}
    skbn.EKGABNStructureEstimator.paper(**small, **options).fit(table)
    skbn.EKGABNStructureEstimator(selection="tournament", **small, **options).fit(table)
    skbn.AESLGAStructureEstimator(**small, **options).fit(table)
    skbn.MMHCStructureEstimator(**options).fit(table)


def _ask(table: pd.DataFrame, **options: Any) -> None:
    network = skbn.EKGABNStructureEstimator(**options).fit(table).network_
    first, last = table.columns[[0, -1]]
    evidence = {last: table[last][0]}
    network.query(first, evidence)
    network.query(last)
    network.posteriors(evidence)
    network.most_probable(evidence)
    network.sample(2, evidence=evidence)
    network.score_samples(_with_holes(network.sample(_N_ROWS)))
    network.impute(_with_holes(table))


def _fit_with_holes(table: pd.DataFrame, **options: Any) -> None:
    skbn.EKGABNStructureEstimator(**options).fit(_with_holes(table))


def _fit_a_tangle() -> None:
    """The first row lacks too many values to sum them out."""
    pairs = list(combinations(range(20), 2))
    roots = np.random.default_rng(0).random((20, 8)) < 0.5
    table = pd.DataFrame(dict(enumerate(roots))).mask(np.arange(8)[:, None] == np.zeros(20))
    children = pd.DataFrame({f"{a} {b}": roots[a] ^ roots[b] for a, b in pairs})
    edges = [(parent, f"{a} {b}") for a, b in pairs for parent in (a, b)]
    skbn.FixedStructureEstimator(edges).fit(table.join(children))


def _unmix() -> None:
    signals = np.random.default_rng(0).random((_N_ROWS, 3))
    skbn.KernelICA(n_components=2, contrast="hsic").fit(signals)


_DISCRETE, _MIXED, _CONTINUOUS = _make_table(6, 0), _make_table(3, 3), _make_table(0, 6)
_OF_A_MODEL = _ask, _fit_with_holes, _run_other_learners
TASKS: dict[str, list[Callable[[], None]]] = {
    "bins": [
        *(partial(_search, *case) for case in product(["adaptive", "bdeu"], [False, True])),
        *(partial(task, _DISCRETE) for task in _OF_A_MODEL),
        _fit_a_tangle,
    ],
    "gaussian": [
        partial(task, table, continuous_model="gaussian")
        for table, task in product([_CONTINUOUS, _MIXED], _OF_A_MODEL)
    ],
    "additive": [partial(task, _MIXED, continuous_model="additive") for task in _OF_A_MODEL],
    "ica": [_unmix],
}
