"""Evidence that a continuous variable lies in a range, as an observed child of it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skbn._data.table import ABSENT, Table, Variable
from skbn._kernels.jit import Array
from skbn._nodes.base import Node, Outcomes

_HALF = 0.499999  # of a step, within which a value surely rounds to it


@dataclass(frozen=True, eq=False)
class RangeNode(Node):
    """Its one state is possible only where its one parent is from `low` to `high`."""

    parents: tuple[Hashable, ...]
    low: float
    high: float
    parent_step: float = 0.0

    label = "range"
    is_coded = True
    counts = None

    def as_variable(self, name: Hashable) -> Variable:
        return Variable(name, (True,))

    def log_density(self, cells: Array, rows: Table) -> Array:
        values = rows[self.parents[0]]
        return np.where(
            (self.low <= values) & (values <= self.high) & (values > ABSENT), 0.0, -np.inf
        )

    @property
    def _before_rounding(self) -> tuple[float, float]:
        """The ends of the parent's values that its step rounds into the range."""
        if not (step := self.parent_step):
            return self.low, self.high
        first, last = np.rint([self.low / step, self.high / step])
        least, greatest = np.array([first, last]) / round(1 / step)
        return step * (first + (least < self.low) - _HALF), step * (
            last - (greatest > self.high) + _HALF
        )

    def weigh_parent(
        self, parent: Hashable, outcomes: Outcomes, cells: Array, rows: Table
    ) -> Array:
        """Return the share of each slice that lies in the range."""
        assert outcomes.ends is not None
        (lows, highs), (first, last) = outcomes.ends, outcomes.ends.clip(*self._before_rounding)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.where(
                lows < highs, (last - first) / (highs - lows), (first == lows) & (lows > ABSENT)
            )
            return np.broadcast_to(np.log(shares), (len(shares), rows.n_rows))

    @property
    def is_sharp(self) -> bool:
        return True

    def narrow_parent(self, parent: Hashable, ends: Array, cells: Array, rows: Table) -> Array:
        return ends.clip(*self._before_rounding)

    def sample(self, rows: Table, rng: np.random.Generator) -> Array:
        return np.zeros(rows.n_rows, np.int16)
