"""The plain content of a network, which every reader produces and every writer takes."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from skbn._data.table import Header, Scale
from skbn._graphs.dag import Edge, list_edges, sort_topologically
from skbn._limits import check_size
from skbn._nodes.base import Definition, Node

_Kind = TypeVar("_Kind", bound=Node)


def list_parents(definition: Definition) -> dict[Hashable, tuple[Hashable, ...]]:
    return {name: node.parents for name, node in definition.items()}


def make_header(definition: Definition) -> Header:
    variables = {name: node.as_variable(name) for name, node in definition.items()}
    continuous = [
        Scale(name, can_be_absent=node.can_be_absent)
        for name, node in definition.items()
        if variables[name] is None
    ]
    return Header(filter(None, variables.values()), continuous)


def list_directed_edges(definition: Definition, with_knowledge: bool) -> list[Edge]:
    """Return those whose direction experiments have shown, or also those that the user gave."""
    settled = list_edges({name: node.settled for name, node in definition.items()})
    stated = list_edges({name: node.stated for name, node in definition.items()})
    return settled + stated if with_knowledge else settled


def select(definition: Definition, kind: type[_Kind]) -> dict[Hashable, _Kind]:
    return {name: node for name, node in definition.items() if isinstance(node, kind)}


def amend(node: _Kind, **fields: Any) -> _Kind:
    """Like `dataclasses.replace`, which would take 2% of the fit of a wide, short table."""
    amended, old = object.__new__(type(node)), vars(node)
    vars(amended).update({name: old[name] for name in node.__dataclass_fields__}, **fields)
    return amended


def check_edge(
    parent: Hashable, child: Hashable, kinds: Mapping[Hashable, type[Node]], advice: str = ""
) -> None:
    if not kinds[child].accepts(kinds[parent]):
        raise ValueError(
            f"{child!r} is {kinds[child].label}, so it cannot have the {kinds[parent].label} "
            f"parent {parent!r}.{advice}"
        )


def check_definition(definition: Mapping[Hashable, _Kind]) -> dict[Hashable, _Kind]:
    """Return it with coarsely rounded rows rescaled, or raise a ValueError if it is no network."""
    if not definition:
        raise ValueError("A network needs at least one variable.")
    kinds: dict[Hashable, type[Node]] = {name: type(node) for name, node in definition.items()}
    checked, n_entries = {}, 0
    for name, node in definition.items():
        if len(node.parents) > node.max_parents or len(set(node.parents)) < len(node.parents):
            raise ValueError(
                f"{name!r} must have at most {node.max_parents:,} parents, all distinct."
            )
        if not {*node.stated, *node.settled} <= set(node.parents):
            raise ValueError(f"The stated parents of {name!r} must be among its parents.")
        for parent in node.parents:
            if parent not in definition:
                raise ValueError(f"{name!r} has the parent {parent!r}, which is not a variable.")
            check_edge(parent, name, kinds)
        checked[name] = node.checked(name, definition)
        n_entries += node.size
        check_size(name, n_entries)
    sort_topologically(list_parents(definition), "The network")
    return checked


def draw_parameters(definition: Definition, rng: np.random.Generator) -> Definition:
    """Return the network with a draw of the parameters of each node that was learned."""
    return {
        name: node if node.counts is None else node.draw_parameters(rng)
        for name, node in definition.items()
    }
