"""Measure the fits and the questions that could ignore the clock."""

import tempfile
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from support.measure import measure, run_parts

from skbn import BayesianNetwork, EKGABNStructureEstimator, datasets, metrics

LIMIT = 3


def with_holes(frame: pd.DataFrame, share: float) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(0).random(frame.shape) < share)


def make_wide_states(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    town = rng.integers(2000, size=n_rows)
    street = np.where(rng.random(n_rows) < 0.9, town, rng.integers(2000, size=n_rows))
    coin = rng.integers(2, size=n_rows)
    columns = {
        "town": town,
        "street": street,
        "coin": coin,
        "copy": coin ^ (rng.random(n_rows) < 0.1),
    }
    return pd.DataFrame(columns).astype("category")


def make_mixed(n_rows: int) -> pd.DataFrame:
    """Five categories, and fifteen numbers that each have one of them for a further parent."""
    rng = np.random.default_rng(0)
    numbers = datasets.make_gaussian_network(15, 2, 0).sample(n_rows, 0)
    codes = pd.DataFrame(rng.integers(3, size=(n_rows, 5))).add_prefix("c")
    return (numbers + np.tile(codes, 3)).join(codes.astype("category"))


def fits(options: Namespace) -> Iterator[dict]:
    """Whole fits of tables with missing values"""
    warnings.simplefilter("ignore")
    scale = 50 if options.quick else 1
    alarm, truth = datasets.sample_network("alarm", 100_000 // scale, random_state=0)
    mixed = with_holes(make_mixed(20_000 // scale), 0.3)
    cases = [
        ("Alarm, 40% missing", with_holes(alarm, 0.4), "bins", LIMIT),
        (
            "2,000 states, 10% missing",
            with_holes(make_wide_states(50_000 // scale), 0.1),
            "bins",
            LIMIT,
        ),
        ("mixed, 30% missing", mixed[: len(mixed) // 10], "gaussian", None),
        ("mixed, 30% missing", mixed, "gaussian", None),
        ("mixed, 30% missing", mixed, "gaussian", LIMIT),
        ("mixed, 30% missing", mixed, "additive", LIMIT),
    ]
    for name, frame, model, limit in cases[: 1 if options.quick else None]:
        learner = EKGABNStructureEstimator(continuous_model=model, max_time=limit, random_state=0)
        if not options.quick:
            learner.fit(frame[:200])  # compiles
        run = measure(learner.fit, frame)
        row = {"table": name, "rows": len(frame), "model": model, "max_time": limit}
        row |= {"seconds": run.seconds, "edges": len(learner.network_.edges)}
        yield row | {"CPDAG F1": metrics.cpdag_f1(truth, learner) if "Alarm" in name else ""}


def make_chain(n_nodes: int) -> BayesianNetwork:
    coefficients = {0: [0.0, 1.0]} | {node: [0.0, 0.999, 0.1] for node in range(1, n_nodes)}
    return BayesianNetwork(
        {node: [node - 1] for node in range(1, n_nodes)}, coefficients=coefficients
    )


def others(options: Namespace) -> Iterator[dict]:
    """A long Gaussian chain, and a file that must be refused"""
    make_chain(3).query(0, {2: 1.0})  # compiles
    size = 100 if options.quick else 4000
    run = measure(make_chain(size).query, 0, {size - 1: 1.0})
    yield {"task": f"one end of {size:,} nodes, given the other", "seconds": run.seconds}

    def refuse(path: Path) -> None:
        with suppress(ValueError):
            BayesianNetwork.load(path)

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "empty.xml").write_text(f"<BIF>{'<a/>' * 4_200_000}</BIF>")
        yield {"task": "4.2 million empty XML elements", "seconds": measure(refuse, path).seconds}


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (fits, others)}, "not used")
