"""Noticing an answer that few of the training rows inform."""

from collections.abc import Hashable, Iterable

import numpy as np

from skbn._graphs.dag import find_ancestors
from skbn._inference.base import Inference
from skbn._inference.situation import Situation
from skbn._nodes.base import Node
from skbn._nodes.definition import list_parents
from skbn._validation import warn
from skbn.exceptions import ModelWarning

_FEWEST_ROWS, _MOST_UNINFORMED = 2, 0.5  # of a configuration; of the answer, with fewer
_N_DRAWS = 200


def warn_of_few_rows(
    engine: Inference, situations: Iterable[Situation], asked: list[Hashable]
) -> None:
    found = (name for each in situations for name in _list_uninformed(engine, each, asked))
    if uninformed := list(dict.fromkeys(found)):
        warn(
            f"Few training rows inform this answer: hardly any has the parents of {uninformed} as "
            "they are here, so it comes mostly from smoothing. Allow fewer parents or bins, or use "
            'continuous_model="additive", which shares rows between such configurations.',
            ModelWarning,
        )


def _list_uninformed(
    engine: Inference, situation: Situation, asked: list[Hashable]
) -> list[Hashable]:
    """Look at the asked variables, and at their ancestors that have a parent which is set."""
    definition, suspects = situation.definition, list(asked)
    if situation.is_changed:
        parents = list_parents(definition)
        above = set().union(*(find_ancestors(parents, name) for name in suspects))
        are_set = {name for name, node in engine.definition.items() if definition[name] is not node}
        suspects += [name for name in definition if name in above and are_set & {*parents[name]}]
    suspects = [name for name in dict.fromkeys(suspects) if _has_thin_parts(definition[name])]
    if not suspects:
        return []
    row = engine.as_row(situation)
    if any(situation.is_open(parent) for name in suspects for parent in definition[name].parents):
        row = engine.draw(situation, _N_DRAWS, np.random.default_rng(0))
    rows = engine.as_batch(situation.model, row)
    counts = {name: definition[name].count_rows(rows) for name in suspects}
    return [name for name in suspects if (counts[name] < _FEWEST_ROWS).mean() > _MOST_UNINFORMED]


def _has_thin_parts(node: Node) -> bool:
    if (counts := node.support) is None or not node.has_configurations or len(counts) == 1:
        return False
    return bool(counts.reshape(len(counts), -1).sum(axis=1).min() < _FEWEST_ROWS)
