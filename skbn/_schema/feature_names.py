"""What an estimator remembers of the columns that it was fitted on, to check later ones by."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from skbn._schema.columns import Columns, read_columns, reject_missing


def _all_text(names: Sequence[Hashable]) -> bool:
    return all(isinstance(name, str) for name in names)


def remember_columns(estimator: Any, columns: Columns, never_missing: Collection[Hashable]) -> None:
    """Set scikit-learn's fitted attributes, and keep labels of other types than str as well."""
    estimator.n_features_in_ = len(columns.names)
    estimator._column_labels = columns.names if columns.labelled else None
    estimator._never_missing = [i for i, name in enumerate(columns.names) if name in never_missing]
    if columns.labelled and _all_text(columns.names):
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)


def check_labels(fitted: tuple[Hashable, ...], given: tuple[Hashable, ...]) -> None:
    """Compare the labels that scikit-learn ignores: those that are not all strings."""
    if fitted != given and not _all_text(fitted + given):
        raise ValueError(
            "The columns must be those seen in fit, in the same order: "
            f"expected {list(fitted)}, got {list(given)}."
        )


def make_header(names: Sequence[Hashable], labelled: bool = True) -> Any:
    """Return one row of zeros, which scikit-learn takes for a table with these columns."""
    row = np.zeros((1, len(names)))
    return pd.DataFrame(row, columns=list(names)) if labelled and _all_text(names) else row


def read_fitted_columns(estimator: Any, X: Any) -> Columns:
    """Read `X`, which must have the columns that `estimator` was fitted on, in that order."""
    columns, fitted = read_columns(X), estimator._column_labels
    if fitted != columns.names or not columns.labelled:
        if fitted and columns.labelled:
            check_labels(fitted, columns.names)
        header = make_header(columns.names, columns.labelled)
        validate_data(estimator, header, reset=False, skip_check_array=True)
    for place in estimator._never_missing:
        reject_missing(columns.names[place], columns.values[place])
    return columns
