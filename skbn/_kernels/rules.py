"""Which parent sets a search may use, and what it pays for them."""

from typing import NamedTuple

import numpy as np

from skbn._kernels.counting import count_configurations
from skbn._kernels.family import Engine
from skbn._kernels.jit import Array, lean_kernel
from skbn._kernels.sweep import Sweeper, score_additions


class Rules(NamedTuple):
    allowed: Array  # bool (child, parent)
    required: Array  # bool (child, parent)
    max_parents: int
    max_configurations: float  # binds sets of two or more parents, unless all are required
    arc_penalty: float


@lean_kernel
def rate_additions(
    engine: Engine,
    sweeper: Sweeper,
    rules: Rules,
    child: int,
    parents: Array,
    wanted: Array,
    out: Array,
) -> None:
    """Write the penalised score of `parents` plus each variable, or -inf where that is illegal.

    `wanted` is working memory.
    """
    n_states = engine.data.n_states
    room = rules.max_configurations / count_configurations(n_states, parents)
    any_wanted = False
    for variable in range(len(out)):
        fits = len(parents) < rules.max_parents and (not len(parents) or n_states[variable] <= room)
        wanted[variable] = fits and rules.allowed[child, variable]
        any_wanted |= wanted[variable]
        out[variable] = -np.inf
    for parent in parents:
        wanted[parent] = False
    if any_wanted:
        score_additions(engine, sweeper, child, parents, wanted, out)
        for variable in range(len(out)):
            out[variable] -= rules.arc_penalty * (len(parents) + 1)
