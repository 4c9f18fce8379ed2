"""Benchmark Gaussian and mixed networks beside FLOP, PyBNesian and bnlearn.

Columns are standardised and shuffled. A peer that is not installed is skipped.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from support.measure import Run, measure, run_parts
from support.peers import is_installed, run_bnlearn

from skbn import EKGABNStructureEstimator, datasets, metrics

RANDOM = [(50, 4), (50, 8), (200, 4), (200, 8)]
N_SEEDS = 5


def draw(network, n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = network.sample(n_rows, rng)
    return ((frame - frame.mean()) / frame.std()).iloc[:, rng.permutation(frame.shape[1])]


def run_skbn(frame):
    learner = EKGABNStructureEstimator(continuous_model="gaussian", random_state=0)
    run = measure(learner.fit, frame)
    return run._replace(result=metrics.cpdag(learner))


def run_flop(frame, restarts):
    import flopsearch

    run = measure(lambda: flopsearch.flop(frame.to_numpy(), 2.0, restarts=restarts))
    directed, lines = (
        [tuple(frame.columns[p]) for p in np.argwhere(run.result == k)] for k in (1, 2)
    )
    return run._replace(result=metrics.CPDAG(frozenset(directed), frozenset(map(frozenset, lines))))


def run_pybnesian(frame):
    import pybnesian as pb

    table = frame.copy()
    for name in frame.select_dtypes("category"):
        table[name] = frame[name].cat.rename_categories(frame[name].cat.categories.astype(object))
    kind = (
        pb.CLGNetworkType()
        if len(frame.select_dtypes("category").columns)
        else pb.GaussianNetworkType()
    )
    run = measure(lambda: pb.hc(table, bn_type=kind, score="bic", operators=["arcs"]).arcs())
    return run._replace(result=metrics.cpdag(run.result))


def run_tabu(frame):
    run = run_bnlearn("tabu(d)", frame, timeout=300)
    return run._replace(result=metrics.cpdag(run.result))


def list_learners(*peers):
    known = {
        "FLOP, 50 restarts": (find_spec("flopsearch"), lambda frame: run_flop(frame, 50)),
        "FLOP": (find_spec("flopsearch"), lambda frame: run_flop(frame, 0)),
        "PyBNesian": (find_spec("pybnesian"), run_pybnesian),
        "bnlearn tabu": ("bnlearn tabu" in peers and is_installed("bnlearn"), run_tabu),
    }
    for peer in peers:
        if not known[peer][0]:
            print(f"{peer} is not installed, and is skipped.")
    run_skbn(draw(datasets.make_gaussian_network(20, random_state=0), 100, 0))  # compiles
    return {"skbn": run_skbn} | {peer: known[peer][1] for peer in peers if known[peer][0]}


def score(truth, run: Run):
    wanted, found = (set().union(*graph) for graph in (metrics.cpdag(truth), run.result))
    return 2 * len(wanted & found) / (len(wanted) + len(found)), run.seconds


def compare(cases, learners):
    """Each case is a name and its (truth, frame) pairs. A cell is CPDAG F1 (seconds)."""
    means = []
    for name, samples in cases:
        results = [
            [score(truth, learn(frame)) for learn in learners.values()] for truth, frame in samples
        ]
        means.append(np.mean(results, axis=0))
        yield {"table": name} | format_cells(learners, means[-1])
    yield {"table": "mean"} | format_cells(learners, np.mean(means, axis=0))


def format_cells(learners, results):
    return {
        name: f"{f1:.3f} ({seconds:.2f})"
        for name, (f1, seconds) in zip(learners, results, strict=True)
    }


def list_random(sizes, n_seeds):
    for size, degree in sizes:
        networks = [datasets.make_gaussian_network(size, degree, seed) for seed in range(n_seeds)]
        yield (
            f"{size}/{degree}",
            [(own, draw(own, 1000, seed)) for seed, own in enumerate(networks)],
        )


def list_published(sizes, n_seeds):
    for name in datasets.list_networks("gaussian"):
        network = datasets.load_network(name)
        for n_rows in sizes:
            yield (
                f"{name}-{n_rows}",
                [(network, draw(network, n_rows, seed)) for seed in range(n_seeds)],
            )


def flop(options):
    """Random graphs (variables/mean degree, 1,000 rows) and the published ones: F1 (seconds)"""
    cases = [*list_random(RANDOM[:-1], N_SEEDS), *list_random(RANDOM[-1:], 1)]  # FLOP takes minutes
    cases += list_published([500, 5000], N_SEEDS)
    if options.quick:
        cases = list_random([(20, 2)], 1)
    yield from compare(cases, list_learners("FLOP, 50 restarts", "FLOP"))


def climbers(options):
    """Beside the hill climbers, on one sample each: F1 (seconds)"""
    cases = [] if options.quick else [*list_random(RANDOM[:2], 1), *list_published([500], 1)]
    if cases:
        yield from compare(cases, list_learners("PyBNesian", "bnlearn tabu"))


def large(options):
    """Many variables, and many rows"""
    sizes = (
        [(30, 1000)]
        if options.quick
        else [(1000, 1000), (50, 1000), (50, 100_000), (50, 1_000_000)]
    )
    for size, n_rows in sizes:
        network = datasets.make_gaussian_network(size, 4, 0)
        frame = draw(network, n_rows, 0)
        for name, learn in list_learners(*["FLOP"] * (size > 50)).items():
            run = learn(frame)
            row = {"variables": size, "rows": n_rows, "learner": name, "F1": score(network, run)[0]}
            yield row | {"seconds": run.seconds, "MB": round(run.megabytes)}


def list_mixed(folder):
    cases = {}
    for path in sorted(folder.glob("*-*-*.csv*")) if folder else []:
        name, frame = path.name.rpartition("-")[0], pd.read_csv(path)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        edges = pd.read_csv(folder / f"{name.partition('-')[0]}-arcs.csv").to_numpy().tolist()
        cases.setdefault(name, []).append((edges, frame))
    return cases.items()


def mixed(options):
    """Mixed tables, with no credit for edges that the column types orient: F1 (seconds)"""
    if cases := dict(list_mixed(options.data)):
        learners = list_learners("PyBNesian", "bnlearn tabu")
        for samples in cases.values():
            run_skbn(samples[0][1])  # compiles
        yield from compare(cases.items(), learners)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (flop, climbers, large, mixed)}
    run_parts(
        __doc__, parts, "a folder with NAME-ROWS-SEED.csv and NAME-arcs.csv, for the mixed part"
    )
