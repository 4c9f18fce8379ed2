"""Noticing an answer that hidden variables leave open."""

from collections.abc import Hashable, Iterable

from skbn._data.evidence import Evidence
from skbn._graphs.dag import find_ancestors
from skbn._nodes.base import Definition
from skbn._nodes.definition import list_parents
from skbn._validation import warn
from skbn.exceptions import EffectWarning, ModelWarning

_FEWEST_CHILDREN = 3  # that determine a hidden variable's distribution (Kruskal, 1977)


def warn_of_hidden(network: Definition, evidence: Evidence, asked: Iterable[Hashable]) -> None:
    hidden = [name for name, node in network.items() if node.is_hidden]
    if not hidden:
        return
    children = {h: [name for name, node in network.items() if h in node.parents] for h in hidden}
    are_set, touched = evidence.settings, {*asked, *evidence.observed, *evidence.likelihoods}
    for name in hidden:
        are_coded = {network[each].as_variable(each) is None for each in (name, *children[name])}
        is_mixture = len(are_coded) > 1
        if (
            name in {*touched, *are_set}
            and len(children[name]) < _FEWEST_CHILDREN
            and not is_mixture
        ):
            warn(
                f"The hidden variable {name!r} has fewer than {_FEWEST_CHILDREN} children, so many "
                "distributions of it fit the rows equally well, and this answer is that of one. "
                "Ask only about observed variables, or give it more children.",
                ModelWarning,
            )
    parents = list_parents(network)
    relevant = set().union(*(find_ancestors(parents, name) for name in touched)) - {*are_set}
    for name in are_set:
        confounded = _find_confounded(name, children) & relevant
        if name not in hidden and any(name in parents[other] for other in confounded):
            warn(
                f"Hidden variables are common causes of {name!r} and of its children, so the graph "
                "does not determine the effect of setting it. The answer rests on the model's "
                "form, and may change with random_state.",
                EffectWarning,
            )


def _find_confounded(name: Hashable, children: dict[Hashable, list[Hashable]]) -> set[Hashable]:
    """Return the variables that hidden ones join it to: its component in Tian and Pearl (2002)."""
    component, families = {name}, [{hidden, *below} for hidden, below in children.items()]
    while joined := [family for family in families if family & component and family - component]:
        component.update(*joined)
    return component
