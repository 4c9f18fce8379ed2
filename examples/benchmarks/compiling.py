"""The seconds that each first use takes, in a new process with an empty cache."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from support.measure import print_table

from skbn import datasets

STEPS = {
    "first fit": "network = Learner().fit(alarm).network_",
    "first query": "network.query('HR', {'BP': 'LOW'})",
    "missing values": "Learner().fit(alarm.mask(rng.random(alarm.shape) < 0.1))",
    "weights": "Learner().fit(alarm, sample_weight=2 * rng.random(len(alarm)))",
    "Gaussian model": "Learner(continuous_model='gaussian').fit(numbers)",
    "additive model": "Learner(continuous_model='additive').fit(numbers.iloc[:, :6].join(some))",
}
PROGRAM = """
import json, pickle, sys, time
from functools import partial
import numpy as np
import skbn

Learner, rng = partial(skbn.EKGABNStructureEstimator, random_state=0), np.random.default_rng(0)
alarm, numbers, some = pickle.load(open("tables.pkl", "rb"))
seconds = {}
for name, step in json.loads(sys.argv[1]).items():
    started = time.perf_counter()
    try:
        exec(step)
    except ValueError:  # a version without this feature
        continue
    seconds[name] = time.perf_counter() - started
print(json.dumps(seconds))
"""


def time_steps(steps: dict[str, str], package: Path | None, cold: bool) -> dict[str, float]:
    alarm = datasets.sample_network("alarm", 1000, random_state=0)[0]
    numbers = datasets.make_gaussian_network(20, 3, random_state=0).sample(500, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        pd.to_pickle((alarm, numbers, alarm.iloc[:500, :6]), Path(folder, "tables.pkl"))
        environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
        if package:
            environment["PYTHONPATH"] = str(package.resolve())
        command = [sys.executable, "-c", PROGRAM, json.dumps(steps)]
        return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="a checkout of another version, to take turns")
    parser.add_argument("--quick", action="store_true", help="one warm fit, to see that it runs")
    options = parser.parse_args()
    steps = dict(list(STEPS.items())[:1]) if options.quick else STEPS
    packages = {"installed": None} | ({"beside": options.beside} if options.beside else {})
    runs = [
        {"version": label} | time_steps(steps, package, cold=not options.quick)
        for _ in range(1 if options.quick else 3)
        for label, package in packages.items()
    ]
    medians = pd.DataFrame(runs).groupby("version", sort=False).median().reset_index()
    print_table("Median seconds", medians.to_dict("records"))
