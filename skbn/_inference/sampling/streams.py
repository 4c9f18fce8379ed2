"""The random numbers of a set of draws."""

import numpy as np

from skbn._kernels.jit import Array


class Streams:
    """Each use of each variable has a stream, so that a change in one leaves the others alone.

    If it is `shared`, all rows get the same numbers, and no answer depends on the rest of a batch.
    """

    def __init__(self, seed: int, shared: bool) -> None:
        self._seed, self.shared = seed, shared

    def renew(self) -> None:
        """Go on to other numbers, for the next set of draws."""
        self._seed += 1

    def stream(self, *use: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *use])

    def spread(self, use: tuple[int, ...], n_rows: int, n_islands: int, n_each: int) -> Array:
        """Return two uniform numbers for each draw. Those of an island are evenly spread."""
        rng, shape = self.stream(*use), (2, 1 if self.shared else n_rows, n_islands, n_each)
        strata = rng.permuted(np.broadcast_to(np.arange(n_each), shape), axis=-1)
        levels = (strata + rng.random(shape)) / n_each
        return np.broadcast_to(levels, (2, n_rows, n_islands, n_each)).reshape(2, -1)
