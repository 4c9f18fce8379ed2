"""The way back from components to columns, where the kernel has no inverse."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel

from skbn._decomposition.blocks import split_rows
from skbn._decomposition.whitening import Projection
from skbn._kernels.jit import Array

_MOST_ROWS, _MOST_CENTRES = 1500, 300  # more would follow finer bends, and take longer to learn
_PENALTIES = np.logspace(-6, 2, 9)  # from interpolating to nearly flat, a decade apart


@dataclass(frozen=True)
class PreImage:
    """Ridge regression of the scaled rows on their components, and on Gaussian bumps of those."""

    centres: Array  # (bumps, components)
    regression: RidgeCV

    @classmethod
    def learn(cls, projection: Projection) -> "PreImage":
        """Learn from the landmarks, with the penalty of least leave-one-out error."""
        assert projection.landmarks is not None
        rows = projection.landmarks[:: 1 + (projection.landmarks.shape[0] - 1) // _MOST_ROWS]
        components, targets = projection.of_scaled(rows), projection.kernel.scaling.dense(rows)
        centres = components[:: 1 + (len(components) - 1) // _MOST_CENTRES]
        return cls(centres, RidgeCV(_PENALTIES).fit(_expand(components, centres), targets))

    def __call__(self, components: Array) -> Array:
        parts = split_rows(len(components), len(self.centres))
        found = [self.regression.predict(_expand(components[rows], self.centres)) for rows in parts]
        return np.concatenate(found).reshape(len(components), -1)


def _expand(components: Array, centres: Array) -> Array:
    # White components lie a squared distance of twice their number apart, on average.
    size = components.shape[1]
    return np.hstack([components / np.sqrt(size), rbf_kernel(components, centres, 0.5 / size)])
