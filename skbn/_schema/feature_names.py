"""What an estimator remembers of the columns that it was fitted on, to check later ones by."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from skbn._data.table import States
from skbn._schema.cells import factorize
from skbn._schema.columns import Columns, read_columns, refuse_missing
from skbn._schema.text import is_placeholder


def _all_text(names: Sequence[Hashable]) -> bool:
    return all(isinstance(name, str) for name in names)


def remember_columns(
    estimator: Any, columns: Columns, never_missing: Mapping[Hashable, States]
) -> None:
    """Set scikit-learn's fitted attributes, and keep labels of other types than str as well.

    `never_missing` has the states of the columns that must have a value.
    """
    estimator.n_features_in_ = len(columns.names)
    estimator._column_labels = columns.names if columns.labelled else None
    estimator._never_missing = {
        i: never_missing[name] for i, name in enumerate(columns.names) if name in never_missing
    }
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
    for place, states in estimator._never_missing.items():
        name, values = columns.names[place], columns.values[place]
        texts = factorize(name, values).distinct if values.dtype.kind in "OU" else ()
        if pd.isna(values).any() or any(is_placeholder(t) and t not in states for t in texts):
            raise refuse_missing(name)
    return columns
