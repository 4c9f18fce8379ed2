"""Which parent sets a search may use, and what it pays for them."""

from typing import NamedTuple

from skbn._kernels.jit import Array


class Rules(NamedTuple):
    allowed: Array  # bool (child, parent)
    required: Array  # bool (child, parent)
    max_parents: int
    max_configurations: float  # binds sets of two or more parents, unless all are required
    arc_penalty: float
