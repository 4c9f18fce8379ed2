"""Rerun Tables 2 to 4, the ROC curves and the Wilcoxon tests of the kernel ICA paper.

Everything, tuning included, is fitted inside the folds. The rarer class is the positive one.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.support.measure import print_table
from benchmarks.support.tables import FOLDER_HELP, PAPER_TABLES, load_tables
from matplotlib import pyplot
from scipy.stats import wilcoxon
from sklearn import metrics
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skbn import KernelICA

METHODS = {
    # The published method: whitening and a full rotation, with no map to normal scores.
    "KICA": KernelICA(30, output_distribution=None, random_state=0),
    "ICA": KernelICA(kernel="linear", contrast="skew", random_state=0),
    "KPCA": KernelPCA(30, kernel="rbf", random_state=0),
}


def make_model(method: str, n_features: int, tuned: bool):
    model = Pipeline(
        [("scale", StandardScaler()), ("features", METHODS[method]), ("nb", GaussianNB())]
    )
    if not tuned:
        return model
    grid = {"features__n_components": [0.8, 0.95, "auto"]}
    if method != "ICA":
        grid = {
            "features__n_components": [10, 30, 60],
            "features__gamma": np.array([0.3, 1, 3]) / n_features,
        }
    return GridSearchCV(model, grid, cv=StratifiedKFold(3, shuffle=True, random_state=0))


def measure_fold(truth: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    predicted = probability > 0.5
    return {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "sensitivity": metrics.recall_score(truth, predicted),
        "specificity": metrics.recall_score(~truth, ~predicted),
        "F-score": metrics.f1_score(truth, predicted),
        "precision": metrics.precision_score(truth, predicted, zero_division=0),
        "AUC": metrics.roc_auc_score(truth, probability),
    }


def study(tables: dict, tuned: bool, n_folds: int, axes: np.ndarray) -> None:
    setting, results = "tuned" if tuned else "defaults", {method: {} for method in METHODS}
    for ax, (name, (X, labels)) in zip(axes, tables.items(), strict=True):
        X, y = X.to_numpy(float), (labels == labels.value_counts().idxmin()).to_numpy(bool)
        folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=0).split(X, y))
        for method in METHODS:
            model = make_model(method, X.shape[1], tuned)
            probability = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
            results[method][name] = pd.DataFrame(
                measure_fold(y[test], probability[test]) for _, test in folds
            ).mean()
            ax.plot(*metrics.roc_curve(y, probability)[:2], label=method)
        ax.set(title=f"{name}, {setting}", xlabel="false positive rate")
    axes[0].set_ylabel("true positive rate")
    axes[0].legend()

    frames = {method: pd.DataFrame(rows).T for method, rows in results.items()}
    for number, (method, frame) in enumerate(frames.items(), start=2):
        rows = [{"table": name, **row} for name, row in [*frame.iterrows(), ("mean", frame.mean())]]
        print_table(f"Table {number}: naive Bayes after {method}, {setting}", rows)
    tests = []
    for rival in "ICA", "KPCA":
        gaps = frames["KICA"]["AUC"] - frames[rival]["AUC"]
        p_values = {f"p, {way}": wilcoxon(gaps, method=way).pvalue for way in ("approx", "exact")}
        tests.append(
            {"KICA against": rival, "wins": f"{(gaps > 0).sum()} of {len(gaps)}", **p_values}
        )
    print_table(f"Two-sided Wilcoxon tests on AUC, {setting}", tests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help=FOLDER_HELP)
    parser.add_argument(
        "--quick", action="store_true", help="two folds of 200 rows, and no download"
    )
    parser.add_argument("--output", type=Path, default=Path("figures"))
    options = parser.parse_args()
    tables = load_tables(PAPER_TABLES, options.data, offline=options.quick)
    if not tables:
        raise SystemExit("None of the tables could be read.")
    if options.quick:
        tables = {
            name: tuple(part.sample(200, random_state=0) for part in table)
            for name, table in tables.items()
        }
    figure, axes = pyplot.subplots(
        2, len(tables), figsize=(2.8 * len(tables), 5.6), layout="constrained", squeeze=False
    )
    with threadpool_limits(1):
        for tuned, row in zip([False, True], axes, strict=True):
            study(tables, tuned, 2 if options.quick else 10, row)
    options.output.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.output / "kica-roc.png", dpi=75)


if __name__ == "__main__":
    main()
