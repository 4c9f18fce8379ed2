"""Measure the kernel features and the network classifier beside scikit-learn's alternatives."""

import tracemalloc
import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_classification
from sklearn.decomposition import FastICA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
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


def ten(options: Namespace) -> Iterator[dict]:
    """Accuracy over five folds of at most 900 rows of ten tables, and seconds for one fit"""
    names = sorted([*PAPER_TABLES, "digits", "glass", "iris", "letter", "wine"])
    tables = {}
    for name, (X, y) in load_tables(names, options.data, options.quick).items():
        rows = np.random.default_rng(0).permutation(len(y))[: 150 if options.quick else 900]
        tables[name] = X.to_numpy(float)[rows], y.to_numpy()[rows]
    cv = StratifiedKFold(2 if options.quick else 5, shuffle=True, random_state=1)
    for name, model in (MODELS | {"default SVC": make_pipeline(StandardScaler(), SVC())}).items():
        scoring = ["accuracy", "neg_log_loss"] if hasattr(model, "predict_proba") else ["accuracy"]
        runs = [cross_validate(model, *own, cv=cv, scoring=scoring) for own in tables.values()]
        scores = [run["test_accuracy"].mean() for run in runs]
        loss = -np.mean([run.get("test_neg_log_loss", np.nan) for run in runs])
        row = {"model": name} | dict(zip(tables, scores, strict=True))
        yield row | {"mean": np.mean(scores), "log loss": loss}
    timed = {"conditional": MODELS["KernelICA, conditional"], "grid-searched SVC": TUNED_SVC}
    for name, model in {} if options.quick else timed.items():
        seconds = {table: measure(model.fit, *own).seconds for table, own in tables.items()}
        yield {"model": f"seconds: {name}"} | seconds | {"mean": "", "log loss": ""}


def letter(options: Namespace) -> Iterator[dict]:
    """20 components of 10,000 rows of Letter, tested on the other 10,000"""
    for X, y in load_tables(["letter"], options.data, options.quick).values():
        X, y, ours = X.to_numpy(float), y.to_numpy(), KernelICA(20, random_state=0)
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
    parts = {part.__name__: part for part in (ten, accuracy, letter, growth, unmixing, categorical)}
    run_parts(__doc__, parts, FOLDER_HELP)
