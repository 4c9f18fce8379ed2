"""Probabilities of encoded rows under a packed network."""

from collections.abc import Sequence

import numpy as np

from skbn._kernels.inference.elimination import eliminate_rows, weigh_by_sampling
from skbn._kernels.inference.lookup import PackedNetwork, sum_families
from skbn._kernels.jit import Array
from skbn._model.graphs.dag import sort_topologically
from skbn._model.limits import MAX_ROW_ENTRIES
from skbn._model.networks.definition import Definition
from skbn._model.scores.families import hash_lines
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_N_SAMPLES = 2000
_ROWS_PER_CALL = 64  # compiled code does not see Ctrl-C


def _starts(groups: Sequence[Sequence[object] | Array]) -> Array:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def _flatten(groups: Sequence[Sequence[int]]) -> Array:
    return np.array([member for group in groups for member in group], np.int64)


def pack_network(definition: Definition) -> PackedNetwork:
    index = {node: place for place, node in enumerate(definition)}
    parents = [[index[parent] for parent in own.parents] for own in definition.values()]
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    keys, entries = [], []
    for distribution in definition.values():
        probabilities, configurations = distribution.probabilities, distribution.configurations
        keys.append(np.empty(0, np.uint64))
        if configurations is not None:
            hashes = hash_lines(configurations)
            ranking = np.argsort(hashes)
            keys[-1], probabilities = hashes[ranking], probabilities[np.append(ranking, -1)]
        entries.append(probabilities.ravel())
    flat = np.concatenate(entries)
    with np.errstate(divide="ignore"):
        logarithms = np.log(flat)
    return PackedNetwork(
        n_states=np.array([len(own.states) for own in definition.values()], np.int64),
        order=np.array(sort_topologically(dict(enumerate(parents))), np.int64),
        parent_starts=_starts(parents),
        parents=_flatten(parents),
        child_starts=_starts(children),
        children=_flatten(children),
        sparse=np.array([own.configurations is not None for own in definition.values()]),
        key_starts=_starts(keys),
        keys=np.concatenate(keys),
        entry_starts=_starts(entries),
        probabilities=flat,
        logarithms=logarithms,
    )


def log_likelihood(network: PackedNetwork, codes: Array) -> Array:
    """Return log P(observed cells) for each row."""
    return _weigh_rows(network, codes, np.arange(len(codes)), np.arange(len(codes)), -1)[:, 0]


def log_posterior_weights(network: PackedNetwork, codes: Array, target: int) -> Array:
    """Return log P(target's state | the row's other observed cells), up to a constant per row."""
    children = network.children[network.child_starts[target] : network.child_starts[target + 1]]
    families = np.append(children, target)
    starts = network.parent_starts
    blanket = np.concatenate(
        [children, *(network.parents[starts[v] : starts[v + 1]] for v in families)]
    )
    return _weigh_rows(network, codes, families, np.setdiff1d(blanket, target), target)


def _weigh_rows(
    network: PackedNetwork, codes: Array, families: Array, needed: Array, target: int
) -> Array:
    """Add up `families` where the `needed` variables are observed, and eliminate elsewhere."""
    out = np.zeros((codes.shape[1], network.n_states[target] if target >= 0 else 1))
    # Missing cells read as state 0 here; the rows where that matters are redone below.
    sum_families(network, np.ascontiguousarray(np.maximum(codes, 0)), families, target, out)
    incomplete = np.flatnonzero((codes < 0)[needed].any(axis=0))
    n_estimated = 0
    for start in range(0, len(incomplete), _ROWS_PER_CALL):
        chosen = incomplete[start : start + _ROWS_PER_CALL]
        rows = np.array(codes[:, chosen].T, np.int64, order="C")
        out[chosen], n_costly = _sum_out(network, rows, target)
        n_estimated += n_costly
    if n_estimated:
        warn(
            f"{n_estimated:,} rows lack too many cells to sum them out exactly, so their "
            "probabilities are estimated by sampling, and may be far off.",
            ApproximationWarning,
        )
    return out


def _sum_out(network: PackedNetwork, rows: Array, target: int) -> tuple[Array, int]:
    """Return the rows' log weights, and how many of the rows had to be sampled."""
    targets = np.array([target] if target >= 0 else [], np.int64)
    rows[:, targets] = -1
    out = np.empty((len(rows), network.n_states[targets].prod()))
    eliminate_rows(network, rows, targets, float(MAX_ROW_ENTRIES), out)
    costly = np.flatnonzero(np.isnan(out[:, 0]))
    for row in costly:
        for state in range(out.shape[1]):
            rows[row, targets] = state
            out[row, state] = weigh_by_sampling(network, rows[row], _N_SAMPLES)
    return out, len(costly)
