"""All that a search sees of the data."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from skbn._kernels.gaussian.families import Moments
from skbn._kernels.jit import Array


class Scorer(Protocol):
    """Scores families, in nats; higher is better. Rules and the edge penalty are not its business.

    It is shared between threads and pickled for workers. `children` is int64 (sets,), and
    `parent_sets` int32 (sets, width), padded with -1.
    """

    @property
    def n_rows(self) -> int:
        """The rows that scoring passes over. This is its cost, and not its weight of evidence."""

    @property
    def sum_of_weights(self) -> float | None:
        """None if each row counts once."""

    @property
    def grid(self) -> float:
        """A power of two that all scores are multiples of, so that their sums tie exactly; or 0."""

    @property
    def sweep_cost(self) -> float:
        """Roughly the nanoseconds that `score_additions` takes per set, the same on any machine."""

    def score_families(self, children: Array, parent_sets: Array) -> Array:
        """Return the score of each child with its set."""

    def score_additions(self, children: Array, parent_sets: Array, wanted: Array) -> Array:
        """Return (sets, variables): the score with that variable added, or -inf unless `wanted`."""


@runtime_checkable
class ShrinkingScorer(Scorer, Protocol):
    """A scorer that is quicker on a sample."""

    def on_fewer_rows(self, n_rows: int) -> Scorer:
        """Return the same on an unweighted sample, which must not depend on the rows' order."""


@runtime_checkable
class RegrowthScorer(Scorer, Protocol):
    """A scorer of the last variables, whose local search regrows parents and needs no pools."""

    first_child: int
    total_weight: float

    @property
    def offset(self) -> float:
        """What turns a graph's score on standardised values into that in their units."""

    @property
    def covariances(self) -> Array:
        """Those of its standardised children."""

    @property
    def moments(self) -> Moments:
        """What the kernels in `_kernels/gaussian` score from, for the calling thread."""


class IndependenceTest(Protocol):
    """Tests one variable against others, given some more."""

    def measure(self, variable: int, given: Sequence[int] = ()) -> Array:
        """Return the strength of its dependence on each variable: twice the nats gained."""

    def find_p_values(self, variable: int, given: Sequence[int], others: Array) -> Array:
        """Return the p-value against each of `others`."""

    def has_evidence(self, variable: int, given: Sequence[int], rows_per_degree: float) -> Array:
        """Say, for each variable, whether the test has that much weight per degree of freedom."""
