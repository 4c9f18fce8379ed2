"""Growing a node's design from the residuals of least squares, which are cheap to find.

It starts with the smoothest features of each parent. Rougher ones, products and details join where
the residuals ask for them, so a plain relation stays plain and quick to fit.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skbn._data.basis import Basis, find_basis
from skbn._kernels.jit import Array
from skbn._kernels.vectors import pad_to_vectors
from skbn._nodes.additive.blocks import TrainingBlocks, roughen
from skbn._nodes.additive.design import Design
from skbn._nodes.additive.details import Detail, find_details
from skbn._nodes.additive.effort import choose_effort
from skbn._nodes.base import Family

RIDGES = 0.05, 3.0, 10.0, 100.0  # the usual ones by `Role`, where the noise has unit variance
# Each parent gets two bends without asking, or more, while that makes no more than these in all.
_FREE_BENDS, _FEWEST_BENDS = 16, 2
_MOST_ROUNDS = 4  # of growth, which seldom finds anything after the second
# More products would fit chance on few rows, or take too long for a category of many states.
_ROWS_PER_PRODUCT, _MOST_COEFFICIENTS = 5, 600
_MOST_FACTORS, _MOST_TARGETS = 400, 8  # whose products are screened, which takes their square
# What a smooth term may be worth, as its variance over that of its estimate.
_STRENGTHS = 6.0 ** np.arange(8)[:, None]
_LEAST_STRENGTH = 0.3  # a rougher term would be shrunk to nearly nothing
_AMPLE_VARIANCE = 0.2  # of residuals, beside which ridges for unit variance do little harm
_LEAST_VARIANCE = 1e-12  # of residuals, below which they are rounding


class Regression(NamedTuple):
    blocks: TrainingBlocks
    coefficients: Array  # float64 (columns, targets)
    residuals: Array  # float64 (targets, padded rows)
    variance: float  # of a residual, on average over the targets

    def keep(self, target: int) -> "Regression":
        residuals, weights = self.residuals[[target]], self.blocks.weights
        return self._replace(
            coefficients=self.coefficients[:, [target]],
            residuals=residuals,
            variance=_find_variance(residuals, weights),
        )


def _find_variance(residuals: Array, weights: Array) -> float:
    return max((residuals**2 @ weights).mean() / weights.sum(), _LEAST_VARIANCE)


class Growth:
    """The features of one family's parents, and which of them its design has so far."""

    def __init__(self, family: Family, n_scores: int = 1) -> None:
        """Each column will have a coefficient for each of the scores."""
        self._n_scores = n_scores
        self._table = family.table
        self._cells = family.parent_cells
        self._effort = choose_effort(family)
        self._parents = family.parents
        bases = tuple(find_basis(self._table, parent) for parent in family.parents)
        self._whole = Design(family.parents, bases)
        n_bends = _FREE_BENDS // max(len(bases), 1)
        n_bends = max(n_bends // n_scores, _FEWEST_BENDS) if n_bends >= _FEWEST_BENDS else 0
        self._depths = np.array(
            [b.width if b.knots is None else min(b.n_trends + n_bends, b.width) for b in bases], int
        )
        self._products = np.empty((0, 2), np.int64)  # by the columns of the whole design
        self._details: dict[tuple[int, int], Detail] = {}  # by a parent's place and a target

    def regress(self, targets: Array) -> Regression:
        """`targets` are (targets, padded rows), each of about unit variance."""
        blocks = self.make_blocks()
        gram, usual = blocks.sum_squares(), blocks.design.find_prior(RIDGES).usual
        sums, variance = blocks.correlate(targets), 1.0
        squares, total = targets**2 @ blocks.weights, self._table.total_weight
        for _ in range(2):  # the less noise there is, the less the ridges count
            penalised = gram + np.diag(variance * usual + _LEAST_VARIANCE * gram.diagonal())
            coefficients = cho_solve(
                cho_factor(penalised, check_finite=False), sums, check_finite=False
            )
            left = squares - (coefficients * (2 * sums - gram @ coefficients)).sum(axis=0)
            variance = max(left.mean() / total, _LEAST_VARIANCE)
            if variance > _AMPLE_VARIANCE:
                break
        return Regression(blocks, coefficients, targets - blocks.predict(coefficients), variance)

    def sketch(self, targets: Array) -> TrainingBlocks:
        """Return the design after one round, which spares the regressions that `grow` makes."""
        if self._parents:
            fit = self.regress(targets)
            # These residuals still hold what the new terms will explain, so details need more.
            if not self._add_terms(fit) | self._add_details(
                fit, 2 * self._effort.least_detail_evidence
            ):
                return fit.blocks
        return self.make_blocks()

    def grow(self, targets: Array, fit: Regression) -> Regression:
        """Go on from the targets' `fit`."""
        if not self._parents:
            return fit
        for _ in range(_MOST_ROUNDS):
            before = fit.variance
            if self._add_terms(fit):
                fit = self.regress(targets)
            if self._add_details(fit, self._effort.least_detail_evidence):
                fit = self.regress(targets)
            if fit.variance > (1 - self._effort.worth_growing) * before:
                break
        return fit

    def make_blocks(self) -> TrainingBlocks:
        whole, bases, held_out = self._whole, list[Basis](), {}
        columns, n_columns = np.zeros(whole.n_features, np.int64), 1  # the place of each in this
        for place, (basis, span) in enumerate(zip(whole.bases, whole.spans, strict=True)):
            basis = basis.take(self._depths[place])
            columns[span[: basis.width]] = n_columns + np.arange(basis.width)
            for (owner, _), detail in self._details.items():
                if owner == place:
                    held_out[n_columns + basis.width] = pad_to_vectors(detail.held_out)
                    basis = basis.with_detail(detail.basis)
            bases.append(basis)
            n_columns += basis.width
        design = Design(whole.parents, tuple(bases), columns[self._products])
        return TrainingBlocks(design, self._cells, self._table.row_weights, held_out)

    def _add_terms(self, fit: Regression) -> bool:
        """Add the features and products that gain marginal likelihood, by parent or by pair."""
        owners, ranks, roughness = self._whole.owners, self._whole.ranks, self._whole.roughness
        # A feature alone is its product with the constant, which is the first column.
        is_factor = ranks < max(_MOST_FACTORS // len(self._depths), 2)
        factors = np.flatnonzero(is_factor)
        is_new = owners[factors, None] < owners[factors]
        is_new[0, 1:] = ranks[factors[1:]] >= self._depths[owners[factors[1:]]]
        is_new[tuple(factors.searchsorted(self._products.T))] = False
        if not is_new.any():
            return False
        evidence, information = (m[is_new] for m in self._screen(fit, factors))
        first, second = (factors[places] for places in np.nonzero(is_new))
        _, pairs = np.unique(
            owners[first] * len(self._depths) + owners[second], return_inverse=True
        )
        strengths = _STRENGTHS * (information / (roughness[first] * roughness[second]))
        n_targets = min(len(fit.residuals), _MOST_TARGETS)
        gains = (evidence * strengths / (1 + strengths) - n_targets * np.log1p(strengths)) / 2
        of_pairs = np.array([np.bincount(pairs, row) for row in gains])
        best = of_pairs.argmax(axis=0)[pairs], np.arange(len(pairs))
        least_gain = 1 + math.log(of_pairs.shape[1]) / 2  # chance has a try at each pair
        is_chosen = (of_pairs.max(axis=0) > least_gain)[pairs] & (strengths[best] > _LEAST_STRENGTH)
        is_chosen &= (first == 0) | (gains[best] > self._effort.least_product_gain)
        affordable = max(self._table.total_weight / _ROWS_PER_PRODUCT, 16)
        room = int(min(self._effort.most_products, _MOST_COEFFICIENTS / self._n_scores, affordable))
        room -= len(self._products)
        products = np.flatnonzero(is_chosen & (first > 0))
        is_chosen[products[np.argsort(-gains[best][products], kind="stable")[room:]]] = False
        chosen = np.column_stack([first, second])[is_chosen]
        self._products = np.vstack([self._products, chosen[chosen[:, 0] > 0]])
        np.maximum.at(self._depths, owners[chosen[chosen > 0]], ranks[chosen[chosen > 0]] + 1)
        return bool(len(chosen))

    def _screen(self, fit: Regression, factors: Array) -> tuple[Array, Array]:
        """Return each product's squared correlation with the residuals, and its sum of squares.

        The first is in standard errors, summed over the targets, and the second as a share.
        """
        blocks = TrainingBlocks(self._whole, self._cells, self._table.row_weights)
        residuals = fit.residuals[:_MOST_TARGETS] / math.sqrt(fit.variance)
        variances = np.zeros((len(factors), len(factors)))
        sums = np.zeros((len(residuals), *variances.shape))
        noises = (residuals**2).mean(axis=0)
        noises[: self._table.n_rows] *= self._table.own_weights
        for columns, rows, weights in blocks.visit():
            columns = roughen(columns[factors])
            for of_target, weighted in zip(sums, weights * residuals[:, rows], strict=True):
                of_target += (columns * weighted.astype(columns.dtype)) @ columns.T
            # Each row has its own noise, so that a few wild ones are no evidence.
            scaled = columns * columns * np.sqrt(weights * noises[rows]).astype(columns.dtype)
            variances += scaled @ scaled.T
        return (sums**2).sum(axis=0) / (variances + 1), variances / self._table.total_weight

    def _add_details(self, fit: Regression, least_evidence: float) -> bool:
        table, has_grown = self._table, False
        residuals = fit.residuals[:, : table.n_rows].copy()
        for place, parent in enumerate(self._parents):
            details = find_details(table, parent, residuals, least_evidence)
            for target, (basis, held_out) in details.items():
                if (place, target) not in self._details:
                    residuals[target] -= held_out  # another parent may say the same
                    scale = math.sqrt(np.average(held_out**2, weights=table.weights)) + 1e-12
                    scaled = basis.with_features(basis.features / scale)
                    self._details[place, target], has_grown = Detail(scaled, held_out / scale), True
        return has_grown
