"""Taking the columns out of each library's frames, and putting some back, without changing them."""

from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import get_pyarrow
from pandas.api.types import is_numeric_dtype

_MOST_COPIED_CELLS = 10**6  # below this, copying a frame of one type beats a Series per column


def split_frame(X: Any) -> tuple[list[Hashable], list[Any]] | None:
    """Return a frame's labels and its columns as numpy or pandas arrays; None for other input."""
    pyarrow = get_pyarrow()
    if isinstance(X, dict):
        X = pd.DataFrame(X)
    elif pyarrow is not None and isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        # Only Arrow's own conversion knows which columns were a pandas index.
        X = X.to_pandas(integer_object_nulls=True)
    if isinstance(X, pd.DataFrame):  # narwhals would not take labels of every type
        return list(X.columns), _split_pandas(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first, so that its rows are known.")
    if isinstance(frame, nw.DataFrame):
        return list(frame.columns), [_convert(column) for column in frame.iter_columns()]
    return None


def read_vector(vector: Any) -> Any:
    """Return a Series of any library, or anything else that numpy takes, as an array."""
    if isinstance(vector, pd.Series):
        return _unwrap(vector)
    series = nw.from_native(vector, pass_through=True, series_only=True)
    return _convert(series) if isinstance(series, nw.Series) else np.asarray(vector)


def _join(columns: list[Any], places: list[int]) -> pd.DataFrame:
    rows = pd.RangeIndex(len(columns[0]))
    return pd.DataFrame({place: columns[place] for place in places}, rows).infer_objects()


def select_as_frame(X: Any, columns: list[Any], places: list[int]) -> Any:
    """Return some of the `columns` of `X`, as a frame of its own library if that has one."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, places]
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame) and frame.implementation.is_polars():
        return frame[:, places].to_native()
    return _join(columns, places)


def with_columns(X: Any, names: Sequence[Hashable], columns: list[pd.Series]) -> Any:
    """Return a frame like `X` with these columns. Only polars does not give way to pandas."""
    given = X if isinstance(X, pd.DataFrame) else nw.from_native(X, pass_through=True)
    if not (isinstance(given, nw.DataFrame) and given.implementation.is_polars()):
        frame = pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(list(names), axis=1)
        if not isinstance(X, pd.DataFrame):
            return frame
        labels = X.columns if list(names) == list(X.columns) else frame.columns
        return frame.reindex(range(len(X))).set_axis(labels, axis=1).set_axis(X.index)
    filled = []
    for name, new in zip(map(str, names), columns, strict=True):
        old = given.get_column(name) if name in given.columns else None
        # Text and decimals may have become numbers, and a column of nulls alone has no type.
        if old is None or old.dtype in (nw.String, nw.Decimal, nw.Unknown):
            dtype = None
        elif old.null_count() or (old.dtype.is_float() and old.is_nan().any()):
            dtype = old.dtype
        else:
            continue
        cells = new.astype(object).where(new.notna(), None).tolist()
        filled.append(nw.new_series(name, cells, dtype, backend="polars"))
    return given.with_columns(filled)[:, list(map(str, names))].to_native()


def join_as_array(columns: list[Any], places: list[int]) -> np.ndarray:
    """Return some of the `columns` side by side: as numbers if they all are, else as objects."""
    frame = _join(columns, places)
    if not all(map(is_numeric_dtype, frame.dtypes)):
        return frame.to_numpy()
    if frame.isna().to_numpy().any():
        return frame.to_numpy(float, na_value=np.nan)
    return frame.astype(
        dict(frame.dtypes.map(lambda dtype: getattr(dtype, "numpy_dtype", dtype)))
    ).to_numpy()


def _unwrap(series: pd.Series) -> Any:
    array = series.array
    is_plain = type(array) in (pd.arrays.NumpyExtensionArray, pd.arrays.SparseArray)
    return np.asarray(array) if is_plain else array


def _split_pandas(frame: pd.DataFrame) -> list[Any]:
    dtypes = frame.dtypes.tolist()
    numeric = all(isinstance(d, np.dtype) and d.kind in "biuf" and d == dtypes[0] for d in dtypes)
    if numeric and frame.size < _MOST_COPIED_CELLS:
        return list(frame.to_numpy().T)
    return [_unwrap(column) for _, column in frame.items()]


def _convert(column: Any) -> Any:
    """numpy's own conversion would turn integers beside a null into floats, and drop zones."""
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(column.to_numpy(), categories=list(dtype.categories))
    if isinstance(dtype, nw.Categorical):
        return pd.Categorical(column.to_list())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        instants = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.DatetimeIndex(instants, tz="UTC").tz_convert(dtype.time_zone).array
    if dtype == nw.Int128:
        return pd.array(column.to_list())  # of 64 bits if they fit, and else of objects
    if dtype.is_integer() and column.null_count():
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if dtype == nw.Date or dtype.is_nested():
        return np.fromiter(column.to_list(), object, len(column))
    return column.to_numpy()
