"""How sure an answer is, given the graph: the same question under many draws of the tables."""

import numpy as np
from scipy.special import softmax

from skbn._inference.discrete.orders import Question
from skbn._inference.discrete.packing import find_starts, order_configurations, with_probabilities
from skbn._inference.discrete.planner import Solver, TreePlanner
from skbn._kernels.inference.junction_tree import IRRELEVANT
from skbn._kernels.jit import Array

_FEWEST_DRAWS, _MOST_DRAWS = 200, 1000  # fewer leave under five in a tail of 2.5%
_WORK = 2**30  # of all draws, as far as those bounds allow
_MOST_ENTRIES = 2**25  # of all their answers


def find_bounds(planner: TreePlanner, solver: Solver, question: Question, level: float) -> Array:
    """Return (2, the targets' joint states): the ends of the central credible interval."""
    network = planner.network
    n_answers = int(network.n_states[list(question.targets)].prod())
    if n_answers * _FEWEST_DRAWS > _MOST_ENTRIES:
        raise ValueError(
            f"interval takes at most {_MOST_ENTRIES // _FEWEST_DRAWS:,} joint states. Ask for "
            "fewer variables."
        )
    is_relevant = question.find_kinds(network) != IRRELEVANT
    is_drawn = is_relevant & np.array([part.counts is not None for part in planner.nodes])
    drawn = [planner.nodes[place] for place in np.flatnonzero(is_drawn)]
    tables = [node.find_concentrations()[order_configurations(node)] for node in drawn]
    concentrations = np.concatenate([np.empty(0), *(part.ravel() for part in tables)])
    widths = network.n_states[is_drawn].repeat([len(part) for part in tables])
    entries, config_starts = (
        is_drawn.repeat(np.diff(network.entry_starts)),
        find_starts(widths)[:-1],
    )

    n_draws = min(_WORK / (solver.work + 10 * len(entries)), _MOST_ENTRIES / n_answers, _MOST_DRAWS)
    answers = np.empty((max(int(n_draws), _FEWEST_DRAWS), n_answers))
    probabilities = network.probabilities.copy()
    rng = np.random.default_rng(0)  # so that a question always gets the same answer
    for draw in range(len(answers)):
        masses = np.maximum(rng.standard_gamma(concentrations), 1e-30)
        probabilities[entries] = masses / np.add.reduceat(masses, config_starts).repeat(widths)
        answers[draw] = solver.weigh(with_probabilities(network, probabilities), question.row)
    return np.quantile(softmax(answers, axis=1), [(1 - level) / 2, (1 + level) / 2], axis=0)
