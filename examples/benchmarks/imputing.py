"""Measure whether an analysis of multiply imputed tables finds what the complete table would."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from additive import as_codes, load, with_mean
from joblib import Parallel, delayed
from scipy import special, stats
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from support.measure import run_parts
from support.tables import FOLDER_HELP

from skbn import BayesianNetworkImputer

# For each table: an outcome, and what it is regressed on. Every other one of them loses values.
ANALYSES = {
    "insurance": "charges bmi age children",
    "nhefs": "wt82_71 wt71 age smokeintensity smokeyrs",
    "red_wine": "quality alcohol pH sulphates volatile_acidity",
    "credit_g": "amount months_loan_duration age installment_rate",
    "pima": "Glucose BMI Age DiabetesPedigreeFunction BloodPressure",
    "concrete": "strength cement water slag age",
}
N_ROWS, N_IMPUTATIONS, MISSING_SHARE = 400, 5, 0.3


def analyse(table: pd.DataFrame) -> np.ndarray:
    """Return the slopes and the means, and their variances, which allow for uneven noise."""
    cells = table.to_numpy(float)
    outcome, design = cells[:, 0], np.column_stack([np.ones(len(cells)), cells[:, 1:]])
    solver = np.linalg.pinv(design)
    leverages = (design * solver.T).sum(axis=1)
    errors = (outcome - design @ solver @ outcome) / (1 - leverages)
    estimates = np.append((solver @ outcome)[1:], cells.mean(axis=0))
    return np.array([estimates, np.append((solver**2 @ errors**2)[1:], stats.sem(cells) ** 2)])


def pool(analyses: np.ndarray) -> np.ndarray:
    """Return the estimates and the half widths of their 95% intervals, by Rubin's rules."""
    n_tables, within = len(analyses), analyses[:, 1].mean(axis=0)
    between = (1 + 1 / n_tables) * analyses[:, 0].var(axis=0, ddof=1) + 1e-12 * within
    quantiles = stats.t.ppf(0.975, (n_tables - 1) * (1 + within / between) ** 2)
    return np.array([analyses[:, 0].mean(axis=0), quantiles * np.sqrt(within + between)])


def by_network(table: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    imputer = BayesianNetworkImputer(sample_posterior=True, random_state=seed).fit(table)
    return [imputer.transform(table) for _ in range(N_IMPUTATIONS)]


def by_iteration(table: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    seeds = seed * N_IMPUTATIONS + np.arange(N_IMPUTATIONS)
    imputers = (IterativeImputer(sample_posterior=True, random_state=each) for each in seeds)
    return [each.set_output(transform="pandas").fit_transform(as_codes(table)) for each in imputers]


METHODS: dict[str, Callable] = {"skbn": by_network, "IterativeImputer": by_iteration}


def try_once(population: pd.DataFrame, names: list[str], is_random: bool, seed: int) -> dict:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    table = population.sample(N_ROWS, replace=True, random_state=rng).reset_index(drop=True)
    given = table.copy()
    for name, cause in zip(names[1::2], names[::2], strict=False):
        scores = 0 if is_random else stats.zscore(table[cause].rank())
        chances = special.expit(special.logit(MISSING_SHARE) + scores)
        given[name] = table[name].mask(rng.random(N_ROWS) < chances)
    estimates, variances = analyse(table[names])
    found = {"complete": np.array([estimates, 1.96 * np.sqrt(variances)])}
    for method, impute in METHODS.items():
        found[method] = pool(np.array([analyse(each[names]) for each in impute(given, seed)]))
    return found


def measure(options: Namespace, is_random: bool) -> Iterator[dict]:
    def score(name: str, frame: pd.DataFrame) -> dict:
        names = list(frame.columns[:3]) if options.quick else ANALYSES[name].split()
        frame, seeds = frame.dropna(), range(2 if options.quick else 20)
        trials = Parallel(1 if options.quick else -1)(
            delayed(try_once)(frame, names, is_random, seed) for seed in seeds
        )
        truth, row = analyse(frame[names])[0], {"table": name}
        complete = np.array([trial["complete"] for trial in trials])
        is_touched = np.append(np.ones(len(names) - 1, bool), np.arange(len(names)) % 2 == 1)
        for method in trials[0]:
            estimates, widths = np.array([trial[method] for trial in trials]).transpose(1, 0, 2)
            biases = np.abs((estimates - complete[:, 0]).mean(axis=0))
            biases = (biases / (widths.mean(axis=0) / 1.96))[is_touched]
            if method != "complete":
                row |= {f"{method} bias": biases.mean(), f"{method} worst": biases.max()}
            row[f"{method} coverage"] = (np.abs(estimates - truth) <= widths)[:, is_touched].mean()
        return row

    return with_mean(score(*item) for item in load(" ".join(ANALYSES), options, None).items())


def at_random(options: Namespace) -> Iterator[dict]:
    """Values removed at random: the bias in standard errors, and the coverage of 95% intervals"""
    return measure(options, is_random=True)


def by_others(options: Namespace) -> Iterator[dict]:
    """The same, with values removed more often where the outcome or another column is large"""
    return measure(options, is_random=False)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (at_random, by_others)}, FOLDER_HELP)
