"""Slow, obvious twins of the Gaussian scores and of conditioning."""

from collections import namedtuple
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import multigammaln
from scipy.stats import multivariate_normal

Part = namedtuple("Part", "states log_weight mean covariance")


def wishart_evidence(values, weights):
    """Geiger and Heckerman's, with a prior of one row on the standardised values."""
    n, size = weights.sum(), values.shape[1]
    if not size:
        return 0.0
    covariance = np.atleast_2d(np.cov(values.T, aweights=weights, ddof=0))
    prior, freedom = np.diag(covariance.diagonal()) / 2, 2 + size
    return (
        size / 2 * (np.log(1 / (n + 1)) - n * np.log(np.pi))
        + multigammaln((n + freedom) / 2, size)
        - multigammaln(freedom / 2, size)
        + freedom / 2 * np.linalg.slogdet(prior)[1]
        - (n + freedom) / 2 * np.linalg.slogdet(prior + n * covariance)[1]
    )


def gaussian_score(frame, child, parents, weights, criterion):
    if criterion == "bge":
        family, above = (frame[own].to_numpy() for own in ([*parents, child], parents))
        evidence = [wishart_evidence(own, weights) for own in (family, above)]
        return evidence[0] - evidence[1]
    given = [parent for parent in parents if frame[parent].dtype.kind != "f"]
    design = np.c_[np.ones(len(frame)), frame[[p for p in parents if p not in given]]]
    cost, total = np.log(weights.sum()) / 2 if criterion == "bic" else 1, 0.0
    for states in product(*(frame[parent].unique() for parent in given)):
        rows = (frame[given] == list(states)).all(axis=1).to_numpy()
        roots = weights[rows] ** 0.5
        _, (squares,), _, _ = np.linalg.lstsq(
            design[rows] * roots[:, None], frame[child][rows] * roots
        )
        n = weights[rows].sum()
        total -= n / 2 * (np.log(2 * np.pi * squares / n) + 1) + cost * (design.shape[1] + 1)
    return total


def look_up(frame, parents, states):
    key = tuple(states[parent] for parent in parents if parent in states)
    return frame.iloc[list(frame.index).index(key if len(key) > 1 else key[0]) if key else 0]


def condition_normals(network, evidence, do=()):
    """For each joint discrete state that fits, the posterior of the Gaussian ones."""
    nodes = [node for node in network.nodes if node not in network.states]
    known, parts = dict(evidence) | dict(do), []
    seen, hidden = [v for v in nodes if v in evidence], [v for v in nodes if v not in known]
    for combination in product(*network.states.values()):
        states = dict(zip(network.states, combination, strict=True))
        allowed = {v: own if isinstance(own, set) else {own} for v, own in known.items()}
        if any(state not in allowed.get(v, {state}) for v, state in states.items()):
            continue
        lines = {
            v: look_up(network.table(v), network.parents[v], states) for v in states if v not in do
        }
        log_weight = sum(np.log(line[line.index == states[v]].item()) for v, line in lines.items())
        rows = [look_up(network.coefficients(v), network.parents[v], states) for v in nodes]
        table = (
            pd.DataFrame(rows, nodes).reindex(columns=["(intercept)", *nodes, "(std)"]).fillna(0)
        )
        for variable in set(nodes) & set(do):
            table.loc[variable] = [do[variable], *[0] * (len(nodes) + 1)]
        total = np.linalg.inv(np.eye(len(nodes)) - table[nodes].to_numpy())
        mean = pd.Series(total @ table["(intercept)"], nodes)
        joint = pd.DataFrame(total @ np.diag(table["(std)"] ** 2) @ total.T, nodes, nodes)
        values = np.array([evidence[v] for v in seen])
        if seen:
            log_weight += multivariate_normal(mean[seen], joint.loc[seen, seen]).logpdf(values)
        gain = joint.loc[hidden, seen].to_numpy() @ np.linalg.inv(joint.loc[seen, seen].to_numpy())
        covariance = joint.loc[hidden, hidden] - gain @ joint.loc[seen, hidden].to_numpy()
        parts.append(
            Part(states, log_weight, mean[hidden] + gain @ (values - mean[seen]), covariance)
        )
    return parts
