"""The losses of the two additive kinds, summed over blocks of the training rows."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import expit

from skbn._kernels.additive.columns import add_at_ends
from skbn._kernels.additive.links import apply_softmax, bound_sharpness, differentiate_bins
from skbn._kernels.jit import Array
from skbn._kernels.vectors import as_vectors, pad_to_vectors
from skbn._nodes.additive.blocks import TrainingBlocks, roughen, sum_squares
from skbn._nodes.additive.design import Role
from skbn._nodes.additive.solver import Loss, Prior

_MOST_EXACT = 120  # parameters of a softmax whose whole Hessian is computed
TRACE = 0.1  # of a row in each bin, which keeps one that is empty from closing
_FLOOR = 1e-9  # added to each probability, so that no row has a boundless loss
_ROUNDING = 1e-5  # of a sum of many squares in single precision
DISTANT = 1e9  # stands for an infinite threshold

# The usual ridges, by `Role`.
_OF_LOCATION = 0.02, 1.0, 3.0, 30.0
_OF_SHARPNESS = 0.02, 150.0, 40.0, 500.0
_OF_SOFTMAX = 0.02, 2.0, 5.0, 30.0


class _LossOfBlocks(Loss):
    def __init__(self, blocks: TrainingBlocks, codes: Array) -> None:
        self._blocks, self._codes = blocks, pad_to_vectors(codes.astype(np.int64))

    def _visit(self, is_all: bool = True) -> Iterator[tuple[Array, Array, Array]]:
        """Yield columns, the child's codes, and weights."""
        for columns, rows, weights in self._blocks.visit(is_all):
            yield columns, self._codes[rows], weights

    def thin(self) -> Self | None:
        if (blocks := self._blocks.thin()) is None:
            return None
        thinned = copy.copy(self)
        thinned._blocks = blocks
        return thinned


class OrderedLoss(_LossOfBlocks):
    """A point holds the thresholds, and the slopes of the location and of the sharpness."""

    def __init__(
        self, blocks: TrainingBlocks, codes: Array, n_cuts: int, is_first: bool = True
    ) -> None:
        """It `is_first` unless an earlier loss, which has the trace, is added to it."""
        self._trace = TRACE if is_first else 0.0
        super().__init__(blocks, codes)
        design = blocks.design
        self._spread_columns, self._n_cuts = design.spread_columns[1:], n_cuts
        self._location = slice(n_cuts, n_cuts + design.width - 1)
        self._sharpness = slice(self._location.stop, None)
        of_cuts = np.full(n_cuts, -1), np.zeros(n_cuts, np.int64), np.full(n_cuts, 1e-6)
        of_location = [field[1:] for field in design.find_prior(_OF_LOCATION)]
        groups, levels, usual = (f[self._spread_columns] for f in design.find_prior(_OF_SHARPNESS))
        of_sharpness = groups + design.width, levels + len(Role), usual
        self.prior = Prior(
            *map(np.concatenate, zip(of_cuts, of_location, of_sharpness, strict=True))
        )

    def _predict(self, point: Array, columns: Array, codes: Array) -> tuple[Array, ...]:
        """Return the ends of each row's bin, its location, and the score of its sharpness."""
        ends = np.concatenate([[-DISTANT], point[: self._n_cuts], [DISTANT]])
        of_sharpness = np.zeros(len(columns))
        of_sharpness[self._spread_columns] = point[self._sharpness]
        location, sharpness = point[self._location] @ columns[1:], of_sharpness @ columns
        return ends[codes], ends[1:][codes], location, sharpness

    def differentiate(self, point: Array) -> tuple[float, Array]:
        cuts, gradient = slice(self._n_cuts), np.zeros(len(point))
        if not ((gaps := np.diff(point[cuts])) > 0).all():
            return np.inf, gradient
        value = -self._trace * np.log(-np.expm1(-gaps)).sum()
        gradient[cuts] = np.diff(self._trace / np.expm1(gaps.clip(max=100)), prepend=0, append=0)
        for columns, codes, weights in self._visit():
            by_low, by_high, _, by_sharpness = arrays = self._predict(point, columns, codes)
            lows, highs, locations, scores = map(as_vectors, arrays)
            value += differentiate_bins(lows, highs, locations, scores, as_vectors(weights), _FLOOR)
            gradient[cuts] += np.bincount(codes, by_low, self._n_cuts + 1)[1:]
            gradient[cuts] += np.bincount(codes, by_high, self._n_cuts + 1)[:-1]
            gradient[self._location] -= columns[1:] @ (by_low + by_high)
            gradient[self._sharpness] += (columns @ by_sharpness)[self._spread_columns]
        return value, gradient

    def measure_curvature(self, point: Array, is_final: bool) -> tuple[Array, Array]:
        """Gauss and Newton's: a row adds a square each for its bin's two ends and its width."""
        n_bins = self._n_cuts + 1
        location, sharpness = self._location, self._sharpness
        hessian = np.zeros((len(point),) * 2)
        to_location = np.zeros((n_bins + 1, location.stop - location.start))
        to_sharpness = np.zeros((n_bins + 1, len(self._spread_columns)))
        at_lows, at_highs, between = np.zeros((3, n_bins))
        for columns, codes, weights in self._visit(is_final):
            lows, highs, centres, sharp = self._predict(point, columns, codes)
            bound_sharpness(as_vectors(sharp), as_vectors(slopes := np.empty(len(sharp))))
            low, high = (((end - centres) * sharp).clip(-40, 40) for end in (lows, highs))
            below, within = expit(low), expit(high)
            weights = weights * (within - below) / (within - below + _FLOOR)
            inverse = 1 / np.expm1((high - low).clip(1e-9))
            of_low, of_high = weights * below * (1 - below), weights * within * (1 - within)
            of_width = weights * inverse * (1 + inverse) * (codes > 0) * (codes < n_bins - 1)
            # Each end's log odds move with the score of the sharpness by these factors.
            low, high = low * slopes, high * slopes
            wider = of_width * (high - low)

            rough = roughen(columns)  # a curvature needs few digits
            features = rough[self._spread_columns]
            hessian[location, location] += sum_squares(rough[1:], sharp**2 * (of_low + of_high))
            hessian[sharpness, sharpness] += sum_squares(
                features, of_low * low**2 + of_high * high**2 + wider * (high - low)
            )
            crossed = features * (sharp * (of_low * low + of_high * high)).astype(rough.dtype)
            hessian[location, sharpness] -= rough[1:] @ crossed.T
            add_at_ends(
                codes, -(sharp**2) * of_low, -(sharp**2) * of_high, columns[1:], to_location
            )
            at_low, at_high = sharp * (of_low * low - wider), sharp * (of_high * high + wider)
            add_at_ends(codes, at_low, at_high, columns[self._spread_columns], to_sharpness)
            for sums, terms in (at_lows, of_low), (at_highs, of_high), (between, of_width):
                sums += np.bincount(codes, sharp**2 * terms, n_bins)

        cuts = np.arange(self._n_cuts)
        inverse = 1 / np.expm1(np.diff(point[cuts]).clip(max=100))
        between[1:-1] += self._trace * inverse * (1 + inverse)
        hessian[cuts, cuts] = (at_lows + between)[1:] + (at_highs + between)[:-1]
        hessian[cuts[:-1], cuts[1:]] = -between[1:-1]
        hessian[cuts, location], hessian[cuts, sharpness] = to_location[1:-1], to_sharpness[1:-1]
        hessian[location.start :, cuts] = hessian[cuts, location.start :].T
        hessian[sharpness, location] = hessian[location, sharpness].T
        hessian[cuts[1:], cuts[:-1]] = -between[1:-1]
        return _allow_for_rounding(hessian), np.ones((1, 1))


class SoftmaxLoss(_LossOfBlocks):
    """A point holds a row of slopes for each column, which `contrasts` turn into the states'."""

    def __init__(
        self, blocks: TrainingBlocks, codes: Array, contrasts: Array, offsets: Array
    ) -> None:
        super().__init__(blocks, codes)
        self._contrasts, self._offsets, design = contrasts, offsets, blocks.design
        self.prior = Prior(*(f.repeat(len(contrasts)) for f in design.find_prior(_OF_SOFTMAX)))

    def _predict(self, point: Array, columns: Array, codes: Array) -> tuple[Array, Array]:
        """Return the probabilities (states, rows), and the flat place of each row's state."""
        probabilities = self._contrasts.T @ (point.reshape(len(columns), -1).T @ columns)
        probabilities += self._offsets[:, None]
        apply_softmax(as_vectors(probabilities), len(self._offsets))
        return probabilities, codes * len(codes) + np.arange(len(codes))

    def differentiate(self, point: Array) -> tuple[float, Array]:
        value, gradient = 0.0, np.zeros(len(point))
        for columns, codes, weights in self._visit():
            errors, places = self._predict(point, columns, codes)
            chances = errors.take(places)
            value -= weights @ np.log(chances + _FLOOR)
            errors.put(places, chances - 1)
            errors *= weights * chances / (chances + _FLOOR)
            gradient += (columns @ (self._contrasts @ errors).T).ravel()
        return value, gradient

    def measure_curvature(self, point: Array, is_final: bool) -> tuple[Array, Array]:
        contrasts, size = self._contrasts, len(self._contrasts)
        is_exact = size > 1 and len(point) <= _MOST_EXACT
        of_rows = np.zeros((len(point) if is_exact else len(point) // size,) * 2)
        of_columns = np.zeros((size, size))
        for columns, codes, weights in self._visit(is_final):
            probabilities, places = self._predict(point, columns, codes)
            chances = probabilities.take(places)
            weights = weights * chances / (chances + _FLOOR)
            means, columns = contrasts @ probabilities, roughen(columns)
            if is_exact:
                of_rows += _sum_exactly(columns, contrasts, probabilities, weights)
                continue
            variances = (contrasts**2).sum(axis=0) @ probabilities - (means**2).sum(axis=0)
            of_rows += sum_squares(columns, weights * variances.clip(0))
            of_columns += sum_squares(contrasts, probabilities @ weights)
            of_columns -= sum_squares(means, weights)
        of_rows = _allow_for_rounding(of_rows)
        if is_exact:
            return of_rows, np.ones((1, 1))
        return of_rows, of_columns / max(of_columns.trace(), 1e-300)


def _allow_for_rounding(hessian: Array) -> Array:
    """Keep it positive, although it was summed in single precision."""
    hessian.flat[:: len(hessian) + 1] *= 1 + _ROUNDING
    return hessian


def _sum_exactly(columns: Array, contrasts: Array, probabilities: Array, weights: Array) -> Array:
    """Return the Hessian of a softmax regression, with the contrasts changing fastest."""
    size, means = len(contrasts), contrasts @ probabilities
    hessian = np.empty((len(columns), size, len(columns), size))
    for first, second in zip(*np.triu_indices(size), strict=True):
        covariances = (contrasts[first] * contrasts[second]) @ probabilities
        covariances -= means[first] * means[second]
        block = (columns * (weights * covariances).astype(columns.dtype)) @ columns.T
        hessian[:, first, :, second] = hessian[:, second, :, first] = block
    return hessian.reshape(len(columns) * size, -1)
