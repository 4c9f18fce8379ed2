"""Measure the additive model on real tables."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import product

import numpy as np
import pandas as pd
from gaussian import draw, list_mixed, list_published
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP, load_tables

from skbn import BayesianNetworkClassifier, EKGABNStructureEstimator, datasets, metrics

MODELS = "additive", "bins", "gaussian"
BENDS = np.abs, lambda x: np.sin(2 * x), lambda x: np.tanh(2 * x), np.cos


def learner(model: str) -> EKGABNStructureEstimator:
    return EKGABNStructureEstimator(continuous_model=model, random_state=0)


def load(names: str, options: Namespace, n_rows: int | None = 3000) -> dict[str, pd.DataFrame]:
    """Return the first rows of each table, with its target last."""
    warnings.simplefilter("ignore")
    tables = load_tables(["iris"] if options.quick else names.split(), options.data, offline=True)
    return {name: pd.concat(pair, axis=1).iloc[:n_rows] for name, pair in tables.items()}


def read_tiers(name: str, options: Namespace) -> list[list[str]]:
    """NAME.tiers.csv gives each variable of a study a number that rises with time."""
    return (
        pd.read_csv(options.data / f"{name}.tiers.csv")
        .groupby("tier")["variable"]
        .agg(list)
        .tolist()
    )


def as_codes(frame: pd.DataFrame) -> pd.DataFrame:
    texts = frame.select_dtypes(exclude="number")
    return frame.assign(**{name: texts[name].astype(str).factorize(sort=True)[0] for name in texts})


def with_mean(rows: Iterator[dict]) -> Iterator[dict]:
    found = []
    for row in rows:
        found.append(row)
        yield row
    yield {"table": "mean"} | pd.DataFrame(found).mean(numeric_only=True).to_dict()


def regression(options: Namespace) -> Iterator[dict]:
    """R² of the imputed last column, over three folds of the first 3,000 rows"""

    def score(name: str, frame: pd.DataFrame) -> dict:
        target = frame.columns[0 if options.quick else -1]
        folds, scores = KFold(3, shuffle=True, random_state=0), {model: [] for model in MODELS}
        for model, (train, test) in product(MODELS, folds.split(frame)):
            network = learner(model).fit(frame.iloc[train]).network_
            predicted = network.impute(frame.iloc[test].assign(**{target: np.nan}))[target]
            scores[model].append(r2_score(frame[target].iloc[test], predicted))
        X = as_codes(frame.drop(columns=target))
        boosted = cross_val_score(HistGradientBoostingRegressor(), X, frame[target], cv=folds)
        means = {model: np.mean(found) for model, found in scores.items()}
        return {"table": name} | means | {"boosting": boosted.mean()}

    tables = load("diamonds california abalone concrete insurance", options)
    return with_mean(score(*item) for item in tables.items())


def synthetic(options: Namespace) -> Iterator[dict]:
    """AUC of boosting in telling sampled rows from held-out ones, and nearness to training rows"""

    def score(name: str, frame: pd.DataFrame) -> dict:
        shuffled = frame.sample(frac=1, random_state=0)
        known, real, row = shuffled.iloc[::2], shuffled.iloc[1::2].dropna(), {"table": name}
        for model in "bins", "auto":
            drawn = learner(model).fit(known).network_.sample(len(real), 0)
            both, is_real = as_codes(pd.concat([real, drawn])), np.repeat([1, 0], len(real))
            judge = HistGradientBoostingClassifier(max_iter=40)
            folds = StratifiedKFold(2, shuffle=True, random_state=0)
            row[model] = cross_val_score(judge, both, is_real, cv=folds, scoring="roc_auc").mean()
        report = metrics.compare_samples(known, drawn, real)
        return row | dict(report[["distance_ratio", "copied", "copied_held_out"]])

    tables = load("titanic adult bank credit_g phoneme magic diamonds california", options)
    return with_mean(score(*item) for item in tables.items())


def structure(options: Namespace) -> Iterator[dict]:
    """Means of five samples: CPDAG F1 on 20 variables, and edges among independent columns"""
    warnings.simplefilter("ignore")
    found = {}
    for seed in range(1 if options.quick else 5):
        truth, rng = datasets.make_gaussian_network(20, 3, seed), np.random.default_rng(seed)
        curved = {}
        for name in TopologicalSorter(truth.parents).static_order():
            effects = (BENDS[rng.integers(len(BENDS))](curved[p]) for p in truth.parents[name])
            values = sum(effects) + rng.normal(0, 0.5, 1000)
            curved[name] = (values - values.mean()) / values.std()
        tables = {"linear": truth.sample(1000, seed), "curved": pd.DataFrame(curved)}
        noise = rng.lognormal(size=(1000, 20))
        for model in "bins", "gaussian", "additive":
            for name, frame in tables.items():
                score = metrics.cpdag_f1(truth, learner(model).fit(frame))
                found.setdefault(name, {}).setdefault(model, []).append(score)
            n_edges = len(learner(model).fit(noise).network_.edges)
            found.setdefault("independent", {}).setdefault(model, []).append(n_edges)
    for name, scores in found.items():
        yield {"table": name} | {model: np.mean(values) for model, values in scores.items()}


def compare_graphs(name: str, samples: list) -> dict:
    return {"table": name} | {
        model: np.mean([metrics.cpdag_f1(truth, learner(model).fit(X)) for truth, X in samples])
        for model in ("gaussian", "additive")
    }


def published(options: Namespace) -> Iterator[dict]:
    """CPDAG F1 on the published Gaussian and mixed networks, where the simpler model is true"""
    warnings.simplefilter("ignore")
    cases = [] if options.quick else [*list_published([500, 5000], 3), *list_mixed(options.data)]
    return with_mean(compare_graphs(name, samples) for name, samples in cases)


def graphs(options: Namespace) -> Iterator[dict]:
    """CPDAG F1 on a real device, and on linear, warped, mixed and curved tables"""
    if options.quick:
        return
    warnings.simplefilter("ignore")

    def read(rows: str, edges: str) -> tuple[list, pd.DataFrame]:
        truth = pd.read_csv(options.data / f"{edges}.csv").to_numpy().tolist()
        return truth, pd.read_csv(options.data / f"{rows}.csv.gz")

    def draw_five(name: str, n_rows: int) -> list:
        truth = datasets.load_network(name)
        return [(truth, draw(truth, n_rows, seed)) for seed in range(5)]

    wiring, tunnel = read("light_tunnel", "light_tunnel.truth")
    cases = {
        "light tunnel, first 1,000": [(wiring, tunnel[:1000])],
        "light tunnel, second 1,000": [(wiring, tunnel[1000:2000])],
        "light tunnel, 3,000": [(wiring, tunnel)],
        "ecoli70, 500": draw_five("ecoli70", 500),
        "ecoli70, 5,000": draw_five("ecoli70", 5000),
        "ecoli70, 500 warped": [(truth, np.exp(X)) for truth, X in draw_five("ecoli70", 500)],
        "magic-niab, 500": draw_five("magic-niab", 500),
        "sangiovese, 500": [read("sangiovese-500-0", "sangiovese-arcs")],
        "curved, 1,000": [read("curved0-1000", "curved0-arcs")],
        "curved, another 1,000": [read("curved1-1000", "curved1-arcs")],
    }
    yield from with_mean(compare_graphs(name, samples) for name, samples in cases.items())


def studies(options: Namespace) -> Iterator[dict]:
    """Of the edges between tiers that a free search directs, those that point forward in time"""
    for name, frame in load("airfoil autompg nhefs pima red_wine", options, None).items():
        if options.quick:
            return
        tiers, row = read_tiers(name, options), {"table": name}
        rank = {variable: place for place, tier in enumerate(tiers) for variable in tier}
        for model in "bins", "gaussian", "additive":
            directed = metrics.cpdag(learner(model).fit(frame[list(rank)])).directed
            steps = np.array([rank[child] - rank[parent] for parent, child in directed])
            row[model] = f"{(steps > 0).sum()} of {(steps != 0).sum()}"
        yield row


def tiers(options: Namespace) -> Iterator[dict]:
    """Five-fold AUC for the outcome of the Pima study, with graphs that respect its tiers"""
    for name, frame in ({} if options.quick else load("pima", options)).items():
        X, y, row = frame.drop(columns="Outcome"), frame["Outcome"], {"table": name}
        for model in "bins", "gaussian", "additive":
            order = [[v if v in X else "class" for v in tier] for tier in read_tiers(name, options)]
            classifier = BayesianNetworkClassifier(
                learner(model).set_params(temporal_order=order), augmented=False
            )
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            row[model] = cross_val_score(
                classifier, X, y.rename("class"), cv=folds, scoring="roc_auc"
            ).mean()
        yield row


def boost_each_column(frame: pd.DataFrame) -> None:
    codes = as_codes(frame)
    for name in frame:
        is_number = pd.api.types.is_numeric_dtype(frame[name]) and frame[name].nunique() > 10
        known = codes[frame[name].notna()]
        if not is_number:  # early stopping wants two rows of each class
            known = known[known.groupby(name)[name].transform("size") > 1]
        booster = HistGradientBoostingRegressor if is_number else HistGradientBoostingClassifier
        booster(random_state=0).fit(known.drop(columns=name), known[name])


def speed(options: Namespace) -> Iterator[dict]:
    """Fitting whole tables and a tenth of Adult, and filling in the last column of complete rows"""
    tables = load("adult ames", options, None)
    if "adult" in tables:
        tables = {"adult, a tenth": tables["adult"].iloc[::10]} | tables
    learner("additive").fit(load_iris(as_frame=True).frame).network_.sample(1)  # compiles
    for name, frame in tables.items():
        run, target = measure(learner("additive").fit, frame), frame.columns[-1]
        rows = run.result.network_.sample(5000, 0).assign(**{target: np.nan})
        run.result.network_.impute(rows[:9])
        yield {
            "table": name,
            "shape": frame.shape,
            "seconds": run.seconds,
            "boosting": measure(boost_each_column, frame).seconds if name == "adult" else "",
            "MB": round(run.megabytes),
            "MB of the frame": round(frame.memory_usage(deep=True).sum() / 2**20, 1),
            "ms a row": measure(run.result.network_.impute, rows).seconds / len(rows) * 1000,
        }


def fits(options: Namespace) -> Iterator[dict]:
    """Seconds for the first 2,000 rows, with every number continuous: the best of three fits"""
    names = "bank credit_g churn hr spambase segment satellite magic credit_default diamonds"
    for name, frame in load(names, options, 2000).items():
        row = {"table": name}
        for n_jobs in 1, 2:
            fit = learner("additive").set_params(continuous="numeric", n_jobs=n_jobs).fit
            row[f"n_jobs={n_jobs}"] = min(measure(fit, frame).seconds for _ in range(3))
        yield row


def growth(options: Namespace) -> Iterator[dict]:
    """Fitting ever more rows of 20 continuous variables"""
    truth = datasets.make_gaussian_network(20, 3, 0)
    for n_rows in [1000] if options.quick else [10_000, 100_000, 1_000_000]:
        run = measure(learner("additive").fit, frame := truth.sample(n_rows, 0))
        sizes = {"MB": round(run.megabytes), "MB of the frame": frame.size * 8 // 2**20}
        yield {"rows": n_rows, "seconds": run.seconds} | sizes


if __name__ == "__main__":
    parts = regression, synthetic, structure, graphs, published, studies, tiers
    timed = fits, speed, growth
    run_parts(__doc__, {part.__name__: part for part in (*parts, *timed)}, FOLDER_HELP)
