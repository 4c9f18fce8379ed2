"""Writing the Bayesian Interchange Format, in the dialect that pgmpy and pyAgrum both read."""

import json
import math
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from skbn._model.networks.definition import Definition, dense_lines, parent_shape
from skbn._model.networks.formats.bif_bins import write_bins

_BARE = re.compile(r"-?\w[\w.+-]*")
_MOST_EXPANDED_ENTRIES = 2**20  # pgmpy cannot read a `default` row, so it is a last resort


def _spell(values: Iterable[Any], what: str) -> list[str]:
    texts = [str(value) for value in values]
    if len(set(texts)) < len(texts):
        raise ValueError(
            f"BIF holds only text, so it cannot tell apart {what}: {texts[:20]}. Use JSON."
        )
    return [
        text if _BARE.fullmatch(text) else json.dumps(text, ensure_ascii=False) for text in texts
    ]


def _join(probabilities: np.ndarray) -> str:
    return ", ".join(map(repr, probabilities.tolist()))


def _rows(
    definition: Definition, node: Hashable, states: dict[Hashable, list[str]]
) -> Iterator[str]:
    probabilities, listed = definition[node].probabilities, definition[node].configurations
    parents, shape = definition[node].parents, parent_shape(definition, node)
    if not parents:
        yield f"table {_join(probabilities[0])}"
        return
    configurations: Iterable[Any] = np.ndindex(*shape)
    if listed is None or math.prod(shape) * probabilities.shape[1] <= _MOST_EXPANDED_ENTRIES:
        probabilities = dense_lines(definition, node)
    else:
        yield f"default {_join(probabilities[-1])}"
        configurations, probabilities = listed, probabilities[:-1]
    for configuration, row in zip(configurations, probabilities, strict=True):
        given = (states[parent][code] for parent, code in zip(parents, configuration, strict=True))
        yield f"({', '.join(given)}) {_join(row)}"


def write_bif(definition: Definition) -> str:
    names = dict(zip(definition, _spell(definition, "the variables"), strict=True))
    states = {
        node: _spell(own.states, f"the states of {node!r}") for node, own in definition.items()
    }
    lines = ["network unknown {", "}"]
    for node, own in states.items():
        declaration = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [
            f"variable {names[node]} {{",
            declaration,
            *write_bins(definition[node].bins),
            "}",
        ]
    for node in states:
        given = ", ".join(names[parent] for parent in definition[node].parents)
        lines.append(f"probability ( {names[node]}{' | ' if given else ''}{given} ) {{")
        lines += [f"  {row};" for row in _rows(definition, node, states)]
        lines.append("}")
    return "\n".join(lines) + "\n"
