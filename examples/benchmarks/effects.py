"""Measure estimates of effects: on textbook studies, and where the true effect is known."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
import pandas as pd
from additive import load
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from support.measure import measure, run_parts
from support.tables import FOLDER_HELP

from skbn import EffectEstimator

N_TRIALS = 200


def estimate(frame: pd.DataFrame, treatment="treated", outcome="outcome", groups=None, **options):
    others = [name for name in frame if name not in (treatment, outcome)]
    model = EffectEstimator(treatment, outcome, adjust_for=others, **{"random_state": 0} | options)
    return model.fit(frame, groups=groups)


def studies(options: Namespace) -> Iterator[dict]:
    """Effects with their 95% intervals: kilograms from quitting, and dollars from training"""
    if options.quick:
        return
    nhefs, lalonde = load("nhefs lalonde_nsw", options).values()
    for name, model in (
        ("NHEFS", estimate(nhefs.drop(columns="death"), "qsmk", "wt82_71")),
        ("LaLonde", estimate(lalonde, "treat", "re78")),
    ):
        yield {"study": name} | model.effect_.iloc[0].to_dict()


def by_regression(model, X: np.ndarray, treated: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    model.fit(np.column_stack([X, treated]), outcome)
    without, with_it = (model.predict(np.insert(X, X.shape[1], t, axis=1)) for t in (0, 1))
    return with_it - without


def by_econml(X: np.ndarray, treated: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    from econml.dr import LinearDRLearner

    return LinearDRLearner(min_propensity=0.02, random_state=0).fit(outcome, treated, X=X).effect(X)


def known(options: Namespace) -> Iterator[dict]:
    """Real covariates with simulated outcomes: means over the trials"""
    warnings.simplefilter("ignore")
    peers = {
        "least squares": lambda *given: by_regression(LinearRegression(), *given),
        "boosting": lambda *given: by_regression(HistGradientBoostingRegressor(), *given),
    }
    if find_spec("econml"):
        peers["EconML's LinearDRLearner"] = by_econml
    else:
        print("Skipping EconML, which is not installed.")
    for name in [] if options.quick else ["ihdp", "acic"]:
        covariates = pd.read_csv(options.data / f"{name}.covariates.csv.gz")
        X, rows = pd.get_dummies(covariates).to_numpy(float), []
        for _, trial in pd.read_csv(options.data / f"{name}.csv.gz").groupby("trial"):
            treated, outcome, truth = trial[["treated", "outcome", "effect"]].to_numpy().T
            run = measure(estimate, covariates.assign(treated=treated, outcome=outcome))
            mean, lower, upper = run.result.effect_.iloc[0]
            found = {"skbn": (mean, run.result.predict(covariates), run.seconds)}
            for peer, method in peers.items():
                effects, seconds, _ = measure(method, X, treated, outcome)
                found[peer] = effects.mean(), effects, seconds
            rows += [
                {
                    "method": method,
                    "error": abs(mean - truth.mean()),
                    "per-row error": np.sqrt(np.mean((effects - truth) ** 2)),
                    "seconds": seconds,
                    "covered": float(lower < truth.mean() < upper) if method == "skbn" else np.nan,
                }
                for method, (mean, effects, seconds) in found.items()
            ]
        for method, means in pd.DataFrame(rows).groupby("method", sort=False).mean().iterrows():
            yield {"table": name, "method": method} | means.to_dict()


def simulate(design: str, seed: int) -> tuple[pd.DataFrame, np.ndarray | None, float]:
    """Return the rows, any groups, and the true effect."""
    rng, n_rows, groups = np.random.default_rng(seed), 400, None
    X = rng.normal(size=(n_rows, 3))
    treated, truth = rng.random(n_rows) < 0.5, 0.2
    if design == "twenty weak confounders":
        X, truth = rng.normal(size=(1000, 20)), 1.0
        treated = rng.random(1000) < expit(0.2 * X.sum(axis=1))
        outcome = treated + 0.15 * X.sum(axis=1) + rng.normal(size=1000)
    elif design == "a rare outcome":
        outcome, truth = rng.random(n_rows) < (0.03 + 0.03 * treated) * 2 * expit(X[:, 0]), 0.03
    elif design == "ten rows for each person":
        groups = np.arange(60).repeat(10)
        X, own = rng.normal(size=(60, 3))[groups], rng.normal(size=60)[groups]
        treated = rng.random(60)[groups] < expit(X[:, 0] / 2)
        outcome = truth * treated + X[:, 0] + own + rng.normal(size=600)
    else:
        if design.endswith("dose"):
            treated = np.tanh(X[:, 0]) + rng.normal(size=n_rows)
        elif design == "missing confounders":
            treated = rng.random(n_rows) < expit(X[:, 0])
        outcome = truth * treated + X[:, 0] / 2 + rng.normal(size=n_rows)
        if design == "a curved dose":
            outcome += np.sin(1.5 * treated) - truth * treated
            truth = 2 * np.sin(1.5)
        if design == "missing confounders":
            X[rng.random(X.shape) < 0.2] = np.nan
    return pd.DataFrame(X).assign(treated=treated, outcome=outcome), groups, truth


def run_trial(design: str, seed: int) -> list[float]:
    warnings.simplefilter("ignore")
    frame, groups, truth = simulate(design, seed)
    values = (-1, 1) if design == "a curved dose" else None
    model = estimate(frame, groups=groups, values=values, random_state=seed)
    effect, lower, upper = model.effect_.iloc[-1]
    return [truth, effect, (upper - lower) / 2, lower < truth < upper]


def coverage(options: Namespace) -> Iterator[dict]:
    """Means over 200 simulated trials of each design"""
    designs = ["a randomised trial", "twenty weak confounders", "a rare outcome"]
    designs += ["ten rows for each person", "a dose", "a curved dose", "missing confounders"]
    for design in designs[: 1 if options.quick else None]:
        tasks = (
            delayed(run_trial)(design, seed) for seed in range(2 if options.quick else N_TRIALS)
        )
        means = np.mean(Parallel(1 if options.quick else -1)(tasks), axis=0)
        labels = "truth", "effect", "half-width", "covered"
        yield {"design": design} | dict(zip(labels, means, strict=True))


if __name__ == "__main__":
    parts = studies, known, coverage
    run_parts(__doc__, {part.__name__: part for part in parts}, FOLDER_HELP)
