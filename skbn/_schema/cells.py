"""The distinct values of one column, each of which is then looked at only once."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skbn._kernels.jit import Array
from skbn._schema.columns import plain

_FLOAT32_DIGITS = 7  # the most that people type and that it can mostly tell apart


class Cells(NamedTuple):
    indices: Array  # (rows,): into `distinct`, or -1 for a missing value
    distinct: list[Any]
    dtype: Any  # of the column

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.dtype, pd.CategoricalDtype)

    def tally(self, weights: Array | None = None) -> Array:
        """Return how many rows, or how much weight, each distinct value has."""
        shifted = self.indices.astype(np.int64) + 1
        return np.bincount(shifted, weights, minlength=len(self.distinct) + 1)[1:]

    def to_numbers(self) -> Array:
        """Return the distinct values of a column of a numeric dtype as floats."""
        numbers = np.array(self.distinct, float)
        is_single = self.dtype.kind == "f" and self.dtype.itemsize == 4
        return as_typed(numbers) if is_single else numbers

    def relabel(self, labels: list[Any]) -> "Cells":
        """Replace each distinct value. Those that become equal merge, and None is missing."""
        places = dict.fromkeys(label for label in labels if label is not None)
        index = {label: place for place, label in enumerate(places)}
        moved = np.array([*(index.get(label, -1) for label in labels), -1])
        return Cells(moved[self.indices], list(places), np.dtype(object))

    def spread(self, numbers: Array) -> Array:
        """Return each row's number, given that of each distinct value; NaN if it is missing."""
        return np.append(numbers, np.nan)[self.indices]

    def translate(self, codes: Any, of_missing: int = -1) -> Array:
        """Return each row's code, given that of each distinct value and that of a missing value."""
        if isinstance(codes, list) and of_missing == -1 and codes == list(range(len(codes))):
            return self.indices
        return np.append(codes, of_missing).astype(np.int16)[self.indices]


def as_typed(numbers: Array) -> Array:
    """Undo float32's rounding, so that its 0.7 falls into the same bin as a double's."""
    with np.errstate(all="ignore"):
        scale = 10 ** (_FLOAT32_DIGITS - 1 - np.floor(np.log10(np.abs(numbers))))
        shortened = np.rint(numbers * scale) / scale
        return np.where(shortened.astype(np.float32) == numbers, shortened, numbers)


def factorize(name: Hashable, values: Any) -> Cells:
    if isinstance(values, pd.Categorical):
        return Cells(
            values.codes, list(map(plain, values.categories.to_numpy(object))), values.dtype
        )
    if isinstance(values.dtype, pd.ArrowDtype) and re.search("dictionary|view", str(values.dtype)):
        values = np.array(values.__arrow_array__().to_pylist(), object)  # pandas cannot hash these
    try:
        is_text = isinstance(values.dtype, pd.StringDtype)
        indices, found = values.factorize() if is_text else pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"Column {name!r} cannot be encoded ({error}): every argument must be a string, "
            "a number or another hashable value."
        ) from error
    if is_text:  # pandas's general way takes longer than the rest of a short column's reading
        is_arrow = values.dtype.storage != "python"
        return Cells(
            indices, found.__arrow_array__().to_pylist() if is_arrow else list(found), values.dtype
        )
    if found.dtype.kind not in "biuf":
        distinct = list(found) if found.dtype.kind in "mM" else found.tolist()
        return Cells(indices, list(map(plain, distinct)), values.dtype)
    numbers = np.asarray(found)
    if found.dtype.kind == "f" and np.isnan(numbers).any():  # Arrow keeps NaN apart from null
        return factorize(name, np.append(numbers, np.nan).astype(numbers.dtype)[indices])
    return Cells(indices, found.tolist(), values.dtype)
