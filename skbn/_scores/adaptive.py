"""A Bayesian score that lets each family choose its prior.

Each parent configuration gets a Dirichlet prior of total weight `s`, however many of them there
are, and the marginal likelihood is averaged over eight such priors. Four are weak and even, for
parents that nearly settle the child. Four are strong and centred on the child's own frequencies,
for parents that only shift them.

Those frequencies come from the data, so a centred prior pays what learning them would cost: their
marginal likelihood over their best likelihood, on as many rows as the table can tell of the centre.
That is `s` for each configuration, and never more than there are.

A child without parents gets two more even priors, which grow with its number of states. Without
them a useless parent of many states would be the only way to say that those are evenly filled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import entr, gammaln

from skbn._data.table import Table
from skbn._kernels.jit import Array
from skbn._kernels.scoring import adaptive
from skbn._kernels.scoring.adaptive import CENTRE_PRIOR, EDGE_COST, LOG_PRIOR_CHANCE
from skbn._kernels.scoring.scorings import Scoring
from skbn._kernels.scoring.statistics import count_packed
from skbn._scores.count_scorer import CountScorer
from skbn._scores.families import FamilyCounts
from skbn._scores.protocol import Scorer

# About a factor of three apart, within which a family's score hardly changes. They fill one vector.
_STRENGTHS = np.array([0.1, 0.4, 1.5, 5.0, 3.0, 10.0, 30.0, 100.0])
_IS_CENTRED = np.array([0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0])
_LONE_COUNTS = np.array([CENTRE_PRIOR, 4.0])  # of each state, in the priors of a parentless child


@dataclass(frozen=True)
class AdaptiveCriterion:
    scale: float = 1.0  # of all the strengths
    can_sweep = True

    def _find_prior_counts(self, counts: Array, n_states: Array | int, total: float) -> Array:
        """Return (states, priors), from the weight in each state and its variable's size."""
        even = np.broadcast_to(1 / n_states, counts.shape)
        centred = (counts + even) / (total + 1)
        return np.where(_IS_CENTRED, centred[:, None], even[:, None]) * (self.scale * _STRENGTHS)

    def score(self, family: FamilyCounts) -> float:
        of_states, of_configs = family.counts.sum(axis=0), family.counts.sum(axis=1)
        total, strengths = of_states.sum(), self.scale * _STRENGTHS
        configs, states = np.nonzero(family.counts)
        priors = self._find_prior_counts(of_states, len(of_states), total)[states]
        fits = _log_rise(priors, family.counts[configs, states, None]).sum(axis=0)
        fits -= _log_rise(strengths, of_configs[of_configs > 0, None]).sum(axis=0)

        evidence = 1 / (1 / total + 1 / (strengths * family.n_configurations))
        frequencies = of_states[:, None] / total
        prices = _log_rise(CENTRE_PRIOR, evidence * frequencies).sum(axis=0)
        prices += evidence * entr(frequencies).sum()
        prices -= _log_rise(CENTRE_PRIOR * len(of_states), evidence)
        average = np.logaddexp.reduce(fits + _IS_CENTRED * prices) + LOG_PRIOR_CHANCE
        if not family.shape:
            average = np.logaddexp(average, _fit_alone(of_states, np.array([len(of_states)]))[0])
        return float(average) - EDGE_COST * len(family.shape)

    def make_scorer(self, table: Table) -> Scorer:
        return CountScorer(table, self)

    def prepare(self, table: Table, unit: float | None, grid: float) -> Callable[[], Scoring]:
        of_each = [tally[:-1] for tally in table.state_counts]
        counts, total = np.concatenate(of_each), table.total_weight
        first_states = np.append(0, np.cumsum(table.n_states))
        of_cells = self._find_prior_counts(counts, table.n_states.repeat(table.n_states), total)
        prior_counts = np.vstack([of_cells, self.scale * _STRENGTHS])
        if unit is None:
            starts, lengths = adaptive.lay_out_tables(of_each)
        else:
            starts = lengths = np.zeros(len(prior_counts), np.int64)
        priors = adaptive.Priors(
            first_states=first_states,
            counts=prior_counts,
            log_gammas=gammaln(prior_counts),
            is_centred=_IS_CENTRED[None],
            frequencies=counts / total,
            entropies=np.add.reduceat(entr(counts / total), first_states[:-1]),
            lone_fits=_fit_alone(counts, table.n_states),
            total_weight=total,
            table_starts=starts,
            table_lengths=lengths,
            unit=1.0 if unit is None else unit,
            grid=grid,
        )
        return partial(adaptive.new_adaptive_scoring, priors, count_packed(table.n_states))


def _fit_alone(counts: Array, n_states: Array) -> Array:
    """Return what the two further priors add for each variable, from its states end to end."""
    firsts = np.cumsum(n_states) - n_states
    fits = np.add.reduceat(_log_rise(_LONE_COUNTS, counts[:, None]), firsts)
    fits -= _log_rise(_LONE_COUNTS * n_states[:, None], np.add.reduceat(counts, firsts)[:, None])
    return np.logaddexp.reduce(fits, axis=1) + LOG_PRIOR_CHANCE


def _log_rise(start: Array | float, steps: Array) -> Array:
    return gammaln(start + steps) - gammaln(start)
