"""The node of a Gaussian variable: a regression for each configuration of its discrete parents."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._limits import check_size
from skbn._nodes.base import Batch, Definition, Family, Listing, Node
from skbn._nodes.categorical import parent_shape
from skbn._nodes.fields import Fields, write_value
from skbn._scores.families import are_distinct_states, locate
from skbn._scores.moments import FamilyMoments, measure_family, split_parents
from skbn._scores.smoothing import Smoothing
from skbn._scores.support import offer_regressors

INTERCEPT, STD = "(intercept)", "(std)"
_LEAST_FREEDOM = 3.0  # of a variance that is drawn, so that it has a mean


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
    def fit(cls, family: Family, smoothing: Smoothing, start: Self | None = None) -> Self:
        return cls.from_moments(family, family.statistics, is_counted=True)

    @classmethod
    def from_moments(
        cls, family: Family, measured: FamilyMoments, is_counted: bool = False
    ) -> Self:
        """The moments are counted if they are of observed rows, and not expected ones."""
        given = tuple(split_parents(family.table, family.parents)[0])
        regressors = tuple(parent for parent in family.parents if parent not in given)
        kept = slice(None) if given else slice(-1, None)
        moments, listed = measured.pooled[kept], measured.configurations[: None if given else 0]
        means = moments[:, :1, 1:-1]
        design = np.hstack([means, moments[:, 1:-1, 1:-1] - means * means.transpose(0, 2, 1)])
        counts = np.append(measured.weights, 0) if given else np.array([family.table.total_weight])
        coefficients = measured.estimates[kept]
        return cls(given, regressors, coefficients, listed, counts if is_counted else None, design)

    @classmethod
    def offer_parents(
        cls, table: Table, completed: Table, child: int, parents: Sequence[int]
    ) -> Array:
        if not table.has_missing[child]:
            return np.empty(0)
        return offer_regressors(table, completed, child, parents)

    def publish(self, family: Family) -> Self:
        table, coefficients = family.table, self.coefficients
        given, members = split_parents(table, [*family.parents, family.child])
        *above, scale = (table.scales[member] for member in members)
        means = np.array([other.mean for other in above])
        deviations = np.array([other.deviation for other in above])
        slopes = coefficients[:, 1:-1] * scale.deviation / deviations
        intercepts = scale.mean + coefficients[:, 0] * scale.deviation - slopes @ means
        assert self.design is not None
        design = self.design * deviations * np.append(1, deviations)[:, None]
        design[:, 0] += means
        if (counts := self.counts) is None:
            rows = table.find_complete_rows([*family.parents, family.child])
            places = self.locate(table.codes[given][:, rows])
            counts = np.bincount(places, table.weights_of(rows), len(coefficients))
        return replace(
            self,
            given=tuple(table.names[parent] for parent in given),
            regressors=tuple(other.name for other in above),
            coefficients=np.column_stack(
                [intercepts, slopes, coefficients[:, -1] * scale.deviation**2]
            ),
            counts=counts,
            design=design if above else None,
        )

    def locate(self, codes: Array) -> Array:
        """Return the regression of each column of `codes`, which are (given, rows)."""
        return locate(self.configurations, codes)

    def _predict(self, batch: Batch) -> tuple[Array, Array]:
        """Return each row's mean and variance."""
        places = self.locate(batch.stack_codes(self.given))
        intercepts, *slopes, variances = self.coefficients[places].T
        regressors = (batch.cells[parent] for parent in self.regressors)
        return intercepts + sum(map(np.multiply, slopes, regressors)), variances

    def count_rows(self, batch: Batch) -> Array:
        assert self.counts is not None
        return self.counts[self.locate(batch.stack_codes(self.given))]

    def log_density(self, cells: Array, batch: Batch) -> Array:
        means, variances = self._predict(batch)
        if not variances.all():  # it has been set
            return np.where(cells == means, 0.0, -np.inf)
        return -((cells - means) ** 2 / variances + np.log(2 * np.pi * variances)) / 2

    def sample(self, batch: Batch, rng: np.random.Generator) -> Array:
        means, variances = self._predict(batch)
        return means + np.sqrt(variances) * rng.normal(size=batch.n_rows)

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
        fields = {
            "given": list(map(write_value, self.given)),
            "regressors": list(map(write_value, self.regressors)),
            "coefficients": self.coefficients,
            "configurations": self.configurations,
        }
        if self.design is not None:
            fields["design"] = self.design.reshape(len(self.design), -1)
        return fields

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        match fields.content:
            case {"given": list(), "regressors": list(), "coefficients": _}:
                given, regressors = fields.values("given"), fields.values("regressors")
                counts, design = (
                    fields.optional_vector("counts"),
                    fields.optional_numbers("design"),
                )
                shape = len(regressors) + 1, len(regressors)
                if design is not None and design.shape[1:] == (math.prod(shape),):
                    design = design.reshape(len(design), *shape)
                return cls(
                    given,
                    regressors,
                    fields.numbers("coefficients"),
                    fields.indices("configurations", len(given)),
                    counts,
                    design=design,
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


def list_configurations(node: Hashable, shape: list[int], width: int) -> Array:
    """Return (parents, configurations), the last parent changing fastest, if `width` each fit."""
    check_size(node, math.prod(shape) * width)
    return np.indices(shape).reshape(len(shape), math.prod(shape))


def _check_coefficients(node: Hashable, regression: GaussianNode, shape: list[int]) -> None:
    coefficients, listed = regression.coefficients, regression.configurations
    counts = regression.counts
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
    if counts is not None and not (counts.shape == (len(coefficients),) and (counts >= 0).all()):
        raise ValueError(f"The counts of {node!r} must be one number from 0 for each row.")
    design, n_slopes = regression.design, len(regression.regressors)
    if design is not None and not (
        design.shape == (len(coefficients), 1 + n_slopes, n_slopes) and np.isfinite(design).all()
    ):
        raise ValueError(f"The design of {node!r} must be its regressors' means and covariances.")
