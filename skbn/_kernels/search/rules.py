"""Which parent sets a search may use, and what it pays for them."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, inlined, lean_kernel
from skbn._kernels.parent_sets import count_configurations, count_parents

LEAST_GAIN = 1e-7  # in nats; anything less may be rounding, on which a search could circle for ever
TIE_BREAK = 1e-9  # noise in nats, too small to overturn a real gain


class Rules(NamedTuple):
    allowed: Array  # bool (child, parent)
    required: Array  # bool (child, parent)
    n_states: Array  # int64 (variables,)
    caps: Array  # int64 (variables,): the most parents of each
    max_parents: int  # the greatest of those
    max_configurations: float  # binds sets of two or more parents, unless all are required
    arc_penalty: float


@inlined
def mark_joinable(
    rules: Rules,
    child: int,
    parents: Array,  # int32 (parents,): not padded
    legal: Out,  # bool (variables,): whether the variable may join them
) -> None:
    allowed, most_states = rules.allowed[child], np.inf
    if len(parents) >= rules.caps[child]:
        most_states = 0.0
    elif len(parents) > 0:
        most_states = rules.max_configurations / count_configurations(rules.n_states, parents)
    for variable in range(len(allowed)):
        legal[variable] = allowed[variable] & (rules.n_states[variable] <= most_states)
    for parent in parents:
        legal[parent] = False


@lean_kernel
def mark_legal_additions(
    rules: Rules,
    children: Array,  # int64 (sets,)
    parent_sets: Array,  # int32 (sets, width): padded
    legal: Out,  # bool (sets, variables): whether the variable may join the set
    penalties: Out,  # float64 (sets,): what the set pays once one has joined
) -> None:
    for base in range(len(children)):
        size = count_parents(parent_sets[base])
        mark_joinable(rules, children[base], parent_sets[base][:size], legal[base])
        penalties[base] = rules.arc_penalty * (size + 1)
