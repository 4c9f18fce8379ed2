"""From the scores of a regression to probabilities.

Every array is float64 (rows / 8, 8), or several of those one after the other.
"""

from skbn._kernels.jit import Array, InOut, Out, inlined, lean_kernel
from skbn._kernels.vectors import Vector, add_up, exp, larger, load, log, smaller, spread, store

_FURTHEST = 40.0  # log odds, beyond which the stray rows are all that counts
_LEAST_SHARPNESS = 0.02  # and the greatest is its inverse


@inlined
def _clip(odds: Vector) -> Vector:
    return smaller(larger(odds, spread(-_FURTHEST)), spread(_FURTHEST))


@inlined
def _sharpen(score: Vector) -> tuple[Vector, Vector]:
    """Return an exponential that levels off on both sides, and the slope of its logarithm."""
    power = exp(_clip(score))
    above, below = power + _LEAST_SHARPNESS, 1.0 + _LEAST_SHARPNESS * power
    return above / below, (1 - _LEAST_SHARPNESS**2) * power / (above * below)


@lean_kernel
def bound_sharpness(scores: InOut, slopes: Out) -> None:
    for place in range(len(scores)):
        sharpness, slope = _sharpen(load(scores, place))
        store(scores, place, sharpness)
        store(slopes, place, slope)


@lean_kernel
def weigh_bins(
    lows: Array,  # the threshold below each row's bin
    highs: Array,
    locations: InOut,  # several for each row; they become the log probabilities of its bin
    sharpness_scores: Array,  # as many
    kept: float,  # the share of the rows that are no strays
    floor: float,  # what the strays add to each bin
) -> None:
    for start in range(0, len(locations), len(lows)):
        for place in range(len(lows)):
            location = load(locations, start + place)
            sharpness = _sharpen(load(sharpness_scores, start + place))[0]
            low = exp(_clip((location - load(lows, place)) * sharpness))
            high = exp(_clip((location - load(highs, place)) * sharpness))
            chance = larger(low - high, spread(0.0)) / ((1.0 + low) * (1.0 + high))
            store(locations, start + place, log(kept * chance + floor))


@lean_kernel
def weigh_all_bins(
    ends: Array,  # float64 (bins + 1,): the thresholds, between two very distant ones
    locations: Array,
    sharpness_scores: Array,
    kept: float,
    floor: float,
    log_chances: Out,  # those of all rows for one bin after another
) -> None:
    for place in range(len(locations)):
        location, sharpness = load(locations, place), _sharpen(load(sharpness_scores, place))[0]
        below = spread(0.0)
        for code in range(len(ends) - 1):
            within = 1.0 / (1.0 + exp(_clip((location - ends[code + 1]) * sharpness)))
            chance = larger(within - below, spread(0.0))
            store(log_chances, code * len(locations) + place, log(kept * chance + floor))
            below = within


@lean_kernel
def differentiate_bins(
    lows: InOut,  # the threshold below each row's bin, which becomes the slope by it
    highs: InOut,
    locations: Array,
    sharpness_scores: InOut,  # they become the slopes by them
    weights: Array,
    floor: float,
) -> float:
    """Return the weighted loss. Its slope by a location is minus those by the two thresholds."""
    loss = spread(0.0)
    for place in range(len(lows)):
        location, weight = load(locations, place), load(weights, place)
        sharpness, slope = _sharpen(load(sharpness_scores, place))
        past_low = _clip((location - load(lows, place)) * sharpness)
        past_high = _clip((location - load(highs, place)) * sharpness)
        low, high = exp(past_low), exp(past_high)
        below, within = 1.0 / (1.0 + low), 1.0 / (1.0 + high)
        chance = larger(low - high, spread(0.0)) * below * within + floor
        loss = loss - weight * log(chance)
        factor = weight / chance
        by_low, by_high = factor * low * below * below, factor * high * within * within
        store(lows, place, by_low * sharpness)
        store(highs, place, 0.0 - by_high * sharpness)
        store(sharpness_scores, place, (by_high * past_high - by_low * past_low) * slope)
    return add_up(loss)


@lean_kernel
def apply_softmax(scores: InOut, n_states: int) -> None:
    """`scores` has those of all rows for one state after another."""
    stride = len(scores) // n_states
    for first in range(stride):
        best, total = load(scores, first), spread(0.0)
        for place in range(first, len(scores), stride):
            best = larger(best, load(scores, place))
        for place in range(first, len(scores), stride):
            power = exp(load(scores, place) - best)
            total = total + power
            store(scores, place, power)
        inverse = 1.0 / total
        for place in range(first, len(scores), stride):
            store(scores, place, load(scores, place) * inverse)
