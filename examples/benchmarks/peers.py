"""Run skbn, PyBNesian, pyAgrum, bnlearn and pgmpy side by side on the same tables.

Each learner runs in a fresh process with one thread, after a warm-up on a small table.
A peer that is not installed is skipped; bnlearn is found through `Rscript` on the PATH.
"""

import argparse
import multiprocessing
import os
import signal
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from support.measure import Run, measure, print_table
from support.peers import PEERS, is_installed

from skbn import EKGABNStructureEstimator, HillClimbStructureEstimator, datasets, metrics

CASES = "alarm-500 hepar2-500 andes-300 alarm-5000 andes-5000 pigs-5000 link-1000 alarm-1000000"
OURS = {
    "skbn EKGA": EKGABNStructureEstimator(random_state=0),
    "skbn EKGA, plain BDeu": EKGABNStructureEstimator(
        criterion="bdeu", arc_penalty=0, random_state=0
    ),
    "skbn EKGA, paper()": EKGABNStructureEstimator.paper(random_state=0),
    "skbn hill climbing": HillClimbStructureEstimator(),
}


def run_ours(name: str, frame: pd.DataFrame, repeats: int) -> Run:
    return measure(lambda: OURS[name].fit(frame).network_.edges, repeats=repeats)


def draw(network: str, n_rows: int) -> pd.DataFrame:
    """The peers refuse constant columns, and differ on states that no row has."""
    frame = datasets.sample_network(network, n_rows, random_state=0)[0]
    frame = frame.apply(lambda column: column.cat.remove_unused_categories())
    return frame.loc[:, frame.nunique() > 1]


def is_small(frame: pd.DataFrame) -> bool:
    return frame.size < 200_000 and frame.shape[1] < 100


def work(name: str, frame: pd.DataFrame, pipe: Any) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # so that a timeout also stops R
    learn = PEERS.get(name, partial(run_ours, name))
    learn(draw("asia" if name in PEERS else "child", 200), 1)
    pipe.send("warm")
    pipe.send(learn(frame, 5 if is_small(frame) else 1))


def run_apart(name: str, frame: pd.DataFrame, timeout: float) -> Run | str:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=work, args=(name, frame, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(timeout) else f"over {timeout:g}"
    except EOFError:
        return "failed"
    finally:
        if process.is_alive() and hasattr(os, "killpg") and os.getpgid(process.pid) == process.pid:
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()


def compare(cases: list[str], learners: list[str], timeout: float) -> Iterator[dict[str, Any]]:
    for case in cases:
        network, n_rows = case.rsplit("-", 1)
        frame, truth = draw(network, int(n_rows)), datasets.load_network(network)
        true_score = metrics.structure_score(
            [e for e in truth.edges if set(e) <= set(frame)], frame
        )
        for name in learners:
            run = run_apart(name, frame, timeout)
            row = {
                "table": case,
                "learner": name,
                "seconds": run,
                "MB": "",
                "BDeu − true": "",
                "CPDAG F1": "",
            }
            if isinstance(run, Run):
                gap = metrics.structure_score(run.result, frame) - true_score
                row |= {
                    "seconds": f"{run.seconds:.3g}",
                    "MB": f"{run.megabytes:.0f}",
                    "BDeu − true": f"{gap:+,.0f}",
                }
                row["CPDAG F1"] = metrics.cpdag_f1(truth, run.result)
            yield row


def race(cases: list[str]) -> Iterator[dict[str, Any]]:
    """Let the default and PyBNesian take turns, so that a busy machine slows both alike."""
    learners = {
        "skbn": partial(run_ours, "skbn EKGA"),
        "BDeu": PEERS["PyBNesian hill climbing, BDeu"],
        "BIC": PEERS["PyBNesian hill climbing, BIC"],
    }
    for learn in learners.values():
        learn(draw("child", 200), 1)
    for case in cases:
        network, n_rows = case.rsplit("-", 1)
        frame = draw(network, int(n_rows))
        turns = [
            {name: learn(frame, 1).seconds for name, learn in learners.items()}
            for _ in range(41 if is_small(frame) else 3)
        ]
        seconds = pd.DataFrame(turns).median()
        ratio = seconds[["BDeu", "BIC"]].min() / seconds["skbn"]
        yield {"table": case, **seconds, "skbn's speed": f"{ratio:.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES.split(), help="such as alarm-500")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="learners whose name holds one of these"
    )
    parser.add_argument(
        "--timeout", type=float, default=60, help="seconds for each learner and table"
    )
    parser.add_argument(
        "--race", action="store_true", help="only time the default and PyBNesian, in turns"
    )
    options = parser.parse_args()
    if options.race:
        print_table("Median seconds", race(options.cases))
        return
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    learners = []
    for name in [*OURS, *PEERS]:
        if any(part in name for part in options.only):
            if name in OURS or is_installed(name):
                learners.append(name)
            else:
                print(f"Skipping {name}: it is not installed.")
    print_table("Structure learning", compare(options.cases, learners, options.timeout))


if __name__ == "__main__":
    main()
