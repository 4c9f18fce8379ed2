"""Measure learning from experiments, hidden variables and updates."""

import time
import warnings
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from support.measure import measure, run_parts

from skbn import (
    BayesianNetwork,
    EKGABNStructureEstimator,
    FixedStructureEstimator,
    datasets,
    metrics,
)

N_BATCHES = 10


def read(options: Namespace, name: str) -> pd.DataFrame:
    (path,) = options.data.glob(f"*/{name}.csv*")
    return pd.read_csv(path)


def sachs(options: Namespace) -> Iterator[dict]:
    """The F1 of the directed edges on the experiments of Sachs et al."""
    if options.data is None:
        return
    cells, truth = read(options, "sachs_discrete"), read(options, "sachs_discrete.truth")
    targets, edges = cells.pop("target"), list(truth.itertuples(index=False, name=None))
    for name, settings in ("default", {}), ("plain BDeu", {"criterion": "bdeu", "arc_penalty": 0}):
        learner = EKGABNStructureEstimator(random_state=0, **settings)
        yield {
            "learner": name,
            "with the targets": metrics.arc_f1(edges, learner.fit(cells, interventions=targets)),
            "without": metrics.arc_f1(edges, learner.fit(cells)),
        }


def run_experiments(truth: BayesianNetwork, n_rows: int, seed: int) -> tuple[pd.DataFrame, list]:
    """Half of the rows are observed. The others share ten experiments, on one variable each."""
    rng = np.random.default_rng(seed)
    parts, targets = [truth.sample(n_rows // 2, rng)], [None] * (n_rows // 2)
    for name in rng.choice(truth.nodes, 10, replace=False).tolist():
        column = parts[0][name]
        values = truth.states.get(name) or column.mean() + column.std() * np.array([-1.5, 1.5])
        for value in values:
            parts.append(truth.sample(n_rows // 20 // len(values), rng, do={name: value}))
            targets += [name] * len(parts[-1])
    return pd.concat(parts)[rng.permutation(truth.nodes)], targets


def experiments(options: Namespace) -> Iterator[dict]:
    """The F1 of the directed edges on 2,000 sampled rows, as a mean of five samples"""
    cases = [(name, "bins") for name in ("child", "alarm", "insurance", "hepar2", "andes")]
    cases += [("ecoli70", "gaussian"), ("magic-niab", "gaussian"), ("ecoli70", "additive")]
    for name, model in cases[: 1 if options.quick else None]:
        truth, figures = datasets.load_network(name), []
        learner = EKGABNStructureEstimator(continuous_model=model, random_state=0)
        for seed in range(1 if options.quick else 5):
            frame, targets = run_experiments(truth, 2000, seed)
            figures.append({})
            for label, given in ("with the targets", targets), ("without", None):
                began = time.perf_counter()
                learner.fit(frame, interventions=given)
                figures[-1][f"seconds {label}"] = time.perf_counter() - began
                figures[-1][label] = metrics.arc_f1(truth, learner)
        means = pd.DataFrame(figures).agg(
            {c: "median" if "sec" in c else "mean" for c in figures[0]}
        )
        yield {"network": name, "model": model} | means.to_dict()


def latent(options: Namespace) -> Iterator[dict]:
    """How many members of the House a latent class of their votes puts in their own party"""
    if options.data is None:
        return
    votes = read(options, "house_votes")
    party, graph = votes.pop("class"), [("bloc", vote) for vote in votes]
    for seed in range(3):
        fixed = FixedStructureEstimator(graph, categories={"bloc": [0, 1]}, random_state=seed)
        run = measure(fixed.fit, table := votes.assign(bloc=None))
        agreement = (fixed.network_.impute(table)["bloc"] == (party == party[0])).mean()
        yield {"seed": seed, "share": max(agreement, 1 - agreement), "seconds": run.seconds}


def compare_updates(frame: pd.DataFrame, model: str) -> dict:
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    train, test = frame[: 3 * len(frame) // 4], frame[3 * len(frame) // 4 :]
    continuous = [name for name in frame.select_dtypes("number") if frame[name].nunique() > 10]
    categories = {name: frame[name].dropna().unique() for name in frame if name not in continuous}
    options = {"continuous": continuous, "categories": categories, "continuous_model": model}
    learned = EKGABNStructureEstimator(random_state=0, **options).fit(train).network_
    cuts = {name: edges[1:-1] for name, edges in learned.bin_edges.items() if len(edges) > 2}
    fixed = FixedStructureEstimator(learned.edges, n_bins=cuts or "auto", **options)
    once = fixed.fit(train).network_.score_samples(test).mean()
    network, seconds = fixed.fit(train[::N_BATCHES]).network_, []
    first = network.score_samples(test).mean()
    for start in range(1, N_BATCHES):
        began, network = time.perf_counter(), network.update(train[start::N_BATCHES])
        seconds.append(time.perf_counter() - began)
    return {
        "one fit": once,
        "first batch − one fit": first - once,
        "ten batches − one fit": network.score_samples(test).mean() - once,
        "second batch: seconds": seconds[0],
        "last": seconds[-1],
    }


def updates(options: Namespace) -> Iterator[dict]:
    """Held-out log-likelihood per row, after one fit and after ten batches"""
    warnings.simplefilter("ignore")
    alarm = datasets.sample_network("alarm", 200 if options.quick else 8000, random_state=0)[0]
    holed = alarm.mask(np.random.default_rng(0).random(alarm.shape) < 0.2)
    yield {"table": "alarm", "model": "bins"} | compare_updates(alarm, "bins")
    if not options.quick:
        yield {"table": "alarm, 20% missing", "model": "bins"} | compare_updates(holed, "bins")
    for name in ["abalone", "bank", "california", "titanic"] if options.data else []:
        for model in "bins", "gaussian", "additive":
            figures = compare_updates(read(options, name)[:8000], model)
            yield {"table": name, "model": model} | figures


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sachs, experiments, latent, updates)}
    run_parts(__doc__, parts, "a folder whose subfolders hold the tables, as NAME.csv or .csv.gz")
