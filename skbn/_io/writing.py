"""What the writers of other tools' formats share."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from skbn._graphs.dag import sort_topologically
from skbn._io.files import check_room
from skbn._kernels.jit import Array
from skbn._limits import check_size
from skbn._nodes.categorical import DiscreteDefinition, dense_table
from skbn._nodes.definition import list_parents


def expand_tables(definition: DiscreteDefinition) -> dict[Any, Array]:
    """Return each variable's full table, if they fit in a file."""
    tables, n_entries = {}, 0
    for node in definition:
        tables[node] = dense_table(definition, node)
        n_entries += tables[node].size
        check_size(node, n_entries)
    check_room(tables.values())
    return tables


def join_numbers(numbers: Array, separator: str = " ") -> str:
    return separator.join(map(repr, numbers.tolist()))


def place_nodes(definition: Mapping[Any, Any]) -> dict[Any, tuple[int, int]]:
    """Return each node's x and y, parents first, so that an editor does not pile them up."""
    parents, depths = list_parents(definition), dict[Any, int]()
    places, n_placed = {}, Counter[int]()
    for node in sort_topologically(parents):
        depth = depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
        places[node] = 20 + 160 * n_placed[depth], 20 + 100 * depth
        n_placed[depth] += 1
    return places
