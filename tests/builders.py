"""Estimators, tables and search problems for the tests."""

import math

import numpy as np
import pandas as pd
import pytest

import skbn
from skbn._kernels.search.rules import Rules
from skbn._model.graphs.constraints import Constraints
from skbn._model.scores.scorer import Scorer
from skbn._search.parallel import Threads
from skbn._search.problem import Monitor, Problem

SMALL = {"population_size": 12, "n_generations": 6}
LEARNERS = {
    "ekga": lambda **kw: skbn.EKGABNStructureEstimator(**kw),
    "paper": lambda **kw: skbn.EKGABNStructureEstimator.paper(**SMALL | kw),
    "aesl": lambda **kw: skbn.AESLGAStructureEstimator(**SMALL | kw),
    "climb": lambda **kw: skbn.HillClimbStructureEstimator(**{"n_restarts": 1} | kw),
    "k2": lambda **kw: skbn.K2StructureEstimator(**kw),
    "mmhc": lambda **kw: skbn.MMHCStructureEstimator(**kw),
    "mwst": lambda **kw: skbn.MWSTStructureEstimator(**kw),
    "tan": lambda **kw: skbn.TANStructureEstimator(**kw),
    "bootstrap": lambda **kw: skbn.BootstrapStructureEstimator(
        skbn.HillClimbStructureEstimator(**kw), n_resamples=3
    ),
}
TREES = ("mwst", "tan")
every_learner = pytest.mark.parametrize("kind", LEARNERS)
every_dag_learner = pytest.mark.parametrize("kind", [k for k in LEARNERS if k not in TREES])


def learner(kind, **parameters):
    return LEARNERS[kind](**{"random_state": 0} | parameters)


def edges(fitted):
    return set(fitted.network_.edges)


def skeleton(fitted):
    return set(map(frozenset, fitted.network_.edges))


def random_codes(n_states, n_rows, seed=0):
    """Each column copies an earlier one in part, so that there is structure to find."""
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(size, size=n_rows) for size in n_states], np.int16)
    for index in range(1, len(codes)):
        source = codes[rng.integers(index)] + codes[rng.integers(index)]
        codes[index] = np.where(rng.random(n_rows) < 0.6, source % n_states[index], codes[index])
    return codes


def random_frame(n_states, n_rows, seed=0):
    return pd.DataFrame(random_codes(n_states, n_rows, seed).T).add_prefix("v")


def make_problem(n_states, n_rows, seed=0, criterion="bdeu", max_parents=3, arc_penalty=0.0):
    scorer = Scorer(random_codes(n_states, n_rows, seed), np.array(n_states), criterion, 1.0)
    names = list(range(len(n_states)))
    constraints = Constraints.read(names, None, None, None, max_parents)
    rules = Rules(*constraints.as_matrices(names), max_parents, math.inf, arc_penalty)
    monitor = Monitor("", False, 0.0, math.inf)
    return Problem(
        names, scorer, rules, np.random.default_rng(seed), monitor, Threads(1), constraints
    )


def stream(seed=0):
    return np.array([seed], np.uint64)
