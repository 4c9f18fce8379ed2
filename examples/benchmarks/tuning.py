"""What a grid search gains over the same estimator untuned, on rows that neither has seen."""

import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP, load_tables

from skbn import BayesianNetworkClassifier, EKGABNStructureEstimator, KernelICA, datasets, metrics

SMALL = {"alarm": 1000, "child": 1000, "hailfinder": 1000, "hepar2": 1000, "insurance": 1000}
LARGE = {"andes": 300, "pigs": 300, "link": 500, "munin1": 500}
TABLES = "breast_cancer digits wine diabetes glass heart ionosphere sonar adult bank churn credit_g"
TABLES += " hr magic phoneme satellite segment titanic"
TIE = 0.01  # in nats per row
FOLDS = KFold(3, shuffle=True, random_state=0)


def summarise(gains: Iterable[float]) -> dict[str, Any]:
    found = np.array(list(gains))
    counts = (found > TIE).sum(), (abs(found) <= TIE).sum(), (found < -TIE).sum()
    return {"mean gain": found.mean(), "wins, ties, losses": ", ".join(map(str, counts))}


def tune_on_networks(learner: Any, grid: dict, sizes: dict[str, int], quick: bool) -> dict:
    records = []
    for (name, n_rows), seed in (
        [(("child", 200), 0)] if quick else product(sizes.items(), range(3))
    ):
        frame, truth = datasets.sample_network(name, n_rows + 5000, random_state=seed)
        train, test = frame[:n_rows], frame[n_rows:]
        search = GridSearchCV(learner, grid, cv=FOLDS)
        untuned, tuning = measure(learner.fit, train), measure(search.fit, train)
        gain = search.score(test) - learner.score(test)
        f1s = metrics.cpdag_f1(truth, learner), metrics.cpdag_f1(truth, search.best_estimator_)
        records.append([gain, *f1s, untuned.seconds, tuning.seconds])
    labels = "CPDAG F1", "tuned", "seconds", "seconds to tune"
    means = dict(zip(labels, np.mean(records, axis=0)[1:], strict=True))
    return {"grid": ", ".join(grid)} | summarise(gain for gain, *_ in records) | means


def default(options: Namespace) -> Iterator[dict]:
    """The default search, on networks of 20 to 70 variables"""
    for grid in (
        {"population_size": [4, 10, 30], "n_iter_no_change": [3, 10]},
        {"tournament_size": [2, 4], "elite_threshold": [0.2, 0.5, 0.9]},
        {"max_parents": [2, 4], "arc_penalty": [0, "auto"]},
    ):
        yield tune_on_networks(EKGABNStructureEstimator(random_state=0), grid, SMALL, options.quick)


def paper(options: Namespace) -> Iterator[dict]:
    """The published algorithm, on the same networks"""
    learner = EKGABNStructureEstimator.paper(random_state=0)
    grids = [
        {"tournament_size": [2, 4, 8], "elite_threshold": [0.5, 0.9]},
        {"population_size": [100, 300], "n_generations": [100, 300]},
        {"ci_threshold": [1e-6, 0.01, 0.2]},
    ]
    for grid in grids[-1:] if options.quick else grids:
        yield tune_on_networks(learner, grid, SMALL, options.quick)


def large(options: Namespace) -> Iterator[dict]:
    """The default search, on networks of 186 to 724 variables"""
    for name, n_rows in list(LARGE.items())[: 1 if options.quick else None]:
        learner = EKGABNStructureEstimator(random_state=0)
        grid = {"population_size": [10, 30], "n_iter_no_change": [3, 10]}
        yield {"network": name} | tune_on_networks(learner, grid, {name: n_rows}, options.quick)


def timed(options: Namespace) -> Iterator[dict]:
    """Both searches with one second for a fit, on the same large networks"""
    shared = {"max_time": 0.01 if options.quick else 1, "random_state": 0}
    shared |= {"n_generations": 10**6, "n_iter_no_change": None}
    for label, learner, sizes in [
        ("default", EKGABNStructureEstimator(**shared), [2, 10, 50]),
        ("paper()", EKGABNStructureEstimator.paper(**shared), [10, 30, 100]),
    ]:
        grid = {"population_size": sizes}
        yield {"learner": label} | tune_on_networks(learner, grid, LARGE, options.quick)


def tune_on_tables(model: Any, grid: Any, options: Namespace, numeric: bool = False) -> dict:
    """A structure learner gets the class as one more column, and is judged by its likelihood."""
    warnings.simplefilter("ignore")
    gains, is_learner = [], isinstance(model, EKGABNStructureEstimator)
    scoring = None if is_learner else "neg_log_loss"
    judge = (lambda fitted, X, y: fitted.score(X)) if is_learner else get_scorer(scoring)
    for X, y in load_tables(["iris"] if options.quick else TABLES.split(), options.data).values():
        if numeric:
            X = pd.get_dummies(X).fillna(X.median(numeric_only=True)).astype(float)
        X, y = (X.assign(label=y.astype("category")) if is_learner else X)[:2000], y[:2000]
        X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
        search = GridSearchCV(model, grid, scoring=scoring, cv=FOLDS if is_learner else 3)
        tuned, untuned = search.fit(X_train, y_train), model.fit(X_train, y_train)
        gains.append(judge(tuned, X_test, y_test) - judge(untuned, X_test, y_test))
    return {"grid": ", ".join(grid)} | summarise(gains) | {"median gain": np.median(gains)}


def tables(options: Namespace) -> Iterator[dict]:
    """The learner's log-likelihood on real tables"""
    learner = EKGABNStructureEstimator(random_state=0)
    yield tune_on_tables(learner, {"continuous_model": ["auto", "bins"]}, options)


def classifier(options: Namespace) -> Iterator[dict]:
    """The network classifier's log loss on real tables"""
    grid = {"structure__continuous_model": ["auto", "bins"], "augmented": ["auto", False]}
    yield tune_on_tables(BayesianNetworkClassifier(random_state=0), grid, options)


def kernel(options: Namespace) -> Iterator[dict]:
    """The log loss of KernelICA and GaussianNB on real tables"""
    grid = {"kernelica__gamma": [None, 0.01, 0.1], "kernelica__n_components": ["auto", 5, 30]}
    for contrast in "skew", "conditional":
        pipeline = make_pipeline(KernelICA(contrast=contrast, random_state=0), GaussianNB())
        yield {"contrast": contrast} | tune_on_tables(pipeline, grid, options, numeric=True)


if __name__ == "__main__":
    parts = default, paper, large, timed, tables, classifier, kernel
    run_parts(__doc__, {part.__name__: part for part in parts}, FOLDER_HELP)
