"""What every inference engine provides, and the part of it that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax

from skbn._data.bins import Bins
from skbn._data.evidence import Evidence
from skbn._data.table import Table
from skbn._graphs.dag import sort_topologically
from skbn._inference.batches import split_evenly
from skbn._inference.forecasts import Forecast
from skbn._inference.ranges import RangeNode
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition, Node
from skbn._nodes.categorical import CategoricalNode
from skbn._nodes.definition import amend, list_parents, make_header
from skbn._nodes.linear_gaussian import GaussianNode

CELLS_AT_ONCE = 2**22  # bounds the copies of rows to tens of megabytes
_SLICES = 64  # of each bin, for its spread and its quantiles


class Situation(NamedTuple):
    """Some evidence, posed to the network as the interventions have left it."""

    engine: "Engine"  # of that network
    row: Table  # with what is observed or set
    evidence: Evidence
    memory: dict[Any, Any]  # for what the engine has worked out about it
    island: int | None = None  # if the answer is drawn, the only part of the draws to use


@dataclass(frozen=True)
class _Reading:
    """An observed child with one state, whose likelihood says what is known of `node`."""

    node: Hashable


class Fillers(NamedTuple):
    """Each takes the numbers of some rows first."""

    weigh: Callable[[Array, Hashable], Array]  # the log weights of one coded variable's states
    find_numbers: Callable[[Array, list[Hashable]], Array]  # (rows, those continuous variables)


def intervene(definition: Definition, evidence: Evidence) -> dict[Hashable, Node]:
    """Return the network in which the variables that are set have no parents, and are certain."""
    changed = dict(definition)
    for name, cell in evidence.settings.items():
        if variable := definition[name].as_variable(name):
            _, states, bins = variable
            certain = np.eye(1, len(states), int(cell))
            changed[name] = CategoricalNode(
                states, (), certain, bins=bins and evidence.narrow(name, bins)
            )
        else:
            changed[name] = GaussianNode.linear((), [cell, 0.0])
    return changed


class Engine(ABC):
    """A method that takes a situation is called on that situation's own engine."""

    kinds: ClassVar[frozenset[type[Node]]]  # that it is exact for
    n_redraws: ClassVar[int] = 400  # of all the parameters, for an interval

    def __init__(self, definition: Definition, is_rough: bool = False) -> None:
        """`is_rough` lets it be less precise, as one of many draws of the parameters."""
        self.definition, self.is_rough = definition, is_rough
        self.header = make_header(definition)

    def pose(self, evidence: Evidence) -> Situation:
        readings: dict[Hashable, Node] = {
            _Reading(name): CategoricalNode((True,), (name,), likelihoods[:, None])
            for name, likelihoods in evidence.likelihoods.items()
        }
        for name, ends in evidence.unbinned_ranges.items():
            readings[_Reading(name)] = RangeNode((name,), *ends, self.definition[name].step)
        engine = self
        if evidence.settings or readings:
            changed = intervene(self.definition, evidence)
            for name in evidence.ranges.keys() & evidence.likelihoods:
                bins = changed[name].bins
                changed[name] = amend(changed[name], bins=bins and evidence.narrow(name, bins))
            engine = type(self)(changed | readings, self.is_rough)
        row = Table.unobserved(engine.header, 1)
        known = {**evidence.observed, **evidence.settings, **dict.fromkeys(readings, 0)}
        for name, cell in known.items():
            row[name][0] = cell
        return Situation(engine, row, evidence, memory={})

    def list_open(self, situation: Situation) -> list[Hashable]:
        names = (name for name in self.definition if not isinstance(name, _Reading))
        return list(filter(situation.evidence.leaves_open, names))

    @abstractmethod
    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        """Return the probabilities of the joint states of coded variables, the last fastest."""

    @abstractmethod
    def find_marginals(self, situation: Situation) -> dict[Hashable, Array]:
        """Return each open variable's probabilities, or its mean, deviation and any absence."""

    @abstractmethod
    def find_mode(self, situation: Situation) -> Table:
        """Return one row: the likeliest joint state of the codes, and the means given it."""

    @abstractmethod
    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Table: ...

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        """Return the means and the covariance of continuous variables, if it takes any."""
        raise NotImplementedError

    def find_absence(self, situation: Situation, name: Hashable) -> float:
        """Return the probability that a number is absent. Its moments are given that it is not."""
        return 0.0

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        """Return those of a binned variable. An engine that takes continuous ones adds theirs."""
        bins = self.header.get_coded(name).bins
        if bins is None:
            raise ValueError(f"{name!r} is a category, so it has no quantiles.")
        probabilities = self.find_joint(situation, [name])[: bins.n_bins]
        probabilities /= probabilities.sum()  # given that it is not missing
        return _find_levels(bins, np.tile(probabilities, (len(levels), 1)), levels)[1]

    def find_bounds(
        self, situation: Situation, names: Sequence[Hashable], level: float
    ) -> Array | None:
        """Return the credible interval of `find_joint`, if it has a quick way to it."""
        return None

    def count_islands(self, situation: Situation, names: Sequence[Hashable]) -> int:
        """Return from how many independent sets of draws the answer comes; 1 if it is exact."""
        return 1

    @abstractmethod
    def weigh(self, rows: Table) -> Array:
        """Return the log-likelihood of what is observed in each row."""

    def weigh_target(self, rows: Table, target: Hashable) -> Array:
        """Return log P(a coded variable's state | each row), up to a constant per row."""
        n_states, parts = self.header.count_states(target), []
        for chosen in _split(rows.n_rows, n_states * len(self.definition)):
            copies = rows.take(chosen.repeat(n_states))
            copies[target][:] = np.arange(copies.n_rows) % n_states
            parts.append(self.weigh(copies).reshape(-1, n_states))
        return np.concatenate(parts)

    def forecast(self, rows: Table, name: Hashable, levels: Array) -> Forecast:
        """Describe a binned variable that all the rows lack, or as above a continuous one."""
        bins = self.header.get_coded(name).bins
        assert bins is not None
        cells, parts = bins.average_slices(_SLICES)[:, None], []
        for chosen in _split(rows.n_rows, len(cells)):
            weights = self.weigh_target(rows.take(chosen), name)
            shares = softmax(weights[:, : bins.n_bins], axis=1).T / _SLICES
            parts.append(Forecast.from_shares(cells, shares.repeat(_SLICES, axis=0), levels))
        return Forecast.join(parts)

    def fill(
        self, rows: Table, gaps: Mapping[Hashable, Array], rng: np.random.Generator | None
    ) -> dict[Hashable, Array]:
        """Write the best guesses, or with `rng` one draw, into the marked gaps of the `rows`.

        Also return what fills each variable's gaps, which for a binned one is numbers.
        """
        marked = {name: np.flatnonzero(marks) for name, marks in gaps.items() if marks.any()}
        if not marked:
            return {}
        (weigh, find_numbers), found = self._make_fillers(rows, list(marked), rng), {}
        for name in sort_topologically(list_parents(self.definition)):
            if name in marked and name in self.header.coded_index:
                weights = weigh(chosen := marked[name], name)
                _refuse_impossible(chosen[weights.max(axis=1) == -np.inf])
                rows[name][chosen], found[name] = _pick(
                    self.header.get_coded(name).bins, weights, rng
                )
        if continuous := [name for name in marked if name not in found]:
            chosen = np.flatnonzero(np.any([gaps[name] for name in continuous], axis=0))
            numbers = find_numbers(chosen, continuous)
            _refuse_impossible(chosen[np.isnan(numbers).any(axis=1)])
            for name, column in zip(continuous, numbers.T, strict=True):
                rows[name][marked[name]] = found[name] = column[gaps[name][chosen]]
        return found

    def _make_fillers(
        self, rows: Table, names: list[Hashable], rng: np.random.Generator | None
    ) -> Fillers:
        """`names` are the variables to fill in. Each is given the codes that were found before."""
        return Fillers(
            lambda chosen, target: self.weigh_target(rows.take(chosen), target),
            lambda chosen, wanted: self._find_numbers(rows.take(chosen), wanted, rng),
        )

    def _find_numbers(
        self, rows: Table, names: Sequence[Hashable], rng: np.random.Generator | None
    ) -> Array:
        """Return (rows, names): their means, or with `rng` a draw; NaN in an impossible row."""
        raise NotImplementedError


def _split(n_rows: int, cells_per_row: int) -> Iterator[Array]:
    return split_evenly(np.arange(n_rows), CELLS_AT_ONCE // cells_per_row + 1)


def _refuse_impossible(rows: Array) -> None:
    if rows.size:
        raise ValueError(f"Row {rows[0]} has probability zero, so it cannot be imputed.")


def _pick(
    bins: Bins | None, weights: Array, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """Return a code for each row of log `weights`, and what the user gets for it."""
    if rng is not None:
        codes = (weights + rng.gumbel(size=weights.shape)).argmax(axis=1)
        return codes, bins.values_at(codes, rng.random(len(codes))) if bins else codes
    if bins:  # among bins of like weight the likeliest is chance, so take the median
        return _find_levels(bins, softmax(weights, axis=1), np.full(len(weights), 0.5))
    return weights.argmax(axis=1), weights.argmax(axis=1)


def _find_levels(bins: Bins, probabilities: Array, levels: Array) -> tuple[Array, Array]:
    """Return the bin and the value at one level of each row of `probabilities`."""
    ends, rows = probabilities.cumsum(axis=1), np.arange(len(levels))
    codes = (ends[:, :-1] < levels[:, None]).sum(axis=1)
    shares = 1 - (ends[rows, codes] - levels) / probabilities[rows, codes]
    return codes, bins.values_at(codes, shares)
