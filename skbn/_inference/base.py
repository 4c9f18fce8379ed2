"""What every inference engine provides, and the part of it that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from skbn._data.columns import Columns
from skbn._data.matching import encode_numbers
from skbn._data.table import MISSING
from skbn._inference.discrete.rows import RowModel, decode_rows
from skbn._inference.imputation import impute_discrete, refuse_impossible, with_numbers
from skbn._inference.situation import Situation, pin_bins, read_situation
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition, Node

SUMMARY = pd.Index(["mean", "std"])
CELLS_AT_ONCE = 2**22


class Rows(NamedTuple):
    codes: Array  # int16 (coded, rows): -1 where unobserved
    values: Array  # float64 (rows, continuous): NaN where unobserved

    def take(self, chosen: Array | slice) -> "Rows":
        return Rows(self.codes[:, chosen], self.values[chosen])


class Fillers(NamedTuple):
    """Each takes the numbers of some rows first."""

    weigh: Callable[[Array, int], Array]  # the log weights of one coded variable's states
    find_means: Callable[[Array, list[Hashable]], Array]  # (rows, those continuous variables)


def summarise(name: Hashable, mean: float, variance: float) -> pd.Series:
    return pd.Series([mean, variance**0.5], SUMMARY.copy(), name=name)


class Inference(ABC):
    """The coded variables are numbered among themselves, and so are the continuous ones."""

    kinds: ClassVar[frozenset[type[Node]]]  # that it is exact for
    n_redraws: ClassVar[int] = 400  # of all the parameters, for an interval

    def __init__(self, definition: Definition) -> None:
        self.definition, self.discrete = definition, RowModel(definition)
        continuous = (name for name in definition if name not in self.discrete.index)
        self.index = {name: place for place, name in enumerate(continuous)}

    @abstractmethod
    def weigh(self, rows: Rows) -> Array:
        """Return the log-likelihood of what is observed in each row."""

    @abstractmethod
    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        """Return the probabilities of the joint states of coded variables, the last fastest."""

    @abstractmethod
    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]: ...

    @abstractmethod
    def find_mode(self, situation: Situation) -> Rows:
        """Return one row: the likeliest joint state of the codes, and the means given it."""

    @abstractmethod
    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows: ...

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        """Return the means and the covariance of continuous variables, if it takes any."""
        raise NotImplementedError

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        """Return those of a continuous variable, if it takes any."""
        raise NotImplementedError

    def list_replicas(self, situation: Situation, names: Iterable[Hashable]) -> list["Inference"]:
        """If the answer is drawn, return engines that each answer from a part of the draws."""
        return []

    def for_redraw(self, definition: Definition) -> "Inference":
        """Return an engine for one of many draws of the parameters, which may be less precise."""
        return type(self)(definition)

    def find_means(self, rows: Rows, wanted: Sequence[int]) -> Array:
        """Return (rows, wanted): the means of such variables; NaN in a row that is impossible."""
        raise NotImplementedError

    def find_bounds(
        self, situation: Situation, names: Sequence[Hashable], level: float
    ) -> Array | None:
        """Return the credible interval of `find_joint`, if it has a quick way to it."""
        return None

    def weigh_target(self, rows: Rows, target: int) -> Array:
        """Return log P(a coded variable's state | each row), up to a constant per row."""
        n_states, n_rows = len(self.discrete.variables[target].states), len(rows.values)
        step, parts = CELLS_AT_ONCE // (n_states * len(self.definition)) + 1, []
        for start in range(0, n_rows, step):
            copies = rows.take(np.arange(start, min(start + step, n_rows)).repeat(n_states))
            copies.codes[target] = np.arange(len(copies.values)) % n_states
            parts.append(self.weigh(copies).reshape(-1, n_states))
        return np.concatenate(parts)

    def read_situation(self, evidence: Any, do: Any) -> Situation:
        return read_situation(self.definition, self.discrete, evidence, do)

    def as_row(self, situation: Situation) -> Rows:
        values = [situation.numbers.get(name, np.nan) for name in self.index]
        return Rows(situation.row[:, None], np.array([values], float))

    def encode(self, columns: Columns) -> Rows:
        """A variable that has no column is unobserved throughout."""
        values = np.full((columns.n_rows, len(self.index)), np.nan)
        for name, column in zip(columns.names, columns.values, strict=True):
            if name in self.index:
                values[:, self.index[name]] = encode_numbers(name, column)
        return Rows(self.discrete.encode(columns), values)

    def score(self, columns: Columns) -> Array:
        """Return the log density of each row."""
        rows = self.encode(columns)
        return self.weigh(rows) - self.discrete.sum_log_widths(rows.codes)

    def weigh_states(self, columns: Columns, name: Hashable) -> Array:
        return self.weigh_target(self.encode(columns), self.discrete.index[name])

    def _make_fillers(self, rows: Rows, names: list[Hashable]) -> Fillers:
        """`names` are the variables to fill in. Codes are written into `rows` as they are found."""
        return Fillers(
            lambda chosen, target: self.weigh_target(rows.take(chosen), target),
            lambda chosen, asked: self.find_means(
                rows.take(chosen), [self.index[n] for n in asked]
            ),
        )

    def impute(self, columns: Columns) -> pd.DataFrame:
        rows = self.encode(columns)
        fillers = self._make_fillers(rows, list(columns.names))
        filled = impute_discrete(self.definition, self.discrete, columns, rows.codes, fillers.weigh)
        gaps = {name: filled[name].isna().to_numpy() for name in filled if name in self.index}
        gaps = {name: is_missing for name, is_missing in gaps.items() if is_missing.any()}
        if gaps:
            places = np.flatnonzero(np.any([*gaps.values()], axis=0))
            means = fillers.find_means(places, list(gaps))
            refuse_impossible(places[np.isnan(means).any(axis=1)])
            for (name, is_missing), found in zip(gaps.items(), means.T, strict=True):
                numbers = found[is_missing[places]]
                filled[name] = with_numbers(filled[name], np.flatnonzero(is_missing), numbers)
        return pd.DataFrame(filled)

    def most_probable(self, situation: Situation) -> dict[Hashable, Any]:
        codes, (values,) = self.find_mode(situation)
        found: dict[Hashable, Any] = dict(zip(self.index, values.tolist(), strict=True))
        for (name, states, _), code in zip(self.discrete.variables, codes[:, 0], strict=False):
            found[name] = states[code]
        return {name: found[name] for name in self.definition if situation.is_open(name)}

    def sample(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
        codes, values = self.draw(situation, n_rows, rng)
        variables = situation.model.variables[: len(self.discrete.variables)]
        for name, value in situation.evidence.items():
            if (place := self.discrete.index.get(name)) is not None and situation.row[
                place
            ] != MISSING:
                variables[place] = pin_bins(variables[place], value)
        columns = decode_rows(variables, np.ascontiguousarray(codes[: len(variables)]), rng)
        columns |= dict(zip(self.index, values.T, strict=True))
        return pd.DataFrame({name: columns[name] for name in self.definition}, copy=False)
