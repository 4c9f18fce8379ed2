"""Messages for input that scikit-learn's checks let pass, or refuse without naming the cause."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from skbn._decomposition.blocks import to_dense
from skbn._decomposition.kernel import Kernel
from skbn._decomposition.training_rows import TrainingRows
from skbn._kernels.jit import Array
from skbn._validation import warn

# Numbers are taken for a regression target if they have this many values, and most occur in fewer
# than `_SMALL_CLASS` rows.
_MANY_CLASSES, _TOO_MANY_CLASSES, _SMALL_CLASS = 50, 1000, 5
_PROBE_ROWS = 20  # enough to show a fault, and few for a kernel that is slow Python


def check_columns(X: Any) -> None:
    """Name the first column of a frame that does not hold numbers."""
    if not isinstance(X, pd.DataFrame):
        return
    for place, (name, dtype) in enumerate(X.dtypes.items()):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        column = X.iloc[:, place].dropna()
        held = pd.api.types.infer_dtype(column.astype(object))
        if held.startswith(("date", "time", "period")):
            raise TypeError(
                f"The column {name!r} holds dates or times, and a kernel needs numbers. Convert "
                "it, for example to days since a fixed date, or leave it out."
            )
        try:
            column.astype(float)
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"The column {name!r} does not hold numbers, which a kernel needs: {error}. "
                "Encode it, for example with OneHotEncoder in a ColumnTransformer."
            ) from None


def check_classes(classes: Array, labels: Array) -> None:
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}, and needs at least two.")
    if classes.dtype.kind not in "iuf" or len(classes) <= _MANY_CLASSES:
        return
    are_small = np.median(np.bincount(labels)) < _SMALL_CLASS
    message = (
        f"y has {len(classes):,} different numbers in {len(labels):,} rows, and each is taken for "
        "a class. If y is a regression target, bin it first, for example with pandas.qcut. If "
        "these are classes, pass them as strings."
    )
    if are_small and len(classes) > _TOO_MANY_CLASSES:
        raise ValueError(message)
    if are_small or len(classes) > _TOO_MANY_CLASSES:
        warn(message, UserWarning)


def check_standardizing_suits(kernel: Kernel, rows: TrainingRows) -> None:
    """Try a callable kernel on a few rows, and speak up if only the raw values suit it."""
    raw = rows.values(slice(None, None, max(len(rows) // _PROBE_ROWS, 1)))
    scaled = kernel.scaling.dense(kernel.scaling(raw))
    raw = to_dense(raw)
    if (on_raw := _try_kernel(kernel, raw)) is None:
        return
    advice = (
        "It receives standardised columns, which have negative values and fractions. If it needs "
        "the raw values, set standardize=False."
    )
    if (on_scaled := _try_kernel(kernel, scaled)) is None:
        raise ValueError(f"The callable kernel fails, or is not finite. {advice}")
    are_counts = (raw >= 0).all() and not (raw % 1).any()
    if _is_definite(on_raw) and not _is_definite(on_scaled):
        warn(f"The callable kernel is not positive definite. {advice}", UserWarning)
    elif are_counts and on_raw.min() >= 0 > on_scaled.min():
        warn(f"The callable kernel gives negative similarities. {advice}", UserWarning)


def _try_kernel(kernel: Kernel, rows: Array) -> Array | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            gram = kernel(rows, rows)
        except (ValueError, ArithmeticError, LookupError):
            return None
    return gram if np.isfinite(gram).all() else None


def _is_definite(gram: Array) -> bool:
    values = np.linalg.eigvalsh(gram)
    return bool(values[0] >= -1e-6 * np.abs(values).max())
