"""The natural bounds of a number, and the decimals that it was rounded to."""

import numpy as np

from skbn._kernels.jit import Array

_MOST_DECIMALS = 6  # beyond them, nobody can tell a rounded value from another
_ROUND_ENDS, _NEAR_END = (1.0, 100.0), 0.25  # of shares; in deviations of the number


def find_bounds(values: Array, deviation: float) -> Array:
    """Return zero, or the ends of a share, if all the values keep to them and some come near."""
    least, greatest = np.round([values.min() / deviation, values.max() / deviation], 9)
    if -1 < greatest <= 0:
        return np.array([-np.inf, 0.0])
    is_share = (0 <= round(end / deviation, 9) - greatest < _NEAR_END for end in _ROUND_ENDS)
    high = next(
        (end for end, is_near in zip(_ROUND_ENDS, is_share, strict=True) if is_near), np.inf
    )
    return np.array([0.0 if 0 <= least < 1 else -np.inf, high if least >= 0 else np.inf])


def find_step(values: Array, deviation: float) -> float:
    """Return 1, or the tenth, hundredth and so on that the values were rounded to, or else 0."""
    slack = 1e-14 * (np.abs(values).max() + deviation)  # what standardising has lost
    for step in 10.0 ** -np.arange(_MOST_DECIMALS + 1):
        # The first few nearly always tell.
        errors = (
            np.abs(part - np.rint(part / step) * step).max() for part in (values[:20], values)
        )
        if step > 1000 * slack and all(error <= slack for error in errors):
            return float(step)
    return 0.0
