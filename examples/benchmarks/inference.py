"""Benchmark inference: speed and agreement beside pyAgrum, intervals, and the approximation.

The evidence is up to 20 leaves of a sampled row. pyAgrum needs some 15 GB for all the networks.
"""

import time
import timeit
import warnings
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
from support.measure import measure, run_parts

from skbn import BayesianNetwork, FixedStructureEstimator, datasets
from skbn import _limits as limits

RACED = ["alarm", "hepar2", "andes", "pigs", "munin", "barley", "mildew"]
N_LEAVES = 20


def load(name):
    """Published rows are rounded, and each library would treat the remainder in its own way."""
    network = datasets.load_network(name)
    tables = {node: network.table(node).to_numpy() for node in network.nodes}
    tables = {node: lines / lines.sum(axis=1, keepdims=True) for node, lines in tables.items()}
    return BayesianNetwork(network.parents, states=network.states, tables=tables)


def choose_evidence(network, seed, n_leaves=N_LEAVES):
    rng, has_child = np.random.default_rng(seed), {parent for parent, _ in network.edges}
    leaves = [node for node in network.nodes if node not in has_child]
    row = network.sample(1, rng).iloc[0]
    return {leaf: row[leaf] for leaf in rng.permutation(leaves)[:n_leaves].tolist()}


def to_pyagrum(network):
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    model, states = pyagrum.BayesNet(), network.states
    for node, own in states.items():
        model.add(pyagrum.RangeVariable(node, "", 0, len(own) - 1))
    for node, parents in network.parents.items():
        for parent in reversed(parents):  # its first parent changes fastest
            model.addArc(parent, node)
        model.cpt(node).fillWith(network.table(node).to_numpy().ravel().tolist())
    return model


def ask_pyagrum(model, codes):
    import pyagrum

    engine = pyagrum.LazyPropagation(model)
    engine.setEvidence(codes)
    engine.makeInference()
    return {node: engine.posterior(node).toarray() for node in model.names() if node not in codes}


def race(name, n_rows, n_turns):
    """Each time is the best of the turns, on a network that has answered nothing yet."""
    network, has_peer, rows = load(name), find_spec("pyagrum") is not None, []
    model, states = to_pyagrum(network) if has_peer else None, network.states
    for seed in range(n_rows):
        evidence, ours, theirs, gap = choose_evidence(network, seed), [], [], np.nan
        codes = {node: states[node].index(state) for node, state in evidence.items()}
        for _ in range(n_turns):
            ours.append(measure(network.do({}).posteriors, evidence))
            if has_peer:
                theirs.append(measure(ask_pyagrum, model, codes))
                found, expected = ours[-1].result, theirs[-1].result
                gap = max(np.abs(found[node].to_numpy() - expected[node]).max() for node in found)
        seconds = [min((run.seconds for run in runs), default=np.nan) for runs in (ours, theirs)]
        rows.append([*seconds, gap, ours[-1].megabytes, theirs[-1].megabytes if theirs else np.nan])
    (ours, theirs, *_), (*_, gap, our_memory, their_memory) = np.mean(rows, 0), np.max(rows, 0)
    return {
        "network": name,
        "skbn (ms)": 1000 * ours,
        "pyAgrum (ms)": 1000 * theirs if has_peer else "not installed",
        "ratio": theirs / ours,
        "skbn (MB)": our_memory,
        "pyAgrum (MB)": their_memory,
        "largest gap": f"{gap:.0e}",
    }


def speed(options):
    """All posteriors, with the tree's construction: means over five rows"""
    load("asia").posteriors()  # compiles
    ratios = []
    for name in RACED[:1] if options.quick else RACED:
        row = race(name, n_rows=5, n_turns=3)
        ratios.append(row["ratio"])
        yield row
    yield dict.fromkeys(row, "") | {
        "network": "geometric mean",
        "ratio": np.exp(np.log(ratios).mean()),
    }


def agreement(options):
    """The same on the other networks, for one row"""
    for name in ["asia"] if options.quick else datasets.list_networks():
        if name not in RACED:
            yield race(name, n_rows=1, n_turns=1)


def single(options):
    """One query on Alarm, given five leaves"""
    network = load("alarm")
    evidence = choose_evidence(network, 0, n_leaves=5)
    times = timeit.repeat(lambda: network.query("LVFAILURE", evidence), number=100, repeat=10)
    yield {"milliseconds": 10 * min(times)}


def intervals(options):
    """How often a 95% interval holds the truth: one random query of each fit to the true graph"""
    cases = [(name, 5000, 0) for name in ("sachs", "child", "insurance", "hepar2")]
    cases += [("alarm", 20_000, 0), ("alarm", 500, 0), ("sachs", 5000, 0.2)]
    for name, n_rows, missing_share in [("survey", 2000, 0)] if options.quick else cases:
        truth, rng, shares = load(name), np.random.default_rng(0), []
        for _ in range(2 if options.quick else 400):
            frame = truth.sample(n_rows, rng)
            frame = frame.mask(rng.random(frame.shape) < missing_share)
            network = FixedStructureEstimator(truth).fit(frame).network_
            asked, *observed = rng.permutation(truth.nodes)[:3].tolist()
            evidence = truth.sample(1, rng).iloc[0][observed]
            right = truth.query(asked, evidence)
            found = network.query(asked, evidence, interval=0.95)
            is_open = right.between(1e-12, 1 - 1e-12)  # no finite table gives certainty
            if is_open.any():
                shares.append(right.between(found["lower"], found["upper"])[is_open].mean())
        yield {
            "network": name,
            "rows": n_rows,
            "missing": missing_share,
            "covered": np.mean(shares),
        }


@contextmanager
def without_exact_inference():
    with (
        patch.multiple(limits, MAX_QUERY_WORK=0, MAX_ROW_WORK=0),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


def approximation(options):
    """The approximation, forced on networks whose exact answers are known: five rows each"""
    for name in ["alarm"] if options.quick else ["barley", "diabetes", "link", "munin", "munin1"]:
        network = load(name)
        rows = network.sample(5, 0)[list(choose_evidence(network, 0, n_leaves=10_000))]
        evidence = choose_evidence(network, 0)
        with patch.object(limits, "MAX_ROW_WORK", limits.MAX_QUERY_WORK):
            exact_scores, exact = network.score_samples(rows), network.posteriors(evidence)
        with without_exact_inference():
            began = time.perf_counter()
            scores = network.score_samples(rows)
            seconds = (time.perf_counter() - began) / len(rows)
            found = network.posteriors(evidence)
        gaps = [np.abs(found[node] - exact[node]).max() for node in exact]
        yield {
            "network": name,
            "log-likelihood of all leaves": exact_scores.mean(),
            "largest error": np.abs(scores - exact_scores).max(),
            "seconds a row": seconds,
            "posteriors: mean error": np.mean(gaps),
            "largest": max(gaps),
        }


if __name__ == "__main__":
    parts = [speed, agreement, single, intervals, approximation]
    run_parts(__doc__, {part.__name__: part for part in parts}, data="not used")
