"""Prior counts that pull each line of a family's table towards that of fewer parents.

The first level is the child's own frequencies, and each further one splits the lines by one more
parent. A level's prior counts are BDeu's, plus `s * p_before`, where the data choose the strength
`s`. Without BDeu's part, a state that no row has would get less likely with every level.

`p_before` is fitted to the rows that then judge `s`. Taking it as known would favour a large `s`,
and erase a parent that is mostly settled by those before it. So the evidence also integrates over
`p_before`, by Laplace's approximation, as restricted maximum likelihood does for a mean.
"""

import math
from typing import NamedTuple

import numpy as np

from skbn._kernels.jit import Array, Out, Work, helper, inlined, lean_kernel

# The strengths that are weighed: 1/64 for a parent that settles the child, then each 4 times the
# last, up to 262,144 for one that says nothing. Finer steps cost time and change little.
_LEAST_STRENGTH, _STEP, _N_STRENGTHS = 1 / 64, 4.0, 13


class Level(NamedTuple):
    groups: Array  # int64 (lines,): the first line of each one's group
    probabilities: Array  # float64 (lines, states): those of each line's group
    freedom: Array  # float64 (lines,): as `_count_freedom` leaves it
    strength: float  # with which it was itself pulled


@inlined
def _pool(
    counts: Array,  # float64 (lines, states)
    groups: Array,  # int64 (lines,): the first line of each one's group
    pooled: Out,  # float64 (lines, states + 1): at those, the group's counts and then their total
) -> None:
    n_lines, n_states = counts.shape
    for line in range(n_lines):
        for state in range(n_states + 1):
            pooled[line, state] = 0.0
        for state in range(n_states):
            pooled[groups[line], state] += counts[line, state]
            pooled[groups[line], n_states] += counts[line, state]


@inlined
def _count_freedom(
    pooled: Array,  # float64 (lines, states + 1): as `_pool` leaves it
    freedom: Out,  # float64 (lines,): one less than the states that each group's rows have
) -> None:
    for line in range(len(pooled)):
        n_occurring = 0.0
        for state in range(pooled.shape[1] - 1):
            n_occurring += min(pooled[line, state], 1.0)
        freedom[line] = max(n_occurring - 1, 0.0)


@inlined
def _price_fitting(
    pooled: Array,  # float64 (lines, states + 1): as `_pool` leaves it
    strength: float,
    before: Level,
    precision: Work,  # float64 (lines,): the rows' worth of what is known of each group before
) -> float:
    """Return the nats by which fitting the level before flatters the evidence for `strength`."""
    for line in range(len(pooled)):
        n_rows = pooled[line, -1]
        precision[line] = before.strength
        precision[before.groups[line]] += n_rows * (1 + strength) / (n_rows + strength)
    price = 0.0
    for line in range(len(pooled)):
        if before.freedom[line] > 0:
            price += before.freedom[line] / 2 * math.log(precision[line])
    return price


@helper
def _weigh_strengths(
    pooled: Array,  # float64 (lines, states + 1): as `_pool` leaves it
    before: Level,
    precision: Work,  # float64 (lines,)
    base: float,  # BDeu's prior count of a cell
) -> tuple[float, float]:
    """Return the log marginal likelihood over all strengths, and their posterior geometric mean."""
    n_lines, n_states = before.probabilities.shape
    largest, total, log_sum, strength = -np.inf, 0.0, 0.0, _LEAST_STRENGTH
    for _ in range(_N_STRENGTHS):
        evidence = -_price_fitting(pooled, strength, before, precision)
        of_line = strength + base * n_states
        for line in range(n_lines):
            if pooled[line, n_states] == 0:
                continue
            evidence += math.lgamma(of_line) - math.lgamma(of_line + pooled[line, n_states])
            for state in range(n_states):
                if pooled[line, state] > 0:
                    prior = base + strength * before.probabilities[line, state]
                    evidence += math.lgamma(prior + pooled[line, state]) - math.lgamma(prior)
        if evidence > largest:
            shrink = math.exp(largest - evidence)
            largest, total, log_sum = evidence, total * shrink, log_sum * shrink
        weight = math.exp(evidence - largest)
        total, log_sum = total + weight, log_sum + weight * math.log(strength)
        strength *= _STEP
    return largest + math.log(total), math.exp(log_sum / total)


@lean_kernel
def back_off(
    counts: Array,  # float64 (lines, states)
    levels: Array,  # int64 (parents + 1, lines): at each, the first line of each line's group
    n_groups: Array,  # float64 (parents + 1,): how many there could be at each
    sample_size: float,  # of BDeu
    pooled: Work,  # float64 (lines, states + 1)
    freedom: Work,  # float64 (lines,)
    precision: Work,  # float64 (lines,)
    priors: Out,  # float64 (lines + 1, states): the last is the child's own smoothed counts
) -> float:
    """Write the prior counts of the last level, and return its log marginal likelihood."""
    n_lines, n_states = counts.shape
    probabilities, frequencies, total = priors[:n_lines], priors[n_lines], 0.0
    for state in range(n_states):
        frequencies[state] = sample_size / n_states
        for line in range(n_lines):
            frequencies[state] += counts[line, state]
        total += frequencies[state]
    for line in range(n_lines):
        for state in range(n_states):
            probabilities[line, state] = frequencies[state] / total
    _pool(counts, levels[0], pooled)
    evidence, strength = 0.0, sample_size
    for level in range(1, len(levels)):
        _count_freedom(pooled, freedom)
        before = Level(levels[level - 1], probabilities, freedom, strength)
        _pool(counts, levels[level], pooled)
        base = sample_size / (n_groups[level] * n_states)
        evidence, strength = _weigh_strengths(pooled, before, precision, base)
        for line in range(n_lines):
            group = levels[level, line]
            total = pooled[group, n_states] + strength + base * n_states
            for state in range(n_states):
                priors[line, state] = base + strength * probabilities[line, state]
                if level < len(levels) - 1:
                    smoothed = pooled[group, state] + priors[line, state]
                    probabilities[line, state] = smoothed / total
    return evidence
