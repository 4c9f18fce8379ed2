"""What a smooth regression misses of a number: clusters, holes and bends in parts of its range.

If a node were right, the level of each training value in its own distribution would be uniform,
whatever the parents. A small tree finds where it is not, and samples take their levels from there.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from skbn._kernels.additive.texture import bend_levels
from skbn._kernels.jit import Array
from skbn._nodes.fields import Fields

_N_GROUPS, _N_CELLS, _N_POINTS = 24, 32, 33  # of a feature; of the levels; of a leaf's quantiles
_FEWEST_IN_A_LEAF, _PRIOR_ROWS = 20, 1.0
# The shapes by which levels can differ. In a uniform leaf, their squared sums are chi-squared.
_WAVES = np.sqrt(2) * np.cos(np.pi * np.outer((np.arange(_N_CELLS) + 0.5) / _N_CELLS, range(1, 7)))
_LEAST_GAIN, _LEAST_MISFIT = 15.0, 8.0  # on that scale: of a split, and of a leaf
_ABOVE_ABSENT = -1e300
_DIGITS = 4  # of a stored level


class Texture(NamedTuple):
    """The arrays are those of `bend_levels`."""

    splits: Array
    cuts: Array
    quantiles: Array

    @classmethod
    def fit(cls, features: Array, levels: Array, weights: Array) -> Self | None:
        """`features` are (features, rows). Return None if the levels are uniform."""
        borders = list(map(_find_borders, features))
        groups = np.array(
            [b.searchsorted(f, "right") for b, f in zip(borders, features, strict=True)]
        )
        cells = (levels * _N_CELLS).astype(np.int64).clip(0, _N_CELLS - 1)
        places = (groups + _N_GROUPS * np.arange(len(groups))[:, None]) * _N_CELLS + cells
        splits, cuts, leaves, waiting = [], [], list[Array](), [np.arange(len(levels))]
        for rows in waiting:  # which grows by the children of each split
            if split := _find_split(places[:, rows], weights[rows]):
                feature, group = split
                splits.append((feature, len(waiting)))
                cuts.append(borders[feature][group])
                is_low = groups[feature, rows] <= group
                waiting += [rows[is_low], rows[~is_low]]
            else:
                splits.append((-1, len(leaves)))
                cuts.append(0.0)
                leaves.append(_find_quantiles(np.bincount(cells[rows], weights[rows], _N_CELLS)))
        if (np.array(leaves) == np.linspace(0, 1, _N_POINTS)).all():
            return None
        return cls(np.array(splits, np.int64), np.array(cuts), np.array(leaves))

    def bend(self, features: Array, levels: Array) -> None:
        bend_levels(features, *self, levels)

    def to_fields(self) -> dict[str, Any]:
        return self._replace(cuts=self.cuts[None])._asdict()

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        splits, cuts = fields.indices("splits", 2), fields.numbers("cuts").ravel()
        texture = cls(splits, cuts, quantiles := fields.numbers("quantiles"))
        if splits.shape == (len(cuts), 2) and len(cuts) and quantiles.shape[1] > 1:
            features, targets = splits.T
            is_leaf = (features == -1) & (targets >= 0) & (targets < len(quantiles))
            is_fork = (np.arange(len(cuts)) < targets) & (targets < len(cuts) - 1)
            is_fork &= (features >= 0) & (features < n_features)
            if (is_leaf | is_fork).all() and ((quantiles >= 0) & (quantiles <= 1)).all():
                return texture
        raise ValueError(
            f"The texture of {fields.name!r} must be a tree over its parents, with a cut for each "
            "split, and levels from 0 to 1 in each leaf."
        )


def _find_borders(values: Array) -> Array:
    """Return the cuts between groups of about one size. Each lies off the values of the rows."""
    rising = np.sort(values)
    lows = np.unique(rising[len(rising) * np.arange(1, _N_GROUPS) // _N_GROUPS])
    lows = lows[lows < rising[-1]]
    highs = rising[rising.searchsorted(lows, "right")]
    return np.where(np.isfinite(lows), (2 * lows + highs) / 3, _ABOVE_ABSENT)


def _find_split(places: Array, weights: Array) -> tuple[int, int] | None:
    """`places` are (features, rows): those in a table of features, groups and cells."""
    if len(weights) < 2 * _FEWEST_IN_A_LEAF:
        return None
    shape = len(places), _N_GROUPS, _N_CELLS
    counts = np.bincount(places.ravel(), np.tile(weights, len(places)), np.prod(shape))
    sizes = counts.reshape(shape).sum(axis=2).cumsum(axis=1)
    sums = (counts.reshape(shape) @ _WAVES).cumsum(axis=1)
    total, of_all = sizes[0, -1], sums[0, -1]
    is_allowed = np.minimum(sizes, total - sizes) >= _FEWEST_IN_A_LEAF * weights.mean()
    excess = ((sums - sizes[..., None] / total * of_all) ** 2).sum(axis=2)
    gains = is_allowed * excess * total / np.where(is_allowed, sizes * (total - sizes), 1)
    return divmod(int(gains.argmax()), _N_GROUPS) if gains.max() > _LEAST_GAIN else None


def _find_quantiles(counts: Array) -> Array:
    even = np.linspace(0, 1, _N_POINTS)
    if ((counts @ _WAVES) ** 2).sum() < _LEAST_MISFIT * counts.sum():
        return even
    below = np.append(0, (counts + _PRIOR_ROWS / _N_CELLS).cumsum())
    return np.interp(even, below / below[-1], np.linspace(0, 1, _N_CELLS + 1)).round(_DIGITS)
