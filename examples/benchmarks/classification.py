"""Measure the kernel features and the network classifier beside scikit-learn's alternatives."""

import tracemalloc
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP, PAPER_TABLES, load_tables

from skbn import BayesianNetworkClassifier, ClassConditionalICA, KernelFisherDiscriminant, KernelICA

MODELS = {
    "GaussianNB": GaussianNB(),
    "KernelICA": make_pipeline(KernelICA(random_state=0), GaussianNB()),
    "KernelICA, conditional": make_pipeline(
        KernelICA(contrast="conditional", random_state=0), GaussianNB()
    ),
    "KernelFisherDiscriminant": make_pipeline(
        KernelFisherDiscriminant(random_state=0), GaussianNB()
    ),
    "ClassConditionalICA": ClassConditionalICA(random_state=0),
}
ENCODER = make_column_transformer(
    (
        make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
        make_column_selector(dtype_include="number"),
    ),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
ON_NUMBERS = MODELS | {"default SVC": make_pipeline(StandardScaler(), SVC())}
ON_MIXED = {
    name: make_pipeline(ENCODER, model) for name, model in (MODELS | {"default SVC": SVC()}).items()
}
THREE_FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
CHOSE_DEFAULTS = ["adult", "credit_g", "hr", "mammography", "phoneme", "segment"]
KEPT_APART = ["bank", "churn", "credit_default", "magic", "satellite", "spambase", "titanic"]
TUNED_SVC = GridSearchCV(
    make_pipeline(StandardScaler(), SVC()),
    {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1, 1]},
    cv=StratifiedKFold(shuffle=True, random_state=0),
)


def folds(options: Namespace, n_repeats: int = 3) -> RepeatedStratifiedKFold:
    n_splits, n_repeats = (2, 1) if options.quick else (10, n_repeats)
    return RepeatedStratifiedKFold(n_splits=n_splits, n_repeats=n_repeats, random_state=0)


def accuracy(options: Namespace) -> Iterator[dict]:
    """Accuracy over 3 × 10 folds (the SVC: 10), with means over the paper's five tables"""
    tables = load_tables([*PAPER_TABLES, "glass"], options.data, options.quick)
    warnings.filterwarnings("ignore", "The least populated class")
    warnings.filterwarnings("error", category=ConvergenceWarning)  # so a table means all converged
    for name, model in (MODELS | {"grid-searched SVC": TUNED_SVC}).items():
        row, means = {"model": name}, []
        for table, (X, y) in tables.items():
            scoring = ["accuracy", "roc_auc", "neg_log_loss"][
                : 1 if table == "glass" else 2 if model is TUNED_SVC else 3
            ]
            cv = folds(options, 1 if model is TUNED_SVC else 3)
            scores = cross_validate(
                model, X.to_numpy(float), y.to_numpy(), cv=cv, scoring=scoring, error_score="raise"
            )
            row[table] = scores["test_accuracy"].mean()
            if table != "glass":
                keys = "test_accuracy", "test_roc_auc", "test_neg_log_loss", "fit_time"
                means.append([abs(np.mean(scores.get(key, np.nan))) for key in keys])
        yield row | dict(
            zip(["accuracy", "AUC", "log loss", "fit seconds"], np.mean(means, axis=0), strict=True)
        )
    warnings.filterwarnings("default", category=ConvergenceWarning)


def compare(
    tables: dict, models: dict, cv: StratifiedKFold, groups: dict[str, list[str]]
) -> Iterator[dict]:
    """Yield each table's accuracy / log loss, and then their means over each group of tables."""
    warnings.filterwarnings("ignore", "The least populated class")
    found = {}
    for table, (X, y) in tables.items():
        found[table] = []
        for model in models.values():
            scoring = ["accuracy", "neg_log_loss"][: 2 if hasattr(model, "predict_proba") else 1]
            run = cross_validate(model, X, y, cv=cv, scoring=scoring, error_score="raise")
            loss = -np.mean(run.get("test_neg_log_loss", np.nan))
            found[table].append([run["test_accuracy"].mean(), loss])
        yield format_scores(table, found[table])
    for group, names in groups.items():
        if scores := [found[name] for name in names if name in found]:
            yield format_scores(f"**{group}**", np.mean(scores, axis=0))


def format_scores(table: str, scores: list | np.ndarray) -> dict:
    cells = (f"{right:.3f} / {loss:.2f}".removesuffix(" / nan") for right, loss in scores)
    return {"table": table} | dict(zip(ON_NUMBERS, cells, strict=True))


def load_ten(options: Namespace) -> dict:
    names = sorted([*PAPER_TABLES, "digits", "glass", "iris", "letter", "wine"])
    tables = {}
    for name, (X, y) in load_tables(names, options.data, options.quick).items():
        rows = np.random.default_rng(0).permutation(len(y))[: 150 if options.quick else 900]
        tables[name] = X.iloc[rows], y.iloc[rows]
    return tables


def load_first_rows(names: list[str], folder: Path | None) -> dict:
    tables = load_tables(names, folder, offline=True)
    return {name: (X.iloc[:3000], y.iloc[:3000]) for name, (X, y) in tables.items()}


def ten(options: Namespace) -> Iterator[dict]:
    """Accuracy / log loss over five folds of at most 900 rows of ten numeric tables"""
    tables = load_ten(options)
    cv = StratifiedKFold(2 if options.quick else 5, shuffle=True, random_state=1)
    return compare(tables, ON_NUMBERS, cv, {"mean": list(tables)})


def thirteen(options: Namespace) -> Iterator[dict]:
    """Accuracy / log loss over three folds of the first 3,000 rows of thirteen mixed tables"""
    tables = load_first_rows([*CHOSE_DEFAULTS, *KEPT_APART], options.data)
    groups = {"first six": CHOSE_DEFAULTS, "last seven": KEPT_APART, "mean": list(tables)}
    return compare(tables, ON_MIXED, THREE_FOLDS, groups)


def others(options: Namespace) -> Iterator[dict]:
    """The same for every table in the folder "others" of the data"""
    folder = options.data and options.data / "others"
    names = sorted(path.stem for path in folder.glob("*.csv")) if folder else []
    return compare(load_first_rows(names, folder), ON_MIXED, THREE_FOLDS, {"mean": names})


def speed(options: Namespace) -> Iterator[dict]:
    """Seconds for one fit on each of the ten and the thirteen tables"""
    tables = load_ten(options) | load_first_rows([*CHOSE_DEFAULTS, *KEPT_APART], options.data)
    timed = {"conditional": MODELS["KernelICA, conditional"], "grid-searched SVC": TUNED_SVC}
    for table, (X, y) in list(tables.items())[: 1 if options.quick else None]:
        encoded = ENCODER.fit_transform(X)
        times = {name: measure(model.fit, encoded, y).seconds for name, model in timed.items()}
        yield {"table": table} | times


def letter(options: Namespace) -> Iterator[dict]:
    """20 components of 10,000 rows of Letter, tested on the other 10,000"""
    for X, y in load_tables(["letter"], options.data, options.quick).values():
        X, y = X.to_numpy(float), y.to_numpy()
        ours = KernelICA(20, output_distribution=None, random_state=0)
        pca = KernelPCA(
            20,
            kernel="rbf",
            gamma=ours.fit(X[:10_000]).gamma_,
            eigen_solver="arpack",
            random_state=0,
        )
        theirs = make_pipeline(StandardScaler(), pca, FastICA(random_state=0))
        for name, transformer in ("KernelICA", ours), ("KernelPCA + FastICA", theirs):
            features, seconds, _ = measure(transformer.fit_transform, X[:10_000])
            tracemalloc.start()  # resident memory would hide what the allocator reuses
            transformer.fit_transform(X[:10_000])
            megabytes = tracemalloc.get_traced_memory()[1] >> 20
            tracemalloc.stop()
            score = (
                GaussianNB()
                .fit(features, y[:10_000])
                .score(transformer.transform(X[10_000:]), y[10_000:])
            )
            yield {"transformer": name, "seconds": seconds, "MB": megabytes, "accuracy": score}


def growth(options: Namespace) -> Iterator[dict]:
    """Fit and transform, or predict, on 16 columns: seconds / MB beyond the input"""
    for n_rows in [1600] if options.quick else [100_000, 1_000_000]:
        X, y = make_classification(n_rows, 16, n_informative=8, random_state=0)
        runs = {
            "KernelICA": measure(KernelICA(random_state=0).fit_transform, X)[1:],
            "KernelICA, conditional": measure(
                KernelICA(contrast="conditional", random_state=0).fit_transform, X, y
            )[1:],
            "KernelFisherDiscriminant": measure(
                KernelFisherDiscriminant(random_state=0).fit_transform, X, y
            )[1:],
            "ClassConditionalICA": measure(
                lambda X, y: ClassConditionalICA(random_state=0).fit(X, y).predict(X), X, y
            )[1:],
        }
        yield {"rows": f"{n_rows:,}"} | {
            name: f"{s:.1f} / {mb:.0f}" for name, (s, mb) in runs.items()
        }


def unmixing(options: Namespace) -> Iterator[dict]:
    """Amari error on four sources with neither skew nor excess kurtosis, 2,000 rows, ten seeds"""
    for name, model in (
        ("HSIC", KernelICA(kernel="linear", contrast="hsic")),
        ("FastICA", FastICA()),
    ):
        errors = []
        for seed in range(1 if options.quick else 10):
            rng = np.random.default_rng(seed)
            sources = rng.choice([-1, 0, 0, 0, 0, 1], (2000, 4)) * 3**0.5 + rng.normal(
                0, 0.5, (2000, 4)
            )
            found = model.set_params(random_state=seed).fit_transform(
                sources @ rng.normal(size=(4, 4))
            )
            gains = np.abs(np.linalg.lstsq(sources - sources.mean(axis=0), found)[0])
            errors.append(
                sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1)) / 24
            )
        yield {"method": name, "Amari error": np.mean(errors)}


def categorical(options: Namespace) -> Iterator[dict]:
    """Categorical tables: accuracy over 10 folds, and milliseconds to predict all complete rows"""
    for table, (X, y) in load_tables(["house_votes", "dna"], options.data, options.quick).items():
        codes = X.apply(lambda column: column.factorize(use_na_sentinel=False)[0])
        complete = codes[X.notna().all(axis=1)]
        for model, given in (
            (BayesianNetworkClassifier(random_state=0), X),
            (CategoricalNB(), codes),
        ):
            score = cross_validate(model, given, y, cv=folds(options, 1))["test_score"].mean()
            seconds = measure(model.fit(codes, y).predict_proba, complete, repeats=21).seconds
            yield {
                "table": table,
                "model": type(model).__name__,
                "accuracy": score,
                "ms": 1000 * seconds,
            }


if __name__ == "__main__":
    parts = ten, thirteen, others, accuracy, speed, letter, growth, unmixing, categorical
    run_parts(__doc__, {part.__name__: part for part in parts}, FOLDER_HELP)
