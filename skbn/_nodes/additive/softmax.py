"""The additive node of a category: a softmax regression."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_softmax

from skbn._data.bins import Bins
from skbn._data.table import States, Variable
from skbn._kernels.jit import Array
from skbn._nodes.additive.base import AdditiveNode, count_complete, expand_family, find_stray_share
from skbn._nodes.additive.design import Design
from skbn._nodes.additive.solver import find_whitener, minimise
from skbn._nodes.base import Batch, Definition, Family, draw_codes
from skbn._nodes.categorical import check_states
from skbn._nodes.fields import Fields, write_bins, write_value
from skbn._scores.smoothing import Smoothing

_RIDGE_FACTOR = 0.5  # against that of an ordered node, which has one coefficient where this has two


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxNode(AdditiveNode):
    states: States
    bins: Bins | None
    coefficients: Array  # float64 (1 + columns, states): the intercepts come first

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing, start: Self | None = None) -> Self:
        table, (_, states, bins) = family.table, family.table.coded[family.child]
        design = start.design if start else Design.fit(table, family.parents)
        (columns, shares), codes = expand_family(family, design), table.codes[family.child]
        rows, ridges = np.arange(len(codes)), _RIDGE_FACTOR * design.ridges / table.total_weight
        # The intercepts' prior is that of a row with no features, spread evenly over the states.
        prior = smoothing.sample_size / len(states) / table.total_weight

        def loss(coefficients: Array) -> tuple[float, Array]:
            intercepts, slopes = coefficients[0], coefficients[1:]
            scores = slopes.T @ columns.T + intercepts[:, None]
            scores -= scores.max(axis=0)
            errors = np.exp(scores)
            totals, of_prior = errors.sum(axis=0), log_softmax(intercepts)
            value = shares @ (np.log(totals) - scores[codes, rows]) - prior * of_prior.sum()
            errors *= shares / totals
            errors[codes, rows] -= shares
            of_intercepts = errors.sum(axis=1) + prior * (len(states) * np.exp(of_prior) - 1)
            gradient = np.vstack([of_intercepts, (errors @ columns).T + ridges[:, None] * slopes])
            return value + ridges @ (slopes**2).sum(axis=1) / 2, gradient

        coefficients = np.zeros((1 + design.width, len(states)))
        coefficients[0] = np.log(np.bincount(codes, shares, len(states)) + prior)
        if design.width:
            curvature = 0.25 / len(states)
            whitener = block_diag(
                curvature**-0.5, find_whitener(columns, shares, curvature, ridges)
            )
            coefficients = minimise(loss, start.coefficients if start else coefficients, whitener)
        return cls(
            design=design,
            stray_share=find_stray_share(table),
            states=states,
            bins=bins,
            coefficients=coefficients,
        )

    def publish(self, family: Family) -> Self:
        return replace(
            self, design=self.design.publish(family.table), counts=count_complete(family)
        )

    def list_outcomes(self, batch: Batch) -> tuple[Array, Array]:
        scores = self._expand(batch) @ self.coefficients[1:] + self.coefficients[0]
        return np.arange(len(self.states)), self._with_strays(
            log_softmax(scores, axis=1), len(self.states)
        )

    def log_density(self, cells: Array, batch: Batch) -> Array:
        return self.list_outcomes(batch)[1][np.arange(batch.n_rows), cells]

    def sample(self, batch: Batch, rng: np.random.Generator) -> Array:
        return draw_codes(np.exp(self.list_outcomes(batch)[1]), rng)

    def as_variable(self, name: Hashable) -> Variable:
        return Variable(name, self.states, self.bins)

    def to_fields(self) -> dict[str, Any]:
        fields = {"states": list(map(write_value, self.states)), **self.design.to_fields()}
        return (
            fields
            | {"softmax": self.coefficients, "stray_share": self.stray_share}
            | write_bins(self.bins)
        )

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "softmax" not in fields.content:
            return None
        return cls(
            design=Design.from_fields(fields),
            stray_share=fields.number("stray_share"),
            counts=fields.optional_vector("counts"),
            states=fields.values("states"),
            bins=fields.bins(),
            coefficients=fields.numbers("softmax"),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        check_states(name, self.states, self.bins)
        self._check(name, definition)
        shape = 1 + self.design.width, len(self.states)
        if self.coefficients.shape != shape or not np.isfinite(self.coefficients).all():
            raise ValueError(f"The softmax of {name!r} must be finite, and of shape {shape}.")
        return self
