"""Summing out the unobserved variables of a row: variable elimination in log space.

A factor is a flat array of logarithms over the joint states of its scope, the last member changing
fastest.
"""

import math

import numpy as np

from skbn._kernels.inference.lookup import PackedNetwork, advance, log_probability
from skbn._kernels.inference.sampling import draw_state
from skbn._kernels.jit import Array, InOut, Out, Work, helper, kernel
from skbn._kernels.random import mix


@helper
def _log_add(left: float, right: float) -> float:
    low, high = min(left, right), max(left, right)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


@kernel
def _parents_of(network: PackedNetwork, variable: int) -> Array:
    return network.parents[network.parent_starts[variable] : network.parent_starts[variable + 1]]


@kernel
def _find_relevant(
    network: PackedNetwork,
    values: Array,  # int64 (variables,): -1 where unobserved
    targets: Array,  # int64 (targets,)
) -> Array:
    """Mark the targets, the observed variables and their ancestors; the rest sum to one."""
    relevant = np.zeros(len(values), np.int64)
    for target in targets:
        relevant[target] = 1
    for place in range(len(values) - 1, -1, -1):
        variable = network.order[place]
        if values[variable] >= 0 or relevant[variable]:
            relevant[variable] = 1
            for parent in _parents_of(network, variable):
                relevant[parent] = 1
    return relevant


@kernel
def _plan(
    scopes: list[Array],  # int64 (members,) each
    hidden: Array,  # int64 (unobserved,): those to sum out, and then the targets
    n_free: int,
    n_states: Array,  # int64 (variables,)
    limit: float,
) -> tuple[Array, bool]:
    """Order the first `n_free` hidden variables, always taking the one with the smallest factor.

    Also says whether all those factors together stay within `limit` entries.
    """
    slot, order = np.zeros(len(n_states), np.int64), np.zeros(n_free, np.int64)
    linked = np.zeros((len(hidden), len(hidden)), np.bool_)
    cost, clique = np.zeros(len(hidden), np.float64), np.zeros(len(hidden), np.int64)
    for index in range(len(hidden)):
        slot[hidden[index]] = clique[index] = index
    for scope in scopes:
        for left in scope:
            for right in scope:
                linked[slot[left], slot[right]] = True
    n_changed = len(hidden)
    for step in range(n_free):
        for index in clique[:n_changed]:
            cost[index] = 1.0
            for other in range(len(hidden)):
                if linked[index, other]:
                    cost[index] = min(cost[index] * n_states[hidden[other]], 1e300)
        best = 0
        for index in range(n_free):
            if cost[index] < cost[best]:
                best = index
        limit -= cost[best]
        if limit < 0:
            return order, False
        order[step], cost[best], n_changed = hidden[best], np.inf, 0
        for other in range(len(hidden)):
            if linked[best, other] and other != best:
                linked[other, best], clique[n_changed] = False, other
                n_changed += 1
        for left in clique[:n_changed]:
            for right in clique[:n_changed]:
                linked[left, right] = True
    return order, True


@helper
def _count_entries(
    scope: Array,  # int64 (members,)
    n_states: Array,  # int64 (variables,)
) -> int:
    size = 1
    for variable in scope:
        size *= n_states[variable]
    return size


@helper
def _multiply(
    product: InOut,  # float64 (entries,): a factor over `scope`
    scope: Array,  # int64 (members,)
    factor: Array,  # float64 (entries,): one over `own`, to multiply it by
    own: Array,  # int64 (members,): part of `scope`
    n_states: Array,  # int64 (variables,)
    values: Work,  # int64 (variables,): 0 on the scope, before and after
) -> None:
    for entry in range(len(product)):
        index = 0
        for variable in own:
            index = index * n_states[variable] + values[variable]
        product[entry] += factor[index]
        advance(values, scope, n_states)


@kernel
def _list_scopes(
    network: PackedNetwork,
    values: Array,  # int64 (variables,): -1 where unobserved
    relevant: Array,  # int64 (variables,): 1 for the families that count
) -> tuple[list[Array], list[int], float]:
    """Return the unobserved part of each family that has one, and the log weight of the others."""
    scopes, owners, constant = [], [], 0.0
    scope = np.zeros(len(values), np.int64)
    for variable in range(len(values)):
        if relevant[variable]:
            scope[0], size = variable, int(values[variable] < 0)
            for parent in _parents_of(network, variable):
                if values[parent] < 0:
                    scope[size] = parent
                    size += 1
            if size:
                scopes.append(scope[:size].copy())
                owners.append(variable)
            else:
                constant += log_probability(network, variable, values)
    return scopes, owners, constant


@kernel
def eliminate(
    network: PackedNetwork,
    row: Array,  # int64 (variables,): -1 where unobserved
    targets: Array,  # int64 (targets,): unobserved variables
    limit: float,
    out: Out,  # float64 (the targets' joint states,)
) -> bool:
    """Write log P(observed values, targets) for each joint state of the unobserved `targets`.

    Returns False, before any large allocation, if that needs factors of over `limit` entries.
    """
    n_states, values = network.n_states, row.copy()
    relevant = _find_relevant(network, values, targets)
    scopes, owners, constant = _list_scopes(network, values, relevant)
    hidden, n_free = np.zeros(len(values), np.int64), 0
    for target in targets:
        values[target] = 0
    for variable in range(len(values)):
        if values[variable] < 0 and relevant[variable]:
            hidden[n_free], values[variable] = variable, 0
            n_free += 1
    for index in range(len(targets)):
        hidden[n_free + index] = targets[index]
    order, affordable = _plan(scopes, hidden[: n_free + len(targets)], n_free, n_states, limit)
    if not affordable:
        return False

    factors = [np.zeros(_count_entries(scope, n_states), np.float64) for scope in scopes]
    for index in range(len(scopes)):
        for entry in range(len(factors[index])):
            factors[index][entry] = log_probability(network, owners[index], values)
            advance(values, scopes[index], n_states)
    for variable in order:
        _sum_out(variable, scopes, factors, n_states, values)
    for index in range(len(scopes)):
        if len(scopes[index]) == 0:
            constant += factors[index][0]
    for entry in range(len(out)):
        out[entry] = constant
    for index in range(len(scopes)):
        if len(scopes[index]):
            _multiply(out, targets, factors[index], scopes[index], n_states, values)
    return True


@helper
def _holds(
    scope: Array,  # int64 (members,)
    variable: int,
) -> bool:
    found = False
    for member in scope:
        found |= member == variable
    return found


@kernel
def _sum_out(
    variable: int,
    scopes: list[InOut],  # int64 (members,) each
    factors: list[InOut],  # float64 (entries,) each, over those scopes
    n_states: Array,  # int64 (variables,)
    values: Work,  # int64 (variables,): 0 on the scopes, before and after
) -> None:
    """Replace the factors that hold `variable` by their product, summed over it."""
    union, size = np.zeros(len(values), np.int64), 0
    for scope in scopes:
        if _holds(scope, variable):
            for member in scope:
                if member != variable and not _holds(union[:size], member):
                    union[size] = member
                    size += 1
    union[size] = variable
    product = np.zeros(_count_entries(union[: size + 1], n_states), np.float64)
    # Used factors become constants: popping arrays off a list corrupts numba's reference counts.
    no_scope, neutral, last_used = np.zeros(0, np.int64), np.zeros(1, np.float64), 0
    for index in range(len(scopes)):
        if _holds(scopes[index], variable):
            _multiply(product, union[: size + 1], factors[index], scopes[index], n_states, values)
            scopes[index], factors[index], last_used = no_scope, neutral, index
    summed = np.zeros(len(product) // n_states[variable], np.float64)
    for entry in range(len(summed)):
        total = -np.inf
        for state in range(n_states[variable]):
            total = _log_add(total, product[entry * n_states[variable] + state])
        summed[entry] = total
    scopes[last_used], factors[last_used] = union[:size].copy(), summed


@kernel
def weigh_by_sampling(
    network: PackedNetwork,
    row: Array,  # int64 (variables,): -1 where unobserved
    n_samples: int,
) -> float:
    """Estimate log P(observed values) by likelihood weighting, seeded by the missing pattern."""
    values, stream, total = row.copy(), np.zeros(1, np.uint64), -np.inf
    for value in row:
        stream[0] = mix(stream[0] ^ np.uint64(value < 0))
    for _ in range(n_samples):
        weight = 0.0
        for variable in network.order:
            if row[variable] < 0:
                values[variable] = draw_state(network, variable, values, stream)
            else:
                weight += log_probability(network, variable, values)
        total = _log_add(total, weight)
    return total - math.log(n_samples)


@kernel
def eliminate_rows(
    network: PackedNetwork,
    rows: Array,  # int64 (rows, variables): -1 where unobserved
    targets: Array,  # int64 (targets,)
    limit: float,
    out: Out,  # float64 (rows, the targets' joint states)
) -> None:
    """Run `eliminate` on each row, leaving NaN where it is too costly."""
    for row in range(len(rows)):
        if not eliminate(network, rows[row], targets, limit, out[row]):
            out[row, 0] = np.nan
