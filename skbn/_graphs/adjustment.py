"""Finding variables that block every back-door path from a treatment to an outcome."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from typing import Any

from skbn._graphs.dag import Parents, find_ancestors


def find_adjustment(
    parents: Parents, treatment: Hashable, outcome: Hashable, hidden: Collection[Hashable]
) -> set[Any] | None:
    """Return the set that gives the narrowest interval, or with hidden variables any valid one.

    The first is that of Henckel, Perković and Maathuis (2022). The second is valid if any set is
    (van der Zander, Liśkiewicz and Textor, 2019).
    """
    later = {node for node in parents if treatment in find_ancestors(parents, node)}
    earlier = find_ancestors(parents, outcome) | find_ancestors(parents, treatment)
    between = later & earlier - {treatment}
    optimal = {parent for node in between for parent in parents[node]} - later
    back_doors = {node: [p for p in parents[node] if p != treatment] for node in parents}
    for chosen in optimal, earlier - later - {outcome, *hidden}:
        if chosen.isdisjoint(hidden) and _separates(back_doors, treatment, outcome, chosen):
            return chosen
    return None


def _separates(parents: Parents, first: Hashable, second: Hashable, given: set[Any]) -> bool:
    """Say whether they are apart in the moral graph of the ancestors of all these."""
    joined = defaultdict[Hashable, set[Any]](set)
    for child in set().union(*(find_ancestors(parents, node) for node in (first, second, *given))):
        for member in (family := {child, *parents[child]} - given):
            joined[member] |= family
    return second not in find_ancestors({node: list(joined[node]) for node in parents}, first)
