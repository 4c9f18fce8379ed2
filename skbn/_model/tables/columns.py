"""Splitting whatever table a user passes into labelled columns."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

DISCRETISE_HINT = 'Discretise continuous columns with KBinsDiscretizer(encode="ordinal").'


class Columns(NamedTuple):
    names: tuple[Hashable, ...]
    values: list[Any]  # numpy or pandas arrays
    labelled: bool

    @property
    def n_rows(self) -> int:
        return len(self.values[0])


def plain(value: Any) -> Any:
    """Turn a numpy scalar into the Python or pandas value that it equals."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return pd.Index([value])[0]
    return value.item() if isinstance(value, np.generic) else value


def read_columns(X: Any) -> Columns:
    """Read a frame, array or list of rows without converting one column's type to another's."""
    if sparse.issparse(X):
        raise TypeError(
            "X is a sparse matrix, but a dense table with one column per variable is required: "
            f"one-hot encodings are not supported. {DISCRETISE_HINT}"
        )
    if isinstance(X, dict):
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        columns = Columns(tuple(map(plain, X.columns)), _split_frame(X), True)
    elif hasattr(X, "get_columns"):  # polars
        columns = Columns(tuple(X.columns), [_from_polars(s) for s in X.get_columns()], True)
    elif hasattr(X, "column_names"):  # pyarrow
        return read_columns(X.to_pandas())
    else:
        array = _as_array(X)
        columns = Columns(tuple(f"x{i}" for i in range(array.shape[1])), list(array.T), False)
    if not columns.names or not columns.n_rows:
        missing = "rows" if columns.names else "columns"
        raise ValueError(f"X is empty: it has no {missing}, and at least one is required.")
    for name, count in Counter(columns.names).items():
        if count > 1:
            raise ValueError(f"X has {count} columns named {name!r}. Give each its own name.")
    return columns


def _split_frame(frame: pd.DataFrame) -> list[Any]:
    dtypes = frame.dtypes.tolist()
    numeric = all(isinstance(d, np.dtype) and d.kind in "biuf" and d == dtypes[0] for d in dtypes)
    # A Series per column costs more than copying a small table that is all of one type.
    if numeric and frame.size < 10**6:
        return list(frame.to_numpy().T)
    return [column.array for _, column in frame.items()]


def _from_polars(series: Any) -> Any:
    if type(series.dtype).__name__ == "Enum":
        return pd.Categorical(series.to_numpy(), categories=series.dtype.categories.to_list())
    return series.to_numpy()


def _as_array(X: Any) -> np.ndarray:
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.array(None), np.ma.getdata(X))
    elif isinstance(X, list | tuple):  # numpy would turn the numbers among strings into text
        X = np.array(X, dtype=object)
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def with_target(columns: Columns, y: Any) -> Columns:
    """Append `y`, under its own name if it has one that is free, or else as "class"."""
    name = getattr(y, "name", None)
    if not isinstance(name, str) or not name or name in columns.names:
        name = "class"
        while name in columns.names:
            name += "_"
    values = y.array if isinstance(y, pd.Series) else np.asarray(y)
    if values.shape not in ((columns.n_rows,), (columns.n_rows, 1)):
        raise ValueError(
            f"y must have one value for each of the {columns.n_rows} rows of X; "
            f"its shape is {values.shape}."
        )
    flat = values if values.ndim == 1 else values[:, 0]
    return Columns((*columns.names, name), [*columns.values, flat], True)


def reject_missing(columns: Columns) -> None:
    for name, values in zip(columns.names, columns.values, strict=True):
        if pd.isna(values).any():
            raise ValueError(
                f"Column {name!r} has missing values (NaN or None), and missing='error'. "
                "Fill them in, or choose another setting of missing."
            )


def _all_text(names: Sequence[Hashable]) -> bool:
    return all(isinstance(name, str) for name in names)


def remember_columns(estimator: Any, columns: Columns) -> None:
    """Set scikit-learn's fitted attributes, and keep labels of other types than str as well."""
    estimator.n_features_in_ = len(columns.names)
    estimator._column_labels = columns.names if columns.labelled else None
    if columns.labelled and _all_text(columns.names):
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)


def check_labels(fitted: tuple[Hashable, ...], given: tuple[Hashable, ...]) -> None:
    """Compare the labels that scikit-learn ignores: those that are not all strings."""
    if fitted != given and not _all_text(fitted + given):
        raise ValueError(
            "The columns must be those seen in fit, in the same order: "
            f"expected {list(fitted)}, got {list(given)}."
        )


def read_fitted_columns(estimator: Any, X: Any) -> Columns:
    """Read `X`, which must have the columns that `estimator` was fitted on, in that order."""
    columns = read_columns(X)
    fitted = estimator._column_labels
    if not get_tags(estimator).input_tags.allow_nan:
        reject_missing(columns)
    if fitted == columns.names and columns.labelled:
        return columns
    if fitted and columns.labelled:
        check_labels(fitted, columns.names)
    names = list(columns.names) if columns.labelled and _all_text(columns.names) else None
    header = np.empty((1, len(columns.names)))
    validate_data(
        estimator,
        pd.DataFrame(header, columns=names) if names else header,
        reset=False,
        skip_check_array=True,
    )
    return columns
