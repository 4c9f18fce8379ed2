"""Measure fits on tables as people bring them: with numbers, weights and missing values."""

import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from support.measure import measure, run_parts

from skbn import (
    BayesianNetworkClassifier,
    EKGABNStructureEstimator,
    FixedStructureEstimator,
    datasets,
    metrics,
)
from skbn.exceptions import MeasurementWarning, WeightWarning


def ekga(**parameters) -> EKGABNStructureEstimator:
    return EKGABNStructureEstimator(random_state=0, **parameters)


def scaled(weights):
    return weights * weights.sum() / (weights**2).sum()


def read(options: Namespace, name: str) -> pd.DataFrame | None:
    if options.data is None:
        print(f"Skipping {name}: it needs --data.")
        return None
    return pd.read_csv(next(options.data.glob(f"{name}.csv*")))


def nhanes(options: Namespace) -> Iterator[dict]:
    """NHANES with its survey weights; the larger tables draw its rows again"""
    if (frame := read(options, "nhanes")) is None:
        return
    raw = frame.pop("WTMEC2YR").to_numpy()
    cases = [
        (1, "none", None),
        (1, "survey", raw),
        (10, "survey", scaled(raw)),
    ]
    for times, name, weights in cases:
        learner = ekga(weighting="auto" if times == 1 else "counts")
        rows = np.arange(len(frame))
        if times > 1:
            rows = np.random.default_rng(0).choice(rows, times * len(rows))
        # Repeated rows are no further evidence, so the larger tables keep the total weight.
        weights = None if weights is None else weights[rows] / times
        fitted, seconds, megabytes = measure(learner.fit, frame.iloc[rows], None, weights)
        yield {
            "rows": f"{len(rows):,}",
            "weights": name,
            "seconds": seconds,
            "MB": f"{megabytes:.0f}",
            "edges": len(fitted.network_.edges),
            "P(diabetes)": fitted.network_.query("Diabetes")["Yes"],
        }


def penguins(options: Namespace) -> Iterator[dict]:
    """The species of penguins, over five repeats of five folds"""
    if (X := read(options, "penguins")) is None:
        return
    y, folds = X.pop("species"), RepeatedStratifiedKFold(n_repeats=5, random_state=0)
    models = {
        name: BayesianNetworkClassifier(ekga(continuous_model=name)) for name in ("auto", "bins")
    }
    yield {name: cross_val_score(model, X, y, cv=folds).mean() for name, model in models.items()}


def reading(options: Namespace) -> Iterator[dict]:
    """A fit without edges to text: ten columns of words, six of numbers and four of dates"""
    rng = np.random.default_rng(0)
    for n_rows in [1000] if options.quick else [10**4, 10**5, 10**6]:
        words = rng.choice(["yes", "Yes", "no", "maybe"], (10, n_rows))
        numbers = rng.normal(140, 20, (6, n_rows)).round(2)
        dates = np.datetime64("2015-01-01") + rng.integers(3000, size=(4, n_rows))
        frame = pd.DataFrame(dict(enumerate(c.astype(str) for c in (*words, *numbers, *dates))))
        _, seconds, megabytes = measure(FixedStructureEstimator([]).fit, frame)
        yield {"rows": f"{n_rows:,}", "seconds": seconds, "MB": f"{megabytes:.0f}"}


def weights(options: Namespace) -> Iterator[dict]:
    """Seconds without weights, and with fractional ones"""
    cases = [("alarm", 500), ("alarm", 5000), ("andes", 5000), ("pigs", 5000), ("alarm", 10**6)]
    for network, n_rows in [("child", 200)] if options.quick else cases:
        frame = datasets.sample_network(network, n_rows, 0)[0]
        drawn = scaled(np.random.default_rng(0).lognormal(0, 0.5, n_rows))
        plain, weighted = (
            measure(ekga().fit, frame, None, own, repeats=3).seconds for own in (None, drawn)
        )
        row = {"table": f"{network}-{n_rows:,}", "unweighted": plain, "weighted": weighted}
        yield row | {"ratio": f"{weighted / plain:.1f}"}


def by_wave(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    wave, eighth = np.arange(len(frame)) % 4, rng.permutation(frame.shape[1]) % 8
    return frame.mask(wave[:, None] == eighth).assign(wave=wave)


def at_random(share: float):
    return lambda frame, rng: frame.mask(rng.random(frame.shape) < share)


def missing(options: Namespace) -> Iterator[dict]:
    """CPDAG F1 of 5,000 rows with missing values, mean of five samples"""
    patterns = {"none": at_random(0), "by wave": by_wave}
    patterns |= {f"{share:.0%} at random": at_random(share) for share in (0.1, 0.3, 0.7)}
    for network in ["asia"] if options.quick else ["alarm", "insurance"]:
        for name, remove_values in patterns.items():
            results = []
            for seed in range(1 if options.quick else 5):
                frame, truth = datasets.sample_network(
                    network, 300 if options.quick else 5000, seed
                )
                holed = remove_values(frame, np.random.default_rng(seed))
                fitted, seconds, _ = measure(ekga().fit, holed)
                found = fitted.network_.edges
                f1 = metrics.cpdag_f1(truth.edges, found)
                results.append((f1, sum("wave" in edge for edge in found), seconds))
            means = zip(["CPDAG F1", "edges at wave", "seconds"], np.mean(results, 0), strict=True)
            yield {"network": network, "missing": name} | dict(means)


if __name__ == "__main__":
    for expected in MeasurementWarning, WeightWarning:
        warnings.simplefilter("ignore", expected)
    warm_up = datasets.sample_network("child", 200, random_state=0)[0].shift()
    for warm_up_weights in None, np.linspace(0.5, 1.5, 200):
        fitted = ekga().fit(warm_up.mask(np.eye(*warm_up.shape, dtype=bool)), None, warm_up_weights)
        fitted.network_.query("Age")
    parts = {part.__name__: part for part in (nhanes, penguins, reading, weights, missing)}
    run_parts(__doc__, parts, "a folder with nhanes.csv and penguins.csv, gzipped or not")
