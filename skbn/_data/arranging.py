"""Making a training table ready for a search: standardised, and in an order by its content."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np

from skbn._data.canonical import digest_name, order_columns
from skbn._data.table import Header, Scale, Table, Variable, are_repeats, has_fractions
from skbn._kernels.jit import Array
from skbn._validation import warn
from skbn.exceptions import IdentifierWarning

_LEAST_DEVIATION, _LARGEST_DEVIATION = 1e-140, 1e140  # beyond them, a variance is no double
# An identifier has this many values that occur once, and these are nearly all of its values.
# Fewer may well be all different by chance; the rest allows for duplicates and placeholders.
FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE = 18, 0.9
_PERMUTED_AT_ONCE = 2**18  # values


def arrange(table: Table, linked: Collection[Hashable]) -> tuple[Table, Table]:
    """Return the variables that may have edges, and the others. This overwrites `table`.

    Constant columns and those that hardly repeat are among the others, unless they are `linked`.
    """
    unweighted = Table(Header(table.coded), table.codes)
    searched, isolated = list[int](), list[int]()
    for index, variable in enumerate(table.coded):
        counts = unweighted.state_counts[index][:-1]
        is_searched = variable.name in linked or _is_informative(variable, counts)
        (searched if is_searched else isolated).append(index)
    scales = tuple(
        _standardise(scale, values, table.weights, has_strata=bool(searched))
        for scale, values in zip(table.scales, table.values, strict=True)
    )
    if table.weights is not None and are_repeats(table.weights, len(table.names)):
        table = table.reweighted(table.weights)
        unweighted = table.discrete
    is_set = {} if table.is_set is None else dict(zip(table.names, table.is_set, strict=True))
    order, split = order_columns(unweighted, searched) + isolated, len(searched)
    _permute_in_place(table.codes, order)  # a copy would double the memory of a large fit
    coded = [table.coded[index] for index in order]
    joined, apart = _split_values(
        replace(table, header=Header(coded[:split], scales), codes=table.codes[:split]),
        Table(Header(coded[split:]), table.codes[split:], weights=table.weights),
        linked,
    )
    return joined.with_experiments(is_set), apart.with_experiments(is_set)


def _standardise(scale: Scale, values: Array, weights: Array | None, has_strata: bool) -> Scale:
    """Overwrite the `values`, and return what was done to them."""
    name, seen, is_missing = scale.name, values, ~np.isfinite(values)
    if is_missing.all():  # a hidden variable has no units
        return Scale(name)
    if is_missing.any():
        seen, weights = values[~is_missing], None if weights is None else weights[~is_missing]
    low, high = float(seen.min()), float(seen.max())
    if low == high:
        values -= low
        return scale._replace(mean=low, whole=low.is_integer())
    whole = not has_fractions(seen)
    shares = (seen - low) / (high - low)  # in which neither sums nor squares overflow
    centre = float(np.average(shares, weights=weights))
    shares -= centre
    spread = math.sqrt(np.average(shares**2, weights=weights))
    deviation = spread * (high - low)
    if not _LEAST_DEVIATION < deviation < _LARGEST_DEVIATION:
        raise ValueError(
            f"Column {name!r} has a standard deviation of {deviation:.1e}, whose square a double "
            "cannot hold. Give it in other units."
        )
    values[~is_missing] = shares / spread
    gap = np.diff(np.unique(shares)).min() / spread if has_strata else 0.0
    return Scale(
        name, low + centre * (high - low), deviation, float(gap**2 / 12), whole, scale.can_be_absent
    )


def _split_values(table: Table, others: Table, linked: Collection[Hashable]) -> tuple[Table, Table]:
    """Move the constant values of `table` to the `others`, and sort the rest.

    The order is by the correlations with each other, in which units and layout play no part.
    """
    if not table.scales:
        return table, others
    is_searched = np.fmax.reduce(table.values, axis=1) > 0
    is_searched |= np.array([scale.name in linked or scale.can_be_absent for scale in table.scales])
    known = table
    if not np.isfinite(table.values.sum()):
        known = replace(table, values=np.nan_to_num(table.values, neginf=0))
    strengths = (known.moments**2).sum(axis=1)[1:].round(6)
    names = np.array([digest_name(scale.name) for scale in table.scales])
    order, split = np.lexsort((names, strengths, ~is_searched)), is_searched.sum()
    _permute_in_place(table.values, order.tolist())
    scales = tuple(table.scales[place] for place in order)
    searched = replace(
        table, header=Header(table.coded, scales[:split]), values=table.values[:split]
    )
    if known is table:  # spares a second pass over the rows
        columns = np.append(0, 1 + order[:split])
        vars(searched)["moments"] = table.moments[np.ix_(columns, columns)]
    of_others = Header(others.coded, scales[split:])
    return searched, replace(others, header=of_others, values=table.values[split:])


def hardly_repeats(counts: Array) -> bool:
    """Say whether the numbers of rows of each value are those of an identifier."""
    if len(counts) < FEWEST_UNIQUE_VALUES:
        return False
    least = max(FEWEST_UNIQUE_VALUES, _LEAST_UNIQUE_SHARE * np.count_nonzero(counts))
    return bool(np.count_nonzero(counts == 1) >= least)


def _is_informative(variable: Variable, counts: Array) -> bool:
    if variable.bins is None and hardly_repeats(counts):
        warn(
            f"Column {variable.name!r} is categorical, but hardly repeats a value, so it gets no "
            "edges. The network holds all its values. Drop it if it is an identifier, or list it "
            "in continuous if it is a quantity.",
            IdentifierWarning,
        )
        return False
    return bool(np.count_nonzero(counts) > 1)


def _permute_in_place(columns: Array, order: Sequence[int]) -> None:
    n_at_once = max(_PERMUTED_AT_ONCE // max(len(columns), 1), 1)
    for start in range(0, columns.shape[1], n_at_once):
        rows = slice(start, start + n_at_once)
        columns[:, rows] = columns[order, rows]
