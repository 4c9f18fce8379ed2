"""Measure the structure learners: accuracy, growth, threads, design choices, and missing values."""

import math
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from support.measure import measure, run_parts
from support.peers import BDEU_IN_R, is_installed, run_bnlearn
from support.tables import EIGHT_NETWORKS

from skbn import BayesianNetwork, EKGABNStructureEstimator, datasets, metrics

PAPER_SIZES = {"asia": 500, "alarm": 500, "hepar2": 500, "andes": 300}


def ekga(**parameters) -> EKGABNStructureEstimator:
    return EKGABNStructureEstimator(**{"random_state": 0} | parameters)


def draw(options: Namespace, network: str, n_rows: int, seed: int = 0):
    return datasets.sample_network(*(("child", 200) if options.quick else (network, n_rows)), seed)


def five_samples(options: Namespace, network: str) -> list[tuple[pd.DataFrame, BayesianNetwork]]:
    n_rows = PAPER_SIZES[network]
    if options.data is None:
        return [draw(options, network, n_rows, seed) for seed in range(1 if options.quick else 5)]
    paths = [options.data / f"{network}-{n_rows}-{seed}.csv.gz" for seed in range(5)]
    return [
        (pd.read_csv(path, dtype=str, keep_default_na=False), datasets.load_network(network))
        for path in paths
    ]


def default_fitness(network: BayesianNetwork, frame: pd.DataFrame) -> float:
    arc_penalty = max(2, math.log(frame.shape[1] / 6))
    score = metrics.structure_score(network, frame, criterion="adaptive")
    return score - arc_penalty * len(network.edges)


def judge(fit, samples) -> dict:
    rows = []
    for frame, truth in samples:
        fitted, seconds, _ = measure(fit, frame)
        true_score = metrics.structure_score(truth, frame)
        true_fitness = default_fitness(truth, frame)
        rows.append(
            {
                "directed F1": metrics.arc_f1(truth, fitted),
                "CPDAG F1": metrics.cpdag_f1(truth, fitted),
                "BDeu − true": fitted.score_ - true_score,
                "fitness − true": default_fitness(fitted.network_, frame) - true_fitness,
                "seconds": seconds,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def few_rows(options: Namespace) -> Iterator[dict]:
    """CPDAG F1 by the score that is searched, mean of ten samples"""
    networks, n_samples = (["sachs"], 1) if options.quick else (EIGHT_NETWORKS, 10)
    for n_rows in 200, 500, 3000:
        for criterion in "auto", "bdeu":
            f1 = {}
            for network in networks:
                samples = (datasets.sample_network(network, n_rows, s) for s in range(n_samples))
                f1[network] = np.mean(
                    [
                        metrics.cpdag_f1(truth, ekga(criterion=criterion).fit(frame))
                        for frame, truth in samples
                    ]
                )
            yield {"rows": n_rows, "criterion": criterion} | f1 | {"mean": np.mean([*f1.values()])}


def accuracy(options: Namespace) -> Iterator[dict]:
    """Accuracy at the paper's sizes, mean of five samples"""
    learners = {
        "default": ekga(),
        "plain BDeu": ekga(criterion="bdeu", arc_penalty=0),
        "paper()": ekga().paper(random_state=0),
    }
    for network in PAPER_SIZES:
        for name, learner in learners.items():
            yield {"network": network, "learner": name} | judge(
                learner.fit, five_samples(options, network)
            )


def ablation(options: Namespace) -> Iterator[dict]:
    """Ablation on Andes-300 at equal time, mean of five samples"""
    seconds = 0.05 if options.quick else 1.0
    endless = {"max_time": seconds, "n_generations": 10**9, "n_iter_no_change": None}

    def restarts(frame: pd.DataFrame) -> EKGABNStructureEstimator:
        # A first population that never ends is the local search from random starts.
        with mock.patch("skbn._search.population.graft"):
            return ekga(**endless, population_size=1000).fit(frame)

    fits = {
        "default": ekga(**endless).fit,
        "restarts of the local search": restarts,
        "no edge penalty": ekga(**endless, criterion="adaptive", arc_penalty=0).fit,
        "BDeu": ekga(**endless, criterion="bdeu").fit,
        "BDeu, no edge penalty": ekga(**endless, criterion="bdeu", arc_penalty=0).fit,
        "paper()": ekga().paper(**endless, random_state=0).fit,
    }
    for name, fit in fits.items():
        yield {"search": name} | judge(fit, five_samples(options, "andes"))


def growth(options: Namespace) -> Iterator[dict]:
    """Time and memory beyond the input, and threads"""
    cases = [("alarm", 10**power, 1) for power in range(3, 8)]
    for network, n_rows, n_jobs in [
        *cases,
        ("munin", 1000, 1),
        ("pigs", 5000, 1),
        ("pigs", 5000, 2),
    ]:
        frame, truth = draw(options, network, n_rows)
        fitted, seconds, megabytes = measure(
            ekga(n_jobs=n_jobs).fit, frame, repeats=3 if network == "pigs" else 1
        )
        row = {
            "table": f"{network}-{n_rows:,}",
            "n_jobs": n_jobs,
            "seconds": seconds,
            "MB": f"{megabytes:.0f}",
        }
        yield row | {"CPDAG F1": metrics.cpdag_f1(truth, fitted)}


def penalty(options: Namespace) -> Iterator[dict]:
    """Edge penalties: mean CPDAG F1 / held-out millinats per variable and row below the best"""
    networks = ["asia", "sachs", "child", "insurance", "water", "alarm", "hailfinder", "hepar2"]
    networks += ["win95pts", "andes"]
    penalties = [0, 1, 2, 3, 5, "auto"]
    for n_rows in [200] if options.quick else [200, 1000, 5000]:
        results = []
        for network in networks[: 1 if options.quick else None]:
            for seed in range(3):
                frame, truth = datasets.sample_network(network, n_rows + 2000, seed)
                learners = (ekga(criterion="adaptive", arc_penalty=value) for value in penalties)
                fits = [learner.fit(frame[:n_rows]) for learner in learners]
                results.append(
                    [
                        (metrics.cpdag_f1(truth, f), f.score(frame[n_rows:]) / frame.shape[1])
                        for f in fits
                    ]
                )
        f1, held_out = np.mean(results, axis=0).T
        cells = (
            f"{a:.3f} / {1000 * (held_out.max() - b):.1f}"
            for a, b in zip(f1, held_out, strict=True)
        )
        yield {"rows": n_rows} | dict(zip(map(str, penalties), cells, strict=True))


def missing(options: Namespace) -> Iterator[dict]:
    """Alarm-2,000 with 10% of the cells removed, mean of five samples"""
    methods = {
        "complete table": lambda full, holed: measure(ekga().fit, full),
        "default": lambda full, holed: measure(ekga().fit, holed),
        'missing="category"': lambda full, holed: measure(ekga(missing="category").fit, holed),
        "dropping rows": lambda full, holed: measure(ekga().fit, holed.dropna()),
    }
    if is_installed("bnlearn") and not options.quick:
        call = f'structural.em(d, maximize.args = list({BDEU_IN_R}), fit = "bayes")'
        methods["bnlearn structural.em"] = lambda full, holed: run_bnlearn(call, holed)
    else:
        print("Skipping bnlearn.")
    for name, method in methods.items():
        results = []
        for seed in range(1 if options.quick else 5):
            frame, truth = draw(options, "alarm", 2000, seed)
            run = method(frame, frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.1))
            results.append((metrics.cpdag_f1(truth, run.result), run.seconds))
        yield {"method": name} | dict(
            zip(["CPDAG F1", "seconds"], np.mean(results, axis=0), strict=True)
        )


def files(options: Namespace) -> Iterator[dict]:
    """Reading Munin from BIF"""
    from pgmpy.readwrite import BIFReader

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.bif")
        datasets.load_network("asia" if options.quick else "munin").save(path)
        yield {"reader": "skbn", "seconds": measure(BayesianNetwork.load, path).seconds}
        yield {
            "reader": "pgmpy",
            "seconds": measure(lambda: BIFReader(str(path)).get_model()).seconds,
        }


if __name__ == "__main__":
    warm_up = datasets.sample_network("child", 200, random_state=0)[0]
    for learner in ekga(), ekga(criterion="bdeu"), ekga().paper(n_generations=2):
        learner.fit(warm_up.shift())
    functions = few_rows, accuracy, ablation, growth, penalty, missing, files
    parts = {part.__name__: part for part in functions}
    run_parts(
        __doc__, parts, "a folder of samples NETWORK-ROWS-SEED.csv.gz; by default they are drawn"
    )
