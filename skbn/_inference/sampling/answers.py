"""Inference on any kinds of node, from weighted draws."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from skbn._data.table import find_missing
from skbn._graphs.dag import sort_topologically
from skbn._inference.base import Inference, Rows, summarise
from skbn._inference.discrete.rows import RowModel
from skbn._inference.sampling.weighting import fill_and_weigh
from skbn._inference.situation import Situation, refuse_evidence
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition
from skbn._nodes.definition import list_parents
from skbn._scores.moments import group_rows
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_QUESTION_DRAWS, _ROW_DRAWS, _N_REPLICAS = 20_000, 500, 20
_SEED = 0  # so that a question always gets the same answer
_FEWEST_WORTH = 0.05  # of the draws: weights that leave them worth less get a warning
_BLOCK = 2**14  # completions at once
_DRAWN = -2  # in place of the one variable to sum over, or of -1 for none


class SampledInference(Inference):
    """One unobserved variable is summed over if its node lists its outcomes. More are drawn."""

    _replica = 0  # its number, if it is one

    def list_replicas(self, situation: Situation, names: Iterable[Hashable]) -> list[Inference]:
        row = self._as_batch(situation.model, self.as_row(situation))
        ((*_, n_outcomes),) = self._plan(situation.definition, row, names)
        replicas: list[Inference] = []
        for number in range(0 if n_outcomes else _N_REPLICAS):
            replicas.append(replica := copy.copy(self))
            replica._replica = 1 + number
        return replicas

    def _as_batch(self, model: RowModel, rows: Rows) -> Batch:
        cells = dict(zip([*model.index, *self.index], [*rows.codes, *rows.values.T], strict=True))
        n_states = {variable.name: len(variable.states) for variable in model.variables}
        return Batch(cells, n_states, len(rows.values))

    def _plan(
        self, definition: Definition, batch: Batch, wanted: Iterable[Hashable]
    ) -> Iterator[tuple[Array, Definition, Hashable | None, int]]:
        """Yield groups of rows, with the nodes that matter, the one to sum over, and its outcomes.

        If nothing is summed over, the last is 1 for rows that lack nothing, and else 0.
        """
        order = sort_topologically(list_parents(definition))
        gaps = np.array([find_missing(batch.cells[name]) for name in order])
        places, matters = {name: place for place, name in enumerate(order)}, ~gaps
        matters[[places[name] for name in wanted]] = True
        for name in reversed(order):
            matters[[places[parent] for parent in definition[name].parents]] |= matters[
                places[name]
            ]
        n_open = (gaps & matters).sum(axis=0)
        kinds = np.where(n_open == 1, (gaps & matters).argmax(axis=0), np.where(n_open, _DRAWN, -1))
        for kind in np.unique(kinds).tolist():
            is_member = kinds == kind
            nodes = {
                name: definition[name]
                for name in compress(order, np.ravel(matters[:, is_member].any(axis=1)))
            }
            summed, n_outcomes = None, int(kind == -1)
            if kind >= 0:
                one_row = np.arange(batch.n_rows) == is_member.argmax()
                node = definition[order[kind]]
                if outcomes := node.list_outcomes(batch.take(one_row, node.parents)):
                    summed, n_outcomes = order[kind], len(outcomes[0])
            yield np.flatnonzero(is_member), nodes, summed, n_outcomes

    def _fill_rows(
        self, rows: Rows, wanted: list[Hashable]
    ) -> Iterator[tuple[Array, Batch, Array]]:
        """Yield the numbers of some rows, their completions, and the log weights (rows, draws)."""
        rng, n_unsure = np.random.default_rng(_SEED), 0
        whole = self._as_batch(self.discrete, rows)
        for members, nodes, summed, n_outcomes in self._plan(self.definition, whole, wanted):
            n_draws = n_outcomes or _ROW_DRAWS
            for part in np.array_split(members, -(-len(members) // max(_BLOCK // n_draws, 1))):
                given = self._as_batch(self.discrete, rows.take(part))
                filled, log_weights = fill_and_weigh(nodes, given, n_draws, rng, summed)
                if not n_outcomes:
                    n_unsure += int((_count_worth(log_weights) < _FEWEST_WORTH * n_draws).sum())
                yield part, filled, log_weights
        if n_unsure:
            warn(
                f"{n_unsure:,} rows lack several values that the rest of the row says much about, "
                f"so they rest on fewer than {_FEWEST_WORTH * _ROW_DRAWS:.0f} useful draws.",
                ApproximationWarning,
            )

    def weigh(self, rows: Rows) -> Array:
        found = np.empty(len(rows.values))
        for part, _, log_weights in self._fill_rows(rows, []):
            found[part] = logsumexp(log_weights, axis=1, b=1 / log_weights.shape[1])
        return found

    def find_means(self, rows: Rows, wanted: Sequence[int]) -> Array:
        names, found = list(self.index), np.empty((len(rows.values), len(wanted)))
        for part, filled, log_weights in self._fill_rows(rows, [names[place] for place in wanted]):
            with np.errstate(invalid="ignore"):
                shares = softmax(log_weights, axis=1)
            for column, place in enumerate(wanted):
                found[part, column] = (
                    shares * filled.cells[names[place]].reshape(shares.shape)
                ).sum(axis=1)
        return found

    def _ask(
        self,
        situation: Situation,
        wanted: Iterable[Hashable],
        n_draws: int = 0,
        rng: np.random.Generator | None = None,
    ) -> tuple[Rows, Array]:
        """Return completions of the evidence, and their shares. With `rng`, they are all drawn."""
        row = self._as_batch(situation.model, self.as_row(situation))
        ((_, nodes, summed, n_outcomes),) = self._plan(situation.definition, row, wanted)
        if rng is not None:
            summed, n_outcomes = None, 0
        n_draws = n_outcomes or n_draws or _QUESTION_DRAWS // (_N_REPLICAS if self._replica else 1)
        filled, log_weights = fill_and_weigh(
            nodes, row, n_draws, rng or np.random.default_rng(_SEED + self._replica), summed
        )
        if self._replica:  # the whole answer has spoken of any trouble
            log_weights = np.maximum(log_weights, -1e300)
        if log_weights.max() == -np.inf:
            raise refuse_evidence(situation.evidence)
        is_drawn = not (n_outcomes or self._replica)
        if is_drawn and (worth := _count_worth(log_weights)[0]) < _FEWEST_WORTH * n_draws:
            warn(
                "The evidence is unusual, so the answer rests on weighted draws that are worth "
                f"only {worth:,.0f} rows. A probability may be off by {1 / np.sqrt(worth):.2g}.",
                ApproximationWarning,
            )
        values = np.reshape([filled.cells[name] for name in self.index], (len(self.index), n_draws))
        codes = filled.stack_codes(list(situation.model.index))
        return Rows(codes.astype(np.int16), values.T), softmax(log_weights[0])

    def _tally(self, draws: Rows, shares: Array, names: Sequence[Hashable]) -> Array:
        places = [self.discrete.index[name] for name in names]
        shape = [len(self.discrete.variables[place].states) for place in places]
        joint = np.ravel_multi_index(tuple(draws.codes[places]), shape)
        return np.bincount(joint, shares, np.prod(shape))

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        return self._tally(*self._ask(situation, names), names)

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        draws, shares = self._ask(situation, names)
        values = draws.values[:, [self.index[name] for name in names]]
        return shares @ values, np.atleast_2d(np.cov(values.T, ddof=0, aweights=shares))

    def find_quantiles(self, situation: Situation, name: Hashable, levels: Array) -> Array:
        draws, shares = self._ask(situation, [name])
        order = np.argsort(values := draws.values[:, self.index[name]])
        return np.interp(levels, shares[order].cumsum() - shares[order] / 2, values[order])

    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]:
        (draws, shares), found = self._ask(situation, self.definition), {}
        for name in filter(situation.is_open, self.definition):
            if name in self.index:
                values = draws.values[:, self.index[name]]
                mean = float(shares @ values)
                found[name] = summarise(name, mean, float(shares @ (values - mean) ** 2))
            else:
                index = self.discrete.index_states([name])
                found[name] = pd.Series(
                    self._tally(draws, shares, [name]), index, name="probability"
                )
        return found

    def find_mode(self, situation: Situation) -> Rows:
        draws, shares = self._ask(situation, self.definition)
        configurations, groups = group_rows(draws.codes)
        best = np.bincount(groups, shares).argmax()
        means = np.average(draws.values, axis=0, weights=shares * (groups == best))
        return Rows(configurations[[best]].T, means[None])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows:
        n_draws = max(_QUESTION_DRAWS, 10 * n_rows) if situation.evidence else max(n_rows, 1)
        draws, shares = self._ask(situation, self.definition, n_draws, rng)
        return draws.take(
            rng.choice(n_draws, n_rows, p=shares) if situation.evidence else slice(n_rows)
        )


def _count_worth(log_weights: Array) -> Array:
    """Return the effective number of draws of each row."""
    with np.errstate(invalid="ignore"):
        return 1 / (softmax(log_weights, axis=1) ** 2).sum(axis=1)
