"""What every inference engine provides, and the part of it that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from skbn._data.cells import to_number
from skbn._data.columns import Columns
from skbn._data.matching import encode_numbers, read_numbers_of_bins, warn_of_far_values
from skbn._data.table import MISSING
from skbn._inference.discrete.rows import RowModel, decode_rows
from skbn._inference.forecasts import Forecast
from skbn._inference.imputation import impute_discrete, refuse_impossible, with_numbers
from skbn._inference.situation import Situation, pin_bins, read_assignment, read_situation
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition, Node
from skbn._validation import check_option

SUMMARY = pd.Index(["mean", "std"])
CELLS_AT_ONCE = 2**22
# Times the training range. Among many rows, a heavy tail goes further without being a mistake.
_FAR_IN_QUESTIONS, _FAR_IN_ROWS = 2, 20
_SLICES = 64  # of each bin, for its spread and its quantiles


class Rows(NamedTuple):
    codes: Array  # int16 (coded, rows): -1 where unobserved
    values: Array  # float64 (rows, continuous): NaN where unobserved

    def take(self, chosen: Array | slice) -> "Rows":
        return Rows(self.codes[:, chosen], self.values[chosen])


class Fillers(NamedTuple):
    """Each takes the numbers of some rows first."""

    weigh: Callable[[Array, int], Array]  # the log weights of one coded variable's states
    find_numbers: Callable[[Array, list[Hashable]], Array]  # (rows, those continuous variables)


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

    def fill_numbers(
        self, rows: Rows, wanted: Sequence[int], rng: np.random.Generator | None
    ) -> Array:
        """Return (rows, wanted): their means, or with `rng` a draw; NaN in an impossible row."""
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

    def read_situation(self, evidence: Any, do: Any, is_repeat: bool = False) -> Situation:
        situation = read_situation(self.definition, self.discrete, evidence, do)
        if not is_repeat:
            self.warn_of_far_settings(evidence, do)
        return situation

    def as_row(self, situation: Situation) -> Rows:
        values = [situation.numbers.get(name, np.nan) for name in self.index]
        return Rows(situation.row[:, None], np.array([values], float))

    def encode(self, columns: Columns) -> Rows:
        """A variable that has no column is unobserved throughout."""
        values = np.full((columns.n_rows, len(self.index)), np.nan)
        for name, column in zip(columns.names, columns.values, strict=True):
            if name in self.index:
                values[:, self.index[name]] = encode_numbers(name, column)
        return Rows(self.discrete.encode(columns, self.n_training_rows), values)

    def encode_evidence(self, columns: Columns) -> Rows:
        """As `encode`, for rows that other values are inferred from."""
        rows = self.encode(columns)
        for name, column in zip(columns.names, columns.values, strict=True):
            if bins := self.definition[name].bins:
                is_kept = name in self.index
                numbers = (
                    rows.values[:, self.index[name]]
                    if is_kept
                    else read_numbers_of_bins(name, column)
                )
                warn_of_far_values(name, bins, numbers, _FAR_IN_ROWS)
        return rows

    def warn_of_far_settings(self, *assignments: Any) -> None:
        """Each is valid evidence, or a valid intervention."""
        for assignment in assignments:
            for name, value in read_assignment("evidence", assignment, self.definition).items():
                if bins := self.definition[name].bins:
                    number = np.array([to_number(value, read_text=True)])
                    warn_of_far_values(name, bins, number, _FAR_IN_QUESTIONS)

    def as_batch(self, model: RowModel, rows: Rows) -> Batch:
        cells = dict(zip([*model.index, *self.index], [*rows.codes, *rows.values.T], strict=True))
        n_states = {variable.name: len(variable.states) for variable in model.variables}
        return Batch(cells, n_states, len(rows.values))

    def is_numeric(self, name: Hashable) -> bool:
        """Say whether it is continuous, be it binned or not."""
        variable = self.definition[name].as_variable(name)
        return variable is None or variable.bins is not None

    @cached_property
    def n_training_rows(self) -> float:
        """That of the family which had the most; 0 if the network was not learned."""
        return max(node.n_rows for node in self.definition.values())

    def score(self, columns: Columns, unseen: str) -> Array:
        """Return the log density of each row."""
        check_option("unseen", unseen, ["marginalize", "rare"])
        rows = self.encode(columns)
        scores = self.weigh(rows) + self.discrete.sum_log_densities(columns, rows.codes)
        for name, values in zip(columns.names, columns.values, strict=True):
            if unseen == "rare" and not self.is_numeric(name):
                target = self.discrete.index[name]
                chosen = np.flatnonzero((rows.codes[target] == MISSING) & ~pd.isna(values))
                chosen = chosen[scores[chosen] > -np.inf]
                if len(chosen):
                    scores[chosen] += self._charge_for_unseen(rows.take(chosen), target)
        return scores

    def _charge_for_unseen(self, rows: Rows, target: int) -> Array:
        """It is half as likely as the row's least likely state, or as one more training row."""
        of_states = log_softmax(self.weigh_target(rows, target), axis=1)
        least = np.where(of_states > -np.inf, of_states, 0).min(axis=1)
        return np.minimum(least, -np.log1p(self.n_training_rows)) - np.log(2)

    def forecast(self, rows: Rows, name: Hashable, levels: Array) -> Forecast:
        """Describe a continuous or a binned variable that all the rows lack."""
        if name in self.index:
            return self._forecast_number(rows, name, levels)
        bins = self.discrete.variables[target := self.discrete.index[name]].bins
        assert bins is not None
        cells, parts = bins.average_slices(_SLICES)[:, None], []
        step = CELLS_AT_ONCE // len(cells) + 1
        for start in range(0, len(rows.values), step):
            weights = self.weigh_target(rows.take(slice(start, start + step)), target)
            shares = softmax(weights[:, : len(bins.intervals)], axis=1).T / _SLICES
            parts.append(Forecast.from_shares(cells, shares.repeat(_SLICES, axis=0), levels))
        return Forecast.join(parts)

    def _forecast_number(self, rows: Rows, name: Hashable, levels: Array) -> Forecast:
        raise NotImplementedError

    def _make_fillers(
        self, rows: Rows, names: list[Hashable], rng: np.random.Generator | None
    ) -> Fillers:
        """`names` are the variables to fill in. Codes are written into `rows` as they are found."""

        def find_numbers(chosen: Array, asked: list[Hashable]) -> Array:
            return self.fill_numbers(rows.take(chosen), [self.index[name] for name in asked], rng)

        return Fillers(
            lambda chosen, target: self.weigh_target(rows.take(chosen), target), find_numbers
        )

    def complete(self, rows: Rows, is_open: Array, rng: np.random.Generator) -> Rows:
        """Draw the cells that `is_open` marks. It is bool (coded and then continuous, rows)."""
        rows, names = (
            Rows(rows.codes.copy(), rows.values.copy()),
            [*self.discrete.index, *self.index],
        )
        asked = [name for name, marked in zip(names, is_open, strict=True) if marked.any()]
        weigh, find_numbers = self._make_fillers(rows, asked, rng)
        of_codes, of_values = np.split(is_open, [len(rows.codes)])
        for target in np.flatnonzero(of_codes.any(axis=1)).tolist():
            weights = weigh(chosen := np.flatnonzero(of_codes[target]), target)
            rows.codes[target, chosen] = (weights + rng.gumbel(size=weights.shape)).argmax(axis=1)
        if len(chosen := np.flatnonzero(of_values.any(axis=0))):
            places = np.flatnonzero(of_values.any(axis=1))
            wanted = [name for name in asked if name in self.index]
            rows.values[chosen[:, None], places] = find_numbers(chosen, wanted)
        return rows

    def impute(self, columns: Columns, rng: np.random.Generator | None = None) -> pd.DataFrame:
        """Fill in the best guesses or, with `rng`, one draw for each row."""
        rows = self.encode_evidence(columns)
        weigh, find_numbers = self._make_fillers(rows, list(columns.names), rng)
        filled = impute_discrete(self.definition, self.discrete, columns, rows.codes, weigh, rng)
        gaps = {name: filled[name].isna().to_numpy() for name in filled if name in self.index}
        gaps = {name: is_missing for name, is_missing in gaps.items() if is_missing.any()}
        if gaps:
            places = np.flatnonzero(np.any([*gaps.values()], axis=0))
            numbers = find_numbers(places, list(gaps))
            refuse_impossible(places[np.isnan(numbers).any(axis=1)])
            for (name, is_missing), found in zip(gaps.items(), numbers.T, strict=True):
                chosen = np.flatnonzero(is_missing)
                filled[name] = with_numbers(filled[name], chosen, found[is_missing[places]])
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
