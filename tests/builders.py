"""Estimators, tables and search problems for the tests."""

import math
import random
import warnings

import numba
import numpy as np
import pandas as pd
import pytest

import skbn
from skbn._data.table import Header, Table, Variable
from skbn._graphs.constraints import Constraints
from skbn._io import formats
from skbn._kernels import jit
from skbn._kernels.search.rules import Rules
from skbn._network.core import Core
from skbn._scores.criteria import make_criterion
from skbn._scores.independence import GSquared
from skbn._search.monitor import Monitor
from skbn._search.parallel import Threads
from skbn._search.problem import Problem
from skbn.exceptions import PortabilityWarning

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


def random_mixed_frame(n_discrete, n_gaussian, n_rows, seed=0):
    """Discrete columns first. The first Gaussian one depends on the first of them."""
    frame = skbn.datasets.make_gaussian_network(n_gaussian, 2, seed).sample(n_rows, seed)
    discrete = (
        random_frame([2, 3] * n_discrete, n_rows, seed).iloc[:, :n_discrete] if n_discrete else None
    )
    if n_discrete:
        frame["x0"] += discrete["v0"]
    return pd.concat([discrete, frame + 5], axis=1)


def make_table(codes, n_states, weights=None):
    variables = (Variable(index, tuple(range(size))) for index, size in enumerate(n_states))
    return Table(Header(variables), codes, weights=weights)


def random_table(n_states, n_rows, seed=0, weighted=False):
    weights = np.random.default_rng(seed).lognormal(size=n_rows) if weighted else None
    return make_table(random_codes(n_states, n_rows, seed), n_states, weights)


def pose(table, criterion="bdeu", max_parents=3, arc_penalty=0.0):
    constraints, scorer = Constraints(), make_criterion(criterion, 1.0).make_scorer(table)
    matrices = constraints.as_matrices(table.names)
    caps = np.full(len(table.names), max_parents)
    rules = Rules(*matrices, table.n_states, caps, max_parents, math.inf, arc_penalty)
    surroundings = np.random.default_rng(0), Monitor(None, 0.0, math.inf), Threads(1)
    blocks = np.zeros(len(table.names), int)
    return Problem(table.names, constraints, scorer, GSquared(table), rules, *surroundings, blocks)


def random_tables(seed, size=7, n_states=(1, 4), zeros=0.0):
    """Return each variable's parents, and its table with one axis for each member."""
    rng = np.random.default_rng(seed)
    sizes, order = rng.integers(*n_states, size).tolist(), rng.permutation(size).tolist()
    drawn = {
        v: tuple(rng.permutation(order[:i])[: rng.integers(4)].tolist())
        for i, v in enumerate(order)
    }
    graph = [drawn[v] for v in range(size)]
    tables = [rng.dirichlet([0.7] * sizes[v], [sizes[p] for p in graph[v]]) for v in range(size)]
    for table in tables:
        table *= (rng.random(table.shape) >= zeros) | (table == table.max(axis=-1, keepdims=True))
        table /= table.sum(axis=-1, keepdims=True)
    return graph, tables


def make_network(graph, tables):
    states = {v: list(range(table.shape[-1])) for v, table in enumerate(tables)}
    return skbn.BayesianNetwork(
        dict(enumerate(graph)), states=states, tables=dict(enumerate(tables))
    )


def callable_from_python(helper):
    """Called as it is, a helper would run as Python."""
    if numba.config.DISABLE_JIT:
        return helper
    # The kernels' options, since they decide how named tuples are passed to the helper's callees.
    return numba.njit(**jit._SHARED_OPTIONS | {"_nrt": False})(helper.compiled.py_func)


def with_holes(frame, share=0.05, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def stream(seed=0):
    return np.array([seed], np.uint64)


def assert_same(left, right, tolerance=0.0):
    assert left.states == right.states
    for node in right.nodes:
        table = left.table(node)
        if len(right.parents[node]) > 1:
            table = table.reorder_levels(right.parents[node]).loc[right.table(node).index]
        np.testing.assert_allclose(table, right.table(node), atol=tolerance)


def check_fuzzed(text):
    """Damaged copies of a file must give a network or a ValueError, and some must give each."""
    warnings.simplefilter("ignore", PortabilityWarning)
    rng, n_loaded, n_copies = random.Random(0), 0, 2000
    pieces = [*'{}[]();,|"\\/*-\n 019<>&%=\0', "/*", "1e999", "NaN", "9" * 30, "null", "[]", "{}"]
    pieces += ["default", "table", "normal", "<a/>"]
    for _ in range(n_copies):
        mutant = text
        for _ in range(rng.randint(1, 3)):
            start, source = rng.randrange(len(mutant)), rng.randrange(len(text))
            copied = text[source : source + rng.randrange(40)]
            inserted = rng.choice([rng.choice(pieces), "", copied])
            mutant = mutant[:start] + inserted + mutant[start + rng.choice([0, 1, 3, 20]) :]
        try:
            network = skbn.BayesianNetwork._from_core(Core(*formats.read(mutant.encode())))
        except ValueError:
            continue
        assert network.query([next(iter(network.states))]).sum() == pytest.approx(1)
        n_loaded += 1
    assert 0 < n_loaded < n_copies
