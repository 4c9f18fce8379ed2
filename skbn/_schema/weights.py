"""How much evidence weighted rows hold."""

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array
from skbn._schema.cells import factorize
from skbn._schema.columns import Columns
from skbn._validation import check_option, warn
from skbn.exceptions import WeightWarning

_DOUBTFUL_MEAN = 5  # of the weights: below it, the two readings give much the same graph
# A table of counts has rows that occurred once, or else lists a fair part of all possible rows.
_FEWEST_ONES, _LEAST_COVERAGE = 0.05, 0.1
_BOTH = (
    "Pass weighting='counts' if a weight of 2 is two cases, or weighting='relative' if they are "
    "survey weights. For an estimator that wraps a learner, that is structure__weighting."
)


def weigh_evidence(columns: Columns, weighting: str) -> Array | None:
    """Return the weights as numbers of rows, or None if each row counts once."""
    check_option("weighting", weighting, ["auto", "counts", "relative"])
    if (weights := columns.weights) is None:
        return None
    if weighting == "auto":
        weighting = _guess_weighting(columns, weights)
    if weighting == "counts":
        return weights
    if not np.ptp(weights):
        return None
    shares = (weights / weights.max()).clip(1e-300)
    return shares * shares.sum() / (shares @ shares)  # they add up to Kish's effective sample size


def _guess_weighting(columns: Columns, weights: Array) -> str:
    mean = weights.mean()
    if not (weights % 1).any():
        has_ones = np.mean(weights == 1) >= _FEWEST_ONES
        if mean <= _DOUBTFUL_MEAN or has_ones or _is_frequency_table(columns):
            return "counts"
        raise ValueError(
            f"sample_weight holds whole numbers that average {mean:,.6g}, but the rows do not look "
            f"like a table of counts. As counts, they would turn chance into edges. {_BOTH}"
        )
    if np.ptp(weights) and _is_frequency_table(columns, must_repeat=True):
        doubt = "sample_weight holds fractions, but the rows look like a table of counts."
        if mean > _DOUBTFUL_MEAN:
            raise ValueError(f"{doubt} As survey weights, they would hide most edges. {_BOTH}")
        warn(
            f"{doubt} They are taken for survey weights, so the evidence is at most one case for "
            f"each row. If they are shares, multiply them by the number of cases. {_BOTH}",
            WeightWarning,
        )
    return "relative"


def _is_frequency_table(columns: Columns, must_repeat: bool = False) -> bool:
    """Say whether the rows are distinct, and are a fair part of all that their values allow."""
    indices, n_possible = [], 1.0
    for name, values in columns.items():
        cells = factorize(name, values)
        n_values = np.count_nonzero(cells.tally()) + int(cells.indices.min() < 0)
        n_possible *= n_values
        is_unique = n_values == columns.n_rows
        if n_possible * _LEAST_COVERAGE > columns.n_rows or (must_repeat and is_unique):
            return False
        indices.append(cells.indices)
    return n_possible >= columns.n_rows and not pd.MultiIndex.from_arrays(indices).has_duplicates
