"""Finding the relations that all the training rows obey, and that chance would not explain.

A relation counts if columns that had nothing to do with each other would hardly ever obey it, even
in one of all the pairs that are tried.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from skbn._data.table import Table
from skbn._data.tally import FEWEST_SHARING, Tally, as_numbers_of_rows
from skbn._kernels.fixing import AGREED, MIXED, find_agreement
from skbn._kernels.jit import Array
from skbn._rules.formulas import Quantity, find_formulas
from skbn._rules.grid import FEWEST_ROWS, LEAST_SURPRISE
from skbn._rules.relations import Fixing, Order, Relation, are_counts, list_levels

_SCREENED_ROWS = 1000
# A strong association can look exact in fewer rows than these: of a whole category beyond the first
# of each state, and of one state whose fellows fix nothing.
_ROWS_OF_A_CATEGORY, _ROWS_OF_A_STATE = 50, 200


def find_relations(table: Table, continuous: Mapping[Hashable, Quantity]) -> list[Relation]:
    """The `table` gives the categories and the weights."""
    if table.total_weight < FEWEST_ROWS:
        return []
    quantities = dict(continuous)
    for name, states, bins in table.coded:
        if bins is None and len(states) > 1 and are_counts(states):
            quantities[name] = Quantity(table[name], levels=list_levels(states), step=1.0)
    least = LEAST_SURPRISE + 2 * math.log(len(table.names))
    relations: list[Relation] = [*_find_fixings(table, continuous, least)]
    if len(quantities) > 1:
        rows = slice(None, None, 1 + table.n_rows // _SCREENED_ROWS)
        screened = np.array([quantity.take(rows) for quantity in quantities.values()])
        relations += find_formulas(quantities, screened)
        relations += _find_orders(quantities, screened, table.row_weights, least)
    return relations


def _find_orders(
    quantities: Mapping[Hashable, Quantity], screened: Array, weights: Array, least: float
) -> list[Order]:
    """`screened` is (quantities, some rows). Of two states, one implies another and is no less."""
    names, found = list(quantities), []
    is_ranked = np.array([q.is_ranked for q in quantities.values()])
    kinds, first_rows = np.array([q.kind for q in quantities.values()]), screened[:, :FEWEST_ROWS]
    for place in np.flatnonzero(is_ranked).tolist():
        is_possible = is_ranked & (kinds == kinds[place]) & ~(first_rows[place] > first_rows).any(1)
        is_possible[place] = False
        others = np.flatnonzero(is_possible)
        for other in others[~(screened[place] > screened[others]).any(axis=1)].tolist():
            pair = quantities[names[place]], quantities[names[other]]
            smaller, larger = (quantity.take(slice(None)) for quantity in pair)
            differences = larger - smaller
            if (differences < 0).any() or not (differences > 0).any():
                continue
            is_known = differences >= 0
            if _measure_surprise(smaller[is_known], larger[is_known], weights[is_known]) > least:
                gap = 0.0 if (differences == 0).any() else min(q.step for q in pair)
                found.append((differences[is_known].mean(), Order(names[place], names[other], gap)))
    orders = [order for _, order in sorted(found, key=lambda each: each[0])]
    return [orders[place] for place in _drop_implied([order.members for order in orders])]


def _measure_surprise(smaller: Array, larger: Array, weights: Array) -> float:
    """Return minus the log of the chance that no row breaks the order, if they were unrelated."""
    at_risk, rivals = smaller > larger.min(), larger < smaller.max()
    if not at_risk.any():
        return 0.0
    values, masses, _ = Tally.of(larger[rivals], weights[rivals])
    below = masses.cumsum()[values.searchsorted(smaller[at_risk]) - 1] / weights.sum()
    return float(-weights[at_risk] @ np.log1p(-below.clip(0, 1 - 1e-15)))


def _find_fixings(
    table: Table, continuous: Mapping[Hashable, Quantity], least: float
) -> Iterator[Fixing]:
    found = sorted(_list_implications(table, continuous, least), key=lambda each: each[0])
    of_pairs = defaultdict(list)
    for place in _drop_implied([implication[1:] for implication in found]):
        _, (source, key), (target, value) = found[place]
        of_pairs[source, target].append((key, value))
    for (source, target), pairs in of_pairs.items():
        keys, values = zip(*sorted(pairs), strict=True)
        yield Fixing(source, target, keys, values)


def _list_implications(
    table: Table, continuous: Mapping[Hashable, Quantity], least: float
) -> Iterator[tuple[float, tuple[Hashable, float], tuple[Hashable, float]]]:
    """Yield how many more rows the outcome has than the condition, and each of the two."""
    places = [p for p, v in enumerate(table.coded) if v.bins is None and len(v.states) > 1]
    if not places:
        return
    levels = {table.names[place]: list_levels(table.coded[place].states) for place in places}
    keys = np.concatenate([of_states[:-1] for of_states in levels.values()])
    counts = np.concatenate([table.state_counts[place][:-1] for place in places])
    needs = np.where(np.isnan(keys), -1, counts >= _ROWS_OF_A_STATE)
    starts = np.append(0, table.n_states[places].cumsum())
    spans = dict(zip(levels, (slice(*ends) for ends in pairwise(starts.tolist())), strict=True))
    sources, names, weights = np.array(places), list(levels), table.row_weights
    counted = 1 if as_numbers_of_rows(weights) is None else weights
    for target in *levels, *continuous:
        cells = levels[target][table[target]] if target in levels else continuous[target].cells
        verdicts, values = np.zeros(len(keys), np.int64), np.empty(len(keys))
        if target in levels:  # it would agree with itself through all the rows
            verdicts[spans[target]] = MIXED
        find_agreement(
            table.codes,
            sources,
            starts,
            needs,
            np.require(cells, float, ["C", "W"]),
            verdicts,
            values,
        )
        if not (is_agreed := verdicts == AGREED).any():
            continue
        tally, is_known = Tally.of(cells, table.weights), ~np.isnan(cells)
        # Most agree only because the value is common, which a bound from all their rows shows.
        of_first = tally.weights[tally.values.searchsorted(values[is_agreed])]
        bounds = np.zeros(len(keys))
        bounds[is_agreed] = counts[is_agreed] * np.log(tally.weights.sum() / of_first)
        for place in np.flatnonzero(np.add.reduceat(bounds, starts[:-1]) > least).tolist():
            span, codes = spans[source := names[place]], table[names[place]]
            sizes, n_rows = (
                np.bincount(codes + 1, each * is_known, len(keys[span]) + 1)[1:]
                for each in (weights, counted)
            )
            is_whole = not (verdicts[span] == MIXED).any()
            # A number that few rows share is theirs, and must not be kept.
            is_shared = target in levels or n_rows >= FEWEST_SHARING
            states = np.flatnonzero(is_agreed[span] & is_shared)
            of_values = tally.weights[tally.values.searchsorted(values[span][states])]
            repeats = (sizes[states] - 1).clip(0)
            surprises = repeats * np.log(tally.weights.sum() / of_values)
            # One state that merely makes an outcome rare is common, so it needs twice the evidence.
            is_kept = (sizes[states] >= _ROWS_OF_A_STATE) & (surprises > 2 * least)
            is_kept |= is_whole and repeats.sum() >= _ROWS_OF_A_CATEGORY and surprises.sum() > least
            for state, of_value in zip(states[is_kept], of_values[is_kept], strict=True):
                key, value = float(keys[span][state]), float(values[span][state])
                yield of_value - sizes[state], (source, key), (target, value)


def _drop_implied(arrows: Sequence[Collection[Hashable]]) -> Iterator[int]:
    """Yield the places of those that no chain of earlier ones implies. The shortest come first."""
    following = defaultdict[Hashable, set[Hashable]](set)
    preceding = defaultdict[Hashable, set[Hashable]](set)
    for place, (tail, head) in enumerate(arrows):
        if head not in following[tail]:
            heads, tails = {head} | following[head], {tail} | preceding[tail]
            for earlier in tails:
                following[earlier] |= heads
            for later in heads:
                preceding[later] |= tails
            yield place
