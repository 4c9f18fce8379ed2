"""Measure how good the learned probabilities are, and the confidence in edges."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_validate
from support.measure import measure, run_parts
from support.tables import EIGHT_NETWORKS, load_tables

from skbn import (
    BayesianNetworkClassifier,
    BootstrapStructureEstimator,
    EKGABNStructureEstimator,
    datasets,
)
from skbn.exceptions import SkbnWarning

SETTINGS = {"default": {}, "BDeu throughout": {"criterion": "bdeu", "smoothing": "bdeu"}}


def ekga(**parameters) -> EKGABNStructureEstimator:
    return EKGABNStructureEstimator(random_state=0, **parameters)


def classifier(options: Namespace) -> Iterator[dict]:
    """The network classifier: accuracy / log loss over five folds, with five bins"""
    names = ["house_votes", "diabetes", "heart", "breast_cancer"]
    tables = load_tables(names, options.data and options.data / "uci", options.quick)
    X = datasets.sample_network("alarm", 2000, random_state=0)[0]
    y = X.pop("HYPOVOLEMIA")
    noise = pd.Categorical(np.random.default_rng(0).integers(1000, size=len(X)))
    tables |= {"alarm": (X, y), "alarm + noise": (X.assign(noise=noise), y)}
    folds = StratifiedKFold(2 if options.quick else 5, shuffle=True, random_state=41)
    for name, settings in SETTINGS.items():
        learner = ekga(n_bins=5, missing="category", **settings)
        row = {"settings": name}
        for table, (X, y) in tables.items():
            model, scoring = BayesianNetworkClassifier(learner), ["accuracy", "neg_log_loss"]
            means = pd.DataFrame(cross_validate(model, X, y, cv=folds, scoring=scoring)).mean()
            row[table] = f"{means['test_accuracy']:.3f} / {-means['test_neg_log_loss']:.3f}"
        yield row


def density(options: Namespace) -> Iterator[dict]:
    """Held-out log-likelihood per row (and seconds to fit), with max_parents=8"""
    if options.data is None:
        print("Skipping the density tables: they need --data.")
        return
    for name, settings in SETTINGS.items():
        row = {"settings": name}
        for table in "nltcs", "plants", "jester", "accidents":
            train, test = (
                pd.read_csv(options.data / "density" / f"{table}-{part}.csv.gz")
                for part in ("train", "test")
            )
            fitted, seconds, _ = measure(ekga(max_parents=8, **settings).fit, train)
            row[table] = f"{fitted.score(test):.2f} ({seconds:.1f})"
        yield row


def edges(options: Namespace) -> Iterator[dict]:
    """Edge strengths from 50 resamples: means over eight networks and two samples of each"""
    n_resamples, networks = (3, ["sachs"]) if options.quick else (50, EIGHT_NETWORKS)
    bootstrap = BootstrapStructureEstimator(n_resamples=n_resamples, random_state=0)
    for n_rows in 200, 1000:
        results = []
        for network in networks:
            for seed in range(2):
                frame, truth = datasets.sample_network(network, n_rows, seed)
                votes = bootstrap.fit(frame).edge_strength_.itertuples()
                strengths = {frozenset((v.source, v.target)): v.strength for v in votes}
                true_pairs = set(map(frozenset, truth.edges))
                pairs = list(map(frozenset, combinations(frame, 2)))
                precision = average_precision_score(
                    [pair in true_pairs for pair in pairs], [strengths.get(p, 0) for p in pairs]
                )
                kept = set(map(frozenset, bootstrap.network_.edges))
                results.append((precision, len(kept & true_pairs), len(kept - true_pairs)))
        labels = ["average precision", "true edges kept", "false edges kept"]
        yield {"rows": n_rows} | dict(zip(labels, np.mean(results, axis=0), strict=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore", SkbnWarning)
    parts = {part.__name__: part for part in (classifier, density, edges)}
    run_parts(__doc__, parts, "a folder with uci/NAME.csv and density/NAME-{train,test}.csv.gz")
