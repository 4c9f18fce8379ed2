"""Each library's frames, with the types that numpy would change."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from builders import learner

from skbn import MarkovBlanketSelector

pytestmark = pytest.mark.filterwarnings("error")
NOON = datetime.datetime(2024, 3, 1, 12)
COLUMNS = {
    "big": pd.array([2**53, 2**53 + 1, None], "Int64"),
    "unsigned": pd.array([2**64 - 1, 2**64 - 2, None], "UInt64"),
    "zoned": pd.to_datetime([NOON, NOON.replace(hour=13), None]).tz_localize("Asia/Tokyo"),
    "naive": pd.to_datetime([NOON, NOON.replace(hour=13), None]),
    "day": [datetime.date(2024, 3, 1), datetime.date(2024, 3, 2), None],
    "span": pd.to_timedelta([1, 2, None], unit="h"),
    "flag": pd.array([True, False, None], "boolean"),
    "text": pd.Series(["a", "b", None], dtype=object),
    "label": pd.Categorical(["a", "b", None]),
    "number": [0.5, 1.5, np.nan],
}


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pa.Table.from_pandas(frame),
        lambda frame: pa.Table.from_pandas(frame).replace_schema_metadata(),
        lambda frame: pa.RecordBatch.from_pandas(frame),
        lambda frame: pa.Table.from_pandas(frame.set_axis([9, 7, 8, 1])),
        lambda frame: frame.to_dict("series"),
    ],
    ids=["polars", "arrow", "bare arrow", "batch", "arrow with an index", "dict"],
)
def test_other_frames_give_the_states_that_pandas_gives(convert):
    frame = pd.DataFrame(COLUMNS).take([0, 0, 1, 2]).reset_index(drop=True)
    expected, fitted = (learner("k2", max_parents=0).fit(X) for X in (frame, convert(frame)))
    assert repr(fitted.network_.states) == repr(expected.network_.states)
    assert fitted.network_.states["big"] == (2**53, 2**53 + 1)
    np.testing.assert_allclose(fitted.score_samples(convert(frame)), expected.score_samples(frame))
    for name in COLUMNS:
        assert fitted.network_.query(
            "text" if name != "text" else "big", {name: frame[name][0]}
        ).any()


MIXED = [[0, "a", 0.5], [1, "b", 1.5], [0, "b", 0.5], [1, "a", 1.5]] * 10


@pytest.mark.parametrize(
    "X",
    [
        MIXED,
        dict(zip("pqr", zip(*MIXED, strict=True), strict=True)),
        pd.DataFrame(MIXED, columns=["p", 1, 2.5]),
        pd.DataFrame(MIXED, columns=list("pqr")).astype({"p": "Int64", "q": "category"}),
        pl.DataFrame(MIXED, list("pqr"), orient="row"),
        pa.Table.from_pandas(pd.DataFrame(MIXED, columns=list("pqr"))),
    ],
    ids=["rows", "dict", "mixed labels", "extension dtypes", "polars", "arrow"],
)
def test_the_selector_transforms_what_it_fits_and_keeps_the_values(X):
    y = [f"{row[0]}{row[1]}" for row in MIXED]
    names = list(learner("k2").fit(X).network_.nodes)
    structure = learner("k2", required_edges=[(name, "class") for name in names])
    selector = MarkovBlanketSelector(structure).fit(X, y)
    assert repr(selector.transform(X).tolist()) == repr(MIXED)
    assert selector.set_output(transform="pandas").transform(X).to_numpy().tolist() == MIXED
    assert list(map(list, selector.set_output(transform="polars").transform(X).rows())) == MIXED


def test_the_selector_returns_numbers_for_numeric_columns():
    X = pd.DataFrame({"a": pd.array([0, 1, None] * 20, "Int64"), "text": "x", "b": [0, 0, 1] * 20})
    selector = MarkovBlanketSelector(learner("k2", missing="category", order=["a", "text", "b"]))
    selected = selector.fit(X, [0, 1, 2] * 20).transform(X)
    assert selected.dtype == float
    np.testing.assert_array_equal(selected[:3], [[0, 0], [1, 0], [np.nan, 1]])
    assert selector.transform(X.fillna(0)).dtype == np.int64
