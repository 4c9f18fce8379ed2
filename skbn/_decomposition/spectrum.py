"""What the variances of the kernel components say about how many to keep, without labels."""

import numpy as np

from skbn._decomposition.training_rows import TrainingRows
from skbn._decomposition.whitening import Whitening
from skbn._kernels.jit import Array
from skbn._validation import warn

# The more components there are, the more each is zero on all but a few rows, which misleads naive
# Bayes. A gap in the spectrum shows that the data do have that many groups or directions.
_SHARE_OF_VARIANCE, _USUAL_COMPONENTS, _MOST_COMPONENTS, _GAP = 0.9, 16, 100, 1.4
_LEAST_SPREAD = 0.5  # on new rows, against that on the training rows
_FEWEST_TO_JUDGE = 20  # components: the median of fewer is no measure of noise


def _estimate_new_spreads(whitening: Whitening, rows: TrainingRows) -> Array:
    """Return about how far each component spreads on new rows, if it has 1 on the training rows.

    A training row's likeness to itself adds the same variance to every component, and a new row
    lacks it. The typical component holds little else.
    """
    if whitening.rank < _FEWEST_TO_JUDGE:
        return np.ones(whitening.rank)
    of_self = min(np.median(whitening.variances), whitening.total_variance / rows.size)
    return 1 - of_self / whitening.variances


def count_without_labels(whitening: Whitening, rows: TrainingRows) -> int:
    count = whitening.count_components(_SHARE_OF_VARIANCE)
    if count > _USUAL_COMPONENTS:
        last = min(whitening.count_components(0.99), _MOST_COMPONENTS)
        variances = whitening.variances[_USUAL_COMPONENTS - 1 : last + 1]
        drops = variances[:-1] / variances[1:]
        count = _USUAL_COMPONENTS + (int(drops.argmax()) if drops.max() > _GAP else 0)
    n_lasting = int((_estimate_new_spreads(whitening, rows) >= _LEAST_SPREAD).sum())
    return max(min(count, n_lasting), 1)


def warn_if_flat(whitening: Whitening, rows: TrainingRows) -> None:
    if (spread := _estimate_new_spreads(whitening, rows)[0]) < _LEAST_SPREAD:
        warn(
            "The rows are all about equally far apart in this kernel, so on new rows the "
            f"components will have only about {spread:.0%} of the spread that they have on the "
            "training rows. There are too many columns for so few rows, or gamma is too large. "
            'With labels, contrast="conditional" finds the columns that matter.',
            UserWarning,
        )
