"""Sending uniform numbers through the leaves of a tree."""

from skbn._kernels.jit import Array, InOut, lean_kernel


@lean_kernel
def bend_levels(
    features: Array,  # float64 (features, rows)
    splits: Array,  # int64 (branches, 2): a feature and the first of two children, or -1 and a leaf
    cuts: Array,  # float64 (branches,): from which on a row goes to the second child
    quantiles: Array,  # float64 (leaves, points): at even levels from 0 to 1
    levels: InOut,  # float64 (rows,), in [0, 1): each becomes that quantile of its row's leaf
) -> None:
    for row in range(len(levels)):
        branch = 0
        while splits[branch, 0] >= 0:
            branch = splits[branch, 1] + (features[splits[branch, 0], row] >= cuts[branch])
        leaf, position = splits[branch, 1], levels[row] * (quantiles.shape[1] - 1)
        point = int(position)
        low, high = quantiles[leaf, point], quantiles[leaf, point + 1]
        levels[row] = low + (position - point) * (high - low)
