"""Writing the Bayesian Interchange Format, in the dialect that pgmpy, pyAgrum and bnlearn read."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import product
from operator import getitem

from skbn._io.files import check_room
from skbn._io.spelling import Alphabet, spell, warn_unless_portable
from skbn._io.writing import join_numbers
from skbn._kernels.jit import Array
from skbn._nodes.base import Definition
from skbn._nodes.categorical import DiscreteDefinition, dense_table, parent_shape
from skbn._schema.reading import Readings
from skbn._validation import warn
from skbn.exceptions import PortabilityWarning

_ALPHABET = Alphabet(lambda name: True, lambda state: True)  # within quotes
_BARE = re.compile(r"-?\w[\w.+-]*")
_MOST_EXPANDED_ENTRIES = 2**20  # pgmpy cannot read a `default` row, so it is a last resort


def write_bif(definition: Definition, readings: Readings, portable_names: bool) -> str:
    spelled = spell(definition, readings, _ALPHABET, portable_names)
    texts, notes = spelled
    tables = {name: _choose_rows(texts, name) for name in texts}
    check_room(table for table, _ in tables.values())
    warn_unless_portable(spelled, "BIF")
    states = {name: list(map(_quote, entry.states)) for name, entry in texts.items()}
    text = ["network unknown {", "}"]
    for name, entry in states.items():
        text.append(f"variable {_quote(name)} {{")
        text.append(f"  type discrete [ {len(entry)} ] {{ {', '.join(entry)} }};")
        text += [f'  property {key} = "{value}";' for key, value in notes[name].items()]
        text.append("}")
    for name, (table, listed) in tables.items():
        parents = texts[name].parents
        given = f" | {', '.join(map(_quote, parents))}" if parents else ""
        text.append(f"probability ( {_quote(name)}{given} ) {{")
        text += _write_rows([states[parent] for parent in parents], table, listed)
        text.append("}")
    return "\n".join(text) + "\n"


def _quote(text: str) -> str:
    return text if _BARE.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _choose_rows(definition: DiscreteDefinition, name: str) -> tuple[Array, Array | None]:
    """Return the rows to write, and their configurations unless that is all of them."""
    table = definition[name]
    n_entries = math.prod(parent_shape(definition, name)) * len(table.states)
    most_entries = max(_MOST_EXPANDED_ENTRIES, 2 * table.probabilities.size)
    if table.configurations is None or n_entries <= most_entries:
        return dense_table(definition, name), None
    warn(
        f"The table of {name!r} has {n_entries:,} entries, so its unseen rows are written as one "
        "default row, which pgmpy and bnlearn cannot read.",
        PortabilityWarning,
    )
    return table.probabilities, table.configurations


def _write_rows(states: list[list[str]], table: Array, listed: Array | None) -> Iterator[str]:
    if not states:
        yield f"  table {join_numbers(table[0], ', ')};"
        return
    configurations: Iterable[Iterable[str]] = product(*states)
    if listed is not None:
        yield f"  default {join_numbers(table[-1], ', ')};"
        configurations = (map(getitem, states, codes) for codes in listed.tolist())
        table = table[:-1]
    for configuration, row in zip(configurations, table, strict=True):
        yield f"  ({', '.join(configuration)}) {join_numbers(row, ', ')};"
