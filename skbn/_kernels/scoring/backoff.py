"""Prior counts that pull each row of a family's table towards that of fewer parents.

The first level is the child's own frequencies, and each further one splits the parent
configurations by one more parent. A level's prior counts are BDeu's, plus `s * p_before`, where the
data choose the strength `s`. Without BDeu's part, a state that no row has would get less likely
with every level.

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
    groups: Array  # int64 (configs,): the first config of each one's group
    probabilities: Array  # float64 (configs, states): those of each config's group
    freedom: Array  # float64 (configs,): as `_count_freedom` leaves it
    strength: float  # with which it was itself pulled


@inlined
def _pool(
    counts: Array,  # float64 (configs, states)
    groups: Array,  # int64 (configs,): the first config of each one's group
    pooled: Out,  # float64 (configs, states + 1): at those, the group's counts and then their total
) -> None:
    n_configs, n_states = counts.shape
    for config in range(n_configs):
        for state in range(n_states + 1):
            pooled[config, state] = 0.0
        for state in range(n_states):
            pooled[groups[config], state] += counts[config, state]
            pooled[groups[config], n_states] += counts[config, state]


@inlined
def _count_freedom(
    pooled: Array,  # float64 (configs, states + 1): as `_pool` leaves it
    freedom: Out,  # float64 (configs,): one less than the states that each group's rows have
) -> None:
    for config in range(len(pooled)):
        n_occurring = 0.0
        for state in range(pooled.shape[1] - 1):
            n_occurring += min(pooled[config, state], 1.0)
        freedom[config] = max(n_occurring - 1, 0.0)


@inlined
def _price_fitting(
    pooled: Array,  # float64 (configs, states + 1): as `_pool` leaves it
    strength: float,
    before: Level,
    precision: Work,  # float64 (configs,): the rows' worth of what is known of each group before
) -> float:
    """Return the nats by which fitting the level before flatters the evidence for `strength`."""
    for config in range(len(pooled)):
        n_rows = pooled[config, -1]
        precision[config] = before.strength
        precision[before.groups[config]] += n_rows * (1 + strength) / (n_rows + strength)
    price = 0.0
    for config in range(len(pooled)):
        if before.freedom[config] > 0:
            price += before.freedom[config] / 2 * math.log(precision[config])
    return price


@helper
def _weigh_strengths(
    pooled: Array,  # float64 (configs, states + 1): as `_pool` leaves it
    before: Level,
    precision: Work,  # float64 (configs,)
    base: float,  # BDeu's prior count of a cell
) -> tuple[float, float]:
    """Return the log marginal likelihood over all strengths, and their posterior geometric mean."""
    n_configs, n_states = before.probabilities.shape
    largest, total, log_sum, strength = -np.inf, 0.0, 0.0, _LEAST_STRENGTH
    for _ in range(_N_STRENGTHS):
        evidence = -_price_fitting(pooled, strength, before, precision)
        of_config = strength + base * n_states
        for config in range(n_configs):
            if pooled[config, n_states] == 0:
                continue
            evidence += math.lgamma(of_config) - math.lgamma(of_config + pooled[config, n_states])
            for state in range(n_states):
                if pooled[config, state] > 0:
                    prior = base + strength * before.probabilities[config, state]
                    evidence += math.lgamma(prior + pooled[config, state]) - math.lgamma(prior)
        if evidence > largest:
            shrink = math.exp(largest - evidence)
            largest, total, log_sum = evidence, total * shrink, log_sum * shrink
        weight = math.exp(evidence - largest)
        total, log_sum = total + weight, log_sum + weight * math.log(strength)
        strength *= _STEP
    return largest + math.log(total), math.exp(log_sum / total)


@lean_kernel
def back_off(
    counts: Array,  # float64 (configs, states)
    levels: Array,  # int64 (parents + 1, configs): at each, the first config of each config's group
    n_groups: Array,  # float64 (parents + 1,): how many there could be at each
    sample_size: float,  # of BDeu
    pooled: Work,  # float64 (configs, states + 1)
    freedom: Work,  # float64 (configs,)
    precision: Work,  # float64 (configs,)
    priors: Out,  # float64 (configs + 1, states): the last is the child's own smoothed counts
) -> float:
    """Write the prior counts of the last level, and return its log marginal likelihood."""
    n_configs, n_states = counts.shape
    probabilities, frequencies, total = priors[:n_configs], priors[n_configs], 0.0
    for state in range(n_states):
        frequencies[state] = sample_size / n_states
        for config in range(n_configs):
            frequencies[state] += counts[config, state]
        total += frequencies[state]
    for config in range(n_configs):
        for state in range(n_states):
            probabilities[config, state] = frequencies[state] / total
    _pool(counts, levels[0], pooled)
    evidence, strength = 0.0, sample_size
    for level in range(1, len(levels)):
        _count_freedom(pooled, freedom)
        before = Level(levels[level - 1], probabilities, freedom, strength)
        _pool(counts, levels[level], pooled)
        base = sample_size / (n_groups[level] * n_states)
        evidence, strength = _weigh_strengths(pooled, before, precision, base)
        for config in range(n_configs):
            group = levels[level, config]
            total = pooled[group, n_states] + strength + base * n_states
            for state in range(n_states):
                priors[config, state] = base + strength * probabilities[config, state]
                if level < len(levels) - 1:
                    smoothed = pooled[group, state] + priors[config, state]
                    probabilities[config, state] = smoothed / total
    return evidence
