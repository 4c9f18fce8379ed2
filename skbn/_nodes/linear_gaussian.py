"""The node of a Gaussian variable: a regression for each configuration of its discrete parents."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skbn._data.table import States, Table
from skbn._data.tally import FEWEST_SHARING
from skbn._kernels.gaussian.strata import ROWS_PER_PARAMETER
from skbn._kernels.jit import Array
from skbn._limits import check_size
from skbn._nodes.base import Definition, Family, Listing, Node
from skbn._nodes.categorical import parent_shape
from skbn._nodes.fields import Fields
from skbn._scores.families import are_distinct_states, list_further, locate
from skbn._scores.moments import FamilyMoments, measure_family, split_parents, sum_products
from skbn._scores.observed_gains import offer_regressors
from skbn._scores.smoothing import Smoothing

INTERCEPT, STD = "(intercept)", "(std)"
_Names = tuple[Hashable, ...]
_LEAST_FREEDOM = 3.0  # of a variance that is drawn, so that it has a mean
_BLUR = 0.05  # deviations to which a small group's means are rounded: far within their own error


@dataclass(frozen=True, eq=False)
class GaussianNode(Node):
    """It has a regression for each of `configurations`, and a last one for all others.

    Without discrete parents it has only that last one.
    """

    given: tuple[Hashable, ...]  # the discrete parents
    regressors: tuple[Hashable, ...]  # the Gaussian parents
    coefficients: Array  # float64 (regressions, regressors + 2): intercept, slopes and variance
    configurations: Array  # integers (regressions - 1, given): the states of the discrete parents
    counts: Array | None = None  # float64 (regressions,): the training rows, if they are known
    # float64 (regressions, 1 + regressors, regressors): their means, and then their covariances
    design: Array | None = None
    expected: Array | None = None
    least_variance: float = 0.0  # that of rounding to the least gap between its values
    # As `design`, but with the child last, and before small groups borrow from the others. It is
    # None without discrete parents, where the other fields imply it.
    moments: Array | None = None

    label = "Gaussian"
    has_configurations = True
    rows_per_parent = 3.0  # with as many parents as rows, a regression would be perfect

    @classmethod
    def linear(
        cls, regressors: tuple[Hashable, ...], coefficients: Array | list[float]
    ) -> "GaussianNode":
        return cls((), regressors, np.array([coefficients], float), np.empty((0, 0), np.int64))

    @property
    def parents(self) -> tuple[Hashable, ...]:
        return self.given + self.regressors

    @classmethod
    def measure(cls, table: Table, child: int, parents: Sequence[int]) -> FamilyMoments:
        return measure_family(table, child, parents)

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Self:
        return cls.from_moments(family, family.statistics, is_counted=True)

    @classmethod
    def from_moments(
        cls, family: Family, measured: FamilyMoments, is_counted: bool = False
    ) -> Self:
        """The moments are counted if they are of observed rows, and not expected ones."""
        given = tuple(split_parents(family.table, family.parents)[0])
        regressors = tuple(parent for parent in family.parents if parent not in given)
        node = cls._estimate(given, regressors, measured)
        return replace(node, counts=node.expected, expected=None) if is_counted else node

    @classmethod
    def _estimate(cls, given: _Names, regressors: _Names, measured: FamilyMoments) -> Self:
        kept = slice(None) if given else slice(-1, None)
        listed = measured.configurations[: None if given else 0]
        design = _describe(measured.pooled[kept, :-1, :-1])
        sums = np.concatenate([measured.sums, measured.sums.sum(axis=0, keepdims=True)])
        moments = _describe(sums / sums[:, :1, :1].clip(1e-300)) if given else None
        expected = np.append(measured.weights, 0) if given else measured.weights
        coefficients, floor = measured.estimates[kept], measured.least_variance
        return cls(given, regressors, coefficients, listed, None, design, expected, floor, moments)

    @classmethod
    def offer_parents(
        cls, table: Table, completed: Table, child: int, parents: Sequence[int]
    ) -> Array:
        if not table.has_missing[child]:
            return np.empty(0)
        return offer_regressors(table, completed, child, parents)

    def _in_units(self, means: Array, deviations: Array) -> Self:
        """Undo a standardisation of the regressors and then the child."""
        coefficients, above, deviation = self.coefficients, deviations[:-1], deviations[-1]
        slopes = coefficients[:, 1:-1] * deviation / above
        intercepts = means[-1] + coefficients[:, 0] * deviation - slopes @ means[:-1]
        return replace(
            self,
            coefficients=np.column_stack([intercepts, slopes, coefficients[:, -1] * deviation**2]),
            design=_rescale(self.design, means[:-1], above) if self.regressors else None,
            moments=_rescale(self.moments, means, deviations),
            least_variance=float(self.least_variance * deviation**2),
        )

    def _with_counts(self, counts: Array) -> Self:
        is_same = self.expected is None or np.allclose(self.expected, counts, rtol=1e-12, atol=1e-9)
        counted = replace(self, counts=counts, expected=None if is_same else self.expected)
        return counted._blur_small_groups(counts[:-1] < FEWEST_SHARING)

    def _blur_small_groups(self, is_small: Array) -> Self:
        """The means of a configuration that has one row would be that row's own values."""
        if self.moments is None or not is_small.any():
            return self
        spreads = np.append(self.moments[-1, 1:].diagonal()[:-1], self.coefficients[:, -1].min())
        steps = _BLUR * np.sqrt(spreads).clip(1e-300)

        def blur(described: Array) -> Array:
            blurred, own = described.copy(), steps[: described.shape[2]]
            blurred[:-1][is_small, 0] = (np.floor(described[:-1][is_small, 0] / own) + 0.5) * own
            return blurred

        design = None if self.design is None else blur(self.design)
        return replace(self, design=design, moments=blur(self.moments))

    def publish(self, family: Family) -> Self:
        table = family.table
        given, members = split_parents(table, [*family.parents, family.child])
        scales = [table.scales[member] for member in members]
        if (counts := self.counts) is None:
            rows = table.find_complete_rows([*family.parents, family.child])
            places = self.locate(table.codes[given][:, rows])
            counts = np.bincount(places, table.weights_of(rows), len(self.coefficients))
        node = self._in_units(*np.transpose([(scale.mean, scale.deviation) for scale in scales]))
        return replace(
            node._with_counts(counts.astype(float)),
            given=tuple(table.names[parent] for parent in given),
            regressors=tuple(scale.name for scale in scales[:-1]),
        )

    @property
    def can_absorb(self) -> bool:
        return self.counts is not None and (self.design is not None or not self.regressors)

    def recall(self, name: Hashable, imagined: Table, n_rows: float) -> Self:
        node, n_slopes = self, len(self.regressors)
        if self.counts is None and self.given:  # the last regression is about to become the average
            shape = [imagined.header.count_states(parent) for parent in self.given]
            everything = list_configurations(name, shape, n_slopes + 2)
            coefficients = self.coefficients[np.append(self.locate(everything), -1)]
            node = replace(self, coefficients=coefficients, configurations=everything.T)
        places = node.locate(imagined.stack_codes(node.given))
        n_regressions = len(node.coefficients)
        values = np.reshape([imagined[p] for p in node.regressors], (n_slopes, imagined.n_rows))
        centre, ones = values.mean(axis=1), np.ones(imagined.n_rows)
        sums = sum_products(values - centre[:, None], ones, places, n_regressions)
        shares = sums[:, 0, 0] / imagined.n_rows
        sums += sums.sum(axis=0) / imagined.n_rows  # an average row, for what was never drawn
        design = _describe(sums / sums[:, :1, :1])
        design[:, 0] += centre
        if (counts := node.counts) is None:
            # With fewer rows, a regression would give up its slopes for those of the others.
            counts = (n_rows * shares).clip(min(ROWS_PER_PARAMETER * (n_slopes + 2), n_rows))
            if node.given:
                counts[-1] = 0
        return replace(node, counts=counts, design=design if n_slopes else None)

    def _imply_moments(self) -> tuple[Array, Array]:
        """Return the means and covariances of the regressors and the child, in each regression."""
        if self.moments is not None:
            return self.moments[:, 0], self.moments[:, 1:]
        (n_regressions, width), slopes = self.coefficients.shape, self.coefficients[:, 1:-1]
        design = np.empty((n_regressions, 1, 0)) if self.design is None else self.design
        identity = np.tile(np.eye(width - 2), (n_regressions, 1, 1))
        to_all = np.concatenate([identity, slopes[:, :, None]], axis=2)
        means, covariances = (design[:, :1] @ to_all)[:, 0], to_all.mT @ design[:, 1:] @ to_all
        means[:, -1] += self.coefficients[:, 0]
        covariances[:, -1, -1] += self.coefficients[:, -1]
        return means, covariances

    def absorb(self, name: Hashable, rows: Table, counted: Array) -> Self:
        assert self.counts is not None
        means, covariances = self._imply_moments()
        centre, spread = means[-1], np.sqrt(covariances[-1].diagonal())
        spread = np.where(spread > 0, spread, 1)
        points = np.column_stack([np.ones(len(means)), (means - centre) / spread])
        earlier = points[:, :, None] * points[:, None]
        earlier[:, 1:, 1:] += covariances / np.outer(spread, spread)
        earlier *= (self.counts if self.expected is None else self.expected)[:, None, None]

        codes, listed = rows.stack_codes(self.given), self.configurations
        if self.given:
            listed, earlier = np.vstack([listed, list_further(listed, codes)]), earlier[:-1]
        places = locate(listed, codes)
        cells = np.array([*(rows[parent] for parent in self.regressors), rows[name]])
        values = (cells - centre[:, None]) / spread[:, None]
        sums = sum_products(values, rows.row_weights, places, max(len(listed), 1))
        sums[: len(earlier)] += earlier
        counts = np.bincount(places, counted, len(listed) + 1)
        counts[: len(self.counts)] += self.counts

        gaps = np.diff(np.unique(rows[name][counted > 0]))
        floor = min(self.least_variance, gaps.min(initial=np.inf) ** 2 / 12)
        moments = FamilyMoments(sums, listed, len(sums), floor / spread[-1] ** 2, 0.0)
        node = self._estimate(self.given, self.regressors, moments)._in_units(centre, spread)
        return replace(node._with_counts(counts), stated=self.stated, settled=self.settled)

    def widen(self, name: Hashable, added: States, shape: list[int], n_added: list[int]) -> Self:
        return self  # the last regression serves a new state until it has rows

    def locate(self, codes: Array) -> Array:
        """Return the regression of each column of `codes`, which are (given, rows)."""
        return locate(self.configurations, codes)

    def _predict(self, rows: Table) -> tuple[Array, Array]:
        """Return each row's mean and variance."""
        places = self.locate(rows.stack_codes(self.given))
        intercepts, *slopes, variances = self.coefficients[places].T
        regressors = (rows[parent] for parent in self.regressors)
        return intercepts + sum(map(np.multiply, slopes, regressors)), variances

    def expect(self, rows: Table) -> Array:
        return self._predict(rows)[0][None]

    def count_rows(self, rows: Table) -> Array:
        assert self.backing_counts is not None
        return self.backing_counts[self.locate(rows.stack_codes(self.given))]

    def log_density(self, cells: Array, rows: Table) -> Array:
        means, variances = self._predict(rows)
        if not variances.all():  # it has been set
            return np.where(cells == means, 0.0, -np.inf)
        return -((cells - means) ** 2 / variances + np.log(2 * np.pi * variances)) / 2

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        means, variances = self._predict(rows)
        return means + np.sqrt(variances) * rng.normal(size=rows.n_rows)

    def draw_parameters(self, rng: np.random.Generator) -> Self:
        """Draw each regression from its posterior under a flat prior."""
        if self.counts is None or (self.regressors and self.design is None):
            return super().draw_parameters(rng)
        n_slopes, coefficients = len(self.regressors), self.coefficients.copy()
        freedom = np.maximum(
            (self.effective_share or 1) * self.counts - n_slopes - 1, _LEAST_FREEDOM
        )
        n_rows = freedom + n_slopes + 1
        coefficients[:, -1] *= n_rows / rng.chisquare(freedom)
        errors = rng.normal(size=(len(coefficients), 1 + n_slopes))
        errors *= np.sqrt(coefficients[:, -1:] / n_rows[:, None])
        if self.design is not None:
            upper = np.linalg.cholesky(self.design[:, 1:]).transpose(0, 2, 1)
            errors[:, 1:] = np.linalg.solve(upper, errors[:, 1:, None])[..., 0]
            errors[:, 0] -= (errors[:, 1:] * self.design[:, 0]).sum(axis=1)
        coefficients[:, :-1] += errors
        return replace(self, coefficients=coefficients)

    def locate_all(self, name: Hashable, shape: list[int]) -> Array:
        """Return the regression of every configuration, the last parent changing fastest."""
        return self.locate(list_configurations(name, shape, self.coefficients.shape[1]))

    def list_parameters(self, name: Hashable, shape: list[int]) -> Listing:
        coefficients = self.coefficients[self.locate_all(name, shape)]
        coefficients[:, -1] **= 0.5
        return Listing(coefficients, [INTERCEPT, *self.regressors, STD])

    def list_counts(self, name: Hashable, shape: list[int]) -> Listing:
        assert self.counts is not None
        return Listing(self.counts[self.locate_all(name, shape), None], ["rows"])

    def to_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "given": self.given,
            "regressors": self.regressors,
            "coefficients": self.coefficients,
            "configurations": self.configurations,
        }
        for key, described in ("design", self.design), ("moments", self.moments):
            if described is not None:
                fields[key] = described.reshape(len(described), -1)
        if self.expected is not None:
            fields["expected"] = self.expected[:, None]
        if self.least_variance:
            fields["least_variance"] = self.least_variance
        return fields

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        match fields.content:
            case {"given": list(), "regressors": list(), "coefficients": _}:
                given, regressors = fields.values("given"), fields.values("regressors")
                has_floor = "least_variance" in fields.content
                return cls(
                    given,
                    regressors,
                    fields.numbers("coefficients"),
                    fields.indices("configurations", len(given)),
                    fields.optional_vector("counts"),
                    _read_described(fields, "design", len(regressors)),
                    fields.optional_vector("expected"),
                    fields.number("least_variance") if has_floor else 0.0,
                    _read_described(fields, "moments", len(regressors) + 1),
                )
        return None

    def rename(self, names: Mapping[Any, Hashable]) -> Self:
        given = tuple(names[parent] for parent in self.given)
        return replace(self, given=given, regressors=tuple(names[p] for p in self.regressors))

    def checked(self, name: Hashable, definition: Definition) -> Self:
        for parent in self.parents:
            if (definition[parent].as_variable(parent) is None) == (parent in self.given):
                label = "discrete" if parent in self.given else self.label
                raise ValueError(
                    f"{name!r} has the {label} parent {parent!r}, but there is none such."
                )
        _check_coefficients(name, self, parent_shape(definition, name))
        return self


def _describe(products: Array) -> Array:
    """Turn mean products with a leading constant into the means, and below them the covariances."""
    means = products[:, :1, 1:]
    return np.hstack([means, products[:, 1:, 1:] - means * means.mT])


def _rescale(described: Array | None, means: Array, deviations: Array) -> Array | None:
    if described is None:
        return None
    rescaled = described * deviations * np.append(1, deviations)[:, None]
    rescaled[:, 0] += means
    return rescaled


def _read_described(fields: Fields, key: str, size: int) -> Array | None:
    rows = fields.optional_numbers(key)
    if rows is not None and rows.shape[1:] == ((size + 1) * size,):
        return rows.reshape(len(rows), size + 1, size)
    return rows


def list_configurations(node: Hashable, shape: list[int], width: int) -> Array:
    """Return (parents, configurations), the last parent changing fastest, if `width` each fit."""
    check_size(node, math.prod(shape) * width)
    return np.indices(shape).reshape(len(shape), math.prod(shape))


def _check_coefficients(node: Hashable, regression: GaussianNode, shape: list[int]) -> None:
    coefficients, listed = regression.coefficients, regression.configurations
    wanted = len(listed) + 1, len(regression.regressors) + 2
    if coefficients.shape != wanted or not np.isfinite(coefficients).all():
        raise ValueError(
            f"The coefficients of {node!r} must be finite, in rows of {wanted[1]}: the intercept, "
            "a slope for each Gaussian parent, and the spread. Their shape is "
            f"{coefficients.shape}."
        )
    is_set = not regression.parents and coefficients[0, -1] == 0
    if not is_set and (coefficients[:, -1] <= 0).any():
        raise ValueError(f"The variance of {node!r} must be positive, unless it is a constant.")
    if len(listed) and not are_distinct_states(listed, shape):
        raise ValueError(f"The coefficients of {node!r} list unknown or repeated parent states.")
    for counts in regression.counts, regression.expected:
        if counts is not None and (counts.shape != (len(coefficients),) or not counts.min() >= 0):
            raise ValueError(f"The counts of {node!r} must be one number from 0 for each row.")
    if not 0 <= regression.least_variance < math.inf:
        raise ValueError(f"The least_variance of {node!r} must be a finite number from 0.")
    n_slopes = len(regression.regressors)
    for key, size in ("design", n_slopes), ("moments", n_slopes + 1):
        described, wanted_shape = getattr(regression, key), (len(coefficients), 1 + size, size)
        if described is not None and not (
            described.shape == wanted_shape and np.isfinite(described).all()
        ):
            raise ValueError(f"The {key} of {node!r} must be finite means and covariances.")
