"""Other libraries' structure learners, with at most 4 parents and one thread.

Each runs with BDeu of sample size 1, and at its own default. That is BIC, except in pyAgrum: its
default learner is MIIC, and its default score BDeu.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from .measure import Run, measure

_R_SCRIPT = """
suppressMessages(library(bnlearn))
setTimeLimit(elapsed = {timeout})
resident <- function(field) {{
  if (!file.exists("/proc/self/status")) return(NaN)
  as.numeric(gsub("[^0-9]", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}}
d <- read.csv("table.csv", colClasses = c({classes}), na.strings = "", check.names = FALSE)
invisible(gc())
try(suppressWarnings(cat("5", file = "/proc/self/clear_refs")), silent = TRUE)
before <- resident("VmRSS")
seconds <- replicate({repeats}, system.time(graph <<- {call})[["elapsed"]])
cat(median(seconds), resident("VmHWM") - before)
write.csv(arcs(graph), "arcs.csv", row.names = FALSE)
"""
BDEU_IN_R = 'score = "bde", iss = 1, maxp = 4'


def run_bnlearn(call: str, frame: pd.DataFrame, repeats: int = 1, timeout: float = 3600) -> Run:
    """Evaluate `call` in R, where `d` is the table. The time leaves out starting R and reading."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "table.csv"), index=False)
        classes = ", ".join(
            '"numeric"' if kind.kind == "f" else '"factor"' for kind in frame.dtypes
        )
        script = _R_SCRIPT.format(call=call, classes=classes, repeats=repeats, timeout=timeout)
        Path(folder, "run.R").write_text(script)
        done = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        arcs = pd.read_csv(Path(folder, "arcs.csv"), dtype=str, keep_default_na=False)
    seconds, megabytes = map(float, done.stdout.split()[-2:])
    return Run(list(zip(arcs["from"], arcs["to"], strict=True)), seconds, megabytes)


def run_pybnesian(criterion: str, frame: pd.DataFrame, repeats: int) -> Run:
    import pybnesian as pb

    table = frame.apply(lambda c: c.cat.rename_categories(c.cat.categories.astype(object)))

    def learn() -> list[tuple[str, str]]:
        start = pb.DiscreteBN(list(table))
        score = pb.BDe(table, 1) if criterion == "bdeu" else pb.BIC(table)
        return (
            pb.GreedyHillClimbing()
            .estimate(pb.ArcOperatorSet(), score, start, max_indegree=4)
            .arcs()
        )

    return measure(learn, repeats=repeats)


def run_pyagrum(method: str, frame: pd.DataFrame, repeats: int) -> Run:
    import pyagrum

    learner = pyagrum.BNLearner(frame)  # left out of the time: it goes through a CSV file
    learner.setNumberOfThreads(1)
    learner.setMaxIndegree(4)
    if method == "miic":
        learner.useMIIC()
    else:
        learner.useGreedyHillClimbing()
        learner.useScoreBDeu()
    run = measure(learner.learnDAG, repeats=repeats)
    return run._replace(result=[tuple(map(learner.nameFromId, arc)) for arc in run.result.arcs()])


def run_pgmpy(criterion: str, frame: pd.DataFrame, repeats: int) -> Run:
    from pgmpy.causal_discovery import HillClimbSearch
    from pgmpy.structure_score import BDeu

    def learn() -> list[tuple[str, str]]:
        score = BDeu(frame, equivalent_sample_size=1) if criterion == "bdeu" else None
        search = HillClimbSearch(score, max_indegree=4, return_type="dag", show_progress=False)
        return list(search.fit(frame).causal_graph_.edges())

    return measure(learn)  # too slow to repeat


PEERS: dict[str, Callable[[pd.DataFrame, int], Run]] = {
    "PyBNesian hill climbing, BDeu": partial(run_pybnesian, "bdeu"),
    "PyBNesian hill climbing, BIC": partial(run_pybnesian, "bic"),
    "pyAgrum hill climbing, BDeu": partial(run_pyagrum, "greedy"),
    "pyAgrum MIIC": partial(run_pyagrum, "miic"),
    "bnlearn hc, BDeu": partial(run_bnlearn, f"hc(d, {BDEU_IN_R})"),
    "bnlearn hc, BIC": partial(run_bnlearn, "hc(d, maxp = 4)"),
    "bnlearn tabu, BDeu": partial(run_bnlearn, f"tabu(d, {BDEU_IN_R})"),
    "bnlearn tabu, BIC": partial(run_bnlearn, "tabu(d, maxp = 4)"),
    "pgmpy hill climbing, BDeu": partial(run_pgmpy, "bdeu"),
    "pgmpy hill climbing, BIC": partial(run_pgmpy, "bic"),
}


def is_installed(peer: str) -> bool:
    library = peer.split()[0].lower()
    if library != "bnlearn":
        return find_spec(library) is not None
    command = ["Rscript", "-e", "library(bnlearn)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )
