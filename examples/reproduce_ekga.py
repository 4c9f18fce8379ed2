"""Rerun Tables IV and V and Figure 4 of the EKGA-BN paper, with skbn's default as an extra row.

As in the paper, each network has one sample, and the runs differ in their seed.
"""

import argparse
import math
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.support.measure import print_table
from matplotlib import pyplot

import skbn
from skbn import metrics
from skbn.plot import ConvergenceDisplay

SIZES = {"asia": 500, "alarm": 500, "hepar2": 500, "andes": 300}
TABLE_IV = ["SiRG", "SiRG + knowledge", "EKGA-BN", "skbn default"]
TABLE_V = ["EKGA-BN", "AESL-GA", "MWST", "TAN", "K2", "HC", "MMHC", "skbn default"]
FIGURE_4 = ["EKGA-BN", "AESL-GA", "K2", "HC", "skbn default"]
sample = cache(lambda name: skbn.datasets.sample_network(name, SIZES[name], random_state=0))


def make_learner(method: str, columns: list[str], seed: int):
    paper = skbn.EKGABNStructureEstimator.paper
    drawn = columns[np.random.default_rng(seed).integers(len(columns))]
    return {
        "SiRG": paper(selection="tournament", knowledge_mutation=False),
        "SiRG + knowledge": paper(selection="tournament"),
        "EKGA-BN": paper(),
        "AESL-GA": skbn.AESLGAStructureEstimator(),
        "MWST": skbn.MWSTStructureEstimator(root=drawn),
        "TAN": skbn.TANStructureEstimator(class_column=drawn),
        "K2": skbn.K2StructureEstimator(),
        "HC": skbn.HillClimbStructureEstimator(tabu_length=0),
        "MMHC": skbn.MMHCStructureEstimator(),
        "skbn default": skbn.EKGABNStructureEstimator(),
    }[method].set_params(random_state=seed)


@cache
def run(network: str, method: str, n_runs: int) -> list:
    frame = sample(network)[0]
    return [make_learner(method, list(frame), seed).fit(frame) for seed in range(n_runs)]


def papers_specificity(truth, learner) -> float:
    """The paper counts the diagonal among the pairs that are rightly left apart."""
    n_nodes, joined = len(truth.nodes), set(map(frozenset, truth.edges + learner.network_.edges))
    return (math.comb(n_nodes + 1, 2) - len(joined)) / (
        math.comb(n_nodes + 1, 2) - len(truth.edges)
    )


def summarise(network: str, method: str, n_runs: int) -> dict[str, str]:
    frame, truth = sample(network)
    true_score = metrics.structure_score(truth, frame)
    measures = {
        "F1": (metrics.arc_f1, 3),
        "sensitivity": (metrics.sensitivity, 3),
        "specificity": (papers_specificity, 4),
        "score": (lambda _, learner: learner.score_, 0),
        "score − true": (lambda _, learner: learner.score_ - true_score, 0),
        "CPDAG F1": (metrics.cpdag_f1, 3),
        "SHD": (metrics.shd, 0),
    }
    row = {"network": network, "method": method}
    for name, (measure, digits) in measures.items():
        values = pd.Series([measure(truth, learner) for learner in run(network, method, n_runs)])
        row[name] = f"{values.mean():.{digits}f} ({values.std():.{digits}f})"
    return row


def mean_history(learners: list) -> pd.DataFrame:
    """Average the runs; one that has stopped keeps its last value."""
    curves = pd.concat([learner.history_["best_fitness"] for learner in learners], axis=1)
    return curves.ffill().mean(axis=1).to_frame("best_fitness")


def draw_convergence(networks: list[str], n_runs: int, path: Path) -> None:
    figure, axes = pyplot.subplots(
        1, len(networks), figsize=(3.8 * len(networks), 3.4), layout="constrained", squeeze=False
    )
    for ax, network in zip(axes[0], networks, strict=True):
        histories = {method: mean_history(run(network, method, n_runs)) for method in FIGURE_4[:-1]}
        ConvergenceDisplay(histories).plot(ax)
        # The default's fitness holds an edge penalty, so only its final score is comparable.
        final = np.mean([learner.score_ for learner in run(network, FIGURE_4[-1], n_runs)])
        ax.legend([*ax.lines, ax.axhline(final, color="black", linestyle="--")], FIGURE_4)
        ax.set(title=f"{network}-{SIZES[network]}", ylabel="BDeu")
    figure.savefig(path, dpi=75)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="two runs on Asia instead of 20 on all"
    )
    parser.add_argument("--output", type=Path, default=Path("figures"))
    options = parser.parse_args()
    networks, n_runs = (["asia"], 2) if options.quick else (list(SIZES), 20)
    for title, names, methods in ("IV", networks[:3], TABLE_IV), ("V", networks, TABLE_V):
        rows = (summarise(network, method, n_runs) for network in names for method in methods)
        print_table(f"Table {title}: mean (standard deviation) of {n_runs} runs", rows)
    options.output.mkdir(parents=True, exist_ok=True)
    draw_convergence(networks, n_runs, options.output / "ekga-convergence.png")


if __name__ == "__main__":
    main()
