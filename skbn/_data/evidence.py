"""What one question observes and sets, as the schema has encoded it."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from skbn._data.bins import Bins
from skbn._kernels.jit import Array


class Evidence(NamedTuple):
    observed: Mapping[Hashable, float] = {}  # a code, or the value of a continuous variable
    likelihoods: Mapping[Hashable, Array] = {}  # of each state; a set of states has ones and zeros
    settings: Mapping[Hashable, float] = {}  # by `do`, in the form of the observed ones
    ranges: Mapping[Hashable, tuple[float, float]] = {}  # closed; a binned one has likelihoods too
    numbers: Mapping[Hashable, float] = {}  # all that were given as such, also for binned variables
    wording: Mapping[Hashable, Any] = {}  # the user's, for messages

    @property
    def names(self) -> set[Hashable]:
        return {*self.observed, *self.likelihoods, *self.settings, *self.ranges}

    @property
    def observes(self) -> bool:
        return bool(self.observed or self.likelihoods or self.ranges)

    @property
    def unbinned_ranges(self) -> dict[Hashable, tuple[float, float]]:
        return {name: ends for name, ends in self.ranges.items() if name not in self.likelihoods}

    def narrow(self, name: Hashable, bins: Bins) -> Bins:
        """Return the bins of a binned variable, with just the values that this leaves it."""
        if name in self.numbers:
            return bins.pinned_at(self.numbers[name])
        return bins.within(*self.ranges[name])[1] if name in self.ranges else bins

    def leaves_open(self, name: Hashable) -> bool:
        return name not in self.observed and name not in self.settings

    def refuse(self) -> ValueError:
        return ValueError(f"The evidence {self.wording!r} is impossible: its probability is zero.")
