"""Draw the manual's pictures of networks and of kernel features."""

import argparse
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_circles
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from statsmodels.datasets import anes96

import skbn
from skbn.plot import NetworkDisplay


def draw_networks(folder: Path) -> None:
    frame, truth = skbn.datasets.sample_network("alarm", 1000, random_state=0)
    learner = skbn.EKGABNStructureEstimator(random_state=0).fit(frame)
    NetworkDisplay.from_estimator(learner, reference=truth).figure_.savefig(folder / "alarm.png")

    frame, _ = skbn.datasets.sample_network("asia", 2000, random_state=0)
    learner = skbn.EKGABNStructureEstimator(random_state=0).fit(frame)
    display = NetworkDisplay.from_estimator(learner, evidence={"xray": "yes"}, highlight="lung")
    display.figure_.savefig(folder / "posteriors.png")

    frame["coin"] = np.random.default_rng(0).integers(2, size=len(frame))
    bootstrap = skbn.BootstrapStructureEstimator(n_resamples=30, random_state=0).fit(frame)
    NetworkDisplay.from_estimator(bootstrap).figure_.savefig(folder / "asia.png")


def draw_survey(folder: Path) -> None:
    survey = anes96.load_pandas().data[["age", "educ", "income", "selfLR", "PID", "vote"]]
    survey["vote"] = survey["vote"].map({0: "Clinton", 1: "Dole"})
    learner = skbn.EKGABNStructureEstimator(random_state=0).fit(survey)
    display = NetworkDisplay.from_estimator(learner, evidence={"age": 63, "selfLR": 6})
    display.figure_.savefig(folder / "vote.png")


def draw_answers(folder: Path) -> None:
    """Run the manual's own code, so that its pictures cannot drift from it."""
    for page, name in (
        ("effects", "effect"),
        ("prediction", "evidence"),
        ("first-network", "dependence"),
    ):
        text = (Path(__file__).parents[1] / "docs" / f"{page}.md").read_text("utf-8")
        with TemporaryDirectory() as scratch, chdir(scratch):  # for the files that it saves
            exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
        pyplot.savefig(folder / f"{name}.png")


def draw_features(folder: Path) -> None:
    X, y = make_circles(900, noise=0.08, factor=0.55, random_state=0)
    X = X @ [[1, 0.8], [0.4, 1]]
    X[:, 1] += 0.8 * X[:, 0] ** 2
    models = {
        "GaussianNB alone": GaussianNB(),
        "Conditional KernelICA": make_pipeline(
            skbn.KernelICA(contrast="conditional", random_state=0), GaussianNB()
        ),
        "KernelFisherDiscriminant": make_pipeline(skbn.KernelFisherDiscriminant(), GaussianNB()),
        "ClassConditionalICA": skbn.ClassConditionalICA(random_state=0),
    }
    figure, axes = pyplot.subplots(1, 4, figsize=(12, 3.2), layout="constrained")
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        accuracy = model.fit(X[:450], y[:450]).score(X[450:], y[450:])
        DecisionBoundaryDisplay.from_estimator(model, X, ax=ax, eps=0.2, cmap="RdBu", alpha=0.4)
        ax.scatter(*X[450:].T, c=y[450:], cmap="RdBu", s=7)
        ax.set(title=f"{name}: {accuracy:.2f}", xticks=[], yticks=[])
    figure.savefig(folder / "kernel-features.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("figures"))
    output = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    draw_networks(output)
    draw_survey(output)
    draw_answers(output)
    draw_features(output)
