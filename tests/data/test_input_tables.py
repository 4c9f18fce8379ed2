import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from builders import edges, every_dag_learner, every_learner, learner, skeleton, with_holes
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skbn import BayesianNetworkClassifier, MarkovBlanketSelector, metrics

FORMS = {
    "object": lambda f: f.astype(object),
    "string": lambda f: f.astype("string[python]"),
    "category": lambda f: f.astype("category"),
    "bool": lambda f: f == "yes",
    "boolean": lambda f: (f == "yes").astype("boolean"),
    "Int64": lambda f: (f == "no").astype("Int64"),
    "arrow": lambda f: f.astype(pd.ArrowDtype(pa.string())),
    "arrow dictionary": lambda f: f.astype(pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    "arrow floats": lambda f: (f == "no").astype(float).astype("float64[pyarrow]"),
    "codes": lambda f: (f == "yes") * 1001 - 1,
    "floats": lambda f: (f == "yes") * 10.0,
    "sparse floats": lambda f: ((f == "yes") * 1.0).astype(pd.SparseDtype(float, 0.0)),
    "dates": lambda f: (f == "yes").astype(int).apply(pd.to_datetime, unit="D"),
    "mixed": lambda f: f.assign(tub=f["tub"] == "yes", lung=(f["lung"] == "no") * 1.0),
    "array": lambda f: f.to_numpy(str),
    "lists": lambda f: f.to_numpy().tolist(),
    "polars": pl.from_pandas,
    "polars enum": lambda f: pl.from_pandas(f).cast(pl.Enum(["yes", "no"])),
    "polars categorical": lambda f: pl.from_pandas(f).cast(pl.Categorical),
    "arrow table": pa.Table.from_pandas,
}
supervised = pytest.mark.parametrize("wrapper", [BayesianNetworkClassifier, MarkovBlanketSelector])


@every_learner
def test_every_form_of_a_table_gives_the_same_model(kind, asia):
    expected = learner(kind).fit(asia)
    for form, convert in FORMS.items():
        fitted = learner(kind).fit(convert(asia))
        name = dict(zip(fitted.network_.nodes, asia, strict=True))
        renamed = [(name[a], name[b]) for a, b in edges(fitted)]
        assert metrics.cpdag(renamed) == metrics.cpdag(expected), form
        assert fitted.score_ == pytest.approx(expected.score_), form
        assert fitted.score(convert(asia)) == pytest.approx(expected.score(asia)), form


@every_learner
@pytest.mark.parametrize(
    "labels", [[0, 1, 2], ["blood pressure", "größe", "a,b"], [1, "1", (2, 3)]]
)
def test_nodes_keep_their_labels_and_columns_their_order(kind, labels, asia):
    frame = asia[["lung", "either", "xray"]].set_axis(pd.Index(labels, tupleize_cols=False), axis=1)
    fitted = learner(kind).fit(frame)
    assert [(node, type(node)) for node in fitted.dag_.nodes] == [(v, type(v)) for v in labels]
    assert np.isfinite(fitted.score(frame))
    with pytest.raises(ValueError, match="same order"):
        fitted.score(frame.iloc[:, ::-1])


@every_learner
@pytest.mark.parametrize("holes", [False, True])
def test_layout_and_threads_do_not_change_the_graph(kind, holes, child):
    frame = child.assign(twin=child["Sick"], mirror=child["Sick"].to_numpy()[::-1])
    frame = with_holes(frame) if holes else frame
    shuffled = frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert edges(learner(kind, n_jobs=2).fit(shuffled)) == edges(learner(kind).fit(frame))


def test_rows_come_back_in_input_order(asia):
    fitted = learner("ekga").fit(asia)
    shuffled = with_holes(asia).sample(frac=1, random_state=0)
    expected = fitted.score_samples(with_holes(asia))[shuffled.index]
    np.testing.assert_allclose(fitted.score_samples(shuffled.set_axis([7] * len(asia))), expected)


@every_learner
def test_constant_and_blank_columns_are_isolated(kind, child):
    plain = learner(kind).fit(child)
    half = np.where(np.arange(len(child)) % 2, "x", None)
    frame = child.assign(flat="x", blank=np.nan, half=half)
    fitted = learner(kind).fit(frame)
    assert edges(fitted) == edges(plain)
    assert list(fitted.dag_.nodes) == list(frame)
    assert fitted.score_ == pytest.approx(plain.score_)
    assert fitted.score_samples(frame.assign(blank=1.0)) == pytest.approx(
        plain.score_samples(child)
    )


@every_learner
def test_a_copied_column_is_joined_to_its_original(kind, asia):
    fitted = learner(kind).fit(asia.assign(twin=asia["smoke"]))
    assert frozenset(("smoke", "twin")) in skeleton(fitted)
    assert np.isfinite(fitted.score_)


@every_learner
def test_an_unseen_value_counts_as_unobserved(kind, asia):
    fitted, rows = learner(kind).fit(asia), asia.head(20)
    marginal = np.logaddexp(*(fitted.score_samples(rows.assign(either=v)) for v in ("yes", "no")))
    for value in "green", None:
        np.testing.assert_allclose(fitted.score_samples(rows.assign(either=value)), marginal)


@every_learner
def test_a_declared_state_is_in_the_tables_and_the_score(kind, asia):
    states = ["yes", "no", "maybe"]
    fitted = learner(kind).fit(asia.astype({"smoke": pd.CategoricalDtype(states)}))
    assert (fitted.network_.table("smoke")["maybe"] > 0).all()
    assert fitted.score_ == pytest.approx(
        metrics.structure_score(fitted, asia, categories={"smoke": states})
    )
    assert fitted.score_ != pytest.approx(metrics.structure_score(fitted, asia))
    assert learner(kind, categories={"smoke": states}).fit(asia).score_ == pytest.approx(
        fitted.score_
    )
    with pytest.raises(ValueError, match="'smoke' holds 'no'"):
        learner(kind, categories={"smoke": ["yes"]}).fit(asia)


@every_learner
def test_all_spellings_of_missing_are_one(kind, asia):
    frame = asia.astype(object)
    frame.loc[:2, "smoke"] = [None, np.nan, pd.NA]
    before = frame.copy()
    assert learner(kind).fit(frame).network_.states["smoke"] == ("no", "yes")
    assert learner(kind, missing="category").fit(frame).network_.states["smoke"] == (
        "no",
        "yes",
        None,
    )
    with pytest.raises(ValueError, match="'smoke' has missing"):
        learner(kind, missing="error").fit(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_masked_cells_and_nan_among_text_are_missing():
    masked = np.ma.masked_equal([[0, 1], [1, 9], [0, 0]], 9)
    assert learner("ekga").fit(masked).network_.states["x1"] == (0, 1)
    assert learner("ekga").fit([["a", 1], [np.nan, 2], ["b", 1]]).network_.states == {
        "x0": ("a", "b"),
        "x1": (1, 2),
    }


BAD_TABLES = [
    (pd.DataFrame([[0, 1], [1, 0]], columns=["age", "age"]), "'age'"),
    (pd.DataFrame({"a": ["x", 1.5]}), "'a' holds 1.5.*read as categories"),
    (pd.DataFrame({"a": [0.5, np.inf]}), "'a' holds inf"),
    (pd.DataFrame({"a": [Decimal(0), Decimal("Infinity")]}), "'a' holds inf"),
    (pl.DataFrame({"a": [0, 1]}).lazy(), "Collect"),
    (pl.DataFrame({"a": [[1], [2]]}), "'a'"),
    (pd.DataFrame({"a": [0, np.inf]}), "'a' holds inf"),
    (pd.DataFrame({"a": [[1], [2]]}), "'a'"),
    (sparse.eye(2).tocsr(), "sparse.*n_bins"),
    (pd.DataFrame({"a": []}), "no rows"),
    (pd.DataFrame(index=[0, 1]), "no columns"),
    (np.zeros(2), "2D array"),
]


@every_learner
@pytest.mark.parametrize(("table", "message"), BAD_TABLES)
def test_a_bad_table_is_refused_and_changes_nothing(kind, table, message, asia):
    estimator = learner(kind)
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(table)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    score = estimator.fit(asia.head(50)).score(asia)
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(table)
    assert estimator.score(asia) == score


@supervised
@pytest.mark.parametrize(("table", "message"), BAD_TABLES)
def test_supervised_estimators_refuse_the_same_tables(wrapper, table, message):
    estimator = wrapper()
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(table, [0, 1])
    assert vars(estimator) == vars(wrapper())


@supervised
def test_supervised_estimators_take_every_form(wrapper, asia):
    y = np.where(asia["either"] == "yes", asia["bronc"], asia["dysp"])
    results = []
    for convert in FORMS.values():
        fitted = wrapper(random_state=0).fit(convert(asia), y)
        if wrapper is MarkovBlanketSelector:
            assert np.shape(fitted.transform(convert(asia))) == (len(y), fitted.support_.sum())
            results.append(fitted.support_)
        else:
            results.append(fitted.predict_proba(convert(asia)))
    for result in results:
        np.testing.assert_allclose(result, results[0])


@supervised
def test_supervised_estimators_notice_reordered_integer_labels(wrapper, asia):
    X = asia.drop(columns="dysp").set_axis(range(7), axis=1)
    fitted = wrapper().fit(X, asia["dysp"])
    with pytest.raises(ValueError, match="same order"):
        getattr(fitted, "predict" if hasattr(fitted, "predict") else "transform")(X.iloc[:, ::-1])


@every_learner
def test_one_row_or_one_column_gives_no_edges(kind, asia):
    for frame in (
        asia.head(1),
        asia.head(1).astype(pd.CategoricalDtype(["yes", "no"])),
        asia[["smoke"]],
    ):
        fitted = learner(kind).fit(frame)
        assert (list(fitted.dag_.nodes), edges(fitted)) == (list(frame), set())
        assert np.isfinite(fitted.score(frame))


@every_dag_learner
def test_memory_follows_the_rows_not_the_states(kind):
    frame = pd.DataFrame(np.random.default_rng(0).integers(50, size=(1000, 12)))
    estimator = learner(kind, max_parents=8, required_edges=[(parent, 0) for parent in range(1, 9)])
    estimator.fit(frame.head(30)).score(frame.head(60))
    tracemalloc.start()
    scores = (
        estimator.fit(frame).score_samples(frame),
        estimator.score_samples(frame.iloc[:50].mask(frame == 7)),
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(np.isfinite(own).all() for own in scores)
    assert peak < 100e6
