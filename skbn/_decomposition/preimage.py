"""The way back from components to columns, where the kernel has no inverse."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel

from skbn._decomposition.kernel import split_rows
from skbn._decomposition.whitening import Projection
from skbn._kernels.jit import Array

_MOST_ROWS, _MOST_CENTRES = 1500, 300  # more would follow finer bends, and take longer to learn
_PENALTIES = np.logspace(-6, 2, 9)


@dataclass(frozen=True)
class PreImage:
    """Ridge regression of the prepared rows on their components, and on Gaussian bumps of those."""

    centres: Array  # (bumps, components)
    regression: RidgeCV

    @classmethod
    def learn(cls, projection: Projection, rows: Array) -> "PreImage":
        """Learn from prepared `rows`, with the penalty of least leave-one-out error."""
        rows = rows[:: 1 + (len(rows) - 1) // _MOST_ROWS]
        components = projection.of_prepared(rows)
        centres = components[:: 1 + (len(rows) - 1) // _MOST_CENTRES]
        return cls(centres, RidgeCV(_PENALTIES).fit(_expand(components, centres), rows))

    def __call__(self, components: Array) -> Array:
        parts = split_rows(len(components), len(self.centres))
        found = [self.regression.predict(_expand(components[rows], self.centres)) for rows in parts]
        return np.concatenate(found).reshape(len(components), -1)


def _expand(components: Array, centres: Array) -> Array:
    # White components lie a squared distance of twice their number apart, on average.
    size = components.shape[1]
    return np.hstack([components / np.sqrt(size), rbf_kernel(components, centres, 0.5 / size)])
