"""Measure what the estimators give with no arguments, on real tables."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from additive import as_codes, learner, load, with_mean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP

from skbn import BayesianNetworkClassifier

THIRTEEN = (
    "adult bank credit_g churn titanic credit_default hr spambase phoneme segment satellite magic "
    "mammography"
)
NINETEEN = f"{THIRTEEN} abalone ames california concrete diamonds insurance"


def make_logistic():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    prepared = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(prepared, LogisticRegression(max_iter=1000))


def classifier(options: Namespace) -> Iterator[dict]:
    """The classifier, over three folds of the first 3,000 rows"""

    def score(name: str, frame: pd.DataFrame) -> dict:
        X, y, row = frame.iloc[:, :-1], frame.iloc[:, -1], {"table": name}
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        for label, model, given in (
            ("skbn", BayesianNetworkClassifier(random_state=0), X),
            ("bins", BayesianNetworkClassifier(learner("bins")), X),
            ("logistic", make_logistic(), X),
            ("boosting", HistGradientBoostingClassifier(random_state=0), as_codes(X)),
        ):
            run = cross_validate(model, given, y, cv=folds, scoring=["accuracy", "neg_log_loss"])
            row[f"{label}: accuracy"] = run["test_accuracy"].mean()
            row[f"{label}: log loss"] = -run["test_neg_log_loss"].mean()
            if label == "skbn":
                row["seconds"] = run["fit_time"].mean()
        return row

    return with_mean(score(*item) for item in load(THIRTEEN, options).items())


def likelihood(options: Namespace) -> Iterator[dict]:
    """Nats for each row in the last quarter of the first 4,000, after a fit to the others"""
    for name, frame in load(NINETEEN, options, 4000).items():
        known, held_out = frame[: len(frame) * 3 // 4], frame[len(frame) * 3 // 4 :]
        yield {"table": name} | {m: learner(m).fit(known).score(held_out) for m in ("auto", "bins")}


def questions(options: Namespace) -> Iterator[dict]:
    """The default network of each whole table, asked ten times given three values of a row"""
    for name, frame in load(NINETEEN, options, None).items():
        network, rng = learner("auto").fit(frame).network_, np.random.default_rng(0)
        tables, drawn = network.discretize(), network.sample(40_000, 1)
        of_marginals = [
            np.abs(shares - count_states(drawn[node], tables, node)).max()
            for node, shares in tables.posteriors().items()
        ]
        seconds, errors = [], []
        for place in rng.integers(len(frame), size=10):
            known = frame[network.nodes].iloc[place].dropna()
            evidence = known[rng.choice(known.index, 3, replace=False)].to_dict()
            run, exact = measure(network.posteriors, evidence), tables.posteriors(evidence)
            seconds.append(run.seconds)
            asked = run.result.keys() & network.states.keys()
            errors += [np.abs(run.result[node] - exact[node]).max() for node in asked]
        yield {
            "table": name,
            "median seconds": np.median(seconds),
            "most seconds": max(seconds),
            "summary": measure(network.summary).seconds,
            "edges kept": f"{len(tables.edges)} of {len(network.edges)}",
            "worst marginal": max(of_marginals),
            "mean error": np.mean(errors) if errors else "",
            "worst error": max(errors, default=""),
        }


def count_states(drawn: pd.Series, tables, node: str) -> np.ndarray:
    if node in tables.bin_edges:
        return np.histogram(drawn, tables.bin_edges[node])[0] / len(drawn)
    shares = drawn.value_counts(normalize=True, dropna=False)
    return shares.reindex([np.nan if s is None else s for s in tables.states[node]]).to_numpy()


if __name__ == "__main__":
    parts = classifier, likelihood, questions
    run_parts(__doc__, {part.__name__: part for part in parts}, FOLDER_HELP)
