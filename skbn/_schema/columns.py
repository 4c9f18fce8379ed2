"""Splitting whatever table a user passes into labelled columns."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from skbn._kernels.jit import Array
from skbn._limits import MAX_TOTAL_WEIGHT
from skbn._schema.frames import read_vector, split_frame
from skbn._schema.interventions import read_interventions
from skbn._schema.layout import check_layout


class Columns(NamedTuple):
    names: tuple[Hashable, ...]
    values: list[Any]  # numpy or pandas arrays
    labelled: bool
    target: Hashable | None = None  # the last name, if that column came from `y`
    weights: Array | None = None  # all positive
    is_class: bool = True  # whether the target is one, and not a number
    is_timed: bool = False  # whether the rows had an index of times
    is_set: Mapping[Hashable, Array] = {}  # the rows in which an experiment set some variables
    groups: Array | None = None  # int64: the number of each row's person or other unit

    @property
    def n_rows(self) -> int:
        return len(self.values[0])

    def with_target(self, y: Any, is_class: bool = True) -> "Columns":
        """Append `y`, under its name if it has one that is free, or else as "class" or "target"."""
        name = getattr(y, "name", None)
        if not isinstance(name, str) or not name or name in self.names:
            name = "class" if is_class else "target"
            while name in self.names:
                name += "_"
        values = read_vector(y)
        if values.shape not in ((self.n_rows,), (self.n_rows, 1)):
            raise ValueError(
                f"y must have one value for each of the {self.n_rows} rows of X; "
                f"its shape is {values.shape}."
            )
        flat = values if values.ndim == 1 else values[:, 0]
        names, arrays = (*self.names, name), [*self.values, flat]
        return self._replace(
            names=names, values=arrays, labelled=True, target=name, is_class=is_class
        )

    def annotate(
        self, sample_weight: Any, interventions: Any = None, groups: Any = None
    ) -> "Columns":
        """Attach what is known of each row. One of weight zero is as good as absent, and goes."""
        columns = self if groups is None else self._replace(groups=read_groups(groups, self.n_rows))
        if interventions is not None:
            is_set = read_interventions(interventions, self.names, self.n_rows)
            columns = columns._replace(is_set=is_set)
        if sample_weight is None:
            return columns
        columns = columns._replace(weights=(weights := read_weights(sample_weight, self.n_rows)))
        return columns if weights.all() else columns.take(np.flatnonzero(weights))

    def items(self) -> Iterator[tuple[Hashable, Any]]:
        return zip(self.names, self.values, strict=True)

    def select(self, names: Iterable[Hashable]) -> "Columns":
        chosen, by_name = tuple(dict.fromkeys(map(plain, names))), dict(self.items())
        return self._replace(names=chosen, values=[by_name[name] for name in chosen])

    def is_empty(self, name: Hashable) -> bool:
        values = self.values[self.names.index(name)]
        return bool(pd.isna(values[:1]).all() and pd.isna(values).all())

    def take(self, rows: Array) -> "Columns":
        return self._replace(
            values=[column[rows] for column in self.values],
            weights=None if self.weights is None else self.weights[rows],
            is_set={name: mask[rows] for name, mask in self.is_set.items() if mask[rows].any()},
            groups=None if self.groups is None else self.groups[rows],
        )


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
            "one-hot encodings are not supported. Pass the columns as they were, since the learner "
            "reads text, and bins continuous columns by its n_bins."
        )
    if (frame := split_frame(X)) is not None:
        is_timed = isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
        columns = Columns(tuple(map(plain, frame[0])), frame[1], True, is_timed=is_timed)
    else:
        array = _as_array(X)
        columns = Columns(tuple(f"x{i}" for i in range(array.shape[1])), list(array.T), False)
    if not columns.names or not columns.n_rows:
        missing = "rows" if columns.names else "columns"
        raise ValueError(f"X is empty: it has no {missing}, and at least one is required.")
    for name, count in Counter(columns.names).items():
        if count > 1:
            raise ValueError(f"X has {count} columns named {name!r}. Give each its own name.")
    if columns.labelled:
        check_layout(columns.names, columns.values, getattr(X, "index", None))
    return columns


def _as_array(X: Any) -> np.ndarray:
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.array(None), np.ma.getdata(X))
    elif isinstance(X, list | tuple):  # numpy would turn the numbers among strings into text
        X = np.array(X, dtype=object)
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def refuse_missing(name: Hashable) -> ValueError:
    return ValueError(
        f"Column {name!r} has missing values (NaN, None or a placeholder), and missing='error'. "
        "Fill them in, or choose another setting of missing."
    )


def read_groups(groups: Any, n_rows: int) -> Array:
    """Number the groups in the order of their first rows."""
    if isinstance(groups, str):
        raise TypeError(f"groups must hold the labels, and not a name. Pass X.pop({groups!r}).")
    labels = read_vector(groups)
    if labels.shape != (n_rows,) or pd.isna(labels).any():
        raise ValueError(f"groups must have a label for each of the {n_rows} rows, none missing.")
    return pd.factorize(labels)[0]


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    if isinstance(sample_weight, str):
        raise TypeError(
            f"sample_weight must hold the weights, and not a name. Pass X.pop({sample_weight!r}), "
            "which also keeps that column out of the network."
        )
    given = read_vector(sample_weight)
    try:
        if given.dtype.kind in "cmM":
            raise TypeError(f"their dtype is {given.dtype}")
        if given.dtype.kind in "SU":
            raise TypeError("they are text")
        weights = np.where(pd.isna(given), np.nan, given).astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"sample_weight must hold a number for each row: {error}.") from None
    if weights.shape not in ((), (n_rows,), (n_rows, 1)):
        raise ValueError(
            f"sample_weight must have one value for each of the {n_rows} rows of X; "
            f"its shape is {weights.shape}."
        )
    weights = np.full(n_rows, weights.ravel())
    if (faulty := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[faulty[0]]} in row "
            f"{faulty[0]}. Give a row the weight 0 to leave it out."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. At least one must be above zero.")
    if weights.max() > MAX_TOTAL_WEIGHT or weights.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError(f"sample_weight sums to over {MAX_TOTAL_WEIGHT:.0e}. Scale it down.")
    return weights
