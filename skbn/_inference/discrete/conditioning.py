"""Whole rows where a junction tree is too large: hold some variables, and solve the rest exactly.

Going round several such *blocks* is Gibbs sampling if the rest are drawn, and a local search if
they are maximised. Either way a possible row stays possible.
"""

import math
from collections.abc import Callable

import numpy as np

from skbn._inference.discrete.orders import Question, end_with_answer, find_cutset
from skbn._inference.discrete.propagation import Propagation, make_room
from skbn._inference.discrete.relaxation import Relaxation, share_entries
from skbn._kernels.inference.lookup import PackedNetwork, weigh_observed
from skbn._kernels.inference.row_passes import draw_missing
from skbn._kernels.jit import Array
from skbn._kernels.random import new_streams

_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 32  # several, so that what one holds fixed another can move
_DRAWN_CLIQUE = 32  # entries; every draw pays for them
_N_CHAINS, _BURN_IN = 16, 30  # more of either forgets the common start better, and is slower
_SURPRISE = 20.0  # nats lost beyond expectation, which only a broken constraint explains
_MOST_GUESSES = 400  # at a possible row: this bounds the wait where none is to be found


def _find_blocks(
    network: PackedNetwork, question: Question, largest: float, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return the held variables and the order of each, so that every variable is free in some."""
    blocks: list[tuple[Array, Array]] = []
    always_held = np.ones(len(question.row), bool)
    while len(blocks) < _FEWEST_BLOCKS or (always_held.any() and len(blocks) < _MOST_BLOCKS):
        priorities = np.where(always_held, 1e-3, 1) * rng.uniform(0.2, 1, len(always_held))
        steps, is_cut, _ = find_cutset(network, question, largest, priorities)
        blocks.append((is_cut, end_with_answer(steps, ())))
        always_held &= is_cut
    return blocks


def find_possible_row(
    network: PackedNetwork,
    row: Array,
    relax: Callable[[Question], Relaxation],
    rng: np.random.Generator,
) -> Array | None:
    """Complete `row`, by fixing the loose variables that belief propagation is surest of.

    None means that it is impossible for certain.
    """
    relaxation = relax(Question.about(row))
    posterior, n_fixed = relaxation.find_posterior(network, row), len(row)
    if posterior.log_weight == -np.inf:
        return None
    first, starts = (row, relaxation, posterior), network.state_starts
    for _ in range(_MOST_GUESSES):
        loose = relaxation.loose_variables
        if not loose.size:
            question = Question.about(row)
            order = end_with_answer(find_cutset(network, question, 2.0**31).steps, ())
            completed = Propagation(network, question, order).draw(network, row, 1, rng)
            return None if completed is None else completed[0]
        marginals = [posterior.marginals[starts[v] : starts[v + 1]] for v in loose]
        states = np.array(
            [rng.choice(len(shares), p=shares / shares.sum()) for shares in marginals]
        )
        chances = np.array([shares[state] for shares, state in zip(marginals, states, strict=True)])
        surest, guess = np.argsort(-chances)[:n_fixed], row.copy()
        guess[loose[surest]] = states[surest]
        trial = relax(Question.about(guess))
        found = trial.find_posterior(network, guess)
        expected = posterior.log_weight + np.log(chances[surest]).sum()
        is_settled = not trial.loose_variables.size and found.log_weight > -np.inf
        if is_settled or found.log_weight > expected - _SURPRISE:
            row, relaxation, posterior, n_fixed = guess, trial, found, 2 * len(surest)
        elif len(surest) > 1:
            n_fixed = len(surest) // 2
        else:
            row, relaxation, posterior = first
    raise ValueError(
        "The network is too large for exact inference, and no state that agrees with the evidence "
        "was found. The evidence may be impossible; try with less of it."
    )


def climb(
    network: PackedNetwork, row: Array, start: Array, n_entries: float, rng: np.random.Generator
) -> Array:
    """Return a completion of `row` that no block can make likelier."""
    question = Question(row, row < 0)
    largest = share_entries(n_entries, question.find_kinds(network))
    best, reached = start, -math.inf
    while (log_weight := weigh_observed(network, best)) > reached + 1e-9:
        reached = log_weight
        for is_held, order in _find_blocks(network, question, largest, rng):
            held = np.where(is_held, best, row)
            found = Propagation(network, question._replace(row=held), order).maximise(network, held)
            assert found is not None
            best = found
    return best


def draw_by_blocks(
    network: PackedNetwork, row: Array, start: Array, n_draws: int, rng: np.random.Generator
) -> Array:
    """Return (draws, variables), from several chains that all set out from `start`."""
    question, blocks = Question.about(row), []
    for is_held, order in _find_blocks(network, question, _DRAWN_CLIQUE, rng):
        work = Propagation(network, Question.about(np.where(is_held, start, row)), order).work
        blocks.append((is_held, make_room(network, order, question.wanted, int(work))))
    chains = np.tile(start, (min(max(n_draws, 1), _N_CHAINS), 1))
    stream, levels, draws = new_streams(rng, 1)[0], np.empty(len(row)), []
    for _ in range(_BURN_IN + math.ceil(n_draws / len(chains))):
        for is_held, (tree, beliefs) in blocks:
            rows = np.where(is_held, chains, row)
            draw_missing(network, rows, stream, tree, beliefs, levels, chains)
        draws.append(chains.copy())
    return np.concatenate(draws)[_BURN_IN * len(chains) :][:n_draws]
