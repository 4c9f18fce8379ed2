"""The additive node of a category: a softmax regression."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import helmert

from skbn._data.bins import Bins
from skbn._data.table import OrderedStates, States, Table, Variable
from skbn._kernels.additive.links import apply_softmax
from skbn._kernels.jit import Array
from skbn._kernels.vectors import as_vectors, pad_to_vectors
from skbn._nodes.additive.base import AdditiveNode, find_stray_share
from skbn._nodes.additive.blocks import TrainingBlocks
from skbn._nodes.additive.curvature import Curvature
from skbn._nodes.additive.effort import choose_effort
from skbn._nodes.additive.growth import Growth
from skbn._nodes.additive.losses import SoftmaxLoss
from skbn._nodes.additive.solver import minimise, minimise_further
from skbn._nodes.base import Definition, Family, Outcomes, draw_codes
from skbn._nodes.categorical import check_states
from skbn._nodes.fields import Fields, write_bins, write_states
from skbn._scores.smoothing import Smoothing

_MOST_TARGETS = 40  # the commonest states, whose residuals say which terms all states get


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxNode(AdditiveNode):
    """It has a score for each state."""

    states: States
    bins: Bins | None = field()

    is_coded = True

    @classmethod
    def fit(cls, family: Family, smoothing: Smoothing) -> Self:
        table = family.table
        return cls.fit_codes(
            family, table.coded[family.child], table.codes[family.child], smoothing
        )

    @classmethod
    def fit_codes(
        cls, family: Family, variable: Variable, codes: Array, smoothing: Smoothing
    ) -> Self:
        """Fit any codes of the family's rows, in place of the child's."""
        table, (_, states, bins) = family.table, variable
        counts = np.bincount(codes, table.weights, len(states)) + smoothing.sample_size / len(
            states
        )
        blocks = _grow(family, codes, counts / counts.sum())
        offsets = np.log(counts) - np.log(counts).mean()
        node = cls(
            design=blocks.design,
            coefficients=np.vstack([offsets, np.zeros((blocks.design.width - 1, len(states)))]),
            stray_share=find_stray_share(table),
            states=states,
            bins=bins,
        )
        if len(states) == 1:
            return node
        loss = SoftmaxLoss(blocks, codes, node._contrasts, offsets)
        point, curvature = minimise(loss, np.zeros(len(loss.prior.usual)), choose_effort(family))
        return replace(node._shift(point), curvature=curvature)

    def _refit(self, cells: Array, rows: Table, known: Curvature) -> tuple[Self, Curvature]:
        loss = SoftmaxLoss(self._make_blocks(rows), cells, self._contrasts, self.coefficients[0])
        fitted = self.coefficients @ np.linalg.pinv(self._contrasts)
        fitted[0] = 0  # the intercepts have become the offsets
        point, curvature = minimise_further(loss, fitted.ravel(), known)
        return self._shift(point - fitted.ravel()), curvature

    @cached_property
    def _contrasts(self) -> Array:
        """The ways (states - 1, states) in which scores can differ, each as large as is usual.

        Among ordered states, a trend is likelier than a bend, and a bend than a zigzag.
        """
        contrasts = helmert(len(self.states))
        n_ranked = len(self.states) - (None in self.states)
        if n_ranked < 3 or not (self.bins or isinstance(self.states, OrderedStates)):
            return contrasts
        degrees, ranks = np.arange(1, n_ranked)[:, None], (np.arange(n_ranked) + 0.5) / n_ranked
        waves = np.sqrt(2 / n_ranked) * np.cos(np.pi * degrees * ranks)
        contrasts[: n_ranked - 1, :n_ranked] = waves * np.sqrt(n_ranked) / degrees**1.5
        return contrasts

    def _shift(self, deviation: Array) -> Self:
        change = deviation.reshape(self.design.width, -1) @ self._contrasts
        return replace(self, coefficients=self.coefficients + change)

    def _to_probabilities(self, scores: Array) -> Array:
        apply_softmax(as_vectors(scores), len(self.states))
        return scores

    def _weigh(self, cells: Array, scores: Array) -> Array:
        kept, floor = self._mix(len(self.states))
        _, n_cases, n_padded = scores.shape
        in_first_case = cells.astype(np.int64) * n_cases * n_padded + np.arange(len(cells))
        places = n_padded * np.arange(n_cases)[:, None] + in_first_case
        chances = self._to_probabilities(scores).take(places)
        chances *= kept
        chances += floor
        return np.log(chances, out=chances)

    def _find_chances(self, rows: Table) -> Array:
        kept, floor = self._mix(len(self.states))
        return kept * self._to_probabilities(self._predict(rows))[:, : rows.n_rows] + floor

    def list_outcomes(self, rows: Table, fineness: int) -> Outcomes:
        return Outcomes(np.arange(len(self.states))[:, None], np.log(self._find_chances(rows)))

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return draw_codes(self._find_chances(rows).T, rng)

    def imitate(self, rows: Table, rng: np.random.Generator) -> Array:
        """Strays guard an inference, and would only be odd rows in a sample."""
        return draw_codes(self._to_probabilities(self._predict(rows))[:, : rows.n_rows].T, rng)

    def as_variable(self, name: Hashable) -> Variable:
        return Variable(name, self.states, self.bins)

    def to_fields(self) -> dict[str, Any]:
        fields = write_states(self.states) | {"softmax": self.coefficients}
        return fields | write_bins(self.bins) | super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self | None:
        if "softmax" not in fields.content:
            return None
        return cls(
            states=fields.states(),
            bins=fields.bins(),
            coefficients=fields.numbers("softmax"),
            **cls._read_shared(fields),
        )

    def checked(self, name: Hashable, definition: Definition) -> Self:
        check_states(name, self.states, self.bins)
        self.design.check(name, definition)
        n_states = len(self.states)
        self._check(name, definition, n_states, self.design.width * (n_states - 1))
        return self


def _grow(family: Family, codes: Array, shares: Array) -> TrainingBlocks:
    """Return the rows in the design that the indicators of the states ask for."""
    growth = Growth(family, max(len(shares) - 1, 1))
    if len(shares) == 1:
        return growth.make_blocks()
    commonest = np.argsort(-shares, kind="stable")[: _MOST_TARGETS if len(shares) > 2 else 1, None]
    targets = (pad_to_vectors(codes) == commonest) - shares[commonest]
    targets /= np.sqrt((shares * (1 - shares))[commonest].mean())
    if not family.is_target:
        return growth.sketch(targets)
    return growth.grow(targets, growth.regress(targets)).blocks
