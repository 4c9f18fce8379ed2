"""Inference on any kinds of node, from weighted draws."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from skbn._inference.base import CELLS_AT_ONCE, Inference, Rows, summarise
from skbn._inference.discrete.rows import RowModel
from skbn._inference.sampling.weighting import fill_and_weigh
from skbn._inference.situation import Situation, refuse_evidence
from skbn._kernels.jit import Array
from skbn._nodes.base import Batch, Definition
from skbn._scores.moments import group_rows
from skbn._validation import warn
from skbn.exceptions import ApproximationWarning

_QUESTION_DRAWS, _ROW_DRAWS = 20_000, 500
_SEED = 0  # so that a question always gets the same answer


def _warn_of_draws(amount: str) -> None:
    warn(
        f"This cannot be worked out exactly, and is estimated from {amount}.", ApproximationWarning
    )


class SampledInference(Inference):
    def _fill(
        self,
        definition: Definition,
        model: RowModel,
        rows: Rows,
        n_draws: int,
        rng: np.random.Generator,
    ) -> tuple[Rows, Array]:
        """Return `n_draws` completions of each row, and their log weights (rows, draws)."""
        cells = dict(zip([*model.index, *self.index], [*rows.codes, *rows.values.T], strict=True))
        n_states = {variable.name: len(variable.states) for variable in model.variables}
        given = Batch(cells, n_states, len(rows.values))
        batch, log_weights = fill_and_weigh(definition, given, n_draws, rng)
        values = np.reshape(
            [batch.cells[name] for name in self.index], (len(self.index), batch.n_rows)
        )
        return Rows(batch.stack_codes(list(model.index)).astype(np.int16), values.T), log_weights

    def _fill_rows(self, rows: Rows) -> Iterator[tuple[Rows, Array]]:
        n_draws, rng = 1, np.random.default_rng(_SEED)
        if (rows.codes < 0).any() or np.isnan(rows.values).any():
            n_draws = _ROW_DRAWS
            _warn_of_draws(f"{n_draws} weighted draws for each row with missing values")
        step = CELLS_AT_ONCE // (n_draws * len(self.definition)) + 1
        for start in range(0, len(rows.values), step):
            part = rows.take(slice(start, start + step))
            yield self._fill(self.definition, self.discrete, part, n_draws, rng)

    def weigh(self, rows: Rows) -> Array:
        parts = (log_weights for _, log_weights in self._fill_rows(rows))
        return np.concatenate([logsumexp(part, axis=1, b=1 / part.shape[1]) for part in parts])

    def find_means(self, rows: Rows, wanted: Sequence[int]) -> Array:
        parts = []
        for draws, log_weights in self._fill_rows(rows):
            values = draws.values[:, wanted].reshape(*log_weights.shape, -1)
            with np.errstate(invalid="ignore"):
                parts.append(np.einsum("rd,rdv->rv", softmax(log_weights, axis=1), values))
        return np.concatenate(parts)

    def _ask(
        self,
        situation: Situation,
        n_draws: int = _QUESTION_DRAWS,
        rng: np.random.Generator | None = None,
    ) -> tuple[Rows, Array]:
        """Return draws, and their shares. Only draws for the user can be exact."""
        given = situation.definition, situation.model, self.as_row(situation)
        draws, (log_weights,) = self._fill(*given, n_draws, rng or np.random.default_rng(_SEED))
        if log_weights.max(initial=-np.inf if n_draws else 0) == -np.inf:
            raise refuse_evidence(situation.evidence)
        shares = softmax(log_weights) if n_draws else log_weights
        if situation.evidence or not rng:
            _warn_of_draws(f"weighted draws that are worth {1 / (shares @ shares):,.0f} rows")
        return draws, shares

    def _tally(self, draws: Rows, shares: Array, names: Sequence[Hashable]) -> Array:
        places = [self.discrete.index[name] for name in names]
        shape = [len(self.discrete.variables[place].states) for place in places]
        joint = np.ravel_multi_index(tuple(draws.codes[places]), shape)
        return np.bincount(joint, shares, np.prod(shape))

    def find_joint(self, situation: Situation, names: Sequence[Hashable]) -> Array:
        return self._tally(*self._ask(situation), names)

    def find_moments(self, situation: Situation, names: Sequence[Hashable]) -> tuple[Array, Array]:
        draws, shares = self._ask(situation)
        values = draws.values[:, [self.index[name] for name in names]]
        return shares @ values, np.atleast_2d(np.cov(values.T, ddof=0, aweights=shares))

    def find_posteriors(self, situation: Situation) -> dict[Hashable, pd.Series]:
        (draws, shares), found = self._ask(situation), {}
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
        draws, shares = self._ask(situation)
        configurations, groups = group_rows(draws.codes)
        best = np.bincount(groups, shares).argmax()
        means = np.average(draws.values, axis=0, weights=shares * (groups == best))
        return Rows(configurations[[best]].T, means[None])

    def draw(self, situation: Situation, n_rows: int, rng: np.random.Generator) -> Rows:
        if not situation.evidence:
            return self._ask(situation, n_rows, rng)[0]
        draws, shares = self._ask(situation, max(_QUESTION_DRAWS, 10 * n_rows), rng)
        return draws.take(rng.choice(len(shares), n_rows, p=shares))
