"""Expanding a noisy-max node, of which noisy-or is the case of two states, into a full table.

Each parent, and a leak, draws a state of its own, and the node takes the highest of them. So the
probability of at most some state is the product of those probabilities.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from skbn._kernels.jit import Array


def _multiply_out(leak: Array, factors: Sequence[Array]) -> Array:
    """Return the table whose cumulative rows are the leak's times a row of each factor."""
    at_most = leak[None]
    for factor in factors:
        at_most = (at_most[:, None] * factor).reshape(-1, len(leak))
    at_most = np.maximum.accumulate(at_most.clip(max=1), axis=1)
    return np.diff(at_most, axis=1, prepend=0)


def _accumulate(rows: Array) -> Array:
    sums = rows.clip(0).cumsum(axis=-1)
    return sums / sums[..., -1:]


def expand_causes(leak: Array, causes: Sequence[Array]) -> Array:
    """Each of `causes` is (a parent's states, states): what that parent would cause by itself.

    The states run from the lowest on, and the table's last parent changes fastest.
    """
    return _multiply_out(_accumulate(leak), list(map(_accumulate, causes)))


def complete_rows(rows: Mapping[tuple[int, ...], Sequence[float]], shape: Sequence[int]) -> Array:
    """Return the table that has these rows, in which at most one parent is past its first state.

    Unlike a cause, each of those rows includes the leak. A KeyError names one that is lacking.
    """
    quiet = (0,) * len(shape)
    leak, factors = _accumulate(np.array(rows[quiet])), []
    for place, size in enumerate(shape):
        alone = np.array([rows[*quiet[:place], code, *quiet[place + 1 :]] for code in range(size)])
        factors.append(_accumulate(alone) / np.where(leak > 0, leak, 1))
    table = _multiply_out(leak, factors)
    for configuration, row in rows.items():
        table[np.ravel_multi_index(configuration, shape)] = row
    return table
