"""Laying a network out in the flat arrays that the kernels take."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skbn._graphs.dag import sort_topologically
from skbn._kernels.inference.lookup import PackedNetwork
from skbn._kernels.jit import Array
from skbn._nodes.categorical import CategoricalNode, DiscreteDefinition
from skbn._scores.families import make_keys


def find_starts(sizes: Sequence[int] | Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _flatten(groups: Sequence[Sequence[int]]) -> Array:
    return np.array([member for group in groups for member in group], np.int64)


def _lay_out_graph(parents: Sequence[Sequence[int]]) -> dict[str, Array]:
    children: list[list[int]] = [[] for _ in parents]
    for child, given in enumerate(parents):
        for parent in given:
            children[parent].append(child)
    return {
        "order": np.array(sort_topologically(dict(enumerate(parents))), np.int64),
        "parent_starts": find_starts(list(map(len, parents))),
        "parents": _flatten(parents),
        "child_starts": find_starts(list(map(len, children))),
        "children": _flatten(children),
    }


def _lay_out_probabilities(probabilities: Array, entry_starts: Array) -> dict[str, Array]:
    with np.errstate(divide="ignore"):
        logarithms = np.log(probabilities)
    floors = np.minimum.reduceat(np.where(probabilities > 0, probabilities, 1), entry_starts[:-1])
    return {"probabilities": probabilities, "logarithms": logarithms, "floors": floors}


def order_configurations(distribution: CategoricalNode) -> Array | slice:
    """Return its configurations in the order of packing: by their keys, if it is sparse."""
    if distribution.configurations is None:
        return slice(None)
    return np.append(np.argsort(make_keys(distribution.configurations)), -1)


def pack_network(definition: DiscreteDefinition) -> PackedNetwork:
    index = {node: place for place, node in enumerate(definition)}
    distributions, no_keys = list(definition.values()), np.empty(0, np.uint64)
    entries = [table.probabilities[order_configurations(table)].ravel() for table in distributions]
    keys = [
        no_keys if table.configurations is None else np.sort(make_keys(table.configurations))
        for table in distributions
    ]
    n_states = np.array([len(table.states) for table in distributions], np.int64)
    entry_starts = find_starts(list(map(len, entries)))
    return PackedNetwork(
        n_states=n_states,
        state_starts=find_starts(n_states),
        sparse=np.array([table.configurations is not None for table in distributions]),
        key_starts=find_starts(list(map(len, keys))),
        keys=np.concatenate(keys),
        entry_starts=entry_starts,
        **_lay_out_graph([[index[parent] for parent in table.parents] for table in distributions]),
        **_lay_out_probabilities(np.concatenate(entries), entry_starts),
    )


def with_probabilities(network: PackedNetwork, probabilities: Array) -> PackedNetwork:
    return network._replace(**_lay_out_probabilities(probabilities, network.entry_starts))


def unpack_parents(network: PackedNetwork) -> list[list[int]]:
    parents = network.parents.tolist()
    return [parents[start:stop] for start, stop in pairwise(network.parent_starts.tolist())]


def rewire(
    network: PackedNetwork,
    parents: Sequence[Sequence[int]],
    added_states: Sequence[int],
    added_entries: Sequence[int],
) -> PackedNetwork:
    """Return it with other parents, and with more variables at the end, whose tables are all ones.

    The old entries keep their places. A variable that lost its parents reads its first row.
    """
    n_states = np.concatenate([network.n_states, np.array(added_states, np.int64)])
    has_parents = np.array(list(map(bool, parents)))
    entry_starts = find_starts([*np.diff(network.entry_starts), *added_entries])
    probabilities = np.concatenate([network.probabilities, np.ones(sum(added_entries))])
    return network._replace(
        n_states=n_states,
        state_starts=find_starts(n_states),
        sparse=np.pad(network.sparse, (0, len(added_states))) & has_parents,
        key_starts=np.pad(network.key_starts, (0, len(added_states)), "edge"),
        entry_starts=entry_starts,
        **_lay_out_graph(parents),
        **_lay_out_probabilities(probabilities, entry_starts),
    )
