"""Noticing an answer that few of the training rows inform."""

from collections.abc import Hashable, Iterable

import numpy as np

from skbn._graphs.dag import find_ancestors
from skbn._inference.engine import Situation
from skbn._nodes.base import Node
from skbn._nodes.definition import list_parents
from skbn._validation import warn
from skbn.exceptions import ModelWarning

_FEWEST_ROWS, _MOST_UNINFORMED = 2, 0.5  # of a configuration; of the answer, with fewer
_N_DRAWS = 200  # which tell that share to a few percent


def warn_of_few_rows(situations: Iterable[Situation], asked: list[Hashable]) -> None:
    found = (name for each in situations for name in _list_uninformed(each, asked))
    if uninformed := list(dict.fromkeys(found)):
        warn(
            f"Few training rows inform this answer: hardly any has the parents of {uninformed} as "
            "they are here, so it comes mostly from smoothing. Allow fewer parents or bins, or use "
            'continuous_model="additive", which shares rows between such configurations.',
            ModelWarning,
        )


def _list_uninformed(situation: Situation, asked: list[Hashable]) -> list[Hashable]:
    """Look at the asked variables, and at their ancestors that have a parent which is set."""
    engine, evidence, suspects = situation.engine, situation.evidence, list(asked)
    definition = engine.definition
    if are_set := set(evidence.settings):
        parents = list_parents(definition)
        above = set().union(*(find_ancestors(parents, name) for name in suspects))
        suspects += [name for name in definition if name in above and are_set & {*parents[name]}]
    suspects = [name for name in dict.fromkeys(suspects) if _has_thin_parts(definition[name])]
    if not suspects:
        return []
    rows = situation.row
    if any(evidence.leaves_open(p) for name in suspects for p in definition[name].parents):
        rows = engine.draw(situation, _N_DRAWS, np.random.default_rng(0))
    counts = {name: definition[name].count_rows(rows) for name in suspects}
    return [name for name in suspects if (counts[name] < _FEWEST_ROWS).mean() > _MOST_UNINFORMED]


def _has_thin_parts(node: Node) -> bool:
    if (counts := node.backing_counts) is None or not node.has_configurations or len(counts) == 1:
        return False
    return bool(counts.reshape(len(counts), -1).sum(axis=1).min() < _FEWEST_ROWS)
